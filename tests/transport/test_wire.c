/* Golden bytes. Two Weirs of one wire version must understand each other, so a change that breaks
 * one of these needs a new WEIR_WIRE_VERSION. A space ends a field; "00*n" is n zeroes. */
#include "match/envelope.h"
#include "seam/ring_frame.h"
#include "support/script.h"
#include "support/story.h"

static void expect_bytes(const uint8_t *bytes, size_t length, const char *golden)
{
    g_autoptr(GString) actual = g_string_new(NULL), expected = g_string_new(NULL);
    g_auto(GStrv) fields = g_strsplit(golden, " ", -1);
    for (char **field = fields; *field; field++) {
        bool zeroes = g_str_has_prefix(*field, "00*");
        for (guint64 n = zeroes ? g_ascii_strtoull(*field + 3, NULL, 10) : 1; n; n--)
            g_string_append(expected, zeroes ? "00" : *field);
    }
    for (size_t i = 0; i < length; i++)
        g_string_append_printf(actual, "%02x", bytes[i]);
    g_assert_cmpstr(actual->str, ==, expected->str);
}

static void expect_posted(int rank, enum weir_message type, const char *golden)
{
    GBytes *posted = cast[rank].posted[type];
    expect_bytes(g_bytes_get_data(posted, NULL), g_bytes_get_size(posted), golden);
}

static void test_header(void)
{
    uint8_t bytes[WEIR_HEADER_BYTES];
    struct weir_header header = {
        WEIR_MESSAGE_ACTIVE, 0x7a, 0, 0x04030201, {0x0605, 0x0807, 0x0a09}};
    for (int round_trips = 0; round_trips < 2; round_trips++) {
        weir_header_encode(&header, bytes);
        expect_bytes(bytes, sizeof bytes, "01 04 7a 00 01020304 0506 0708 090a 0000");
        g_assert_null(weir_header_decode(&header, bytes, sizeof bytes));
    }
}

static void test_greeting(void)
{
    uint8_t bytes[WEIR_GREETING_BYTES];
    struct weir_greeting greeting = {
        .type = WEIR_GREETING_ABORT,
        .status = WEIR_ERR_TIMEOUT,
        .lost = true,
        .read_depth = 4,
        .ports = 3,
        .port = 2,
        .from = 0x11,
        .to = 0x12,
        .epoch = 0x13,
        .newest = 0x14,
        .farewell = 0x15,
        .incarnation = 0x2827262524232221,
        .terms = {0x31, 0x32, 0x33, 0x34, 0x35},
        .subnets = {0x41, 0x42, 0x43},
        .qps = {{{0x51}}, {{0x52}}},
    };
    for (int round_trips = 0; round_trips < 2; round_trips++) {
        weir_greeting_encode(&greeting, bytes);
        expect_bytes(bytes, sizeof bytes,
                     "01 06 0b 01 00 04 03 02 11000000 12000000 13000000 14000000 15000000 "
                     "2122232425262728 31000000 32000000 33000000 34000000 35000000 "
                     "41 00*7 42 00*7 43 00*7 00*8 51 00*47 52 00*47");
        EXPECT_EQUAL(weir_greeting_decode(&greeting, bytes, sizeof bytes), WEIR_OK);
    }
}

static void test_terms_are_in_order(void)
{
    script_open(2, "credits=5 credit_reserve=3 srq=on eager_limit=256 fragment_bytes=512");
    script_connect(0, 1);
    expect_bytes(cast[0].greeted[WEIR_GREETING_REQUEST].bytes + 36, 20,
                 "05000000 03000000 01000000 00010000 00020000");
    script_close();
}

static void test_ring_frame(void)
{
    _Alignas(8) uint8_t slot[32] = "........weir!";
    struct weir_span span = {slot, sizeof slot};
    weir_ring_frame_seal(weir_ring_frame_start(span, 5), 5, 2);
    expect_bytes(slot + 8, 24, "7765697221 00*3 802ff85a4dee0020 05000000 02000000");
    EXPECT_EQUAL(weir_ring_frame_poll(NULL, span, 2), 5);
    EXPECT_EQUAL(weir_ring_frame_poll(NULL, span, 1), 0);
    for (size_t late = 8; late < sizeof slot; late++) { /* Any byte may be the last to land. */
        slot[late] ^= 0xff;
        EXPECT_EQUAL(weir_ring_frame_poll(NULL, span, 2), late >= 13 && late < 16 ? 5 : 0);
        slot[late] ^= 0xff;
    }
}

static void test_ring_offer(void)
{
    script_open(2, "ring_threshold=1 ring_slots=5 ring_slot_bytes=256");
    script_send(0, 1, 1, 3);
    script_settle();
    expect_posted(0, WEIR_MESSAGE_ACTIVE, "01 04 00 00 00*12 000102");
    expect_posted(1, WEIR_MESSAGE_RING_OFFER,
                  "01 03 00 18 00000000 0100 0000 0000 0000 "
                  "0000010000000000 0201000000000000 05000000 00010000");
    script_close();
}

static void test_envelope(void)
{
    struct weir_envelope envelope = {WEIR_MESSAGE_RENDEZVOUS, 1, 2, 3, 4, 5, 6, 7, 8, {9, 10}};
    struct weir_send send;
    weir_envelope_seal(&envelope, NULL, &send);
    expect_bytes(send.head, send.head_length,
                 "01000000 02000000 03000000 04000000 05 00*7 06 00*7 07 00*7 "
                 "08 00*7 09 00*7 0a 00*7");
    envelope.type = WEIR_MESSAGE_EAGER;
    weir_envelope_seal(&envelope, NULL, &send);
    expect_bytes(send.head, send.head_length,
                 "01000000 02000000 03000000 04000000 05 00*7 06 00*7 07 00*7");
}

static void test_key_and_atomic(void)
{
    uint64_t words[2] = {0, 0x33}, old;
    struct weir_key key;
    script_open(2, "");
    weir_memory_register(cast[1].context, words, sizeof words, 0, &key);
    expect_bytes(key.bytes, sizeof key,
                 "0000010000000000 0001000000000000 10 00*7 00000000 01000000");
    weir_rma_compare_swap(cast[0].context,
                          WEIR_ARGS(weir_rma, .peer = 1, .key = &key, .offset = 8, .local = &old,
                                    .operand = 0x44, .compare = 0x33),
                          NULL);
    script_settle();
    expect_posted(0, WEIR_MESSAGE_ATOMIC,
                  "01 05 00 18 00*12 05000000 00000000 08 00*7 0001000000000000 44 00*7 33 00*7");
    expect_posted(1, WEIR_MESSAGE_ATOMIC_REPLY, "01 06 00 00 00*12 33 00*7");
    script_close();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/wire/header", test_header);
    g_test_add_func("/wire/greeting", test_greeting);
    g_test_add_func("/wire/terms-are-in-order", test_terms_are_in_order);
    g_test_add_func("/wire/ring-frame", test_ring_frame);
    g_test_add_func("/wire/ring-offer", test_ring_offer);
    g_test_add_func("/wire/envelope", test_envelope);
    g_test_add_func("/wire/key-and-atomic", test_key_and_atomic);
    return g_test_run();
}
