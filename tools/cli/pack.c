/* weir pack: turns a trace into one compressed file. */
#include "trace/pack.h"
#include "cli/commands.h"
#include "cli/reading.h"

int weir_command_pack(int argc, char **argv)
{
    g_autofree char *output = NULL;
    gboolean blind = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The file to write", "FILE.wtz"},
        {"blind", 0, 0, G_OPTION_ARG_NONE, &blind,
         "Leave out the flaws and the scenario, and so the means to replay it"},
        {NULL},
    };
    const struct weir_usage usage = {
        "TRACE -o FILE.wtz", "Pack a trace into one file, which is accepted wherever a trace is.",
        1, 1, options};
    if (!weir_cli_parse(&usage, &argc, &argv))
        return WEIR_EXIT_USAGE;
    if (!output)
        return weir_cli_misuse("say where to write, with -o FILE" WEIR_PACK_SUFFIX);

    struct weir_error error;
    struct weir_trace *trace = NULL;
    enum weir_status status = weir_cli_open_trace(argv[1], &trace, &error);
    if (status == WEIR_OK)
        status = weir_pack_write(trace, output, blind, &error);
    weir_trace_close(trace);
    return status == WEIR_OK ? WEIR_EXIT_OK : weir_cli_fail(&error);
}
