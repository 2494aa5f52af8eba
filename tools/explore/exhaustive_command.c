#include "explore/exhaustive_command.h"

#include <inttypes.h>

#include "console/json.h"
#include "explore/finding.h"

static const char *const stops[] = {[WEIR_SURVEY_FOUND] = "finding",
                                    [WEIR_SURVEY_FULL] = "max-states",
                                    [WEIR_SURVEY_INTERRUPTED] = "interruption"};

GArray *weir_exhaustive_options(struct weir_exhaustive_request *request, const GOptionEntry *others)
{
    const GOptionEntry ours[] = {
        {"exhaustive", 0, 0, G_OPTION_ARG_NONE, &request->wanted,
         "Search every schedule of a small scenario, with the options below", NULL},
        {"max-states", 0, 0, G_OPTION_ARG_STRING, &request->max_states,
         "Stop, unfinished, after this many states (default 1000000)", "N"},
        {"calm-exit", 0, 0, G_OPTION_ARG_NONE, &request->calm_exit,
         "Once every program has finished, take only the default schedule", NULL},
        {"no-hash", 0, 0, G_OPTION_ARG_NONE, &request->no_hash,
         "Search on from states that have been seen before", NULL},
    };
    GArray *entries = g_array_new(TRUE, FALSE, sizeof(GOptionEntry));
    for (; others->long_name; others++)
        g_array_append_vals(entries, others, 1);
    g_array_append_vals(entries, ours, WEIR_LEN(ours));
    for (unsigned budget = 0; budget < WEIR_BUDGET_COUNT; budget++) {
        GOptionEntry entry = {weir_words_name(&weir_budget_words, budget),
                              .arg = G_OPTION_ARG_STRING, &request->budgets[budget],
                              weir_words_meaning(&weir_budget_words, budget), "N"};
        g_array_append_val(entries, entry);
    }
    return entries;
}

bool weir_exhaustive_is_implied(const struct weir_exhaustive_request *request)
{
    bool given = request->no_hash || request->calm_exit || request->max_states;
    for (unsigned budget = 0; budget < WEIR_BUDGET_COUNT; budget++)
        given |= request->budgets[budget] != NULL;
    return given;
}

void weir_exhaustive_request_clear(struct weir_exhaustive_request *request)
{
    g_free(request->max_states);
    for (unsigned budget = 0; budget < WEIR_BUDGET_COUNT; budget++)
        g_free(request->budgets[budget]);
}

static bool take_bounds(const struct weir_exhaustive_request *request, struct weir_game *game,
                        struct weir_survey_plan *plan, struct weir_error *error)
{
    for (unsigned budget = 0; budget < WEIR_BUDGET_COUNT; budget++) {
        const char *text = request->budgets[budget];
        if (text && weir_budget_parse(text, &game->budgets[budget], error) != WEIR_OK) {
            weir_error_prefix(error, "--%s: ", weir_words_name(&weir_budget_words, budget));
            return false;
        }
    }
    game->calm_exit = request->calm_exit;
    if (!request->max_states ||
        weir_count_parse(request->max_states, &plan->max_states, error) == WEIR_OK)
        return true;
    weir_error_prefix(error, "--max-states: ");
    return false;
}

/* The verdict is the doctor's, from the very run that `weir run` will make of the saved file. */
static void keep(const struct weir_exhaustive_request *request, const struct weir_bench *bench,
                 struct weir_scenario *scenario, const struct weir_survey *survey,
                 enum weir_ending ending, json_object *list, struct weir_error *error)
{
    g_autofree char *words = weir_schedule_text(survey->findings[ending]);
    weir_scenario_add(scenario, WEIR_DIRECTIVE_SCHEDULE, "%s", words);
    struct weir_finding finding = {.scenario = scenario};
    finding.sighting.run = survey->found_in[ending];
    finding.sighting.count = survey->endings[ending];
    if (weir_attempt(bench, scenario, WEIR_EXAMINE, &finding.sighting.result, error) == WEIR_OK) {
        weir_finding_save(&finding, request->launch->output, error);
        if (list) {
            json_object *object = weir_finding_json(&finding);
            weir_json_add_text(object, "ending", weir_words_name(&weir_ending_words, ending));
            json_object_array_add(list, object);
        } else {
            weir_finding_print(&finding, stdout);
        }
    }
    g_free(finding.path);
    g_array_set_size(scenario->directives, scenario->directives->len - 1);
}

