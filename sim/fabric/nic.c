/* The NIC seam on top of the device model: memory, queues and posts.
 *
 * The device never sees a pointer. Each region gets an address made from a counter, so addresses
 * and keys, which travel in messages, are the same in every run. */
#include <errno.h>

#include "fabric/node.h"
#include "seam/ring_frame.h"
#include "seam/verbs_terms.h"

enum {
    PAGE_BYTES = 4096,
    IOVA_SHIFT = 40
};

static const struct weir_nic_caps full_caps = {
    .max_inline = 256,
    .max_cq = WEIR_MODEL_MAX_CQE,
    .max_queue = WEIR_MODEL_MAX_WR,
    .max_read_depth = WEIR_MODEL_MAX_RD_ATOMIC,
    .srq = true,
    .atomics = true,
    .ports = 1,
    .subnets = {UINT64_C(0xfe80) << 48},
    .max_transfer = WEIR_MODEL_MAX_MESSAGE,
};

static struct weir_node *node_of(struct weir_nic *nic)
{
    return WEIR_OWNER(nic, struct weir_node, nic);
}

enum weir_status weir_sim_refusal(int code, struct weir_error *error)
{
    enum weir_status status = code == ENOMEM ? WEIR_ERR_NO_MEMORY : WEIR_ERR_DEVICE;
    if (error)
        error->status = status;
    return status;
}

static struct weir_sim_region *vacant_region(struct weir_node *node)
{
    if (!node->free_regions.count) {
        struct weir_sim_region *region = g_new0(struct weir_sim_region, 1);
        region->id = node->regions->len;
        g_ptr_array_add(node->regions, region);
        weir_list_append(&node->free_regions, &region->link);
    }
    return WEIR_ITEM(node->free_regions.first, struct weir_sim_region, link);
}

static enum weir_status region_register(struct weir_nic *nic, void *base, size_t length,
                                        unsigned use, struct weir_region *made,
                                        struct weir_error *error)
{
    struct weir_node *node = node_of(nic);
    const struct weir_settings *settings = node->fabric->plan.settings;
    if (WEIR_GIVEN(settings, pin_limit) && length > settings->pin_limit - node->pinned.value)
        return WEIR_FAIL(error, WEIR_ERR_LOCKED_MEMORY,
                         "cannot pin %s more: %s is pinned, and pin_limit is %s",
                         weir_size_text(length).text, weir_size_text(node->pinned.value).text,
                         weir_size_text(settings->pin_limit).text);
    struct weir_sim_region *region = vacant_region(node);
    uint64_t iova = (node->registrations++ % 0xffff + 1) << IOVA_SHIFT;
    struct weir_model_region wanted = {0, weir_verbs_access(use), iova, length, region};
    int code = weir_model_region_register(node->device, &wanted, &region->key, error);
    if (code)
        return weir_sim_refusal(code, error);
    weir_list_remove(&node->free_regions, &region->link);
    *region = (struct weir_sim_region){base, length, iova, region->id, region->key, use};
    region->pages = weir_pages_pin(node, base, length, use);
    *made = (struct weir_region){region->id, {iova, region->key}};
    weir_account_move(&node->pinned, (int64_t)length, WEIR_WHY_TAKE);
    const struct weir_physics *physics = weir_node_physics(node);
    node->spent_ns += physics->register_ns + length / PAGE_BYTES * physics->page_ns;
    return WEIR_OK;
}

static struct weir_sim_region *find_region(const struct weir_node *node, uint32_t id)
{
    struct weir_sim_region *region = id < node->regions->len ? node->regions->pdata[id] : NULL;
    return region && region->key ? region : NULL;
}

static void region_deregister(struct weir_nic *nic, uint32_t id)
{
    struct weir_node *node = node_of(nic);
    struct weir_sim_region *region = find_region(node, id);
    if (!region)
        return;
    weir_model_region_deregister(node->device, region->key, NULL);
    region->key = 0;
    weir_list_append(&node->free_regions, &region->link);
    weir_account_move(&node->pinned, -(int64_t)region->length, WEIR_WHY_RELEASE);
    weir_link_update(node, 0);
}

