#include "link.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PORT = 1
};

struct address {
    union ibv_gid gid;
    uint32_t qp_number, psn, lid, mtu;
};

void die(const char *what)
{
    fprintf(stderr, "%s: %s\n", what, strerror(errno));
    exit(1);
}

static void exchange(const struct link *link, const void *ours, void *theirs, size_t length)
{
    errno = ECONNRESET;
    if (send(link->socket, ours, length, MSG_NOSIGNAL) != (ssize_t)length ||
        recv(link->socket, theirs, length, MSG_WAITALL) != (ssize_t)length)
        die("the other process has gone");
}

static void meet(const struct link *link)
{
    char byte = 0;
    exchange(link, &byte, &byte, 1);
}

static void make_qp(struct link *link, unsigned send_slots)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    errno = ENODEV;
    if (!devices || !*devices || !(link->context = ibv_open_device(*devices)))
        die("no RDMA device (try `weir exec`)");
    ibv_free_device_list(devices);
    if (!(link->pd = ibv_alloc_pd(link->context)) ||
        !(link->mr =
              ibv_reg_mr(link->pd, link->buffers, sizeof link->buffers, IBV_ACCESS_LOCAL_WRITE)) ||
        !(link->channel = ibv_create_comp_channel(link->context)) ||
        !(link->cq = ibv_create_cq(link->context, (int)send_slots + MOST_RECEIVES, NULL,
                                   link->channel, 0)))
        die("setting up the device");
    struct ibv_qp_init_attr plan = {
        .send_cq = link->cq,
        .recv_cq = link->cq,
        .cap = {send_slots, MOST_RECEIVES, 1, 1, .max_inline_data = sizeof(struct message)},
        .qp_type = IBV_QPT_RC,
    };
    if (!(link->qp = ibv_create_qp(link->pd, &plan)))
        die("ibv_create_qp");
}

static void move_qp(struct link *link, struct ibv_qp_attr attr, int mask)
{
    if ((errno = ibv_modify_qp(link->qp, &attr, IBV_QP_STATE | mask)))
        die("ibv_modify_qp");
}

/* RoCE has no LIDs. Its first GID is link-local, and its second, if any, is an IP address. */
static struct address own_address(struct link *link, uint8_t *gid_index)
{
    struct ibv_port_attr port;
    if ((errno = ibv_query_port(link->context, PORT, &port)))
        die("ibv_query_port");
    struct address own = {.qp_number = link->qp->qp_num,
                          .psn = link->qp->qp_num % 4096,
                          .lid = port.lid,
                          .mtu = port.active_mtu};
    *gid_index = !ibv_query_gid(link->context, PORT, 1, &own.gid) && own.gid.global.interface_id;
    if (ibv_query_gid(link->context, PORT, *gid_index, &own.gid))
        die("ibv_query_gid");
    return own;
}

static void connect_qp(struct link *link)
{
    uint8_t gid_index = 0;
    struct address own = own_address(link, &gid_index), peer;
    exchange(link, &own, &peer, sizeof own);
    move_qp(link,
            (struct ibv_qp_attr){IBV_QPS_RTR, .path_mtu = own.mtu, .rq_psn = peer.psn,
                                 .dest_qp_num = peer.qp_number,
                                 .ah_attr = {{peer.gid, .sgid_index = gid_index, .hop_limit = 1},
                                             peer.lid,
                                             .is_global = !peer.lid,
                                             .port_num = PORT},
                                 .min_rnr_timer = 12},
            IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    /* Credits mean that a receive is always there, so RNR is not retried: a mistake shows at once.
     */
    move_qp(link,
            (struct ibv_qp_attr){IBV_QPS_RTS, .sq_psn = own.psn, .timeout = 18, .retry_cnt = 6,
                                 .rnr_retry = 0},
            IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                IBV_QP_MAX_QP_RD_ATOMIC);
}

bool link_open(struct link *link, unsigned send_slots, unsigned parent_receives,
               unsigned child_receives)
{
    int sockets[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) ? -1 : fork();
    if (child < 0)
        die("fork");
    link->socket = sockets[!child];
    close(sockets[!!child]);

    /* The parent opens the device first, which makes it rank 0 in a trace. */
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        meet(link);
    }
    make_qp(link, send_slots);
    if (child)
        meet(link);

    move_qp(link, (struct ibv_qp_attr){IBV_QPS_INIT, .port_num = PORT},
            IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    for (unsigned buffer = 0; buffer < (child ? parent_receives : child_receives); buffer++)
        link_receive(link, buffer);
    connect_qp(link);
    meet(link);
    return child;
}

void link_close(struct link *link)
{
    meet(link);
    if ((errno = ibv_destroy_qp(link->qp)) || (errno = ibv_destroy_cq(link->cq)) ||
        (errno = ibv_destroy_comp_channel(link->channel)) || (errno = ibv_dereg_mr(link->mr)) ||
        (errno = ibv_dealloc_pd(link->pd)) || ibv_close_device(link->context))
        die("closing the device");
}

int link_send(struct link *link, struct message message, uint64_t id, bool signalled)
{
    struct ibv_sge part = {(uintptr_t)&message, sizeof message};
    struct ibv_send_wr request = {id, .sg_list = &part, .num_sge = 1, .opcode = IBV_WR_SEND,
                                  .send_flags =
                                      IBV_SEND_INLINE | (signalled ? IBV_SEND_SIGNALED : 0)};
    struct ibv_send_wr *refused = NULL;
    return ibv_post_send(link->qp, &request, &refused);
}

void link_receive(struct link *link, uint64_t buffer)
{
    struct ibv_sge part = {(uintptr_t)&link->buffers[buffer], sizeof(struct message),
                           link->mr->lkey};
    struct ibv_recv_wr request = {buffer, .sg_list = &part, .num_sge = 1}, *refused = NULL;
    if ((errno = ibv_post_recv(link->qp, &request, &refused)))
        die("ibv_post_recv");
}

static bool poll_one(struct link *link, struct ibv_wc *wc)
{
    int count = ibv_poll_cq(link->cq, 1, wc);
    errno = EIO;
    if (count < 0 || (count && wc->status != IBV_WC_SUCCESS))
        die(count < 0 ? "ibv_poll_cq" : ibv_wc_status_str(wc->status));
    return count;
}

struct ibv_wc link_wait(struct link *link)
{
    struct ibv_wc wc;
    while (!poll_one(link, &wc)) {
        if ((errno = ibv_req_notify_cq(link->cq, false)))
            die("ibv_req_notify_cq");
        /* A completion that came just before the arming raises no event. */
        if (poll_one(link, &wc))
            break;
        struct ibv_cq *cq = NULL;
        void *cookie = NULL;
        if (ibv_get_cq_event(link->channel, &cq, &cookie) == 0)
            ibv_ack_cq_events(cq, 1);
        else if (errno != EINTR)
            die("ibv_get_cq_event");
    }
    return wc;
}
