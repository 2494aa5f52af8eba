/* What endpoints share: fragment pools, the shared queue and its budget, CQs, rings, the device. */
#include "support/script.h"
#include "support/story.h"
#include "transport/device.h"

enum {
    LONG = 1000
};

static void connect_star(uint32_t ranks, const char *settings)
{
    script_open(ranks, settings);
    for (int peer = 1; peer < (int)ranks; peer++)
        script_connect(0, peer);
    story_skip();
}

static void release_wire(void)
{
    cast[0].wire_held = false;
    script_settle();
}

static void test_a_pool_doubles_up_to_pool_bytes(void)
{
    connect_star(2, "eager_limit=1024 pool_bytes=11200"); /* Ten fragments of 1120 bytes. */
    cast[0].wire_held = true;
    script_send(0, 1, 12, LONG);
    EXPECT_COUNT(10, "0 posts*");
    EXPECT("0 calls register %d: ok", 4 * 1120);
    EXPECT("0 calls register %d: ok", 4 * 1120);
    EXPECT("0 calls register %d: ok", 2 * 1120);
    EXPECT("0 parks for 1: fragments");
    release_wire();
    EXPECT_NO("0 calls register*");
    EXPECT_EQUAL(cast[1].heard, 12);
    script_close();
}

static void test_an_empty_data_pool_does_not_stop_credit_messages(void)
{
    connect_star(2, "pool_bytes=0 inline_limit=0 credits=4");
    cast[0].wire_held = true;
    script_send(0, 1, 2, 8);
    EXPECT("0 parks for 1: fragments");
    script_send(1, 0, 2, 8);
    script_settle();
    EXPECT("0 posts to 1: credit*");
    release_wire();
    EXPECT_EQUAL(cast[1].heard, 2);
    script_close();
}

static void test_a_pool_that_cannot_grow_makes_do(void)
{
    connect_star(2, "");
    cast[0].refuse[WEIR_NIC_REGISTER] = 2; /* A slab, and then a single fragment. */
    script_send(0, 1, 4, LONG);
    EXPECT("0 parks for 1: retry"); /* With no fragment at all, there is none to wait for. */
    cast[0].wire_held = true;
    script_pass(WEIR_US);
    cast[0].refuse[WEIR_NIC_REGISTER] = 1;
    script_send(0, 1, 8, LONG);
    EXPECT("0 notes: a pool of send buffers stops growing*");
    release_wire();
    EXPECT_NO("0 calls register*");
    EXPECT_EQUAL(cast[1].heard, 12);
    script_close();
}

static void test_a_pool_that_can_never_start_fails_by_name(void)
{
    connect_star(2, "");
    cast[0].refuse[WEIR_NIC_REGISTER] = UINT_MAX;
    script_send(0, 1, 1, LONG);
    script_pass(WEIR_SECOND);
    EXPECT("0 fails 1: locked-memory: 64 tries in a row*: the device refuses register");
    script_close();
}

static void test_one_peer_cannot_take_the_whole_budget(void)
{
    connect_star(4, "srq=on srq_budget=3 srq_share=2");
    cast[0].wire_held = true;
    for (int peer = 1; peer < 4; peer++)
        script_send(0, peer, 3, 8);
    EXPECT_COUNT(2, "0 posts to 1*");
    EXPECT_COUNT(1, "0 posts to 2*");
    EXPECT("0 parks for 1: peer-share");
    EXPECT("0 parks for 2: shared-budget");
    EXPECT("0 parks for 3: shared-budget");
    release_wire(); /* Rank 3 has nothing in flight: only the others' completions can wake it. */
    for (int peer = 1; peer < 4; peer++)
        EXPECT_EQUAL(cast[peer].heard, 3);
    script_close();
}

static void test_quiet_peers_do_not_sit_on_the_budget(void)
{
    connect_star(4, "srq=on srq_budget=2 srq_share=2 signal_every=16");
    for (int peer = 1; peer < 4; peer++)
        script_send(0, peer, 1, 8);
    script_settle();
    EXPECT_EQUAL(cast[3].heard, 1);
    script_close();
}

static void test_a_dead_peer_gives_back_what_others_wait_for(void)
{
    static const char *const scarce[][2] = {{"srq=on srq_budget=1", "shared-budget"},
                                            {"pool_bytes=0", "fragments"}};
    for (size_t i = 0; i < WEIR_LEN(scarce); i++) {
        connect_star(3, scarce[i][0]);
        cast[0].wire_held = true;
        script_send(0, 1, 2, LONG);
        script_send(0, 2, 1, LONG);
        EXPECT("0 parks for 2: %s", scarce[i][1]);
        script_news(0, 1, WEIR_OOB_DIED);
        script_settle();
        EXPECT("0 posts to 2: active*");
        script_close();
    }
}

