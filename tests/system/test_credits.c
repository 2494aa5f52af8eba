/* The tightest flow control that the settings allow, flooded both ways. */
#include "support/recorded_run.h"

enum {
    SEEDS = 200,
    MESSAGES = 24
};

static bool is_rnr(const struct weir_record *record)
{
    return record->kind == WEIR_KIND_MISHAP && record->mishap.what == WEIR_MISHAP_RNR;
}

static bool is_ring_write(const struct weir_record *record)
{
    return record->kind == WEIR_KIND_ARRIVE && record->wire.path == WEIR_PATH_RING;
}

/* The scenario checks every byte, and that messages come in order. The longer ones miss the ring.
 */
static void test_one_credit(const void *ring_slots)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct recorded_run *run =
            recorded_run_new(seed,
                             "ranks 2\nset credits=1 ring_slots=%d ring_threshold=2\n"
                             "rank all:\nrepeat %d\n"
                             "irecv prev 1k\nisend next 64\nirecv prev 1k\nisend next 8\n"
                             "irecv prev 1k\nisend next 1k\nend\n",
                             GPOINTER_TO_INT(ring_slots), MESSAGES / 3);
        recorded_run_expect(run, "ok");
        g_assert_cmpuint(run->outcome.totals.messages, ==, 2 * MESSAGES);
        g_assert_cmpuint(weir_count_records(run->trace, is_rnr), ==, 0);
        g_assert_cmpint(weir_count_records(run->trace, is_ring_write) > 0, ==, ring_slots != NULL);
        trace_check_records(run->trace);
        recorded_run_free(run);
    }
}

/* So the count above is not 0 merely because RNR goes unrecorded. */
static void test_shared_queue_meets_rnr(void)
{
    struct recorded_run *run = recorded_run_new(
        1, "ranks 2\nset srq=on srq_buffers=1 srq_budget=8 srq_share=8 ring_slots=0\n"
           "rank all:\nrepeat 20\nirecv prev 64\nisend next 64\nend\n");
    recorded_run_expect(run, "ok");
    g_assert_cmpuint(weir_count_records(run->trace, is_rnr), >, 0);
    recorded_run_free(run);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/credits/one-credit/no-ring", GINT_TO_POINTER(0), test_one_credit);
    g_test_add_data_func("/credits/one-credit/one-slot", GINT_TO_POINTER(1), test_one_credit);
    g_test_add_data_func("/credits/one-credit/two-slots", GINT_TO_POINTER(2), test_one_credit);
    g_test_add_func("/credits/shared-queue-meets-rnr", test_shared_queue_meets_rnr);
    return g_test_run();
}
