#include "support/recorded_run.h"

#include <glib/gstdio.h>
#include <inttypes.h>

struct recorded_run *recorded_run_new(uint64_t seed, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    struct recorded_run *run = g_new0(struct recorded_run, 1);
    struct weir_error error;
    run->folder = g_dir_make_tmp("weir-test-XXXXXX", NULL);
    run->path = g_build_filename(run->folder, "run.trace", NULL);
    if (weir_scenario_try(&(struct weir_trial){text, seed, run->path}, &run->outcome, &error) !=
            WEIR_OK ||
        weir_trace_open(run->path, &run->trace, &error) != WEIR_OK)
        g_error("%s, in:\n%s", error.message, text);
    return run;
}

void recorded_run_free(struct recorded_run *run)
{
    g_autofree char *file = g_build_filename(run->path, "sim" WEIR_FILE_SUFFIX, NULL);
    weir_trace_close(run->trace);
    weir_outcome_clear(&run->outcome);
    g_assert_cmpint(g_remove(file) + g_remove(run->path) + g_remove(run->folder), ==, 0);
    g_free(run->path);
    g_free(run->folder);
    g_free(run);
}

static void print_scenario(const struct recorded_run *run)
{
    g_printerr("seed %" PRIu64 "\n%s\n", run->outcome.seed,
               weir_trace_info(run->trace)->sections[WEIR_SECTION_SCENARIO]);
}

char *weir_verdict_text(const struct weir_verdict *verdict)
{
    return weir_expectation_text(&(struct weir_expectation){verdict->kind, verdict->cause});
}

void recorded_run_expect(const struct recorded_run *run, const char *verdict)
{
    g_autofree char *got = weir_verdict_text(run->outcome.verdict);
    if (strcmp(got, verdict) != 0) {
        print_scenario(run);
        weir_verdict_print(run->outcome.verdict, NULL, stderr);
    }
    g_assert_cmpstr(got, ==, verdict);
}

void recorded_run_expect_replay(const struct recorded_run *run)
{
    const struct weir_trace_info *info = weir_trace_info(run->trace);
    g_autofree char *name = g_strdup_printf("seed %" PRIu64 "\n%s", run->outcome.seed,
                                            info->sections[WEIR_SECTION_SCENARIO]);
    g_assert_cmpuint(trace_check_replay(run->trace, name), ==, info->ranks);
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
