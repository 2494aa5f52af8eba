/* The other side of <weir/annotate.h>: declarations, machines and waiters. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "watch/annotation.h"

enum {
    MOST_FINDINGS_KEPT = 16,
    MOST_WARNINGS = 4,
};

/* A program may drop a handle. Its leak checker must not then fail it only under `weir exec`. */
static struct weir_list handles;

void weir_annotations_warn(const char *format, ...)
{
    if (weir_watch.warnings == MOST_WARNINGS)
        return;
    weir_watch.warnings++;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    weir_warn(&weir_watch.recorder, "%s", text);
    /* Not through stderr's own lock, which a thread that waits for ours may hold. */
    if (!getenv("WEIR_EXEC_QUIET"))
        dprintf(STDERR_FILENO, "weir: warning: pid %d: %s\n", (int)getpid(), text);
}

static const char *name_of(const struct weir_annotated *self)
{
    return weir_name_text(self->what, 0, self->number);
}

static void step_machine(struct weir_annotated *self, const char *on_name, const char *to_name)
{
    int on = weir_name_number(WEIR_DECLARED_TRIGGER, self->number, on_name);
    int to = weir_name_number(WEIR_DECLARED_STATE, self->number, to_name);
    if (on < 0 || to < 0)
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_STATE, WEIR_NO_PEER);
    record.state.machine = self->number;
    record.state.lane = WEIR_NO_LANE;
    record.state.id = self->id;
    record.state.from = self->state;
    record.state.on = (uint8_t)on;
    record.state.to = self->state = (uint8_t)to;
    weir_watch_put(&record, NULL, &self->latest_keep);
    if (self->unbalanced ||
        weir_name_edge(self->number, record.state.from, record.state.on, self->state, false))
        return;
    self->unbalanced = true;
    weir_record_keep(&weir_watch.recorder, &record, NULL, &self->origin_keep);
    weir_annotations_warn("the machine '%s' has no edge from '%s' on '%s' to '%s'", name_of(self),
                          weir_name_text(WEIR_DECLARED_STATE, self->number, record.state.from),
                          weir_name_text(WEIR_DECLARED_TRIGGER, self->number, record.state.on),
                          weir_name_text(WEIR_DECLARED_STATE, self->number, self->state));
}

/* What a waiter or a grant lacks: a ledger, the send queue's slots, or something with only a name.
 */
struct lack {
    int word; /* Below 0 if it could not be named. */
    uint8_t ledger;
    uint32_t account;
};

static struct lack lack_of(const struct weir_annotated *self, enum weir_declarable what,
                           const char *word, const struct weir_annotated *lacking)
{
    bool parks = what == WEIR_DECLARED_LACK;
    int balance = parks ? (int)WEIR_LACKS_BALANCE : (int)WEIR_EXCUSE_BALANCE;
    if (lacking && lacking->generation == self->generation &&
        lacking->what <= WEIR_DECLARED_CREDITS)
        return (struct lack){balance, lacking->number, lacking->id};
    if (word && self->qp && strcmp(word, "send-slots") == 0)
        return (struct lack){balance, WEIR_LEDGER_SEND_SLOTS, self->qp->queue.is.id};
    if (!word && !parks)
        return (struct lack){self->value[WEIR_POCKET_OWED] ? WEIR_EXCUSE_BELOW_WINDOW
                                                           : WEIR_EXCUSE_NOTHING_OWED,
                             WEIR_NO_LEDGER};
    int known = word ? weir_words_find(parks ? &weir_lack_words : &weir_excuse_words, word) : -1;
    return (struct lack){known >= 0 && known != balance ? known : weir_name_number(what, 0, word),
                         WEIR_NO_LEDGER};
}

static void park(struct weir_annotated *self, int64_t count, struct lack lack)
{
    struct weir_record reason = weir_record_of(WEIR_KIND_PARK, WEIR_NO_PEER);
    reason.park.waiter = self->number;
    reason.park.lacks = (uint8_t)lack.word;
    reason.park.ledger = lack.ledger;
    reason.park.lane = WEIR_NO_LANE;
    reason.park.count = (uint32_t)count;
    reason.park.id = self->id;
    reason.park.length = lack.account;
    weir_park(&weir_watch.recorder, &self->parking, WEIR_NO_PEER, &reason.park);
}

