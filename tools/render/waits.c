/* Who waits for whom. The arrows are the doctor's facts and the marks are its verdict, so the
 * picture and the report agree. A graph of every wait is unreadable beyond a few ranks, so the
 * ranks that matter least share one box, and each rank keeps only its most telling arrows. */
#include "render/waits.h"

#include <string.h>

#include "doctor/doctor.h"
#include "doctor/prose.h"
#include "render/svg.h"

enum {
    MOST_SHOWN = 10,
    MOST_CHOSEN = 32,
    MOST_ARROWS = 2, /* From one rank. */
    LONGEST_STRAIGHT_CYCLE = 3,
    TITLE_COLUMNS = 96,
};

struct rank {
    GPtrArray *waits; /* Of park records: one for each peer, the most telling first. */
    bool shown;
    int64_t next_in_cycle; /* Or -1. */
};

struct graph {
    GString *dot;
    struct weir_facts *facts;
    struct weir_verdict *verdict;
    struct rank *ranks;
    uint32_t count, shown;
    int64_t culprit; /* Or -1. */
    bool cycle;
};

static uint32_t blamed(const struct graph *graph, guint index)
{
    return g_array_index(graph->verdict->ranks, uint32_t, index % graph->verdict->ranks->len);
}

static bool in_transport(const struct weir_record *wait)
{
    return wait->park.waiter == WEIR_WAITER_LANE || wait->park.waiter == WEIR_WAITER_OUTBOX ||
           wait->park.waiter == WEIR_WAITER_ATOMIC;
}

/* A message that is kept or refused holds up its sender, and not the rank that records it. */
static bool holds_up(const struct graph *graph, const struct weir_record *park)
{
    const struct weir_rank_facts *rank = &graph->facts->ranks[park->rank];
    uint64_t awaited = weir_rank_activity(rank) == WEIR_WAITING ? rank->program.program.id : 0;
    return in_transport(park) ||
           (park->park.waiter != WEIR_WAITER_INBOX && park->park.waiter != WEIR_WAITER_UNEXPECTED &&
            (!awaited || awaited == park->park.id));
}

static const struct weir_record *wait_at(const struct rank *rank, guint index)
{
    return rank->waits->pdata[index];
}

/* Its index, or the number of waits if there is none. */
static guint find_wait(const struct rank *rank, int64_t peer)
{
    guint index = 0;
    while (index < rank->waits->len && wait_at(rank, index)->peer != peer)
        index++;
    return index;
}

/* Of several waits for one peer, the lowest in the stack explains the others. */
static void gather_waits(struct graph *graph)
{
    WEIR_EACH (struct weir_record, park, graph->facts->parked) {
        struct rank *rank = &graph->ranks[park->rank];
        guint index = find_wait(rank, park->peer);
        if (!holds_up(graph, park))
            continue;
        if (index == rank->waits->len)
            g_ptr_array_add(rank->waits, (void *)park);
        else if (in_transport(park) && park->park.waiter < wait_at(rank, index)->park.waiter)
            rank->waits->pdata[index] = (void *)park;
    }
}

/* The doctor lists a cycle's ranks in its order. */
static void find_blame(struct graph *graph)
{
    const struct weir_verdict *verdict = graph->verdict;
    graph->cycle = verdict->cause == WEIR_CAUSE_APPLICATION_WAIT && verdict->ranks->len > 0;
    for (guint i = 0; graph->cycle && i < verdict->ranks->len; i++) {
        const struct rank *rank = &graph->ranks[blamed(graph, i)];
        graph->cycle = find_wait(rank, blamed(graph, i + 1)) < rank->waits->len;
    }
    for (guint i = 0; graph->cycle && i < verdict->ranks->len; i++)
        graph->ranks[blamed(graph, i)].next_in_cycle = blamed(graph, i + 1);
    bool named = verdict->ranks->len && verdict->kind != WEIR_VERDICT_RUNNING &&
                 verdict->kind != WEIR_VERDICT_UNKNOWN;
    graph->culprit = named && !graph->cycle ? (int64_t)blamed(graph, 0) : -1;
}

static bool is_marked(const struct graph *graph, const struct weir_record *wait)
{
    if (graph->cycle)
        return wait->peer >= 0 && graph->ranks[wait->rank].next_in_cycle == wait->peer;
    return graph->culprit >= 0 && (wait->peer == graph->culprit || wait->rank == graph->culprit) &&
           (in_transport(wait) || graph->verdict->cause == WEIR_CAUSE_APPLICATION_WAIT);
}

static int most_telling_first(const void *left, const void *right, void *graph)
{
    const struct weir_record *a = *(void *const *)left, *b = *(void *const *)right;
    return 2 * (is_marked(graph, b) - is_marked(graph, a)) + in_transport(b) - in_transport(a);
}

static void show(struct graph *graph, int64_t rank, uint32_t most)
{
    if (rank < 0 || graph->ranks[rank].shown || graph->shown >= most)
        return;
    graph->ranks[rank].shown = true;
    graph->shown++;
}

