/* The ten rules of credit.c, one by one, and what happens when a post fails. */
#include "support/script.h"
#include "support/story.h"

enum {
    SMALL = 8,  /* Goes inline, and fits a ring slot. */
    LONG = 1000 /* Does neither. */
};

static void connect_pair(const char *settings)
{
    script_open(2, settings);
    script_connect(0, 1);
    story_skip();
}

static void send_and_settle(int from, unsigned count, size_t length)
{
    script_send(from, 1 - from, count, length);
    script_settle();
}

static void test_rule_1_a_credit_is_a_posted_receive(void)
{
    connect_pair("credits=3 credit_reserve=2");
    for (int lane = 0; lane < WEIR_LANES; lane++) {
        EXPECT_EQUAL(script_qp(1, 0, lane)->receives.length, 5);
        EXPECT_EQUAL(story_balance(0, 1, lane, WEIR_LEDGER_PEER_CREDITS), 3);
        EXPECT_EQUAL(story_balance(0, 1, lane, WEIR_LEDGER_ALLOWANCE), 2);
    }
    script_close();
}

static void test_rule_2_every_message_takes_a_send_slot(void)
{
    connect_pair("send_slots=2");
    cast[0].wire_held = true;
    send_and_settle(0, 5, SMALL);
    EXPECT_COUNT(2, "0 posts to 1: active*");
    EXPECT("0 parks for 1: send-slots");
    cast[0].wire_held = false;
    script_settle();
    EXPECT_EQUAL(cast[1].heard, 5);
    script_close();
}

static void test_rule_3_a_ring_slot_else_a_credit_else_wait(void)
{
    connect_pair("credits=2 credit_window=1 ring_slots=2 ring_threshold=1");
    send_and_settle(0, 1, SMALL);
    story_skip();
    script_send(0, 1, 1, LONG);
    script_send(0, 1, 4, SMALL);
    EXPECT("0 posts to 1: active by send*");
    EXPECT("0 posts to 1: active by ring*");
    EXPECT("0 posts to 1: active by ring*");
    EXPECT("0 posts to 1: active by send*");
    EXPECT("0 parks for 1: peer-credits");

    /* Rule 2: both SENDs are noticed before either write, and yet are handled in order. */
    script_settle();
    EXPECT("1 gets from 0: active by send*");
    EXPECT("1 gets from 0: active by send*");
    EXPECT("1 gets from 0: active by ring*");
    EXPECT_EQUAL(cast[1].heard, 6);
    script_close();
}

static void check_nothing_is_owed_yet(WEIR_UNUSED struct weir_context *context, void *calls,
                                      WEIR_UNUSED int peer, WEIR_UNUSED const void *data,
                                      WEIR_UNUSED size_t length)
{
    EXPECT_BALANCE(1, 0, CREDITS_HELD, 1);
    EXPECT_BALANCE(1, 0, CREDITS_OWED, 0);
    EXPECT_EQUAL(script_qp(1, 0, HIGH)->receives.length, 5);
    ++*(int *)calls;
}

static void test_rule_4_a_credit_is_owed_once_its_buffer_is_reposted(void)
{
    int calls = 0;
    connect_pair("credits=4");
    weir_am_register(cast[1].context, HIGH, check_nothing_is_owed_yet, &calls);
    send_and_settle(0, 1, SMALL);
    EXPECT_EQUAL(calls, 1);
    EXPECT_BALANCE(1, 0, CREDITS_OWED, 1);
    EXPECT_EQUAL(script_qp(1, 0, HIGH)->receives.length, 6);
    script_close();
}

static void test_rule_5_every_header_returns_all_that_is_owed(void)
{
    connect_pair("credits=8 ring_threshold=1");
    send_and_settle(1, 1, SMALL);
    send_and_settle(0, 1, SMALL);
    send_and_settle(0, 1, SMALL); /* Each now has a ring, and rank 1 owes a slot. */
    send_and_settle(1, 4, LONG);
    EXPECT("0 posts to 1: credit*");
    send_and_settle(0, 2, LONG);
    EXPECT_BALANCE(1, 0, CREDITS_OWED, 2);
    send_and_settle(0, 3, SMALL);
    send_and_settle(1, 1, SMALL);
    EXPECT("1 posts to 0: active by ring on high, returning 2/3/1*");
    EXPECT_BALANCE(0, 1, PEER_CREDITS, 8);
    EXPECT_BALANCE(0, 1, RING_SLOTS, 16);
    EXPECT_BALANCE(0, 1, ALLOWANCE, 2);
    script_close();
}

static void test_rule_6_a_credit_message_is_due_at_the_window(void)
{
    connect_pair("credits=4 credit_window=3");
    send_and_settle(0, 2, SMALL);
    EXPECT_NO("1 posts*");
    EXPECT("1 withholds from 0: below-window");
    send_and_settle(0, 1, SMALL);
    EXPECT("1 posts to 0: credit by send on high, returning 3/0/0*");
    EXPECT_BALANCE(1, 0, ALLOWANCE, 1);
    EXPECT_BALANCE(1, 0, PEER_CREDITS, 4);
    script_close();
}

