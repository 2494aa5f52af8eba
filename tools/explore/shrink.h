/* Making a finding small. */
#ifndef WEIR_EXPLORE_SHRINK_H
#define WEIR_EXPLORE_SHRINK_H

#include "explore/finding.h"

/* Replaces the finding's scenario, which has a seed, with a smaller one that has the same symptom,
 * verdict and cause. `base` is the scenario that it is a variation on: with it, settings and faults
 * may be drawn anew. It and `stop` may be NULL. An endless run is left as it is. */
void weir_finding_shrink(const struct weir_bench *bench, struct weir_finding *finding,
                         const struct weir_scenario *base, const volatile sig_atomic_t *stop);

#endif
