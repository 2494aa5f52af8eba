/* Who runs when: sleeping, spinning, coroutines, farewells, seeds and scale. */
#include "fabric/agenda.h"
#include "seam/ring_frame.h"
#include "support/fabric_rig.h"

#define WAIT(until) ((struct weir_turn){WEIR_TURN_WAIT, until})
#define EXIT ((struct weir_turn){WEIR_TURN_EXIT})

static uint64_t now_of(const struct actor *actor)
{
    return actor->world.clock->now(actor->world.clock);
}

static void write_to(struct actor *actor, int32_t peer)
{
    g_assert_cmpint(actor->oob->ops->send(actor->oob, peer, "hi", 2), ==, WEIR_OK);
}

static struct weir_oob_input letter_of(const struct actor *actor, size_t index)
{
    g_assert_cmpuint(index, <, actor->letters->len);
    return g_array_index(actor->letters, struct weir_oob_input, index);
}

struct numbered {
    struct weir_alarm alarm;
    uint64_t at, order;
    struct numbered *last; /* A copy of the one that rang last. */
};

static void check_order(struct weir_alarm *alarm)
{
    struct numbered *mine = (struct numbered *)alarm, *last = mine->last;
    g_assert_cmpuint(mine->at, !=, WEIR_NEVER);
    g_assert_true(last->at < mine->at || (last->at == mine->at && last->order < mine->order));
    *last = *mine;
}

/* Alarms are near and far, often share an instant, and are set and moved while the clock runs. */
static void test_agenda_keeps_order(void)
{
    static struct weir_agenda agenda;
    static struct numbered alarms[300], last;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint64_t order = 1; order < 20000 || agenda.count; order++) {
        struct numbered *one = &alarms[g_rand_int_range(random, 0, WEIR_LEN(alarms))];
        uint64_t grain = UINT64_C(1) << g_rand_int_range(random, 0, order % 100 ? 20 : 62);
        uint64_t at = (agenda.now / grain + (uint64_t)g_rand_int_range(random, 0, 3)) * grain;
        one->at = order % 5 && order < 20000 ? MAX(at, agenda.now) : WEIR_NEVER;
        one->order = order;
        one->last = &last;
        one->alarm.ring = check_order;
        weir_alarm_set(&agenda, &one->alarm, one->at, order % 2);
        uint64_t first = WEIR_NEVER;
        for (size_t i = 0; i < WEIR_LEN(alarms); i++)
            first = MIN(first, weir_alarm_time(&alarms[i].alarm));
        g_assert_cmpuint(weir_agenda_next(&agenda), ==, first);
        g_assert_cmpint(weir_agenda_is_due(&agenda), ==, first == agenda.now);
        if (agenda.count && (order % 3 == 0 || order >= 20000)) {
            weir_agenda_step(&agenda);
            g_assert_cmpuint(agenda.now, ==, first);
            g_assert_cmpuint(last.at, ==, first);
        }
    }
    g_assert_cmpuint(agenda.hopes, ==, 0);
}

/* Rank 0 computes through rank 1's letter, and then waits for its own deadlines. */
static struct weir_turn keep_appointments(struct weir_context *context, void *user)
{
    struct actor *actor = actor_of(context);
    if (actor->rank == 1) {
        write_to(actor, 0);
        return EXIT;
    }
    uint64_t now = now_of(actor);
    if (now < WEIR_MS)
        return (struct weir_turn){WEIR_TURN_COMPUTE, WEIR_MS};
    actor_progress(actor);
    g_array_append_val(user, now);
    actor->deadline = now < 5 * WEIR_SECOND ? 5 * WEIR_SECOND : WEIR_NEVER;
    return now < 9 * WEIR_SECOND ? WAIT(9 * WEIR_SECOND) : EXIT;
}

