/* Counters, queues, and what happens when something is full. Rank 0 is the target. */
#include "support/conformance.h"

enum {
    FLOOD = 24,
    LONG = 9000
};

static unsigned open_counter(struct party *party)
{
    unsigned counter = 0;
    ASSERT_OK(weir_counter_open(party->context, &counter));
    return counter;
}

static void assert_counted(struct party *party, unsigned counter, uint64_t successes,
                           uint64_t failures)
{
    uint64_t good = 0, bad = 0;
    ASSERT_OK(weir_counter_read(party->context, counter, &good, &bad));
    g_assert_cmpuint(good, ==, successes);
    g_assert_cmpuint(bad, ==, failures);
}

/* The target counts bytes and the sender messages. Neither has an event. */
static void counters(struct party *party)
{
    const size_t lengths[] = {10, LONG, 0, 300};
    const size_t total = 10 + LONG + 300;
    unsigned counter = open_counter(party);
    uint8_t *buffer = party_buffer(party, total);
    ASSERT_STATUS(weir_counter_wait(party->context, counter, 1, WEIR_MS), WEIR_AGAIN);
    if (party->rank == 0)
        party_append(
            party,
            MATCH(.peer = 1, .buffer = buffer, .length = total, .counter = counter, .min_free = 1,
                  .flags = WEIR_MATCH_MANAGE_LOCAL | WEIR_MATCH_QUIET | WEIR_MATCH_COUNT_BYTES));
    for (size_t i = 0; party->rank == 1 && i < G_N_ELEMENTS(lengths); i++)
        party_put(party, MATCH(.buffer = party_payload(party, lengths[i], i), .length = lengths[i],
                               .flags = WEIR_MATCH_QUIET | (i % 2 ? WEIR_MATCH_ACK : 0),
                               .counter = counter));
    uint64_t goal = party->rank == 0 ? total : G_N_ELEMENTS(lengths);
    ASSERT_OK(weir_counter_wait(party->context, counter, goal, WEIR_FOREVER));
    party_meet(party);
    assert_counted(party, counter, goal, 0);
    for (size_t i = 0; party->rank == 0 && i < G_N_ELEMENTS(lengths); buffer += lengths[i++])
        payload_check(buffer, lengths[i], i);
    party_expect_nothing(party);
}

static void several_queues(struct party *party)
{
    unsigned queues[2];
    struct weir_event event = {sizeof event};
    for (uint64_t i = 0; i < 2; i++) {
        ASSERT_OK(weir_queue_open(party->context, 1, &queues[i]));
        party_append(party,
                     MATCH(.peer = 1 - party->rank, .match_bits = 10 + i, .queue = queues[i]));
    }
    ASSERT_STATUS(weir_queue_wait(party->context, queues, 2, WEIR_MS, &event), WEIR_AGAIN);
    party_meet(party);
    for (uint64_t i = 2; i-- > 0;)
        party_put(party,
                  MATCH(.peer = 1 - party->rank, .match_bits = 10 + i, .flags = WEIR_MATCH_QUIET));
    party_meet(party);
    party_expect_nothing(party);
    for (uint64_t i = 0; i < 2; i++) { /* In the order of the list, not of arrival. */
        ASSERT_OK(weir_queue_poll(party->context, queues, 2, &event));
        g_assert_cmpuint(event.queue, ==, queues[i]);
        g_assert_cmpuint(event.match_bits, ==, 10 + i);
    }
    ASSERT_STATUS(weir_queue_poll(party->context, queues, 2, &event), WEIR_AGAIN);
}

/* A failure has an event even when it is quiet, and ends a wait on its counter. */
static void get_that_fails(struct party *party)
{
    unsigned counter = open_counter(party);
    uint64_t get = party_get(party, MATCH(.peer = 1 - party->rank, .match_bits = 99,
                                          .flags = WEIR_MATCH_QUIET, .counter = counter));
    ASSERT_STATUS(weir_counter_wait(party->context, counter, 1, WEIR_FOREVER), WEIR_ERR_NO_MATCH);
    assert_counted(party, counter, 0, 1);
    struct weir_event event = party_next_event(party, WEIR_DEFAULT_QUEUE);
    g_assert_cmpint(event.type, ==, WEIR_EVENT_REPLY);
    g_assert_cmpuint(event.operation, ==, get);
    ASSERT_STATUS(event.status, WEIR_ERR_NO_MATCH);
}

static void reporting(struct party *party)
{
    counters(party);
    several_queues(party);
    get_that_fails(party);
}

static void missed_four_times_each(const struct census *census)
{
    g_assert_cmpuint(census->types[WEIR_MESSAGE_MISS], ==, 2 * 4);
}

static void get_before_its_entry(struct party *party)
{
    void *buffer = party_payload(party, LONG, party->rank);
    struct weir_match *ours = MATCH(.peer = 1 - party->rank, .buffer = buffer, .length = LONG);
    uint64_t get = party->rank == 1 ? party_get(party, ours) : 0;
    party_meet(party);
    ours->flags = WEIR_MATCH_SERVE_GETS;
    if (party->rank == 0)
        party_expect(party, WEIR_EVENT_GET, party_append(party, ours));
    else
        party_expect(party, WEIR_EVENT_REPLY, get);
    payload_check(buffer, LONG, 0);
}

