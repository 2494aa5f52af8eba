/* The simulated NIC keeps the seam's promises, and is strict about its limits. */
#include "seam/qp_machine.h"
#include "seam/ring_frame.h"
#include "support/fabric_rig.h"

#define assert_status(call, status) g_assert_cmpint(call, ==, status)
#define PAIR(stage, alice, bob) \
    struct actor *alice = stage_actor(&(stage), 0), *bob = stage_actor(&(stage), 1)

static enum weir_status post(struct actor *actor, struct weir_work work)
{
    work.qp = !actor->rank;
    return actor->nic->ops->post_send(actor->nic, &work);
}

static void test_send(void)
{
    struct stage stage = {0};
    stage_open_pair(&stage, "mtu=1024", NULL);
    PAIR(stage, alice, bob);
    for (size_t i = 0; i < 5000; i++)
        alice->memory[i] = i % 251;
    actor_receive(bob, 0, 7, 100, 8000);
    assert_status(actor_send(alice, 1, 9, 5000), WEIR_OK);
    stage_settle(&stage);

    g_assert_cmpmem(bob->memory + 100, 5000, alice->memory, 5000);
    g_assert_cmpuint(actor_completion(bob, 0).id, ==, 7);
    g_assert_cmpuint(actor_completion(bob, 0).length, ==, 5000);
    g_assert_cmpuint(actor_completion(alice, 0).id, ==, 9);
    g_assert_cmpuint(actor_completion(alice, 0).qp, ==, 1);
    g_assert_cmpuint(bob->empty_at, >, bob->found_at);
    g_assert_cmpuint(weir_fabric_now(stage.fabric), <, 50 * WEIR_US); /* No idle ack timer. */
    g_assert_cmpuint(stage_count(&stage, WEIR_KIND_STATE), ==, 2 * 3);
    g_assert_cmpuint(stage_count(&stage, WEIR_KIND_QP), ==, 2);
    g_assert_cmpuint(stage_count(&stage, WEIR_KIND_MISHAP), ==, 0);
    stage_close(&stage);
}

static void test_one_sided(void)
{
    struct stage stage = {.seed = 3};
    stage_open_pair(&stage, NULL, NULL);
    PAIR(stage, alice, bob);
    uint64_t forty = 40, *words = (uint64_t *)alice->memory;
    struct weir_remote word = {bob->region.remote.address + 8, bob->region.remote.key};
    const struct weir_work works[] = {
        {1, 0, WEIR_PATH_WRITE, true, true, {&forty, 8, WEIR_NO_REGION}, word},
        {2, 0, WEIR_PATH_FETCH_ADD, true, false, actor_span(alice, 0, 8), word, 2},
        {3, 0, WEIR_PATH_COMPARE_SWAP, true, false, actor_span(alice, 8, 8), word, 99, 42},
        {4, 0, WEIR_PATH_READ, true, false, actor_span(alice, 16, 8), word},
    };
    for (size_t i = 0; i < WEIR_LEN(works); i++)
        assert_status(post(alice, works[i]), WEIR_OK);
    stage_settle(&stage);
    for (size_t i = 0; i < WEIR_LEN(works); i++)
        g_assert_cmpuint(actor_completion(alice, i).id, ==, i + 1);
    g_assert_cmpmem(words, 24, ((uint64_t[]){40, 42, 99}), 24);

    bob->nic->ops->region_deregister(bob->nic, bob->region.id);
    assert_status(post(alice, works[3]), WEIR_OK);
    stage_settle(&stage);
    assert_status(actor_completion(alice, 4).status, WEIR_ERR_ACCESS);
    g_assert_cmpint(actor_event(bob, 0).news, ==, WEIR_NIC_QP_ERROR);
    assert_status(actor_event(bob, 0).status, WEIR_ERR_ACCESS);
    stage_close(&stage);
}

