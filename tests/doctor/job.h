/* A job forged record by record, in which rank 0 has connected to rank 1 with 1 credit and 2 send
 * slots. */
#ifndef WEIR_TESTS_DOCTOR_JOB_H
#define WEIR_TESTS_DOCTOR_JOB_H

#include "base/units.h"
#include "doctor/doctor.h"
#include "record/state.h"
#include "support/forge.h"
#include "support/recorded_run.h"
#include "transport/endpoint_machine.h"

struct job {
    struct weir_forge *forge;
    struct weir_owner owners[2], common;
    struct weir_account accounts[2][WEIR_LEDGER_COUNT];
    uint32_t posts[2];
};

static inline void move(struct job *job, uint32_t rank, enum weir_ledger ledger, int64_t delta)
{
    weir_account_move(&job->accounts[rank][ledger], delta,
                      delta < 0 ? WEIR_WHY_SEND : WEIR_WHY_RETURN);
}

static inline void put(struct job *job, uint32_t rank, struct weir_record record)
{
    weir_record(&job->forge->rank[rank], &record);
}

static inline void enter_state(struct job *job, uint32_t rank, enum weir_endpoint_state state)
{
    struct weir_record record = weir_record_of(WEIR_KIND_STATE, (int32_t)!rank);
    record.state = (struct weir_state_record){WEIR_MACHINE_ENDPOINT, .to = state, .id = !rank};
    put(job, rank, record);
}

static inline void begin(struct job *job, const void *settings)
{
    job->forge = WEIR_FORGE(.ranks = 2, .settings = settings);
    for (uint32_t rank = 0; rank < 2; rank++) {
        job->owners[rank] =
            (struct weir_owner){weir_forge_at(job->forge, rank, 1000), (int32_t)!rank, !rank,
                                weir_forge_message(WEIR_KIND_POST, 0, 0).wire.epoch};
        for (int ledger = 0; ledger < WEIR_LEDGER_COUNT; ledger++)
            job->accounts[rank][ledger] = weir_account_of(&job->owners[rank], ledger);
        enter_state(job, rank, WEIR_CONNECTED);
        weir_account_issue(&job->accounts[rank][WEIR_LEDGER_SEND_SLOTS], 2);
        weir_account_issue(&job->accounts[rank][WEIR_LEDGER_PEER_CREDITS], 1);
    }
}

static inline void end(struct job *job, const void *unused)
{
    (void)unused;
    weir_forge_free(job->forge);
}

/* An unsignalled post: a SEND that takes a credit, or a write that takes only its slot. */
static inline void post(struct job *job, uint32_t rank, bool message)
{
    struct weir_record record = weir_forge_message(WEIR_KIND_POST, (int32_t)!rank, 0);
    move(job, rank, WEIR_LEDGER_SEND_SLOTS, -1);
    move(job, rank, WEIR_LEDGER_PEER_CREDITS, -message);
    record.wire.index = ++job->posts[rank];
    if (!message)
        record.wire =
            (struct weir_wire_record){WEIR_PATH_WRITE, .spends = WEIR_NO_LEDGER,
                                      .epoch = record.wire.epoch, .index = record.wire.index};
    put(job, rank, record);
}

static inline void send_and_arrive(struct job *job, enum weir_ledger ends_in)
{
    post(job, 0, true);
    put(job, 1, weir_forge_message(WEIR_KIND_ARRIVE, 0, 0));
    move(job, 1, ends_in, 1);
}

static inline void complete(struct job *job, uint32_t rank, enum weir_status status)
{
    struct weir_record record = weir_record_of(WEIR_KIND_COMPLETION, (int32_t)!rank);
    record.completion = (struct weir_completion_record){
        .status = status, .epoch = job->owners[rank].epoch, .index = job->posts[rank]};
    put(job, rank, record);
    move(job, rank, WEIR_LEDGER_SEND_SLOTS, status == WEIR_OK);
}

static inline void fail(struct job *job, uint32_t rank, enum weir_status status)
{
    struct weir_record record = weir_record_of(WEIR_KIND_FAILURE, (int32_t)!rank);
    record.failure.status = status;
    put(job, rank, record);
}

static inline void park(struct job *job, enum weir_lack lacks, uint8_t ledger)
{
    weir_park(&job->forge->rank[0], &(struct weir_parking){0}, 1,
              &(struct weir_park_record){WEIR_WAITER_LANE, lacks, ledger, .count = 3});
}

static inline void withhold(struct job *job, enum weir_ledger lacking)
{
    struct weir_record record = weir_record_of(WEIR_KIND_WITHHOLD, 0);
    record.withhold = (struct weir_withhold_record){
        .why = WEIR_EXCUSE_BALANCE, .ledger = lacking, .credit_window = 1};
    put(job, 1, record);
}

static inline void settle(struct job *job, uint32_t rank, enum weir_activity activity,
                          uint64_t polled_at)
{
    struct weir_record record = weir_record_of(WEIR_KIND_PROGRAM, WEIR_NO_PEER);
    record.program.activity = activity;
    put(job, rank, record);
    weir_record_empty_poll(weir_forge_at(job->forge, rank, polled_at));
}

static inline void expect_now(struct job *job, const char *expected, int64_t culprit,
                              const char *says)
{
    struct weir_trace *trace = weir_forge_open(job->forge->folder);
    struct weir_verdict *verdict = weir_doctor_examine(trace);
    g_autofree char *got = weir_verdict_text(verdict);
    json_object *json = weir_verdict_json(verdict);
    WEIR_ASSERT_HAS(json_object_to_json_string(json), says);
    g_assert_cmpstr(got, ==, expected);
    g_assert_cmpint(g_array_index(verdict->ranks, uint32_t, 0), ==, culprit);
    json_object_put(json);
    weir_verdict_free(verdict);
    weir_trace_close(trace);
}

static inline void expect(struct job *job, const char *expected, int64_t culprit, const char *says)
{
    settle(job, 0, WEIR_WAITING, 2000);
    settle(job, 1, WEIR_WAITING, 2000);
    expect_now(job, expected, culprit, says);
}

/* The evidence that says this points at that record. */
static inline void expect_cited(struct job *job, const char *says, uint32_t rank, uint64_t seq)
{
    struct weir_trace *trace = weir_forge_open(job->forge->folder);
    struct weir_verdict *verdict = weir_doctor_examine(trace);
    const struct weir_evidence *found = NULL;
    for (guint i = 0; i < verdict->evidence->len; i++)
        if (strstr(g_array_index(verdict->evidence, struct weir_evidence, i).says, says))
            found = &g_array_index(verdict->evidence, struct weir_evidence, i);
    g_assert_nonnull(found);
    g_assert_cmpuint(found->rank, ==, rank);
    g_assert_cmpuint(found->seq, ==, seq);
    weir_verdict_free(verdict);
    weir_trace_close(trace);
}

static inline uint64_t last_seq(struct job *job, uint32_t rank)
{
    return job->forge->rank[rank].seq;
}

#define STORY(name) static void name(struct job *job, WEIR_UNUSED const void *unused)
#define ADD(name) g_test_add("/forged/" #name, struct job, NULL, begin, name, end)
#define ADD_IN_FLIGHT(name) \
    g_test_add("/flight/" #name, struct job, "trace=flight trace_tail=4k", begin, name, end)

/* In flight, leaves only what the table keeps of the rank's records so far. */
static inline void wrap(struct job *job, uint32_t rank)
{
    weir_forge_filler(job->forge, rank, 100);
}

#endif
