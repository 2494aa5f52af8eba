/* Nothing is moving, and something in the transport is still parked. Its record says what it lacks.
 * Every ledger sums, so that thing is somewhere; the cause is whatever keeps it there. */
#include "doctor/causes.h"
#include "transport/endpoint_machine.h"

/* The balance of the ledger that something waits for, if it can be told which. */
static struct weir_balance balance_of(const struct weir_facts *facts, uint32_t rank, int32_t peer,
                                      unsigned lane, unsigned ledger)
{
    const struct weir_side *side = weir_books_side(facts->books, rank, (uint32_t)peer, lane);
    const struct weir_record *shared = NULL;
    if (ledger == WEIR_LEDGER_SHARED_BUDGET)
        shared = weir_facts_ledger(facts, rank, WEIR_NO_PEER, ledger, lane, 0);
    else if (ledger == WEIR_LEDGER_MATCH_WINDOW)
        shared = weir_facts_ledger(facts, rank, peer, ledger, WEIR_NO_LANE, (uint32_t)peer);
    else if (ledger == WEIR_LEDGER_FRAGMENTS)
        shared = weir_facts_scarcest(facts, rank, ledger);
    else if (side && ledger < WEIR_LANE_LEDGERS)
        return side->ledgers[ledger];
    return shared ? (struct weir_balance){shared->credit.value, shared->credit.issued,
                                          weir_mark_of(shared)}
                  : (struct weir_balance){0};
}

static struct weir_balance balance_lacked(const struct weir_facts *facts,
                                          const struct weir_record *park)
{
    return balance_of(facts, park->rank, park->peer, park->park.lane, park->park.ledger);
}

static bool holds_unsignalled(const struct weir_side *side)
{
    return weir_side_is_open(side) && side->outbound.posts != side->inbound.posts;
}

static void cite_unsignalled(struct weir_verdict *verdict, const struct weir_side *side)
{
    weir_cite_unsignalled(
        verdict, side->rank,
        side->last_post.seq ? side->last_post : side->ledgers[WEIR_LEDGER_SEND_SLOTS].changed,
        side->outbound.posts - side->inbound.posts,
        weir_phrase("to rank %u on the %s lane", side->peer, weir_lane_name(side->lane)).text);
}

static void explain_credits(const struct weir_facts *facts, struct weir_verdict *verdict,
                            const struct weir_record *park)
{
    const struct weir_side *sender =
        weir_books_side(facts->books, park->rank, (uint32_t)park->peer, park->park.lane);
    struct weir_circuit circuit;
    if (!weir_circuit_of(sender, WEIR_CREDITS, &circuit)) {
        weir_conclude(verdict, WEIR_CAUSE_NOT_CONNECTED, park->peer, park);
        weir_say(verdict, " Rank %d's end of that connection is not open.", park->peer);
        return;
    }
    const struct weir_side *receiver = weir_side_facing(sender);
    struct weir_excuse_given excuse = {weir_facts_excuse(facts, receiver)};
    if (excuse.record) {
        unsigned ledger = excuse.record->withhold.ledger;
        excuse.unit = weir_unit_of(ledger);
        excuse.lacked =
            balance_of(facts, receiver->rank, (int32_t)receiver->peer, receiver->lane, ledger);
    }
    weir_cite_circuit(verdict, &circuit);
    weir_conclude(verdict, weir_explain_circuit(verdict, &circuit, &excuse), receiver->rank, park);
    if (verdict->cause == WEIR_CAUSE_UNSIGNALLED)
        cite_unsignalled(verdict, receiver);
}

/* Only a post that was not inlined can hold a fragment. */
static bool holds(const struct weir_facts *facts, const struct weir_side *side, unsigned ledger)
{
    const struct weir_record *post = weir_facts_buffered_post(facts, side);
    return ledger != WEIR_LEDGER_FRAGMENTS || (post && weir_facts_is_unretired(facts, post));
}

