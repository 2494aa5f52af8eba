/* The scripted world's ranks: starting and stopping them, and the small program that each runs. */
#include "support/script.h"

#include "support/story.h"
#include "support/trace_check.h"

enum {
    PERIOD = 251,
    MOST_ROUNDS = 100000
};

struct script_rank cast[SCRIPT_RANKS];

static struct {
    uint32_t ranks;
    char *settings, *folder;
    unsigned disorder;
    uint8_t pattern[PERIOD + 32 * 1024]; /* Message n starts n bytes in. */
} script;

static void on_message(struct weir_context *context, void *lane, int peer, const void *data,
                       size_t length)
{
    struct script_rank *rank = &cast[weir_context_rank(context)];
    uint8_t *next = &rank->next_in[peer][GPOINTER_TO_UINT(lane)];
    size_t limit = weir_lane_limit(context, GPOINTER_TO_UINT(lane));
    if (cast[peer].tamper) /* The tag may not be that of the lane it came by. */
        limit = MAX(weir_lane_limit(context, HIGH), weir_lane_limit(context, LOW));
    g_assert_cmpuint(length, <=, limit);
    script.disorder += memcmp(data, script.pattern + *next, length) != 0;
    *next = (*next + 1) % PERIOD;
    rank->heard++;
}

static void on_done(struct weir_context *context, WEIR_UNUSED void *user, enum weir_status status)
{
    struct script_rank *rank = &cast[weir_context_rank(context)];
    ++*(status == WEIR_OK ? &rank->succeeded : &rank->failed);
    if (status != WEIR_OK)
        rank->last_error = status;
}

static void on_failure(struct weir_context *context, WEIR_UNUSED void *user, int peer,
                       enum weir_status status)
{
    struct script_rank *rank = &cast[weir_context_rank(context)];
    rank->failures++;
    rank->last_error = status;
    memset(rank->next_in[peer], 0, WEIR_LANES);
    memset(rank->next_out[peer], 0, WEIR_LANES);
}

void script_prepare(uint32_t ranks, const char *settings)
{
    script.ranks = ranks;
    script.settings = g_strdup(settings);
    script.folder = strstr(settings, "trace=off") ? NULL : trace_folder_new();
    script.disorder = 0;
    script_now = 0;
    for (size_t i = 0; i < sizeof script.pattern; i++)
        script.pattern[i] = i % PERIOD;
    for (int rank = 0; rank < SCRIPT_RANKS; rank++)
        script_world_init(&cast[rank], ranks);
    story_begin();
}

static void leave(struct script_rank *rank)
{
    weir_context_free(g_steal_pointer(&rank->context));
    g_assert_cmpuint(rank->succeeded + rank->failed, ==, rank->started);
    g_clear_pointer(&rank->recorder.writer, weir_writer_close);
    script_world_clear(rank);
}

enum weir_status script_start(int number, const char *more)
{
    struct script_rank *rank = &cast[number];
    g_autofree char *text = g_strjoin(" ", script.settings, more, NULL);
    struct weir_settings settings = trace_settings(text, script.ranks);
    struct weir_writer *writer =
        script.folder ? trace_writer_new(script.folder, &settings, script.ranks, number, 1) : NULL;
    weir_recorder_init(&rank->recorder, &settings, writer, number);
    rank->recorder.tap = writer ? story_hear : NULL;
    struct weir_world world = script_world(rank);
    enum weir_status status = weir_context_create(&settings, &world, &rank->context, NULL);
    if (status != WEIR_OK) {
        leave(rank);
        return status;
    }
    for (unsigned lane = 0; lane < WEIR_LANES; lane++)
        weir_am_register(rank->context, lane, on_message, GUINT_TO_POINTER(lane));
    weir_context_on_failure(rank->context, on_failure, NULL);
    return WEIR_OK;
}

void script_open(uint32_t ranks, const char *settings)
{
    script_prepare(ranks, settings);
    for (int rank = 0; rank < (int)ranks; rank++)
        g_assert_cmpint(script_start(rank, ""), ==, WEIR_OK);
}

void script_kill(int number)
{
    struct script_rank *rank = &cast[number];
    rank->loses = SCRIPT_EVERY_GREETING;
    rank->recorder.tap = NULL;
    leave(rank);
    rank->loses = 0;
    memset(rank->next_in, 0, sizeof rank->next_in);
    memset(rank->next_out, 0, sizeof rank->next_out);
}

void script_close(void)
{
    bool tampered = false;
    for (int rank = 0; rank < SCRIPT_RANKS; rank++) {
        tampered |= cast[rank].tamper != NULL;
        if (cast[rank].context)
            script_kill(rank);
    }
    g_assert_true(tampered || script.disorder == 0);
    g_clear_pointer(&script.folder, trace_folder_check);
    g_free(script.settings);
    story_end();
}

void script_settle(void)
{
    bool moved = true;
    for (int round = 0; moved; round++) {
        g_assert_cmpint(round, <, MOST_ROUNDS);
        moved = script_wire_step();
        for (struct script_rank *rank = cast; rank < cast + SCRIPT_RANKS; rank++)
            if (rank->context && !rank->asleep)
                moved |= weir_context_progress(rank->context) == WEIR_OK;
    }
}

void script_pass(uint64_t ns)
{
    uint64_t end = script_now + ns;
    for (script_settle(); script_now < end; script_settle()) {
        script_now = end;
        for (struct script_rank *rank = cast; rank < cast + SCRIPT_RANKS; rank++)
            if (rank->context && !rank->asleep)
                script_now = MIN(script_now, weir_context_next_deadline(rank->context));
    }
}

void script_connect(int from, int to)
{
    g_assert_cmpint(weir_endpoint_connect(cast[from].context, to), ==, WEIR_OK);
    script_settle();
}

enum weir_status script_send_on(int from, int to, enum weir_lane lane, size_t length,
                                unsigned flags)
{
    struct script_rank *rank = &cast[from];
    uint8_t *next = &rank->next_out[to][lane];
    enum weir_status status =
        weir_am_send(rank->context,
                     WEIR_ARGS(weir_am, .peer = to, .tag = lane, .lane = lane, .flags = flags,
                               .data = script.pattern + *next, .length = length, .done = on_done),
                     NULL);
    if (status == WEIR_OK) {
        *next = (*next + 1) % PERIOD;
        rank->started++;
    }
    return status;
}

void script_send(int from, int to, unsigned count, size_t length)
{
    while (count--)
        g_assert_cmpint(script_send_on(from, to, HIGH, length, 0), ==, WEIR_OK);
}

weir_done_handler *script_done(int rank)
{
    cast[rank].started++;
    return on_done;
}

void script_hang_up(int from, int to)
{
    g_assert_cmpint(weir_endpoint_close(cast[from].context, to, script_done(from), NULL), ==,
                    WEIR_OK);
}
