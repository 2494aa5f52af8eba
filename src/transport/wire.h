/* The wire format: fixed-width, little-endian and versioned. Decoding checks what can be checked
 * from the bytes alone; whether a message makes sense now is for its handler to say.
 *
 * A message on a lane is a header, then a head that belongs to its type, then a payload. */
#ifndef WEIR_TRANSPORT_WIRE_H
#define WEIR_TRANSPORT_WIRE_H

#include "seam/nic.h"
#include "seam/oob.h"

enum {
    WEIR_WIRE_VERSION = 1,
    WEIR_HEADER_BYTES = 16,
    WEIR_LONGEST_HEAD = 64,
    WEIR_OVERHEAD_BYTES = WEIR_HEADER_BYTES + WEIR_LONGEST_HEAD,
};

/* | version 1 | type 1 | tag 1 | head length 1 | number 4 | returns 2, 2, 2 | zero 2 | */
struct weir_header {
    uint8_t type, tag, head_length;
    uint32_t number;
    uint16_t returns[WEIR_CURRENCIES];
};

void weir_header_encode(const struct weir_header *header, uint8_t *message);
/* NULL, or what is wrong with it. */
const char *weir_header_decode(struct weir_header *header, const uint8_t *message, size_t length);

/* The settings that both ends must share. */
enum {
    WEIR_TERMS = 5
};

/* An out-of-band message. All types have one layout, with zeroes where a type has nothing to say.
 */
struct weir_greeting {
    uint8_t type;
    uint8_t status; /* ABORT: why. */
    bool lost;      /* REQUEST, REPLY: my last connection to you failed, and messages with it. */
    bool heard;     /* DRAINED: I have had yours. */
    uint32_t from, to;
    uint32_t epoch;    /* The attempt that this is about. */
    uint32_t newest;   /* The latest attempt that I have started myself. */
    uint32_t farewell; /* DRAINED: a word from the layer above to its peer. */
    uint64_t incarnation;
    uint32_t terms[WEIR_TERMS];
    uint8_t read_depth;
    uint8_t ports,
        port; /* My subnets, and the one in use. REDIRECT: the one that you should use. */
    uint64_t subnets[WEIR_MAX_PORTS];
    struct weir_qp_address qps[WEIR_LANES];
};

enum {
    WEIR_GREETING_BYTES =
        8 + 5 * 4 + 8 + 4 * WEIR_TERMS + 8 * WEIR_MAX_PORTS + WEIR_LANES * WEIR_ADDRESS_BYTES
};

void weir_greeting_encode(const struct weir_greeting *greeting, uint8_t *bytes);
/* WEIR_ERR_MISMATCH for another version, WEIR_ERR_PROTOCOL for anything else that is wrong. */
enum weir_status weir_greeting_decode(struct weir_greeting *greeting, const uint8_t *bytes,
                                      size_t length);

#endif
