/* The wait-for graph of a job whose transport has nothing left to do. A rank that is blocked in a
 * send waits for the rank that is to receive it, and one blocked in a receive for its sender.
 * Follow those edges, and either they come round in a circle or they end at a rank that will send
 * no more. */
#include "doctor/causes.h"

enum {
    MOST_NAMED = 6
};

static bool is_operation(const struct weir_record *park)
{
    return park->park.waiter == WEIR_WAITER_PUT || park->park.waiter == WEIR_WAITER_GET ||
           park->park.waiter == WEIR_WAITER_ENTRY;
}

bool weir_is_awaited(const struct weir_facts *facts, const struct weir_record *park)
{
    const struct weir_rank_facts *rank = &facts->ranks[park->rank];
    uint64_t awaited = weir_rank_activity(rank) == WEIR_WAITING ? rank->program.program.id : 0;
    return is_operation(park) && (!awaited || awaited == park->park.id);
}

/* Of those, one that more buffering would not let through. */
static bool is_edge(const struct weir_facts *facts, const struct weir_record *park)
{
    if (!weir_is_awaited(facts, park))
        return false;
    return park->park.waiter == WEIR_WAITER_ENTRY
               ? !weir_is_refusing(facts, park->rank, park->peer)
               : !weir_is_refusing(facts, (uint32_t)park->peer, (int32_t)park->rank);
}

/* For each rank, one operation that it waits for, or NULL. If the graph has a circle, these do: a
 * rank is struck out when all its edges lead to ranks that are, and the rest keep an edge that does
 * not. */
static const struct weir_record **edges_of(const struct weir_facts *facts)
{
    uint32_t ranks = facts->info->ranks;
    const struct weir_record **edges = g_new0(const struct weir_record *, ranks);
    uint32_t *round_kept = g_new0(uint32_t, ranks);
    for (uint32_t round = 1, kept = ranks, kept_before = 0; kept != kept_before; round++) {
        kept_before = kept;
        kept = 0;
        WEIR_EACH (struct weir_record, park, facts->parked) {
            if (round_kept[park->rank] + 1 != round || !is_edge(facts, park))
                continue;
            bool leads_on = park->peer >= 0 && round_kept[park->peer] + 1 >= round;
            edges[park->rank] = leads_on || !edges[park->rank] ? park : edges[park->rank];
            round_kept[park->rank] += leads_on;
            kept += leads_on;
        }
    }
    g_free(round_kept);
    return edges;
}

/* Gives a rank on a circle, or -1. */
static int64_t find_circle(const struct weir_record **edges, uint32_t ranks)
{
    uint32_t *reached_from = g_new0(uint32_t, ranks);
    int64_t found = -1;
    for (uint32_t start = 0; start < ranks && found < 0; start++) {
        int64_t at = start;
        for (; at >= 0 && edges[at] && !reached_from[at]; at = edges[at]->peer)
            reached_from[at] = start + 1;
        if (at >= 0 && reached_from[at] == start + 1)
            found = at;
    }
    g_free(reached_from);
    return found;
}

static const char *verb_awaited(const struct weir_record *edge)
{
    return edge->park.waiter == WEIR_WAITER_ENTRY ? "send"
           : edge->park.waiter == WEIR_WAITER_PUT ? "receive"
                                                  : "answer";
}

/* The usual slip is a message that did come, with another tag. */
static void cite_near_miss(const struct weir_facts *facts, struct weir_verdict *verdict,
                           const struct weir_record *edge)
{
    WEIR_EACH (struct weir_record, park, facts->parked) {
        if (edge->park.waiter == WEIR_WAITER_ENTRY && park->park.waiter == WEIR_WAITER_UNEXPECTED &&
            park->rank == edge->rank && (edge->peer < 0 || park->peer == edge->peer)) {
            weir_cite(verdict, park->rank, weir_mark_of(park),
                      "Rank %u does have a %s, which does not match.", park->rank,
                      weir_operation_phrase(park).text);
            return;
        }
    }
}

