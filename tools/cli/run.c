/* weir run: runs scenarios, records them and prints the verdicts. */
#include "cli/commands.h"
#include "scenario/scenario.h"
#include "suite/suite.h"

static int run_one(const char *source, const struct weir_launch_options *options)
{
    struct weir_outcome outcome;
    struct weir_error error;
    if (!weir_case_run_here(source, options, &outcome, &error))
        return weir_cli_fail(&error);
    int status = weir_outcome_report(&outcome, options->json);
    weir_outcome_clear(&outcome);
    return status;
}

int weir_command_run(int argc, char **argv)
{
    g_autoptr(GString) summary = g_string_new(
        "Run a scenario, record it and print the verdict.\n"
        "With several, or with --junit, each is a test. Only those that fail keep a trace, in the\n"
        "folder that -o names (default run.traces).\n\n"
        "SCENARIO is a file, or one of these:");
    for (const struct weir_bundled *row = weir_bundled_scenarios; row->name; row++)
        g_string_append_printf(summary, "\n  %s", row->name);
    g_autofree char *junit = NULL;
    const GOptionEntry ours[] = {
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &junit, "Write the results as JUnit XML", "FILE"},
        {NULL},
    };
    const struct weir_usage usage = {"SCENARIO...", summary->str, 1, -1, ours};
    struct weir_launch_options options;
    int status = WEIR_EXIT_USAGE;
    if (weir_launch_options_parse(&options, &usage, &argc, &argv))
        status = argc > 2 || junit ? weir_suite_run(argv + 1, &options, junit)
                                   : run_one(argv[1], &options);
    weir_launch_options_clear(&options);
    return status;
}