static void test_deadlines_are_not_stalls(void)
{
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct stage stage = {.plan = {.turn = keep_appointments, .user = times, .stall_ns = WEIR_US}};
    stage_open(&stage, NULL, NULL);
    g_assert_cmpint(weir_fabric_run(stage.fabric), ==, WEIR_FABRIC_FINISHED);
    g_assert_cmpuint(times->len, ==, 5); /* The letter, the farewell, nothing, two deadlines. */
    g_assert_cmpuint(g_array_index(times, uint64_t, 0), ==, WEIR_MS);
    g_assert_cmpuint(g_array_index(times, uint64_t, 3), ==, 5 * WEIR_SECOND);
    g_assert_cmpuint(weir_fabric_now(stage.fabric), ==, 9 * WEIR_SECOND);
    g_assert_null(weir_fabric_context(stage.fabric, 0));
    stage_close(&stage);
}

static struct weir_turn retry_for_ever(struct weir_context *context, WEIR_UNUSED void *user)
{
    struct actor *actor = actor_of(context);
    uint64_t now = now_of(actor);
    if (actor->deadline == WEIR_NEVER || now >= actor->deadline) {
        weir_note(actor->world.recorder, "in vain");
        actor->deadline = now + WEIR_MS;
    } else {
        actor_progress(actor);
    }
    return WAIT(WEIR_NEVER);
}

static void test_endless_timer_stalls(void)
{
    struct stage stage = {.plan = {.ranks = 1, .turn = retry_for_ever}};
    stage_open(&stage, NULL, NULL);
    g_assert_cmpint(weir_fabric_run(stage.fabric), ==, WEIR_FABRIC_STALLED);
    g_assert_cmpuint(weir_fabric_now(stage.fabric), >, 10 * WEIR_SECOND);
    stage_close(&stage);
}

static void test_wake(void)
{
    struct stage stage = {0};
    stage_open(&stage, NULL, NULL);
    stage_settle(&stage);
    weir_fabric_wake(stage.fabric, 1);
    stage_settle(&stage);
    g_assert_cmpuint(stage_actor(&stage, 0)->turns, ==, 1);
    g_assert_cmpuint(stage_actor(&stage, 1)->turns, ==, 2);
    stage_close(&stage);
}

static void sleep_until(struct actor *actor, uint64_t until)
{
    struct weir_sleep sleep = {until, 0, actor->nic->ops->arm(actor->nic),
                               actor->oob->ops->arm(actor->oob)};
    actor->world.clock->sleep(actor->world.clock, &sleep);
}

static void spin_for_a_late_letter(struct weir_context *context, WEIR_UNUSED void *user)
{
    struct actor *actor = actor_of(context);
    if (actor->rank == 1) {
        sleep_until(actor, 3 * WEIR_SECOND);
        g_assert_cmpuint(now_of(actor), ==, 3 * WEIR_SECOND);
        write_to(actor, 0);
        return;
    }
    while (!actor_progress(actor))
        continue;
    g_assert_cmpuint(actor->found_at, ==,
                     3 * WEIR_SECOND + weir_profiles[WEIR_PROFILE_MODERN].oob_ns);
    g_assert_cmpuint(actor->turns, <, 500);
}

static void test_spinning_backs_off_and_misses_nothing(void)
{
    struct stage stage = {.plan.rank_main = spin_for_a_late_letter};
    stage_open(&stage, NULL, NULL);
    g_assert_cmpint(weir_fabric_run(stage.fabric), ==, WEIR_FABRIC_FINISHED);
    stage_close(&stage);
}

static void never_end(struct weir_context *context, void *user)
{
    char guarded[100]; /* The sanitizer marks the stack around this. */
    g_strlcpy(guarded, user, sizeof guarded);
    for (;;)
        if (!actor_progress(actor_of(context)) && g_str_equal(guarded, "sleep"))
            sleep_until(actor_of(context), WEIR_NEVER);
}

static void test_stuck_coroutines_are_freed(void)
{
    for (int round = 0; round < 4; round++) {
        char *how = round % 2 ? "sleep" : "spin";
        struct stage stage = {.plan = {.ranks = 8, .rank_main = never_end, .user = how}};
        stage_open(&stage, NULL, "kill rank=3 at=1us");
        g_assert_cmpint(weir_fabric_run(stage.fabric), ==,
                        round % 2 ? WEIR_FABRIC_STUCK : WEIR_FABRIC_STALLED);
        g_assert_null(stage_actor(&stage, 3));
        stage_close(&stage);
    }
}

