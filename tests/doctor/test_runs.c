/* The doctor on real runs of the simulator, from full traces and from flight traces. */
#include "support/forge.h"
#include "support/recorded_run.h"

#define ONE_WAY "rank 0:\nrepeat 40\nisend 1 64\nend\nrank 1:\nrepeat 40\nrecv 0 64\nend\n"

#define ANYONE UINT32_MAX

static const struct story {
    const char *name, *scenario, *verdict;
    uint32_t culprit;
    const char *says;
} stories[] = {
    {"window-too-wide", "ranks 2\nset credits=4 ring_slots=0\nflaw window-too-wide\n" ONE_WAY,
     "deadlock credit-withheld", 1,
     "owes 4 credits, but sends a credit message only when it owes 5"},
    {"no-allowance", "ranks 2\nset credits=2 credit_reserve=0 ring_slots=0 unsafe=on\n" ONE_WAY,
     "deadlock grant-blocked", 1, "it has 0 allowances"},
    {"no-refund",
     "ranks 2\nset credits=1 ring_slots=0\nflaw no-refund\nfault post-error nth=3 rank=0\n" ONE_WAY,
     "deadlock credit-leaked", 0,
     "0 at the sender, 0 in flight, 0 held and 0 owed by rank 1. 1 is missing."},
    {"refund-wrong-lane",
     "ranks 2\nset credits=2 credit_window=2 ring_slots=0\nflaw refund-wrong-lane\n"
     "fault post-error nth=1 rank=1\n" ONE_WAY,
     "deadlock credit-leaked", 1, "lost 2 credits on its high lane"},
    {"leak-without-a-hang",
     "ranks 2\nset credits=8 ring_slots=0\nflaw no-refund\nfault post-error nth=3 rank=0\n" ONE_WAY,
     "violation credit-leaked", 0, "Rank 0 lost 1 credit on its high lane"},
    {"budget-not-refunded",
     "ranks 2\nset srq=on srq_share=1 ring_slots=0\nflaw no-refund\nfault post-error nth=3 "
     "rank=0\n" ONE_WAY,
     "deadlock credit-leaked", 0, "lost 1 per-peer budget token"},
    {"dry-shared-queue",
     "ranks 2\nset srq=on srq_buffers=4 srq_low=0 ring_slots=0 unsafe=on\n" ONE_WAY,
     "deadlock receiver-not-ready", 1, "The last of its 4 buffers"},
    {"rnr-without-retries",
     "ranks 2\nset srq=on srq_buffers=1 srq_budget=8 srq_share=8 rnr_retry=0 unsafe=on\n" ONE_WAY,
     "failed receiver-not-ready", 1, "no receive posted"},
    {"small-cq",
     "ranks 2\nset cq_size=2 unsafe=on\nrank all: barrier\nrank 1: compute 1ms\n" ONE_WAY,
     "failed cq-overrun", 1, "overflowed"},
    {"no-answer",
     "ranks 2\nset connect_timeout=2s\nfault oob-loss rank=1\nrank 0: send 1 8\nrank 1: poll 5s\n",
     "failed not-connected", 1, "still in connecting"},
    {"killed",
     "ranks 2\nfault kill rank=1 at=500us\nrank all: barrier\nrank 0: recv 1 8\nrank 1: compute "
     "1s\n",
     "failed peer-gone", 1, "Rank 1 died"},
    {"killed-unnoticed",
     "ranks 2\nfault kill rank=1 at=5us\nrank 0: recv 1 8\nrank 1: compute 1s\n",
     "failed peer-gone", 1, "Rank 1 died"},
    {"killed-before-answering",
     "ranks 2\nfault kill rank=1 nth=1\nrank all:\nisend next 8\nrecv prev 8\n", "failed peer-gone",
     1, "Rank 1 died"},
    {"dead-link",
     "ranks 2\nfault link-down at=500us for=100s\nrank all:\nbarrier\npoll 1ms\nisend next 8\nrecv "
     "prev 8\n",
     "failed not-connected", ANYONE, "retries ran out"},
    {"never-received", "ranks 2\nrank 0: send 1 64 tag=3\n", "ok", ANYONE,
     "Rank 1 never received a message of 64 B from rank 0 (tag 3)"},
    {"overflow-beside-a-cycle",
     "ranks 4\nset overflow_bytes=1k\nrank 0:\nrepeat 10\nisend 1 512\nend\nrank 1: recv 2 8\nrank "
     "2: recv 3 8\nrank 3: recv 2 8\n",
     "deadlock application-wait", 2, "a cycle of 2 ranks"},
    {"overflow-inside-a-cycle",
     "ranks 3\nset overflow_bytes=1k match_window=4\nrank 0:\nrepeat 10\nsend 1 512\nend\nsend 2 "
     "8\nrank 1: recv 2 8\nrank 2:\nrecv 0 8\nsend 1 8\n",
     "deadlock overflow-full", 1, "raise overflow_bytes"},
    {"cycle-by-a-second-edge",
     "ranks 3\nrank 0:\nirecv 1 8\nirecv 2 8\nwait\nrank 1: recv any 8\nrank 2: recv 0 8\n",
     "deadlock application-wait", 0,
     "Rank 0 waits for rank 2 to send, and rank 2 waits for rank 0"},
    {"all-wait-for-anyone", "ranks 3\nrank all: recv any 8\n", "deadlock application-wait", 0,
     "Rank 2 is blocked in a receive"},
    {"hang-among-survivors",
     "ranks 3\nset credits=4 ring_slots=0\nflaw window-too-wide\nfault kill rank=2 at=5us\nrank 2: "
     "compute 1s\n" ONE_WAY,
     "deadlock credit-withheld", 1, "Earlier: Rank 2 died"},
    {"too-long", "ranks 2\nrank 0: send 1 64\nrank 1: recv 0 8\n", "failed", 1,
     "Rank 1's program reported"},
    {"overflow",
     "ranks 2\nset overflow_bytes=1k\nrank 0:\nrepeat 20\nisend 1 64 tag=1\nend\nsend 1 8 "
     "tag=2\nrank 1: recv 0 8 tag=2\n",
     "deadlock overflow-full", 1, "waits in a receive of 8 B from rank 0 (tag 2)"},
    {"cycle-after-resends",
     "ranks 2\nset overflow_bytes=200\nrank 0:\nrepeat 8\nisend 1 64\nend\nrecv 1 8\nrank 1:\npoll "
     "1ms\nrepeat 8\nirecv 0 64\nend\nwait\nrecv 0 8\n",
     "deadlock application-wait", 0, "a cycle of 2 ranks"},
    {"head-to-head", "ranks 2\nrank all:\nsend next 1MiB\nrecv prev 1MiB\n",
     "deadlock application-wait", 0,
     "Rank 0 waits for rank 1 to receive, and rank 1 waits for rank 0 to receive"},
    {"long-cycle", "ranks 9\nrank all:\nrecv next 8\nsend prev 8\n", "deadlock application-wait", 0,
     "and so on back to rank 0: a cycle of 9 ranks"},
    {"only-the-awaited-operation", "ranks 3\nrank 0:\nirecv 1 8\nrecv 2 8\nrank 1: recv 0 8\n",
     "deadlock application-wait", 2, "Rank 0 waits for rank 2 to send, but rank 2 has finished."},
    {"chain", "ranks 3\nrank 0: recv 1 8\nrank 1: send 2 1MiB\n", "deadlock application-wait", 2,
     "Rank 0 is blocked in a receive of 8 B from rank 1"},
    {"wrong-tag", "ranks 2\nrank 0: send 1 8 tag=4\nrank 1: recv 0 8 tag=5\n",
     "deadlock application-wait", 0,
     "does have a message of 8 B from rank 0 (tag 4), which does not match"},
    {"nobody-sends", "ranks 2\nrank 1: recv any 8 tag=any\n", "deadlock application-wait", 1,
     "from any rank (any tag)"},
};

