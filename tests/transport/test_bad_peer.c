/* Rank 1 breaks each rule of the wire in turn. That fails rank 0's endpoint for it, by name, and
 * rank 0 goes on talking to rank 2. */
#include "base/bytes.h"
#include "match/envelope.h"
#include "support/script.h"
#include "support/story.h"
#include "transport/memory.h"

static void connect_three(const char *settings)
{
    script_open(3, settings);
    script_connect(0, 1);
    script_connect(0, 2);
    cast[1].asleep = true;
    story_skip();
}

static void expect_rank_2_goes_on(void)
{
    unsigned before = cast[0].heard + cast[2].heard;
    script_send(0, 2, 40, 8);
    script_send(2, 0, 40, 8);
    script_settle();
    EXPECT_EQUAL(cast[0].heard + cast[2].heard, before + 80);
    EXPECT_EQUAL(cast[2].failures, 0);
}

static void expect_rejection(const char *reason)
{
    script_settle();
    EXPECT("0 fails 1: %s: *%s", strstr(reason, "no handler") ? "no-match" : "protocol", reason);
    EXPECT_STATE(0, 1, "failed");
    expect_rank_2_goes_on();
    EXPECT_EQUAL(cast[0].failures, 1);
    script_close();
}

static void forge(struct weir_header header, const void *body, size_t length)
{
    script_forge(1, 0, HIGH, header, body, length);
}

static void test_bad_headers(void)
{
    static const struct {
        struct weir_header header;
        size_t length;
        const char *reason;
    } cases[] = {
        {{WEIR_MESSAGE_NONE}, 0, "has an unknown type"},
        {{WEIR_MESSAGE_COUNT}, 0, "has an unknown type"},
        {{WEIR_MESSAGE_ACTIVE, .head_length = 9}, 8, "has a head that is too long"},
        {{WEIR_MESSAGE_ACTIVE, .head_length = 65}, 80, "has a head that is too long"},
        {{WEIR_MESSAGE_ACTIVE, .number = 1}, 0, "is out of sequence"},
        {{WEIR_MESSAGE_ACTIVE, .number = UINT32_MAX}, 0, "is out of sequence"},
        {{WEIR_MESSAGE_ACTIVE, .tag = 99}, 0, "has a tag for which no handler is registered"},
        {{WEIR_MESSAGE_CREDIT, .returns = {1, 0, 0}}, 0, "returns more than was spent"},
        {{WEIR_MESSAGE_CREDIT, .returns = {0, 1, 0}}, 0, "returns more than was spent"},
        {{WEIR_MESSAGE_CREDIT, .returns = {0, 0, 1}}, 0, "returns more than was spent"},
        {{WEIR_MESSAGE_ATOMIC, .head_length = 24}, 32, "is not a whole request"},
        {{WEIR_MESSAGE_ATOMIC, .head_length = 16}, 32, "is not a whole request"},
        {{WEIR_MESSAGE_ATOMIC_REPLY}, 8, "answers no atomic"},
        {{WEIR_MESSAGE_RING_OFFER, .head_length = 16}, 16, "is not a first, whole offer"},
        {{WEIR_MESSAGE_EAGER, .head_length = 64}, 64, "has the wrong length for its type"},
        {{WEIR_MESSAGE_GET, .head_length = 64}, 65, "has the wrong length for its type"},
        {{WEIR_MESSAGE_FRAGMENT, .head_length = 40}, 48, "is on the wrong lane"},
    };
    for (size_t i = 0; i < 2 * WEIR_LEN(cases); i++) {
        connect_three(i % 2 ? "srq=on" : "");
        forge(cases[i / 2].header, NULL, cases[i / 2].length);
        expect_rejection(cases[i / 2].reason);
    }
}

static void test_bytes_that_are_no_header(void)
{
    const uint8_t bytes[WEIR_HEADER_BYTES] = {WEIR_WIRE_VERSION + 1, WEIR_MESSAGE_ACTIVE};
    for (size_t length = 0; length <= sizeof bytes; length += 8) {
        connect_three("");
        script_forge_bytes(1, 0, LOW, bytes, length);
        expect_rejection(length < sizeof bytes ? "shorter than a header" : "another wire version");
    }
}

