#include "support/nic_suite.h"

#include <poll.h>

#include "base/list.h"
#include "seam/ring_frame.h"

enum {
    RECEIVE = 1000, /* Ids from here up are receives'. */
    HALF = WEIR_END_BYTES / 2
};

static void receive(struct weir_nic_end *end, uint32_t qp, uint64_t id, uint32_t length)
{
    WEIR_ASSERT_OK(WEIR_ON(end, post_receive, qp, WEIR_LANE_HIGH, RECEIVE + id,
                           weir_nic_end_span(end, id * length, length)));
}

static void fill(uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        bytes[i] = (uint8_t)(i % 251 + 1);
}

static void post_and_complete(struct weir_nic_end *end, struct weir_work work, size_t offset)
{
    work.signalled = true;
    work.remote = end->other->region.remote;
    work.remote.address += offset;
    WEIR_ASSERT_OK(WEIR_ON(end, post_send, &work));
    weir_nic_end_expect(end, work.id, WEIR_OK);
}

static void sends_of_every_size_arrive(struct weir_nic_end *a, struct weir_nic_end *b)
{
    const uint32_t lengths[] = {0, 1, 4097, HALF};
    fill(a->memory, HALF);
    for (size_t i = 0; i < WEIR_LEN(lengths); i++) {
        receive(b, 0, 0, HALF);
        weir_nic_end_send(a, 0, i, lengths[i]);
        g_assert_cmpuint(weir_nic_end_expect(b, RECEIVE, WEIR_OK).length, ==, lengths[i]);
        g_assert_cmpmem(b->memory, lengths[i], a->memory, lengths[i]);
        g_assert_cmpuint(weir_nic_end_expect(a, i, WEIR_OK).qp, ==, 0);
    }
}

static void inline_sends_are_copied_and_in_order(struct weir_nic_end *a, struct weir_nic_end *b)
{
    g_assert_cmpuint(a->nic->caps.max_inline, >=, 1);
    for (unsigned i = 0; i < WEIR_END_SLOTS; i++)
        receive(b, 0, i, 1);
    uint8_t byte;
    for (unsigned i = 0; i < WEIR_END_SLOTS; i++) {
        byte = (uint8_t)i;
        struct weir_work work = {byte, .signalled = byte == WEIR_END_SLOTS - 1, .inlined = true,
                                 .local = {&byte, 1, WEIR_NO_REGION}};
        WEIR_ASSERT_OK(WEIR_ON(a, post_send, &work));
    }
    weir_nic_end_expect(a, WEIR_END_SLOTS - 1, WEIR_OK);
    for (unsigned i = 0; i < WEIR_END_SLOTS; i++) {
        weir_nic_end_expect(b, RECEIVE + i, WEIR_OK);
        g_assert_cmpuint(b->memory[i], ==, i);
    }
}

static void a_write_can_be_read_back(struct weir_nic_end *a, struct weir_nic_end *b)
{
    fill(a->memory, HALF);
    post_and_complete(
        a, (struct weir_work){1, 0, WEIR_PATH_WRITE, .local = weir_nic_end_span(a, 0, HALF)}, 8);
    g_assert_cmpmem(b->memory + 8, HALF, a->memory, HALF);
    post_and_complete(
        a, (struct weir_work){2, 0, WEIR_PATH_READ, .local = weir_nic_end_span(a, HALF, HALF)}, 8);
    g_assert_cmpmem(a->memory + HALF, HALF, a->memory, HALF);
}

static void atomics_give_the_old_value(struct weir_nic_end *a, struct weir_nic_end *b)
{
    if (!a->nic->caps.atomics) {
        g_test_skip("this NIC has no atomics");
        return;
    }
    const struct {
        enum weir_path path;
        uint64_t operand, compare, before, after;
    } steps[] = {
        {WEIR_PATH_FETCH_ADD, 5, 0, 0, 5},
        {WEIR_PATH_COMPARE_SWAP, 9, 4, 5, 5},
        {WEIR_PATH_COMPARE_SWAP, 9, 5, 5, 9},
    };
    for (size_t i = 0; i < WEIR_LEN(steps); i++) {
        struct weir_work work = {i,
                                 0,
                                 steps[i].path,
                                 .local = weir_nic_end_span(a, 0, 8),
                                 .operand = steps[i].operand,
                                 .compare = steps[i].compare};
        post_and_complete(a, work, 16);
        g_assert_cmpmem(a->memory, 8, &steps[i].before, 8);
        g_assert_cmpmem(b->memory + 16, 8, &steps[i].after, 8);
    }
}

static void a_ring_write_lands_before_a_later_send(struct weir_nic_end *a, struct weir_nic_end *b)
{
    uint32_t bytes = weir_ring_frame_bytes(21);
    fill(a->memory, 21);
    weir_ring_frame_seal(a->memory, 21, 1);
    struct weir_span slot = weir_nic_end_span(b, 0, bytes);
    g_assert_cmpuint(WEIR_ON(b, ring_poll, slot, 1), ==, 0);
    receive(b, 0, 100, 8);
    struct weir_work work = {1, 0, WEIR_PATH_RING, .local = weir_nic_end_span(a, 0, bytes),
                             .remote = b->region.remote};
    WEIR_ASSERT_OK(WEIR_ON(a, post_send, &work));
    weir_nic_end_send(a, 0, 2, 8);
    weir_nic_end_expect(b, RECEIVE + 100, WEIR_OK);
    g_assert_cmpuint(WEIR_ON(b, ring_poll, slot, 1), ==, 21);
}