/* Memory outside any region gets key 0, which the device refuses in the work's completion. */
static struct ibv_sge sge_of(const struct weir_node *node, struct weir_span span)
{
    const struct weir_sim_region *region = find_region(node, span.region);
    if (!region)
        return (struct ibv_sge){0, span.length, 0};
    uint64_t offset = (uintptr_t)span.start - (uintptr_t)region->base;
    return (struct ibv_sge){region->iova + offset, span.length, region->key};
}

static enum weir_status cq_size(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                struct weir_error *error)
{
    if (depth < 1 || depth > nic->caps.max_cq)
        return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED, "a CQ holds 1 to %u completions, not %u",
                         nic->caps.max_cq, depth);
    uint32_t *have = &node_of(nic)->lanes[lane].depth;
    *have = WEIR_MAX(*have, depth);
    return WEIR_OK;
}

static enum weir_status srq_open(struct weir_nic *nic, enum weir_lane index, uint32_t depth,
                                 struct weir_error *error)
{
    struct weir_node *node = node_of(nic);
    struct weir_sim_lane *lane = &node->lanes[index];
    if (!nic->caps.srq || depth > nic->caps.max_queue)
        return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED,
                         "the device has no shared receive queue of depth %u", depth);
    struct ibv_srq_attr attr = {.max_wr = depth, .max_sge = 1};
    int code = weir_model_srq_create(node->device, 0, &attr, lane, &lane->srq, error);
    return code ? weir_sim_refusal(code, error) : WEIR_OK;
}

static enum weir_status srq_arm(struct weir_nic *nic, enum weir_lane lane, uint32_t limit,
                                struct weir_error *error)
{
    struct weir_model_srq *srq = node_of(nic)->lanes[lane].srq;
    if (!srq)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "the lane has no shared receive queue");
    int code = weir_model_srq_modify(srq, &(struct ibv_srq_attr){.srq_limit = limit}, IBV_SRQ_LIMIT,
                                     error);
    return code ? weir_sim_refusal(code, error) : WEIR_OK;
}

/* The seam has no room for a reason, and the transport will just try again. So say it once. */
static enum weir_status refuse_post(struct weir_node *node, int code, const char *why)
{
    if (!node->warned)
        weir_warn(&node->recorder, "the simulated NIC refused a post: %s", why);
    node->warned = true;
    return code == ENOMEM ? WEIR_ERR_NO_BUFFER : WEIR_ERR_DEVICE;
}

static enum weir_status post_send(struct weir_nic *nic, const struct weir_work *work)
{
    struct weir_node *node = node_of(nic);
    struct weir_sim_qp *qp = weir_sim_qp_find(node, work->qp);
    if (!qp)
        return refuse_post(node, EINVAL, "its QP is not open");
    if (work->local.length > nic->caps.max_transfer ||
        (weir_path_is_atomic(work->path) && !nic->caps.atomics))
        return refuse_post(node, EINVAL, "it is too long, or an atomic that the device lacks");
    struct ibv_sge sge = work->inlined
                             ? (struct ibv_sge){(uintptr_t)work->local.start, work->local.length}
                             : sge_of(node, work->local);
    struct ibv_send_wr wr = weir_verbs_request(work, &sge);
    struct weir_error error;
    int code = weir_model_post_send(qp->model, &wr, NULL, &error);
    if (code)
        return refuse_post(node, code, error.message);
    const struct weir_physics *physics = weir_node_physics(node);
    weir_node_act(node, physics->post_ns);
    weir_strike_at_post(node, qp);
    weir_link_update(node, node->spent_ns + physics->doorbell_ns +
                               (work->inlined ? 0 : physics->fetch_ns));
    return WEIR_OK;
}

static enum weir_status post_receive(struct weir_nic *nic, uint32_t number, enum weir_lane lane,
                                     uint64_t id, struct weir_span buffer)
{
    struct weir_node *node = node_of(nic);
    const struct weir_sim_qp *qp = weir_sim_qp_find(node, number);
    struct weir_model_srq *srq = number == WEIR_NO_QP ? node->lanes[lane].srq : NULL;
    if (!qp && !srq)
        return refuse_post(node, EINVAL, "its receive queue is not open");
    struct ibv_sge sge = sge_of(node, buffer);
    struct ibv_recv_wr wr = {.wr_id = id, .sg_list = &sge, .num_sge = 1};
    struct weir_error error;
    int code = qp ? weir_model_post_recv(qp->model, &wr, NULL, &error)
                  : weir_model_post_srq_recv(srq, &wr, NULL, &error);
    if (code)
        return refuse_post(node, code, error.message);
    weir_link_update(node, 0);
    return WEIR_OK;
}

