/* The host's end of a running guest. */
#ifndef WEIR_SOFTROCE_RELAY_H
#define WEIR_SOFTROCE_RELAY_H

#include <sys/types.h>

#include "softroce/job.h"
#include "softroce/watch.h"

/* The first three have the numbers of the descriptors that they stand for. */
enum weir_port {
    WEIR_PORT_STDIN,
    WEIR_PORT_STDOUT,
    WEIR_PORT_STDERR,
    WEIR_PORT_CONTROL,
    WEIR_PORT_COUNT,
};

/* Carries the streams until the command is over and its output delivered. `ports` are sockets.
 * Gives WEIR_ERR_PEER_GONE if it was the guest that failed. The caller ends QEMU in any case. */
enum weir_status weir_relay_run(struct weir_watch *watch, const int ports[WEIR_PORT_COUNT],
                                uint64_t timeout_ns, struct weir_softroce_outcome *outcome,
                                struct weir_error *error);

#endif
