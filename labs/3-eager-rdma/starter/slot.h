/* One slot of an eager RDMA ring. The sender fills a slot in its own memory, seals it, and copies
 * it to the receiver's with one RDMA write. The receiver gets no completion: it must tell from the
 * bytes alone that a new message is there, and that all of it is.
 *
 * The ring starts out zeroed, and nobody clears a slot after use. `lap` counts trips round the
 * ring, from 1. You may change everything here but `payload` and the two functions' signatures. */
#ifndef SLOT_H
#define SLOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slot { /* At most 256 bytes. */
    uint8_t payload[224];
    uint8_t lap;
};

/* At the sender, once the payload is in place. */
static inline void slot_seal(struct slot *slot, uint32_t lap)
{
    slot->lap = (uint8_t)lap;
}

/* At the receiver, again and again until it is true. */
static inline bool slot_ready(const struct slot *slot, uint32_t lap)
{
    return slot->lap == (uint8_t)lap;
}

#endif
