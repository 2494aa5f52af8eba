/* Shrinking: make an edit, and keep it if the scenario still fails in the same way.
 *
 * "The same way" is not enough by itself, since almost any hang can be edited into a program that
 * is simply wrong. So there are controls, and each that the finding passed must still be passed:
 * the same run without its flaws; the bare program, with no settings or faults either; and that
 * program with no memory for unexpected messages, which shows up a send that nobody receives.
 *
 * Any edit shifts the schedule, and the failure may slip away although it is still there. So an
 * edit of the program is tried under several seeds, and then under other settings and faults. Only
 * once the program is small is the schedule written out and cut down. */
#include "explore/shrink.h"

#include <string.h>

#include "explore/edit.h"
#include "explore/freeze.h"
#include "explore/vary.h"

enum {
    MOST_ATTEMPTS = 30000, /* A count and not a time, so that the result is always the same. */
    SEEDS = 4,
    REDRAWS = 60,
    FEW_MESSAGES = 4, /* Not worth drawing anew for. */
    MANY_MESSAGES = 64,
};

enum control {
    FLAWLESS,
    BARE,
    UNBUFFERED,
    CONTROLS
};

struct shrinker {
    struct weir_bench *bench;
    const struct weir_scenario *base;
    const volatile sig_atomic_t *stop;
    struct weir_result wanted;
    struct weir_scenario *best;
    char *path; /* Where the best so far is, for the parent. */
    bool passed[CONTROLS];
    unsigned attempts;
};

struct errand {
    const struct weir_scenario *scenario;
    enum weir_scrutiny scrutiny;
    struct weir_result result;
};

/* A scenario that is refused counts as endless, which is neither a pass nor what is wanted. */
static void run_errand(struct weir_bench *bench, void *user)
{
    struct errand *errand = user;
    if (weir_attempt(bench, errand->scenario, errand->scrutiny, &errand->result, NULL) != WEIR_OK)
        errand->result.symptom = WEIR_SYMPTOM_ENDLESS;
}

static struct weir_result attempt_apart(const struct weir_bench *bench, struct errand errand)
{
    struct errand *shared = weir_shared_new(sizeof errand);
    *shared = errand;
    if (!weir_child_dies(bench, run_errand, shared, &errand.result))
        errand.result = shared->result;
    weir_shared_free(shared, sizeof errand);
    return errand.result;
}

static struct weir_result attempt(struct shrinker *shrinker, const struct weir_scenario *scenario,
                                  enum weir_scrutiny scrutiny)
{
    struct errand errand = {scenario, scrutiny};
    shrinker->attempts++;
    if (shrinker->wanted.symptom == WEIR_SYMPTOM_CRASH)
        return attempt_apart(shrinker->bench, errand);
    run_errand(shrinker->bench, &errand);
    return errand.result;
}

static bool passes(struct shrinker *shrinker, const struct weir_scenario *scenario,
                   enum control control)
{
    struct weir_scenario *copy = weir_scenario_copy(scenario);
    for (guint i = copy->directives->len; i-- > 0;)
        if (control != FLAWLESS ||
            g_array_index(copy->directives, struct weir_directive, i).kind == WEIR_DIRECTIVE_FLAW)
            g_array_remove_index(copy->directives, i);
    if (control == UNBUFFERED)
        weir_scenario_add(copy, WEIR_DIRECTIVE_SET, "overflow_bytes=0");
    if (control != FLAWLESS) {
        g_clear_pointer(&copy->choices, g_array_unref);
        copy->choices = g_array_new(FALSE, FALSE, sizeof(struct weir_answer));
    }
    bool passed = attempt(shrinker, copy, WEIR_GLANCE).symptom == WEIR_SYMPTOM_NONE;
    weir_scenario_free(copy);
    return passed;
}

