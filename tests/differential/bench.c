#include "bench.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct ibv_context *device;
static struct ibv_ah_attr address;
static uint64_t dice, next_story;

void bench_fail(const char *what, int line)
{
    fprintf(stderr, "%s: line %d needs %s (errno %d)\n", log_heading, line, what, errno);
    exit(2);
}

uint32_t draw(uint32_t count)
{
    dice = dice * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (dice >> 33) % count;
}

/* A link-local GID may have no route, so the last one is taken. */
static void open_device(void)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    MUST(list && list[0] && (device = ibv_open_device(list[0])));
    ibv_free_device_list(list);
    MUST(!fcntl(device->async_fd, F_SETFL, O_NONBLOCK));
    struct ibv_gid_entry entry;
    for (uint8_t index = 0; index < 2 && !ibv_query_gid_ex(device, 1, index, &entry, 0); index++)
        address =
            (struct ibv_ah_attr){.grh = {.dgid = entry.gid, .sgid_index = index, .hop_limit = 1},
                                 .is_global = 1,
                                 .port_num = 1};
    MUST(address.is_global);
}

void bench_start(uint64_t seed)
{
    if (!device)
        open_device();
    next_story = seed << 32;
}

static void end_open(struct end *end, struct bench *bench, bool srq)
{
    MUST(end->memory = aligned_alloc(SLOT, BYTES));
    uint8_t salt = draw(256);
    for (size_t i = 0; i < BYTES; i++)
        end->memory[i] = salt + i % 251;
    MUST(end->mr = ibv_reg_mr(bench->pd, end->memory, BYTES, RIGHTS));
    MUST(end->send_cq = ibv_create_cq(device, 2 * DEPTH + 1, NULL, NULL, 0));
    MUST(end->recv_cq = ibv_create_cq(device, 2 * DEPTH + 1, NULL, NULL, 0));
    struct ibv_srq_init_attr shared = {.attr = {DEPTH, SGES}};
    MUST(!srq || (end->srq = ibv_create_srq(bench->pd, &shared)));
    struct ibv_qp_init_attr plan = {
        NULL,       end->send_cq, end->recv_cq, end->srq, {DEPTH, DEPTH, SGES, SGES, INLINE},
        bench->type};
    MUST(end->qp = ibv_create_qp(bench->pd, &plan));
}

static void end_aim(struct end *end, const struct end *peer, uint32_t psn)
{
    end->attr = (struct ibv_qp_attr){.port_num = 1,
                                     .qp_access_flags = RIGHTS,
                                     .qkey = QKEY,
                                     .ah_attr = address,
                                     .alt_ah_attr = address,
                                     .alt_port_num = 1,
                                     .dest_qp_num = peer->qp->qp_num,
                                     .path_mtu = IBV_MTU_1024,
                                     .sq_psn = psn,
                                     .rq_psn = psn,
                                     .max_rd_atomic = 4,
                                     .max_dest_rd_atomic = 4,
                                     .min_rnr_timer = 1,
                                     .timeout = 20,
                                     .retry_cnt = 6,
                                     .rnr_retry = 7};
}

struct bench bench_open(const char *story, enum ibv_qp_type type, bool srq)
{
    static const char *const types[] = {
        [IBV_QPT_RC] = "RC", [IBV_QPT_UC] = "UC", [IBV_QPT_UD] = "UD"};
    snprintf(log_heading, sizeof log_heading, "%s %s", story, types[type]);
    /* Afresh, because the last story may have gone on longer on one device than on the other. */
    dice = next_story++ * UINT64_C(0x9e3779b97f4a7c15);
    struct bench bench = {type};
    MUST((bench.pd = ibv_alloc_pd(device)) && (bench.other_pd = ibv_alloc_pd(device)));
    MUST(type != IBV_QPT_UD || (bench.ah = ibv_create_ah(bench.pd, &address)));
    end_open(&bench.a, &bench, false);
    end_open(&bench.b, &bench, srq);
    uint32_t psn = 0xffffff - draw(16); /* About to wrap. */
    end_aim(&bench.a, &bench.b, psn);
    end_aim(&bench.b, &bench.a, psn);
    return bench;
}

