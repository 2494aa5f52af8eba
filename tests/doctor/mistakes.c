/* Small verbs programs, most with one mistake, for the doctor. They know nothing of Weir. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "pair.h"

enum {
    GRH_BYTES = 40,
    ROOM = MESSAGE_BYTES + GRH_BYTES
};

static void sends_four(struct end *end)
{
    meet(end);
    send_messages(end, 4);
    hang(end, end->send_cq);
}

static void sends_four_and_leaves(struct end *end)
{
    meet(end);
    send_messages(end, 4);
    complete(end->send_cq, 4);
}

static void sends_twenty(struct end *end)
{
    meet(end);
    for (int i = 0; i < 20; i++) {
        send_messages(end, 1);
        complete(end->send_cq, 1);
    }
    hang(end, end->send_cq);
}

static void sends_long(struct end *end)
{
    meet(end);
    require(!post(end, IBV_WR_SEND, 4000, IBV_SEND_SIGNALED), "post");
    hang(end, end->send_cq);
}

static void sends_after_a_second_meeting(struct end *end)
{
    meet(end);
    sends_four(end);
}

static void writes_with_immediate(struct end *end)
{
    meet(end);
    for (int i = 0; i < 4; i++)
        require(!post(end, IBV_WR_RDMA_WRITE_WITH_IMM, 8, IBV_SEND_SIGNALED), "post");
    hang(end, end->send_cq);
}

static void writes_with_a_bad_key(struct end *end)
{
    meet(end);
    end->peer.rkey += 0x100;
    require(!post(end, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED), "post");
    hang(end, end->send_cq);
}

static void fills_its_queue(struct end *end, unsigned flags)
{
    meet(end);
    for (int i = 0; i < 4 * SLOTS && !post(end, IBV_WR_RDMA_WRITE, 8, flags); i++)
        continue;
}

static void never_signals(struct end *end)
{
    fills_its_queue(end, 0);
    hang(end, end->send_cq);
}

/* It counts its slots, so no post is ever refused. */
static void signals_too_seldom(struct end *end)
{
    meet(end);
    for (int i = 0; i < SLOTS; i++)
        require(!post(end, IBV_WR_SEND, MESSAGE_BYTES, 0), "post");
    hang(end, end->send_cq);
}

static void polls_the_other_cq(struct end *end)
{
    fills_its_queue(end, IBV_SEND_SIGNALED);
    hang(end, end->recv_cq);
}

static void drops_a_refused_post(struct end *end)
{
    fills_its_queue(end, IBV_SEND_SIGNALED);
    complete(end->send_cq, SLOTS);
    hang(end, end->send_cq);
}

static void forgets_to_signal(struct end *end)
{
    meet(end);
    require(!post(end, IBV_WR_SEND, MESSAGE_BYTES, 0), "post");
    hang(end, end->send_cq);
}

static void overruns_with_sends(struct end *end)
{
    fills_its_queue(end, IBV_SEND_SIGNALED);
    meet(end);
    hang(end, end->recv_cq);
}

static void sends_before_connecting(struct end *end)
{
    meet(end);
    post(end, IBV_WR_SEND, MESSAGE_BYTES, IBV_SEND_SIGNALED);
    hang(end, end->send_cq);
}

static void expects(struct end *end, int count, uint32_t length)
{
    post_receives(end, count, length);
    meet(end);
}

static void receives(struct end *end)
{
    expects(end, 3 * SLOTS, MEMORY_BYTES);
    hang(end, end->recv_cq);
}

static void receives_two(struct end *end)
{
    expects(end, 2, ROOM);
    hang(end, end->recv_cq);
}

static void on_signal(int signal)
{
    (void)signal;
}

static void receives_two_and_tidies_up(struct end *end)
{
    signal(SIGTERM, on_signal);
    expects(end, 2, ROOM);
    pause();
}

static void receives_into_too_little(struct end *end)
{
    expects(end, 4, 8);
    hang(end, end->recv_cq);
}

static void receives_under_a_bad_key(struct end *end)
{
    end->mr->lkey += 0x100;
    expects(end, 4, ROOM);
    end->ending = PAUSE;
    hang(end, end->recv_cq);
}

static void receives_on_the_other_cq(struct end *end)
{
    expects(end, 4, ROOM);
    hang(end, end->send_cq);
}

static void receives_without_polling(struct end *end)
{
    expects(end, 3 * SLOTS, ROOM);
    end->ending = PAUSE;
    hang(end, end->recv_cq);
}

static void arms_only_once(struct end *end)
{
    struct ibv_cq *woken = NULL;
    void *cookie = NULL;
    require(!ibv_req_notify_cq(end->recv_cq, false), "arm");
    expects(end, 4, ROOM);
    while (!ibv_get_cq_event(end->channel, &woken, &cookie)) {
        ibv_ack_cq_events(woken, 1);
        complete(end->recv_cq, 1);
    }
}

static void is_killed(struct end *end)
{
    expects(end, 4, ROOM);
    raise(SIGKILL);
}

static void exits_early(struct end *end)
{
    expects(end, 4, ROOM);
    exit(0);
}

static void destroys_its_qp(struct end *end)
{
    expects(end, 4, ROOM);
    require(!ibv_destroy_qp(end->qp), "destroy the QP");
    meet(end);
    hang(end, end->recv_cq);
}

/* As a debugger would stop it. */
static void is_stopped(struct end *end)
{
    expects(end, 4, ROOM);
    raise(SIGSTOP);
    hang(end, end->recv_cq);
}

