/* Rank 0 sends twelve active messages to rank 1, which is busy and does not poll. Four leave at
 * once, one for each credit. The rest wait until rank 1 polls and its credits come back.
 *
 *     credit_stall                                          a stall, and the recovery
 *     weir draw credits run.trace -o credits.svg            the same, as a chart
 *     credit_stall --set credit_window=8 --set unsafe=on    a deadlock: they never come back
 */
#include <stdio.h>

#include <weir/launch.h>

enum {
    MESSAGES = 12,
    BUSY_NS = 200 * 1000 * 1000,
    TAG = 1
};

/* Each rank has its own, since simulated ranks share their globals. */
struct tally {
    int arrived, left;
    uint64_t start_ns;
};

static void on_message(struct weir_context *context, void *user, int peer, const void *data,
                       size_t length)
{
    (void)context, (void)peer, (void)data, (void)length;
    ((struct tally *)user)->arrived++;
}

static void on_left(struct weir_context *context, void *user, enum weir_status status)
{
    struct tally *tally = user;
    if (status == WEIR_OK)
        printf("message %2d left after %5.1f ms\n", ++tally->left,
               (double)(weir_context_time_ns(context) - tally->start_ns) / 1e6);
    fflush(stdout);
}

static void wait_for(struct weir_context *context, const int *count, int wanted)
{
    while (*count < wanted && weir_context_wait(context, WEIR_FOREVER) == WEIR_OK)
        continue;
}

static void sender(struct weir_context *context, struct tally *tally)
{
    wait_for(context, &tally->arrived, 1); /* Rank 1 says when it turns away. */
    tally->start_ns = weir_context_time_ns(context);
    for (int i = 0; i < MESSAGES; i++)
        weir_am_send(context,
                     WEIR_ARGS(weir_am, .peer = 1, .tag = TAG, .data = "hello", .length = 5,
                               .done = on_left, .user = tally),
                     NULL);
    wait_for(context, &tally->left, MESSAGES);
}

static void receiver(struct weir_context *context, struct tally *tally)
{
    const struct weir_am *word = WEIR_ARGS(weir_am, .peer = 0, .tag = TAG, .flags = WEIR_AM_NOW);
    weir_endpoint_connect(context, 0);
    while (weir_am_send(context, word, NULL) == WEIR_AGAIN)
        weir_context_wait(context, WEIR_FOREVER);

    weir_context_announce(context, WEIR_COMPUTING, 0, "busy"); /* Or it would look like a hang. */
    uint64_t until_ns = weir_context_time_ns(context) + BUSY_NS;
    while (weir_context_time_ns(context) < until_ns)
        continue;
    weir_context_announce(context, WEIR_RUNNING, 0, NULL);
    wait_for(context, &tally->arrived, MESSAGES);
}

static void rank_main(struct weir_context *context, void *user)
{
    int rank = weir_context_rank(context);
    struct tally *tally = (struct tally *)user + rank;
    weir_am_register(context, TAG, on_message, tally);
    (rank == 0 ? sender : receiver)(context, tally);
}

int main(int argc, char **argv)
{
    struct tally tallies[2] = {0};
    return weir_launch(argc, argv,
                       WEIR_ARGS(weir_program, .ranks = 2, .settings = "credits=4 ring_slots=0",
                                 .rank_main = rank_main, .user = tallies));
}
