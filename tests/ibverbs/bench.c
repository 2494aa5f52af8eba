#include "bench.h"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

struct ibv_context *bench_context(void)
{
    int count;
    struct ibv_device **devices = ibv_get_device_list(&count);
    g_assert_cmpint(count, ==, 1);
    g_assert_cmpstr(ibv_get_device_name(devices[0]), ==, "weir0");
    struct ibv_context *context = ibv_open_device(devices[0]);
    g_assert_nonnull(context);
    ibv_free_device_list(devices);
    return context;
}

struct ibv_qp_init_attr_ex end_plan(const struct end *end, enum ibv_qp_type type)
{
    uint64_t operations = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
    if (type == IBV_QPT_RC)
        operations |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
                      IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
                      IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
    return (struct ibv_qp_init_attr_ex){
        .send_cq = end->cq,
        .recv_cq = end->cq,
        .cap = {BENCH_DEPTH, BENCH_DEPTH, 2, 2, BENCH_INLINE},
        .qp_type = type,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .pd = end->pd,
        .send_ops_flags = operations,
    };
}

void end_open(struct end *end, struct ibv_context *context, enum ibv_qp_type type)
{
    end->context = context;
    end->pd = ibv_alloc_pd(end->context);
    end->channel = ibv_create_comp_channel(end->context);
    struct ibv_cq_init_attr_ex queue = {2 * BENCH_DEPTH, end, end->channel,
                                        .wc_flags = IBV_WC_STANDARD_FLAGS};
    end->cq_ex = ibv_create_cq_ex(end->context, &queue);
    end->cq = ibv_cq_ex_to_cq(end->cq_ex);
    struct ibv_qp_init_attr_ex plan = end_plan(end, type);
    end->qp = ibv_create_qp_ex(end->context, &plan);
    end->memory =
        mmap(NULL, BENCH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    end->mr = ibv_reg_mr(end->pd, end->memory, BENCH_BYTES, BENCH_ACCESS);
    g_assert_true(end->channel && end->qp && end->mr);
}

void end_close(struct end *end)
{
    ASSERT_OK(end->qp ? ibv_destroy_qp(end->qp) : 0);
    ASSERT_OK(end->cq ? ibv_destroy_cq(end->cq) : 0);
    ASSERT_OK(ibv_destroy_comp_channel(end->channel));
    ASSERT_OK(ibv_dereg_mr(end->mr));
    ASSERT_OK(ibv_dealloc_pd(end->pd));
    ASSERT_OK(ibv_close_device(end->context));
    munmap(end->memory, BENCH_BYTES);
}

struct ibv_ah_attr end_route(const struct end *end, uint8_t gid_index)
{
    struct ibv_port_attr port;
    ASSERT_OK(ibv_query_port(end->context, 1, &port));
    struct ibv_ah_attr route = {
        .grh = {.sgid_index = gid_index, .hop_limit = 9, .traffic_class = 32},
        .dlid = port.lid,
        .is_global = 1,
        .port_num = 1};
    ASSERT_OK(ibv_query_gid(end->context, 1, gid_index, &route.grh.dgid));
    return route;
}

void end_connect(const struct end *end, struct ibv_qp *qp, uint32_t peer)
{
    bool datagrams = qp->qp_type == IBV_QPT_UD;
    const int masks[] = {
        IBV_QP_PKEY_INDEX | IBV_QP_PORT | (datagrams ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS),
        datagrams ? 0
                  : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                        IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
        IBV_QP_SQ_PSN | (datagrams ? 0
                                   : IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                         IBV_QP_MAX_QP_RD_ATOMIC),
    };
    struct ibv_qp_attr attr = {.path_mtu = IBV_MTU_1024,
                               .qkey = BENCH_QKEY,
                               .dest_qp_num = peer,
                               .qp_access_flags = BENCH_ACCESS,
                               .ah_attr = end_route(end, 0),
                               .max_rd_atomic = 4,
                               .max_dest_rd_atomic = 4,
                               .min_rnr_timer = 12,
                               .port_num = 1,
                               .timeout = 12,
                               .retry_cnt = 7,
                               .rnr_retry = 1};
    for (size_t step = 0; step < G_N_ELEMENTS(masks); step++) {
        attr.qp_state = IBV_QPS_INIT + step;
        ASSERT_OK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[step]));
        g_assert_cmpint(qp->state, ==, attr.qp_state);
    }
}

