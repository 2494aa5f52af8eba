/* The board's NIC seam: memory, queues and posts. A post takes a send slot until a completion for
 * it or for a later post is polled, and a full queue refuses it. Unless it is inline, its bytes are
 * read when it is delivered. */
#include <string.h>

#include "board/seat.h"
#include "seam/ring_frame.h"

static struct weir_seat *seat_of(struct weir_nic *nic)
{
    return WEIR_OWNER(nic, struct weir_seat, nic);
}

void weir_board_free_list(struct weir_list *list)
{
    for (struct weir_link *link = list->first, *next; link; link = next) {
        next = link->next;
        g_free(link);
    }
    *list = (struct weir_list){0};
}

void weir_seat_raise(struct weir_seat *seat, struct weir_nic_event event)
{
    g_array_append_val(seat->events, event);
}

static enum weir_status region_register(struct weir_nic *nic, void *base, size_t length,
                                        unsigned use, struct weir_region *made,
                                        struct weir_error *error)
{
    struct weir_seat *seat = seat_of(nic);
    const struct weir_settings *settings = seat->board->plan.settings;
    if (WEIR_GIVEN(settings, pin_limit) && length > settings->pin_limit - seat->pinned_bytes)
        return WEIR_FAIL(error, WEIR_ERR_LOCKED_MEMORY, "cannot pin %s more: pin_limit is %s",
                         weir_size_text(length).text, weir_size_text(settings->pin_limit).text);
    uint32_t id = 0;
    while (id < seat->regions->len &&
           g_array_index(seat->regions, struct weir_board_region, id).live)
        id++;
    g_array_set_size(seat->regions, MAX(seat->regions->len, id + 1));
    struct weir_board_region *region = &g_array_index(seat->regions, struct weir_board_region, id);
    *region = (struct weir_board_region){base, length, use, region->generation + 1, true};
    *made =
        (struct weir_region){id, {(uint64_t)id << WEIR_BOARD_ADDRESS_SHIFT, region->generation}};
    seat->pinned_bytes += length;
    return WEIR_OK;
}

static void region_deregister(struct weir_nic *nic, uint32_t id)
{
    struct weir_seat *seat = seat_of(nic);
    struct weir_board_region *region = &g_array_index(seat->regions, struct weir_board_region, id);
    seat->pinned_bytes -= region->length;
    *region = (struct weir_board_region){.generation = region->generation};
}

static enum weir_status cq_size(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                WEIR_UNUSED struct weir_error *error)
{
    seat_of(nic)->lanes[lane].depth = MAX(seat_of(nic)->lanes[lane].depth, depth);
    return WEIR_OK;
}

static enum weir_status srq_open(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                 WEIR_UNUSED struct weir_error *error)
{
    seat_of(nic)->lanes[lane].shared_depth = depth;
    return WEIR_OK;
}

static enum weir_status srq_arm(struct weir_nic *nic, enum weir_lane lane, uint32_t limit,
                                WEIR_UNUSED struct weir_error *error)
{
    seat_of(nic)->lanes[lane].shared_limit = limit;
    return WEIR_OK;
}

static enum weir_status qp_prepare(struct weir_nic *nic, const struct weir_qp_plan *plan,
                                   struct weir_qp_address *address,
                                   WEIR_UNUSED struct weir_error *error)
{
    struct weir_seat *seat = seat_of(nic);
    struct weir_board_qp *qp = &seat->qps[plan->qp];
    *qp = (struct weir_board_qp){seat, *plan, qp->life, qp->generation + 1};
    seat->qp_count = MAX(seat->qp_count, plan->qp + 1);
    seat->lanes[plan->lane].need += plan->send_slots + plan->receives;
    weir_qp_life_begin(&qp->life, &seat->recorder, plan);
    struct weir_board_address ours = {seat->oob.rank, plan->qp, qp->generation};
    memcpy(address->bytes, &ours, sizeof ours);
    return WEIR_OK;
}

static enum weir_status qp_connect(struct weir_nic *nic, uint32_t number,
                                   const struct weir_qp_address *remote,
                                   WEIR_UNUSED struct weir_error *error)
{
    struct weir_board_qp *qp = &seat_of(nic)->qps[number];
    memcpy(&qp->remote, remote->bytes, sizeof qp->remote);
    weir_qp_life_step(&qp->life, WEIR_QP_ON_PEER_ADDRESS);
    weir_qp_life_step(&qp->life, WEIR_QP_ON_ENABLE);
    weir_seat_raise(qp->seat, (struct weir_nic_event){WEIR_NIC_QP_READY, number, WEIR_NO_LANE});
    return WEIR_OK;
}

