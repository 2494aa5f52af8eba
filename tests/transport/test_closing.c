/* From connected back to closed, or to failed, and on to the next connection. */
#include "support/script.h"
#include "support/story.h"
#include "transport/device.h"

static void connect_pair(const char *settings)
{
    script_open(3, settings);
    script_connect(0, 1);
    story_skip();
}

static void expect_closed_cleanly(void)
{
    EXPECT_STATE(0, 1, "closed");
    EXPECT_STATE(1, 0, "closed");
    for (int rank = 0; rank < 2; rank++) {
        g_assert_null(script_qp(rank, 1 - rank, HIGH));
        EXPECT_EQUAL(cast[rank].succeeded, cast[rank].started);
        EXPECT_EQUAL(cast[rank].failures, 0);
    }
}

static void test_what_is_queued_goes_first(void)
{
    connect_pair("credits=1");
    script_send(0, 1, 40, 8);
    script_hang_up(0, 1);
    script_settle();
    EXPECT("0 endpoint 1: connected -> closing on close");
    EXPECT("1 endpoint 0: connected -> closing on fin");
    EXPECT("1 posts to 0: credit*"); /* Or the FIN on the high lane could never leave. */
    EXPECT("0 posts to 1: fin by * on high*");
    EXPECT("* greets *: drained");
    EXPECT("* greets *: closed");
    EXPECT_EQUAL(cast[1].heard, 40);
    expect_closed_cleanly();
    script_close();
}

static void test_both_close_at_once(void)
{
    connect_pair("credits=2");
    for (int rank = 0; rank < 2; rank++) {
        script_send(rank, 1 - rank, 5, 8);
        script_hang_up(rank, 1 - rank);
    }
    script_settle();
    EXPECT_EQUAL(cast[0].heard + cast[1].heard, 10);
    expect_closed_cleanly();
    script_close();
}

static void test_closing_twice_and_closing_what_is_closed(void)
{
    connect_pair("");
    script_hang_up(0, 1);
    script_hang_up(0, 1);
    script_settle();
    script_hang_up(0, 1);
    script_settle();
    EXPECT_COUNT(2, "0 posts to 1: fin*");
    expect_closed_cleanly();
    script_close();
}

static void test_a_close_waits_for_the_handshake(void)
{
    script_open(2, "");
    script_send(0, 1, 1, 8);
    script_hang_up(0, 1);
    script_settle();
    EXPECT_EQUAL(cast[1].heard, 1);
    expect_closed_cleanly();
    script_close();
}

static void test_a_send_behind_a_close_connects_again(void)
{
    connect_pair("");
    script_hang_up(0, 1);
    script_send(0, 1, 2, 8);
    script_hang_up(0, 1);
    script_settle();
    EXPECT("0 endpoint 1: closing -> closed on drained");
    EXPECT("0 endpoint 1: closed -> connecting on first-use");
    EXPECT_COUNT(2, "0 posts to 1: active*");
    EXPECT("0 endpoint 1: connected -> closing on close");
    expect_closed_cleanly();
    script_close();
}

/* Each of the closing greetings is lost for a while, at either end, with sends waiting behind. */
static void test_each_greeting_may_be_lost(void)
{
    for (int choice = 0; choice < 16; choice++) {
        connect_pair("");
        cast[choice & 1].loses = 1U << (choice & 2 ? WEIR_GREETING_DRAINED : WEIR_GREETING_CLOSED);
        script_hang_up(0, 1);
        script_hang_up(1, 0);
        script_send(0, 1, (choice & 4) != 0, 8);
        script_send(1, 0, (choice & 8) != 0, 8);
        script_pass(WEIR_SECOND);
        cast[choice & 1].loses = 0;
        script_pass(WEIR_SECOND);
        EXPECT_EQUAL(cast[1].heard, (choice & 4) != 0);
        EXPECT_EQUAL(cast[0].heard, (choice & 8) != 0);
        script_hang_up(0, 1);
        script_settle();
        expect_closed_cleanly();
        script_close();
    }
}

static void test_late_greetings_do_not_close_the_next_connection(void)
{
    connect_pair("");
    script_hang_up(0, 1);
    script_settle();
    script_connect(1, 0);
    story_skip();
    for (int rank = 0; rank < 2; rank++)
        for (int type = WEIR_GREETING_DRAINED; type <= WEIR_GREETING_CLOSED; type++)
            if (cast[rank].greeted[type].length)
                script_deliver(1 - rank, &cast[rank].greeted[type]);
    script_settle();
    EXPECT_NO("*");
    script_close();
}

