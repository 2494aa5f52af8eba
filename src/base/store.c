#include "base/store.h"

#include <stdlib.h>

#include "base/bytes.h"

enum {
    SMALLEST_CLASS = 6
};

struct weir_block {
    struct weir_block *next_spare, *next;
    size_t size_class; /* It holds 2^size_class bytes. */
};

void *weir_store_copy(struct weir_store *store, const void *bytes, size_t length)
{
    size_t size_class = SMALLEST_CLASS;
    while ((size_t)1 << size_class < length)
        size_class++;
    struct weir_block *block = store->spare[size_class];
    if (block) {
        store->spare[size_class] = block->next_spare;
    } else {
        block = malloc(sizeof *block + ((size_t)1 << size_class));
        if (!block)
            return NULL;
        *block = (struct weir_block){.next = store->all, .size_class = size_class};
        store->all = block;
    }
    weir_copy(block + 1, bytes, length);
    return block + 1;
}

void weir_store_drop(struct weir_store *store, void *copy)
{
    struct weir_block *block = (struct weir_block *)copy - 1;
    block->next_spare = store->spare[block->size_class];
    store->spare[block->size_class] = block;
}

void weir_store_free(struct weir_store *store)
{
    while (store->all) {
        struct weir_block *block = store->all;
        store->all = block->next;
        free(block);
    }
}
