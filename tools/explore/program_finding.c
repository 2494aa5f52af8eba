/* What `weir explore -- PROGRAM` does with a run that went wrong: shrinks it, saves its schedule
 * and tells of it. */
#include <inttypes.h>

#include "console/cli.h"
#include "console/json.h"
#include "explore/finding.h"
#include "explore/program.h"

#define MOST_DECISIONS_TOLD 10

static char *save(const struct weir_exec_plan *base, const struct weir_take *take,
                  const char *folder, struct weir_error *error)
{
    struct weir_exec_plan plan = *base;
    plan.seed = take->seed;
    g_autofree char *verdict = weir_expectation_text(&take->verdict);
    g_autofree char *remarks =
        g_strdup_printf("Found by weir explore: %s.\nThe verdict was '%s'.",
                        weir_words_meaning(&weir_upset_words, take->upset), verdict);
    struct weir_exec_schedule *schedule = weir_take_schedule(take);
    g_autofree char *text = weir_exec_schedule_text(schedule, &plan, remarks);
    weir_exec_schedule_free(schedule);
    g_autofree char *program = g_path_get_basename(plan.argv[0]);
    g_autofree char *name = g_strdup_printf(
        "%.100s-%s", program,
        take->verdict.cause ? weir_words_name(&weir_cause_words, take->verdict.cause)
                            : weir_words_name(&weir_upset_words, take->upset));
    return weir_finding_write(folder, name, "schedule", text, error);
}

static void print_choices(const struct weir_exec_plan *plan, const struct weir_take *take)
{
    if (!take->listed)
        printf("  It takes seed %" PRIu64 ", whose choices are too many to list.\n", take->seed);
    else if (!take->decision_count)
        puts("  It happens with nothing late and no fault drawn.");
    else
        printf("  It takes %u choice%s:\n", take->decision_count,
               take->decision_count == 1 ? "" : "s");
    for (uint32_t i = 0; i < MIN(take->decision_count, MOST_DECISIONS_TOLD); i++) {
        g_autofree char *prose = weir_decision_prose(&take->decisions[i], plan->faults);
        printf("    %s\n", prose);
    }
    if (take->decision_count > MOST_DECISIONS_TOLD)
        printf("    and %u more\n", take->decision_count - MOST_DECISIONS_TOLD);
}

static void print(const struct weir_exec_plan *plan, const struct weir_program_finding *finding,
                  const char *path)
{
    const struct weir_take *take = &finding->take;
    printf("Run %" PRIu64, take->run);
    if (finding->count > 1)
        printf(" and %" PRIu64 " more", finding->count - 1);
    printf(": %s", weir_words_meaning(&weir_upset_words, take->upset));
    printf(take->status ? ", with status %d.\n" : ".\n", take->status);
    weir_cli_print_indented("  | ", take->last_words);
    if (take->verdict.verdict != WEIR_VERDICT_OK)
        weir_cli_print_indented("  ", take->report);
    print_choices(plan, take);
    if (!finding->repeats)
        puts("  The same schedule did not repeat it, so something else plays a part: a thread, a "
             "clock or a socket.");
    g_autofree char *quoted = path ? g_shell_quote(path) : NULL;
    if (path)
        printf("  Next: weir exec --schedule %s\n",
               g_regex_match_simple("^[\\w./+-]+$", path, 0, 0) ? path : quoted);
}

static json_object *as_json(const struct weir_program_finding *finding, const char *path)
{
    const struct weir_take *take = &finding->take;
    enum weir_cause cause = take->verdict.cause;
    json_object *object = json_object_new_object(), *choices = json_object_new_array();
    for (uint32_t i = 0; i < take->decision_count; i++) {
        g_autofree char *text = weir_decision_text(&take->decisions[i]);
        json_object_array_add(choices, json_object_new_string(text));
    }
    weir_json_add_count(object, "run", take->run);
    weir_json_add_count(object, "count", finding->count);
    weir_json_add_text(object, "symptom", weir_words_name(&weir_upset_words, take->upset));
    weir_json_add_number(object, "status", take->status);
    weir_json_add_text(object, "verdict",
                       weir_words_name(&weir_verdict_words, take->verdict.verdict));
    weir_json_add_text(object, "cause", cause ? weir_words_name(&weir_cause_words, cause) : NULL);
    weir_json_add_text(object, "summary", take->summary);
    weir_json_add_text(object, "output", take->last_words);
    weir_json_add(object, "choices", choices);
    weir_json_add_flag(object, "repeats", finding->repeats);
    weir_json_add_text(object, "schedule", path);
    return object;
}

static void sum_up(const struct weir_program_search *search, uint64_t seed, json_object *findings)
{
    if (!findings) {
        weir_search_print_sum(search->runs, seed, search->findings->len);
        return;
    }
    json_object *object = json_object_new_object();
    weir_json_add_count(object, "runs", search->runs);
    weir_json_add_count(object, "seed", seed);
    weir_json_add(object, "findings", findings);
    weir_json_print(object);
}

bool weir_program_explore(const struct weir_studio *studio, struct weir_program_request *request,
                          struct weir_error *error)
{
    struct weir_program_search *search = &request->search;
    bool searched = weir_program_search(studio, search, error) == WEIR_OK;
    g_autoptr(GPtrArray) findings = search->findings;
    if (!searched)
        return false;
    json_object *list = request->json ? json_object_new_array() : NULL;
    for (guint i = 0; i < findings->len; i++) {
        struct weir_program_finding *finding = findings->pdata[i];
        struct weir_take *take = &finding->take;
        if (request->shrink && finding->repeats && take->decision_count &&
            take->upset != WEIR_UPSET_ENDLESS) {
            fprintf(stderr, "Run %" PRIu64 " went wrong; shrinking its %u choice%s.\n", take->run,
                    take->decision_count, take->decision_count == 1 ? "" : "s");
            weir_take_shrink(studio, take);
        }
        g_autofree char *path = save(studio->plan, take, request->folder, error);
        if (list)
            json_object_array_add(list, as_json(finding, path));
        else
            print(studio->plan, finding, path);
    }
    sum_up(search, studio->plan->seed, list);
    return findings->len > 0;
}