/* The buffer has room for a head too, but a handler may rely on weir_lane_limit(). */
static void test_a_payload_above_the_lane_limit(void)
{
    connect_three("eager_limit=100");
    forge((struct weir_header){WEIR_MESSAGE_ACTIVE}, NULL, 101);
    expect_rejection("is above the lane's limit");
}

static void test_spending_what_it_does_not_have(void)
{
    for (int credit_messages = 0; credit_messages < 2; credit_messages++) {
        connect_three("credits=2 credit_reserve=2");
        for (int i = 0; i < 3; i++)
            forge((struct weir_header){credit_messages ? WEIR_MESSAGE_CREDIT : WEIR_MESSAGE_ACTIVE},
                  NULL, 0);
        expect_rejection("was sent with nothing to pay for it");
    }
}

static void test_only_what_came_before_the_fault_is_delivered(void)
{
    connect_three("");
    forge((struct weir_header){WEIR_MESSAGE_ACTIVE}, NULL, 0);
    forge((struct weir_header){WEIR_MESSAGE_ACTIVE, .tag = 99}, NULL, 0);
    forge((struct weir_header){WEIR_MESSAGE_ACTIVE}, NULL, 0);
    script_settle();
    EXPECT_EQUAL(cast[0].heard, 1);
    expect_rejection("no handler is registered");
}

static void test_sending_too_early_or_too_late(void)
{
    script_open(3, "");
    cast[1].loses = 1U << WEIR_GREETING_CONFIRM;
    script_connect(1, 0);
    forge((struct weir_header){WEIR_MESSAGE_ACTIVE}, NULL, 0);
    expect_rejection("came before the handshake allowed it");

    connect_three("");
    forge((struct weir_header){WEIR_MESSAGE_FIN}, NULL, 0);
    forge((struct weir_header){WEIR_MESSAGE_ACTIVE}, NULL, 0);
    expect_rejection("follows a FIN");
}

/* With a ring, a SEND that is early may be waiting for a write. These wait for none, in buffers
 * that rank 2 needs. */
static void test_a_gap_that_no_write_fills(void)
{
    connect_three("ring_threshold=1 srq=on srq_buffers=4 srq_low=4");
    script_send(1, 0, 1, 8);
    script_settle();
    for (int i = 0; i < 4; i++)
        forge((struct weir_header){WEIR_MESSAGE_ACTIVE, .number = 1}, NULL, 0);
    expect_rejection("is out of sequence");
}

static void offer_ring(enum weir_lane lane, uint32_t slots, uint32_t slot_bytes)
{
    uint8_t offer[24] = {0}, *at = offer + 16;
    weir_put(&at, slots, 4);
    weir_put(&at, slot_bytes, 4);
    script_forge(1, 0, lane, (struct weir_header){WEIR_MESSAGE_RING_OFFER, 0, sizeof offer}, offer,
                 sizeof offer);
}

static void test_bad_ring_offers(void)
{
    static const uint32_t impossible[][2] = {{0, 512}, {65536, 512}, {4, 511}};
    for (size_t i = 0; i < WEIR_LEN(impossible); i++) {
        connect_three("");
        offer_ring(HIGH, impossible[i][0], impossible[i][1]);
        expect_rejection("offers an impossible ring");
    }
    for (int lane = 0; lane < WEIR_LANES; lane++) {
        connect_three("");
        offer_ring(HIGH, 4, 512);
        offer_ring(lane, 4, 512);
        expect_rejection("is not a first, whole offer");
    }
}

static void test_a_ring_that_is_not_there(void)
{
    connect_three("");
    offer_ring(HIGH, 4, 512);
    script_settle();
    script_send(0, 1, 1, 8);
    script_settle();
    EXPECT("0 fails 1: access: a ring on the high lane failed*");
    expect_rank_2_goes_on();
    script_close();
}

