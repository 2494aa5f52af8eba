#include "base/pool.h"

#include <stdlib.h>

#include "base/bytes.h"

enum {
    INDEX_BITS = 24,
    INDEX_MASK = (1 << INDEX_BITS) - 1,
    FIRST_CHUNK = 8,
    CHUNKS = 21
};

/* Goes before each object. */
struct label {
    uint32_t handle;
    uint32_t next_free; /* IN_USE, or as `first_free`. */
};
#define IN_USE UINT32_MAX

static size_t stride(const struct weir_pool *pool)
{
    return sizeof(struct label) + weir_round_up(pool->object_bytes, 8);
}

/* Each chunk is twice the size of the one before. */
static unsigned chunk_of(uint32_t index)
{
    return 31 - (unsigned)__builtin_clz(index / FIRST_CHUNK + 1);
}

static struct label *label_at(const struct weir_pool *pool, uint32_t index)
{
    if (index < FIRST_CHUNK) /* Most pools never need more. */
        return (struct label *)(pool->first_chunk + index * stride(pool));
    unsigned chunk = chunk_of(index);
    size_t within = index - ((FIRST_CHUNK << chunk) - FIRST_CHUNK);
    return (struct label *)(pool->chunks[chunk] + within * stride(pool));
}

static bool add_chunk(struct weir_pool *pool)
{
    unsigned chunk = chunk_of(pool->capacity);
    uint32_t count = FIRST_CHUNK << chunk;
    if (!pool->chunks)
        pool->chunks = calloc(CHUNKS, sizeof *pool->chunks);
    if (chunk == CHUNKS || !pool->chunks || !(pool->chunks[chunk] = calloc(count, stride(pool))))
        return false;
    pool->first_chunk = pool->chunks[0];
    for (uint32_t index = pool->capacity + count; index-- > pool->capacity;) {
        *label_at(pool, index) = (struct label){index, pool->first_free};
        pool->first_free = index + 1;
    }
    pool->capacity += count;
    return true;
}

bool weir_pool_grow(struct weir_pool *pool, size_t count)
{
    while (pool->capacity < count)
        if (!add_chunk(pool))
            return false;
    return true;
}

void *weir_pool_take(struct weir_pool *pool)
{
    if (!weir_pool_reserve(pool, pool->used + 1))
        return NULL;
    struct label *label = label_at(pool, pool->first_free - 1);
    pool->first_free = label->next_free;
    pool->used++;
    label->next_free = IN_USE;
    return label + 1;
}

void weir_pool_give(struct weir_pool *pool, void *object)
{
    struct label *label = (struct label *)object - 1;
    label->handle += 1 << INDEX_BITS;
    label->next_free = pool->first_free;
    pool->first_free = (label->handle & INDEX_MASK) + 1;
    pool->used--;
}

void weir_pool_free(struct weir_pool *pool)
{
    for (unsigned chunk = 0; pool->chunks && chunk < CHUNKS; chunk++)
        free(pool->chunks[chunk]);
    free(pool->chunks);
}

uint32_t weir_pool_handle(const void *object)
{
    return ((const struct label *)object - 1)->handle;
}

void *weir_pool_at(const struct weir_pool *pool, uint32_t index)
{
    struct label *label = label_at(pool, index);
    return label->next_free == IN_USE ? label + 1 : NULL;
}

void *weir_pool_find(const struct weir_pool *pool, uint32_t handle)
{
    uint32_t index = handle & INDEX_MASK;
    void *object = index < pool->capacity ? weir_pool_at(pool, index) : NULL;
    return object && weir_pool_handle(object) == handle ? object : NULL;
}
