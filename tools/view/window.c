#include "view/window.h"

#include <inttypes.h>

static bool is_cited(const struct weir_verdict *verdict, const struct weir_record *record)
{
    for (guint i = 0; i < verdict->evidence->len; i++) {
        const struct weir_evidence *item =
            &g_array_index(verdict->evidence, struct weir_evidence, i);
        if (item->seq == record->seq && item->rank == record->rank)
            return true;
    }
    return false;
}

/* Counts the records, and gives the numbers of those that are evidence. */
static GArray *survey(struct weir_window *window, const struct weir_trace *trace,
                      const struct weir_verdict *verdict)
{
    GArray *cited = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t *last_seq = g_new0(uint64_t, weir_trace_info(trace)->ranks);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor)); window->total++) {
        uint32_t rank = moment->record.rank;
        window->overwritten |=
            !weir_trace_info(trace)->rank[rank].complete && moment->record.seq > last_seq[rank] + 1;
        last_seq[rank] = moment->record.seq;
        if (!weir_filter_passes(window->filter, &moment->record))
            continue;
        if (is_cited(verdict, &moment->record))
            g_array_append_val(cited, window->passed);
        window->passed++;
    }
    weir_cursor_free(cursor);
    g_free(last_seq);
    return cited;
}

/* Gives each anchor `length` records, most of them before it: causes come first. */
static void surround(struct weir_window *window, const GArray *anchors, uint64_t length)
{
    GArray *stretches = g_array_set_size(window->stretches, 0);
    struct weir_window_stretch *last = NULL;
    window->kept = 0;
    for (guint i = 0; i < anchors->len; i++) {
        uint64_t end = g_array_index(anchors, uint64_t, i) + 1 + length / 4;
        end = MIN(MAX(end, length), window->passed);
        if (!last || end - length > last->end) {
            g_array_set_size(stretches, stretches->len + 1);
            last = &g_array_index(stretches, struct weir_window_stretch, stretches->len - 1);
            last->first = last->end = end - length;
        }
        window->kept += end - last->end;
        last->end = end;
    }
}

/* Stretches overlap, so the longest that fit together are found by halving. */
static void surround_within(struct weir_window *window, const GArray *anchors, uint64_t most)
{
    uint64_t fits = 1, too_long = most + 1;
    while (too_long - fits > 1) {
        uint64_t length = fits + (too_long - fits) / 2;
        surround(window, anchors, length);
        *(window->kept <= most ? &fits : &too_long) = length;
    }
    surround(window, anchors, fits);
}

void weir_window_choose(struct weir_window *window, const struct weir_trace *trace,
                        const struct weir_filter *filter, const struct weir_verdict *verdict,
                        uint64_t most)
{
    *window = (struct weir_window){
        filter, .stretches = g_array_new(FALSE, FALSE, sizeof(struct weir_window_stretch))};
    g_autoptr(GArray) anchors = survey(window, trace, verdict);
    uint64_t first = 0, last = window->passed - 1;
    if (window->passed <= most) {
        surround(window, g_array_append_val(g_array_set_size(anchors, 0), first), window->passed);
        return;
    }
    if (filter->from_ns) {
        window->around = "those from --from on";
        g_array_append_val(g_array_set_size(anchors, 0), first);
    } else if (anchors->len) {
        window->around = "those around the evidence and at the end";
        g_array_append_val(anchors, last);
    } else {
        window->around = "those at the start and the end";
        g_array_append_val(g_array_append_val(anchors, first), last);
    }
    surround_within(window, anchors, most);
}

void weir_window_clear(struct weir_window *window)
{
    g_array_unref(window->stretches);
}

bool weir_window_keeps(const struct weir_window *window, uint64_t number)
{
    const struct weir_window_stretch *stretches = (const void *)window->stretches->data;
    for (guint i = 0; i < window->stretches->len; i++)
        if (number < stretches[i].end)
            return number >= stretches[i].first;
    return false;
}

char *weir_window_notice(const struct weir_window *window)
{
    if (window->kept == window->total)
        return NULL;
    if (!window->around)
        return g_strdup_printf("This page is a window: it has the %" PRIu64
                               " of the trace's %" PRIu64
                               " records that --from, --to and --rank chose.",
                               window->kept, window->total);
    return g_strdup_printf("This page is a window: it has %" PRIu64 " of the trace's %" PRIu64
                           " records, %s. Choose others with --from, --to and --rank.",
                           window->kept, window->total, window->around);
}
