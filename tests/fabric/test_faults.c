/* Reading faults, and what each does when it fires. */
#include <sys/wait.h>
#include <unistd.h>

#include "support/fabric_rig.h"

#define assert_status(call, status) g_assert_cmpint(call, ==, status)

static uint64_t fired(const struct stage *stage, size_t index)
{
    return weir_faults_fired(stage->plan.faults, index);
}

static void test_spellings(void)
{
    static const char *const texts[] = {"drop rate=0.01 rank=1", "drop,rate=0.01,rank=1",
                                        "drop:rate=0.01,rank=1", " DROP\tRate=0.01  rank=1\r\n"};
    struct weir_faults *faults = weir_faults_new();
    for (size_t i = 0; i < WEIR_LEN(texts); i++) {
        assert_status(weir_faults_add(faults, texts[i], NULL, NULL), WEIR_OK);
        g_assert_cmpstr(weir_faults_text(faults, i), ==, texts[0]);
        g_assert_cmpint(weir_faults_kind(faults, i), ==, WEIR_FAULT_DROP);
    }
    while (weir_faults_add(faults, "slow rate=5%", NULL, NULL) == WEIR_OK)
        continue;
    g_assert_cmpuint(weir_faults_count(faults), ==, 32);
    weir_faults_free(faults);
}

static void test_bad_text(void)
{
    g_autofree char *zeroes = g_strnfill(200, '0');
    g_autofree char *too_long = g_strdup_printf("drop nth=%s1", zeroes);
    const struct {
        const char *text, *says;
        size_t offset;
    } cases[] = {
        {" , ", "needs a name"},
        {" dorp", "did you mean 'drop'", 1},
        {"drop rat=1", "did you mean 'rate'", 5},
        {"drop by=1ms", "has no 'by'", 5},
        {"link-down fr=1ms", "did you mean 'for'", 10},
        {"drop rate", "needs a value", 5},
        {"drop rate=2", "not a rate", 5},
        {"drop rate=nan", "not a rate", 5},
        {"drop rate=0.1x", "not a rate", 5},
        {"drop nth=0", "from 1", 5},
        {"drop nth=1 nth=2", "twice", 11},
        {"drop nth=1 rate=1", "not both", 11},
        {"drop at=5", "not a time", 5},
        {"drop at=2ms until=1ms", "never fire", 12},
        {"kill rank=0xffffffffffffffff", "no job has", 5},
        {"slow by=90000s", "more than a day", 5},
        {too_long, "longer than", 5},
    };
    struct weir_faults *faults = weir_faults_new();
    for (size_t i = 0; i < WEIR_LEN(cases); i++) {
        struct weir_error error;
        size_t offset = 99;
        assert_status(weir_faults_add(faults, cases[i].text, &offset, &error), WEIR_ERR_INVALID);
        g_test_message("%s", error.message);
        g_assert_nonnull(strstr(error.message, cases[i].says));
        g_assert_cmpuint(offset, ==, cases[i].offset);
    }
    g_assert_cmpuint(weir_faults_count(faults), ==, 0);
    weir_faults_free(faults);
}

static void test_real_nics_refuse_what_they_cannot_inject(void)
{
    struct weir_faults *faults = weir_faults_new();
    struct weir_error error;
    weir_faults_add(faults, "post-error nth=1", NULL, NULL);
    assert_status(weir_faults_check(faults, WEIR_NIC_VERBS, 2, &error), WEIR_OK);
    weir_faults_add(faults, "drop nth=1", NULL, NULL);
    assert_status(weir_faults_check(faults, WEIR_NIC_OFI, 2, &error), WEIR_ERR_INVALID);
    g_assert_nonnull(strstr(error.message, "'drop nth=1' needs the simulated NIC: only"));
    weir_faults_free(faults);
}

/* Sends 8 messages of 3 packets, and insists that they all arrive, in order. */
static void survive(struct stage *stage, const char *faults)
{
    stage_open_pair(stage, "mtu=256", faults);
    struct actor *alice = stage_actor(stage, 0), *bob = stage_actor(stage, 1);
    memset(alice->memory, 'x', 700);
    for (uint64_t id = 0; id < 8; id++) {
        actor_receive(bob, 0, id, 700 * id, 700);
        actor_send(alice, 1, id, 700);
    }
    stage_settle(stage);
    for (uint64_t id = 0; id < 8; id++) {
        assert_status(actor_completion(alice, id).status, WEIR_OK);
        g_assert_cmpuint(actor_completion(bob, id).id, ==, id);
    }
    g_assert_cmpuint(strlen((char *)bob->memory), ==, 8 * 700);
}

