/* weir run: runs a scenario, records it and prints the verdict. */
#include "scenario/run.h"
#include "cli/commands.h"
#include "launch/options.h"

static int run(const char *source, const struct weir_launch_options *options)
{
    struct weir_error error;
    struct weir_scenario *scenario = weir_scenario_load(source, &error);
    if (!scenario)
        return weir_cli_fail(&error);
    struct weir_launch_plan plan;
    struct weir_outcome outcome;
    weir_launch_plan_init(&plan);
    bool ran = weir_settings_read_environment(&plan.settings, &error) == WEIR_OK &&
               weir_scenario_configure(scenario, &plan, &error) == WEIR_OK &&
               weir_launch_options_apply(options, &plan, &error) == WEIR_OK &&
               weir_scenario_run(scenario, &plan, &outcome, &error) == WEIR_OK;
    weir_launch_plan_clear(&plan);
    weir_scenario_free(scenario);
    if (!ran)
        return weir_cli_fail(&error);
    int status = weir_outcome_report(&outcome, options->json);
    weir_outcome_clear(&outcome);
    return status;
}

int weir_command_run(int argc, char **argv)
{
    g_autoptr(GString) summary = g_string_new(
        "Run a scenario, record it and print the verdict.\nSCENARIO is a file, or one of these:");
    for (const struct weir_bundled *row = weir_bundled_scenarios; row->name; row++)
        g_string_append_printf(summary, "\n  %s", row->name);
    const struct weir_usage usage = {"SCENARIO", summary->str, 1, 1};
    struct weir_launch_options options;
    int status = weir_launch_options_parse(&options, &usage, &argc, &argv) ? run(argv[1], &options)
                                                                           : WEIR_EXIT_USAGE;
    weir_launch_options_clear(&options);
    return status;
}
