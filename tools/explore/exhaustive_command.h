/* `weir explore --exhaustive`: its options, and what it says. */
#ifndef WEIR_EXPLORE_EXHAUSTIVE_COMMAND_H
#define WEIR_EXPLORE_EXHAUSTIVE_COMMAND_H

#include "explore/attempt.h"
#include "explore/exhaustive.h"
#include "launch/options.h"

struct weir_exhaustive_request {
    gboolean wanted, no_hash, calm_exit;
    char *max_states, *budgets[WEIR_BUDGET_COUNT];
    /* From the options that it shares with the random search. */
    const struct weir_launch_options *launch;
    bool keep_going;
    const volatile sig_atomic_t *interruption;
};

/* Gives an array of GOptionEntry: `others`, and then ours. */
GArray *weir_exhaustive_options(struct weir_exhaustive_request *request,
                                const GOptionEntry *others);
/* Whether an option was given that means nothing without --exhaustive. */
bool weir_exhaustive_is_implied(const struct weir_exhaustive_request *request);
void weir_exhaustive_request_clear(struct weir_exhaustive_request *request);

/* Searches, saves the findings and prints the result. Gives whether anything was found. */
bool weir_exhaustive_explore(const struct weir_exhaustive_request *request,
                             const struct weir_bench *bench, struct weir_scenario *scenario,
                             struct weir_error *error);

#endif
