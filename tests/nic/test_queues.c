/* Send slots, full queues, CQ overrun and notification, and shared receive queues. */
#include "support/model_rig.h"

static const struct rig_work quiet_write = {IBV_WR_RDMA_WRITE, 0, 8, .unsignalled = true};

static void test_unsignalled_sends_fill_the_queue_for_good(void)
{
    g_autoptr(Rig) rig = rig_ready();
    for (int i = 0; i < RIG_DEPTH; i++)
        g_assert_cmpint(rig_try_post(rig, quiet_write), ==, 0);
    rig_finish(rig);
    RIG_EXPECT_NOTHING(&rig->a);
    RIG_EXPECT_REFUSAL(rig, rig_try_post(rig, quiet_write), ENOMEM, "8 done but unsignalled");
}

static void test_polling_frees_the_slots_up_to_it(void)
{
    g_autoptr(Rig) rig = rig_ready();
    for (int i = 0; i < RIG_DEPTH; i++)
        RIG_POST(rig, IBV_WR_RDMA_WRITE, i, 8, .unsignalled = i != 2);
    rig_run(rig);
    RIG_EXPECT_REFUSAL(rig, rig_try_post(rig, quiet_write), ENOMEM, "3 behind an unpolled");
    RIG_EXPECT(&rig->a, 2, IBV_WC_SUCCESS);
    for (int i = 0; i < 4; i++)
        g_assert_cmpint(rig_try_post(rig, quiet_write), ==, i < 3 ? 0 : ENOMEM);
}

static void test_signal_all(void)
{
    g_autoptr(Rig) rig = rig_connect(rig_new((struct rig_options){.signal_all = true}));
    g_assert_cmpint(rig_try_post(rig, quiet_write), ==, 0);
    rig_run(rig);
    RIG_EXPECT(&rig->a, 0, IBV_WC_SUCCESS);
}

static void test_a_list_stops_at_the_first_refusal(void)
{
    g_autoptr(Rig) rig = rig_ready();
    struct ibv_recv_wr receives[RIG_DEPTH + 2] = {0}, *bad_receive = NULL;
    for (int i = 0; i <= RIG_DEPTH; i++)
        receives[i] = (struct ibv_recv_wr){.wr_id = i, .next = &receives[i + 1]};
    RIG_EXPECT_REFUSAL(rig, weir_model_post_recv(rig->b.qp, receives, &bad_receive, &rig->error),
                       ENOMEM, "full");
    g_assert_true(bad_receive == &receives[RIG_DEPTH]);

    struct ibv_send_wr *bad_send = NULL;
    struct ibv_send_wr sends[3] = {{.next = &sends[1], .opcode = IBV_WR_SEND},
                                   {.next = &sends[2], .num_sge = 4},
                                   {.opcode = IBV_WR_SEND}};
    RIG_EXPECT_REFUSAL(rig, weir_model_post_send(rig->a.qp, sends, &bad_send, &rig->error), EINVAL,
                       "max_send_sge is 3");
    g_assert_true(bad_send == &sends[1]);
    rig_run(rig);
    RIG_EXPECT(&rig->b, 0, IBV_WC_SUCCESS);
    RIG_EXPECT_NOTHING(&rig->b);
}

static void test_requests_refused_at_the_post(void)
{
    g_autoptr(Rig) rig = rig_ready();
    struct rig_work long_inline = {IBV_WR_SEND, 0, RIG_INLINE + 1, .flags = IBV_SEND_INLINE};
    struct rig_work inline_read = {IBV_WR_RDMA_READ, 0, 8, .flags = IBV_SEND_INLINE};
    struct ibv_recv_wr receive = {.num_sge = -1};
    RIG_EXPECT_REFUSAL(rig, rig_try_post(rig, long_inline), EINVAL, "max_inline_data is 300");
    RIG_EXPECT_REFUSAL(rig, rig_try_post(rig, inline_read), EINVAL, "READ cannot be inline");
    RIG_EXPECT_REFUSAL(rig, rig_try_post(rig, (struct rig_work){IBV_WR_BIND_MW}), EOPNOTSUPP,
                       "not modelled");
    RIG_EXPECT_REFUSAL(rig, weir_model_post_recv(rig->a.qp, &receive, NULL, &rig->error), EINVAL,
                       "-1 SGEs");
    g_assert_false(weir_model_wants_to_transmit(rig->a.device));
}

