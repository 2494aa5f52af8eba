/* From closed to connected, over a channel that loses, repeats and delays. */
#include "support/script.h"
#include "support/story.h"

static void expect_connected_and_working(void)
{
    unsigned before = cast[0].heard + cast[1].heard;
    EXPECT_STATE(0, 1, "connected");
    EXPECT_STATE(1, 0, "connected");
    script_send(0, 1, 1, 8);
    script_send(1, 0, 1, 8);
    script_settle();
    EXPECT_EQUAL(cast[0].heard + cast[1].heard, before + 2);
}

static void test_first_use_connects(void)
{
    script_open(2, "");
    script_send(0, 1, 3, 8);
    script_settle();
    EXPECT("0 endpoint 1: closed -> connecting on first-use");
    EXPECT("0 greets 1: request");
    EXPECT("0 parks for 1: connection");
    EXPECT("1 endpoint 0: closed -> connect-ack on request");
    EXPECT("1 greets 0: reply");
    EXPECT("0 endpoint 1: connecting -> waiting-ack on reply");
    EXPECT("0 greets 1: confirm");
    EXPECT("1 endpoint 0: connect-ack -> connected on confirm");
    EXPECT("1 greets 0: ack");
    EXPECT("0 endpoint 1: waiting-ack -> connected on ack");
    EXPECT_COUNT(3, "0 posts to 1: active*");
    EXPECT_EQUAL(cast[1].heard, 3);
    script_close();
}

static void test_lower_rank_wins_a_crossing(void)
{
    script_open(2, "");
    script_send(0, 1, 2, 8);
    script_send(1, 0, 2, 8);
    script_settle();
    EXPECT_NO("0 greets 1: reply");
    EXPECT("1 endpoint 0: connecting -> connect-ack on request");
    EXPECT_EQUAL(cast[0].heard + cast[1].heard, 4);

    /* The request that lost is no restart, however late it comes. */
    story_skip();
    script_deliver(0, &cast[1].greeted[WEIR_GREETING_REQUEST]);
    script_settle();
    EXPECT_NO("*");
    expect_connected_and_working();
    script_close();
}

static const struct {
    int from;
    enum weir_greeting_type type;
    const char *asker_is, *answerer_is; /* If this one never comes. */
} steps[] = {
    {0, WEIR_GREETING_REQUEST, "connecting", "closed"},
    {1, WEIR_GREETING_REPLY, "connecting", "connect-ack"},
    {0, WEIR_GREETING_CONFIRM, "waiting-ack", "connect-ack"},
    {1, WEIR_GREETING_ACK, "waiting-ack", "connected"},
};

static void stop_before(size_t step)
{
    script_open(3, "connect_timeout=10s");
    cast[steps[step].from].loses = 1U << steps[step].type;
    script_send(0, 1, 1, 8);
    script_settle();
    EXPECT_STATE(0, 1, steps[step].asker_is);
    EXPECT_STATE(1, 0, steps[step].answerer_is);
    story_skip();
}

static void test_each_greeting_may_be_lost(void)
{
    for (size_t step = 0; step < WEIR_LEN(steps); step++) {
        stop_before(step);
        cast[steps[step].from].loses = 0;
        script_pass(50 * WEIR_MS);
        EXPECT_EQUAL(cast[1].heard, 1);
        expect_connected_and_working();
        script_close();
    }
}

static void repeat_every_greeting(const struct script_rank *before)
{
    for (size_t step = 0; step < WEIR_LEN(steps); step++) {
        int from = steps[step].from;
        if (before[from].greeted[steps[step].type].length)
            script_deliver(1 - from, &before[from].greeted[steps[step].type]);
    }
    script_settle();
}

static void test_each_greeting_may_be_repeated_at_each_step(void)
{
    for (size_t step = 0; step < WEIR_LEN(steps); step++) {
        stop_before(step);
        cast[steps[step].from].loses = 0;
        repeat_every_greeting(cast);
        story_skip();
        repeat_every_greeting(cast);
        EXPECT_NO("* endpoint *");
        EXPECT_COUNT(1, "1 greets 0: ack"); /* A repeat is answered as the first was. */
        expect_connected_and_working();
        script_close();
    }
}

