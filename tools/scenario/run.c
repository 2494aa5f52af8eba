#include "scenario/run.h"

#include <string.h>

#include "scenario/actor.h"

enum {
    FEW_RANKS = 16 /* Searches run these by the million, so they are spared the estimate. */
};

static enum weir_status apply(const struct weir_directive *directive, struct weir_launch_plan *plan,
                              size_t *offset, struct weir_error *error)
{
    if (directive->kind == WEIR_DIRECTIVE_SET)
        return weir_settings_assign(&plan->settings, directive->text, error);
    if (directive->kind == WEIR_DIRECTIVE_FLAW)
        return weir_settings_add_flaw(&plan->settings, directive->text, error);
    if (directive->kind == WEIR_DIRECTIVE_SCHEDULE) {
        plan->schedule = plan->schedule ? plan->schedule : weir_schedule_new();
        return weir_schedule_add(plan->schedule, directive->text, offset, error);
    }
    return weir_launch_plan_add_fault(plan, directive->text, offset, error);
}

enum weir_status weir_scenario_configure(const struct weir_scenario *scenario,
                                         struct weir_launch_plan *plan, struct weir_error *error)
{
    plan->ranks = scenario->ranks;
    plan->seed = scenario->has_seed ? scenario->seed : plan->seed;
    plan->expect = scenario->expect;
    for (guint i = 0; i < scenario->directives->len; i++) {
        const struct weir_directive *directive =
            &g_array_index(scenario->directives, struct weir_directive, i);
        size_t offset = 0;
        enum weir_status status = apply(directive, plan, &offset, error);
        if (status != WEIR_OK) {
            weir_error_prefix(error, "%s:%u:%zu: ", scenario->name, directive->place.line,
                              directive->place.column + offset);
            return status;
        }
    }
    return WEIR_OK;
}

struct weir_turn weir_cast_turn(struct weir_context *context, struct weir_totals *totals,
                                void *user)
{
    struct weir_cast *cast = user;
    struct weir_actor **actor = &cast->actors[weir_context_rank(context)];
    if (!*actor) {
        *actor = weir_actor_new(cast->scenario, context, totals);
        (*actor)->on_board = cast->on_board;
    }
    return weir_actor_turn(*actor);
}

enum weir_status weir_scenario_run(const struct weir_scenario *scenario,
                                   const struct weir_launch_plan *plan,
                                   struct weir_outcome *outcome, struct weir_error *error)
{
    if (scenario->ranks > FEW_RANKS &&
        weir_scenario_check_room(scenario, plan->settings, error) != WEIR_OK)
        return WEIR_ERR_NO_MEMORY;
    bool wants_text = !scenario->text && plan->settings.trace != WEIR_TRACE_OFF;
    g_autofree char *printed = wants_text ? weir_scenario_print(scenario) : NULL;
    struct weir_cast cast = {scenario, g_new0(struct weir_actor *, scenario->ranks),
                             plan->schedule != NULL};
    struct weir_launch_plan staged = *plan;
    staged.scenario = printed ? printed : scenario->text;
    struct weir_script_chooser script;
    if (scenario->choices && !plan->chooser)
        staged.chooser = weir_script_chooser_init(&script, scenario->choices);
    staged.turn = weir_cast_turn;
    staged.user = &cast;
    enum weir_status status = weir_launch_run(&staged, outcome, error);
    for (uint32_t rank = 0; rank < scenario->ranks; rank++)
        weir_actor_free(cast.actors[rank]);
    g_free(cast.actors);
    return status;
}

enum weir_status weir_scenario_try(const struct weir_trial *trial, struct weir_outcome *outcome,
                                   struct weir_error *error)
{
    struct weir_scenario *scenario =
        weir_scenario_parse("scenario", trial->text, strlen(trial->text), error);
    if (!scenario)
        return WEIR_ERR_INVALID;
    struct weir_launch_plan plan;
    weir_launch_plan_init(&plan);
    enum weir_status status = weir_scenario_configure(scenario, &plan, error);
    plan.seed = trial->seed;
    plan.tap = trial->tap;
    plan.tap_user = trial->tap_user;
    plan.notes = NULL;
    plan.settings.nic = WEIR_NIC_SIM;
    if (status == WEIR_OK)
        status = trial->trace_path
                     ? weir_settings_set(&plan.settings, "trace_dir", trial->trace_path, error)
                     : weir_settings_set(&plan.settings, "trace", "off", error);
    if (status == WEIR_OK)
        status = weir_scenario_run(scenario, &plan, outcome, error);
    weir_launch_plan_clear(&plan);
    weir_scenario_free(scenario);
    return status;
}
