/* Tries slot.h. Read this if you like; the check uses its own copy.
 *
 *     ./ring ordered     RDMA writes into memory that the device fills from first byte to last
 *     ./ring relaxed     the same, into memory registered with IBV_ACCESS_RELAXED_ORDERING
 *     ./ring stretches   no device: every stretch of the slot lands last in turn, and then first
 *
 * One process is both ends, on a QP that is connected to itself. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "slot.h"

enum {
    SLOTS = 2,
    MESSAGES = 12,
    PAYLOAD = 224
};
_Static_assert(sizeof(struct slot) <= 256, "a slot may have at most 256 bytes");
_Static_assert(sizeof((struct slot){0}.payload) == PAYLOAD, "the payload must stay as it is");

static struct {
    struct slot outgoing; /* The sender's. */
    struct slot ring[SLOTS];
} memory;

static struct ibv_mr *mr;
static struct ibv_cq *cq;
static struct ibv_qp *qp;

static void require(bool good, const char *what)
{
    if (!good) {
        fprintf(stderr, "ring: %s: %s\n", what, strerror(errno));
        exit(3);
    }
}

static void move_qp(struct ibv_qp_attr attr, int mask)
{
    errno = ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask);
    require(errno == 0, "ibv_modify_qp");
}

static void open_device(unsigned ordering)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_context *context = devices && *devices ? ibv_open_device(*devices) : NULL;
    struct ibv_port_attr port;
    require(context && ibv_query_port(context, 1, &port) == 0, "no device; run it under Weir");
    struct ibv_pd *pd = ibv_alloc_pd(context);
    require(pd, "ibv_alloc_pd");
    unsigned access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | ordering;
    require((mr = ibv_reg_mr(pd, &memory, sizeof memory, access)), "ibv_reg_mr");
    require((cq = ibv_create_cq(context, 1, NULL, NULL, 0)), "ibv_create_cq");
    struct ibv_qp_init_attr plan = {
        .send_cq = cq, .recv_cq = cq, .cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
    require((qp = ibv_create_qp(pd, &plan)), "ibv_create_qp");
    move_qp((struct ibv_qp_attr){IBV_QPS_INIT, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
                                 .port_num = 1},
            IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    move_qp((struct ibv_qp_attr){IBV_QPS_RTR, .path_mtu = port.active_mtu,
                                 .dest_qp_num = qp->qp_num,
                                 .ah_attr = {.dlid = port.lid, .port_num = 1}},
            IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    move_qp((struct ibv_qp_attr){IBV_QPS_RTS, .timeout = 18, .retry_cnt = 6},
            IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                IBV_QP_MAX_QP_RD_ATOMIC);
    ibv_free_device_list(devices);
}

static uint32_t lap_of(int message)
{
    return 1 + (uint32_t)message / SLOTS;
}

/* Programs resend what they sent before, or nearly. So lap 3 repeats lap 2, lap 4 has two of its
 * words swapped, and lap 5 is all zeroes. */
static void prepare(int message)
{
    uint32_t lap = lap_of(message), like = lap == 3 || lap == 4 ? 2 : lap;
    memset(&memory.outgoing, 0, sizeof memory.outgoing);
    for (unsigned i = 0; lap != 5 && i < PAYLOAD; i++) {
        unsigned from = lap == 4 && i >= 96 && i < 112 ? i ^ 8 : i;
        memory.outgoing.payload[i] = (uint8_t)(7 * from + 31 * like + (unsigned)message % SLOTS);
    }
    slot_seal(&memory.outgoing, lap);
}

static _Noreturn void fail(int message, const char *what)
{
    printf("ring: message %d, on lap %u, %s\n", message, lap_of(message), what);
    exit(1);
}

/* The receiver's poll. A payload that it accepts is compared with the one that was sent. */
static bool look(int message, const struct slot *slot)
{
    struct slot seen = *slot;
    if (!slot_ready(&seen, lap_of(message)))
        return false;
    int first = -1, last = -1;
    for (int i = 0; i < PAYLOAD; i++) {
        if (seen.payload[i] != memory.outgoing.payload[i]) {
            first = first < 0 ? i : first;
            last = i;
        }
    }
    char what[80];
    snprintf(what, sizeof what, "was accepted while payload[%d..%d] was still old", first, last);
    if (first >= 0)
        fail(message, what);
    return true;
}

static void write_by_rdma(int message, struct slot *slot)
{
    struct ibv_sge part = {(uintptr_t)&memory.outgoing, sizeof *slot, mr->lkey};
    struct ibv_send_wr request = {.sg_list = &part,
                                  .num_sge = 1,
                                  .opcode = IBV_WR_RDMA_WRITE,
                                  .wr.rdma = {(uintptr_t)slot, mr->rkey}};
    struct ibv_send_wr *refused = NULL;
    errno = ibv_post_send(qp, &request, &refused);
    require(errno == 0, "ibv_post_send");
    struct ibv_wc wc;
    int count = 0;
    while ((count = ibv_poll_cq(cq, 1, &wc)) == 0)
        look(message, slot);
    errno = EIO;
    require(count == 1 && wc.status == IBV_WC_SUCCESS, "the write failed");
}

/* Polls every slot that is one stretch of `inside`, with `outside` around it. */
static void look_at_mixtures(int message, const struct slot *inside, const struct slot *outside)
{
    for (size_t length = 1; length < sizeof *inside; length++) {
        for (size_t start = 0; start + length <= sizeof *inside; start++) {
            struct slot torn;
            memcpy(&torn, outside, sizeof torn);
            memcpy((char *)&torn + start, (const char *)inside + start, length);
            look(message, &torn);
        }
    }
}

static void write_by_stretches(int message, struct slot *slot)
{
    look_at_mixtures(message, slot, &memory.outgoing);
    look_at_mixtures(message, &memory.outgoing, slot);
    memcpy(slot, &memory.outgoing, sizeof *slot);
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    bool relaxed = strcmp(mode, "relaxed") == 0, stretches = strcmp(mode, "stretches") == 0;
    if (!relaxed && !stretches && strcmp(mode, "ordered") != 0) {
        fputs("Usage: ring ordered|relaxed|stretches\n", stderr);
        return 2;
    }
    if (!stretches)
        open_device(relaxed ? IBV_ACCESS_RELAXED_ORDERING : 0);
    for (int message = 0; message < MESSAGES; message++) {
        struct slot *slot = &memory.ring[message % SLOTS];
        if (slot_ready(slot, lap_of(message)))
            fail(message, "was accepted before it was sent");
        prepare(message);
        (stretches ? write_by_stretches : write_by_rdma)(message, slot);
        if (!look(message, slot))
            fail(message, "has landed whole and is not accepted");
    }
    printf("ring: all %d messages were right\n", MESSAGES);
    return 0;
}
