/* The transport's API: one-sided operations, and what each call does with bad arguments. */
#include "support/script.h"
#include "support/story.h"

enum {
    BYTES = 4096
};

static uint64_t theirs[BYTES / 8], ours[BYTES / 8];
static struct weir_key key;

#define RMA(...) WEIR_ARGS(weir_rma, .peer = 1, .key = &key, __VA_ARGS__)
#define START(call, ...) \
    EXPECT_EQUAL(call(cast[0].context, RMA(.done = script_done(0), __VA_ARGS__), NULL), WEIR_OK)
#define EXPECT_REFUSED(call, words)                                           \
    do {                                                                      \
        EXPECT_EQUAL(call, WEIR_ERR_INVALID);                                 \
        g_assert_nonnull(strstr(weir_context_error(cast[0].context), words)); \
    } while (0)

static void open_window(const char *settings)
{
    script_open(3, settings);
    for (size_t i = 0; i < WEIR_LEN(ours); i++) {
        ours[i] = i + 1;
        theirs[i] = 0;
    }
    EXPECT_EQUAL(weir_memory_register(cast[1].context, theirs, BYTES, 0, &key), WEIR_OK);
}

static void test_long_transfers_are_split_and_survive_a_failure_to_pin(void)
{
    for (unsigned pinned = 0; pinned < 2; pinned++) {
        uint64_t back[BYTES / 8] = {0};
        open_window("transfer_limit=1024 eager_limit=512 fragment_bytes=512");
        script_connect(0, 1);
        cast[0].refuse[WEIR_NIC_REGISTER] = !pinned;
        START(weir_rma_put, .local = ours, .length = BYTES);
        cast[0].refuse[WEIR_NIC_REGISTER] = !pinned;
        START(weir_rma_get, .local = back, .length = BYTES);
        script_settle();
        EXPECT_COUNT(pinned ? 4 : 8, "0 posts to 1: none by write*");
        EXPECT_COUNT(pinned ? 4 : 8, "0 posts to 1: none by read*");
        g_assert_cmpmem(back, BYTES, ours, BYTES);
        script_close();
    }
}

static void test_a_small_put_needs_no_registration(void)
{
    open_window("");
    script_connect(0, 1);
    story_skip();
    START(weir_rma_put, .local = ours, .length = 16, .offset = 8);
    START(weir_rma_flush, .length = 0);
    script_settle();
    EXPECT_NO("0 calls register*");
    EXPECT_EQUAL(theirs[2], 2);
    EXPECT_EQUAL(cast[0].succeeded, 2);
    script_close();
}

static void test_reads_wait_for_the_lesser_read_depth(void)
{
    script_prepare(2, "read_depth=4");
    cast[1].nic.caps.max_read_depth = 2;
    script_start(0, "");
    script_start(1, "");
    weir_memory_register(cast[1].context, theirs, BYTES, 0, &key);
    script_connect(0, 1);
    for (int i = 0; i < 5; i++)
        START(weir_rma_get, .local = &ours[i], .length = 8);
    EXPECT_COUNT(2, "0 posts*");
    EXPECT("0 parks for 1: read-depth");
    script_settle();
    EXPECT_EQUAL(cast[0].succeeded, 5);
    script_close();
}

static void test_atomics_by_message_keep_their_place_among_puts(void)
{
    uint64_t old[3];
    open_window("");
    START(weir_rma_put, .local = &ours[9], .length = 8);
    START(weir_rma_fetch_add, .local = &old[0], .operand = 5);
    START(weir_rma_compare_swap, .local = &old[1], .compare = 15, .operand = 70);
    START(weir_rma_compare_swap, .local = &old[2], .compare = 15, .operand = 80);
    START(weir_rma_put, .local = &ours[2], .length = 8);
    script_settle();
    g_assert_cmpmem(old, sizeof old, ((uint64_t[]){10, 15, 70}), sizeof old);
    EXPECT_EQUAL(theirs[0], 3);
    script_close();
}