static void test_drop(void)
{
    struct stage stage = {0};
    survive(&stage, "drop nth=2 rank=0;drop nth=1000;drop at=1s");
    g_assert_cmpuint(fired(&stage, 0), ==, 1);
    g_assert_cmpuint(fired(&stage, 1) + fired(&stage, 2), ==, 0);
    g_assert_cmpuint(stage_count(&stage, WEIR_KIND_FAULT), ==, 1);
    g_assert_cmpuint(stage_mishaps(&stage, WEIR_MISHAP_SEQUENCE), ==, 1);
    stage_close(&stage);

    uint64_t drops = 0;
    for (uint64_t seed = 1; seed <= 30; seed++) {
        stage = (struct stage){.seed = seed, .plan.stall_ns = WEIR_MS};
        survive(&stage, "drop rate=5%");
        drops += fired(&stage, 0);
        stage_close(&stage);
    }
    g_assert_cmpuint(drops, >, 30);
}

static void test_drops_heal(void)
{
    struct stage stage = {0};
    survive(&stage, "drop rank=1 until=2s");
    g_assert_cmpuint(stage_mishaps(&stage, WEIR_MISHAP_TIMEOUT), ==, 2);
    g_assert_cmpuint(stage_mishaps(&stage, WEIR_MISHAP_DUPLICATE), >, 0);
    stage_close(&stage);
}

static void test_delay_reorders(void)
{
    struct stage stage = {0};
    survive(&stage, "delay nth=1 by=300us");
    g_assert_cmpuint(stage_mishaps(&stage, WEIR_MISHAP_SEQUENCE), ==, 1);
    g_assert_cmpuint(weir_fabric_now(stage.fabric) / (100 * WEIR_US), ==, 3);
    stage_close(&stage);
}

static void test_link_down(void)
{
    static const char *const faults[] = {"link-down rank=1 for=3s", "link-down nth=3 rank=1"};
    for (size_t i = 0; i < WEIR_LEN(faults); i++) {
        struct stage stage = {0};
        survive(&stage, faults[i]);
        g_assert_cmpint(actor_event(stage_actor(&stage, 1), 0).news, ==, WEIR_NIC_PORT_DOWN);
        g_assert_cmpint(actor_event(stage_actor(&stage, 1), 1).news, ==, WEIR_NIC_PORT_UP);
        g_assert_cmpuint(stage_mishaps(&stage, WEIR_MISHAP_TIMEOUT), ==, i ? 1 : 3);
        stage_close(&stage);
    }
}

static void test_slow(void)
{
    struct stage stage = {0};
    survive(&stage, "slow rank=1 by=1ms");
    g_assert_cmpuint(fired(&stage, 0), ==, 8);
    g_assert_cmpuint(stage_actor(&stage, 1)->found_at / WEIR_MS, ==, 7);
    g_assert_cmpuint(stage_actor(&stage, 0)->found_at, <, WEIR_MS);
    stage_close(&stage);
}

static void test_failed_calls(void)
{
    struct stage stage = {0};
    stage_open_pair(&stage, NULL, "post-error nth=1;no-buffer nth=1;registration-error nth=3");
    struct actor *alice = stage_actor(&stage, 0), *bob = stage_actor(&stage, 1);
    actor_receive(bob, 0, 0, 0, 8);
    assert_status(actor_send(alice, 1, 1, 8), WEIR_ERR_DEVICE);
    assert_status(actor_send(alice, 1, 2, 8), WEIR_ERR_NO_BUFFER);
    assert_status(actor_send(alice, 1, 3, 8), WEIR_OK);
    struct weir_region region;
    assert_status(bob->nic->ops->region_register(bob->nic, bob->memory, 8, 0, &region, NULL),
                  WEIR_ERR_LOCKED_MEMORY);
    stage_settle(&stage);
    g_assert_cmpuint(alice->completions->len, ==, 1);
    g_assert_cmpuint(actor_completion(alice, 0).id, ==, 3);
    stage_close(&stage);
}

static void test_qp_error(void)
{
    static const char *const faults[] = {"qp-error rank=0 nth=1", "qp-error rank=0 at=1us"};
    for (int early = 0; early < 2; early++)
        for (size_t i = 0; i < WEIR_LEN(faults); i++) {
            struct stage stage = {.seed = 1 + i};
            stage_open(&stage, NULL, faults[i]);
            if (early) /* Its moment passes before there is a QP. */
                stage_settle(&stage);
            struct actor *alice = stage_actor(&stage, 0);
            stage_give_memory(alice);
            stage_connect(&stage, 0, 1, 4);
            stage_settle(&stage);
            actor_receive(alice, 1, 1, 0, 8);
            actor_send(alice, 1, 1, 8);
            stage_settle(&stage);
            g_assert_cmpint(actor_event(alice, 1).news, ==, WEIR_NIC_QP_ERROR);
            assert_status(actor_completion(alice, 1).status, WEIR_ERR_FLUSHED);
            g_assert_cmpuint(fired(&stage, 0), ==, 1);
            stage_close(&stage);
        }
}

