/* An id's QP and SRQ, and the attributes that the handshake settles for each transition.
 *
 * Three of them surprise people. `rnr_retry` is the figure that the peer gave, `retry_cnt` is the
 * active side's on both QPs, and `min_rnr_timer` is code 0, the longest: 655 ms. */
#include <string.h>

#include "rdmacm/cm.h"

static bool knows_peer(const struct weir_cm_id *id)
{
    return id->state >= WEIR_ID_REQUESTED && id->state <= WEIR_ID_ESTABLISHED;
}

static int init_attributes(const struct weir_cm_id *id, struct ibv_qp_attr *attr)
{
    attr->port_num = WEIR_MODEL_PORT;
    if (weir_cm_is_datagram(id)) {
        attr->qkey = RDMA_UDP_QKEY;
        return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
    }
    if (id->state >= WEIR_ID_CONNECTING)
        attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
    if (id->state >= WEIR_ID_CONNECTING && id->own.responder_resources)
        attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
    return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
}

/* Each side names the PSN that it will receive first. */
static int rtr_attributes(const struct weir_cm_id *id, struct ibv_qp_attr *attr)
{
    attr->ah_attr = weir_cm_route_address(id);
    attr->path_mtu = id->path.mtu;
    attr->dest_qp_num = id->peer.qp_num;
    attr->rq_psn = id->own.psn;
    attr->max_dest_rd_atomic = id->own.responder_resources;
    return IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
}

static int rts_attributes(const struct weir_cm_id *id, struct ibv_qp_attr *attr)
{
    attr->sq_psn = id->peer.psn;
    attr->timeout = id->ack_timeout;
    attr->retry_cnt = id->passive ? id->peer.retry_count : id->own.retry_count;
    attr->rnr_retry = id->peer.rnr_retry_count;
    attr->max_rd_atomic = id->own.initiator_depth;
    return IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
           IBV_QP_MAX_QP_RD_ATOMIC;
}

/* Gives the mask, or -1. */
static int attributes(const struct weir_cm_id *id, enum ibv_qp_state state,
                      struct ibv_qp_attr *attr)
{
    *attr = (struct ibv_qp_attr){.qp_state = state};
    if (!id->id.verbs)
        return weir_cm_refuse_state(id, "it has a device once its address is resolved");
    if (state == IBV_QPS_INIT)
        return init_attributes(id, attr);
    if (state != IBV_QPS_RTR && state != IBV_QPS_RTS)
        return WEIR_CM_REFUSE(EINVAL, "qp_state must be INIT, RTR or RTS");
    if (weir_cm_is_datagram(id))
        return IBV_QP_STATE | (state == IBV_QPS_RTS ? IBV_QP_SQ_PSN : 0);
    if (!knows_peer(id))
        return weir_cm_refuse_state(id, "RTR and RTS need the peer's request or response");
    return state == IBV_QPS_RTR ? rtr_attributes(id, attr) : rts_attributes(id, attr);
}

int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
    weir_cm_enter(__func__);
    int mask = attributes(weir_cm_id_of(id), qp_attr->qp_state, qp_attr);
    if (mask >= 0)
        *qp_attr_mask = mask;
    return weir_cm_leave(mask < 0 ? -1 : 0);
}

static int raise_to(const struct weir_cm_id *id, struct ibv_qp *qp, enum ibv_qp_state last)
{
    for (enum ibv_qp_state state = IBV_QPS_INIT; state <= last; state++) {
        struct ibv_qp_attr attr;
        int mask = attributes(id, state, &attr);
        if (mask < 0 || rdma_seterrno(ibv_modify_qp(qp, &attr, mask)))
            return -1;
    }
    return 0;
}

/* It passes through INIT again, since its rights are known only now. */
int weir_cm_qp_connect(struct weir_cm_id *id)
{
    return id->id.qp ? raise_to(id, id->id.qp, IBV_QPS_RTS) : 0;
}

int weir_cm_qp_stop(struct weir_cm_id *id)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};
    return id->id.qp ? rdma_seterrno(ibv_modify_qp(id->id.qp, &attr, IBV_QP_STATE)) : 0;
}