static void ask_for_atomic(uint32_t path, uint32_t handle, uint64_t offset, uint64_t key)
{
    uint8_t request[40] = {0}, *at = request;
    weir_put(&at, path, 4);
    weir_put(&at, handle, 4);
    weir_put(&at, offset, 8);
    weir_put(&at, key, 8);
    weir_put(&at, 1, 8);
    script_forge(1, 0, LOW, (struct weir_header){WEIR_MESSAGE_ATOMIC, 0, 24}, request,
                 sizeof request);
}

static void test_bad_atomic_requests(void)
{
    connect_three("");
    ask_for_atomic(WEIR_PATH_WRITE, 0, 0, 0);
    expect_rejection("asks for no known atomic");

    connect_three("credits=2 send_slots=1");
    cast[0].wire_held = true;
    script_send(0, 1, 1, 8);
    ask_for_atomic(WEIR_PATH_FETCH_ADD, 0, 0, 0);
    ask_for_atomic(WEIR_PATH_FETCH_ADD, 0, 0, 0);
    script_settle();
    cast[0].wire_held = false;
    expect_rejection("came before the last atomic was answered");
}

/* These may be honest mistakes, such as a key that has been deregistered, and are only refused. */
static void test_atomics_cannot_reach_outside_their_region(void)
{
    uint64_t words[3] = {0};
    struct weir_key key;
    connect_three("");
    weir_memory_register(cast[0].context, words, 2 * sizeof *words, 0, &key);
    struct weir_key_fields good = weir_key_read(&key);
    const uint64_t tries[][4] = {{good.handle + 1, 0, good.remote.key, WEIR_ERR_ACCESS},
                                 {good.handle, 0, good.remote.key + 1, WEIR_ERR_ACCESS},
                                 {good.handle, 4, good.remote.key, WEIR_ERR_ACCESS},
                                 {good.handle, 16, good.remote.key, WEIR_ERR_ACCESS},
                                 {good.handle, UINT64_MAX - 7, good.remote.key, WEIR_ERR_ACCESS},
                                 {good.handle, 8, good.remote.key, WEIR_OK}};
    for (size_t i = 0; i < WEIR_LEN(tries); i++) {
        ask_for_atomic(WEIR_PATH_FETCH_ADD, tries[i][0], tries[i][1], tries[i][2]);
        script_settle();
        const uint8_t *answer = g_bytes_get_data(cast[0].posted[WEIR_MESSAGE_ATOMIC_REPLY], NULL);
        EXPECT_EQUAL(answer[2], tries[i][3]);
    }
    g_assert_cmpmem(words, sizeof words, ((uint64_t[]){0, 1, 0}), sizeof words);
    script_close();
}

static void test_bad_envelopes(void)
{
    static const struct {
        struct weir_envelope envelope;
        const char *reason;
    } cases[] = {
        {{WEIR_MESSAGE_EAGER, .number = 1}, "is out of turn"},
        {{WEIR_MESSAGE_RENDEZVOUS, .number = 7}, "is out of turn"},
        {{WEIR_MESSAGE_GET, .number = UINT32_MAX}, "is out of turn"},
        {{WEIR_MESSAGE_ACCEPT, .accepted = 1}, "accepts what was not sent"},
        {{WEIR_MESSAGE_REFUSE}, "refuses what was not sent"},
        {{WEIR_MESSAGE_RESUME}, "follows no refusal"},
        {{WEIR_MESSAGE_REPLY}, "answers nothing that is waiting for it"},
        {{WEIR_MESSAGE_OFFER}, "answers nothing that is waiting for it"},
        {{WEIR_MESSAGE_MISS}, "answers nothing that is waiting for it"},
        {{WEIR_MESSAGE_PULL}, "answers nothing that is waiting for it"},
        {{WEIR_MESSAGE_FRAGMENT}, "answers nothing that is waiting for it"},
        {{WEIR_MESSAGE_DONE}, "answers nothing that is waiting for it"},
    };
    for (size_t i = 0; i < WEIR_LEN(cases); i++) {
        struct weir_send send;
        weir_envelope_seal(&cases[i].envelope, NULL, &send);
        connect_three("");
        script_forge(1, 0, send.type == WEIR_MESSAGE_FRAGMENT ? LOW : HIGH,
                     (struct weir_header){send.type, 0, send.head_length}, send.head,
                     send.head_length);
        expect_rejection(cases[i].reason);
    }
}