static void a_cq_grows_without_loss(struct weir_nic_end *a, struct weir_nic_end *b)
{
    for (unsigned i = 0; i < 8; i++) {
        receive(b, 0, i, 8);
        weir_nic_end_send(a, 0, i, 8);
        WEIR_ASSERT_OK(WEIR_ON(b, cq_size, WEIR_LANE_HIGH, 64U << i, NULL));
    }
    for (unsigned i = 0; i < 8; i++)
        weir_nic_end_expect(b, RECEIVE + i, WEIR_OK);
}

static void a_closed_qp_is_silent_and_can_be_reused(struct weir_nic_end *a, struct weir_nic_end *b)
{
    receive(b, 0, 0, 8);
    receive(b, 0, 1, 8);
    weir_nic_end_send(a, 0, 1, 8);
    weir_nic_end_close_qp(a, 0);
    weir_nic_end_close_qp(b, 0);
    weir_nic_pair_connect(WEIR_OWNER(a, struct weir_nic_pair, a), 0, WEIR_LANE_HIGH, false);
    receive(b, 0, 2, 8);
    weir_nic_end_send(a, 0, 2, 8);
    weir_nic_end_expect(a, 2, WEIR_OK);
    weir_nic_end_expect(b, RECEIVE + 2, WEIR_OK);
}

static void qps_share_a_receive_queue(struct weir_nic_end *a, struct weir_nic_end *b)
{
    if (!b->nic->caps.srq) {
        g_test_skip("this NIC has no shared receive queues");
        return;
    }
    WEIR_ASSERT_OK(WEIR_ON(b, srq_open, WEIR_LANE_HIGH, 4, NULL));
    for (uint32_t qp = 1; qp <= 2; qp++) {
        receive(b, WEIR_NO_QP, qp, 8);
        weir_nic_pair_connect(WEIR_OWNER(a, struct weir_nic_pair, a), qp, WEIR_LANE_HIGH, true);
    }
    for (uint32_t i = 1; i <= 2; i++) {
        weir_nic_end_send(a, 3 - i, i, 8);
        g_assert_cmpuint(weir_nic_end_expect(b, RECEIVE + i, WEIR_OK).qp, ==, 3 - i);
    }
}

static void a_completion_wakes_a_sleeper(struct weir_nic_end *a, struct weir_nic_end *b)
{
    for (unsigned i = 0; i < 3; i++) {
        receive(b, 0, i, 8);
        struct pollfd watched = {WEIR_ON(b, arm), POLLIN};
        if (watched.fd < 0) {
            g_test_skip("this NIC has no descriptor to sleep on");
            return;
        }
        weir_nic_end_send(a, 0, i, 8);
        g_assert_cmpint(poll(&watched, 1, 30000), ==, 1);
        weir_nic_end_expect(b, RECEIVE + i, WEIR_OK);
    }
}

static void a_false_address_is_refused(struct weir_nic_end *a, WEIR_UNUSED struct weir_nic_end *b)
{
    weir_nic_end_prepare(a, (struct weir_qp_plan){1, 1, .initiator = true, .receives = 1});
    struct weir_qp_address address;
    memset(&address, 0xa5, sizeof address);
    g_assert_cmpint(WEIR_ON(a, qp_connect, 1, &address, &a->error), !=, WEIR_OK);
    g_assert_nonnull(strstr(a->error.message, "address"));
}

static const struct story {
    const char *name;
    void (*tell)(struct weir_nic_end *a, struct weir_nic_end *b);
} stories[] = {
    {"sends", sends_of_every_size_arrive},
    {"inline", inline_sends_are_copied_and_in_order},
    {"write-and-read", a_write_can_be_read_back},
    {"atomics", atomics_give_the_old_value},
    {"ring", a_ring_write_lands_before_a_later_send},
    {"cq-growth", a_cq_grows_without_loss},
    {"reuse", a_closed_qp_is_silent_and_can_be_reused},
    {"srq", qps_share_a_receive_queue},
    {"wake", a_completion_wakes_a_sleeper},
    {"false-address", a_false_address_is_refused},
};

struct telling {
    const struct story *story;
    weir_nic_opener *open;
    const char *settings;
};

static void tell(const void *data)
{
    const struct telling *telling = data;
    struct weir_nic_pair pair;
    weir_nic_pair_open(&pair, telling->open, telling->settings);
    weir_nic_pair_connect(&pair, 0, WEIR_LANE_HIGH, false);
    telling->story->tell(&pair.a, &pair.b);
    weir_nic_pair_close(&pair);
}

void weir_nic_suite_add(const char *prefix, weir_nic_opener *open, const char *settings)
{
    for (size_t i = 0; i < WEIR_LEN(stories); i++) {
        g_autofree char *path = g_strconcat(prefix, "/", stories[i].name, NULL);
        struct telling *telling = g_new(struct telling, 1);
        *telling = (struct telling){&stories[i], open, settings};
        g_test_add_data_func_full(path, telling, tell, g_free);
    }
}
