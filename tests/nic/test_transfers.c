/* Each operation when nothing goes wrong: its packets, its completions and its order. */
#include "support/model_rig.h"

static void test_send_is_segmented_and_acknowledged_once(void)
{
    g_autoptr(Rig) rig = rig_ready();
    rig_receive(&rig->b, 7, 100, 1000);
    RIG_POST(rig, IBV_WR_SEND_WITH_IMM, 1, 2 * RIG_MTU + 1);
    rig_run(rig);
    g_assert_cmpstr(rig->wire->str, ==, "SEND_FIRST SEND_MIDDLE SEND_LAST_IMM ACKNOWLEDGE ");
    g_assert_cmphex(rig->packet.psn, ==, 0); /* 0xfffffe, 0xffffff, 0. */
    g_assert_cmpmem(rig->b.memory + 100, 2 * RIG_MTU + 1, rig->a.memory, 2 * RIG_MTU + 1);
    struct ibv_wc wc = rig_poll(&rig->b);
    g_assert_cmpuint(wc.wr_id, ==, 7);
    g_assert_cmpint(wc.opcode, ==, IBV_WC_RECV);
    g_assert_cmpuint(wc.byte_len, ==, 2 * RIG_MTU + 1);
    g_assert_cmphex(wc.wc_flags, ==, IBV_WC_WITH_IMM);
    g_assert_cmphex(wc.imm_data, ==, RIG_IMMEDIATE);
    g_assert_cmphex(wc.qp_num, ==, weir_model_qp_number(rig->b.qp));
    g_assert_cmpint(rig_poll(&rig->a).opcode, ==, IBV_WC_SEND);
    g_assert_cmpuint(weir_model_deadline_ns(rig->a.device), ==, WEIR_NEVER);
}

static void test_only_a_write_with_immediate_takes_a_receive(void)
{
    g_autoptr(Rig) rig = rig_ready();
    rig_receive(&rig->b, 7, 0, 0);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, RIG_MTU);
    rig_run(rig);
    RIG_EXPECT_NOTHING(&rig->b);
    RIG_POST(rig, IBV_WR_RDMA_WRITE_WITH_IMM, 2, 2 * RIG_MTU, RIG_MTU, RIG_MTU);
    rig_run(rig);
    g_assert_cmpstr(rig->wire->str, ==,
                    "WRITE_ONLY ACKNOWLEDGE WRITE_FIRST WRITE_LAST_IMM ACKNOWLEDGE ");
    g_assert_cmpmem(rig->b.memory, 3 * RIG_MTU, rig->a.memory, 3 * RIG_MTU);
    struct ibv_wc wc = rig_poll(&rig->b);
    g_assert_cmpint(wc.opcode, ==, IBV_WC_RECV_RDMA_WITH_IMM);
    g_assert_cmpuint(wc.byte_len, ==, 2 * RIG_MTU);
}

static void test_read_sees_an_earlier_write(void)
{
    g_autoptr(Rig) rig = rig_ready();
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 600, .unsignalled = true);
    RIG_POST(rig, IBV_WR_RDMA_READ, 2, 600, .local = 1000);
    rig_run(rig);
    g_assert_true(g_str_has_suffix(
        rig->wire->str,
        "READ_REQUEST READ_RESPONSE_FIRST READ_RESPONSE_MIDDLE READ_RESPONSE_LAST "));
    g_assert_cmpmem(rig->a.memory + 1000, 600, rig->a.memory, 600);
    struct ibv_wc wc = rig_poll(&rig->a);
    g_assert_cmpint(wc.opcode, ==, IBV_WC_RDMA_READ);
    g_assert_cmpuint(wc.byte_len, ==, 600);
}

static void test_atomics_return_the_old_value(void)
{
    g_autoptr(Rig) rig = rig_ready();
    RIG_POST(rig, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8, 0, .compare_add = 5);
    RIG_POST(rig, IBV_WR_ATOMIC_CMP_AND_SWP, 1, 8, 8, .compare_add = 4, .swap = 40);
    RIG_POST(rig, IBV_WR_ATOMIC_CMP_AND_SWP, 2, 8, 16, .compare_add = 5, .swap = 50);
    RIG_POST(rig, IBV_WR_RDMA_READ, 3, 8, 24);
    rig_run(rig);
    const uint64_t found[] = {0, 5, 5, 50};
    g_assert_cmpmem(rig->a.memory, sizeof found, found, sizeof found);
    for (uint64_t id = 0; id < 4; id++)
        RIG_EXPECT(&rig->a, id, IBV_WC_SUCCESS);
}

