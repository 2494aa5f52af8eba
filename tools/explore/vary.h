/* The runs of a search are variations on one scenario, each a whole scenario in its own right. */
#ifndef WEIR_EXPLORE_VARY_H
#define WEIR_EXPLORE_VARY_H

#include "launch/options.h"
#include "scenario/scenario.h"

/* Writes what the environment and the options say into the scenario's own lines, after checking
 * them as `weir run` would. `stall_ns` receives the one option that has no such line. */
enum weir_status weir_scenario_absorb(struct weir_scenario *scenario,
                                      const struct weir_launch_options *options, uint64_t *stall_ns,
                                      struct weir_error *error);

/* A function of the scenario, its seed included, and the number of the run. Run 1 is the scenario
 * as it stands. The others have a seed of their own, and settings and faults that it left open. */
struct weir_scenario *weir_vary(const struct weir_scenario *base, uint64_t run);

#endif