static void test_overrun_ruins_the_cq_and_its_qp(void)
{
    g_autoptr(Rig) rig = rig_connect(rig_new((struct rig_options){.cq_size = 2}));
    struct ibv_wc wc;
    for (int i = 0; i < 4; i++) {
        g_assert_cmpuint(rig->a.events[IBV_EVENT_CQ_ERR], ==, i == 3);
        RIG_POST(rig, IBV_WR_RDMA_WRITE, i, 8);
        rig_run(rig);
    }
    g_assert_cmpuint(rig->a.events[IBV_EVENT_CQ_ERR], ==, 1);
    g_assert_cmpuint(rig->a.events[IBV_EVENT_QP_FATAL], ==, 1);
    RIG_EXPECT_STATE(&rig->a, IBV_QPS_ERR);
    g_assert_cmpint(weir_model_cq_poll(rig->a.cq, 1, &wc), ==, -EOVERFLOW);
    RIG_EXPECT_REFUSAL(rig, weir_model_cq_resize(rig->a.cq, 9, &rig->error), EINVAL, "overrun");
}

static void test_a_message_lost_to_overrun_is_not_acknowledged(void)
{
    g_autoptr(Rig) rig = rig_connect(rig_new((struct rig_options){.cq_size = 1}));
    for (uint64_t id = 0; id < 2; id++) {
        rig_receive(&rig->b, id, 0, 8);
        RIG_POST(rig, IBV_WR_SEND, id, 8);
        rig_finish(rig);
        RIG_EXPECT(&rig->a, id, id ? IBV_WC_RETRY_EXC_ERR : IBV_WC_SUCCESS);
    }
    RIG_EXPECT_WORDS(weir_model_qp_why(rig->b.qp), "CQ has overrun");
}

static void test_resize_keeps_completions(void)
{
    g_autoptr(Rig) rig = rig_connect(rig_new((struct rig_options){.cq_size = 1}));
    for (uint32_t id = 0; id < 5; id++) {
        g_assert_cmpint(weir_model_cq_resize(rig->a.cq, id + 1, NULL), ==, 0);
        RIG_POST(rig, IBV_WR_RDMA_WRITE, id, 8);
        rig_run(rig);
    }
    RIG_EXPECT_REFUSAL(rig, weir_model_cq_resize(rig->a.cq, 4, &rig->error), EINVAL, "holds 5");
    RIG_EXPECT_REFUSAL(rig, weir_model_cq_resize(rig->a.cq, 0, &rig->error), EINVAL, "not 0");
    for (uint64_t id = 0; id < 5; id++)
        RIG_EXPECT(&rig->a, id, IBV_WC_SUCCESS);
}

static unsigned notified_after_send(struct rig *rig, unsigned flags, uint32_t room)
{
    rig_receive(&rig->b, 0, 0, room);
    RIG_POST(rig, IBV_WR_SEND, 0, 8, .flags = flags);
    rig_run(rig);
    return rig->b.notified;
}

static void test_notification_fires_once(void)
{
    g_autoptr(Rig) rig = rig_ready();
    g_assert_cmpuint(notified_after_send(rig, 0, 8), ==, 0);
    weir_model_cq_arm(rig->b.cq, false);
    weir_model_cq_arm(rig->b.cq, true);
    g_assert_cmpuint(notified_after_send(rig, 0, 8), ==, 1);
    g_assert_cmpuint(notified_after_send(rig, IBV_SEND_SOLICITED, 8), ==, 1);
    weir_model_cq_arm(rig->b.cq, true);
    g_assert_cmpuint(notified_after_send(rig, 0, 8), ==, 1);
    g_assert_cmpuint(notified_after_send(rig, IBV_SEND_SOLICITED, 8), ==, 2);
    weir_model_cq_arm(rig->b.cq, true);
    g_assert_cmpuint(notified_after_send(rig, 0, 7), ==, 3); /* A failure counts as solicited. */
}

static void test_srq_limit_fires_once_below_it(void)
{
    g_autoptr(Rig) rig = rig_connect(rig_new((struct rig_options){.srq = true}));
    struct ibv_srq_attr attr;
    for (int i = 0; i < 5; i++)
        rig_receive(&rig->b, i, 0, 8);
    weir_model_srq_query(rig->b.srq, &attr);
    g_assert_cmpuint(attr.srq_limit, ==, 0);
    attr.srq_limit = 3;
    g_assert_cmpint(weir_model_srq_modify(rig->b.srq, &attr, IBV_SRQ_LIMIT, NULL), ==, 0);
    for (uint64_t id = 0; id < 5; id++) {
        RIG_POST(rig, IBV_WR_SEND, id, 8);
        rig_run(rig);
        RIG_EXPECT(&rig->b, id, IBV_WC_SUCCESS);
        g_assert_cmpuint(rig->b.events[IBV_EVENT_SRQ_LIMIT_REACHED], ==, id >= 2);
    }
}

