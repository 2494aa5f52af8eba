/* A machine as a Graphviz graph. When one trigger leads to one state from every other, as failure
 * does, its edges would cross the whole picture, so they are drawn as one.
 *
 * Names go in as they are: a dictionary has none that needs escaping, nor any with a '#'. */
#include "render/states.h"

#include <inttypes.h>

#include "render/svg.h"
#include "render/text.h"
#include "trace/dictionary.h"

enum {
    FEWEST_BUNDLED = 4,
    STATES_IN_COLUMN = 7,
    LABEL_COLUMNS = 22,
};

struct drawing {
    GString *dot;
    const struct weir_machine *machine;
    uint64_t *taken; /* By edge; NULL without a trace. */
};

static void count_edges(struct drawing *drawings, size_t count, const struct weir_trace *trace,
                        const struct weir_filter *filter)
{
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        const struct weir_state_record *step = &moment->record.state;
        if (moment->record.kind != WEIR_KIND_STATE || !weir_filter_passes(filter, &moment->record))
            continue;
        for (struct drawing *drawing = drawings; drawing < drawings + count; drawing++) {
            const struct weir_machine *machine = drawing->machine;
            for (size_t i = 0; machine->id == step->machine && i < machine->edge_count; i++) {
                const struct weir_edge *edge = &machine->edges[i];
                drawing->taken[i] +=
                    edge->from == step->from && edge->on == step->on && edge->to == step->to;
            }
        }
    }
    weir_cursor_free(cursor);
}

static uint64_t times_taken(const struct drawing *drawing, const struct weir_edge *edge)
{
    return drawing->taken ? drawing->taken[edge - drawing->machine->edges] : 0;
}

static bool same_way(const struct weir_edge *a, const struct weir_edge *b)
{
    return a->on == b->on && a->to == b->to && a->from != a->to;
}

/* The first edge of this one's bundle, or NULL if it is in none. */
static const struct weir_edge *bundle_of(const struct weir_machine *machine,
                                         const struct weir_edge *edge)
{
    const struct weir_edge *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < machine->edge_count; i++)
        if (same_way(&machine->edges[i], edge) && !count++)
            first = &machine->edges[i];
    bool bundled = count >= FEWEST_BUNDLED && count == machine->states->count - 1;
    return bundled && edge->from != edge->to ? first : NULL;
}

static void put_count(GString *dot, uint64_t taken)
{
    if (taken)
        g_string_append_printf(dot, " \u00d7%" PRIu64, taken);
}

static void begin_edge(const struct drawing *drawing, const char *from,
                       const struct weir_edge *edge, uint64_t taken)
{
    const struct weir_machine *machine = drawing->machine;
    const char *colour = taken ? WEIR_BLUE : drawing->taken ? WEIR_GREY : WEIR_INK;
    g_string_append_printf(drawing->dot,
                           "    \"%s.%s\" -> \"%s.%s\" [color=\"%s\", fontcolor=\"%s\", %s"
                           "label=<<table border=\"0\" cellspacing=\"0\" cellpadding=\"4\"><tr>"
                           "<td balign=\"left\" align=\"left\"><b>%s",
                           machine->name, from, machine->name,
                           weir_dictionary_word(machine->states, edge->to), colour, colour,
                           taken            ? "penwidth=2.6, "
                           : drawing->taken ? "style=dashed, "
                                            : "",
                           weir_dictionary_word(machine->triggers, edge->on));
    put_count(drawing->dot, taken);
    g_string_append(drawing->dot, "</b>");
}

/* A loop on the first state goes above it, clear of the edges that come home at its sides. */
static void end_edge(GString *dot, const struct weir_edge *edge)
{
    g_string_append_printf(dot, "<br/></td></tr></table>>%s];\n",
                           edge->from || edge->to ? "" : ", tailport=n, headport=n");
}

static void put_bundle(const struct drawing *drawing, const struct weir_edge *first)
{
    const struct weir_machine *machine = drawing->machine;
    const struct weir_edge *end = machine->edges + machine->edge_count;
    g_autofree char *any = g_strdup_printf("#any-%td", first - machine->edges);
    uint64_t taken = 0;
    for (const struct weir_edge *edge = first; edge < end; edge++)
        taken += same_way(edge, first) ? times_taken(drawing, edge) : 0;
    g_string_append_printf(drawing->dot,
                           "    \"%s.%s\" [label=\"any other state\", style=\"rounded,dotted\", "
                           "fontsize=12];\n",
                           machine->name, any);
    begin_edge(drawing, any, first, taken);
    for (const struct weir_edge *edge = first; edge < end; edge++) {
        if (!same_way(edge, first))
            continue;
        g_string_append_printf(drawing->dot, "<br/>%s",
                               weir_dictionary_word(machine->states, edge->from));
        put_count(drawing->dot, times_taken(drawing, edge));
        if (*edge->meaning)
            weir_dot_put_text(g_string_append(drawing->dot, ": "), edge->meaning, SIZE_MAX);
    }
    end_edge(drawing->dot, first);
}

