/* Lays out the doctor's wait-for graph, so the picture and the report agree. A graph of every wait
 * is unreadable beyond a few ranks, so the ranks that matter least share one box, and each rank
 * keeps only its most telling arrows. */
#include "render/waits.h"

#include <string.h>

#include "doctor/prose.h"
#include "render/svg.h"
#include "render/text.h"

enum {
    MOST_SHOWN = 10,
    MOST_CHOSEN = 32,
    MOST_ARROWS = 2, /* From one rank. */
    LONGEST_STRAIGHT_CYCLE = 3,
    TITLE_COLUMNS = 96,
    BOX_COLUMNS = 48,
};

struct drawing {
    GString *dot;
    const struct weir_wait_graph *graph;
    bool *is_shown; /* By rank. */
    uint32_t shown;
};

static guint wait_count(const struct drawing *drawing, uint32_t rank)
{
    return drawing->graph->ranks[rank].waits->len;
}

static const struct weir_wait *wait_at(const struct drawing *drawing, uint32_t rank, guint index)
{
    return &g_array_index(drawing->graph->ranks[rank].waits, struct weir_wait, index);
}

static void show(struct drawing *drawing, uint32_t rank, uint32_t most)
{
    if (drawing->is_shown[rank] || drawing->shown >= most)
        return;
    drawing->is_shown[rank] = true;
    drawing->shown++;
}

/* In a large job: the blamed, those who wait for the culprit, and then any who wait. */
static void choose_ranks(struct drawing *drawing, const bool *chosen)
{
    const struct weir_verdict *verdict = drawing->graph->verdict;
    uint32_t count = drawing->graph->count;
    uint32_t most = chosen ? MOST_CHOSEN : count <= MOST_SHOWN ? MOST_SHOWN : MOST_SHOWN / 2;
    for (guint i = 0; !chosen && verdict && i < verdict->ranks->len; i++)
        show(drawing, g_array_index(verdict->ranks, uint32_t, i), most);
    for (uint32_t rank = 0; !chosen && rank < count; rank++)
        if (wait_count(drawing, rank) && wait_at(drawing, rank, 0)->marked)
            show(drawing, rank, most);
    for (uint32_t rank = 0; rank < count; rank++)
        if (chosen ? chosen[rank] : count <= most || wait_count(drawing, rank))
            show(drawing, rank, most);
}

static void put_rank(const struct drawing *drawing, uint32_t rank)
{
    const struct weir_wait_node *node = &drawing->graph->ranks[rank];
    bool culprit = drawing->graph->culprit == rank, marked = culprit || node->next_in_cycle >= 0;
    guint waits = node->waits->len;
    g_string_append_printf(drawing->dot, "    r%u [%slabel=<<b>rank %u%s</b><br/>", rank,
                           marked ? "color=\"" WEIR_RED "\", fillcolor=\"#fdeee6\", penwidth=2, "
                                  : "",
                           rank, culprit ? ": the culprit" : "");
    weir_dot_put_text(drawing->dot, node->activity ? node->activity : "", BOX_COLUMNS);
    for (guint i = 0; i < MIN(waits, MOST_ARROWS); i++)
        weir_dot_put_text(g_string_append(drawing->dot, "<br/>"), wait_at(drawing, rank, i)->what,
                          BOX_COLUMNS);
    if (waits > MOST_ARROWS)
        g_string_append_printf(drawing->dot, "<br/>and waits for %u more %s", waits - MOST_ARROWS,
                               weir_plural(waits - MOST_ARROWS, "rank", "ranks"));
    g_string_append(drawing->dot, ">];\n");
}

static void put_others(const struct drawing *drawing)
{
    uint32_t others = drawing->graph->count - drawing->shown, waiting = 0, in_cycle = 0;
    for (uint32_t rank = 0; rank < drawing->graph->count; rank++) {
        waiting += !drawing->is_shown[rank] && wait_count(drawing, rank);
        in_cycle += !drawing->is_shown[rank] && drawing->graph->ranks[rank].next_in_cycle >= 0;
    }
    if (!others)
        return;
    g_string_append_printf(drawing->dot,
                           "    others [style=\"rounded,dashed\", color=\"%s\", "
                           "label=<<b>%u other %s</b><br/>%u waiting for a peer",
                           in_cycle ? WEIR_RED : WEIR_GREY, others,
                           weir_plural(others, "rank", "ranks"), waiting);
    if (in_cycle)
        g_string_append_printf(drawing->dot, "<br/>%u in the cycle", in_cycle);
    g_string_append(drawing->dot, ">];\n");
}