static void test_a_shared_queue_is_refilled_at_low_water(void)
{
    connect_star(2, "srq=on srq_buffers=8 srq_low=5 ring_slots=0");
    script_send(1, 0, 3, 8);
    script_settle();
    EXPECT_EQUAL(cast[0].shared[HIGH].length, 5);
    script_send(1, 0, 1, 8);
    script_settle();
    EXPECT_EQUAL(cast[0].shared[HIGH].length, 7); /* The last was still with its handler. */
    EXPECT("0 calls srq-arm 5: ok");

    cast[0].asleep = true; /* Now it runs dry, and the sender's device retries. */
    script_send(1, 0, 30, 8);
    script_settle();
    EXPECT_EQUAL(cast[0].shared[HIGH].length, 0);
    cast[0].asleep = false;
    script_settle();
    EXPECT_EQUAL(cast[0].heard, 34);
    script_close();
}

static void test_shared_buffers_outlive_the_connection_that_filled_them(void)
{
    connect_star(3, "srq=on srq_buffers=64 srq_low=64 srq_share=32 ring_slots=0");
    script_forge(1, 0, HIGH, (struct weir_header){WEIR_MESSAGE_ACTIVE, .number = 1}, NULL, 0);
    for (int i = 0; i < 40; i++) /* More than one poll takes. */
        script_forge(1, 0, HIGH, (struct weir_header){WEIR_MESSAGE_ACTIVE}, NULL, 0);
    script_settle();
    EXPECT_STATE(0, 1, "failed");
    EXPECT_EQUAL(cast[0].shared[HIGH].length, 64);
    EXPECT_BALANCE(0, WEIR_NO_PEER, RECEIVE_BUFFERS, 64);
    script_close();
}

static void test_a_shared_queue_that_cannot_be_refilled_fails_everybody(void)
{
    connect_star(3, "srq=on srq_buffers=4 srq_low=4");
    cast[0].refuse[WEIR_NIC_POST_RECEIVE] = 1;
    script_send(1, 0, 1, 8);
    script_settle();
    EXPECT_COUNT(2, "0 fails *: the shared receive queue could not be refilled");
    script_close();
}

/* In these three, each QP can put 20 + 2 + 18 completions in its CQ. */
static void open_and_connect_three(const char *more, uint32_t max_cq)
{
    script_prepare(4, "credits=20 send_slots=18");
    cast[0].nic.caps.max_cq = max_cq;
    for (int rank = 0; rank < 4; rank++)
        script_start(rank, rank ? "" : more);
    for (int peer = 1; peer < 4; peer++)
        script_connect(0, peer);
}

static void test_a_cq_grows_with_the_peers(void)
{
    open_and_connect_three("", 4096);
    EXPECT_NO("* warns*");
    EXPECT_COUNT(4, "0 calls cq-size*");
    EXPECT("0 calls cq-size 64: ok");
    EXPECT("0 endpoint 2: closed -> connecting*");
    EXPECT("0 calls cq-size 160: ok");
    script_close();
}

static void test_a_short_cq_earns_a_warning_with_the_needed_size(void)
{
    open_and_connect_three("cq_size=50", 4096);
    EXPECT("0 warns: cq_size=50 is too low: talking to every rank needs 120. It is raised*");
    EXPECT("0 calls cq-size 160: ok");
    script_close();

    open_and_connect_three("cq_size=50 unsafe=on", 4096);
    EXPECT("0 warns: cq_size=50 is too low: talking to every rank needs 120. It may overflow");
    EXPECT_NO("0 calls cq-size*");
    script_close();

    open_and_connect_three("", 70);
    EXPECT("0 warns: the device's CQs hold 70, but talking to every rank needs 120;*");
    EXPECT("0 calls cq-size 70: ok");
    script_close();
}

static void test_a_cq_that_cannot_grow_fails_only_the_new_peer(void)
{
    script_open(3, "");
    script_connect(0, 1);
    cast[0].refuse[WEIR_NIC_CQ_SIZE] = 1;
    EXPECT_EQUAL(weir_endpoint_connect(cast[0].context, 2), WEIR_ERR_DEVICE);
    script_settle();
    EXPECT_STATE(0, 1, "connected");
    script_close();
}

static void test_a_short_connect_timeout_earns_a_warning(void)
{
    script_open(4, "connect_timeout=39ms");
    EXPECT("0 warns: connect_timeout=39ms may be too short: 4 ranks need 40ms");
    script_close();
}

