/* Two ranks pass a number back and forth, and rank 0 says how long a round trip took.
 *
 *     ping_pong                                 on the simulator, in virtual time
 *     weir softroce -- ping_pong --nic verbs    on Soft-RoCE
 *     ping_pong --nic ofi                       over libfabric
 */
#include <stdio.h>

#include <weir/launch.h>

enum {
    ROUNDS = 100,
    TAG = 7
};

static enum weir_status ping(struct weir_context *context, int *ball)
{
    enum weir_status status = weir_tag_send(context, 1, TAG, ball, sizeof *ball);
    return status == WEIR_OK ? weir_tag_receive(context, 1, TAG, ball, sizeof *ball, NULL) : status;
}

static enum weir_status pong(struct weir_context *context, int *ball)
{
    enum weir_status status = weir_tag_receive(context, 0, TAG, ball, sizeof *ball, NULL);
    ++*ball;
    return status == WEIR_OK ? weir_tag_send(context, 0, TAG, ball, sizeof *ball) : status;
}

static void rank_main(struct weir_context *context, void *user)
{
    (void)user;
    int rank = weir_context_rank(context), ball = 0;
    uint64_t start_ns = 0;
    for (int round = 0; round <= ROUNDS; round++) {
        enum weir_status status = rank == 0 ? ping(context, &ball) : pong(context, &ball);
        if (status != WEIR_OK) {
            weir_context_report(context, 1 - rank, status, weir_context_error(context));
            return;
        }
        if (round == 0) /* That one also made the connection, so it is not timed. */
            start_ns = weir_context_time_ns(context);
    }
    if (rank == 0)
        printf("The ball came back %d times, in %.1f us a round trip.\n", ball,
               (double)(weir_context_time_ns(context) - start_ns) / 1000 / ROUNDS);
}

int main(int argc, char **argv)
{
    return weir_launch(argc, argv, WEIR_ARGS(weir_program, .ranks = 2, .rank_main = rank_main));
}
