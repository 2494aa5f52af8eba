/* Work that the transport took on, and that is in none of its queues. No park record speaks for it,
 * so it is found by what is missing. */
#include "doctor/causes.h"

static struct weir_subject way_of(const struct weir_record *record)
{
    return (struct weir_subject){0, record->rank, record->peer};
}

/* For each rank and peer, one of the queues between them that is parked. */
static GHashTable *index_queues(const struct weir_facts *facts)
{
    GHashTable *queues = weir_latest_new();
    WEIR_EACH (struct weir_record, park, facts->parked)
        if (park->park.waiter == WEIR_WAITER_LANE || park->park.waiter == WEIR_WAITER_OUTBOX ||
            park->park.waiter == WEIR_WAITER_ATOMIC)
            weir_latest_keep(queues, way_of(park), park);
    return queues;
}

static bool comes_before(const struct weir_record *record, const struct weir_record *other)
{
    return !other || record->rank < other->rank ||
           (record->rank == other->rank && record->seq < other->seq);
}

static bool find_unposted(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    g_autoptr(GPtrArray) calls = weir_promises_unposted(facts->promises);
    g_autoptr(GHashTable) queues = index_queues(facts);
    const struct weir_record *first = NULL;
    WEIR_EACH (struct weir_record, call, calls)
        if (comes_before(call, first) && weir_rank_is_accountable(facts, call->rank, call->seq) &&
            !weir_latest_find(queues, way_of(call)))
            first = call;
    if (!first)
        return false;
    weir_conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, first->rank, first);
    weir_say(verdict,
             "Rank %u's transport accepted an operation for rank %d, and has neither posted it nor "
             "parked it.",
             first->rank, first->peer);
    weir_cite(verdict, first->rank, weir_mark_of(first), "It was accepted here.");
    return true;
}

struct last_step {
    const struct weir_record *call;
    struct weir_record record;
};

static void note_step(const struct weir_moment *moment, void *user)
{
    struct last_step *step = user;
    const struct weir_record *record = &moment->record;
    uint64_t id = step->call->call.id;
    if (record->rank == step->call->rank &&
        ((record->kind == WEIR_KIND_POST && record->wire.id == id) ||
         (record->kind == WEIR_KIND_WAKE && record->park.waiter == WEIR_WAITER_ENTRY &&
          record->park.id == id)))
        step->record = *record;
}

static const struct weir_record *first_unended(const struct weir_facts *facts)
{
    if (!weir_all_have_polled(facts))
        return NULL;
    g_autoptr(GPtrArray) calls = weir_promises_unended(facts->promises);
    g_autoptr(GHashTable) queues = index_queues(facts);
    const struct weir_record *first = NULL;
    WEIR_EACH (struct weir_record, call, calls)
        if (comes_before(call, first) && weir_rank_is_accountable(facts, call->rank, call->seq) &&
            !weir_facts_call_waits(facts, call) && !weir_latest_find(queues, way_of(call)))
            first = call;
    return first;
}

/* The last step of an operation that has begun, and that neither ends nor waits. */
static bool find_last_step(const struct weir_facts *facts, struct last_step *step)
{
    step->call = first_unended(facts);
    if (!step->call)
        return false;
    step->record = *step->call;
    weir_facts_recall(facts, note_step, step);
    return true;
}

static void cite_steps(struct weir_verdict *verdict, const struct last_step *step, const char *last)
{
    weir_cite(verdict, step->call->rank, weir_mark_of(&step->record), "%s", last);
    if (step->record.seq != step->call->seq)
        weir_cite(verdict, step->call->rank, weir_mark_of(step->call),
                  "The program asked for it here.");
}

static const char *name_of(const struct weir_record *call)
{
    return call->call.call == WEIR_CALL_APPEND  ? "receive"
           : call->call.call == WEIR_CALL_PUT   ? "send"
           : call->call.call == WEIR_CALL_GET   ? "get"
           : call->call.call == WEIR_CALL_CLOSE ? "close"
                                                : "one-sided operation";
}

bool weir_find_unsignalled_transfer(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    struct last_step step;
    const struct weir_record *post = &step.record;
    if (!find_last_step(facts, &step) || post->kind != WEIR_KIND_POST ||
        post->wire.type != WEIR_MESSAGE_NONE || !weir_facts_is_unretired(facts, post))
        return false;
    weir_conclude(verdict, WEIR_CAUSE_UNSIGNALLED, post->rank, post);
    weir_say(verdict, "Rank %u's %s ends only when its %s completes, and no completion is due.",
             post->rank, name_of(step.call), weir_words_name(&weir_path_words, post->wire.path));
    cite_steps(verdict, &step, "This post asked for no completion, and no later one did.");
    return true;
}

static bool find_unended(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    struct last_step step;
    if (!find_last_step(facts, &step))
        return false;
    const struct weir_record *last = &step.record;
    bool peers_turn = last->kind == WEIR_KIND_POST && (last->wire.type == WEIR_MESSAGE_PULL ||
                                                       last->wire.type == WEIR_MESSAGE_OFFER);
    weir_conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, peers_turn ? last->peer : (int64_t)last->rank,
                  last);
    weir_say(verdict, "Rank %u's %s has begun, and waits for no program. ", last->rank,
             name_of(step.call));
    if (peers_turn)
        weir_say(verdict, "Rank %d's transport was asked to go on, and has nothing queued.",
                 last->peer);
    else
        weir_say(verdict, "Its transport has not ended it.");
    cite_steps(verdict, &step, "This was its last step.");
    return true;
}

bool weir_find_dropped(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    return find_unposted(facts, verdict) || find_unended(facts, verdict);
}
