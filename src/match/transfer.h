/* Exchanges, and the transfers of long data that they carry out. See transfer.c. */
#ifndef WEIR_MATCH_TRANSFER_H
#define WEIR_MATCH_TRANSFER_H

#include "match/matcher.h"

/* Its memory was reserved when the call or the message came. `end` is called exactly once. */
struct weir_exchange *
weir_exchange_new(struct weir_match_peer *peer, const struct weir_envelope *envelope,
                  void (*end)(struct weir_exchange *exchange, enum weir_status status));
void weir_exchange_end(struct weir_exchange *exchange, enum weir_status status);
void weir_exchange_release_if_idle(struct weir_exchange *exchange);

/* An exchange sends one message at a time. `sent` is a task that must clear `sending`. */
void weir_exchange_send(struct weir_exchange *exchange, struct weir_envelope *envelope, void *data,
                        void (*sent)(struct weir_context *context, struct weir_task *task));
/* Sends a message to the peer's side of the exchange. */
void weir_exchange_answer(struct weir_exchange *exchange, struct weir_envelope *envelope,
                          void *data);

/* Pins the exchange's buffer, if it can, and says in the envelope where the peer may read it. */
void weir_transfer_offer(struct weir_exchange *exchange, struct weir_envelope *envelope);
/* Brings the data that the peer has offered into the exchange's buffer, and then ends it. */
void weir_transfer_fetch(struct weir_exchange *exchange, const struct weir_envelope *offer);
/* Answers a get with the exchange's buffer. */
void weir_transfer_reply(struct weir_exchange *exchange);
const char *weir_transfer_receive(struct weir_match_peer *peer, const struct weir_envelope *answer,
                                  const void *data);

#endif
