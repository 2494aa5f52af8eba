/* A ring write may land out of order, so that its footer is there before its message. The receiver
 * here watches its own ring polls, to be sure that it did meet such slots. */
#include <string.h>

#include <weir/weir.h>

#include "base/units.h"
#include "fault/inject.h"
#include "launch/launcher.h"
#include "transport/context.h"

enum {
    MESSAGES = 105000, /* Some find the ring full, and go by SEND. */
    RING_MESSAGES = 100000,
    LONGEST = 300
};

static struct {
    uint32_t received, damaged, by_ring;
    uint32_t torn; /* Messages that were seen with their footer in place, and not yet whole. */
    bool tearing;
    uint32_t (*real_poll)(struct weir_nic *nic, struct weir_span slot, uint32_t lap);
} seen;

static size_t compose(uint32_t number, uint8_t *bytes)
{
    size_t length = 1 + number * 7 % LONGEST;
    for (size_t i = 0; i < length; i++)
        bytes[i] = (uint8_t)((number + 1) * (i + 1) * 2654435761U >> 16);
    return length;
}

static uint32_t watched_poll(struct weir_nic *nic, struct weir_span slot, uint32_t lap)
{
    uint32_t length = seen.real_poll(nic, slot, lap), footer_lap;
    memcpy(&footer_lap, (uint8_t *)slot.start + slot.length - sizeof lap, sizeof lap);
    seen.torn += length && seen.tearing;
    seen.tearing = !length && footer_lap == lap;
    return length;
}

static void check(WEIR_UNUSED struct weir_context *context, WEIR_UNUSED void *user,
                  WEIR_UNUSED int peer, const void *data, size_t length)
{
    uint8_t expected[LONGEST];
    seen.damaged +=
        length != compose(seen.received++, expected) || memcmp(data, expected, length) != 0;
}

static void receive_all(struct weir_context *context)
{
    /* With a fault in the plan, each rank has a table of operations to itself. */
    struct weir_nic_ops *ops =
        &WEIR_OWNER(context->world.nic->ops, struct weir_wrapper, nic_ops)->nic_ops;
    seen.real_poll = ops->ring_poll;
    ops->ring_poll = watched_poll;
    g_assert_cmpint(weir_am_register(context, 0, check, NULL), ==, WEIR_OK);
    while (seen.received < MESSAGES)
        weir_context_wait(context, WEIR_NEVER);
}

/* Pauses after each message, so that ring slots come home and the receiver sees each write land. */
static void send_all(struct weir_context *context)
{
    uint8_t bytes[LONGEST];
    for (uint32_t number = 0; number < MESSAGES; number++) {
        struct weir_am *message = WEIR_ARGS(weir_am, .peer = 1, .flags = WEIR_AM_NOW, .data = bytes,
                                            .length = compose(number, bytes));
        enum weir_status status;
        while ((status = weir_am_send(context, message, NULL)) == WEIR_AGAIN)
            weir_context_wait(context, WEIR_NEVER);
        g_assert_cmpint(status, ==, WEIR_OK);
        weir_context_wait(context, 20 * WEIR_US);
    }
}

static void rank_main(struct weir_context *context, WEIR_UNUSED void *user)
{
    (weir_context_rank(context) == 0 ? send_all : receive_all)(context);
}

static void count(WEIR_UNUSED void *user, const struct weir_record *record,
                  WEIR_UNUSED const void *extra)
{
    seen.by_ring += record->kind == WEIR_KIND_ARRIVE && record->wire.path == WEIR_PATH_RING;
}

static void test_torn_ring_writes_arrive_intact(void)
{
    struct weir_launch_plan plan;
    struct weir_outcome outcome;
    weir_launch_plan_init(&plan);
    plan.ranks = 2;
    plan.settings.trace = WEIR_TRACE_OFF;
    g_assert_cmpint(weir_settings_set(&plan.settings, "ring_slots", "128", NULL), ==, WEIR_OK);
    plan.rank_main = rank_main;
    plan.tap = count;
    g_assert_cmpint(weir_launch_plan_add_fault(&plan, "relaxed-ordering", NULL, NULL), ==, WEIR_OK);
    g_assert_cmpint(weir_launch_run(&plan, &outcome, NULL), ==, WEIR_OK);
    g_test_message("%u messages, %u by ring, %u seen torn, %u damaged", seen.received, seen.by_ring,
                   seen.torn, seen.damaged);

    g_assert_cmpuint(seen.damaged, ==, 0);
    g_assert_cmpuint(seen.received, ==, MESSAGES);
    g_assert_cmpuint(seen.by_ring, >=, RING_MESSAGES);
    g_assert_cmpuint(seen.torn, >=, RING_MESSAGES / 100);
    g_assert_true(weir_outcome_as_expected(&outcome));
    weir_outcome_clear(&outcome);
    weir_launch_plan_clear(&plan);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/relaxed-ordering/torn-ring-writes-arrive-intact",
                    test_torn_ring_writes_arrive_intact);
    return g_test_run();
}
