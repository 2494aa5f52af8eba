/* A scenario that has been run on the simulator, with its outcome and its open trace. */
#ifndef WEIR_SUPPORT_RECORDED_RUN_H
#define WEIR_SUPPORT_RECORDED_RUN_H

#include "base/error.h"
#include "scenario/run.h"
#include "support/trace_check.h"

struct recorded_run {
    struct weir_outcome outcome;
    struct weir_trace *trace;
    char *folder, *path;
};

WEIR_PRINTF(2) struct recorded_run *recorded_run_new(uint64_t seed, const char *format, ...);
void recorded_run_free(struct recorded_run *run);

/* "deadlock credit-withheld", or just "ok". */
char *weir_verdict_text(const struct weir_verdict *verdict);
/* On failure these print the scenario and the seed, which are all it takes to see it again. */
void recorded_run_expect(const struct recorded_run *run, const char *verdict);
void recorded_run_expect_replay(const struct recorded_run *run);

/* How many of the trace's records pass the test. */
uint64_t weir_count_records(const struct weir_trace *trace,
                            bool (*test)(const struct weir_record *record));

#endif
