/* The wait-for graph, whole and as a sketch. */
#include <string.h>

#include "render/picture.h"
#include "render/svg.h"
#include "render/text.h"
#include "render/waits.h"
#include "view/graphs.h"

#define MARKED "color=\"" WEIR_RED "\", fontcolor=\"" WEIR_RED "\", penwidth=2"

enum {
    LABEL_COLUMNS = 18,
    MOST_SKETCHED = 8,
    MOST_SHOWN_WHOLE = 4, /* Side by side, more would shrink the sketch past reading. */
};

/* The page has the verdict already, so the graph's title is taken off. Two ranks are stacked, which
 * suits the shape of its box. */
char *weir_view_waits_svg(const struct weir_wait_graph *graph, struct weir_error *error)
{
    g_autofree char *titled =
        weir_wait_graph_dot(graph, &(struct weir_filter){.to_ns = UINT64_MAX});
    *strrchr(titled, '}') = '\0';
    g_autofree char *dot =
        g_strconcat(titled, "graph [label=\"\", bgcolor=transparent, pad=0.05",
                    graph->count == 2 ? ", rankdir=TB, ranksep=0.25" : "", "];\n}\n", NULL);
    return weir_graph_svg(dot, error);
}

struct sketch {
    const struct weir_wait_graph *graph;
    int64_t shown[MOST_SKETCHED];
    size_t count;
};

/* Its place in the sketch, or MOST_SKETCHED for one of the others. */
static size_t place_of(const struct sketch *sketch, int64_t rank)
{
    for (size_t i = 0; i < sketch->count; i++)
        if (sketch->shown[i] == rank)
            return i;
    return MOST_SKETCHED;
}

static void show(struct sketch *sketch, int64_t rank)
{
    if (sketch->count < MOST_SKETCHED && place_of(sketch, rank) == MOST_SKETCHED)
        sketch->shown[sketch->count++] = rank;
}

static const struct weir_wait *first_wait(const struct weir_wait_graph *graph, uint32_t rank)
{
    const GArray *waits = graph->ranks[rank].waits;
    return waits->len ? &g_array_index(waits, struct weir_wait, 0) : NULL;
}

/* The blamed, and then the ranks that they wait for. A small job is shown whole. */
static void choose_ranks(struct sketch *sketch)
{
    const struct weir_wait_graph *graph = sketch->graph;
    for (guint i = 0; i < graph->verdict->ranks->len; i++)
        show(sketch, g_array_index(graph->verdict->ranks, uint32_t, i));
    for (uint32_t rank = 0; rank < graph->count; rank++)
        if (first_wait(graph, rank) && (!sketch->count || graph->count <= MOST_SHOWN_WHOLE))
            show(sketch, rank);
    for (size_t i = 0; i < sketch->count; i++) {
        const struct weir_wait *wait =
            sketch->shown[i] < 0 ? NULL : first_wait(graph, sketch->shown[i]);
        if (wait)
            show(sketch, wait->peer);
    }
}

static void put_sketched_waits(GString *dot, const struct sketch *sketch)
{
    bool drawn[MOST_SKETCHED + 1][MOST_SKETCHED + 1] = {{false}};
    uint32_t others = 0;
    for (uint32_t rank = 0; rank < sketch->graph->count; rank++) {
        const struct weir_wait *wait = first_wait(sketch->graph, rank);
        if (!wait)
            continue;
        size_t from = place_of(sketch, rank), to = place_of(sketch, wait->peer);
        others += from == MOST_SKETCHED;
        if (drawn[from][to] || (from == MOST_SKETCHED && to == from))
            continue;
        drawn[from][to] = true;
        g_string_append_printf(dot, "r%zu -> r%zu [%slabel=<", from, to,
                               wait->marked ? MARKED ", " : "");
        if (wait->marked && !sketch->graph->cycle)
            weir_dot_put_text(dot, wait->awaits, LABEL_COLUMNS);
        g_string_append(dot, "&nbsp;>];\n");
    }
    if (others)
        g_string_append_printf(dot,
                               "r%d [label=\"%u more\\nwaiting\", shape=box, margin=0.08, "
                               "style=\"rounded,dashed\"];\n",
                               MOST_SKETCHED, others);
}

char *weir_view_waits_sketch_svg(const struct weir_wait_graph *graph, struct weir_error *error)
{
    struct sketch sketch = {graph};
    choose_ranks(&sketch);
    g_autoptr(GString) dot = g_string_new(
        "digraph waits {\n"
        "graph [bgcolor=transparent, pad=0.05, rankdir=LR, nodesep=0.2, ranksep=0.2];\n"
        "node [fontname=\"" WEIR_FONT "\", fontsize=13, shape=circle, width=0.4, margin=0.03, "
        "label=others, color=\"" WEIR_GREY "\"];\n"
        "edge [fontname=\"" WEIR_FONT "\", fontsize=11, arrowsize=0.7, color=\"" WEIR_GREY
        "\"];\n");
    for (size_t i = 0; i < sketch.count; i++) {
        int64_t rank = sketch.shown[i];
        if (rank < 0)
            g_string_append_printf(dot, "r%zu [label=any, style=dashed];\n", i);
        else
            g_string_append_printf(
                dot, "r%zu [label=%u%s];\n", i, (uint32_t)rank,
                rank == graph->culprit || graph->ranks[rank].next_in_cycle >= 0 ? ", " MARKED : "");
    }
    put_sketched_waits(dot, &sketch);
    return weir_graph_svg(g_string_append(dot, "}\n")->str, error);
}
