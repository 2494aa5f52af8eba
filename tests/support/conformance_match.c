/* The rules of matching, and the events that tell of them. The last rank is the target. Each
 * chapter starts and ends with empty lists and queues, so that one job can run several. */
#include "support/conformance.h"

enum {
    LONG = 70001,
    TARGET = 1
};

/* The header data names the payload. Waits until the buffer is free. */
static void put(struct party *party, struct weir_match *put)
{
    put->peer = party->ranks - 1;
    put->buffer = party_payload(party, put->length, put->header_data);
    party_expect(party, WEIR_EVENT_SEND, party_put(party, put));
}

static uint64_t append(struct party *party, struct weir_match *entry)
{
    entry->buffer = party_buffer(party, entry->length + 1);
    return party_append(party, entry);
}

static struct weir_event expect_payload(struct party *party, enum weir_event_type type,
                                        uint64_t entry, uint64_t pattern, size_t length)
{
    struct weir_event event = party_expect(party, type, entry);
    g_assert_cmpuint(event.header_data, ==, pattern);
    g_assert_cmpuint(event.length, ==, length);
    payload_check(event.start, length, pattern);
    return event;
}

static void end_chapter(struct party *party)
{
    party_meet(party);
    party_expect_nothing(party);
    party_meet(party);
}

/* One put, with an ACK, into an entry that comes before or after it. */
static void put_once(struct party *party, size_t length, size_t room, bool expected)
{
    struct weir_match *ours = MATCH(.peer = 1 - party->rank, .match_bits = 5, .user = party);
    size_t landed = MIN(length, room);
    uint64_t id = 0;
    for (int turn = 0; turn < 2; turn++) {
        if (party->rank == TARGET && expected == (turn == 0)) {
            ours->length = room;
            id = append(party, ours);
        } else if (party->rank != TARGET && expected == (turn == 1)) {
            id = party_put(party, MATCH(.peer = TARGET, .flags = WEIR_MATCH_ACK, .match_bits = 5,
                                        .buffer = party_payload(party, length, room),
                                        .length = length, .header_data = room, .user = party));
        }
        if (turn == 0)
            party_meet(party);
    }
    struct weir_event event;
    if (party->rank == TARGET) {
        event = expect_payload(party, expected ? WEIR_EVENT_PUT : WEIR_EVENT_PUT_OVERFLOW, id, room,
                               landed);
        g_assert_true(event.start == ours->buffer);
        payload_check_untouched((uint8_t *)ours->buffer + landed, room + 1 - landed);
    } else {
        party_expect(party, WEIR_EVENT_SEND, id);
        event = party_expect(party, WEIR_EVENT_ACK, id);
        bool kept_whole = !expected && length <= weir_lane_limit(party->context, WEIR_LANE_HIGH);
        g_assert_cmpuint(event.length, ==, kept_whole ? length : landed);
    }
    g_assert_cmpuint(event.requested, ==, length);
    g_assert_cmpuint(event.match_bits, ==, 5);
    g_assert_cmpint(event.peer, ==, 1 - party->rank);
    g_assert_true(event.user == party);
}

/* One get, from an entry that may hold less than it asks for. */
static void get_once(struct party *party, size_t length, size_t held)
{
    if (party->rank == TARGET) {
        uint64_t entry = party_append(party, MATCH(.flags = WEIR_MATCH_SERVE_GETS, .length = held,
                                                   .buffer = party_payload(party, held, length)));
        party_meet(party);
        g_assert_cmpuint(party_expect(party, WEIR_EVENT_GET, entry).length, ==, MIN(length, held));
        return;
    }
    party_meet(party);
    uint8_t *buffer = party_buffer(party, length + 1);
    uint64_t get = party_get(party, MATCH(.peer = TARGET, .buffer = buffer, .length = length));
    struct weir_event event = party_expect(party, WEIR_EVENT_REPLY, get);
    g_assert_cmpuint(event.length, ==, MIN(length, held));
    g_assert_cmpuint(event.requested, ==, length);
    payload_check(buffer, event.length, length);
    payload_check_untouched(buffer + event.length, length + 1 - event.length);
}

static void sizes(struct party *party)
{
    size_t eager = weir_lane_limit(party->context, WEIR_LANE_HIGH);
    const size_t pairs[][2] = {{0, 0},        {1, 9},   {eager, eager}, {eager + 1, eager + 9},
                               {100, 40},     {100, 0}, {LONG, LONG},   {LONG, 5000},
                               {eager + 1, 0}};
    size_t used = party->used;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++, party->used = used) {
        put_once(party, pairs[i][0], pairs[i][1], true);
        put_once(party, pairs[i][0], pairs[i][1], false);
        get_once(party, pairs[i][0], pairs[i][1]);
    }
    end_chapter(party);
}

