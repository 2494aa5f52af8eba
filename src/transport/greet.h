/* Sending and receiving greetings: the out-of-band messages that open and close connections. */
#ifndef WEIR_TRANSPORT_GREET_H
#define WEIR_TRANSPORT_GREET_H

#include "transport/endpoint.h"

/* Says something about the endpoint's current attempt. */
void weir_greet(struct weir_endpoint *endpoint, enum weir_greeting_type type);
/* Answers a request without taking it up. */
void weir_greet_redirect(struct weir_endpoint *endpoint, uint32_t epoch, uint8_t port);
void weir_greet_abort(struct weir_endpoint *endpoint, uint32_t epoch, enum weir_status why);

/* Sends the greeting now, and sets the timer to send it again or, at the deadline, to give up. */
void weir_greet_until_answered(struct weir_endpoint *endpoint, enum weir_greeting_type type);

/* A peer that only receives has no other way to learn that its connection has failed. */
void weir_greet_abort_until_heard(struct weir_endpoint *endpoint);

/* Whether the peer's settings differ from ours where they must not; `error` says how. */
bool weir_greeting_disagrees(const struct weir_context *context,
                             const struct weir_greeting *greeting, struct weir_error *error);

/* Records news from the out-of-band channel and acts on it. */
void weir_greeting_receive(struct weir_context *context, const struct weir_oob_input *input);

#endif
