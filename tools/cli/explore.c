/* weir explore: searches for a run that goes wrong, and saves it as a small scenario or, for a
 * verbs program, as a schedule. */
#include <sys/resource.h>
#include <unistd.h>

#include "cli/commands.h"
#include "console/json.h"
#include "console/program.h"
#include "exec/options.h"
#include "explore/exhaustive_command.h"
#include "explore/program.h"
#include "explore/shrink.h"
#include "explore/vary.h"

#define FOLDER "findings"

struct request {
    struct weir_launch_options launch;
    char *runs, *jobs, *patience;
    gboolean keep_going, no_shrink;
    struct weir_exhaustive_request exhaustive;
};

static volatile sig_atomic_t interruption;

static void interrupt(int signal)
{
    interruption = signal;
}

/* The first signal ends the search in good order, and the second ends the process. */
static void catch_interruptions(void)
{
    struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART | SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGCHLD, SIG_DFL);
}

/* `runs` holds the default. */
static bool take_effort(const struct request *request, uint64_t *runs, uint64_t *jobs,
                        struct weir_error *error)
{
    *jobs = MIN(g_get_num_processors(), WEIR_MOST_JOBS);
    return weir_cli_parse_count("--runs", request->runs, 1, INT64_MAX, runs, error) == WEIR_OK &&
           weir_cli_parse_count("--jobs", request->jobs, 1, WEIR_MOST_JOBS, jobs, error) == WEIR_OK;
}

static bool take_patience(const char *text, uint64_t *patience_ns, struct weir_error *error)
{
    if (text && weir_time_parse(text, patience_ns, error) != WEIR_OK)
        weir_error_prefix(error, "--patience: ");
    return error->status == WEIR_OK;
}

/* Before the search, so that an hour's work is not lost for want of a place to put it. */
static bool check_folder(const char *folder, struct weir_error *error)
{
    g_autofree char *nearest = g_canonicalize_filename(folder, NULL);
    while (!g_file_test(nearest, G_FILE_TEST_EXISTS)) {
        g_autofree char *child = nearest;
        nearest = g_path_get_dirname(child);
    }
    if (!*folder || !g_file_test(nearest, G_FILE_TEST_IS_DIR) || access(nearest, W_OK | X_OK) != 0)
        weir_error_set(error, WEIR_ERR_INVALID, "-o: cannot write into a folder named '%s'",
                       folder);
    return error->status == WEIR_OK;
}

