/* Opening a trace: finding the files that belong to one job, and saying what is wrong with the
 * rest. Opening fails only if nothing can be read, or if reading would need a newer Weir. */
#include <string.h>

#include "base/units.h"
#include "trace/census.h"
#include "trace/folder.h"
#include "trace/pack.h"
#include "trace/reader.h"

enum {
    MOST_RANGES_NAMED = 8,
    DEEPEST_FOLDER = 3,
};

void weir_trace_complain(struct weir_trace *trace, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(trace->problems, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static enum weir_status add_file(struct weir_trace *trace, const char *path,
                                 struct weir_error *error)
{
    struct weir_source *source = NULL;
    enum weir_status status = weir_source_open(path, trace->texts, &source, error);
    if (status == WEIR_OK)
        g_ptr_array_add(trace->sources, source);
    return status;
}

/* The folders that were gathered from several hosts may simply be put side by side in one. */
static GPtrArray *list_files(const char *path, struct weir_error *error)
{
    GPtrArray *paths = weir_folder_list(path, error);
    for (guint i = 0, depth = 0, level_end = paths ? paths->len : 0; paths && i < paths->len; i++) {
        if (i == level_end) {
            level_end = paths->len;
            depth++;
        }
        bool descends = depth < DEEPEST_FOLDER && g_file_test(paths->pdata[i], G_FILE_TEST_IS_DIR);
        GPtrArray *inner = descends ? weir_folder_list(paths->pdata[i], NULL) : NULL;
        if (inner)
            g_ptr_array_extend_and_steal(paths, inner);
    }
    return paths;
}

static enum weir_status add_folder(struct weir_trace *trace, const char *path,
                                   struct weir_error *error)
{
    g_autoptr(GPtrArray) paths = list_files(path, error);
    if (!paths)
        return WEIR_ERR_INVALID;
    for (guint i = 0; i < paths->len; i++) {
        if (!g_str_has_suffix(paths->pdata[i], WEIR_FILE_SUFFIX))
            continue;
        enum weir_status status = add_file(trace, paths->pdata[i], error);
        if (status == WEIR_ERR_INVALID)
            weir_trace_complain(trace, "%s", error->message);
        else if (status != WEIR_OK)
            return status;
    }
    if (trace->sources->len)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s holds no trace: %s", path,
                     trace->problems->len ? (char *)trace->problems->pdata[0]
                                          : "it has no " WEIR_FILE_SUFFIX " files");
}

static bool same_job(const struct weir_file_header *a, const struct weir_file_header *b)
{
    /* A server and its client are started apart, so verbs programs belong together if gathered. */
    if ((a->flags | b->flags) & WEIR_FILE_VERBS)
        return a->flags & b->flags & WEIR_FILE_VERBS;
    return a->job == b->job && a->ranks == b->ranks &&
           !((a->flags ^ b->flags) & WEIR_FILE_VIRTUAL_TIME);
}

static int compare_newest_first(gconstpointer left, gconstpointer right)
{
    const struct weir_source *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->made_ns < b->made_ns) - (a->made_ns > b->made_ns);
}

static int compare_ranks(gconstpointer left, gconstpointer right)
{
    const struct weir_source *a = *(void *const *)left, *b = *(void *const *)right;
    return (int)a->header.first_rank - (int)b->header.first_rank;
}

static bool claim_ranks(struct weir_trace *trace, const struct weir_source *source)
{
    struct weir_trace_rank *ranks = &trace->rank[source->header.first_rank];
    for (uint32_t i = 0; i < source->header.rank_count; i++) {
        if (ranks[i].present) {
            weir_trace_complain(trace, "%s was left out: another file has rank %u", source->name,
                                source->header.first_rank + i);
            return false;
        }
    }
    for (uint32_t i = 0; i < source->header.rank_count; i++)
        ranks[i].present = true;
    return true;
}

static void keep_newest_job(struct weir_trace *trace)
{
    g_ptr_array_sort(trace->sources, compare_newest_first);
    const struct weir_file_header *newest = &weir_trace_source(trace, 0)->header;
    trace->info.verbs = newest->flags & WEIR_FILE_VERBS;
    g_autofree char *stranger = NULL;
    unsigned strangers = 0;
    for (guint i = 0; i < trace->sources->len;) {
        const struct weir_source *source = weir_trace_source(trace, i);
        bool belongs = same_job(&source->header, newest);
        if (!belongs && !strangers++)
            stranger = g_strdup(source->name);
        if (belongs)
            i++;
        else
            g_ptr_array_remove_index(trace->sources, i);
    }
    if (strangers == 1)
        weir_trace_complain(trace, "%s is from an older job, and was left out", stranger);
    else if (strangers)
        weir_trace_complain(trace, "%s and %u more are from an older job, and were left out",
                            stranger, strangers - 1);
}