static void went_by_read(const struct census *census)
{
    g_assert_cmpuint(census->paths[WEIR_PATH_READ], >, 0);
    g_assert_cmpuint(census->types[WEIR_MESSAGE_FRAGMENT], ==, 0);
}

static void sizes_unpinned(struct party *party)
{
    party_meet(party);
    conformance_use_up_pins(party);
    sizes(party);
}

static void went_by_fragments(const struct census *census)
{
    g_assert_cmpuint(census->types[WEIR_MESSAGE_PULL], >=, 3);
    g_assert_cmpuint(census->types[WEIR_MESSAGE_FRAGMENT], >, census->types[WEIR_MESSAGE_PULL]);
}

static void bits_and_sources(struct party *party)
{
    uint64_t entries[4] = {0};
    if (party->rank == 2) {
        entries[0] = append(party, MATCH(.peer = 1, .length = 8, .match_bits = 0x1f));
        entries[1] = append(party, MATCH(.peer = 0, .length = 8, .match_bits = 0x2f));
        entries[2] = append(party, MATCH(.peer = WEIR_ANY_PEER, .length = 8, .match_bits = 0x13,
                                         .ignore_bits = 0xf));
        entries[3] =
            append(party, MATCH(.peer = WEIR_ANY_PEER, .length = 8, .ignore_bits = UINT64_MAX));
    }
    party_meet(party);
    for (uint64_t i = 0; party->rank == 0 && i < 3; i++)
        put(party, MATCH(.length = 8, .match_bits = i < 2 ? 0x1f : 0x2f, .header_data = i));
    party_meet(party);
    if (party->rank == 2) {
        g_assert_cmpuint(expect_payload(party, WEIR_EVENT_PUT, entries[2], 0, 8).match_bits, ==,
                         0x1f);
        expect_payload(party, WEIR_EVENT_PUT, entries[3], 1, 8);
        expect_payload(party, WEIR_EVENT_PUT, entries[1], 2, 8);
    }
    party_meet(party);
    if (party->rank == 1)
        put(party, MATCH(.length = 8, .match_bits = 0x1f, .header_data = 3));
    if (party->rank == 2)
        g_assert_cmpint(expect_payload(party, WEIR_EVENT_PUT, entries[0], 3, 8).peer, ==, 1);
    end_chapter(party);
}

/* One persistent entry serves puts and gets, at the offsets that they give. */
static void persistent(struct party *party)
{
    unsigned flags = WEIR_MATCH_PERSISTENT | WEIR_MATCH_SERVE_GETS | WEIR_MATCH_SERVE_PUTS;
    struct weir_match *entry = MATCH(.flags = flags | WEIR_MATCH_NO_TRUNCATE, .length = 100);
    uint64_t strict = party->rank == 2 ? append(party, entry) : 0;
    uint64_t lenient = party->rank == 2 ? append(party, MATCH(.length = 100)) : 0;
    party_meet(party);
    if (party->rank == 0) {
        void *back = party_buffer(party, 30);
        put(party, MATCH(.length = 30, .offset = 70, .header_data = 1));
        put(party, MATCH(.length = 30, .offset = 71, .header_data = 2));
        put(party, MATCH(.length = 30, .offset = 10, .header_data = 3));
        party_expect(
            party, WEIR_EVENT_REPLY,
            party_get(party, MATCH(.peer = 2, .buffer = back, .length = 30, .offset = 70)));
        payload_check(back, 30, 1);
    } else if (party->rank == 2) {
        g_assert_true(expect_payload(party, WEIR_EVENT_PUT, strict, 1, 30).start ==
                      (uint8_t *)entry->buffer + 70);
        expect_payload(party, WEIR_EVENT_PUT, lenient, 2, 29);
        expect_payload(party, WEIR_EVENT_PUT, strict, 3, 30);
        party_expect(party, WEIR_EVENT_GET, strict);
        ASSERT_OK(weir_match_unlink(party->context, strict));
        ASSERT_STATUS(weir_match_unlink(party->context, strict), WEIR_ERR_NO_MATCH);
        ASSERT_STATUS(weir_match_unlink(party->context, lenient), WEIR_ERR_NO_MATCH);
    }
    end_chapter(party);
}