static char *report_of(const struct weir_verdict *verdict)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    weir_verdict_print(verdict, NULL, out);
    fclose(out);
    return text;
}

static void test_story(const void *data)
{
    const struct story *story = data;
    /* The second keeps only the last 64 records. */
    const char *const modes[] = {"trace=full", "trace=flight trace_tail=4k"};
    for (uint64_t run = 0; run < 6; run++) {
        struct recorded_run *recorded =
            recorded_run_new(1 + run / 2, "set %s\n%s", modes[run % 2], story->scenario);
        const struct weir_verdict *verdict = recorded->outcome.verdict;
        g_autofree char *report = report_of(verdict);
        recorded_run_expect(recorded, story->verdict);
        if (story->culprit != ANYONE)
            g_assert_cmpuint(g_array_index(verdict->ranks, uint32_t, 0), ==, story->culprit);
        /* A failure's own words are among what a flight trace forgets. */
        if (run % 2 == 0 || verdict->kind != WEIR_VERDICT_FAILED)
            WEIR_ASSERT_HAS(report, story->says);
        if (run % 2 == 0)
            recorded_run_expect_replay(recorded);
        recorded_run_free(recorded);
    }
}

static struct weir_record record_at(const struct weir_trace *trace, uint32_t rank, uint64_t seq)
{
    struct weir_record found = {0};
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));)
        if (moment->record.rank == rank && moment->record.seq == seq)
            found = moment->record;
    weir_cursor_free(cursor);
    return found;
}

static bool is_simulators_finding(const struct weir_record *record)
{
    return record->kind == WEIR_KIND_IMBALANCE && record->imbalance.simulator &&
           record->imbalance.ledger == WEIR_LEDGER_ALLOWANCE_OWED;
}

static void test_evidence_is_the_record_where_it_broke(void)
{
    struct recorded_run *recorded =
        recorded_run_new(1, "ranks 2\nset credits=4 ring_slots=4 ring_threshold=1\nflaw "
                            "ring-forgets-allowance\n" ONE_WAY);
    const struct weir_verdict *verdict = recorded->outcome.verdict;
    g_assert_cmpint(verdict->cause, ==, WEIR_CAUSE_CREDIT_LEAKED);
    const struct weir_evidence *origin = &g_array_index(verdict->evidence, struct weir_evidence, 0);
    for (guint i = 1; i < verdict->evidence->len && !strstr(origin->says, "The loss is here"); i++)
        origin++;
    WEIR_ASSERT_HAS(origin->says, "taken for a ring write");
    struct weir_record record = record_at(recorded->trace, origin->rank, origin->seq);
    g_assert_cmpint(record.kind, ==, WEIR_KIND_CREDIT);
    g_assert_cmpint(record.credit.ledger, ==, WEIR_LEDGER_ALLOWANCE_OWED);
    g_assert_cmpint(record.credit.delta, <, 0);
    g_assert_cmpuint(weir_count_records(recorded->trace, is_simulators_finding), ==, 1);
    recorded_run_free(recorded);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < WEIR_LEN(stories); i++) {
        g_autofree char *path = g_strconcat("/doctor/", stories[i].name, NULL);
        g_test_add_data_func(path, &stories[i], test_story);
    }
    g_test_add_func("/doctor/evidence-is-the-record-where-it-broke",
                    test_evidence_is_the_record_where_it_broke);
    return g_test_run();
}
