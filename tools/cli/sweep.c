/* weir sweep: runs a scenario for each value of a setting, and tabulates and plots the results. */
#include "sweep/sweep.h"

#include <string.h>

#include "cli/commands.h"
#include "console/json.h"
#include "console/program.h"
#include "render/picture.h"
#include "sweep/report.h"
#include "trace/output.h"

struct request {
    char **vary, **measures, **outputs;
    char *warm_up, *keep;
    gboolean jitter, csv;
    struct weir_launch_options launch;
};

static enum weir_status read_request(const struct request *request, struct weir_sweep *sweep,
                                     struct weir_error *error)
{
    for (char **text = request->vary; *text; text++) {
        struct weir_variable *variable = weir_variable_parse(*text, error);
        if (!variable)
            return WEIR_ERR_INVALID;
        g_ptr_array_add(sweep->variables, variable);
    }
    if (request->warm_up && weir_count_parse(request->warm_up, &sweep->warm_up, error) != WEIR_OK) {
        weir_error_prefix(error, "--warm-up counts messages: ");
        return WEIR_ERR_INVALID;
    }
    return weir_measures_choose(request->measures, &sweep->shown, error);
}

static const struct weir_output_kind *kind_of(const char *path)
{
    static const struct weir_output_kind table = {"a sweep's table", "\\A(\\w+,)+verdict,cause,"};
    return weir_picture_is_named(path, "csv") ? &table : &weir_picture_kind;
}

/* Before the first point, so that a mistyped name does not waste the sweep. */
static enum weir_status check_outputs(char **paths, const struct weir_sweep *sweep,
                                      struct weir_error *error)
{
    size_t series = sweep->count / weir_sweep_variable(sweep, 0)->values->len;
    for (; paths && *paths; paths++) {
        if (weir_picture_check_name(*paths, "csv", error) != WEIR_OK)
            return WEIR_ERR_INVALID;
        if (!weir_picture_is_named(*paths, "csv") && series > WEIR_SWEEP_MOST_SERIES)
            return WEIR_FAIL(error, WEIR_ERR_INVALID,
                             "%s would have %zu series, and there is room for %d. The first --vary "
                             "is the x axis, so put the longest list there",
                             *paths, series, WEIR_SWEEP_MOST_SERIES);
        enum weir_status status = weir_output_check(kind_of(*paths), *paths, error);
        if (status != WEIR_OK)
            return status;
    }
    return WEIR_OK;
}

static enum weir_status save(const char *path, const struct weir_sweep *sweep,
                             struct weir_error *error)
{
    bool csv = weir_picture_is_named(path, "csv");
    g_autofree char *text = csv ? weir_sweep_csv(sweep) : weir_sweep_svg(sweep);
    return csv ? weir_output_save(kind_of(path), path, text, strlen(text), error)
               : weir_picture_save_svg(path, text, error);
}

/* A grid often has corners that make no sense, so a refused point alone is not a failure. */
static int status_of(const struct weir_sweep *sweep)
{
    int status = WEIR_EXIT_OK;
    for (size_t i = 0; i < sweep->count; i++) {
        const struct weir_point *point = &sweep->points[i];
        if (point->refusal != WEIR_OK && point->refusal != WEIR_ERR_INVALID)
            return WEIR_EXIT_MACHINE;
        if (point->ran && !point->as_expected)
            status = WEIR_EXIT_FINDING;
    }
    return status;
}

static int report(const struct request *request, const struct weir_sweep *sweep, bool table)
{
    bool any_ran = false;
    for (size_t i = 0; i < sweep->count; i++)
        any_ran |= sweep->points[i].ran;
    if (request->launch.json)
        weir_json_print(weir_sweep_json(sweep));
    else
        weir_sweep_print_troubles(sweep, table ? stdout : stderr);
    g_autofree char *csv = request->csv ? weir_sweep_csv(sweep) : NULL;
    if (csv)
        fputs(csv, stdout);
    fflush(stdout);
    int status = MAX(status_of(sweep), any_ran ? WEIR_EXIT_OK : WEIR_EXIT_USAGE);
    struct weir_error error;
    for (char **path = request->outputs; any_ran && path && *path; path++)
        if (save(*path, sweep, &error) != WEIR_OK)
            status = weir_cli_fail(&error);
    return status;
}

