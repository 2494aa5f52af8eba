/* How a run went, and how that is told. */
#ifndef WEIR_LAUNCH_OUTCOME_H
#define WEIR_LAUNCH_OUTCOME_H

#include <stdbool.h>

#include <weir/status.h>

#include "doctor/verdict.h"

struct weir_expectation {
    enum weir_verdict_kind verdict;
    enum weir_cause cause; /* WEIR_CAUSE_NONE accepts any. */
};

/* "deadlock credit-withheld". */
char *weir_expectation_text(const struct weir_expectation *expectation);

/* What a scenario's receives got. */
struct weir_totals {
    uint64_t messages, bytes;
};

struct weir_outcome {
    /* NULL after an interruption, and under mpirun on every rank but 0. */
    struct weir_verdict *verdict;
    struct weir_expectation expected;
    bool counted; /* The totals are known. */
    struct weir_totals totals;
    uint64_t time_ns; /* Until the last rank finished its own work, or the last thing happened. */
    uint64_t seed;
    char *trace_path;        /* NULL with trace=off. */
    GPtrArray *unfired;      /* The texts of the faults that never fired. */
    struct weir_error limit; /* The first failure that this machine is to blame for, if any. */
    int signal;              /* What interrupted the run, or 0. */
};

bool weir_outcome_as_expected(const struct weir_outcome *outcome);
/* Needs a verdict. */
json_object *weir_outcome_json(const struct weir_outcome *outcome);
/* Prints to standard output and standard error, and gives the exit status. */
int weir_outcome_report(const struct weir_outcome *outcome, bool json);
void weir_outcome_clear(struct weir_outcome *outcome);

/* Takes the texts of faults that never fired. */
void weir_warn_of_unfired(const GPtrArray *faults);

#endif