static void locally_managed(struct party *party)
{
    struct weir_match *entry = MATCH(.flags = WEIR_MATCH_MANAGE_LOCAL | WEIR_MATCH_LIFE_EVENTS,
                                     .length = 100, .min_free = 20);
    uint64_t id = party->rank == 2 ? append(party, entry) : 0;
    party_meet(party);
    for (uint64_t i = 0; party->rank == 0 && i < 4; i++)
        put(party, MATCH(.length = 40, .offset = i < 3 ? 7 : 0, .header_data = i));
    party_meet(party);
    if (party->rank == 2) {
        party_expect(party, WEIR_EVENT_LINK, id);
        for (uint64_t i = 0; i < 3; i++) /* Exactly min_free is left after two. */
            g_assert_true(expect_payload(party, WEIR_EVENT_PUT, id, i, i < 2 ? 40 : 20).start ==
                          (uint8_t *)entry->buffer + 40 * i);
        party_expect(party, WEIR_EVENT_AUTO_UNLINK, id);
        expect_payload(party, WEIR_EVENT_PUT_OVERFLOW, append(party, MATCH(.length = 40)), 3, 40);
    }
    end_chapter(party);
}

static void empty_block(struct party *party, uint64_t block, uint64_t first)
{
    party_expect(party, WEIR_EVENT_LINK, block);
    expect_payload(party, WEIR_EVENT_PUT, block, first, 40);
    expect_payload(party, WEIR_EVENT_PUT, block, first + 1, 40);
    party_expect(party, WEIR_EVENT_AUTO_UNLINK, block);
    ASSERT_STATUS(weir_match_unlink(party->context, block), WEIR_AGAIN);
    for (uint64_t i = first + 2; i-- > first;)
        expect_payload(party, WEIR_EVENT_PUT_OVERFLOW,
                       append(party, MATCH(.length = 64, .match_bits = i)), i, 40);
    party_expect(party, WEIR_EVENT_AUTO_FREE, block);
}

static void overflow_block(struct party *party)
{
    struct weir_match *entry =
        MATCH(.peer = WEIR_ANY_PEER, .length = 100, .min_free = 40, .ignore_bits = UINT64_MAX,
              .flags = WEIR_MATCH_OVERFLOW | WEIR_MATCH_REARM | WEIR_MATCH_LIFE_EVENTS);
    uint64_t block = party->rank == 2 ? append(party, entry) : 0;
    for (uint64_t first = 0; first < 4; first += 2) {
        party_meet(party);
        for (uint64_t i = first; party->rank == 0 && i < first + 2; i++)
            put(party, MATCH(.length = 40, .match_bits = i, .header_data = i));
        party_meet(party);
        if (party->rank == 2)
            empty_block(party, block, first);
    }
    if (party->rank == 2) {
        party_expect(party, WEIR_EVENT_LINK, block);
        ASSERT_OK(weir_match_unlink(party->context, block));
    }
    end_chapter(party);
}

/* The blocking calls take their own events and leave the rest. */
static void tags(struct party *party)
{
    uint8_t *buffer = party_payload(party, LONG, party->rank);
    struct weir_event event = {sizeof event};
    if (party->rank == 0) {
        uint64_t other = party_put(party, MATCH(.peer = 2, .match_bits = 8));
        ASSERT_OK(weir_tag_send(party->context, 2, 9, buffer, LONG));
        party_expect(party, WEIR_EVENT_SEND, other);
    } else if (party->rank == 2) {
        ASSERT_OK(weir_tag_receive(party->context, WEIR_ANY_PEER, 9, buffer, LONG, NULL));
        payload_check(buffer, LONG, 0);
        ASSERT_OK(weir_tag_receive(party->context, 0, WEIR_ANY_TAG, buffer, LONG, &event));
        g_assert_cmpuint(event.match_bits, ==, 8);
        g_assert_cmpuint(event.length, ==, 0);
    }
    end_chapter(party);
}

static void rules(struct party *party)
{
    bits_and_sources(party);
    persistent(party);
    locally_managed(party);
    overflow_block(party);
    tags(party);
}

const struct trial conformance_match[] = {
    {"match/by-read", sizes, 2, NULL, went_by_read},
    {"match/by-fragments", sizes_unpinned, 2, CONFORMANCE_FEW_PINS, went_by_fragments},
    {"match/rules", rules, 3},
    {NULL},
};
