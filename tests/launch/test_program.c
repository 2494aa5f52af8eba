/* weir_launch(), as a C program sees it. */
#include <glib.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <weir/launch.h>

#include "base/error.h"
#include "support/trace_check.h"

static void count_ranks(struct weir_context *context, void *user)
{
    *(int *)user += 1 << weir_context_rank(context);
}

static void fail_at_last(void)
{
    _exit(EXIT_FAILURE);
}

static void fail_on_exit(WEIR_UNUSED struct weir_context *context, WEIR_UNUSED void *user)
{
    atexit(fail_at_last);
}

static void exit_early(struct weir_context *context, WEIR_UNUSED void *user)
{
    if (weir_context_rank(context) == 1)
        exit(EXIT_SUCCESS);
}

static int launch(int ranks, const char *settings, void (*rank_main)(struct weir_context *, void *),
                  void *user)
{
    char name[] = "program";
    char *argv[] = {name, NULL};
    return weir_launch(1, argv,
                       WEIR_ARGS(weir_program, .ranks = ranks, .settings = settings,
                                 .rank_main = rank_main, .user = user));
}

static void test_each_rank_runs_once(void)
{
    int seen = 0;
    g_assert_cmpint(launch(3, "trace=off  credits=2", count_ranks, &seen), ==, 0);
    g_assert_cmpint(seen, ==, 7);
}

static void test_a_bad_program_does_not_run(void)
{
    int seen = 0;
    g_assert_cmpint(launch(0, NULL, count_ranks, &seen), ==, 2);
    g_assert_cmpint(launch(2, NULL, NULL, &seen), ==, 2);
    g_assert_cmpint(launch(2, "credit=1", count_ranks, &seen), ==, 2);
    g_assert_cmpint(seen, ==, 0);
}

static void test_a_process_that_ends_badly_is_a_finding(void)
{
    int seen = 0;
    g_assert_cmpint(launch(2, "trace=off nic=ofi", count_ranks, &seen), ==, 0);
    g_assert_cmpint(launch(2, "trace=off nic=ofi", exit_early, NULL), ==, 1);
    g_assert_cmpint(launch(2, "trace=off nic=ofi", fail_on_exit, NULL), ==, 1);
}

static int *last_words; /* Shared with the ranks. */

static void linger(void)
{
    g_usleep(G_USEC_PER_SEC / 2);
    __atomic_add_fetch(last_words, 1, __ATOMIC_SEQ_CST);
}

static void exit_slowly(WEIR_UNUSED struct weir_context *context, WEIR_UNUSED void *user)
{
    atexit(linger);
}

static void test_a_slow_exit_is_not_a_hang(void)
{
    last_words = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char *folder = trace_folder_new();
    char *argv[] = {"program", "--nic", "ofi", "--stall", "50ms", "-o", folder, NULL};
    g_assert_cmpint(weir_launch(G_N_ELEMENTS(argv) - 1, argv,
                                WEIR_ARGS(weir_program, .ranks = 2, .rank_main = exit_slowly)),
                    ==, 0);
    g_assert_cmpint(*last_words, ==, 2);
    trace_folder_check(folder);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/program/ranks", test_each_rank_runs_once);
    g_test_add_func("/program/bad", test_a_bad_program_does_not_run);
    g_test_add_func("/program/processes", test_a_process_that_ends_badly_is_a_finding);
    g_test_add_func("/program/slow-exit", test_a_slow_exit_is_not_a_hang);
    return g_test_run();
}
