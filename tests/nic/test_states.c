/* QP transitions, what each state lets a program post, and the life of the device's objects. */
#include "support/model_rig.h"

static const enum ibv_qp_state states[] = {IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR,
                                           IBV_QPS_RTS,   IBV_QPS_SQD,  IBV_QPS_ERR};

enum {
    AFTER_RTR = IBV_QP_CUR_STATE | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER |
                IBV_QP_PATH_MIG_STATE,
    WHILE_DRAINED = (RIG_TO_INIT | RIG_TO_RTS | AFTER_RTR | IBV_QP_AV | IBV_QP_MAX_DEST_RD_ATOMIC) &
                    ~(IBV_QP_SQ_PSN | IBV_QP_CUR_STATE),
};

struct rule {
    enum ibv_qp_state from, to;
    int required, optional;
};

static bool find_rule(struct rule *rule)
{
    static const struct rule rules[] = {
        {IBV_QPS_RESET, IBV_QPS_INIT, RIG_TO_INIT, 0},
        {IBV_QPS_INIT, IBV_QPS_INIT, 0, RIG_TO_INIT},
        {IBV_QPS_INIT, IBV_QPS_RTR, RIG_TO_RTR,
         IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
        {IBV_QPS_RTR, IBV_QPS_RTS, RIG_TO_RTS, AFTER_RTR},
        {IBV_QPS_RTS, IBV_QPS_RTS, 0, AFTER_RTR},
        {IBV_QPS_SQD, IBV_QPS_RTS, 0, AFTER_RTR},
        {IBV_QPS_RTS, IBV_QPS_SQD, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY},
        {IBV_QPS_SQD, IBV_QPS_SQD, 0, WHILE_DRAINED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (rules[i].from == rule->from && rules[i].to == rule->to) {
            *rule = rules[i];
            return true;
        }
    return rule->to == IBV_QPS_RESET || (rule->to == IBV_QPS_ERR && rule->from != IBV_QPS_RESET);
}

static void try_move(struct rig_side *side, struct rule rule, int mask, bool allowed)
{
    struct ibv_qp_attr before, after;
    g_assert_cmpint(rig_move(side, IBV_QPS_RESET, 0, NULL), ==, 0);
    rig_raise(side, rule.from);
    weir_model_qp_query(side->qp, &before);
    side->attr.cur_qp_state = rule.from;
    side->attr.min_rnr_timer ^= 1;
    g_assert_cmpint(rig_move(side, rule.to, mask, NULL), ==, allowed ? 0 : EINVAL);
    weir_model_qp_query(side->qp, &after);
    g_assert_cmpint(after.qp_state, ==, allowed ? rule.to : rule.from);
    if (!allowed) {
        g_assert_cmpint(after.min_rnr_timer, ==, before.min_rnr_timer);
        g_assert_cmpint(after.dest_qp_num, ==, before.dest_qp_num);
    }
}

static void test_every_move_with_every_bit_flipped(void)
{
    g_autoptr(Rig) rig = rig_new((struct rig_options){0});
    for (size_t pair = 0; pair < G_N_ELEMENTS(states) * G_N_ELEMENTS(states); pair++) {
        struct rule rule = {states[pair / G_N_ELEMENTS(states)],
                            states[pair % G_N_ELEMENTS(states)]};
        bool legal = find_rule(&rule);
        try_move(&rig->a, rule, rule.required, legal);
        for (int bit = IBV_QP_CUR_STATE; bit <= IBV_QP_RATE_LIMIT; bit <<= 1)
            try_move(&rig->a, rule, rule.required ^ bit, legal && rule.optional & bit);
    }
}

static void test_refusals_are_explained(void)
{
    g_autoptr(Rig) rig = rig_new((struct rig_options){0});
    struct rig_side *a = &rig->a;
    struct weir_error *error = &rig->error;
    RIG_EXPECT_REFUSAL(rig, rig_move(a, IBV_QPS_RTS, 0, error), EINVAL,
                       "RESET to RTS: there is no such transition");
    RIG_EXPECT_REFUSAL(rig, rig_move(a, IBV_QPS_INIT, IBV_QP_ACCESS_FLAGS, error), EINVAL,
                       "lacks IBV_QP_PKEY_INDEX, IBV_QP_PORT");
    RIG_EXPECT_REFUSAL(rig, rig_move(a, IBV_QPS_RESET, ~0, error), EINVAL,
                       "IBV_QP_DEST_QPN, 0xffe00000");
    a->attr.pkey_index = 256;
    RIG_EXPECT_REFUSAL(rig, rig_move(a, IBV_QPS_INIT, RIG_TO_INIT, error), EINVAL,
                       "pkey_index is 256");
    a->attr.pkey_index = 0;
    rig_raise(a, IBV_QPS_RTR);
    a->attr.retry_cnt = 8;
    RIG_EXPECT_REFUSAL(rig, rig_move(a, IBV_QPS_RTS, RIG_TO_RTS, error), EINVAL,
                       "retry_cnt is 8, outside 0 to 7");
    RIG_EXPECT_REFUSAL(rig, rig_move(a, IBV_QPS_RTS, RIG_TO_RTS | IBV_QP_CUR_STATE, error), EINVAL,
                       "cur_qp_state says RESET");
    g_assert_cmpstr(a->states->str, ==, "RESET>INIT INIT>RTR ");
}

static void test_psns_are_cut_to_24_bits(void)
{
    g_autoptr(Rig) rig = rig_new((struct rig_options){0});
    rig->a.attr.sq_psn = 0xab123456;
    rig->b.attr.rq_psn = 0xcd123456;
    rig_connect(rig);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 8);
    rig_run(rig);
    g_assert_cmphex(rig->packet.psn, ==, 0x123456);
    RIG_EXPECT(&rig->a, 1, IBV_WC_SUCCESS);
}

static void test_posting_in_each_state(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        g_autoptr(Rig) rig = rig_new((struct rig_options){0});
        rig_raise(&rig->a, states[i]);
        g_assert_cmpint(rig_try_post(rig, (struct rig_work){IBV_WR_SEND, 1, .unsignalled = true}),
                        ==, states[i] < IBV_QPS_RTS ? EINVAL : 0);
        g_assert_cmpint(rig_try_receive(&rig->a, 2, (struct ibv_sge){0}), ==,
                        states[i] == IBV_QPS_RESET ? EINVAL : 0);
        g_assert_cmpint(rig_pull(rig, &rig->a), ==, states[i] == IBV_QPS_RTS);
        if (states[i] == IBV_QPS_ERR) {
            RIG_EXPECT(&rig->a, 1, IBV_WC_WR_FLUSH_ERR);
            RIG_EXPECT(&rig->a, 2, IBV_WC_WR_FLUSH_ERR);
        }
        RIG_EXPECT_NOTHING(&rig->a);
    }
}

static void test_requests_arriving_in_each_state(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        g_autoptr(Rig) rig = rig_new((struct rig_options){0});
        bool served = states[i] >= IBV_QPS_RTR && states[i] != IBV_QPS_ERR;
        rig_raise(&rig->a, IBV_QPS_RTS);
        rig_raise(&rig->b, states[i]);
        RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 8);
        rig_finish(rig);
        RIG_EXPECT(&rig->a, 1, served ? IBV_WC_SUCCESS : IBV_WC_RETRY_EXC_ERR);
        g_assert_cmpuint(rig->b.notes[WEIR_MODEL_NOTE_DROPPED], ==, served ? 0 : 8);
        RIG_EXPECT_STATE(&rig->b, states[i]);
    }
}

