/* The simulated NIC's QPs, driven through RESET, INIT, RTR and RTS as a verbs program would. */
#include <errno.h>
#include <inttypes.h>

#include "base/bytes.h"
#include "fabric/node.h"
#include "seam/qp_timers.h"

enum {
    ADDRESS_MAGIC = 0x6d697357 /* "Wsim" */
};

struct address {
    uint32_t magic, rank, number, psn;
    uint64_t subnet;
};
_Static_assert(sizeof(struct address) <= WEIR_ADDRESS_BYTES, "an address fits the seam");

struct weir_sim_qp *weir_sim_qp_find(const struct weir_node *node, uint32_t number)
{
    struct weir_sim_qp *qp = number < node->qps->len ? node->qps->pdata[number] : NULL;
    return qp && qp->model ? qp : NULL;
}

static enum weir_status check_plan(const struct weir_node *node, const struct weir_qp_plan *plan,
                                   struct weir_error *error)
{
    const struct weir_nic_caps *caps = &node->nic.caps;
    const struct weir_sim_lane *lane = &node->lanes[plan->lane];
    const char *fault = NULL;
    if (plan->qp >= 2 * WEIR_MAX_RANKS || weir_sim_qp_find(node, plan->qp))
        fault = "its number is in use or too large";
    else if (!lane->depth || (!plan->receives && !lane->srq))
        fault = "its lane lacks a CQ or a shared queue";
    else if (plan->port >= caps->ports)
        fault = "there is no such port";
    else if (WEIR_MAX(plan->send_slots, plan->receives) > caps->max_queue)
        fault = "its queues are deeper than the device allows";
    else if (plan->read_depth > caps->max_read_depth)
        fault = "its read depth is more than the device allows";
    if (fault)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "cannot create QP %u: %s", plan->qp, fault);
    return WEIR_OK;
}

static struct weir_sim_qp *place_for(struct weir_node *node, uint32_t number)
{
    if (number >= node->qps->len)
        g_ptr_array_set_size(node->qps, (int)number + 1);
    if (!node->qps->pdata[number])
        node->qps->pdata[number] = g_new0(struct weir_sim_qp, 1);
    return node->qps->pdata[number];
}

static void destroy(struct weir_sim_qp *qp)
{
    g_clear_pointer(&qp->model, weir_model_qp_destroy);
    for (struct weir_sim_side *side = qp->sides; side < qp->sides + WEIR_SIDES; side++)
        if (side->cq)
            weir_model_cq_destroy(g_steal_pointer(&side->cq), NULL);
}

static int create(struct weir_node *node, struct weir_sim_qp *qp, struct weir_error *error)
{
    int code = 0;
    for (struct weir_sim_side *side = qp->sides; side < qp->sides + WEIR_SIDES && !code; side++) {
        side->qp = qp;
        code = weir_model_cq_create(node->device, WEIR_MODEL_MAX_CQE, side, &side->cq, error);
    }
    const struct weir_qp_plan *plan = &qp->plan;
    struct weir_model_qp_config config = {
        .type = IBV_QPT_RC,
        .send_cq = qp->sides[WEIR_SENDS].cq,
        .recv_cq = qp->sides[WEIR_RECEIVES].cq,
        .srq = plan->receives ? NULL : node->lanes[plan->lane].srq,
        .cap = {plan->send_slots, plan->receives, 1, 1, node->nic.caps.max_inline},
        .cookie = qp,
    };
    if (!code)
        code = weir_model_qp_create(node->device, &config, &qp->model, error);
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT,
        .port_num = WEIR_MODEL_PORT,
        .qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
                           (node->nic.caps.atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0),
    };
    int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    return code ? code : weir_model_qp_modify(qp->model, &attr, mask, error);
}

/* Scattered over the 24 bits. Rank 0's first is just short of wrapping, so that most runs do. */
static uint32_t fresh_psn(struct weir_node *node)
{
    return (node->rank * 0x3779b1U + node->preparations++ * 0x9e3779U - 8) & WEIR_MODEL_PSN_MASK;
}

enum weir_status weir_sim_qp_prepare(struct weir_nic *nic, const struct weir_qp_plan *plan,
                                     struct weir_qp_address *address, struct weir_error *error)
{
    struct weir_node *node = WEIR_OWNER(nic, struct weir_node, nic);
    enum weir_status status = check_plan(node, plan, error);
    if (status != WEIR_OK)
        return status;
    struct weir_sim_qp *qp = place_for(node, plan->qp);
    qp->plan = *plan;
    int code = create(node, qp, error);
    if (code) {
        destroy(qp);
        return weir_sim_refusal(code, error);
    }
    qp->psn = fresh_psn(node);
    weir_qp_life_begin(&qp->life, &node->recorder, plan);
    struct address ours = {ADDRESS_MAGIC, node->rank, weir_model_qp_number(qp->model), qp->psn,
                           nic->caps.subnets[plan->port]};
    *address = (struct weir_qp_address){0};
    memcpy(address->bytes, &ours, sizeof ours);
    return WEIR_OK;
}

