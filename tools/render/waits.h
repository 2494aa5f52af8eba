/* The wait-for graph of a job, where its trace ends. */
#ifndef WEIR_RENDER_WAITS_H
#define WEIR_RENDER_WAITS_H

#include "trace/filter.h"

/* DOT, to be freed. Only the filter's ranks count: they are the ones drawn singly. */
char *weir_waits_dot(const struct weir_trace *trace, const struct weir_filter *filter);

#endif
