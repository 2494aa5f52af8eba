/* The public API refuses bad arguments with a reason, and a refusal changes nothing: each of these
 * runs still ends well and replays. */
#include "support/trial.h"

#define AM(...) WEIR_ARGS(weir_am, __VA_ARGS__)
#define RMA(...) WEIR_ARGS(weir_rma, __VA_ARGS__)
#define REFUSED(call, reason)                             \
    do {                                                  \
        ASSERT_STATUS(call, WEIR_ERR_INVALID);            \
        assert_says(weir_context_error(context), reason); \
    } while (0)

typedef enum weir_status rma_call(struct weir_context *context, const struct weir_rma *rma,
                                  uint64_t *operation);
typedef enum weir_status match_call(struct weir_context *context, const struct weir_match *match,
                                    uint64_t *operation);

static rma_call *const rma_calls[] = {weir_rma_put, weir_rma_get, weir_rma_fetch_add,
                                      weir_rma_compare_swap};
static match_call *const match_calls[] = {weir_match_put, weir_match_get, weir_match_append};

static void assert_says(const char *message, const char *reason)
{
    if (!strstr(message, reason))
        g_error("\"%s\" does not say \"%s\"", message, reason);
}

static void nothing_was_sent(const struct census *census)
{
    g_assert_cmpuint(census->connections, ==, 0);
}

static void peers(struct party *party)
{
    struct weir_context *context = party->context;
    const int bad[] = {-2, 2, INT_MAX, INT_MIN, party->rank};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        int peer = bad[i];
        const char *reason = peer == party->rank ? "its own peer" : "there is no rank";
        REFUSED(weir_am_send(context, AM(.peer = peer), NULL), reason);
        REFUSED(weir_endpoint_connect(context, peer), reason);
        REFUSED(weir_endpoint_close(context, peer, NULL, NULL), reason);
        REFUSED(weir_rma_flush(context, RMA(.peer = peer), NULL), reason);
        REFUSED(weir_tag_send(context, peer, 0, NULL, 0), reason);
        REFUSED(weir_tag_receive(context, peer, 0, NULL, 0, NULL), reason);
        for (size_t call = 0; call < G_N_ELEMENTS(rma_calls); call++)
            REFUSED(rma_calls[call](context, RMA(.peer = peer), NULL), reason);
        for (size_t call = 0; call < G_N_ELEMENTS(match_calls); call++)
            REFUSED(match_calls[call](context, MATCH(.peer = peer), NULL), reason);
    }
    REFUSED(weir_match_put(context, MATCH(.peer = WEIR_ANY_PEER), NULL), "there is no rank");
    REFUSED(weir_match_get(context, MATCH(.peer = WEIR_ANY_PEER), NULL), "there is no rank");
}

static void active(struct party *party)
{
    struct weir_context *context = party->context;
    int peer = 1 - party->rank;
    uint64_t id = 77;
    REFUSED(weir_am_register(context, WEIR_AM_TAGS, NULL, NULL), "not below 256");
    REFUSED(weir_am_send(context, AM(.peer = peer, .tag = WEIR_AM_TAGS), &id), "no such tag");
    REFUSED(weir_am_send(context, AM(.peer = peer, .length = 1), &id), "no data");
    REFUSED(weir_am_send(context, AM(.peer = peer, .lane = 2), &id), "lane");
    REFUSED(weir_am_send(context, AM(.peer = peer, .lane = -1), &id), "lane");
    REFUSED(weir_am_send(context, AM(.peer = peer, .flags = WEIR_AM_NOW << 1), &id), "flag");
    for (int lane = WEIR_LANE_HIGH; lane <= WEIR_LANE_LOW; lane++)
        REFUSED(weir_am_send(context,
                             AM(.peer = peer, .lane = lane, .data = party->memory,
                                .length = weir_lane_limit(context, lane) + 1),
                             &id),
                "lane's limit");
    g_assert_cmpuint(id, ==, 77);
}

static void memory(struct party *party)
{
    struct weir_context *context = party->context;
    struct weir_key key, damaged;
    REFUSED(weir_memory_register(context, NULL, 8, 0, &key), "some memory");
    REFUSED(weir_memory_deregister(context, NULL), "not the key");
    REFUSED(weir_memory_register(context, party->memory, 0, 0, &key), "some memory");
    REFUSED(weir_memory_deregister(context, &(struct weir_key){0}), "not the key");
    REFUSED(weir_memory_register(context, party->memory, 8, 0, NULL), "its key");
    ASSERT_OK(weir_memory_register(context, party->memory, 8, 0, &key));
    for (size_t i = 0; i < sizeof key.bytes; i++) {
        damaged = key;
        damaged.bytes[i] ^= 0x80;
        REFUSED(weir_memory_deregister(context, &damaged), "not the key");
    }
    ASSERT_OK(weir_memory_deregister(context, &key));
    REFUSED(weir_memory_deregister(context, &key), "not the key");
}

