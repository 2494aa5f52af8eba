/* Credit flow control. The rules are in credit.c. */
#ifndef WEIR_TRANSPORT_CREDIT_H
#define WEIR_TRANSPORT_CREDIT_H

#include "transport/channel.h"

void weir_credit_open(struct weir_channel *channel);
void weir_credit_close(struct weir_channel *channel);

/* Sending. `length` is a message's, headers included. `header` is NULL for one-sided work. */
bool weir_credit_choose(struct weir_channel *channel, const struct weir_send *send, uint32_t length,
                        struct weir_fare *fare, struct weir_obstacle *obstacle);
void weir_credit_pay(struct weir_channel *channel, struct weir_fare fare,
                     struct weir_header *header);
void weir_credit_refund(struct weir_channel *channel, struct weir_fare fare,
                        const struct weir_header *header);
/* Asked after paying. `awaited` says that somebody will wait for this post's buffer or its end. */
bool weir_credit_must_signal(const struct weir_channel *channel, struct weir_fare fare,
                             bool awaited);
/* Counts of the retired posts, and of those among them that took the budget or read depth. */
void weir_credit_retire(struct weir_channel *channel, int64_t posts, int64_t budget, int64_t reads);

/* Receiving. Each gives NULL, or the rule that the peer broke. */
const char *weir_credit_hold(struct weir_channel *channel, enum weir_currency currency);
const char *weir_credit_take_returns(struct weir_channel *channel,
                                     const struct weir_header *header);
void weir_credit_owe(struct weir_channel *channel, enum weir_currency currency);

/* Whether a credit message is due. If it is not, `why` says why not. */
bool weir_credit_message_due(const struct weir_channel *channel, enum weir_excuse *why);
/* The threshold that the rule above uses. */
int64_t weir_credit_window(const struct weir_channel *channel);

/* The currency whose balance this ledger is, or WEIR_CURRENCIES. */
static inline enum weir_currency weir_currency_of(unsigned ledger)
{
    enum weir_currency currency = 0;
    while (currency < WEIR_CURRENCIES && weir_currencies[currency].balance != ledger)
        currency++;
    return currency;
}

#endif
