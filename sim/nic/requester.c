/* The requester: cutting the send queue into packets.
 *
 * A packet is a function of the request and one number, next_psn. Nothing is kept for resending:
 * the completer moves that number back, and the same packets are made again from the same memory.
 * That is why a buffer belongs to the device until its completion. */
#include <string.h>

#include "nic/model.h"

/* The longest message takes this many PSNs too, so what is unanswered spans under half the circle,
 * and the responder can always tell a duplicate from a packet that is early. */
#define WINDOW_PACKETS (UINT32_C(1) << 22)

bool weir_model_request_ready(const struct weir_model_qp *qp)
{
    const struct weir_model_requester *requester = &qp->requester;
    if (requester->cursor == requester->sends.count || requester->rnr_waiting)
        return false;
    if (requester->faulty && requester->cursor > 0)
        return false;
    const struct weir_model_send *send = weir_model_fifo_at(&requester->sends, requester->cursor);
    if (qp->attr.qp_state == IBV_QPS_SQD && send->psn >= requester->fresh_psn)
        return false;
    if (!weir_model_is_reliable(qp))
        return true;
    if (send->flags & IBV_SEND_FENCE && requester->fetches > 0)
        return false;
    if (send->operation->traits & WEIR_MODEL_FETCHES &&
        requester->fetches >= qp->attr.max_rd_atomic)
        return false;
    return send->psn < requester->unacked_psn + WINDOW_PACKETS;
}

uint32_t weir_model_request_target(const struct weir_model_qp *qp)
{
    if (qp->config.type != IBV_QPT_UD)
        return qp->attr.dest_qp_num;
    const struct weir_model_send *send = weir_model_fifo_at(&qp->requester.sends, 0);
    return send->operation->traits & WEIR_MODEL_IS_SEND
               ? weir_model_destination_of(qp, send)->qp_num
               : 0;
}

#define FAULT(why, status, ...) (weir_error_set(why, WEIR_ERR_INVALID, __VA_ARGS__), (status))

static enum ibv_wc_status check_unreliable(const struct weir_model_qp *qp,
                                           const struct weir_model_send *send,
                                           struct weir_error *why)
{
    if (qp->config.type == IBV_QPT_UC)
        return send->operation->traits & WEIR_MODEL_FETCHES
                   ? FAULT(why, IBV_WC_LOC_QP_OP_ERR, "a UC QP has only SEND and WRITE")
                   : IBV_WC_SUCCESS;
    if (!(send->operation->traits & WEIR_MODEL_IS_SEND))
        return FAULT(why, IBV_WC_LOC_QP_OP_ERR, "a UD QP has only SEND");
    uint32_t pd = weir_model_destination_of(qp, send)->pd;
    if (pd != qp->config.pd)
        return FAULT(why, IBV_WC_LOC_QP_OP_ERR,
                     "the address handle belongs to protection domain %u, and the QP to %u", pd,
                     qp->config.pd);
    if (send->packets > 1)
        return FAULT(why, IBV_WC_LOC_LEN_ERR, "a UD message is one packet, of at most %u bytes",
                     weir_model_mtu(qp));
    return IBV_WC_SUCCESS;
}

/* Checked before the first packet, so that the peer sees nothing of a request that cannot finish.
 * Where a READ or an atomic will put its answer is checked only when the answer comes. */
static enum ibv_wc_status check(const struct weir_model_qp *qp, const struct weir_model_send *send,
                                struct weir_error *why)
{
    enum ibv_wc_status status =
        weir_model_is_reliable(qp) ? IBV_WC_SUCCESS : check_unreliable(qp, send, why);
    if (status)
        return status;
    bool atomic = send->operation->traits & WEIR_MODEL_IS_ATOMIC;
    if (atomic ? send->length != sizeof(uint64_t) : send->length > WEIR_MODEL_MAX_MESSAGE) {
        weir_error_set(why, WEIR_ERR_LENGTH, "%s",
                       atomic ? "an atomic's buffer must be 8 bytes"
                              : "a message is at most 1 GiB");
        return IBV_WC_LOC_LEN_ERR;
    }
    for (uint32_t i = 0; i < send->sge_count && !(send->operation->traits & WEIR_MODEL_FETCHES);
         i++) {
        const struct ibv_sge *sge = &send->sge[i];
        struct weir_model_span span = {qp->config.pd, sge->lkey, sge->addr, sge->length};
        if (!weir_model_region_check(qp->device, span, why))
            return IBV_WC_LOC_PROT_ERR;
    }
    return IBV_WC_SUCCESS;
}