/* What it lacks comes back only with a completion, and none is due. */
static void explain_completions(const struct weir_facts *facts, struct weir_verdict *verdict,
                                const struct weir_record *park)
{
    bool shared = park->park.ledger == WEIR_LEDGER_SHARED_BUDGET ||
                  park->park.ledger == WEIR_LEDGER_FRAGMENTS;
    bool unsure = false;
    weir_conclude(verdict, WEIR_CAUSE_NONE, park->rank, park);
    WEIR_EACH (struct weir_side, side, weir_books_sides(facts->books)) {
        bool own = side->peer == (uint32_t)park->peer && side->lane == park->park.lane;
        if (side->rank != park->rank || !(own || shared) || !holds_unsignalled(side))
            continue;
        if (holds(facts, side, park->park.ledger)) {
            verdict->cause = WEIR_CAUSE_UNSIGNALLED;
            cite_unsignalled(verdict, side);
        }
        unsure |=
            !weir_facts_buffered_post(facts, side) && !weir_rank_is_whole(facts, side->rank, 1);
    }
    struct weir_balance balance = balance_lacked(facts, park);
    if (verdict->cause != WEIR_CAUSE_NONE || balance.issued <= 0)
        return;
    if (unsure) {
        weir_say(verdict, " They are lost, or held by posts that asked for no completion; the "
                          "records that would say which are gone.");
        return;
    }
    verdict->cause = WEIR_CAUSE_CREDIT_LEAKED;
    weir_cite(
        verdict, park->rank, balance.changed,
        "Of %s issued, none is free, and no unfinished post holds any. The last move was here.",
        weir_amount(balance.issued, park->park.ledger).text);
}

static void explain_connection(const struct weir_facts *facts, struct weir_verdict *verdict,
                               const struct weir_record *park)
{
    const struct weir_record *state = weir_facts_endpoint(facts, park->rank, park->peer);
    bool connected = state && state->state.to == WEIR_CONNECTED;
    weir_conclude(verdict, connected ? WEIR_CAUSE_NEVER_RETRIED : WEIR_CAUSE_NOT_CONNECTED,
                  park->rank, park);
    if (state)
        weir_cite(verdict, park->rank, weir_mark_of(state), "The endpoint has been %s since here.",
                  weir_words_name(weir_endpoint_machine.states, state->state.to));
}

void weir_explain_queue(const struct weir_facts *facts, struct weir_verdict *verdict,
                        const struct weir_record *park)
{
    struct weir_balance balance = balance_lacked(facts, park);
    const struct weir_record *timer = weir_promises_spent_timer(facts->promises, park);
    bool for_balance = park->park.lacks == WEIR_LACKS_BALANCE;
    if (weir_explain_park(verdict, park, weir_queue_phrase(park).text,
                          for_balance ? &balance : NULL, weir_unit_of(park->park.ledger))) {
        weir_conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, park->rank, park);
    } else if (park->park.lacks == WEIR_LACKS_CONNECTION) {
        explain_connection(facts, verdict, park);
    } else if (park->park.lacks == WEIR_LACKS_RETRY && timer) {
        weir_conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, park->rank, park);
        weir_cite(verdict, park->rank, weir_mark_of(timer),
                  "Its timer fired here, and nothing was tried.");
    } else if (for_balance && park->park.ledger < WEIR_LANE_LEDGERS && balance.issued == 0) {
        weir_conclude(verdict, WEIR_CAUSE_CREDIT_LEAKED, park->rank, park);
        weir_say(verdict, " None was ever issued.");
    } else if (!for_balance || park->park.waiter != WEIR_WAITER_LANE) {
        weir_conclude(verdict, WEIR_CAUSE_NONE, park->peer, park);
    } else if (park->park.ledger == WEIR_LEDGER_PEER_CREDITS) {
        explain_credits(facts, verdict, park);
    } else {
        explain_completions(facts, verdict, park);
    }
}

