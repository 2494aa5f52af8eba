/* Finding the job, alone, through a folder and under mpirun; and a real rank's trace and clock. */
#include <glib.h>
#include <glib/gstdio.h>

#include "backends/clock.h"
#include "backends/tcp/tcp.h"
#include "backends/trace_place.h"
#include "base/units.h"
#include "seam/qp_machine.h"

/* As one rank of a job: greets the next, hears from the one before, and waits for all. */
static int be_a_rank(void)
{
    struct weir_job job;
    union weir_socket_address host;
    struct weir_oob *oob = NULL;
    struct weir_error error;
    if (weir_job_join(&job, &error) || weir_host_find("", job.ranks_elsewhere, &host, &error) ||
        weir_tcp_open(&job, &host, &oob, NULL, &error))
        g_error("%s", error.message);
    struct weir_clock clock = weir_real_clock(true);
    struct weir_oob_input input;
    oob->ops->send(oob, (int32_t)((job.rank + 1) % job.ranks), "hello", 5);
    while (!oob->ops->poll(oob, clock.now(&clock), &input))
        clock.sleep(&clock, &(struct weir_sleep){WEIR_NEVER, 0, -1, oob->ops->arm(oob)});
    g_assert_cmpint(weir_job_fence_enter(&job, NULL), ==, WEIR_OK);
    while (weir_job_fence_test(&job, NULL) == WEIR_AGAIN)
        g_usleep(1000);
    oob->ops->close(oob);
    weir_job_leave(&job);
    return (input.peer + 1) % job.ranks == job.rank ? (int)job.ranks : 0;
}

static void test_alone(void)
{
    g_assert_false(weir_job_launched());
    g_assert_cmpint(be_a_rank(), ==, 1);
}

#ifdef WEIR_HAVE_PMIX
static void test_mpirun(void)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *quoted = g_shell_quote(self);
    /* PMIx keeps some of its own memory to the end. */
    g_autofree char *command =
        g_strdup_printf("env ASAN_OPTIONS=detect_leaks=0 mpirun --timeout 60 "
                        "--allow-run-as-root --oversubscribe -n 3 %s rank",
                        quoted);
    int status = -1;
    g_assert_true(g_spawn_command_line_sync(command, NULL, NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);
}
#endif

static void assert_refused(const char *reason)
{
    struct weir_job job;
    struct weir_error error;
    g_assert_cmpint(weir_job_join(&job, &error), ==, WEIR_ERR_INVALID);
    g_assert_nonnull(strstr(error.message, reason));
}

static void test_environment(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_setenv("WEIR_JOB", folder, true);
    assert_refused("WEIR_RANKS must be too");
    g_setenv("WEIR_RANKS", "1", true);
    g_setenv("WEIR_RANK", "1", true);
    assert_refused("from 0 to 0");
    g_setenv("WEIR_RANK", "0", true);
    g_assert_cmpint(be_a_rank(), ==, 1);
    g_chmod(folder, 0755);
    assert_refused("only you");
    weir_job_folder_remove(strdup(folder));
    assert_refused("WEIR_JOB: ");
    g_unsetenv("WEIR_JOB");
}

static void test_only_a_failure_leaves_a_trace(void)
{
    struct weir_settings settings;
    weir_settings_init(&settings);
    const struct weir_machine *machines[WEIR_MACHINE_COUNT];
    for (size_t i = 0; i < WEIR_MACHINE_COUNT; i++)
        machines[i] = &weir_qp_machine;
    struct weir_writer_plan plan = {&settings, machines, NULL, (uint64_t)getpid(), 1, 0, 1};
    for (int failed = 0; failed <= 1; failed++) {
        struct weir_trace_place place = {0};
        g_assert_cmpint(weir_trace_place_open(&place, &plan, NULL), ==, WEIR_OK);
        g_assert_nonnull(place.recorder.writer);
        place.recorder.failed = failed;
        weir_trace_place_close(&place);
        g_assert_cmpint(g_file_test(place.temporary, G_FILE_TEST_EXISTS), ==, failed);
        weir_job_folder_remove(strdup(place.temporary));
    }
}

static void test_naps_grow_with_idleness(void)
{
    struct weir_sleep sleep = {WEIR_NEVER, 0, 3, 4};
    g_assert_cmpuint(weir_sleep_length_ns(&sleep, WEIR_SECOND), ==, WEIR_NEVER);
    sleep.unannounced = true;
    g_assert_cmpuint(weir_sleep_length_ns(&sleep, 0), ==, 10 * WEIR_US);
    g_assert_cmpuint(weir_sleep_length_ns(&sleep, WEIR_MS), ==, 250 * WEIR_US);
    g_assert_cmpuint(weir_sleep_length_ns(&sleep, WEIR_SECOND), ==, WEIR_MS);
    sleep.until = 1;
    g_assert_cmpuint(weir_sleep_length_ns(&sleep, WEIR_SECOND), ==, 0);
}

int main(int argc, char **argv)
{
    if (argc == 2 && g_str_equal(argv[1], "rank"))
        return be_a_rank() != 3;
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/job/alone", test_alone);
    g_test_add_func("/job/environment", test_environment);
    g_test_add_func("/job/trace", test_only_a_failure_leaves_a_trace);
    g_test_add_func("/job/naps", test_naps_grow_with_idleness);
#ifdef WEIR_HAVE_PMIX
    g_test_add_func("/job/mpirun", test_mpirun);
#endif
    return g_test_run();
}
