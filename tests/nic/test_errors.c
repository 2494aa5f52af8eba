/* The error table: what each side sees of each fault, and what is flushed afterwards. */
#include "support/model_rig.h"

enum {
    BAD_KEY = 0xbad,
    NO_EVENT = -1,
    END = RIG_BYTES - 4
};

struct outcome {
    enum ibv_wc_status requester;
    enum ibv_wc_status receive; /* SUCCESS if the responder is unharmed and it stays posted. */
    int event;
};

static const struct outcome refused_key = {IBV_WC_REM_ACCESS_ERR, IBV_WC_WR_FLUSH_ERR,
                                           IBV_EVENT_QP_ACCESS_ERR};
static const struct outcome invalid = {IBV_WC_REM_INV_REQ_ERR, IBV_WC_WR_FLUSH_ERR,
                                       IBV_EVENT_QP_REQ_ERR};
static const struct outcome local_key = {IBV_WC_LOC_PROT_ERR, IBV_WC_SUCCESS, NO_EVENT};
static const struct outcome local_length = {IBV_WC_LOC_LEN_ERR, IBV_WC_SUCCESS, NO_EVENT};

/* The faulty request is unsignalled and sits between two good ones. Receive 7 is already posted. */
static void expect(struct rig *rig, struct rig_work work, struct outcome outcome, const char *words)
{
    work.id = 2;
    work.unsignalled = true;
    RIG_POST(rig, work.opcode == IBV_WR_RDMA_WRITE ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, 1);
    g_assert_cmpint(rig_try_post(rig, work), ==, 0);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 3, .unsignalled = true);
    rig_run(rig);
    RIG_EXPECT(&rig->a, 1, IBV_WC_SUCCESS);
    RIG_EXPECT(&rig->a, 2, outcome.requester);
    RIG_EXPECT(&rig->a, 3, IBV_WC_WR_FLUSH_ERR);
    RIG_EXPECT_STATE(&rig->a, IBV_QPS_ERR);
    RIG_EXPECT_STATE(&rig->b, outcome.receive ? IBV_QPS_ERR : IBV_QPS_RTS);
    if (outcome.receive)
        RIG_EXPECT(&rig->b, 7, outcome.receive);
    RIG_EXPECT_NOTHING(&rig->b);
    for (int event = 0; event < (int)G_N_ELEMENTS(rig->b.events); event++)
        g_assert_cmpuint(rig->b.events[event], ==, event == outcome.event);
    RIG_EXPECT_WORDS(weir_model_qp_why(outcome.receive ? rig->b.qp : rig->a.qp), words);
    g_assert_false(rig_wait(rig));
}

static struct rig *with_receive(void)
{
    struct rig *rig = rig_ready();
    rig_receive(&rig->b, 7, 0, 300);
    return rig;
}