static bool fails_alike(struct shrinker *shrinker, const struct weir_scenario *scenario)
{
    enum weir_symptom symptom = shrinker->wanted.symptom;
    bool needs_doctor = symptom == WEIR_SYMPTOM_ALARM || symptom == WEIR_SYMPTOM_CRASH;
    if (!needs_doctor && attempt(shrinker, scenario, WEIR_GLANCE).symptom != symptom)
        return false;
    for (enum control control = 0; control < CONTROLS; control++)
        if (shrinker->passed[control] && !passes(shrinker, scenario, control))
            return false;
    struct weir_result result = attempt(shrinker, scenario, WEIR_EXAMINE);
    return weir_results_alike(&result, &shrinker->wanted);
}

/* The comment numbers the lines as they will be in the saved file. */
static void publish(const struct shrinker *shrinker)
{
    g_autofree char *text = weir_scenario_print(shrinker->best);
    FILE *out = fopen(shrinker->path, "w");
    if (out) {
        fprintf(out, "#\n%s", text);
        fclose(out);
    }
}

/* Takes the candidate either way. */
static bool offer(struct shrinker *shrinker, struct weir_scenario *candidate)
{
    if (!fails_alike(shrinker, candidate)) {
        weir_scenario_free(candidate);
        return false;
    }
    weir_scenario_free(shrinker->best);
    shrinker->best = candidate;
    publish(shrinker);
    return true;
}

static bool is_spent(const struct shrinker *shrinker)
{
    return shrinker->attempts >= MOST_ATTEMPTS || (shrinker->stop && *shrinker->stop);
}

static bool has_setting(const struct weir_scenario *scenario, const char *prefix)
{
    for (guint i = 0; i < scenario->directives->len; i++)
        if (g_str_has_prefix(g_array_index(scenario->directives, struct weir_directive, i).text,
                             prefix))
            return true;
    return false;
}

/* A sender that is refused for ever takes long to simulate, unless it is told to wait longer. */
static struct weir_scenario *hastened(struct weir_scenario *scenario)
{
    if (has_setting(scenario, "srq=on") && !has_setting(scenario, "rnr_timer="))
        weir_scenario_add(scenario, WEIR_DIRECTIVE_SET, "rnr_timer=20ms");
    return scenario;
}

/* Each gives the nth other setting in which to try an edited scenario, or NULL. */
typedef struct weir_scenario *retry(const struct shrinker *shrinker,
                                    const struct weir_scenario *edited, unsigned nth);

static struct weir_scenario *reseeded(WEIR_UNUSED const struct shrinker *shrinker,
                                      const struct weir_scenario *edited, unsigned nth)
{
    if (nth > SEEDS || edited->choices)
        return NULL;
    struct weir_scenario *other = weir_scenario_copy(edited);
    other->seed = nth;
    return other;
}

static struct weir_scenario *redrawn(const struct shrinker *shrinker,
                                     const struct weir_scenario *edited, unsigned nth)
{
    uint64_t messages = weir_scenario_messages(shrinker->best);
    if (nth > REDRAWS || !shrinker->base || messages <= FEW_MESSAGES || messages > MANY_MESSAGES)
        return NULL;
    struct weir_scenario mixed = *edited;
    mixed.directives = shrinker->base->directives;
    struct weir_scenario *other = weir_vary(&mixed, shrinker->attempts);
    return shrinker->wanted.verdict.cause == WEIR_CAUSE_RECEIVER_NOT_READY ? hastened(other)
                                                                           : other;
}

static bool offer_edited(struct shrinker *shrinker, const struct weir_scenario *edited,
                         retry *again)
{
    g_autofree char *before = weir_scenario_print(shrinker->best);
    g_autofree char *after = weir_scenario_print(edited);
    if (strcmp(before, after) == 0 || !weir_scenario_check(edited, NULL))
        return false;
    struct weir_scenario *candidate = weir_scenario_copy(edited);
    for (unsigned nth = 1; candidate; nth++) {
        if (offer(shrinker, candidate))
            return true;
        candidate = again ? again(shrinker, edited, nth) : NULL;
    }
    return false;
}

