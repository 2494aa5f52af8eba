/* The head of every message of the matching layer.
 *
 *     | number 4 | accepted 4 | handle 4 | flags 4 | match bits 8 | header data 8 | offset 8 |
 *
 * Messages that do not carry their data go on: | length 8 | address 8 | key 8 | */
#ifndef WEIR_MATCH_ENVELOPE_H
#define WEIR_MATCH_ENVELOPE_H

#include "transport/channel.h"

enum weir_envelope_flags {
    WEIR_ENVELOPE_WANTS_DONE = 1 << 0,   /* An eager put: say when it has landed. */
    WEIR_ENVELOPE_WANTS_ACCEPT = 1 << 1, /* My window is filling: say how far you have accepted. */
    WEIR_ENVELOPE_READABLE = 1 << 2,     /* `remote` says where to read the data. */
};

struct weir_envelope {
    enum weir_message type; /* This one travels in the transport's header. */
    /* A put's or get's place in its sender's order. In an answer, the receiver's own handle. */
    uint32_t number;
    uint32_t accepted; /* How many of the receiver's puts and gets the sender has accepted. */
    uint32_t handle;   /* The sender's exchange. */
    uint32_t flags;
    uint64_t match_bits, header_data, offset;
    uint64_t length; /* Of the data, whether or not the message carries it. */
    struct weir_remote remote;
};

/* Makes `send` this message, with `data` as its payload if its type carries data. */
void weir_envelope_seal(const struct weir_envelope *envelope, void *data, struct weir_send *send);
/* NULL, or what is wrong. */
const char *weir_envelope_open(struct weir_envelope *envelope, const struct weir_incoming *message);

#endif
