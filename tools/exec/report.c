/* How a supervised run is told. Standard output is the command's, so words go to standard error,
 * and a run that went well gets none. */
#include <signal.h>

#include "console/cli.h"
#include "console/json.h"
#include "exec/exec.h"

/* On a shared fabric the others may be running yet. */
static bool is_well(const struct weir_verdict *verdict)
{
    return verdict->kind == WEIR_VERDICT_OK || verdict->kind == WEIR_VERDICT_RUNNING;
}

static bool as_expected(const struct weir_exec_plan *plan, const struct weir_exec_outcome *outcome)
{
    const struct weir_expectation *expected = &plan->expected;
    const struct weir_verdict *verdict = outcome->verdict;
    if (!verdict)
        return false;
    if (!plan->any_verdict && expected->verdict == WEIR_VERDICT_OK)
        return is_well(verdict);
    return (plan->any_verdict || verdict->kind == expected->verdict) &&
           (expected->cause == WEIR_CAUSE_NONE || verdict->cause == expected->cause);
}

/* A program that succeeds may have provoked its errors on purpose, as a test does. */
bool weir_exec_shows_verdict(const struct weir_exec_plan *plan,
                             const struct weir_exec_outcome *outcome)
{
    const struct weir_verdict *verdict = outcome->verdict;
    if (!verdict)
        return false;
    if (outcome->stalled || (plan->expects && !as_expected(plan, outcome)))
        return true;
    if (is_well(verdict))
        return false;
    return plan->expects || outcome->status != 0 ||
           (!plan->quiet &&
            (verdict->kind == WEIR_VERDICT_VIOLATION || verdict->kind == WEIR_VERDICT_DEADLOCK));
}

static char *expectation_text(const struct weir_exec_plan *plan)
{
    return plan->any_verdict ? g_strdup(weir_words_name(&weir_cause_words, plan->expected.cause))
                             : weir_expectation_text(&plan->expected);
}

static int exit_status(const struct weir_exec_plan *plan, const struct weir_exec_outcome *outcome)
{
    if (outcome->limit.status != WEIR_OK && (outcome->status || outcome->stalled))
        return WEIR_EXIT_MACHINE;
    if (outcome->strayed || (plan->require_device && !outcome->opened && !outcome->status))
        return WEIR_EXIT_FINDING;
    if (!plan->expects)
        return outcome->stalled ? WEIR_EXIT_FINDING : outcome->status;
    if (!as_expected(plan, outcome))
        return WEIR_EXIT_FINDING;
    return is_well(outcome->verdict) ? outcome->status : WEIR_EXIT_OK;
}

static json_object *verdict_json(const struct weir_exec_outcome *outcome)
{
    if (outcome->verdict)
        return weir_verdict_json(outcome->verdict);
    struct weir_verdict *none = weir_verdict_new(WEIR_VERDICT_UNKNOWN, WEIR_CAUSE_NONE);
    g_string_assign(none->summary, "Nothing was recorded.");
    json_object *object = weir_verdict_json(none);
    weir_verdict_free(none);
    return object;
}

static void print_json(const struct weir_exec_plan *plan, const struct weir_exec_outcome *outcome)
{
    json_object *object = verdict_json(outcome);
    g_autofree char *expected = plan->expects ? expectation_text(plan) : NULL;
    weir_json_add_number(object, "status", outcome->status);
    weir_json_add_flag(object, "stalled", outcome->stalled);
    weir_json_add_flag(object, "device_opened", outcome->opened);
    weir_json_add_count(object, "time_ns", outcome->time_ns);
    weir_json_add_count(object, "seed", plan->seed);
    weir_json_add_text(object, "expected", expected);
    weir_json_add(object, "as_expected",
                  expected ? json_object_new_boolean(as_expected(plan, outcome)) : NULL);
    weir_json_add(object, "unfired_faults", weir_json_texts(outcome->unfired));
    weir_json_add_text(object, "strayed", outcome->strayed);
    weir_json_add_text(object, "trace", outcome->trace_path);
    weir_json_print(object);
}

/* The commonest first mistake is a server and a client in two terminals, each on its own fabric. */
static bool lacked_a_peer(const struct weir_exec_outcome *outcome)
{
    enum weir_cause cause = outcome->verdict->cause;
    return outcome->alone && (cause == WEIR_CAUSE_NOT_CONNECTED || cause == WEIR_CAUSE_PEER_GONE ||
                              (cause == WEIR_CAUSE_NONE && outcome->stalled));
}

static void print_text(const struct weir_exec_plan *plan, const struct weir_exec_outcome *outcome)
{
    if (weir_exec_shows_verdict(plan, outcome) && !outcome->told) {
        if (outcome->stalled)
            fprintf(stderr, "%s: the job had stopped moving, and was ended\n", g_get_prgname());
        weir_verdict_print(outcome->verdict, outcome->trace_path, stderr);
        if (lacked_a_peer(outcome))
            fprintf(stderr,
                    "%s: only one process had the device. If its peer runs under another 'weir "
                    "exec', give both the same --fabric NAME\n",
                    g_get_prgname());
    }
    g_autofree char *expected = expectation_text(plan);
    if (plan->expects && !as_expected(plan, outcome))
        fprintf(stderr, "Not as expected: the verdict should have been '%s'%s.\n", expected,
                outcome->verdict ? "" : ", but nothing was recorded");
    else if (plan->expects && !is_well(outcome->verdict))
        fprintf(stderr, "As expected: '%s'.\n", expected);
}

int weir_exec_report(const struct weir_exec_plan *plan, const struct weir_exec_outcome *outcome)
{
    const char *name = g_get_prgname();
    (plan->json ? print_json : print_text)(plan, outcome);
    weir_warn_of_unfired(outcome->unfired);
    if (outcome->strayed)
        fprintf(stderr, "%s: the run strayed from its schedule: %s\n", name, outcome->strayed);
    if (plan->require_device && !outcome->opened)
        fprintf(stderr, "%s: no process opened the device\n", name);
    if (outcome->limit.status != WEIR_OK)
        weir_cli_fail(&outcome->limit);
    /* A shell leaves its script at Ctrl-C only if the command dies of it. */
    if (outcome->interrupted && outcome->signal == SIGINT && !outcome->stalled) {
        fflush(NULL);
        raise(SIGINT);
    }
    return exit_status(plan, outcome);
}
