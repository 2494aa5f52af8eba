/* One request that is wrong in one way, with a good SEND behind it and two receives waiting. */
#include <stdio.h>

#include "bench.h"

enum flaw {
    BAD_RKEY,
    RANGE,
    REGION_RIGHT,
    REGION_DOMAIN,
    EMPTY_BAD_RKEY,
    QP_RIGHT,
    NO_READ_DEPTH,
    MISALIGNED,
    BAD_LKEY,
    SHORT_RECEIVE,
    RECEIVE_LKEY,
    NO_RECEIVE,
    PEER_INIT,
    PEER_ERR,
    RETRY_7,
    BAD_QKEY,
    OWN_QKEY,
    OVERSIZE,
    OPCODE
};

/* What both devices are sure to give, and so is worth waiting for. */
enum {
    SENDER_FAILS = 1,
    RECEIVER_FAILS = 2, /* Both receives complete. */
    ONE_ARRIVES = 4,
    BOTH_FAIL = SENDER_FAILS | RECEIVER_FAILS,
    UNSURE = 8 /* One device or the other gives less. */
};

#define ROW(flaw, type, opcode, outcome)                                  \
    {                                                                     \
#flaw "/" #opcode, flaw, IBV_QPT_##type, IBV_WR_##opcode, outcome \
    }
static const struct mistake {
    const char *name;
    enum flaw flaw;
    enum ibv_qp_type type;
    enum ibv_wr_opcode opcode;
    unsigned outcome;
} mistakes[] = {
    ROW(BAD_RKEY, RC, RDMA_WRITE, BOTH_FAIL),
    ROW(BAD_RKEY, RC, RDMA_WRITE_WITH_IMM, BOTH_FAIL),
    ROW(BAD_RKEY, RC, RDMA_READ, BOTH_FAIL),
    ROW(BAD_RKEY, RC, ATOMIC_CMP_AND_SWP, BOTH_FAIL),
    ROW(RANGE, RC, RDMA_WRITE, BOTH_FAIL),
    ROW(RANGE, RC, RDMA_READ, BOTH_FAIL),
    ROW(REGION_RIGHT, RC, RDMA_WRITE, BOTH_FAIL),
    ROW(REGION_RIGHT, RC, RDMA_READ, BOTH_FAIL),
    ROW(REGION_RIGHT, RC, ATOMIC_FETCH_AND_ADD, BOTH_FAIL),
    ROW(REGION_DOMAIN, RC, RDMA_WRITE, BOTH_FAIL),
    ROW(EMPTY_BAD_RKEY, RC, RDMA_WRITE, ONE_ARRIVES),
    ROW(EMPTY_BAD_RKEY, RC, RDMA_READ, ONE_ARRIVES),
    ROW(QP_RIGHT, RC, RDMA_WRITE, BOTH_FAIL),
    ROW(QP_RIGHT, RC, RDMA_READ, BOTH_FAIL),
    ROW(NO_READ_DEPTH, RC, RDMA_READ, BOTH_FAIL),
    ROW(MISALIGNED, RC, ATOMIC_FETCH_AND_ADD, UNSURE),
    ROW(BAD_LKEY, RC, SEND, SENDER_FAILS),
    ROW(BAD_LKEY, RC, RDMA_WRITE, SENDER_FAILS),
    ROW(BAD_LKEY, RC, RDMA_READ, SENDER_FAILS),
    ROW(SHORT_RECEIVE, RC, SEND, BOTH_FAIL),
    ROW(RECEIVE_LKEY, RC, SEND, BOTH_FAIL),
    ROW(NO_RECEIVE, RC, SEND, SENDER_FAILS),
    ROW(NO_RECEIVE, RC, RDMA_WRITE_WITH_IMM, SENDER_FAILS),
    ROW(PEER_INIT, RC, SEND, SENDER_FAILS),
    ROW(PEER_ERR, RC, RDMA_READ, BOTH_FAIL),
    ROW(RETRY_7, RC, SEND, UNSURE),
    ROW(BAD_RKEY, UC, RDMA_WRITE, ONE_ARRIVES),
    ROW(BAD_RKEY, UC, RDMA_WRITE_WITH_IMM, ONE_ARRIVES),
    ROW(QP_RIGHT, UC, RDMA_WRITE, ONE_ARRIVES),
    ROW(BAD_LKEY, UC, SEND, SENDER_FAILS),
    ROW(SHORT_RECEIVE, UC, SEND, RECEIVER_FAILS),
    ROW(RECEIVE_LKEY, UC, SEND, RECEIVER_FAILS),
    ROW(NO_RECEIVE, UC, SEND, 0),
    ROW(PEER_INIT, UC, SEND, 0),
    ROW(OPCODE, UC, RDMA_READ, UNSURE),
    ROW(BAD_QKEY, UD, SEND, ONE_ARRIVES),
    ROW(OWN_QKEY, UD, SEND, UNSURE),
    ROW(BAD_LKEY, UD, SEND, SENDER_FAILS),
    ROW(SHORT_RECEIVE, UD, SEND, RECEIVER_FAILS),
    ROW(RECEIVE_LKEY, UD, SEND, RECEIVER_FAILS),
    ROW(NO_RECEIVE, UD, SEND, 0),
    ROW(OVERSIZE, UD, SEND, UNSURE),
};

