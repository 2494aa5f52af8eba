/* One rank's steps. Its calls say what it started, but not what it then waited for; that shows in
 * the pause before its next call, in what it announced and in what ended while it polled.
 *
 * A step is made to block only for what it announced or what did end before the next one. So the
 * recorded order is always one that the scenario allows, and extraction adds no deadlock. */
#include <weir/active.h>
#include <weir/match.h>

#include "extract/draft.h"

#define BARRIER_BITS (WEIR_SCENARIO_MOST_TAG + 1)
#define KEY(id) GSIZE_TO_POINTER(id)

void weir_script_init(struct weir_script *script)
{
    script->steps = g_array_new(FALSE, FALSE, sizeof(struct weir_step));
    script->open = g_hash_table_new(NULL, NULL);
    script->standing = g_hash_table_new(NULL, NULL);
}

void weir_script_clear(struct weir_script *script)
{
    g_array_unref(script->steps);
    g_hash_table_unref(script->open);
    g_hash_table_unref(script->standing);
}

static struct weir_step *step_at(const struct weir_script *script, size_t index)
{
    return &g_array_index(script->steps, struct weir_step, index);
}

static void append(struct weir_script *script, struct weir_step step)
{
    g_array_append_val(script->steps, step);
    script->last_id = 0;
    script->blocked = false;
}

static bool last_is(const struct weir_script *script, enum weir_step_kind kind)
{
    return script->last_id && step_at(script, script->steps->len - 1)->kind == kind;
}

/* False if the last step has no blocking form. */
static bool block_last(struct weir_script *script)
{
    bool receives = last_is(script, WEIR_STEP_IRECV);
    if (!receives && !last_is(script, WEIR_STEP_ISEND))
        return false;
    step_at(script, script->steps->len - 1)->kind = receives ? WEIR_STEP_RECV : WEIR_STEP_SEND;
    script->receives_block |= receives;
    g_hash_table_remove(script->open, KEY(script->last_id));
    return true;
}

static void end_pause(struct weir_draft *draft, struct weir_script *script)
{
    struct weir_pause pause = script->pause;
    bool idle = g_hash_table_size(script->open) == 0;
    script->pause = (struct weir_pause){0};
    if (pause.last_ended && !pause.polled) {
        if (script->receives_block) /* Its message was there already, so go by habit. */
            block_last(script);
    } else if (pause.last_ended && (pause.ended == 1 || !idle) && block_last(script)) {
        return;
    } else if (idle && pause.ended) {
        script->receives_block &= !last_is(script, WEIR_STEP_IRECV);
        append(script, (struct weir_step){WEIR_STEP_WAIT});
    } else if (pause.waited && pause.ended) {
        weir_draft_remark(draft, "a wait for only some of the outstanding operations is left out");
    }
}

/* A handler can run while the program is blocked, and what it does may be what unblocks it. A
 * scenario cannot do two things at once, so such a step goes ahead of the blocked one. */
static void add_ahead(struct weir_script *script, struct weir_step step, uint64_t id)
{
    guint index = script->steps->len - 1;
    step.kind = step.kind == WEIR_STEP_RECV ? WEIR_STEP_IRECV : step.kind;
    g_array_insert_val(script->steps, index, step);
    if (id)
        g_hash_table_insert(script->open, KEY(id), KEY(index));
}

/* `id` is 0 for a step that blocks. */
static void add(struct weir_draft *draft, uint32_t rank, struct weir_step step, uint64_t id)
{
    struct weir_script *script = &draft->scripts[rank];
    const struct weir_step_form *form = &weir_step_forms[step.kind];
    if (form->peer && (step.peer == (int32_t)rank || (step.peer < 0 && !form->receives))) {
        weir_draft_remark(draft, "an operation whose peer is the rank itself is left out");
        return;
    }
    if (step.amount > WEIR_SCENARIO_MOST_SIZE) {
        weir_draft_remark(draft, "a size above 1 GiB is cut to that");
        step.amount = WEIR_SCENARIO_MOST_SIZE;
    }
    if (script->blocked) {
        add_ahead(script, step, id);
        return;
    }
    end_pause(draft, script);
    script->receives_block &= !last_is(script, WEIR_STEP_IRECV);
    append(script, step);
    script->last_id = id;
    if (id)
        g_hash_table_insert(script->open, KEY(id), KEY(script->steps->len - 1));
}

