/* Every edge of every state machine is taken by one of these stories. Each records a trace, which
 * is read back, checked and replayed; only what is found there counts. A new edge fails this test
 * until it has a story.
 *
 * QP states belong to the back end, so their stories run on the simulator. The rest need to stop a
 * protocol at one exact step, and use the scripted world. */
#include "fabric/fabric.h"
#include "support/script.h"
#include "support/story.h"
#include "support/trace_check.h"

/* On the simulator. */

static enum weir_status results[2];

static void exchange_and_close(struct weir_context *context, WEIR_UNUSED void *user)
{
    int rank = weir_context_rank(context);
    char word[8] = "hello";
    enum weir_status status = WEIR_OK;
    for (int i = 0; i < 40 && status == WEIR_OK; i++) {
        status = weir_tag_send(context, 1 - rank, 0, word, sizeof word);
        if (status == WEIR_OK)
            status = weir_tag_receive(context, 1 - rank, 0, word, sizeof word, NULL);
    }
    results[rank] = status;
    while (weir_context_drain(context) == WEIR_AGAIN)
        weir_context_wait(context, WEIR_FOREVER);
}

/* `retry_count` reaches the device after the settings have been checked. */
static enum weir_status simulate(const char *fault, uint64_t retry_count)
{
    char *folder = trace_folder_new();
    struct weir_settings settings = trace_settings("", 2);
    struct weir_random_chooser random;
    struct weir_fabric_plan plan = {
        .ranks = 2,
        .settings = &settings,
        .chooser = weir_calm_chooser_init(&random, 1),
        .faults = weir_faults_new(),
        .writer = trace_writer_new(folder, &settings, 2, 0, 2),
        .rank_main = exchange_and_close,
    };
    struct weir_fabric *fabric = NULL;
    if (fault)
        EXPECT_EQUAL(weir_faults_add(plan.faults, fault, NULL, NULL), WEIR_OK);
    EXPECT_EQUAL(weir_fabric_new(&plan, &fabric, NULL), WEIR_OK);
    settings.retry_count = retry_count;
    EXPECT_EQUAL(weir_fabric_run(fabric), WEIR_FABRIC_FINISHED);
    weir_fabric_free(fabric);
    weir_writer_close(plan.writer);
    weir_faults_free(plan.faults);
    trace_folder_check(folder);
    return results[0];
}

static void two_ranks_cross_talk_and_close(void)
{
    EXPECT_EQUAL(simulate(NULL, 6), WEIR_OK);
}

static void a_qp_breaks(void)
{
    g_assert_cmpint(simulate("qp-error rank=0 nth=10", 6), !=, WEIR_OK);
}

static void the_device_refuses_the_step_to_rts(void)
{
    g_assert_cmpint(simulate(NULL, 8), !=, WEIR_OK); /* The field has three bits. */
}

/* In the scripted world. */

static void rank_dies(int dead)
{
    script_settle();
    script_kill(dead);
    script_news(1 - dead, dead, WEIR_OOB_DIED);
    script_settle();
    EXPECT_STATE(1 - dead, dead, "failed");
}

static void a_peer_dies_at_each_step(void)
{
    static const struct {
        enum weir_greeting_type lost;
        int dead;
    } steps[] = {{WEIR_GREETING_REQUEST, 0},
                 {WEIR_GREETING_REQUEST, 1},
                 {WEIR_GREETING_CONFIRM, 0},
                 {WEIR_GREETING_CONFIRM, 1},
                 {WEIR_GREETING_DRAINED, 1}};
    for (size_t i = 0; i < WEIR_LEN(steps); i++) {
        script_open(2, "");
        cast[0].loses = cast[1].loses = 1U << steps[i].lost;
        script_connect(0, 1);
        script_hang_up(0, 1);
        rank_dies(steps[i].dead);
        script_close();
    }
}

static void a_failed_connection_is_made_again(void)
{
    script_open(2, "");
    script_connect(0, 1);
    script_event(0, 1, HIGH, WEIR_NIC_QP_ERROR);
    script_settle();
    script_connect(0, 1);
    script_hang_up(0, 1);
    script_settle();
    EXPECT_STATE(1, 0, "closed");
    script_close();
}

static void a_request_is_redirected_and_data_overtakes_the_ack(void)
{
    script_prepare(2, "");
    cast[0].nic.caps.ports = 2;
    cast[0].nic.caps.subnets[1] = cast[1].nic.caps.subnets[0] = 7;
    script_start(0, "");
    script_start(1, "");
    cast[1].loses = 1U << WEIR_GREETING_ACK;
    script_connect(0, 1);
    script_send(1, 0, 1, 8);
    script_settle();
    EXPECT_EQUAL(cast[0].heard, 1);
    script_close();
}

static void a_ring_is_pinned_at_the_second_try_and_never_used(void)
{
    script_open(2, "ring_threshold=1");
    script_connect(0, 1);
    cast[1].refuse[WEIR_NIC_REGISTER] = 1;
    script_send(0, 1, 2, 8);
    rank_dies(0);
    script_close();
}

static void refuse_a_put(void)
{
    script_open(2, "overflow_bytes=0");
    weir_match_put(cast[0].context, WEIR_ARGS(weir_match, .peer = 1), NULL);
    script_settle();
}

static void make_room(void)
{
    weir_match_append(cast[1].context, WEIR_ARGS(weir_match, .peer = 0), NULL);
}

static void a_refused_put_is_resent(void)
{
    struct weir_event event = {sizeof event};
    refuse_a_put();
    make_room();
    script_settle();
    while (weir_queue_poll(cast[1].context, NULL, 0, &event) == WEIR_OK)
        continue;
    EXPECT_EQUAL(event.type, WEIR_EVENT_PUT);
    script_close();
}

static void a_peer_dies_while_a_put_is_refused(void)
{
    for (int dead = 0; dead < 2; dead++) {
        refuse_a_put();
        rank_dies(dead);
        script_close();
    }
    refuse_a_put();
    cast[0].asleep = true;
    make_room();
    rank_dies(0);
    script_close();
}

static void test_every_edge_is_taken(void)
{
    two_ranks_cross_talk_and_close();
    a_qp_breaks();
    the_device_refuses_the_step_to_rts();
    a_peer_dies_at_each_step();
    a_failed_connection_is_made_again();
    a_request_is_redirected_and_data_overtakes_the_ack();
    a_ring_is_pinned_at_the_second_try_and_never_used();
    a_refused_put_is_resent();
    a_peer_dies_while_a_put_is_refused();

    g_autoptr(GString) not_taken = g_string_new(NULL);
    for (int id = 0; id < WEIR_MACHINE_COUNT; id++) {
        const struct weir_machine *machine = weir_machines[id];
        for (size_t i = 0; i < machine->edge_count; i++) {
            const struct weir_edge *edge = &machine->edges[i];
            if (!trace_edge_taken(machine, edge))
                g_string_append_printf(not_taken, "%s: %s -> %s on %s. ", machine->name,
                                       weir_words_name(machine->states, edge->from),
                                       weir_words_name(machine->states, edge->to),
                                       weir_words_name(machine->triggers, edge->on));
        }
    }
    g_assert_cmpstr(not_taken->str, ==, "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/machines/every-edge-is-taken", test_every_edge_is_taken);
    return g_test_run();
}