static void test_scatter_and_gather(void)
{
    g_autoptr(Rig) rig = rig_ready();
    struct ibv_sge from[] = {
        {RIG_IOVA + 1000, 300, rig->a.key}, {0, 0, 0xbad}, {RIG_IOVA, 100, rig->a.key}};
    struct ibv_sge to[] = {{RIG_IOVA + 500, 10, rig->b.key},
                           {RIG_IOVA, 290, rig->b.key},
                           {RIG_IOVA + 600, 200, rig->b.key}};
    struct ibv_send_wr send = {.sg_list = from, .num_sge = 3, .opcode = IBV_WR_SEND};
    struct ibv_recv_wr receive = {.sg_list = to, .num_sge = 3};
    g_assert_cmpint(weir_model_post_recv(rig->b.qp, &receive, NULL, NULL), ==, 0);
    g_assert_cmpint(weir_model_post_send(rig->a.qp, &send, NULL, NULL), ==, 0);
    memset(from, 0, sizeof from); /* The lists are the caller's again. */
    memset(to, 0, sizeof to);
    rig_run(rig);
    g_assert_cmpuint(rig_poll(&rig->b).byte_len, ==, 400);
    g_assert_cmpmem(rig->b.memory + 500, 10, rig->a.memory + 1000, 10);
    g_assert_cmpmem(rig->b.memory, 290, rig->a.memory + 1010, 290);
    g_assert_cmpmem(rig->b.memory + 600, 100, rig->a.memory, 100);
    g_assert_cmpuint(rig->b.memory[700], ==, 0);
}

static void test_inline_is_copied_at_the_post(void)
{
    g_autoptr(Rig) rig = rig_ready();
    uint8_t posted[RIG_INLINE];
    memcpy(posted, rig->a.memory, sizeof posted);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, RIG_INLINE, .lkey = 0xbad, .flags = IBV_SEND_INLINE);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 2, 1, .remote = 1000);
    memset(rig->a.memory, 0xee, RIG_INLINE);
    rig_run(rig);
    g_assert_cmpmem(rig->b.memory, RIG_INLINE, posted, RIG_INLINE);
    g_assert_cmphex(rig->b.memory[1000], ==, 0xee);
}

static void test_empty_messages_need_no_key(void)
{
    g_autoptr(Rig) rig = rig_ready();
    rig_receive(&rig->b, 7, 0, 0);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 0, .rkey = 0xbad);
    RIG_POST(rig, IBV_WR_RDMA_READ, 1, .rkey = 0xbad);
    RIG_POST(rig, IBV_WR_SEND, 2, .lkey = 0xbad);
    rig_run(rig);
    for (uint64_t id = 0; id < 3; id++)
        RIG_EXPECT(&rig->a, id, IBV_WC_SUCCESS);
    RIG_EXPECT(&rig->b, 7, IBV_WC_SUCCESS);
}

static void test_only_a_fence_protects_a_read(void)
{
    for (int fenced = 0; fenced <= 1; fenced++) {
        g_autoptr(Rig) rig = rig_ready();
        RIG_POST(rig, IBV_WR_RDMA_READ, 1, 1, .local = 100);
        RIG_POST(rig, IBV_WR_RDMA_WRITE, 2, 1, .flags = fenced ? IBV_SEND_FENCE : 0);
        rig_run(rig);
        g_assert_cmpuint(rig->a.memory[100], ==, fenced ? 0 : rig->a.memory[0]);
        g_assert_cmpuint(rig->b.memory[0], ==, rig->a.memory[0]);
    }
}

static void test_a_fence_does_not_wait_for_writes(void)
{
    g_autoptr(Rig) rig = rig_ready();
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 1);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 2, 1, .flags = IBV_SEND_FENCE);
    rig_run(rig);
    g_assert_cmpstr(rig->wire->str, ==, "WRITE_ONLY WRITE_ONLY ACKNOWLEDGE ");
}

static void test_a_read_over_the_cap_holds_up_the_rest(void)
{
    g_autoptr(Rig) rig = rig_ready();
    for (int i = 0; i < 3; i++)
        RIG_POST(rig, IBV_WR_RDMA_READ, i, 8);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 3, 8);
    rig_run(rig);
    g_assert_cmpstr(rig->wire->str, ==,
                    "READ_REQUEST READ_REQUEST READ_RESPONSE_ONLY READ_RESPONSE_ONLY READ_REQUEST "
                    "WRITE_ONLY READ_RESPONSE_ONLY ACKNOWLEDGE ");
}