static void test_a_close_waits_for_what_is_behind_an_atomic(void)
{
    uint64_t old;
    open_window("");
    script_connect(0, 1);
    START(weir_rma_fetch_add, .local = &old, .operand = 5);
    START(weir_rma_fetch_add, .local = &old, .operand = 5);
    START(weir_rma_put, .local = &ours[2], .length = 8, .offset = 8);
    script_hang_up(0, 1);
    script_settle();
    EXPECT("0 posts to 1: none by write*");
    EXPECT("0 posts to 1: fin*");
    EXPECT_STATE(0, 1, "closed");
    EXPECT_EQUAL(cast[0].succeeded, 4);
    script_close();
}

static void on_closed(WEIR_UNUSED struct weir_context *context, void *user, enum weir_status status)
{
    EXPECT_EQUAL(status, WEIR_OK);
    *(uint64_t *)user = theirs[1];
}

static void test_so_does_one_that_crosses_the_peers(void)
{
    uint64_t old, when_closed = 0;
    open_window("");
    script_connect(0, 1);
    START(weir_rma_fetch_add, .local = &old, .operand = 5);
    START(weir_rma_put, .local = &ours[2], .length = 8, .offset = 8);
    script_hang_up(1, 0); /* Its FINs go ahead of the atomic's answer. */
    EXPECT_EQUAL(weir_endpoint_close(cast[0].context, 1, on_closed, &when_closed), WEIR_OK);
    script_settle();
    EXPECT_EQUAL(when_closed, 3);
    EXPECT_STATE(0, 1, "closed");
    script_close();
}

static void test_a_stale_key_fails_by_name(void)
{
    uint64_t old;
    open_window("");
    EXPECT_EQUAL(weir_memory_deregister(cast[1].context, &key), WEIR_OK);
    EXPECT_EQUAL(weir_memory_deregister(cast[1].context, &key), WEIR_ERR_INVALID);
    START(weir_rma_fetch_add, .local = &old);
    script_settle();
    EXPECT("0 handles done: access");
    EXPECT_STATE(0, 1, "connected");
    START(weir_rma_put, .local = ours, .length = 8);
    script_settle();
    EXPECT("0 fails 1: access: a write on the low lane failed*");
    script_close();
}

static void test_bad_arguments_are_refused_and_change_nothing(void)
{
    open_window("");
    struct weir_context *c = cast[0].context;
    story_skip();
    EXPECT_REFUSED(weir_endpoint_connect(c, 3), "no rank 3");
    EXPECT_REFUSED(weir_endpoint_close(c, 0, NULL, NULL), "its own peer");
    EXPECT_REFUSED(weir_am_register(c, WEIR_AM_TAGS, NULL, NULL), "not below");
    EXPECT_REFUSED(weir_am_send(c, NULL, NULL), "missing");
    EXPECT_REFUSED(weir_am_send(c, WEIR_ARGS(weir_am, .peer = -1), NULL), "no rank -1");
    EXPECT_REFUSED(weir_am_send(c, WEIR_ARGS(weir_am, .peer = 1, .flags = 8), NULL), "no such");
    EXPECT_REFUSED(weir_am_send(c, WEIR_ARGS(weir_am, .peer = 1, .length = 1), NULL), "no data");
    EXPECT_REFUSED(script_send_on(0, 1, HIGH, 4097, 0), "limit of 4096");
    EXPECT_REFUSED(weir_memory_register(c, NULL, 8, 0, &key), "needs some memory");
    EXPECT_REFUSED(weir_memory_deregister(c, &key), "not the key");
    EXPECT_REFUSED(weir_rma_put(c, RMA(.length = 8), NULL), "local memory");
    EXPECT_REFUSED(weir_rma_get(c, RMA(.local = ours, .length = 9, .offset = BYTES - 8), NULL),
                   "do not fit");
    EXPECT_REFUSED(weir_rma_fetch_add(c, RMA(.local = ours, .offset = 4), NULL), "aligned");
    EXPECT_REFUSED(weir_rma_put(c, WEIR_ARGS(weir_rma, .peer = 2, .key = &key), NULL),
                   "rank 1's memory");
    EXPECT_NO("*");
    script_close();
}

