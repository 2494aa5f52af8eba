#include "render/machines.h"

#include "core/core.h"
#include "trace/dictionary.h"

enum {
    MOST_EDGES = 1024 /* A damaged trace may take any number, and Graphviz would never finish. */
};

struct declared {
    struct weir_machine machine;
    struct weir_edge edges[MOST_EDGES];
};

static void add_edge(struct declared *declared, struct weir_edge edge)
{
    struct weir_machine *machine = &declared->machine;
    for (const struct weir_edge *old = machine->edges; old < machine->edges + machine->edge_count;
         old++)
        if (old->from == edge.from && old->on == edge.on && old->to == edge.to)
            return;
    if (machine->edge_count < MOST_EDGES && edge.from < machine->states->count &&
        edge.to < machine->states->count)
        declared->edges[machine->edge_count++] = edge;
}

static struct declared *declare(const struct weir_dictionary_machine *known, unsigned id)
{
    struct declared *declared = g_new(struct declared, 1);
    declared->machine =
        (struct weir_machine){(enum weir_machine_id)id, known->name,      "",
                              &known->states,           &known->triggers, declared->edges};
    for (const struct weir_edge *edge = known->edges; edge < known->edges + known->edge_count;
         edge++)
        add_edge(declared, (struct weir_edge){edge->from, edge->on, edge->to, ""});
    return declared;
}

static void add_declared(GPtrArray *machines, const struct weir_trace *trace)
{
    const struct weir_dictionary_machine *known = weir_trace_dictionary(trace)->machines;
    struct declared *by_id[UINT8_MAX + 1] = {NULL};
    guint before = machines->len;
    for (unsigned id = WEIR_FIRST_DECLARED; id <= WEIR_LAST_DECLARED; id++)
        if (known[id].name && known[id].states.count)
            g_ptr_array_add(machines, by_id[id] = declare(&known[id], id));
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment;
         machines->len > before && (moment = weir_cursor_next(cursor));) {
        const struct weir_state_record *step = &moment->record.state;
        if (moment->record.kind == WEIR_KIND_STATE && by_id[step->machine])
            add_edge(by_id[step->machine],
                     (struct weir_edge){step->from, step->on, step->to, "not declared"});
    }
    weir_cursor_free(cursor);
}

static void add_copy(GPtrArray *machines, const struct weir_machine *machine)
{
    struct weir_machine *copy = g_new(struct weir_machine, 1);
    *copy = *machine;
    g_ptr_array_add(machines, copy);
}

GPtrArray *weir_trace_machines(const struct weir_trace *trace)
{
    GPtrArray *machines = g_ptr_array_new_with_free_func(g_free);
    if (trace && weir_trace_info(trace)->verbs) {
        add_declared(machines, trace);
        add_copy(machines, &weir_verbs_qp_machine);
        return machines;
    }
    for (size_t i = 0; i < WEIR_MACHINE_COUNT; i++)
        add_copy(machines, weir_machines[i]);
    return machines;
}
