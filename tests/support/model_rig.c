#include "support/model_rig.h"

static void on_read(G_GNUC_UNUSED void *host, void *region, uint64_t offset, void *bytes,
                    uint32_t length)
{
    g_assert_true(length > 0 && offset + length <= RIG_BYTES);
    memcpy(bytes, (uint8_t *)region + offset, length);
}

static void on_write(G_GNUC_UNUSED void *host, void *region, uint64_t offset, const void *bytes,
                     uint32_t length)
{
    g_assert_true(length > 0 && offset + length <= RIG_BYTES);
    memcpy((uint8_t *)region + offset, bytes, length);
}

static uint32_t on_choose(void *host, enum weir_model_choice choice, uint32_t count)
{
    struct rig_side *side = host;
    return side->chooser ? (uint32_t)g_rand_int_range(side->chooser, 0, count)
                         : side->answers[choice];
}

static void hear(struct rig_side *side, const char *why)
{
    if (why && !side->chooser)
        g_string_append_printf(side->said, "%s\n", why);
}

static void on_note(void *host, const struct weir_model_note *note)
{
    struct rig_side *side = host;
    side->notes[note->kind]++;
    hear(side, note->why);
    if (note->kind == WEIR_MODEL_NOTE_STATE)
        g_string_append_printf(side->states, "%s>%s ", weir_model_state_name(note->from),
                               weir_model_state_name(note->to));
}

static void on_event(void *host, const struct weir_model_event *event)
{
    struct rig_side *side = host;
    side->events[event->type]++;
    g_assert_nonnull(event->why);
    hear(side, event->why);
}

static void on_completed(void *host, void *cq_cookie, const struct ibv_wc *wc, const char *why)
{
    g_assert_true(cq_cookie == host);
    g_assert_cmpint(wc->status == IBV_WC_SUCCESS, ==, why == NULL);
    hear(host, why);
}

static void on_notify(G_GNUC_UNUSED void *host, void *cq_cookie)
{
    ((struct rig_side *)cq_cookie)->notified++;
}

static uint64_t on_compare_swap(G_GNUC_UNUSED void *host, void *region, uint64_t offset,
                                uint64_t expected, uint64_t value)
{
    uint64_t found;
    memcpy(&found, (uint8_t *)region + offset, sizeof found);
    if (found == expected)
        memcpy((uint8_t *)region + offset, &value, sizeof value);
    return found;
}

static bool on_has_room(void *host, G_GNUC_UNUSED uint32_t dest_qp)
{
    return !((struct rig_side *)host)->full;
}

static bool on_underway(void *host, G_GNUC_UNUSED uint32_t dest_qp, G_GNUC_UNUSED uint64_t since_ns)
{
    return ((struct rig_side *)host)->underway;
}

uint32_t rig_register(struct rig_side *side, uint32_t pd, unsigned access)
{
    struct weir_model_region region = {pd, access, RIG_IOVA, RIG_BYTES, side->memory};
    uint32_t key = 0;
    g_assert_cmpint(weir_model_region_register(side->device, &region, &key, NULL), ==, 0);
    return key;
}

static void side_open(struct rig_side *side, uint16_t lid, struct rig_options options)
{
    static const struct weir_model_hooks hooks[] = {
        {on_read, on_write, on_choose, on_note, on_event, on_completed, on_notify},
        {on_read, on_write, on_choose, on_note, on_event, on_completed, on_notify, on_compare_swap,
         on_has_room, on_underway},
    };
    struct weir_model_config config = {
        &hooks[options.narrow_wire],    side, lid, options.relaxed, .roce = options.roce,
        .gids = {RIG_GID, RIG_IPV4_GID}};
    struct ibv_srq_attr srq = {RIG_DEPTH, 3, RIG_DEPTH};
    side->states = g_string_new("");
    side->said = g_string_new("");
    g_assert_cmpint(weir_model_device_create(&config, &side->device, NULL), ==, 0);
    g_assert_cmpint(weir_model_cq_create(side->device, options.cq_size ? options.cq_size : 64, side,
                                         &side->cq, NULL),
                    ==, 0);
    if (options.srq)
        g_assert_cmpint(weir_model_srq_create(side->device, RIG_PD, &srq, side, &side->srq, NULL),
                        ==, 0);
    side->qp_config = (struct weir_model_qp_config){options.type ? options.type : IBV_QPT_RC,
                                                    RIG_PD,
                                                    side->cq,
                                                    side->cq,
                                                    side->srq,
                                                    {RIG_DEPTH, RIG_DEPTH, 3, 3, RIG_INLINE},
                                                    options.signal_all,
                                                    side};
    g_assert_cmpint(weir_model_qp_create(side->device, &side->qp_config, &side->qp, NULL), ==, 0);
    side->key = rig_register(side, RIG_PD, RIG_RIGHTS);
}