static void test_ring_write_wakes_its_target(void)
{
    struct stage stage = {0};
    stage_open_pair(&stage, NULL, NULL);
    PAIR(stage, alice, bob);
    stage_settle(&stage);
    uint64_t turns = bob->turns;
    weir_ring_frame_seal(alice->memory, 48, 1);
    post(alice, (struct weir_work){.path = WEIR_PATH_RING,
                                   .local = actor_span(alice, 0, 64),
                                   .remote = bob->region.remote});
    g_assert_cmpuint(bob->nic->ops->ring_poll(bob->nic, actor_span(bob, 0, 64), 1), ==, 0);
    stage_settle(&stage);
    g_assert_cmpuint(bob->turns, >, turns);
    g_assert_cmpuint(bob->nic->ops->ring_poll(bob->nic, actor_span(bob, 0, 64), 1), ==, 48);
    g_assert_cmpuint(alice->completions->len + bob->completions->len, ==, 0);
    stage_close(&stage);
}

static void test_send_slots_return_when_polled(void)
{
    struct stage stage = {0};
    stage_open_pair(&stage, NULL, NULL);
    PAIR(stage, alice, bob);
    struct weir_work write = {
        .path = WEIR_PATH_RING, .local = actor_span(alice, 0, 8), .remote = bob->region.remote};
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 16; i++) {
            write.signalled = round == 0 && i == 15;
            assert_status(post(alice, write), WEIR_OK);
        }
        assert_status(post(alice, write), WEIR_ERR_NO_BUFFER);
        stage_settle(&stage);
    }
    assert_status(post(alice, write), WEIR_ERR_NO_BUFFER);
    g_assert_cmpuint(stage_count(&stage, WEIR_KIND_NOTE), ==, 1);
    stage_close(&stage);
}

static void test_rnr_settings(void)
{
    struct stage stage = {0};
    stage_open_pair(&stage, "rnr_retry=2;rnr_timer=640us", NULL);
    struct actor *alice = stage_actor(&stage, 0);
    actor_send(alice, 1, 1, 8);
    actor_send(alice, 1, 2, 8);
    stage_settle(&stage);
    assert_status(actor_completion(alice, 0).status, WEIR_ERR_RNR);
    assert_status(actor_completion(alice, 1).status, WEIR_ERR_FLUSHED);
    g_assert_cmpuint(stage_mishaps(&stage, WEIR_MISHAP_RNR), ==, 3);
    g_assert_cmpuint(alice->found_at / (640 * WEIR_US), ==, 2);
    const struct weir_record *last =
        &g_array_index(stage.records, struct weir_record, stage.records->len - 1);
    g_assert_cmpint(last->kind, ==, WEIR_KIND_STATE);
    g_assert_cmpint(last->state.to, ==, WEIR_QP_ERR);
    g_assert_cmpuint(last->t / (640 * WEIR_US), ==, 2);
    stage_close(&stage);
}

static void test_endless_rnr_stalls_and_can_go_on(void)
{
    struct stage stage = {.plan.stall_ns = 5 * WEIR_MS};
    stage_open_pair(&stage, "rnr_retry=7", NULL);
    PAIR(stage, alice, bob);
    actor_send(alice, 1, 1, 8);
    g_assert_cmpint(weir_fabric_run(stage.fabric), ==, WEIR_FABRIC_STALLED);
    g_assert_cmpuint(weir_fabric_now(stage.fabric), <, 6 * WEIR_MS);
    actor_receive(bob, 0, 1, 0, 8);
    stage_settle(&stage);
    assert_status(actor_completion(alice, 0).status, WEIR_OK);
    stage_close(&stage);
}

