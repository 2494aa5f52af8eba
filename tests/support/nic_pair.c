#include "base/units.h"
#include "support/nic_suite.h"

enum {
    NAP_US = 200,
    MOST_NAPS = 150000
};

static void remember(void *user, const struct weir_record *record, WEIR_UNUSED const void *extra)
{
    g_array_append_vals(user, record, 1);
}

static void open_end(struct weir_nic_end *end, weir_nic_opener *open, const char *settings)
{
    weir_settings_init(&end->settings);
    g_auto(GStrv) assignments = g_strsplit(settings ? settings : "", " ", 0);
    for (char **assignment = assignments; *assignment; assignment++)
        WEIR_ASSERT_OK(weir_settings_assign(&end->settings, *assignment, NULL));
    WEIR_ASSERT_OK(weir_settings_resolve(&end->settings, 2, NULL));
    end->completions = g_array_new(false, false, sizeof(struct weir_completion));
    end->events = g_array_new(false, false, sizeof(struct weir_nic_event));
    end->records = g_array_new(false, false, sizeof(struct weir_record));
    weir_recorder_init(&end->recorder, &end->settings, NULL, 0);
    end->recorder.tap = remember;
    end->recorder.tap_user = end->records;
    if (open(&end->settings, &end->recorder, &end->nic, &end->error) != WEIR_OK)
        g_error("%s", end->error.message);
    for (enum weir_lane lane = WEIR_LANE_HIGH; lane <= WEIR_LANE_LOW; lane++)
        WEIR_ASSERT_OK(WEIR_ON(end, cq_size, lane, 2 * WEIR_END_SLOTS, NULL));
    end->memory = g_malloc0(WEIR_END_BYTES);
    WEIR_ASSERT_OK(WEIR_ON(end, region_register, end->memory, WEIR_END_BYTES,
                           WEIR_REGION_LOCAL_WRITE | WEIR_REGION_REMOTE_READ |
                               WEIR_REGION_REMOTE_WRITE | WEIR_REGION_REMOTE_ATOMIC,
                           &end->region, NULL));
}

void weir_nic_pair_open(struct weir_nic_pair *pair, weir_nic_opener *open, const char *settings)
{
    *pair = (struct weir_nic_pair){.a.other = &pair->b, .b.other = &pair->a};
    open_end(&pair->a, open, settings);
    open_end(&pair->b, open, settings);
}

static void close_end(struct weir_nic_end *end)
{
    while (end->open_qps)
        weir_nic_end_close_qp(end, (uint32_t)__builtin_ctz(end->open_qps));
    WEIR_ON(end, region_deregister, end->region.id);
    WEIR_ON(end, close);
    g_free(end->memory);
    g_array_unref(end->completions);
    g_array_unref(end->events);
    g_array_unref(end->records);
}

void weir_nic_pair_close(struct weir_nic_pair *pair)
{
    close_end(&pair->a);
    close_end(&pair->b);
}

struct weir_qp_address weir_nic_end_prepare(struct weir_nic_end *end, struct weir_qp_plan plan)
{
    struct weir_qp_address address;
    plan.send_slots = WEIR_END_SLOTS;
    plan.read_depth = 1;
    WEIR_ASSERT_OK(WEIR_ON(end, qp_prepare, &plan, &address, NULL));
    end->open_qps |= 1U << plan.qp;
    return address;
}

void weir_nic_end_close_qp(struct weir_nic_end *end, uint32_t qp)
{
    WEIR_ON(end, qp_close, qp);
    end->open_qps &= ~(1U << qp);
}

void weir_nic_pair_connect(struct weir_nic_pair *pair, uint32_t qp, enum weir_lane lane,
                           bool shared)
{
    struct weir_qp_address a =
        weir_nic_end_prepare(&pair->a, (struct weir_qp_plan){qp, 1, lane, .initiator = true,
                                                             .receives = WEIR_END_SLOTS});
    struct weir_qp_address b = weir_nic_end_prepare(
        &pair->b, (struct weir_qp_plan){qp, 0, lane, .receives = shared ? 0 : WEIR_END_SLOTS});
    WEIR_ASSERT_OK(WEIR_ON(&pair->b, qp_connect, qp, &a, NULL));
    WEIR_ASSERT_OK(WEIR_ON(&pair->a, qp_connect, qp, &b, NULL));
    g_assert_cmpuint(weir_nic_end_expect_event(&pair->a, WEIR_NIC_QP_READY).qp, ==, qp);
    g_assert_cmpuint(weir_nic_end_expect_event(&pair->b, WEIR_NIC_QP_READY).qp, ==, qp);
}

struct weir_span weir_nic_end_span(const struct weir_nic_end *end, size_t offset, uint32_t length)
{
    return (struct weir_span){end->memory + offset, length,
                              length ? end->region.id : WEIR_NO_REGION};
}

void weir_nic_end_send(struct weir_nic_end *end, uint32_t qp, uint64_t id, uint32_t length)
{
    struct weir_work work = {id, qp, WEIR_PATH_SEND, true,
                             .local = weir_nic_end_span(end, 0, length)};
    WEIR_ASSERT_OK(WEIR_ON(end, post_send, &work));
}

void weir_nic_end_poll(struct weir_nic_end *end)
{
    struct weir_completion found[WEIR_END_SLOTS];
    for (enum weir_lane lane = WEIR_LANE_HIGH; lane <= WEIR_LANE_LOW; lane++)
        g_array_append_vals(end->completions, found,
                            WEIR_ON(end, poll, lane, found, WEIR_LEN(found)));
    end->recorder.now += WEIR_MS;
    for (struct weir_nic_event event; WEIR_ON(end, poll_event, end->recorder.now, &event);)
        g_array_append_val(end->events, event);
}

static void await(struct weir_nic_end *end, const GArray *queue)
{
    for (unsigned naps = 0; !queue->len; naps++) {
        g_assert_cmpuint(naps, <, MOST_NAPS);
        g_usleep(naps ? NAP_US : 0);
        weir_nic_end_poll(end);
        weir_nic_end_poll(end->other);
    }
}

struct weir_completion weir_nic_end_expect(struct weir_nic_end *end, uint64_t id,
                                           enum weir_status status)
{
    await(end, end->completions);
    struct weir_completion completion = g_array_index(end->completions, struct weir_completion, 0);
    g_array_remove_index(end->completions, 0);
    g_assert_cmpuint(completion.id, ==, id);
    WEIR_ASSERT_STATUS(completion.status, status);
    return completion;
}

struct weir_nic_event weir_nic_end_expect_event(struct weir_nic_end *end, enum weir_nic_news news)
{
    for (;;) {
        await(end, end->events);
        struct weir_nic_event event = g_array_index(end->events, struct weir_nic_event, 0);
        g_array_remove_index(end->events, 0);
        if (event.news == news)
            return event;
    }
}