static void put_state(const struct drawing *drawing, size_t state)
{
    const struct weir_machine *machine = drawing->machine;
    const char *name = weir_dictionary_word(machine->states, state);
    bool visited = !drawing->taken;
    for (const struct weir_edge *edge = machine->edges; edge < machine->edges + machine->edge_count;
         edge++)
        visited |= (edge->from == state || edge->to == state) && times_taken(drawing, edge);
    g_string_append_printf(drawing->dot, "    \"%s.%s\" [label=\"%s\"%s%s];\n", machine->name, name,
                           name, state == 0 ? ", peripheries=2" : "",
                           visited ? ""
                                   : ", style=\"rounded,dashed\", fontcolor=\"" WEIR_GREY "\"");
}

static void put_machine(const struct drawing *drawing)
{
    const struct weir_machine *machine = drawing->machine;
    g_string_append_printf(drawing->dot, "  subgraph \"cluster_%s\" {\n    label=<<b>%s</b>>;\n",
                           machine->name, machine->name);
    g_string_append(drawing->dot, "    labelloc=t; fontsize=20; fontcolor=\"" WEIR_INK
                                  "\"; peripheries=0; margin=24;\n");
    for (size_t state = 0; state < machine->states->count; state++)
        put_state(drawing, state);
    for (const struct weir_edge *edge = machine->edges; edge < machine->edges + machine->edge_count;
         edge++) {
        const struct weir_edge *bundle = bundle_of(machine, edge);
        if (bundle) {
            if (bundle == edge)
                put_bundle(drawing, bundle);
            continue;
        }
        begin_edge(drawing, weir_dictionary_word(machine->states, edge->from), edge,
                   times_taken(drawing, edge));
        if (*edge->meaning)
            weir_dot_put_text(g_string_append(drawing->dot, "<br/>"), edge->meaning, LABEL_COLUMNS);
        end_edge(drawing->dot, edge);
        if (!edge->from && !edge->to) /* Graphviz leaves no room for that loop by itself. */
            g_string_append_printf(drawing->dot,
                                   "    \"%s.#room\" [style=invis, height=0.9];\n"
                                   "    \"%s.#room\" -> \"%s.%s\" [style=invis];\n",
                                   machine->name, machine->name, machine->name,
                                   weir_dictionary_word(machine->states, 0));
    }
    g_string_append(drawing->dot, "  }\n");
}

/* Small machines share a column, held in it by invisible edges. */
static void stack_small_machines(GString *dot, const struct weir_machine *const *machines,
                                 size_t count)
{
    size_t column = 0;
    for (size_t i = 0; i < count; i++) {
        const struct weir_words *states = machines[i]->states;
        column += states->count;
        if (i == 0 || column > STATES_IN_COLUMN) {
            column = states->count;
            continue;
        }
        const struct weir_machine *above = machines[i - 1];
        g_string_append_printf(dot, "  \"%s.%s\" -> \"%s.%s\" [style=invis, weight=20];\n",
                               above->name,
                               weir_dictionary_word(above->states, above->states->count - 1),
                               machines[i]->name, weir_dictionary_word(states, 0));
    }
}

char *weir_states_dot(const struct weir_machine *const *machines, size_t count,
                      const struct weir_trace *trace, const struct weir_filter *filter)
{
    GString *dot = g_string_new("digraph states {\n");
    g_string_append_printf(
        dot,
        "  graph [fontname=\"DejaVu Sans\", fontsize=12, fontcolor=\"" WEIR_GREY "\", pad=0.25, "
        "nodesep=0.4, ranksep=0.5,\n         label=\"A double border marks the first "
        "state.%s\"];\n"
        "  node [fontname=\"DejaVu Sans\", fontsize=15, shape=box, style=\"rounded,filled\", "
        "fillcolor=\"#e3f1fa\",\n        color=\"" WEIR_INK "\", margin=\"0.2,0.1\"];\n"
        "  edge [fontname=\"DejaVu Sans\", fontsize=11, arrowsize=0.8];\n",
        trace ? "\\nThick edges were taken as many times as shown; dashed ones never." : "");
    struct drawing *drawings = g_new0(struct drawing, count);
    for (size_t i = 0; i < count; i++)
        drawings[i] = (struct drawing){dot, machines[i],
                                       trace ? g_new0(uint64_t, machines[i]->edge_count) : NULL};
    if (trace)
        count_edges(drawings, count, trace, filter);
    for (size_t i = 0; i < count; i++) {
        put_machine(&drawings[i]);
        g_free(drawings[i].taken);
    }
    g_free(drawings);
    stack_small_machines(dot, machines, count);
    return g_string_free(g_string_append(dot, "}\n"), FALSE);
}