static struct weir_text node_of(const struct drawing *drawing, int64_t rank)
{
    struct weir_text name;
    if (rank >= 0 && drawing->is_shown[rank])
        g_snprintf(name.text, sizeof name.text, "r%u", (uint32_t)rank);
    else
        g_strlcpy(name.text, rank < 0 ? "any" : "others", sizeof name.text);
    return name;
}

/* Of the arrows between two boxes, only the first is drawn. */
static void put_arrow(const struct drawing *drawing, GHashTable *drawn,
                      const struct weir_wait *wait)
{
    struct weir_text from = node_of(drawing, wait->rank), to = node_of(drawing, wait->peer);
    if ((strcmp(from.text, to.text) == 0 && !drawing->is_shown[wait->rank]) ||
        !g_hash_table_add(drawn, g_strconcat(from.text, " ", to.text, NULL)))
        return;
    if (wait->peer < 0)
        g_string_append(drawing->dot, "    any [label=\"any rank\", style=\"rounded,dashed\"];\n");
    g_string_append_printf(
        drawing->dot, "    %s -> %s [%slabel=<&#160;&#160;waits for ", from.text, to.text,
        wait->marked ? "color=\"" WEIR_RED "\", fontcolor=\"" WEIR_RED "\", penwidth=2.2, " : "");
    weir_dot_put_text(drawing->dot, wait->awaits, BOX_COLUMNS);
    g_string_append(drawing->dot, "&#160;&#160;>];\n");
}

static void put_title(const struct drawing *drawing, uint64_t until_ns)
{
    const struct weir_verdict *verdict = drawing->graph->verdict;
    g_string_append_printf(
        drawing->dot,
        "digraph waits {\n    graph [fontname=\"" WEIR_FONT "\", fontsize=11, "
        "fontcolor=\"" WEIR_INK "\", labelloc=t, pad=0.3, nodesep=0.4, rankdir=%s, "
        "label=<<font point-size=\"17\"><b>",
        drawing->graph->cycle && drawing->shown > LONGEST_STRAIGHT_CYCLE ? "TB" : "LR");
    if (verdict)
        g_string_append_printf(
            drawing->dot, "%s%s%s", weir_words_name(&weir_verdict_words, verdict->kind),
            verdict->cause ? ": " : "",
            verdict->cause ? weir_words_name(&weir_cause_words, verdict->cause) : "");
    else
        g_string_append_printf(drawing->dot, "Who waits for whom at %s",
                               weir_time_text(until_ns).text);
    weir_dot_put_text(g_string_append(drawing->dot, "</b></font><br/><br/>"),
                      verdict ? verdict->summary->str
                              : "The trace goes on after this, so nobody is blamed.",
                      TITLE_COLUMNS);
    g_string_append(drawing->dot,
                    "<br/> >];\n    node [shape=box, style=\"rounded,filled\", margin=\"0.2,0.1\", "
                    "fillcolor=\"" WEIR_PAPER "\", color=\"" WEIR_GREY "\", fontcolor=\"" WEIR_INK
                    "\", fontname=\"" WEIR_FONT "\", fontsize=11];\n    edge [color=\"" WEIR_GREY
                    "\", fontcolor=\"" WEIR_GREY "\", fontname=\"" WEIR_FONT "\", fontsize=10];\n");
}

char *weir_wait_graph_dot(const struct weir_wait_graph *graph, const struct weir_filter *filter)
{
    g_autofree bool *is_shown = g_new0(bool, graph->count);
    g_autoptr(GHashTable) drawn = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct drawing drawing = {g_string_new(""), graph, is_shown};
    choose_ranks(&drawing, filter->ranks);
    put_title(&drawing, filter->to_ns);
    for (uint32_t rank = 0; rank < graph->count; rank++)
        if (is_shown[rank])
            put_rank(&drawing, rank);
    put_others(&drawing);
    for (guint i = 0; i < MOST_ARROWS; i++)
        for (uint32_t rank = 0; rank < graph->count; rank++)
            if (i < wait_count(&drawing, rank))
                put_arrow(&drawing, drawn, wait_at(&drawing, rank, i));
    return g_string_free(g_string_append(drawing.dot, "}\n"), FALSE);
}

struct weir_wait_graph *weir_waits_at(const struct weir_trace *trace, uint64_t until_ns)
{
    bool goes_on = false;
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment;
         until_ns != UINT64_MAX && !goes_on && (moment = weir_cursor_next(cursor));)
        goes_on = moment->record.t > until_ns;
    weir_cursor_free(cursor);
    return weir_wait_graph_new(trace, goes_on ? until_ns : UINT64_MAX);
}

char *weir_waits_dot(const struct weir_trace *trace, const struct weir_filter *filter)
{
    struct weir_wait_graph *graph = weir_waits_at(trace, filter->to_ns);
    char *dot = weir_wait_graph_dot(graph, filter);
    weir_wait_graph_free(graph);
    return dot;
}
