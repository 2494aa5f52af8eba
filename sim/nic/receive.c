/* Receive queues, a QP's own or shared.
 *
 * A message takes the oldest receive when its first packet arrives, and the QP keeps it until the
 * last. Meanwhile other QPs may take later receives from the same SRQ and finish sooner. */
#include <stdlib.h>
#include <string.h>

#include "nic/model.h"

struct weir_model_receive_queue weir_model_receive_queue_make(uint32_t pd, uint32_t max_wr,
                                                              uint32_t max_sge)
{
    uint32_t item_bytes = sizeof(struct weir_model_receive) + max_sge * sizeof(struct ibv_sge);
    return (struct weir_model_receive_queue){{.item_bytes = item_bytes}, pd, max_wr, max_sge};
}

struct weir_model_receive_queue *weir_model_receive_queue_of(struct weir_model_qp *qp)
{
    return qp->config.srq ? &qp->config.srq->queue : &qp->receives;
}

static int post(struct weir_model_receive_queue *queue, const struct ibv_recv_wr *wr,
                struct weir_error *error)
{
    if ((uint32_t)wr->num_sge > queue->max_sge)
        return WEIR_MODEL_REFUSE(error, EINVAL, "the receive has %d SGEs, and the queue allows %u",
                                 wr->num_sge, queue->max_sge);
    if (queue->posted.count == queue->max_wr)
        return WEIR_MODEL_REFUSE(error, ENOMEM, "the receive queue is full, at %u", queue->max_wr);
    struct weir_model_receive *receive = weir_model_fifo_push(&queue->posted);
    if (!receive)
        return WEIR_MODEL_REFUSE(error, ENOMEM, "no memory for a receive");
    receive->wr_id = wr->wr_id;
    receive->sge_count =
        weir_model_sge_copy(receive->sge, wr->sg_list, wr->num_sge, &receive->length);
    return 0;
}

static int post_list(struct weir_model_receive_queue *queue, struct ibv_recv_wr *wr,
                     struct ibv_recv_wr **bad, struct weir_error *error)
{
    int code = 0;
    while (wr && !(code = post(queue, wr, error)))
        wr = wr->next;
    if (code && bad)
        *bad = wr;
    return code;
}

int weir_model_post_recv(struct weir_model_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad,
                         struct weir_error *error)
{
    if (qp->config.srq || qp->attr.qp_state == IBV_QPS_RESET) {
        if (bad)
            *bad = wr;
        return WEIR_MODEL_REFUSE(error, EINVAL, "QP %#x %s", qp->number,
                                 qp->config.srq ? "takes its receives from an SRQ"
                                                : "is in RESET, and takes receives from INIT on");
    }
    int code = post_list(&qp->receives, wr, bad, error);
    if (qp->attr.qp_state == IBV_QPS_ERR)
        weir_model_qp_flush(qp);
    return code;
}

int weir_model_post_srq_recv(struct weir_model_srq *srq, struct ibv_recv_wr *wr,
                             struct ibv_recv_wr **bad, struct weir_error *error)
{
    return post_list(&srq->queue, wr, bad, error);
}

bool weir_model_receive_take(struct weir_model_qp *qp)
{
    struct weir_model_fifo *posted = &weir_model_receive_queue_of(qp)->posted;
    if (!posted->count)
        return false;
    memcpy(qp->receive, weir_model_fifo_at(posted, 0), posted->item_bytes);
    weir_model_fifo_pop(posted);
    qp->responder.has_receive = true;

    struct weir_model_srq *srq = qp->config.srq;
    if (srq && posted->count < srq->limit) {
        srq->limit = 0;
        weir_model_raise(qp->device, IBV_EVENT_SRQ_LIMIT_REACHED, srq->cookie,
                         "the SRQ holds fewer receives than its limit");
    }
    return true;
}

