/* weir export: a trace for Perfetto or Wireshark. */
#include "export/export.h"

#include <stdio.h>

#include "cli/commands.h"
#include "cli/reading.h"

static enum weir_status save(const char *path, const char *output,
                             const struct weir_filter_words *words, struct weir_error *error)
{
    const struct weir_format *format = weir_format_of(output, error);
    if (!format)
        return WEIR_ERR_INVALID;
    g_autoptr(GString) warning = g_string_new("");
    struct weir_trace *trace = NULL;
    struct weir_filter filter = {0};
    enum weir_status status = weir_cli_open_trace(path, &trace, error);
    if (status == WEIR_OK)
        status = weir_filter_parse(&filter, words, trace, error);
    if (status == WEIR_OK)
        status = weir_export_save(format, output, trace, &filter, warning, error);
    if (status == WEIR_OK && warning->len)
        fprintf(stderr, "%s: warning: %s\n", g_get_prgname(), warning->str);
    weir_filter_clear(&filter);
    weir_trace_close(trace);
    return status;
}

static int run(const char *path, const char *output, const struct weir_filter_words *words)
{
    struct weir_error error;
    if (!output)
        return weir_cli_misuse("say where to write, with -o FILE.pftrace or -o FILE.pcap");
    return save(path, output, words, &error) == WEIR_OK ? WEIR_EXIT_OK : weir_cli_fail(&error);
}

int weir_command_export(int argc, char **argv)
{
    char *output = NULL;
    struct weir_filter_words words = {0};
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The file to write: .pftrace or .pcap",
         "FILE"},
        WEIR_FILTER_OPTIONS(words),
        {NULL},
    };
    const struct weir_usage usage = {
        "TRACE -o FILE",
        "Write a trace in another tool's format, chosen by the file's extension.\n\n"
        "  .pftrace   For Perfetto: messages, stalls, states, ledgers and the verdict\n"
        "  .pcap      For Wireshark: the simulated NIC's packets, as RoCE v2",
        1, 1, options};
    int status =
        weir_cli_parse(&usage, &argc, &argv) ? run(argv[1], output, &words) : WEIR_EXIT_USAGE;
    weir_filter_words_clear(&words);
    g_free(output);
    return status;
}