static void print_text(const struct weir_survey *survey, const struct weir_survey_plan *plan,
                       const struct weir_game *game)
{
    if (survey->end == WEIR_SURVEY_FINISHED)
        printf("Finished: every schedule within the bounds was searched.\n");
    else
        printf("Not finished: stopped (%s) with schedules left to search.\n", stops[survey->end]);
    printf("Bounds:");
    for (unsigned budget = 0; budget < WEIR_BUDGET_COUNT; budget++)
        if (budget != WEIR_BUDGET_BATCH || game->budgets[budget])
            printf(" --%s %u", weir_words_name(&weir_budget_words, budget), game->budgets[budget]);
    printf("%s", game->calm_exit ? " --calm-exit" : "");
    printf(" --max-states %" PRIu64 "\nStates: %" PRIu64, plan->max_states, survey->states);
    if (plan->no_hash)
        printf(" (%" PRIu64 " with repeats)", survey->visits);
    printf("; runs: %" PRIu64 "; most moves in a run: %" PRIu64 "\nEnd states: %" PRIu64 " ok",
           survey->runs, survey->deepest, survey->endings[WEIR_ENDING_OK]);
    for (unsigned ending = WEIR_ENDING_OK + 1; ending < WEIR_ENDING_COUNT; ending++)
        if (survey->endings[ending])
            printf(", %" PRIu64 " %s", survey->endings[ending],
                   weir_words_name(&weir_ending_words, ending));
    printf("\n");
}

static void add_count(json_object *object, const char *key, uint64_t count)
{
    g_autofree char *name = g_strdelimit(g_strdup(key), "-", '_');
    weir_json_add_count(object, name, count);
}

static void print_json(const struct weir_survey *survey, const struct weir_survey_plan *plan,
                       const struct weir_game *game, json_object *findings)
{
    json_object *object = json_object_new_object(), *bounds = json_object_new_object(),
                *endings = json_object_new_object();
    bool finished = survey->end == WEIR_SURVEY_FINISHED;
    for (unsigned budget = 0; budget < WEIR_BUDGET_COUNT; budget++)
        add_count(bounds, weir_words_name(&weir_budget_words, budget), game->budgets[budget]);
    weir_json_add_flag(bounds, "calm_exit", game->calm_exit);
    add_count(bounds, "max_states", plan->max_states);
    for (unsigned ending = WEIR_ENDING_OK; ending < WEIR_ENDING_COUNT; ending++)
        add_count(endings, weir_words_name(&weir_ending_words, ending), survey->endings[ending]);
    weir_json_add_flag(object, "finished", finished);
    weir_json_add_text(object, "stopped_by", finished ? NULL : stops[survey->end]);
    weir_json_add(object, "bounds", bounds);
    weir_json_add_flag(object, "hashed", !plan->no_hash);
    add_count(object, "states", survey->states);
    add_count(object, "visits", survey->visits);
    add_count(object, "runs", survey->runs);
    add_count(object, "most_moves", survey->deepest);
    weir_json_add(object, "end_states", endings);
    weir_json_add(object, "findings", findings);
    weir_json_print(object);
}

bool weir_exhaustive_explore(const struct weir_exhaustive_request *request,
                             const struct weir_bench *bench, struct weir_scenario *scenario,
                             struct weir_error *error)
{
    struct weir_game *game = weir_scenario_game_new(scenario, error);
    if (!game)
        return false;
    struct weir_survey_plan plan = {1000000, request->no_hash, request->keep_going, stderr,
                                    request->interruption};
    struct weir_survey survey = {0};
    bool found = false;
    if (take_bounds(request, game, &plan, error) &&
        weir_survey_run(game, &plan, &survey, error) == WEIR_OK) {
        json_object *list = request->launch->json ? json_object_new_array() : NULL;
        for (int ending = 0; ending < WEIR_ENDING_COUNT; ending++) {
            found |= survey.findings[ending] != NULL;
            if (survey.findings[ending])
                keep(request, bench, scenario, &survey, ending, list, error);
        }
        if (list)
            print_json(&survey, &plan, game, list);
        else
            print_text(&survey, &plan, game);
    }
    weir_survey_clear(&survey);
    weir_scenario_game_free(game);
    return found;
}
