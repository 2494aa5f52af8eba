/* The launcher runs a job's ranks on any back end, records them, and says how it went.
 *
 * On `sim` the ranks share this process. Elsewhere each is a forked child or, if mpirun or srun
 * started this process, this process is one of them. */
#ifndef WEIR_LAUNCH_LAUNCHER_H
#define WEIR_LAUNCH_LAUNCHER_H

#include "board/board.h"
#include "fabric/fabric.h"
#include "launch/outcome.h"

enum {
    WEIR_MOST_LOCAL_RANKS = 256
};

struct weir_launch_plan {
    uint32_t ranks;
    struct weir_settings settings; /* The trace goes to trace_dir. nic=auto means sim. */
    uint64_t seed;
    struct weir_faults *faults; /* Owned, and NULL until one is added. */
    uint64_t stall_ns;
    struct weir_expectation expect;
    const char *scenario; /* For the trace. May be NULL. */
    FILE *notes;          /* Where warnings go. May be NULL. */

    /* On `sim` only. Each may be NULL. */
    struct weir_chooser *chooser;   /* Replaces the one drawn from the seed. */
    struct weir_schedule *schedule; /* Owned. Runs `turn` on the board instead of the fabric. */
    weir_tap *tap;
    void *tap_user;

    /* One of these two. A turn that gives WEIR_TURN_EXIT has finished its own work. It is called
     * again until every rank has, so that it can serve the others. */
    struct weir_turn (*turn)(struct weir_context *context, struct weir_totals *totals, void *user);
    void (*rank_main)(struct weir_context *context, void *user);
    void *user;
};

/* Seed 1, a full trace in run.trace, warnings on standard error, and `ok` expected. */
void weir_launch_plan_init(struct weir_launch_plan *plan);
void weir_launch_plan_clear(struct weir_launch_plan *plan);
/* As weir_faults_add(). */
enum weir_status weir_launch_plan_add_fault(struct weir_launch_plan *plan, const char *text,
                                            size_t *offset, struct weir_error *error);

/* An error means that the job could not start, and leaves nothing to clear. Whatever happens once
 * it has started is in the outcome. A plan may be run many times. */
enum weir_status weir_launch_run(const struct weir_launch_plan *plan, struct weir_outcome *outcome,
                                 struct weir_error *error);

#endif
