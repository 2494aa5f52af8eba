#include "support/trace_check.h"

#include <glib/gstdio.h>

#include "core/core.h"
#include "replay/replay.h"

static uint64_t edges_taken[WEIR_MACHINE_COUNT]; /* A bit for each. */

struct weir_settings trace_settings(const char *text, uint32_t ranks)
{
    struct weir_settings settings;
    struct weir_error error = {0};
    weir_settings_init(&settings);
    settings.trace = WEIR_TRACE_FULL;
    g_auto(GStrv) assignments = g_strsplit(text, " ", -1);
    for (char **assignment = assignments; *assignment; assignment++)
        if (**assignment)
            weir_settings_assign(&settings, *assignment, &error);
    weir_settings_resolve(&settings, ranks, &error);
    g_assert_cmpstr(error.message, ==, "");
    return settings;
}

char *trace_folder_new(void)
{
    char *folder = g_dir_make_tmp("weir-story-XXXXXX", NULL);
    g_assert_nonnull(folder);
    return folder;
}

struct weir_writer *trace_writer_new(const char *folder, const struct weir_settings *settings,
                                     uint32_t ranks, uint32_t first_rank, uint32_t rank_count)
{
    struct weir_writer_plan plan = {
        settings, weir_machines, folder,     .job = 1,
        ranks,    first_rank,    rank_count, .virtual_time = rank_count == ranks};
    struct weir_writer *writer = NULL;
    struct weir_error error = {0};
    weir_writer_open(&plan, &writer, &error);
    g_assert_cmpstr(error.message, ==, "");
    return writer;
}

/* Takes the key. Everything starts from 0. */
static int64_t *latest(GHashTable *values, char *key)
{
    int64_t *value = g_hash_table_lookup(values, key);
    if (value)
        g_free(key);
    else
        g_hash_table_insert(values, key, value = g_new0(int64_t, 1));
    return value;
}

static void check_state(GHashTable *values, const struct weir_record *record)
{
    const struct weir_state_record *step = &record->state;
    const struct weir_machine *machine = weir_machines[step->machine];
    const struct weir_edge *edge = weir_machine_find(machine, step->from, step->on);
    int64_t *state =
        latest(values, g_strdup_printf("%u %s %u", record->rank, machine->name, step->id));
    g_assert_cmpint(step->from, ==, *state);
    g_assert_nonnull(edge);
    g_assert_cmpint(step->to, ==, edge->to);
    *state = step->to;
    g_assert_cmpuint(machine->edge_count, <=, 64);
    edges_taken[machine->id] |= UINT64_C(1) << (edge - machine->edges);
}

static void check_balance(GHashTable *values, const struct weir_record *record)
{
    const struct weir_credit_record *move = &record->credit;
    int64_t *balance = latest(values, g_strdup_printf("%u %u %u %d %u", record->rank, move->ledger,
                                                      move->id, record->peer, move->lane));
    *balance += move->delta;
    g_assert_cmpint(move->value, ==, *balance);
    g_assert_cmpint(move->value, >=, 0);
}

void trace_check_records(const struct weir_trace *trace)
{
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        g_assert_cmpint(moment->record.kind, !=, WEIR_KIND_IMBALANCE);
        g_assert_cmpuint(moment->record.seq, ==,
                         ++*latest(values, g_strdup_printf("%u", moment->record.rank)));
        if (moment->record.kind == WEIR_KIND_STATE)
            check_state(values, &moment->record);
        else if (moment->record.kind == WEIR_KIND_CREDIT)
            check_balance(values, &moment->record);
    }
    weir_cursor_free(cursor);
    g_assert_cmpuint(g_hash_table_size(values), >, 0);
}

uint32_t trace_check_replay(const struct weir_trace *trace, const char *name)
{
    struct weir_replay replay;
    struct weir_error error = {0};
    weir_replay_run(trace, &replay, &error);
    g_assert_cmpstr(error.message, ==, "");
    if (replay.diverged)
        g_error("%s does not replay: rank %u #%" G_GUINT64_FORMAT " was \"%s\", and is now \"%s\"",
                name, replay.rank, replay.seq, replay.recorded, replay.replayed);
    g_assert_cmpuint(replay.effects, >, 0);
    weir_replay_clear(&replay);
    return replay.ranks;
}

void trace_folder_check(char *folder)
{
    struct weir_trace *trace = NULL;
    struct weir_error error = {0};
    weir_trace_open(folder, &trace, &error);
    g_assert_cmpstr(error.message, ==, "");
    g_assert_cmpstr(weir_trace_info(trace)->problems[0], ==, NULL);
    trace_check_records(trace);
    trace_check_replay(trace, folder);
    weir_trace_close(trace);

    g_assert_cmpint(weir_trace_folder_prepare(folder, NULL), ==, WEIR_OK); /* Empties it. */
    g_assert_cmpint(g_rmdir(folder), ==, 0);
    g_free(folder);
}

bool trace_edge_taken(const struct weir_machine *machine, const struct weir_edge *edge)
{
    return edges_taken[machine->id] >> (edge - machine->edges) & 1;
}
