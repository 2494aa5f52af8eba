/* Loss, repetition and a receiver that is not ready, one packet at a time. */
#include "support/model_rig.h"

static void carry_one(struct rig *rig, struct rig_side *from, struct rig_side *to)
{
    g_assert_true(rig_pull(rig, from));
    rig_deliver(rig, to);
}

static void lose_one(struct rig *rig, struct rig_side *from)
{
    g_assert_true(rig_pull(rig, from));
}

static void test_timer_codes(void)
{
    const uint32_t rnr_us[][2] = {{0, 655360}, {1, 10},    {2, 20},     {3, 30},     {8, 160},
                                  {12, 640},   {14, 1280}, {20, 10240}, {25, 61440}, {31, 491520}};
    for (size_t i = 0; i < G_N_ELEMENTS(rnr_us); i++)
        g_assert_cmpuint(weir_model_rnr_timer_ns(rnr_us[i][0]), ==, rnr_us[i][1] * WEIR_US);
    g_assert_cmpuint(weir_model_ack_timeout_ns(14), ==, 67108864);
    g_assert_cmpuint(weir_model_ack_timeout_ns(0), ==, WEIR_NEVER);
}

static void test_rnr_uses_their_timer_and_our_count(void)
{
    for (unsigned retries = 0; retries < 7; retries++) {
        g_autoptr(Rig) rig = rig_new((struct rig_options){0});
        rig->a.attr.rnr_retry = retries;
        rig->b.attr.min_rnr_timer = 8;
        RIG_POST(rig_connect(rig), IBV_WR_SEND, 1, 600);
        rig_finish(rig);
        RIG_EXPECT(&rig->a, 1, IBV_WC_RNR_RETRY_EXC_ERR);
        g_assert_cmpuint(rig->now_ns, ==, 160 * WEIR_US * retries);
        g_assert_cmpuint(rig->b.notes[WEIR_MODEL_NOTE_RNR_SENT], ==, retries + 1);
        g_assert_cmpuint(rig->a.notes[WEIR_MODEL_NOTE_RNR_RECEIVED], ==, retries + 1);
        RIG_EXPECT_WORDS(rig->a.said->str, "160 us");
        RIG_EXPECT_STATE(&rig->b, IBV_QPS_RTS);
    }
}

static void test_rnr_retry_7_waits_for_ever(void)
{
    g_autoptr(Rig) rig = rig_new((struct rig_options){0});
    rig->a.attr.rnr_retry = 7;
    RIG_POST(rig_connect(rig), IBV_WR_RDMA_WRITE_WITH_IMM, 1, 600);
    rig_run(rig);
    for (int i = 0; i < 300; i++)
        g_assert_true(rig_wait(rig));
    rig_receive(&rig->b, 7, 0, 0);
    rig_finish(rig);
    RIG_EXPECT(&rig->a, 1, IBV_WC_SUCCESS);
    g_assert_cmpuint(rig_poll(&rig->b).byte_len, ==, 600);
    g_assert_cmpuint(rig->a.notes[WEIR_MODEL_NOTE_RETRANSMIT], ==, 301); /* Only the last packet. */
}

static void test_timeouts_spend_retry_cnt(void)
{
    for (unsigned retries = 0; retries <= 7; retries++) {
        g_autoptr(Rig) rig = rig_new((struct rig_options){0});
        rig->a.attr.retry_cnt = retries;
        rig_raise(&rig->a, IBV_QPS_RTS);
        RIG_POST(rig, IBV_WR_SEND, 1, 8);
        rig_finish(rig);
        RIG_EXPECT(&rig->a, 1, IBV_WC_RETRY_EXC_ERR);
        g_assert_cmpuint(rig->now_ns, ==, (retries + 1) * weir_model_ack_timeout_ns(14));
        g_assert_cmpuint(rig->a.notes[WEIR_MODEL_NOTE_TIMEOUT], ==, retries + 1);
        RIG_EXPECT_WORDS(rig->a.said->str, "does not answer");
    }
}