static void test_closed_qp_is_silent_and_unreachable(void)
{
    struct stage stage = {.plan.stall_ns = 100 * WEIR_US};
    stage_open_pair(&stage, "retry_count=2;ack_timeout=1ms", NULL);
    PAIR(stage, alice, bob);
    actor_receive(bob, 0, 1, 0, 8);
    bob->nic->ops->qp_close(bob->nic, 0);
    actor_send(alice, 1, 1, 8);
    stage_settle(&stage);
    assert_status(actor_completion(alice, 0).status, WEIR_ERR_UNREACHABLE);
    g_assert_cmpuint(stage_mishaps(&stage, WEIR_MISHAP_DROP), ==, 3);
    g_assert_cmpuint(alice->found_at / WEIR_MS, ==, 3);
    g_assert_cmpuint(bob->completions->len, ==, 0);

    actor_send(alice, 1, 2, 8); /* Flushed at once, and withdrawn by the close. */
    alice->nic->ops->qp_close(alice->nic, 1);
    stage_connect(&stage, 0, 1, 16);
    actor_receive(bob, 0, 3, 0, 8);
    actor_send(alice, 1, 4, 8);
    stage_settle(&stage);
    g_assert_cmpuint(actor_completion(alice, 1).id, ==, 4);
    g_assert_cmpuint(actor_completion(bob, 0).id, ==, 3);
    stage_close(&stage);
}

static struct weir_turn bob_never_polls(struct weir_context *context, WEIR_UNUSED void *user)
{
    if (actor_of(context)->rank == 1)
        return (struct weir_turn){WEIR_TURN_COMPUTE, WEIR_NEVER};
    actor_progress(actor_of(context));
    return (struct weir_turn){WEIR_TURN_WAIT, WEIR_NEVER};
}

static void test_shared_receives(void)
{
    struct stage stage = {.plan.turn = bob_never_polls};
    stage_open(&stage, NULL, NULL);
    PAIR(stage, alice, bob);
    assert_status(bob->nic->ops->srq_arm(bob->nic, WEIR_LANE_HIGH, 3, NULL), WEIR_ERR_INVALID);
    for (uint32_t rank = 0; rank < 2; rank++) {
        struct actor *actor = stage_actor(&stage, rank);
        stage_give_memory(actor);
        assert_status(actor->nic->ops->srq_open(actor->nic, WEIR_LANE_HIGH, 4, NULL), WEIR_OK);
    }
    stage_connect(&stage, 0, 1, 0);
    for (uint64_t id = 0; id < 4; id++)
        actor_receive(bob, WEIR_NO_QP, id, 64 * id, 64);
    assert_status(bob->nic->ops->post_receive(bob->nic, WEIR_NO_QP, 0, 5, actor_span(bob, 0, 8)),
                  WEIR_ERR_NO_BUFFER);
    assert_status(bob->nic->ops->srq_arm(bob->nic, WEIR_LANE_HIGH, 9, NULL), WEIR_ERR_DEVICE);
    assert_status(bob->nic->ops->srq_arm(bob->nic, WEIR_LANE_HIGH, 3, NULL), WEIR_OK);
    actor_send(alice, 1, 1, 8);
    actor_send(alice, 1, 2, 8);
    stage_settle(&stage);

    bob->nic->ops->qp_close(bob->nic, 0);
    while (actor_progress(bob))
        continue;
    g_assert_cmpuint(bob->completions->len, ==, 2);
    g_assert_cmpuint(actor_completion(bob, 1).qp, ==, WEIR_NO_QP);
    g_assert_cmpuint(bob->events->len, ==, 1); /* Its QP_READY went with the QP. */
    g_assert_cmpint(actor_event(bob, 0).news, ==, WEIR_NIC_SRQ_LOW);
    g_assert_cmpint(actor_event(bob, 0).lane, ==, WEIR_LANE_HIGH);
    stage_close(&stage);
}

static void modest_caps(uint32_t rank, struct weir_nic_caps *caps, WEIR_UNUSED void *user)
{
    *caps = (struct weir_nic_caps){.max_inline = 8,
                                   .max_cq = 4,
                                   .max_queue = 16,
                                   .max_read_depth = 1,
                                   .ports = 2,
                                   .subnets = {7, 10 + rank},
                                   .max_transfer = 100};
}