static void test_a_close_times_out_only_after_a_silence(void)
{
    connect_pair("close_timeout=1s");
    cast[1].asleep = true;
    script_hang_up(0, 1);
    script_pass(900 * WEIR_MS);
    script_send(1, 0, 1, 8);
    script_pass(900 * WEIR_MS);
    EXPECT_STATE(0, 1, "closing");
    script_pass(100 * WEIR_MS);
    EXPECT("0 fails 1: timeout: the peer was silent for close_timeout (1 s) while closing");
    EXPECT("0 handles done: timeout");
    script_hang_up(0, 1);
    script_settle();
    EXPECT("0 handles done: timeout");
    script_close();
}

/* Rank 1 finishes the close. Rank 0 has all it needs but the last word. */
static void lose_the_last_word(void)
{
    connect_pair("");
    cast[0].loses = cast[1].loses = SCRIPT_EVERY_GREETING;
    script_hang_up(0, 1);
    script_settle();
    script_deliver(0, &cast[1].greeted[WEIR_GREETING_DRAINED]);
    cast[0].loses = 0;
    script_settle();
    cast[1].loses = 0;
    EXPECT_STATE(0, 1, "closing");
    EXPECT_STATE(1, 0, "closed");
}

/* Both are drained, but only rank 1 knows it of the other. */
static void hear_one_way(void)
{
    connect_pair("");
    cast[1].loses = SCRIPT_EVERY_GREETING;
    script_hang_up(0, 1);
    script_settle();
    cast[1].loses = 0;
}

static void test_a_side_that_closed_early_still_says_it_is_drained(void)
{
    hear_one_way();
    script_event(1, 0, HIGH, WEIR_NIC_QP_ERROR);
    script_settle();
    EXPECT_STATE(1, 0, "closed");
    script_pass(WEIR_SECOND);
    expect_closed_cleanly();
    script_close();
}

static void test_an_abort_is_not_lost_in_a_finished_close(void)
{
    for (int closed_already = 0; closed_already < 2; closed_already++) {
        hear_one_way();
        if (closed_already)
            script_event(1, 0, HIGH, WEIR_NIC_QP_ERROR);
        script_settle();
        script_event(0, 1, HIGH, WEIR_NIC_QP_ERROR);
        script_settle();
        EXPECT_STATE(0, 1, "failed");
        EXPECT_STATE(1, 0, "failed");
        EXPECT_EQUAL(cast[1].failures, 1);
        script_close();
    }
}

static void test_a_goodbye_may_stand_for_the_last_word(void)
{
    lose_the_last_word();
    script_news(0, 1, WEIR_OOB_LEFT);
    script_settle();
    expect_closed_cleanly();
    script_close();
}

/* Some devices report on each lane that the peer has destroyed its QP. The first report ends the
 * close and starts the next connection; the second is still about the old one. */
static void test_errors_of_old_qps_do_not_fail_the_next_connection(void)
{
    lose_the_last_word();
    script_send(0, 1, 1, 8);
    script_event(0, 1, HIGH, WEIR_NIC_QP_ERROR);
    script_event(0, 1, LOW, WEIR_NIC_QP_ERROR);
    script_settle();
    EXPECT_NO("* fails *");
    EXPECT_EQUAL(cast[1].heard, 1);
    script_close();
}

static void test_flushed_receives_do_not_fail_the_next_connection(void)
{
    lose_the_last_word();
    script_send(0, 1, 1, 8);
    script_complete(0, 1, HIGH, WEIR_WORK_RECEIVE | 1, WEIR_ERR_FLUSHED);
    script_complete(0, 1, HIGH, WEIR_WORK_RECEIVE | 2, WEIR_ERR_FLUSHED);
    script_settle();
    EXPECT_NO("* fails *");
    EXPECT_EQUAL(cast[1].heard, 1);
    script_close();
}

static void test_a_request_that_ends_a_close_may_cross_with_ours(void)
{
    lose_the_last_word();
    script_send(0, 1, 1, 8);
    script_send(1, 0, 1, 8);
    script_settle();
    EXPECT("0 endpoint 1: closed -> connecting on first-use");
    EXPECT("1 endpoint 0: connecting -> connect-ack on request");
    EXPECT_EQUAL(cast[0].heard + cast[1].heard, 2);
    script_close();
}

