#include "mpirun/mpirun.h"

#include "backends/open.h"
#include "base/units.h"
#include "console/cli.h"
#include "console/program.h"
#include "mpirun/flags.h"

#define USUAL_STALL_NS (2 * WEIR_SECOND)
/* mpirun takes two seconds to end its ranks, and only it can reach those on other hosts. */
#define TERM_GRACE_NS (15 * WEIR_SECOND)

static bool is_stuck(const struct weir_verdict *verdict)
{
    return verdict->kind == WEIR_VERDICT_DEADLOCK || verdict->kind == WEIR_VERDICT_STALLED;
}

/* An MPI rank may leave messages waiting for as long as it computes. */
static bool is_hung(const struct weir_verdict *verdict)
{
    return is_stuck(verdict) && verdict->cause != WEIR_CAUSE_NO_PROGRESS;
}

/* Once here is clearer than once from every rank, followed by Open MPI's guess at what it means. */
static enum weir_status check(const struct weir_exec_plan *plan, char **arguments,
                              struct weir_error *error)
{
    struct weir_settings resolved = plan->settings;
    bool simulated = resolved.nic == WEIR_NIC_SIM;
    if (!simulated && (plan->faults || plan->roce))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "--fault and --roce need --nic sim");
    enum weir_status status = weir_mpirun_check_arguments(arguments, error);
    if (status == WEIR_OK)
        status = weir_settings_resolve(&resolved, 2, error);
    if (status != WEIR_OK || simulated || weir_mpirun_names_hosts(arguments))
        return status;
    return weir_world_check(&resolved, &(struct weir_job){.ranks = 1}, error);
}

static void complete(struct weir_exec_plan *plan)
{
    plan->records_itself = true;
    plan->device = plan->settings.nic == WEIR_NIC_SIM ? WEIR_EXEC_SIMULATED : WEIR_EXEC_UNTOUCHED;
    plan->term_grace_ns = TERM_GRACE_NS;
    plan->is_stall = plan->expected.cause == WEIR_CAUSE_NO_PROGRESS ? is_stuck : is_hung;
    if (plan->settings.trace == WEIR_TRACE_OFF)
        return;
    if (!plan->stall_ns)
        plan->stall_ns = USUAL_STALL_NS;
    if (!*plan->settings.trace_dir)
        weir_settings_set(&plan->settings, "trace_dir", "run.trace", NULL);
}

static enum weir_status tell_ranks(const struct weir_exec_plan *plan, GPtrArray *variables,
                                   struct weir_error *error)
{
    struct weir_settings theirs = plan->settings;
    if (theirs.nic == WEIR_NIC_SIM) /* To the ranks, the simulated NIC is a verbs device. */
        theirs.nic = WEIR_NIC_VERBS;
    if (*theirs.trace_dir && !g_path_is_absolute(theirs.trace_dir)) {
        g_autofree char *here = g_get_current_dir();
        g_autofree char *absolute = g_build_filename(here, theirs.trace_dir, NULL);
        if (weir_settings_set(&theirs, "trace_dir", absolute, error) != WEIR_OK)
            return WEIR_ERR_INVALID;
    }
    return weir_mpirun_set_flags(&theirs, variables, error);
}

/* The supervisor says nothing of a run that went well, and this command always gives a verdict. */
static int report(const struct weir_exec_plan *plan, const struct weir_exec_outcome *outcome)
{
    const struct weir_verdict *verdict = outcome->verdict;
    if (!verdict && outcome->trace_path)
        fprintf(stderr, "%s: no verdict, since no rank recorded anything in %s%s\n",
                g_get_prgname(), outcome->trace_path,
                outcome->status
                    ? ""
                    : "; is the program built with Open MPI, and does it call MPI_Init?");
    if (verdict && verdict->kind == WEIR_VERDICT_UNKNOWN && outcome->status &&
        !outcome->interrupted)
        fprintf(stderr,
                "%s: mpirun ended the job with status %d, and Weir had recorded no failure\n",
                g_get_prgname(), outcome->status);
    if (verdict && !plan->json && !weir_exec_shows_verdict(plan, outcome))
        weir_verdict_print(verdict, outcome->trace_path, stderr);
    int status = weir_exec_report(plan, outcome);
    bool found = verdict && !plan->expects && verdict->kind == WEIR_VERDICT_VIOLATION;
    return !status && found ? WEIR_EXIT_FINDING : status;
}

int weir_mpirun(struct weir_exec_plan *plan, char **arguments)
{
    struct weir_error error;
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    complete(plan);
    if (check(plan, arguments, &error) != WEIR_OK || tell_ranks(plan, variables, &error) != WEIR_OK)
        return weir_cli_fail(&error);
    g_autofree char *mpirun = weir_program_find("mpirun", &error);
    if (!mpirun)
        return weir_cli_fail(&error);
    g_ptr_array_add(variables, NULL);
    plan->variables = (char **)variables->pdata;

    /* By its bare name: given a path, mpirun takes it to be Open MPI's prefix on every host. */
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, "mpirun");
    g_strv_builder_addv(words, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    plan->argv = argv;

    struct weir_exec_outcome outcome;
    int status = weir_exec_run(plan, &outcome, &error) == WEIR_OK ? report(plan, &outcome)
                                                                  : weir_cli_fail(&error);
    weir_exec_outcome_clear(&outcome);
    plan->argv = plan->variables = NULL;
    return status;
}
