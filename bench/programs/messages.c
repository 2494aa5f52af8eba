/* Weir's side of the latency and bandwidth rows. Rank 0 prints one number.
 *
 *     bench-messages latency BYTES ROUNDS [OPTION...]      microseconds one way, by active message
 *     bench-messages bandwidth BYTES COUNT [OPTION...]     MB/s, by put
 *
 * The options are those of `weir run`. Both ranks spin, as the peers' programs do. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/launch.h>

enum {
    BALL,
    KEY,
    WARM_UP_ROUNDS = 100, /* Enough to connect and to be offered a ring. */
    PUTS_IN_FLIGHT = 16,
};

static size_t bytes;
static long count;

/* One for each rank, since simulated ranks share globals. */
static struct player {
    void *buffer;
    long heard, done;
    bool failed;
    struct weir_key key;
} players[2];

static void hear(struct weir_context *context, void *user, int peer, const void *data,
                 size_t length)
{
    (void)context, (void)peer, (void)data, (void)length;
    ((struct player *)user)->heard++;
}

static void take_key(struct weir_context *context, void *user, int peer, const void *data,
                     size_t length)
{
    memcpy(&((struct player *)user)->key, data, sizeof(struct weir_key));
    hear(context, user, peer, data, length);
}

static void finish(struct weir_context *context, void *user, enum weir_status status)
{
    (void)context;
    struct player *me = user;
    me->done++;
    me->failed |= status != WEIR_OK;
}

static void fail(struct weir_context *context, void *user, int peer, enum weir_status status)
{
    (void)peer;
    finish(context, user, status);
}

static void tell(struct weir_context *context, struct player *me, unsigned tag, const void *data,
                 size_t length)
{
    struct weir_am *message = WEIR_ARGS(weir_am, .peer = !weir_context_rank(context), .tag = tag,
                                        .data = data, .length = length);
    me->failed |= weir_am_send(context, message, NULL) != WEIR_OK;
}

static void spin_until(struct weir_context *context, const struct player *me, const long *counter,
                       long value)
{
    while (*counter < value && !me->failed)
        weir_context_progress(context);
}

static double latency(struct weir_context *context, struct player *me)
{
    bool serves = weir_context_rank(context) == 0;
    uint64_t start_ns = 0;
    for (long round = 0; round < WARM_UP_ROUNDS + count && !me->failed; round++) {
        if (round == WARM_UP_ROUNDS)
            start_ns = weir_context_time_ns(context);
        spin_until(context, me, &me->heard, round + !serves);
        tell(context, me, BALL, me->buffer, bytes);
    }
    spin_until(context, me, &me->heard, WARM_UP_ROUNDS + count);
    return (double)(weir_context_time_ns(context) - start_ns) / 1e3 / (double)(2 * count);
}

static void put_many(struct weir_context *context, struct player *me, long puts)
{
    struct weir_rma *put = WEIR_ARGS(weir_rma, .peer = 1, .key = &me->key, .local = me->buffer,
                                     .length = bytes, .done = finish, .user = me);
    me->done = 0;
    for (long started = 0; started < puts && !me->failed; started++) {
        spin_until(context, me, &me->done, started + 1 - PUTS_IN_FLIGHT);
        me->failed |= weir_rma_put(context, put, NULL) != WEIR_OK;
    }
    spin_until(context, me, &me->done, puts);
}

static double bandwidth(struct weir_context *context, struct player *me)
{
    if (weir_context_rank(context) == 1) {
        me->failed |= weir_memory_register(context, me->buffer, bytes, 0, &me->key) != WEIR_OK;
        tell(context, me, KEY, &me->key, sizeof me->key);
        while (!me->heard && !me->failed) /* ib_write_bw's target sleeps too. */
            weir_context_wait(context, WEIR_FOREVER);
        return 0;
    }
    spin_until(context, me, &me->heard, 1);
    put_many(context, me, 1);
    uint64_t start_ns = weir_context_time_ns(context);
    put_many(context, me, count);
    double us = (double)(weir_context_time_ns(context) - start_ns) / 1e3;
    tell(context, me, BALL, NULL, 0);
    return (double)bytes * (double)count / us;
}

static void rank_main(struct weir_context *context, void *mode)
{
    struct player *me = &players[weir_context_rank(context)];
    me->buffer = malloc(bytes);
    if (!me->buffer)
        abort();
    memset(me->buffer, 1, bytes);
    weir_am_register(context, BALL, hear, me);
    weir_am_register(context, KEY, take_key, me);
    weir_context_on_failure(context, fail, me);
    double result = (strcmp(mode, "latency") == 0 ? latency : bandwidth)(context, me);
    if (me->failed)
        weir_context_report(context, -1, WEIR_ERR_INVALID, weir_context_error(context));
    else if (weir_context_rank(context) == 0)
        printf("result %f\n", result);
}

int main(int argc, char **argv)
{
    if (argc < 4 || !(bytes = strtoul(argv[2], NULL, 10)) ||
        (count = strtol(argv[3], NULL, 10)) < 1) {
        fputs("usage: bench-messages latency|bandwidth BYTES COUNT [OPTION...]\n", stderr);
        return 2;
    }
    char *mode = argv[1];
    argv[3] = argv[0];
    return weir_launch(argc - 3, argv + 3,
                       WEIR_ARGS(weir_program, .ranks = 2, .rank_main = rank_main, .user = mode));
}
