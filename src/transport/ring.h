/* Eager RDMA. A SEND costs the receiver a completion and a repost; a write into memory that it
 * polls costs neither. So a peer that sends many small messages is offered a ring of slots to write
 * them into. Polling takes time for every ring, which is why only ring_peers peers get one. */
#ifndef WEIR_TRANSPORT_RING_H
#define WEIR_TRANSPORT_RING_H

#include "transport/channel.h"

extern const struct weir_machine weir_ring_machine;

/* Both rings of a connection. Positions count slots from the start, and never wrap. */
struct weir_ring {
    /* Ours, which the peer writes. */
    struct weir_state state;
    struct weir_link link; /* In the context's list of rings to poll. */
    struct weir_buffers *slots;
    uint64_t small_messages, read_position;
    struct weir_send offer;

    /* The peer's, which we write. */
    struct weir_remote remote;
    uint32_t remote_slots, remote_slot_bytes;
    uint64_t write_position;
};

/* Notes a message of this length that came by SEND, and offers a ring if it is time. */
void weir_ring_count(struct weir_endpoint *endpoint, uint32_t length);
/* The length of the message `ahead` slots past the next unread one, or 0 if it is not there yet. */
uint32_t weir_ring_peek(struct weir_endpoint *endpoint, uint32_t ahead);
void weir_ring_read(struct weir_endpoint *endpoint, uint32_t length);

const char *weir_ring_accept(const struct weir_incoming *offer);
bool weir_ring_fits(const struct weir_endpoint *endpoint, uint32_t length);
/* Seals the message in `work` and aims it at the next slot. Advance once it is posted. */
void weir_ring_address(const struct weir_endpoint *endpoint, uint32_t length,
                       struct weir_work *work);
void weir_ring_advance(struct weir_endpoint *endpoint);

void weir_ring_close(struct weir_endpoint *endpoint);

#endif
