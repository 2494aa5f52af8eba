/* The state machines that a trace is about. */
#ifndef WEIR_RENDER_MACHINES_H
#define WEIR_RENDER_MACHINES_H

#include <glib.h>

#include "base/machine.h"
#include "trace/trace.h"

/* Of struct weir_machine, to be unreffed before the trace is closed. They are Weir's own or, for
 * verbs programs, the QP's and those that the programs declared. A declared machine also has the
 * edges that were taken without being declared. `trace` may be NULL. */
GPtrArray *weir_trace_machines(const struct weir_trace *trace);

#endif