static struct weir_turn look_for_tears(struct weir_context *context, void *user)
{
    struct actor *actor = actor_of(context);
    actor_progress(actor);
    *(size_t *)user += actor->memory[99] && memchr(actor->memory, 0, 100);
    return (struct weir_turn){WEIR_TURN_WAIT, WEIR_NEVER};
}

static size_t count_tears(const char *faults)
{
    size_t tears = 0;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct stage stage = {.seed = seed, .plan = {.turn = look_for_tears, .user = &tears}};
        stage_open_pair(&stage, NULL, faults);
        struct actor *alice = stage_actor(&stage, 0), *bob = stage_actor(&stage, 1);
        memset(alice->memory, 1, 100);
        struct weir_work write = {1,
                                  1,
                                  WEIR_PATH_WRITE,
                                  true,
                                  .local = actor_span(alice, 0, 100),
                                  .remote = bob->region.remote};
        alice->nic->ops->post_send(alice->nic, &write);
        stage_settle(&stage);
        g_assert_cmpmem(bob->memory, 100, alice->memory, 100);
        stage_close(&stage);
    }
    return tears;
}

static void test_relaxed_ordering(void)
{
    g_assert_cmpuint(count_tears("relaxed-ordering"), >, 0);
    g_assert_cmpuint(count_tears("relaxed-ordering rank=0"), ==, 0);
}

static void test_lost_and_repeated_letters(void)
{
    size_t at_once = 0, much_later = 0;
    for (uint64_t seed = 1; seed <= 30; seed++) {
        struct stage stage = {.seed = seed};
        stage_open(&stage, NULL, "oob-loss nth=1;oob-repeat by=8s");
        struct actor *alice = stage_actor(&stage, 0), *bob = stage_actor(&stage, 1);
        alice->oob->ops->send(alice->oob, 1, "a", 1);
        alice->oob->ops->send(alice->oob, 1, "b", 1);
        stage_settle(&stage);
        g_assert_cmpuint(bob->letters->len, ==, 2);
        for (size_t i = 0; i < 2; i++)
            g_assert_cmpint(g_array_index(bob->letters, struct weir_oob_input, i).bytes[0], ==,
                            'b');
        at_once += bob->found_at < 100 * WEIR_US;
        much_later += bob->found_at > 8 * WEIR_SECOND;
        stage_close(&stage);
    }
    g_assert_true(at_once > 0 && much_later > 0);
}

static void test_repeats_end_with_their_sender(void)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct stage stage = {.seed = seed, .plan.ranks = 3};
        stage_open(&stage, NULL, "oob-repeat by=100s;kill rank=1 at=1ms");
        for (uint32_t i = 0; i < 8; i++) {
            struct weir_oob *oob = stage_actor(&stage, 1 + i % 2)->oob;
            oob->ops->send(oob, 0, "a", 1);
        }
        stage_settle(&stage);
        const GArray *letters = stage_actor(&stage, 0)->letters;
        size_t from_the_living = 0;
        bool dead = false;
        for (size_t i = 0; i < letters->len; i++) {
            const struct weir_oob_input *letter = &g_array_index(letters, struct weir_oob_input, i);
            g_assert_false(dead && letter->peer == 1);
            dead |= letter->news == WEIR_OOB_DIED;
            from_the_living += letter->peer == 2;
        }
        g_assert_true(dead);
        g_assert_cmpuint(from_the_living, ==, 8);
        stage_close(&stage);
    }
}

static void test_kill(void)
{
    static const char *const faults[] = {"kill rank=1 at=50us;oob-repeat", "kill rank=1 nth=1"};
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct stage stage = {.seed = seed};
        stage_open_pair(&stage, "retry_count=0", faults[seed % 2]);
        struct actor *alice = stage_actor(&stage, 0), *bob = stage_actor(&stage, 1);
        bob->oob->ops->send(bob->oob, 0, "a", 1);
        alice->oob->ops->send(alice->oob, 1, "b", 1);
        stage_settle(&stage);
        g_assert_null(stage_actor(&stage, 1));
        g_assert_cmpint(
            g_array_index(alice->letters, struct weir_oob_input, alice->letters->len - 1).news, ==,
            WEIR_OOB_DIED);
        g_assert_cmpuint(stage_count(&stage, WEIR_KIND_NOTE), ==, 0); /* It was not freed. */
        alice->oob->ops->send(alice->oob, 1, "c", 1);
        actor_send(alice, 1, 1, 8);
        stage_settle(&stage);
        assert_status(actor_completion(alice, 0).status, WEIR_ERR_UNREACHABLE);
        stage_close(&stage);
    }
}

