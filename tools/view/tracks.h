/* A track is one ledger's pockets through the window, as samples that say after which record they
 * hold. Every record must be followed, kept or not, so that the window opens on the true state. */
#ifndef WEIR_VIEW_TRACKS_H
#define WEIR_VIEW_TRACKS_H

#include "render/pockets.h"

/* A row of the page's table. */
struct weir_track_sample {
    int32_t record;
    int32_t stalled;
    int32_t head; /* In a ring, the slot after the last one read. */
    int32_t in[WEIR_POCKETS];
};

struct weir_track {
    const struct weir_series *series;
    GArray *samples;
    int32_t head, most;
    unsigned used; /* A bit for each pocket that has had anything in it. */
    bool has_stalled;
    bool unsettled; /* The last sample was taken in the middle of a step, at time `t`. */
    uint64_t t;
};

struct weir_tracks {
    struct weir_pockets *pockets;
    const bool *ranks; /* Only the ledgers that these have a part in are kept. NULL for all. */
    GPtrArray *all;    /* By the index of the series. */
};

enum {
    WEIR_NO_ROW = -1
};

void weir_tracks_init(struct weir_tracks *tracks, const struct weir_trace *trace,
                      const bool *ranks);
void weir_tracks_clear(struct weir_tracks *tracks);
/* `row` is the record's place in the page, or WEIR_NO_ROW outside the window. */
void weir_tracks_follow(struct weir_tracks *tracks, const struct weir_record *record, int32_t row);
/* Samples every ledger, as is needed after a gap. */
void weir_tracks_restate(struct weir_tracks *tracks, int32_t row);
/* The tracks on which anything happened, the most telling first. To be unreffed. */
GPtrArray *weir_tracks_rank(const struct weir_tracks *tracks);
/* Whether it deserves a chart without being asked for. */
bool weir_track_is_usual(const struct weir_track *track);

#endif
