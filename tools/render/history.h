/* A series over a window of time, with few enough samples to draw. */
#ifndef WEIR_RENDER_HISTORY_H
#define WEIR_RENDER_HISTORY_H

#include "render/pockets.h"
#include "trace/filter.h"

struct weir_history {
    size_t index; /* Of its series. */
    GArray *samples;
    uint64_t stride; /* A long one keeps one change in this many. */
    uint64_t changes;
};

/* Follows the trace to the filter's end, and fills in histories whose index is set. With none, it
 * shows what series there are: their indexes are the same every time, and `spent` counts from the
 * filter's start. The caller frees the result and unrefs `samples`. */
struct weir_pockets *weir_histories_follow(struct weir_history *histories, size_t count,
                                           const struct weir_trace *trace,
                                           const struct weir_filter *filter);

#endif
