/* Posts and polls, by way of the context's pointers. A list that fails has been posted up to the
 * request that the library points at. */
#include "tap/tap.h"

static const struct ibv_context_ops *real_of(const struct ibv_context *context)
{
    return &((const struct weir_tapped_context *)weir_tap_of(context))->real;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
    struct weir_watched_qp *watched = weir_tap_watched_qp(qp);
    weir_watch_post_begin(watched);
    int error = real_of(qp->context)->post_send(qp, wr, bad);
    const struct ibv_send_wr *refused = !error ? NULL : bad ? *bad : wr;
    for (; wr; wr = wr == refused ? NULL : wr->next)
        weir_watch_send_posted(watched, wr, wr == refused ? error : 0, NULL);
    weir_watch_post_end(watched);
    return error;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    struct weir_watched_qp *watched = weir_tap_watched_qp(qp);
    int error = real_of(qp->context)->post_recv(qp, wr, bad);
    const struct ibv_recv_wr *refused = !error ? NULL : bad ? *bad : wr;
    for (; wr; wr = wr == refused ? NULL : wr->next)
        weir_watch_recv_posted(watched, wr, wr == refused ? error : 0, NULL);
    return error;
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    struct weir_watched_srq *watched = weir_tap_of(srq);
    int error = real_of(srq->context)->post_srq_recv(srq, wr, bad);
    const struct ibv_recv_wr *refused = !error ? NULL : bad ? *bad : wr;
    for (; wr; wr = wr == refused ? NULL : wr->next)
        weir_watch_srq_recv_posted(watched, wr, wr == refused ? error : 0, NULL);
    return error;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc)
{
    const struct weir_tapped_cq *tapped = weir_tap_of(cq);
    if (!tapped)
        return real_of(cq->context)->poll_cq(cq, most, wc);
    int count = tapped->poll(cq, most, wc);
    weir_watch_polled(tapped->watched, wc, count);
    return count;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
    int error = real_of(cq->context)->req_notify_cq(cq, solicited_only);
    if (error)
        weir_watch_refusal(WEIR_VERB_REQ_NOTIFY_CQ, error, NULL);
    else
        weir_watch_cq_armed(weir_tap_watched_cq(cq), solicited_only);
    return error;
}

void weir_tap_work_calls(struct ibv_context *context)
{
    context->ops.post_send = post_send;
    context->ops.post_recv = post_recv;
    context->ops.post_srq_recv = post_srq_recv;
    context->ops.poll_cq = poll_cq;
    context->ops.req_notify_cq = req_notify_cq;
}
