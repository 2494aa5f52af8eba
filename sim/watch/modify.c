/* A QP's state, attributes and address. Each ibv_modify_qp() gives some of the attributes, and each
 * record has all so far, so that the latest is enough. */
#include <string.h>

#include "watch/inside.h"

void weir_watch_step_qp(struct weir_watched_qp *qp, enum weir_verbs_qp_trigger on, unsigned to)
{
    if (qp->state == to)
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_STATE, WEIR_NO_PEER);
    record.state.machine = WEIR_MACHINE_VERBS_QP;
    record.state.lane = WEIR_NO_LANE;
    record.state.id = qp->queue.is.id;
    record.state.from = qp->state;
    record.state.on = on;
    record.state.to = qp->state = (uint8_t)to;
    qp->queue.facts->failed |= on == WEIR_VERBS_QP_ON_ERROR;
    weir_watch_put(&record, NULL, weir_fact(qp, WEIR_FACT_STATE));
}

static void take_attributes(struct weir_attributes_record *all, const struct ibv_qp_attr *attr,
                            int mask)
{
#define TAKE(bit, field, value) (all->field = mask & (bit) ? (value) : all->field)
    all->given |= (uint32_t)mask;
    TAKE(IBV_QP_SQ_PSN, psn, attr->sq_psn & WEIR_MODEL_PSN_MASK);
    TAKE(IBV_QP_RQ_PSN, remote_psn, attr->rq_psn & WEIR_MODEL_PSN_MASK);
    TAKE(IBV_QP_DEST_QPN, remote_number, attr->dest_qp_num);
    TAKE(IBV_QP_QKEY, qkey, attr->qkey);
    TAKE(IBV_QP_PATH_MTU, mtu, 128 << (attr->path_mtu & 7));
    TAKE(IBV_QP_PKEY_INDEX, pkey_index, attr->pkey_index);
    TAKE(IBV_QP_PORT, port, attr->port_num);
    TAKE(IBV_QP_ACCESS_FLAGS, access, (uint8_t)attr->qp_access_flags);
    TAKE(IBV_QP_TIMEOUT, timeout, attr->timeout);
    TAKE(IBV_QP_RETRY_CNT, retry_count, attr->retry_cnt);
    TAKE(IBV_QP_RNR_RETRY, rnr_retry, attr->rnr_retry);
    TAKE(IBV_QP_MIN_RNR_TIMER, rnr_timer, attr->min_rnr_timer);
    TAKE(IBV_QP_MAX_QP_RD_ATOMIC, read_depth, attr->max_rd_atomic);
    TAKE(IBV_QP_MAX_DEST_RD_ATOMIC, remote_read_depth, attr->max_dest_rd_atomic);
    TAKE(IBV_QP_AV, service_level, attr->ah_attr.sl);
    TAKE(IBV_QP_AV, traffic_class, attr->ah_attr.is_global ? attr->ah_attr.grh.traffic_class : 0);
#undef TAKE
}

static void record_address(struct weir_watched_qp *qp, const struct ibv_ah_attr *remote,
                           const struct weir_watch_address *own)
{
    struct weir_record record = weir_record_of(WEIR_KIND_ADDRESS, WEIR_NO_PEER);
    record.address = qp->address;
    if (own) {
        record.address.lid = own->lid;
        memcpy(record.address.gid, own->gid.raw, sizeof own->gid.raw);
    }
    if (remote)
        record.address.remote_lid = remote->dlid;
    if (remote && remote->is_global)
        memcpy(record.address.remote_gid, remote->grh.dgid.raw, sizeof remote->grh.dgid.raw);
    if (memcmp(&record.address, &qp->address, sizeof qp->address) == 0)
        return;
    qp->address = record.address;
    weir_watch_put(&record, NULL, weir_fact(qp, WEIR_FACT_ADDRESS));
}

static void record_modify(struct weir_watched_qp *qp, const struct ibv_qp_attr *attr, int mask,
                          const struct weir_watch_address *own)
{
    if (mask & ~(IBV_QP_STATE | IBV_QP_CUR_STATE)) {
        struct weir_record record = weir_record_of(WEIR_KIND_ATTRIBUTES, WEIR_NO_PEER);
        take_attributes(&qp->attributes, attr, mask);
        record.attributes = qp->attributes;
        weir_watch_put(&record, NULL, weir_fact(qp, WEIR_FACT_ATTRIBUTES));
    }
    if (mask & IBV_QP_AV || qp->queue.is.type == WEIR_QUEUE_UD)
        record_address(qp, mask & IBV_QP_AV ? &attr->ah_attr : NULL, own);
    if (!(mask & IBV_QP_STATE) || attr->qp_state == qp->state)
        return;
    weir_watch_step_qp(qp, WEIR_VERBS_QP_ON_MODIFY, attr->qp_state);
    if (attr->qp_state == IBV_QPS_RESET)
        weir_watch_qp_reset(qp);
}

void weir_watch_qp_modified(struct weir_watched_qp *qp, const struct ibv_qp_attr *attr, int mask,
                            const struct weir_watch_address *own, int error, const char *why)
{
    if (!weir_watch_enter_for(qp))
        return;
    if (error)
        weir_watch_refused(qp, WEIR_VERB_MODIFY_QP, error, why, 0, false);
    else
        record_modify(qp, attr, mask, own);
    weir_watch_leave();
}
