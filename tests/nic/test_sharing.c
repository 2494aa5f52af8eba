/* What the model offers a wire between processes: addresses, QP numbers, and holding back. */
#include "support/model_rig.h"

static int try_address(struct rig *rig, struct ibv_ah_attr address)
{
    struct weir_model_ah ah;
    int code = weir_model_ah_init(rig->a.device, RIG_PD, &address, &ah, NULL);
    rig->a.attr.ah_attr = address;
    g_assert_cmpint(rig_move(&rig->a, IBV_QPS_RTR, RIG_TO_RTR, &rig->error), ==, code);
    return code;
}

static void test_roce_addresses_are_checked_at_once(void)
{
    g_autoptr(Rig) rig = rig_new((struct rig_options){.roce = true});
    rig_raise(&rig->a, IBV_QPS_INIT);
    RIG_EXPECT_REFUSAL(rig,
                       rig_move(&rig->a, IBV_QPS_RTR, RIG_TO_RTR | IBV_QP_ALT_PATH, &rig->error),
                       EINVAL, "no alternate paths");
    RIG_EXPECT_REFUSAL(rig, try_address(rig, (struct ibv_ah_attr){.dlid = 2}), EINVAL,
                       "port_num is 0");
    struct ibv_ah_attr address = {.grh.sgid_index = 2, .dlid = 2, .port_num = 1};
    RIG_EXPECT_REFUSAL(rig, try_address(rig, address), EINVAL, "set is_global");
    address.is_global = true;
    RIG_EXPECT_REFUSAL(rig, try_address(rig, address), EINVAL, "sgid_index is 2");
    address.grh.sgid_index = 0;
    RIG_EXPECT_REFUSAL(rig, try_address(rig, address), ETIMEDOUT,
                       "at GID ::; this port is GID fe80::1");
}

static void test_gids_must_agree(void)
{
    g_autoptr(Rig) rig = rig_new((struct rig_options){.roce = true});
    rig->a.attr.ah_attr.grh.sgid_index = 1;
    RIG_POST(rig_connect(rig), IBV_WR_RDMA_WRITE, 1, 8);
    rig_finish(rig);
    RIG_EXPECT(&rig->a, 1, IBV_WC_RETRY_EXC_ERR);
    RIG_EXPECT_WORDS(rig->a.said->str, "at GID fe80::1 does not answer");
    RIG_EXPECT_WORDS(rig->b.said->str, "connected to another GID");

    g_autoptr(Rig) ib = rig_new((struct rig_options){0});
    ib->a.attr.ah_attr.is_global = true;
    ib->a.attr.ah_attr.grh.dgid.raw[15]++;
    RIG_POST(rig_connect(ib), IBV_WR_RDMA_WRITE, 1, 8);
    rig_run(ib);
    RIG_EXPECT_WORDS(ib->b.said->str, "addressed to another GID");
}

static void test_the_first_packet_in_rtr_is_announced_once(void)
{
    g_autoptr(Rig) rig = rig_new((struct rig_options){0});
    rig_raise(&rig->a, IBV_QPS_RTS);
    rig_raise(&rig->b, IBV_QPS_RTR);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 600);
    rig_run(rig);
    g_assert_cmpuint(rig->b.events[IBV_EVENT_COMM_EST], ==, 1);
}

static void no_read(G_GNUC_UNUSED void *host, G_GNUC_UNUSED void *region,
                    G_GNUC_UNUSED uint64_t offset, G_GNUC_UNUSED void *bytes,
                    G_GNUC_UNUSED uint32_t length)
{
    g_assert_not_reached();
}

static void no_write(void *host, void *region, uint64_t offset, G_GNUC_UNUSED const void *bytes,
                     uint32_t length)
{
    no_read(host, region, offset, NULL, length);
}

static void test_numbers_go_round_their_range(void)
{
    static const struct weir_model_hooks hooks = {no_read, no_write};
    struct weir_model_config config = {&hooks, .lid = 1, .qp_numbers = {0xfffffc, 4, 6}};
    struct weir_model_qp_config plan = {IBV_QPT_UD};
    struct weir_model_device *device;
    struct weir_model_qp *qp;
    g_assert_cmpint(weir_model_device_create(&config, &device, NULL), ==, EINVAL);
    config.qp_numbers.first = 100;
    g_assert_cmpint(weir_model_device_create(&config, &device, NULL), ==, 0);
    g_assert_cmpint(weir_model_cq_create(device, 1, NULL, &plan.send_cq, NULL), ==, 0);
    plan.recv_cq = plan.send_cq;
    static const uint32_t numbers[] = {102, 103, 100, 101, 102};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        g_assert_null(weir_model_qp_find(device, numbers[i]));
        g_assert_cmpint(weir_model_qp_create(device, &plan, &qp, NULL), ==, 0);
        g_assert_cmpuint(weir_model_qp_number(qp), ==, numbers[i]);
        g_assert_true(weir_model_qp_find(device, numbers[i]) == qp);
        if (i == 0)
            weir_model_qp_destroy(qp);
    }
    g_assert_cmpint(weir_model_qp_create(device, &plan, &qp, NULL), ==, ENOMEM);
    g_assert_true(!weir_model_qp_find(device, 99) && !weir_model_qp_find(device, 104));
    weir_model_device_destroy(device);
}

