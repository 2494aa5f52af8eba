/* QP numbers and memory keys: a slot in the high bits and its generation in the low eight.
 *
 * A stale number must not find the slot's next tenant, so each release changes the generation, and
 * the slot that has been free longest is used first. No handle is below 256.
 *
 * A table that must keep within a range has no bits to spare for generations. There each number is
 * a slot of its own, and a freed one waits until the whole range has been used. */
#ifndef WEIR_NIC_HANDLES_H
#define WEIR_NIC_HANDLES_H

#include <stddef.h>
#include <stdint.h>

struct weir_model_slot {
    void *object; /* NULL while free. */
    uint32_t handle;
    uint32_t next_free;
};

/* All zeroes is an empty table. Slots are numbered from 1, so that 0 ends the free list. */
struct weir_model_handles {
    struct weir_model_slot *slots;
    uint32_t count, room;
    uint32_t first_free, last_free;
    uint8_t first_generation;
    uint32_t first, span, skip; /* The range, if `span` is not 0. Slot 1 is `first + skip`. */
};

/* Counts from 0. Past `count` for a handle that was never given. */
static inline uint32_t weir_model_handle_index(const struct weir_model_handles *table,
                                               uint32_t handle)
{
    if (!table->span)
        return (handle >> 8) - 1;
    uint32_t offset = handle - table->first;
    return offset < table->skip ? offset + table->span - table->skip : offset - table->skip;
}

static inline void *weir_model_handle_find(const struct weir_model_handles *table, uint32_t handle)
{
    uint32_t index = weir_model_handle_index(table, handle);
    if (index >= table->count || table->slots[index].handle != handle)
        return NULL;
    return table->slots[index].object;
}

/* Gives 0 if the range is full, or with none if `limit` objects exist, or if memory ran out. */
uint32_t weir_model_handle_add(struct weir_model_handles *table, void *object, uint32_t limit);
void weir_model_handle_remove(struct weir_model_handles *table, uint32_t handle);
/* Calls `release` on every object that is left. */
void weir_model_handles_free(struct weir_model_handles *table, void (*release)(void *object));

#endif
