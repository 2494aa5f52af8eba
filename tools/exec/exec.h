/* Running somebody's command under supervision: give it a device, watch its trace, diagnose a stall
 * and end with a verdict. `weir exec`, `weir explore -- PROGRAM` and `weir mpirun` use it. */
#ifndef WEIR_EXEC_EXEC_H
#define WEIR_EXEC_EXEC_H

#include "base/settings.h"
#include "fault/fault.h"
#include "launch/outcome.h"

enum weir_exec_device {
    WEIR_EXEC_SIMULATED, /* A fabric is laid, and the stand-in libraries are preloaded. */
    WEIR_EXEC_TAPPED,    /* The real device, with the tap preloaded. */
    WEIR_EXEC_UNTOUCHED, /* Nothing is preloaded. */
};

enum weir_on_stall {
    WEIR_STALL_KILL,   /* Diagnose, and end the job. */
    WEIR_STALL_REPORT, /* Diagnose, and let it run. */
    WEIR_STALL_HOLD,   /* Diagnose, and stop its processes for a debugger. */
};

struct weir_exec_schedule;

/* Start from weir_exec_plan_init(). The plan owns `faults` and `schedule`, and borrows the rest. */
struct weir_exec_plan {
    char **argv;
    char **variables; /* NAME=VALUE for the command's environment, ending with NULL; or NULL. */
    enum weir_exec_device device;
    /* The command's own Weir contexts write the trace, which WEIR_TRACE_DIR names to them, and its
     * verbs calls are not recorded. */
    bool records_itself;
    /* Only `trace`, `trace_dir`, `trace_tail` and `trace_limit` count. With no `trace_dir` the
     * trace is temporary, and is kept only if its verdict is shown. */
    struct weir_settings settings;
    uint64_t stall_ns; /* 0 for no watch. */
    enum weir_on_stall on_stall;
    /* Whether this verdict on a job that stands still makes it a stall. NULL if any does. */
    bool (*is_stall)(const struct weir_verdict *verdict);
    /* For a launcher, which must clear up after itself: its time from SIGTERM to SIGKILL. */
    uint64_t term_grace_ns;
    uint64_t patience_ns; /* With `stall_ns`: a job that takes longer is ended. 0 for never. */

    const char *fabric; /* Its name, or NULL for one of its own. */
    bool roce;
    struct weir_faults *faults; /* Or NULL. */
    uint64_t seed;
    bool deterministic;
    struct weir_exec_schedule *schedule; /* Or NULL, and then the seed makes the choices. */

    bool expects, require_device;
    bool any_verdict; /* Only the cause is expected. */
    struct weir_expectation expected;
    bool json;  /* Standard output is kept for the report; the command's goes to standard error. */
    bool quiet; /* Misuse is not explained, and a command that succeeds gets no verdict. */
};

struct weir_exec_outcome {
    int status;                   /* The command's, as a shell gives it. */
    int signal;                   /* What killed it, or 0. */
    bool interrupted;             /* By a signal that came to us too. */
    struct weir_verdict *verdict; /* NULL if nothing was recorded. */
    bool stalled;            /* The verdict is that of a stall which the job did not outlive. */
    bool endless;            /* It outlasted the plan's patience. */
    bool told;               /* It has been printed already. */
    bool opened;             /* Some process opened a device. */
    bool alone;              /* Just one did, on a fabric that nobody else could join. */
    char *trace_path;        /* NULL if there is no trace any more. */
    GPtrArray *unfired;      /* The texts of the faults that never fired. */
    struct weir_error limit; /* What this machine could not do during the run, if anything. */
    uint64_t time_ns;
    struct weir_exec_schedule *schedule; /* The one that a deterministic run took. */
    char *strayed;                       /* How it left the one that it was given, or NULL. */
};

void weir_exec_plan_init(struct weir_exec_plan *plan);
void weir_exec_plan_clear(struct weir_exec_plan *plan);

/* Fails only if the command was not started. Meanwhile it takes over the process's signals and
 * children. Clear the outcome either way. */
enum weir_status weir_exec_run(const struct weir_exec_plan *plan, struct weir_exec_outcome *outcome,
                               struct weir_error *error);
/* Whether the verdict is worth a reader's time, and so the trace worth keeping. */
bool weir_exec_shows_verdict(const struct weir_exec_plan *plan,
                             const struct weir_exec_outcome *outcome);
/* Prints to standard error, or JSON to standard output, and gives the exit status. */
int weir_exec_report(const struct weir_exec_plan *plan, const struct weir_exec_outcome *outcome);
void weir_exec_outcome_clear(struct weir_exec_outcome *outcome);

#endif