/* Whether the files that we have can say why it waits. A rank's own resources need only its own. */
static bool can_be_explained(const struct weir_facts *facts, const struct weir_record *park)
{
    if (park->peer < 0 || !weir_rank_is_seen(&facts->ranks[park->rank]))
        return false;
    if (weir_rank_is_seen(&facts->ranks[park->peer]) || park->park.waiter == WEIR_WAITER_INBOX)
        return true;
    return park->park.waiter == WEIR_WAITER_LANE && park->park.lacks == WEIR_LACKS_BALANCE &&
           (park->park.ledger != WEIR_LEDGER_PEER_CREDITS || balance_lacked(facts, park).value > 0);
}

/* From the bottom up: a lane that cannot pay holds up a close, and so what waits for the next
 * connection; a stuck lane holds up answers; and a refusal holds up an outbox. */
enum depth {
    UNPAID_LANE,
    LANE,
    INBOX,
    OUTBOX,
    ATOMIC,
    NOT_IN_TRANSPORT
};

static enum depth depth_of(const struct weir_park_record *park)
{
    switch (park->waiter) {
    case WEIR_WAITER_LANE:
        return park->lacks == WEIR_LACKS_BALANCE ? UNPAID_LANE : LANE;
    case WEIR_WAITER_INBOX:
        return INBOX;
    case WEIR_WAITER_OUTBOX:
        return OUTBOX;
    default:
        return park->waiter == WEIR_WAITER_ATOMIC ? ATOMIC : NOT_IN_TRANSPORT;
    }
}

static const struct weir_record *deepest_parked(const struct weir_facts *facts)
{
    const struct weir_record *deepest = NULL;
    WEIR_EACH (struct weir_record, park, facts->parked)
        if (depth_of(&park->park) < (deepest ? depth_of(&deepest->park) : NOT_IN_TRANSPORT) &&
            can_be_explained(facts, park))
            deepest = park;
    /* A refusal that has outlasted its reason is the transport's doing, so it comes first. */
    WEIR_EACH (struct weir_record, park, facts->refusals)
        if (deepest && deepest->park.waiter == WEIR_WAITER_INBOX && can_be_explained(facts, park) &&
            weir_room_for(facts, park))
            deepest = park;
    return deepest;
}

/* That is better told from the side of the queue that waits for them. */
static bool lacks_held_credits(const struct weir_facts *facts, const struct weir_record *park)
{
    struct weir_circuit circuit;
    return park && park->park.waiter == WEIR_WAITER_LANE &&
           park->park.ledger == WEIR_LEDGER_PEER_CREDITS &&
           weir_circuit_of(
               weir_books_side(facts->books, park->rank, (uint32_t)park->peer, park->park.lane),
               WEIR_CREDITS, &circuit) &&
           circuit.held.value > 0;
}

bool weir_find_blockage(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_record *deepest = deepest_parked(facts), *room = NULL;
    if (!lacks_held_credits(facts, deepest) && weir_find_unhandled(facts, verdict))
        return true;
    bool lanes_clear = !deepest || deepest->park.waiter != WEIR_WAITER_LANE;
    if (lanes_clear && (weir_find_unsignalled_transfer(facts, verdict) ||
                        weir_find_matching_fault(facts, verdict)))
        return true;
    if (deepest && deepest->park.waiter != WEIR_WAITER_INBOX)
        weir_explain_queue(facts, verdict, deepest);
    else if (deepest && (room = weir_room_for(facts, deepest)))
        weir_explain_lasting_refusal(verdict, deepest, room);
    else
        return weir_find_dropped(facts, verdict) || weir_find_lost_arrival(facts, verdict) ||
               weir_find_lost_event_slots(facts, verdict) || weir_find_lost_tickets(facts, verdict);
    return true;
}

bool weir_find_refusal(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_record *deepest = deepest_parked(facts);
    if (!deepest || deepest->park.waiter != WEIR_WAITER_INBOX)
        return false;
    weir_explain_refusal(facts, verdict, deepest);
    return true;
}