static void test_srq_refusals(void)
{
    g_autoptr(Rig) rig = rig_connect(rig_new((struct rig_options){.srq = true}));
    struct ibv_srq_attr attr = {.srq_limit = RIG_DEPTH + 1};
    struct ibv_recv_wr receive = {0}, *bad = NULL;
    RIG_EXPECT_REFUSAL(rig, weir_model_srq_modify(rig->b.srq, &attr, IBV_SRQ_LIMIT, &rig->error),
                       EINVAL, "above");
    RIG_EXPECT_REFUSAL(rig, weir_model_srq_modify(rig->b.srq, &attr, IBV_SRQ_MAX_WR, &rig->error),
                       EINVAL, "only");
    g_assert_cmpint(weir_model_srq_modify(rig->b.srq, &attr, 0, NULL), ==, 0);
    RIG_EXPECT_REFUSAL(rig, weir_model_post_recv(rig->b.qp, &receive, &bad, &rig->error), EINVAL,
                       "from an SRQ");
    g_assert_true(bad == &receive);
}

static void test_a_failed_qp_leaves_the_srq_to_others(void)
{
    g_autoptr(Rig) rig = rig_connect(rig_new((struct rig_options){.srq = true}));
    rig_receive(&rig->b, 7, 0, 1000);
    rig_receive(&rig->b, 8, 0, 1000);
    RIG_POST(rig, IBV_WR_SEND, 1, 1000);
    rig_pull(rig, &rig->a);
    rig_deliver(rig, &rig->b);
    g_assert_cmpint(rig_move(&rig->b, IBV_QPS_ERR, 0, NULL), ==, 0);
    g_assert_cmpuint(rig->b.events[IBV_EVENT_QP_LAST_WQE_REACHED], ==, 1);

    g_assert_cmpint(weir_model_qp_create(rig->b.device, &rig->b.qp_config, &rig->b.qp, NULL), ==,
                    0);
    g_assert_cmpint(rig_move(&rig->a, IBV_QPS_RESET, 0, NULL), ==, 0);
    rig->a.attr.dest_qp_num = weir_model_qp_number(rig->b.qp);
    rig_connect(rig);
    RIG_POST(rig, IBV_WR_SEND, 2, 8);
    rig_run(rig);
    RIG_EXPECT(&rig->b, 7, IBV_WC_WR_FLUSH_ERR);
    g_assert_cmpuint(weir_model_cq_count(rig->b.cq), ==, 1);
    RIG_EXPECT(&rig->b, 8, IBV_WC_SUCCESS);
}

static void test_destroying_a_qp_removes_only_its_completions(void)
{
    g_autoptr(Rig) rig = rig_ready();
    struct weir_model_qp *first = rig->a.qp;
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 8);
    rig_run(rig);
    g_assert_cmpint(weir_model_qp_create(rig->a.device, &rig->a.qp_config, &rig->a.qp, NULL), ==,
                    0);
    rig_raise(&rig->a, IBV_QPS_ERR);
    rig_receive(&rig->a, 2, 0, 8);
    weir_model_qp_destroy(first);
    RIG_EXPECT(&rig->a, 2, IBV_WC_WR_FLUSH_ERR);
    RIG_EXPECT_NOTHING(&rig->a);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/queues/unsignalled-sends-fill-the-queue-for-good",
                    test_unsignalled_sends_fill_the_queue_for_good);
    g_test_add_func("/queues/polling-frees-the-slots-up-to-it",
                    test_polling_frees_the_slots_up_to_it);
    g_test_add_func("/queues/signal-all", test_signal_all);
    g_test_add_func("/queues/a-list-stops-at-the-first-refusal",
                    test_a_list_stops_at_the_first_refusal);
    g_test_add_func("/queues/requests-refused-at-the-post", test_requests_refused_at_the_post);
    g_test_add_func("/queues/overrun-ruins-the-cq-and-its-qp",
                    test_overrun_ruins_the_cq_and_its_qp);
    g_test_add_func("/queues/a-message-lost-to-overrun-is-not-acknowledged",
                    test_a_message_lost_to_overrun_is_not_acknowledged);
    g_test_add_func("/queues/resize-keeps-completions", test_resize_keeps_completions);
    g_test_add_func("/queues/notification-fires-once", test_notification_fires_once);
    g_test_add_func("/queues/srq-limit-fires-once-below-it", test_srq_limit_fires_once_below_it);
    g_test_add_func("/queues/srq-refusals", test_srq_refusals);
    g_test_add_func("/queues/a-failed-qp-leaves-the-srq-to-others",
                    test_a_failed_qp_leaves_the_srq_to_others);
    g_test_add_func("/queues/destroying-a-qp-removes-only-its-completions",
                    test_destroying_a_qp_removes_only_its_completions);
    return g_test_run();
}
