/* Copies of messages, in blocks that are recycled by size so that steady traffic never allocates.
 */
#ifndef WEIR_BASE_STORE_H
#define WEIR_BASE_STORE_H

#include <stddef.h>

/* All zeroes is an empty store. */
struct weir_store {
    struct weir_block *spare[32];
    struct weir_block *all;
};

/* NULL if out of memory. */
void *weir_store_copy(struct weir_store *store, const void *bytes, size_t length);
void weir_store_drop(struct weir_store *store, void *copy);
/* Frees every block, dropped or not. */
void weir_store_free(struct weir_store *store);

#endif