static void test_drain_finishes_only_what_has_started(void)
{
    g_autoptr(Rig) rig = rig_ready();
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 3 * RIG_MTU);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 2, 8);
    rig_pull(rig, &rig->a);
    rig_deliver(rig, &rig->b);
    rig->a.attr.en_sqd_async_notify = 1;
    g_assert_cmpint(rig_move(&rig->a, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY, NULL), ==, 0);
    g_assert_cmpuint(rig->a.events[IBV_EVENT_SQ_DRAINED], ==, 0);
    rig_finish(rig);
    g_assert_cmpuint(rig->a.events[IBV_EVENT_SQ_DRAINED], ==, 1);
    RIG_EXPECT(&rig->a, 1, IBV_WC_SUCCESS);
    RIG_EXPECT_NOTHING(&rig->a);
    g_assert_cmpint(rig_move(&rig->a, IBV_QPS_RTS, 0, NULL), ==, 0);
    rig_run(rig);
    RIG_EXPECT(&rig->a, 2, IBV_WC_SUCCESS);
}

static void test_reset_discards_and_the_qp_works_again(void)
{
    g_autoptr(Rig) rig = rig_ready();
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 8);
    rig_run(rig);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 2, 3 * RIG_MTU);
    rig_receive(&rig->a, 3, 0, 8);
    rig_pull(rig, &rig->a);
    rig_deliver(rig, &rig->b);
    g_assert_cmpint(rig_move(&rig->a, IBV_QPS_RESET, 0, NULL), ==, 0);
    g_assert_cmpint(rig_move(&rig->b, IBV_QPS_RESET, 0, NULL), ==, 0);
    RIG_EXPECT_NOTHING(&rig->a);
    g_assert_false(weir_model_wants_to_transmit(rig->a.device));
    rig_connect(rig);
    for (int i = 0; i < RIG_DEPTH; i++)
        RIG_POST(rig, IBV_WR_RDMA_WRITE, 4, 8);
    rig_run(rig);
    RIG_EXPECT(&rig->a, 4, IBV_WC_SUCCESS);
}

