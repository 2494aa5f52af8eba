/* weir_launch(): the whole of main() for a C program with several ranks. */
#include <weir/launch.h>

#include "launch/options.h"

static enum weir_status plan_program(const struct weir_program *program,
                                     struct weir_launch_plan *plan, struct weir_error *error)
{
    if (!program || program->size < sizeof *program || !program->rank_main || program->ranks < 1 ||
        program->ranks > WEIR_MAX_RANKS)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "weir_launch needs WEIR_ARGS(weir_program, ...), with a rank_main and "
                         "from 1 to %d ranks",
                         WEIR_MAX_RANKS);
    plan->ranks = (uint32_t)program->ranks;
    plan->rank_main = program->rank_main;
    plan->user = program->user;
    g_auto(GStrv) defaults = g_strsplit(program->settings ? program->settings : "", " ", -1);
    for (char **text = defaults; *text; text++)
        if (**text && weir_settings_assign(&plan->settings, *text, error) != WEIR_OK)
            return WEIR_ERR_INVALID;
    return weir_settings_read_environment(&plan->settings, error);
}

static int launch(const struct weir_program *program, const struct weir_launch_options *options)
{
    struct weir_launch_plan plan;
    struct weir_outcome outcome;
    struct weir_error error;
    weir_launch_plan_init(&plan);
    bool ran = plan_program(program, &plan, &error) == WEIR_OK &&
               weir_launch_options_apply(options, &plan, &error) == WEIR_OK &&
               weir_launch_run(&plan, &outcome, &error) == WEIR_OK;
    weir_launch_plan_clear(&plan);
    if (!ran)
        return weir_cli_fail(&error);
    int status = weir_outcome_report(&outcome, options->json);
    weir_outcome_clear(&outcome);
    return status;
}

int weir_launch(int argc, char **argv, const struct weir_program *program)
{
    const struct weir_usage usage = {
        "", "Run this program's ranks, record them and print the verdict."};
    struct weir_launch_options options;
    int status = weir_launch_options_parse(&options, &usage, &argc, &argv)
                     ? launch(program, &options)
                     : WEIR_EXIT_USAGE;
    weir_launch_options_clear(&options);
    return status;
}
