/* The out-of-band channel over TCP. */
#ifndef WEIR_BACKENDS_TCP_TCP_H
#define WEIR_BACKENDS_TCP_TCP_H

#include "backends/tcp/host.h"
#include "seam/oob.h"

/* Listens on that host, and meets the job there. The job is copied. `job_id` may be NULL. */
enum weir_status weir_tcp_open(const struct weir_job *job, const union weir_socket_address *host,
                               struct weir_oob **oob, uint64_t *job_id, struct weir_error *error);
/* The same in two steps, for a job whose ranks must hand their addresses round in between. The
 * channel can be closed after either. */
enum weir_status weir_tcp_listen(const struct weir_job *job, const union weir_socket_address *host,
                                 struct weir_oob **oob, struct weir_notice *address,
                                 struct weir_error *error);
enum weir_status weir_tcp_meet(struct weir_oob *oob, uint64_t *job_id, struct weir_error *error);

#endif