static void test_bad_devices_and_regions(void)
{
    g_autoptr(Rig) rig = rig_ready();
    struct weir_model_device *device = NULL;
    struct weir_error *error = &rig->error;
    RIG_EXPECT_REFUSAL(
        rig, weir_model_device_create(&(struct weir_model_config){.lid = 1}, &device, error),
        EINVAL, "hooks");
    weir_model_device_destroy(device);
    const struct {
        struct weir_model_region region;
        int code;
        const char *words;
    } cases[] = {
        {{.access = IBV_ACCESS_REMOTE_WRITE, .length = 8}, EINVAL, "need LOCAL_WRITE"},
        {{.access = IBV_ACCESS_REMOTE_ATOMIC, .length = 8}, EINVAL, "need LOCAL_WRITE"},
        {{.access = IBV_ACCESS_ON_DEMAND, .length = 8}, EOPNOTSUPP, "0x40"},
        {{.length = 0}, EINVAL, "empty"},
        {{.iova = UINT64_MAX - 4, .length = 8}, EINVAL, "wraps"},
    };
    uint32_t key;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        RIG_EXPECT_REFUSAL(rig,
                           weir_model_region_register(rig->a.device, &cases[i].region, &key, error),
                           cases[i].code, cases[i].words);
}

static void test_stale_keys_stay_stale(void)
{
    g_autoptr(Rig) rig = rig_ready();
    uint32_t old[] = {rig_register(&rig->a, RIG_PD, 0), rig_register(&rig->a, RIG_PD, 0)};
    for (size_t i = 0; i < G_N_ELEMENTS(old); i++)
        g_assert_cmpint(weir_model_region_deregister(rig->a.device, old[i], NULL), ==, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(old); i++) {
        g_assert_cmphex(rig_register(&rig->a, RIG_PD, 0), !=, old[i]);
        RIG_EXPECT_REFUSAL(rig, weir_model_region_deregister(rig->a.device, old[i], &rig->error),
                           EINVAL, "names no region");
    }
}

static void test_bad_queues(void)
{
    g_autoptr(Rig) rig = rig_ready();
    struct weir_model_device *device = rig->a.device;
    struct weir_error *error = &rig->error;
    struct weir_model_qp_config config = rig->a.qp_config;
    struct weir_model_qp *qp;
    struct weir_model_cq *cq;
    struct weir_model_srq *srq;
    RIG_EXPECT_REFUSAL(rig, weir_model_cq_create(device, 0, NULL, &cq, error), EINVAL, "not 0");
    RIG_EXPECT_REFUSAL(
        rig, weir_model_srq_create(device, 0, &(struct ibv_srq_attr){0}, NULL, &srq, error), EINVAL,
        "not 0");
    config.cap.max_inline_data = WEIR_MODEL_MAX_INLINE + 1;
    RIG_EXPECT_REFUSAL(rig, weir_model_qp_create(device, &config, &qp, error), EINVAL,
                       "max_inline_data is 1025");
    config.recv_cq = rig->b.cq;
    RIG_EXPECT_REFUSAL(rig, weir_model_qp_create(device, &config, &qp, error), EINVAL,
                       "another device");
    config.recv_cq = NULL;
    RIG_EXPECT_REFUSAL(rig, weir_model_qp_create(device, &config, &qp, error), EINVAL,
                       "needs a send CQ");
    config.type = IBV_QPT_XRC_SEND;
    RIG_EXPECT_REFUSAL(rig, weir_model_qp_create(device, &config, &qp, error), EOPNOTSUPP,
                       "only RC, UC and UD");
}

static void test_queues_outlive_their_qps(void)
{
    g_autoptr(Rig) rig = rig_connect(rig_new((struct rig_options){.srq = true}));
    RIG_EXPECT_REFUSAL(rig, weir_model_cq_destroy(rig->b.cq, &rig->error), EBUSY, "still");
    RIG_EXPECT_REFUSAL(rig, weir_model_srq_destroy(rig->b.srq, &rig->error), EBUSY, "still");
    weir_model_qp_destroy(rig->b.qp);
    g_assert_cmpint(weir_model_cq_destroy(rig->b.cq, NULL), ==, 0);
    g_assert_cmpint(weir_model_srq_destroy(rig->b.srq, NULL), ==, 0);
    RIG_POST(rig, IBV_WR_SEND, 1, 8);
    rig_finish(rig);
    RIG_EXPECT(&rig->a, 1, IBV_WC_RETRY_EXC_ERR);
    RIG_EXPECT_WORDS(rig->b.said->str, "no QP has that number");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/states/every-move-with-every-bit-flipped",
                    test_every_move_with_every_bit_flipped);
    g_test_add_func("/states/refusals-are-explained", test_refusals_are_explained);
    g_test_add_func("/states/psns-are-cut-to-24-bits", test_psns_are_cut_to_24_bits);
    g_test_add_func("/states/posting-in-each-state", test_posting_in_each_state);
    g_test_add_func("/states/requests-arriving-in-each-state",
                    test_requests_arriving_in_each_state);
    g_test_add_func("/states/drain-finishes-only-what-has-started",
                    test_drain_finishes_only_what_has_started);
    g_test_add_func("/states/reset-discards-and-the-qp-works-again",
                    test_reset_discards_and_the_qp_works_again);
    g_test_add_func("/states/bad-devices-and-regions", test_bad_devices_and_regions);
    g_test_add_func("/states/stale-keys-stay-stale", test_stale_keys_stay_stale);
    g_test_add_func("/states/bad-queues", test_bad_queues);
    g_test_add_func("/states/queues-outlive-their-qps", test_queues_outlive_their_qps);
    return g_test_run();
}