static void test_arguments_from_a_newer_weir(void)
{
    struct {
        struct weir_am am;
        uint64_t added_later;
    } newer = {{sizeof newer, .peer = 1}, 1};
    uint64_t id = 0;
    script_open(2, "");
    EXPECT_EQUAL(weir_am_send(cast[0].context, &newer.am, &id), WEIR_ERR_UNSUPPORTED);
    newer.added_later = 0;
    EXPECT_EQUAL(weir_am_send(cast[0].context, &newer.am, &id), WEIR_OK);
    EXPECT_EQUAL(id, 1);
    script_close();
}

static void test_back_pressure_is_an_ordinary_result(void)
{
    script_open(2, "max_operations=2");
    EXPECT_EQUAL(script_send_on(0, 1, HIGH, 8, WEIR_AM_NOW), WEIR_AGAIN);
    EXPECT_STATE(0, 1, "connecting");
    script_send(0, 1, 2, 8);
    EXPECT_EQUAL(script_send_on(0, 1, HIGH, 8, 0), WEIR_AGAIN);
    script_settle();
    EXPECT_EQUAL(script_send_on(0, 1, HIGH, 8, WEIR_AM_NOW), WEIR_OK);
    script_close();
}

static void try_to_make_progress(struct weir_context *context, void *calls, int peer,
                                 WEIR_UNUSED const void *data, WEIR_UNUSED size_t length)
{
    EXPECT_EQUAL(weir_context_progress(context), WEIR_ERR_IN_HANDLER);
    EXPECT_EQUAL(weir_context_wait(context, 0), WEIR_ERR_IN_HANDLER);
    script_send(weir_context_rank(context), peer, 1, 8);
    ++*(int *)calls;
}

static void test_a_handler_may_send_but_not_make_progress(void)
{
    int calls = 0;
    script_open(2, "threads=on");
    weir_am_register(cast[1].context, HIGH, try_to_make_progress, &calls);
    script_send(0, 1, 1, 8);
    script_settle();
    EXPECT_EQUAL(calls, 1);
    EXPECT_EQUAL(cast[0].heard, 1);
    script_close();
}

static void test_the_program_can_ask_and_tell(void)
{
    script_open(3, "");
    script_pass(WEIR_MS);
    EXPECT_EQUAL(weir_context_ranks(cast[1].context), 3);
    EXPECT_EQUAL(weir_context_time_ns(cast[1].context), WEIR_MS);
    weir_context_report(cast[1].context, 2, WEIR_ERR_CORRUPTION, "byte 5 is wrong");
    EXPECT("1 fails 2: corruption: byte 5 is wrong");
    script_close();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calls/long-transfers-are-split-and-survive-a-failure-to-pin",
                    test_long_transfers_are_split_and_survive_a_failure_to_pin);
    g_test_add_func("/calls/a-small-put-needs-no-registration",
                    test_a_small_put_needs_no_registration);
    g_test_add_func("/calls/reads-wait-for-the-lesser-read-depth",
                    test_reads_wait_for_the_lesser_read_depth);
    g_test_add_func("/calls/atomics-by-message-keep-their-place-among-puts",
                    test_atomics_by_message_keep_their_place_among_puts);
    g_test_add_func("/calls/a-close-waits-for-what-is-behind-an-atomic",
                    test_a_close_waits_for_what_is_behind_an_atomic);
    g_test_add_func("/calls/so-does-one-that-crosses-the-peers",
                    test_so_does_one_that_crosses_the_peers);
    g_test_add_func("/calls/a-stale-key-fails-by-name", test_a_stale_key_fails_by_name);
    g_test_add_func("/calls/bad-arguments-are-refused-and-change-nothing",
                    test_bad_arguments_are_refused_and_change_nothing);
    g_test_add_func("/calls/arguments-from-a-newer-weir", test_arguments_from_a_newer_weir);
    g_test_add_func("/calls/back-pressure-is-an-ordinary-result",
                    test_back_pressure_is_an_ordinary_result);
    g_test_add_func("/calls/a-handler-may-send-but-not-make-progress",
                    test_a_handler_may_send_but_not_make_progress);
    g_test_add_func("/calls/the-program-can-ask-and-tell", test_the_program_can_ask_and_tell);
    return g_test_run();
}