static void test_timeout_0_never_fires(void)
{
    g_autoptr(Rig) rig = rig_new((struct rig_options){0});
    rig->a.attr.timeout = 0;
    RIG_POST(rig_connect(rig), IBV_WR_SEND, 1, 8);
    lose_one(rig, &rig->a);
    g_assert_false(rig_wait(rig));
}

static void test_a_full_wire_is_not_a_timeout(void)
{
    g_autoptr(Rig) rig = rig_ready();
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 600);
    carry_one(rig, &rig->a, &rig->b);
    g_assert_false(rig_wait(rig));
}

static void test_success_refills_both_counts(void)
{
    g_autoptr(Rig) rig = rig_new((struct rig_options){0});
    rig->a.attr.retry_cnt = rig->a.attr.rnr_retry = 1;
    rig_connect(rig);
    for (uint64_t id = 0; id < 3; id++) {
        RIG_POST(rig, IBV_WR_SEND, id, 8);
        lose_one(rig, &rig->a);
        rig_wait(rig);
        rig_deliver(rig, &rig->a); /* The same RNR NAK again costs nothing. */
        rig_receive(&rig->b, id, 0, 8);
        rig_wait(rig);
        RIG_EXPECT(&rig->a, id, IBV_WC_SUCCESS);
    }
}

static void test_a_gap_gets_one_nak(void)
{
    for (uint8_t retries = 0; retries <= 1; retries++) {
        g_autoptr(Rig) rig = rig_new((struct rig_options){0});
        rig->a.attr.retry_cnt = retries;
        RIG_POST(rig_connect(rig), IBV_WR_RDMA_WRITE, 1, 4 * RIG_MTU);
        carry_one(rig, &rig->a, &rig->b);
        lose_one(rig, &rig->a);
        rig_run(rig);
        RIG_EXPECT(&rig->a, 1, retries ? IBV_WC_SUCCESS : IBV_WC_RETRY_EXC_ERR);
        g_assert_cmpuint(rig->b.notes[WEIR_MODEL_NOTE_SEQUENCE_SENT], ==, 1);
        g_assert_cmpuint(rig->a.notes[WEIR_MODEL_NOTE_RETRANSMIT], ==, 3 * retries);
    }
}

static void test_duplicates_are_answered_but_not_executed(void)
{
    g_autoptr(Rig) rig = rig_ready();
    rig_receive(&rig->b, 7, 100, 8);
    rig_receive(&rig->b, 8, 100, 8);
    RIG_POST(rig, IBV_WR_SEND, 0, 8);
    RIG_POST(rig, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 8, .compare_add = 1);
    RIG_POST(rig, IBV_WR_RDMA_READ, 2, 1, 50, 50);
    for (int i = 0; i < 3; i++) {
        carry_one(rig, &rig->a, &rig->b);
        lose_one(rig, &rig->b);
    }
    rig->b.memory[50] = 99;
    rig_finish(rig);
    const uint64_t found = 0, sum = 1;
    g_assert_cmpuint(rig->b.notes[WEIR_MODEL_NOTE_DUPLICATE], ==, 3);
    g_assert_cmpuint(weir_model_cq_count(rig->a.cq), ==, 3);
    g_assert_cmpuint(weir_model_cq_count(rig->b.cq), ==, 1);
    g_assert_cmpmem(rig->a.memory, 8, &found, 8);
    g_assert_cmpmem(rig->b.memory, 8, &sum, 8);
    g_assert_cmpuint(rig->a.memory[50], ==, 99); /* A READ alone looks again. */
}

