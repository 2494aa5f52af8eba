/* The libfabric back end, on each provider: where TCP differs from a reliable connection. */
#include <arpa/inet.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>

#include "backends/ofi/ofi.h"
#include "base/units.h"

static const struct sockaddr_in *loopback(void)
{
    static struct sockaddr_in host = {AF_INET};
    host.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return &host;
}

struct end {
    struct weir_settings settings;
    struct weir_recorder recorder;
    struct weir_nic *nic;
    struct weir_qp_address address;
    GArray *completions, *events; /* Polled, and not yet expected. */
    struct weir_error error;
};

static enum weir_status try_open(struct end *end, const char *provider, const void *host)
{
    weir_settings_init(&end->settings);
    g_strlcpy(end->settings.provider, provider, sizeof end->settings.provider);
    weir_recorder_init(&end->recorder, &end->settings, NULL, 0);
    return weir_ofi_open(&end->settings, &end->recorder, host, &end->nic, &end->error);
}

#ifndef WEIR_HAVE_OFI

static void test_absence_is_explained(void)
{
    struct end end;
    g_assert_cmpint(try_open(&end, "tcp", loopback()), ==, WEIR_ERR_UNSUPPORTED);
    g_assert_nonnull(strstr(end.error.message, "built without libfabric"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ofi/absence-is-explained", test_absence_is_explained);
    return g_test_run();
}

#else

#include "backends/ofi/library.h"
#include "support/nic_suite.h"

enum {
    SLOTS = 64,
    RECEIVES = 600, /* More than tcp will take at once. */
    BULK = 8 << 20  /* More than a socket will buffer. */
};

struct pair {
    struct end a, b; /* `a` initiates. */
    uint64_t now;
    bool sockets;
};

static void open_end(struct end *end, const char *provider)
{
    WEIR_ASSERT_OK(try_open(end, provider, loopback()));
    WEIR_ASSERT_OK(WEIR_ON(end, cq_size, WEIR_LANE_HIGH, 4096, NULL));
    end->completions = g_array_new(false, false, sizeof(struct weir_completion));
    end->events = g_array_new(false, false, sizeof(struct weir_nic_event));
}

static void set_up(struct pair *pair, const void *provider)
{
    open_end(&pair->a, provider);
    open_end(&pair->b, provider);
    pair->sockets = g_str_equal(provider, "sockets");
}

static void close_end(struct end *end)
{
    WEIR_ON(end, close);
    g_array_unref(end->completions);
    g_array_unref(end->events);
}

static void tear_down(struct pair *pair, WEIR_UNUSED const void *provider)
{
    close_end(&pair->a);
    close_end(&pair->b);
}

static void progress_end(struct end *end, uint64_t now)
{
    struct weir_completion completions[3];
    g_array_append_vals(end->completions, completions,
                        WEIR_ON(end, poll, WEIR_LANE_HIGH, completions, WEIR_LEN(completions)));
    for (struct weir_nic_event event; WEIR_ON(end, poll_event, now, &event);)
        g_array_append_val(end->events, event);
}

static void progress(struct pair *pair, int times)
{
    while (times--) {
        pair->now += WEIR_MS;
        progress_end(&pair->a, pair->now);
        progress_end(&pair->b, pair->now);
    }
}

static void await(struct pair *pair, GArray *queue)
{
    gint64 deadline = g_get_monotonic_time() + 30 * G_TIME_SPAN_SECOND;
    while (!queue->len) {
        g_assert_cmpint(g_get_monotonic_time(), <, deadline);
        progress(pair, 1);
    }
}

static struct weir_completion next_completion(struct pair *pair, struct end *end)
{
    await(pair, end->completions);
    struct weir_completion completion = g_array_index(end->completions, struct weir_completion, 0);
    g_array_remove_index(end->completions, 0);
    return completion;
}

static void expect(struct pair *pair, struct end *end, uint64_t id, enum weir_status status)
{
    struct weir_completion completion = next_completion(pair, end);
    g_assert_cmpuint(completion.id, ==, id);
    g_assert_cmpstr(weir_status_name(completion.status), ==, weir_status_name(status));
}

static void expect_event(struct pair *pair, struct end *end, enum weir_nic_news news,
                         enum weir_status status)
{
    await(pair, end->events);
    g_assert_cmpint(g_array_index(end->events, struct weir_nic_event, 0).news, ==, news);
    g_assert_cmpint(g_array_index(end->events, struct weir_nic_event, 0).status, ==, status);
    g_array_remove_index(end->events, 0);
}

static void expect_silence(struct pair *pair, struct end *end)
{
    progress(pair, 200);
    g_assert_cmpuint(end->completions->len + end->events->len, ==, 0);
}

static void prepare(struct end *end, uint32_t qp, bool initiator, uint32_t receives)
{
    struct weir_qp_plan plan = {qp,
                                1,
                                WEIR_LANE_HIGH,
                                .initiator = initiator,
                                .send_slots = SLOTS,
                                .read_depth = 4,
                                .receives = receives};
    WEIR_ASSERT_OK(WEIR_ON(end, qp_prepare, &plan, &end->address, NULL));
}

static void join(struct pair *pair, uint32_t qp, uint32_t receives_at_b)
{
    prepare(&pair->a, qp, true, RECEIVES);
    prepare(&pair->b, qp, false, receives_at_b);
    WEIR_ASSERT_OK(WEIR_ON(&pair->b, qp_connect, qp, &pair->a.address, NULL));
    WEIR_ASSERT_OK(WEIR_ON(&pair->a, qp_connect, qp, &pair->b.address, NULL));
    expect_event(pair, &pair->a, WEIR_NIC_QP_READY, WEIR_OK);
    expect_event(pair, &pair->b, WEIR_NIC_QP_READY, WEIR_OK);
}

/* The message is its id. */
static enum weir_status send_id(struct end *end, uint32_t qp, uint64_t id, bool signalled)
{
    struct weir_work work = {id, qp, WEIR_PATH_SEND, signalled, true, {&id, 8, WEIR_NO_REGION}};
    return WEIR_ON(end, post_send, &work);
}

static enum weir_status receive(struct end *end, uint32_t qp, uint64_t id, void *to, uint32_t bytes)
{
    return WEIR_ON(end, post_receive, qp, WEIR_LANE_HIGH, id, (struct weir_span){to, bytes});
}

static struct weir_remote expose(struct end *end, void *base, size_t length, unsigned use)
{
    struct weir_region region;
    WEIR_ASSERT_OK(
        WEIR_ON(end, region_register, base, length, use | WEIR_REGION_LOCAL_WRITE, &region, NULL));
    return region.remote;
}

static void post(struct end *end, uint64_t id, enum weir_path path, void *local, uint32_t length,
                 struct weir_remote remote)
{
    struct weir_work work = {id, 0, path, true, .local = {local, length}, remote, 5, 45};
    WEIR_ASSERT_OK(WEIR_ON(end, post_send, &work));
}

static void test_flood_keeps_order(struct pair *pair, WEIR_UNUSED const void *provider)
{
    static uint64_t inbox[RECEIVES];
    join(pair, 0, RECEIVES);
    for (uint64_t id = 0; id < RECEIVES; id++)
        WEIR_ASSERT_OK(receive(&pair->b, 0, id, &inbox[id], 8));
    g_assert_cmpint(receive(&pair->b, 0, 0, inbox, 8), ==, WEIR_AGAIN);
    for (uint64_t id = 0; id < RECEIVES; id++) {
        WEIR_ASSERT_OK(send_id(&pair->a, 0, id, id % 60 == 59));
        if (id % 60 == 59)
            expect(pair, &pair->a, id, WEIR_OK);
    }
    for (uint64_t id = 0; id < RECEIVES; id++) {
        expect(pair, &pair->b, id, WEIR_OK);
        g_assert_cmpuint(inbox[id], ==, id);
    }
}

static void test_bulk_completes_in_order(struct pair *pair, WEIR_UNUSED const void *provider)
{
    g_autofree char *source = g_strnfill(BULK, 's'), *target = g_strnfill(BULK, 't');
    g_autofree char *copy = g_strnfill(BULK, 'c');
    uint64_t word;
    struct weir_remote remote =
        expose(&pair->b, target + 3, BULK - 3, WEIR_REGION_REMOTE_READ | WEIR_REGION_REMOTE_WRITE);
    join(pair, 0, RECEIVES);
    WEIR_ASSERT_OK(receive(&pair->b, 0, 9, &word, 8));
    post(&pair->a, 1, WEIR_PATH_WRITE, source, BULK - 3, remote);
    post(&pair->a, 2, WEIR_PATH_READ, copy, BULK - 3, remote);
    WEIR_ASSERT_OK(send_id(&pair->a, 0, 3, true));
    post(&pair->a, 4, WEIR_PATH_READ, NULL, 0, (struct weir_remote){0, 77});
    post(&pair->a, 5, WEIR_PATH_WRITE, NULL, 0, (struct weir_remote){0, 77});

    expect(pair, &pair->b, 9, WEIR_OK);
    g_assert_cmpmem(target, 4, "ttts", 4);
    g_assert_cmpmem(target + 3, BULK - 3, source, BULK - 3);
    for (uint64_t id = 1; id <= 5; id++)
        expect(pair, &pair->a, id, WEIR_OK);
    g_assert_cmpmem(copy, BULK - 3, source, BULK - 3);
}

static void test_write_waits_for_target(struct pair *pair, WEIR_UNUSED const void *provider)
{
    uint64_t source = 7, target = 0;
    struct weir_remote remote = expose(&pair->b, &target, 8, WEIR_REGION_REMOTE_WRITE);
    join(pair, 0, RECEIVES);
    for (uint64_t id = 0; id < SLOTS; id++)
        post(&pair->a, id, WEIR_PATH_WRITE, &source, 8, remote);
    for (int i = 0; i < 100; i++)
        progress_end(&pair->a, pair->now);
    g_assert_cmpuint(pair->a.completions->len, ==, 0);
    g_assert_cmpint(send_id(&pair->a, 0, 0, true), ==, WEIR_AGAIN);
    for (uint64_t id = 0; id < SLOTS; id++)
        expect(pair, &pair->a, id, WEIR_OK);
    g_assert_cmpuint(target, ==, 7);
}

static void test_atomics(struct pair *pair, WEIR_UNUSED const void *provider)
{
    uint64_t words[2] = {0, 40}, old[2];
    struct weir_remote remote = expose(&pair->b, (char *)words + 3, 13, WEIR_REGION_REMOTE_ATOMIC);
    remote.address += 5;
    g_assert_cmpuint(remote.address % 8, ==, 0);
    join(pair, 0, RECEIVES);
    g_assert_cmpint(pair->a.nic->caps.atomics, ==, pair->sockets);
    if (!pair->sockets) {
        struct weir_work work = {.path = WEIR_PATH_FETCH_ADD};
        g_assert_cmpint(WEIR_ON(&pair->a, post_send, &work), ==, WEIR_ERR_UNSUPPORTED);
        return;
    }
    post(&pair->a, 1, WEIR_PATH_FETCH_ADD, &old[0], 8, remote);
    post(&pair->a, 2, WEIR_PATH_COMPARE_SWAP, &old[1], 8, remote);
    expect(pair, &pair->a, 1, WEIR_OK);
    expect(pair, &pair->a, 2, WEIR_OK);
    g_assert_true(old[0] == 40 && old[1] == 45 && words[1] == 5);
}

static void test_dry_shared_queue_recovers(struct pair *pair, WEIR_UNUSED const void *provider)
{
    uint64_t word, next[2] = {0};
    WEIR_ASSERT_OK(WEIR_ON(&pair->b, srq_open, WEIR_LANE_HIGH, 1, NULL));
    for (uint32_t qp = 0; qp < 2; qp++) {
        join(pair, qp, 0);
        for (uint64_t id = 0; id < SLOTS; id++)
            WEIR_ASSERT_OK(send_id(&pair->a, qp, id, id == SLOTS - 1));
    }
    expect_silence(pair, &pair->b);
    WEIR_ASSERT_OK(WEIR_ON(&pair->b, srq_arm, WEIR_LANE_HIGH, 1, NULL));
    for (uint64_t id = 0; id < 2 * SLOTS; id++) {
        WEIR_ASSERT_OK(receive(&pair->b, WEIR_NO_QP, id, &word, 8));
        g_assert_cmpint(receive(&pair->b, WEIR_NO_QP, id, &word, 8), ==, WEIR_AGAIN);
        struct weir_completion got = next_completion(pair, &pair->b);
        g_assert_true(got.id == id && got.length == 8 && got.status == WEIR_OK);
        g_assert_cmpuint(word, ==, next[got.qp]++);
        progress(pair, id % 3);
    }
    expect_event(pair, &pair->b, WEIR_NIC_SRQ_LOW, WEIR_OK);
    expect_silence(pair, &pair->b);
}

static void test_short_receive_fails(struct pair *pair, WEIR_UNUSED const void *provider)
{
    uint64_t words[2];
    join(pair, 0, RECEIVES);
    WEIR_ASSERT_OK(receive(&pair->b, 0, 1, &words[0], 4));
    WEIR_ASSERT_OK(receive(&pair->b, 0, 2, &words[1], 8));
    WEIR_ASSERT_OK(send_id(&pair->a, 0, 1, false));
    expect(pair, &pair->b, 1, WEIR_ERR_LENGTH);
    expect(pair, &pair->b, 2, WEIR_ERR_FLUSHED);
    expect_event(pair, &pair->b, WEIR_NIC_QP_ERROR, WEIR_ERR_LENGTH);
    WEIR_ASSERT_OK(send_id(&pair->b, 0, 3, false));
    expect(pair, &pair->b, 3, WEIR_ERR_FLUSHED);
}

static void test_short_shared_receive_fails(struct pair *pair, WEIR_UNUSED const void *provider)
{
    uint64_t words[2];
    WEIR_ASSERT_OK(WEIR_ON(&pair->b, srq_open, WEIR_LANE_HIGH, 2, NULL));
    WEIR_ASSERT_OK(receive(&pair->b, WEIR_NO_QP, 1, &words[0], 4));
    WEIR_ASSERT_OK(receive(&pair->b, WEIR_NO_QP, 2, &words[1], 8));
    join(pair, 0, 0);
    WEIR_ASSERT_OK(send_id(&pair->a, 0, 1, false));
    expect(pair, &pair->b, 1, WEIR_ERR_LENGTH);
    expect_event(pair, &pair->b, WEIR_NIC_QP_ERROR, WEIR_ERR_LENGTH);
    join(pair, 1, 0); /* The other receive was not flushed. */
    WEIR_ASSERT_OK(send_id(&pair->a, 1, 1, false));
    expect(pair, &pair->b, 2, WEIR_OK);
}

static void test_write_needs_the_right(struct pair *pair, WEIR_UNUSED const void *provider)
{
    uint64_t source = 7, target = 0;
    struct weir_remote remote = expose(&pair->b, &target, 8, 0);
    join(pair, 0, RECEIVES);
    post(&pair->a, 1, WEIR_PATH_WRITE, &source, 8, remote);
    WEIR_ASSERT_OK(send_id(&pair->a, 0, 2, false));
    /* A tcp target can only hang up. */
    enum weir_status status = pair->sockets ? WEIR_ERR_ACCESS : WEIR_ERR_UNREACHABLE;
    expect(pair, &pair->a, 1, status);
    expect(pair, &pair->a, 2, WEIR_ERR_FLUSHED);
    expect_event(pair, &pair->a, WEIR_NIC_QP_ERROR, status);
    g_assert_cmpuint(target, ==, 0);
}

static void test_close_is_silent_until_a_send(struct pair *pair, WEIR_UNUSED const void *provider)
{
    uint64_t words[2];
    join(pair, 0, RECEIVES);
    WEIR_ASSERT_OK(receive(&pair->b, 0, 1, &words[0], 8));
    WEIR_ASSERT_OK(receive(&pair->b, 0, 2, &words[1], 8));
    WEIR_ASSERT_OK(send_id(&pair->a, 0, 1, true));
    expect(pair, &pair->a, 1, WEIR_OK);
    WEIR_ON(&pair->a, qp_close, 0);
    expect(pair, &pair->b, 1, WEIR_OK);
    pair->now += 60 * WEIR_SECOND;
    expect_silence(pair, &pair->b);

    WEIR_ASSERT_OK(send_id(&pair->b, 0, 3, true));
    g_assert_cmpint(WEIR_ON(&pair->b, arm), ==, -1);
    expect(pair, &pair->b, 3, WEIR_ERR_UNREACHABLE);
    expect(pair, &pair->b, 2, WEIR_ERR_FLUSHED);
    expect_silence(pair, &pair->a);
}

/* Each round abandons a send. `sockets` never gets it back, and must say so before it hangs. */
static void test_close_in_mid_flight(struct pair *pair, WEIR_UNUSED const void *provider)
{
    for (int round = 0; round < 64; round++) {
        g_autofree uint64_t *word = g_new(uint64_t, 1);
        join(pair, 0, RECEIVES);
        WEIR_ASSERT_OK(receive(&pair->b, 0, 1, word, 8));
        WEIR_ASSERT_OK(send_id(&pair->a, 0, 1, true));
        expect(pair, &pair->b, 1, WEIR_OK);
        expect(pair, &pair->a, 1, WEIR_OK);
        WEIR_ASSERT_OK(receive(&pair->b, 0, 2, word, 8));
        WEIR_ASSERT_OK(send_id(&pair->a, 0, 2, true));
        WEIR_ON(&pair->a, qp_close, 0);
        WEIR_ON(&pair->b, qp_close, 0);
    }
    expect_silence(pair, &pair->a);
    expect_silence(pair, &pair->b);
    struct weir_qp_plan plan = {.send_slots = 1, .receives = 1};
    g_assert_cmpint(WEIR_ON(&pair->a, qp_prepare, &plan, &pair->a.address, NULL), ==,
                    pair->sockets ? WEIR_ERR_DEVICE : WEIR_OK);
}

static void test_old_token_is_refused(struct pair *pair, WEIR_UNUSED const void *provider)
{
    prepare(&pair->b, 0, false, RECEIVES);
    struct weir_qp_address old = pair->b.address;
    WEIR_ON(&pair->b, qp_close, 0);
    prepare(&pair->b, 0, false, RECEIVES);
    prepare(&pair->a, 0, true, RECEIVES);
    WEIR_ASSERT_OK(WEIR_ON(&pair->b, qp_connect, 0, &pair->a.address, NULL));
    WEIR_ASSERT_OK(WEIR_ON(&pair->a, qp_connect, 0, &old, NULL));
    expect_event(pair, &pair->a, WEIR_NIC_QP_ERROR, WEIR_ERR_UNREACHABLE);
    expect_silence(pair, &pair->b);
}

static void test_closed_device_is_unreachable(struct pair *pair, const void *provider)
{
    struct end gone;
    open_end(&gone, provider);
    prepare(&gone, 0, false, RECEIVES);
    close_end(&gone);
    prepare(&pair->a, 0, true, RECEIVES);
    WEIR_ASSERT_OK(WEIR_ON(&pair->a, qp_connect, 0, &gone.address, NULL));
    expect_event(pair, &pair->a, WEIR_NIC_QP_ERROR, WEIR_ERR_UNREACHABLE);
}

static void test_arm(struct pair *pair, WEIR_UNUSED const void *provider)
{
    uint64_t word;
    join(pair, 0, RECEIVES);
    WEIR_ASSERT_OK(receive(&pair->b, 0, 1, &word, 8));
    progress(pair, 3);
    struct pollfd sleeper = {WEIR_ON(&pair->b, arm), POLLIN};
    g_assert_cmpint(sleeper.fd < 0, ==, pair->sockets);
    if (pair->sockets)
        return;
    progress_end(&pair->b, pair->now);
    g_assert_cmpint(poll(&sleeper, 1, 0), ==, 0);
    WEIR_ASSERT_OK(send_id(&pair->a, 0, 1, false));
    g_assert_cmpint(poll(&sleeper, 1, 30000), ==, 1);
    expect(pair, &pair->b, 1, WEIR_OK);
    g_assert_cmpint(WEIR_ON(&pair->b, arm), ==, sleeper.fd);
    g_assert_cmpint(poll(&sleeper, 1, 0), ==, 0);
}

static void test_misuse_is_refused(struct pair *pair, WEIR_UNUSED const void *provider)
{
    struct end *end = &pair->a, other;
    struct weir_qp_plan plan = {.send_slots = 1};
    g_assert_cmpint(WEIR_ON(end, qp_prepare, &plan, &end->address, NULL), ==, WEIR_ERR_INVALID);
    g_assert_cmpint(WEIR_ON(end, srq_open, WEIR_LANE_HIGH, 0, NULL), ==, WEIR_ERR_INVALID);
    g_assert_cmpint(WEIR_ON(end, qp_connect, 0, &end->address, NULL), ==, WEIR_ERR_INVALID);
    g_assert_cmpint(receive(end, 0, 0, NULL, 0), ==, WEIR_ERR_INVALID);
    g_assert_cmpint(receive(end, WEIR_NO_QP, 0, NULL, 0), ==, WEIR_ERR_INVALID);
    prepare(end, 0, true, 1);
    g_assert_cmpint(send_id(end, 0, 0, true), ==, WEIR_ERR_INVALID);

    open_end(&other, pair->sockets ? "tcp" : "sockets");
    prepare(&other, 0, false, 1);
    g_assert_cmpint(WEIR_ON(end, qp_connect, 0, &other.address, &end->error), ==,
                    WEIR_ERR_MISMATCH);
    g_assert_nonnull(strstr(end->error.message, "rank 1's address is not of"));
    close_end(&other);
}

static void test_region_ids_are_reused(struct pair *pair, WEIR_UNUSED const void *provider)
{
    struct weir_region region;
    for (uint32_t i = 0; i < 40; i++) {
        WEIR_ASSERT_OK(
            WEIR_ON(&pair->a, region_register, pair, 8, WEIR_REGION_REMOTE_READ, &region, NULL));
        g_assert_cmpuint(region.id, ==, i);
    }
    WEIR_ON(&pair->a, region_deregister, 17);
    WEIR_ASSERT_OK(WEIR_ON(&pair->a, region_register, pair, 8, 0, &region, NULL));
    g_assert_cmpuint(region.id, ==, 17);
}

static enum weir_status open_on_loopback(const struct weir_settings *settings,
                                         struct weir_recorder *recorder, struct weir_nic **nic,
                                         struct weir_error *error)
{
    return weir_ofi_open(settings, recorder, (const struct sockaddr *)loopback(), nic, error);
}

/* This must run first, while libfabric is not yet loaded. */
static void test_loading_leaves_signals_alone(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGABRT, SIGSEGV};
    struct sigaction before[WEIR_LEN(numbers)], after;
    for (size_t i = 0; i < WEIR_LEN(numbers); i++)
        sigaction(numbers[i], NULL, &before[i]);
    struct end end;
    open_end(&end, "tcp");
    close_end(&end);
    for (size_t i = 0; i < WEIR_LEN(numbers); i++) {
        sigaction(numbers[i], NULL, &after);
        g_assert_true(after.sa_handler == before[i].sa_handler);
    }
}

static void test_failure_to_open_is_explained(void)
{
    struct end end;
    g_assert_cmpint(try_open(&end, "psm2", loopback()), ==, WEIR_ERR_INVALID);
    g_assert_nonnull(strstr(end.error.message, "tcp or sockets"));
    g_assert_cmpint(try_open(&end, "tcp", &(struct sockaddr){AF_UNIX}), ==, WEIR_ERR_INVALID);

    struct sockaddr_in not_ours = {AF_INET}; /* It is only bound, so nothing is sent there. */
    inet_pton(AF_INET, "203.0.113.9", &not_ours.sin_addr);
    g_assert_cmpint(try_open(&end, "tcp", &not_ours), !=, WEIR_OK);
    g_assert_nonnull(strstr(end.error.message, "cannot listen at 203.0.113.9"));

    struct weir_ofi_library library;
    g_assert_cmpint(weir_ofi_library_load(&library, "libweir-none.so", &end.error), ==,
                    WEIR_ERR_UNSUPPORTED);
    g_assert_nonnull(strstr(end.error.message, "libweir-none.so"));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(struct pair *, const void *);
    } tests[] = {
        {"flood-keeps-order", test_flood_keeps_order},
        {"bulk-completes-in-order", test_bulk_completes_in_order},
        {"write-waits-for-target", test_write_waits_for_target},
        {"atomics", test_atomics},
        {"dry-shared-queue-recovers", test_dry_shared_queue_recovers},
        {"short-receive-fails", test_short_receive_fails},
        {"short-shared-receive-fails", test_short_shared_receive_fails},
        {"write-needs-the-right", test_write_needs_the_right},
        {"close-is-silent-until-a-send", test_close_is_silent_until_a_send},
        {"close-in-mid-flight", test_close_in_mid_flight},
        {"old-token-is-refused", test_old_token_is_refused},
        {"closed-device-is-unreachable", test_closed_device_is_unreachable},
        {"arm", test_arm},
        {"misuse-is-refused", test_misuse_is_refused},
        {"region-ids-are-reused", test_region_ids_are_reused},
    };
    static const char *const providers[] = {"tcp", "sockets"};
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ofi/loading-leaves-signals-alone", test_loading_leaves_signals_alone);
    g_test_add_func("/ofi/failure-to-open-is-explained", test_failure_to_open_is_explained);
    weir_nic_suite_add("/ofi/tcp/seam", open_on_loopback, "provider=tcp");
    weir_nic_suite_add("/ofi/sockets/seam", open_on_loopback, "provider=sockets");
    for (size_t p = 0; p < WEIR_LEN(providers); p++)
        for (size_t i = 0; i < WEIR_LEN(tests); i++) {
            g_autofree char *path = g_strdup_printf("/ofi/%s/%s", providers[p], tests[i].name);
            g_test_add(path, struct pair, providers[p], set_up, tests[i].run, tear_down);
        }
    return g_test_run();
}

#endif