static uint64_t workers_cpu_ns(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * WEIR_SECOND +
           (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * WEIR_US;
}

/* Shrinks a finding, saves it and tells of it: in `list` if there is one, and otherwise aloud. */
static void keep(const struct request *request, const struct weir_bench *bench,
                 struct weir_finding *finding, const struct weir_scenario *base, json_object *list,
                 struct weir_error *error)
{
    if (!request->no_shrink)
        weir_finding_shrink(bench, finding, base, &interruption);
    weir_finding_save(finding, request->launch.output, error);
    if (list)
        json_object_array_add(list, weir_finding_json(finding));
    else
        weir_finding_print(finding, stdout);
    weir_finding_clear(finding);
}

static void sum_up(const struct weir_search *search, uint64_t seed, uint64_t cpu_ns,
                   json_object *findings)
{
    if (!findings) {
        weir_search_print_sum(search->runs, seed, search->sightings->len);
        weir_reach_print(&search->reach, stdout);
        return;
    }
    json_object *object = json_object_new_object();
    weir_json_add_count(object, "runs", search->runs);
    weir_json_add_count(object, "seed", seed);
    weir_json_add_count(object, "search_cpu_ns", cpu_ns);
    weir_json_add(object, "findings", findings);
    weir_reach_add_json(&search->reach, object);
    weir_json_print(object);
}

/* Gives whether anything was found. */
static bool search_at_random(const struct request *request, const struct weir_bench *bench,
                             const struct weir_scenario *scenario, struct weir_error *error)
{
    uint64_t runs = 10000, jobs;
    if (!take_effort(request, &runs, &jobs, error))
        return false;
    struct weir_search_plan plan = {scenario, runs,         (uint32_t)jobs, request->keep_going,
                                    stderr,   &interruption};
    struct weir_search search;
    if (weir_search_run(bench, &plan, &search, error) == WEIR_OK) {
        uint64_t cpu_ns = workers_cpu_ns();
        json_object *list = request->launch.json ? json_object_new_array() : NULL;
        for (guint i = 0; i < search.sightings->len; i++) {
            struct weir_finding finding = {
                g_array_index(search.sightings, struct weir_sighting, i)};
            finding.scenario = weir_vary(scenario, finding.sighting.run);
            keep(request, bench, &finding, scenario, list, error);
        }
        sum_up(&search, scenario->seed, cpu_ns, list);
    }
    bool found = search.sightings->len > 0;
    g_array_unref(search.sightings);
    return found;
}

static int exit_status(bool found, const struct weir_error *error)
{
    if (error->status != WEIR_OK)
        return weir_cli_fail(error);
    if (found)
        return WEIR_EXIT_FINDING;
    return interruption ? WEIR_EXIT_SIGNALLED + interruption : WEIR_EXIT_OK;
}

static int explore(const char *source, const struct request *request)
{
    struct weir_error error = {WEIR_OK};
    struct weir_bench bench = {0};
    struct weir_scenario *scenario = weir_scenario_load(source, &error);
    catch_interruptions();
    bool found =
        scenario && check_folder(request->launch.output, &error) &&
        weir_bench_open(&bench, &error) == WEIR_OK &&
        take_patience(request->patience, &bench.patience_ns, &error) &&
        weir_scenario_absorb(scenario, &request->launch, &bench.stall_ns, &error) == WEIR_OK &&
        (request->exhaustive.wanted
             ? weir_exhaustive_explore(&request->exhaustive, &bench, scenario, &error)
             : search_at_random(request, &bench, scenario, &error));
    weir_bench_close(&bench);
    weir_scenario_free(scenario);
    return exit_status(found, &error);
}

static int explore_program(char **argv, const struct request *request,
                           const struct weir_exec_options *options)
{
    struct weir_error error = {WEIR_OK};
    struct weir_exec_plan plan;
    weir_exec_plan_init(&plan);
    plan.argv = argv;
    plan.stall_ns = WEIR_SECOND;
    plan.patience_ns = 60 * WEIR_SECOND;
    struct weir_studio studio = {&plan, .stop = &interruption};
    const char *folder = request->launch.output ? request->launch.output : FOLDER;
    uint64_t runs = 1000, jobs;
    catch_interruptions();
    bool ready = take_effort(request, &runs, &jobs, &error) &&
                 take_patience(request->patience, &plan.patience_ns, &error) &&
                 weir_exec_options_apply(options, &plan, &error) == WEIR_OK &&
                 check_folder(folder, &error) && weir_bench_open(&studio.bench, &error) == WEIR_OK;
    struct weir_program_request wanted = {
        {runs, (uint32_t)jobs, request->keep_going}, folder, !request->no_shrink, plan.json};
    plan.deterministic = true;
    bool found = ready && weir_program_explore(&studio, &wanted, &error);
    weir_bench_close(&studio.bench);
    weir_exec_plan_clear(&plan);
    return exit_status(found, &error);
}

static int command_for_program(struct request *request, const GOptionEntry *options, int argc,
                               char **argv)
{
    /* A search implies the first two, and refuses the rest. */
    static const char *const for_one_run[] = {"deterministic", "require-device", "nic",    "fabric",
                                              "schedule",      "on-stall",       "expect", NULL};
    const struct weir_usage usage = {
        "-- PROGRAM [ARGUMENT...]",
        "Run a verbs program under many schedules, and save one that fails for 'weir exec "
        "--schedule'.",
        1,
        -1,
        options,
        for_one_run};
    struct weir_exec_options exec;
    int status = WEIR_EXIT_USAGE;
    if (weir_exec_options_parse(&exec, &usage, &argc, &argv)) {
        if (exec.fabric || exec.schedule || exec.on_stall || exec.expect ||
            (exec.nic && g_ascii_strcasecmp(exec.nic, "sim") != 0))
            weir_cli_misuse("--fabric, --schedule, --on-stall, --expect and --nic are for a single "
                            "run, under 'weir exec'");
        else
            status = explore_program(argv + 1, request, &exec);
    }
    weir_exec_options_clear(&exec);
    return status;
}

static int command_for_scenario(struct request *request, const GOptionEntry *options, int argc,
                                char **argv)
{
    g_autoptr(GArray) entries = weir_exhaustive_options(&request->exhaustive, options);
    const struct weir_usage usage = {
        "SCENARIO | -- PROGRAM [ARGUMENT...]",
        "Run a scenario under many schedules, faults and small settings, and shrink what fails.\n"
        "SCENARIO is a file or a bundled name; 'generic' does a little of everything.\n"
        "For a verbs program, 'weir explore --help --' lists the options.",
        1, 1, (GOptionEntry *)entries->data};
    int status = WEIR_EXIT_USAGE;
    if (weir_launch_options_parse(&request->launch, &usage, &argc, &argv)) {
        request->launch.output = request->launch.output ? request->launch.output : g_strdup(FOLDER);
        request->exhaustive.launch = &request->launch;
        request->exhaustive.keep_going = request->keep_going;
        request->exhaustive.interruption = &interruption;
        if (request->exhaustive.wanted &&
            (request->runs || request->jobs || request->patience || request->no_shrink))
            weir_cli_misuse(
                "--exhaustive takes none of --runs, --jobs, --patience and --no-shrink");
        else if (!request->exhaustive.wanted && weir_exhaustive_is_implied(&request->exhaustive))
            weir_cli_misuse("the budgets, the bounds and --no-hash need --exhaustive");
        else
            status = explore(argv[1], request);
    }
    return status;
}

int weir_command_explore(int argc, char **argv)
{
    struct request request = {0};
    bool program = g_strv_contains((const char *const *)argv, "--");
    const GOptionEntry options[] = {
        {"runs", 0, 0, G_OPTION_ARG_STRING, &request.runs,
         program ? "Try this many runs (default 1000)" : "Try this many runs (default 10000)", "N"},
        {"jobs", 'j', 0, G_OPTION_ARG_STRING, &request.jobs,
         "Use this many processes (default: one for each core)", "N"},
        {"keep-going", 0, 0, G_OPTION_ARG_NONE, &request.keep_going,
         "Go on after a finding, and keep one of each kind", NULL},
        {"no-shrink", 0, 0, G_OPTION_ARG_NONE, &request.no_shrink, "Save a finding as it was found",
         NULL},
        {"patience", 0, 0, G_OPTION_ARG_STRING, &request.patience,
         program ? "Call a run endless after this long (default 60s; 0 for never)"
                 : "Call a run endless after this much processor time (default 10s; 0 for never)",
         "TIME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request.launch.output,
         "Save findings in this folder (default " FOLDER ")", "DIR"},
        {NULL},
    };
    int status =
        (program ? command_for_program : command_for_scenario)(&request, options, argc, argv);
    weir_exhaustive_request_clear(&request.exhaustive);
    weir_launch_options_clear(&request.launch);
    g_free(request.runs);
    g_free(request.jobs);
    g_free(request.patience);
    return status;
}
