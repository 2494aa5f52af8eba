/* odd_names NAME: a verbs program that calls all that it declares NAME, and sends itself one packet
 * of each unreliable sort. */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#include <weir/annotate.h>

enum {
    QKEY = 0x1234,
    IMMEDIATE = 0x0a0b0c0d,
};

static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_mr *mr;
static struct ibv_ah_attr address = {.port_num = 1};
static char buffer[256];

static void need(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(1);
    }
}

static struct ibv_qp *connect_to_itself(enum ibv_qp_type type)
{
    struct ibv_qp_init_attr init = {
        .send_cq = cq, .recv_cq = cq, .cap = {2, 2, 1, 1}, .qp_type = type};
    struct ibv_qp *qp = ibv_create_qp(pd, &init);
    need(qp != NULL, "ibv_create_qp");
    struct ibv_qp_attr attr = {IBV_QPS_INIT,
                               .path_mtu = IBV_MTU_1024,
                               .qkey = QKEY,
                               .dest_qp_num = qp->qp_num,
                               .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
                               .ah_attr = address,
                               .port_num = 1};
    int datagram = type == IBV_QPT_UD;
    const int masks[] = {
        IBV_QP_PKEY_INDEX | IBV_QP_PORT | (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS),
        datagram ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
        IBV_QP_SQ_PSN};
    for (int step = 0; step < 3; step++, attr.qp_state++)
        need(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[step]) == 0, "ibv_modify_qp");
    return qp;
}

static void send_one(struct ibv_qp *qp, struct ibv_send_wr send)
{
    struct ibv_sge from = {(uintptr_t)buffer, 10, mr->lkey},
                   to = {(uintptr_t)buffer + 128, 128, mr->lkey};
    struct ibv_recv_wr receive = {.sg_list = &to, .num_sge = 1}, *bad_receive;
    struct ibv_send_wr *bad_send;
    send.sg_list = &from;
    send.num_sge = 1;
    send.send_flags = IBV_SEND_SIGNALED;
    send.imm_data = htobe32(IMMEDIATE);
    need(ibv_post_recv(qp, &receive, &bad_receive) == 0, "ibv_post_recv");
    need(ibv_post_send(qp, &send, &bad_send) == 0, "ibv_post_send");
    struct ibv_wc wc;
    for (int completions = 0; completions < 2;)
        completions += ibv_poll_cq(cq, 1, &wc);
}

static void annotate(const char *name, const struct ibv_qp *qp)
{
    const struct weir_annotated_edge edges[] = {{name, name, "room"}, {"room", "back", name}};
    struct weir_annotation *machine = weir_declare_machine(name, qp, edges, 2);
    struct weir_annotation *ledger = weir_declare_ledger(name, qp, 1);
    weir_mark_state(machine, name, "room");
    weir_mark_state(machine, "surprise", "elsewhere");
    weir_mark_take(ledger, 1, 0);
    weir_mark_park(weir_declare_waiter(name, qp), 1, ledger);
}

int main(int argc, char **argv)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    need(argc == 2 && devices && *devices, "no name, or no device");
    struct ibv_context *context = ibv_open_device(*devices);
    struct ibv_port_attr port = {0};
    need(context && ibv_query_port(context, 1, &port) == 0, "ibv_query_port");
    address.dlid = port.lid;
    pd = ibv_alloc_pd(context);
    cq = ibv_create_cq(context, 4, NULL, NULL, 0);
    mr = ibv_reg_mr(pd, buffer, sizeof buffer, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    need(cq && mr, "ibv_reg_mr");

    struct ibv_qp *uc = connect_to_itself(IBV_QPT_UC), *ud = connect_to_itself(IBV_QPT_UD);
    send_one(uc, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
                                      .wr.rdma = {(uintptr_t)buffer + 64, mr->rkey}});
    send_one(ud, (struct ibv_send_wr){.opcode = IBV_WR_SEND_WITH_IMM,
                                      .wr.ud = {ibv_create_ah(pd, &address), ud->qp_num, QKEY}});
    annotate(argv[1], uc);
    printf("%u %u %u\n", uc->qp_num, ud->qp_num, mr->rkey);
    ibv_free_device_list(devices);
    return 0;
}