static void claim_five_more(uint8_t *bytes, uint32_t length)
{
    if (length == WEIR_GREETING_BYTES && bytes[1] == WEIR_GREETING_DRAINED)
        bytes[24] += 5;
}

static void test_a_false_farewell(void)
{
    connect_three("");
    cast[1].asleep = false;
    cast[1].tamper = claim_five_more;
    weir_match_put(cast[0].context, WEIR_ARGS(weir_match, .peer = 1), NULL);
    script_hang_up(0, 1);
    expect_rejection("farewell accepts what was not sent");
}

/* The out-of-band channel may lose anything, so a greeting that makes no sense counts as lost. */
static void test_bad_greetings_are_ignored_with_a_warning(void)
{
    static const uint8_t spoilt[][2] = {{0, WEIR_WIRE_VERSION + 1},
                                        {1, WEIR_GREETING_NONE},
                                        {1, WEIR_GREETING_COUNT},
                                        {5, 0}, /* Read depth. */
                                        {6, WEIR_MAX_PORTS + 1},
                                        {7, 1},   /* The port in use. */
                                        {8, 2},   /* From. */
                                        {12, 2}}; /* To. */
    connect_three("");
    const struct weir_oob_input good = cast[1].greeted[WEIR_GREETING_REPLY];
    for (size_t i = 0; i < WEIR_LEN(spoilt); i++) {
        struct weir_oob_input bad = good;
        bad.bytes[spoilt[i][0]] = spoilt[i][1];
        script_deliver(0, &bad);
    }
    for (struct weir_oob_input cut = good; cut.length--;)
        script_deliver(0, &cut);
    script_deliver(0, &(struct weir_oob_input){WEIR_OOB_MESSAGE, 0});
    script_deliver(0, &(struct weir_oob_input){WEIR_OOB_REFUSED, WEIR_NO_PEER, 9, "wrong key"});
    script_settle();
    EXPECT_COUNT(WEIR_LEN(spoilt) + good.length, "0 warns: ignored a malformed*from rank 1");
    EXPECT("0 warns: ignored an out-of-band message: rank 0 cannot be its own peer");
    EXPECT("0 notes: refused on the out-of-band port: wrong key");
    EXPECT_STATE(0, 1, "connected");
    expect_rank_2_goes_on();
    script_close();
}

/* Random damage to valid traffic of every kind. */

static GRand *dice;
static unsigned mutations;

static void mutate(uint8_t *bytes, uint32_t length)
{
    static const int reach[] = {WEIR_HEADER_BYTES, 40, WEIR_OVERHEAD_BYTES};
    if (g_rand_int_range(dice, 0, 10))
        return;
    int span = reach[g_rand_int_range(dice, 0, WEIR_LEN(reach))];
    uint8_t *byte = &bytes[g_rand_int_range(dice, 1, MIN((int)length, span))];
    *byte = g_rand_boolean(dice) ? *byte + g_rand_int_range(dice, -2, 3) : (int)g_rand_int(dice);
    mutations++;
}

