/* A first pass over a trace, to choose what is worth drawing: who talked to whom, and who was left
 * waiting for what. */
#ifndef WEIR_RENDER_OVERVIEW_H
#define WEIR_RENDER_OVERVIEW_H

#include "render/phrases.h"
#include "trace/filter.h"

/* One direction of one lane. */
struct weir_flow {
    uint32_t from, to, lane;
    uint64_t messages;           /* Within the filter's times, and not counting FINs. */
    bool stuck, leaked;          /* At the end. */
    struct weir_record withhold; /* The receiver's last excuse, if it has made one. */
};

struct weir_overview {
    GPtrArray *flows; /* The stuck first, then the busiest. */
    GPtrArray *waits; /* The park records that no wake had answered by the filter's end. */
    struct weir_record *programs; /* By rank: what its program last said that it was doing. */
    bool lacks_records;           /* Some before then were overwritten or lost. */
    uint64_t end_ns;              /* Of the last record by then. */
};

void weir_overview_take(struct weir_overview *overview, const struct weir_trace *trace,
                        const struct weir_filter *filter);
void weir_overview_clear(struct weir_overview *overview);

#endif
