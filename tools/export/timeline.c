#include "export/timeline.h"

#include "render/names.h"

static const char *const shelf_names[WEIR_SHELVES] = {
    "evidence", "program", "messages", "handlers",   "faults and errors",
    "stalls",   "states",  "ledgers",  "operations", "other records"};

struct row {
    struct weir_subject subject;
    enum weir_shelf shelf;
    uint64_t track; /* 0 until it is described. */
    char *slice;    /* The name of the one that is open, or NULL. */
    uint64_t seq;
    int64_t value;
};

struct process {
    uint64_t track, shelves[WEIR_SHELVES];
    GArray *spare_tracks; /* Operations come and go for ever, so they take turns on a few. */
};

struct weir_timeline {
    const struct weir_trace *trace;
    GString *bytes;
    GHashTable *rows;
    struct process *processes;
    uint64_t tracks;
    bool started;
};

static void free_row(gpointer row)
{
    g_free(((struct row *)row)->slice);
    g_free(row);
}

struct weir_timeline *weir_timeline_new(const struct weir_trace *trace, GString *bytes)
{
    struct weir_timeline *timeline = g_new(struct weir_timeline, 1);
    *timeline = (struct weir_timeline){trace, bytes, weir_subjects_new(free_row),
                                       g_new0(struct process, weir_trace_info(trace)->ranks)};
    return timeline;
}

void weir_timeline_free(struct weir_timeline *timeline)
{
    for (uint32_t rank = 0; rank < weir_trace_info(timeline->trace)->ranks; rank++)
        g_clear_pointer(&timeline->processes[rank].spare_tracks, g_array_unref);
    g_hash_table_unref(timeline->rows);
    g_free(timeline->processes);
    g_free(timeline);
}

static uint64_t describe(struct weir_timeline *timeline, struct weir_track track)
{
    track.uuid = ++timeline->tracks;
    weir_track_describe(timeline->bytes, &track);
    return track.uuid;
}

uint64_t weir_timeline_top_track(struct weir_timeline *timeline, const char *name)
{
    return describe(timeline, (struct weir_track){.name = name});
}

/* Process 0 would be the kernel's idle task, so a rank's pid is one more than its number. */
static uint64_t shelf_track(struct weir_timeline *timeline, uint32_t rank, enum weir_shelf shelf)
{
    struct process *process = &timeline->processes[rank];
    if (!process->track) {
        g_autofree char *name = weir_rank_title(timeline->trace, rank);
        process->track = describe(timeline, (struct weir_track){.name = name, .pid = rank + 1});
        process->spare_tracks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    }
    if (!process->shelves[shelf])
        process->shelves[shelf] =
            describe(timeline, (struct weir_track){0, process->track, shelf_names[shelf],
                                                   .order = (int32_t)shelf});
    return process->shelves[shelf];
}

/* Perfetto shows tracks of one name as one, with their slices stacked. */
static uint64_t operation_track(struct weir_timeline *timeline, uint32_t rank, uint64_t shelf)
{
    GArray *spare = timeline->processes[rank].spare_tracks;
    if (!spare->len)
        return describe(timeline, (struct weir_track){0, shelf, "waiting"});
    uint64_t track = g_array_index(spare, uint64_t, spare->len - 1);
    g_array_set_size(spare, spare->len - 1);
    return track;
}

static uint64_t track_of(struct weir_timeline *timeline, struct row *row)
{
    const struct weir_subject *subject = &row->subject;
    if (row->track)
        return row->track;
    uint64_t shelf = shelf_track(timeline, subject->rank, row->shelf);
    if (row->shelf == WEIR_SHELF_PROGRAM || row->shelf == WEIR_SHELF_HANDLERS)
        return row->track = shelf;
    if (row->shelf == WEIR_SHELF_OPERATIONS)
        return row->track = operation_track(timeline, subject->rank, shelf);
    g_autofree char *name = weir_subject_title(timeline->trace, subject);
    bool counter = row->shelf == WEIR_SHELF_LEDGERS;
    return row->track = describe(
               timeline,
               (struct weir_track){0, shelf, name, .order = subject->which, .counter = counter,
                                   .in_bytes = subject->which == WEIR_LEDGER_PINNED_BYTES ||
                                               subject->which == WEIR_LEDGER_OVERFLOW_BYTES});
}

static void put_on_row(struct weir_timeline *timeline, struct row *row,
                       struct weir_track_event event)
{
    if (!timeline->started)
        return;
    event.track = track_of(timeline, row);
    weir_track_put(timeline->bytes, &event);
}

static int oldest_first(gconstpointer left, gconstpointer right)
{
    const struct row *a = left, *b = right;
    if (a->subject.rank != b->subject.rank)
        return a->subject.rank < b->subject.rank ? -1 : 1;
    return (a->seq > b->seq) - (a->seq < b->seq);
}

void weir_timeline_start(struct weir_timeline *timeline, uint64_t t)
{
    if (timeline->started)
        return;
    timeline->started = true;
    GList *rows = g_list_sort(g_hash_table_get_keys(timeline->rows), oldest_first);
    for (const GList *link = rows; link; link = link->next) {
        struct row *row = link->data;
        if (row->shelf == WEIR_SHELF_LEDGERS)
            put_on_row(timeline, row,
                       (struct weir_track_event){WEIR_COUNTER, .t = t, .value = row->value});
        else if (row->slice)
            put_on_row(timeline, row,
                       (struct weir_track_event){WEIR_SLICE_BEGIN, .t = t, .name = row->slice,
                                                 .seq = row->seq});
    }
    g_list_free(rows);
}

void weir_timeline_put(struct weir_timeline *timeline, uint32_t rank, enum weir_shelf shelf,
                       struct weir_track_event event)
{
    if (!timeline->started)
        return;
    event.track = shelf_track(timeline, rank, shelf);
    weir_track_put(timeline->bytes, &event);
}

static struct row *row_of(struct weir_timeline *timeline, const struct weir_record *record,
                          enum weir_shelf shelf)
{
    struct weir_subject subject = weir_subject_of(record);
    struct row *row = weir_subjects_find(timeline->rows, &subject, sizeof *row);
    row->shelf = shelf;
    row->seq = record->seq;
    return row;
}

void weir_timeline_slice(struct weir_timeline *timeline, const struct weir_record *record,
                         enum weir_shelf shelf, struct weir_track_event slice)
{
    struct row *row = row_of(timeline, record, shelf);
    if (row->slice && g_strcmp0(row->slice, slice.name) == 0)
        return;
    if (row->slice)
        put_on_row(timeline, row, (struct weir_track_event){WEIR_SLICE_END, .t = slice.t});
    g_free(row->slice);
    row->slice = g_strdup(slice.name);
    slice.type = WEIR_SLICE_BEGIN;
    if (slice.name) {
        put_on_row(timeline, row, slice);
    } else if (shelf == WEIR_SHELF_OPERATIONS) {
        if (row->track)
            g_array_append_val(timeline->processes[record->rank].spare_tracks, row->track);
        g_hash_table_remove(timeline->rows, row);
    }
}

void weir_timeline_count(struct weir_timeline *timeline, const struct weir_record *credit)
{
    struct row *row = row_of(timeline, credit, WEIR_SHELF_LEDGERS);
    row->value = credit->credit.value;
    put_on_row(timeline, row,
               (struct weir_track_event){WEIR_COUNTER, .t = credit->t, .value = row->value});
}
