/* Credit flow control.
 *
 * A SEND that finds no receive posted is an error, and a ring write to a slot still in use destroys
 * a message. So a sender must know, before it sends, that there is room. It knows by holding a
 * token for each place: a credit for a receive buffer, a ring slot for a slot. Tokens go round:
 *
 *     sender's balance -> in flight -> held by the receiver -> owed -> in a header -> balance
 *
 * Every header takes home all that is owed. When traffic is one-way there are no such headers, so
 * the receiver sends a credit message. That message needs a buffer too, and if it paid with a
 * credit two ranks could spend their last ones on data and wait for ever. It pays with an
 * allowance: a third token, for a few buffers kept in reserve.
 *
 * The invariant: for each token, the five places always add up to the number issued.
 *
 *  1. Each side posts credits + credit_reserve receives. Its peer starts with that many credits and
 *     allowances.
 *  2. Every message takes a send slot and a sequence number, and is handled in sequence across SEND
 *     and ring.
 *  3. Data takes a ring slot if it fits and one is free, otherwise a credit, otherwise it waits in
 *     order.
 *  4. A credit or ring slot is owed only once its buffer is reposted or cleared.
 *  5. Every header, ring writes included, returns all that is owed.
 *  6. A credit message costs one allowance. It is due when credit_window credits are owed, or when
 *     ring_window slots are owed and at least two allowances remain.
 *  7. Owed allowances never make a credit message due.
 *  8. A credit message's receiver reposts the buffer and owes the allowance before it sends
 *     anything.
 *  9. A credit message is never queued: it is retried whenever a send slot and an allowance are
 *     free.
 * 10. The send that takes the last send slot is signalled. So is one whose buffer or shared budget
 *     somebody will wait for.
 *
 * Rule 8 and the ordering in rule 2 are kept in receive.c, and rule 9 in pending.c.
 *
 * With srq=on there are no credits, since no buffer is any one peer's. A SEND takes one of a budget
 * that the sender's peers share, and gets it back from its own completion. */
#include "transport/credit.h"

#include "transport/endpoint.h"

static const struct weir_settings *settings_of(const struct weir_channel *channel)
{
    return &channel->context->settings;
}

static struct weir_contended *budget_of(const struct weir_channel *channel)
{
    return &channel->context->commons[channel->lane].budget;
}

/* Rule 1. Ring slots are issued later, if the peer offers a ring. */
void weir_credit_open(struct weir_channel *channel)
{
    const struct weir_settings *settings = settings_of(channel);
    weir_account_issue(&channel->send_slots, (int64_t)settings->send_slots);
    if (settings->srq)
        weir_account_issue(&channel->share, (int64_t)settings->srq_share);
    else
        weir_account_issue(&channel->balance[WEIR_CREDITS], (int64_t)settings->credits);
    if (!weir_flawed(settings, WEIR_FLAW_NO_RESERVE))
        weir_account_issue(&channel->balance[WEIR_ALLOWANCES], (int64_t)settings->credit_reserve);
    if (channel->lane == WEIR_LANE_LOW)
        weir_account_issue(&channel->read_depth, channel->endpoint->read_depth);
}

void weir_credit_close(struct weir_channel *channel)
{
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++) {
        weir_account_withdraw(&channel->balance[currency]);
        weir_account_withdraw(&channel->held[currency]);
        weir_account_withdraw(&channel->owed[currency]);
    }
    weir_account_withdraw(&channel->send_slots);
    weir_account_withdraw(&channel->share);
    weir_account_withdraw(&channel->read_depth);
}

/* The sender. */

static bool have(const struct weir_account *account, struct weir_obstacle *obstacle)
{
    if (account->value == 0)
        *obstacle = (struct weir_obstacle){WEIR_LACKS_BALANCE, account->ledger};
    return account->value > 0;
}

static bool choose_shared(struct weir_channel *channel, struct weir_fare *fare,
                          struct weir_obstacle *obstacle)
{
    fare->ledger = WEIR_LEDGER_SHARED_BUDGET;
    if (!have(&channel->share, obstacle))
        return false;
    if (have(&budget_of(channel)->account, obstacle))
        return true;
    obstacle->resource = budget_of(channel);
    return false;
}