/* A world for weir_faults_wrap(): a simulated rank's seams, with a clock that sleeping moves. */
struct process {
    struct weir_clock clock;
    uint64_t now;
    bool released;
    struct stage stage;
    struct weir_world world;
    struct weir_faults *given, *faults;
};

static uint64_t process_now(struct weir_clock *clock)
{
    return ((struct process *)clock)->now;
}

static void process_sleep(struct weir_clock *clock, const struct weir_sleep *sleep)
{
    ((struct process *)clock)->now = sleep->until;
}

static void process_release(void *owner)
{
    ((struct process *)owner)->released = true;
}

static void process_open(struct process *process, const char *fault)
{
    *process = (struct process){{process_now, process_sleep}, .now = 70 * WEIR_SECOND};
    stage_open_pair(&process->stage, NULL, NULL);
    process->world = stage_actor(&process->stage, 0)->world;
    process->world.clock = &process->clock;
    process->world.release = process_release;
    process->world.owner = process;
    process->given = weir_faults_new();
    assert_status(weir_faults_add(process->given, fault, NULL, NULL), WEIR_OK);
    process->faults = weir_faults_share(process->given);
    weir_faults_wrap(process->faults, process->stage.plan.chooser, &process->world);
}

static void process_close(struct process *process)
{
    process->world.release(process->world.owner);
    g_assert_true(process->released);
    assert_status(actor_send(stage_actor(&process->stage, 0), 1, 1, 8), WEIR_OK);
    weir_faults_take_back(process->given, process->faults);
    weir_faults_free(process->given);
    stage_close(&process->stage);
}

static void process_call(struct process *process, uint64_t sleep_ns)
{
    struct weir_clock *clock = process->world.clock;
    clock->sleep(clock, &(struct weir_sleep){process->now + sleep_ns});
    process->world.recorder->now = clock->now(clock);
}

static void test_wrapped_process(void)
{
    struct process process;
    process_open(&process, "post-error at=1ms");
    struct actor *alice = stage_actor(&process.stage, 0);
    assert_status(actor_send(alice, 1, 1, 8), WEIR_OK);
    process_call(&process, WEIR_MS);
    assert_status(actor_send(alice, 1, 1, 8), WEIR_ERR_DEVICE);
    process_close(&process);

    process_open(&process, "slow by=1us");
    weir_note(process.world.recorder, "something");
    process_call(&process, 0);
    process_call(&process, 0);
    g_assert_cmpuint(weir_faults_fired(process.faults, 0), ==, 1);
    process_close(&process);
}

static void test_parent_learns_that_its_child_was_killed(void)
{
    static const char *const faults[] = {"kill at=1ms", "kill nth=1"};
    for (size_t i = 0; i < WEIR_LEN(faults); i++) {
        struct process process;
        process_open(&process, faults[i]);
        pid_t child = fork();
        if (child == 0) {
            weir_note(process.world.recorder, "something");
            process_call(&process, WEIR_SECOND);
            _exit(0);
        }
        int status = 0;
        g_assert_cmpint(waitpid(child, &status, 0), ==, child);
        g_assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        g_assert_cmpuint(weir_faults_fired(process.faults, 0), ==, 1);
        process_close(&process);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/faults/spellings", test_spellings);
    g_test_add_func("/faults/bad-text", test_bad_text);
    g_test_add_func("/faults/real-nics", test_real_nics_refuse_what_they_cannot_inject);
    g_test_add_func("/faults/drop", test_drop);
    g_test_add_func("/faults/drops-heal", test_drops_heal);
    g_test_add_func("/faults/delay-reorders", test_delay_reorders);
    g_test_add_func("/faults/link-down", test_link_down);
    g_test_add_func("/faults/slow", test_slow);
    g_test_add_func("/faults/failed-calls", test_failed_calls);
    g_test_add_func("/faults/qp-error", test_qp_error);
    g_test_add_func("/faults/relaxed-ordering", test_relaxed_ordering);
    g_test_add_func("/faults/letters", test_lost_and_repeated_letters);
    g_test_add_func("/faults/repeats-end-with-their-sender", test_repeats_end_with_their_sender);
    g_test_add_func("/faults/kill", test_kill);
    g_test_add_func("/faults/wrapped-process", test_wrapped_process);
    g_test_add_func("/faults/killed-child", test_parent_learns_that_its_child_was_killed);
    return g_test_run();
}
