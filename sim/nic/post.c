/* Posting to the send queue.
 *
 * A post checks only what a verbs library can see for itself: the state, the opcode, the sizes and
 * a free slot. It copies the request and gives it its PSNs. Keys are the device's business, so a
 * bad one is found later, and comes back as a completion. */
#include <inttypes.h>
#include <string.h>

#include "nic/model.h"

#define SEGMENTED(kind, suffix)                                                              \
    WEIR_MODEL_##kind##_FIRST, WEIR_MODEL_##kind##_MIDDLE, WEIR_MODEL_##kind##_LAST##suffix, \
        WEIR_MODEL_##kind##_ONLY##suffix
static const struct weir_model_operation operations[] = {
    [IBV_WR_RDMA_WRITE] = {"WRITE", WEIR_MODEL_IS_WRITE, IBV_WC_RDMA_WRITE, SEGMENTED(WRITE, )},
    [IBV_WR_RDMA_WRITE_WITH_IMM] = {"WRITE_WITH_IMM", WEIR_MODEL_IS_WRITE, IBV_WC_RDMA_WRITE,
                                    SEGMENTED(WRITE, _IMM)},
    [IBV_WR_SEND] = {"SEND", WEIR_MODEL_IS_SEND, IBV_WC_SEND, SEGMENTED(SEND, )},
    [IBV_WR_SEND_WITH_IMM] = {"SEND_WITH_IMM", WEIR_MODEL_IS_SEND, IBV_WC_SEND,
                              SEGMENTED(SEND, _IMM)},
    [IBV_WR_RDMA_READ] = {"READ", WEIR_MODEL_IS_READ, IBV_WC_RDMA_READ,
                          .only = WEIR_MODEL_READ_REQUEST},
    [IBV_WR_ATOMIC_CMP_AND_SWP] = {"compare-and-swap", WEIR_MODEL_IS_ATOMIC, IBV_WC_COMP_SWAP,
                                   .only = WEIR_MODEL_COMPARE_SWAP},
    [IBV_WR_ATOMIC_FETCH_AND_ADD] = {"fetch-and-add", WEIR_MODEL_IS_ATOMIC, IBV_WC_FETCH_ADD,
                                     .only = WEIR_MODEL_FETCH_ADD},
};

static uint64_t total_length(const struct ibv_sge *sge, int count)
{
    uint64_t length = 0;
    for (int i = 0; i < count; i++)
        length += sge[i].length;
    return length;
}

uint32_t weir_model_sge_copy(struct ibv_sge *to, const struct ibv_sge *from, int count,
                             uint32_t *length)
{
    uint32_t copied = 0;
    for (int i = 0; i < count; i++)
        if (from[i].length)
            to[copied++] = from[i];
    uint64_t total = total_length(from, count);
    *length = WEIR_MIN(total, UINT32_MAX);
    return copied;
}

static int check_inline(const struct weir_model_qp *qp, const struct ibv_send_wr *wr,
                        struct weir_error *error)
{
    uint64_t length = total_length(wr->sg_list, wr->num_sge);
    if (operations[wr->opcode].traits & WEIR_MODEL_FETCHES)
        return WEIR_MODEL_REFUSE(error, EINVAL, "a %s cannot be inline",
                                 operations[wr->opcode].name);
    if (length > qp->config.cap.max_inline_data)
        return WEIR_MODEL_REFUSE(error, EINVAL,
                                 "%" PRIu64 " bytes are inline, and max_inline_data is %u", length,
                                 qp->config.cap.max_inline_data);
    return 0;
}

/* Any other opcode fails on a UD QP, and what it has in place of an address is never followed. */
static bool is_datagram(const struct weir_model_qp *qp, const struct ibv_send_wr *wr)
{
    return qp->config.type == IBV_QPT_UD && operations[wr->opcode].traits & WEIR_MODEL_IS_SEND;
}

