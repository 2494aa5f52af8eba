#include "transport/fragments.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "seam/ring_frame.h"
#include "transport/context.h"

enum {
    FIRST_SLAB_FRAGMENTS = 4,
    SMALL_BYTES = 512
};

struct weir_slab {
    struct weir_slab *next;
    void *memory;
    struct weir_region region;
    struct weir_fragment fragments[];
};

void weir_fragments_init(struct weir_context *context)
{
    const size_t payloads[WEIR_FRAGMENT_CLASSES] = {0, SMALL_BYTES, context->settings.eager_limit,
                                                    context->settings.fragment_bytes};
    for (uint32_t size_class = 0; size_class < WEIR_FRAGMENT_CLASSES; size_class++) {
        struct weir_fragment_pool *pool = &context->fragments[size_class];
        pool->owner = context->owner;
        pool->owner.id = size_class;
        pool->free.account = weir_account_of(&pool->owner, WEIR_LEDGER_FRAGMENTS);
        pool->bytes_each = weir_ring_frame_bytes(WEIR_OVERHEAD_BYTES + payloads[size_class]);
        pool->most = WEIR_MAX(context->settings.pool_bytes / pool->bytes_each, 1);
    }
}

void weir_fragments_free(struct weir_context *context)
{
    for (int size_class = 0; size_class < WEIR_FRAGMENT_CLASSES; size_class++) {
        for (struct weir_slab *slab = context->fragments[size_class].slabs, *next; slab;
             slab = next) {
            next = slab->next;
            weir_pinned_free(context, slab->memory, &slab->region);
            free(slab);
        }
    }
}

struct weir_fragment_pool *weir_fragments_for(struct weir_context *context, size_t length,
                                              bool control)
{
    struct weir_fragment_pool *pool = &context->fragments[control ? WEIR_FRAGMENTS_CONTROL : 1];
    while (pool->bytes_each < length)
        pool++;
    return pool;
}

static void push(struct weir_fragment *fragment)
{
    fragment->next = fragment->pool->first_free;
    fragment->pool->first_free = fragment;
}

static enum weir_status add_slab(struct weir_context *context, struct weir_fragment_pool *pool,
                                 size_t count)
{
    struct weir_slab *slab = malloc(sizeof *slab + count * sizeof(struct weir_fragment));
    if (!slab)
        return WEIR_OUT_OF_MEMORY(context);
    slab->memory =
        weir_pinned_new(context, count * pool->bytes_each, WEIR_REGION_LOCAL_WRITE, &slab->region);
    if (!slab->memory) {
        free(slab);
        return context->error.status;
    }
    slab->next = pool->slabs;
    pool->slabs = slab;
    for (size_t i = 0; i < count; i++) {
        slab->fragments[i] =
            (struct weir_fragment){.pool = pool,
                                   .bytes = (uint8_t *)slab->memory + i * pool->bytes_each,
                                   .region = slab->region.id};
        push(&slab->fragments[i]);
    }
    weir_account_issue(&pool->free.account, (int64_t)count);
    return WEIR_OK;
}

enum weir_status weir_fragments_stock(struct weir_context *context, struct weir_fragment_pool *pool)
{
    uint64_t made = (uint64_t)pool->free.account.issued;
    if (pool->first_free)
        return WEIR_OK;
    if (made == pool->most)
        return WEIR_AGAIN;
    enum weir_status status =
        add_slab(context, pool, WEIR_MIN(WEIR_MAX(made, FIRST_SLAB_FRAGMENTS), pool->most - made));
    if (status != WEIR_OK && made == 0) /* One fragment is enough to get everything through. */
        status = add_slab(context, pool, 1);
    if (status == WEIR_OK || made == 0)
        return status;
    pool->most = made; /* Make do, rather than fail a registration for every message. */
    weir_note(context->recorder, "a pool of send buffers stops growing: %s",
              context->error.message);
    return WEIR_AGAIN;
}

struct weir_fragment *weir_fragment_take(struct weir_fragment_pool *pool)
{
    struct weir_fragment *fragment = pool->first_free;
    pool->first_free = fragment->next;
    weir_account_move(&pool->free.account, -1, WEIR_WHY_SEND);
    return fragment;
}

void weir_fragment_give(struct weir_fragment *fragment, enum weir_why why)
{
    if (!fragment)
        return;
    push(fragment);
    weir_account_move(&fragment->pool->free.account, 1, why);
}
