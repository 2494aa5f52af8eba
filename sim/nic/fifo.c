#include "nic/fifo.h"

#include <stdlib.h>
#include <string.h>

bool weir_model_fifo_grow(struct weir_model_fifo *fifo)
{
    uint32_t room = fifo->room ? 2 * fifo->room : 2;
    char *items = malloc((size_t)room * fifo->item_bytes);
    if (!items)
        return false;
    for (uint32_t i = 0; i < fifo->count; i++)
        memcpy(items + (size_t)i * fifo->item_bytes, weir_model_fifo_at(fifo, i), fifo->item_bytes);
    free(fifo->items);
    fifo->items = items;
    fifo->room = room;
    fifo->head = 0;
    return true;
}

void weir_model_fifo_free(struct weir_model_fifo *fifo)
{
    free(fifo->items);
    *fifo = (struct weir_model_fifo){.item_bytes = fifo->item_bytes};
}