static void end_close(struct end *end)
{
    MUST(!ibv_destroy_qp(end->qp) && !(end->srq && ibv_destroy_srq(end->srq)));
    MUST(!ibv_destroy_cq(end->send_cq) && !ibv_destroy_cq(end->recv_cq) && !ibv_dereg_mr(end->mr));
    free(end->memory);
}

void bench_close(struct bench *bench)
{
    MUST(!bench->extra || !ibv_dereg_mr(bench->extra));
    end_close(&bench->a);
    end_close(&bench->b);
    MUST(!bench->ah || !ibv_destroy_ah(bench->ah));
    MUST(!ibv_dealloc_pd(bench->pd) && !ibv_dealloc_pd(bench->other_pd));
    for (struct ibv_async_event event; !ibv_get_async_event(device, &event);)
        ibv_ack_async_event(&event);
}

int required_mask(enum ibv_qp_type type, enum ibv_qp_state to)
{
    int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    int pacing = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    if (to == IBV_QPS_INIT)
        return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
               (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
    if (to == IBV_QPS_RTR && type != IBV_QPT_UD)
        return path | (type == IBV_QPT_RC ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
    return to == IBV_QPS_RTS ? IBV_QP_SQ_PSN | (type == IBV_QPT_RC ? pacing : 0) : 0;
}

static struct ibv_qp_attr query(const struct end *end)
{
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr plan;
    MUST(!ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &plan));
    return attr;
}

int end_move(struct end *end, enum ibv_qp_state to, int mask)
{
    struct ibv_qp_attr attr = end->attr;
    attr.qp_state = to;
    int code = ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | mask);
    /* Even an empty queue may take a moment to drain. */
    while (!code && to == IBV_QPS_SQD && query(end).sq_draining)
        usleep(1000);
    return code;
}

void end_raise(struct end *end, enum ibv_qp_state to)
{
    for (enum ibv_qp_state step = IBV_QPS_INIT; step <= to; step++)
        if (step == to || step <= IBV_QPS_RTS)
            MUST(!end_move(end, step, required_mask(end->qp->qp_type, step)));
}

void bench_connect(struct bench *bench)
{
    end_raise(&bench->a, IBV_QPS_RTS);
    end_raise(&bench->b, IBV_QPS_RTS);
}

enum ibv_qp_state end_state(const struct end *end)
{
    return query(end).qp_state;
}

struct ibv_sge end_slot(const struct end *end, uint32_t id, uint32_t length)
{
    return (struct ibv_sge){(uintptr_t)end->memory + id % (BYTES / SLOT) * SLOT, length,
                            end->mr->lkey};
}

void request_fill(struct request *request, const struct bench *bench, enum ibv_wr_opcode opcode,
                  uint32_t id, uint32_t length)
{
    bool atomic = opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
    uint64_t target = end_slot(&bench->b, id, 0).addr;
    struct ibv_send_wr *wr = &request->wr;
    *request = (struct request){{id, NULL, request->sge, 1, opcode, IBV_SEND_SIGNALED},
                                {end_slot(&bench->a, id, atomic ? sizeof(uint64_t) : length)}};
    wr->imm_data = draw(1000);
    if (bench->type == IBV_QPT_UD) {
        wr->wr.ud.ah = bench->ah;
        wr->wr.ud.remote_qpn = bench->b.qp->qp_num;
        wr->wr.ud.remote_qkey = QKEY;
    } else if (atomic) {
        wr->wr.atomic.remote_addr = target;
        wr->wr.atomic.rkey = bench->b.mr->rkey;
        wr->wr.atomic.swap = draw(1000);
        if (draw(2)) /* So that half of the comparisons succeed. */
            memcpy(&wr->wr.atomic.compare_add, (const void *)(uintptr_t)target, sizeof(uint64_t));
    } else {
        wr->wr.rdma.remote_addr = target;
        wr->wr.rdma.rkey = bench->b.mr->rkey;
    }
}

int request_post(const struct bench *bench, struct request *request)
{
    struct ibv_send_wr *bad;
    return ibv_post_send(bench->a.qp, &request->wr, &bad);
}

int end_receive(const struct end *end, uint32_t id, struct ibv_sge *sge, int count)
{
    struct ibv_recv_wr *bad, wr = {id, NULL, sge, count};
    return end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) : ibv_post_recv(end->qp, &wr, &bad);
}
