/* Making, changing and ending queues. A queue that we could not take note of simply goes unwatched.
 *
 * A queue is detached before it is destroyed, and attached again if that fails, because another
 * thread may be given the same address as soon as it is freed. */
#include <stdlib.h>

#include "tap/tap.h"

#undef ibv_query_port

#define NEEDED_FIELDS \
    (IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM | IBV_WC_EX_WITH_SRC_QP)

/* NULL if there is no object, which is then recorded as a refusal. */
static void *note_on(const void *object, size_t bytes, enum weir_verb verb)
{
    if (!object) {
        weir_watch_refusal(verb, errno, NULL);
        return NULL;
    }
    void *tapped = calloc(1, bytes);
    if (tapped && weir_tap_attach(object, tapped))
        return tapped;
    free(tapped);
    return NULL;
}

static bool is_gone(const void *object, void *tapped, enum weir_verb verb, int error)
{
    if (error)
        weir_watch_refusal(verb, error, NULL);
    if (error && tapped)
        weir_tap_attach(object, tapped);
    return !error && tapped;
}

static struct weir_tapped_cq *cq_created(struct ibv_cq *cq)
{
    const struct weir_tapped_context *context = cq ? weir_tap_of(cq->context) : NULL;
    struct weir_tapped_cq *tapped = note_on(cq, sizeof *tapped, WEIR_VERB_CREATE_CQ);
    if (tapped && context) {
        tapped->watched = weir_watch_cq_created(cq->cqe);
        tapped->poll = context->real.poll_cq;
    }
    return tapped;
}

WEIR_TAP_EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                                             struct ibv_comp_channel *channel, int comp_vector)
{
    WEIR_TAP_REAL(ibv_create_cq, NULL);
    weir_tap_context(context);
    struct ibv_cq *cq = real(context, cqe, cq_context, channel, comp_vector);
    cq_created(cq);
    return cq;
}

/* Only the fields that were asked for can be read, so we ask for a few more. */
static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
    const struct weir_tapped_context *real = weir_tap_of(context);
    uint64_t asked = attr->wc_flags, readable = attr->wc_flags |= NEEDED_FIELDS;
    struct ibv_cq_ex *cq = real->create_cq_ex(context, attr);
    attr->wc_flags = asked;
    if (!cq) {
        cq = real->create_cq_ex(context, attr);
        readable = asked;
    }
    struct weir_tapped_cq *tapped = cq_created(ibv_cq_ex_to_cq(cq));
    if (!tapped)
        return cq;
    tapped->readable = readable;
    weir_tap_extended_cq(cq, tapped);
    if (!(readable & IBV_WC_EX_WITH_QP_NUM))
        weir_tap_unseen("ibv_create_cq_ex");
    return cq;
}

WEIR_TAP_EXPORT int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
    WEIR_TAP_REAL(ibv_resize_cq, ENOSYS);
    int error = real(cq, cqe);
    if (error)
        weir_watch_refusal(WEIR_VERB_RESIZE_CQ, error, NULL);
    else
        weir_watch_cq_resized(weir_tap_watched_cq(cq), cq->cqe);
    return error;
}

WEIR_TAP_EXPORT int ibv_destroy_cq(struct ibv_cq *cq)
{
    WEIR_TAP_REAL(ibv_destroy_cq, ENOSYS);
    struct weir_tapped_cq *tapped = weir_tap_detach(cq);
    int error = real(cq);
    if (is_gone(cq, tapped, WEIR_VERB_DESTROY_CQ, error)) {
        weir_watch_cq_destroyed(tapped->watched);
        free(tapped);
    }
    return error;
}

static struct ibv_srq *srq_created(struct ibv_srq *srq, const struct ibv_srq_attr *attr)
{
    struct weir_watched_srq *watched = srq ? weir_watch_srq_created(attr) : NULL;
    if (!srq)
        weir_watch_refusal(WEIR_VERB_CREATE_SRQ, errno, NULL);
    else
        weir_tap_attach(srq, watched);
    return srq;
}

WEIR_TAP_EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd,
                                               struct ibv_srq_init_attr *srq_init_attr)
{
    WEIR_TAP_REAL(ibv_create_srq, NULL);
    return srq_created(real(pd, srq_init_attr), &srq_init_attr->attr);
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
    const struct weir_tapped_context *real = weir_tap_of(context);
    return srq_created(real->create_srq_ex(context, attr), &attr->attr);
}

WEIR_TAP_EXPORT int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr,
                                   int srq_attr_mask)
{
    WEIR_TAP_REAL(ibv_modify_srq, ENOSYS);
    int error = real(srq, srq_attr, srq_attr_mask);
    if (error)
        weir_watch_refusal(WEIR_VERB_MODIFY_SRQ, error, NULL);
    else
        weir_watch_srq_modified(weir_tap_of(srq), srq_attr, srq_attr_mask);
    return error;
}

