/* A finding must reproduce with plain `weir run`, on a machine with another environment. So before
 * a search begins, everything that bears on a run becomes a line of the scenario. */
#include <string.h>

#include "explore/vary.h"
#include "scenario/run.h"

static enum weir_status gather(const struct weir_scenario *scenario,
                               const struct weir_launch_options *options,
                               struct weir_launch_plan *plan, struct weir_error *error)
{
    struct weir_launch_options for_a_run = *options;
    for_a_run.output = NULL;
    if (weir_settings_read_environment(&plan->settings, error) != WEIR_OK ||
        weir_scenario_configure(scenario, plan, error) != WEIR_OK ||
        weir_launch_options_apply(&for_a_run, plan, error) != WEIR_OK)
        return WEIR_ERR_INVALID;
    if (plan->settings.nic != WEIR_NIC_AUTO && plan->settings.nic != WEIR_NIC_SIM)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "only the simulator can be told which schedule to take; use --nic sim");
    struct weir_settings resolved = plan->settings;
    enum weir_status status = weir_settings_resolve(&resolved, plan->ranks, error);
    return status != WEIR_OK ? status
                             : weir_faults_check(plan->faults, WEIR_NIC_SIM, plan->ranks, error);
}

/* Text settings name devices and folders, which mean nothing to a simulated run. */
static bool bears_on_run(const struct weir_settings *settings, const struct weir_setting *row)
{
    bool off =
        row->offset == offsetof(struct weir_settings, trace) && settings->trace == WEIR_TRACE_OFF;
    return weir_settings_given_at(settings, row->offset) && row->type != WEIR_SETTING_TEXT && !off;
}

static void add_setting(struct weir_scenario *scenario, const struct weir_settings *settings,
                        const struct weir_setting *row)
{
    g_autofree char *value = weir_setting_text(settings, row);
    weir_scenario_add(scenario, WEIR_DIRECTIVE_SET, "%s=%s", row->name, value);
}

static void write_back(const struct weir_launch_plan *plan, struct weir_scenario *scenario)
{
    g_clear_pointer(&scenario->text, g_free);
    g_array_set_size(scenario->directives, 0);
    scenario->has_seed = true;
    scenario->seed = plan->seed;
    for (size_t flaw = 0; flaw < WEIR_FLAW_COUNT; flaw++)
        if (weir_flawed(&plan->settings, flaw))
            weir_scenario_add(scenario, WEIR_DIRECTIVE_FLAW, "%s",
                              weir_words_name(&weir_flaw_words, flaw));
    for (size_t i = 0; i < weir_setting_count; i++)
        if (bears_on_run(&plan->settings, &weir_setting_rows[i]))
            add_setting(scenario, &plan->settings, &weir_setting_rows[i]);
    for (size_t i = 0; i < weir_faults_count(plan->faults); i++)
        weir_scenario_add(scenario, WEIR_DIRECTIVE_FAULT, "%s", weir_faults_text(plan->faults, i));
}

enum weir_status weir_scenario_absorb(struct weir_scenario *scenario,
                                      const struct weir_launch_options *options, uint64_t *stall_ns,
                                      struct weir_error *error)
{
    struct weir_launch_plan plan;
    weir_launch_plan_init(&plan);
    enum weir_status status = gather(scenario, options, &plan, error);
    if (status == WEIR_OK)
        write_back(&plan, scenario);
    *stall_ns = plan.stall_ns;
    weir_launch_plan_clear(&plan);
    return status;
}
