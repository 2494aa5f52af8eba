/* Running a scenario on the simulator, and checking what must hold of every trace. */
#ifndef WEIR_SUPPORT_TRIED_H
#define WEIR_SUPPORT_TRIED_H

#include "base/error.h"
#include "scenario/run.h"
#include "support/trace_check.h"

struct weir_tried {
    struct weir_outcome outcome;
    struct weir_trace *trace;
    char *folder, *path;
};

WEIR_PRINTF(2) struct weir_tried *weir_try(uint64_t seed, const char *format, ...);
void weir_tried_free(struct weir_tried *tried);

/* "deadlock credit-withheld", or just "ok". */
char *weir_verdict_text(const struct weir_verdict *verdict);
/* On failure these print the scenario and the seed, which are all it takes to see it again. */
void weir_tried_expect(const struct weir_tried *tried, const char *verdict);
void weir_tried_expect_replay(const struct weir_tried *tried);

/* How many of the trace's records pass the test. */
uint64_t weir_count_records(const struct weir_trace *trace,
                            bool (*test)(const struct weir_record *record));

#endif
