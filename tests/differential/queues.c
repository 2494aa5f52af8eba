/* Queues that are full, flushed, shared, drained or not ready. */
#include <stdio.h>
#include <unistd.h>

#include "bench.h"

static int send_one(const struct bench *bench, enum ibv_wr_opcode opcode, uint32_t id,
                    unsigned flags)
{
    struct request request;
    request_fill(&request, bench, opcode, id, 8);
    request.wr.send_flags = flags;
    return request_post(bench, &request);
}

static int receive_one(const struct end *end, uint32_t id)
{
    struct ibv_sge sge = end_slot(end, id, SLOT);
    return end_receive(end, id, &sge, 1);
}

static void say_arrival(const struct bench *bench, int count)
{
    say_completions("sends", bench, bench->a.send_cq, count, PATIENT);
    say_completions("receives", bench, bench->b.recv_cq, count, PATIENT);
}

static void posts_too_early(struct bench *bench)
{
    say("receive-in-RESET", "%s", errno_name(receive_one(&bench->a, 0)));
    end_raise(&bench->a, draw(IBV_QPS_RTS));
    say("send-before-RTS", "%s", errno_name(send_one(bench, IBV_WR_SEND, 0, IBV_SEND_SIGNALED)));
}

static void posts_too_big(struct bench *bench)
{
    struct request request;
    bench_connect(bench);
    request_fill(&request, bench, IBV_WR_SEND, 0, INLINE + 1);
    request.wr.send_flags |= IBV_SEND_INLINE;
    say("inline", "%s", errno_name(request_post(bench, &request)));
    request.wr.send_flags = 0;
    request.wr.num_sge = SGES + 1;
    say("send-sges", "%s", errno_name(request_post(bench, &request)));
    say("receive-sges", "%s", errno_name(end_receive(&bench->b, 0, request.sge, SGES + 1)));
}

/* The sends wait on RNR until there are receives, and then all arrive. */
static void full_queues(struct bench *bench)
{
    uint32_t posted = 0;
    int code;
    bench_connect(bench);
    while (!(code = send_one(bench, IBV_WR_SEND, posted, IBV_SEND_SIGNALED)))
        posted++;
    say("send-queue", "%u %s", posted, errno_name(code));
    say_completions("waiting", bench, bench->a.send_cq, 1, 5);
    for (uint32_t id = 0; id < posted; id++)
        MUST(!receive_one(&bench->b, id));
    say_arrival(bench, posted);
    for (posted = 0; !(code = receive_one(&bench->b, posted));)
        posted++;
    say("receive-queue", "%u %s", posted, errno_name(code));
}

/* Each send has arrived before the next is posted. */
static void fill_unseen(struct bench *bench, unsigned flags)
{
    uint32_t posted = 0;
    bench_connect(bench);
    for (; posted < 2 * DEPTH && !receive_one(&bench->b, 0) &&
           !send_one(bench, IBV_WR_SEND, 0, flags);
         posted++)
        for (struct ibv_wc wc; !ibv_poll_cq(bench->b.recv_cq, 1, &wc);)
            usleep(1000);
    say("send-queue", "%s",
        posted == DEPTH  ? "fills"
        : posted > DEPTH ? "never fills"
                         : "fills early");
}

static void unsignalled(struct bench *bench)
{
    fill_unseen(bench, 0);
}

static void unpolled(struct bench *bench)
{
    fill_unseen(bench, IBV_SEND_SIGNALED);
}

/* Unsignalled requests are reported too. */
static void flush(struct bench *bench)
{
    uint32_t count = 1 + draw(DEPTH - 1);
    bench_connect(bench);
    for (uint32_t id = 0; id < count; id++)
        MUST(!send_one(bench, IBV_WR_SEND, id, draw(2) ? IBV_SEND_SIGNALED : 0) &&
             !receive_one(&bench->a, id));
    MUST(!end_move(&bench->a, IBV_QPS_ERR, 0));
    say_completions("sends", bench, bench->a.send_cq, count, PATIENT);
    say_completions("receives", bench, bench->a.recv_cq, count, PATIENT);
    say("late-send", "%s", errno_name(send_one(bench, IBV_WR_SEND, DEPTH, 0)));
    say_completions("late-sends", bench, bench->a.send_cq, 1, PATIENT);
    say("late-receive", "%s", errno_name(receive_one(&bench->a, DEPTH)));
    say_completions("late-receives", bench, bench->a.recv_cq, 1, BRIEF);
}

static void reset_and_reuse(struct bench *bench)
{
    bench_connect(bench);
    MUST(!receive_one(&bench->b, 0) && !send_one(bench, IBV_WR_SEND, 0, IBV_SEND_SIGNALED));
    say_arrival(bench, 1);
    MUST(!end_move(&bench->a, IBV_QPS_RESET, 0) && !end_move(&bench->b, IBV_QPS_RESET, 0));
    bench_connect(bench);
    MUST(!receive_one(&bench->b, 1) && !send_one(bench, IBV_WR_SEND, 1, IBV_SEND_SIGNALED));
    say_arrival(bench, 1);
}

