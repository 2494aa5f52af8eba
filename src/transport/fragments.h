/* Fragments: registered send buffers, for whatever is too long to go inline. Each size class has a
 * pool that grows on demand up to pool_bytes. Control messages have a pool of their own, so that
 * data can never take the buffer that a credit message needs. */
#ifndef WEIR_TRANSPORT_FRAGMENTS_H
#define WEIR_TRANSPORT_FRAGMENTS_H

#include "base/list.h"
#include "record/ledger.h"
#include "seam/nic.h"

struct weir_context;

/* A resource that all endpoints draw on. Whoever gives some back may not be the one that waits for
 * it, so the waiters are listed with the resource. */
struct weir_contended {
    struct weir_account account;
    struct weir_list waiters; /* Of weir_queuing. */
};

enum {
    WEIR_FRAGMENTS_CONTROL,
    WEIR_FRAGMENT_CLASSES = 4
};

struct weir_fragment {
    struct weir_fragment *next;
    struct weir_fragment_pool *pool;
    uint8_t *bytes;
    uint32_t region;
};

struct weir_fragment_pool {
    struct weir_owner owner;
    struct weir_contended free;
    struct weir_fragment *first_free;
    struct weir_slab *slabs;
    uint32_t bytes_each;
    uint64_t most;
};

void weir_fragments_init(struct weir_context *context);
void weir_fragments_free(struct weir_context *context);

struct weir_fragment_pool *weir_fragments_for(struct weir_context *context, size_t length,
                                              bool control);
/* WEIR_OK if a fragment is free, after growing the pool if need be. WEIR_AGAIN if one will be given
 * back. Otherwise the pool is empty and could not grow. */
enum weir_status weir_fragments_stock(struct weir_context *context,
                                      struct weir_fragment_pool *pool);
struct weir_fragment *weir_fragment_take(struct weir_fragment_pool *pool);
/* NULL is allowed. */
void weir_fragment_give(struct weir_fragment *fragment, enum weir_why why);

#endif
