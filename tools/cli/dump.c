/* weir dump: prints a trace's records, merged by cause. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/reading.h"
#include "trace/dump.h"

static int dump(const char *path, const struct weir_filter_words *words, bool json)
{
    struct weir_error error;
    struct weir_trace *trace = NULL;
    struct weir_filter filter = {0};
    enum weir_status status = weir_cli_open_trace(path, &trace, &error);
    if (status == WEIR_OK)
        status = weir_filter_parse(&filter, words, trace, &error);
    signal(SIGPIPE, SIG_IGN); /* A reader such as `head` may leave when it has seen enough. */
    if (status == WEIR_OK && !weir_dump(trace, &filter, json, STDOUT_FILENO) && errno != EPIPE)
        status = WEIR_FAIL(&error, WEIR_ERR_SYSTEM, "cannot write the output: %s", strerror(errno));
    weir_filter_clear(&filter);
    weir_trace_close(trace);
    return status == WEIR_OK ? WEIR_EXIT_OK : weir_cli_fail(&error);
}

int weir_command_dump(int argc, char **argv)
{
    struct weir_filter_words words = {0};
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON Lines, with every field"},
        {"kind", 0, 0, G_OPTION_ARG_STRING, &words.kinds, "Only these kinds, such as post,arrive",
         "KINDS"},
        {"peer", 0, 0, G_OPTION_ARG_STRING, &words.peers, "Only records about these peers",
         "RANKS"},
        WEIR_FILTER_OPTIONS(words),
        {NULL},
    };
    const struct weir_usage usage = {
        "TRACE", "Print a trace's records, one on each line, with each send before its arrival.", 1,
        1, options};
    int status =
        weir_cli_parse(&usage, &argc, &argv) ? dump(argv[1], &words, json) : WEIR_EXIT_USAGE;
    weir_filter_words_clear(&words);
    return status;
}