static void cite_edge(const struct weir_facts *facts, struct weir_verdict *verdict,
                      const struct weir_record *edge)
{
    const struct weir_rank_facts *rank = &facts->ranks[edge->rank];
    const char *label = rank->program.program.label;
    bool blocked = weir_rank_activity(rank) == WEIR_WAITING;
    weir_blame(verdict, edge->rank);
    weir_cite(verdict, edge->rank, weir_mark_of(edge), "Rank %u %s a %s%s%s.", edge->rank,
              blocked ? "is blocked in" : "has not finished", weir_operation_phrase(edge).text,
              blocked && *label ? ", at " : "", blocked ? label : "");
    cite_near_miss(facts, verdict, edge);
}

static void explain_circle(const struct weir_facts *facts, struct weir_verdict *verdict,
                           const struct weir_record **edges, uint32_t start)
{
    uint32_t at = start, length = 0;
    bool long_send = false;
    do {
        const struct weir_record *edge = edges[at];
        at = (uint32_t)edge->peer;
        long_send |= edge->park.waiter == WEIR_WAITER_PUT && edge->park.lacks == WEIR_LACKS_ENTRY;
        if (length++ < MOST_NAMED) {
            weir_say(verdict, "%s %u waits for rank %u to %s",
                     length == 1   ? "Rank"
                     : at == start ? ", and rank"
                                   : ", rank",
                     edge->rank, at, verb_awaited(edge));
            cite_edge(facts, verdict, edge);
        }
        weir_blame(verdict, edge->rank);
    } while (at != start);
    if (length > MOST_NAMED)
        weir_say(verdict, ", and so on back to rank %u", start);
    weir_say(verdict, ": a cycle of %u ranks. The transport is idle, and every ledger sums.",
             length);
    if (long_send)
        weir_say(verdict,
                 " A send longer than eager_limit does not end until its receive is posted.");
}

/* The last edge of a chain, where there is no circle: of one that ends at a finished rank, if any
 * does. */
static const struct weir_record *find_dead_end(const struct weir_facts *facts,
                                               const struct weir_record **edges, bool *finished)
{
    const struct weir_record *found = NULL;
    for (uint32_t rank = 0; rank < facts->info->ranks && !*finished; rank++) {
        const struct weir_record *edge = edges[rank];
        if (!edge || (edge->peer >= 0 && edges[edge->peer]))
            continue;
        *finished =
            edge->peer >= 0 && weir_rank_activity(&facts->ranks[edge->peer]) == WEIR_FINISHED;
        found = *finished || !found ? edge : found;
    }
    return found;
}

static void explain_chain(const struct weir_facts *facts, struct weir_verdict *verdict,
                          const struct weir_record **edges, const struct weir_record *last)
{
    weir_blame(verdict, last->peer);
    cite_edge(facts, verdict, last);
    if (last->peer < 0) {
        weir_say(verdict, "Rank %u waits for a message from any rank, and none is sending one.",
                 last->rank);
    } else {
        const struct weir_rank_facts *peer = &facts->ranks[last->peer];
        enum weir_activity activity = weir_rank_activity(peer);
        const char *state = activity == WEIR_FINISHED  ? "has finished"
                            : activity == WEIR_WAITING ? "is waiting for something else"
                                                       : "has not done so";
        weir_say(verdict, "Rank %u waits for rank %d to %s, but rank %d %s.", last->rank,
                 last->peer, verb_awaited(last), last->peer, state);
        weir_cite(verdict, (uint32_t)last->peer,
                  weir_mark_of(peer->program.seq ? &peer->program : &peer->last), "Rank %d %s.",
                  last->peer, state);
        if (activity == WEIR_RUNNING && weir_is_long_ago(facts, weir_rank_last_seen(peer)))
            weir_say(verdict, " It has made no call for %s.",
                     weir_time_text(facts->end - weir_rank_last_seen(peer)).text);
    }
    weir_say(verdict, " The transport is idle, and every ledger sums.");
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
        if (edges[rank] && edges[rank] != last)
            cite_edge(facts, verdict, edges[rank]);
}

/* A receive that has its message, a close and a one-sided operation are not parked. Only their
 * calls show them, so a rank that is blocked with nothing parked may be in one of those. */
