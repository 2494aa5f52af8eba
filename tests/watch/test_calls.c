/* One process's calls, as the reader gives them back. */
#include <errno.h>
#include <glib/gstdio.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "watch/rig.h"

static struct rig_qp qp;

static void tell(void (*story)(void), const char *variable)
{
    rig_run(&(struct rig_process){story, .environment = {variable}});
    rig_read();
    g_assert_cmpstr(rig_problems(), ==, "");
}

static void assert_has(const char *kinds, const char *text)
{
    if (!strstr(rig_dump(kinds), text))
        g_error("'%s' is not in:\n%s", text, rig_dump(kinds));
}

static void signal_every_third(void)
{
    rig_qp_make(&qp, 17, IBV_QPT_RC, NULL);
    for (int i = 1; i <= 4; i++)
        rig_send(&qp, 7, i == 3, 0);
    rig_poll(&qp, 7, IBV_WC_SEND, IBV_WC_SUCCESS);
}

static void a_completion_frees_the_slots_up_to_its_own(void)
{
    tell(signal_every_third, NULL);
    rig_expect("credit,wc", "0 credit send-slots id=2 delta=4 value=4 why=issue issued=4\n"
                            "0 credit send-slots id=2 delta=-1 value=3 why=send issued=4\n"
                            "0 credit send-slots id=2 delta=-1 value=2 why=send issued=4\n"
                            "0 credit send-slots id=2 delta=-1 value=1 why=send issued=4\n"
                            "0 credit send-slots id=2 delta=-1 value=0 why=send issued=4\n"
                            "0 wc send id=2 index=3 wr_id=0x7 cq=1\n"
                            "0 credit send-slots id=2 delta=3 value=3 why=complete issued=4\n");
}

static void overfill(void)
{
    rig_qp_make(&qp, 17, IBV_QPT_RC, NULL);
    for (int i = 1; i <= 100; i++)
        rig_send(&qp, 0, i > 60, 0);
    rig_poll(&qp, 0, IBV_WC_SEND, IBV_WC_SUCCESS);
}

static void a_lenient_device_shows_as_a_balance_below_zero(void)
{
    tell(overfill, NULL);
    assert_has("credit",
               "value=-96 why=send issued=4\n0 credit send-slots id=2 delta=61 value=-35");
}

/* The opcodes of failed completions are rubbish, as they are on hardware. */
static void fail_and_flush(void)
{
    rig_qp_make(&qp, 17, IBV_QPT_RC, NULL);
    rig_qp_connect(&qp, 1, 1, 17, 0);
    rig_receive(&qp, 9);
    for (uint64_t wr_id = 1; wr_id <= 3; wr_id++)
        rig_send(&qp, wr_id, false, 0);
    weir_watch_polled(
        qp.cq, &(struct ibv_wc){2, IBV_WC_REM_ACCESS_ERR, .vendor_err = 0x88, .qp_num = 17}, 1);
    rig_poll(&qp, 9, IBV_WC_SEND, IBV_WC_WR_FLUSH_ERR);
    rig_poll(&qp, 3, IBV_WC_RECV, IBV_WC_WR_FLUSH_ERR);
}

static void a_failed_completion_is_known_by_its_wr_id(void)
{
    tell(fail_and_flush, NULL);
    rig_expect(
        "wc",
        "0 wc 0 send id=2 status=REM_ACCESS_ERR index=2 wr_id=0x2 cq=1 \"vendor error 0x88\"\n"
        "0 wc 0 other receive id=2 status=WR_FLUSH_ERR index=1 wr_id=0x9 cq=1\n"
        "0 wc 0 send id=2 status=WR_FLUSH_ERR index=3 wr_id=0x3 cq=1\n");
    assert_has("state", "from=RTS to=ERR on=error");
}

static void share_receives(void)
{
    struct weir_watched_srq *srq = weir_watch_srq_created(&(struct ibv_srq_attr){8});
    rig_qp_make(&qp, 17, IBV_QPT_RC, srq);
    weir_watch_srq_recv_posted(srq, &(struct ibv_recv_wr){5}, 0, NULL);
    rig_poll(&qp, 5, IBV_WC_RECV, IBV_WC_SUCCESS);
    rig_qp_destroy(&qp);
    weir_watch_srq_destroyed(srq);
}

static void a_shared_receive_is_the_srqs(void)
{
    tell(share_receives, NULL);
    assert_has("credit", "receive-buffers id=1 delta=1 value=1 why=post issued=8\n"
                         "0 credit receive-buffers id=1 delta=-1 value=0 why=arrive issued=8");
}

