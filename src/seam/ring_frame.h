/* How a receiver knows, from memory alone, that a ring write has landed.
 *
 *     | unused | message | padding to 8 | checksum | length | lap |    <- the slot's end
 *
 * The footer is at a fixed place, so that it can be polled. Its lap tells this message from the one
 * that had the slot before. But a device may place a write's bytes in any order, so a new lap does
 * not prove that the rest is there: only the checksum does. */
#ifndef WEIR_SEAM_RING_FRAME_H
#define WEIR_SEAM_RING_FRAME_H

#include "seam/nic.h"

enum {
    WEIR_RING_FOOTER_BYTES = 16
};

static inline uint32_t weir_ring_frame_bytes(uint32_t message_length)
{
    return ((message_length + 7) & ~7U) + WEIR_RING_FOOTER_BYTES;
}

/* Where a message of this length starts within its slot. */
static inline uint8_t *weir_ring_frame_start(struct weir_span slot, uint32_t message_length)
{
    return (uint8_t *)slot.start + slot.length - weir_ring_frame_bytes(message_length);
}

/* Adds the padding and footer after a message, whose buffer has room for them. Laps start at 1. */
void weir_ring_frame_seal(uint8_t *message, uint32_t length, uint32_t lap);
/* The length that a footer of this lap gives, or 0. The message itself may not have landed yet. */
uint32_t weir_ring_frame_announced(struct weir_span slot, uint32_t lap);
/* The `ring_poll` of every back end that has real memory. */
uint32_t weir_ring_frame_poll(struct weir_nic *nic, struct weir_span slot, uint32_t lap);

#endif
