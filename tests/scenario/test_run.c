/* Scenarios on the simulator, in this process. */
#include <string.h>

#include "scenario/run.h"

enum {
    SEEDS = 20
};

struct heard {
    GString *failures, *activities; /* Rank 0's activities; everybody's failures. */
};

static void listen_in(void *user, const struct weir_record *record, const void *extra)
{
    struct heard *heard = user;
    if (record->kind == WEIR_KIND_FAILURE)
        g_string_append_printf(heard->failures, "%s: %.*s\n",
                               weir_status_name(record->failure.status), (int)record->extra,
                               record->extra ? (const char *)extra : "");
    if (record->kind == WEIR_KIND_PROGRAM && record->rank == 0)
        g_string_append_printf(heard->activities, "%s(%s) ",
                               weir_words_name(&weir_activity_words, record->program.activity),
                               record->program.label);
}

struct result {
    enum weir_verdict_kind verdict;
    struct weir_totals totals;
    uint64_t time_ns;
    char failures[1024], activities[1024];
};

static struct result run(const char *text, uint64_t seed)
{
    g_autoptr(GString) failures = g_string_new(NULL);
    g_autoptr(GString) activities = g_string_new(NULL);
    struct heard heard = {failures, activities};
    struct weir_outcome outcome;
    struct weir_error error = {0};
    weir_scenario_try(&(struct weir_trial){text, seed, NULL, listen_in, &heard}, &outcome, &error);
    g_assert_cmpstr(error.message, ==, "");
    struct result result = {outcome.verdict->kind, outcome.totals, outcome.time_ns};
    g_strlcpy(result.failures, failures->str, sizeof result.failures);
    g_strlcpy(result.activities, activities->str, sizeof result.activities);
    weir_outcome_clear(&outcome);
    return result;
}

static void assert_delivers(const char *text, uint64_t messages, uint64_t bytes)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        g_test_message("seed %" G_GUINT64_FORMAT, seed);
        struct result result = run(text, seed);
        g_assert_cmpstr(result.failures, ==, "");
        g_assert_cmpint(result.verdict, ==, WEIR_VERDICT_OK);
        g_assert_cmpuint(result.totals.messages, ==, messages);
        g_assert_cmpuint(result.totals.bytes, ==, bytes);
    }
}

static void test_loops_and_blocks(void)
{
    assert_delivers("ranks 3\n"
                    "rank 0:\n repeat 3\n repeat 2\n send others 10\n end\n"
                    " repeat 0\n repeat 5\n send 1 1\n end\n end\n end\n"
                    "rank 1-2:\n repeat 6\n recv 0 16\n end\n"
                    "rank all:\n repeat 1000000000\n end\n repeat 2000\n wait\n end\n",
                    12, 120);
    assert_delivers("ranks 1\nrank 0:\n barrier\n send others 8\n", 0, 0);
}

static void test_wildcards_with_mixed_sizes(void)
{
    assert_delivers("ranks 3\n"
                    "rank 1-2:\n repeat 5\n isend 0 20000 tag=1\n isend 0 0 tag=2\n"
                    " isend 0 3 tag=1\n end\n"
                    "rank 0:\n irecv 1 0 tag=2\n repeat 29\n irecv any 20000 tag=any\n end\n",
                    30, 200030);
}

static void test_tags_may_be_received_out_of_order(void)
{
    assert_delivers("ranks 2\nrank 0:\n isend 1 8 tag=1\n isend 1 9 tag=2\n isend 1 10 tag=3\n"
                    "rank 1:\n recv 0 16 tag=3\n recv 0 16 tag=any\n recv 0 16 tag=2\n",
                    3, 27);
    /* The second receive finishes first, which is no overtaking. */
    assert_delivers("ranks 2\nrank 0:\n isend 1 1MiB\n isend 1 8 tag=1\n"
                    "rank 1:\n irecv 0 1MiB\n irecv 0 8 tag=any\n",
                    2, WEIR_MIB + 8);
}

static void test_a_barrier_is_no_message(void)
{
    assert_delivers("ranks 4\nrank 0:\n irecv any 8 tag=any\n"
                    "rank all:\n barrier\n barrier\nrank 3:\n send 0 8\n",
                    1, 8);
    struct result result = run("ranks 3\nrank 2:\n compute 5ms\nrank all:\n barrier\n"
                               "rank 1:\n compute 5ms\n",
                               1);
    g_assert_cmpuint(result.time_ns, >=, 10 * WEIR_MS);
}

