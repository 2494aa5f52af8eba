/* Where a lane's credits are, over time. Each is in exactly one pocket, so the pockets sum to what
 * was issued; if they do not, the difference has leaked. Ring slots go round in the same way. */
#ifndef WEIR_RENDER_POCKETS_H
#define WEIR_RENDER_POCKETS_H

#include "render/overview.h"

/* In the order that a credit visits them. */
enum weir_pocket {
    WEIR_POCKET_SENDER,
    WEIR_POCKET_FLIGHT,
    WEIR_POCKET_HELD,
    WEIR_POCKET_OWED,
    WEIR_POCKET_RETURNING,
    WEIR_POCKET_UNKNOWN, /* Without every record, those on the wire cannot be counted. */
    WEIR_POCKET_MISSING,
    WEIR_POCKETS,
};

/* Holds from `t` until the next. */
struct weir_sample {
    uint64_t t;
    int32_t in[WEIR_POCKETS];
    bool stalled;
};

struct weir_series {
    const struct weir_flow *flow;
    enum weir_currency currency;
    GArray *samples;
    uint64_t stride; /* A long series keeps one change in this many. */

    int64_t in[WEIR_POCKETS], issued;
    uint64_t changes;
    bool stalled, exact;
};

/* Fills in series whose flow and currency are set. The caller unrefs `samples`. */
void weir_series_follow(struct weir_series *series, size_t count, const struct weir_trace *trace,
                        const struct weir_filter *filter);

#endif