static void test_faulty_requests(void)
{
    const struct {
        struct rig_work work;
        struct outcome outcome;
        const char *words;
    } cases[] = {
        {{IBV_WR_RDMA_WRITE, .length = 8, .rkey = BAD_KEY}, refused_key, "0xbad names no region"},
        {{IBV_WR_RDMA_WRITE, .length = 600, .remote = RIG_BYTES - 599},
         refused_key,
         "covers 65536 bytes at 0x10000, but not 600 bytes at 0x1fda9"},
        {{IBV_WR_RDMA_READ, .length = 8, .remote = END}, refused_key, "but not 8 bytes"},
        {{IBV_WR_RDMA_READ, .length = 8, .remote = -1}, refused_key, "at 0xffff"},
        {{IBV_WR_RDMA_READ, .length = 8, .lkey = BAD_KEY, .rkey = BAD_KEY}, refused_key, "0xbad"},
        {{IBV_WR_RDMA_WRITE_WITH_IMM, .length = 8, .rkey = BAD_KEY},
         {IBV_WC_REM_ACCESS_ERR, IBV_WC_LOC_ACCESS_ERR, NO_EVENT},
         "0xbad"},
        {{IBV_WR_SEND, .length = 301},
         {IBV_WC_REM_INV_REQ_ERR, IBV_WC_LOC_LEN_ERR, NO_EVENT},
         "the receive holds 300 bytes"},
        {{IBV_WR_ATOMIC_FETCH_AND_ADD, .length = 8, .remote = 4}, invalid, "not a multiple of 8"},
        {{IBV_WR_SEND, .length = 8, .lkey = BAD_KEY}, local_key, "SEND of 8 bytes: key 0xbad"},
        {{IBV_WR_RDMA_WRITE, .length = 600, .local = RIG_BYTES - 599}, local_key, "but not 600"},
        {{IBV_WR_RDMA_READ, .length = 8, .lkey = BAD_KEY}, local_key, "0xbad"},
        {{IBV_WR_ATOMIC_CMP_AND_SWP, .length = 8, .local = END}, local_key, "but not 8 bytes"},
        {{IBV_WR_ATOMIC_CMP_AND_SWP, .length = 4}, local_length, "must be 8 bytes"},
        {{IBV_WR_SEND, .length = WEIR_MODEL_MAX_MESSAGE + 1}, local_length, "1 GiB"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = with_receive();
        expect(rig, cases[i].work, cases[i].outcome, cases[i].words);
        g_assert_cmpuint(rig->b.memory[RIG_BYTES - 599], ==, 0);
    }
}

static void test_rights_are_needed_on_region_and_qp(void)
{
    const struct {
        enum ibv_wr_opcode opcode;
        unsigned right;
        const char *words;
    } cases[] = {
        {IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE, "without REMOTE_WRITE"},
        {IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ, "without REMOTE_READ"},
        {IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC, "without REMOTE_ATOMIC"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct rig_work work = {cases[i].opcode, .length = 8};
        g_autoptr(Rig) by_qp = with_receive();
        by_qp->b.attr.qp_access_flags &= ~cases[i].right;
        g_assert_cmpint(rig_move(&by_qp->b, IBV_QPS_RTS, IBV_QP_ACCESS_FLAGS, NULL), ==, 0);
        g_autofree char *lack =
            g_strdup_printf("qp_access_flags is %#x, and lacks %s", by_qp->b.attr.qp_access_flags,
                            strstr(cases[i].words, "REMOTE_"));
        expect(by_qp, work, invalid, lack);

        g_autoptr(Rig) by_region = with_receive();
        work.rkey = rig_register(&by_region->b, RIG_PD, RIG_RIGHTS & ~cases[i].right);
        expect(by_region, work, refused_key, cases[i].words);
    }
}

static void test_keys_belong_to_a_domain(void)
{
    g_autoptr(Rig) rig = with_receive();
    uint32_t key = rig_register(&rig->b, RIG_PD + 1, RIG_RIGHTS);
    expect(rig, (struct rig_work){IBV_WR_RDMA_WRITE, .length = 8, .rkey = key}, refused_key,
           "protection domain 2");
}

static void test_receive_into_read_only_memory(void)
{
    g_autoptr(Rig) rig = rig_ready();
    struct ibv_sge sge = {RIG_IOVA, 8, rig_register(&rig->b, RIG_PD, 0)};
    g_assert_cmpint(rig_try_receive(&rig->b, 7, sge), ==, 0);
    expect(rig, (struct rig_work){IBV_WR_SEND, .length = 8},
           (struct outcome){IBV_WC_REM_OP_ERR, IBV_WC_LOC_PROT_ERR, NO_EVENT},
           "without LOCAL_WRITE");
}

static void test_unequal_mtus(void)
{
    const struct {
        struct rig_work work;
        struct outcome outcome;
    } cases[] = {
        {{IBV_WR_RDMA_WRITE, .length = 600}, invalid},
        {{IBV_WR_RDMA_READ, .length = 600}, {IBV_WC_BAD_RESP_ERR, IBV_WC_SUCCESS, NO_EVENT}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new((struct rig_options){0});
        rig->b.attr.path_mtu = IBV_MTU_512;
        rig_receive(&rig_connect(rig)->b, 7, 0, 0);
        expect(rig, cases[i].work, cases[i].outcome, "path MTU");
    }
}

static void test_more_reads_than_the_responder_allows(void)
{
    for (uint64_t allowed = 0; allowed <= 1; allowed++) {
        g_autoptr(Rig) rig = rig_new((struct rig_options){0});
        rig->b.attr.max_dest_rd_atomic = allowed;
        rig_connect(rig);
        RIG_POST(rig, IBV_WR_RDMA_READ, 0, 8);
        RIG_POST(rig, IBV_WR_RDMA_READ, 1, 8);
        rig_run(rig);
        if (allowed)
            RIG_EXPECT(&rig->a, 0, IBV_WC_SUCCESS);
        RIG_EXPECT(&rig->a, allowed, IBV_WC_REM_INV_REQ_ERR);
        RIG_EXPECT_WORDS(rig->b.said->str, "max_dest_rd_atomic");
    }
}

static void test_a_region_goes_in_mid_message(void)
{
    const struct {
        enum ibv_wr_opcode opcode;
        bool local;
        enum ibv_wc_status status;
    } cases[] = {
        {IBV_WR_RDMA_WRITE, true, IBV_WC_LOC_PROT_ERR},
        {IBV_WR_RDMA_WRITE, false, IBV_WC_REM_ACCESS_ERR},
        {IBV_WR_RDMA_READ, false, IBV_WC_REM_ACCESS_ERR},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_ready();
        struct rig_side *owner = cases[i].local ? &rig->a : &rig->b;
        RIG_POST(rig, cases[i].opcode, 1, 600);
        rig_pull(rig, &rig->a);
        rig_deliver(rig, &rig->b);
        g_assert_cmpint(weir_model_region_deregister(owner->device, owner->key, NULL), ==, 0);
        rig_run(rig);
        RIG_EXPECT(&rig->a, 1, cases[i].status);
        g_assert_cmpuint(rig->b.memory[RIG_MTU], ==, 0);
    }
}

static void test_malformed_packets(void)
{
    const struct {
        uint8_t opcode;
        uint32_t dma_length;
        const char *words;
    } cases[] = {
        {WEIR_MODEL_WRITE_LAST, 0, "does not follow"},
        {WEIR_MODEL_WRITE_ONLY, 4, "8 bytes, with 4 to go"},
        {WEIR_MODEL_READ_REQUEST, UINT32_MAX, "too many"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_ready();
        RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 8);
        rig_pull(rig, &rig->a);
        rig->packet.opcode = cases[i].opcode;
        rig->packet.dma_length = cases[i].dma_length;
        rig_deliver(rig, &rig->b);
        rig_run(rig);
        RIG_EXPECT(&rig->a, 1, IBV_WC_REM_INV_REQ_ERR);
        RIG_EXPECT_WORDS(rig->b.said->str, cases[i].words);
    }
}

static void test_forced_failure_flushes_both_queues(void)
{
    for (uint32_t receives_first = 0; receives_first <= 1; receives_first++) {
        g_autoptr(Rig) rig = rig_ready();
        rig->a.answers[WEIR_MODEL_CHOOSE_FLUSH] = receives_first;
        for (int i = 0; i < 2; i++) {
            RIG_POST(rig, IBV_WR_RDMA_READ, i, 8, .unsignalled = true);
            rig_receive(&rig->a, 2 + i, 0, 8);
        }
        rig_pull(rig, &rig->a);
        g_assert_null(weir_model_qp_why(rig->a.qp));
        weir_model_qp_fail(rig->a.qp, "first");
        weir_model_qp_fail(rig->a.qp, "second");
        for (uint64_t i = 0; i < 4; i++)
            RIG_EXPECT(&rig->a, (i + 2 * receives_first) % 4, IBV_WC_WR_FLUSH_ERR);
        g_assert_cmpstr(weir_model_qp_why(rig->a.qp), ==, "first");
        g_assert_cmpuint(rig->a.events[IBV_EVENT_QP_FATAL], ==, 1);
        g_assert_true(g_str_has_suffix(rig->a.states->str, "RTS>ERR "));
        g_assert_false(rig_pull(rig, &rig->a));
        g_assert_false(rig_wait(rig));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/errors/faulty-requests", test_faulty_requests);
    g_test_add_func("/errors/rights-are-needed-on-region-and-qp",
                    test_rights_are_needed_on_region_and_qp);
    g_test_add_func("/errors/keys-belong-to-a-domain", test_keys_belong_to_a_domain);
    g_test_add_func("/errors/receive-into-read-only-memory", test_receive_into_read_only_memory);
    g_test_add_func("/errors/unequal-mtus", test_unequal_mtus);
    g_test_add_func("/errors/more-reads-than-the-responder-allows",
                    test_more_reads_than_the_responder_allows);
    g_test_add_func("/errors/a-region-goes-in-mid-message", test_a_region_goes_in_mid_message);
    g_test_add_func("/errors/malformed-packets", test_malformed_packets);
    g_test_add_func("/errors/forced-failure-flushes-both-queues",
                    test_forced_failure_flushes_both_queues);
    return g_test_run();
}
