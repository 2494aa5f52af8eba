/* Real contexts in one thread, for callgrind to count what measured() does.
 *
 *     counted active|matched|put|mixed|long|idle COUNT PEERS
 *
 * Rank 0 first trades messages with each of PEERS ranks, until it has offered all the rings that it
 * will. Then it plays COUNT messages' worth of the pattern with rank 1, twice: the first time lets
 * the pools grow. Settings come from the environment. The clock stands still meanwhile, so that
 * what a back end does once a millisecond is not put down to messages. */
#include <glib.h>

#include <weir/weir.h>

#include "transport/context.h"

enum {
    MOST_RANKS = 64,
    GREETINGS = 20, /* More than ring_threshold. */
    LONG_BYTES = 64 * 1024,
};

static struct weir_card cards[MOST_RANKS];
static struct weir_context *ranks[MOST_RANKS];
static char buffers[2][LONG_BYTES];
static struct weir_key key;
static unsigned awaited;
static uint64_t stopped_at;

static void must(enum weir_status status)
{
    if (status != WEIR_OK)
        g_error("%s", weir_status_message(status));
}

static bool find(G_GNUC_UNUSED void *user, int rank, struct weir_card *card)
{
    *card = cards[rank];
    return true;
}

static void on_done(G_GNUC_UNUSED struct weir_context *context, G_GNUC_UNUSED void *user,
                    enum weir_status status)
{
    must(status);
    awaited--;
}

static void on_message(struct weir_context *context, void *user, G_GNUC_UNUSED int peer,
                       G_GNUC_UNUSED const void *data, G_GNUC_UNUSED size_t length)
{
    on_done(context, user, WEIR_OK);
}

static void take_events(struct weir_context *context)
{
    for (struct weir_event event = {sizeof event};
         weir_queue_poll(context, NULL, 0, &event) == WEIR_OK;)
        on_done(context, NULL, event.status);
}

static void await(unsigned count, int from, int to, bool events)
{
    for (awaited = count; awaited;) {
        weir_context_progress(ranks[to]);
        weir_context_progress(ranks[from]);
        if (events) {
            take_events(ranks[to]);
            take_events(ranks[from]);
        }
    }
}

static void send_active(int from, int to)
{
    must(weir_am_send(ranks[from], WEIR_ARGS(weir_am, .peer = to, .data = buffers, .length = 8),
                      NULL));
    await(1, from, to, false);
}

static void send_matched(int from, int to, size_t length)
{
    must(weir_match_append(
        ranks[to], WEIR_ARGS(weir_match, .peer = from, .buffer = buffers[to], .length = length),
        NULL));
    must(weir_match_put(
        ranks[from], WEIR_ARGS(weir_match, .peer = to, .buffer = buffers[from], .length = length),
        NULL));
    await(2, from, to, true);
}

static void play_active(int turn)
{
    send_active(turn, !turn);
}

static void play_matched(int turn)
{
    send_matched(turn, !turn, 64);
}

static void play_long(int turn)
{
    send_matched(turn, !turn, LONG_BYTES);
}

static void play_put(G_GNUC_UNUSED int turn)
{
    must(weir_rma_put(
        ranks[0],
        WEIR_ARGS(weir_rma, .peer = 1, .key = &key, .local = buffers, .length = 8, .done = on_done),
        NULL));
    await(1, 0, 1, false);
}

/* With a message that is too long for the ring, or to go inline. */
static void play_mixed(int turn)
{
    play_active(turn);
    play_matched(turn);
    send_matched(turn, !turn, 2000);
    play_put(turn);
}

static void play_idle(G_GNUC_UNUSED int turn)
{
    weir_context_progress(ranks[0]);
}

static const struct pattern {
    const char *name;
    void (*play)(int turn);
} patterns[] = {{"active", play_active}, {"matched", play_matched}, {"long", play_long},
                {"put", play_put},       {"mixed", play_mixed},     {"idle", play_idle}};

static void rehearse(const struct pattern *pattern, long count)
{
    for (long i = 0; i < count; i++)
        pattern->play((int)(i % 2));
}

void measured(const struct pattern *pattern, long count);
__attribute__((noinline)) void measured(const struct pattern *pattern, long count)
{
    rehearse(pattern, count);
}

static uint64_t stand_still(G_GNUC_UNUSED struct weir_clock *clock)
{
    return stopped_at;
}

static void open_all(int count)
{
    struct weir_join *joins[MOST_RANKS];
    struct weir_error error;
    for (int rank = 0; rank < count; rank++)
        if (weir_join_begin(NULL,
                            WEIR_ARGS(weir_roster, .rank = rank, .ranks = count, .find = find),
                            &joins[rank], &cards[rank], &error) != WEIR_OK)
            g_error("%s", error.message);
    for (int rank = 0; rank < count; rank++) {
        if (weir_join_finish(joins[rank], &ranks[rank], &error) != WEIR_OK)
            g_error("%s", error.message);
        must(weir_am_register(ranks[rank], 0, on_message, NULL));
    }
}

int main(int argc, char **argv)
{
    const struct pattern *pattern = NULL;
    for (size_t i = 0; argc == 4 && i < G_N_ELEMENTS(patterns); i++)
        pattern = g_str_equal(argv[1], patterns[i].name) ? &patterns[i] : pattern;
    long count = pattern ? strtol(argv[2], NULL, 10) : 0;
    long peers = pattern ? strtol(argv[3], NULL, 10) : 0;
    if (count < 1 || peers < 1 || peers >= MOST_RANKS)
        g_error("usage: counted active|matched|put|mixed|long|idle COUNT PEERS");

    open_all((int)peers + 1);
    for (int peer = 1; peer <= peers; peer++)
        for (int i = 0; i < GREETINGS; i++) {
            send_active(peer, 0);
            send_active(0, peer);
        }
    must(weir_memory_register(ranks[1], buffers[1], LONG_BYTES, 0, &key));
    rehearse(pattern, count);
    stopped_at = weir_context_time_ns(ranks[0]);
    for (int rank = 0; rank < 2; rank++)
        ranks[rank]->world.clock->now = stand_still;
    rehearse(pattern, 2);
    measured(pattern, count);
    for (int rank = 0; rank <= peers; rank++)
        weir_context_free(ranks[rank]);
    return 0;
}
