/* A seed cannot be made smaller, and neither can a rate. Here a run is made once more while its
 * answers are taken down, in a child process, since the run may be one that crashes. */
#include "explore/freeze.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MOST_ANSWERS = 1 << 14,
    RATE_STEPS = 100
};

struct minutes {
    struct weir_chooser chooser;
    struct weir_chooser *inner;
    const struct weir_scenario *scenario;
    uint64_t asked[WEIR_CHOICE_COUNT], offered[RATE_STEPS + 1];
    size_t count; /* May be more than were kept. */
    struct entry {
        struct weir_answer answer;
        long rate;            /* In steps. */
        uint64_t opportunity; /* Among the choices with that rate. */
    } entries[MOST_ANSWERS];
};

static uint32_t take_down(struct weir_chooser *chooser, const struct weir_choice *choice)
{
    struct minutes *minutes = (struct minutes *)chooser;
    uint32_t answer = minutes->inner->choose(minutes->inner, choice);
    long rate = lround(choice->rate * RATE_STEPS);
    struct entry entry = {
        {choice->kind, answer, ++minutes->asked[choice->kind]}, rate, ++minutes->offered[rate]};
    if (answer && minutes->count++ < MOST_ANSWERS)
        minutes->entries[minutes->count - 1] = entry;
    return answer;
}

static void run(struct weir_bench *bench, void *user)
{
    struct minutes *minutes = user;
    const struct weir_scenario *scenario = minutes->scenario;
    struct weir_random_chooser random;
    struct weir_script_chooser script;
    struct weir_result result;
    minutes->inner = scenario->choices ? weir_script_chooser_init(&script, scenario->choices)
                                       : weir_random_chooser_init(&random, scenario->seed);
    bench->chooser = &minutes->chooser;
    weir_attempt(bench, scenario, WEIR_GLANCE, &result, NULL);
    minutes->inner = NULL;
}

static struct minutes *take_minutes(const struct weir_bench *bench,
                                    const struct weir_scenario *scenario)
{
    struct minutes *minutes = weir_shared_new(sizeof *minutes);
    struct weir_result death;
    minutes->chooser.choose = take_down;
    minutes->scenario = scenario;
    weir_child_dies(bench, run, minutes, &death);
    return minutes;
}

void weir_freeze_choices(const struct weir_bench *bench, struct weir_scenario *scenario)
{
    struct minutes *minutes = take_minutes(bench, scenario);
    if (!scenario->choices && minutes->count <= MOST_ANSWERS) {
        scenario->choices = g_array_new(FALSE, FALSE, sizeof(struct weir_answer));
        for (size_t i = 0; i < minutes->count; i++)
            weir_answers_add(scenario->choices, minutes->entries[i].answer, NULL);
    }
    weir_shared_free(minutes, sizeof *minutes);
}

/* Takes out the faults that have a rate, and gives their texts without it. */
static GPtrArray *take_out_rated(struct weir_scenario *scenario)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = scenario->directives->len; i-- > 0;) {
        const char *text = g_array_index(scenario->directives, struct weir_directive, i).text;
        const char *rate = strstr(text, " rate=");
        if (!rate)
            continue;
        g_ptr_array_insert(
            texts, 0,
            g_strdup_printf("%.*s%s", (int)(rate - text), text, strchrnul(rate + 1, ' ')));
        g_array_remove_index(scenario->directives, i);
    }
    return texts;
}

/* With the choices written out, a rate decides nothing. So each fault can be given a rate of its
 * own, by which its opportunities are told from the others'. */
void weir_freeze_faults(const struct weir_bench *bench, struct weir_scenario *scenario)
{
    if (!scenario->choices)
        return;
    g_autoptr(GPtrArray) rated = take_out_rated(scenario);
    struct weir_scenario *marked = weir_scenario_copy(scenario);
    for (guint i = 0; i < rated->len; i++)
        weir_scenario_add(marked, WEIR_DIRECTIVE_FAULT, "%s rate=%u%%", (char *)rated->pdata[i],
                          i + 1);
    struct minutes *minutes = take_minutes(bench, marked);
    g_array_set_size(scenario->choices, 0);
    for (size_t i = 0; i < MIN(minutes->count, MOST_ANSWERS); i++) {
        const struct entry *entry = &minutes->entries[i];
        if (entry->rate == 0)
            weir_answers_add(scenario->choices, entry->answer, NULL);
        else
            weir_scenario_add(scenario, WEIR_DIRECTIVE_FAULT, "%s nth=%" PRIu64,
                              (char *)rated->pdata[entry->rate - 1], entry->opportunity);
    }
    weir_shared_free(minutes, sizeof *minutes);
    weir_scenario_free(marked);
}
