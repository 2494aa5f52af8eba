#include "doctor/graph.h"

#include "doctor/causes.h"
#include "doctor/doctor.h"
#include "doctor/verbs/causes.h"

static struct weir_wait *wait_at(const struct weir_wait_node *node, guint index)
{
    return &g_array_index(node->waits, struct weir_wait, index);
}

static bool waits_for(const struct weir_wait_node *node, int64_t peer)
{
    for (guint i = 0; i < node->waits->len; i++)
        if (wait_at(node, i)->peer == peer)
            return true;
    return false;
}

void weir_wait_graph_add(struct weir_wait_graph *graph, const struct weir_wait *wait)
{
    if (waits_for(&graph->ranks[wait->rank], wait->peer))
        return;
    struct weir_wait copy = *wait;
    copy.what = weir_printable(wait->what);
    copy.awaits = weir_printable(wait->awaits);
    g_array_append_val(graph->ranks[wait->rank].waits, copy);
}

void weir_wait_graph_describe(struct weir_wait_graph *graph, uint32_t rank, const char *activity)
{
    g_free(graph->ranks[rank].activity);
    graph->ranks[rank].activity = weir_printable(activity);
}

static void clear_wait(void *wait)
{
    g_free(((struct weir_wait *)wait)->what);
    g_free(((struct weir_wait *)wait)->awaits);
}

static uint32_t blamed(const struct weir_verdict *verdict, guint index)
{
    return g_array_index(verdict->ranks, uint32_t, index % verdict->ranks->len);
}

/* The doctor lists a cycle's ranks in its order. */
static void find_blame(struct weir_wait_graph *graph)
{
    const struct weir_verdict *verdict = graph->verdict;
    graph->cycle = verdict->cause == WEIR_CAUSE_APPLICATION_WAIT && verdict->ranks->len > 0;
    for (guint i = 0; graph->cycle && i < verdict->ranks->len; i++)
        graph->cycle = waits_for(&graph->ranks[blamed(verdict, i)], blamed(verdict, i + 1));
    for (guint i = 0; graph->cycle && i < verdict->ranks->len; i++)
        graph->ranks[blamed(verdict, i)].next_in_cycle = blamed(verdict, i + 1);
    bool named = verdict->ranks->len && verdict->kind != WEIR_VERDICT_RUNNING &&
                 verdict->kind != WEIR_VERDICT_UNKNOWN &&
                 (verdict->kind != WEIR_VERDICT_STALLED || verdict->cause != WEIR_CAUSE_NONE);
    graph->culprit = named && !graph->cycle ? (int64_t)blamed(verdict, 0) : -1;
}

static bool is_marked(const struct weir_wait_graph *graph, const struct weir_wait *wait)
{
    if (graph->cycle)
        return wait->peer >= 0 && graph->ranks[wait->rank].next_in_cycle == wait->peer;
    return graph->culprit >= 0 && (wait->peer == graph->culprit || wait->rank == graph->culprit) &&
           (wait->in_transport || graph->verdict->cause == WEIR_CAUSE_APPLICATION_WAIT);
}

static int most_telling_first(const void *left, const void *right)
{
    const struct weir_wait *a = left, *b = right;
    int order = 2 * (b->marked - a->marked) + b->in_transport - a->in_transport;
    return order ? order : (a->since.seq > b->since.seq) - (a->since.seq < b->since.seq);
}

static void list_waits(const struct weir_trace *trace, uint64_t until_ns,
                       struct weir_wait_graph *graph)
{
    if (weir_trace_info(trace)->verbs) {
        struct weir_verbs_facts *facts =
            weir_verbs_facts_gather(trace, until_ns, until_ns == UINT64_MAX);
        weir_verbs_list_waits(facts, graph);
        weir_verbs_facts_free(facts);
        return;
    }
    struct weir_facts *facts = weir_facts_gather_until(trace, until_ns);
    weir_list_waits(facts, graph);
    weir_facts_free(facts);
}

struct weir_wait_graph *weir_wait_graph_new(const struct weir_trace *trace, uint64_t until_ns)
{
    uint32_t count = weir_trace_info(trace)->ranks;
    struct weir_wait_graph *graph = g_new(struct weir_wait_graph, 1);
    *graph = (struct weir_wait_graph){NULL, g_new(struct weir_wait_node, count), count, -1};
    for (uint32_t rank = 0; rank < count; rank++) {
        graph->ranks[rank] =
            (struct weir_wait_node){NULL, g_array_new(FALSE, FALSE, sizeof(struct weir_wait)), -1};
        g_array_set_clear_func(graph->ranks[rank].waits, clear_wait);
    }
    list_waits(trace, until_ns, graph);
    if (until_ns == UINT64_MAX) {
        graph->verdict = weir_doctor_examine(trace);
        find_blame(graph);
    }
    for (struct weir_wait_node *node = graph->ranks; node < graph->ranks + count; node++) {
        for (guint i = 0; i < node->waits->len; i++)
            wait_at(node, i)->marked = is_marked(graph, wait_at(node, i));
        g_array_sort(node->waits, most_telling_first);
    }
    return graph;
}

void weir_wait_graph_free(struct weir_wait_graph *graph)
{
    for (uint32_t rank = 0; rank < graph->count; rank++) {
        g_free(graph->ranks[rank].activity);
        g_array_unref(graph->ranks[rank].waits);
    }
    weir_verdict_free(graph->verdict);
    g_free(graph->ranks);
    g_free(graph);
}
