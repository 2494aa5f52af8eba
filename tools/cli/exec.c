/* weir exec: runs verbs programs on the simulated NIC, or records them on a real one. */
#include "cli/commands.h"
#include "exec/options.h"
#include "exec/schedule.h"

static enum weir_status choose_command(struct weir_exec_plan *plan, char **argv,
                                       struct weir_error *error)
{
    plan->argv = *argv || !plan->schedule ? argv : plan->schedule->command;
    if (!plan->argv || !*plan->argv)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "name a program, as in 'weir exec -- ibv_devinfo'");
    if (!*argv) {
        g_autofree char *line = g_strjoinv(" ", plan->argv);
        fprintf(stderr, "%s: running the schedule's command: %s\n", g_get_prgname(), line);
    }
    return WEIR_OK;
}

static int execute(const struct weir_exec_options *options, char **argv)
{
    struct weir_exec_plan plan;
    struct weir_exec_outcome outcome = {0};
    struct weir_error error;
    weir_exec_plan_init(&plan);
    bool ran = weir_exec_options_apply(options, &plan, &error) == WEIR_OK &&
               choose_command(&plan, argv, &error) == WEIR_OK &&
               weir_exec_run(&plan, &outcome, &error) == WEIR_OK;
    int status = ran ? weir_exec_report(&plan, &outcome) : weir_cli_fail(&error);
    weir_exec_outcome_clear(&outcome);
    weir_exec_plan_clear(&plan);
    return status;
}

int weir_command_exec(int argc, char **argv)
{
    const struct weir_usage usage = {
        "-- PROGRAM [ARGUMENT...]",
        "Run a verbs program and all its descendants on the simulated device weir0, and record "
        "them.",
        0, -1};
    struct weir_exec_options options;
    int status = weir_exec_options_parse(&options, &usage, &argc, &argv)
                     ? execute(&options, argv + 1)
                     : WEIR_EXIT_USAGE;
    weir_exec_options_clear(&options);
    return status;
}
