/* Runs every scenario, whatever became of those before it, and sums up. */
#include "suite/suite.h"

#include <string.h>
#include <unistd.h>

#include "backends/job/job.h"
#include "console/json.h"
#include "console/program.h"

#define DETAIL_INDENT "        "
#define USUAL_FOLDER "run.traces"

static const char *const result_names[WEIR_CASE_RESULTS] = {
    [WEIR_CASE_SKIPPED] = "skipped",
    [WEIR_CASE_PASSED] = "passed",
    [WEIR_CASE_FAILED] = "failed",
    [WEIR_CASE_ERROR] = "error",
};

/* A mistake in the options is told once, and not as an error of every scenario. */
static enum weir_status check(const struct weir_launch_options *options, const char *junit,
                              struct weir_error *error)
{
    if (weir_job_launched())
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "under mpirun or srun, give one scenario and no --junit");
    struct weir_launch_plan plan;
    weir_launch_plan_init(&plan);
    bool good = weir_settings_read_environment(&plan.settings, error) == WEIR_OK &&
                weir_launch_options_apply(options, &plan, error) == WEIR_OK &&
                (!junit || weir_junit_check(junit, error) == WEIR_OK);
    weir_launch_plan_clear(&plan);
    return good ? WEIR_OK : error->status;
}

/* a/flood.weir and b/flood.weir get flood.trace and flood-2.trace. Letter case does not tell
 * names apart, since it may not where the traces are unpacked. */
static char *name_trace(const char *folder, const char *source, GHashTable *taken)
{
    g_autofree char *stem = g_path_get_basename(source);
    if (g_str_has_suffix(stem, ".weir"))
        *strrchr(stem, '.') = '\0';
    g_autofree char *name = g_strconcat(stem, ".trace", NULL);
    for (unsigned number = 2; !g_hash_table_add(taken, g_ascii_strdown(name, -1)); number++) {
        g_free(name);
        name = g_strdup_printf("%s-%u.trace", stem, number);
    }
    return g_build_filename(folder, name, NULL);
}

/* A CI service ends a job that is late with a signal, and then wants the report most. */
static void block_signals(sigset_t *signals)
{
    static const int interruptions[] = {SIGINT, SIGTERM, SIGHUP};
    signal(SIGCHLD, SIG_DFL); /* Inherited as ignored, it would discard our children's statuses. */
    sigemptyset(signals);
    sigaddset(signals, SIGCHLD);
    for (size_t i = 0; i < WEIR_LEN(interruptions); i++) {
        struct sigaction action;
        if (sigaction(interruptions[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(signals, interruptions[i]);
    }
    sigprocmask(SIG_BLOCK, signals, NULL);
}

static void print_case(const struct weir_case *test)
{
    printf("%-8s%s\n", result_names[test->result], test->source);
    if (test->result != WEIR_CASE_PASSED)
        weir_cli_print_indented(DETAIL_INDENT, test->output);
    weir_cli_print_indented(DETAIL_INDENT, test->complaints);
    if (test->message && !test->record && !strstr(test->complaints, test->message))
        weir_cli_print_indented(DETAIL_INDENT, test->message);
}

static void print_totals(const struct weir_suite *suite, const char *folder)
{
    const size_t *totals = suite->totals;
    bool kept = false;
    for (size_t i = 0; i < suite->count; i++)
        kept = kept || suite->cases[i].trace_path;
    printf("%zu passed, %zu failed", totals[WEIR_CASE_PASSED], totals[WEIR_CASE_FAILED]);
    if (totals[WEIR_CASE_ERROR])
        printf(", %zu with an error", totals[WEIR_CASE_ERROR]);
    if (totals[WEIR_CASE_SKIPPED])
        printf(", %zu skipped", totals[WEIR_CASE_SKIPPED]);
    printf("%s%s\n", kept ? "; traces in " : "", kept ? folder : "");
}

static json_object *suite_json(const struct weir_suite *suite)
{
    json_object *whole = json_object_new_object(), *list = json_object_new_array();
    json_object *totals = json_object_new_object();
    for (size_t i = 0; i < suite->count; i++) {
        const struct weir_case *test = &suite->cases[i];
        json_object *item = json_object_new_object();
        weir_json_add_text(item, "scenario", test->source);
        weir_json_add_text(item, "result", result_names[test->result]);
        weir_json_add_text(item, "message", test->message);
        weir_json_add_text(item, "trace", test->trace_path);
        weir_json_add(item, "run", json_object_get(test->record));
        json_object_array_add(list, item);
    }
    for (size_t i = 0; i < WEIR_CASE_RESULTS; i++)
        weir_json_add_count(totals, result_names[i], suite->totals[i]);
    weir_json_add(whole, "scenarios", list);
    weir_json_add(whole, "totals", totals);
    return whole;
}

static int run_all(struct weir_suite *suite, const struct weir_launch_options *options,
                   const char *folder)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int status = WEIR_EXIT_OK, interruption = 0;
    sigset_t signals;
    block_signals(&signals);
    for (struct weir_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        if (!interruption) {
            test->trace_path = name_trace(folder, test->source, taken);
            interruption = weir_case_run(test, options, &signals);
            status = MAX(status, test->status);
            if (options->json)
                fputs(test->complaints, stderr);
            else
                print_case(test);
        }
        suite->totals[test->result]++;
    }
    return interruption ? WEIR_EXIT_SIGNALLED + interruption : status;
}

int weir_suite_run(char **sources, const struct weir_launch_options *options, const char *junit)
{
    struct weir_error error;
    if (check(options, junit, &error) != WEIR_OK)
        return weir_cli_fail(&error);
    const char *folder = options->output ? options->output : USUAL_FOLDER;
    bool folder_is_ours = !g_file_test(folder, G_FILE_TEST_EXISTS);
    size_t count = g_strv_length(sources);
    struct weir_suite suite = {g_new0(struct weir_case, count), count};
    for (size_t i = 0; i < count; i++)
        suite.cases[i].source = sources[i];

    int status = run_all(&suite, options, folder);
    if (folder_is_ours)
        rmdir(folder); /* It goes only if it is empty. */
    if (options->json)
        weir_json_print(suite_json(&suite));
    else
        print_totals(&suite, folder);
    if (junit && weir_junit_save(junit, &suite, &error) != WEIR_OK) {
        int trouble = weir_cli_fail(&error);
        status = MAX(status, trouble);
    }
    for (size_t i = 0; i < count; i++)
        weir_case_clear(&suite.cases[i]);
    g_free(suite.cases);
    return status;
}
