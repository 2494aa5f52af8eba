/* Connections that end: on purpose, by a mistake, and because a peer has died. */
#include "support/conformance.h"

enum {
    ROUNDS = 4,
    BURST = 10,
    LONG = 20000,
    VICTIM = 2
};

static void hear(WEIR_UNUSED struct weir_context *context, void *user, int peer, const void *data,
                 size_t length)
{
    g_assert_cmpuint(length, ==, 100);
    payload_check(data, length, ((struct party *)user)->heard[peer]++);
}

static void close_and_wait(struct party *party, int peer)
{
    enum weir_status closed = WEIR_AGAIN;
    ASSERT_OK(weir_endpoint_close(party->context, peer, party_keep_status, &closed));
    WAIT_UNTIL(party, closed != WEIR_AGAIN);
    ASSERT_OK(closed);
}

/* Rank 0 closes with messages still queued, and every round connects again. */
static void close_and_reconnect(struct party *party)
{
    struct weir_context *context = party->context;
    int peer = 1 - party->rank;
    ASSERT_OK(weir_am_register(context, 0, hear, party));
    for (unsigned round = 0; round < ROUNDS; round++) {
        void *buffer = party_payload(party, LONG, round + party->rank);
        if (party->rank == 1) {
            ASSERT_OK(weir_tag_receive(context, peer, round, buffer, LONG, NULL));
            payload_check(buffer, LONG, round);
            WAIT_UNTIL(party, party->heard[peer] >= (round + 1) * BURST);
            continue;
        }
        if (round % 2)
            ASSERT_OK(weir_endpoint_connect(context, peer));
        uint64_t put = party_put(
            party, MATCH(.peer = peer, .buffer = buffer, .length = LONG, .match_bits = round));
        for (unsigned i = round * BURST; i < (round + 1) * BURST; i++)
            ASSERT_OK(weir_am_send(context,
                                   WEIR_ARGS(weir_am, .peer = peer, .length = 100,
                                             .data = party_payload(party, 100, i),
                                             .done = party_done, .user = party),
                                   NULL));
        close_and_wait(party, peer);
        g_assert_cmpuint(party->done, ==, (round + 1) * BURST);
        party_expect(party, WEIR_EVENT_SEND, put);
    }
}

static void connected_every_round(const struct census *census)
{
    g_assert_cmpuint(census->connections, >=, 2 * ROUNDS);
}

/* Both close at once, each holding a message that it has not asked for yet. */
static void close_from_both_sides(struct party *party)
{
    int peer = 1 - party->rank;
    for (unsigned round = 0; round < ROUNDS; round++) {
        void *buffer = party_payload(party, 64, round);
        ASSERT_OK(weir_tag_send(party->context, peer, round, buffer, 64));
        close_and_wait(party, peer);
        ASSERT_OK(weir_tag_receive(party->context, peer, round, memset(buffer, 0, 64), 64, NULL));
        payload_check(buffer, 64, round);
    }
    /* A receive that is left over is no failure, whichever rank leaves first. */
    ASSERT_OK(weir_match_append(party->context, WEIR_ARGS(weir_match, .peer = peer), NULL));
}

static void mourn(WEIR_UNUSED struct weir_context *context, void *user, int peer,
                  enum weir_status status)
{
    g_assert_cmpint(status, >, WEIR_AGAIN);
    ((struct party *)user)->heard[peer]++;
}

static void check_failed_by_name(struct party *party, uint64_t one, uint64_t other)
{
    uint64_t seen = 0;
    for (int i = 0; i < 2; i++) {
        struct weir_event event = party_next_event(party, WEIR_DEFAULT_QUEUE);
        g_assert_cmpint(event.status, >, WEIR_AGAIN);
        g_assert_cmpint(event.peer, ==, VICTIM);
        g_assert_true(event.operation == one || event.operation == other);
        seen += event.operation;
    }
    g_assert_cmpuint(seen, ==, one + other);
    struct weir_context *context = party->context;
    g_assert_cmpint(weir_am_send(context, WEIR_ARGS(weir_am, .peer = VICTIM), NULL), >, WEIR_AGAIN);
    g_assert_cmpint(weir_tag_send(context, VICTIM, 0, NULL, 0), >, WEIR_AGAIN);
    g_assert_cmpint(weir_tag_receive(context, VICTIM, 0, NULL, 0, NULL), >, WEIR_AGAIN);
}

