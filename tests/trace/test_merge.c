/* Merging files by cause, whatever their clocks say. */
#include "base/units.h"
#include "support/forge.h"

#define HOUR (3600 * WEIR_SECOND)

static void pass(struct weir_forge *forge, uint32_t from, uint64_t sent, uint32_t to,
                 uint64_t arrived, uint32_t number)
{
    weir_forge_put(forge, from, sent, weir_forge_message(WEIR_KIND_POST, (int32_t)to, number));
    weir_forge_put(forge, to, arrived, weir_forge_message(WEIR_KIND_ARRIVE, (int32_t)from, number));
}

/* "RANK@TIME" for each record. */
static void assert_order(struct weir_forge *forge, const char *expected)
{
    struct weir_trace *trace = weir_forge_open(forge->folder);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    g_autoptr(GString) order = g_string_new("");
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));)
        g_string_append_printf(order, "%u@%" G_GUINT64_FORMAT " ", moment->record.rank,
                               moment->record.t);
    g_assert_cmpstr(g_strchomp(order->str), ==, expected);
    weir_cursor_free(cursor);
    weir_trace_close(trace);
}

static void test_early_stamp_moves_no_clock(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2);
    pass(forge, 0, 1050, 1, 1000, 0);
    pass(forge, 1, 1100, 0, 1400, 0);
    assert_order(forge, "0@50 1@50 1@100 0@400");
}

static void test_skew_is_removed(void)
{
    const uint64_t clock[] = {5 * HOUR, 0, 900 * HOUR};
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(3);
    g_autoptr(GString) expected = g_string_new("");
    const uint32_t route[] = {0, 1, 2, 1, 0};
    for (uint32_t hop = 0; hop < 4000; hop++) {
        uint32_t from = route[hop % 4], to = route[hop % 4 + 1], t = hop * 100;
        uint32_t number = UINT32_MAX - 500 + hop / 4; /* It wraps half-way. */
        pass(forge, from, clock[from] + t, to, clock[to] + t + 40, number);
        g_string_append_printf(expected, "%u@%u %u@%u ", from, t, to, t + 40);
    }
    assert_order(forge, g_strchomp(expected->str));
}

static void test_handshake_sets_clocks(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2);
    struct weir_record sent = weir_record_of(WEIR_KIND_OOB_SEND, 0);
    struct weir_record received = weir_record_of(WEIR_KIND_OOB_RECEIVE, 1);
    sent.oob.type = received.oob.type = WEIR_GREETING_REQUEST;
    weir_forge_put(forge, 1, HOUR, sent);
    weir_forge_put(forge, 1, HOUR + 500, sent);
    weir_forge_put(forge, 0, 7, received);
    weir_forge_filler(forge, 0, 1);
    assert_order(forge, "1@0 0@0 0@1 1@500");
}

static void test_absent_cause_is_not_awaited(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2);
    struct weir_record failed = weir_forge_message(WEIR_KIND_POST, 1, 4);
    failed.wire.status = WEIR_ERR_DEVICE;
    weir_forge_put(forge, 1, 0, weir_forge_message(WEIR_KIND_ARRIVE, 0, 4));
    weir_forge_put(forge, 0, 10, failed);
    pass(forge, 0, 20, 1, 30, 5);
    assert_order(forge, "1@0 0@10 0@20 1@30");
}

static void test_impossible_cycle_loses_nothing(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2);
    for (uint32_t rank = 0; rank < 2; rank++) {
        weir_forge_put(forge, rank, 0, weir_forge_message(WEIR_KIND_ARRIVE, !rank, 0));
        weir_forge_put(forge, rank, 0, weir_forge_message(WEIR_KIND_POST, !rank, 0));
    }
    assert_order(forge, "0@0 0@0 1@0 1@0");
}

static void test_strangers_go_by_date(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2);
    forge->rank[0].writer->header->wall_ns = HOUR + 25;
    forge->rank[1].writer->header->wall_ns = HOUR;
    weir_forge_at(forge, 1, 40 * HOUR);
    weir_forge_filler(forge, 0, 1);
    weir_forge_filler(forge, 1, 1);
    assert_order(forge, "1@0 0@25");
}

static void test_random_jobs_stay_causal(void)
{
    enum {
        RANKS = 12,
        MESSAGES = 3000
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(RANKS);
    uint64_t clock[RANKS], t = 0;
    uint32_t sent[RANKS][RANKS] = {{0}}, seen[RANKS][RANKS] = {{0}}, arrivals = 0;
    for (size_t rank = 0; rank < RANKS; rank++)
        clock[rank] = (uint64_t)g_rand_int(random) << (2 * rank);
    for (int i = 0; i < MESSAGES; i++) {
        uint32_t from = g_rand_int_range(random, 0, RANKS);
        uint32_t to = (from + g_rand_int_range(random, 1, RANKS)) % RANKS;
        uint64_t delay = g_rand_int_range(random, 1, 1000);
        pass(forge, from, clock[from] + t, to, clock[to] + t + delay, sent[from][to]++);
        t += delay + 1;
    }
    struct weir_trace *trace = weir_forge_open(forge->folder);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        const struct weir_record *record = &moment->record;
        g_assert_cmpint(llabs((int64_t)(moment->own_t - clock[record->rank] - record->t)), <, 2000);
        if (record->kind == WEIR_KIND_POST) {
            seen[record->rank][record->peer]++;
        } else {
            g_assert_cmpuint(record->wire.number, <, seen[record->peer][record->rank]);
            arrivals++;
        }
    }
    g_assert_cmpuint(arrivals, ==, MESSAGES);
    weir_cursor_free(cursor);
    weir_trace_close(trace);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/merge/early-stamp", test_early_stamp_moves_no_clock);
    g_test_add_func("/merge/skew", test_skew_is_removed);
    g_test_add_func("/merge/handshake", test_handshake_sets_clocks);
    g_test_add_func("/merge/absent-cause", test_absent_cause_is_not_awaited);
    g_test_add_func("/merge/cycle", test_impossible_cycle_loses_nothing);
    g_test_add_func("/merge/by-date", test_strangers_go_by_date);
    g_test_add_func("/merge/random", test_random_jobs_stay_causal);
    return g_test_run();
}
