/* Posting. The model takes a list up to the first request that it refuses, and then the watch
 * hears of each request that was taken, and of that one. */
#include "ibverbs/ibverbs.h"

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
    struct weir_ibv_qp *own = WEIR_IBV(qp, qp);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, qp->context, WEIR_VERB_POST_SEND);
    struct ibv_send_wr *bad = code ? wr : NULL;
    if (!code)
        code = weir_model_post_send(own->model, wr, &bad, &call.why);
    for (; wr != bad; wr = wr->next)
        weir_watch_send_posted(own->source.watched.qp, wr, 0, NULL);
    if (bad && (call.recorded = weir_ibv_is_watched(&call)))
        weir_watch_send_posted(own->source.watched.qp, bad, code, call.why.message);
    if (code && bad_wr)
        *bad_wr = bad;
    return weir_ibv_end(&call, code);
}

int weir_ibv_post_batch(struct weir_ibv_qp *qp, struct ibv_send_wr *wr, int refusal,
                        const char *why)
{
    struct weir_ibv_call call;
    const struct ibv_send_wr *bad = wr;
    int code = weir_ibv_begin(&call, qp->verbs.context, WEIR_VERB_POST_SEND);
    if (!code && refusal)
        code = WEIR_IBV_REFUSE(&call, refusal, "%s", why);
    if (!code)
        code = weir_model_check_sends(qp->model, wr, &bad, &call.why);
    if (!code)
        code = weir_model_post_send(qp->model, wr, NULL, &call.why);
    for (; !code && wr; wr = wr->next)
        weir_watch_send_posted(qp->source.watched.qp, wr, 0, NULL);
    if (code && bad && (call.recorded = weir_ibv_is_watched(&call)))
        weir_watch_send_posted(qp->source.watched.qp, bad, code, call.why.message);
    return weir_ibv_end(&call, code);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    struct weir_ibv_qp *own = WEIR_IBV(qp, qp);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, qp->context, WEIR_VERB_POST_RECV);
    struct ibv_recv_wr *bad = code ? wr : NULL;
    if (!code)
        code = weir_model_post_recv(own->model, wr, &bad, &call.why);
    for (; wr != bad; wr = wr->next)
        weir_watch_recv_posted(own->source.watched.qp, wr, 0, NULL);
    if (bad && (call.recorded = weir_ibv_is_watched(&call)))
        weir_watch_recv_posted(own->source.watched.qp, bad, code, call.why.message);
    if (code && bad_wr)
        *bad_wr = bad;
    return weir_ibv_end(&call, code);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    struct weir_ibv_srq *own = WEIR_IBV(srq, srq);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, srq->context, WEIR_VERB_POST_SRQ_RECV);
    struct ibv_recv_wr *bad = code ? wr : NULL;
    if (!code)
        code = weir_model_post_srq_recv(own->model, wr, &bad, &call.why);
    for (; wr != bad; wr = wr->next)
        weir_watch_srq_recv_posted(own->source.watched.srq, wr, 0, NULL);
    if (bad && (call.recorded = weir_ibv_is_watched(&call)))
        weir_watch_srq_recv_posted(own->source.watched.srq, bad, code, call.why.message);
    if (code && bad_wr)
        *bad_wr = bad;
    return weir_ibv_end(&call, code);
}

void weir_ibv_offer_posts(struct verbs_context *verbs)
{
    verbs->context.ops.post_send = post_send;
    verbs->context.ops.post_recv = post_recv;
    verbs->context.ops.post_srq_recv = post_srq_recv;
}
