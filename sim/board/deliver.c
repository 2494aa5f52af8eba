/* What a post does at the other end.
 *
 * Most posts are plain: a SEND for which the peer's QP has a receive of its own, with room in both
 * CQs. Nobody can tell when such a post was delivered until a poll finds one of its completions or
 * one of the QPs ends, so it is delivered only then. Any other delivery is a move of its own, and
 * can come at the worst moment. */
#include <string.h>

#include "base/bytes.h"
#include "board/seat.h"

static struct weir_board_lane *lane_of(const struct weir_board_qp *qp)
{
    return &qp->seat->lanes[qp->plan.lane];
}

static struct weir_piece *first_of(const struct weir_list *list)
{
    return WEIR_ITEM(list->first, struct weir_piece, link);
}

static struct weir_list *receives_of(struct weir_board_qp *qp)
{
    return qp->plan.receives ? &qp->receives : &lane_of(qp)->shared;
}

struct weir_board_qp *weir_board_qp_facing(const struct weir_board_qp *qp)
{
    if (qp->life.state.is != WEIR_QP_RTS)
        return NULL;
    struct weir_board_qp *other = &qp->seat->board->seats[qp->remote.rank].qps[qp->remote.qp];
    struct weir_board_address ours = {qp->seat->oob.rank, qp->plan.qp, qp->generation};
    bool paired = other->life.state.is == WEIR_QP_RTS &&
                  other->generation == qp->remote.generation &&
                  !memcmp(&other->remote, &ours, sizeof ours);
    return paired ? other : NULL;
}

/* NULL unless a region with that key allows this use of all those bytes. */
static uint8_t *reach(const struct weir_seat *seat, struct weir_remote remote, uint32_t length,
                      unsigned use)
{
    uint64_t id = remote.address >> WEIR_BOARD_ADDRESS_SHIFT;
    uint64_t offset = remote.address - (id << WEIR_BOARD_ADDRESS_SHIFT);
    if (id >= seat->regions->len)
        return NULL;
    const struct weir_board_region *region =
        &g_array_index(seat->regions, struct weir_board_region, id);
    bool allowed = region->generation == remote.key && (region->use & use) == use &&
                   offset + length <= region->length;
    return allowed && region->live ? region->base + offset : NULL;
}

bool weir_piece_is_readable(const struct weir_seat *seat, const struct weir_piece *piece)
{
    struct weir_span span = piece->work.local;
    if (piece->work.inlined || !span.length)
        return true;
    if (span.region >= seat->regions->len)
        return false;
    const struct weir_board_region *region =
        &g_array_index(seat->regions, struct weir_board_region, span.region);
    uintptr_t offset = (uintptr_t)span.start - (uintptr_t)region->base;
    return offset <= region->length && span.length <= region->length - offset;
}

bool weir_board_qp_is_plain(const struct weir_board_qp *qp)
{
    const struct weir_board_qp *other = qp->in_flight.count ? weir_board_qp_facing(qp) : NULL;
    if (!other || other->receives.count < qp->in_flight.count ||
        lane_of(qp)->need > lane_of(qp)->depth || lane_of(other)->need > lane_of(other)->depth)
        return false;
    uint32_t room = first_of(&other->receives)->work.local.length; /* They are all alike. */
    WEIR_LIST_EACH (piece, &qp->in_flight, struct weir_piece, link)
        if (piece->work.path != WEIR_PATH_SEND || piece->work.local.length > room ||
            !weir_piece_is_readable(qp->seat, piece))
            return false;
    return true;
}

uint64_t weir_board_qp_patience_ns(const struct weir_board_qp *qp)
{
    const struct weir_settings *settings = qp->seat->board->plan.settings;
    struct weir_board_qp *other = weir_board_qp_facing(qp);
    if (!other)
        return (settings->retry_count + 1) * settings->ack_timeout;
    if (first_of(&qp->in_flight)->work.path != WEIR_PATH_SEND || receives_of(other)->count)
        return 0;
    return settings->rnr_retry == WEIR_RETRY_FOR_EVER ? WEIR_NEVER
                                                      : settings->rnr_retry * settings->rnr_timer;
}

static void complete(struct weir_board_qp *qp, enum weir_board_side side, struct weir_piece *piece,
                     enum weir_status status)
{
    struct weir_board_lane *lane = lane_of(qp);
    piece->status = status;
    piece->work.qp = qp->plan.qp;
    if (side == WEIR_BOARD_SENDS) {
        piece->slots = qp->unsignalled + 1;
        qp->unsignalled = 0;
    }
    weir_list_append(&qp->completed[side], &piece->link);
    if (++lane->held > lane->depth && !lane->overrun) {
        lane->overrun = true;
        weir_seat_raise(qp->seat, (struct weir_nic_event){WEIR_NIC_CQ_ERROR, WEIR_NO_QP,
                                                          qp->plan.lane, WEIR_ERR_CQ_OVERRUN});
    }
}

