/* The fast path: posting work and polling for its completions. On hardware both only touch memory
 * that the device shares, and nothing here adds a system call or an allocation. */
#include <errno.h>

#include "backends/verbs/device.h"

enum {
    POLL_BATCH = 32
};

static struct ibv_sge piece_of(const struct weir_verbs *verbs, struct weir_span span)
{
    uint32_t lkey = span.region == WEIR_NO_REGION ? 0 : verbs->regions[span.region].lkey;
    return (struct ibv_sge){(uintptr_t)span.start, span.length, lkey};
}

/* A full queue is ENOMEM. */
static enum weir_status post_status(int trouble)
{
    return !trouble ? WEIR_OK : trouble == ENOMEM ? WEIR_ERR_NO_BUFFER : WEIR_ERR_DEVICE;
}

enum weir_status weir_verbs_post_send(struct weir_nic *nic, const struct weir_work *work)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    struct weir_verbs_qp *qp = verbs->qps[work->qp];
    /* Before RTS hardware would lose the request, and Soft-RoCE would refuse it yet keep it. */
    if (qp->life.state.is < WEIR_QP_RTS)
        return WEIR_ERR_INVALID;
    struct ibv_sge piece = piece_of(verbs, work->local);
    struct ibv_send_wr *refused, request = weir_verbs_request(work, &piece);
    int trouble = ibv_post_send(qp->qp, &request, &refused);
    if (qp->sent_ids && !trouble)
        qp->sent_ids[qp->sent_count++ % qp->plan.send_slots] = work->id;
    return post_status(trouble);
}

enum weir_status weir_verbs_post_receive(struct weir_nic *nic, uint32_t qp, enum weir_lane lane,
                                         uint64_t id, struct weir_span buffer)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    struct ibv_sge piece = piece_of(verbs, buffer);
    struct ibv_recv_wr request = {.wr_id = id, .sg_list = &piece, .num_sge = piece.length > 0};
    struct ibv_recv_wr *refused;
    return post_status(qp == WEIR_NO_QP
                           ? ibv_post_srq_recv(verbs->lanes[lane].srq, &request, &refused)
                           : ibv_post_recv(verbs->qps[qp]->qp, &request, &refused));
}

static struct weir_verbs_qp *qp_numbered(struct weir_verbs *verbs, uint32_t number)
{
    WEIR_LIST_EACH (qp, weir_verbs_bucket(verbs, number), struct weir_verbs_qp, link)
        if (qp->end.number == number)
            return qp;
    return NULL;
}

static struct weir_completion translate(struct weir_verbs *verbs, const struct ibv_wc *entry)
{
    struct weir_verbs_qp *qp = qp_numbered(verbs, entry->qp_num);
    struct weir_completion completion = {entry->wr_id, qp ? qp->plan.qp : WEIR_NO_QP};
    if (entry->status == IBV_WC_SUCCESS) {
        completion.length = entry->opcode & IBV_WC_RECV ? entry->byte_len : 0;
        return completion;
    }
    completion.status = weir_verbs_status(entry->status);
    completion.detail = entry->status;
    if (qp) /* Any failure has put the QP in ERR. */
        weir_qp_life_step(&qp->life, WEIR_QP_ON_ERROR);
    return completion;
}

size_t weir_verbs_poll(struct weir_nic *nic, enum weir_lane lane,
                       struct weir_completion *completions, size_t most)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    struct weir_verbs_lane *queue = &verbs->lanes[lane];
    size_t count = 0;
    while (count < most && queue->held_first < queue->held_end)
        completions[count++] = translate(verbs, &queue->held[queue->held_first++]);
    /* A CQ that has failed gives a negative number; its event tells the transport. */
    for (int got = POLL_BATCH; got == POLL_BATCH && count < most;) {
        struct ibv_wc entries[POLL_BATCH];
        got = ibv_poll_cq(queue->cq, (int)WEIR_MIN(most - count, (size_t)POLL_BATCH), entries);
        for (int i = 0; i < got; i++)
            completions[count++] = translate(verbs, &entries[i]);
    }
    return count;
}
