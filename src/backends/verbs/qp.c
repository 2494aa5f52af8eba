/* A QP's life: RESET to INIT when it is prepared, on through RTR to RTS when the peer's address has
 * come, and away again. Each move takes exactly the attributes in its mask; one bit more or fewer
 * and the device refuses it. */
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "backends/verbs/device.h"
#include "base/array.h"

enum {
    TO_INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
    TO_RTR = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    TO_RTS = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
             IBV_QP_MAX_QP_RD_ATOMIC,
    INLINE_STEP_BYTES = 16,
};

static int move(struct ibv_qp *qp, enum ibv_qp_state state, struct ibv_qp_attr attributes, int mask)
{
    attributes.qp_state = state;
    return ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask);
}

static struct ibv_qp *create(struct weir_verbs *verbs, const struct weir_verbs_lane *lane,
                             const struct weir_qp_plan *plan, void *user)
{
    struct ibv_qp_init_attr wanted = {
        .qp_context = user,
        .send_cq = lane->cq,
        .recv_cq = lane->cq,
        .srq = plan->receives ? NULL : lane->srq,
        .cap = {plan->send_slots, plan->receives, 1, 1, verbs->nic.caps.max_inline},
        .qp_type = IBV_QPT_RC,
    };
    return ibv_create_qp(verbs->pd, &wanted);
}

/* No query gives the inline limit. The only way to learn it is to ask for less until a QP is made.
 */
enum weir_status weir_verbs_probe_inline(struct weir_verbs *verbs, struct weir_error *error)
{
    const struct weir_qp_plan plan = {.send_slots = 1, .receives = 1};
    struct weir_verbs_lane lane = {ibv_create_cq(verbs->context, 2, NULL, NULL, 0)};
    uint32_t *bytes = &verbs->nic.caps.max_inline;
    *bytes = (uint32_t)verbs->settings->inline_limit;
    struct ibv_qp *qp = NULL;
    while (lane.cq && !(qp = create(verbs, &lane, &plan, NULL)) && *bytes)
        *bytes = (*bytes - 1) / INLINE_STEP_BYTES * INLINE_STEP_BYTES;
    int trouble = qp ? ibv_destroy_qp(qp) : errno;
    if (lane.cq)
        ibv_destroy_cq(lane.cq);
    return qp ? WEIR_OK
              : weir_verbs_failure(verbs, trouble, "create a QP", 4 * WEIR_QUEUE_ENTRY_BYTES,
                                   error);
}

static struct weir_verbs_qp *slot_for(struct weir_verbs *verbs, const struct weir_qp_plan *plan)
{
    struct weir_verbs_qp **qps =
        weir_array_grow(verbs->qps, &verbs->qp_capacity, plan->qp, sizeof(void *));
    if (!qps)
        return NULL;
    verbs->qps = qps;
    if (!qps[plan->qp] && !(qps[plan->qp] = calloc(1, sizeof **qps)))
        return NULL;
    struct weir_verbs_qp *qp = qps[plan->qp];
    *qp = (struct weir_verbs_qp){.plan = *plan, .life = qp->life};
    if (!plan->receives && !(qp->sent_ids = calloc(plan->send_slots, sizeof *qp->sent_ids)))
        return NULL;
    return qp;
}

static void destroy(struct weir_verbs_qp *qp)
{
    if (qp->qp)
        ibv_destroy_qp(qp->qp);
    qp->qp = NULL;
}

static int initialise(struct weir_verbs *verbs, struct weir_verbs_qp *qp)
{
    const struct weir_port *port = &verbs->ports[qp->plan.port];
    uint32_t psn = 0; /* Random, so that a late packet of an earlier connection is out of range. */
    if (getrandom(&psn, sizeof psn, 0) < 0 ||
        !(qp->qp = create(verbs, &verbs->lanes[qp->plan.lane], &qp->plan, qp)))
        return errno;
    qp->end = (struct weir_qp_end){*port, qp->qp->qp_num, psn & WEIR_24_BITS,
                                   (uint8_t)WEIR_MAX(qp->plan.read_depth, 1)};
    struct ibv_qp_attr attributes = {
        .pkey_index = port->pkey_index,
        .port_num = port->number,
        .qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
                           (verbs->nic.caps.atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0),
    };
    return move(qp->qp, IBV_QPS_INIT, attributes, TO_INIT);
}

enum weir_status weir_verbs_qp_prepare(struct weir_nic *nic, const struct weir_qp_plan *plan,
                                       struct weir_qp_address *address, struct weir_error *error)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    struct weir_verbs_qp *qp = slot_for(verbs, plan);
    if (!qp)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    int trouble = initialise(verbs, qp);
    if (trouble) {
        destroy(qp);
        free(qp->sent_ids);
        uint64_t bytes = (uint64_t)plan->send_slots * nic->caps.max_inline +
                         (uint64_t)(plan->send_slots + plan->receives) * WEIR_QUEUE_ENTRY_BYTES;
        return weir_verbs_failure(verbs, trouble, "create a QP", bytes, error);
    }
    weir_list_append(weir_verbs_bucket(verbs, qp->end.number), &qp->link);
    weir_qp_life_begin(&qp->life, verbs->recorder, plan);
    *address = weir_qp_end_write(&qp->end);
    return WEIR_OK;
}

