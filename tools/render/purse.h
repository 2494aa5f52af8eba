/* The inside of a series. pockets.c follows the records, and series.c reads the pockets off. */
#ifndef WEIR_RENDER_PURSE_H
#define WEIR_RENDER_PURSE_H

#include "render/pockets.h"

enum {
    WEIR_MOST_IN_POCKET = 1 << 27 /* Keeps sums small, whatever a damaged trace says. */
};

enum weir_purse_side {
    WEIR_SENDER,
    WEIR_RECEIVER,
    WEIR_PURSE_SIDES
};

/* What an end knows: what it has (free at the sender, held at the receiver), what it owes, and how
 * many it has put on the wire and taken off it. */
enum weir_purse_fact {
    WEIR_HAS,
    WEIR_OWES,
    WEIR_PUT_ON,
    WEIR_TAKEN_OFF,
    WEIR_PURSE_FACTS
};

struct weir_purse_end {
    int64_t rank; /* Or -1, if the far end is not in the trace. */
    uint32_t epoch;
    int64_t fact[WEIR_PURSE_FACTS];
    int64_t never_sent; /* Of those that a program said it had put on the wire. */
    unsigned restated;  /* A bit for each fact that was given outright since records were lost. */
};

struct weir_purse {
    struct weir_series series;
    const struct weir_pockets *pockets;
    struct weir_purse_end ends[WEIR_PURSE_SIDES];
    unsigned waiters;
    bool tallied;
    bool refused; /* The device has found it empty, and none has come since. */
};

#define WEIR_BROKEN UINT64_MAX

struct weir_pockets {
    const struct weir_trace *trace;
    GHashTable *by_account, *stalls, *traffic;
    GPtrArray *series;
    uint64_t *unbroken_to; /* By rank: its last record, or WEIR_BROKEN once any has been lost. */
    bool finished;
    struct weir_series **touched;
    size_t touched_count;
};

static inline int64_t weir_pocket_bound(int64_t count)
{
    return CLAMP(count, 0, WEIR_MOST_IN_POCKET);
}

static inline struct weir_purse *weir_purse_touch(struct weir_pockets *pockets,
                                                  struct weir_purse *purse)
{
    for (size_t i = 0; i < pockets->touched_count; i++)
        if (pockets->touched[i] == &purse->series)
            return purse;
    pockets->touched[pockets->touched_count++] = &purse->series;
    return purse;
}

/* stalls.c: takes every record, and marks the series that somebody is held up for. */
void weir_stalls_follow(struct weir_pockets *pockets, const struct weir_record *record);

/* traffic.c: takes every record, and at the end writes off what cannot be on the wire. */
void weir_traffic_follow(struct weir_pockets *pockets, const struct weir_record *record);
void weir_traffic_settle(struct weir_pockets *pockets);

#endif