static void test_greetings_of_an_earlier_connection_are_ignored(void)
{
    script_open(2, "");
    script_connect(0, 1);
    struct script_rank before[] = {cast[0], cast[1]};
    script_hang_up(0, 1);
    script_settle();
    for (int connected = 0; connected < 2; connected++) {
        story_skip();
        repeat_every_greeting(before);
        EXPECT_NO("*");
        script_connect(1, 0);
    }
    expect_connected_and_working();
    script_close();
}

static void test_resends_back_off(void)
{
    stop_before(0);
    script_pass((50 + 100 + 200 + 400 + 800 + 800) * WEIR_MS - 1);
    EXPECT_COUNT(5, "0 greets 1: request");
    script_pass(1);
    EXPECT_COUNT(6, "0 greets 1: request");
    script_close();
}

static void test_each_state_times_out(void)
{
    for (size_t step = 0; step < WEIR_LEN(steps); step++) {
        stop_before(step);
        cast[0].loses |= 1U << WEIR_GREETING_ABORT;
        script_pass(10 * WEIR_SECOND - 1);
        EXPECT_NO("* fails *");
        script_pass(1);
        EXPECT("0 fails 1: timeout: the handshake was still in %s after*", steps[step].asker_is);
        EXPECT("0 handles done: timeout");
        EXPECT("0 handles failure: timeout");
        if (g_str_equal(steps[step].answerer_is, "connect-ack"))
            EXPECT("1 fails 0: timeout: the handshake was still in connect-ack*");
        EXPECT_EQUAL(script_send_on(0, 1, HIGH, 8, 0), WEIR_ERR_TIMEOUT);
        script_close();
    }
}

static void test_peer_goes_in_each_state(void)
{
    for (size_t step = 0; step < WEIR_LEN(steps); step++) {
        for (int news = WEIR_OOB_LEFT; news <= WEIR_OOB_DIED; news++) {
            for (int gone = 0; gone < 2; gone++) {
                int other = 1 - gone;
                stop_before(step);
                bool unused = g_str_equal(story_state(other, gone), "closed");
                script_kill(gone);
                script_news(other, gone, news);
                script_settle();
                EXPECT_STATE(other, gone, unused && news == WEIR_OOB_LEFT ? "closed" : "failed");
                EXPECT_EQUAL(script_send_on(other, gone, HIGH, 8, 0), WEIR_ERR_PEER_GONE);
                cast[other].loses = 0;
                script_send(other, 2, 1, 8);
                script_settle();
                EXPECT_EQUAL(cast[2].heard, 1);
                script_close();
            }
        }
    }
}

static void test_data_may_overtake_the_ack(void)
{
    stop_before(3);
    script_send(1, 0, 1, 8);
    script_settle();
    EXPECT("0 endpoint 1: waiting-ack -> connected on data");
    expect_connected_and_working();
    script_close();
}

static void test_nobody_sends_until_all_four_qps_are_ready(void)
{
    script_open(2, "");
    cast[0].slow_to_connect = cast[1].slow_to_connect = true;
    script_send(0, 1, 1, 8);
    for (int qp = 0; qp < 4; qp++) {
        script_pass(WEIR_SECOND);
        EXPECT_NO("* connected on *");
        script_event(qp / 2, 1 - qp / 2, qp % 2, WEIR_NIC_QP_READY);
    }
    script_settle();
    expect_connected_and_working();
    script_close();
}

static void test_settings_must_agree(void)
{
    static const char *const terms[][2] = {{"credits", "5"},
                                           {"credit_reserve", "3"},
                                           {"srq", "on"},
                                           {"eager_limit", "1k"},
                                           {"fragment_bytes", "8k"}};
    for (size_t i = 0; i < WEIR_LEN(terms); i++) {
        g_autofree char *different = g_strjoin("=", terms[i][0], terms[i][1], NULL);
        script_prepare(2, "");
        script_start(0, "");
        script_start(1, different);
        script_send(0, 1, 1, 8);
        script_settle();
        EXPECT("1 fails 0: mismatch: both ends need the same %s, but*", terms[i][0]);
        EXPECT("0 fails 1: mismatch: both ends need the same %s, but*", terms[i][0]);
        EXPECT("0 handles done: mismatch");
        script_close();
    }
}