static void test_a_peer_goes_while_connected_or_closing(void)
{
    for (int news = WEIR_OOB_LEFT; news <= WEIR_OOB_DIED; news++) {
        for (int closing = 0; closing < 2; closing++) {
            connect_pair("credits=2");
            cast[1].asleep = true;
            script_send(0, 1, 5, 8);
            if (closing)
                script_hang_up(0, 1);
            script_settle();
            script_kill(1);
            script_news(0, 1, news);
            script_send(0, 2, 5, 8);
            script_settle();
            EXPECT("0 fails 1: peer-gone: the peer %s", news == WEIR_OOB_DIED ? "died" : "left*");
            EXPECT_COUNT(3 + closing, "0 handles done: peer-gone");
            EXPECT("0 handles failure: peer-gone");
            EXPECT_NO("0 handles done: peer-gone"); /* The program is told last. */
            EXPECT_EQUAL(cast[2].heard, 5);
            script_close();
        }
    }
}

static void test_a_failure_is_told_after_atomics_have_ended(void)
{
    uint64_t word = 0, old;
    struct weir_key key;
    connect_pair("");
    weir_memory_register(cast[1].context, &word, sizeof word, 0, &key);
    cast[1].asleep = true;
    for (int i = 0; i < 2; i++)
        weir_rma_fetch_add(
            cast[0].context,
            WEIR_ARGS(weir_rma, .peer = 1, .key = &key, .local = &old, .done = script_done(0)),
            NULL);
    script_news(0, 1, WEIR_OOB_DIED);
    script_settle();
    EXPECT("0 handles done: peer-gone");
    EXPECT("0 handles done: peer-gone");
    EXPECT("0 handles failure: peer-gone");
    script_close();
}

static void test_reconnecting_after_a_failure_that_only_one_side_saw(void)
{
    for (int asker = 0; asker < 2; asker++) {
        connect_pair("");
        cast[0].loses = SCRIPT_EVERY_GREETING;
        script_event(0, 1, LOW, WEIR_NIC_QP_ERROR);
        script_settle();
        EXPECT_STATE(1, 0, "connected");
        cast[0].loses = 0;
        if (asker == 1) {
            script_send(1, 0, 1, 8);
            script_settle();
            EXPECT("1 fails 0: unreachable: a send on the high lane failed*");
        }
        script_connect(asker, 1 - asker);
        EXPECT_EQUAL(cast[1].failures, 1);
        script_send(1, 0, 1, 8);
        script_settle();
        EXPECT_EQUAL(cast[0].heard, 1);
        script_close();
    }
}

static void test_an_abort_is_resent_until_it_is_heard(void)
{
    connect_pair("");
    cast[0].loses = SCRIPT_EVERY_GREETING;
    script_event(0, 1, LOW, WEIR_NIC_QP_ERROR);
    script_settle();
    cast[0].loses = 0;
    script_pass(10 * WEIR_SECOND);
    EXPECT_COUNT(2, "0 greets 1: abort");
    EXPECT("1 fails 0: peer-gone: the peer gave up the connection*");
    script_close();
}

static void test_a_closed_end_learns_that_the_other_failed(void)
{
    connect_pair("");
    script_hang_up(0, 1);
    script_settle();
    script_news(0, 1, WEIR_OOB_DIED); /* A false alarm, such as a broken out-of-band socket. */
    script_settle();
    script_connect(0, 1);
    EXPECT("1 fails 0: peer-gone: the peer has given up on its earlier messages to us");
    EXPECT_STATE(1, 0, "connected");
    script_close();
}

static void test_draining_closes_every_connection(void)
{
    for (int dies = 0; dies < 2; dies++) {
        connect_pair("");
        script_send(0, 2, 3, 8);
        cast[1].asleep = dies;
        EXPECT_EQUAL(weir_context_drain(cast[0].context), WEIR_AGAIN);
        if (dies)
            script_news(0, 1, WEIR_OOB_DIED);
        script_settle();
        EXPECT_EQUAL(weir_context_drain(cast[0].context), WEIR_AGAIN);
        script_settle();
        EXPECT_EQUAL(weir_context_drain(cast[0].context), dies ? WEIR_ERR_PEER_GONE : WEIR_OK);
        EXPECT_EQUAL(cast[2].heard, 3);
        script_close();
    }
}

