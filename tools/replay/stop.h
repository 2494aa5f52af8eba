/* Stopping a replay at one record. */
#ifndef WEIR_REPLAY_STOP_H
#define WEIR_REPLAY_STOP_H

#include <glib.h>

#include "replay/replay.h"

struct weir_stop {
    struct weir_until *until;
    GArray *notes;             /* Of weir_record: those since the last input or effect. */
    struct weir_record wanted; /* Zero until the trace has been read that far. */
    uint64_t last_seq;         /* How far it has been read. */
    uint64_t anchor;           /* The last input or effect up to it. */
    unsigned twins;            /* Notes just like it, from the anchor on and itself included. */
    bool passed;               /* The core has recorded the anchor. */
};

/* Gets each of the rank's records as it is read, and before its scene is played. */
void weir_stop_read(struct weir_stop *stop, const struct weir_moment *moment);
/* Gets each record that the core makes. `seq` is its number in the trace, or 0 for a note. */
void weir_stop_see(struct weir_stop *stop, struct weir_context *context,
                   const struct weir_record *record, uint64_t seq);
void weir_stop_end_scene(struct weir_stop *stop, struct weir_context *context);

#endif