static uint64_t tag_of(struct weir_draft *draft, uint64_t match_bits, uint64_t ignore_bits)
{
    if (ignore_bits && ignore_bits << 1 != UINT64_MAX << 1)
        weir_draft_remark(draft, "a receive that ignores only some match bits takes any tag");
    if (!ignore_bits && match_bits > WEIR_SCENARIO_MOST_TAG)
        weir_draft_remark(draft, "a tag loses its top bit");
    return ignore_bits ? WEIR_TAG_ANY : match_bits & WEIR_SCENARIO_MOST_TAG;
}

/* Every rank tells rank 0, which hears from rank 1 first, and then tells them all. */
static void add_barrier(struct weir_draft *draft, const struct weir_record *record, bool sends)
{
    struct weir_script *script = &draft->scripts[record->rank];
    if (record->rank == 0 ? !sends && record->peer == 1 : sends) {
        script->blocked = false;
        add(draft, record->rank, (struct weir_step){WEIR_STEP_BARRIER}, 0);
        script->blocked = true;
        script->blocked_id = 0;
    } else if (record->rank == 0) {
        script->blocked &= !sends;
    } else {
        script->blocked_id = record->call.id;
    }
}

static void add_message(struct weir_draft *draft, const struct weir_record *record,
                        enum weir_step_kind kind)
{
    const struct weir_call_record *call = &record->call;
    bool sends = kind == WEIR_STEP_ISEND;
    bool barrier = call->match_bits == BARRIER_BITS && !call->length && !call->ignore_bits &&
                   (record->rank == 0) != (record->peer == 0);
    if (!barrier)
        add(draft, record->rank,
            (struct weir_step){kind, record->peer, call->length,
                               tag_of(draft, call->match_bits, sends ? 0 : call->ignore_bits)},
            call->id);
    else
        add_barrier(draft, record, sends);
}

static void add_entry(struct weir_draft *draft, const struct weir_record *record)
{
    unsigned flags = record->call.flags;
    if (flags & WEIR_MATCH_OVERFLOW) {
        weir_draft_remark(draft, "an overflow block is left out; overflow_bytes takes its place");
    } else if (flags & WEIR_MATCH_SERVE_GETS && !(flags & WEIR_MATCH_SERVE_PUTS)) {
        weir_draft_remark(draft, "an entry that serves gets is left out");
    } else if (flags & (WEIR_MATCH_PERSISTENT | WEIR_MATCH_MANAGE_LOCAL)) {
        weir_draft_remark(draft, "a persistent entry becomes a receive for each message it took");
        g_hash_table_add(draft->scripts[record->rank].standing, KEY(record->call.id));
    } else {
        add_message(draft, record, WEIR_STEP_IRECV);
    }
}

static void add_active(struct weir_draft *draft, const struct weir_record *record,
                       const struct weir_call_record *call)
{
    weir_draft_remark(draft, "an active message is approximated by a send and a receive, with "
                             "1000000 added to its tag and without its choice of lane");
    add(draft, record->rank,
        (struct weir_step){WEIR_STEP_ISEND, record->peer, call->length,
                           WEIR_ACTIVE_TAG + call->index},
        call->id);
}

static void drop_entry(struct weir_draft *draft, struct weir_script *script, void *index)
{
    struct weir_step *step = step_at(script, GPOINTER_TO_SIZE(index));
    if (step->kind != WEIR_STEP_IRECV)
        return;
    weir_draft_remark(draft, "a receive that the program gave up is left out");
    step->kind = WEIR_STEP_DROPPED;
}