static void act_at_random(int rank, const struct weir_key *key)
{
    static uint64_t buffers[2][256];
    struct weir_context *context = cast[rank].context;
    int peer = 1 - rank;
    struct weir_match *match = WEIR_ARGS(weir_match, .peer = peer, .buffer = buffers[rank],
                                         .length = g_rand_boolean(dice) ? 40 : sizeof *buffers);
    switch (g_rand_int_range(dice, 0, 10)) {
    case 0:
        match->flags = WEIR_MATCH_ACK;
        /* fall through */
    case 1:
        weir_match_put(context, match, NULL);
        break;
    case 2:
        weir_match_get(context, match, NULL);
        break;
    case 3:
    case 4:
        match->flags = WEIR_MATCH_SERVE_GETS | WEIR_MATCH_SERVE_PUTS;
        weir_match_append(context, match, NULL);
        break;
    case 5:
        weir_rma_fetch_add(
            context, WEIR_ARGS(weir_rma, .peer = peer, .key = key, .local = buffers[rank]), NULL);
        break;
    case 6:
        script_send_on(rank, peer, g_rand_int_range(dice, 0, WEIR_LANES), 8, 0);
        break;
    case 7:
        cast[rank].refuse[WEIR_NIC_REGISTER] = rank;
        break;
    case 8:
        weir_endpoint_connect(context, peer);
        break;
    default:
        if (!g_rand_int_range(dice, 0, 3))
            script_hang_up(rank, peer);
    }
}

static void test_random_mutations(void)
{
    unsigned rejections = 0;
    for (guint32 seed = 1; seed <= (g_test_thorough() ? 500 : 20); seed++) {
        uint64_t words[2];
        struct weir_key keys[2];
        g_test_message("seed %u", seed);
        dice = g_rand_new_with_seed(seed);
        connect_three(seed % 2 ? "credits=3 ring_threshold=2 eager_limit=256 overflow_bytes=300"
                               : "srq=on credits=2 eager_limit=256 fragment_bytes=512");
        cast[1].asleep = false;
        cast[1].tamper = mutate;
        for (int rank = 0; rank < 2; rank++)
            weir_memory_register(cast[rank].context, &words[rank], sizeof *words, 0,
                                 &keys[1 - rank]);
        for (int step = 0; step < 300; step++) {
            act_at_random(step % 2, &keys[step % 2]);
            if (!g_rand_int_range(dice, 0, 4))
                script_pass(20 * WEIR_MS);
        }
        script_settle();
        rejections += story_count("0 fails 1: protocol*");
        expect_rank_2_goes_on();
        script_close();
        g_rand_free(dice);
    }
    g_test_message("%u mutations, %u rejections", mutations, rejections);
    g_assert_cmpuint(rejections, >, 20);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/bad_peer/bad-headers", test_bad_headers);
    g_test_add_func("/bad_peer/bytes-that-are-no-header", test_bytes_that_are_no_header);
    g_test_add_func("/bad_peer/a-payload-above-the-lane-limit",
                    test_a_payload_above_the_lane_limit);
    g_test_add_func("/bad_peer/spending-what-it-does-not-have",
                    test_spending_what_it_does_not_have);
    g_test_add_func("/bad_peer/only-what-came-before-the-fault-is-delivered",
                    test_only_what_came_before_the_fault_is_delivered);
    g_test_add_func("/bad_peer/sending-too-early-or-too-late", test_sending_too_early_or_too_late);
    g_test_add_func("/bad_peer/a-gap-that-no-write-fills", test_a_gap_that_no_write_fills);
    g_test_add_func("/bad_peer/bad-ring-offers", test_bad_ring_offers);
    g_test_add_func("/bad_peer/a-ring-that-is-not-there", test_a_ring_that_is_not_there);
    g_test_add_func("/bad_peer/bad-atomic-requests", test_bad_atomic_requests);
    g_test_add_func("/bad_peer/atomics-cannot-reach-outside-their-region",
                    test_atomics_cannot_reach_outside_their_region);
    g_test_add_func("/bad_peer/bad-envelopes", test_bad_envelopes);
    g_test_add_func("/bad_peer/a-false-farewell", test_a_false_farewell);
    g_test_add_func("/bad_peer/bad-greetings-are-ignored-with-a-warning",
                    test_bad_greetings_are_ignored_with_a_warning);
    g_test_add_func("/bad_peer/random-mutations", test_random_mutations);
    return g_test_run();
}