static bool explain_unseen_wait(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    g_autoptr(GHashTable) parked = g_hash_table_new(NULL, NULL); /* Ranks. */
    WEIR_EACH (struct weir_record, park, facts->parked)
        if (weir_is_awaited(facts, park) || park->park.waiter == WEIR_WAITER_OUTBOX)
            g_hash_table_add(parked, GUINT_TO_POINTER(park->rank));
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_record *program = &facts->ranks[rank].program;
        if (g_hash_table_contains(parked, GUINT_TO_POINTER(rank)) ||
            weir_rank_is_whole(facts, rank, 1) ||
            weir_rank_activity(&facts->ranks[rank]) != WEIR_WAITING)
            continue;
        weir_blame(verdict, rank);
        weir_say(verdict,
                 "Rank %u is blocked, and the records that would say for what are gone: it may be "
                 "a message that nobody sends, or an operation that its transport never ended. Run "
                 "it again with trace=full.",
                 rank);
        weir_cite(verdict, rank, weir_mark_of(program),
                  "Rank %u is blocked (%s), with nothing parked.", rank, program->program.label);
        return true;
    }
    return false;
}

/* With active messages alone, the transport cannot know who is meant to send. */
static bool explain_bare_waits(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_record *program = &facts->ranks[rank].program;
        if (weir_rank_activity(&facts->ranks[rank]) != WEIR_WAITING)
            continue;
        weir_blame(verdict, rank);
        weir_cite(verdict, rank, weir_mark_of(program),
                  "Rank %u is blocked (%s), with no operation outstanding.", rank,
                  program->program.label);
    }
    if (verdict->ranks->len)
        weir_say(verdict,
                 "Rank %u waits for a message that nobody is sending. The transport is idle, and "
                 "every ledger sums.",
                 g_array_index(verdict->ranks, uint32_t, 0));
    return verdict->ranks->len > 0;
}

/* A spinning rank is in a blocking call of a layer above, such as MPI's, for as long as it polls.
 */
static bool all_spin(const struct weir_facts *facts)
{
    bool any = false;
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_rank_facts *about = &facts->ranks[rank];
        /* A launcher ends one host's ranks well before the next host's. */
        uint64_t there_until = about->file.alive ? facts->end : about->file.stopped_t;
        bool spins = weir_rank_activity(about) == WEIR_SPINNING &&
                     there_until < weir_rank_last_seen(about) + WEIR_SECOND;
        if (!spins && weir_rank_activity(about) != WEIR_FINISHED)
            return false;
        /* Ranks that have all come to the last barrier are only slow to leave it. */
        any |= spins && strcmp(about->program.program.label, "MPI_Finalize") != 0;
    }
    return any;
}

static void explain_spinning(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_record *program = &facts->ranks[rank].program;
        if (weir_rank_activity(&facts->ranks[rank]) != WEIR_SPINNING)
            continue;
        if (verdict->ranks->len < MOST_NAMED)
            weir_say(verdict, "%s %u is in %s, ", verdict->ranks->len ? "rank" : "Rank", rank,
                     program->program.label);
        weir_blame(verdict, rank);
        weir_cite(verdict, rank, weir_mark_of(program),
                  "Rank %u has found nothing in %s since here.", rank, program->program.label);
    }
    if (verdict->ranks->len > MOST_NAMED)
        weir_say(verdict, "%u more wait likewise, ", verdict->ranks->len - MOST_NAMED);
    weir_say(verdict,
             "and nothing is on its way to %s. The transport is idle, and every ledger sums.",
             weir_plural(verdict->ranks->len, "it", "any of them"));
}

bool weir_find_application_wait(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_record **edges = edges_of(facts);
    int64_t circle = find_circle(edges, facts->info->ranks);
    bool finished = false, found = true, unseen = false;
    const struct weir_record *dead_end = find_dead_end(facts, edges, &finished);
    if (circle >= 0)
        explain_circle(facts, verdict, edges, (uint32_t)circle);
    else if (!finished && explain_unseen_wait(facts, verdict))
        unseen = true;
    else if (facts->refusals->len && !finished)
        found = false; /* The chain may end at a rank that a refusal holds up. */
    else if (dead_end)
        explain_chain(facts, verdict, edges, dead_end);
    else if (all_spin(facts))
        explain_spinning(facts, verdict);
    else
        found = explain_bare_waits(facts, verdict);
    g_free(edges);
    if (found && !unseen) {
        verdict->cause = WEIR_CAUSE_APPLICATION_WAIT;
        weir_say_unchecked(verdict, facts, "a message or an operation");
    }
    return found;
}
