/* Many scenarios in one `weir run`: each is a test case, and only a failure leaves its trace.
 *
 *     case.c    one scenario, in a process of its own
 *     suite.c   all of them in turn, and the summary
 *     junit.c   the same results, for a CI service */
#ifndef WEIR_SUITE_SUITE_H
#define WEIR_SUITE_SUITE_H

#include <signal.h>

#include "launch/options.h"

enum weir_case_result {
    WEIR_CASE_SKIPPED, /* The suite was interrupted before its turn. */
    WEIR_CASE_PASSED,
    WEIR_CASE_FAILED, /* It ran, and the verdict was not the expected one. */
    WEIR_CASE_ERROR,  /* It could not run, or could not finish. */
    WEIR_CASE_RESULTS
};

struct weir_case {
    const char *source;
    char *trace_path; /* NULL once it is known that no trace is kept. */
    enum weir_case_result result;
    int status;          /* For exit(). */
    json_object *record; /* What `weir run --json` says of it alone, or NULL. */
    char *message;       /* One line on why it did not pass, or NULL. */
    char *output, *complaints;
    double seconds;
};

struct weir_suite {
    struct weir_case *cases;
    size_t count, totals[WEIR_CASE_RESULTS];
};

/* Runs one scenario in this process. Failing to start leaves no outcome to clear. */
bool weir_case_run_here(const char *source, const struct weir_launch_options *options,
                        struct weir_outcome *outcome, struct weir_error *error);
/* Runs it in a child, and fills in the rest of the case. The caller must have blocked `signals`,
 * which hold SIGCHLD and those that interrupt. Gives the one that interrupted it, or 0. */
int weir_case_run(struct weir_case *test, const struct weir_launch_options *options,
                  const sigset_t *signals);
void weir_case_clear(struct weir_case *test);

/* Prints the results, writes them to `junit` unless that is NULL, and gives the exit status. */
int weir_suite_run(char **sources, const struct weir_launch_options *options, const char *junit);

/* Whether the report could be written there, replacing nothing but an earlier one. */
enum weir_status weir_junit_check(const char *path, struct weir_error *error);
enum weir_status weir_junit_save(const char *path, const struct weir_suite *suite,
                                 struct weir_error *error);

#endif
