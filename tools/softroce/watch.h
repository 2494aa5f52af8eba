/* Waiting for a child, for a deadline and for the user's patience to end, all at once.
 *
 * Signals arrive through a descriptor, so there are no handlers and nothing can slip in between a
 * check and the wait that follows it. */
#ifndef WEIR_SOFTROCE_WATCH_H
#define WEIR_SOFTROCE_WATCH_H

#include <poll.h>
#include <signal.h>
#include <stdint.h>

#include "base/error.h"

struct weir_watch {
    int signals;
    sigset_t blocked_before;
    uint64_t deadline_ns;
};

enum {
    WEIR_WATCH_DEADLINE = -1,
    WEIR_WATCH_READY = 0
};

/* Begin before starting the child, so that its end cannot be missed. */
enum weir_status weir_watch_begin(struct weir_watch *watch, struct weir_error *error);
void weir_watch_end(struct weir_watch *watch);

/* Replaces the deadline; WEIR_NEVER removes it. */
void weir_watch_allow(struct weir_watch *watch, uint64_t duration_ns);

/* Gives WEIR_WATCH_DEADLINE, WEIR_WATCH_READY (see `revents`), SIGCHLD, or a signal that asks us to
 * stop. fds[0] is for the watch's own use. */
int weir_watch_wait(struct weir_watch *watch, struct pollfd *fds, nfds_t count);

#endif