/* A CQ that the program does not supply is made here, with a completion channel of its own. */
static int supply_cq(struct rdma_cm_id *id, struct ibv_cq **wanted, uint32_t size,
                     struct ibv_cq **cq, struct ibv_comp_channel **channel)
{
    if (*wanted || !size)
        return 0;
    *channel = ibv_create_comp_channel(id->verbs);
    *wanted = *cq = *channel ? ibv_create_cq(id->verbs, size, id, *channel, 0) : NULL;
    return *cq ? 0 : -1;
}

static void destroy_cq(struct ibv_cq **cq, struct ibv_comp_channel **channel)
{
    if (*cq)
        ibv_destroy_cq(*cq);
    if (*channel)
        ibv_destroy_comp_channel(*channel);
    *cq = NULL;
    *channel = NULL;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
    weir_cm_enter(__func__);
    struct ibv_qp *qp = id->qp;
    id->qp = NULL;
    weir_cm_leave(0);
    /* Without the lock, because these wait for other threads to acknowledge their events. */
    if (qp)
        ibv_destroy_qp(qp);
    destroy_cq(&id->recv_cq, &id->recv_cq_channel);
    destroy_cq(&id->send_cq, &id->send_cq_channel);
}

static int check_new_qp(struct rdma_cm_id *id, const struct ibv_pd *pd)
{
    if (id->qp)
        return WEIR_CM_REFUSE(EINVAL, "the id has a QP already");
    if (!id->verbs)
        return weir_cm_refuse_state(weir_cm_id_of(id),
                                    "it has a device once its address is resolved");
    if (pd && pd->context != id->verbs)
        return WEIR_CM_REFUSE(EINVAL, "the protection domain must come from id->verbs");
    return 0;
}

static int make_qp(struct weir_cm_id *own, struct ibv_qp_init_attr_ex *attr)
{
    struct rdma_cm_id *id = &own->id;
    if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
        attr->pd = id->pd;
    attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
    attr->srq = attr->srq ? attr->srq : id->srq;
    if (supply_cq(id, &attr->recv_cq, attr->cap.max_recv_wr, &id->recv_cq, &id->recv_cq_channel) ||
        supply_cq(id, &attr->send_cq, attr->cap.max_send_wr, &id->send_cq, &id->send_cq_channel) ||
        !(id->qp = ibv_create_qp_ex(id->verbs, attr)) ||
        raise_to(own, id->qp, weir_cm_is_datagram(own) ? IBV_QPS_RTS : IBV_QPS_INIT))
        return -1;
    id->pd = id->qp->pd;
    return 0;
}

static int create_qp(const char *call, struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
    weir_cm_enter(call);
    if (check_new_qp(id, attr->comp_mask & IBV_QP_INIT_ATTR_PD ? attr->pd : NULL))
        return weir_cm_leave(-1);
    if (!weir_cm_leave(make_qp(weir_cm_id_of(id), attr)))
        return 0;
    int code = errno;
    rdma_destroy_qp(id);
    return rdma_seterrno(code);
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
    return create_qp(__func__, id, qp_init_attr);
}

/* The extended attributes begin with the plain ones. */
int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    struct ibv_qp_init_attr_ex attr = {.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd};
    memcpy(&attr, qp_init_attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
    if (create_qp(__func__, id, &attr))
        return -1;
    memcpy(qp_init_attr, &attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
    return 0;
}

static int create_srq(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
    if (!id->verbs)
        return weir_cm_refuse_state(weir_cm_id_of(id),
                                    "it has a device once its address is resolved");
    if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE))
        return WEIR_CM_REFUSE(EINVAL, "comp_mask lacks IBV_SRQ_INIT_ATTR_TYPE");
    if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd)
        attr->pd = id->pd;
    attr->comp_mask |= IBV_SRQ_INIT_ATTR_PD;
    struct ibv_srq *srq = ibv_create_srq_ex(id->verbs, attr);
    if (!srq)
        return -1;
    id->srq = srq;
    return 0;
}

int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
    weir_cm_enter(__func__);
    return weir_cm_leave(create_srq(id, attr));
}

int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
    struct ibv_srq_init_attr_ex extended = {attr->srq_context, attr->attr,
                                            IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
                                            IBV_SRQT_BASIC, pd};
    weir_cm_enter(__func__);
    int result = create_srq(id, &extended);
    attr->attr = extended.attr;
    return weir_cm_leave(result);
}

void rdma_destroy_srq(struct rdma_cm_id *id)
{
    if (id->srq)
        ibv_destroy_srq(id->srq);
    id->srq = NULL;
}
