/* A pool of equal objects that never move. Each is known by a handle, its index plus a generation,
 * so that a peer can name one and no decision need depend on an address. */
#ifndef WEIR_BASE_POOL_H
#define WEIR_BASE_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start from {sizeof(struct object)}. */
struct weir_pool {
    size_t object_bytes;
    char *first_chunk, **chunks;
    uint32_t capacity, used;
    uint32_t first_free; /* An index plus 1, or 0. */
};

bool weir_pool_grow(struct weir_pool *pool, size_t count);

/* Makes sure that `count` objects can be in use at once. */
static inline bool weir_pool_reserve(struct weir_pool *pool, size_t count)
{
    return count <= pool->capacity || weir_pool_grow(pool, count);
}

/* NULL if out of memory. A new object is zeroed; a recycled one is as it was left. */
void *weir_pool_take(struct weir_pool *pool);
void weir_pool_give(struct weir_pool *pool, void *object);
void weir_pool_free(struct weir_pool *pool);

uint32_t weir_pool_handle(const void *object);
/* NULL unless the handle is that of an object in use. */
void *weir_pool_find(const struct weir_pool *pool, uint32_t handle);
/* The object at an index below `capacity`, or NULL if it is not in use. */
void *weir_pool_at(const struct weir_pool *pool, uint32_t index);

#endif