static void retry_for_ever(void)
{
    rig_qp_make(&qp, 17, IBV_QPT_RC, NULL);
    errno = EDOM;
    for (int i = 0; i < 7; i++)
        rig_send(&qp, 1, false, ENOMEM);
    g_assert_cmpint(errno, ==, EDOM);
}

static void a_run_of_refusals_is_thinned(void)
{
    tell(retry_for_ever, NULL);
    rig_expect("refusal", "0 refusal ibv_post_send id=2 error=12 count=1 wr_id=0x1\n"
                          "0 refusal ibv_post_send id=2 error=12 count=2 wr_id=0x1\n"
                          "0 refusal ibv_post_send id=2 error=12 count=4 wr_id=0x1\n");
}

static void idle(void)
{
    rig_qp_make(&qp, 17, IBV_QPT_RC, NULL);
    for (int i = 0; i < 100000; i++) /* 100 ms. */
        rig_poll_nothing(&qp);
}

static void empty_polls_leave_one_record_and_the_time(void)
{
    rig_run(&(struct rig_process){idle, .simulated = true});
    const struct weir_trace_rank *rank = weir_trace_info(rig_read())->rank;
    rig_expect("notify", "0 notify empty id=1\n");
    g_assert_cmpuint(rank->polled.t, >=, 100000000);
    g_assert_cmpuint(rank->polled.seq, ==, 6);
}

static void fail_then_churn(void)
{
    fail_and_flush();
    rig_qp_destroy(&qp);
    struct rig_qp lasting;
    rig_qp_make(&lasting, 16, IBV_QPT_RC, NULL);
    rig_qp_connect(&lasting, 1, 1, 16, 77);
    rig_send(&lasting, 1, true, 0);
    rig_send(&lasting, 2, false, 0);
    for (uint32_t i = 0; i < 5000; i++) {
        rig_qp_make(&qp, 18, IBV_QPT_RC, NULL);
        rig_qp_connect(&qp, 1, 1, 18, i);
        rig_send(&qp, 0, true, EINVAL);
        rig_qp_move(&qp, IBV_QPS_RESET);
        rig_qp_destroy(&qp);
    }
}

static void a_flight_trace_keeps_the_facts_in_bounded_space(void)
{
    rig_run(&(struct rig_process){fail_then_churn, .environment = {RIG_SMALL_TAIL}});
    const struct weir_trace *trace = rig_read();
    g_assert_cmpstr(rig_problems(), ==, "");
    assert_has("wc", "status=REM_ACCESS_ERR index=2 wr_id=0x2 cq=1 \"vendor error 0x88\"");
    rig_expect("post-send", "0 post-send 0 send id=2 index=3 messages=3 wr_id=0x3\n"
                            "0 post-send 0 send id=4 index=1 messages=1 wr_id=0x1 signalled\n"
                            "0 post-send 0 send id=4 index=2 messages=2 wr_id=0x2\n");
    assert_has("state", "id=4 from=RTR to=RTS");
    assert_has("credit", "send-slots id=4 delta=-1 value=2");
    g_assert_cmpuint(weir_trace_queue(trace, 0, 4)->attributes.psn, ==, 77);
    g_assert_null(weir_trace_queue_at(trace, 300));
    GStatBuf about;
    g_autofree char *path = g_build_filename(rig_folder(), "one-0.wtr", NULL);
    g_assert_cmpint(g_stat(path, &about), ==, 0);
    g_assert_cmpint(about.st_size, <, 400 * 1024);
}

static void run_long(void)
{
    rig_qp_make(&qp, 17, IBV_QPT_RC, NULL);
    rig_qp_connect(&qp, 1, 1, 17, 0);
    rig_wrap(&qp, 400);
}

static void a_full_trace_at_its_limit_goes_on_in_flight(void)
{
    rig_run(&(struct rig_process){
        run_long, .environment = {RIG_FULL, RIG_SMALL_TAIL, WEIR_WATCH_LIMIT "=300KiB"}});
    g_assert_false(weir_trace_info(rig_read())->rank->complete);
    g_assert_cmpstr(rig_problems(), ==, "");
    assert_has("wc", "wc 0 send id=2 index=12800 cq=1\n");
}

static void *post_many(void *unused)
{
    for (int i = 0; i < 2000; i++) {
        weir_watch_sleeping(WEIR_VERB_GET_CQ_EVENT);
        weir_watch_woken(WEIR_VERB_GET_CQ_EVENT);
        rig_wrap(&qp, 1);
    }
    return unused;
}