static void test_freeing_cancels_what_is_outstanding(void)
{
    connect_pair("credits=1");
    script_send(0, 1, 3, 8);
    script_send(0, 2, 1, 8);
    script_kill(0);
    EXPECT_EQUAL(cast[0].failed, 3);
    EXPECT_EQUAL(cast[0].last_error, WEIR_ERR_CANCELLED);
    EXPECT_EQUAL(cast[0].failures, 0);
    script_close();
}

/* Rank 1 is drained and has heard as much, but its own word is lost. */
static void test_freeing_cancels_what_outlives_a_close(void)
{
    static char data[64 * 1024];
    for (int behind_fins = 0; behind_fins < 2; behind_fins++) {
        connect_pair("");
        if (!behind_fins)
            weir_match_put(cast[1].context,
                           WEIR_ARGS(weir_match, .buffer = data, .length = sizeof data), NULL);
        script_settle();
        cast[1].loses = 1U << WEIR_GREETING_DRAINED;
        script_hang_up(0, 1);
        script_pass(100 * WEIR_MS);
        EXPECT_STATE(1, 0, "closing");
        script_send(1, 0, behind_fins, 8);
        weir_context_free(g_steal_pointer(&cast[1].context));
        EXPECT("1 endpoint 0: closing -> closed on drained");
        EXPECT("1 fails 0: cancelled*");
        script_kill(1);
        script_close();
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/closing/what-is-queued-goes-first", test_what_is_queued_goes_first);
    g_test_add_func("/closing/both-close-at-once", test_both_close_at_once);
    g_test_add_func("/closing/closing-twice-and-closing-what-is-closed",
                    test_closing_twice_and_closing_what_is_closed);
    g_test_add_func("/closing/a-close-waits-for-the-handshake",
                    test_a_close_waits_for_the_handshake);
    g_test_add_func("/closing/a-send-behind-a-close-connects-again",
                    test_a_send_behind_a_close_connects_again);
    g_test_add_func("/closing/each-greeting-may-be-lost", test_each_greeting_may_be_lost);
    g_test_add_func("/closing/late-greetings-do-not-close-the-next-connection",
                    test_late_greetings_do_not_close_the_next_connection);
    g_test_add_func("/closing/a-close-times-out-only-after-a-silence",
                    test_a_close_times_out_only_after_a_silence);
    g_test_add_func("/closing/a-side-that-closed-early-still-says-it-is-drained",
                    test_a_side_that_closed_early_still_says_it_is_drained);
    g_test_add_func("/closing/an-abort-is-not-lost-in-a-finished-close",
                    test_an_abort_is_not_lost_in_a_finished_close);
    g_test_add_func("/closing/a-goodbye-may-stand-for-the-last-word",
                    test_a_goodbye_may_stand_for_the_last_word);
    g_test_add_func("/closing/errors-of-old-qps-do-not-fail-the-next-connection",
                    test_errors_of_old_qps_do_not_fail_the_next_connection);
    g_test_add_func("/closing/flushed-receives-do-not-fail-the-next-connection",
                    test_flushed_receives_do_not_fail_the_next_connection);
    g_test_add_func("/closing/a-request-that-ends-a-close-may-cross-with-ours",
                    test_a_request_that_ends_a_close_may_cross_with_ours);
    g_test_add_func("/closing/a-peer-goes-while-connected-or-closing",
                    test_a_peer_goes_while_connected_or_closing);
    g_test_add_func("/closing/a-failure-is-told-after-atomics-have-ended",
                    test_a_failure_is_told_after_atomics_have_ended);
    g_test_add_func("/closing/reconnecting-after-a-failure-that-only-one-side-saw",
                    test_reconnecting_after_a_failure_that_only_one_side_saw);
    g_test_add_func("/closing/an-abort-is-resent-until-it-is-heard",
                    test_an_abort_is_resent_until_it_is_heard);
    g_test_add_func("/closing/a-closed-end-learns-that-the-other-failed",
                    test_a_closed_end_learns_that_the_other_failed);
    g_test_add_func("/closing/draining-closes-every-connection",
                    test_draining_closes_every_connection);
    g_test_add_func("/closing/freeing-cancels-what-is-outstanding",
                    test_freeing_cancels_what_is_outstanding);
    g_test_add_func("/closing/freeing-cancels-what-outlives-a-close",
                    test_freeing_cancels_what_outlives_a_close);
    return g_test_run();
}
