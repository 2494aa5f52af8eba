/* The spool is a temporary file with no name. It holds what the reader cannot leave where it found
 * it (an unpacked .wtz, a running job's tail), so that memory does not grow with the trace. */
#ifndef WEIR_TRACE_SPOOL_H
#define WEIR_TRACE_SPOOL_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct weir_spool {
    int fd; /* -1 until the first append. */
    uint64_t size;
};

enum weir_status weir_spool_append(struct weir_spool *spool, const void *bytes, size_t length,
                                   struct weir_error *error);
void weir_spool_close(struct weir_spool *spool);

/* How many bytes could be read. The rest of the buffer is zeroed. */
size_t weir_read_at(int fd, void *bytes, size_t length, uint64_t offset);
/* False, with errno set, unless all were written. */
bool weir_write_all(int fd, const void *bytes, size_t length);

#endif
