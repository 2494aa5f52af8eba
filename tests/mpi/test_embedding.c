/* The calls that a runtime needs in order to embed Weir, with this test as the runtime: two ranks
 * in one thread, whose cards are handed round in an array. */
#include <glib.h>
#include <string.h>

#include <weir/weir.h>

static struct weir_card cards[2];
static bool published[2];
static struct weir_context *ranks[2];
static struct weir_error error;

static bool find(G_GNUC_UNUSED void *user, int rank, struct weir_card *card)
{
    *card = cards[rank];
    return published[rank];
}

static struct weir_join *begin(int rank)
{
    struct weir_settings *settings = weir_settings_new();
    struct weir_join *join = NULL;
    weir_settings_set(settings, "nic", "ofi", NULL);
    weir_settings_set(settings, "trace", "off", NULL);
    const struct weir_roster *roster =
        WEIR_ARGS(weir_roster, .rank = rank, .ranks = 2, .find = find);
    g_assert_cmpint(weir_join_begin(settings, roster, &join, &cards[rank], &error), ==, WEIR_OK);
    weir_settings_free(settings);
    return join;
}

static void open_both(void)
{
    struct weir_join *joins[] = {begin(0), begin(1)};
    published[0] = published[1] = true;
    for (int rank = 2; rank-- > 0;)
        g_assert_cmpint(weir_join_finish(joins[rank], &ranks[rank], &error), ==, WEIR_OK);
}

static void free_both(void)
{
    weir_context_free(ranks[0]);
    weir_context_free(ranks[1]);
}

static void run_until_over(const enum weir_status *outcome)
{
    for (int turn = 0; *outcome == WEIR_AGAIN; turn++)
        weir_context_wait(ranks[turn % 2], 100000);
}

static void on_done(G_GNUC_UNUSED struct weir_context *context, void *outcome,
                    enum weir_status status)
{
    *(enum weir_status *)outcome = status;
}

static void on_message(G_GNUC_UNUSED struct weir_context *context, void *outcome,
                       G_GNUC_UNUSED int peer, const void *data, size_t length)
{
    g_assert_cmpmem(data, length, "head and body", strlen("head and body"));
    *(enum weir_status *)outcome = WEIR_OK;
}

static void say_hello(void)
{
    enum weir_status outcome = WEIR_AGAIN;
    weir_am_register(ranks[1], 0, on_message, &outcome);
    const struct weir_am *message = WEIR_ARGS(weir_am, .peer = 1, .prefix = "head ",
                                              .prefix_length = 5, .data = "and body", .length = 8);
    g_assert_cmpint(weir_am_send(ranks[0], message, NULL), ==, WEIR_OK);
    run_until_over(&outcome);
}

G_GNUC_UNUSED static void test_prefix(void)
{
    open_both();
    say_hello();
    size_t limit = weir_lane_limit(ranks[0], WEIR_LANE_HIGH);
    const struct weir_am *refused[] = {
        WEIR_ARGS(weir_am, .peer = 1, .prefix = "", .prefix_length = 1, .data = "",
                  .length = limit),
        WEIR_ARGS(weir_am, .peer = 1, .prefix = "", .prefix_length = SIZE_MAX, .data = "",
                  .length = 2),
        WEIR_ARGS(weir_am, .peer = 1, .prefix_length = 1),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        g_assert_cmpint(weir_am_send(ranks[0], refused[i], NULL), ==, WEIR_ERR_INVALID);
    free_both();
}

G_GNUC_UNUSED static void test_read_only(void)
{
    open_both();
    uint64_t word = 7, got = 0;
    struct weir_key key;
    enum weir_status outcome = WEIR_AGAIN;
    g_assert_cmpint(weir_memory_register(ranks[1], &word, sizeof word, 4, &key), ==,
                    WEIR_ERR_INVALID);
    g_assert_cmpint(weir_memory_register(ranks[1], &word, sizeof word, WEIR_MEMORY_READ_ONLY, &key),
                    ==, WEIR_OK);
    const struct weir_rma *rma =
        WEIR_ARGS(weir_rma, .peer = 1, .key = &key, .local = &got, .length = sizeof got,
                  .operand = 1, .done = on_done, .user = &outcome);
    weir_rma_get(ranks[0], rma, NULL);
    run_until_over(&outcome);
    g_assert_cmpint(outcome, ==, WEIR_OK);
    g_assert_cmpuint(got, ==, 7);

    outcome = WEIR_AGAIN;
    weir_rma_fetch_add(ranks[0], rma, NULL);
    run_until_over(&outcome);
    g_assert_cmpint(outcome, ==, WEIR_ERR_ACCESS);
    g_assert_cmpuint(word, ==, 7);
    free_both();
}

G_GNUC_UNUSED static void test_without_rank_0(void)
{
    struct weir_context *context = NULL;
    published[0] = false;
    g_assert_cmpint(weir_join_finish(begin(1), &context, &error), ==, WEIR_ERR_UNREACHABLE);
    g_assert_nonnull(strstr(error.message, "rank 0"));

    published[0] = true;
    memset(&cards[0], 'z', sizeof cards[0]);
    g_assert_cmpint(weir_join_finish(begin(1), &context, &error), ==, WEIR_ERR_INVALID);
    g_assert_null(context);
    weir_join_cancel(begin(1));
}

static void test_bad_rosters(void)
{
    struct weir_join *join = NULL;
    struct {
        struct weir_roster roster;
        uint64_t unknown;
    } newer = {{sizeof newer, .ranks = 1, .find = find}, 1};
    const struct weir_roster *bad[] = {
        NULL,
        WEIR_ARGS(weir_roster, .ranks = 2),
        WEIR_ARGS(weir_roster, .rank = 2, .ranks = 2, .find = find),
        WEIR_ARGS(weir_roster, .ranks = 2, .ranks_elsewhere = 2, .find = find),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_cmpint(weir_join_begin(NULL, bad[i], &join, cards, &error), ==, WEIR_ERR_INVALID);
    g_assert_cmpint(weir_join_begin(NULL, &newer.roster, &join, cards, &error), ==,
                    WEIR_ERR_UNSUPPORTED);
    g_assert_cmpint(weir_join_finish(join, ranks, &error), ==, WEIR_ERR_INVALID);
}

static void test_settings_list(void)
{
    struct weir_settings *settings = weir_settings_new();
    size_t count = 0;
    for (; weir_settings_key(count); count++) {
        const char *key = weir_settings_key(count);
        g_assert_nonnull(weir_settings_help(count));
        g_assert_true(weir_settings_set(settings, key, "auto", NULL) == WEIR_OK ||
                      weir_settings_set(settings, key, weir_settings_default(count), NULL) ==
                          WEIR_OK);
    }
    g_assert_cmpuint(count, >, 40);
    g_assert_null(weir_settings_help(count));
    g_assert_null(weir_settings_default(count));
    weir_settings_free(settings);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/embedding/bad-rosters", test_bad_rosters);
    g_test_add_func("/embedding/settings-list", test_settings_list);
#ifdef WEIR_HAVE_OFI
    g_test_add_func("/embedding/prefix", test_prefix);
    g_test_add_func("/embedding/read-only", test_read_only);
    g_test_add_func("/embedding/without-rank-0", test_without_rank_0);
#endif
    return g_test_run();
}
