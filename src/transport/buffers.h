/* Registered memory that messages arrive in: a lane's receive buffers, or a ring's slots.
 * Registration is slow, so a connection's blocks go back to a pool for the next one. */
#ifndef WEIR_TRANSPORT_BUFFERS_H
#define WEIR_TRANSPORT_BUFFERS_H

#include "base/settings.h"
#include "transport/agenda.h"
#include "transport/wire.h"

/* The first two are the lanes. */
enum weir_buffer_kind {
    WEIR_BUFFERS_RING = WEIR_LANES,
    WEIR_BUFFER_KINDS
};

/* One buffer, and the message that is in it. */
struct weir_arrival {
    struct weir_task task; /* Its link also waits in the lane, and lies idle in the commons. */
    struct weir_buffers *home;
    struct weir_channel *channel;
    const uint8_t *message;
    uint32_t length, epoch;
    struct weir_header header;
};

struct weir_buffers {
    struct weir_task task;
    enum weir_buffer_kind kind;
    uint8_t *memory;
    struct weir_region region;
    uint32_t count, bytes_each;
    struct weir_arrival arrivals[];
};

static inline uint32_t weir_receives_per_lane(const struct weir_settings *settings)
{
    return settings->credits + settings->credit_reserve;
}

/* How many buffers a block of this kind has, and how long each is. */
uint32_t weir_buffers_count(const struct weir_settings *settings, enum weir_buffer_kind kind);
uint32_t weir_buffer_bytes(const struct weir_settings *settings, enum weir_buffer_kind kind);

/* NULL on failure, with the reason in the context's error. */
struct weir_buffers *weir_buffers_take(struct weir_context *context, enum weir_buffer_kind kind);
/* Messages already queued for their handlers stay readable. NULL is allowed, and is left behind. */
void weir_buffers_give(struct weir_context *context, struct weir_buffers **buffers);
void weir_buffers_free(struct weir_context *context, struct weir_buffers *buffers);
void weir_buffers_free_spares(struct weir_context *context);

static inline uint32_t weir_arrival_index(const struct weir_arrival *arrival)
{
    return (uint32_t)(arrival - arrival->home->arrivals);
}

static inline struct weir_span weir_buffers_span(const struct weir_buffers *buffers, uint32_t index)
{
    return (struct weir_span){buffers->memory + (size_t)index * buffers->bytes_each,
                              buffers->bytes_each, buffers->region.id};
}

/* Allocates and registers `length` bytes. NULL on failure, as above. */
void *weir_pinned_new(struct weir_context *context, size_t length, unsigned use,
                      struct weir_region *region);
void weir_pinned_free(struct weir_context *context, void *memory, struct weir_region *region);

#endif
