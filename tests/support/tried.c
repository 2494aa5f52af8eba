#include "support/tried.h"

#include <glib/gstdio.h>
#include <inttypes.h>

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
    const struct weir_trace_info *info = weir_trace_info(tried->trace);
    g_autofree char *name = g_strdup_printf("seed %" PRIu64 "\n%s", tried->outcome.seed,
                                            info->sections[WEIR_SECTION_SCENARIO]);
    g_assert_cmpuint(trace_check_replay(tried->trace, name), ==, info->ranks);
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
