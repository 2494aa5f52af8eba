/* Threads, over libfabric's tcp provider. Every rank of the job is a context in this process, so
 * that ThreadSanitizer sees them all. Every wait is for ever: a missed wake-up is a hang, which the
 * alarm turns into a failure. */
#include <pthread.h>
#include <unistd.h>

#include "backends/job/job.h"
#include "support/trial.h"

enum {
    MOST_RANKS = 3,
    MOST_THREADS = 4,
    ROUNDS = 60,
    LONGEST = 20000,
    ALARM_SECONDS = 300
};

/* Handlers run under the context's lock, so what they touch here needs none of its own. */
struct member {
    struct weir_context *context;
    int rank, ranks;
    unsigned heard[MOST_THREADS], added;
    uint64_t word, old[MOST_THREADS][ROUNDS];
    struct weir_key key;
    const struct weir_key *next_key;
};

struct worker {
    pthread_t thread;
    struct member *member;
    unsigned number;
    uint32_t notes[ROUNDS][2]; /* Its number, and the round. */
};

static void hear(WEIR_UNUSED struct weir_context *context, void *user, WEIR_UNUSED int peer,
                 const void *data, size_t length)
{
    uint32_t note[2];
    g_assert_cmpuint(length, ==, sizeof note);
    memcpy(note, data, sizeof note);
    g_assert_cmpuint(note[1], ==, ((struct member *)user)->heard[note[0]]++);
}

static void added(WEIR_UNUSED struct weir_context *context, void *user, enum weir_status status)
{
    ASSERT_OK(status);
    ((struct member *)user)->added++;
}

static void join(struct member *member, const char *assignments)
{
    struct weir_error error;
    struct weir_settings *settings = weir_settings_new();
    g_autofree char *rank = g_strdup_printf("%d", member->rank);
    g_autofree char *all = g_strconcat("nic ofi provider tcp credits 4 ", assignments, NULL);
    g_auto(GStrv) words = g_strsplit(all, " ", 0);
    for (char **word = words; *word; word += 2)
        ASSERT_OK(weir_settings_set(settings, word[0], word[1], NULL));
    g_setenv("WEIR_RANK", rank, TRUE);
    if (weir_context_open(settings, &member->context, &error) != WEIR_OK)
        g_error("%s", error.message);
    weir_settings_free(settings);
    ASSERT_OK(weir_am_register(member->context, 0, hear, member));
    ASSERT_OK(weir_memory_register(member->context, &member->word, 8, 0, &member->key));
}

static size_t length_of(unsigned round)
{
    return round % 5 == 4 ? LONGEST - round : 8 * round;
}

/* An active message, an atomic and a put, which the next rank's thread of this number waits for. */
static void pass_on(struct worker *worker, unsigned round, unsigned counter, uint8_t *buffer)
{
    struct member *member = worker->member;
    int next = (member->rank + 1) % member->ranks;
    uint64_t tag = worker->number * ROUNDS + round;
    worker->notes[round][0] = worker->number;
    worker->notes[round][1] = round;
    ASSERT_OK(weir_am_send(
        member->context,
        WEIR_ARGS(weir_am, .peer = next, .data = worker->notes[round], .length = 8), NULL));
    ASSERT_OK(weir_rma_fetch_add(member->context,
                                 WEIR_ARGS(weir_rma, .peer = next, .key = member->next_key,
                                           .local = &member->old[worker->number][round],
                                           .operand = 1, .done = added, .user = member),
                                 NULL));
    payload_fill(buffer, length_of(round), tag + next);
    if (round % 2) {
        ASSERT_OK(weir_tag_send(member->context, next, tag, buffer, length_of(round)));
        return;
    }
    ASSERT_OK(weir_match_put(member->context,
                             MATCH(.peer = next, .buffer = buffer, .length = length_of(round),
                                   .match_bits = tag, .counter = counter,
                                   .flags = WEIR_MATCH_QUIET | WEIR_MATCH_ACK),
                             NULL));
    ASSERT_OK(weir_counter_wait(member->context, counter, round / 2 + 1, WEIR_FOREVER));
}

static void take(struct worker *worker, unsigned round, unsigned queue, uint8_t *buffer)
{
    struct weir_context *context = worker->member->context;
    struct weir_event event = {sizeof event};
    uint64_t tag = worker->number * ROUNDS + round;
    if (round % 3) {
        ASSERT_OK(weir_tag_receive(context, WEIR_ANY_PEER, tag, buffer, LONGEST, &event));
    } else {
        ASSERT_OK(weir_match_append(context,
                                    MATCH(.peer = WEIR_ANY_PEER, .buffer = buffer,
                                          .length = LONGEST, .match_bits = tag, .queue = queue),
                                    NULL));
        ASSERT_OK(weir_queue_wait(context, &queue, 1, WEIR_FOREVER, &event));
    }
    g_assert_cmpuint(event.length, ==, length_of(round));
    payload_check(buffer, event.length, tag + worker->member->rank);
}

