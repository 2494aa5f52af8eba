/* weir draw: pictures of the state machines and of a trace. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/reading.h"
#include "core/core.h"
#include "render/charts.h"
#include "render/machines.h"
#include "render/picture.h"
#include "render/states.h"
#include "render/waits.h"
#include "trace/output.h"

enum {
    MOST_EVENTS = 100000
};

static const struct picture {
    const char *name;
    /* A picture is SVG or DOT. The states have neither function, since they need no trace. */
    char *(*chart)(const struct weir_chart_plan *, struct weir_error *);
    char *(*graph)(const struct weir_trace *, const struct weir_filter *);
    char *(*text)(const struct weir_chart_plan *, struct weir_error *);
} pictures[] = {
    {"states"},
    {"sequence", weir_sequence_svg, .text = weir_sequence_text},
    {"credits", weir_credits_svg},
    {"waits", .graph = weir_waits_dot},
};

struct request {
    const struct picture *picture;
    const char *trace;
    char *output, *machine, *pages, *ledger, *events;
    gboolean ascii;
    struct weir_filter_words words;
};

static int find_picture(struct request *request, const char *name)
{
    struct weir_nearest nearest = {name};
    for (size_t i = 0; i < WEIR_LEN(pictures); i++) {
        request->picture = &pictures[i];
        if (strcmp(pictures[i].name, name) == 0)
            return WEIR_EXIT_OK;
        weir_nearest_offer(&nearest, pictures[i].name);
    }
    return weir_cli_misuse("no picture is called '%s'; did you mean '%s'?", name, nearest.best);
}

static bool wants_text(const struct request *request)
{
    return request->picture->text &&
           (!request->output || weir_picture_is_named(request->output, "txt"));
}

static int check(struct request *request)
{
    const struct weir_filter_words *words = &request->words;
    bool of_trace = request->picture->chart || request->picture->graph;
    if (of_trace && (request->machine || request->pages))
        return weir_cli_misuse("--machine and --pages go only with states");
    if (request->ledger && request->picture->chart != weir_credits_svg)
        return weir_cli_misuse("--ledger goes only with credits");
    if (request->events && request->picture->chart != weir_sequence_svg)
        return weir_cli_misuse("--events goes only with sequence");
    if (request->ascii && !wants_text(request))
        return weir_cli_misuse("--ascii goes only with a sequence in text");
    if (!request->trace && (of_trace || words->ranks || words->from || words->to))
        return weir_cli_misuse("expected a TRACE");
    if (request->pages && (request->trace || request->output || request->machine))
        return weir_cli_misuse("--pages takes no TRACE, -o or --machine");
    if (!request->pages && !request->output && !wants_text(request))
        return weir_cli_misuse("say where to write, with -o FILE");
    return WEIR_EXIT_OK;
}

static enum weir_status save_text(const char *path, const char *text, struct weir_error *error)
{
    if (path)
        return weir_output_save(&weir_picture_kind, path, text, strlen(text), error);
    if (fputs(text, stdout) < 0 || fflush(stdout) != 0)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot write the chart: %s", strerror(errno));
    return WEIR_OK;
}

static char *draw_states(const char *only, const struct weir_trace *trace,
                         const struct weir_filter *filter, struct weir_error *error)
{
    g_autoptr(GPtrArray) list = weir_trace_machines(trace);
    const struct weir_machine *const *machines = (const struct weir_machine *const *)list->pdata;
    if (!only)
        return weir_states_dot(machines, list->len, trace, filter);
    struct weir_nearest nearest = {only};
    for (guint i = 0; i < list->len; i++) {
        if (g_ascii_strcasecmp(machines[i]->name, only) == 0)
            return weir_states_dot(&machines[i], 1, trace, filter);
        weir_nearest_offer(&nearest, machines[i]->name);
    }
    weir_error_set(error, WEIR_ERR_INVALID, "no machine is called '%s'; did you mean '%s'?", only,
                   nearest.best);
    return NULL;
}

