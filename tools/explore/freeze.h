/* Two ways of saying the same run in other words, which leave more to shrink. */
#ifndef WEIR_EXPLORE_FREEZE_H
#define WEIR_EXPLORE_FREEZE_H

#include "explore/attempt.h"

/* Writes out the choices that the seed makes, unless there are very many. */
void weir_freeze_choices(const struct weir_bench *bench, struct weir_scenario *scenario);
/* For a scenario with choices: writes each firing of a `rate=` fault as an `nth=` fault. */
void weir_freeze_faults(const struct weir_bench *bench, struct weir_scenario *scenario);

#endif