static void test_cq_growth_and_overrun(void)
{
    struct stage stage = {.plan = {.turn = bob_never_polls, .adjust_caps = modest_caps}};
    stage_open_pair(&stage, NULL, NULL);
    PAIR(stage, alice, bob);
    for (uint64_t id = 0; id < 14; id++) {
        if (id == 4) {
            bob->nic->caps.max_cq = 6;
            assert_status(bob->nic->ops->cq_size(bob->nic, WEIR_LANE_HIGH, 6, NULL), WEIR_OK);
        }
        actor_receive(bob, 0, id, 0, 8);
        actor_send(alice, 1, id, 8);
        stage_settle(&stage);
        struct weir_nic_event event;
        if (bob->nic->ops->poll_event(bob->nic, 0, &event)) {
            g_assert_cmpuint(id, ==, 6);
            g_assert_cmpint(event.news, ==, WEIR_NIC_CQ_ERROR);
            break;
        }
    }
    actor_progress(bob);
    g_assert_cmpint(actor_event(bob, 0).news, ==, WEIR_NIC_QP_ERROR);
    g_assert_cmpuint(bob->completions->len, ==, 0);
    stage_close(&stage);
}

static void test_limits(void)
{
    struct stage stage = {.plan.adjust_caps = modest_caps};
    stage_open_pair(&stage, "pin_limit=65KiB", NULL);
    PAIR(stage, alice, bob);
    struct weir_nic *nic = alice->nic;
    struct weir_span word = actor_span(alice, 0, 8);
    assert_status(actor_send(alice, 1, 1, 101), WEIR_ERR_DEVICE);
    assert_status(actor_send(alice, 5, 1, 8), WEIR_ERR_DEVICE);
    assert_status(post(alice, (struct weir_work){.path = WEIR_PATH_FETCH_ADD, .local = word}),
                  WEIR_ERR_DEVICE);
    assert_status(post(alice, (struct weir_work){.inlined = true, .local = {alice->memory, 9}}),
                  WEIR_ERR_DEVICE);
    assert_status(nic->ops->post_receive(nic, WEIR_NO_QP, 0, 1, word), WEIR_ERR_DEVICE);
    assert_status(nic->ops->cq_size(nic, WEIR_LANE_LOW, 5, NULL), WEIR_ERR_UNSUPPORTED);
    assert_status(nic->ops->srq_open(nic, WEIR_LANE_LOW, 4, NULL), WEIR_ERR_UNSUPPORTED);
    struct weir_region region;
    assert_status(nic->ops->region_register(nic, bob->memory, 1025, 0, &region, NULL),
                  WEIR_ERR_LOCKED_MEMORY);
    assert_status(nic->ops->region_register(nic, bob->memory, 1024, 0, &region, NULL), WEIR_OK);

    word.region = WEIR_NO_REGION;
    assert_status(post(alice, (struct weir_work){.local = word}), WEIR_OK);
    stage_settle(&stage);
    assert_status(actor_completion(alice, 0).status, WEIR_ERR_ACCESS);
    stage_close(&stage);
}

static void test_bad_qps(void)
{
    struct stage stage = {.plan.adjust_caps = modest_caps};
    stage_open_pair(&stage, NULL, NULL);
    PAIR(stage, alice, bob);
    struct weir_nic *nic = alice->nic;
    const struct weir_qp_plan bad[] = {
        {1, .receives = 1},
        {2, .receives = 0},
        {2, .receives = 1, .lane = WEIR_LANE_LOW},
        {2, .receives = 1, .port = 2},
        {2, .receives = 17},
        {2, .receives = 1, .read_depth = 2},
    };
    struct weir_qp_address ours, theirs, junk = {{1, 2, 3}};
    for (size_t i = 0; i < WEIR_LEN(bad); i++)
        assert_status(nic->ops->qp_prepare(nic, &bad[i], &ours, NULL), WEIR_ERR_INVALID);

    struct weir_qp_plan plan = {2, .receives = 1, .port = 1};
    struct weir_error error;
    nic->caps.max_inline = 1 << 20;
    assert_status(nic->ops->qp_prepare(nic, &plan, &ours, &error), WEIR_ERR_DEVICE);
    assert_status(error.status, WEIR_ERR_DEVICE);
    nic->caps.max_inline = 8;
    assert_status(nic->ops->qp_prepare(nic, &plan, &ours, NULL), WEIR_OK);
    assert_status(nic->ops->qp_prepare(bob->nic, &plan, &theirs, NULL), WEIR_OK);
    assert_status(nic->ops->qp_connect(nic, 3, &theirs, NULL), WEIR_ERR_INVALID);
    assert_status(nic->ops->qp_connect(nic, 2, &junk, NULL), WEIR_ERR_PROTOCOL);
    assert_status(nic->ops->qp_connect(nic, 2, &theirs, NULL), WEIR_ERR_UNREACHABLE);
    assert_status(nic->ops->qp_connect(nic, 2, &ours, NULL), WEIR_OK);
    assert_status(nic->ops->qp_connect(nic, 2, &ours, NULL), WEIR_ERR_DEVICE);
    stage_close(&stage);
}

