/* Where the units of a ledger are, as a trace goes by. Each is in exactly one pocket, so the
 * pockets sum to what was issued; if they do not, the difference has leaked.
 *
 * Credits, whether Weir's or declared, circulate between the two ends of a connection. Any other
 * ledger is a pool at one rank, and has two pockets: free (the sender's) and in use (held). */
#ifndef WEIR_RENDER_POCKETS_H
#define WEIR_RENDER_POCKETS_H

#include "render/subject.h"

/* In the order that a credit visits them. */
enum weir_pocket {
    WEIR_POCKET_SENDER,
    WEIR_POCKET_FLIGHT,
    WEIR_POCKET_HELD,
    WEIR_POCKET_OWED,
    WEIR_POCKET_RETURNING,
    WEIR_POCKET_UNKNOWN, /* The records that would say have been overwritten. */
    WEIR_POCKET_MISSING,
    WEIR_POCKETS,
};

/* Holds from `t` until the next. */
struct weir_sample {
    uint64_t t;
    int32_t in[WEIR_POCKETS];
    bool stalled;
};

/* One account, and if it circulates, the peer's side of it too. */
struct weir_series {
    struct weir_subject account; /* The sender's balance: its rank, peer, lane and ledger. */
    size_t index;                /* Counts series from 0. */
    bool circulates;
    int64_t issued; /* 0 before it opens and after it closes. */
    uint64_t spent; /* How many have left the balance, other than for a FIN. */
};

enum {
    WEIR_MOST_TOUCHED = 2 * WEIR_CURRENCIES
};

struct weir_pockets;
struct weir_pockets *weir_pockets_new(const struct weir_trace *trace);
void weir_pockets_free(struct weir_pockets *pockets);
/* Takes every record in the cursor's order, and gives the series that it may have changed. One step
 * is several records with one time, and the pockets sum only after the last of them. */
size_t weir_pockets_follow(struct weir_pockets *pockets, const struct weir_record *record,
                           struct weir_series *touched[WEIR_MOST_TOUCHED]);
/* Follows the trace's last record. A flight trace has by then said all that it had to, so what it
 * has not mentioned never changed, and any series may have a better sample. */
void weir_pockets_finish(struct weir_pockets *pockets);
/* Every series so far, by index. */
const GPtrArray *weir_pockets_series(const struct weir_pockets *pockets);

struct weir_sample weir_series_sample(const struct weir_series *series, uint64_t t);
/* "Rank 0 → rank 1, high lane: credits", to be freed. */
char *weir_series_title(const struct weir_series *series);
/* Its ledger's name, as in `dump`. */
const char *weir_series_ledger(const struct weir_series *series);
/* What a pocket is called in general, and in this series. */
const char *weir_series_pocket_name(const struct weir_series *series, enum weir_pocket pocket);
const char *weir_pocket_name(enum weir_pocket pocket, bool circulates);

#endif