static struct ibv_qp_attr attr_towards(const struct rig_side *peer, uint16_t lid, bool roce)
{
    return (struct ibv_qp_attr){
        .port_num = WEIR_MODEL_PORT,
        .qp_access_flags = RIG_RIGHTS,
        .qkey = RIG_QKEY,
        .ah_attr = {.grh = {RIG_GID}, .dlid = lid, .is_global = roce, .port_num = WEIR_MODEL_PORT},
        .dest_qp_num = weir_model_qp_number(peer->qp),
        .path_mtu = IBV_MTU_256,
        .sq_psn = 0xfffffe,
        .rq_psn = 0xfffffe,
        .max_rd_atomic = 2,
        .max_dest_rd_atomic = 2,
        .min_rnr_timer = 12,
        .timeout = 14,
        .retry_cnt = 7};
}

struct rig *rig_new(struct rig_options options)
{
    struct rig *rig = g_new0(struct rig, 1);
    rig->wire = g_string_new("");
    side_open(&rig->a, 1, options);
    side_open(&rig->b, 2, options);
    rig->a.attr = attr_towards(&rig->b, 2, options.roce);
    rig->b.attr = attr_towards(&rig->a, 1, options.roce);
    g_assert_cmpint(
        weir_model_ah_init(rig->a.device, RIG_PD, &rig->a.attr.ah_attr, &rig->a.ah, NULL), ==, 0);
    for (size_t i = 0; i < RIG_BYTES; i++)
        rig->a.memory[i] = 1 + i % 251;
    return rig;
}

static void side_close(struct rig_side *side)
{
    weir_model_device_destroy(side->device);
    g_string_free(side->states, TRUE);
    g_string_free(side->said, TRUE);
}

void rig_free(struct rig *rig)
{
    side_close(&rig->a);
    side_close(&rig->b);
    g_string_free(rig->wire, TRUE);
    g_free(rig);
}

int rig_move(struct rig_side *side, enum ibv_qp_state state, int mask, struct weir_error *error)
{
    side->attr.qp_state = state;
    return weir_model_qp_modify(side->qp, &side->attr, mask | IBV_QP_STATE, error);
}

/* What the side's type of QP requires on its way to `state`. */
static int required_mask(const struct rig_side *side, enum ibv_qp_state state)
{
    static const int masks[][IBV_QPS_ERR + 1] = {
        [IBV_QPT_RC] = {0, RIG_TO_INIT, RIG_TO_RTR, RIG_TO_RTS},
        [IBV_QPT_UC] = {0, RIG_TO_INIT,
                        IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
                        IBV_QP_SQ_PSN},
        [IBV_QPT_UD] = {0, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN},
    };
    return masks[side->qp_config.type][state];
}

void rig_raise(struct rig_side *side, enum ibv_qp_state state)
{
    for (enum ibv_qp_state step = IBV_QPS_INIT; step <= state; step++)
        if (step == state || step <= IBV_QPS_RTS)
            g_assert_cmpint(rig_move(side, step, required_mask(side, step), NULL), ==, 0);
}

struct rig *rig_connect(struct rig *rig)
{
    rig_raise(&rig->a, IBV_QPS_RTS);
    rig_raise(&rig->b, IBV_QPS_RTS);
    return rig;
}

struct rig *rig_ready(void)
{
    return rig_connect(rig_new((struct rig_options){0}));
}

