/* The actor's checks can fail. Rank 1 is an honest actor, and rank 0 is a liar that does through
 * the public API what a broken transport would. */
#include <string.h>

#include "scenario/actor.h"
#include "scenario/run.h"

enum {
    LENGTH = 16,
    ASK = 0,
    KEY = 1
};

struct forgery {
    uint64_t tag, number, number_in_stream;
    size_t missing_bytes;
    int flipped_byte; /* From 1. */
};

struct stage {
    const struct forgery *forgeries; /* Ends with a number of 0. */
    struct weir_scenario *scenario;
    struct weir_actor *actor;
    bool started;
    uint8_t payloads[4][LENGTH];
    uint64_t window[1024];
    struct weir_key key;
    GString *reports;
};

static void give_wrong_window(struct weir_context *context, void *user, int peer,
                              WEIR_UNUSED const void *data, WEIR_UNUSED size_t length)
{
    struct stage *stage = user;
    weir_am_send(context,
                 WEIR_ARGS(weir_am, .peer = peer, .tag = KEY, .data = &stage->key,
                           .length = sizeof stage->key),
                 NULL);
}

static void forge(struct weir_context *context, const struct forgery *forgery, uint8_t *payload)
{
    uint64_t stamp = forgery->number << 32 | forgery->number_in_stream << 16 | LENGTH;
    weir_pattern_fill(payload, LENGTH, weir_pattern_seed(0, 1, stamp + forgery->tag), 0);
    if (forgery->flipped_byte)
        payload[forgery->flipped_byte - 1] ^= 1;
    weir_match_put(context,
                   WEIR_ARGS(weir_match, .peer = 1, .buffer = payload,
                             .length = LENGTH - forgery->missing_bytes, .match_bits = forgery->tag,
                             .header_data = stamp, .flags = WEIR_MATCH_QUIET),
                   NULL);
}

static struct weir_turn lie(struct weir_context *context, struct stage *stage)
{
    if (!stage->started) {
        weir_memory_register(context, stage->window, sizeof stage->window, 0, &stage->key);
        weir_am_register(context, ASK, give_wrong_window, stage);
        for (size_t i = 0; stage->forgeries[i].number; i++)
            forge(context, &stage->forgeries[i], stage->payloads[i]);
    }
    stage->started = true;
    return (struct weir_turn){WEIR_TURN_EXIT};
}

static struct weir_turn turn(struct weir_context *context, struct weir_totals *totals, void *user)
{
    struct stage *stage = user;
    if (weir_context_rank(context) == 0)
        return lie(context, stage);
    if (!stage->actor)
        stage->actor = weir_actor_new(stage->scenario, context, totals);
    memset(stage->window, 1, sizeof stage->window); /* Whatever was put there is lost. */
    return weir_actor_turn(stage->actor);
}

static void listen_in(void *user, const struct weir_record *record, const void *extra)
{
    if (record->kind == WEIR_KIND_FAILURE && record->failure.status == WEIR_ERR_CORRUPTION)
        g_string_append_len(((struct stage *)user)->reports, extra, record->extra);
}

static void assert_caught(const char *steps, const struct forgery *forgeries, const char *wanted)
{
    g_autofree char *text = g_strconcat("ranks 2\nset trace=off\nrank 1:\n", steps, NULL);
    g_autoptr(GString) reports = g_string_new(NULL);
    struct stage stage = {forgeries, weir_scenario_parse("s", text, strlen(text), NULL),
                          .reports = reports};
    struct weir_launch_plan plan;
    struct weir_outcome outcome;
    weir_launch_plan_init(&plan);
    g_assert_cmpint(weir_scenario_configure(stage.scenario, &plan, NULL), ==, WEIR_OK);
    plan.turn = turn;
    plan.tap = listen_in;
    plan.user = plan.tap_user = &stage;
    g_assert_cmpint(weir_launch_run(&plan, &outcome, NULL), ==, WEIR_OK);
    if (!*wanted || !strstr(reports->str, wanted))
        g_assert_cmpstr(reports->str, ==, wanted);
    g_assert_cmpint(outcome.verdict->kind == WEIR_VERDICT_OK, ==, !*wanted);
    weir_outcome_clear(&outcome);
    weir_actor_free(stage.actor);
    weir_scenario_free(stage.scenario);
}

#define SENDS(...) ((const struct forgery[]){__VA_ARGS__, {0}})

static void test_messages(void)
{
    static const char two[] = "recv 0 16\nrecv any 16\n";
    assert_caught(two, SENDS({0, 1, 0}, {0, 2, 1}), "");
    assert_caught(two, SENDS({0, 1, 0}, {0, 2, 1, .flipped_byte = 16}),
                  "line 5: recv: byte 15 of 16 from rank 0");
    assert_caught(two, SENDS({0, 1, 0, .missing_bytes = 1}, {0, 2, 1}), "15 of 15 bytes came");
    assert_caught(two, SENDS({0, 2, 1}, {0, 1, 0}), "message 2 came early");
    assert_caught(two, SENDS({0, 1, 0}, {0, 1, 0}), "message 1 came late or twice");
    assert_caught("recv any 16 tag=any\nrecv 0 16 tag=5\n", SENDS({6, 2, 0}, {5, 1, 0}),
                  "message 1 was overtaken by its message 2");
}

static void test_windows(void)
{
    assert_caught("get 0 64\n", SENDS({0}), "line 4: get: byte 0 of 64 from rank 0");
    assert_caught("put 0 64\n", SENDS({0}), "line 4: put: byte 0 of 64 from rank 0");
    assert_caught("atomic 0\n", SENDS({0}), "and should have been 0");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/checks/messages", test_messages);
    g_test_add_func("/checks/windows", test_windows);
    return g_test_run();
}
