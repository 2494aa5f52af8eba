/* weir mpirun: runs an MPI program over Weir, records it and prints the verdict. */
#include "mpirun/mpirun.h"
#include "cli/commands.h"
#include "exec/options.h"
#include "launch/options.h"

/* The settings are given as to `weir run`, and the rest as to `weir exec`. */
static int run(const struct weir_launch_options *settings, const struct weir_exec_options *options,
               char **arguments)
{
    struct weir_launch_plan launch;
    struct weir_exec_plan plan;
    struct weir_error error;
    weir_exec_plan_init(&plan);
    launch = (struct weir_launch_plan){.settings = plan.settings};
    bool good = weir_settings_read_environment(&launch.settings, &error) == WEIR_OK &&
                weir_launch_options_apply(settings, &launch, &error) == WEIR_OK;
    plan.settings = launch.settings;
    int status = good && weir_exec_options_apply(options, &plan, &error) == WEIR_OK
                     ? weir_mpirun(&plan, arguments)
                     : weir_cli_fail(&error);
    weir_exec_plan_clear(&plan);
    return status;
}

int weir_command_mpirun(int argc, char **argv)
{
    struct weir_launch_options settings = {0};
    struct weir_exec_options options = {0};
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options.output,
         "Record into this folder (default run.trace)", "TRACE"},
        {"nic", 0, 0, G_OPTION_ARG_STRING, &settings.nic,
         "verbs, ofi or sim (default: verbs if there is a device, or else ofi)", "NIC"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings.settings,
         "Change a setting, such as trace=full (repeatable); 'weir info' lists them", "KEY=VALUE"},
        {"flaw", 0, 0, G_OPTION_ARG_STRING_ARRAY, &settings.flaws,
         "Switch a known bug on (repeatable)", "NAME"},
        {"fault", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.faults,
         "With --nic sim, inject a fault, such as 'drop rate=0.01' (repeatable)", "SPEC"},
        {"seed", 0, 0, G_OPTION_ARG_STRING, &options.seed,
         "Decide the faults from this (default 1)", "N"},
        {"roce", 0, 0, G_OPTION_ARG_NONE, &options.roce, "With --nic sim, make the port RoCE",
         NULL},
        {"stall", 0, 0, G_OPTION_ARG_STRING, &options.stall,
         "Look for a hang when nothing has moved for this long (default 2s)", "TIME"},
        {"on-stall", 0, 0, G_OPTION_ARG_STRING, &options.on_stall,
         "What to do with a hung job: kill (the default), report or hold", "ACTION"},
        {"expect", 0, 0, G_OPTION_ARG_STRING, &options.expect,
         "Succeed only with this cause or verdict, such as application-wait or ok", "CAUSE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options.json,
         "Print one JSON object; the program's output goes to standard error", NULL},
        {NULL},
    };
    const struct weir_usage usage = {"-- MPIRUN-ARGUMENT...",
                                     "Run an Open MPI program over Weir, record it and print the "
                                     "verdict, as in\n  weir mpirun -- -n 4 ./program",
                                     1, -1, entries};
    if (argc > 1 && (g_str_equal(argv[1], "-n") || g_str_equal(argv[1], "-np")))
        return weir_cli_misuse("mpirun's own arguments go after '--', as in: -- -n 4 ./program");
    int status = weir_cli_parse_command(&usage, NULL, &argc, &argv)
                     ? run(&settings, &options, argv + 1)
                     : WEIR_EXIT_USAGE;
    weir_exec_options_clear(&options);
    weir_launch_options_clear(&settings);
    return status;
}
