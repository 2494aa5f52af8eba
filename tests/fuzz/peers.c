#include "fuzz/peers.h"

#include <weir/match.h>
#include <weir/rma.h>

enum {
    MOST_MOVES = 100,
    MOST_TYPES = 32,
    SIZE_STEP = 9, /* The longest size is several fragments. */
};

static const char *const settings[PEERS_SETTINGS] = {
    "ring_slots=0",
    "ring_threshold=1",
    "ring_threshold=1 ring_slots=1 credits=1 send_slots=1",
    "srq=on srq_buffers=4 ring_slots=0",
    "srq=on srq_buffers=8 ring_threshold=2",
    "overflow_bytes=200 match_window=2",
    "overflow_bytes=0 event_slots=1 get_retries=1",
    "transfer_limit=128 read_depth=1 pin_limit=24KiB",
};

static struct {
    const struct peers_liar *liar;
    GPtrArray *buffers;
    struct {
        uint8_t offset, change;
    } lies[MOST_TYPES];
    uint64_t words[2];
    struct weir_key keys[2];
} play;

static void tamper(uint8_t *bytes, uint32_t length)
{
    if ((length == WEIR_GREETING_BYTES) != play.liar->greetings)
        return;
    unsigned type = bytes[1] % MOST_TYPES;
    bytes[play.lies[type].offset % length] += play.lies[type].change;
    play.lies[type].change = 0;
}

/* Each has its own allocation, so that ASan sees any byte that strays. */
static void *buffer_new(size_t length)
{
    void *buffer = g_malloc0(MAX(length, 1));
    g_ptr_array_add(play.buffers, buffer);
    return buffer;
}

static void match(enum peers_move move, int rank, unsigned kind)
{
    static const unsigned entry_flags[] = {0, WEIR_MATCH_NO_TRUNCATE, WEIR_MATCH_MANAGE_LOCAL,
                                           WEIR_MATCH_OVERFLOW | WEIR_MATCH_REARM};
    size_t length = (size_t)kind * SIZE_STEP;
    unsigned flags = move == PEERS_RECEIVE           ? entry_flags[kind % WEIR_LEN(entry_flags)]
                     : move == PEERS_SERVE           ? WEIR_MATCH_SERVE_GETS | WEIR_MATCH_PERSISTENT
                     : move == PEERS_PUT && kind % 2 ? WEIR_MATCH_ACK
                                                     : 0;
    const struct weir_match *request =
        WEIR_ARGS(weir_match, .peer = !rank, .flags = flags, .buffer = buffer_new(length),
                  .length = length, .user = GSIZE_TO_POINTER(length));
    (move == PEERS_PUT   ? weir_match_put
     : move == PEERS_GET ? weir_match_get
                         : weir_match_append)(cast[rank].context, request, NULL);
}

static void add_atomically(int rank)
{
    const struct weir_rma *rma =
        WEIR_ARGS(weir_rma, .peer = !rank, .key = &play.keys[!rank], .operand = 1,
                  .local = buffer_new(sizeof(uint64_t)), .done = script_done(rank));
    if (weir_rma_fetch_add(cast[rank].context, rma, NULL) != WEIR_OK)
        cast[rank].started--;
}

static void take_events(int rank)
{
    struct weir_event event = {sizeof event};
    while (weir_queue_poll(cast[rank].context, NULL, 0, &event) == WEIR_OK)
        if (event.status == WEIR_OK && event.type != WEIR_EVENT_PT_DISABLED)
            g_assert_cmpuint(event.length, <=, GPOINTER_TO_SIZE(event.user));
}

static void make_move(enum peers_move move, uint8_t detail, struct fuzz_input *input)
{
    int rank = detail / PEERS_RANK_1;
    unsigned kind = detail % PEERS_RANK_1;
    struct weir_context *context = cast[rank].context;
    switch (move) {
    case PEERS_SETTLE:
        script_settle();
        take_events(rank);
        break;
    case PEERS_PASS:
        script_pass(WEIR_MS << kind % 12);
        break;
    case PEERS_CONNECT:
        weir_endpoint_connect(context, !rank);
        break;
    case PEERS_CLOSE:
        if (weir_endpoint_close(context, !rank, script_done(rank), NULL) != WEIR_OK)
            cast[rank].started--;
        break;
    case PEERS_SEND:
        script_send_on(rank, !rank, kind % WEIR_LANES, kind, 0);
        break;
    case PEERS_ATOMIC:
        add_atomically(rank);
        break;
    case PEERS_HOLD:
        cast[rank].wire_held = kind & 1;
        cast[rank].asleep = kind & 2;
        cast[rank].loses = kind & 4 ? 1U << (kind >> 3) : 0;
        break;
    case PEERS_TAMPER:
        play.lies[kind % MOST_TYPES].offset = fuzz_byte(input);
        play.lies[kind % MOST_TYPES].change = fuzz_byte(input);
        break;
    case PEERS_FORGE:
        play.liar->forge(detail, input);
        break;
    default:
        match(move, rank, kind);
    }
}

static void check_bystander(void)
{
    memset(play.lies, 0, sizeof play.lies);
    for (int rank = 0; rank < 2; rank++)
        make_move(PEERS_HOLD, rank * PEERS_RANK_1, NULL);
    script_settle();
    unsigned heard = cast[2].heard;
    script_send(0, 2, 3, 8);
    script_send(2, 0, 3, 8);
    script_pass(WEIR_SECOND);
    g_assert_cmpuint(cast[2].heard, ==, heard + 3);
    g_assert_cmpuint(cast[2].succeeded, ==, 3);
    g_assert_cmpuint(cast[2].failures, ==, 0);
}

void peers_play(const struct peers_liar *liar, struct fuzz_input input)
{
    g_autofree char *text = g_strdup_printf(
        "credits=3 ring_slots=2 eager_limit=64 fragment_bytes=256 ring_slot_bytes=256 "
        "pool_bytes=4KiB connect_timeout=3s trace_tail=4KiB trace=%s %s",
        fuzz_thorough ? "full" : "off", settings[fuzz_byte(&input) % PEERS_SETTINGS]);
    g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(g_free);
    memset(&play, 0, sizeof play);
    play.liar = liar;
    play.buffers = buffers;
    script_open(3, text);
    script_connect(0, 2);
    cast[1].tamper = tamper;
    for (int rank = 0; rank < 2; rank++)
        g_assert_cmpint(weir_memory_register(cast[rank].context, &play.words[rank],
                                             sizeof play.words[rank], 0, &play.keys[rank]),
                        ==, WEIR_OK);
    for (int moves = 0; input.left && moves < MOST_MOVES; moves++) {
        enum peers_move move = fuzz_byte(&input) % PEERS_MOVES;
        make_move(move, fuzz_byte(&input), &input);
    }
    check_bystander();
    take_events(0);
    script_close();
}

void peers_sow(GPtrArray *seeds, const uint8_t *moves, size_t length)
{
    for (unsigned i = 0; i < PEERS_SETTINGS; i++) {
        GByteArray *seed = g_byte_array_append(g_byte_array_new(), &(uint8_t){(uint8_t)i}, 1);
        g_ptr_array_add(seeds,
                        g_byte_array_free_to_bytes(g_byte_array_append(seed, moves, length)));
    }
}