/* Seeing a message is not taking it: the transport may leave it there until its turn comes. */
static uint32_t ring_poll(struct weir_nic *nic, struct weir_span slot, uint32_t lap)
{
    uint32_t length = weir_flawed(node_of(nic)->fabric->plan.settings, WEIR_FLAW_TRUST_LAST_BYTE)
                          ? weir_ring_frame_announced(slot, lap)
                          : weir_ring_frame_poll(nic, slot, lap);
    if (length)
        node_of(nic)->spent_ns += weir_node_physics(node_of(nic))->completion_ns;
    return length;
}

/* The simulated clock needs no descriptor: the fabric wakes a sleeper itself. */
static int arm(WEIR_UNUSED struct weir_nic *nic)
{
    return -1;
}

static void nic_close(struct weir_nic *nic)
{
    weir_node_unplug(node_of(nic), WEIR_OOB_LEFT);
}

static const struct weir_nic_ops ops = {
    .region_register = region_register,
    .region_deregister = region_deregister,
    .cq_size = cq_size,
    .srq_open = srq_open,
    .srq_arm = srq_arm,
    .qp_prepare = weir_sim_qp_prepare,
    .qp_connect = weir_sim_qp_connect,
    .qp_close = weir_sim_qp_close,
    .post_send = post_send,
    .post_receive = post_receive,
    .poll = weir_reports_poll,
    .ring_poll = ring_poll,
    .poll_event = weir_reports_poll_event,
    .arm = arm,
    .close = nic_close,
};

struct weir_node *weir_sim_nic_node(struct weir_nic *nic)
{
    return nic->ops->close == nic_close ? node_of(nic) : NULL;
}

static void add_stray_port(struct weir_node *node)
{
    struct weir_nic_caps *caps = &node->nic.caps;
    caps->subnets[caps->ports++] = caps->subnets[0];
    caps->subnets[0] = UINT64_MAX - node->rank;
}

enum weir_status weir_sim_nic_open(struct weir_node *node, struct weir_error *error)
{
    const struct weir_fabric_plan *plan = &node->fabric->plan;
    node->nic = (struct weir_nic){&ops, full_caps};
    node->regions = g_ptr_array_new_with_free_func(g_free);
    node->qps = g_ptr_array_new_with_free_func(g_free);
    node->owner = (struct weir_owner){&node->recorder, WEIR_NO_PEER, .lane = WEIR_NO_LANE};
    node->pinned = weir_account_of(&node->owner, WEIR_LEDGER_PINNED_BYTES);
    weir_reports_open(node);
    if (plan->adjust_caps)
        plan->adjust_caps(node->rank, &node->nic.caps, plan->user);
    if (node->nic.caps.ports < 1 || node->nic.caps.ports > WEIR_MAX_PORTS)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "a NIC has 1 to %d ports", WEIR_MAX_PORTS);
    if (node->nic.caps.ports < WEIR_MAX_PORTS &&
        weir_injector_offer(&node->wrapper.injector, WEIR_FAULT_STRAY_PORT, WEIR_NO_PEER))
        add_stray_port(node);
    struct weir_model_config config = {
        &weir_sim_hooks, node, node->rank + 1,
        weir_injector_has(&node->wrapper.injector, WEIR_FAULT_RELAXED_ORDERING)};
    int code = weir_model_device_create(&config, &node->device, error);
    return code ? weir_sim_refusal(code, error) : WEIR_OK;
}

void weir_sim_nic_free(struct weir_node *node)
{
    weir_model_device_destroy(node->device);
    g_ptr_array_unref(node->regions);
    g_clear_pointer(&node->pins, g_hash_table_unref);
    g_ptr_array_unref(node->qps);
    weir_reports_free(node);
}
