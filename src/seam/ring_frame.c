#include "seam/ring_frame.h"

#include <string.h>
#include <xxhash.h>

#include "base/bytes.h"
#include "base/macros.h"

static uint64_t checksum(const uint8_t *message, uint32_t length, uint32_t lap)
{
    return XXH3_64bits_withSeed(message, length, lap);
}

void weir_ring_frame_seal(uint8_t *message, uint32_t length, uint32_t lap)
{
    uint8_t *at = message + weir_ring_frame_bytes(length) - WEIR_RING_FOOTER_BYTES;
    memset(message + length, 0, (size_t)(at - message) - length);
    weir_put(&at, checksum(message, length, lap), 8);
    weir_put(&at, length, 4);
    weir_put(&at, lap, 4);
}

uint32_t weir_ring_frame_announced(struct weir_span slot, uint32_t lap)
{
    const uint8_t *end = (const uint8_t *)slot.start + slot.length;
    /* Acquire: no other read of the slot must be done before the lap is seen. */
    if (__atomic_load_n((const uint32_t *)end - 1, __ATOMIC_ACQUIRE) != lap)
        return 0;
    const uint8_t *at = end - 2 * sizeof(uint32_t);
    uint32_t length = (uint32_t)weir_take(&at, 4);
    return length > slot.length - WEIR_RING_FOOTER_BYTES ? 0 : length;
}

uint32_t weir_ring_frame_poll(WEIR_UNUSED struct weir_nic *nic, struct weir_span slot, uint32_t lap)
{
    uint32_t length = weir_ring_frame_announced(slot, lap);
    if (!length)
        return 0;
    const uint8_t *at = (const uint8_t *)slot.start + slot.length - WEIR_RING_FOOTER_BYTES;
    uint64_t expected = weir_take(&at, 8);
    return checksum(weir_ring_frame_start(slot, length), length, lap) == expected ? length : 0;
}
