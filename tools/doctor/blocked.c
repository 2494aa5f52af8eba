/* Nothing is moving, and something in the transport is still parked. Its record says what it lacks.
 * Every ledger sums, so that thing is somewhere; the cause is whatever keeps it there. */
#include "doctor/causes.h"
#include "transport/endpoint_machine.h"

static void conclude(struct weir_verdict *verdict, enum weir_cause cause, int64_t culprit,
                     const struct weir_record *park)
{
    verdict->cause = cause;
    weir_blame(verdict, culprit);
    weir_blame(verdict, park->rank);
    weir_blame(verdict, park->peer);
}

/* The balance of the ledger that a lane or an outbox is parked for, if it can be told which. */
static struct weir_balance balance_lacked(const struct weir_facts *facts,
                                          const struct weir_record *park)
{
    unsigned ledger = park->park.ledger;
    const struct weir_side *side =
        weir_books_side(facts->books, park->rank, (uint32_t)park->peer, park->park.lane);
    const struct weir_record *shared = NULL;
    if (ledger == WEIR_LEDGER_SHARED_BUDGET)
        shared = weir_facts_ledger(facts, park->rank, WEIR_NO_PEER, ledger, park->park.lane, 0);
    else if (ledger == WEIR_LEDGER_MATCH_WINDOW)
        shared = weir_facts_ledger(facts, park->rank, park->peer, ledger, WEIR_NO_LANE,
                                   (uint32_t)park->peer);
    else if (side && ledger < WEIR_LANE_LEDGERS)
        return side->ledgers[ledger];
    return shared ? (struct weir_balance){shared->credit.value, shared->credit.issued,
                                          weir_mark_of(shared)}
                  : (struct weir_balance){0};
}

static bool holds_unsignalled(const struct weir_side *side)
{
    return weir_side_is_open(side) && side->outbound.posts != side->inbound.posts;
}

static void cite_unsignalled(struct weir_verdict *verdict, const struct weir_side *side)
{
    uint32_t count = side->outbound.posts - side->inbound.posts;
    weir_cite(verdict, side->rank,
              side->last_post.seq ? side->last_post : side->ledgers[WEIR_LEDGER_SEND_SLOTS].changed,
              "%u %s to rank %u on the %s lane asked for no completion, so what %s took never "
              "comes back.",
              count, weir_plural(count, "post", "posts"), side->peer, weir_lane_name(side->lane),
              weir_plural(count, "it", "they"));
}

/* The credits are owed. Why is no message bringing them? */
static void explain_excuse(const struct weir_facts *facts, struct weir_verdict *verdict,
                           const struct weir_record *park, const struct weir_side *receiver)
{
    const struct weir_balance *owed = &receiver->ledgers[WEIR_LEDGER_CREDITS_OWED];
    const struct weir_record *record = weir_facts_excuse(facts, receiver);
    const struct weir_withhold_record *excuse =
        record ? &record->withhold : &(struct weir_withhold_record){0};
    struct weir_phrase amount = weir_amount(owed->value, WEIR_LEDGER_CREDITS_OWED);
    bool blocked = excuse->why == WEIR_EXCUSE_BALANCE && excuse->ledger < WEIR_LANE_LEDGERS;

    if (blocked && receiver->ledgers[excuse->ledger].value > 0) {
        conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, receiver->rank, park);
        weir_cite(verdict, receiver->rank, receiver->ledgers[excuse->ledger].changed,
                  "Rank %u has had the %s that its credit message lacked since here, and did not "
                  "try again.",
                  receiver->rank,
                  weir_amount(receiver->ledgers[excuse->ledger].value, excuse->ledger).text);
    } else if (blocked && excuse->ledger == WEIR_LEDGER_SEND_SLOTS) {
        conclude(verdict, WEIR_CAUSE_UNSIGNALLED, receiver->rank, park);
        cite_unsignalled(verdict, receiver);
    } else if (excuse->why == WEIR_EXCUSE_BALANCE) {
        conclude(verdict, WEIR_CAUSE_GRANT_BLOCKED, receiver->rank, park);
        weir_cite(verdict, receiver->rank, weir_mark_of(record),
                  "Rank %u's credit message is due but it has %s, and only a message from rank %u "
                  "would bring one.",
                  receiver->rank, weir_amount(0, excuse->ledger).text, park->rank);
    } else if (record && excuse->why != WEIR_EXCUSE_NOTHING_OWED &&
               owed->value < excuse->credit_window) {
        conclude(verdict, WEIR_CAUSE_CREDIT_WITHHELD, receiver->rank, park);
        weir_cite(verdict, receiver->rank, owed->changed,
                  "Rank %u owes %s, but sends a credit message only when it owes %u, and has no "
                  "message of its own to carry %s.",
                  receiver->rank, amount.text, excuse->credit_window,
                  weir_plural(owed->value, "it", "them"));
    } else {
        conclude(verdict, WEIR_CAUSE_CREDIT_WITHHELD, receiver->rank, park);
        weir_cite(verdict, receiver->rank, owed->changed,
                  "Rank %u owes %s, and has polled since without sending %s.", receiver->rank,
                  amount.text, weir_plural(owed->value, "it", "them"));
    }
}

