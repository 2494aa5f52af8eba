#ifndef WEIR_TRANSPORT_ENDPOINT_MACHINE_H
#define WEIR_TRANSPORT_ENDPOINT_MACHINE_H

#include "base/machine.h"

/* clang-format off */
#define WEIR_ENDPOINT_STATES(X) \
    X(WEIR_CLOSED, "closed", "no QPs; the first use will connect") \
    X(WEIR_CONNECTING, "connecting", "our request is out, and operations queue") \
    X(WEIR_CONNECT_ACK, "connect-ack", "we have replied to the peer's request") \
    X(WEIR_WAITING_ACK, "waiting-ack", "we have the reply, and confirm once our QPs are ready") \
    X(WEIR_CONNECTED, "connected", "both lanes carry messages") \
    X(WEIR_CLOSING, "closing", "FINs are on their way, and credits still return") \
    X(WEIR_FAILED, "failed", "every operation has ended with a named error")

#define WEIR_ENDPOINT_TRIGGERS(X) \
    X(WEIR_ON_FIRST_USE, "first-use", "there is something to send") \
    X(WEIR_ON_RECONNECT, "reconnect", "the program asks to try again") \
    X(WEIR_ON_REQUEST, "request", "the peer has started a new attempt") \
    X(WEIR_ON_REDIRECT, "redirect", "the peer is on the subnet of another of our ports") \
    X(WEIR_ON_REPLY, "reply", "the peer's QP addresses have come") \
    X(WEIR_ON_CONFIRM, "confirm", "the peer's QPs are ready, and so are ours") \
    X(WEIR_ON_ACK, "ack", "the peer has our confirmation") \
    X(WEIR_ON_DATA, "data", "a message has come on a lane") \
    X(WEIR_ON_CLOSE, "close", "the program asks to close") \
    X(WEIR_ON_FIN, "fin", "the peer has begun to close") \
    X(WEIR_ON_DRAINED, "drained", "both sides have had all of each other's messages") \
    X(WEIR_ON_FAILURE, "failure", "an error, a timeout, a broken rule or the peer's death")

enum weir_endpoint_state { WEIR_ENDPOINT_STATES(WEIR_AS_ENUM) };
enum weir_endpoint_trigger { WEIR_ENDPOINT_TRIGGERS(WEIR_AS_ENUM) };
/* clang-format on */

extern const struct weir_machine weir_endpoint_machine;

#endif