/* Rule 3. */
static bool choose_for_data(struct weir_channel *channel, uint32_t length, struct weir_fare *fare,
                            struct weir_obstacle *obstacle)
{
    if (channel->balance[WEIR_RING_SLOTS].value > 0 && weir_ring_fits(channel->endpoint, length)) {
        *fare = (struct weir_fare){WEIR_PATH_RING, WEIR_LEDGER_RING_SLOTS};
        return true;
    }
    if (settings_of(channel)->srq)
        return choose_shared(channel, fare, obstacle);
    fare->ledger = WEIR_LEDGER_PEER_CREDITS;
    return have(&channel->balance[WEIR_CREDITS], obstacle);
}

bool weir_credit_choose(struct weir_channel *channel, const struct weir_send *send, uint32_t length,
                        struct weir_fare *fare, struct weir_obstacle *obstacle)
{
    *fare = (struct weir_fare){send->path, WEIR_NO_LEDGER};
    bool paid = true;
    if (send->type == WEIR_MESSAGE_CREDIT) { /* Rule 6. */
        fare->ledger = WEIR_LEDGER_ALLOWANCE;
        paid = have(&channel->balance[WEIR_ALLOWANCES], obstacle);
    } else if (send->path == WEIR_PATH_SEND) {
        paid = choose_for_data(channel, length, fare, obstacle);
    } else if (send->path != WEIR_PATH_WRITE) {
        /* The device would queue a read beyond its depth, and everything behind it. */
        fare->ledger = WEIR_LEDGER_READ_DEPTH;
        paid = have(&channel->read_depth, obstacle);
    }
    return paid && have(&channel->send_slots, obstacle); /* Rule 2. */
}

static void move_fare(struct weir_channel *channel, struct weir_fare fare, int64_t delta,
                      enum weir_why why)
{
    if (fare.ledger == WEIR_LEDGER_SHARED_BUDGET) {
        weir_account_move(&channel->share, delta, why);
        weir_account_move(&budget_of(channel)->account, delta, why);
    } else if (fare.ledger == WEIR_LEDGER_READ_DEPTH) {
        weir_account_move(&channel->read_depth, delta, why);
    } else if (fare.ledger != WEIR_NO_LEDGER) {
        weir_account_move(&channel->balance[weir_currency_of(fare.ledger)], delta, why);
    }
}

void weir_credit_pay(struct weir_channel *channel, struct weir_fare fare,
                     struct weir_header *header)
{
    weir_account_move(&channel->send_slots, -1, WEIR_WHY_SEND);
    move_fare(channel, fare, -1, WEIR_WHY_SEND);
    if (!header)
        return;
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++) { /* Rule 5. */
        header->returns[currency] = (uint16_t)channel->owed[currency].value;
        weir_account_move(&channel->owed[currency], -header->returns[currency], WEIR_WHY_GRANT);
    }
    if (fare.path == WEIR_PATH_RING &&
        weir_flawed(settings_of(channel), WEIR_FLAW_RING_FORGETS_ALLOWANCE))
        header->returns[WEIR_ALLOWANCES] = 0;
}

/* A post that fails must undo all of the above: what it took, and what it was to carry. */
void weir_credit_refund(struct weir_channel *channel, struct weir_fare fare,
                        const struct weir_header *header)
{
    bool credit_message = fare.ledger == WEIR_LEDGER_ALLOWANCE;
    weir_account_move(&channel->send_slots, 1, WEIR_WHY_REFUND);
    if (header && !credit_message && weir_flawed(settings_of(channel), WEIR_FLAW_NO_REFUND))
        return;
    move_fare(channel, fare, 1, WEIR_WHY_REFUND);
    if (credit_message && weir_flawed(settings_of(channel), WEIR_FLAW_REFUND_WRONG_LANE))
        channel = &channel->endpoint->channels[WEIR_LANE_LOW];
    for (int currency = 0; header && currency < WEIR_CURRENCIES; currency++)
        weir_account_move(&channel->owed[currency], header->returns[currency], WEIR_WHY_REFUND);
}

/* Rule 10. Only a completion frees what a post holds, and an unsignalled post has none of its own.
 */