static void explain_credits(const struct weir_facts *facts, struct weir_verdict *verdict,
                            const struct weir_record *park)
{
    const struct weir_side *sender =
        weir_books_side(facts->books, park->rank, (uint32_t)park->peer, park->park.lane);
    const struct weir_side *receiver = sender ? weir_books_facing(facts->books, sender) : NULL;
    if (!receiver || !weir_side_is_open(receiver)) {
        conclude(verdict, WEIR_CAUSE_NOT_CONNECTED, park->peer, park);
        weir_say(verdict, " Rank %d's end of that connection is not open.", park->peer);
        return;
    }
    weir_cite_whereabouts(verdict, facts, sender, WEIR_CREDITS);
    const struct weir_balance *held = &receiver->ledgers[WEIR_LEDGER_CREDITS_HELD];
    if (held->value == 0) {
        explain_excuse(facts, verdict, park, receiver);
        return;
    }
    conclude(verdict, WEIR_CAUSE_BUFFER_HELD, receiver->rank, park);
    weir_cite(verdict, receiver->rank, held->changed, "Rank %u has not reposted %s.",
              receiver->rank, weir_amount(held->value, WEIR_LEDGER_RECEIVE_BUFFERS).text);
}

/* What it lacks comes back only with a completion, and none is due. */
static void explain_completions(const struct weir_facts *facts, struct weir_verdict *verdict,
                                const struct weir_record *park)
{
    bool shared = park->park.ledger == WEIR_LEDGER_SHARED_BUDGET ||
                  park->park.ledger == WEIR_LEDGER_FRAGMENTS;
    conclude(verdict, WEIR_CAUSE_NONE, park->rank, park);
    WEIR_EACH (struct weir_side, side, weir_books_sides(facts->books)) {
        bool own = side->peer == (uint32_t)park->peer && side->lane == park->park.lane;
        if (side->rank == park->rank && (own || shared) && holds_unsignalled(side)) {
            verdict->cause = WEIR_CAUSE_UNSIGNALLED;
            cite_unsignalled(verdict, side);
        }
    }
}

static void explain_connection(const struct weir_facts *facts, struct weir_verdict *verdict,
                               const struct weir_record *park)
{
    const struct weir_record *state = weir_facts_endpoint(facts, park->rank, park->peer);
    bool connected = state && state->state.to == WEIR_CONNECTED;
    conclude(verdict, connected ? WEIR_CAUSE_NEVER_RETRIED : WEIR_CAUSE_NOT_CONNECTED, park->rank,
             park);
    if (state)
        weir_cite(verdict, park->rank, weir_mark_of(state), "The endpoint has been %s since here.",
                  weir_words_name(weir_endpoint_machine.states, state->state.to));
}