/* A scenario ends by waiting for everything, which this program did not. */
static void finish(struct weir_draft *draft, struct weir_script *script)
{
    GHashTableIter each;
    void *index = NULL;
    end_pause(draft, script);
    for (g_hash_table_iter_init(&each, script->open); g_hash_table_iter_next(&each, NULL, &index);)
        drop_entry(draft, script, index);
    g_hash_table_remove_all(script->open);
    script->finished = true;
}

/* The calls that have no row and no case only prepare or collect, as a scenario does by itself. */
static const struct {
    enum weir_step_kind step; /* Unless it is 0. */
    const char *remark;
} plain_calls[WEIR_CALL_COUNT] = {
    [WEIR_CALL_CONNECT] = {0, "a connect is left out; the first use makes the connection"},
    [WEIR_CALL_CLOSE] = {WEIR_STEP_CLOSE},
    [WEIR_CALL_RMA_PUT] = {WEIR_STEP_PUT},
    [WEIR_CALL_RMA_GET] = {WEIR_STEP_GET},
    [WEIR_CALL_FETCH_ADD] = {WEIR_STEP_ATOMIC},
    [WEIR_CALL_COMPARE_SWAP] = {WEIR_STEP_ATOMIC, "a compare-and-swap becomes a fetch-and-add"},
    [WEIR_CALL_FLUSH] = {0, "a flush is left out"},
    [WEIR_CALL_GET] = {WEIR_STEP_GET, "a matched get becomes an RDMA read"},
    [WEIR_CALL_QUEUE_OPEN] = {0, "an event queue is left out; the default one takes its events"},
};

static void add_plain_call(struct weir_draft *draft, const struct weir_record *record)
{
    const struct weir_call_record *call = &record->call;
    if (call->call >= WEIR_CALL_COUNT) {
        weir_draft_remark(draft, "a call that this Weir does not know is left out");
        return;
    }
    enum weir_step_kind kind = plain_calls[call->call].step;
    if (plain_calls[call->call].remark)
        weir_draft_remark(draft, "%s", plain_calls[call->call].remark);
    if (kind)
        add(draft, record->rank,
            (struct weir_step){kind, record->peer, weir_step_forms[kind].amount ? call->length : 0},
            kind == WEIR_STEP_CLOSE ? 0 : call->id);
}

static void read_call(struct weir_draft *draft, const struct weir_record *record)
{
    struct weir_script *script = &draft->scripts[record->rank];
    const struct weir_call_record *call = &record->call;
    void *index = NULL;
    switch (call->call) {
    case WEIR_CALL_PUT:
        if (call->flags & WEIR_MATCH_ACK)
            weir_draft_remark(draft, "a put no longer asks for an acknowledgement");
        add_message(draft, record, WEIR_STEP_ISEND);
        break;
    case WEIR_CALL_APPEND:
        add_entry(draft, record);
        break;
    case WEIR_CALL_AM_SEND:
        if (call->flags & WEIR_AM_NOW)
            script->offered = *call;
        else
            add_active(draft, record, call);
        break;
    case WEIR_CALL_UNLINK:
        if (g_hash_table_steal_extended(script->open, KEY(call->id), NULL, &index))
            drop_entry(draft, script, index);
        break;
    case WEIR_CALL_QUEUE_POLL: /* Only a blocking call asks for one operation's event. */
        if (call->id && call->id == script->last_id && block_last(script))
            script->pause = (struct weir_pause){0};
        break;
    case WEIR_CALL_DRAIN:
    case WEIR_CALL_FREE:
        finish(draft, script);
        break;
    default:
        add_plain_call(draft, record);
    }
}

static void note_end(struct weir_script *script, uint64_t id)
{
    script->blocked &= id != script->blocked_id;
    if (!g_hash_table_remove(script->open, KEY(id)) || script->passing.seq)
        return;
    script->pause.ended += script->pause.polled;
    script->pause.last_ended |= id == script->last_id;
}

