/* Descriptors, handles and transfers last for one message each. Their memory is kept for the next,
 * so that a steady run allocates nothing. With threads, malloc's own caches do that better than a
 * lock here would. */
#include "ompi/btl.h"

enum {
    SMALLEST_CLASS = 7,
    CLASSES = 32
};

struct block {
    struct block *next;
    size_t size_class; /* It holds 2^size_class bytes. */
    max_align_t bytes[];
};

static struct block *spares[CLASSES];

void *weir_btl_take(size_t size)
{
    size_t size_class = SMALLEST_CLASS;
    while ((size_t)1 << size_class < size)
        size_class++;
    struct block *block = spares[size_class];
    if (block)
        spares[size_class] = block->next;
    else if (!(block = malloc(sizeof *block + ((size_t)1 << size_class))))
        return NULL;
    block->size_class = size_class;
    return block->bytes;
}

void weir_btl_give(void *bytes)
{
    if (!bytes)
        return;
    struct block *block = (struct block *)((char *)bytes - offsetof(struct block, bytes));
    if (weir_btl.threads || weir_btl.closing) {
        free(block);
        return;
    }
    block->next = spares[block->size_class];
    spares[block->size_class] = block;
}

void weir_btl_free_spares(void)
{
    for (size_t size_class = 0; size_class < CLASSES; size_class++)
        while (spares[size_class]) {
            struct block *block = spares[size_class];
            spares[size_class] = block->next;
            free(block);
        }
}
