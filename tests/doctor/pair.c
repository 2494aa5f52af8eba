#include "pair.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PORT = 1,
    REST_US = 2000, /* Between polls, so that many tests can hang at once. */
    RIGHTS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
};

void require(bool held, const char *what)
{
    if (held)
        return;
    fprintf(stderr, "cannot %s: %s\n", what, strerror(errno));
    exit(2);
}

static void make_qp(struct end *end)
{
    const struct plan *plan = &end->plan;
    int size = plan->cq_size ? plan->cq_size : 8 * SLOTS;
    end->send_cq = ibv_create_cq(end->context, size, NULL, end->channel, 0);
    end->recv_cq =
        plan->two_cqs ? ibv_create_cq(end->context, size, NULL, end->channel, 0) : end->send_cq;
    require(end->send_cq && end->recv_cq, "create a CQ");
    if (plan->srq)
        end->srq = ibv_create_srq(end->pd, &(struct ibv_srq_init_attr){.attr = {4 * SLOTS, 1}});
    end->qp = ibv_create_qp(end->pd, &(struct ibv_qp_init_attr){
                                         .send_cq = end->send_cq,
                                         .recv_cq = end->recv_cq,
                                         .srq = end->srq,
                                         .cap = {SLOTS, 4 * SLOTS, 1, 1},
                                         .qp_type = plan->type ? plan->type : IBV_QPT_RC,
                                     });
    require(end->qp && plan->srq == !!end->srq, "create a QP");
    struct ibv_qp_attr init = {IBV_QPS_INIT, .qkey = QKEY, .qp_access_flags = RIGHTS,
                               .port_num = PORT};
    int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
               (plan->type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
    require(!ibv_modify_qp(end->qp, &init, mask), "reach INIT");
}

/* Soft-RoCE's first GID is link-local, and its second is the IPv4 address. */
static int gid_index(const struct end *end)
{
    union ibv_gid gid;
    return !end->own.lid && !ibv_query_gid(end->context, PORT, 1, &gid) && gid.global.interface_id;
}

static void end_open(struct end *end)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    require(devices && *devices && (end->context = ibv_open_device(*devices)), "open a device");
    ibv_free_device_list(devices);
    require((end->pd = ibv_alloc_pd(end->context)), "allocate a PD");
    require((end->channel = ibv_create_comp_channel(end->context)), "create a channel");
    require((end->mr = ibv_reg_mr(end->pd, end->memory, MEMORY_BYTES, RIGHTS)), "register");
    make_qp(end);

    struct ibv_port_attr port;
    require(!ibv_query_port(end->context, PORT, &port), "query the port");
    end->own = (struct address){.memory = (uintptr_t)end->memory,
                                .qp_number = end->qp->qp_num,
                                .psn = 1000 + end->qp->qp_num % 1000,
                                .rkey = end->mr->rkey,
                                .lid = port.lid};
    require(!ibv_query_gid(end->context, PORT, gid_index(end), &end->own.gid), "query a GID");
}

static struct ibv_ah_attr path_to_peer(const struct end *end)
{
    struct ibv_ah_attr path = {.port_num = PORT};
    if (end->peer.lid) {
        path.dlid = end->peer.lid + end->plan.address_error;
        return path;
    }
    path.is_global = true;
    path.grh =
        (struct ibv_global_route){end->peer.gid, .sgid_index = gid_index(end), .hop_limit = 1};
    if (end->plan.other_source_gid)
        path.grh.sgid_index = !path.grh.sgid_index;
    errno = EINVAL;
    require(!end->plan.address_error, "use a wrong GID, which might be another host's");
    return path;
}

static void end_connect(struct end *end)
{
    const struct plan *plan = &end->plan;
    require(write(end->socket, &end->own, sizeof end->own) == sizeof end->own &&
                recv(end->socket, &end->peer, sizeof end->peer, MSG_WAITALL) == sizeof end->peer,
            "exchange addresses");
    if (plan->never_connects)
        return;
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = plan->small_mtu ? IBV_MTU_256 : IBV_MTU_1024,
        .rq_psn = end->peer.psn + plan->psn_error,
        .sq_psn = end->own.psn,
        .dest_qp_num = end->peer.qp_number + plan->qp_number_error,
        .ah_attr = path_to_peer(end),
        .max_rd_atomic = 1,
        .max_dest_rd_atomic = 1,
        .min_rnr_timer = 20,
        .timeout = plan->no_timeout ? 0 : 16,
        .retry_cnt = 6,
        .rnr_retry = plan->few_rnr_retries ? 2 : 7,
    };
    int ready = IBV_QP_STATE, sending = IBV_QP_STATE | IBV_QP_SQ_PSN;
    if (plan->type == IBV_QPT_UD)
        require((end->ah = ibv_create_ah(end->pd, &attr.ah_attr)), "create an address handle");
    else
        ready |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    if (!plan->type) {
        ready |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
        sending |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    }
    if (plan->stays_in_init) { /* A bit is missing from the mask, and the error goes unnoticed. */
        require(ibv_modify_qp(end->qp, &attr, ready & ~IBV_QP_RQ_PSN), "fail to reach RTR");
        return;
    }
    require(!ibv_modify_qp(end->qp, &attr, ready), "reach RTR");
    attr.qp_state = IBV_QPS_RTS;
    require(!ibv_modify_qp(end->qp, &attr, sending), "reach RTS");
}