/* In a large job: the blamed, those who wait for the culprit, and then any who wait. */
static void choose_ranks(struct graph *graph, const bool *chosen)
{
    uint32_t most = chosen ? MOST_CHOSEN : graph->count <= MOST_SHOWN ? MOST_SHOWN : MOST_SHOWN / 2;
    for (guint i = 0; !chosen && i < graph->verdict->ranks->len; i++)
        show(graph, blamed(graph, i), most);
    for (uint32_t rank = 0; !chosen && rank < graph->count; rank++)
        if (graph->ranks[rank].waits->len && is_marked(graph, wait_at(&graph->ranks[rank], 0)))
            show(graph, rank, most);
    for (uint32_t rank = 0; rank < graph->count; rank++)
        if (chosen ? chosen[rank] : graph->count <= most || graph->ranks[rank].waits->len)
            show(graph, rank, most);
}

/* Text from a trace may hold anything. */
static void put_text(GString *dot, const char *text, size_t columns)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) words = g_strsplit(valid, " ", -1);
    size_t column = 0;
    for (char **word = words; *word; word++) {
        for (char *at = *word; *at; at++)
            *at = g_ascii_iscntrl(*at) || *at == '\\' ? '?' : *at;
        g_autofree char *escaped = g_markup_escape_text(*word, -1);
        bool wraps = column && column + strlen(*word) >= columns;
        g_string_append_printf(dot, "%s%s", wraps ? "<br/>" : column ? " " : "", escaped);
        column = (wraps ? 0 : column) + strlen(*word) + 1;
    }
}

static struct weir_text thing_awaited(const struct weir_park_record *park)
{
    static const char *const things[] = {
        [WEIR_LACKS_CONNECTION] = "a connection", [WEIR_LACKS_RETRY] = "a retry",
        [WEIR_LACKS_MESSAGE] = "a send",          [WEIR_LACKS_ENTRY] = "a receive",
        [WEIR_LACKS_ANSWER] = "an answer",        [WEIR_LACKS_RESUME] = "room",
    };
    struct weir_text thing = {"something"};
    struct weir_phrase one = weir_amount(1, park->ledger);
    const char *unit = one.text + strlen("1 ");
    if (park->lacks == WEIR_LACKS_BALANCE)
        g_snprintf(thing.text, sizeof thing.text, "%s %s", strchr("aeiou", *unit) ? "an" : "a",
                   unit);
    else if (park->lacks < WEIR_LEN(things))
        g_strlcpy(thing.text, things[park->lacks], sizeof thing.text);
    return thing;
}

static void put_wait(GString *dot, const struct weir_record *wait)
{
    const struct weir_park_record *park = &wait->park;
    g_string_append(dot, "<br/>");
    if (!in_transport(wait))
        g_string_append(dot, weir_operation_phrase(wait).text);
    else
        g_string_append_printf(dot, "%u %s to rank %d held up", park->count,
                               weir_plural(park->count, "send", "sends"), wait->peer);
}

static const char *activity_of(const struct weir_rank_facts *rank)
{
    return !rank->file.present ? "file missing"
           : rank->killed      ? "killed"
                               : weir_words_name(&weir_activity_words, weir_rank_activity(rank));
}

static void put_rank(const struct graph *graph, uint32_t index)
{
    const struct rank *rank = &graph->ranks[index];
    const struct weir_rank_facts *about = &graph->facts->ranks[index];
    bool culprit = graph->culprit == index, marked = culprit || rank->next_in_cycle >= 0;
    g_string_append_printf(graph->dot, "    r%u [%slabel=<<b>rank %u%s</b><br/>%s", index,
                           marked ? "color=\"" WEIR_RED "\", fillcolor=\"#fdeee6\", penwidth=2, "
                                  : "",
                           index, culprit ? ": the culprit" : "", activity_of(about));
    if (!about->freed && *about->program.program.label) {
        g_string_append(graph->dot, " (");
        put_text(graph->dot, about->program.program.label, TITLE_COLUMNS);
        g_string_append_c(graph->dot, ')');
    }
    for (guint i = 0; i < MIN(rank->waits->len, MOST_ARROWS); i++)
        put_wait(graph->dot, wait_at(rank, i));
    if (rank->waits->len > MOST_ARROWS)
        g_string_append_printf(graph->dot, "<br/>and waits for %u more %s",
                               rank->waits->len - MOST_ARROWS,
                               weir_plural(rank->waits->len - MOST_ARROWS, "rank", "ranks"));
    g_string_append(graph->dot, ">];\n");
}

