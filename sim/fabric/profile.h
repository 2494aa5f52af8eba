/* What things cost in virtual time: a few physical quantities, and no table of sizes.
 *
 * One way, a message takes a post, the doorbell, a fetch unless it is inline, its time on the link,
 * the wire, the relaying of its last packet, a receive if it is a SEND, and a completion. */
#ifndef WEIR_FABRIC_PROFILE_H
#define WEIR_FABRIC_PROFILE_H

#include "base/settings.h"

struct weir_physics {
    uint64_t call_ns, post_ns, completion_ns; /* Processor time. A ring message is a completion. */
    uint64_t register_ns, page_ns;            /* Likewise: a registration, and each 4 KiB of it. */
    uint64_t doorbell_ns;                     /* From a post to its first packet. */
    uint64_t fetch_ns;                        /* Added to that unless the post is inline. */
    uint64_t wire_ns;                         /* From one device to another's memory. */
    uint64_t bytes_per_us;                    /* Of the slower of link and bus. Above 0. */
    /* Each bus and buffer on the way takes in a whole packet before it passes it on. That delays
     * the packet by this much for each byte, but does not slow the stream. */
    uint64_t relay_ps;
    uint64_t
        receive_ns; /* To fetch a posted receive and write its completion. A write has neither. */
    uint64_t oob_ns;
};

/* By the setting `profile`. */
extern const struct weir_physics weir_profiles[WEIR_PROFILES];

#endif