static enum weir_status render(const struct request *request, const struct weir_trace *trace,
                               const struct weir_filter *filter, struct weir_error *error)
{
    struct weir_chart_plan plan = {trace, filter, request->ledger,
                                   .ascii = request->ascii || !g_get_charset(NULL)};
    uint64_t events = 0;
    if (weir_cli_parse_count("--events", request->events, 1, MOST_EVENTS, &events, error) !=
        WEIR_OK)
        return WEIR_ERR_INVALID;
    plan.events = events;
    if (wants_text(request)) {
        g_autofree char *text = request->picture->text(&plan, error);
        return text ? save_text(request->output, text, error) : error->status;
    }
    if (request->picture->chart) {
        g_autofree char *svg = request->picture->chart(&plan, error);
        return svg ? weir_picture_save_svg(request->output, svg, error) : error->status;
    }
    g_autofree char *dot = request->picture->graph
                               ? request->picture->graph(trace, filter)
                               : draw_states(request->machine, trace, filter, error);
    return dot ? weir_picture_save_graph(request->output, dot, error) : error->status;
}

static enum weir_status draw(const struct request *request, struct weir_error *error)
{
    if (request->pages)
        return weir_states_write_pages(weir_machines, WEIR_MACHINE_COUNT, request->pages, error);
    struct weir_trace *trace = NULL;
    struct weir_filter filter = {0};
    enum weir_status status = wants_text(request)
                                  ? WEIR_OK
                                  : weir_picture_check_name(request->output,
                                                            request->picture->text    ? "txt"
                                                            : request->picture->chart ? NULL
                                                                                      : "dot",
                                                            error);
    if (status == WEIR_OK && request->trace)
        status = weir_cli_open_trace(request->trace, &trace, error);
    if (trace)
        status = weir_filter_parse(&filter, &request->words, trace, error);
    if (status == WEIR_OK)
        status = render(request, trace, &filter, error);
    weir_filter_clear(&filter);
    weir_trace_close(trace);
    return status;
}

static int run(struct request *request, int argc, char **argv)
{
    struct weir_error error;
    request->trace = argc > 2 ? argv[2] : NULL;
    if (find_picture(request, argv[1]) != WEIR_EXIT_OK || check(request) != WEIR_EXIT_OK)
        return WEIR_EXIT_USAGE;
    return draw(request, &error) == WEIR_OK ? WEIR_EXIT_OK : weir_cli_fail(&error);
}

int weir_command_draw(int argc, char **argv)
{
    struct request request = {0};
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request.output,
         "The file to write: .svg, .png or .pdf; .dot for states and waits; .txt for a sequence",
         "FILE"},
        WEIR_FILTER_OPTIONS(request.words),
        {"events", 0, 0, G_OPTION_ARG_STRING, &request.events,
         "Show about this many events in a sequence", "N"},
        {"ascii", 0, 0, G_OPTION_ARG_NONE, &request.ascii,
         "Write a sequence's text in ASCII, whatever the locale", NULL},
        {"ledger", 0, 0, G_OPTION_ARG_STRING, &request.ledger,
         "Chart this ledger, such as send-slots", "NAME"},
        {"machine", 0, 0, G_OPTION_ARG_STRING, &request.machine,
         "Only this state machine, such as endpoint", "NAME"},
        {"pages", 0, 0, G_OPTION_ARG_FILENAME, &request.pages,
         "Write a diagram and a page for each state machine", "DIR"},
        {NULL},
    };
    const struct weir_usage usage = {
        "states|sequence|credits|waits [TRACE] [-o FILE]",
        "Draw a picture.\n\n"
        "  states     The state machines; with a trace, how often each edge was taken\n"
        "  sequence   The messages between ranks; as text, if there is no -o\n"
        "  credits    Where credits or other resources were, over time\n"
        "  waits      Who waits for whom at the end, with the verdict; or at --to",
        1, 2, options};
    int status = weir_cli_parse(&usage, &argc, &argv) ? run(&request, argc, argv) : WEIR_EXIT_USAGE;
    weir_filter_words_clear(&request.words);
    g_free(request.output);
    g_free(request.machine);
    g_free(request.pages);
    g_free(request.ledger);
    g_free(request.events);
    return status;
}