static struct weir_turn write_and_leave(struct weir_context *context, WEIR_UNUSED void *user)
{
    struct actor *actor = actor_of(context);
    actor_progress(actor);
    if (actor->rank != 0)
        return WAIT(WEIR_NEVER);
    for (int i = 0; i < 5; i++)
        write_to(actor, 1);
    g_assert_cmpint(actor->oob->ops->send(actor->oob, 3, "", 0), ==, WEIR_ERR_INVALID);
    actor->oob->ops->close(actor->oob);
    actor->nic->ops->close(actor->nic);
    g_assert_cmpint(actor->oob->ops->send(actor->oob, 1, "", 0), ==, WEIR_ERR_PEER_GONE);
    return EXIT;
}

static void test_farewell_comes_last_and_only_to_acquaintances(void)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct stage stage = {.seed = seed, .plan = {.ranks = 3, .turn = write_and_leave}};
        stage_open(&stage, NULL, NULL);
        stage_settle(&stage);
        struct actor *friend = stage_actor(&stage, 1);
        g_assert_cmpuint(friend->letters->len, ==, 6);
        struct weir_oob_input first = letter_of(friend, 0);
        g_assert_cmpmem(first.bytes, first.length, "hi", 2);
        g_assert_cmpint(letter_of(friend, 5).news, ==, WEIR_OOB_LEFT);
        g_assert_cmpuint(stage_actor(&stage, 2)->letters->len, ==, 0);
        stage_close(&stage);
    }
}

/* Alice sends and then writes to a ring, and Bob answers. The story is what each saw, in order. */
static struct weir_turn tell(struct weir_context *context, void *user)
{
    struct actor *actor = actor_of(context);
    if (actor->nic->ops->ring_poll(actor->nic, actor_span(actor, 1024, 64), 1)) {
        memset(actor->memory + 1024, 0, 64);
        g_string_append_c(user, 'w');
    }
    size_t seen = actor->completions->len;
    actor_progress(actor);
    if (actor->completions->len > seen) {
        char what = (char)actor_completion(actor, seen).id;
        g_string_append_c(user, what);
        weir_note(actor->world.recorder, "%c", what);
        if (what == 'r')
            actor_send(actor, 0, 'A', 8);
    }
    return WAIT(WEIR_NEVER);
}

static GString *story_of(uint64_t seed, GBytes **records)
{
    GString *story = g_string_new("");
    struct stage stage = {.seed = seed, .plan = {.turn = tell, .user = story}};
    stage_open_pair(&stage, NULL, NULL);
    struct actor *alice = stage_actor(&stage, 0), *bob = stage_actor(&stage, 1);
    stage_settle(&stage);
    actor_receive(alice, 1, 'a', 512, 8);
    actor_receive(bob, 0, 'r', 512, 8);
    actor_send(alice, 1, 's', 8);
    weir_ring_frame_seal(alice->memory, 48, 1);
    struct weir_work ring = {0, 1, WEIR_PATH_RING, .local = actor_span(alice, 0, 64),
                             .remote = {bob->region.remote.address + 1024, bob->region.remote.key}};
    alice->nic->ops->post_send(alice->nic, &ring);
    stage_settle(&stage);
    *records = g_bytes_new(stage.records->data, stage.records->len * sizeof(struct weir_record));
    stage_close(&stage);
    return story;
}

