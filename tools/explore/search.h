/* The random search: many variations on one scenario, in parallel. */
#ifndef WEIR_EXPLORE_SEARCH_H
#define WEIR_EXPLORE_SEARCH_H

#include <signal.h>

#include "explore/attempt.h"

enum {
    WEIR_MOST_JOBS = 1024,
    WEIR_EXAMINE_EVERY = 64 /* One good run in this many goes to the doctor too. */
};

struct weir_search_plan {
    const struct weir_scenario *scenario;
    uint64_t runs;
    uint32_t jobs;
    bool keep_going;                   /* Rather than stop at the first finding. */
    FILE *progress;                    /* May be NULL. */
    const volatile sig_atomic_t *stop; /* May be NULL. Ends the search early once it is set. */
};

/* The first run that went wrong in one way. */
struct weir_sighting {
    uint64_t run;
    uint64_t count; /* Of the runs that went wrong alike. */
    struct weir_result result;
};

/* None of this depends on the number of jobs. */
struct weir_search {
    uint64_t runs;
    struct weir_reach reach;
    GArray *sightings; /* By run. The caller frees it, even after an error. */
};

enum weir_status weir_search_run(const struct weir_bench *bench,
                                 const struct weir_search_plan *plan, struct weir_search *search,
                                 struct weir_error *error);

struct weir_progress {
    FILE *out; /* May be NULL. */
    uint64_t most_runs;
    int64_t began_us, shown_us;
};
void weir_progress_show(struct weir_progress *progress, uint64_t runs, guint findings);
void weir_progress_end(const struct weir_progress *progress);
void weir_search_print_sum(uint64_t runs, uint64_t seed, guint findings);

#endif
