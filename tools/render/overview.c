#include "render/overview.h"

#include <string.h>

#include "render/subject.h"

static int compare_keys(const uint64_t *a, const uint64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

static int compare_flows(gconstpointer left, gconstpointer right)
{
    const struct weir_flow *a = left, *b = right;
    return compare_keys((uint64_t[]){a->from, a->to, a->lane},
                        (uint64_t[]){b->from, b->to, b->lane}, 3);
}

static int compare_interest(gconstpointer left, gconstpointer right)
{
    const struct weir_flow *a = *(void *const *)left, *b = *(void *const *)right;
    return compare_keys((uint64_t[]){b->leaked, b->stuck, b->messages},
                        (uint64_t[]){a->leaked, a->stuck, a->messages}, 3);
}

static int compare_waiters(gconstpointer left, gconstpointer right, gpointer unused G_GNUC_UNUSED)
{
    struct weir_subject a = weir_subject_of(left), b = weir_subject_of(right);
    return compare_keys((uint64_t[]){a.rank, a.which, a.id, a.id ? 0 : (uint64_t)a.peer, a.lane},
                        (uint64_t[]){b.rank, b.which, b.id, b.id ? 0 : (uint64_t)b.peer, b.lane},
                        5);
}

static struct weir_flow *flow_of(GTree *flows, uint32_t from, uint32_t to, uint8_t lane)
{
    struct weir_flow key = {from, to, lane < WEIR_LANES ? lane : WEIR_LANE_HIGH};
    struct weir_flow *flow = g_tree_lookup(flows, &key);
    if (!flow) {
        flow = g_new(struct weir_flow, 1);
        *flow = key;
        g_tree_insert(flows, flow, flow);
    }
    return flow;
}

static void note_flow(GTree *flows, const struct weir_record *record, bool in_time)
{
    uint32_t rank = record->rank, peer = (uint32_t)record->peer;
    if (record->kind == WEIR_KIND_POST && in_time) {
        flow_of(flows, rank, peer, record->wire.lane)->messages +=
            record->wire.type != WEIR_MESSAGE_FIN && record->wire.type != WEIR_MESSAGE_CREDIT;
    } else if (record->kind == WEIR_KIND_POST_SEND && in_time) {
        flow_of(flows, rank, peer, WEIR_NO_LANE)->messages++;
    } else if (record->kind == WEIR_KIND_OOB_SEND || record->kind == WEIR_KIND_ATTRIBUTES) {
        flow_of(flows, rank, peer, WEIR_LANE_HIGH);
    } else if (record->kind == WEIR_KIND_WITHHOLD) {
        flow_of(flows, peer, rank, record->withhold.lane)->withhold = *record;
    } else if (record->kind == WEIR_KIND_IMBALANCE) {
        flow_of(flows, rank, peer, record->imbalance.lane)->leaked = true;
        flow_of(flows, peer, rank, record->imbalance.lane)->leaked = true;
    }
}

static void note_waiter(GTree *waits, const struct weir_record *record)
{
    if (record->kind == WEIR_KIND_WAKE) {
        g_tree_remove(waits, record);
    } else if (record->kind == WEIR_KIND_PARK) {
        struct weir_record *copy = g_new(struct weir_record, 1);
        *copy = *record;
        g_tree_replace(waits, copy, copy);
    }
}

static gboolean collect_flow(gpointer flow, gpointer same G_GNUC_UNUSED, gpointer flows)
{
    g_ptr_array_add(flows, flow);
    return FALSE;
}

static gboolean collect_wait(gpointer park, gpointer same G_GNUC_UNUSED, gpointer waits)
{
    g_ptr_array_add(waits, memcpy(g_new(struct weir_record, 1), park, sizeof(struct weir_record)));
    return FALSE;
}

void weir_overview_take(struct weir_overview *overview, const struct weir_trace *trace,
                        const struct weir_filter *filter)
{
    *overview = (struct weir_overview){g_ptr_array_new_with_free_func(g_free),
                                       g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GTree) flows = g_tree_new(compare_flows);
    g_autoptr(GTree) waits = g_tree_new_full(compare_waiters, NULL, g_free, NULL);
    const struct weir_trace_info *info = weir_trace_info(trace);
    overview->programs = g_new0(struct weir_record, info->ranks);
    uint64_t *last_seq = g_new0(uint64_t, info->ranks);
    for (uint32_t rank = 0; rank < info->ranks; rank++)
        overview->lacks_records |= !info->rank[rank].present || info->rank[rank].facts_lost;
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment;
         (moment = weir_cursor_next(cursor)) && moment->record.t <= filter->to_ns;) {
        const struct weir_record *record = &moment->record;
        overview->end_ns = record->t;
        overview->lacks_records |=
            !info->rank[record->rank].complete && record->seq > last_seq[record->rank] + 1;
        last_seq[record->rank] = record->seq;
        note_waiter(waits, record);
        if (record->kind == WEIR_KIND_PROGRAM)
            overview->programs[record->rank] = *record;
        if (record->peer != WEIR_NO_PEER)
            note_flow(flows, record, record->t >= filter->from_ns);
    }
    weir_cursor_free(cursor);
    g_free(last_seq);

    g_tree_foreach(waits, collect_wait, overview->waits);
    for (guint i = 0; i < overview->waits->len; i++) {
        const struct weir_record *park = overview->waits->pdata[i];
        if (park->peer != WEIR_NO_PEER && park->park.waiter != WEIR_WAITER_ENTRY &&
            park->park.waiter != WEIR_WAITER_UNEXPECTED)
            flow_of(flows, park->rank, (uint32_t)park->peer, park->park.lane)->stuck = true;
    }
    g_tree_foreach(flows, collect_flow, overview->flows);
    g_ptr_array_sort(overview->flows, compare_interest);
}

void weir_overview_clear(struct weir_overview *overview)
{
    g_ptr_array_unref(overview->flows);
    g_ptr_array_unref(overview->waits);
    g_free(overview->programs);
}
