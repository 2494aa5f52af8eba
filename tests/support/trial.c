#include "support/trial.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <signal.h>

#include "launch/launcher.h"
#include "support/trace_check.h"
#include "transport/endpoint_machine.h"

/* Simulated ranks share this process, so each has a party of its own. */
static struct party parties[PARTY_MOST_RANKS];

static uint8_t payload_byte(size_t place, uint64_t pattern)
{
    return 1 + (((place + 1) * (2 * pattern + 1) * UINT64_C(0x9e3779b97f4a7c15)) >> 40) % 255;
}

void payload_fill(void *data, size_t length, uint64_t pattern)
{
    for (size_t i = 0; i < length; i++)
        ((uint8_t *)data)[i] = payload_byte(i, pattern);
}

void payload_check(const void *data, size_t length, uint64_t pattern)
{
    for (size_t i = 0; i < length; i++)
        if (((const uint8_t *)data)[i] != payload_byte(i, pattern))
            g_error("byte %zu of %zu is not that of payload %" PRIu64, i, length, pattern);
}

void payload_check_untouched(const void *data, size_t length)
{
    for (size_t i = 0; i < length; i++)
        g_assert_cmpuint(((const uint8_t *)data)[i], ==, 0);
}

void *party_buffer(struct party *party, size_t length)
{
    uint8_t *buffer = party->memory + party->used;
    party->used += (length + 15) / 8 * 8;
    g_assert_cmpuint(party->used, <=, PARTY_MEMORY_BYTES);
    return memset(buffer, 0, length);
}

void *party_payload(struct party *party, size_t length, uint64_t pattern)
{
    void *buffer = party_buffer(party, length);
    payload_fill(buffer, length, pattern);
    return buffer;
}

static void peer_arrived(WEIR_UNUSED struct weir_context *context, void *user, int peer,
                         WEIR_UNUSED const void *data, WEIR_UNUSED size_t length)
{
    ((struct party *)user)->met[peer]++;
}

void party_meet(struct party *party)
{
    party->met[party->rank] = ++party->meetings;
    for (int peer = 0; peer < party->ranks; peer++)
        if (peer != party->rank)
            ASSERT_OK(weir_am_send(party->context,
                                   WEIR_ARGS(weir_am, .peer = peer, .tag = PARTY_TAG), NULL));
    for (int peer = 0; peer < party->ranks; peer++)
        WAIT_UNTIL(party, party->met[peer] >= party->meetings);
}

void party_done(WEIR_UNUSED struct weir_context *context, void *user, enum weir_status status)
{
    ASSERT_OK(status);
    ((struct party *)user)->done++;
}

void party_keep_status(WEIR_UNUSED struct weir_context *context, void *user,
                       enum weir_status status)
{
    enum weir_status *kept = user;
    ASSERT_STATUS(*kept, WEIR_AGAIN);
    *kept = status;
}

/* A simulated rank computes until its `kill` fault strikes, so it too answers nothing more. */
void party_die(struct party *party)
{
    if (!party->simulated)
        raise(SIGKILL);
    for (;;)
        weir_context_time_ns(party->context);
}

uint64_t party_append(struct party *party, const struct weir_match *entry)
{
    uint64_t operation = 0;
    ASSERT_OK(weir_match_append(party->context, entry, &operation));
    return operation;
}

uint64_t party_put(struct party *party, const struct weir_match *put)
{
    uint64_t operation = 0;
    ASSERT_OK(weir_match_put(party->context, put, &operation));
    return operation;
}

uint64_t party_get(struct party *party, const struct weir_match *get)
{
    uint64_t operation = 0;
    ASSERT_OK(weir_match_get(party->context, get, &operation));
    return operation;
}

struct weir_event party_next_event(struct party *party, unsigned queue)
{
    struct weir_event event = {sizeof event};
    ASSERT_OK(weir_queue_wait(party->context, &queue, 1, WEIR_FOREVER, &event));
    g_assert_cmpuint(event.queue, ==, queue);
    return event;
}

struct weir_event party_expect(struct party *party, enum weir_event_type type, uint64_t operation)
{
    struct weir_event event = party_next_event(party, WEIR_DEFAULT_QUEUE);
    g_assert_cmpint(event.type, ==, type);
    g_assert_cmpuint(event.operation, ==, operation);
    ASSERT_OK(event.status);
    return event;
}

void party_expect_nothing(struct party *party)
{
    struct weir_event event = {sizeof event};
    ASSERT_STATUS(weir_queue_poll(party->context, NULL, 0, &event), WEIR_AGAIN);
}

struct run {
    const struct trial *trial;
    struct weir_launch_plan plan;
};

static void rank_main(struct weir_context *context, void *user)
{
    const struct run *run = user;
    struct party *party = &parties[weir_context_rank(context)];
    memset(party, 0, offsetof(struct party, memory));
    party->context = context;
    party->rank = weir_context_rank(context);
    party->ranks = weir_context_ranks(context);
    party->simulated = run->plan.settings.nic == WEIR_NIC_SIM;
    party->seed = run->plan.seed;
    ASSERT_OK(weir_am_register(context, PARTY_TAG, peer_arrived, party));
    run->trial->program(party);
}

