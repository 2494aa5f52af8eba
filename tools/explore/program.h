/* Exploring a verbs program: many repeatable runs of it, each under a `weir exec` of its own. */
#ifndef WEIR_EXPLORE_PROGRAM_H
#define WEIR_EXPLORE_PROGRAM_H

#include <signal.h>

#include "exec/schedule.h"
#include "explore/attempt.h"

/* clang-format off */
#define WEIR_UPSETS(X) \
    X(WEIR_UPSET_NONE, "none", "nothing went wrong") \
    X(WEIR_UPSET_HANG, "hang", "the job stopped moving") \
    X(WEIR_UPSET_CRASH, "crash", "a signal killed the command") \
    X(WEIR_UPSET_ERROR, "error", "the command failed") \
    X(WEIR_UPSET_ALARM, "alarm", "the command succeeded, but the doctor says otherwise") \
    X(WEIR_UPSET_ENDLESS, "endless", "the run outlasted --patience")

enum weir_upset { WEIR_UPSETS(WEIR_AS_ENUM) };
/* clang-format on */
extern const struct weir_words weir_upset_words;

/* One run. Plain data, so that the process which makes it can hand it over in shared memory. */
struct weir_take {
    /* What it is to be: the decisions below if `listed`, and otherwise the seed's. */
    uint64_t run, seed;
    bool listed;
    uint32_t job; /* Which of those at work at once, from 0. */

    /* What it was. */
    struct weir_error error; /* Why it could not start. */
    enum weir_upset upset;
    struct weir_expectation verdict;
    int status;
    bool opened, finished;
    char summary[512], report[4096], last_words[1024];
    uint32_t digest_count, decision_count;
    struct weir_digest digests[66];
    struct weir_decision decisions[WEIR_MAX_DECISIONS];
};

struct weir_studio {
    const struct weir_exec_plan *plan;
    struct weir_bench bench;
    const volatile sig_atomic_t *stop; /* Ends the work early once it is set. */
};

/* Starts a process on the take, which must be in shared memory. 0, with its error set, if none. */
pid_t weir_take_start(const struct weir_studio *studio, struct weir_take *take);
/* Whether that process has ended. */
bool weir_take_is_over(const struct weir_studio *studio, struct weir_take *take, pid_t worker);
/* Makes the run again, with nothing else at work, and gives whether it went wrong in the same way.
 * If so, `take` becomes the new run. `decisions` may be NULL for its own. */
bool weir_take_again(const struct weir_studio *studio, struct weir_take *take,
                     const GArray *decisions);
bool weir_takes_alike(const struct weir_take *a, const struct weir_take *b);
struct weir_exec_schedule *weir_take_schedule(const struct weir_take *take);

struct weir_program_finding {
    struct weir_take take;
    uint64_t count; /* Of the runs that went wrong alike. */
    bool repeats;
};

struct weir_program_search {
    uint64_t most_runs;
    uint32_t jobs;
    bool keep_going;
    uint64_t runs;
    GPtrArray *findings; /* By run. The caller frees it, even after an error. */
};

enum weir_status weir_program_search(const struct weir_studio *studio,
                                     struct weir_program_search *search, struct weir_error *error);
void weir_take_shrink(const struct weir_studio *studio, struct weir_take *take);

/* Gives whether anything was found. */
struct weir_program_request {
    struct weir_program_search search;
    const char *folder;
    bool shrink, json;
};
bool weir_program_explore(const struct weir_studio *studio, struct weir_program_request *request,
                          struct weir_error *error);

#endif
