/* The verbs back end on a real kernel driver: the seam's suite, and then how things go wrong. */
#include <linux/capability.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backends/verbs/device.h"
#include "support/nic_suite.h"

static void set_up(struct weir_nic_pair *pair, const void *settings)
{
    weir_nic_pair_open(pair, weir_verbs_open, settings);
    weir_nic_pair_connect(pair, 0, WEIR_LANE_HIGH, false);
}

static void tear_down(struct weir_nic_pair *pair, WEIR_UNUSED const void *settings)
{
    weir_nic_pair_close(pair);
}

#define STORY(name) static void name(struct weir_nic_pair *pair, WEIR_UNUSED const void *settings)

static void assert_states(const struct weir_nic_end *end, const char *expected)
{
    g_autoptr(GString) seen = g_string_new("RESET");
    for (size_t i = 0; i < end->records->len; i++) {
        const struct weir_record *record = &g_array_index(end->records, struct weir_record, i);
        if (record->kind == WEIR_KIND_STATE)
            g_string_append_printf(seen, " %s",
                                   weir_words_name(weir_qp_machine.states, record->state.to));
    }
    g_assert_cmpstr(seen->str, ==, expected);
}

STORY(settings_reach_the_qp)
{
    struct ibv_qp_attr got;
    struct ibv_qp_init_attr made;
    g_assert_cmpint(ibv_query_qp(weir_verbs_of(pair->a.nic)->qps[0]->qp, &got, IBV_QP_AV, &made),
                    ==, 0);
    g_assert_cmpint(got.path_mtu, ==, IBV_MTU_512);
    g_assert_cmpint(got.timeout, ==, 14);
    g_assert_cmpint(got.retry_cnt, ==, 7);
    g_assert_cmpint(got.rnr_retry, ==, 2);
    g_assert_cmpint(got.min_rnr_timer, ==, 12);
    g_assert_cmpint(got.ah_attr.grh.traffic_class, ==, 96);
    g_assert_cmpuint(pair->a.nic->caps.max_inline, ==, 512); /* Of the 1024 asked for. */
    const struct weir_record *second = &g_array_index(pair->a.records, struct weir_record, 1);
    g_assert_true(second->kind == WEIR_KIND_NOTE && second->note.warning); /* Of retry_count. */
}

STORY(a_missing_receive_is_rnr_and_flushes_the_rest)
{
    weir_nic_end_send(&pair->a, 0, 1, 8);
    weir_nic_end_send(&pair->a, 0, 2, 8);
    weir_nic_end_expect(&pair->a, 1, WEIR_ERR_RNR);
    weir_nic_end_expect(&pair->a, 2, WEIR_ERR_FLUSHED);
    weir_nic_end_close_qp(&pair->a, 0);
    assert_states(&pair->a, "RESET INIT RTR RTS ERR RESET");
}

STORY(a_wrong_key_is_an_access_error)
{
    struct weir_work work = {
        1,
        0,
        WEIR_PATH_WRITE,
        true,
        .local = weir_nic_end_span(&pair->a, 0, 8),
        .remote = {pair->b.region.remote.address, pair->b.region.remote.key ^ 1}};
    WEIR_ASSERT_OK(WEIR_ON(&pair->a, post_send, &work));
    weir_nic_end_expect(&pair->a, 1, WEIR_ERR_ACCESS);
}

STORY(a_closed_peer_is_unreachable)
{
    weir_nic_end_close_qp(&pair->b, 0);
    weir_nic_end_send(&pair->a, 0, 1, 8);
    weir_nic_end_expect(&pair->a, 1, WEIR_ERR_UNREACHABLE);
}

STORY(what_the_device_cannot_take_is_refused)
{
    struct weir_nic_end *a = &pair->a;
    struct weir_qp_address address;
    struct weir_qp_plan plan = {1, .send_slots = a->nic->caps.max_queue + 1, .receives = 1};
    WEIR_ASSERT_STATUS(WEIR_ON(a, qp_prepare, &plan, &address, NULL), WEIR_ERR_DEVICE);
    WEIR_ASSERT_STATUS(WEIR_ON(a, cq_size, WEIR_LANE_LOW, a->nic->caps.max_cq + 1, NULL),
                       WEIR_ERR_DEVICE);
    WEIR_ASSERT_STATUS(WEIR_ON(a, srq_open, WEIR_LANE_LOW, 1 << 30, NULL), WEIR_ERR_DEVICE);
    struct weir_region region;
    WEIR_ASSERT_STATUS(WEIR_ON(a, region_register, NULL, 8, 0, &region, NULL), WEIR_ERR_ACCESS);
    weir_nic_end_prepare(a, (struct weir_qp_plan){1, .receives = 1});
    WEIR_ASSERT_STATUS(WEIR_ON(a, post_send, &(struct weir_work){1, 1}), WEIR_ERR_INVALID);
}

static void share(struct weir_nic_pair *pair)
{
    WEIR_ASSERT_OK(WEIR_ON(&pair->b, srq_open, WEIR_LANE_LOW, 4, NULL));
    for (unsigned id = 10; id < 14; id++)
        WEIR_ASSERT_OK(WEIR_ON(&pair->b, post_receive, WEIR_NO_QP, WEIR_LANE_LOW, id,
                               weir_nic_end_span(&pair->b, 0, 8)));
    weir_nic_pair_connect(pair, 1, WEIR_LANE_LOW, true);
}