static void seat_sources(struct weir_trace *trace)
{
    trace->info.ranks = weir_trace_source(trace, 0)->header.ranks;
    trace->info.rank = trace->rank = g_new0(struct weir_trace_rank, trace->info.ranks);
    for (guint i = 0; i < trace->sources->len;) {
        if (claim_ranks(trace, weir_trace_source(trace, i)))
            i++;
        else
            g_ptr_array_remove_index(trace->sources, i);
    }
    g_ptr_array_sort(trace->sources, compare_ranks);
}

static void name_missing_ranks(struct weir_trace *trace)
{
    g_autoptr(GString) list = g_string_new("");
    uint32_t missing = 0, ranges = 0;
    for (uint32_t rank = 0; rank < trace->info.ranks; rank++) {
        uint32_t first = rank;
        while (rank < trace->info.ranks && !trace->rank[rank].present)
            rank++;
        missing += rank - first;
        if (rank == first || ++ranges > MOST_RANGES_NAMED)
            continue;
        g_string_append_printf(list, "%s%u", list->len ? ", " : "", first);
        if (rank - first > 1)
            g_string_append_printf(list, "-%u", rank - 1);
    }
    if (missing)
        weir_trace_complain(trace, "there is no file for rank%s %s%s", missing > 1 ? "s" : "",
                            list->str, ranges > MOST_RANGES_NAMED ? " and more" : "");
}

static void describe(struct weir_trace *trace)
{
    const struct weir_source *first = weir_trace_source(trace, 0);
    trace->info.protocol_revision = first->header.protocol_revision;
    trace->info.virtual_time = first->header.flags & WEIR_FILE_VIRTUAL_TIME;
    trace->info.blind = first->header.flags & WEIR_FILE_BLIND;
    memcpy(trace->info.sections, first->sections, sizeof first->sections);
    trace->source_of = g_new0(uint32_t, trace->info.ranks);
    for (guint i = 0; i < trace->sources->len; i++) {
        const struct weir_source *source = weir_trace_source(trace, i);
        for (uint32_t rank = source->header.first_rank; weir_source_has_rank(source, rank); rank++)
            trace->source_of[rank] = i;
        if (!trace->dictionary)
            trace->dictionary = weir_dictionary_parse(source->sections[WEIR_SECTION_SCHEMA]);
    }
    if (trace->dictionary)
        return;
    trace->dictionary = weir_dictionary_built_in();
    if (!trace->packed_ranks)
        weir_trace_complain(trace, "the trace's schema is damaged, so this Weir's own is used");
}

/* False if the file does not tie its clock to the calendar. */
static bool time_at_date(const struct weir_source *source, uint64_t wall_ns, uint64_t *t)
{
    const char *clock = strstr(source->sections[WEIR_SECTION_ABOUT], WEIR_ABOUT_CLOCK);
    if ((!clock && !source->census) || wall_ns < source->header.wall_ns)
        return false;
    uint64_t start = source->census ? weir_census_time(source->census, 0)
                                    : g_ascii_strtoull(clock + strlen(WEIR_ABOUT_CLOCK), NULL, 10);
    *t = weir_source_time(source, start + wall_ns - source->header.wall_ns);
    return true;
}

/* A job that has frozen records nothing, so only the reader can tell how long ago that was. */
static void place_present(struct weir_trace *trace, const struct weir_source *source,
                          uint64_t wall_ns)
{
    const struct weir_file_header *header = &source->header;
    uint64_t now = 0, stopped = 0;
    if (source->alive && !trace->info.virtual_time && time_at_date(source, wall_ns, &now))
        trace->info.now = MAX(trace->info.now, now);
    if (!header->stopped_ms)
        return;
    if (trace->info.virtual_time ||
        !time_at_date(source, header->wall_ns + header->stopped_ms * WEIR_MS, &stopped))
        stopped =
            MAX(weir_source_time(source, source->last_t), trace->rank[header->first_rank].polled.t);
    trace->rank[header->first_rank].stopped_t = MAX(stopped, 1);
}

