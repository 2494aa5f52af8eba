/* A first-in, first-out queue of equal-sized items that takes memory only as it fills.
 *
 * Thousands of simulated devices each ask for deep queues and use a few entries. So a queue starts
 * empty, doubles when it must and never shrinks: in a steady state nothing is allocated. */
#ifndef WEIR_NIC_FIFO_H
#define WEIR_NIC_FIFO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeroes but `item_bytes` is an empty queue. */
struct weir_model_fifo {
    char *items;
    uint32_t item_bytes;
    uint32_t room; /* 0 or a power of two. */
    uint32_t head, count;
};

/* Index 0 is the oldest. The pointer lasts until the next push. */
static inline void *weir_model_fifo_at(const struct weir_model_fifo *fifo, uint32_t index)
{
    return fifo->items + (size_t)((fifo->head + index) & (fifo->room - 1)) * fifo->item_bytes;
}

static inline void weir_model_fifo_pop(struct weir_model_fifo *fifo)
{
    fifo->head++;
    fifo->count--;
}

bool weir_model_fifo_grow(struct weir_model_fifo *fifo);

/* The new item, for the caller to fill in, or NULL if memory ran out. */
static inline void *weir_model_fifo_push(struct weir_model_fifo *fifo)
{
    if (fifo->count == fifo->room && !weir_model_fifo_grow(fifo))
        return NULL;
    return weir_model_fifo_at(fifo, fifo->count++);
}

void weir_model_fifo_free(struct weir_model_fifo *fifo);

#endif
