/* UC and UD: what arrives, what vanishes, and what stops only the send queue. */
#include <arpa/inet.h>

#include "support/model_rig.h"

static struct rig *ready(enum ibv_qp_type type)
{
    return rig_connect(rig_new((struct rig_options){.type = type}));
}

static void test_masks_depend_on_the_type(void)
{
    g_autoptr(Rig) rig = rig_new((struct rig_options){.type = IBV_QPT_UD});
    RIG_EXPECT_REFUSAL(rig, rig_move(&rig->a, IBV_QPS_INIT, RIG_TO_INIT, &rig->error), EINVAL,
                       "lacks IBV_QP_QKEY");
    rig_raise(&rig->a, IBV_QPS_INIT);
    RIG_EXPECT_REFUSAL(rig, rig_move(&rig->a, IBV_QPS_RTR, IBV_QP_AV, &rig->error), EINVAL,
                       "must not have IBV_QP_AV");
    g_autoptr(Rig) uc = rig_new((struct rig_options){.type = IBV_QPT_UC});
    rig_raise(&uc->a, IBV_QPS_INIT);
    RIG_EXPECT_REFUSAL(uc, rig_move(&uc->a, IBV_QPS_RTR, RIG_TO_RTR, &uc->error), EINVAL,
                       "must not have IBV_QP_MIN_RNR_TIMER");
}

static void test_uc_is_never_answered(void)
{
    g_autoptr(Rig) rig = ready(IBV_QPT_UC);
    rig_receive(&rig->b, 7, 0, 0);
    RIG_POST(rig, IBV_WR_RDMA_WRITE_WITH_IMM, 1, 600);
    rig_run(rig);
    g_assert_cmpstr(rig->wire->str, ==, "UC_WRITE_FIRST UC_WRITE_MIDDLE UC_WRITE_LAST_IMM ");
    g_assert_cmpmem(rig->b.memory, 600, rig->a.memory, 600);
    RIG_EXPECT(&rig->a, 1, IBV_WC_SUCCESS);
    RIG_EXPECT(&rig->b, 7, IBV_WC_SUCCESS);
    g_assert_false(rig_wait(rig));
}

static void test_uc_loses_a_whole_message_and_keeps_its_receive(void)
{
    for (int lost = 0; lost < 3; lost++) {
        g_autoptr(Rig) rig = ready(IBV_QPT_UC);
        rig_receive(&rig->b, 7, 0, 600);
        RIG_POST(rig, IBV_WR_SEND, 1, 600);
        for (int packet = 0; rig_pull(rig, &rig->a); packet++)
            if (packet != lost)
                rig_deliver(rig, &rig->b);
        RIG_POST(rig, IBV_WR_RDMA_WRITE, 2, 8, .remote = 1000);
        rig_run(rig);
        RIG_EXPECT_NOTHING(&rig->b);
        RIG_POST(rig, IBV_WR_SEND, 3, 300, .local = 5);
        rig_run(rig);
        struct ibv_wc wc = rig_poll(&rig->b);
        g_assert_true(wc.wr_id == 7 && wc.byte_len == 300);
        g_assert_cmpmem(rig->b.memory, 300, rig->a.memory + 5, 300);
    }
}

