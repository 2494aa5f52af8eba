/* Nearly every run is good, and a trace file costs more than the run itself. So a run is first only
 * watched. Since it is deterministic, it can be run again for the doctor if it looks wrong. */
#include "explore/attempt.h"

#include <sys/time.h>
#include <unistd.h>

#include "scenario/run.h"

struct listeners {
    struct weir_witness witness;
    const struct weir_bench *bench;
};

static void hear(void *user, const struct weir_record *record, const void *extra)
{
    struct listeners *listeners = user;
    weir_witness_hear(&listeners->witness, record, extra);
    if (listeners->bench->tap)
        listeners->bench->tap(listeners->bench->tap_user, record, extra);
}

static enum weir_status prepare(const struct weir_bench *bench, enum weir_scrutiny scrutiny,
                                struct weir_launch_plan *plan, struct weir_error *error)
{
    plan->notes = NULL;
    plan->stall_ns = bench->stall_ns;
    plan->chooser = bench->chooser;
    plan->settings.nic = WEIR_NIC_SIM;
    if (scrutiny == WEIR_GLANCE) {
        plan->settings.trace = WEIR_TRACE_OFF;
        return WEIR_OK;
    }
    if (plan->settings.trace == WEIR_TRACE_OFF)
        plan->settings.trace = WEIR_TRACE_FULL;
    g_autofree char *path = g_strdup_printf("%s/%d.trace", bench->folder, getpid());
    return weir_settings_set(&plan->settings, "trace_dir", path, error);
}

/* SIGPROF ends the process. 0 stops the timer. */
static void limit_time(const struct weir_bench *bench, uint64_t limit_ns)
{
    uint64_t us = (limit_ns + WEIR_US - 1) / WEIR_US;
    struct itimerval timer = {
        .it_value = {(time_t)(us / G_USEC_PER_SEC), (suseconds_t)(us % G_USEC_PER_SEC)}};
    if (bench->in_child)
        setitimer(ITIMER_PROF, &timer, NULL);
}

static void take_verdict(const struct weir_witness *witness, const struct weir_verdict *verdict,
                         struct weir_result *result)
{
    bool agrees = witness->troubled ? verdict->kind == WEIR_VERDICT_FAILED ||
                                          verdict->cause == WEIR_CAUSE_PEER_GONE
                                    : verdict->kind == WEIR_VERDICT_OK;
    if (result->symptom == WEIR_SYMPTOM_NONE && !agrees)
        result->symptom = WEIR_SYMPTOM_ALARM;
    result->verdict = (struct weir_expectation){verdict->kind, verdict->cause};
    g_strlcpy(result->summary, verdict->summary->str, sizeof result->summary);
}

static enum weir_status run(const struct weir_bench *bench, const struct weir_scenario *scenario,
                            struct weir_launch_plan *plan, struct weir_result *result,
                            struct weir_error *error)
{
    struct listeners listeners = {.bench = bench};
    struct weir_outcome outcome;
    plan->tap = hear;
    plan->tap_user = &listeners;
    weir_witness_begin(&listeners.witness, plan);
    limit_time(bench, bench->patience_ns);
    enum weir_status status = weir_scenario_run(scenario, plan, &outcome, error);
    limit_time(bench, 0);
    weir_witness_end(&listeners.witness);
    plan->tap_user = NULL;
    if (status != WEIR_OK)
        return status;
    *result = (struct weir_result){
        listeners.witness.symptom, {WEIR_VERDICT_UNKNOWN}, .reach = listeners.witness.reach};
    if (outcome.trace_path)
        take_verdict(&listeners.witness, outcome.verdict, result);
    weir_outcome_clear(&outcome);
    return WEIR_OK;
}

enum weir_status weir_attempt(const struct weir_bench *bench, const struct weir_scenario *scenario,
                              enum weir_scrutiny scrutiny, struct weir_result *result,
                              struct weir_error *error)
{
    struct weir_launch_plan plan;
    weir_launch_plan_init(&plan);
    enum weir_status status = weir_scenario_configure(scenario, &plan, error);
    if (status == WEIR_OK)
        status = prepare(bench, scrutiny, &plan, error);
    if (status == WEIR_OK)
        status = run(bench, scenario, &plan, result, error);
    weir_launch_plan_clear(&plan);
    return status;
}

bool weir_results_alike(const struct weir_result *a, const struct weir_result *b)
{
    return a->symptom == b->symptom && a->verdict.verdict == b->verdict.verdict &&
           a->verdict.cause == b->verdict.cause;
}
