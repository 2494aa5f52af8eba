/* A reel is the window's records, with all that the page needs to know of the transport worked out:
 * which records are one message, where the credits are, and what each record means. The page reads
 * these rows as they are laid out here; see page/trace.js. */
#ifndef WEIR_VIEW_REEL_H
#define WEIR_VIEW_REEL_H

#include "view/tracks.h"
#include "view/window.h"

/* One for each record. */
struct weir_reel_note {
    int32_t mark;
    int32_t subject;           /* Numbers what it is the latest word on, from 1; or 0. */
    int32_t lane, words, text; /* Strings. */
    int32_t carried;           /* It is from a gap, and is here only as its subject's state. */
};

/* In order of their first ends. */
struct weir_reel_arrow {
    int32_t sent, arrived; /* Rows of records, or WEIR_NO_ROW if the trace has no such record. */
    int32_t from, to, sort, one_sided, lane;
    int32_t own_ends; /* Bit 0 and 1: that end's row is its own record, and not merely near it. */
};

/* So many were left out just before the row `at`. */
struct weir_reel_gap {
    int32_t at;
    uint64_t records;
};

struct weir_reel {
    const struct weir_trace *trace;
    GArray *records, *notes, *arrows, *gaps;
    struct weir_tracks tracks;
    GPtrArray *strings; /* The first is empty. */
    GHashTable *string_numbers;
    int32_t subjects;
};

void weir_reel_take(struct weir_reel *reel, const struct weir_trace *trace,
                    const struct weir_window *window);
void weir_reel_clear(struct weir_reel *reel);
/* The string that names a lane or, in a verbs program, the connection of the rank's queue `id`. */
int32_t weir_reel_lane(struct weir_reel *reel, uint32_t rank, unsigned lane, uint32_t id);

#endif
