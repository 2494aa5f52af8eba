/* The board's insides. A seat is one rank with its device and its mailbox.
 *
 *     board.c         the moves, and time
 *     poll.c          what a progress call finds, and the out-of-band seam
 *     nic.c           the NIC seam
 *     deliver.c       what a post does at the other end
 *     fingerprint.c   all of it, for the search */
#ifndef WEIR_BOARD_SEAT_H
#define WEIR_BOARD_SEAT_H

#include "base/units.h"
#include "board/board.h"
#include "seam/qp_machine.h"
#include "seam/world.h"

enum {
    WEIR_BOARD_QPS = WEIR_LANES * WEIR_BOARD_MOST_RANKS,
    WEIR_BOARD_INLINE_BYTES = 256,
    WEIR_BOARD_ADDRESS_SHIFT = 40,
};

/* A work request, from its post until its completion is polled. */
struct weir_piece {
    struct weir_link link;
    struct weir_work work; /* A receive has only `id`, `qp` and `local`. */
    enum weir_status status;
    uint32_t landed; /* The bytes that the device has put in `local`. */
    uint32_t slots;  /* The send slots that polling its completion frees. */
    uint8_t copy[];  /* Of an inline post. */
};

struct weir_board_address {
    uint32_t rank, qp, generation;
};

enum weir_board_side {
    WEIR_BOARD_RECEIVES,
    WEIR_BOARD_SENDS,
    WEIR_BOARD_SIDES
};

/* Each list is of weir_piece. */
struct weir_board_qp {
    struct weir_seat *seat;
    struct weir_qp_plan plan;
    struct weir_qp_life life;
    uint32_t generation;
    struct weir_board_address remote;
    struct weir_list in_flight, receives, completed[WEIR_BOARD_SIDES];
    uint32_t slots_used, unsignalled; /* The latter are delivered, and await a completion. */
    uint64_t gives_up_at;             /* While its oldest post cannot be delivered; otherwise 0. */
};

struct weir_board_lane {
    uint32_t depth, held; /* Of its CQ. */
    uint32_t need;        /* What its QPs could put there. */
    bool overrun;
    uint32_t shared_depth, shared_limit;
    struct weir_list shared, orphans; /* Shared receives: posted, and filled for a closed QP. */
    struct weir_list found;           /* What this progress call is to find. */
};

struct weir_board_region {
    uint8_t *base;
    size_t length;
    unsigned use;
    uint32_t generation;
    bool live;
};

struct weir_letter {
    struct weir_link link;
    struct weir_oob_input input;
};

struct weir_seat {
    struct weir_board *board;
    struct weir_nic nic;
    struct weir_oob oob;
    struct weir_recorder recorder;
    struct weir_context *context; /* NULL once it has exited. */
    struct weir_turn wish;
    bool finished, released; /* See weir_board_all_finished(). */
    bool written;            /* A ring write has landed since it last polled. */

    bool must_find, has_polled, polling; /* Within a move. */
    uint32_t room;                       /* For more inputs in this progress call. */
    struct weir_list mailbox, found_letters;
    uint32_t acquaintances; /* One bit a rank. */
    GArray *events, *regions;
    guint found_events;
    uint64_t pinned_bytes;
    struct weir_board_lane lanes[WEIR_LANES];
    uint32_t qp_count;
    struct weir_board_qp *qps; /* Room for every peer's. */
};

struct weir_board {
    struct weir_board_plan plan;
    struct weir_clock clock;
    uint64_t now;
    uint32_t left[WEIR_BUDGET_COUNT];
    uint32_t vain_moves;
    bool over; /* It is being freed, so nothing more is asked. */
    struct weir_seat *moving;
    struct weir_seat seats[];
};

static inline uint32_t weir_board_ask(struct weir_board *board, enum weir_ask ask, uint32_t count)
{
    struct weir_player *player = board->plan.player;
    return count < 2 || board->over ? 0 : player->choose(player, ask, count);
}

/* Asks whether to spend one of the budget, if any is left. */
bool weir_seat_misbehaves(struct weir_seat *seat, enum weir_budget budget, enum weir_ask ask);
/* Whether progress has something to do even if its polls find nothing. */
bool weir_seat_is_due(const struct weir_seat *seat);

/* poll.c */
extern const struct weir_oob_ops weir_board_oob_ops;
bool weir_seat_has_input(const struct weir_seat *seat);
size_t weir_seat_poll(struct weir_nic *nic, enum weir_lane lane,
                      struct weir_completion *completions, size_t most);
bool weir_seat_poll_event(struct weir_nic *nic, uint64_t now, struct weir_nic_event *event);

/* nic.c */
void weir_seat_open_nic(struct weir_seat *seat);
void weir_seat_raise(struct weir_seat *seat, struct weir_nic_event event);
/* Of anything from g_malloc() that starts with its link. */
void weir_board_free_list(struct weir_list *list);

/* deliver.c */
/* Whether its local bytes are inline, or still registered. */
bool weir_piece_is_readable(const struct weir_seat *seat, const struct weir_piece *piece);
/* The QP at the other end, if the two are connected to each other and in order; otherwise NULL. */
struct weir_board_qp *weir_board_qp_facing(const struct weir_board_qp *qp);
/* Whether it has posts in flight, and only a poll could tell when they are delivered. */
bool weir_board_qp_is_plain(const struct weir_board_qp *qp);
/* How long the device would go on trying the oldest post, or 0 if it can be dealt with now. */
uint64_t weir_board_qp_patience_ns(const struct weir_board_qp *qp);
/* Delivers the oldest post, or fails the QP. */
void weir_board_qp_deliver(struct weir_board_qp *qp);
/* The QP is about to end: asks which of the plain posts to and from it had been delivered. */
void weir_board_qp_settle(struct weir_board_qp *qp);
void weir_board_qp_flush(struct weir_board_qp *qp);

#endif