/* `ahead` requests will take their slots first. */
static int check(const struct weir_model_qp *qp, const struct ibv_send_wr *wr, uint32_t ahead,
                 struct weir_error *error)
{
    const struct weir_model_requester *requester = &qp->requester;
    if (qp->attr.qp_state < IBV_QPS_RTS)
        return WEIR_MODEL_REFUSE(error, EINVAL, "QP %#x is in %s, and takes sends from RTS on",
                                 qp->number, weir_model_state_name(qp->attr.qp_state));
    if ((size_t)wr->opcode >= WEIR_LEN(operations))
        return WEIR_MODEL_REFUSE(error, EOPNOTSUPP, "opcode %d is not modelled", wr->opcode);
    if ((uint32_t)wr->num_sge > qp->config.cap.max_send_sge)
        return WEIR_MODEL_REFUSE(error, EINVAL, "the request has %d SGEs, and max_send_sge is %u",
                                 wr->num_sge, qp->config.cap.max_send_sge);
    if (is_datagram(qp, wr) && !wr->wr.ud.ah)
        return WEIR_MODEL_REFUSE(error, EINVAL, "a UD request needs an address handle");
    if (requester->slots_held + ahead == qp->config.cap.max_send_wr)
        return WEIR_MODEL_REFUSE(
            error, ENOMEM,
            "all %u send slots of QP %#x are held: %u in progress, %u behind "
            "an unpolled completion, %u done but unsignalled",
            qp->config.cap.max_send_wr, qp->number, requester->sends.count + ahead,
            requester->slots_held - requester->sends.count - requester->unreported,
            requester->unreported);
    return wr->send_flags & IBV_SEND_INLINE ? check_inline(qp, wr, error) : 0;
}

int weir_model_check_sends(const struct weir_model_qp *qp, const struct ibv_send_wr *wr,
                           const struct ibv_send_wr **bad, struct weir_error *error)
{
    int code = 0;
    for (uint32_t ahead = 0; wr && !(code = check(qp, wr, ahead, error)); ahead++)
        wr = wr->next;
    if (code && bad)
        *bad = wr;
    return code;
}

static void copy_inline(struct weir_model_send *send, const struct ibv_send_wr *wr)
{
    for (int i = 0; i < wr->num_sge; i++) {
        const struct ibv_sge *sge = &wr->sg_list[i];
        if (sge->length)
            memcpy((char *)send->sge + send->length, (const void *)(uintptr_t)sge->addr,
                   sge->length);
        send->length += sge->length;
    }
}

static void copy_target(struct weir_model_send *send, const struct ibv_send_wr *wr)
{
    if (send->operation->traits & WEIR_MODEL_IS_ATOMIC) {
        bool swaps = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
        send->address = wr->wr.atomic.remote_addr;
        send->rkey = wr->wr.atomic.rkey;
        send->swap_add = swaps ? wr->wr.atomic.swap : wr->wr.atomic.compare_add;
        send->compare = swaps ? wr->wr.atomic.compare_add : 0;
    } else if (!(send->operation->traits & WEIR_MODEL_IS_SEND)) {
        send->address = wr->wr.rdma.remote_addr;
        send->rkey = wr->wr.rdma.rkey;
    }
}

static int post(struct weir_model_qp *qp, const struct ibv_send_wr *wr, struct weir_error *error)
{
    int code = check(qp, wr, 0, error);
    if (code)
        return code;
    struct weir_model_requester *requester = &qp->requester;
    struct weir_model_send *send = weir_model_fifo_push(&requester->sends);
    if (!send)
        return WEIR_MODEL_REFUSE(error, ENOMEM, "no memory for a request");
    *send = (struct weir_model_send){.wr_id = wr->wr_id,
                                     .operation = &operations[wr->opcode],
                                     .psn = requester->post_psn,
                                     .immediate = wr->imm_data,
                                     .flags = wr->send_flags |
                                              (qp->config.signal_all ? IBV_SEND_SIGNALED : 0)};
    copy_target(send, wr);
    if (is_datagram(qp, wr)) {
        const struct weir_model_ah *ah = (const struct weir_model_ah *)wr->wr.ud.ah;
        *weir_model_destination_of(qp, send) = (struct weir_model_destination){
            ah->attr, ah->pd, wr->wr.ud.remote_qpn & 0xffffff, wr->wr.ud.remote_qkey};
    }
    if (wr->send_flags & IBV_SEND_INLINE)
        copy_inline(send, wr);
    else
        send->sge_count = weir_model_sge_copy(send->sge, wr->sg_list, wr->num_sge, &send->length);
    send->packets = weir_model_packets_for(qp, send->length);
    requester->post_psn += send->packets;
    requester->slots_held++;
    return 0;
}

int weir_model_post_send(struct weir_model_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad,
                         struct weir_error *error)
{
    int code = 0;
    while (wr && !(code = post(qp, wr, error)))
        wr = wr->next;
    if (code && bad)
        *bad = wr;
    if (qp->attr.qp_state == IBV_QPS_ERR || qp->attr.qp_state == IBV_QPS_SQE)
        weir_model_qp_flush(qp);
    weir_model_qp_update(qp);
    return code;
}
