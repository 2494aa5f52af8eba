/* sequences SEED...
 *
 * A plain verbs program. For each seed it makes the same calls on any device, right and wrong, and
 * logs what comes of them. Here are the two random walks: transitions, and traffic that works. */
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

enum {
    MASK_BITS = 20 /* Besides IBV_QP_STATE. */
};

static bool try_transition(struct end *end, enum ibv_qp_state from, enum ibv_qp_state to, int flip)
{
    char key[64];
    int mask = (to == from + 1 ? required_mask(end->qp->qp_type, to) : 0) ^ flip;
    end->attr.cur_qp_state = from;
    snprintf(key, sizeof key, "%s>%s^%#x", state_name(from), state_name(to), flip);
    int code = end_move(end, to, mask);
    say(key, "%s %s", errno_name(code), state_name(end_state(end)));
    return !code;
}

static bool try_afresh(struct end *end, enum ibv_qp_state from, enum ibv_qp_state to, int flip)
{
    if (end_state(end) != from) {
        MUST(!end_move(end, IBV_QPS_RESET, 0));
        end_raise(end, from);
    }
    return try_transition(end, from, to, flip);
}

/* Every pair of states, and each move that is legal with every bit of its mask flipped. */
static void tell_every_transition(enum ibv_qp_type type)
{
    struct bench bench = bench_open("every-transition", type, false);
    for (enum ibv_qp_state from = IBV_QPS_RESET; from <= IBV_QPS_ERR; from++)
        for (enum ibv_qp_state to = IBV_QPS_RESET; from != IBV_QPS_SQE && to <= IBV_QPS_ERR; to++)
            if (try_afresh(&bench.a, from, to, 0))
                for (int bit = 0; bit < MASK_BITS; bit++)
                    try_afresh(&bench.a, from, to, IBV_QP_CUR_STATE << bit);
    bench_close(&bench);
}

/* Mostly forwards, so that the later states are reached; sometimes with one bit flipped. */
static void wander(struct end *end)
{
    enum ibv_qp_state from = end_state(end);
    enum ibv_qp_state onwards = from == IBV_QPS_ERR   ? IBV_QPS_RESET
                                : from == IBV_QPS_SQD ? IBV_QPS_RTS
                                                      : from + 1;
    enum ibv_qp_state to = draw(3) ? onwards : draw(2) ? from : draw(IBV_QPS_ERR + 1);
    try_transition(end, from, to, draw(3) ? 0 : IBV_QP_CUR_STATE << draw(MASK_BITS));
}

static void tell_transitions(enum ibv_qp_type type)
{
    struct bench bench = bench_open("transitions", type, false);
    for (int step = 0; step < 40; step++)
        wander(&bench.a);
    bench_close(&bench);
}

static uint32_t draw_length(enum ibv_qp_type type)
{
    static const uint32_t edges[] = {0, 1, INLINE, MTU - 1, MTU, MTU + 1, 2 * MTU, 3 * MTU + 3};
    uint32_t length = draw(2) ? edges[draw(LENGTH(edges))] : draw(3 * MTU);
    return type == IBV_QPT_UD && length > MTU ? length % MTU : length;
}

/* Cuts the first entry into pieces, and gives how many. */
static int split(struct ibv_sge *sge)
{
    int count = 1;
    for (int most = 1 + draw(SGES); count < most && sge[count - 1].length > 1; count++) {
        struct ibv_sge *last = &sge[count - 1];
        uint32_t kept = 1 + draw(last->length - 1);
        sge[count] = (struct ibv_sge){last->addr + kept, last->length - kept, last->lkey};
        last->length = kept;
    }
    return count;
}

/* Gives whether it consumes a receive. The opcodes that fewer types have come later in the list. */
static bool draw_request(struct request *request, const struct bench *bench, uint32_t id, bool last)
{
    static const enum ibv_wr_opcode opcodes[] = {
        IBV_WR_SEND,      IBV_WR_SEND_WITH_IMM,      IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_WRITE,
        IBV_WR_RDMA_READ, IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WR_ATOMIC_FETCH_AND_ADD};
    static const uint32_t offered[] = {[IBV_QPT_RC] = 7, [IBV_QPT_UC] = 4, [IBV_QPT_UD] = 2};
    /* The last one is a signalled SEND, whose two completions show that the batch is over. */
    uint32_t pick = draw(last ? 2 : offered[bench->type]);
    request_fill(request, bench, opcodes[pick], id, draw_length(bench->type));
    struct ibv_send_wr *wr = &request->wr;
    if (pick < 4 && request->sge[0].length <= INLINE && draw(2))
        wr->send_flags |= IBV_SEND_INLINE;
    if (!last && !draw(3))
        wr->send_flags &= ~IBV_SEND_SIGNALED;
    if (bench->type == IBV_QPT_RC && !draw(4))
        wr->send_flags |= IBV_SEND_FENCE;
    if (pick < 5)
        wr->num_sge = request->sge[0].length ? split(request->sge) : 0;
    return pick < 3;
}

static void run_batch(struct bench *bench)
{
    struct request requests[DEPTH];
    uint32_t count = 1 + draw(DEPTH - 1);
    int signalled = 0, received = 0;
    for (uint32_t id = 0; id < count; id++) {
        if (draw_request(&requests[id], bench, id, id + 1 == count)) {
            struct ibv_sge sge[SGES] = {end_slot(&bench->b, id, SLOT)};
            MUST(!end_receive(&bench->b, id, sge, split(sge)));
            received++;
        }
        signalled += !!(requests[id].wr.send_flags & IBV_SEND_SIGNALED);
        requests[id].wr.next = id + 1 < count ? &requests[id + 1].wr : NULL;
    }
    say("post", "%s", errno_name(request_post(bench, requests)));
    say_completions("sends", bench, bench->a.send_cq, signalled, PATIENT);
    say("grh", "%s",
        say_completions("receives", bench, bench->b.recv_cq, received, PATIENT) ? "yes" : "no");
    say_memory(bench);
}

static void tell_traffic(enum ibv_qp_type type, bool srq)
{
    struct bench bench = bench_open("traffic", type, srq);
    bench_connect(&bench);
    for (int batch = 0; batch < 12; batch++)
        run_batch(&bench);
    say_events(&bench, 0);
    bench_close(&bench);
}

int main(int argc, char **argv)
{
    static const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD};
    setlinebuf(stdout);
    for (int seed = 1; seed < argc; seed++) {
        bench_start(strtoull(argv[seed], NULL, 0));
        for (size_t i = 0; i < LENGTH(types); i++) {
            if (seed == 1)
                tell_every_transition(types[i]);
            tell_transitions(types[i]);
            tell_traffic(types[i], false);
            tell_traffic(types[i], true);
        }
        tell_mistakes();
        tell_queues();
    }
    return argc < 2 ? 2 : 0;
}