static void test_qp_may_be_ready_late(void)
{
    unsigned late = 0;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        struct stage stage = {.seed = seed};
        stage_open(&stage, NULL, NULL);
        stage.random.unruly[WEIR_CHOOSE_READY_DELAY] = 1;
        stage_connect(&stage, 0, 1, 1);
        struct actor *alice = stage_actor(&stage, 0), *bob = stage_actor(&stage, 1);
        late += !actor_progress(alice);
        bool bob_heard = actor_progress(bob);
        bob->nic->ops->qp_close(bob->nic, 0);
        stage_settle(&stage);
        g_assert_cmpint(actor_event(alice, 0).news, ==, WEIR_NIC_QP_READY);
        g_assert_cmpuint(bob->events->len, ==, bob_heard);
        stage_close(&stage);
    }
    g_assert_cmpuint(late, >, 0);
}

/* Three senders of 1 MiB each share one receiver's link. */
static void test_bandwidth_is_shared(void)
{
    struct weir_physics physics = weir_profiles[WEIR_PROFILE_MODERN];
    physics.bytes_per_us = 1024;
    struct stage stage = {.plan = {.ranks = 4, .physics = &physics}};
    stage_open(&stage, NULL, NULL);
    struct actor *target = stage_actor(&stage, 0);
    stage_give_memory(target);
    for (uint32_t rank = 1; rank < 4; rank++) {
        struct actor *actor = stage_actor(&stage, rank);
        stage_give_memory(actor);
        stage_connect(&stage, 0, rank, 16);
        for (int i = 0; i < 16; i++)
            post(actor, (struct weir_work){.path = WEIR_PATH_WRITE,
                                           .signalled = true,
                                           .local = actor_span(actor, 0, STAGE_MEMORY_BYTES),
                                           .remote = target->region.remote});
    }
    stage_settle(&stage);
    g_assert_cmpfloat_with_epsilon((double)weir_fabric_now(stage.fabric) / WEIR_US, 3 * 1024, 80);
    stage_close(&stage);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/nic/send", test_send);
    g_test_add_func("/nic/one-sided", test_one_sided);
    g_test_add_func("/nic/ring-write-wakes-its-target", test_ring_write_wakes_its_target);
    g_test_add_func("/nic/send-slots-return-when-polled", test_send_slots_return_when_polled);
    g_test_add_func("/nic/rnr-settings", test_rnr_settings);
    g_test_add_func("/nic/endless-rnr", test_endless_rnr_stalls_and_can_go_on);
    g_test_add_func("/nic/closed-qp", test_closed_qp_is_silent_and_unreachable);
    g_test_add_func("/nic/shared-receives", test_shared_receives);
    g_test_add_func("/nic/cq-growth-and-overrun", test_cq_growth_and_overrun);
    g_test_add_func("/nic/limits", test_limits);
    g_test_add_func("/nic/bad-qps", test_bad_qps);
    g_test_add_func("/nic/bandwidth-is-shared", test_bandwidth_is_shared);
    g_test_add_func("/nic/qp-may-be-ready-late", test_qp_may_be_ready_late);
    return g_test_run();
}
