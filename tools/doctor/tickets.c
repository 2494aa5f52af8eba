/* A rank that may start no more operations waits with nothing parked. Each place in max_operations
 * is held by an operation that has not ended, or by its event until that is polled. */
#include "doctor/causes.h"

struct unpolled {
    uint32_t rank;
    int64_t events;
};

static void count_unpolled(const struct weir_moment *moment, void *user)
{
    struct unpolled *unpolled = user;
    const struct weir_record *record = &moment->record;
    if (record->rank != unpolled->rank)
        return;
    unpolled->events += record->kind == WEIR_KIND_EVENT && !record->event.quiet;
    unpolled->events -= record->kind == WEIR_KIND_CALL && record->call.call == WEIR_CALL_QUEUE_POLL;
}

static int64_t most_held(const struct weir_facts *facts, uint32_t rank)
{
    g_autoptr(GPtrArray) unposted = weir_promises_unposted(facts->promises);
    g_autoptr(GPtrArray) unended = weir_promises_unended(facts->promises);
    struct unpolled unpolled = {rank};
    weir_facts_recall(facts, count_unpolled, &unpolled);
    int64_t held = unpolled.events;
    WEIR_EACH (struct weir_record, call, unposted)
        held += call->rank == rank;
    WEIR_EACH (struct weir_record, call, unended)
        held += call->rank == rank && call->call.call != WEIR_CALL_APPEND;
    WEIR_EACH (struct weir_record, park, facts->parked)
        held += park->rank == rank &&
                (park->park.waiter == WEIR_WAITER_PUT || park->park.waiter == WEIR_WAITER_GET);
    return held;
}

bool weir_find_lost_tickets(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    WEIR_EACH (struct weir_record, tickets, facts->ledgers) {
        if (tickets->credit.ledger != WEIR_LEDGER_OPERATIONS || tickets->credit.value != 0 ||
            !weir_rank_is_accountable(facts, tickets->rank, 1))
            continue;
        int64_t held = most_held(facts, tickets->rank);
        if (held >= tickets->credit.issued)
            continue;
        verdict->cause = WEIR_CAUSE_CREDIT_LEAKED;
        weir_blame(verdict, tickets->rank);
        weir_say(verdict,
                 "Rank %u can start no operation: it lost at least %" PRId64 " of its %" PRId64
                 " places in max_operations.",
                 tickets->rank, (int64_t)((uint64_t)tickets->credit.issued - (uint64_t)held),
                 tickets->credit.issued);
        weir_cite(
            verdict, tickets->rank, weir_mark_of(tickets),
            "None is free, and unfinished operations and unpolled events can hold only %" PRId64
            ". The last move was here.",
            held);
        return true;
    }
    return false;
}
