/* Where a run lost its time, from parks and wakes at known moments. */
#include "base/units.h"
#include "doctor/delays.h"
#include "support/forge.h"
#include "support/recorded_run.h"

struct job {
    struct weir_delays *delays;
    uint64_t seq;
};

static void note(struct job *job, uint64_t ms, enum weir_kind kind, struct weir_park_record park)
{
    struct weir_record record = weir_record_of(kind, 1);
    record.park = park;
    record.t = ms * WEIR_MS;
    record.seq = ++job->seq;
    weir_delays_note(job->delays, &record);
}

static void park(struct job *job, uint64_t ms, uint8_t lane, uint8_t lacks, uint8_t ledger)
{
    note(job, ms, WEIR_KIND_PARK, (struct weir_park_record){WEIR_WAITER_LANE, lacks, ledger, lane});
}

static void wake(struct job *job, uint64_t ms, uint8_t lane)
{
    note(job, ms, WEIR_KIND_WAKE, (struct weir_park_record){WEIR_WAITER_LANE, .lane = lane});
}

static char *text_of(const struct weir_delays *delays)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    struct weir_verdict *verdict = weir_verdict_new(WEIR_VERDICT_OK, WEIR_CAUSE_NONE);
    weir_delays_cite(delays, verdict);
    weir_verdict_print(verdict, NULL, out);
    weir_verdict_free(verdict);
    fclose(out);
    char *evidence = g_strdup(text + strlen("ok\n\n"));
    free(text);
    return evidence;
}

static void expect_json(const struct weir_delays *delays, const char *part)
{
    json_object *array = weir_delays_json(delays);
    WEIR_ASSERT_HAS(json_object_to_json_string_ext(array, JSON_C_TO_STRING_PLAIN), part);
    json_object_put(array);
}

static void test_stretches(void)
{
    struct job job = {weir_delays_new(2)};
    park(&job, 0, 0, WEIR_LACKS_CONNECTION, WEIR_NO_LEDGER);
    park(&job, 1, 1, WEIR_LACKS_CONNECTION, WEIR_NO_LEDGER); /* Overlaps, so it counts once. */
    park(&job, 4, 0, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    wake(&job, 5, 1);
    wake(&job, 104, 0);
    park(&job, 200, 0, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    park(&job, 300, 0, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS); /* The queue grew. */
    wake(&job, 900, 0);
    park(&job, 1000, 0, WEIR_LACKS_BALANCE, WEIR_LEDGER_SEND_SLOTS);
    weir_delays_end(job.delays, 1500 * WEIR_MS);

    expect_json(job.delays,
                "[{\"for\":\"credits\",\"rank\":0,\"peer\":1,\"total_ns\":800000000,"
                "\"stretches\":2,\"longest\":{\"seq\":6,\"t\":200000000,\"time_ns\":700000000}}");
    expect_json(job.delays, "\"send-slots\",\"rank\":0,\"peer\":1,\"total_ns\":500000000,");
    expect_json(job.delays, "\"connection\",\"rank\":0,\"peer\":1,\"total_ns\":5000000,");
    g_autofree char *text = text_of(job.delays);
    WEIR_ASSERT_HAS(text,
                    "waited 800 ms of 1.5 s for credits; the longest wait was 700 ms. [rank 0 #6,");
    WEIR_ASSERT_HAS(text, "for send slots");
    g_assert_null(strstr(text, "connection"));
    weir_delays_free(job.delays);
}

static void test_gap(void)
{
    struct job job = {weir_delays_new(2)};
    park(&job, 0, 0, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    job.seq += 100;
    wake(&job, 900, 0);
    weir_delays_end(job.delays, WEIR_SECOND);
    expect_json(job.delays, "[]");
    weir_delays_free(job.delays);
}

/* Rank 1 looks away for 5 ms while rank 0 sends. */
static void expect_cause(const char *settings, const char *away, const char *first)
{
    struct recorded_run *run = recorded_run_new(
        1,
        "ranks 2\nset ring_slots=0 %s\nrank all: barrier\nrank 0:\nrepeat 30\nisend 1 64\nend\n"
        "rank 1:\n%s 5ms\nrepeat 30\nrecv 0 64\nend\n",
        settings, away);
    recorded_run_expect(run, "ok");
    expect_json(run->outcome.verdict->delays, first);
    g_autofree char *text = text_of(run->outcome.verdict->delays);
    g_assert_true(strchr(text, '\n') == text + strlen(text) - 1);
    recorded_run_free(run);
}

static void test_runs(void)
{
    expect_cause("credits=4", "compute", "[{\"for\":\"credits\",\"rank\":0,\"peer\":1,");
    expect_cause("overflow_bytes=0", "poll", "[{\"for\":\"refusal\",\"rank\":0,\"peer\":1,");
    expect_cause("srq=on srq_buffers=8", "compute", "{\"for\":\"rnr\",\"rank\":0,\"peer\":1,");
    expect_cause("srq=on srq_buffers=8", "compute", "{\"for\":\"shared-budget\",\"rank\":0,");
}

static void test_quiet(void)
{
    struct recorded_run *run = recorded_run_new(1, "ranks 2\nrank all: barrier\n");
    g_autofree char *text = text_of(run->outcome.verdict->delays);
    g_assert_cmpstr(text, ==, "");
    recorded_run_free(run);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/delays/stretches", test_stretches);
    g_test_add_func("/delays/gap", test_gap);
    g_test_add_func("/delays/runs", test_runs);
    g_test_add_func("/delays/quiet", test_quiet);
    return g_test_run();
}
