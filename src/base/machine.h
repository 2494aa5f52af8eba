/* A state machine is a table of edges. The same table runs the machine, names its states in the
 * trace and draws its diagram, so the three cannot drift apart. The first state is the initial one.
 */
#ifndef WEIR_BASE_MACHINE_H
#define WEIR_BASE_MACHINE_H

#include <stdint.h>

#include "base/words.h"

/* The numbers appear in traces, so new ones go at the end. */
enum weir_machine_id {
    WEIR_MACHINE_ENDPOINT,
    WEIR_MACHINE_QP,
    WEIR_MACHINE_RING,
    WEIR_MACHINE_OUTBOX,
    WEIR_MACHINE_INBOX,
    WEIR_MACHINE_COUNT,
};

struct weir_edge {
    uint8_t from, on, to;
    const char *meaning;
};

struct weir_machine {
    enum weir_machine_id id;
    const char *name;
    const char *summary;
    const struct weir_words *states, *triggers;
    const struct weir_edge *edges;
    size_t edge_count;
};

/* NULL if the trigger has no edge from that state. */
static inline const struct weir_edge *weir_machine_find(const struct weir_machine *machine,
                                                        unsigned from, unsigned on)
{
    for (size_t i = 0; i < machine->edge_count; i++)
        if (machine->edges[i].from == from && machine->edges[i].on == on)
            return &machine->edges[i];
    return NULL;
}

#endif
