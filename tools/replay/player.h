/* A player replays one rank. It is the core's whole world: it answers for all three seams from the
 * recording (seams.c), makes the program's calls (calls.c) and checks each record (player.c). */
#ifndef WEIR_REPLAY_PLAYER_H
#define WEIR_REPLAY_PLAYER_H

#include <glib.h>

#include "core/core.h"
#include "replay/stop.h"

/* One input or effect. */
struct weir_cue {
    struct weir_record record;
    uint64_t own_t;
    uint8_t extra[WEIR_EXTRA_BYTES + 1];
};

/* No decision depends on a payload, so all the program's buffers can be the same scratch memory. */
struct weir_scratch {
    GArray *mappings;
};

struct weir_player {
    struct weir_nic nic;
    struct weir_oob oob;
    struct weir_clock clock;
    struct weir_recorder recorder;
    struct weir_context *context;
    struct weir_replay *result;
    struct weir_stop *stop; /* Or NULL. */
    struct weir_scratch
        *scratch; /* Two: overflow blocks are copied from, so they must not overlap. */

    /* A scene is one call or one progress, with all that was recorded inside it. */
    GArray *scene;
    guint next;                   /* The cue that the core should record next. */
    guint polled[WEIR_LANES + 3]; /* How far each source of inputs has read the scene. */
    unsigned depth;               /* Of handlers, at the scene's end. */
    uint64_t last_seq;
    bool open_ended; /* The recording may stop in the middle of this scene. */
    bool muted;

    GHashTable *qps;      /* By peer and lane. */
    GHashTable *receives; /* Posted buffers, by QP and work id. */
    uint64_t receives_posted;
};

/* NULL at the end of the scene, or if the next cue is of another kind. */
const struct weir_cue *weir_player_expects(const struct weir_player *player, enum weir_kind kind);
/* Plays the scene and empties it. `settings` is needed for the first. */
enum weir_status weir_player_play(struct weir_player *player, const struct weir_settings *settings,
                                  struct weir_error *error);
void weir_player_free(struct weir_player *player);

/* seams.c. Gives false if the `open` record describes no possible device. */
bool weir_player_make_seams(struct weir_player *player, const struct weir_cue *open);

/* calls.c */
void weir_player_call(struct weir_player *player, const struct weir_cue *cue);
void weir_scratch_clear(struct weir_scratch *scratch);

#endif