static void one_sided(struct party *party)
{
    struct weir_context *context = party->context;
    int peer = 1 - party->rank;
    struct weir_key ours, theirs;
    ASSERT_OK(weir_memory_register(context, party->memory, 64, 0, &ours));
    ASSERT_OK(weir_tag_send(context, peer, 0, &ours, sizeof ours));
    ASSERT_OK(weir_tag_receive(context, peer, 0, &theirs, sizeof theirs, NULL));
    const struct {
        const struct weir_key *key;
        void *local;
        uint64_t offset;
        const char *reason;
    } cases[] = {
        {NULL, party->memory, 0, "needs a key"},
        {&ours, party->memory, 0, "the key is for rank"},
        {&theirs, party->memory, 57, "do not fit"},
        {&theirs, NULL, 0, "local memory"},
        {&theirs, party->memory, UINT64_MAX - 7, "do not fit"},
    };
    for (size_t call = 0; call < G_N_ELEMENTS(rma_calls); call++)
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
            REFUSED(rma_calls[call](context,
                                    RMA(.peer = peer, .key = cases[i].key, .local = cases[i].local,
                                        .offset = cases[i].offset, .length = 8),
                                    NULL),
                    cases[i].reason);
    struct weir_rma *odd = RMA(.peer = peer, .key = &theirs, .local = party->memory, .offset = 4);
    REFUSED(weir_rma_fetch_add(context, odd, NULL), "aligned");
    REFUSED(weir_rma_compare_swap(context, odd, NULL), "aligned");
    odd->length = SIZE_MAX;
    REFUSED(weir_rma_put(context, odd, NULL), "do not fit");
}

static void matching(struct party *party)
{
    struct weir_context *context = party->context;
    int peer = 1 - party->rank;
    for (size_t i = 0; i < G_N_ELEMENTS(match_calls); i++) {
        match_call *call = match_calls[i];
        REFUSED(call(context, MATCH(.peer = peer, .queue = 1), NULL), "no such queue");
        REFUSED(call(context, MATCH(.peer = peer, .length = 1), NULL), "no buffer");
        REFUSED(call(context, MATCH(.peer = peer, .counter = 1), NULL), "or counter");
        REFUSED(call(context, MATCH(.peer = peer, .flags = 1U << 31), NULL), "flags");
    }
    for (unsigned flag = WEIR_MATCH_PERSISTENT; flag <= WEIR_MATCH_LIFE_EVENTS; flag <<= 1) {
        REFUSED(weir_match_put(context, MATCH(.peer = peer, .flags = flag), NULL), "flags");
        REFUSED(weir_match_get(context, MATCH(.peer = peer, .flags = flag), NULL), "flags");
    }
    const struct {
        unsigned flags;
        const char *reason;
    } entries[] = {{WEIR_MATCH_REARM, "re-arm"},
                   {WEIR_MATCH_OVERFLOW | WEIR_MATCH_SERVE_GETS, "serve gets"},
                   {WEIR_MATCH_ACK, "flags"}};
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        REFUSED(weir_match_append(context, MATCH(.peer = peer, .flags = entries[i].flags), NULL),
                entries[i].reason);
    REFUSED(weir_match_get(context, MATCH(.peer = peer, .flags = WEIR_MATCH_ACK), NULL), "flags");
    REFUSED(weir_tag_send(context, peer, 0, NULL, 1), "no buffer");
    REFUSED(weir_tag_receive(context, peer, 0, NULL, 0, &(struct weir_event){0}), "size");
    REFUSED(weir_tag_receive(context, peer, 0, NULL, 1, NULL), "no buffer");
    ASSERT_STATUS(weir_match_unlink(context, 0), WEIR_ERR_NO_MATCH);
    ASSERT_STATUS(weir_match_unlink(context, 12345), WEIR_ERR_NO_MATCH);
    party_expect_nothing(party);
}

