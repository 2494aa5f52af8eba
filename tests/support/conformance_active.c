/* Active messages: sizes, order, flags and handlers. */
#include "support/conformance.h"

enum {
    STREAM = 60,
    RALLY = 41
};

/* One direction of one lane. Message N has payload N, so the bytes prove the order. */
struct stream {
    enum weir_lane lane;
    unsigned heard;
};

static size_t length_of(struct weir_context *context, enum weir_lane lane, unsigned number)
{
    size_t limit = weir_lane_limit(context, lane);
    const size_t lengths[] = {0, 1, 7, 64, 200, limit, 256, 257, 480, 513, 33, limit - 1, 8};
    return lengths[number % G_N_ELEMENTS(lengths)];
}

static void hear_stream(struct weir_context *context, void *user, int peer, const void *data,
                        size_t length)
{
    struct stream *stream = user;
    g_assert_cmpint(peer, ==, 1 - weir_context_rank(context));
    g_assert_cmpuint(length, ==, length_of(context, stream->lane, stream->heard));
    payload_check(data, length, stream->heard++);
}

static struct stream *listen_on(struct party *party, enum weir_lane lane)
{
    struct stream *stream = party_buffer(party, sizeof *stream);
    stream->lane = lane;
    ASSERT_OK(weir_am_register(party->context, lane, hear_stream, stream));
    return stream;
}

static void send_numbered(struct party *party, enum weir_lane lane, unsigned number, unsigned flags)
{
    size_t length = length_of(party->context, lane, number);
    void *data = party_payload(party, length, number);
    struct weir_am *am =
        WEIR_ARGS(weir_am, .peer = 1 - party->rank, .tag = lane, .lane = lane, .flags = flags,
                  .data = data, .length = length, .done = party_done, .user = party);
    enum weir_status status;
    while ((status = weir_am_send(party->context, am, NULL)) == WEIR_AGAIN && flags & WEIR_AM_NOW)
        weir_context_wait(party->context, WEIR_MS);
    ASSERT_OK(status);
    if (flags & WEIR_AM_NOW)
        memset(data, 0, length); /* The buffer is ours again. */
}

static void exchange_streams(struct party *party, unsigned flags, unsigned flags_of_every_third)
{
    struct stream *high = listen_on(party, WEIR_LANE_HIGH), *low = listen_on(party, WEIR_LANE_LOW);
    for (unsigned number = 0; number < STREAM; number++)
        for (int lane = WEIR_LANE_HIGH; lane <= WEIR_LANE_LOW; lane++)
            send_numbered(party, lane, number, number % 3 ? flags : flags_of_every_third);
    WAIT_UNTIL(party, party->done == 2 * STREAM && high->heard == STREAM && low->heard == STREAM);
}

static void queued(struct party *party)
{
    exchange_streams(party, 0, WEIR_AM_DELIVERED);
}

static void never_queued(struct party *party)
{
    struct weir_am *early = WEIR_ARGS(weir_am, .peer = 1 - party->rank, .flags = WEIR_AM_NOW);
    ASSERT_STATUS(weir_am_send(party->context, early, NULL), WEIR_AGAIN); /* Not connected yet. */
    exchange_streams(party, WEIR_AM_NOW, WEIR_AM_NOW | WEIR_AM_DELIVERED);
}

static void check_may_not_wait(struct weir_context *context)
{
    struct weir_event event = {sizeof event};
    int peer = 1 - weir_context_rank(context);
    unsigned counter = 0;
    ASSERT_OK(weir_counter_open(context, &counter));
    ASSERT_STATUS(weir_context_progress(context), WEIR_ERR_IN_HANDLER);
    ASSERT_STATUS(weir_context_wait(context, 0), WEIR_ERR_IN_HANDLER);
    ASSERT_STATUS(weir_queue_wait(context, NULL, 0, 0, &event), WEIR_ERR_IN_HANDLER);
    ASSERT_STATUS(weir_counter_wait(context, counter, 1, 0), WEIR_ERR_IN_HANDLER);
    ASSERT_STATUS(weir_tag_send(context, peer, 0, NULL, 0), WEIR_ERR_IN_HANDLER);
    ASSERT_STATUS(weir_tag_receive(context, peer, 0, NULL, 0, NULL), WEIR_ERR_IN_HANDLER);
    ASSERT_STATUS(weir_context_close(context), WEIR_ERR_IN_HANDLER);
    weir_context_free(context); /* Does nothing here. */
}

static void stroke_done(struct weir_context *context, void *party, enum weir_status status)
{
    check_may_not_wait(context);
    party_done(context, party, status);
}

static void strike(struct party *party)
{
    unsigned number = party->heard[party->rank]++;
    ASSERT_OK(weir_am_send(party->context,
                           WEIR_ARGS(weir_am, .peer = 1 - party->rank, .length = 24,
                                     .data = party_payload(party, 24, number), .done = stroke_done,
                                     .user = party),
                           NULL));
}

static void return_stroke(struct weir_context *context, void *user, int peer, const void *data,
                          size_t length)
{
    struct party *party = user;
    g_assert_cmpuint(length, ==, 24);
    payload_check(data, length, party->heard[peer]++);
    check_may_not_wait(context);
    if (party->heard[party->rank] < RALLY)
        strike(party);
}

static void posting_from_handlers(struct party *party)
{
    ASSERT_OK(weir_am_register(party->context, 0, return_stroke, party));
    if (party->rank == 0)
        strike(party);
    WAIT_UNTIL(party, party->done == RALLY && party->heard[1 - party->rank] == RALLY);
}

static void used_a_ring(const struct census *census)
{
    g_assert_cmpuint(census->paths[WEIR_PATH_RING], >, 0);
    g_assert_cmpuint(census->types[WEIR_MESSAGE_ACTIVE], ==, 2 * RALLY);
}

const struct trial conformance_active[] = {
    {"active/queued", queued, 2, "credits=3 ring_threshold=2 ring_slots=4"},
    {"active/never-queued", never_queued, 2, "credits=2 ring_threshold=2 ring_slots=2"},
    {"active/posting-from-handlers", posting_from_handlers, 2, "ring_threshold=4", used_a_ring},
    {NULL},
};