static void test_rule_6_ring_slots_never_take_the_last_allowance(void)
{
    for (int reserve = 1; reserve <= 2; reserve++) {
        g_autofree char *settings = g_strdup_printf(
            "ring_slots=4 ring_window=2 ring_threshold=1 credit_reserve=%d", reserve);
        connect_pair(settings);
        send_and_settle(0, 1, SMALL); /* Rank 0's own offer takes the first slot. */
        EXPECT_BALANCE(1, 0, RING_SLOTS_OWED, 1);
        send_and_settle(0, 1, SMALL);
        EXPECT_COUNT(reserve == 2, "1 posts to 0: credit*");
        EXPECT_COUNT(reserve == 1, "1 withholds from 0: last-allowance");
        script_close();
    }
}

static void test_rule_7_credit_messages_do_not_answer_one_another(void)
{
    connect_pair("credits=1 credit_reserve=1");
    send_and_settle(0, 1, SMALL);
    EXPECT("0 gets from 1: credit*");
    EXPECT_NO("* posts *");
    EXPECT_BALANCE(0, 1, ALLOWANCE_OWED, 1);
    script_close();
}

static void test_rule_8_freed_data_takes_the_allowance_home(void)
{
    connect_pair("credits=1 credit_reserve=1 ring_slots=0");
    send_and_settle(0, 20, SMALL);
    EXPECT_COUNT(19, "0 posts to 1: active by send on high, returning 0/0/1*");
    EXPECT_EQUAL(cast[1].heard, 20);
    script_close();
}

static void test_rule_9_a_credit_message_overtakes_the_queue(void)
{
    connect_pair("credits=2 credit_window=2 ring_slots=0");
    script_send(0, 1, 10, SMALL);
    script_send(1, 0, 10, SMALL);
    EXPECT("0 parks for 1: peer-credits");
    EXPECT("1 parks for 0: peer-credits");
    script_settle();
    EXPECT("0 posts to 1: credit*");
    EXPECT_EQUAL(cast[0].heard + cast[1].heard, 20);
    script_close();
}

static void test_rule_9_a_credit_message_is_retried_when_a_slot_is_free(void)
{
    connect_pair("credits=2 credit_window=2 send_slots=1");
    cast[1].wire_held = true;
    script_send(1, 0, 1, SMALL);
    send_and_settle(0, 3, SMALL);
    EXPECT("1 withholds from 0: send-slots");
    cast[1].wire_held = false;
    script_settle();
    EXPECT("1 posts to 0: credit*");
    EXPECT_EQUAL(cast[1].heard, 3);
    script_close();
}

static void test_rule_10_what_will_be_waited_for_is_signalled(void)
{
    connect_pair("send_slots=3 signal_every=100");
    script_send(0, 1, 2, SMALL);
    EXPECT_NO("*signalled");
    send_and_settle(0, 1, SMALL);
    EXPECT("0 posts*signalled"); /* It took the last slot, and its completion frees all three. */
    EXPECT_BALANCE(0, 1, SEND_SLOTS, 3);
    send_and_settle(0, 1, LONG);
    EXPECT("0 posts*signalled"); /* It holds a fragment. */

    cast[0].wire_held = true;
    script_send_on(0, 1, HIGH, SMALL, WEIR_AM_DELIVERED);
    script_settle();
    EXPECT("0 posts*signalled");
    EXPECT_EQUAL(cast[0].succeeded, 4);
    cast[0].wire_held = false;
    script_settle();
    EXPECT_EQUAL(cast[0].succeeded, 5);
    script_close();
}

static void test_other_sends_are_signalled_only_now_and_then(void)
{
    connect_pair("send_slots=32 signal_every=4 ring_slots=0");
    send_and_settle(0, 14, SMALL);
    EXPECT_COUNT(3, "0 posts*signalled");
    EXPECT_BALANCE(0, 1, SEND_SLOTS, 30);
    script_close();
}

static void test_lanes_do_not_wait_for_each_other(void)
{
    connect_pair("credits=1");
    script_send(0, 1, 2, SMALL);
    EXPECT("0 parks for 1: peer-credits");
    EXPECT_EQUAL(script_send_on(0, 1, HIGH, SMALL, WEIR_AM_NOW), WEIR_AGAIN);
    EXPECT_EQUAL(script_send_on(0, 1, LOW, SMALL, WEIR_AM_NOW), WEIR_OK);
    EXPECT("0 posts to 1: active by send on low*");
    script_close();
}