static void read_event(struct weir_draft *draft, const struct weir_record *record)
{
    struct weir_script *script = &draft->scripts[record->rank];
    const struct weir_event_record *event = &record->event;
    bool landed = event->type == WEIR_EVENT_PUT || event->type == WEIR_EVENT_PUT_OVERFLOW;
    if (landed && g_hash_table_contains(script->standing, KEY(event->id)))
        add(draft, record->rank,
            (struct weir_step){WEIR_STEP_RECV, record->peer, event->requested,
                               tag_of(draft, event->match_bits, 0)},
            0);
    else if (landed || event->type == WEIR_EVENT_SEND || event->type == WEIR_EVENT_REPLY)
        note_end(script, event->id);
}

/* Two digits, and the last value if that is near, so that a real clock's loops still fold. */
static void end_passing(struct weir_script *script, uint64_t now_ns)
{
    if (!script->passing.seq)
        return;
    uint64_t ns = MIN(now_ns - script->passing.t, WEIR_SCENARIO_MOST_TIME), unit = 1;
    while (ns / unit >= 100)
        unit *= 10;
    if (MAX(ns, script->last_duration_ns) - MIN(ns, script->last_duration_ns) > ns / 4)
        script->last_duration_ns = ns / unit * unit;
    bool polls = script->passing.program.activity == WEIR_POLLING;
    append(script, (struct weir_step){polls ? WEIR_STEP_POLL : WEIR_STEP_COMPUTE,
                                      .amount = script->last_duration_ns});
    script->passing.seq = 0;
    script->pause = (struct weir_pause){0};
}

static void read_activity(struct weir_draft *draft, const struct weir_record *record)
{
    struct weir_script *script = &draft->scripts[record->rank];
    const struct weir_program_record *program = &record->program;
    end_passing(script, record->t);
    if (program->activity == WEIR_WAITING) {
        bool for_last = program->id && program->id == script->last_id && block_last(script);
        script->pause.waited |= !for_last;
        script->blocked |= for_last && !script->pause.last_ended;
        script->blocked_id = for_last ? program->id : script->blocked_id;
    } else if (program->activity == WEIR_FINISHED) {
        finish(draft, script);
    } else if (program->activity != WEIR_RUNNING) {
        end_pause(draft, script);
        script->passing = *record;
    }
}

void weir_script_read(struct weir_draft *draft, const struct weir_record *record)
{
    struct weir_script *script = &draft->scripts[record->rank];
    const struct weir_handler_record *handler = &record->handler;
    if (record->kind == WEIR_KIND_CALL)
        read_call(draft, record);
    else if (record->kind == WEIR_KIND_PROGRAM)
        read_activity(draft, record);
    else if (record->kind == WEIR_KIND_PROGRESS)
        script->pause.polled = true;
    else if (record->kind == WEIR_KIND_FAILURE) /* A barrier's other messages may never start. */
        script->blocked = false;
    else if (record->kind == WEIR_KIND_EVENT)
        read_event(draft, record);
    else if (record->kind == WEIR_KIND_ENTER && handler->handler == WEIR_HANDLER_DONE)
        note_end(script, handler->id);
    else if (record->kind == WEIR_KIND_ENTER && handler->handler == WEIR_HANDLER_ACTIVE)
        add(draft, record->rank,
            (struct weir_step){WEIR_STEP_RECV, record->peer, handler->length,
                               WEIR_ACTIVE_TAG + handler->tag},
            0);
    else if (record->kind == WEIR_KIND_POST && record->wire.status == WEIR_OK && record->wire.id &&
             record->wire.id == script->offered.id)
        add_active(draft, record, &script->offered);
}

void weir_script_end(struct weir_draft *draft, uint32_t rank, uint64_t end_ns)
{
    struct weir_script *script = &draft->scripts[rank];
    end_passing(script, end_ns);
    if (script->pause.waited && g_hash_table_size(script->open))
        append(script, (struct weir_step){WEIR_STEP_WAIT});
    else
        end_pause(draft, script);
    guint kept = 0;
    for (guint i = 0; i < script->steps->len; i++)
        if (step_at(script, i)->kind != WEIR_STEP_DROPPED)
            *step_at(script, kept++) = *step_at(script, i);
    g_array_set_size(script->steps, kept);
}
