/* Relaxed ordering: what a polling CPU can see too early, and what it never can. */
#include "support/model_rig.h"

enum {
    LENGTH = 600,
    LAST_BYTE_FIRST = 1,
    ENDS_FIRST = 2,
    ALL_LATE = 3
};

static struct rig *write_with(uint32_t placement, uint32_t length)
{
    struct rig *rig = rig_connect(rig_new((struct rig_options){.relaxed = true}));
    rig->b.answers[WEIR_MODEL_CHOOSE_PLACEMENT] = placement;
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, length);
    rig_run(rig);
    rig->b.answers[WEIR_MODEL_CHOOSE_PLACEMENT] = 0;
    return rig;
}

static void expect_missing(const struct rig *rig, uint32_t length, uint32_t from, uint32_t to)
{
    for (uint32_t i = 0; i < length; i++)
        g_assert_cmpuint(rig->b.memory[i], ==, i >= from && i < to ? 0 : rig->a.memory[i]);
}

static void test_late_bytes_land_before_the_acknowledgement(void)
{
    const struct {
        uint32_t placement, length, from, to;
    } cases[] = {
        {LAST_BYTE_FIRST, LENGTH, 0, LENGTH - 1},
        {LAST_BYTE_FIRST, 9000, 0, 4096},
        {ENDS_FIRST, 1200, 300, 900},
        {ALL_LATE, 8, 0, 8},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = write_with(cases[i].placement, cases[i].length);
        expect_missing(rig, cases[i].length, cases[i].from, cases[i].to);
        RIG_EXPECT_NOTHING(&rig->a);
        rig_wait(rig);
        g_assert_cmpuint(rig->now_ns, ==, WEIR_US);
        expect_missing(rig, cases[i].length, 0, 0);
        RIG_EXPECT(&rig->a, 1, IBV_WC_SUCCESS);
    }
}

static void test_only_relaxed_regions_are_torn(void)
{
    g_autoptr(Rig) rig = rig_ready();
    uint32_t relaxed = rig_register(&rig->b, RIG_PD, RIG_RIGHTS | IBV_ACCESS_RELAXED_ORDERING);
    rig->b.answers[WEIR_MODEL_CHOOSE_PLACEMENT] = ALL_LATE;
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 1, 8);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 2, 8, 8, 8, .rkey = relaxed);
    rig_run(rig);
    expect_missing(rig, 16, 8, 16);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 3, 8, 16, 16);
    rig_run(rig);
    expect_missing(rig, 24, 0, 0);
}

static void test_a_write_passes_only_other_bytes(void)
{
    g_autoptr(Rig) rig = write_with(ALL_LATE, LENGTH);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 2, 8, LENGTH, LENGTH);
    rig_run(rig);
    expect_missing(rig, LENGTH + 8, 0, LENGTH);
    RIG_POST(rig, IBV_WR_RDMA_WRITE, 3, 1, 77, 0);
    rig_finish(rig);
    g_assert_cmpuint(rig->b.memory[0], ==, rig->a.memory[77]);
}

static void test_every_proof_of_arrival_holds(void)
{
    const struct rig_work proofs[] = {
        {IBV_WR_SEND},
        {IBV_WR_RDMA_WRITE_WITH_IMM},
        {IBV_WR_RDMA_READ},
        {IBV_WR_ATOMIC_FETCH_AND_ADD, 2, 8, 1000, 1000},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(proofs); i++) {
        g_autoptr(Rig) rig = write_with(LAST_BYTE_FIRST, LENGTH);
        rig_receive(&rig->b, 7, 0, 0);
        g_assert_cmpint(rig_try_post(rig, proofs[i]), ==, 0);
        rig_run(rig);
        expect_missing(rig, LENGTH, 0, 0);
    }
}

static void test_nothing_lands_after_teardown(void)
{
    g_autoptr(Rig) region_gone = write_with(ALL_LATE, LENGTH);
    g_assert_cmpint(weir_model_region_deregister(region_gone->b.device, region_gone->b.key, NULL),
                    ==, 0);
    expect_missing(region_gone, LENGTH, 0, 0);

    g_autoptr(Rig) qp_gone = write_with(ALL_LATE, LENGTH);
    weir_model_qp_destroy(qp_gone->b.qp);
    g_assert_cmpuint(weir_model_deadline_ns(qp_gone->b.device), ==, WEIR_NEVER);
    g_assert_false(weir_model_wants_to_transmit(qp_gone->b.device));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/placement/late-bytes-land-before-the-acknowledgement",
                    test_late_bytes_land_before_the_acknowledgement);
    g_test_add_func("/placement/only-relaxed-regions-are-torn", test_only_relaxed_regions_are_torn);
    g_test_add_func("/placement/a-write-passes-only-other-bytes",
                    test_a_write_passes_only_other_bytes);
    g_test_add_func("/placement/every-proof-of-arrival-holds", test_every_proof_of_arrival_holds);
    g_test_add_func("/placement/nothing-lands-after-teardown", test_nothing_lands_after_teardown);
    return g_test_run();
}