static void sends_once_the_peer_has_stopped(struct end *end)
{
    meet(end);
    for (;;) {
        require(!post(end, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED), "post");
        complete(end->send_cq, 1);
        usleep(10000);
    }
}

static void takes_four(struct end *end)
{
    expects(end, 4, ROOM);
    complete(end->recv_cq, 4);
    meet(end);
}

static void takes_four_and_vanishes(struct end *end)
{
    takes_four(end);
    _exit(0);
}

static void takes_four_and_fails(struct end *end)
{
    takes_four(end);
    exit(3);
}

static void takes_four_late(struct end *end)
{
    meet(end);
    meet(end);
    post_receives(end, 4, ROOM);
    complete(end->recv_cq, 4);
    meet(end);
}

static void sends_four_early(struct end *end)
{
    meet(end);
    send_messages(end, 4);
    meet(end);
    complete(end->send_cq, 4);
}

static void leaves_an_unsignalled_tail(struct end *end)
{
    meet(end);
    for (int i = 0; i < 4; i++)
        require(!post(end, IBV_WR_SEND, MESSAGE_BYTES, 0), "post");
    meet(end);
}

static void flushes_at_the_end(struct end *end)
{
    expects(end, SLOTS, ROOM);
    complete(end->recv_cq, 4);
    meet(end);
    require(!ibv_modify_qp(end->qp, &(struct ibv_qp_attr){IBV_QPS_ERR}, IBV_QP_STATE), "flush");
    for (struct ibv_wc wc; ibv_poll_cq(end->recv_cq, 1, &wc) > 0;)
        continue;
}

static const struct story stories[] = {
    {"healthy", sends_four_and_leaves, takes_four},
    {"healthy-ud", sends_four_and_leaves, takes_four, {IBV_QPT_UD}, {IBV_QPT_UD}},
    {"late-receives", sends_four_early, takes_four_late},
    {"unsignalled-tail", leaves_an_unsignalled_tail, takes_four},
    {"flush", sends_four_and_leaves, flushes_at_the_end},
    {"underscore-exit", sends_four_and_leaves, takes_four_and_vanishes},
    {"own-failure", sends_four_and_leaves, takes_four_and_fails},
    {"no-client", receives, receives, {.never_connects = true}, {.never_connects = true}},
    {"idle", receives, receives},

    {"rnr", sends_four, receives_two},
    {"rnr-finite", sends_four, receives_two, {.few_rnr_retries = true}},
    {"rnr-tidy", sends_four, receives_two_and_tidies_up},
    {"rnr-srq", sends_four, receives_two, {0}, {.srq = true}},
    {"rnr-immediate", writes_with_immediate, receives_two},
    {"ud-no-receive", sends_four, receives_two, {IBV_QPT_UD}, {IBV_QPT_UD}},
    {"uc-no-receive", sends_four, receives_two, {IBV_QPT_UC}, {IBV_QPT_UC}},

    {"never-signals", never_signals, receives},
    {"forgets-to-signal", forgets_to_signal, receives},
    {"refused-and-dropped", drops_a_refused_post, receives},
    {"signals-too-seldom", signals_too_seldom, receives},

    {"send-cq-overrun", overruns_with_sends, receives, {.two_cqs = true, .cq_size = 2}},
    {"receive-cq-overrun", sends_twenty, receives_without_polling, {0}, {.cq_size = 4}},

    {"peer-in-init", sends_four, receives, {0}, {.never_connects = true}},
    {"peer-in-init-no-timeout",
     sends_four,
     receives,
     {.no_timeout = true},
     {.stays_in_init = true}},
    {"send-in-init", sends_before_connecting, receives, {.stays_in_init = true}},
    {"wrong-qp-number", sends_four, receives, {.qp_number_error = 7}},
    {"wrong-qp-number-back", sends_four, receives, {0}, {.qp_number_error = 7}},
    {"wrong-address", sends_four, receives, {.address_error = 1}},
    {"wrong-addresses", sends_four, receives, {.address_error = 1}, {.address_error = 1}},
    {"wrong-sgid", sends_four, receives, {.other_source_gid = true}},
    {"wrong-sgids", sends_four, receives, {.other_source_gid = true}, {.other_source_gid = true}},
    {"psn-behind", sends_four, receives, {0}, {.psn_error = -50}},
    {"psn-ahead", sends_four, receives, {0}, {.psn_error = 50}},
    {"mtu", sends_long, receives, {0}, {.small_mtu = true}},
    {"ud-wrong-qkey", sends_four, receives, {IBV_QPT_UD, .psn_error = 1}, {IBV_QPT_UD}},

    {"bad-rkey", writes_with_a_bad_key, receives},
    {"bad-receive-key", sends_four, receives_under_a_bad_key},
    {"short-receive", sends_four, receives_into_too_little},

    {"wrong-cq", sends_four, receives_on_the_other_cq, {0}, {.two_cqs = true}},
    {"send-cq-not-polled", polls_the_other_cq, receives, {.two_cqs = true}},
    {"not-rearmed", sends_four, arms_only_once},

    {"peer-killed", sends_after_a_second_meeting, is_killed},
    {"peer-killed-while-awaited", receives, is_killed},
    {"peer-exits", sends_after_a_second_meeting, exits_early},
    {"peer-exits-while-awaited", receives, exits_early},
    {"peer-destroys-qp", sends_after_a_second_meeting, destroys_its_qp},
    {"peer-stopped", sends_once_the_peer_has_stopped, is_stopped},
};

int main(int argc, char **argv)
{
    return tell_one_of(stories, sizeof stories / sizeof *stories, argc, argv);
}