bool weir_credit_must_signal(const struct weir_channel *channel, struct weir_fare fare,
                             bool awaited)
{
    if (awaited || channel->send_slots.value == 0)
        return true;
    /* Quiet peers sit on the budget of their unsignalled sends, so let them have half at most. */
    const struct weir_account *budget = &budget_of(channel)->account;
    if (fare.ledger == WEIR_LEDGER_SHARED_BUDGET &&
        !weir_flawed(settings_of(channel), WEIR_FLAW_LAST_SEND_UNSIGNALLED) &&
        (channel->share.value == 0 || 2 * budget->value <= budget->issued))
        return true;
    return channel->posts + 1 - channel->last_signalled >= settings_of(channel)->signal_every;
}

void weir_credit_retire(struct weir_channel *channel, int64_t posts, int64_t budget, int64_t reads)
{
    weir_account_move(&channel->send_slots, posts, WEIR_WHY_COMPLETE);
    weir_account_move(&channel->read_depth, reads, WEIR_WHY_COMPLETE);
    weir_account_move(&channel->share, budget, WEIR_WHY_COMPLETE);
    weir_account_move(&budget_of(channel)->account, budget, WEIR_WHY_COMPLETE);
}

/* The receiver. */

const char *weir_credit_hold(struct weir_channel *channel, enum weir_currency currency)
{
    const struct weir_settings *settings = settings_of(channel);
    const uint64_t issued[] = {settings->credits, settings->ring_slots, settings->credit_reserve};
    uint32_t unreturned = channel->inbound.used[currency] - channel->outbound.returned[currency];
    channel->inbound.used[currency]++;
    weir_account_move(&channel->held[currency], 1, WEIR_WHY_ARRIVE);
    return (int32_t)unreturned < (int64_t)issued[currency] ? NULL
                                                           : "was sent with nothing to pay for it";
}

const char *weir_credit_take_returns(struct weir_channel *channel, const struct weir_header *header)
{
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++) {
        uint32_t out = channel->outbound.used[currency] - channel->inbound.returned[currency];
        if (header->returns[currency] > out)
            return "returns more than was spent";
        channel->inbound.returned[currency] += header->returns[currency];
        weir_account_move(&channel->balance[currency], header->returns[currency], WEIR_WHY_RETURN);
    }
    return NULL;
}

/* Rule 4: the caller has just reposted the buffer, or is done with the slot. */
void weir_credit_owe(struct weir_channel *channel, enum weir_currency currency)
{
    weir_account_move(&channel->held[currency], -1, WEIR_WHY_RELEASE);
    weir_account_move(&channel->owed[currency], 1, WEIR_WHY_RELEASE);
}

int64_t weir_credit_window(const struct weir_channel *channel)
{
    const struct weir_settings *settings = settings_of(channel);
    if (weir_flawed(settings, WEIR_FLAW_WINDOW_TOO_WIDE))
        return (int64_t)settings->credits + 1;
    return (int64_t)settings->credit_window;
}

static bool excused(enum weir_excuse *why, enum weir_excuse excuse)
{
    *why = excuse;
    return false;
}

/* Rules 6 and 7. If owed allowances counted, credit messages would answer one another for ever. */
bool weir_credit_message_due(const struct weir_channel *channel, enum weir_excuse *why)
{
    int64_t credits = channel->owed[WEIR_CREDITS].value,
            slots = channel->owed[WEIR_RING_SLOTS].value;
    if (credits == 0 && slots == 0)
        return excused(why, WEIR_EXCUSE_NOTHING_OWED);
    if (channel->fin_arrived)
        return excused(why, WEIR_EXCUSE_PEER_FINISHED);
    if (credits >= weir_credit_window(channel))
        return true;
    if (slots < (int64_t)settings_of(channel)->ring_window)
        return excused(why, WEIR_EXCUSE_BELOW_WINDOW);
    /* The peer's next message may be too long for the ring. It would then wait for a credit, send
     * no header, and so never return the allowance that we need to send that credit. */
    if (channel->balance[WEIR_ALLOWANCES].value < 2)
        return excused(why, WEIR_EXCUSE_LAST_ALLOWANCE);
    return true;
}
