/* All that the board's next moves depend on. The order of a mailbox is left out, since any letter
 * may come next; so is all of a rank that has exited. */
#include <xxhash.h>

#include "board/seat.h"
#include "match/fingerprint.h"
#include "transport/fingerprint.h"

static void add_posts(const struct weir_board_qp *qp, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, qp->in_flight.count);
    WEIR_LIST_EACH (piece, &qp->in_flight, struct weir_piece, link) {
        const struct weir_work *work = &piece->work;
        bool carries = work->path <= WEIR_PATH_WRITE && weir_piece_is_readable(qp->seat, piece);
        WEIR_FINGERPRINT(print, work->id, work->path, work->signalled, work->inlined,
                         work->local.length, work->local.region, work->remote.address,
                         work->remote.key, work->operand, work->compare);
        weir_fingerprint_bytes(print, carries ? work->local.start : NULL, work->local.length);
    }
}

/* Posted receives, or completions. An id says which buffer or post it is about. */
static void add_pieces(const struct weir_list *list, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, list->count);
    WEIR_LIST_EACH (piece, list, struct weir_piece, link) {
        WEIR_FINGERPRINT(print, piece->work.id, piece->status, piece->slots);
        weir_fingerprint_bytes(print, piece->work.local.start, piece->landed);
    }
}

static void add_qp(const struct weir_board_qp *qp, uint64_t now, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, qp->life.state.is, qp->generation, qp->remote.rank, qp->remote.qp,
                     qp->remote.generation, qp->slots_used, qp->unsignalled, qp->gives_up_at != 0,
                     weir_time_left(qp->gives_up_at, now));
    add_posts(qp, print);
    add_pieces(&qp->receives, print);
    for (int side = 0; side < WEIR_BOARD_SIDES; side++)
        add_pieces(&qp->completed[side], print);
}

static void add_device(const struct weir_seat *seat, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, seat->qp_count, seat->events->len, seat->regions->len);
    for (uint32_t number = 0; number < seat->qp_count; number++)
        add_qp(&seat->qps[number], seat->board->now, print);
    for (const struct weir_board_lane *lane = seat->lanes; lane < seat->lanes + WEIR_LANES;
         lane++) {
        WEIR_FINGERPRINT(print, lane->depth, lane->overrun, lane->shared_limit);
        add_pieces(&lane->shared, print);
        add_pieces(&lane->orphans, print);
    }
    for (guint i = 0; i < seat->events->len; i++) {
        const struct weir_nic_event *event = &g_array_index(seat->events, struct weir_nic_event, i);
        WEIR_FINGERPRINT(print, event->news, event->qp, event->lane);
    }
    for (guint id = 0; id < seat->regions->len; id++) {
        const struct weir_board_region *region =
            &g_array_index(seat->regions, struct weir_board_region, id);
        bool shared = region->use & (WEIR_REGION_REMOTE_READ | WEIR_REGION_REMOTE_WRITE |
                                     WEIR_REGION_REMOTE_ATOMIC);
        WEIR_FINGERPRINT(print, region->live, region->generation, region->use, region->length);
        weir_fingerprint_bytes(print, shared ? region->base : NULL, region->length);
    }
}

static void add_seat(const struct weir_seat *seat, struct weir_fingerprint *print)
{
    uint64_t now = seat->board->now;
    XXH128_hash_t letters = {0};
    WEIR_LIST_EACH (letter, &seat->mailbox, struct weir_letter, link) {
        XXH128_hash_t one = XXH3_128bits(&letter->input, sizeof letter->input);
        letters.low64 += one.low64;
        letters.high64 += one.high64;
    }
    WEIR_FINGERPRINT(print, letters.low64, letters.high64, seat->acquaintances, seat->finished,
                     seat->released, seat->written, seat->wish.wants,
                     seat->wish.wants == WEIR_TURN_AGAIN ? 0
                                                         : weir_time_left(seat->wish.until, now));
    add_device(seat, print);
    weir_transport_fingerprint(seat->context, now, print);
    weir_matcher_fingerprint(seat->context, print);
}

void weir_board_fingerprint(const struct weir_board *board, struct weir_fingerprint *print)
{
    print->add(print, board->left, sizeof board->left);
    for (uint32_t rank = 0; rank < board->plan.ranks; rank++) {
        WEIR_FINGERPRINT(print, board->seats[rank].context != NULL);
        if (board->seats[rank].context)
            add_seat(&board->seats[rank], print);
    }
}