static void place_polls(struct weir_trace *trace, const struct weir_source *source)
{
    for (uint32_t i = 0; i < source->header.rank_count; i++) {
        struct weir_polled polled = source->polled[i];
        if (polled.t || polled.seq)
            polled.t = weir_source_time(
                source, source->census ? weir_census_time(source->census, polled.t) : polled.t);
        trace->rank[source->header.first_rank + i].polled = polled;
    }
}

static enum weir_status load(struct weir_trace *trace, const char *path, struct weir_error *error)
{
    enum weir_status status = g_file_test(path, G_FILE_TEST_IS_DIR) ? add_folder(trace, path, error)
                              : weir_pack_is_one(path) ? weir_pack_load(trace, path, error)
                                                       : add_file(trace, path, error);
    if (status != WEIR_OK)
        return status;
    keep_newest_job(trace);
    /* All at once, before the slow part, so that a running job's files end close together. */
    for (guint i = 0; i < trace->sources->len && status == WEIR_OK && !trace->packed_ranks; i++)
        status = weir_source_snapshot(weir_trace_source(trace, i), &trace->spool, error);
    if (status != WEIR_OK)
        return status;
    for (guint i = 0; i < trace->sources->len && trace->info.verbs; i++)
        weir_census_take(trace, weir_trace_source(trace, i));
    if (trace->info.verbs && !trace->packed_ranks)
        weir_roster_give_ranks(trace);
    seat_sources(trace);
    describe(trace);
    (trace->packed_ranks ? weir_pack_restore_ranks : name_missing_ranks)(trace);
    if (trace->info.verbs) {
        weir_roster_finish(trace);
        weir_pair_queues(trace);
        weir_merge_declared(trace);
    }
    return WEIR_OK;
}

enum weir_status weir_trace_open(const char *path, struct weir_trace **opened,
                                 struct weir_error *error)
{
    struct weir_trace *trace = g_new0(struct weir_trace, 1);
    trace->sources = g_ptr_array_new_with_free_func((GDestroyNotify)weir_source_free);
    trace->problems = g_ptr_array_new_with_free_func(g_free);
    trace->channels = weir_channels_new();
    trace->texts = g_string_chunk_new(4096);
    trace->spool.fd = -1;
    *opened = NULL;

    struct weir_error why;
    uint64_t wall_ns = (uint64_t)g_get_real_time() * 1000;
    enum weir_status status = load(trace, path, &why);
    if (status != WEIR_OK) {
        weir_trace_close(trace);
        status = status == WEIR_ERR_UNSUPPORTED ? WEIR_ERR_INVALID : status;
        return WEIR_FAIL(error, status, "%s", why.message);
    }
    for (guint i = 0; i < trace->sources->len; i++)
        weir_trace_survey(trace, weir_trace_source(trace, i));
    weir_trace_set_clocks(trace);
    for (guint i = 0; i < trace->sources->len; i++) {
        place_polls(trace, weir_trace_source(trace, i));
        place_present(trace, weir_trace_source(trace, i), wall_ns);
    }
    g_ptr_array_add(trace->problems, NULL);
    trace->info.problems = (const char *const *)trace->problems->pdata;
    *opened = trace;
    return WEIR_OK;
}

void weir_trace_close(struct weir_trace *trace)
{
    if (!trace)
        return;
    g_ptr_array_unref(trace->sources);
    g_ptr_array_unref(trace->problems);
    g_hash_table_unref(trace->channels);
    g_clear_pointer(&trace->queues, g_ptr_array_unref);
    g_clear_pointer(&trace->qps_by_number, g_hash_table_unref);
    g_string_chunk_free(trace->texts);
    g_clear_pointer(&trace->packed_ranks, g_byte_array_unref);
    weir_dictionary_free(trace->dictionary);
    weir_spool_close(&trace->spool);
    g_free(trace->source_of);
    g_free(trace->rank);
    g_free(trace);
}

const struct weir_trace_info *weir_trace_info(const struct weir_trace *trace)
{
    return &trace->info;
}

const struct weir_dictionary *weir_trace_dictionary(const struct weir_trace *trace)
{
    return trace->dictionary;
}

const char *weir_trace_settings(const struct weir_trace *trace, uint32_t rank)
{
    if (rank >= trace->info.ranks || !trace->rank[rank].present)
        return "";
    return weir_trace_source(trace, trace->source_of[rank])->sections[WEIR_SECTION_SETTINGS];
}
