/* A picture of the wait-for graph. */
#ifndef WEIR_RENDER_WAITS_H
#define WEIR_RENDER_WAITS_H

#include "doctor/graph.h"
#include "trace/filter.h"

/* The doctor's graph at that time; with the verdict, if the trace has ended by then. */
struct weir_wait_graph *weir_waits_at(const struct weir_trace *trace, uint64_t until_ns);
/* Both give DOT, to be freed, for the filter's end. Its ranks are the ones drawn singly. */
char *weir_wait_graph_dot(const struct weir_wait_graph *graph, const struct weir_filter *filter);
char *weir_waits_dot(const struct weir_trace *trace, const struct weir_filter *filter);

#endif