static enum weir_status enable(struct weir_verbs_qp *qp, const struct ibv_qp_attr *attributes,
                               struct weir_error *error)
{
    /* On RoCE this move looks up the peer's MAC address, so a missing route shows here. */
    int trouble = move(qp->qp, IBV_QPS_RTR, *attributes, TO_RTR);
    if (trouble == ETIMEDOUT || trouble == ENETUNREACH || trouble == EHOSTUNREACH)
        return WEIR_FAIL(error, WEIR_ERR_UNREACHABLE,
                         "no route to the peer's GID (%s); check port and gid_index",
                         strerror(trouble));
    if (trouble)
        return WEIR_FAIL(error, WEIR_ERR_DEVICE, "cannot move a QP to RTR: %s", strerror(trouble));
    weir_qp_life_step(&qp->life, WEIR_QP_ON_PEER_ADDRESS);
    if ((trouble = move(qp->qp, IBV_QPS_RTS, *attributes, TO_RTS)))
        return WEIR_FAIL(error, WEIR_ERR_DEVICE, "cannot move a QP to RTS: %s", strerror(trouble));
    weir_qp_life_step(&qp->life, WEIR_QP_ON_ENABLE);
    return WEIR_OK;
}

enum weir_status weir_verbs_qp_connect(struct weir_nic *nic, uint32_t id,
                                       const struct weir_qp_address *address,
                                       struct weir_error *error)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    struct weir_verbs_qp *qp = verbs->qps[id];
    struct weir_qp_end remote;
    enum weir_status status = weir_qp_end_read(address, &qp->end, &remote, error);
    if (status != WEIR_OK)
        return status;
    struct ibv_qp_attr attributes = weir_qp_attributes(verbs->settings, &qp->end, &remote);
    if ((status = enable(qp, &attributes, error)) != WEIR_OK)
        return status;
    weir_qp_life_paired(&qp->life, &(struct weir_qp_record){
                                       .port = qp->end.port.number,
                                       .number = qp->end.number,
                                       .psn = qp->end.psn,
                                       .remote_number = remote.number,
                                       .remote_psn = remote.psn,
                                       .mtu = weir_mtu_bytes(attributes.path_mtu),
                                   });
    if (!weir_verbs_announce(verbs, (struct weir_nic_event){WEIR_NIC_QP_READY, id, WEIR_NO_LANE}))
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    return WEIR_OK;
}

/* A failed completion's opcode means nothing, so only its id can tell a send from a receive. */
static bool is_shared_receive(const struct weir_verbs_qp *qp, const struct ibv_wc *completion)
{
    if (!qp->sent_ids)
        return false;
    if (completion->status == IBV_WC_SUCCESS)
        return completion->opcode & IBV_WC_RECV;
    for (uint64_t i = 0; i < WEIR_MIN(qp->sent_count, qp->plan.send_slots); i++)
        if (qp->sent_ids[i] == completion->wr_id)
            return false;
    return true;
}

/* The device may give this QP's number to the next, so nothing that bears it may be left. */
static void disown_completions(struct weir_verbs_lane *lane, const struct weir_verbs_qp *qp)
{
    size_t kept = 0;
    for (size_t i = lane->held_first; i < lane->held_end; i++) {
        struct ibv_wc completion = lane->held[i];
        if (completion.qp_num == qp->end.number) {
            if (!is_shared_receive(qp, &completion))
                continue;
            completion.qp_num = WEIR_NO_QP;
        }
        lane->held[kept++] = completion;
    }
    lane->held_first = 0;
    lane->held_end = kept;
}

/* Destroying a QP on hardware erases its entries from the CQ, and with them the only sign that it
 * had taken a shared buffer. Soft-RoCE instead leaves them all. So the CQ is emptied both before
 * and after, and what should survive is held for the next poll. */
void weir_verbs_qp_close(struct weir_nic *nic, uint32_t id)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    struct weir_verbs_qp *qp = id < verbs->qp_capacity ? verbs->qps[id] : NULL;
    if (!qp || !qp->qp)
        return;
    struct weir_verbs_lane *lane = &verbs->lanes[qp->plan.lane];
    if (qp->sent_ids && move(qp->qp, IBV_QPS_ERR, (struct ibv_qp_attr){0}, 0) == 0) {
        if (qp->life.state.is != WEIR_QP_INIT && !verbs->soft_roce) /* Which never says. */
            weir_verbs_await_last_receive(verbs, qp);
        weir_verbs_hold_completions(lane);
    }
    destroy(qp);
    weir_verbs_hold_completions(lane);
    disown_completions(lane, qp);
    free(qp->sent_ids);
    weir_list_remove(weir_verbs_bucket(verbs, qp->end.number), &qp->link);
    weir_verbs_forget_events(verbs, id);
    weir_qp_life_step(&qp->life, WEIR_QP_ON_CLOSE);
}
