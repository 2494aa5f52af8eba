/* Running a scenario: its ranks are actors, and the launcher gives them their turns. */
#ifndef WEIR_SCENARIO_RUN_H
#define WEIR_SCENARIO_RUN_H

#include "launch/launcher.h"
#include "scenario/scenario.h"

/* Adds the scenario's ranks, seed, settings, flaws, faults and expectation to the plan. */
enum weir_status weir_scenario_configure(const struct weir_scenario *scenario,
                                         struct weir_launch_plan *plan, struct weir_error *error);
/* Gives WEIR_ERR_NO_MEMORY if the ranks would be simulated, and plainly cannot fit this machine. */
enum weir_status weir_scenario_check_room(const struct weir_scenario *scenario,
                                          struct weir_settings settings, struct weir_error *error);
/* Runs a configured plan, as weir_launch_run() does. */
enum weir_status weir_scenario_run(const struct weir_scenario *scenario,
                                   const struct weir_launch_plan *plan,
                                   struct weir_outcome *outcome, struct weir_error *error);

/* One simulated run in this process, for tests. It ignores the environment and prints nothing. */
struct weir_trial {
    const char *text;
    uint64_t seed;          /* Replaces the scenario's. */
    const char *trace_path; /* NULL records nothing, so the verdict is `ok` or `unknown`. */
    weir_tap *tap;          /* May be NULL. */
    void *tap_user;
};
enum weir_status weir_scenario_try(const struct weir_trial *trial, struct weir_outcome *outcome,
                                   struct weir_error *error);

#endif