static void put_others(const struct graph *graph)
{
    uint32_t others = graph->count - graph->shown, waiting = 0, in_cycle = 0;
    for (uint32_t rank = 0; rank < graph->count; rank++) {
        waiting += !graph->ranks[rank].shown && graph->ranks[rank].waits->len;
        in_cycle += !graph->ranks[rank].shown && graph->ranks[rank].next_in_cycle >= 0;
    }
    if (!others)
        return;
    g_string_append_printf(graph->dot,
                           "    others [style=\"rounded,dashed\", color=\"%s\", "
                           "label=<<b>%u other %s</b><br/>%u waiting for a peer",
                           in_cycle ? WEIR_RED : WEIR_GREY, others,
                           weir_plural(others, "rank", "ranks"), waiting);
    if (in_cycle)
        g_string_append_printf(graph->dot, "<br/>%u in the cycle", in_cycle);
    g_string_append(graph->dot, ">];\n");
}

static struct weir_text node_of(const struct graph *graph, int64_t rank)
{
    struct weir_text name;
    if (rank >= 0 && graph->ranks[rank].shown)
        g_snprintf(name.text, sizeof name.text, "r%u", (uint32_t)rank);
    else
        g_strlcpy(name.text, rank < 0 ? "any" : "others", sizeof name.text);
    return name;
}

/* Of the arrows between two boxes, only the first is drawn. */
static void put_arrow(const struct graph *graph, GHashTable *drawn, const struct weir_record *wait)
{
    struct weir_text from = node_of(graph, wait->rank), to = node_of(graph, wait->peer);
    if (strcmp(from.text, to.text) == 0 ||
        !g_hash_table_add(drawn, g_strconcat(from.text, " ", to.text, NULL)))
        return;
    bool marked = is_marked(graph, wait);
    if (wait->peer < 0)
        g_string_append(graph->dot, "    any [label=\"any rank\", style=\"rounded,dashed\"];\n");
    g_string_append_printf(
        graph->dot, "    %s -> %s [%slabel=\"  waits for %s  \"];\n", from.text, to.text,
        marked ? "color=\"" WEIR_RED "\", fontcolor=\"" WEIR_RED "\", penwidth=2.2, " : "",
        thing_awaited(&wait->park).text);
}

static void put_title(const struct graph *graph)
{
    const struct weir_verdict *verdict = graph->verdict;
    g_string_append_printf(
        graph->dot,
        "digraph waits {\n    graph [fontname=\"" WEIR_FONT "\", fontsize=11, "
        "fontcolor=\"" WEIR_INK "\", labelloc=t, pad=0.3, nodesep=0.4, rankdir=%s, "
        "label=<<font point-size=\"17\"><b>%s%s%s</b></font><br/><br/>",
        graph->cycle && graph->shown > LONGEST_STRAIGHT_CYCLE ? "TB" : "LR",
        weir_words_name(&weir_verdict_words, verdict->kind), verdict->cause ? ": " : "",
        verdict->cause ? weir_words_name(&weir_cause_words, verdict->cause) : "");
    put_text(graph->dot, verdict->summary->str, TITLE_COLUMNS);
    g_string_append(graph->dot,
                    "<br/> >];\n    node [shape=box, style=\"rounded,filled\", margin=\"0.2,0.1\", "
                    "fillcolor=\"" WEIR_PAPER "\", color=\"" WEIR_GREY "\", fontcolor=\"" WEIR_INK
                    "\", fontname=\"" WEIR_FONT "\", fontsize=11];\n    edge [color=\"" WEIR_GREY
                    "\", fontcolor=\"" WEIR_GREY "\", fontname=\"" WEIR_FONT "\", fontsize=10];\n");
}

static void put_graph(const struct graph *graph)
{
    g_autoptr(GHashTable) drawn = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    put_title(graph);
    for (uint32_t rank = 0; rank < graph->count; rank++)
        if (graph->ranks[rank].shown)
            put_rank(graph, rank);
    put_others(graph);
    for (guint i = 0; i < MOST_ARROWS; i++)
        for (uint32_t rank = 0; rank < graph->count; rank++)
            if (i < graph->ranks[rank].waits->len)
                put_arrow(graph, drawn, wait_at(&graph->ranks[rank], i));
    g_string_append(graph->dot, "}\n");
}

char *weir_waits_dot(const struct weir_trace *trace, const struct weir_filter *filter)
{
    uint32_t count = weir_trace_info(trace)->ranks;
    struct graph graph = {g_string_new(NULL), weir_facts_gather(trace), weir_doctor_examine(trace),
                          g_new0(struct rank, count), count};
    for (uint32_t rank = 0; rank < count; rank++)
        graph.ranks[rank] = (struct rank){g_ptr_array_new(), .next_in_cycle = -1};
    gather_waits(&graph);
    find_blame(&graph);
    for (uint32_t rank = 0; rank < count; rank++)
        g_ptr_array_sort_with_data(graph.ranks[rank].waits, most_telling_first, &graph);
    choose_ranks(&graph, filter->ranks);
    put_graph(&graph);

    for (uint32_t rank = 0; rank < count; rank++)
        g_ptr_array_unref(graph.ranks[rank].waits);
    g_free(graph.ranks);
    weir_verdict_free(graph.verdict);
    weir_facts_free(graph.facts);
    return g_string_free(graph.dot, FALSE);
}