static void test_what_vanishes_is_explained(void)
{
    static const struct {
        enum ibv_qp_type type;
        struct rig_work work;
        const char *words;
    } cases[] = {
        {IBV_QPT_UC, {IBV_WR_SEND, 1, 8}, "UC does not try again"},
        {IBV_QPT_UC, {IBV_WR_RDMA_WRITE, 1, 8, .rkey = 5}, "key 0x5 names no region"},
        {IBV_QPT_UD, {IBV_WR_SEND, 1, 8}, "UD does not try again"},
        {IBV_QPT_UD, {IBV_WR_SEND, 1, 8, .rkey = 5}, "its Q_Key is 0x5, and the QP's is 0x1234"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = ready(cases[i].type);
        g_assert_cmpint(rig_try_post(rig, cases[i].work), ==, 0);
        rig_run(rig);
        RIG_EXPECT(&rig->a, 1, IBV_WC_SUCCESS);
        RIG_EXPECT_STATE(&rig->b, IBV_QPS_RTS);
        RIG_EXPECT_WORDS(rig->b.said->str, cases[i].words);
    }
}

static void test_types_do_not_mix(void)
{
    g_autoptr(Rig) uc = ready(IBV_QPT_UC);
    g_autoptr(Rig) rc = rig_ready();
    RIG_POST(uc, IBV_WR_RDMA_WRITE, 1, 8);
    g_assert_true(rig_pull(uc, &uc->a));
    rig_deliver(uc, &rc->b);
    RIG_EXPECT_WORDS(rc->b.said->str, "another type of QP");
}

static void test_a_send_error_stops_only_sends(void)
{
    static const struct {
        enum ibv_qp_type type;
        struct rig_work work;
        enum ibv_wc_status status;
        const char *words;
    } cases[] = {
        {IBV_QPT_UC, {IBV_WR_SEND, 1, 600, .lkey = 5}, IBV_WC_LOC_PROT_ERR, "key 0x5"},
        {IBV_QPT_UC, {IBV_WR_RDMA_READ, 1, 8}, IBV_WC_LOC_QP_OP_ERR, "only SEND and WRITE"},
        {IBV_QPT_UD, {IBV_WR_RDMA_WRITE, 1, 8}, IBV_WC_LOC_QP_OP_ERR, "only SEND"},
        {IBV_QPT_UD, {IBV_WR_SEND, 1, 4097}, IBV_WC_LOC_LEN_ERR, "at most 4096 bytes"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = ready(cases[i].type);
        rig_receive(&rig->a, 9, 0, 64);
        rig_receive(&rig->b, 7, 0, 1000);
        g_assert_cmpint(rig_try_post(rig, cases[i].work), ==, 0);
        RIG_POST(rig, IBV_WR_SEND, 2, 8);
        rig_run(rig);
        RIG_POST(rig, IBV_WR_SEND, 3, 8);
        RIG_EXPECT(&rig->a, 1, cases[i].status);
        RIG_EXPECT(&rig->a, 2, IBV_WC_WR_FLUSH_ERR);
        RIG_EXPECT(&rig->a, 3, IBV_WC_WR_FLUSH_ERR);
        RIG_EXPECT_NOTHING(&rig->a);
        RIG_EXPECT_STATE(&rig->a, IBV_QPS_SQE);
        RIG_EXPECT_WORDS(weir_model_qp_why(rig->a.qp), cases[i].words);

        g_assert_cmpint(rig_move(&rig->a, IBV_QPS_RTS, 0, NULL), ==, 0);
        RIG_POST(rig, IBV_WR_SEND, 4, 600);
        rig_run(rig);
        RIG_EXPECT(&rig->a, 4, IBV_WC_SUCCESS);
        RIG_EXPECT(&rig->b, 7, IBV_WC_SUCCESS);
    }
}

static void test_a_datagram_leaves_room_for_its_route(void)
{
    g_autoptr(Rig) rig = ready(IBV_QPT_UD);
    rig->a.ah.attr.sl = 3;
    rig_receive(&rig->b, 7, 0, 140);
    RIG_POST(rig, IBV_WR_SEND_WITH_IMM, 1, 100, .rkey = 0x80000000);
    rig_run(rig);
    struct ibv_wc wc = rig_poll(&rig->b);
    g_assert_true(wc.byte_len == 140 && wc.slid == 1 && wc.sl == 3 &&
                  wc.wc_flags == IBV_WC_WITH_IMM);
    g_assert_cmpuint(wc.src_qp, ==, weir_model_qp_number(rig->a.qp));
    g_assert_cmpmem(rig->b.memory, 40, (uint8_t[40]){0}, 40);
    g_assert_cmpmem(rig->b.memory + 40, 100, rig->a.memory, 100);

    rig_receive(&rig->b, 8, 0, 139);
    RIG_POST(rig, IBV_WR_SEND, 2, 100);
    rig_run(rig);
    RIG_EXPECT(&rig->b, 8, IBV_WC_LOC_LEN_ERR);
    RIG_EXPECT_WORDS(rig->b.said->str, "holds 139 bytes, and needs 40 for the GRH and 100");
}

static struct rig *send_globally(bool roce, struct ibv_global_route route)
{
    struct rig *rig = rig_connect(rig_new((struct rig_options){.type = IBV_QPT_UD, .roce = roce}));
    rig->a.ah.attr.grh = route;
    rig->a.ah.attr.is_global = true;
    rig_receive(&rig->b, 7, 0, 48);
    RIG_POST(rig, IBV_WR_SEND, 1, 8);
    rig_run(rig);
    g_assert_cmpuint(rig_poll(&rig->b).wc_flags, ==, IBV_WC_GRH);
    return rig;
}

static void test_the_route_is_a_grh_or_an_ip_header(void)
{
    g_autoptr(Rig) rig =
        send_globally(false, (struct ibv_global_route){RIG_GID, 0x12345, 0, 9, 0xab});
    struct ibv_grh grh,
        expected = {htonl(0x6ab12345), htons(12 + 8 + 8 + 4), 0x1b, 9, RIG_GID, RIG_GID};
    memcpy(&grh, rig->b.memory, sizeof grh);
    g_assert_cmpmem(&grh, sizeof grh, &expected, sizeof expected);

    static const uint8_t ip[] = {0x45, 0,    0,   60, 0, 0, 0x40, 0, 64, 17,
                                 0x3c, 0xaf, 127, 0,  0, 1, 127,  0, 0,  1};
    g_autoptr(Rig) roce = send_globally(true, (struct ibv_global_route){RIG_IPV4_GID, 0, 1, 64});
    g_assert_cmpmem(roce->b.memory + 20, 20, ip, sizeof ip);
}

static void test_a_datagram_needs_its_own_address_handle(void)
{
    g_autoptr(Rig) rig = ready(IBV_QPT_UD);
    RIG_EXPECT_REFUSAL(rig,
                       weir_model_post_send(rig->a.qp, &(struct ibv_send_wr){.opcode = IBV_WR_SEND},
                                            NULL, &rig->error),
                       EINVAL, "needs an address handle");
    rig->a.ah.pd++;
    RIG_POST(rig, IBV_WR_SEND, 1, 8);
    rig_run(rig);
    RIG_EXPECT(&rig->a, 1, IBV_WC_LOC_QP_OP_ERR);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/unreliable/masks-depend-on-the-type", test_masks_depend_on_the_type);
    g_test_add_func("/unreliable/uc-is-never-answered", test_uc_is_never_answered);
    g_test_add_func("/unreliable/uc-loses-a-whole-message-and-keeps-its-receive",
                    test_uc_loses_a_whole_message_and_keeps_its_receive);
    g_test_add_func("/unreliable/what-vanishes-is-explained", test_what_vanishes_is_explained);
    g_test_add_func("/unreliable/types-do-not-mix", test_types_do_not_mix);
    g_test_add_func("/unreliable/a-send-error-stops-only-sends",
                    test_a_send_error_stops_only_sends);
    g_test_add_func("/unreliable/a-datagram-leaves-room-for-its-route",
                    test_a_datagram_leaves_room_for_its_route);
    g_test_add_func("/unreliable/the-route-is-a-grh-or-an-ip-header",
                    test_the_route_is_a_grh_or_an_ip_header);
    g_test_add_func("/unreliable/a-datagram-needs-its-own-address-handle",
                    test_a_datagram_needs_its_own_address_handle);
    return g_test_run();
}
