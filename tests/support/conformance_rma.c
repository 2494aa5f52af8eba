/* One-sided operations. The last rank owns the memory. */
#include "support/conformance.h"

enum {
    REGION_BYTES = 192 << 10,
    ADDS = 20
};

typedef enum weir_status rma_call(struct weir_context *context, const struct weir_rma *rma,
                                  uint64_t *operation);

/* The key goes down the ranks one by one, so rank 0 of three has it before it meets the owner. */
static void *pass_key(struct party *party, size_t length, struct weir_key *key)
{
    void *region = party_buffer(party, length);
    if (party->rank == party->ranks - 1)
        ASSERT_OK(weir_memory_register(party->context, region, length, 0, key));
    else
        ASSERT_OK(weir_tag_receive(party->context, party->rank + 1, 0, key, sizeof *key, NULL));
    if (party->rank > 0)
        ASSERT_OK(weir_tag_send(party->context, party->rank - 1, 0, key, sizeof *key));
    return region;
}

static void start(struct party *party, rma_call *call, struct weir_rma rma)
{
    rma.size = sizeof rma;
    rma.peer = party->ranks - 1;
    rma.done = party_done;
    rma.user = party;
    ASSERT_OK(call(party->context, &rma, NULL));
}

static const size_t lengths[] = {1, 0, 8, 100, 257, 4096, 5001, 70001, 3, 65536};

static void move_all(struct party *party, rma_call *call, const struct weir_key *key,
                     uint8_t *local)
{
    enum weir_status flushed = WEIR_AGAIN;
    party->done = 0;
    for (size_t i = 0, at = 0; i < G_N_ELEMENTS(lengths); at += lengths[i++] + 1)
        start(
            party, call,
            (struct weir_rma){.key = key, .offset = at, .local = local + at, .length = lengths[i]});
    ASSERT_OK(weir_rma_flush(
        party->context,
        WEIR_ARGS(weir_rma, .peer = party->ranks - 1, .done = party_keep_status, .user = &flushed),
        NULL));
    WAIT_UNTIL(party, flushed != WEIR_AGAIN);
    ASSERT_OK(flushed);
    g_assert_cmpuint(party->done, ==, G_N_ELEMENTS(lengths));
}

static void check_all(const uint8_t *memory)
{
    for (size_t i = 0, at = 0; i < G_N_ELEMENTS(lengths); at += lengths[i++] + 1) {
        payload_check(memory + at, lengths[i], i);
        payload_check_untouched(memory + at + lengths[i], 1);
    }
}

static void put_and_get(struct party *party)
{
    struct weir_key key;
    uint8_t *memory = pass_key(party, REGION_BYTES, &key);
    if (party->rank == 0) {
        for (size_t i = 0, at = 0; i < G_N_ELEMENTS(lengths); at += lengths[i++] + 1)
            payload_fill(memory + at, lengths[i], i);
        move_all(party, weir_rma_put, &key, memory);
    }
    party_meet(party);
    if (party->rank == 0)
        move_all(party, weir_rma_get, &key, memory = party_buffer(party, REGION_BYTES));
    if (party->rank == 0 || party->rank == party->ranks - 1)
        check_all(memory);
    party_meet(party);
    if (party->rank == party->ranks - 1)
        ASSERT_OK(weir_memory_deregister(party->context, &key));
}

static void went_whole_or_inline(const struct census *census)
{
    g_assert_cmpuint(census->inline_writes, >, 0);
    g_assert_cmpuint(census->longest_one_sided, ==, 70001);
}

static void was_split(const struct census *census)
{
    g_assert_cmpuint(census->longest_one_sided, ==, 3000);
}

/* Rank 0 uses up its pin_limit first, so it can register none of its own buffers. */
static void put_and_get_unpinned(struct party *party)
{
    party_meet(party);
    if (party->rank == 0)
        conformance_use_up_pins(party);
    put_and_get(party);
}

static void was_copied(const struct census *census)
{
    g_assert_cmpuint(census->longest_one_sided, <, 65536);
}

/* Word 0 counts, and word 1 goes to whoever swaps first. Each rank then adds what it saw to words 2
 * and 3, where the owner can check that every old value was seen once, and that one rank won. */
static void contend(struct party *party, const struct weir_key *key)
{
    uint64_t *old = party_buffer(party, (ADDS + 3) * sizeof *old), sum = 0;
    for (int i = 0; i < ADDS; i++)
        start(party, weir_rma_fetch_add,
              (struct weir_rma){.key = key, .local = &old[i], .operand = 3});
    start(party, weir_rma_compare_swap,
          (struct weir_rma){
              .key = key, .offset = 8, .local = &old[ADDS], .operand = UINT64_MAX - party->rank});
    enum weir_status flushed = WEIR_AGAIN;
    ASSERT_OK(weir_rma_flush(
        party->context, WEIR_ARGS(weir_rma, .peer = 2, .done = party_keep_status, .user = &flushed),
        NULL));
    WAIT_UNTIL(party, flushed == WEIR_OK);
    g_assert_cmpuint(party->done, ==, ADDS + 1);
    for (int i = 0; i < ADDS; sum += old[i++])
        g_assert_true(i == 0 || old[i] > old[i - 1]);
    g_assert_true(old[ADDS] == 0 || old[ADDS] == UINT64_MAX - (1 - party->rank));
    start(party, weir_rma_fetch_add,
          (struct weir_rma){.key = key, .offset = 16, .local = &old[ADDS + 1], .operand = sum});
    start(party, weir_rma_fetch_add,
          (struct weir_rma){.key = key,
                            .offset = 24,
                            .local = &old[ADDS + 2],
                            .operand = old[ADDS] ? 0 : UINT64_MAX - party->rank});
    WAIT_UNTIL(party, party->done == ADDS + 3);
}

static void atomics(struct party *party)
{
    struct weir_key key;
    const uint64_t *words = pass_key(party, 4 * sizeof *words, &key);
    if (party->rank < 2)
        contend(party, &key);
    party_meet(party);
    if (party->rank < 2)
        return;
    g_assert_cmpuint(words[0], ==, 3 * 2 * ADDS);
    g_assert_cmpuint(words[1], >=, UINT64_MAX - 1);
    g_assert_cmpuint(words[2], ==, 3 * ADDS * (2 * ADDS - 1));
    g_assert_cmpuint(words[3], ==, words[1]);
}

const struct trial conformance_rma[] = {
    {"rma/before-connecting", put_and_get, 3, "send_slots=2 read_depth=1", went_whole_or_inline},
    {"rma/split", put_and_get, 2, "transfer_limit=3000", was_split},
    {"rma/copied", put_and_get_unpinned, 2, CONFORMANCE_FEW_PINS, was_copied},
    {"rma/atomics", atomics, 3, "read_depth=2"},
    {NULL},
};
