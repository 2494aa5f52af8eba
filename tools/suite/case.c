/* One scenario of a suite. It runs in a child, so that a crash costs one result and not all. */
#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "console/program.h"
#include "scenario/run.h"
#include "suite/suite.h"
#include "trace/trace.h"

/* The files through which the child answers. */
enum {
    OUTPUT,
    COMPLAINTS,
    RECORD,
    ANSWERS
};

bool weir_case_run_here(const char *source, const struct weir_launch_options *options,
                        struct weir_outcome *outcome, struct weir_error *error)
{
    struct weir_scenario *scenario = weir_scenario_load(source, error);
    if (!scenario)
        return false;
    struct weir_launch_plan plan;
    weir_launch_plan_init(&plan);
    bool ran = weir_settings_read_environment(&plan.settings, error) == WEIR_OK &&
               weir_scenario_configure(scenario, &plan, error) == WEIR_OK &&
               weir_launch_options_apply(options, &plan, error) == WEIR_OK &&
               weir_scenario_run(scenario, &plan, outcome, error) == WEIR_OK;
    weir_launch_plan_clear(&plan);
    weir_scenario_free(scenario);
    return ran;
}

/* Preparing a folder empties it, and refuses if it holds anything but a trace. */
static void drop_trace(struct weir_outcome *outcome)
{
    struct weir_error ignored;
    if (outcome->trace_path &&
        weir_trace_folder_prepare(outcome->trace_path, &ignored) == WEIR_OK &&
        rmdir(outcome->trace_path) == 0)
        g_clear_pointer(&outcome->trace_path, g_free);
}

static int run_as_child(const struct weir_case *test, struct weir_launch_options options,
                        const int *answers)
{
    struct weir_outcome outcome;
    struct weir_error error;
    dup2(answers[OUTPUT], STDOUT_FILENO);
    dup2(answers[COMPLAINTS], STDERR_FILENO);
    options.output = test->trace_path;
    if (!weir_case_run_here(test->source, &options, &outcome, &error))
        return weir_cli_fail(&error);
    if (!outcome.signal && weir_outcome_as_expected(&outcome))
        drop_trace(&outcome);
    int status = weir_outcome_report(&outcome, false);
    if (outcome.verdict) {
        json_object *record = weir_outcome_json(&outcome);
        json_object_to_fd(answers[RECORD], record, JSON_C_TO_STRING_PLAIN);
        json_object_put(record);
    }
    weir_outcome_clear(&outcome);
    return status;
}

/* Passes an interruption on, so that the child can end its ranks and leave a readable trace. */
static int await(pid_t child, const sigset_t *signals, int *wait_status)
{
    int interruption = 0;
    while (waitpid(child, wait_status, WNOHANG) == 0) {
        int number = sigwaitinfo(signals, NULL);
        if (number > 0 && number != SIGCHLD) {
            kill(child, interruption ? SIGKILL : number);
            interruption = number;
        }
    }
    return interruption;
}

static char *read_answer(int fd)
{
    g_autoptr(GBytes) bytes = weir_memory_file_read(fd);
    gsize size = 0;
    const char *text = g_bytes_get_data(bytes, &size);
    return size ? g_utf8_make_valid(text, (gssize)size) : g_strdup("");
}

/* The last thing that the child said, without the command's name. */
static char *last_complaint(const struct weir_case *test)
{
    g_autofree char *prefix = g_strconcat(g_get_prgname(), ": ", NULL);
    const char *last = g_strrstr(test->complaints, prefix);
    return last ? g_strchomp(g_strdup(last + strlen(prefix)))
                : g_strdup_printf("it ended with status %d", test->status);
}

static const char *recorded(const struct weir_case *test, const char *key)
{
    return json_object_get_string(json_object_object_get(test->record, key));
}

static void judge(struct weir_case *test, int wait_status, int interruption)
{
    test->status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : WEIR_EXIT_FINDING;
    test->result = WEIR_CASE_ERROR;
    bool unexpected = test->record &&
                      !json_object_get_boolean(json_object_object_get(test->record, "as_expected"));
    if (test->status == WEIR_EXIT_OK) {
        test->result = WEIR_CASE_PASSED;
    } else if (test->status == WEIR_EXIT_FINDING && unexpected) {
        g_autofree char *verdict =
            g_strjoin(" ", recorded(test, "verdict"), recorded(test, "cause"), NULL);
        test->result = WEIR_CASE_FAILED;
        test->message =
            g_strdup_printf("expected '%s', but got '%s'", recorded(test, "expected"), verdict);
    } else if (interruption) {
        test->message = g_strdup("interrupted");
    } else if (WIFSIGNALED(wait_status)) {
        test->message = g_strdup_printf("it died: %s", strsignal(WTERMSIG(wait_status)));
    } else {
        test->message = last_complaint(test);
    }
    /* After a refusal, whatever is at that path is not from this run. */
    bool kept = test->record ? recorded(test, "trace") != NULL
                             : (interruption || WIFSIGNALED(wait_status)) &&
                                   g_file_test(test->trace_path, G_FILE_TEST_IS_DIR);
    if (!kept)
        g_clear_pointer(&test->trace_path, g_free);
}

static pid_t start(struct weir_case *test, const struct weir_launch_options *options, int *answers,
                   struct weir_error *error)
{
    for (int i = 0; i < ANSWERS; i++)
        if ((answers[i] = weir_memory_file_new("", 0, error)) < 0)
            return -1;
    fflush(NULL);
    pid_t child = weir_program_fork();
    if (child == 0)
        exit(run_as_child(test, *options, answers));
    if (child < 0)
        weir_error_set(error, WEIR_ERR_SYSTEM, "cannot start a process: %s", strerror(errno));
    return child;
}

int weir_case_run(struct weir_case *test, const struct weir_launch_options *options,
                  const sigset_t *signals)
{
    int answers[ANSWERS] = {-1, -1, -1}, wait_status = 0, interruption = 0;
    struct weir_error error;
    gint64 started = g_get_monotonic_time();
    pid_t child = start(test, options, answers, &error);
    if (child > 0) {
        interruption = await(child, signals, &wait_status);
        g_autofree char *record = read_answer(answers[RECORD]);
        test->record = json_tokener_parse(record);
        test->output = read_answer(answers[OUTPUT]);
        test->complaints = read_answer(answers[COMPLAINTS]);
    } else {
        wait_status = W_EXITCODE(WEIR_EXIT_MACHINE, 0);
        test->output = g_strdup("");
        test->complaints = g_strdup_printf("%s: %s\n", g_get_prgname(), error.message);
    }
    test->seconds = (double)(g_get_monotonic_time() - started) / G_USEC_PER_SEC;
    judge(test, wait_status, interruption);
    for (int i = 0; i < ANSWERS && answers[i] >= 0; i++)
        close(answers[i]);
    return interruption;
}

void weir_case_clear(struct weir_case *test)
{
    json_object_put(test->record);
    g_free(test->trace_path);
    g_free(test->message);
    g_free(test->output);
    g_free(test->complaints);
}
