/* The profiles against what they are fitted to. Virtual time is exact, so these are not timings. */
#include "support/fabric_rig.h"
#include "support/recorded_run.h"

/* perftest's ib_send_lat and ib_send_bw between two Azure HB120rs_v3 machines, as published at
 * https://marconetto.github.io/azadventures/chapter17 */
static const struct {
    uint32_t bytes;
    double latency_us, mib_per_s;
} connectx6[] = {
    {2, 1.60, 9.29},        {4, 1.58, 18.46},        {8, 1.58, 37.34},      {16, 1.58, 74.59},
    {32, 1.58, 149.28},     {64, 1.65, 298.46},      {128, 1.68, 595.96},   {256, 2.12, 1189.64},
    {512, 2.16, 2369.90},   {1024, 2.21, 4709.34},   {2048, 2.34, 9301.12}, {4096, 2.85, 18282.39},
    {8192, 3.19, 23532.80}, {16384, 3.76, 23547.97},
};

enum {
    INLINE_BYTES = 236, /* In that latency test. The bandwidth test sends nothing inline. */
    DEPTH = 128,
    MESSAGES = 4000,
};

/* perftest's loops, on the NIC seam. Rank 0 sends, and in a ping-pong rank 1 answers. */
struct perftest {
    uint32_t bytes;
    bool ping_pong;
    uint32_t sent[2], completed[2], received[2];
    uint64_t began_ns, ended_ns;
};

static bool may_send(const struct perftest *test, uint32_t rank)
{
    if (test->sent[rank] == MESSAGES || test->sent[rank] - test->completed[rank] == DEPTH)
        return false;
    return test->ping_pong ? test->sent[rank] < test->received[rank] + !rank : !rank;
}

static struct weir_turn take_turn(struct weir_context *context, void *user)
{
    struct perftest *test = user;
    struct actor *actor = actor_of(context);
    uint32_t rank = actor->rank;
    bool found = actor_progress(actor);
    if (actor->completions->len && actor_completion(actor, 0).id) {
        test->received[rank]++;
        test->ended_ns = actor->found_at;
        actor_receive(actor, !rank, 1, 0, test->bytes);
    } else if (actor->completions->len) {
        test->completed[rank]++;
    }
    g_array_set_size(actor->completions, 0);
    if (!may_send(test, rank))
        return (struct weir_turn){found ? WEIR_TURN_AGAIN : WEIR_TURN_WAIT, WEIR_NEVER};
    if (!test->sent[rank]++ && !rank)
        test->began_ns = actor->world.recorder->now;
    struct weir_work work = {0,
                             !rank,
                             WEIR_PATH_SEND,
                             .signalled = true,
                             .inlined = test->ping_pong && test->bytes <= INLINE_BYTES,
                             .local = actor_span(actor, 0, test->bytes)};
    g_assert_cmpint(actor->nic->ops->post_send(actor->nic, &work), ==, WEIR_OK);
    return (struct weir_turn){WEIR_TURN_AGAIN, WEIR_NEVER};
}

static double us_per_message(uint32_t bytes, bool ping_pong)
{
    struct perftest test = {bytes, ping_pong};
    struct stage stage = {.plan = {.turn = take_turn, .user = &test}, .send_slots = DEPTH};
    stage_open(&stage, NULL, NULL);
    stage_connect(&stage, 0, 1, DEPTH);
    for (uint32_t rank = 0; rank < 2; rank++) {
        stage_give_memory(stage_actor(&stage, rank));
        for (int i = 0; i < DEPTH; i++)
            actor_receive(stage_actor(&stage, rank), !rank, 1, 0, bytes);
    }
    stage_settle(&stage);
    g_assert_cmpuint(test.received[1], ==, MESSAGES);
    stage_close(&stage);
    return (double)(test.ended_ns - test.began_ns) / WEIR_US / (test.sent[0] + test.sent[1]);
}

static void expect_near(const char *what, double got, double published, double part)
{
    g_test_message("%s: %.2f against %.2f, %+.1f%%", what, got, published,
                   100 * (got / published - 1));
    g_assert_cmpfloat_with_epsilon(got, published, part * published);
}

static void test_modern(void)
{
    for (size_t i = 0; i < WEIR_LEN(connectx6); i++) {
        uint32_t bytes = connectx6[i].bytes;
        g_test_message("%u bytes", bytes);
        expect_near("  us", us_per_message(bytes, true), connectx6[i].latency_us, 0.1);
        expect_near("  MiB/s", bytes / us_per_message(bytes, false) * 1e6 / WEIR_MIB,
                    connectx6[i].mib_per_s, 0.1);
    }
}

/* What one more round of a scenario costs, so that connecting does not count. */
static double us_per_round(const char *settings, unsigned rounds, const char *zero, const char *one)
{
    uint64_t time_ns[2];
    for (unsigned twice = 0; twice < 2; twice++) {
        struct recorded_run *run =
            recorded_run_new(1,
                             "ranks 2\nchoices none\nset profile=2003 %s\n"
                             "rank 0:\nrepeat %u\n%s\nend\nwait\n"
                             "rank 1:\nrepeat %u\n%s\nend\nwait\n",
                             settings, rounds << twice, zero, rounds << twice, one);
        recorded_run_expect(run, "ok");
        time_ns[twice] = run->outcome.time_ns;
        recorded_run_free(run);
    }
    return (double)(time_ns[1] - time_ns[0]) / WEIR_US / rounds;
}

/* Liu et al., "High Performance RDMA-Based MPI Implementation over InfiniBand", 2003. */
static void test_2003(void)
{
    static const char ping[] = "send 1 4\nrecv 1 4", pong[] = "recv 0 4\nsend 0 4";
    double by_ring = us_per_round("", 256, ping, pong) / 2;
    double by_send = us_per_round("ring_slots=0", 256, ping, pong) / 2;
    expect_near("us by ring", by_ring, 6.8, 0.02);
    expect_near("% less than by SEND", 100 * (1 - by_ring / by_send), 25, 0.05);
    expect_near("MB/s", WEIR_MIB / us_per_round("", 8, "isend 1 1MiB", "irecv 0 1MiB"), 871, 0.01);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_set_nonfatal_assertions();
    g_test_add_func("/profiles/modern", test_modern);
    g_test_add_func("/profiles/2003", test_2003);
    return g_test_run();
}