/* A progress loop says this again and again, so only a change is recorded. */
static void withhold(struct weir_annotated *self, int64_t window, struct lack lack)
{
    struct weir_record record = weir_record_of(WEIR_KIND_WITHHOLD, WEIR_NO_PEER);
    record.withhold.lane = WEIR_NO_LANE;
    record.withhold.why = (uint8_t)lack.word;
    record.withhold.ledger = lack.ledger;
    record.withhold.credits = (uint32_t)self->value[WEIR_POCKET_OWED];
    record.withhold.credit_window = (uint32_t)window;
    record.withhold.id = self->id;
    record.withhold.account = lack.account;
    record.withhold.currency = self->number;
    if (memcmp(record.body, self->excuse, sizeof record.body) == 0)
        return;
    memcpy(self->excuse, record.body, sizeof record.body);
    weir_watch_put(&record, NULL, &self->latest_keep);
}

static void end(struct weir_annotated *self)
{
    if (self->ended)
        return;
    weir_claims_end(self);
    weir_ledger_withdraw(self);
    weir_wake(&weir_watch.recorder, &self->parking);
    if (self->qp)
        weir_list_remove(&self->qp->annotations, &self->in_qp);
    self->qp = NULL;
    self->ended = true;

    struct weir_keep *facts[] = {&self->pocket_keep[0],
                                 &self->pocket_keep[1],
                                 &self->pocket_keep[2],
                                 &self->rest_keep,
                                 &self->flow_keep,
                                 &self->latest_keep,
                                 &self->parking.keep,
                                 &self->origin_keep,
                                 &self->finding_keep,
                                 &self->claims[0].origin_keep,
                                 &self->claims[0].finding_keep,
                                 &self->claims[1].origin_keep,
                                 &self->claims[1].finding_keep};
    if (self->logged || (self->unbalanced && weir_watch.findings_kept++ < MOST_FINDINGS_KEPT))
        return;
    for (size_t i = 0; i < WEIR_LEN(facts); i++)
        weir_record_forget(&weir_watch.recorder, facts[i]);
}

void weir_annotations_end(struct weir_watched_qp *qp)
{
    WEIR_LIST_EACH (self, &qp->annotations, struct weir_annotated, in_qp)
        end(self);
}

#define ON(what) (1U << WEIR_DECLARED_##what)

static const struct {
    const char *name;
    unsigned suits;
} marks[] = {
    [WEIR_ANNOTATE_ISSUE] = {"issue", ON(LEDGER) | ON(CREDITS)},
    [WEIR_ANNOTATE_TAKE] = {"take", ON(LEDGER)},
    [WEIR_ANNOTATE_GIVE] = {"give", ON(LEDGER)},
    [WEIR_ANNOTATE_SPEND] = {"spend", ON(CREDITS)},
    [WEIR_ANNOTATE_REFUND] = {"refund", ON(CREDITS)},
    [WEIR_ANNOTATE_ARRIVE] = {"arrive", ON(CREDITS)},
    [WEIR_ANNOTATE_RELEASE] = {"release", ON(CREDITS)},
    [WEIR_ANNOTATE_GRANT] = {"grant", ON(CREDITS)},
    [WEIR_ANNOTATE_UNGRANT] = {"ungrant", ON(CREDITS)},
    [WEIR_ANNOTATE_RETURN] = {"return", ON(CREDITS)},
    [WEIR_ANNOTATE_WITHHOLD] = {"withhold", ON(CREDITS)},
    [WEIR_ANNOTATE_STATE] = {"state", ON(MACHINE)},
    [WEIR_ANNOTATE_PARK] = {"park", ON(WAITER)},
    [WEIR_ANNOTATE_WAKE] = {"wake", ON(WAITER)},
};

/* All handles have one type, so the compiler cannot tell. A later header's call is passed over. */
static bool suits(struct weir_annotated *self, int call)
{
    if ((unsigned)call >= WEIR_LEN(marks) || !marks[call].name)
        return false;
    if (marks[call].suits >> self->what & 1)
        return true;
    if (!self->misused)
        weir_annotations_warn("weir_mark_%s() does not suit the %s '%s', and is ignored",
                              marks[call].name, weir_words_name(&weir_declarable_words, self->what),
                              name_of(self));
    self->misused = true;
    return false;
}