static void test_seeds(void)
{
    g_autoptr(GHashTable) stories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t ring_first = 0, answer_first = 0, seeds = 200;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        g_autoptr(GBytes) records = NULL;
        g_autoptr(GBytes) again = NULL;
        char *story = g_string_free(story_of(seed, &records), FALSE);
        g_string_free(story_of(seed, &again), TRUE);
        g_assert_true(g_bytes_equal(records, again));
        g_assert_cmpuint(strlen(story), ==, 5);
        ring_first += strchr(story, 'w') < strchr(story, 'r');
        answer_first += strchr(story, 'a') < strchr(story, 's');
        g_hash_table_add(stories, story);
    }
    g_assert_true(ring_first > 0 && ring_first < seeds);
    g_assert_true(answer_first > 0 && answer_first < seeds);
    g_assert_cmpuint(g_hash_table_size(stories), >=, 8);
}

static void exchange_with_neighbours(uint32_t ranks, uint32_t reach)
{
    struct stage stage = {.seed = 5, .plan.ranks = ranks};
    stage_open(&stage, NULL, NULL);
    for (uint32_t rank = 0; rank < ranks; rank++)
        stage_give_memory(stage_actor(&stage, rank));
    for (uint32_t a = 0; a < ranks; a++)
        for (uint32_t b = a + 1; b < ranks && b <= a + reach; b++) {
            stage_connect(&stage, a, b, 16);
            actor_receive(stage_actor(&stage, a), b, 0, 64, 64);
            actor_receive(stage_actor(&stage, b), a, 0, 64, 64);
            actor_send(stage_actor(&stage, a), b, 0, 64);
            actor_send(stage_actor(&stage, b), a, 0, 64);
        }
    stage_settle(&stage);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        struct actor *actor = stage_actor(&stage, rank);
        uint32_t peers = MIN(rank, reach) + MIN(ranks - 1 - rank, reach);
        g_assert_cmpuint(actor->completions->len, ==, 2 * peers);
        for (size_t i = 0; i < actor->completions->len; i++)
            g_assert_cmpint(actor_completion(actor, i).status, ==, WEIR_OK);
    }
    stage_close(&stage);
}

static void test_long_chain(void)
{
    exchange_with_neighbours(4096, 1);
}

static void test_all_to_all(void)
{
    exchange_with_neighbours(256, 255);
}

static void no_ports(uint32_t rank, struct weir_nic_caps *caps, WEIR_UNUSED void *user)
{
    caps->ports = rank != 1;
}

static void test_bad_plans(void)
{
    const struct {
        struct weir_fabric_plan plan;
        const char *fault, *says;
    } cases[] = {
        {{.ranks = 50000}, NULL, "1 to 49151 ranks"},
        {{.turn = tell, .rank_main = never_end}, NULL, "either turn or rank_main"},
        {{.physics = &(struct weir_physics){0}}, NULL, "bandwidth"},
        {{.ranks = 3, .adjust_caps = no_ports}, NULL, "rank 1: a NIC has 1 to 4 ports"},
        {{0}, "kill rank=2", "the last rank is 1"},
    };
    for (size_t i = 0; i < WEIR_LEN(cases); i++) {
        struct stage stage = {cases[i].plan};
        struct weir_error error;
        g_assert_cmpint(stage_try_open(&stage, NULL, cases[i].fault, &error), ==, WEIR_ERR_INVALID);
        g_assert_nonnull(strstr(error.message, cases[i].says));
        stage_close(&stage);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/turns/agenda-keeps-order", test_agenda_keeps_order);
    g_test_add_func("/turns/deadlines-are-not-stalls", test_deadlines_are_not_stalls);
    g_test_add_func("/turns/endless-timer-stalls", test_endless_timer_stalls);
    g_test_add_func("/turns/wake", test_wake);
    g_test_add_func("/turns/spinning", test_spinning_backs_off_and_misses_nothing);
    g_test_add_func("/turns/stuck-coroutines-are-freed", test_stuck_coroutines_are_freed);
    g_test_add_func("/turns/farewell", test_farewell_comes_last_and_only_to_acquaintances);
    g_test_add_func("/turns/seeds", test_seeds);
    g_test_add_func("/turns/long-chain", test_long_chain);
    g_test_add_func("/turns/all-to-all", test_all_to_all);
    g_test_add_func("/turns/bad-plans", test_bad_plans);
    return g_test_run();
}
