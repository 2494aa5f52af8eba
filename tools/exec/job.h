/* One supervised run, as its chapters share it. */
#ifndef WEIR_EXEC_JOB_H
#define WEIR_EXEC_JOB_H

#include "exec/conductor.h"
#include "exec/premises.h"
#include "record/watching.h"

struct weir_exec_job {
    const struct weir_exec_plan *plan;
    struct weir_exec_outcome *outcome;
    struct weir_premises premises;
    char *fabric; /* Its name, if others may join it. */
    char **environment;
    struct weir_faults *faults; /* As the processes map them, or NULL. */
    char *faults_path;
    bool temporary_trace, set_trace_aside;
    bool launched; /* The command is one rank of a launcher's job. */
    struct weir_launched launcher;
    uint64_t start_ns;
    struct weir_conductor *conductor; /* Or NULL. */
    pid_t child;                      /* 0 once it has ended. */

    /* stall.c */
    uint64_t progress, stalled_at; /* The measure now, and at the stall that was reported. */
    uint64_t moved_ns, next_look_ns, rounds_when_moved;
    GHashTable *cpu_when_moved; /* Process id to milliseconds. */
    GArray *processes;          /* Of pid_t: the living, of the family and of the trace. */
    bool anyone_alive;          /* In the trace, when it was last examined. */
    bool speaks;                /* No lower rank of a launcher is there to report instead. */
};

/* stage.c: the fabric, the trace folder and the environment. Strike it either way. */
enum weir_status weir_stage_set(struct weir_exec_job *job, struct weir_error *error);
void weir_stage_strike(struct weir_exec_job *job);
/* Whether a process of this job has opened the simulated device. */
bool weir_stage_was_used(const struct weir_exec_job *job);
/* A temporary trace is then left in place even if we are killed. */
void weir_stage_keep_trace(const struct weir_exec_job *job);

/* preload.c */
enum weir_status weir_preload_arrange(struct weir_exec_job *job, struct weir_error *error);
void weir_job_set_variable(struct weir_exec_job *job, const char *name, const char *value);

/* stall.c */
/* Looks at the job if it is time to, and gives how long it has stood still. Time in which one of
 * its processes was stopped or short of a processor does not count. */
uint64_t weir_stall_look(struct weir_exec_job *job, uint64_t patience_ns);
/* The verdict on a job that stands still, or NULL if that is no stall. */
struct weir_verdict *weir_stall_diagnose(struct weir_exec_job *job, uint64_t still_ns);
/* So that the doctor, later, can tell those whom we end from those who had died. */
void weir_job_mark_alive(const struct weir_exec_job *job);
/* NULL if nothing has been recorded. */
struct weir_verdict *weir_job_examine(struct weir_exec_job *job);

/* share.c: a stall's verdict, for the other invocations on the fabric. */
void weir_share_verdict(const struct weir_exec_job *job, const struct weir_verdict *verdict);
/* NULL unless one has been shared since this invocation joined. */
struct weir_verdict *weir_shared_verdict(const struct weir_exec_job *job);

#endif