void weir_model_receive_deliver(struct weir_model_qp *qp, const struct weir_model_packet *packet,
                                uint32_t length)
{
    unsigned traits = weir_model_opcode_traits(packet->opcode);
    bool datagram = qp->config.type == IBV_QPT_UD;
    struct weir_model_completion completion = {
        .wc = {.wr_id = qp->receive->wr_id,
               .opcode = traits & WEIR_MODEL_IS_SEND ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
               .byte_len = length,
               .src_qp = datagram ? packet->src_qp : qp->attr.dest_qp_num,
               .wc_flags = datagram && packet->global ? IBV_WC_GRH : 0,
               .slid = packet->slid,
               .sl = packet->sl},
        .qp = qp,
        .solicited = packet->solicited,
    };
    if (traits & WEIR_MODEL_HAS_IMMEDIATE) {
        completion.wc.wc_flags |= IBV_WC_WITH_IMM;
        completion.wc.imm_data = packet->immediate;
    }
    qp->responder.has_receive = false;
    weir_model_complete(qp->config.recv_cq, &completion, NULL);
}

void weir_model_receive_fail(struct weir_model_qp *qp, enum ibv_wc_status status)
{
    struct weir_model_completion completion = {
        .wc = {.wr_id = qp->receive->wr_id, .status = status}, .qp = qp};
    qp->responder.has_receive = false;
    weir_model_complete(qp->config.recv_cq, &completion, weir_model_qp_why(qp));
}

int weir_model_srq_create(struct weir_model_device *device, uint32_t pd,
                          const struct ibv_srq_attr *attr, void *cookie,
                          struct weir_model_srq **srq, struct weir_error *error)
{
    if (attr->max_wr < 1 || attr->max_wr > WEIR_MODEL_MAX_WR || attr->max_sge > WEIR_MODEL_MAX_SGE)
        return WEIR_MODEL_REFUSE(
            error, EINVAL, "an SRQ holds 1 to %d receives of up to %d SGEs, not %u of %u",
            WEIR_MODEL_MAX_WR, WEIR_MODEL_MAX_SGE, attr->max_wr, attr->max_sge);
    struct weir_model_srq *made = malloc(sizeof *made);
    if (!made)
        return WEIR_MODEL_REFUSE(error, ENOMEM, "no memory for an SRQ");
    *made = (struct weir_model_srq){
        .device = device,
        .cookie = cookie,
        .queue = weir_model_receive_queue_make(pd, attr->max_wr, attr->max_sge)};
    weir_list_append(&device->srqs, &made->link);
    *srq = made;
    return 0;
}

void weir_model_srq_free(struct weir_model_srq *srq)
{
    weir_model_fifo_free(&srq->queue.posted);
    free(srq);
}

int weir_model_srq_destroy(struct weir_model_srq *srq, struct weir_error *error)
{
    if (srq->users)
        return WEIR_MODEL_REFUSE(error, EBUSY, "%u QPs still receive from the SRQ", srq->users);
    weir_list_remove(&srq->device->srqs, &srq->link);
    weir_model_srq_free(srq);
    return 0;
}

int weir_model_srq_modify(struct weir_model_srq *srq, const struct ibv_srq_attr *attr, int mask,
                          struct weir_error *error)
{
    if (mask & ~IBV_SRQ_LIMIT)
        return WEIR_MODEL_REFUSE(error, EINVAL, "only an SRQ's limit can be changed");
    if (!mask)
        return 0;
    if (attr->srq_limit > srq->queue.max_wr)
        return WEIR_MODEL_REFUSE(error, EINVAL, "a limit of %u is above the SRQ's size, %u",
                                 attr->srq_limit, srq->queue.max_wr);
    srq->limit = attr->srq_limit;
    return 0;
}

void weir_model_srq_query(const struct weir_model_srq *srq, struct ibv_srq_attr *attr)
{
    *attr = (struct ibv_srq_attr){srq->queue.max_wr, srq->queue.max_sge, srq->limit};
}
