/* Making and clearing plans and outcomes. */
#include "exec/exec.h"
#include "exec/schedule.h"

void weir_exec_plan_init(struct weir_exec_plan *plan)
{
    *plan = (struct weir_exec_plan){.seed = 1};
    weir_settings_init(&plan->settings);
}

void weir_exec_plan_clear(struct weir_exec_plan *plan)
{
    g_clear_pointer(&plan->faults, weir_faults_free);
    g_clear_pointer(&plan->schedule, weir_exec_schedule_free);
}

void weir_exec_outcome_clear(struct weir_exec_outcome *outcome)
{
    g_clear_pointer(&outcome->verdict, weir_verdict_free);
    g_clear_pointer(&outcome->unfired, g_ptr_array_unref);
    g_clear_pointer(&outcome->trace_path, g_free);
    g_clear_pointer(&outcome->strayed, g_free);
    g_clear_pointer(&outcome->schedule, weir_exec_schedule_free);
}
