/* Putting the files of several processes and hosts together. */
#include <glib/gstdio.h>

#include "base/units.h"
#include "watch/rig.h"

/* What the next process is to do. */
static struct {
    uint16_t lid, remote_lid;
    uint32_t number, remote, psns[3];
} plan;

static struct rig_qp qp;

/* One connection for each PSN, all with the same numbers. */
static void connect_as_planned(void)
{
    for (size_t i = 0; i == 0 || (i < G_N_ELEMENTS(plan.psns) && plan.psns[i]); i++) {
        if (i)
            rig_qp_destroy(&qp);
        rig_qp_make(&qp, plan.number, IBV_QPT_RC, NULL);
        rig_qp_connect(&qp, plan.lid, plan.remote_lid, plan.remote, plan.psns[i]);
    }
}

static void nothing(void)
{
}

/* Rank and id, or "none". The nth QP of a process has the id 2n. */
static void assert_remote(const struct weir_trace *trace, uint32_t rank, uint32_t id,
                          const char *expected)
{
    const struct weir_traced_queue *remote = weir_trace_queue(trace, rank, id)->remote;
    g_autofree char *text =
        remote ? g_strdup_printf("%u.%u", remote->rank, remote->queue.id) : g_strdup("none");
    g_assert_cmpstr(text, ==, expected);
}

#define PLAN(...) (plan = (__typeof__(plan)){__VA_ARGS__})

static void hosts_that_all_have_qp_17_are_told_apart_by_address(void)
{
    const char *hosts[] = {"a", "b", "c", "d", "e"};
    const uint16_t remote_lids[] = {3, 4, 1, 2, 9};
    for (uint16_t i = 0; i < 5; i++) {
        PLAN(i + 1, remote_lids[i], 17, 17);
        rig_run(&(struct rig_process){connect_as_planned, hosts[i]});
    }
    const struct weir_trace *trace = rig_read();
    const char *expected[] = {"2.2", "3.2", "0.2", "1.2", "none"};
    for (uint32_t rank = 0; rank < 5; rank++)
        assert_remote(trace, rank, 2, expected[rank]);
    g_assert_cmpstr(rig_problems(), ==,
                    "rank 4 is connected to LID 9, and there is no file from that host");
}

static void numbers_used_again_are_told_apart_by_psn(void)
{
    PLAN(1, 2, 17, 18, {100, 200, 300});
    rig_run(&(struct rig_process){connect_as_planned, "a"});
    PLAN(2, 1, 18, 17, {200, 300});
    rig_run(&(struct rig_process){connect_as_planned, "b"});
    const struct weir_trace *trace = rig_read();
    assert_remote(trace, 1, 2, "0.4");
    assert_remote(trace, 1, 4, "0.6");
    assert_remote(trace, 0, 4, "1.2");
    assert_remote(trace, 0, 6, "1.4");
}

static void connect_every_minute(void)
{
    for (int i = 0; i < 3; i++) {
        connect_as_planned();
        rig_clock += 30 * WEIR_SECOND;
        rig_qp_destroy(&qp);
        rig_clock += 30 * WEIR_SECOND;
    }
}

static void and_failing_that_by_time(void)
{
    PLAN(1, 1, 17, 18);
    rig_run(&(struct rig_process){connect_every_minute, .virtual_time = true, .seat = 1});
    PLAN(1, 1, 18, 17);
    rig_run(&(struct rig_process){connect_every_minute, .virtual_time = true, .seat = 2,
                                  .clock = 60 * WEIR_SECOND});
    const struct weir_trace *trace = rig_read();
    assert_remote(trace, 0, 2, "none");
    assert_remote(trace, 0, 4, "1.2");
    assert_remote(trace, 0, 6, "1.4");
    assert_remote(trace, 1, 6, "none");
}

static void never_connect(void)
{
    rig_qp_make(&qp, 18, IBV_QPT_RC, NULL);
}

static void a_qp_that_never_connected_is_still_found(void)
{
    PLAN(1, 2, 17, 18);
    rig_run(&(struct rig_process){connect_as_planned, "a"});
    rig_run(&(struct rig_process){never_connect, "a"}); /* The right number at the wrong address. */
    rig_run(&(struct rig_process){never_connect, "b"});
    const struct weir_trace *trace = rig_read();
    assert_remote(trace, 0, 2, "2.2");
    assert_remote(trace, 2, 2, "none");
}

static void send_late(void)
{
    connect_as_planned();
    rig_clock += 1000 * WEIR_SECOND;
    rig_send(&qp, 1, false, 0);
    weir_watch_send_posted(qp.watched, &(struct ibv_send_wr){2, .opcode = IBV_WR_RDMA_WRITE}, 0,
                           NULL);
    rig_send(&qp, 3, true, 0);
    rig_poll(&qp, 3, IBV_WC_SEND, IBV_WC_SUCCESS);
}

static void receive_early(void)
{
    connect_as_planned();
    for (uint64_t wr_id = 11; wr_id <= 12; wr_id++) {
        rig_receive(&qp, wr_id);
        rig_poll(&qp, wr_id, IBV_WC_RECV, IBV_WC_SUCCESS);
    }
}

static void assert_matches(const struct weir_trace *trace, const char *expected)
{
    g_autoptr(GString) text = g_string_new("");
    struct weir_post_matcher *matcher = weir_post_matcher_new(trace);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        const struct weir_record *post = weir_post_matcher_feed(matcher, &moment->record);
        if (post)
            g_string_append_printf(text, "%d>%d ", (int)post->post_send.wr_id,
                                   (int)moment->record.wc.wr_id);
    }
    weir_cursor_free(cursor);
    weir_post_matcher_free(matcher);
    g_assert_cmpstr(text->str, ==, expected);
}