static void explain_queue(const struct weir_facts *facts, struct weir_verdict *verdict,
                          const struct weir_record *park)
{
    struct weir_balance balance = balance_lacked(facts, park);
    bool for_balance = park->park.lacks == WEIR_LACKS_BALANCE;
    weir_say(verdict, "%s, %s.", weir_queue_phrase(park).text,
             for_balance && balance.value > 0 ? "which it has" : "and none is coming");
    weir_cite(verdict, park->rank, weir_mark_of(park), "The queue was last parked here.");

    if (for_balance && balance.value > 0) {
        conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, park->rank, park);
        weir_cite(verdict, park->rank, balance.changed,
                  "It has had %s since here, and the queue was not tried again.",
                  weir_amount(balance.value, park->park.ledger).text);
    } else if (park->park.lacks == WEIR_LACKS_CONNECTION) {
        explain_connection(facts, verdict, park);
    } else if (!for_balance || park->park.waiter != WEIR_WAITER_LANE) {
        conclude(verdict, WEIR_CAUSE_NONE, park->peer, park);
    } else if (park->park.ledger == WEIR_LEDGER_PEER_CREDITS) {
        explain_credits(facts, verdict, park);
    } else {
        explain_completions(facts, verdict, park);
    }
}

static void explain_refusal(const struct weir_facts *facts, struct weir_verdict *verdict,
                            const struct weir_record *park)
{
    bool events = park->park.ledger == WEIR_LEDGER_EVENT_SLOTS;
    conclude(verdict, WEIR_CAUSE_OVERFLOW_FULL, park->rank, park);
    weir_say(verdict,
             "Rank %u has no room %s a %s, and everything that rank %d sent after it is stuck "
             "behind it.",
             park->rank, events ? "in its event queue for" : "to keep",
             weir_operation_phrase(park).text, park->peer);
    weir_cite(verdict, park->rank, weir_mark_of(park), "It was refused here. %s",
              events ? "Poll the queue, or give it more slots."
                     : "Receive earlier, or raise overflow_bytes.");

    const struct weir_record *memory = weir_facts_ledger(
        facts, park->rank, WEIR_NO_PEER, WEIR_LEDGER_OVERFLOW_BYTES, WEIR_NO_LANE, 0);
    if (memory && !events)
        weir_cite(verdict, park->rank, weir_mark_of(memory),
                  "Of %s for unexpected messages, %s is left.",
                  weir_size_text((uint64_t)memory->credit.issued).text,
                  weir_size_text((uint64_t)memory->credit.value).text);
    WEIR_EACH (struct weir_record, other, facts->parked) {
        if (other->park.waiter == WEIR_WAITER_OUTBOX && (int32_t)other->rank == park->peer &&
            other->peer == (int32_t)park->rank)
            weir_cite(verdict, other->rank, weir_mark_of(other), "Rank %u is holding back %u %s.",
                      other->rank, other->park.count,
                      weir_plural(other->park.count, "message", "messages"));
        if (other->park.waiter == WEIR_WAITER_ENTRY && other->rank == park->rank &&
            (other->peer < 0 || other->peer == park->peer))
            weir_cite(verdict, other->rank, weir_mark_of(other), "Meanwhile rank %u waits in a %s.",
                      other->rank, weir_operation_phrase(other).text);
    }
}

static const struct weir_record *first_parked(const struct weir_facts *facts,
                                              enum weir_waiter waiter)
{
    WEIR_EACH (struct weir_record, park, facts->parked)
        if (park->park.waiter == waiter && park->peer >= 0)
            return park;
    return NULL;
}

bool weir_find_refusal(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    if (facts->refusals->len)
        explain_refusal(facts, verdict, facts->refusals->pdata[0]);
    return facts->refusals->len > 0;
}

/* From the bottom up: a stuck lane holds up answers, and a refusal holds up an outbox. */
bool weir_find_blockage(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_record *park = first_parked(facts, WEIR_WAITER_LANE);
    if (!park && !facts->refusals->len)
        park = first_parked(facts, WEIR_WAITER_OUTBOX);
    if (!park && !(park = first_parked(facts, WEIR_WAITER_ATOMIC)))
        return false;
    explain_queue(facts, verdict, park);
    return true;
}