static uint32_t mtu_bytes(const struct weir_settings *settings)
{
    return settings->mtu ? settings->mtu : WEIR_MODEL_MAX_MTU;
}

static int bring_up(struct weir_node *node, struct weir_sim_qp *qp, const struct address *peer,
                    struct weir_error *error)
{
    const struct weir_settings *settings = node->fabric->plan.settings;
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_RTR,
        .ah_attr = {.dlid = peer->rank + 1, .port_num = WEIR_MODEL_PORT},
        .path_mtu = IBV_MTU_256 + __builtin_ctz(mtu_bytes(settings) / 256),
        .dest_qp_num = peer->number,
        .rq_psn = peer->psn,
        .max_dest_rd_atomic = WEIR_MODEL_MAX_RD_ATOMIC,
        .min_rnr_timer = weir_rnr_timer_code(settings->rnr_timer),
        .sq_psn = qp->psn,
        .timeout = weir_ack_timeout_code(settings->ack_timeout),
        .retry_cnt = settings->retry_count,
        .rnr_retry = settings->rnr_retry,
        .max_rd_atomic = qp->plan.read_depth,
    };
    int code =
        weir_model_qp_modify(qp->model, &attr,
                             IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                                 IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
                             error);
    if (code)
        return code;
    weir_qp_life_step(&qp->life, WEIR_QP_ON_PEER_ADDRESS);
    if (weir_injector_offer(&node->wrapper.injector, WEIR_FAULT_RTS_ERROR, qp->plan.peer)) {
        weir_error_set(error, WEIR_ERR_DEVICE, "the QP did not reach RTS: fault 'rts-error'");
        return EIO;
    }
    attr.qp_state = IBV_QPS_RTS;
    return weir_model_qp_modify(qp->model, &attr,
                                IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
                                error);
}

static void report_ready(struct weir_alarm *alarm)
{
    struct weir_sim_qp *qp = WEIR_OWNER(alarm, struct weir_sim_qp, ready);
    weir_report_event(qp->node,
                      (struct weir_nic_event){WEIR_NIC_QP_READY, qp->plan.qp, WEIR_NO_LANE});
}

/* Verbs is ready at once, but libfabric can take as long as several out-of-band messages. */
static void report_ready_soon(struct weir_node *node, struct weir_sim_qp *qp)
{
    uint64_t delay_ns = 8 * weir_node_delay_ns(node, WEIR_CHOOSE_READY_DELAY);
    qp->node = node;
    qp->ready.ring = report_ready;
    if (delay_ns)
        weir_alarm_set(&node->fabric->agenda, &qp->ready, weir_node_now(node) + delay_ns, true);
    else
        report_ready(&qp->ready);
}

enum weir_status weir_sim_qp_connect(struct weir_nic *nic, uint32_t number,
                                     const struct weir_qp_address *remote, struct weir_error *error)
{
    struct weir_node *node = WEIR_OWNER(nic, struct weir_node, nic);
    const struct weir_fabric_plan *plan = &node->fabric->plan;
    struct weir_sim_qp *qp = weir_sim_qp_find(node, number);
    struct address peer;
    memcpy(&peer, remote->bytes, sizeof peer);
    if (!qp)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "there is no QP %u", number);
    if (peer.magic != ADDRESS_MAGIC || peer.rank >= plan->ranks)
        return WEIR_FAIL(error, WEIR_ERR_PROTOCOL, "the peer's address is not on this fabric");
    if (peer.subnet != nic->caps.subnets[qp->plan.port])
        return WEIR_FAIL(error, WEIR_ERR_UNREACHABLE,
                         "the peer's port is on subnet %#" PRIx64 ", and ours on %#" PRIx64,
                         peer.subnet, nic->caps.subnets[qp->plan.port]);
    int code = bring_up(node, qp, &peer, error);
    if (code)
        return weir_sim_refusal(code, error);
    weir_qp_life_step(&qp->life, WEIR_QP_ON_ENABLE);
    weir_qp_life_paired(&qp->life, &(struct weir_qp_record){
                                       .port = qp->plan.port + 1,
                                       .number = weir_model_qp_number(qp->model),
                                       .psn = qp->psn,
                                       .remote_number = peer.number,
                                       .remote_psn = peer.psn,
                                       .mtu = mtu_bytes(plan->settings),
                                   });
    report_ready_soon(node, qp);
    return WEIR_OK;
}

void weir_sim_qp_close(struct weir_nic *nic, uint32_t number)
{
    struct weir_node *node = WEIR_OWNER(nic, struct weir_node, nic);
    struct weir_sim_qp *qp = weir_sim_qp_find(node, number);
    if (!qp)
        return;
    weir_link_cut_short(node);
    weir_alarm_cancel(&node->fabric->agenda, &qp->ready);
    /* A shared receive that is half filled comes back only by being flushed. */
    if (!qp->plan.receives)
        weir_model_qp_modify(qp->model, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR},
                             IBV_QP_STATE, NULL);
    weir_reports_withdraw(node, qp);
    destroy(qp);
    weir_qp_life_step(&qp->life, WEIR_QP_ON_CLOSE);
    weir_link_update(node, 0);
}