static void test_qps_take_turns_and_timers_fire_in_order(void)
{
    enum {
        QPS = 9
    };
    g_autoptr(Rig) rig = rig_new((struct rig_options){0});
    uint32_t numbers[QPS];
    rig->a.attr.retry_cnt = 0;
    for (int i = 0; i < QPS; i++) {
        g_assert_cmpint(weir_model_qp_create(rig->a.device, &rig->a.qp_config, &rig->a.qp, NULL),
                        ==, 0);
        numbers[i] = weir_model_qp_number(rig->a.qp);
        rig->a.attr.timeout = 1 + (i * 4 + 6) % QPS;
        rig_raise(&rig->a, IBV_QPS_RTS);
        RIG_POST(rig, IBV_WR_RDMA_WRITE, rig->a.attr.timeout, 2 * RIG_MTU);
    }
    for (int i = 0; i < 2 * QPS; i++) {
        g_assert_true(rig_pull(rig, &rig->a));
        g_assert_cmphex(rig->packet.src_qp, ==, numbers[i % QPS]);
    }
    for (uint64_t timeout = 1; timeout <= QPS; timeout++) {
        rig_wait(rig);
        g_assert_cmpuint(rig->now_ns, ==, 4096 << timeout);
        RIG_EXPECT(&rig->a, timeout, IBV_WC_RETRY_EXC_ERR);
    }
}

static void test_a_request_may_pass_an_acknowledgement(void)
{
    for (uint32_t answer = 0; answer <= 1; answer++) {
        g_autoptr(Rig) rig = rig_ready();
        struct ibv_send_wr write = {.opcode = IBV_WR_RDMA_WRITE};
        rig->b.answers[WEIR_MODEL_CHOOSE_TURN] = answer;
        RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 8);
        rig_pull(rig, &rig->a);
        rig_deliver(rig, &rig->b);
        g_assert_cmpint(weir_model_post_send(rig->b.qp, &write, NULL, NULL), ==, 0);
        rig_pull(rig, &rig->b);
        g_assert_cmpint(rig->packet.opcode, ==,
                        answer ? WEIR_MODEL_WRITE_ONLY : WEIR_MODEL_ACKNOWLEDGE);
    }
}

static void test_a_long_read_does_not_silence_the_responder(void)
{
    g_autoptr(Rig) rig = rig_ready();
    struct ibv_send_wr write = {.opcode = IBV_WR_RDMA_WRITE};
    RIG_POST(rig, IBV_WR_RDMA_READ, 1, 3 * RIG_MTU);
    g_assert_cmpint(weir_model_post_send(rig->b.qp, &write, NULL, NULL), ==, 0);
    rig_run(rig);
    RIG_EXPECT_WORDS(rig->wire->str, "READ_RESPONSE_FIRST WRITE_ONLY READ_RESPONSE_MIDDLE");
}

static void test_packet_sizes(void)
{
    struct weir_model_packet send = {.opcode = WEIR_MODEL_SEND_ONLY, .length = 5};
    struct weir_model_packet write = {.opcode = WEIR_MODEL_WRITE_ONLY_IMM, .length = 8};
    g_assert_cmpuint(weir_model_packet_bytes(&send), ==, 26 + 8);
    g_assert_cmpuint(weir_model_packet_bytes(&write), ==, 26 + 16 + 4 + 8);
    g_assert_cmpstr(weir_model_opcode_name(0x66), ==, "unknown");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/transfers/send-is-segmented-and-acknowledged-once",
                    test_send_is_segmented_and_acknowledged_once);
    g_test_add_func("/transfers/only-a-write-with-immediate-takes-a-receive",
                    test_only_a_write_with_immediate_takes_a_receive);
    g_test_add_func("/transfers/read-sees-an-earlier-write", test_read_sees_an_earlier_write);
    g_test_add_func("/transfers/atomics-return-the-old-value", test_atomics_return_the_old_value);
    g_test_add_func("/transfers/scatter-and-gather", test_scatter_and_gather);
    g_test_add_func("/transfers/inline-is-copied-at-the-post", test_inline_is_copied_at_the_post);
    g_test_add_func("/transfers/empty-messages-need-no-key", test_empty_messages_need_no_key);
    g_test_add_func("/transfers/only-a-fence-protects-a-read", test_only_a_fence_protects_a_read);
    g_test_add_func("/transfers/a-fence-does-not-wait-for-writes",
                    test_a_fence_does_not_wait_for_writes);
    g_test_add_func("/transfers/a-read-over-the-cap-holds-up-the-rest",
                    test_a_read_over_the_cap_holds_up_the_rest);
    g_test_add_func("/transfers/qps-take-turns-and-timers-fire-in-order",
                    test_qps_take_turns_and_timers_fire_in_order);
    g_test_add_func("/transfers/a-request-may-pass-an-acknowledgement",
                    test_a_request_may_pass_an_acknowledgement);
    g_test_add_func("/transfers/a-long-read-does-not-silence-the-responder",
                    test_a_long_read_does_not_silence_the_responder);
    g_test_add_func("/transfers/packet-sizes", test_packet_sizes);
    return g_test_run();
}
