/* The board: a world behind the three seams that is small enough to search whole.
 *
 * The fabric moves packets in nanoseconds, and has far too many schedules. Here a message arrives
 * whole, time passes only for a timer, and a run is a sequence of moves that a player picks.
 * docs/exhaustive.md lists the choices, and why the schedules that are left out show nothing new.
 */
#ifndef WEIR_BOARD_BOARD_H
#define WEIR_BOARD_BOARD_H

#include "base/fingerprint.h"
#include "board/schedule.h"
#include "fabric/fabric.h"

enum {
    WEIR_BOARD_MOST_RANKS = 16,
    WEIR_BOARD_PATIENCE = 1000 /* Moves in a row that bring no program anything. */
};

struct weir_board;

struct weir_board_plan {
    uint32_t ranks;
    const struct weir_settings *settings; /* Resolved. */
    const uint32_t *budgets;              /* By enum weir_budget. */
    struct weir_player *player;
    struct weir_writer *writer; /* May be NULL. */
    weir_tap *tap;
    struct weir_turn (*turn)(struct weir_context *context, void *user);
    void *user; /* For both. */
};

enum weir_board_state {
    WEIR_BOARD_MOVED,
    WEIR_BOARD_FINISHED, /* Every rank has exited. */
    WEIR_BOARD_STUCK,    /* Some have not, and there is no move. */
    WEIR_BOARD_LIVELOCK, /* See WEIR_BOARD_PATIENCE. */
};

/* Opens every rank's context. What the plan points to must outlive the board. */
enum weir_status weir_board_new(const struct weir_board_plan *plan, struct weir_board **board,
                                struct weir_error *error);
enum weir_board_state weir_board_move(struct weir_board *board);
/* Frees the remaining contexts without recording it. */
void weir_board_free(struct weir_board *board);

/* For the rank whose turn it is, once it has finished its own work: whether it has heard that all
 * have. That news, too, takes its time. */
bool weir_board_all_finished(struct weir_board *board);
/* Whether anything has been taken from a budget. */
bool weir_board_has_misbehaved(const struct weir_board *board);
uint64_t weir_board_now(const struct weir_board *board);
/* Between moves. Includes the contexts. */
void weir_board_fingerprint(const struct weir_board *board, struct weir_fingerprint *print);

#endif