/* A token goes round the ranks. Its holder dawdles, so that the others are caught at every stage of
 * falling asleep, and nothing but the token will wake them. */
static void *relay(void *user)
{
    struct worker *worker = user;
    struct member *member = worker->member;
    g_autoptr(GRand) random = g_rand_new_with_seed(member->rank * MOST_THREADS + worker->number);
    g_autofree uint8_t *buffer = g_malloc(LONGEST);
    unsigned queue = 0, counter = 0;
    ASSERT_OK(weir_queue_open(member->context, 1, &queue));
    ASSERT_OK(weir_counter_open(member->context, &counter));
    for (unsigned round = 0; round < ROUNDS; round++) {
        if (member->rank > 0)
            take(worker, round, queue, buffer);
        g_usleep(1 << g_rand_int_range(random, 0, 13));
        pass_on(worker, round, counter, buffer);
        if (member->rank == 0)
            take(worker, round, queue, buffer);
    }
    return NULL;
}

static void *leave(void *user)
{
    ASSERT_OK(weir_context_close(((struct worker *)user)->member->context));
    return NULL;
}

struct cast {
    const char *name;
    int ranks;
    unsigned threads; /* On each context. */
    const char *settings;
};

static void run_threads(struct worker *workers, unsigned count, void *(*work)(void *))
{
    for (unsigned i = 0; i < count; i++)
        g_assert_cmpint(pthread_create(&workers[i].thread, NULL, work, &workers[i]), ==, 0);
    for (unsigned i = 0; i < count; i++)
        g_assert_cmpint(pthread_join(workers[i].thread, NULL), ==, 0);
}

/* The token's last trip is not waited for by all, so one thread now makes progress for everybody.
 */
static void settle(struct member *members, const struct cast *cast)
{
    for (int rank = 0; rank < cast->ranks; rank++)
        while (members[rank].added < cast->threads * ROUNDS)
            for (int other = 0; other < cast->ranks; other++)
                weir_context_wait(members[other].context, WEIR_MS);
}

static void check_member(const struct member *member, unsigned threads)
{
    bool seen[MOST_THREADS * ROUNDS] = {false};
    g_assert_cmpuint(member->word, ==, threads * ROUNDS);
    for (unsigned thread = 0; thread < threads; thread++) {
        g_assert_cmpuint(member->heard[thread], ==, ROUNDS);
        for (unsigned round = 0; round < ROUNDS; round++) {
            uint64_t old = member->old[thread][round];
            g_assert_true(old < threads * ROUNDS && !seen[old]);
            seen[old] = true;
        }
    }
}

static void test_relay(const void *data)
{
    const struct cast *cast = data;
    struct member members[MOST_RANKS] = {0};
    struct worker workers[MOST_RANKS * MOST_THREADS];
    char *folder = NULL;
    g_autofree char *ranks = g_strdup_printf("%d", cast->ranks);
    ASSERT_OK(weir_job_folder_make(&folder, NULL));
    g_setenv("WEIR_JOB", folder, TRUE);
    g_setenv("WEIR_RANKS", ranks, TRUE);
    for (int rank = 0; rank < cast->ranks; rank++) {
        members[rank] = (struct member){
            .rank = rank, .ranks = cast->ranks, .next_key = &members[(rank + 1) % cast->ranks].key};
        join(&members[rank], cast->settings);
    }
    for (unsigned i = 0; i < cast->ranks * cast->threads; i++)
        workers[i] =
            (struct worker){.member = &members[i % cast->ranks], .number = i / cast->ranks};
    run_threads(workers, cast->ranks * cast->threads, relay);
    settle(members, cast);
    run_threads(workers, cast->ranks, leave);
    for (int rank = 0; rank < cast->ranks; rank++)
        check_member(&members[rank], cast->threads);
    weir_job_folder_remove(folder);
}

int main(int argc, char **argv)
{
    /* Without rings or threads=on, a sleeper takes no naps: only its descriptors can wake it. */
    static const struct cast casts[] = {
        {"/threads/a-context-each/asleep", 3, 1, "ring_slots 0"},
        {"/threads/a-context-each/asleep-on-shared-queues", 3, 1, "ring_slots 0 srq on"},
        {"/threads/a-context-each/with-rings", 3, 1, "ring_threshold 2"},
        {"/threads/sharing-a-context/per-peer-queues", 2, 4, "threads on"},
        {"/threads/sharing-a-context/shared-queues", 3, 3, "threads on ring_slots 0 srq on"},
    };
    g_test_init(&argc, &argv, NULL);
    alarm(ALARM_SECONDS);
    for (size_t i = 0; i < G_N_ELEMENTS(casts); i++)
        g_test_add_data_func(casts[i].name, &casts[i], test_relay);
    return g_test_run();
}