static void queues(struct party *party)
{
    struct weir_context *context = party->context;
    struct weir_event event = {sizeof event};
    unsigned id = 0, list[] = {WEIR_DEFAULT_QUEUE, 9};
    REFUSED(weir_queue_open(context, 0, &id), "slots");
    REFUSED(weir_counter_open(context, NULL), "its id");
    REFUSED(weir_queue_open(context, (size_t)INT32_MAX + 1, &id), "slots");
    REFUSED(weir_counter_read(context, 0, NULL, NULL), "no counter 0");
    REFUSED(weir_queue_open(context, 1, NULL), "its id");
    REFUSED(weir_counter_read(context, 1, NULL, NULL), "no counter 1");
    REFUSED(weir_counter_wait(context, 2, 0, WEIR_FOREVER), "no counter 2");

    /* An event that is ready must neither hide a mistake nor be lost to it. */
    uint64_t entry =
        party_append(party, MATCH(.peer = WEIR_ANY_PEER, .flags = WEIR_MATCH_LIFE_EVENTS));
    REFUSED(weir_queue_poll(context, NULL, 0, NULL), "size");
    REFUSED(weir_queue_poll(context, list, 2, &event), "no queue 9");
    REFUSED(weir_queue_wait(context, NULL, 0, WEIR_FOREVER, &(struct weir_event){0}), "size");
    REFUSED(weir_queue_wait(context, list, 2, WEIR_FOREVER, &event), "no queue 9");
    REFUSED(weir_queue_wait(context, list, 0, WEIR_FOREVER, &event), "empty");
    party_expect(party, WEIR_EVENT_LINK, entry);
    ASSERT_OK(weir_match_unlink(context, entry));
}

/* A copy of exactly this size on the heap, so that a sanitizer sees any access beyond it. */
static void *resized(const void *original, size_t size)
{
    size_t *copy = g_malloc0(size);
    memcpy(copy, original, MIN(size, *(const size_t *)original));
    *copy = size;
    return copy;
}

static void missing_structs(struct party *party)
{
    struct weir_context *context = party->context;
    const void *missing[] = {NULL, &(struct weir_match){0},
                             &(struct weir_match){sizeof(size_t) - 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(missing); i++) {
        REFUSED(weir_am_send(context, missing[i], NULL), "size is not set");
        REFUSED(weir_rma_flush(context, missing[i], NULL), "size is not set");
        for (size_t call = 0; call < G_N_ELEMENTS(rma_calls); call++)
            REFUSED(rma_calls[call](context, missing[i], NULL), "size is not set");
        for (size_t call = 0; call < G_N_ELEMENTS(match_calls); call++)
            REFUSED(match_calls[call](context, missing[i], NULL), "size is not set");
    }
}

static void older_structs(struct party *party)
{
    struct weir_context *context = party->context;
    int peer = 1 - party->rank;
    void *am = resized(AM(.peer = peer, .tag = PARTY_TAG), offsetof(struct weir_am, lane));
    void *rma = resized(RMA(.peer = peer), offsetof(struct weir_rma, key));
    void *put = resized(MATCH(.peer = peer, .match_bits = 3, .header_data = 9),
                        offsetof(struct weir_match, header_data));
    struct weir_event *event =
        resized(&(struct weir_event){sizeof *event}, offsetof(struct weir_event, user));
    ASSERT_OK(weir_am_send(context, am, NULL));
    ASSERT_OK(weir_rma_flush(context, rma, NULL));
    uint64_t id = party_put(party, put);
    ASSERT_OK(weir_queue_wait(context, NULL, 0, WEIR_FOREVER, event));
    struct weir_event got = {0};
    memcpy(&got, event, offsetof(struct weir_event, user));
    g_assert_cmpuint(got.size, ==, offsetof(struct weir_event, user));
    g_assert_cmpuint(got.operation, ==, id);
    got.size = sizeof got;
    ASSERT_OK(weir_tag_receive(context, peer, 3, NULL, 0, &got));
    g_assert_cmpuint(got.header_data, ==, 0);
    g_assert_cmpuint(party->met[peer], ==, 1);
    g_free(am);
    g_free(rma);
    g_free(put);
    g_free(event);
}

static void newer_structs(struct party *party)
{
    struct weir_context *context = party->context;
    int peer = 1 - party->rank;
    uint8_t *am = resized(AM(.peer = peer, .tag = PARTY_TAG), 256);
    uint8_t *rma = resized(RMA(.peer = peer), 256);
    uint8_t *put = resized(MATCH(.peer = peer, .header_data = 9), 256);
    for (int asks_for_more = 1; asks_for_more >= 0; asks_for_more--) {
        enum weir_status status = asks_for_more ? WEIR_ERR_UNSUPPORTED : WEIR_OK;
        am[255] = rma[sizeof(struct weir_rma)] = put[200] = asks_for_more;
        ASSERT_STATUS(weir_am_send(context, (void *)am, NULL), status);
        ASSERT_STATUS(weir_rma_flush(context, (void *)rma, NULL), status);
        ASSERT_STATUS(weir_match_put(context, (void *)put, NULL), status);
    }
    struct {
        struct weir_event known;
        uint64_t later;
    } event = {{sizeof event}, UINT64_MAX};
    ASSERT_OK(weir_tag_receive(context, peer, 0, NULL, 0, &event.known));
    g_assert_cmpuint(event.known.size, ==, sizeof event);
    g_assert_cmpuint(event.known.header_data, ==, 9);
    g_assert_cmpuint(event.later, ==, 0);
    g_assert_cmpuint(party->met[peer], ==, 1);
    g_free(am);
    g_free(rma);
    g_free(put);
}

static void test_settings_and_opening(void)
{
    struct weir_error error;
    struct weir_context *context = NULL;
    struct weir_settings *settings = weir_settings_new();
    const char *const bad[][3] = {{"credit", "4", "credits"},
                                  {"credits", "0", "credits"},
                                  {"credits", "", "credits"},
                                  {"srq", "maybe", "srq"},
                                  {"ack_timeout", "5 parsecs", "ack_timeout"}};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        ASSERT_STATUS(weir_settings_set(settings, bad[i][0], bad[i][1], NULL), WEIR_ERR_INVALID);
        ASSERT_STATUS(weir_settings_set(settings, bad[i][0], bad[i][1], &error), WEIR_ERR_INVALID);
        assert_says(error.message, bad[i][2]);
    }
    g_setenv("WEIR_CREDITS", "many", TRUE);
    ASSERT_STATUS(weir_context_open(NULL, &context, &error), WEIR_ERR_INVALID);
    assert_says(error.message, "WEIR_CREDITS");
    g_unsetenv("WEIR_CREDITS");

    ASSERT_STATUS(weir_context_open(settings, NULL, NULL), WEIR_ERR_INVALID);
    ASSERT_OK(weir_settings_set(settings, "nic", "sim", NULL));
    ASSERT_STATUS(weir_context_open(settings, &context, &error), WEIR_ERR_INVALID);
    assert_says(error.message, "needs a launcher");
    ASSERT_OK(weir_settings_set(settings, "credit_window", "17", NULL));
    ASSERT_STATUS(weir_context_open(settings, &context, &error), WEIR_ERR_INVALID);
    assert_says(error.message, "unsafe=on");
    g_assert_null(context);
    ASSERT_OK(weir_context_close(context));
    weir_context_free(context);
    weir_settings_free(settings);
}

