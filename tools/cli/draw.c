/* weir draw: pictures of the state machines and of a trace. */
#include <string.h>

#include "cli/commands.h"
#include "cli/reading.h"
#include "core/core.h"
#include "render/charts.h"
#include "render/picture.h"
#include "render/states.h"
#include "render/waits.h"

static const struct picture {
    const char *name;
    /* A picture is SVG or DOT. The states have neither function, since they need no trace. */
    char *(*chart)(const struct weir_trace *, const struct weir_filter *, struct weir_error *);
    char *(*graph)(const struct weir_trace *, const struct weir_filter *);
} pictures[] = {
    {"states"},
    {"sequence", weir_sequence_svg},
    {"credits", weir_credits_svg},
    {"waits", .graph = weir_waits_dot},
};

struct request {
    const struct picture *picture;
    const char *trace;
    char *output, *machine, *pages;
    struct weir_filter_words words;
    const struct weir_machine *const *machines;
    size_t machine_count;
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

static int find_machine(struct request *request)
{
    struct weir_nearest nearest = {request->machine};
    for (size_t i = 0; i < WEIR_MACHINE_COUNT; i++) {
        if (g_ascii_strcasecmp(weir_machines[i]->name, request->machine) == 0) {
            request->machines = &weir_machines[i];
            request->machine_count = 1;
            return WEIR_EXIT_OK;
        }
        weir_nearest_offer(&nearest, weir_machines[i]->name);
    }
    return weir_cli_misuse("no machine is called '%s'; did you mean '%s'?", request->machine,
                           nearest.best);
}

static int check(struct request *request)
{
    const struct weir_filter_words *words = &request->words;
    bool of_trace = request->picture->chart || request->picture->graph;
    if (request->picture->graph && (words->from || words->to))
        return weir_cli_misuse("waits are drawn where the trace ends, so take no --from or --to");
    if (of_trace && (request->machine || request->pages))
        return weir_cli_misuse("--machine and --pages go only with states");
    if (!request->trace && (of_trace || words->ranks || words->from || words->to))
        return weir_cli_misuse("expected a TRACE");
    if (request->pages && (request->trace || request->output || request->machine))
        return weir_cli_misuse("--pages takes no TRACE, -o or --machine");
    if (!request->pages && !request->output)
        return weir_cli_misuse("say where to write, with -o FILE");
    return request->machine ? find_machine(request) : WEIR_EXIT_OK;
}

static enum weir_status render(const struct request *request, const struct weir_trace *trace,
                               const struct weir_filter *filter, struct weir_error *error)
{
    if (request->picture->chart) {
        g_autofree char *svg = request->picture->chart(trace, filter, error);
        return svg ? weir_picture_save_svg(request->output, svg, error) : error->status;
    }
    g_autofree char *dot =
        request->picture->graph
            ? request->picture->graph(trace, filter)
            : weir_states_dot(request->machines, request->machine_count, trace, filter);
    return weir_picture_save_graph(request->output, dot, error);
}

static enum weir_status draw(const struct request *request, struct weir_error *error)
{
    if (request->pages)
        return weir_states_write_pages(weir_machines, WEIR_MACHINE_COUNT, request->pages, error);
    struct weir_trace *trace = NULL;
    struct weir_filter filter = {0};
    enum weir_status status =
        weir_picture_check_name(request->output, !request->picture->chart, error);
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
    struct request request = {.machines = weir_machines, .machine_count = WEIR_MACHINE_COUNT};
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request.output,
         "The file to write: .svg, .png or .pdf, or .dot for states and waits", "FILE"},
        WEIR_FILTER_OPTIONS(request.words),
        {"machine", 0, 0, G_OPTION_ARG_STRING, &request.machine,
         "Only this state machine, such as endpoint", "NAME"},
        {"pages", 0, 0, G_OPTION_ARG_FILENAME, &request.pages,
         "Write a diagram and a page for each state machine", "DIR"},
        {NULL},
    };
    const struct weir_usage usage = {
        "states|sequence|credits|waits [TRACE] -o FILE",
        "Draw a picture.\n\n"
        "  states     The state machines; with a trace, how often each edge was taken\n"
        "  sequence   The messages between ranks, and what each was left waiting for\n"
        "  credits    Where each lane's credits were, over time\n"
        "  waits      Who waits for whom where the trace ends, and the verdict",
        1, 2, options};
    int status = weir_cli_parse(&usage, &argc, &argv) ? run(&request, argc, argv) : WEIR_EXIT_USAGE;
    weir_filter_words_clear(&request.words);
    g_free(request.output);
    g_free(request.machine);
    g_free(request.pages);
    return status;
}
