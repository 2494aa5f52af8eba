/* Random programs that cannot deadlock by themselves, under random settings and faults. Every run
 * must end well, keep its books and replay. WEIRTEST_SEEDS=FIRST-LAST searches further. */
#include <inttypes.h>
#include <stdio.h>

#include "support/recorded_run.h"

enum {
    MOST_RANKS = 4
};

#define ONE_OF(random, ...) \
    ((const char *const[]){ \
        __VA_ARGS__}[g_rand_int_range(random, 0, WEIR_LEN(((const char *const[]){__VA_ARGS__})))])

static void maybe(GRand *random, GString *text, const char *line, const char *value)
{
    if (g_rand_int_range(random, 0, 3) == 0)
        g_string_append_printf(text, "%s=%s\n", line, value);
}

static void add_settings(GRand *random, GString *text)
{
    g_string_append_printf(text, "set credits=%s ring_slots=%s ring_threshold=%s\n",
                           ONE_OF(random, "1", "2", "3", "16"), ONE_OF(random, "0", "1", "2", "5"),
                           ONE_OF(random, "1", "3"));
    maybe(random, text, "set srq", "on");
    maybe(random, text, "set srq_buffers", ONE_OF(random, "1", "2", "5"));
    maybe(random, text, "set credit_window", "1");
    maybe(random, text, "set credit_reserve", ONE_OF(random, "1", "3"));
    maybe(random, text, "set send_slots", ONE_OF(random, "1", "2", "3"));
    maybe(random, text, "set signal_every", ONE_OF(random, "1", "100"));
    maybe(random, text, "set ring_peers", "1");
    maybe(random, text, "set inline_limit", ONE_OF(random, "0", "64"));
    maybe(random, text, "set eager_limit", ONE_OF(random, "64", "1k"));
    maybe(random, text, "set transfer_limit", "5000");
    maybe(random, text, "set read_depth", "1");
    maybe(random, text, "set pool_bytes", "0");
    maybe(random, text, "set overflow_bytes", ONE_OF(random, "0", "200", "2k"));
    maybe(random, text, "set event_slots", ONE_OF(random, "1", "3"));
    maybe(random, text, "set match_window", ONE_OF(random, "1", "2", "5"));
    maybe(random, text, "set mtu", "256");
}

/* The transport must ride these out. */
static void add_passing_faults(GRand *random, GString *text)
{
    maybe(random, text, "fault drop rate", "0.01");
    maybe(random, text, "fault delay rate", "0.01");
    maybe(random, text, "fault oob-loss rate", "0.3");
    maybe(random, text, "fault oob-repeat rate", "0.3");
    maybe(random, text, "fault post-error rate", "0.1");
    maybe(random, text, "fault no-buffer rate", "0.1");
    maybe(random, text, "fault relaxed-ordering rate", "1");
    maybe(random, text, "fault slow rate", "0.05");
    maybe(random, text, "fault link-down at", "200us");
}

/* All ranks take their steps in one global order, so the earliest unfinished step can always end.
 */
static void add_step(GRand *random, GString **blocks, int ranks)
{
    int from = g_rand_int_range(random, 0, ranks),
        to = (from + g_rand_int_range(random, 1, ranks)) % ranks;
    const char *size = ONE_OF(random, "0", "8", "64", "64", "300", "2k", "5k", "40k");
    int tag = g_rand_int_range(random, 0, 3), count = g_rand_int_range(random, 1, 9);
    switch (g_rand_int_range(random, 0, 12)) {
    case 0:
        g_string_append_printf(blocks[from], "close %d\n", to);
        break;
    case 1:
        g_string_append_printf(blocks[from], "%s\n",
                               ONE_OF(random, "wait", "compute 30us", "poll 20us"));
        break;
    case 2:
        g_string_append_printf(blocks[from], "%s %d %s\n", ONE_OF(random, "put", "get"), to, size);
        break;
    case 3:
        g_string_append_printf(blocks[from], "atomic %d\n", to);
        break;
    default:
        g_string_append_printf(blocks[from], "repeat %d\n%s %d %s tag=%d\nend\n", count,
                               ONE_OF(random, "send", "isend", "isend"), to, size, tag);
        g_string_append_printf(blocks[to], "repeat %d\n%s %d %s tag=%d\nend\n", count,
                               ONE_OF(random, "recv", "irecv"), from, size, tag);
    }
}

static struct recorded_run *try_random(uint64_t seed, bool fatal)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)seed);
    g_autoptr(GString) text = g_string_new(NULL);
    GString *blocks[MOST_RANKS];
    int ranks = g_rand_int_range(random, 2, MOST_RANKS + 1);
    g_string_append_printf(text, "ranks %d\n", ranks);
    add_settings(random, text);
    add_passing_faults(random, text);
    if (fatal)
        g_string_append_printf(text, "fault %s nth=%d at=2us\n",
                               ONE_OF(random, "kill", "qp-error", "registration-error"),
                               g_rand_int_range(random, 1, 80));
    for (int rank = 0; rank < MOST_RANKS; rank++)
        blocks[rank] = g_string_new(NULL);
    for (int steps = g_rand_int_range(random, 1, 30); steps > 0; steps--)
        add_step(random, blocks, ranks);
    for (int rank = 0; rank < MOST_RANKS; rank++) {
        if (rank < ranks)
            g_string_append_printf(text, "rank %d:\n%swait\n", rank, blocks[rank]->str);
        g_string_free(blocks[rank], TRUE);
    }
    return recorded_run_new(seed, "%s", text->str);
}

static bool is_clean_exit(const struct weir_record *record)
{
    return record->kind == WEIR_KIND_CALL && record->call.call == WEIR_CALL_FREE;
}

static bool is_news_of_death(const struct weir_record *record)
{
    return record->kind == WEIR_KIND_OOB_RECEIVE && record->oob.news == WEIR_OOB_DIED;
}

/* Only a rank that never spoke to a killed one cannot learn that it is waiting in vain. */
static bool nobody_hangs(const struct weir_trace *trace)
{
    const struct weir_trace_info *info = weir_trace_info(trace);
    uint32_t survivors =
        info->ranks - (strstr(info->sections[WEIR_SECTION_SCENARIO], "fault kill") != NULL);
    return weir_count_records(trace, is_clean_exit) == survivors ||
           (survivors < info->ranks && weir_count_records(trace, is_news_of_death) < survivors);
}

static void search(const void *fatal)
{
    uint64_t first = 1, last = 150;
    if (g_getenv("WEIRTEST_SEEDS"))
        g_assert_cmpint(sscanf(g_getenv("WEIRTEST_SEEDS"), "%" SCNu64 "-%" SCNu64, &first, &last),
                        ==, 2);
    for (uint64_t seed = first; seed <= last; seed++) {
        struct recorded_run *run = try_random(seed, fatal);
        g_autofree char *verdict = weir_verdict_text(run->outcome.verdict);
        bool may_fail = fatal && g_str_has_prefix(verdict, "failed") && nobody_hangs(run->trace);
        recorded_run_expect(run, may_fail ? verdict : "ok");
        trace_check_records(run->trace);
        recorded_run_expect_replay(run);
        recorded_run_free(run);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/workloads/ride-out-passing-faults", NULL, search);
    g_test_add_data_func("/workloads/end-after-a-fatal-fault", "fatal", search);
    return g_test_run();
}