static void poll_in_vain(WEIR_UNUSED struct weir_context *context, void *party,
                         enum weir_status status)
{
    ASSERT_OK(status);
    party_expect_nothing(party);
    ((struct party *)party)->done++;
}

static void start_one_that_ends_later(struct weir_context *context, void *party,
                                      WEIR_UNUSED enum weir_status status)
{
    ASSERT_OK(
        weir_am_send(context, AM(.peer = 1, .tag = 1, .done = poll_in_vain, .user = party), NULL));
}

static void ignore(WEIR_UNUSED struct weir_context *context, WEIR_UNUSED void *user,
                   WEIR_UNUSED int peer, WEIR_UNUSED const void *data, WEIR_UNUSED size_t length)
{
}

/* A handler polls after the blocking send has ended, and before it has taken its event. */
static void own_event(struct party *party)
{
    ASSERT_OK(weir_am_register(party->context, 1, ignore, NULL));
    if (party->rank == 1)
        return;
    ASSERT_OK(weir_am_send(
        party->context, AM(.peer = 1, .tag = 1, .done = start_one_that_ends_later, .user = party),
        NULL));
    ASSERT_OK(weir_tag_send(party->context, 1, 0, NULL, 0));
    g_assert_cmpuint(party->done, ==, 1);
}

static const struct trial trials[] = {
    {"peers", peers, 2, NULL, nothing_was_sent},
    {"active", active, 2, NULL, nothing_was_sent},
    {"memory", memory, 2, NULL, nothing_was_sent},
    {"one-sided", one_sided, 2},
    {"matching", matching, 2, NULL, nothing_was_sent},
    {"own-event", own_event, 2},
    {"queues", queues, 2, NULL, nothing_was_sent},
    {"missing-structs", missing_structs, 2, NULL, nothing_was_sent},
    {"older-structs", older_structs, 2},
    {"newer-structs", newer_structs, 2},
    {NULL},
};

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    trials_add("/arguments", trials, "nic=sim", 1);
    g_test_add_func("/arguments/settings-and-opening", test_settings_and_opening);
    return g_test_run();
}