int rig_try_post(struct rig *rig, struct rig_work work)
{
    uint64_t base = work.flags & IBV_SEND_INLINE ? (uintptr_t)rig->a.memory : RIG_IOVA;
    struct ibv_sge sge = {base + work.local, work.length, work.lkey ? work.lkey : rig->a.key};
    struct ibv_send_wr wr = {.wr_id = work.id,
                             .sg_list = &sge,
                             .num_sge = 1,
                             .opcode = work.opcode,
                             .send_flags = work.flags | (work.unsignalled ? 0 : IBV_SEND_SIGNALED),
                             .imm_data = RIG_IMMEDIATE};
    uint32_t rkey = work.rkey ? work.rkey : rig->b.key;
    if (rig->a.qp_config.type == IBV_QPT_UD) {
        wr.wr.ud.ah = &rig->a.ah.verbs;
        wr.wr.ud.remote_qpn = weir_model_qp_number(rig->b.qp);
        wr.wr.ud.remote_qkey = work.rkey ? work.rkey : RIG_QKEY;
    } else if (work.opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
               work.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        wr.wr.atomic.remote_addr = RIG_IOVA + work.remote;
        wr.wr.atomic.compare_add = work.compare_add;
        wr.wr.atomic.swap = work.swap;
        wr.wr.atomic.rkey = rkey;
    } else {
        wr.wr.rdma.remote_addr = RIG_IOVA + work.remote;
        wr.wr.rdma.rkey = rkey;
    }
    return weir_model_post_send(rig->a.qp, &wr, NULL, &rig->error);
}

int rig_try_receive(struct rig_side *side, uint64_t id, struct ibv_sge sge)
{
    struct ibv_recv_wr wr = {.wr_id = id, .sg_list = &sge, .num_sge = 1};
    return side->srq ? weir_model_post_srq_recv(side->srq, &wr, NULL, NULL)
                     : weir_model_post_recv(side->qp, &wr, NULL, NULL);
}

void rig_receive(struct rig_side *side, uint64_t id, uint32_t offset, uint32_t length)
{
    struct ibv_sge sge = {RIG_IOVA + offset, length, side->key};
    g_assert_cmpint(rig_try_receive(side, id, sge), ==, 0);
}

bool rig_pull(struct rig *rig, struct rig_side *from)
{
    bool wanted = weir_model_wants_to_transmit(from->device);
    if (!weir_model_transmit(from->device, rig->now_ns, &rig->packet, rig->payload)) {
        g_assert_false(weir_model_wants_to_transmit(from->device));
        return false;
    }
    g_assert_true(wanted);
    g_string_append_printf(rig->wire, "%s ", weir_model_opcode_name(rig->packet.opcode));
    return true;
}

void rig_deliver(struct rig *rig, struct rig_side *to)
{
    weir_model_receive(to->device, rig->now_ns, &rig->packet);
}

static bool carry(struct rig *rig, struct rig_side *from, struct rig_side *to)
{
    bool carried = false;
    for (; rig_pull(rig, from); carried = true)
        rig_deliver(rig, to);
    return carried;
}

void rig_run(struct rig *rig)
{
    carry(rig, &rig->a, &rig->b);
    while (carry(rig, &rig->b, &rig->a))
        carry(rig, &rig->a, &rig->b);
}

bool rig_wait(struct rig *rig)
{
    uint64_t deadline_ns =
        MIN(weir_model_deadline_ns(rig->a.device), weir_model_deadline_ns(rig->b.device));
    if (deadline_ns == WEIR_NEVER)
        return false;
    rig->now_ns = deadline_ns;
    weir_model_advance(rig->a.device, rig->now_ns);
    weir_model_advance(rig->b.device, rig->now_ns);
    rig_run(rig);
    return true;
}

void rig_finish(struct rig *rig)
{
    rig_run(rig);
    for (int waits = 0; rig_wait(rig); waits++)
        g_assert_cmpint(waits, <, 100);
}

struct ibv_wc rig_poll(struct rig_side *side)
{
    struct ibv_wc wc = {0};
    g_assert_cmpint(weir_model_cq_poll(side->cq, 1, &wc), ==, 1);
    return wc;
}