STORY(a_shared_queue_says_when_it_is_low)
{
    share(pair);
    WEIR_ASSERT_OK(WEIR_ON(&pair->b, srq_arm, WEIR_LANE_LOW, 4, NULL));
    struct pollfd watched = {WEIR_ON(&pair->b, arm), POLLIN};
    g_assert_cmpint(poll(&watched, 1, 0), ==, 0);
    weir_nic_end_send(&pair->a, 1, 1, 8);
    g_assert_cmpuint(weir_nic_end_expect_event(&pair->b, WEIR_NIC_SRQ_LOW).lane, ==, WEIR_LANE_LOW);
}

STORY(a_shared_receive_outlives_its_qp)
{
    share(pair);
    weir_nic_end_send(&pair->a, 1, 1, 8);
    for (struct weir_completion sent; !WEIR_ON(&pair->a, poll, WEIR_LANE_LOW, &sent, 1);)
        g_usleep(200);
    weir_nic_end_send(&pair->b, 1, 2, 8); /* It fails, and that must not be heard of. */
    weir_nic_end_close_qp(&pair->b, 1);
    g_assert_cmpuint(weir_nic_end_expect(&pair->b, 10, WEIR_OK).qp, ==, WEIR_NO_QP);
    weir_nic_end_poll(&pair->b);
    g_assert_cmpuint(pair->b.completions->len, ==, 0);
}

/* Soft-RoCE raises few kinds of event, so these are handed to the back end as a device would. */
STORY(events_are_translated)
{
    struct weir_verbs *verbs = weir_verbs_of(pair->a.nic);
    const struct ibv_async_event events[] = {
        {{.qp = verbs->qps[0]->qp}, IBV_EVENT_QP_LAST_WQE_REACHED},
        {{.qp = verbs->qps[0]->qp}, IBV_EVENT_QP_ACCESS_ERR},
        {{.cq = verbs->lanes[WEIR_LANE_LOW].cq}, IBV_EVENT_CQ_ERR},
        {{.port_num = 9}, IBV_EVENT_PORT_ERR},
        {{.port_num = 1}, IBV_EVENT_PORT_ERR},
    };
    weir_verbs_await_last_receive(verbs, verbs->qps[0]); /* Gives up by itself. */
    for (size_t i = 0; i < WEIR_LEN(events); i++)
        weir_verbs_hear(verbs, &events[i]);
    g_assert_true(verbs->qps[0]->took_last_receive);
    WEIR_ASSERT_STATUS(weir_nic_end_expect_event(&pair->a, WEIR_NIC_QP_ERROR).status,
                       WEIR_ERR_ACCESS);
    g_assert_cmpuint(weir_nic_end_expect_event(&pair->a, WEIR_NIC_CQ_ERROR).lane, ==,
                     WEIR_LANE_LOW);
    weir_nic_end_expect_event(&pair->a, WEIR_NIC_OTHER);
    weir_nic_end_expect_event(&pair->a, WEIR_NIC_PORT_DOWN);
    assert_states(&pair->a, "RESET INIT RTR RTS ERR");

    weir_verbs_hear(verbs, &events[1]);
    weir_nic_end_close_qp(&pair->a, 0);
    weir_nic_end_poll(&pair->a);
    g_assert_cmpuint(pair->a.events->len, ==, 0);
}

STORY(the_locked_memory_limit_is_explained)
{
    /* Root is exempt from the limit, so for a moment this process gives up its capabilities. */
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct before[2], during[2];
    g_assert_cmpint(syscall(SYS_capget, &header, before), ==, 0);
    memcpy(during, before, sizeof during);
    during[0].effective = 0;
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){65536, limit.rlim_max});
    syscall(SYS_capset, &header, during);
    struct weir_nic_end *a = &pair->a;
    struct weir_region region;
    enum weir_status status = WEIR_ON(a, region_register, a->memory, 1, 0, &region, &a->error);
    syscall(SYS_capset, &header, before);
    setrlimit(RLIMIT_MEMLOCK, &limit);

    WEIR_ASSERT_STATUS(status, WEIR_ERR_LOCKED_MEMORY);
    g_assert_true(
        g_pattern_match_simple("*needs 4 KiB*limit is 64 KiB*ulimit -l*", a->error.message));
    g_assert_cmpuint(strlen(a->error.message), <=, WEIR_EXTRA_BYTES);
}

static void test_a_wrong_device_lists_the_real_one(void)
{
    struct weir_settings settings;
    struct weir_error error;
    struct weir_nic *nic;
    weir_settings_init(&settings);
    WEIR_ASSERT_OK(weir_verbs_check(&settings, NULL));
    weir_settings_assign(&settings, "device=absent", NULL);
    WEIR_ASSERT_STATUS(weir_verbs_open(&settings, NULL, &nic, &error), WEIR_ERR_INVALID);
    g_assert_nonnull(strstr(error.message, "rxe"));
}

#define ADD(story, settings) \
    g_test_add("/verbs/" #story, struct weir_nic_pair, settings, set_up, story, tear_down)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    weir_nic_suite_add("/verbs/seam", weir_verbs_open, NULL);
    ADD(settings_reach_the_qp, "mtu=512 ack_timeout=60ms retry_count=7 rnr_retry=2 rnr_timer=640us "
                               "traffic_class=96 inline_limit=1k");
    ADD(a_missing_receive_is_rnr_and_flushes_the_rest, NULL);
    ADD(a_wrong_key_is_an_access_error, NULL);
    ADD(a_closed_peer_is_unreachable, "ack_timeout=4ms retry_count=1");
    ADD(what_the_device_cannot_take_is_refused, NULL);
    ADD(a_shared_queue_says_when_it_is_low, NULL);
    ADD(a_shared_receive_outlives_its_qp, NULL);
    ADD(events_are_translated, NULL);
    ADD(the_locked_memory_limit_is_explained, NULL);
    g_test_add_func("/verbs/wrong-device", test_a_wrong_device_lists_the_real_one);
    return g_test_run();
}
