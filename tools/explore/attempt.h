/* One simulated run of a scenario, judged. The scenario alone decides the run, so whatever an
 * attempt sees, `weir run` will see in the same text. */
#ifndef WEIR_EXPLORE_ATTEMPT_H
#define WEIR_EXPLORE_ATTEMPT_H

#include <sys/types.h>

#include "explore/witness.h"
#include "scenario/scenario.h"

/* What all the attempts of one search share. */
struct weir_bench {
    char *folder; /* Temporary: for traces, and for the last words of a process that dies. */
    uint64_t stall_ns;
    uint64_t patience_ns; /* Processor time for one run in a child process. */
    bool in_child;
    /* Each may be NULL. */
    struct weir_chooser *chooser; /* Replaces the scenario's seed and choices. */
    weir_tap *tap;
    void *tap_user;
};

/* Plain data, so that a child process can hand it over in shared memory. */
struct weir_result {
    enum weir_symptom symptom;
    struct weir_expectation verdict; /* `unknown` unless the doctor was asked. */
    char summary[512];               /* The doctor's, or the last words. */
    struct weir_reach reach;
};

/* Fills in defaults, and makes the folder. Closing removes it. */
enum weir_status weir_bench_open(struct weir_bench *bench, struct weir_error *error);
void weir_bench_close(struct weir_bench *bench);

enum weir_scrutiny {
    WEIR_GLANCE,  /* No trace and no doctor. */
    WEIR_EXAMINE, /* Both. */
};

/* An error means that the run could not start. */
enum weir_status weir_attempt(const struct weir_bench *bench, const struct weir_scenario *scenario,
                              enum weir_scrutiny scrutiny, struct weir_result *result,
                              struct weir_error *error);
/* The same symptom, verdict and cause. */
bool weir_results_alike(const struct weir_result *a, const struct weir_result *b);

/* Runs `work` in a child process, which may crash or spin without harm. It gets its own bench, and
 * can answer only through files or weir_shared_new(). Gives -1, with errno set, if it cannot. */
typedef void weir_work(struct weir_bench *bench, void *user);
pid_t weir_child_start(const struct weir_bench *bench, weir_work *work, void *user);
/* Takes the child's status from waitpid(). If it died, gives true and says how in `result`. */
bool weir_child_died(const struct weir_bench *bench, pid_t child, int status,
                     struct weir_result *result);
/* Both, waiting in between. */
bool weir_child_dies(const struct weir_bench *bench, weir_work *work, void *user,
                     struct weir_result *result);

/* Zeroed memory that children share with their parent. */
void *weir_shared_new(size_t bytes);
void weir_shared_free(void *memory, size_t bytes);

#endif