static void shared_queue(struct bench *bench)
{
    struct ibv_srq_attr attr = {.srq_limit = 2 + draw(3)};
    bench_connect(bench);
    for (uint32_t id = 0; id < attr.srq_limit + 1; id++)
        MUST(!receive_one(&bench->b, id));
    say("arm", "%s", errno_name(ibv_modify_srq(bench->b.srq, &attr, IBV_SRQ_LIMIT)));
    for (uint32_t id = 0; id < 3; id++) {
        MUST(!send_one(bench, IBV_WR_SEND, id, IBV_SEND_SIGNALED));
        say_arrival(bench, 1);
        say_events(bench, id == 1 ? PATIENT : 0);
        MUST(!ibv_query_srq(bench->b.srq, &attr));
        say("limit", "%u", attr.srq_limit);
    }
}

static void shared_queue_error(struct bench *bench)
{
    bench_connect(bench);
    MUST(!receive_one(&bench->b, 0) && !end_move(&bench->b, IBV_QPS_ERR, 0));
    say_events(bench, BRIEF);
    say_completions("receives", bench, bench->b.recv_cq, 0, 0);
    say("destroy-srq", "%s", errno_name(ibv_destroy_srq(bench->b.srq)));
    say("destroy-cq", "%s", errno_name(ibv_destroy_cq(bench->b.recv_cq)));
    say("destroy-pd", "%s", errno_name(ibv_dealloc_pd(bench->pd)));
}

static void overrun(struct bench *bench)
{
    struct ibv_wc wc;
    bench_connect(bench);
    for (int sent = 0; sent <= bench->b.recv_cq->cqe; sent++) {
        MUST(!receive_one(&bench->b, 0) && !send_one(bench, IBV_WR_SEND, 0, IBV_SEND_SIGNALED));
        for (int patience = sent < bench->b.recv_cq->cqe ? PATIENT : 0;
             patience-- > 0 && !ibv_poll_cq(bench->a.send_cq, 1, &wc);)
            usleep(1000);
    }
    say_state("receiver", &bench->b, true);
    say_events(bench, PATIENT);
    say("poll", "%s", ibv_poll_cq(bench->b.recv_cq, 1, &wc) < 0 ? "fails" : "works");
}

static void drain(struct bench *bench)
{
    bench_connect(bench);
    MUST(!receive_one(&bench->b, 0) && !end_move(&bench->a, IBV_QPS_SQD, 0));
    say("post", "%s", errno_name(send_one(bench, IBV_WR_SEND, 0, IBV_SEND_SIGNALED)));
    say_completions("waiting", bench, bench->a.send_cq, 1, 5);
    MUST(!end_move(&bench->a, IBV_QPS_RTS, 0) && !receive_one(&bench->b, 1));
    MUST(!send_one(bench, IBV_WR_SEND, 1, IBV_SEND_SIGNALED));
    say_arrival(bench, 2);
}

static void receiver_in_rtr(struct bench *bench)
{
    end_raise(&bench->a, IBV_QPS_RTS);
    end_raise(&bench->b, IBV_QPS_RTR);
    MUST(!receive_one(&bench->b, 0) && !send_one(bench, IBV_WR_SEND, 0, IBV_SEND_SIGNALED));
    say_arrival(bench, 1);
    say_events(bench, 0);
}

static void bad_addresses(struct bench *bench)
{
    struct ibv_ah_attr *address = &bench->a.attr.ah_attr, good = *address;
    int mask = required_mask(bench->type, IBV_QPS_RTR);
    end_raise(&bench->a, IBV_QPS_INIT);
    address->is_global = 0;
    say("no-grh", "%s", errno_name(end_move(&bench->a, IBV_QPS_RTR, mask)));
    *address = good;
    address->port_num = 0;
    say("port-0", "%s", errno_name(end_move(&bench->a, IBV_QPS_RTR, mask)));
    *address = good;
    address->grh.sgid_index = 200;
    say("empty-gid", "%s", end_move(&bench->a, IBV_QPS_RTR, mask) ? "refused" : "ok");
    say_state("state", &bench->a, false);
}

void tell_queues(void)
{
#define ROW(story, type, srq)              \
    {                                      \
#story, story, IBV_QPT_##type, srq \
    }
    static const struct {
        const char *name;
        void (*tell)(struct bench *bench);
        enum ibv_qp_type type;
        bool srq;
    } stories[] = {
        ROW(posts_too_early, RC, false), ROW(posts_too_early, UD, false),
        ROW(posts_too_big, RC, false),   ROW(full_queues, RC, false),
        ROW(full_queues, RC, true),      ROW(unsignalled, RC, false),
        ROW(unsignalled, UD, false),     ROW(unpolled, RC, false),
        ROW(flush, RC, false),           ROW(reset_and_reuse, RC, false),
        ROW(reset_and_reuse, UC, false), ROW(shared_queue, RC, true),
        ROW(shared_queue, UD, true),     ROW(shared_queue_error, RC, true),
        ROW(overrun, RC, false),         ROW(drain, RC, false),
        ROW(receiver_in_rtr, RC, false), ROW(bad_addresses, RC, false),
    };
    for (size_t i = 0; i < LENGTH(stories); i++) {
        struct bench bench = bench_open(stories[i].name, stories[i].type, stories[i].srq);
        stories[i].tell(&bench);
        bench_close(&bench);
    }
}