static void test_wire_versions_must_agree(void)
{
    stop_before(1);
    cast[1].greeted[WEIR_GREETING_REPLY].bytes[0] = 9;
    script_deliver(0, &cast[1].greeted[WEIR_GREETING_REPLY]);
    script_settle();
    EXPECT("0 fails 1: mismatch: the peer speaks wire version 9, and we speak 1");
    EXPECT("1 fails 0: peer-gone: the peer gave up the connection*");
    script_close();
}

static void restart(int rank)
{
    script_kill(rank);
    script_start(rank, "");
}

static void test_peer_restarts(void)
{
    script_open(2, "");
    script_connect(1, 0);
    struct weir_oob_input old_request = cast[1].greeted[WEIR_GREETING_REQUEST];
    restart(1);
    script_connect(1, 0);
    EXPECT("0 fails 1: peer-gone: the peer has restarted");
    EXPECT("0 endpoint 1: failed -> connect-ack on request");
    story_skip();
    script_deliver(0, &old_request);
    script_settle();
    EXPECT_NO("*");
    expect_connected_and_working();
    script_close();
}

/* A new life counts its epochs from the start, so the old and the new connection can share one. */
static void test_peer_restarts_before_its_last_message_is_handled(void)
{
    script_open(2, "");
    script_connect(1, 0);
    cast[0].asleep = true;
    script_send(1, 0, 1, 8);
    script_settle();
    restart(1);
    script_connect(1, 0);
    cast[0].asleep = false;
    script_settle();
    EXPECT_EQUAL(cast[0].heard, 1);
    EXPECT_BALANCE(0, 1, CREDITS_OWED, 0);
    expect_connected_and_working();
    script_close();
}

static void test_peer_that_died_unheard_comes_back(void)
{
    stop_before(1);
    restart(1);
    script_news(0, 1, WEIR_OOB_DIED);
    script_connect(1, 0);
    EXPECT("0 fails 1: peer-gone: the peer died");
    expect_connected_and_working();
    script_close();
}

static void test_peer_restarts_between_connections(void)
{
    script_open(2, "");
    script_connect(0, 1);
    script_hang_up(0, 1);
    script_settle();
    restart(1);
    script_connect(0, 1);
    EXPECT("0 fails 1: peer-gone: the peer has restarted");
    EXPECT_NO("0 endpoint 1: * -> failed*"); /* The program is told, but this attempt stands. */
    expect_connected_and_working();
    script_close();
}

static void test_ports_on_one_subnet_are_chosen(void)
{
    static const struct {
        uint64_t subnets[2][2];
        int ports[2], redirects;
    } cases[] = {
        {{{10, 20}, {30, 10}}, {0, 1}, 0},
        {{{10, 20}, {30, 20}}, {1, 1}, 1},
        {{{10, 20}, {30, 40}}, {0, 0}, 0}, /* None is shared, so any will do. */
    };
    for (size_t i = 0; i < WEIR_LEN(cases); i++) {
        script_prepare(2, "");
        for (int rank = 0; rank < 2; rank++) {
            cast[rank].nic.caps.ports = 2;
            memcpy(cast[rank].nic.caps.subnets, cases[i].subnets[rank], 2 * sizeof(uint64_t));
            script_start(rank, "");
        }
        script_send(0, 1, 1, 8);
        script_deliver(1,
                       &cast[0].greeted[WEIR_GREETING_REQUEST]); /* A repeat moves nobody twice. */
        script_settle();
        EXPECT_COUNT(cases[i].redirects, "0 endpoint 1: connecting -> connecting on redirect");
        for (int rank = 0; rank < 2; rank++)
            EXPECT_EQUAL(script_qp(rank, 1 - rank, LOW)->plan.port, cases[i].ports[rank]);
        EXPECT_EQUAL(cast[1].heard, 1);
        script_close();
    }
}

static void test_each_device_call_may_fail_at_each_end(void)
{
    static const enum weir_nic_call calls[] = {WEIR_NIC_QP_PREPARE, WEIR_NIC_REGISTER,
                                               WEIR_NIC_POST_RECEIVE, WEIR_NIC_QP_CONNECT};
    for (size_t i = 0; i < WEIR_LEN(calls); i++) {
        for (int rank = 0; rank < 2; rank++) {
            script_open(2, "");
            cast[rank].refuse[calls[i]] = 1;
            script_send(0, 1, 1, 8);
            script_settle();
            EXPECT("%d fails *", rank);
            EXPECT_STATE(0, 1, "failed");
            EXPECT_EQUAL(cast[0].failed, 1);
            script_connect(0, 1);
            EXPECT("0 endpoint 1: failed -> connecting on reconnect");
            expect_connected_and_working();
            script_close();
        }
    }
}