/* A READ that was partly answered asks only for the rest. */
static void build_fetch(const struct weir_model_send *send, uint32_t offset,
                        struct weir_model_packet *packet)
{
    packet->opcode = send->operation->only;
    packet->ack_request = true;
    packet->rkey = send->rkey;
    packet->address = send->address + offset;
    packet->dma_length = send->length - offset;
    packet->swap_add = send->swap_add;
    packet->compare = send->compare;
}

static void build_segment(const struct weir_model_send *send, uint32_t offset, uint32_t mtu,
                          struct weir_model_packet *packet)
{
    const struct weir_model_operation *operation = send->operation;
    bool last = send->length - offset <= mtu;
    packet->length = last ? send->length - offset : mtu;
    packet->ack_request = last;
    packet->solicited = last && send->flags & IBV_SEND_SOLICITED;
    if (offset == 0)
        packet->opcode = last ? operation->only : operation->first;
    else
        packet->opcode = last ? operation->last : operation->middle;
    if (weir_model_opcode_traits(packet->opcode) & WEIR_MODEL_HAS_IMMEDIATE)
        packet->immediate = send->immediate;
    if (offset == 0 && operation->traits & WEIR_MODEL_IS_WRITE) {
        packet->rkey = send->rkey;
        packet->address = send->address;
        packet->dma_length = send->length;
    }
}

static enum ibv_wc_status build(struct weir_model_qp *qp, const struct weir_model_send *send,
                                struct weir_model_packet *packet, struct weir_error *why)
{
    uint32_t offset = (qp->requester.next_psn - send->psn) * weir_model_mtu(qp);
    enum ibv_wc_status status = offset == 0 ? check(qp, send, why) : IBV_WC_SUCCESS;
    if (status)
        return status;
    packet->psn = qp->requester.next_psn & WEIR_MODEL_PSN_MASK;
    if (send->operation->traits & WEIR_MODEL_FETCHES) {
        build_fetch(send, offset, packet);
        return IBV_WC_SUCCESS;
    }
    build_segment(send, offset, weir_model_mtu(qp), packet);
    if (send->flags & IBV_SEND_INLINE)
        memcpy(packet->payload, (const char *)send->sge + offset, packet->length);
    else if (!weir_model_gather(qp->device, qp->config.pd, send->sge, offset, packet, why))
        return IBV_WC_LOC_PROT_ERR;
    return IBV_WC_SUCCESS;
}

/* Only a request's last packet asks for an answer, so only then is there something to time. */
static void finish_request(struct weir_model_qp *qp, const struct weir_model_send *send)
{
    struct weir_model_requester *requester = &qp->requester;
    requester->next_psn = send->psn + send->packets;
    requester->cursor++;
    if (send->operation->traits & WEIR_MODEL_FETCHES)
        requester->fetches++;
    if (!qp->timer_place)
        weir_model_timer_set(qp, weir_model_ack_timeout_ns(qp->attr.timeout));
}

/* Nobody will answer, so a request has succeeded as soon as it has left. */
static void finish_unreliable(struct weir_model_qp *qp, const struct weir_model_send *send,
                              struct weir_model_packet *packet)
{
    struct weir_model_requester *requester = &qp->requester;
    bool last = packet->ack_request;
    packet->ack_request = false;
    packet->opcode |= weir_model_service_of(qp);
    if (qp->config.type == IBV_QPT_UD)
        weir_model_datagram_address(qp, send, packet);
    requester->unacked_psn = requester->fresh_psn = ++requester->next_psn;
    if (last)
        weir_model_send_retire(qp, IBV_WC_SUCCESS);
}

bool weir_model_request_build(struct weir_model_qp *qp, struct weir_model_packet *packet)
{
    struct weir_model_requester *requester = &qp->requester;
    const struct weir_model_send *send = weir_model_fifo_at(&requester->sends, requester->cursor);
    struct weir_error why;
    enum ibv_wc_status status = build(qp, send, packet, &why);
    requester->faulty = status != IBV_WC_SUCCESS;
    if (requester->faulty) {
        /* Completions keep their order, so it fails only when it is the oldest. */
        if (requester->cursor == 0)
            weir_model_send_fail(qp, status, &why);
        return false;
    }
    if (!weir_model_is_reliable(qp)) {
        finish_unreliable(qp, send, packet);
        return true;
    }
    if (requester->next_psn < requester->fresh_psn)
        weir_model_note_packet(qp, WEIR_MODEL_NOTE_RETRANSMIT, packet);
    if (packet->ack_request)
        finish_request(qp, send);
    else
        requester->next_psn++;
    requester->fresh_psn = WEIR_MAX(requester->fresh_psn, requester->next_psn);
    return true;
}