static void test_one_sided_steps(void)
{
    assert_delivers("ranks 3\nrank 0-1:\n repeat 70\n put 2 13\n atomic others\n end\n"
                    " get others 5000\n wait\n remap\n get next 5000\n put next 0\n close next\n"
                    " get next 7\n",
                    0, 0);
}

static void test_back_pressure_is_retried(void)
{
    assert_delivers("ranks 3\nset max_operations=1\nrank all:\n repeat 5\n irecv others 64\n"
                    " isend others 64\n put others 64\n get others 64\n atomic others\n end\n",
                    30, 1920);
    /* Rank 0 has no room to hand over a key until it has taken the event of its last send. */
    assert_delivers(
        "ranks 2\nset max_operations=1\nrank 0:\n repeat 20\n isend 1 0\n end\n recv 1 0\n"
        "rank 1:\n get 0 8\n repeat 20\n recv 0 0\n end\n send 0 0\n",
        21, 0);
}

static void test_close_and_connect_again(void)
{
    assert_delivers("ranks 2\nrank all:\n repeat 3\n irecv prev 8k\n isend next 8k\n wait\n"
                    " remap\n close next\n end\n",
                    6, 49152);
}

static void test_only_real_waits_are_announced(void)
{
    struct result result = run("ranks 2\nrank 0:\n irecv 1 8\n compute 1us\n poll 1us\n wait\n"
                               " wait\nrank 1:\n compute 1ms\n send 0 8\n",
                               1);
    g_assert_cmpstr(result.activities, ==,
                    "computing(line 4: compute) running() polling(line 5: poll) running() "
                    "waiting(line 6: wait) running() finished() ");
}

static void test_a_long_message_is_reported(void)
{
    struct result result = run("ranks 2\nrank 0:\n send 1 100\nrank 1:\n recv 0 64\n", 1);
    g_assert_cmpint(result.verdict, ==, WEIR_VERDICT_UNKNOWN);
    g_assert_cmpstr(
        result.failures, ==,
        "length: line 5: recv: rank 0 sent 100 bytes, and the receive has room for 64\n");
}

static void test_survivors_carry_on(void)
{
    struct result result = run("ranks 3\nfault kill rank=2 at=1ms\nrank all:\n barrier\n"
                               " poll 2ms\nrank 0:\n send 2 1MiB\n get 2 8\n send 1 8\n"
                               "rank 1:\n recv 0 8\n",
                               1);
    g_assert_cmpuint(result.totals.messages, ==, 1);
    g_assert_nonnull(strstr(result.failures, "line 7: send"));
    g_assert_true(g_str_has_suffix(result.activities, "finished() "));
}

static void test_a_window_that_cannot_be_pinned(void)
{
    struct result result = run("ranks 2\nset pin_limit=8MiB\nrank 0:\n get 1 16MiB\n", 1);
    g_assert_nonnull(strstr(result.failures, "locked-memory: no window of 16 MiB for rank 0"));
    g_assert_true(g_str_has_suffix(result.activities, "finished() "));
}

static void test_bad_text_is_an_error(void)
{
    static const char *const cases[][2] = {
        {"ranks two", "scenario:1:7: "},
        {"ranks 2\nfault drop rat=1", "scenario:2:12: "},
        {"ranks 2\nflaw no-refund\nset credits=1 credit_window=2", "credit_window=2 is above"},
    };
    for (size_t i = 0; i < WEIR_LEN(cases); i++) {
        struct weir_outcome outcome;
        struct weir_error error;
        g_assert_cmpint(weir_scenario_try(&(struct weir_trial){cases[i][0]}, &outcome, &error), ==,
                        WEIR_ERR_INVALID);
        g_assert_true(g_str_has_prefix(error.message, cases[i][1]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/run/loops", test_loops_and_blocks);
    g_test_add_func("/run/wildcards", test_wildcards_with_mixed_sizes);
    g_test_add_func("/run/tags", test_tags_may_be_received_out_of_order);
    g_test_add_func("/run/barrier", test_a_barrier_is_no_message);
    g_test_add_func("/run/one-sided", test_one_sided_steps);
    g_test_add_func("/run/back-pressure", test_back_pressure_is_retried);
    g_test_add_func("/run/close", test_close_and_connect_again);
    g_test_add_func("/run/announce", test_only_real_waits_are_announced);
    g_test_add_func("/run/length", test_a_long_message_is_reported);
    g_test_add_func("/run/survivors", test_survivors_carry_on);
    g_test_add_func("/run/no-window", test_a_window_that_cannot_be_pinned);
    g_test_add_func("/run/bad-text", test_bad_text_is_an_error);
    return g_test_run();
}