static void qp_close(struct weir_nic *nic, uint32_t number)
{
    struct weir_seat *seat = seat_of(nic);
    struct weir_board_qp *qp = &seat->qps[number];
    struct weir_board_lane *lane = &seat->lanes[qp->plan.lane];
    weir_board_qp_settle(qp);
    while (!qp->plan.receives && qp->completed[WEIR_BOARD_RECEIVES].count) {
        struct weir_piece *piece =
            WEIR_LIST_POP(&qp->completed[WEIR_BOARD_RECEIVES], struct weir_piece, link);
        piece->work.qp = WEIR_NO_QP;
        weir_list_append(&lane->orphans, &piece->link);
    }
    for (int side = 0; side < WEIR_BOARD_SIDES; side++) {
        lane->held -= qp->completed[side].count;
        weir_board_free_list(&qp->completed[side]);
    }
    weir_board_free_list(&qp->in_flight);
    weir_board_free_list(&qp->receives);
    for (guint i = seat->events->len; i-- > 0;)
        if (g_array_index(seat->events, struct weir_nic_event, i).qp == number)
            g_array_remove_index(seat->events, i);
    lane->need -= qp->plan.send_slots + qp->plan.receives;
    weir_qp_life_step(&qp->life, WEIR_QP_ON_CLOSE);
    *qp = (struct weir_board_qp){seat, .life = qp->life, qp->generation};
}

static void enqueue(struct weir_list *list, const struct weir_work *work)
{
    struct weir_piece *piece = g_malloc(sizeof *piece + (work->inlined ? work->local.length : 0));
    *piece = (struct weir_piece){.work = *work};
    if (work->inlined && work->local.length)
        piece->work.local.start = memcpy(piece->copy, work->local.start, work->local.length);
    weir_list_append(list, &piece->link);
}

static enum weir_status post_send(struct weir_nic *nic, const struct weir_work *work)
{
    struct weir_board_qp *qp = &seat_of(nic)->qps[work->qp];
    if (qp->life.state.is < WEIR_QP_RTS ||
        (work->inlined && work->local.length > WEIR_BOARD_INLINE_BYTES))
        return WEIR_ERR_DEVICE;
    if (qp->slots_used == qp->plan.send_slots ||
        weir_seat_misbehaves(qp->seat, WEIR_BUDGET_FAIL_POSTS, WEIR_ASK_POST))
        return WEIR_ERR_NO_MEMORY;
    qp->slots_used++;
    enqueue(&qp->in_flight, work);
    weir_board_qp_flush(qp);
    return WEIR_OK;
}

static enum weir_status post_receive(struct weir_nic *nic, uint32_t number, enum weir_lane lane,
                                     uint64_t id, struct weir_span buffer)
{
    struct weir_seat *seat = seat_of(nic);
    struct weir_board_qp *qp = number == WEIR_NO_QP ? NULL : &seat->qps[number];
    struct weir_list *queue = qp ? &qp->receives : &seat->lanes[lane].shared;
    if (queue->count == (qp ? qp->plan.receives : seat->lanes[lane].shared_depth))
        return WEIR_ERR_NO_MEMORY;
    enqueue(queue, &(struct weir_work){id, number, .local = buffer});
    if (qp)
        weir_board_qp_flush(qp);
    return WEIR_OK;
}

static void nic_close(struct weir_nic *nic)
{
    struct weir_seat *seat = seat_of(nic);
    for (uint32_t number = 0; number < seat->qp_count; number++)
        if (seat->qps[number].life.state.is != WEIR_QP_RESET)
            qp_close(nic, number);
    for (int lane = 0; lane < WEIR_LANES; lane++) {
        weir_board_free_list(&seat->lanes[lane].shared);
        weir_board_free_list(&seat->lanes[lane].orphans);
    }
    g_array_unref(seat->events);
    g_array_unref(seat->regions);
    g_free(seat->qps);
}

void weir_seat_open_nic(struct weir_seat *seat)
{
    static const struct weir_nic_ops ops = {
        .region_register = region_register,
        .region_deregister = region_deregister,
        .cq_size = cq_size,
        .srq_open = srq_open,
        .srq_arm = srq_arm,
        .qp_prepare = qp_prepare,
        .qp_connect = qp_connect,
        .qp_close = qp_close,
        .post_send = post_send,
        .post_receive = post_receive,
        .poll = weir_seat_poll,
        .ring_poll = weir_ring_frame_poll,
        .poll_event = weir_seat_poll_event,
        .close = nic_close,
    };
    static const struct weir_nic_caps caps = {
        .max_inline = WEIR_BOARD_INLINE_BYTES,
        .max_cq = 1 << 24,
        .max_queue = 1 << 14,
        .max_read_depth = 16,
        .srq = true,
        .atomics = true,
        .ports = 1,
        .max_transfer = WEIR_GIB,
    };
    seat->nic = (struct weir_nic){&ops, caps};
    seat->events = g_array_new(FALSE, FALSE, sizeof(struct weir_nic_event));
    seat->regions = g_array_new(FALSE, TRUE, sizeof(struct weir_board_region));
    seat->qps = g_new0(struct weir_board_qp, (size_t)WEIR_LANES * seat->oob.ranks);
}
