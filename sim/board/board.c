/* The moves: a rank runs, a rank hears that all have finished, a post is delivered, or time passes.
 *
 * A rank's move holds one progress call that finds something, and goes on until the rank sleeps or
 * has work for another such call. What it does meanwhile depends on nobody else, and the others may
 * see it as late as they like, so stopping it sooner would add no behaviour. */
#include <string.h>

#include "board/seat.h"
#include "core/core.h"

struct move {
    enum {
        RUN,
        RELEASE,
        DELIVER,
        PASS_TIME
    } kind;
    struct weir_seat *seat;
    struct weir_board_qp *qp;
};

struct moves {
    uint32_t count;
    struct move all[WEIR_BOARD_MOST_RANKS * (WEIR_BOARD_QPS + 2) + 1];
};

static uint64_t clock_now(struct weir_clock *clock)
{
    return WEIR_OWNER(clock, struct weir_board, clock)->now;
}

static void overhear(void *user, const struct weir_record *record, const void *extra)
{
    struct weir_board *board = user;
    if (record->kind == WEIR_KIND_CALL || record->kind == WEIR_KIND_EVENT ||
        record->kind == WEIR_KIND_ENTER || record->kind == WEIR_KIND_PROGRAM)
        board->vain_moves = 0;
    board->plan.tap(board->plan.user, record, extra);
}

static enum weir_status open_seat(struct weir_board *board, uint32_t rank, struct weir_error *error)
{
    const struct weir_board_plan *plan = &board->plan;
    struct weir_seat *seat = &board->seats[rank];
    seat->board = board;
    seat->oob = (struct weir_oob){&weir_board_oob_ops, rank, plan->ranks, .incarnation = 1};
    weir_recorder_init(&seat->recorder, plan->settings, plan->writer, rank);
    seat->recorder.tap = overhear;
    seat->recorder.tap_user = board;
    weir_seat_open_nic(seat);
    struct weir_world world = {&seat->nic, &seat->oob, &board->clock, &seat->recorder};
    return weir_context_create(plan->settings, &world, &seat->context, error);
}

enum weir_status weir_board_new(const struct weir_board_plan *plan, struct weir_board **board,
                                struct weir_error *error)
{
    *board = NULL;
    if (plan->ranks > WEIR_BOARD_MOST_RANKS)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "a schedule or an exhaustive search takes at most %d ranks, not %u",
                         WEIR_BOARD_MOST_RANKS, plan->ranks);
    struct weir_board *made = g_malloc0(sizeof *made + plan->ranks * sizeof(struct weir_seat));
    made->plan = *plan;
    made->clock.now = clock_now;
    made->now = 1; /* In a polled word, 0 means "never". */
    memcpy(made->left, plan->budgets, sizeof made->left);
    enum weir_status status = WEIR_OK;
    for (uint32_t rank = 0; rank < plan->ranks && status == WEIR_OK; rank++)
        status = open_seat(made, rank, error);
    if (status == WEIR_OK)
        *board = made;
    else
        weir_board_free(made);
    return status;
}

static void leave(struct weir_seat *seat)
{
    weir_context_free(seat->context);
    seat->context = NULL;
    seat->oob.ops->close(&seat->oob);
}

void weir_board_free(struct weir_board *board)
{
    board->over = true;
    struct weir_seat *end = board->seats + board->plan.ranks;
    for (struct weir_seat *seat = board->seats; seat < end && seat->board; seat++) {
        seat->recorder = (struct weir_recorder){0};
        leave(seat);
    }
    for (struct weir_seat *seat = board->seats; seat < end && seat->board; seat++)
        seat->nic.ops->close(&seat->nic);
    g_free(board);
}

bool weir_seat_misbehaves(struct weir_seat *seat, enum weir_budget budget, enum weir_ask ask)
{
    if (!seat->board->left[budget] || !weir_board_ask(seat->board, ask, 2))
        return false;
    seat->board->left[budget]--;
    const char *name = weir_words_name(&weir_budget_words, budget);
    struct weir_record record = weir_record_of(WEIR_KIND_FAULT, WEIR_NO_PEER);
    record.fault.lane = WEIR_NO_LANE;
    record.fault.count = seat->board->plan.budgets[budget] - seat->board->left[budget];
    weir_record_write(&seat->recorder, &record, name, strlen(name), NULL);
    return true;
}

bool weir_board_has_misbehaved(const struct weir_board *board)
{
    return memcmp(board->left, board->plan.budgets, sizeof board->left) != 0;
}

uint64_t weir_board_now(const struct weir_board *board)
{
    return board->now;
}

bool weir_board_all_finished(struct weir_board *board)
{
    board->moving->finished = true;
    return board->moving->released;
}