static void test_a_device_that_falls_short_is_refused(void)
{
    script_prepare(2, "");
    EXPECT_EQUAL(script_start(0, "credits=1023"), WEIR_ERR_UNSUPPORTED);
    static const enum weir_nic_call calls[] = {WEIR_NIC_CQ_SIZE, WEIR_NIC_SRQ_OPEN,
                                               WEIR_NIC_REGISTER, WEIR_NIC_POST_RECEIVE};
    for (size_t i = 0; i < WEIR_LEN(calls); i++) {
        cast[0].refuse[calls[i]] = 1;
        EXPECT_EQUAL(script_start(0, "srq=on"),
                     calls[i] == WEIR_NIC_REGISTER ? WEIR_ERR_LOCKED_MEMORY : WEIR_ERR_DEVICE);
    }
    cast[1].nic.caps.srq = false;
    EXPECT_EQUAL(script_start(1, "srq=on"), WEIR_ERR_UNSUPPORTED);
    script_close();
}

static void test_each_event_reaches_as_far_as_it_should(void)
{
    static const struct {
        enum weir_nic_news news;
        int peer;
        unsigned failures, warnings;
        enum weir_status afterwards; /* For a new connection. */
    } events[] = {
        {WEIR_NIC_QP_ERROR, 1, 1, 0, WEIR_OK},
        {WEIR_NIC_CQ_ERROR, WEIR_NO_PEER, 2, 0, WEIR_ERR_CQ_OVERRUN},
        {WEIR_NIC_SRQ_ERROR, WEIR_NO_PEER, 2, 0, WEIR_ERR_DEVICE},
        {WEIR_NIC_FATAL, WEIR_NO_PEER, 2, 0, WEIR_ERR_DEVICE},
        {WEIR_NIC_PORT_DOWN, WEIR_NO_PEER, 0, 1, WEIR_OK},
        {WEIR_NIC_PORT_UP, WEIR_NO_PEER, 0, 0, WEIR_OK},
        {WEIR_NIC_OTHER, 1, 0, 0, WEIR_OK},
    };
    for (size_t i = 0; i < WEIR_LEN(events); i++) {
        connect_star(3, "");
        script_event(0, events[i].peer, HIGH, events[i].news);
        script_settle();
        EXPECT_EQUAL(cast[0].failures, events[i].failures);
        EXPECT_COUNT(events[i].warnings, "0 warns*");
        EXPECT_EQUAL(weir_endpoint_connect(cast[0].context, 1), events[i].afterwards);
        script_close();
    }
}

static void test_bad_completions_fail_their_endpoint(void)
{
    connect_star(3, "");
    script_complete(0, 1, HIGH, 7, WEIR_OK);
    script_complete(0, 2, LOW, WEIR_WORK_RECEIVE, WEIR_ERR_LENGTH);
    script_settle();
    EXPECT("0 fails 1: device: a completion came for work that was not posted");
    EXPECT("0 fails 2: length: a receive on the low lane failed*");
    script_close();
}

static void test_a_ring_is_offered_at_the_threshold(void)
{
    connect_star(2, "ring_threshold=3");
    script_send(1, 0, 5, LONG); /* These would not fit, and do not count. */
    script_send(1, 0, 2, 8);
    script_settle();
    EXPECT_NO("0 ring*");
    script_send(1, 0, 1, 8);
    script_settle();
    EXPECT("0 ring 1: counting -> offered on threshold");
    for (int i = 0; i < 50; i++) { /* Three laps and more. */
        script_send(1, 0, 1, 8 + i);
        script_settle();
    }
    EXPECT("0 ring 1: offered -> in-use on first-write");
    EXPECT_COUNT(50, "0 gets from 1: active by ring*");
    script_close();
}

static void test_only_ring_peers_get_a_ring(void)
{
    connect_star(3, "ring_threshold=1 ring_peers=1");
    script_send(1, 0, 2, 8);
    script_send(2, 0, 2, 8);
    script_settle();
    EXPECT_NO("0 ring 2*");
    script_hang_up(1, 0);
    script_settle();
    story_skip();
    script_send(2, 0, 1, 8);
    script_settle();
    EXPECT_NO("0 calls register*");
    EXPECT("0 ring 2: counting -> offered on threshold");
    EXPECT_NO("0 gets from 2: active by ring*"); /* Rank 1's last frame has been wiped. */
    script_close();
}

static void test_a_busy_ring_does_not_starve_another(void)
{
    connect_star(3, "ring_threshold=1 ring_slots=200");
    for (unsigned count = 1; count <= 150; count += 149) {
        story_skip();
        script_send(1, 0, count, 8);
        script_send(2, 0, 1, 8);
        script_settle();
    }
    EXPECT("0 gets from 2: active by ring*");
    EXPECT_COUNT(150 - 64, "0 gets from 1: active by ring*");
    script_close();
}

