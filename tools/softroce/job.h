/* What `weir softroce` was asked to do, and the two places where it can be done.
 *
 * In both, a result of WEIR_OK means that the command was run, and the outcome says how it went. */
#ifndef WEIR_SOFTROCE_JOB_H
#define WEIR_SOFTROCE_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include "console/program.h"

/* The device that Weir makes, on a host or in a guest. The address is from a block that is reserved
 * for documentation, so it hides no real machine. */
#define WEIR_SOFTROCE_DEVICE "rxe0"
#define WEIR_SOFTROCE_LINK "weir0"
#define WEIR_SOFTROCE_ADDRESS "192.0.2.1"
#define WEIR_SOFTROCE_MTU "9000"

/* How long a command has between being asked to stop and being killed. */
#define WEIR_JOB_GRACE_SECONDS 3

struct weir_softroce_job {
    char **command;
    uint64_t timeout_ns; /* Counted from the command's start; or WEIR_NEVER. */
    char **mounts;       /* May be NULL. */
    char *kernel;        /* NULL for the distribution's. */
    bool kvm;
};

struct weir_softroce_outcome {
    int exit_status;
    bool timed_out;
};

bool weir_host_has_device(void);
/* Loads modules and adds a dummy link, which needs root. They stay until the next boot. */
enum weir_status weir_host_add_device(struct weir_error *error);
/* Without a timeout there is nothing to watch, and this process becomes the command. */
enum weir_status weir_host_run(const struct weir_softroce_job *job,
                               struct weir_softroce_outcome *outcome, struct weir_error *error);

enum weir_status weir_guest_run(const struct weir_softroce_job *job,
                                struct weir_softroce_outcome *outcome, struct weir_error *error);

#endif