static void apply(struct weir_annotated *self, int call, int64_t count, int64_t now,
                  const char *word, const void *other)
{
    if (call == WEIR_ANNOTATE_STATE)
        step_machine(self, word, other);
    else if (call == WEIR_ANNOTATE_PARK)
        park(self, count, lack_of(self, WEIR_DECLARED_LACK, word, other));
    else if (call == WEIR_ANNOTATE_WAKE)
        weir_wake(&weir_watch.recorder, &self->parking);
    else if (call == WEIR_ANNOTATE_WITHHOLD)
        withhold(self, count, lack_of(self, WEIR_DECLARED_EXCUSE, word, other));
    else
        weir_ledger_mark(self, call, count, now);
}

static void mark(struct weir_annotation *handle, int call, int64_t count, int64_t now,
                 const char *word, const void *other)
{
    struct weir_annotated *self = (struct weir_annotated *)handle;
    if (self->generation != weir_watch.generation || !weir_watch_enter())
        return;
    if (call == WEIR_ANNOTATE_FORGET) {
        end(self);
        weir_list_remove(&handles, &self->in_process);
        free(self);
    } else if (!self->ended && suits(self, call)) {
        apply(self, call, count, now, word, other);
    }
    weir_watch_leave();
}

static void declare_edges(struct weir_annotated *self, const struct weir_annotated_edge *edges,
                          int64_t count)
{
    int first = weir_name_number(WEIR_DECLARED_STATE, self->number,
                                 edges && count > 0 ? edges->from : "start");
    self->state = (uint8_t)first;
    for (int64_t i = 0; edges && i < count; i++) {
        int from = weir_name_number(WEIR_DECLARED_STATE, self->number, edges[i].from);
        int on = weir_name_number(WEIR_DECLARED_TRIGGER, self->number, edges[i].on);
        int to = weir_name_number(WEIR_DECLARED_STATE, self->number, edges[i].to);
        if (from >= 0 && on >= 0 && to >= 0)
            weir_name_edge(self->number, (uint8_t)from, (uint8_t)on, (uint8_t)to, true);
    }
}

/* Records tell annotations apart by name and id, so a QP's id serves only one of each name. */
static uint32_t id_for(const struct weir_annotated *self)
{
    if (!self->qp)
        return ++weir_watch.last_id;
    WEIR_LIST_EACH (other, &self->qp->annotations, struct weir_annotated, in_qp)
        if (other->what == self->what && other->number == self->number)
            return ++weir_watch.last_id;
    return self->qp->queue.is.id;
}

static struct weir_annotated *declare(enum weir_declarable what, const char *name,
                                      const struct ibv_qp *qp)
{
    int number = weir_name_number(what, 0, name);
    struct weir_annotated *self = number < 0 ? NULL : calloc(1, sizeof *self);
    if (!self)
        return NULL;
    weir_list_append(&handles, &self->in_process);
    self->handle.mark = mark;
    self->generation = weir_watch.generation;
    self->what = what;
    self->flow.ledger = self->number = (uint8_t)number;
    self->logged = !weir_recorder_in_flight(&weir_watch.recorder);
    self->qp = qp ? weir_watch_find_qp(qp->qp_num, NULL, qp) : NULL;
    self->flow.id = self->id = id_for(self);
    if (self->qp)
        weir_list_append(&self->qp->annotations, &self->in_qp);
    return self;
}

__attribute__((visibility("default"))) weir_annotate_entry weir_annotate_v1;

struct weir_annotation *weir_annotate_v1(int call, const char *name, const struct ibv_qp *qp,
                                         int64_t count, const struct weir_annotated_edge *edges)
{
    static const uint8_t whats[] = {
        [WEIR_ANNOTATE_LEDGER] = WEIR_DECLARED_LEDGER,
        [WEIR_ANNOTATE_CREDITS] = WEIR_DECLARED_CREDITS,
        [WEIR_ANNOTATE_MACHINE] = WEIR_DECLARED_MACHINE,
        [WEIR_ANNOTATE_WAITER] = WEIR_DECLARED_WAITER,
    };
    if ((unsigned)call >= WEIR_LEN(whats) || !weir_watch_enter_first())
        return NULL;
    struct weir_annotated *self = declare(whats[call], name, qp);
    if (self && call == WEIR_ANNOTATE_MACHINE)
        declare_edges(self, edges, count);
    else if (self && call != WEIR_ANNOTATE_WAITER)
        weir_ledger_mark(self, WEIR_ANNOTATE_ISSUE, count, WEIR_UNSTATED);
    weir_watch_leave();
    return (struct weir_annotation *)self;
}