static void test_a_send_waits_for_more_writes_than_one_poll_takes(void)
{
    connect_star(2, "ring_threshold=1 ring_slots=200");
    script_send(1, 0, 1, 8);
    script_settle();
    script_send(1, 0, 150, 8);
    script_send(1, 0, 1, LONG);
    script_settle();
    EXPECT_EQUAL(cast[0].heard, 152);
    script_close();
}

static void test_a_ring_offer_is_rolled_back_if_pinning_fails(void)
{
    connect_star(2, "ring_threshold=2");
    cast[0].refuse[WEIR_NIC_REGISTER] = 1;
    script_send(1, 0, 3, 8);
    script_settle();
    EXPECT("0 ring 1: counting -> counting on pin-failed");
    EXPECT_NO("0 posts to 1: ring-offer*");
    script_send(1, 0, 1, 8);
    script_settle();
    EXPECT("0 posts to 1: ring-offer*");
    EXPECT_EQUAL(cast[0].heard, 4);
    script_close();
}

static void test_the_next_connection_reuses_the_receive_buffers(void)
{
    script_open(3, "");
    script_connect(0, 1);
    for (int peer = 1; peer < 3; peer++) {
        story_skip();
        script_hang_up(0, 1);
        script_settle();
        script_send(peer, 0, 3, 8);
        script_settle();
        EXPECT_NO("0 calls register*");
        EXPECT_NO("0 calls cq-size*");
    }
    EXPECT_EQUAL(cast[0].heard, 6);
    script_close();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/resources/a-pool-doubles-up-to-pool-bytes",
                    test_a_pool_doubles_up_to_pool_bytes);
    g_test_add_func("/resources/an-empty-data-pool-does-not-stop-credit-messages",
                    test_an_empty_data_pool_does_not_stop_credit_messages);
    g_test_add_func("/resources/a-pool-that-cannot-grow-makes-do",
                    test_a_pool_that_cannot_grow_makes_do);
    g_test_add_func("/resources/a-pool-that-can-never-start-fails-by-name",
                    test_a_pool_that_can_never_start_fails_by_name);
    g_test_add_func("/resources/one-peer-cannot-take-the-whole-budget",
                    test_one_peer_cannot_take_the_whole_budget);
    g_test_add_func("/resources/quiet-peers-do-not-sit-on-the-budget",
                    test_quiet_peers_do_not_sit_on_the_budget);
    g_test_add_func("/resources/a-dead-peer-gives-back-what-others-wait-for",
                    test_a_dead_peer_gives_back_what_others_wait_for);
    g_test_add_func("/resources/a-shared-queue-is-refilled-at-low-water",
                    test_a_shared_queue_is_refilled_at_low_water);
    g_test_add_func("/resources/shared-buffers-outlive-the-connection-that-filled-them",
                    test_shared_buffers_outlive_the_connection_that_filled_them);
    g_test_add_func("/resources/a-shared-queue-that-cannot-be-refilled-fails-everybody",
                    test_a_shared_queue_that_cannot_be_refilled_fails_everybody);
    g_test_add_func("/resources/a-cq-grows-with-the-peers", test_a_cq_grows_with_the_peers);
    g_test_add_func("/resources/a-short-cq-earns-a-warning-with-the-needed-size",
                    test_a_short_cq_earns_a_warning_with_the_needed_size);
    g_test_add_func("/resources/a-cq-that-cannot-grow-fails-only-the-new-peer",
                    test_a_cq_that_cannot_grow_fails_only_the_new_peer);
    g_test_add_func("/resources/a-short-connect-timeout-earns-a-warning",
                    test_a_short_connect_timeout_earns_a_warning);
    g_test_add_func("/resources/a-device-that-falls-short-is-refused",
                    test_a_device_that_falls_short_is_refused);
    g_test_add_func("/resources/each-event-reaches-as-far-as-it-should",
                    test_each_event_reaches_as_far_as_it_should);
    g_test_add_func("/resources/bad-completions-fail-their-endpoint",
                    test_bad_completions_fail_their_endpoint);
    g_test_add_func("/resources/a-ring-is-offered-at-the-threshold",
                    test_a_ring_is_offered_at_the_threshold);
    g_test_add_func("/resources/only-ring-peers-get-a-ring", test_only_ring_peers_get_a_ring);
    g_test_add_func("/resources/a-busy-ring-does-not-starve-another",
                    test_a_busy_ring_does_not_starve_another);
    g_test_add_func("/resources/a-send-waits-for-more-writes-than-one-poll-takes",
                    test_a_send_waits_for_more_writes_than_one_poll_takes);
    g_test_add_func("/resources/a-ring-offer-is-rolled-back-if-pinning-fails",
                    test_a_ring_offer_is_rolled_back_if_pinning_fails);
    g_test_add_func("/resources/the-next-connection-reuses-the-receive-buffers",
                    test_the_next_connection_reuses_the_receive_buffers);
    return g_test_run();
}