static void test_a_failed_post_is_refunded(void)
{
    connect_pair("credits=4 credit_window=4");
    send_and_settle(1, 2, SMALL);
    cast[0].refuse_posts = 1;
    send_and_settle(0, 1, LONG);
    EXPECT("0 cannot post to 1: active by send on high, returning 2/0/0*");
    EXPECT("0 parks for 1: retry");
    EXPECT_BALANCE(0, 1, PEER_CREDITS, 4);
    EXPECT_BALANCE(0, 1, CREDITS_OWED, 2);
    EXPECT_BALANCE(0, 1, SEND_SLOTS, 22);
    script_pass(WEIR_US);
    EXPECT("0 posts to 1: active by send on high, returning 2/0/0*");
    EXPECT_EQUAL(cast[1].heard, 1);

    cast[0].refuse_posts = 1;
    EXPECT_EQUAL(script_send_on(0, 1, HIGH, SMALL, WEIR_AM_NOW), WEIR_AGAIN);
    script_pass(WEIR_MS);
    EXPECT_EQUAL(cast[1].heard, 1);
    script_close();
}

static void test_a_failed_credit_message_is_refunded(void)
{
    connect_pair("credits=2 credit_window=2");
    cast[1].refuse_posts = 3;
    send_and_settle(0, 3, SMALL);
    EXPECT("1 withholds from 0: retry");
    EXPECT_BALANCE(1, 0, CREDITS_OWED, 2);
    EXPECT_BALANCE(1, 0, ALLOWANCE, 2);
    script_pass((1 + 2 + 4) * WEIR_US);
    EXPECT_EQUAL(cast[1].heard, 3);
    script_close();
}

static void test_posting_is_given_up_after_64_tries_in_a_row(void)
{
    connect_pair("");
    for (unsigned refusals = 63; refusals <= 64; refusals++) {
        cast[0].refuse_posts = refusals;
        script_send(0, 1, 2, SMALL);
        script_pass(WEIR_SECOND);
        EXPECT_EQUAL(cast[1].heard, 2);
    }
    EXPECT("0 fails 1: no-buffer: 64 tries in a row to post failed*");
    EXPECT_COUNT(2, "0 handles done: no-buffer");
    EXPECT_STATE(1, 0, "failed");
    script_close();
}

static void test_a_buffer_that_cannot_be_reposted_is_never_owed(void)
{
    connect_pair("credits=1");
    cast[1].refuse[WEIR_NIC_POST_RECEIVE] = 1;
    send_and_settle(0, 2, SMALL);
    EXPECT_NO("1 posts*");
    EXPECT("1 fails 0: device: a receive could not be posted*");
    EXPECT_EQUAL(cast[0].failed, 1);
    script_close();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/credits/rule-1-a-credit-is-a-posted-receive",
                    test_rule_1_a_credit_is_a_posted_receive);
    g_test_add_func("/credits/rule-2-every-message-takes-a-send-slot",
                    test_rule_2_every_message_takes_a_send_slot);
    g_test_add_func("/credits/rule-3-a-ring-slot-else-a-credit-else-wait",
                    test_rule_3_a_ring_slot_else_a_credit_else_wait);
    g_test_add_func("/credits/rule-4-a-credit-is-owed-once-its-buffer-is-reposted",
                    test_rule_4_a_credit_is_owed_once_its_buffer_is_reposted);
    g_test_add_func("/credits/rule-5-every-header-returns-all-that-is-owed",
                    test_rule_5_every_header_returns_all_that_is_owed);
    g_test_add_func("/credits/rule-6-a-credit-message-is-due-at-the-window",
                    test_rule_6_a_credit_message_is_due_at_the_window);
    g_test_add_func("/credits/rule-6-ring-slots-never-take-the-last-allowance",
                    test_rule_6_ring_slots_never_take_the_last_allowance);
    g_test_add_func("/credits/rule-7-credit-messages-do-not-answer-one-another",
                    test_rule_7_credit_messages_do_not_answer_one_another);
    g_test_add_func("/credits/rule-8-freed-data-takes-the-allowance-home",
                    test_rule_8_freed_data_takes_the_allowance_home);
    g_test_add_func("/credits/rule-9-a-credit-message-overtakes-the-queue",
                    test_rule_9_a_credit_message_overtakes_the_queue);
    g_test_add_func("/credits/rule-9-a-credit-message-is-retried-when-a-slot-is-free",
                    test_rule_9_a_credit_message_is_retried_when_a_slot_is_free);
    g_test_add_func("/credits/rule-10-what-will-be-waited-for-is-signalled",
                    test_rule_10_what_will_be_waited_for_is_signalled);
    g_test_add_func("/credits/other-sends-are-signalled-only-now-and-then",
                    test_other_sends_are_signalled_only_now_and_then);
    g_test_add_func("/credits/lanes-do-not-wait-for-each-other",
                    test_lanes_do_not_wait_for_each_other);
    g_test_add_func("/credits/a-failed-post-is-refunded", test_a_failed_post_is_refunded);
    g_test_add_func("/credits/a-failed-credit-message-is-refunded",
                    test_a_failed_credit_message_is_refunded);
    g_test_add_func("/credits/posting-is-given-up-after-64-tries-in-a-row",
                    test_posting_is_given_up_after_64_tries_in_a_row);
    g_test_add_func("/credits/a-buffer-that-cannot-be-reposted-is-never-owed",
                    test_a_buffer_that_cannot_be_reposted_is_never_owed);
    return g_test_run();
}
