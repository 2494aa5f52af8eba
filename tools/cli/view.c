/* weir view: a trace as one interactive page. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/reading.h"
#include "view/page.h"

enum {
    FEWEST_RECORDS = 100,
    USUAL_RECORDS = 1200000, /* A browser opens this many in a few seconds. */
    MOST_RECORDS = 10000000,
};

struct request {
    char *output, *records;
    struct weir_filter_words words;
};

static enum weir_status view(const struct request *request, const char *path, GPtrArray *notices,
                             struct weir_error *error)
{
    struct weir_trace *trace = NULL;
    struct weir_filter filter = {0};
    g_autofree char *name = g_path_get_basename(path);
    uint64_t most = USUAL_RECORDS;
    if (weir_cli_parse_count("--records", request->records, FEWEST_RECORDS, MOST_RECORDS, &most,
                             error) != WEIR_OK)
        return WEIR_ERR_INVALID;
    const struct weir_page_plan plan = {request->output, name, &filter, most};
    enum weir_status status = weir_page_check_path(request->output, error);
    if (status == WEIR_OK)
        status = weir_cli_open_trace(path, &trace, error);
    if (status == WEIR_OK)
        status = weir_filter_parse(&filter, &request->words, trace, error);
    if (status == WEIR_OK)
        status = weir_page_write(trace, &plan, notices, error);
    weir_filter_clear(&filter);
    weir_trace_close(trace);
    return status;
}

static int run(const struct request *request, const char *path)
{
    if (!request->output)
        return weir_cli_misuse("say where to write, with -o FILE.html");
    struct weir_error error;
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    if (view(request, path, notices, &error) != WEIR_OK)
        return weir_cli_fail(&error);
    for (guint i = 0; i < notices->len; i++)
        fprintf(stderr, "%s\n", (const char *)notices->pdata[i]);
    return WEIR_EXIT_OK;
}

int weir_command_view(int argc, char **argv)
{
    struct request request = {0};
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request.output, "The page to write",
         "FILE.html"},
        WEIR_FILTER_OPTIONS(request.words),
        {"records", 0, 0, G_OPTION_ARG_STRING, &request.records,
         "Keep at most this many records (default 1200000)", "N"},
        {NULL},
    };
    const struct weir_usage usage = {
        "TRACE -o FILE.html",
        "Write one page that works offline: the verdict, the messages, where the credits are, and\n"
        "the state machines, to step through. A long trace is cut to a window around the evidence.",
        1, 1, options};
    int status = weir_cli_parse(&usage, &argc, &argv) ? run(&request, argv[1]) : WEIR_EXIT_USAGE;
    weir_filter_words_clear(&request.words);
    g_free(request.output);
    g_free(request.records);
    return status;
}
