/* No byte of a write vouches for any other, so the proof must depend on all of them: a hash of the
 * payload. It starts from the lap, so that last lap's slot, whole as it is, does not pass. */
#ifndef SLOT_H
#define SLOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slot {
    uint8_t payload[224];
    uint64_t proof;
};

/* FNV-1a, which depends on the order of the bytes as a sum does not. */
static inline uint64_t proof_of(const struct slot *slot, uint32_t lap)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325) + lap;
    for (size_t i = 0; i < sizeof slot->payload; i++)
        hash = (hash ^ slot->payload[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static inline void slot_seal(struct slot *slot, uint32_t lap)
{
    slot->proof = proof_of(slot, lap);
}

static inline bool slot_ready(const struct slot *slot, uint32_t lap)
{
    return slot->proof == proof_of(slot, lap);
}

#endif