struct ibv_sge end_piece(const struct end *end, size_t offset, uint32_t length)
{
    return (struct ibv_sge){(uintptr_t)end->memory + offset, length, end->mr->lkey};
}

void end_receive(const struct end *end, uint64_t id, size_t offset, uint32_t length)
{
    struct ibv_sge piece = end_piece(end, offset, length);
    struct ibv_recv_wr wr = {id, NULL, &piece, 1}, *bad;
    ASSERT_OK(ibv_post_recv(end->qp, &wr, &bad));
}

int end_post(const struct end *end, uint64_t id, enum ibv_wr_opcode opcode, uint32_t length,
             const struct ibv_mr *target)
{
    struct ibv_sge piece = end_piece(end, 0, length);
    struct ibv_send_wr wr = {id, NULL, &piece, 1, opcode, IBV_SEND_SIGNALED}, *bad = NULL;
    if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        wr.wr.atomic.remote_addr = (uintptr_t)target->addr;
        wr.wr.atomic.rkey = target->rkey;
        wr.wr.atomic.compare_add = 1;
    } else if (target) {
        wr.wr.rdma.remote_addr = (uintptr_t)target->addr;
        wr.wr.rdma.rkey = target->rkey;
    }
    int code = ibv_post_send(end->qp, &wr, &bad);
    g_assert_true(bad == (code ? &wr : NULL));
    return code;
}

struct ibv_wc end_expect(const struct end *end, uint64_t id, enum ibv_wc_status status)
{
    struct ibv_wc wc;
    int count;
    while (!(count = ibv_poll_cq(end->cq, 1, &wc)))
        continue;
    g_assert_cmpint(count, ==, 1);
    g_assert_cmpuint(wc.wr_id, ==, id);
    g_assert_cmpstr(ibv_wc_status_str(wc.status), ==, ibv_wc_status_str(status));
    return wc;
}

bool readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, timeout_ms) == 1;
}

static int true_stderr;

void listen_to_stderr(void)
{
    true_stderr = dup(STDERR_FILENO);
    int file = memfd_create("stderr", 0);
    dup2(file, STDERR_FILENO);
    close(file);
}

char *heard(void)
{
    char *text;
    g_assert_true(g_file_get_contents("/proc/self/fd/2", &text, NULL, NULL));
    dup2(true_stderr, STDERR_FILENO);
    close(true_stderr);
    return text;
}

void assert_heard(const char *pattern)
{
    g_autofree char *text = heard();
    if (!g_pattern_match_simple(pattern, text))
        g_error("stderr was \"%s\", and not \"%s\"", text, pattern);
}

struct entry {
    enum ibv_qp_type type;
    void (*story)(struct end *a, struct end *b);
};

static void play(const void *data)
{
    const struct entry *entry = data;
    struct end a, b;
    end_open(&a, bench_context(), entry->type);
    end_open(&b, bench_context(), entry->type);
    end_connect(&a, a.qp, b.qp->qp_num);
    end_connect(&b, b.qp, a.qp->qp_num);
    entry->story(&a, &b);
    end_close(&a);
    end_close(&b);
}

void bench_add(const char *name, enum ibv_qp_type type, void (*story)(struct end *, struct end *))
{
    g_test_add_data_func_full(name, g_memdup2(&(struct entry){type, story}, sizeof(struct entry)),
                              play, g_free);
}

/* The library rations its explanations by process, so device.bats gives each story its own. */
int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_event_stories();
    add_memory_stories();
    add_object_stories();
    add_process_stories();
    add_work_stories();
    return g_test_run();
}