static void test_a_full_wire_holds_back_all_but_acknowledgements(void)
{
    g_autoptr(Rig) rig = rig_connect(rig_new((struct rig_options){.narrow_wire = true}));
    rig->b.full = true;
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 8);
    rig_run(rig);
    RIG_EXPECT(&rig->a, 1, IBV_WC_SUCCESS);
    RIG_POST(rig, IBV_WR_RDMA_READ, 2, 8);
    rig_run(rig);
    rig->a.underway = true;
    for (int timeouts = 0; timeouts < 20; timeouts++)
        g_assert_true(rig_wait(rig));
    RIG_EXPECT_NOTHING(&rig->a);
    g_assert_cmpuint(rig->a.notes[WEIR_MODEL_NOTE_TIMEOUT], ==, 0);
    rig->b.full = false;
    g_assert_false(weir_model_wants_to_transmit(rig->b.device));
    weir_model_resume(rig->b.device);
    rig_run(rig);
    RIG_EXPECT(&rig->a, 2, IBV_WC_SUCCESS);

    rig->a.full = true;
    RIG_POST(rig, IBV_WR_SEND, 3, 8);
    rig_run(rig);
    weir_model_qp_destroy(rig->a.qp);
    weir_model_resume(rig->a.device);
    g_assert_false(weir_model_wants_to_transmit(rig->a.device));
}

static void test_atomics_through_the_hosts_compare_swap(void)
{
    g_autoptr(Rig) rig = rig_connect(rig_new((struct rig_options){.narrow_wire = true}));
    RIG_POST(rig, IBV_WR_ATOMIC_CMP_AND_SWP, 1, 8, .swap = 40);
    RIG_POST(rig, IBV_WR_ATOMIC_CMP_AND_SWP, 2, 8, .swap = 99);
    RIG_POST(rig, IBV_WR_ATOMIC_FETCH_AND_ADD, 3, 8, .compare_add = 2);
    rig_run(rig);
    g_assert_cmpmem(rig->a.memory, 8, &(uint64_t){40}, 8);
    g_assert_cmpmem(rig->b.memory, 8, &(uint64_t){42}, 8);
}

static void test_a_list_is_checked_whole(void)
{
    g_autoptr(Rig) rig = rig_ready();
    struct ibv_send_wr list[RIG_DEPTH + 1] = {0};
    const struct ibv_send_wr *bad = NULL;
    for (size_t i = 0; i < RIG_DEPTH; i++)
        list[i].next = &list[i + 1];
    g_assert_cmpint(weir_model_check_sends(rig->a.qp, list + 1, &bad, NULL), ==, 0);
    RIG_EXPECT_REFUSAL(rig, weir_model_check_sends(rig->a.qp, list, &bad, &rig->error), ENOMEM,
                       "all 8 send slots");
    g_assert_true(bad == &list[RIG_DEPTH] && !weir_model_wants_to_transmit(rig->a.device));
}

static void test_a_region_changes_under_its_key(void)
{
    g_autoptr(Rig) rig = rig_ready();
    struct weir_model_region region = {RIG_PD, IBV_ACCESS_REMOTE_WRITE, RIG_IOVA, 8, rig->b.memory};
    g_assert_cmpint(weir_model_region_change(rig->b.device, rig->b.key, &region, NULL), ==, EINVAL);
    region.access = RIG_RIGHTS;
    g_assert_cmpint(weir_model_region_change(rig->b.device, 5, &region, NULL), ==, EINVAL);
    g_assert_cmpint(weir_model_region_change(rig->b.device, rig->b.key, &region, NULL), ==, 0);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 8);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 2, 9);
    rig_run(rig);
    RIG_EXPECT(&rig->a, 1, IBV_WC_SUCCESS);
    RIG_EXPECT(&rig->a, 2, IBV_WC_REM_ACCESS_ERR);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sharing/roce-addresses-are-checked-at-once",
                    test_roce_addresses_are_checked_at_once);
    g_test_add_func("/sharing/gids-must-agree", test_gids_must_agree);
    g_test_add_func("/sharing/the-first-packet-in-rtr-is-announced-once",
                    test_the_first_packet_in_rtr_is_announced_once);
    g_test_add_func("/sharing/numbers-go-round-their-range", test_numbers_go_round_their_range);
    g_test_add_func("/sharing/a-full-wire-holds-back-all-but-acknowledgements",
                    test_a_full_wire_holds_back_all_but_acknowledgements);
    g_test_add_func("/sharing/atomics-through-the-hosts-compare-swap",
                    test_atomics_through_the_hosts_compare_swap);
    g_test_add_func("/sharing/a-list-is-checked-whole", test_a_list_is_checked_whole);
    g_test_add_func("/sharing/a-region-changes-under-its-key", test_a_region_changes_under_its_key);
    return g_test_run();
}