static void test_failed_end_answers_a_repeat_with_an_abort(void)
{
    script_open(2, "");
    cast[1].refuse[WEIR_NIC_QP_PREPARE] = 1;
    cast[1].loses = SCRIPT_EVERY_GREETING;
    script_connect(0, 1);
    EXPECT_STATE(0, 1, "connecting");
    cast[1].loses = 0;
    script_pass(50 * WEIR_MS);
    EXPECT("0 fails 1: peer-gone: the peer gave up the connection*");
    script_close();
}

static void test_late_abort_spares_the_next_connection(void)
{
    script_open(2, "");
    cast[1].refuse[WEIR_NIC_QP_PREPARE] = 1;
    script_connect(0, 1);
    EXPECT_STATE(0, 1, "failed");
    struct weir_oob_input abort = cast[1].greeted[WEIR_GREETING_ABORT];
    script_connect(0, 1);
    story_skip();
    script_deliver(0, &abort);
    script_settle();
    EXPECT_NO("0 fails *");
    expect_connected_and_working();
    script_close();
}

static void test_late_greeting_does_not_bring_back_a_peer_that_left(void)
{
    script_open(2, "");
    script_connect(0, 1);
    struct weir_oob_input ack = cast[1].greeted[WEIR_GREETING_ACK];
    script_hang_up(0, 1);
    script_settle();
    script_kill(1);
    script_news(0, 1, WEIR_OOB_LEFT);
    script_deliver(0, &ack);
    script_settle();
    EXPECT_EQUAL(script_send_on(0, 1, HIGH, 8, 0), WEIR_ERR_PEER_GONE);
    script_close();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/handshake/first-use-connects", test_first_use_connects);
    g_test_add_func("/handshake/lower-rank-wins-a-crossing", test_lower_rank_wins_a_crossing);
    g_test_add_func("/handshake/each-greeting-may-be-lost", test_each_greeting_may_be_lost);
    g_test_add_func("/handshake/each-greeting-may-be-repeated-at-each-step",
                    test_each_greeting_may_be_repeated_at_each_step);
    g_test_add_func("/handshake/greetings-of-an-earlier-connection-are-ignored",
                    test_greetings_of_an_earlier_connection_are_ignored);
    g_test_add_func("/handshake/resends-back-off", test_resends_back_off);
    g_test_add_func("/handshake/each-state-times-out", test_each_state_times_out);
    g_test_add_func("/handshake/peer-goes-in-each-state", test_peer_goes_in_each_state);
    g_test_add_func("/handshake/data-may-overtake-the-ack", test_data_may_overtake_the_ack);
    g_test_add_func("/handshake/nobody-sends-until-all-four-qps-are-ready",
                    test_nobody_sends_until_all_four_qps_are_ready);
    g_test_add_func("/handshake/settings-must-agree", test_settings_must_agree);
    g_test_add_func("/handshake/wire-versions-must-agree", test_wire_versions_must_agree);
    g_test_add_func("/handshake/peer-restarts", test_peer_restarts);
    g_test_add_func("/handshake/peer-restarts-before-its-last-message-is-handled",
                    test_peer_restarts_before_its_last_message_is_handled);
    g_test_add_func("/handshake/peer-that-died-unheard-comes-back",
                    test_peer_that_died_unheard_comes_back);
    g_test_add_func("/handshake/peer-restarts-between-connections",
                    test_peer_restarts_between_connections);
    g_test_add_func("/handshake/ports-on-one-subnet-are-chosen",
                    test_ports_on_one_subnet_are_chosen);
    g_test_add_func("/handshake/each-device-call-may-fail-at-each-end",
                    test_each_device_call_may_fail_at_each_end);
    g_test_add_func("/handshake/failed-end-answers-a-repeat-with-an-abort",
                    test_failed_end_answers_a_repeat_with_an_abort);
    g_test_add_func("/handshake/late-abort-spares-the-next-connection",
                    test_late_abort_spares_the_next_connection);
    g_test_add_func("/handshake/late-greeting-does-not-bring-back-a-peer-that-left",
                    test_late_greeting_does_not_bring_back_a_peer_that_left);
    return g_test_run();
}