bool weir_seat_is_due(const struct weir_seat *seat)
{
    return seat->written || weir_context_next_deadline(seat->context) <= seat->board->now;
}

/* When it will run even if nothing more arrives. */
static uint64_t wakes_at(const struct weir_seat *seat)
{
    if (!seat->context)
        return WEIR_NEVER;
    if (seat->wish.wants == WEIR_TURN_COMPUTE)
        return seat->wish.until;
    if (seat->wish.wants == WEIR_TURN_AGAIN || seat->written)
        return 0;
    return MIN(seat->wish.until, weir_context_next_deadline(seat->context));
}

static bool goes_on(const struct weir_seat *seat)
{
    if (seat->has_polled && weir_seat_is_due(seat))
        return false;
    return seat->wish.wants == WEIR_TURN_AGAIN ||
           (seat->wish.wants == WEIR_TURN_COMPUTE && seat->wish.until <= seat->board->now);
}

static void run(struct weir_seat *seat)
{
    struct weir_board *board = seat->board;
    board->moving = seat;
    seat->has_polled = false;
    do
        seat->wish = board->plan.turn(seat->context, board->plan.user);
    while (goes_on(seat));
    if (seat->wish.wants == WEIR_TURN_EXIT)
        leave(seat);
}

/* Gives the next time at which something falls due. */
static uint64_t list_deliveries(struct weir_seat *seat, struct moves *moves)
{
    uint64_t now = seat->board->now, next = WEIR_NEVER;
    for (struct weir_board_qp *qp = seat->qps; qp < seat->qps + seat->qp_count; qp++) {
        if (!qp->in_flight.count || weir_board_qp_is_plain(qp))
            continue;
        uint64_t patience_ns = weir_board_qp_patience_ns(qp);
        if (patience_ns && !qp->gives_up_at)
            qp->gives_up_at = weir_later(now, patience_ns);
        if (patience_ns && qp->gives_up_at > now)
            next = MIN(next, qp->gives_up_at);
        else
            moves->all[moves->count++] = (struct move){DELIVER, seat, qp};
    }
    return next;
}

/* Likewise. */
static uint64_t list_moves(struct weir_board *board, struct moves *moves)
{
    struct weir_seat *end = board->seats + board->plan.ranks;
    uint64_t next = WEIR_NEVER;
    bool all_finished = true;
    for (struct weir_seat *seat = board->seats; seat < end; seat++) {
        uint64_t gives_up_at = list_deliveries(seat, moves);
        next = MIN(next, gives_up_at);
        all_finished &= seat->finished || !seat->context;
    }
    for (struct weir_seat *seat = board->seats; seat < end; seat++) {
        uint64_t at = wakes_at(seat);
        if (at <= board->now || (seat->wish.wants == WEIR_TURN_WAIT && weir_seat_has_input(seat)))
            moves->all[moves->count++] = (struct move){RUN, seat};
        if (at > board->now)
            next = MIN(next, at);
        if (all_finished && seat->context && !seat->released)
            moves->all[moves->count++] = (struct move){RELEASE, seat};
    }
    return next;
}

/* A peer that is slower than a whole timeout has failed, and that is no schedule's fault. */
static bool may_be_early(const struct weir_board *board, uint64_t at)
{
    const struct weir_settings *settings = board->plan.settings;
    return board->left[WEIR_BUDGET_EARLY_TIMERS] &&
           at - board->now < MIN(settings->connect_timeout, settings->close_timeout) / 2;
}

static enum weir_board_state end_of(const struct weir_board *board)
{
    for (uint32_t rank = 0; rank < board->plan.ranks; rank++)
        if (board->seats[rank].context)
            return WEIR_BOARD_STUCK;
    return WEIR_BOARD_FINISHED;
}

enum weir_board_state weir_board_move(struct weir_board *board)
{
    struct moves moves;
    moves.count = 0;
    uint64_t next = list_moves(board, &moves);
    if (next != WEIR_NEVER && (!moves.count || may_be_early(board, next)))
        moves.all[moves.count++] = (struct move){PASS_TIME};
    if (!moves.count)
        return end_of(board);
    if (board->vain_moves++ == WEIR_BOARD_PATIENCE)
        return WEIR_BOARD_LIVELOCK;

    const struct move *move = &moves.all[weir_board_ask(board, WEIR_ASK_MOVE, moves.count)];
    if (move->kind == PASS_TIME) {
        board->left[WEIR_BUDGET_EARLY_TIMERS] -= moves.count > 1;
        board->now = next;
    } else if (move->kind == DELIVER) {
        weir_board_qp_deliver(move->qp);
    } else {
        move->seat->released |= move->kind == RELEASE;
        move->seat->must_find = move->kind == RUN && wakes_at(move->seat) > board->now;
        run(move->seat);
    }
    return WEIR_BOARD_MOVED;
}