/* An edit that is kept is tried again, since its number now means the next one. */
static bool apply(struct shrinker *shrinker, weir_edit *edit, retry *again)
{
    bool shrunk = false, more = true;
    for (guint number = 0; more && !is_spent(shrinker);) {
        struct weir_scenario *edited = weir_scenario_copy(shrinker->best);
        more = edit(edited, number);
        bool kept = more && offer_edited(shrinker, edited, again);
        weir_scenario_free(edited);
        shrunk |= kept;
        number += !kept;
    }
    return shrunk;
}

static void shrink_program(struct shrinker *shrinker)
{
    static weir_edit *const edits[] = {weir_edit_rank_count, weir_edit_repeats, weir_edit_ranks,
                                       weir_edit_steps,      weir_edit_amounts, weir_edit_tags};
    for (bool shrunk = true; shrunk;) {
        shrunk = false;
        for (size_t i = 0; i < WEIR_LEN(edits); i++)
            shrunk |= apply(shrinker, edits[i], reseeded);
    }
}

static void restate(struct shrinker *shrinker,
                    void (*freeze)(const struct weir_bench *, struct weir_scenario *))
{
    struct weir_scenario *candidate = weir_scenario_copy(shrinker->best);
    freeze(shrinker->bench, candidate);
    offer(shrinker, candidate);
}

static void shrink_schedule(struct shrinker *shrinker)
{
    restate(shrinker, weir_freeze_choices);
    while (apply(shrinker, weir_edit_choices, NULL))
        continue;
    restate(shrinker, weir_freeze_faults);
    do
        shrink_program(shrinker);
    while (apply(shrinker, weir_edit_directives, NULL) ||
           apply(shrinker, weir_edit_choices, NULL) ||
           apply(shrinker, weir_edit_fault_words, NULL));
    /* If no choice matters, a seed is the plainer way to say so. */
    struct weir_scenario *seeded = weir_scenario_copy(shrinker->best);
    if (seeded->choices && seeded->choices->len == 0)
        g_clear_pointer(&seeded->choices, g_array_unref);
    seeded->seed = 1;
    offer(shrinker, seeded);
}

static void shrink(struct weir_bench *bench, void *user)
{
    struct shrinker *shrinker = user;
    shrinker->bench = bench;
    shrinker->best = weir_scenario_copy(shrinker->best);
    for (enum control control = 0; control < CONTROLS; control++)
        shrinker->passed[control] = passes(shrinker, shrinker->best, control);
    if (shrinker->wanted.verdict.cause == WEIR_CAUSE_RECEIVER_NOT_READY)
        offer(shrinker, hastened(weir_scenario_copy(shrinker->best)));
    /* Only that control keeps a block of sends from losing its block of receives. */
    if (shrinker->passed[UNBUFFERED])
        apply(shrinker, weir_edit_blocks, NULL);
    do
        shrink_program(shrinker);
    while (apply(shrinker, weir_edit_ranks, redrawn) ||
           apply(shrinker, weir_edit_one_step, redrawn));
    apply(shrinker, weir_edit_directives, reseeded);
    shrink_schedule(shrinker);
    weir_scenario_free(shrinker->best);
}

/* An edit may lead to a crash of another kind. That ends the child, and the best so far stands. */
void weir_finding_shrink(const struct weir_bench *bench, struct weir_finding *finding,
                         const struct weir_scenario *base, const volatile sig_atomic_t *stop)
{
    struct weir_result *wanted = &finding->sighting.result, result;
    g_autofree char *path = g_build_filename(bench->folder, "best.weir", NULL);
    struct shrinker shrinker = {NULL, base, stop, *wanted, finding->scenario, path};
    if (wanted->symptom == WEIR_SYMPTOM_ENDLESS)
        return;
    weir_child_dies(bench, shrink, &shrinker, &result);
    struct weir_error error;
    struct weir_scenario *best = weir_scenario_load(path, &error);
    remove(path);
    if (best)
        result = attempt_apart(bench, (struct errand){best, WEIR_EXAMINE});
    if (!best || !weir_results_alike(&result, wanted)) {
        weir_scenario_free(best);
        return;
    }
    g_free(best->name);
    best->name = g_steal_pointer(&finding->scenario->name);
    weir_scenario_free(finding->scenario);
    finding->scenario = best;
    *wanted = result;
}