static void spoil_connection(struct bench *bench, enum flaw flaw)
{
    bool peer_absent = flaw == PEER_INIT || flaw == PEER_ERR || flaw == RETRY_7;
    if (flaw == QP_RIGHT)
        bench->b.attr.qp_access_flags = 0;
    if (flaw == NO_READ_DEPTH)
        bench->b.attr.max_dest_rd_atomic = 0;
    if (flaw == NO_RECEIVE)
        bench->a.attr.rnr_retry = draw(7);
    if (peer_absent) {
        bench->a.attr.timeout = 8;
        bench->a.attr.retry_cnt = flaw == RETRY_7 ? 7 : draw(7);
    }
    end_raise(&bench->a, IBV_QPS_RTS);
    end_raise(&bench->b, peer_absent ? IBV_QPS_INIT : IBV_QPS_RTS);
}

static void spoil_receives(struct bench *bench, enum flaw flaw, uint32_t length)
{
    struct ibv_sge first = end_slot(&bench->b, 0, SLOT), second = end_slot(&bench->b, 1, SLOT);
    if (flaw == SHORT_RECEIVE)
        first.length = length - 1 + (bench->type == IBV_QPT_UD ? GRH : 0);
    if (flaw == RECEIVE_LKEY)
        first.lkey ^= 0x55;
    if (flaw != NO_RECEIVE)
        MUST(!end_receive(&bench->b, 0, &first, 1) && !end_receive(&bench->b, 1, &second, 1));
    if (flaw == PEER_ERR)
        MUST(!end_move(&bench->b, IBV_QPS_ERR, 0));
}

static void spoil_request(struct bench *bench, enum flaw flaw, struct ibv_send_wr *wr)
{
    bool atomic = wr->opcode >= IBV_WR_ATOMIC_CMP_AND_SWP;
    uint32_t *rkey = atomic ? &wr->wr.atomic.rkey : &wr->wr.rdma.rkey;
    if (flaw == REGION_RIGHT || flaw == REGION_DOMAIN) {
        MUST(bench->extra =
                 flaw == REGION_RIGHT
                     ? ibv_reg_mr(bench->pd, bench->b.memory, BYTES, IBV_ACCESS_LOCAL_WRITE)
                     : ibv_reg_mr(bench->other_pd, bench->b.memory, BYTES, RIGHTS));
        *rkey = bench->extra->rkey;
    }
    if (flaw == BAD_RKEY || flaw == EMPTY_BAD_RKEY)
        *rkey ^= 0x55;
    if (flaw == EMPTY_BAD_RKEY)
        wr->num_sge = 0;
    if (flaw == RANGE)
        wr->wr.rdma.remote_addr += BYTES - wr->sg_list->length + 1;
    if (flaw == MISALIGNED)
        wr->wr.atomic.remote_addr += 1 + draw(7);
    if (flaw == BAD_LKEY)
        wr->sg_list->lkey ^= 0x55;
    if (flaw == BAD_QKEY || flaw == OWN_QKEY)
        wr->wr.ud.remote_qkey = flaw == BAD_QKEY ? QKEY + 1 : UINT32_C(0x80000000);
    if (flaw == OVERSIZE)
        wr->sg_list->length = 4096 + 1;
}

static void tell(const struct mistake *mistake)
{
    struct bench bench = bench_open(mistake->name, mistake->type, false);
    struct request wrong, right;
    uint32_t length = mistake->flaw == OWN_QKEY ? 8 : 2 + draw(MTU - 1);
    spoil_connection(&bench, mistake->flaw);
    spoil_receives(&bench, mistake->flaw, length);
    request_fill(&wrong, &bench, mistake->opcode, 0, length);
    request_fill(&right, &bench, IBV_WR_SEND, 1, 8);
    spoil_request(&bench, mistake->flaw, &wrong.wr);
    wrong.wr.next = &right.wr;
    /* Whether a SEND overtakes the failure of a READ before it is a race. */
    if (mistake->type == IBV_QPT_RC)
        right.wr.send_flags |= IBV_SEND_FENCE;
    unsigned outcome = mistake->outcome;
    int patience = outcome & UNSURE ? BRIEF : PATIENT;
    say("post", "%s", errno_name(request_post(&bench, &wrong)));
    say_completions("sends", &bench, bench.a.send_cq, 2, patience);
    say_completions("receives", &bench, bench.b.recv_cq,
                    outcome & (RECEIVER_FAILS | UNSURE) ? 2 : !!(outcome & ONE_ARRIVES), patience);
    say_state("sender", &bench.a, outcome & SENDER_FAILS);
    say_state("receiver", &bench.b, outcome & RECEIVER_FAILS);
    say_events(&bench, 0);
    bench_close(&bench);
}

void tell_mistakes(void)
{
    for (size_t i = 0; i < LENGTH(mistakes); i++)
        tell(&mistakes[i]);
}