static void post_from_threads(void)
{
    pthread_t threads[3];
    rig_qp_make(&qp, 17, IBV_QPT_RC, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_create(&threads[i], NULL, post_many, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_join(threads[i], NULL);
}

static void threads_lose_nothing(void)
{
    tell(post_from_threads, RIG_SMALL_TAIL);
    assert_has("wc,credit", "index=192000 cq=1\n0 credit send-slots id=2 delta=1 value=4");
}

static void fork_and_leave(void)
{
    rig_qp_make(&qp, 17, IBV_QPT_RC, NULL);
    if (fork() == 0) {
        rig_send(&qp, 1, true, 0); /* The parent's QP. */
        rig_open();
        rig_send(&qp, 2, true, 0);
        exit(3);
    }
    wait(NULL);
    rig_send(&qp, 3, true, 0);
    raise(SIGKILL);
}

static void a_child_has_its_own_file_and_each_its_own_end(void)
{
    rig_run(&(struct rig_process){fork_and_leave, .status = SIGKILL});
    const struct weir_trace *trace = rig_read();
    rig_expect("post-send", "0 post-send send id=2 index=1 messages=1 wr_id=0x3 signalled\n");
    const struct weir_traced_process *parent = weir_trace_process(trace, 0),
                                     *child = weir_trace_process(trace, 1);
    g_assert_true(!parent->exited && child->exited);
    g_assert_cmpint(child->exit_status, ==, 3);
    g_assert_cmpuint(child->pid, !=, parent->pid);
    g_assert_true(g_pattern_match_simple("rank 1 (test-watch-calls, pid * on one)", child->name));
    g_assert_cmpstr(child->device, ==, "rig0");
}

static void be_found_alive(void)
{
    weir_trace_folder_mark_alive(rig_folder());
}

static void only_the_living_are_marked(void)
{
    rig_run(&(struct rig_process){signal_every_third});
    rig_run(&(struct rig_process){be_found_alive});
    const struct weir_trace_rank *ranks = weir_trace_info(rig_read())->rank;
    g_assert_cmpuint(ranks[0].stopped_t, ==, 0);
    g_assert_cmpuint(ranks[1].stopped_t, >, 0);
}

static void joining_clears_only_this_hosts_other_jobs(void)
{
    rig_run(&(struct rig_process){signal_every_third, .environment = {WEIR_WATCH_JOB "=1"}});
    rig_run(&(struct rig_process){overfill, .environment = {WEIR_WATCH_JOB "=2"}});
    rig_run(&(struct rig_process){signal_every_third, .environment = {WEIR_WATCH_JOB "=1"}});
    g_autofree char *ours = g_build_filename(rig_folder(), "one-2.wtr", NULL);
    g_autofree char *theirs = g_build_filename(rig_folder(), "two-0.wtr", NULL);
    g_assert_cmpint(g_rename(ours, theirs), ==, 0);
    g_assert_cmpint(weir_trace_folder_join(rig_folder(), 2, NULL), ==, WEIR_OK);
    g_assert_cmpuint(weir_trace_info(rig_read())->ranks, ==, 2);
    assert_has("wc", "0 wc send id=2 index=61");

    g_autofree char *notes = g_build_filename(rig_folder(), "notes.txt", NULL);
    g_file_set_contents(notes, "mine", -1, NULL);
    g_assert_cmpint(weir_trace_folder_join(rig_folder(), 3, NULL), ==, WEIR_ERR_INVALID);
    g_assert_cmpuint(weir_trace_info(rig_read())->ranks, ==, 2);
}

static void a_trace_that_cannot_be_written_stops_nothing(void)
{
    if (g_test_subprocess()) {
        rig_run(&(struct rig_process){fail_and_flush, "no/such/folder"});
        rig_run(&(struct rig_process){fail_and_flush, .environment = {WEIR_WATCH_TAIL "=some"}});
        return;
    }
    g_test_trap_subprocess(NULL, 0, 0);
    g_test_trap_assert_passed();
    g_test_trap_assert_stderr("*runs unrecorded: cannot write*runs unrecorded: *trace_tail*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    RIG_ADD(a_completion_frees_the_slots_up_to_its_own);
    RIG_ADD(a_lenient_device_shows_as_a_balance_below_zero);
    RIG_ADD(a_failed_completion_is_known_by_its_wr_id);
    RIG_ADD(a_shared_receive_is_the_srqs);
    RIG_ADD(a_run_of_refusals_is_thinned);
    RIG_ADD(empty_polls_leave_one_record_and_the_time);
    RIG_ADD(a_flight_trace_keeps_the_facts_in_bounded_space);
    RIG_ADD(a_full_trace_at_its_limit_goes_on_in_flight);
    RIG_ADD(threads_lose_nothing);
    RIG_ADD(a_child_has_its_own_file_and_each_its_own_end);
    RIG_ADD(only_the_living_are_marked);
    RIG_ADD(joining_clears_only_this_hosts_other_jobs);
    RIG_ADD(a_trace_that_cannot_be_written_stops_nothing);
    return g_test_run();
}