void weir_board_qp_flush(struct weir_board_qp *qp)
{
    struct weir_list *queues[WEIR_BOARD_SIDES] = {&qp->receives, &qp->in_flight};
    for (int side = 0; side < WEIR_BOARD_SIDES && qp->life.state.is == WEIR_QP_ERR; side++)
        while (queues[side]->count)
            complete(qp, side, WEIR_LIST_POP(queues[side], struct weir_piece, link),
                     WEIR_ERR_FLUSHED);
}

static enum weir_status land_send(struct weir_board_qp *other, const struct weir_work *work)
{
    struct weir_board_lane *lane = lane_of(other);
    struct weir_piece *receive = first_of(receives_of(other));
    if (!receive)
        return WEIR_ERR_RNR;
    if (work->local.length > receive->work.local.length)
        return WEIR_ERR_LENGTH;
    weir_list_pop(receives_of(other));
    weir_copy(receive->work.local.start, work->local.start, work->local.length);
    receive->landed = work->local.length;
    complete(other, WEIR_BOARD_RECEIVES, receive, WEIR_OK);
    if (lane->shared.count < lane->shared_limit) {
        lane->shared_limit = 0;
        weir_seat_raise(other->seat,
                        (struct weir_nic_event){WEIR_NIC_SRQ_LOW, WEIR_NO_QP, other->plan.lane});
    }
    return WEIR_OK;
}

static enum weir_status land_one_sided(struct weir_seat *target, struct weir_piece *piece)
{
    const struct weir_work *work = &piece->work;
    bool writes = work->path == WEIR_PATH_RING || work->path == WEIR_PATH_WRITE;
    unsigned use = writes                         ? WEIR_REGION_REMOTE_WRITE
                   : work->path == WEIR_PATH_READ ? WEIR_REGION_REMOTE_READ
                                                  : WEIR_REGION_REMOTE_ATOMIC;
    uint32_t length = work->local.length;
    uint8_t *memory = reach(target, work->remote, length, use);
    if (!memory)
        return length ? WEIR_ERR_ACCESS : WEIR_OK;
    target->written |= work->path == WEIR_PATH_RING;
    piece->landed = writes ? 0 : length;
    weir_copy(writes ? memory : work->local.start, writes ? work->local.start : memory, length);
    if (use == WEIR_REGION_REMOTE_ATOMIC) {
        uint64_t word;
        memcpy(&word, memory, sizeof word);
        word = work->path == WEIR_PATH_FETCH_ADD ? word + work->operand
               : word == work->compare           ? work->operand
                                                 : word;
        memcpy(memory, &word, sizeof word);
    }
    return WEIR_OK;
}

static void settle_sender(struct weir_board_qp *qp)
{
    if (!qp || !weir_board_qp_is_plain(qp))
        return;
    uint32_t late = weir_board_ask(qp->seat->board, WEIR_ASK_IN_FLIGHT, qp->in_flight.count + 1);
    while (qp->in_flight.count > late)
        weir_board_qp_deliver(qp);
}

void weir_board_qp_settle(struct weir_board_qp *qp)
{
    settle_sender(qp);
    settle_sender(weir_board_qp_facing(qp));
}

void weir_board_qp_deliver(struct weir_board_qp *qp)
{
    struct weir_board_qp *other = weir_board_qp_facing(qp);
    struct weir_piece *piece = WEIR_LIST_POP(&qp->in_flight, struct weir_piece, link);
    enum weir_status status = !weir_piece_is_readable(qp->seat, piece) ? WEIR_ERR_DEVICE
                              : !other                                 ? WEIR_ERR_UNREACHABLE
                              : piece->work.path == WEIR_PATH_SEND
                                  ? land_send(other, &piece->work)
                                  : land_one_sided(other->seat, piece);
    qp->gives_up_at = 0;
    if (status == WEIR_OK && !piece->work.signalled) {
        qp->unsignalled++;
        g_free(piece);
        return;
    }
    complete(qp, WEIR_BOARD_SENDS, piece, status);
    if (status == WEIR_OK)
        return;
    settle_sender(other);
    weir_qp_life_step(&qp->life, WEIR_QP_ON_ERROR);
    weir_board_qp_flush(qp);
}