static int run_points(const struct request *request, struct weir_sweep *sweep)
{
    bool table = !request->csv && !request->launch.json;
    if (table)
        weir_sweep_print_heading(sweep);
    for (size_t i = 0; i < sweep->count; i++) {
        weir_sweep_run_point(sweep, i);
        if (sweep->signal) {
            fprintf(stderr, "%s: interrupted\n", g_get_prgname());
            return WEIR_EXIT_SIGNALLED + sweep->signal;
        }
        if (table)
            weir_sweep_print_row(sweep, i);
    }
    return report(request, sweep, table);
}

static int run(const char *source, const struct request *request)
{
    if (!request->vary)
        return weir_cli_misuse("say what to vary, such as --vary credits=1,2,4,8");
    if (request->csv && request->launch.json)
        return weir_cli_misuse("choose --csv or --json; -o FILE.csv goes with either");
    struct weir_error error;
    struct weir_scenario *scenario = weir_scenario_load(source, &error);
    if (!scenario)
        return weir_cli_fail(&error);
    g_autoptr(GPtrArray) variables =
        g_ptr_array_new_with_free_func((GDestroyNotify)weir_variable_free);
    struct weir_sweep sweep = {scenario, &request->launch, variables, .jitter = request->jitter,
                               .keep = request->keep};
    bool ready = read_request(request, &sweep, &error) == WEIR_OK &&
                 weir_sweep_begin(&sweep, &error) == WEIR_OK &&
                 check_outputs(request->outputs, &sweep, &error) == WEIR_OK;
    int status = ready ? run_points(request, &sweep) : weir_cli_fail(&error);
    weir_sweep_end(&sweep);
    weir_scenario_free(scenario);
    return status;
}

int weir_command_sweep(int argc, char **argv)
{
    struct request request = {0};
    const GOptionEntry options[] = {
        {"vary", 0, 0, G_OPTION_ARG_STRING_ARRAY, &request.vary,
         "Try each of these values (repeatable); the first is the x axis", "KEY=VALUES"},
        {"measure", 0, 0, G_OPTION_ARG_STRING_ARRAY, &request.measures,
         "Show and plot these measures", "NAME,..."},
        {"warm-up", 0, 0, G_OPTION_ARG_STRING, &request.warm_up,
         "Leave the first N messages out of latency, bandwidth and rate", "N"},
        {"jitter", 0, 0, G_OPTION_ARG_NONE, &request.jitter,
         "Let the seed make things late on the simulator, as weir run does", NULL},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &request.outputs,
         "Write a .csv, or a plot as .svg, .png or .pdf (repeatable)", "FILE"},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME, &request.keep,
         "Keep each point's trace in this folder", "DIR"},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &request.csv, "Print CSV in place of the table", NULL},
        {NULL},
    };
    g_autoptr(GString) summary = g_string_new(
        "Run a scenario for each value, and tabulate or plot what was measured.\n"
        "KEY is a setting, ranks, size, seed, flaw or fault. VALUES is a list such as 1,2,4, "
        "which\n"
        "may hold ranges: 1..8, 4..64:+4, 64..1MiB:x2. The measures, with the usual ones starred:");
    for (enum weir_measure measure = 0; measure < WEIR_MEASURES; measure++)
        g_string_append_printf(summary, "\n  %c %-19s%s", weir_measures[measure].usual ? '*' : ' ',
                               weir_measures[measure].name, weir_measures[measure].title);
    const struct weir_usage usage = {"SCENARIO --vary KEY=VALUES", summary->str, 1, 1, options};
    int status = weir_launch_options_parse(&request.launch, &usage, &argc, &argv)
                     ? run(argv[1], &request)
                     : WEIR_EXIT_USAGE;
    weir_launch_options_clear(&request.launch);
    g_strfreev(request.vary);
    g_strfreev(request.measures);
    g_strfreev(request.outputs);
    g_free(request.warm_up);
    g_free(request.keep);
    return status;
}