static void missed(const struct census *census)
{
    g_assert_cmpuint(census->types[WEIR_MESSAGE_MISS], >, 0);
}

static void too_many_operations(struct party *party)
{
    struct weir_context *context = party->context;
    for (uint64_t tag = 0; party->rank == 0 && tag < 4; tag++)
        ASSERT_OK(weir_tag_receive(context, 1, tag, NULL, 0, NULL));
    if (party->rank == 0)
        return;
    uint64_t first = party_put(party, MATCH(.match_bits = 0));
    party_put(party, MATCH(.match_bits = 1, .flags = WEIR_MATCH_QUIET | WEIR_MATCH_ACK));
    ASSERT_STATUS(weir_match_put(context, MATCH(.peer = 0), NULL), WEIR_AGAIN);
    ASSERT_STATUS(weir_match_get(context, MATCH(.peer = 0), NULL), WEIR_AGAIN);
    ASSERT_STATUS(weir_am_send(context, WEIR_ARGS(weir_am, .peer = 0), NULL), WEIR_AGAIN);
    ASSERT_STATUS(weir_rma_flush(context, WEIR_ARGS(weir_rma, .peer = 0), NULL), WEIR_AGAIN);
    ASSERT_OK(weir_tag_send(context, 0, 2, NULL, 0)); /* It waits for the quiet put to end. */
    uint64_t last = party_put(party, MATCH(.match_bits = 3));
    ASSERT_STATUS(weir_match_put(context, MATCH(.peer = 0), NULL), WEIR_AGAIN); /* Unpolled. */
    party_expect(party, WEIR_EVENT_SEND, first);
    party_expect(party, WEIR_EVENT_SEND, last);
}

static size_t flood_length(uint64_t number)
{
    return number % 7 == 6 ? LONG : 100 + number;
}

static void flood(struct party *party)
{
    unsigned counter = open_counter(party);
    for (uint64_t i = 0; i < FLOOD; i++)
        party_put(party, MATCH(.buffer = party_payload(party, flood_length(i), i + party->rank),
                               .length = flood_length(i), .header_data = i, .counter = counter,
                               .flags = WEIR_MATCH_QUIET | (i % 5 ? 0 : WEIR_MATCH_ACK)));
    ASSERT_OK(weir_counter_wait(party->context, counter, FLOOD, WEIR_FOREVER));
}

/* Nothing is taken until a sender has been refused. Then every message must come, in order. */
static void receive_flood(struct party *party, size_t slots, bool entries_first)
{
    unsigned queue = 0;
    ASSERT_OK(weir_queue_open(party->context, slots, &queue));
    for (int i = 0; i < 2 * FLOOD; i++) {
        if (i == 0 && !entries_first)
            party_expect(party, WEIR_EVENT_PT_DISABLED, 0);
        party_append(party, MATCH(.peer = 1 + i % 2, .buffer = party_buffer(party, LONG),
                                  .length = LONG, .queue = queue, .user = party->memory + i / 2));
    }
    if (entries_first)
        party_expect(party, WEIR_EVENT_PT_DISABLED, 0);
    for (int i = 0; i < 2 * FLOOD; i++) {
        struct weir_event event = party_next_event(party, queue);
        ASSERT_OK(event.status);
        g_assert_cmpuint(event.header_data, ==, (uint8_t *)event.user - party->memory);
        g_assert_cmpuint(event.length, ==, flood_length(event.header_data));
        payload_check(event.start, event.length, event.header_data + event.peer);
    }
}

static void full_overflow(struct party *party)
{
    if (party->rank == 0)
        receive_flood(party, 2 * FLOOD, false);
    else
        flood(party);
}

static void full_queue(struct party *party)
{
    if (party->rank == 0)
        receive_flood(party, 2, true);
    else
        flood(party);
}

static void recovered(const struct census *census)
{
    g_assert_cmpuint(census->types[WEIR_MESSAGE_REFUSE], >, 0);
    g_assert_cmpuint(census->types[WEIR_MESSAGE_RESUME], ==, census->types[WEIR_MESSAGE_REFUSE]);
}

/* The wanted message is behind one that cannot be stored. */
static void stuck_behind_overflow(struct party *party)
{
    if (party->rank == 0) {
        weir_tag_receive(party->context, 1, 2, NULL, 0, NULL);
        g_assert_not_reached();
    }
    ASSERT_OK(weir_tag_send(party->context, 0, 1, party_payload(party, 200, 0), 200));
    ASSERT_OK(weir_tag_send(party->context, 0, 2, NULL, 0));
}

const struct trial conformance_flow[] = {
    {"flow/reporting", reporting, 2, "get_retries=3", missed_four_times_each},
    {"flow/get-before-its-entry", get_before_its_entry, 2, "get_retries=1000", missed},
    {"flow/too-many-operations", too_many_operations, 2, "max_operations=2"},
    {"flow/full-overflow", full_overflow, 3, "overflow_bytes=600 match_window=5", recovered},
    {"flow/full-queue", full_queue, 3, "credits=2", recovered},
    {"flow/stuck-behind-overflow", stuck_behind_overflow, 2, "overflow_bytes=100", NULL,
     WEIR_VERDICT_DEADLOCK, WEIR_CAUSE_OVERFLOW_FULL},
    {NULL},
};