static void peer_dies(struct party *party)
{
    struct weir_context *context = party->context;
    void *buffer = party_payload(party, LONG, party->rank);
    if (party->rank == VICTIM) {
        for (int peer = 0; peer < VICTIM; peer++)
            ASSERT_OK(weir_tag_send(context, peer, 7, buffer, 50));
        for (int peer = 0; peer < VICTIM; peer++)
            ASSERT_OK(weir_tag_receive(context, peer, 8, NULL, 0, NULL));
        party_die(party);
    }
    weir_context_on_failure(context, mourn, party);
    void *received = party_buffer(party, LONG);
    ASSERT_OK(weir_tag_receive(context, VICTIM, 7, received, LONG, NULL));
    uint64_t entry = party_append(party, MATCH(.peer = VICTIM, .match_bits = 1));
    uint64_t put = party_put(party, MATCH(.peer = VICTIM, .buffer = buffer, .length = LONG));
    ASSERT_OK(weir_tag_send(context, VICTIM, 8, NULL, 0));
    WAIT_UNTIL(party, party->heard[VICTIM]);
    check_failed_by_name(party, entry, put);

    int other = 1 - party->rank;
    put = party_put(party, MATCH(.peer = other, .buffer = buffer, .length = LONG));
    ASSERT_OK(weir_tag_receive(context, WEIR_ANY_PEER, 0, received, LONG, NULL));
    payload_check(received, LONG, other);
    party_expect(party, WEIR_EVENT_SEND, put);
    g_assert_cmpuint(party->heard[VICTIM], ==, 1);
    g_assert_cmpuint(party->heard[other], ==, 0);
}

/* Rank 1 is being refused when its get of deregistered memory fails the connection. Afterwards the
 * put that was kept is still there, the refused one has failed, and matching starts afresh. */
static void fail_connection(struct party *party)
{
    struct weir_context *context = party->context;
    struct weir_key key;
    enum weir_status got = WEIR_AGAIN;
    ASSERT_OK(weir_tag_send(context, 0, 1, party_payload(party, 50, 1), 50));
    uint64_t refused = party_put(party, MATCH(.match_bits = 2, .flags = WEIR_MATCH_ACK));
    party_expect(party, WEIR_EVENT_SEND, refused);
    ASSERT_OK(weir_tag_receive(context, 0, 0, &key, sizeof key, NULL));
    ASSERT_OK(weir_rma_get(context,
                           WEIR_ARGS(weir_rma, .key = &key, .local = party_buffer(party, 8),
                                     .length = 8, .done = party_keep_status, .user = &got),
                           NULL));
    WAIT_UNTIL(party, party->heard[0]);
    g_assert_cmpint(got, >, WEIR_AGAIN);
    struct weir_event event = party_next_event(party, WEIR_DEFAULT_QUEUE);
    g_assert_cmpint(event.type, ==, WEIR_EVENT_ACK);
    g_assert_cmpint(event.status, >, WEIR_AGAIN);
    g_assert_cmpint(weir_tag_send(context, 0, 3, NULL, 0), >, WEIR_AGAIN);
    ASSERT_OK(weir_endpoint_connect(context, 0));
    ASSERT_OK(weir_tag_send(context, 0, 3, party_payload(party, LONG, 3), LONG));
}

static void fail_and_reconnect(struct party *party)
{
    struct weir_context *context = party->context;
    weir_context_on_failure(context, mourn, party);
    if (party->rank == 1) {
        fail_connection(party);
        return;
    }
    struct weir_key key;
    void *buffer = party_buffer(party, LONG);
    ASSERT_OK(weir_memory_register(context, buffer, 8, 0, &key));
    ASSERT_OK(weir_memory_deregister(context, &key));
    party_expect(party, WEIR_EVENT_PT_DISABLED, 0);
    ASSERT_OK(weir_tag_send(context, 1, 0, &key, sizeof key));
    WAIT_UNTIL(party, party->heard[1]);
    for (uint64_t tag = 1; tag <= 3; tag += 2) {
        struct weir_event event = {sizeof event};
        ASSERT_OK(weir_tag_receive(context, WEIR_ANY_PEER, WEIR_ANY_TAG, buffer, LONG, &event));
        g_assert_cmpuint(event.match_bits, ==, tag);
        payload_check(buffer, tag == 1 ? 50 : LONG, tag);
    }
}

const struct trial conformance_connection[] = {
    {"connection/close-and-reconnect", close_and_reconnect, 2, "credits=2 ring_threshold=2",
     connected_every_round},
    {"connection/close-from-both-sides", close_from_both_sides, 2},
    {"connection/peer-dies", peer_dies, 3, NULL, NULL, WEIR_VERDICT_FAILED, WEIR_CAUSE_PEER_GONE,
     .last_rank_dies = true},
    {"connection/fail-and-reconnect", fail_and_reconnect, 2, "overflow_bytes=150 ack_timeout=250ms",
     NULL, WEIR_VERDICT_FAILED},
    {NULL},
};
