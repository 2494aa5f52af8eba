#include "nic/handles.h"

#include <stdlib.h>

static struct weir_model_slot *fresh_slot(struct weir_model_handles *table)
{
    if (table->count == table->room) {
        uint32_t room = table->room ? 2 * table->room : 4;
        struct weir_model_slot *slots = realloc(table->slots, room * sizeof *slots);
        if (!slots)
            return NULL;
        table->slots = slots;
        table->room = room;
    }
    struct weir_model_slot *slot = &table->slots[table->count++];
    slot->handle = table->span ? table->first + (table->skip + table->count - 1) % table->span
                               : table->count << 8 | table->first_generation;
    return slot;
}

uint32_t weir_model_handle_add(struct weir_model_handles *table, void *object, uint32_t limit)
{
    struct weir_model_slot *slot = NULL;
    if (table->first_free && table->count >= table->span) {
        slot = &table->slots[table->first_free - 1];
        table->first_free = slot->next_free;
    } else if (table->count < (table->span ? table->span : limit)) {
        slot = fresh_slot(table);
    }
    if (!slot)
        return 0;
    slot->object = object;
    return slot->handle;
}

void weir_model_handle_remove(struct weir_model_handles *table, uint32_t handle)
{
    uint32_t number = weir_model_handle_index(table, handle) + 1;
    uint32_t next = table->span ? handle : number << 8 | (uint8_t)(handle + 1);
    table->slots[number - 1] = (struct weir_model_slot){.handle = next};
    if (table->first_free)
        table->slots[table->last_free - 1].next_free = number;
    else
        table->first_free = number;
    table->last_free = number;
}

void weir_model_handles_free(struct weir_model_handles *table, void (*release)(void *object))
{
    for (uint32_t i = 0; i < table->count; i++)
        if (table->slots[i].object)
            release(table->slots[i].object);
    free(table->slots);
}