static void must(enum weir_status status, const struct weir_error *error)
{
    if (status != WEIR_OK)
        g_error("%s", error->message);
}

static void apply(struct weir_settings *settings, const char *assignments)
{
    struct weir_error error;
    g_auto(GStrv) words = g_strsplit(assignments ? assignments : "", " ", 0);
    for (char **word = words; *word; word++)
        must(weir_settings_assign(settings, *word, &error), &error);
}

static void count(struct census *census, const struct weir_record *record)
{
    const struct weir_wire_record *wire = &record->wire;
    census->finished +=
        record->kind == WEIR_KIND_PROGRAM && record->program.activity == WEIR_FINISHED;
    census->connections +=
        record->kind == WEIR_KIND_STATE && record->state.machine == WEIR_MACHINE_ENDPOINT &&
        record->state.to == WEIR_CONNECTED && record->state.from != WEIR_CONNECTED;
    if (record->kind != WEIR_KIND_POST || wire->status != WEIR_OK)
        return;
    census->paths[wire->path]++;
    census->types[wire->type]++;
    census->inline_writes += wire->path == WEIR_PATH_WRITE && wire->inlined && wire->length;
    if (wire->type == WEIR_MESSAGE_NONE)
        census->longest_one_sided = MAX(census->longest_one_sided, wire->length);
}

static void check_trace(const struct trial *trial, const char *path)
{
    struct weir_error error;
    struct weir_trace *trace = NULL;
    must(weir_trace_open(path, &trace, &error), &error);
    struct census census = {0};
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));)
        count(&census, &moment->record);
    weir_cursor_free(cursor);
    /* A failed check kills its rank, which a verdict of peer-gone would hide. */
    if (trial->verdict != WEIR_VERDICT_DEADLOCK)
        g_assert_cmpuint(census.finished, ==, trial->ranks - trial->last_rank_dies);
    if (trial->examine)
        trial->examine(&census);

    g_assert_cmpuint(trace_check_replay(trace, path), ==, trial->ranks);
    weir_trace_close(trace);
}

void trial_run(const struct trial *trial, const char *venue, uint64_t seed)
{
    struct weir_error error;
    struct run run = {trial};
    struct weir_launch_plan *plan = &run.plan;
    g_autofree char *folder = g_dir_make_tmp("weir-trial-XXXXXX", NULL);
    g_autofree char *kill = g_strdup_printf("kill rank=%d at=20ms", trial->ranks - 1);
    g_test_message("%s, seed %" PRIu64 "; a failure leaves its trace in %s", venue, seed, folder);
    weir_launch_plan_init(plan);
    plan->ranks = trial->ranks;
    plan->seed = seed;
    plan->notes = g_test_verbose() ? stderr : NULL;
    plan->expect = (struct weir_expectation){trial->verdict, trial->cause};
    plan->rank_main = rank_main;
    plan->user = &run;
    if (trial->verdict == WEIR_VERDICT_DEADLOCK)
        plan->stall_ns = 300 * WEIR_MS;
    apply(&plan->settings, venue);
    apply(&plan->settings, trial->settings);
    must(weir_settings_set(&plan->settings, "trace_dir", folder, &error), &error);
    if (trial->last_rank_dies && plan->settings.nic == WEIR_NIC_SIM)
        must(weir_launch_plan_add_fault(plan, kill, NULL, &error), &error);

    struct weir_outcome outcome;
    must(weir_launch_run(plan, &outcome, &error), &error);
    if (!weir_outcome_as_expected(&outcome))
        g_error("the verdict gives exit status %d", weir_outcome_report(&outcome, false));
    check_trace(trial, folder);
    weir_outcome_clear(&outcome);
    weir_launch_plan_clear(plan);
    must(weir_trace_folder_prepare(folder, &error), &error); /* That empties it. */
    g_assert_cmpint(g_rmdir(folder), ==, 0);
}

struct booking {
    const struct trial *trial;
    unsigned seeds;
    char venue[128];
};

static void run_booking(const void *data)
{
    const struct booking *booking = data;
    for (unsigned seed = 1; seed <= booking->seeds; seed++)
        trial_run(booking->trial, booking->venue, seed);
}

void trials_add(const char *prefix, const struct trial *trials, const char *venue, unsigned seeds)
{
    for (const struct trial *trial = trials; trial->name; trial++) {
        g_autofree char *path = g_strdup_printf("%s/%s", prefix, trial->name);
        struct booking *booking = g_new(struct booking, 1);
        *booking = (struct booking){trial, seeds};
        g_strlcpy(booking->venue, venue, sizeof booking->venue);
        g_test_add_data_func_full(path, booking, run_booking, g_free);
    }
}