static void end_close(struct end *end)
{
    require(!(end->qp && ibv_destroy_qp(end->qp)) && !(end->ah && ibv_destroy_ah(end->ah)) &&
                !(end->srq && ibv_destroy_srq(end->srq)) &&
                !(end->plan.two_cqs && ibv_destroy_cq(end->recv_cq)) &&
                !ibv_destroy_cq(end->send_cq) && !ibv_destroy_comp_channel(end->channel) &&
                !ibv_dereg_mr(end->mr) && !ibv_dealloc_pd(end->pd) &&
                !ibv_close_device(end->context),
            "close the device");
}

void meet(const struct end *end)
{
    char byte = 0;
    if (send(end->socket, &byte, 1, MSG_NOSIGNAL) == 1)
        while (read(end->socket, &byte, 1) < 0 && errno == EINTR)
            continue;
}

void post_receives(struct end *end, int count, uint32_t length)
{
    struct ibv_sge part = {(uintptr_t)end->memory, length, end->mr->lkey};
    struct ibv_recv_wr request = {.sg_list = &part, .num_sge = 1}, *bad = NULL;
    for (int i = 0; i < count; i++)
        require(!(end->srq ? ibv_post_srq_recv(end->srq, &request, &bad)
                           : ibv_post_recv(end->qp, &request, &bad)),
                "post a receive");
}

int post(struct end *end, enum ibv_wr_opcode opcode, uint32_t length, unsigned flags)
{
    struct ibv_sge part = {(uintptr_t)end->memory, length, end->mr->lkey};
    struct ibv_send_wr *bad = NULL, request = {.sg_list = &part,
                                               .num_sge = 1,
                                               .opcode = opcode,
                                               .send_flags = flags,
                                               .wr.rdma = {end->peer.memory, end->peer.rkey}};
    if (end->ah) {
        request.wr.ud.ah = end->ah;
        request.wr.ud.remote_qpn = end->peer.qp_number + end->plan.qp_number_error;
        request.wr.ud.remote_qkey = QKEY + end->plan.psn_error;
    }
    return ibv_post_send(end->qp, &request, &bad);
}

void send_messages(struct end *end, int count)
{
    for (int i = 0; i < count; i++)
        require(!post(end, IBV_WR_SEND, MESSAGE_BYTES, IBV_SEND_SIGNALED), "post a send");
}

static bool poll_once(struct ibv_cq *cq)
{
    struct ibv_wc wc;
    int count = ibv_poll_cq(cq, 1, &wc);
    if (count < 0 || (count && wc.status != IBV_WC_SUCCESS)) {
        fprintf(stderr, "polling: %s\n", count < 0 ? "failed" : ibv_wc_status_str(wc.status));
        exit(1);
    }
    return count;
}

void complete(struct ibv_cq *cq, int count)
{
    while (count)
        if (poll_once(cq))
            count--;
        else
            usleep(REST_US);
}

static void drain(struct ibv_cq *cq)
{
    for (struct ibv_wc wc; ibv_poll_cq(cq, 1, &wc) > 0;)
        continue;
}

void hang(struct end *end, struct ibv_cq *cq)
{
    /* Long enough for a few retries to run out, and then it loses patience. */
    for (int polls = 0; end->ending == EXIT; polls++) {
        if (polls == 500)
            exit(1);
        if (!poll_once(cq))
            usleep(REST_US);
    }
    while (end->ending == SPIN) {
        drain(cq);
        usleep(REST_US);
    }
    while (end->ending == SLEEP) {
        struct ibv_cq *woken = NULL;
        void *cookie = NULL;
        if (ibv_req_notify_cq(cq, false))
            break;
        drain(cq);
        if (!ibv_get_cq_event(end->channel, &woken, &cookie))
            ibv_ack_cq_events(woken, 1);
    }
    for (;;)
        pause();
}

static void play(struct end *end, void (*part)(struct end *end))
{
    end_connect(end);
    part(end);
    close(end->socket);
    end_close(end);
}

static int tell(const struct story *story, enum ending ending)
{
    static struct end end;
    int sockets[2], status = 0;
    require(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), "make sockets");
    pid_t child = fork();
    require(child >= 0, "fork");
    end = (struct end){child ? story->sending : story->receiving, ending, sockets[!child]};
    close(sockets[!!child]);
    if (!child) {
        prctl(PR_SET_PDEATHSIG, ending == EXIT ? 0 : SIGKILL);
        meet(&end);
        end_open(&end);
        play(&end, story->receiver);
        return 0;
    }
    end_open(&end);
    meet(&end);
    play(&end, story->sender);
    return wait(&status) != child || status;
}

int tell_one_of(const struct story *stories, size_t count, int argc, char **argv)
{
    static const char *const endings[] = {"spin", "sleep", "pause", "exit"};
    for (size_t i = 0; argc > 1 && i < count; i++)
        for (enum ending ending = SPIN; ending <= EXIT; ending++)
            if (!strcmp(argv[1], stories[i].name) &&
                !strcmp(argc > 2 ? argv[2] : "spin", endings[ending]))
                return tell(&stories[i], ending);
    fprintf(stderr, "usage: %s STORY [spin|sleep|pause|exit]\n", argv[0]);
    return 2;
}
