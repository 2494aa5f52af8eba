#include "plain.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define RIGHTS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

struct host host_open(size_t bytes)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    MUST(devices && devices[0]);
    struct ibv_context *context = ibv_open_device(devices[0]);
    MUST(context);
    ibv_free_device_list(devices);
    struct host host = {ibv_alloc_pd(context), ibv_create_cq(context, 8192, NULL, NULL, 0),
                        .memory = calloc(1, bytes), .timeout = 14};
    MUST(host.pd && host.cq && host.memory);
    if (!(host.mr = ibv_reg_mr(host.pd, host.memory, bytes, RIGHTS)))
        err(1, "ibv_reg_mr");
    return host;
}

pid_t fork_peer(int *socket)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t child = fork();
    MUST(child >= 0);
    *socket = ends[!child];
    close(ends[!!child]);
    return child;
}

static void swap(int socket, void *bytes, size_t length)
{
    MUST(write(socket, bytes, length) == (ssize_t)length);
    MUST(recv(socket, bytes, length, MSG_WAITALL) == (ssize_t)length);
}

void meet(int socket)
{
    swap(socket, &(char){0}, 1);
}

struct channel channel_connect(struct host *host, int socket)
{
    struct ibv_qp_init_attr plan = {.send_cq = host->cq,
                                    .recv_cq = host->cq,
                                    .cap = {DEPTH, DEPTH, 1, 1},
                                    .qp_type = IBV_QPT_RC,
                                    .sq_sig_all = 1};
    struct ibv_qp *qp = ibv_create_qp(host->pd, &plan);
    MUST(qp);
    uint64_t card[] = {qp->qp_num, (uintptr_t)host->memory, host->mr->rkey};
    swap(socket, card, sizeof card);
    struct ibv_qp_attr attr = {.path_mtu = IBV_MTU_4096,
                               .dest_qp_num = (uint32_t)card[0],
                               .qp_access_flags = RIGHTS,
                               .ah_attr = {.dlid = 1, .port_num = 1},
                               .max_rd_atomic = 1,
                               .max_dest_rd_atomic = 1,
                               .min_rnr_timer = 12,
                               .port_num = 1,
                               .timeout = host->timeout,
                               .retry_cnt = 7,
                               .rnr_retry = 7};
    const int masks[] = {[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
                         [IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                                         IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                                         IBV_QP_MIN_RNR_TIMER,
                         [IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                         IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC};
    for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
        MUST(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]) == 0);
    meet(socket);
    return (struct channel){host, qp, card[1], (uint32_t)card[2]};
}

static struct ibv_sge span(const struct host *host, size_t offset, uint32_t length)
{
    return (struct ibv_sge){(uintptr_t)host->memory + offset, length, host->mr->lkey};
}

void post_receive(const struct channel *channel, size_t offset, uint32_t length)
{
    struct ibv_sge sge = span(channel->host, offset, length);
    struct ibv_recv_wr wr = {.wr_id = offset, .sg_list = &sge, .num_sge = 1}, *bad;
    MUST(ibv_post_recv(channel->qp, &wr, &bad) == 0);
}

void post(const struct channel *channel, enum ibv_wr_opcode opcode, size_t offset, uint32_t length,
          size_t remote_offset)
{
    struct ibv_sge sge = span(channel->host, offset, length);
    struct ibv_send_wr wr = {.wr_id = offset,
                             .sg_list = &sge,
                             .num_sge = 1,
                             .opcode = opcode,
                             .wr.rdma = {channel->address + remote_offset, channel->rkey}},
                       *bad;
    MUST(ibv_post_send(channel->qp, &wr, &bad) == 0);
}

struct ibv_wc next_completion(const struct host *host)
{
    struct ibv_wc wc;
    int count;
    while (!(count = ibv_poll_cq(host->cq, 1, &wc)))
        continue;
    MUST(count == 1);
    return wc;
}

struct ibv_wc complete(const struct host *host)
{
    struct ibv_wc wc = next_completion(host);
    if (wc.status != IBV_WC_SUCCESS)
        errx(1, "%s", ibv_wc_status_str(wc.status));
    return wc;
}

int await_peer(pid_t peer)
{
    int status;
    MUST(waitpid(peer, &status, 0) == peer);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