static void test_a_read_resumes_at_the_lost_response(void)
{
    g_autoptr(Rig) rig = rig_ready();
    memcpy(rig->b.memory, rig->a.memory + 5000, 1024);
    RIG_POST(rig, IBV_WR_RDMA_READ, 1, 1024);
    carry_one(rig, &rig->a, &rig->b);
    carry_one(rig, &rig->b, &rig->a);
    lose_one(rig, &rig->b);
    carry_one(rig, &rig->b, &rig->a);
    carry_one(rig, &rig->b, &rig->a);
    carry_one(rig, &rig->a, &rig->b);
    g_assert_cmpuint(rig->packet.dma_length, ==, 1024 - RIG_MTU);
    rig_run(rig);
    RIG_EXPECT(&rig->a, 1, IBV_WC_SUCCESS);
    g_assert_cmpuint(rig->a.notes[WEIR_MODEL_NOTE_SEQUENCE_RECEIVED], ==, 1);
    g_assert_cmpmem(rig->a.memory, 1024, rig->b.memory, 1024);
}

static void test_traffic_survives_a_port_flap(void)
{
    for (int sender = 0; sender <= 1; sender++) {
        g_autoptr(Rig) rig = rig_ready();
        struct rig_side *side = sender ? &rig->a : &rig->b;
        weir_model_port_set(side->device, false);
        weir_model_port_set(side->device, false);
        RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 600);
        rig_run(rig);
        g_assert_cmpuint(side->notes[WEIR_MODEL_NOTE_DROPPED], ==, 3);
        weir_model_port_set(side->device, true);
        rig_finish(rig);
        RIG_EXPECT(&rig->a, 1, IBV_WC_SUCCESS);
        g_assert_cmpuint(side->events[IBV_EVENT_PORT_ERR], ==, 1);
        g_assert_cmpuint(side->events[IBV_EVENT_PORT_ACTIVE], ==, 1);
    }
}

static void test_stray_packets_are_dropped(void)
{
    g_autoptr(Rig) rig = rig_ready();
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 8);
    rig_pull(rig, &rig->a);
    struct weir_model_packet strays[] = {rig->packet, rig->packet, rig->packet, rig->packet};
    strays[0].slid = 9;
    strays[1].dlid = 9;
    strays[2].opcode = 0x64;
    strays[3].opcode = WEIR_MODEL_ACKNOWLEDGE;
    for (size_t i = 0; i < G_N_ELEMENTS(strays); i++)
        weir_model_receive(rig->b.device, 0, &strays[i]);
    g_assert_cmpuint(rig->b.notes[WEIR_MODEL_NOTE_DROPPED], ==, G_N_ELEMENTS(strays));
    g_assert_cmpuint(rig->b.memory[0], ==, 0);
    g_assert_false(weir_model_wants_to_transmit(rig->b.device));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/retries/timer-codes", test_timer_codes);
    g_test_add_func("/retries/rnr-uses-their-timer-and-our-count",
                    test_rnr_uses_their_timer_and_our_count);
    g_test_add_func("/retries/rnr-retry-7-waits-for-ever", test_rnr_retry_7_waits_for_ever);
    g_test_add_func("/retries/timeouts-spend-retry-cnt", test_timeouts_spend_retry_cnt);
    g_test_add_func("/retries/timeout-0-never-fires", test_timeout_0_never_fires);
    g_test_add_func("/retries/a-full-wire-is-not-a-timeout", test_a_full_wire_is_not_a_timeout);
    g_test_add_func("/retries/success-refills-both-counts", test_success_refills_both_counts);
    g_test_add_func("/retries/a-gap-gets-one-nak", test_a_gap_gets_one_nak);
    g_test_add_func("/retries/duplicates-are-answered-but-not-executed",
                    test_duplicates_are_answered_but_not_executed);
    g_test_add_func("/retries/a-read-resumes-at-the-lost-response",
                    test_a_read_resumes_at_the_lost_response);
    g_test_add_func("/retries/traffic-survives-a-port-flap", test_traffic_survives_a_port_flap);
    g_test_add_func("/retries/stray-packets-are-dropped", test_stray_packets_are_dropped);
    return g_test_run();
}
