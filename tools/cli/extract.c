/* weir extract: writes a trace's workload as a scenario. */
#include "extract/extract.h"

#include <stdio.h>

#include "cli/commands.h"
#include "cli/reading.h"

int weir_command_extract(int argc, char **argv)
{
    g_autofree char *output = NULL;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The file to write", "SCENARIO"},
        {NULL},
    };
    const struct weir_usage usage = {
        "TRACE -o SCENARIO",
        "Write what a trace's ranks did as a scenario, with its settings, flaws and faults.", 1, 1,
        options};
    if (!weir_cli_parse(&usage, &argc, &argv))
        return WEIR_EXIT_USAGE;
    if (!output)
        return weir_cli_misuse("say where to write, with -o SCENARIO");

    struct weir_error error;
    struct weir_trace *trace = NULL;
    if (weir_cli_open_trace(argv[1], &trace, &error) != WEIR_OK)
        return weir_cli_fail(&error);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *text = weir_extract(trace, warnings, &error);
    weir_trace_close(trace);
    if (!text || weir_extract_save(output, text, &error) != WEIR_OK)
        return weir_cli_fail(&error);
    for (guint i = 0; i < warnings->len; i++)
        fprintf(stderr, "%s: warning: %s\n", g_get_prgname(), (char *)warnings->pdata[i]);
    return WEIR_EXIT_OK;
}