WEIR_TAP_EXPORT int ibv_destroy_srq(struct ibv_srq *srq)
{
    WEIR_TAP_REAL(ibv_destroy_srq, ENOSYS);
    struct weir_watched_srq *watched = weir_tap_detach(srq);
    int error = real(srq);
    if (is_gone(srq, watched, WEIR_VERB_DESTROY_SRQ, error))
        weir_watch_srq_destroyed(watched);
    return error;
}

static struct weir_tapped_qp *qp_created(struct ibv_qp *qp, const struct ibv_qp_cap *cap,
                                         int signal_all)
{
    struct weir_tapped_qp *tapped = note_on(qp, sizeof *tapped, WEIR_VERB_CREATE_QP);
    if (tapped)
        tapped->watched = weir_watch_qp_created(&(struct weir_watch_qp_plan){
            qp, weir_tap_watched_cq(qp->send_cq), weir_tap_watched_cq(qp->recv_cq),
            weir_tap_of(qp->srq), *cap, signal_all});
    return tapped;
}

WEIR_TAP_EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd,
                                             struct ibv_qp_init_attr *qp_init_attr)
{
    WEIR_TAP_REAL(ibv_create_qp, NULL);
    struct ibv_qp *qp = real(pd, qp_init_attr);
    qp_created(qp, &qp_init_attr->cap, qp_init_attr->sq_sig_all);
    return qp;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
    const struct weir_tapped_context *real = weir_tap_of(context);
    struct ibv_qp *qp = real->create_qp_ex(context, attr);
    struct weir_tapped_qp *tapped = qp_created(qp, &attr->cap, attr->sq_sig_all);
    if (tapped && attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
        weir_tap_extended_qp((struct ibv_qp_ex *)qp, tapped);
    return qp;
}

static uint16_t lid_of(struct ibv_context *context, uint8_t port)
{
    WEIR_TAP_REAL(ibv_query_port, 0);
    struct ibv_port_attr attr = {0};
    return real(context, port, (struct _compat_ibv_port_attr *)&attr) == 0 ? attr.lid : 0;
}

static union ibv_gid gid_of(struct ibv_context *context, uint8_t port, int index)
{
    union ibv_gid gid = {0};
    WEIR_TAP_REAL(ibv_query_gid, gid);
    real(context, port, index, &gid);
    return gid;
}

static bool find_address(struct ibv_qp *qp, const struct ibv_qp_attr *attr, int mask,
                         struct weir_watch_address *own)
{
    const struct ibv_ah_attr *path = &attr->ah_attr;
    bool has_path = mask & IBV_QP_AV;
    if (!has_path && !(mask & IBV_QP_PORT && qp->qp_type == IBV_QPT_UD))
        return false;
    int saved = errno;
    uint8_t port = has_path ? path->port_num : attr->port_num;
    own->lid = lid_of(qp->context, port);
    own->lid |= own->lid && has_path ? path->src_path_bits : 0;
    own->gid = gid_of(qp->context, port, has_path && path->is_global ? path->grh.sgid_index : 0);
    errno = saved;
    return true;
}

WEIR_TAP_EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    WEIR_TAP_REAL(ibv_modify_qp, ENOSYS);
    int error = real(qp, attr, attr_mask);
    struct weir_tapped_qp *tapped = weir_tap_of(qp);
    if (!tapped)
        return error;
    struct weir_watch_address own;
    bool found = !error && find_address(qp, attr, attr_mask, &own);
    weir_watch_qp_modified(tapped->watched, attr, attr_mask, found ? &own : NULL, error, NULL);
    if (tapped->extended) /* A provider may have put in other functions for the new state. */
        weir_tap_extended_qp((struct ibv_qp_ex *)qp, tapped);
    return error;
}

WEIR_TAP_EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
    WEIR_TAP_REAL(ibv_destroy_qp, ENOSYS);
    struct weir_tapped_qp *tapped = weir_tap_detach(qp);
    int error = real(qp);
    if (is_gone(qp, tapped, WEIR_VERB_DESTROY_QP, error)) {
        weir_watch_qp_destroyed(tapped->watched);
        free(tapped->batch);
        free(tapped->spare);
        free(tapped);
    }
    return error;
}

#define TAKE_OVER(call)                                              \
    do {                                                             \
        struct verbs_context *all = verbs_get_ctx_op(context, call); \
        if (all) {                                                   \
            tapped->call = all->call;                                \
            all->call = call;                                        \
        }                                                            \
    } while (0)

void weir_tap_creating_calls(struct ibv_context *context, struct weir_tapped_context *tapped)
{
    TAKE_OVER(create_cq_ex);
    TAKE_OVER(create_srq_ex);
    TAKE_OVER(create_qp_ex);
}
