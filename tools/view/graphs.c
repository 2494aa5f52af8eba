/* A machine must fit beside the charts, so it says less than in `weir draw`: all the edges
 * between two states are one, and the page tells what an edge means when it is taken. */
#include "view/graphs.h"

#include "render/picture.h"
#include "render/svg.h"
#include "render/text.h"
#include "trace/dictionary.h"

enum {
    STATES = UINT8_MAX + 1,
    FEWEST_BUNDLED = 4,
    MOST_TRIGGERS_NAMED = 2,
    LABEL_COLUMNS = 18,
};

/* A bit for each trigger that leads from one state to another. */
struct ways {
    uint8_t on[STATES][STATES][STATES / 8];
    bool any[STATES][STATES];
};

static void add_way(struct ways *ways, uint8_t from, uint8_t on, uint8_t to)
{
    ways->on[from][to][on / 8] |= 1U << on % 8;
    ways->any[from][to] = true;
}

static struct ways *find_ways(const struct weir_reel *reel, uint8_t id)
{
    const struct weir_dictionary_machine *machine =
        &weir_trace_dictionary(reel->trace)->machines[id];
    struct ways *ways = g_new0(struct ways, 1);
    for (size_t i = 0; i < machine->edge_count; i++)
        add_way(ways, machine->edges[i].from, machine->edges[i].on, machine->edges[i].to);
    for (guint i = 0; i < reel->records->len; i++) {
        const struct weir_record *record = &g_array_index(reel->records, struct weir_record, i);
        if (record->kind == WEIR_KIND_STATE && record->state.machine == id)
            add_way(ways, record->state.from, record->state.on, record->state.to);
    }
    return ways;
}

static void put_triggers(GString *dot, const struct weir_words *triggers, const uint8_t *on)
{
    unsigned named = 0;
    g_string_append(dot, "label=<&nbsp;");
    for (unsigned trigger = 0; trigger < STATES && named <= MOST_TRIGGERS_NAMED; trigger++) {
        if (!(on[trigger / 8] >> trigger % 8 & 1))
            continue;
        g_string_append(dot, named == 0 ? "" : named < MOST_TRIGGERS_NAMED ? "<br/>" : " ");
        weir_dot_put_text(
            dot, named++ < MOST_TRIGGERS_NAMED ? weir_dictionary_word(triggers, trigger) : "\u2026",
            LABEL_COLUMNS);
    }
    g_string_append(dot, "&nbsp;>];\n");
}

/* Edges from every other state, as into failure, would cross the whole picture. */
static bool put_bundle(GString *dot, const struct ways *ways, size_t states, size_t to)
{
    size_t sources = 0;
    for (size_t from = 0; from < states; from++)
        sources += from != to && ways->any[from][to];
    if (sources < FEWEST_BUNDLED || sources < states - 1)
        return false;
    g_string_append_printf(dot, "any%zu [label=\"any state\", shape=plain, fontsize=10];\n", to);
    g_string_append_printf(dot, "any%zu -> s%zu [class=\"", to, to);
    for (size_t from = 0; from < states; from++)
        if (from != to)
            g_string_append_printf(dot, " e%zu_%zu", from, to);
    g_string_append(dot, "\"];\n");
    return true;
}

char *weir_view_machine_svg(const struct weir_reel *reel, uint8_t machine, struct weir_error *error)
{
    const struct weir_dictionary_machine *about =
        &weir_trace_dictionary(reel->trace)->machines[machine];
    size_t states = MIN(about->states.count, STATES);
    struct ways *ways = find_ways(reel, machine);
    g_autoptr(GString) dot = g_string_new(
        "digraph machine {\n"
        "graph [bgcolor=transparent, pad=0.05, nodesep=0.15, ranksep=0.12];\n"
        "node [fontname=\"" WEIR_FONT "\", fontsize=10, shape=box, style=rounded, height=0.28, "
        "width=0.6];\n"
        "edge [fontname=\"" WEIR_FONT "\", fontsize=8.5, arrowsize=0.6];\n");
    for (size_t state = 0; state < states; state++) {
        g_string_append_printf(dot, "s%zu [class=\"s%zu\", label=<", state, state);
        weir_dot_put_text(dot, weir_dictionary_word(&about->states, state), LABEL_COLUMNS);
        g_string_append(dot, ">];\n");
    }
    for (size_t to = 0; to < states; to++) {
        if (put_bundle(dot, ways, states, to))
            continue;
        for (size_t from = 0; from < states; from++) {
            if (!ways->any[from][to])
                continue;
            g_string_append_printf(dot, "s%zu -> s%zu [class=\"e%zu_%zu\", ", from, to, from, to);
            put_triggers(dot, &about->triggers, ways->on[from][to]);
        }
    }
    g_free(ways);
    return weir_graph_svg(g_string_append(dot, "}\n")->str, error);
}
