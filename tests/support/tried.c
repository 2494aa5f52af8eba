#include "support/tried.h"

#include <glib/gstdio.h>
#include <inttypes.h>

#include "replay/replay.h"

struct weir_tried *weir_try(uint64_t seed, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    struct weir_tried *tried = g_new0(struct weir_tried, 1);
    struct weir_error error;
    tried->folder = g_dir_make_tmp("weir-test-XXXXXX", NULL);
    tried->path = g_build_filename(tried->folder, "run.trace", NULL);
    if (weir_scenario_try(&(struct weir_trial){text, seed, tried->path}, &tried->outcome, &error) !=
            WEIR_OK ||
        weir_trace_open(tried->path, &tried->trace, &error) != WEIR_OK)
        g_error("%s, in:\n%s", error.message, text);
    return tried;
}

void weir_tried_free(struct weir_tried *tried)
{
    g_autofree char *file = g_build_filename(tried->path, "sim" WEIR_FILE_SUFFIX, NULL);
    weir_trace_close(tried->trace);
    weir_outcome_clear(&tried->outcome);
    g_assert_cmpint(g_remove(file) + g_remove(tried->path) + g_remove(tried->folder), ==, 0);
    g_free(tried->path);
    g_free(tried->folder);
    g_free(tried);
}

static void print_scenario(const struct weir_tried *tried)
{
    g_printerr("seed %" PRIu64 "\n%s\n", tried->outcome.seed,
               weir_trace_info(tried->trace)->sections[WEIR_SECTION_SCENARIO]);
}

char *weir_verdict_text(const struct weir_verdict *verdict)
{
    return weir_expectation_text(&(struct weir_expectation){verdict->kind, verdict->cause});
}

void weir_tried_expect(const struct weir_tried *tried, const char *verdict)
{
    g_autofree char *got = weir_verdict_text(tried->outcome.verdict);
    if (strcmp(got, verdict) != 0) {
        print_scenario(tried);
        weir_verdict_print(tried->outcome.verdict, NULL, stderr);
    }
    g_assert_cmpstr(got, ==, verdict);
}

void weir_tried_expect_replay(const struct weir_tried *tried)
{
    struct weir_replay replay;
    g_assert_cmpint(weir_replay_run(tried->trace, &replay, NULL), ==, WEIR_OK);
    if (replay.diverged) {
        print_scenario(tried);
        g_error("rank %u #%" PRIu64 " was\n%s\nbut replays as\n%s", replay.rank, replay.seq,
                replay.recorded, replay.replayed);
    }
    g_assert_cmpuint(replay.ranks, ==, weir_trace_info(tried->trace)->ranks);
}

/* The last value of one account or machine, which starts at 0. */
static int64_t *last_of(GHashTable *table, const struct weir_record *record, uint32_t which,
                        uint32_t id, int32_t peer, uint32_t lane)
{
    const uint32_t parts[] = {record->kind, record->rank, which, id, (uint32_t)peer, lane};
    g_autoptr(GBytes) key = g_bytes_new(parts, sizeof parts);
    int64_t *last = g_hash_table_lookup(table, key);
    if (!last)
        g_hash_table_insert(table, g_bytes_ref(key), last = g_new0(int64_t, 1));
    return last;
}

void weir_expect_chains(const struct weir_trace *trace)
{
    g_autoptr(GHashTable) table =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    uint64_t *seqs = g_new0(uint64_t, weir_trace_info(trace)->ranks);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        const struct weir_record *record = &moment->record;
        g_assert_cmpuint(record->seq, ==, ++seqs[record->rank]);
        if (record->kind == WEIR_KIND_CREDIT) {
            int64_t *value = last_of(table, record, record->credit.ledger, record->credit.id,
                                     record->peer, record->credit.lane);
            *value += record->credit.delta;
            g_assert_cmpint(record->credit.value, ==, *value);
        } else if (record->kind == WEIR_KIND_STATE) {
            int64_t *state = last_of(table, record, record->state.machine, record->state.id, 0, 0);
            g_assert_cmpint(record->state.from, ==, *state);
            *state = record->state.to;
        }
    }
    weir_cursor_free(cursor);
    g_free(seqs);
    g_assert_cmpuint(g_hash_table_size(table), >, 0);
}

uint64_t weir_count_records(const struct weir_trace *trace,
                            bool (*test)(const struct weir_record *record))
{
    uint64_t count = 0;
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));)
        count += test(&moment->record);
    weir_cursor_free(cursor);
    return count;
}