static void a_post_comes_before_its_receive_whatever_the_clocks_say(void)
{
    PLAN(2, 1, 17, 17);
    rig_run(&(struct rig_process){receive_early, "b", .clock = 5 * WEIR_SECOND});
    PLAN(1, 2, 17, 17);
    rig_run(&(struct rig_process){send_late, "a"});
    assert_matches(rig_read(), "1>11 3>12 3>3 ");
}

static void send_datagrams(void)
{
    rig_qp_make(&qp, 17, IBV_QPT_UD, NULL);
    rig_clock += WEIR_MS;
    for (uint32_t i = 1; i <= 2; i++)
        weir_watch_send_posted(qp.watched,
                               &(struct ibv_send_wr){i, NULL, &(struct ibv_sge){.length = i}, 1,
                                                     IBV_WR_SEND, .wr.ud.remote_qpn = 18},
                               0, NULL);
}

static void receive_the_second(void)
{
    rig_qp_make(&qp, 18, IBV_QPT_UD, NULL);
    rig_receive(&qp, 11);
    rig_clock += 2 * WEIR_MS;
    weir_watch_polled(
        qp.cq,
        &(struct ibv_wc){11, .opcode = IBV_WC_RECV, .byte_len = 42, .qp_num = 18, .src_qp = 17}, 1);
}

/* In virtual time the seat gives the rank, and not the order in which the processes started. */
static void datagrams_have_peers_too(void)
{
    rig_run(&(struct rig_process){receive_the_second, .virtual_time = true, .seat = 2});
    rig_run(&(struct rig_process){send_datagrams, .virtual_time = true, .seat = 1});
    assert_matches(rig_read(), "2>11 ");
    rig_expect("post-send,wc",
               "0 post-send 1 send id=2 index=1 messages=1 length=1 wr_id=0x1 remote=18\n"
               "0 post-send 1 send id=2 index=2 messages=2 length=2 wr_id=0x2 remote=18\n"
               "1 wc 0 send receive id=2 index=1 length=42 wr_id=0xb cq=1\n");
}

static void assert_hosts(const struct weir_trace *trace, const char *expected)
{
    g_autoptr(GString) text = g_string_new("");
    for (uint32_t rank = 0; rank < weir_trace_info(trace)->ranks; rank++) {
        const struct weir_traced_process *process = weir_trace_process(trace, rank);
        g_string_append_printf(text, "%s%s ", process ? process->host : "-",
                               process && process->launched ? "!" : "");
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void ranks_come_from_the_launcher_and_then_from_arrival(void)
{
    rig_run(&(struct rig_process){nothing, "batch", {"SLURM_PROCID=0"}});
    rig_run(&(struct rig_process){
        nothing, "helper", {"OMPI_COMM_WORLD_RANK=3", "OMPI_COMM_WORLD_SIZE=5"}});
    rig_run(&(struct rig_process){
        never_connect,
        "ompi",
        {"OMPI_COMM_WORLD_RANK=3", "OMPI_COMM_WORLD_SIZE=5", "SLURM_PROCID=1"}});
    rig_run(&(struct rig_process){nothing, "pmix", {"PMIX_RANK=0"}});
    rig_run(&(struct rig_process){nothing, "srun", {"SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=5"}});
    rig_run(&(struct rig_process){nothing, "odd", {"PMIX_RANK=-1"}});
    assert_hosts(rig_read(), "pmix! srun! - ompi! - batch helper odd ");
    g_assert_cmpstr(rig_problems(), ==, "there is no file for ranks 2, 4");
    rig_run(&(struct rig_process){nothing, "pmi", {"PMI_RANK=2", "PMI_SIZE=5"}});
    assert_hosts(rig_read(), "pmix! srun! pmi! ompi! - batch helper odd ");
}

static void a_second_launch_and_a_second_copy_are_coped_with(void)
{
    rig_run(&(struct rig_process){nothing, "old", {"PMIX_RANK=0", "PMIX_NAMESPACE=1"}});
    rig_run(&(struct rig_process){nothing, "new", {"PMIX_RANK=0", "PMIX_NAMESPACE=2"}});
    g_autofree char *file = g_build_filename(rig_folder(), "new", "new-0.wtr", NULL);
    g_autofree char *copy = g_build_filename(rig_folder(), "old", "new-0.wtr", NULL);
    g_assert_cmpint(link(file, copy), ==, 0);
    assert_hosts(rig_read(), "new! old ");
    g_assert_cmpstr(rig_problems(), ==,
                    "1 of the processes came from an earlier launch, and have ranks from 1 on");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    RIG_ADD(hosts_that_all_have_qp_17_are_told_apart_by_address);
    RIG_ADD(numbers_used_again_are_told_apart_by_psn);
    RIG_ADD(and_failing_that_by_time);
    RIG_ADD(a_qp_that_never_connected_is_still_found);
    RIG_ADD(a_post_comes_before_its_receive_whatever_the_clocks_say);
    RIG_ADD(datagrams_have_peers_too);
    RIG_ADD(ranks_come_from_the_launcher_and_then_from_arrival);
    RIG_ADD(a_second_launch_and_a_second_copy_are_coped_with);
    return g_test_run();
}
