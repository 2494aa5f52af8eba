/* A trace may have millions of events, and a slide has room for a few dozen. The story keeps the
 * start, the end, and a glimpse of the first time that each new sort of thing happens. */
#include "render/story.h"

#include <string.h>

#include "base/error.h"
#include "base/machine.h"
#include "trace/causes.h"

enum {
    USUAL_LIFELINES = 4,
    OPENING_SCENES = 44,
    CHOSEN_OPENING_SCENES = 400, /* Someone who gives times wants to see what is between them. */
    GLIMPSE_SCENES = 6,
    CLOSING_SCENES = 20,
    FEWEST_LEFT_OUT = 8,
    QUEUES = WEIR_WAITER_INBOX + 1, /* The waiters that are queues come first. */
};

struct teller {
    struct weir_story *story;
    int64_t balance[WEIR_MOST_LIFELINES][WEIR_MOST_LIFELINES][WEIR_LANES][WEIR_CURRENCIES];
    uint16_t stalled[WEIR_MOST_LIFELINES][WEIR_MOST_LIFELINES][QUEUES]
                    [WEIR_LANES]; /* Why, plus one. */
    bool seen[WEIR_ARROWS + WEIR_KIND_COUNT];
    size_t kept;    /* Scenes before this one stay. The rest are the latest few. */
    size_t to_keep; /* How many of the next will stay too. */
};

int weir_story_lifeline(const struct weir_story *story, int64_t rank)
{
    for (size_t i = 0; i < story->rank_count; i++)
        if (story->ranks[i] == rank)
            return (int)i;
    return -1;
}

static void add_rank(struct weir_story *story, uint32_t rank)
{
    if (weir_story_lifeline(story, rank) >= 0)
        return;
    size_t at = story->rank_count++;
    for (; at > 0 && story->ranks[at - 1] > rank; at--)
        story->ranks[at] = story->ranks[at - 1];
    story->ranks[at] = rank;
}

/* Adds the far end of the most interesting flow that has one end in the story. */
static bool add_neighbour(struct weir_story *story)
{
    for (guint i = 0; i < story->overview.flows->len; i++) {
        const struct weir_flow *flow = story->overview.flows->pdata[i];
        bool has_sender = weir_story_lifeline(story, flow->from) >= 0;
        if (!story->rank_count || has_sender != (weir_story_lifeline(story, flow->to) >= 0)) {
            add_rank(story, has_sender ? flow->to : flow->from);
            return true;
        }
    }
    return false;
}

static enum weir_status choose_ranks(struct weir_story *story, const struct weir_filter *filter,
                                     struct weir_error *error)
{
    uint32_t ranks = weir_trace_info(story->trace)->ranks;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        if (filter->ranks ? !filter->ranks[rank] : ranks > USUAL_LIFELINES)
            continue;
        if (story->rank_count == WEIR_MOST_LIFELINES)
            return WEIR_FAIL(error, WEIR_ERR_INVALID, "--rank: a sequence has room for %d ranks",
                             WEIR_MOST_LIFELINES);
        add_rank(story, rank);
    }
    for (bool more = story->rank_count < 2; more && story->rank_count < USUAL_LIFELINES;)
        more = add_neighbour(story);
    for (guint i = 0; !story->overview.flows->len && !filter->ranks &&
                      i < story->overview.waits->len && story->rank_count < USUAL_LIFELINES;
         i++)
        add_rank(story, ((const struct weir_record *)story->overview.waits->pdata[i])->rank);
    if (!story->rank_count)
        add_rank(story, 0);
    return WEIR_OK;
}

enum weir_arrow weir_arrow_of(const struct weir_record *record)
{
    static const enum weir_arrow by_path[] = {
        [WEIR_PATH_SEND] = WEIR_ARROW_SEND,        [WEIR_PATH_RING] = WEIR_ARROW_RING,
        [WEIR_PATH_WRITE] = WEIR_ARROW_WRITE,      [WEIR_PATH_READ] = WEIR_ARROW_READ,
        [WEIR_PATH_FETCH_ADD] = WEIR_ARROW_ATOMIC, [WEIR_PATH_COMPARE_SWAP] = WEIR_ARROW_ATOMIC,
    };
    struct weir_message_end end;
    if (record->kind == WEIR_KIND_OOB_SEND || record->kind == WEIR_KIND_OOB_RECEIVE)
        return weir_message_end_of(record, &end) ? WEIR_ARROW_HANDSHAKE : WEIR_ARROW_NONE;
    if ((record->kind != WEIR_KIND_POST && record->kind != WEIR_KIND_ARRIVE) ||
        record->peer == WEIR_NO_PEER || record->wire.status != WEIR_OK ||
        record->wire.path >= WEIR_LEN(by_path))
        return WEIR_ARROW_NONE;
    return record->wire.type == WEIR_MESSAGE_CREDIT ? WEIR_ARROW_CREDIT
                                                    : by_path[record->wire.path];
}

/* A queue parks again whenever its length changes, but only a new reason is news. */
static bool is_new_stall(uint16_t stalled[QUEUES][WEIR_LANES], const struct weir_record *record)
{
    const struct weir_park_record *park = &record->park;
    if (park->waiter >= QUEUES)
        return false;
    uint16_t *why = &stalled[park->waiter][park->lane == WEIR_LANE_LOW], before = *why;
    *why = record->kind == WEIR_KIND_PARK ? 1 + (park->lacks << 8 | park->ledger) : 0;
    return *why && *why != before;
}

/* Follows the balances and stalls, and says whether the record is worth a scene. */
static bool follow(struct teller *teller, struct weir_scene *scene, int own, int peer)
{
    const struct weir_record *record = &scene->record;
    enum weir_currency currency;
    switch (record->kind) {
    case WEIR_KIND_CREDIT:
        currency = weir_currency_with_balance(record->credit.ledger);
        if (currency < WEIR_CURRENCIES && record->credit.lane < WEIR_LANES)
            teller->balance[own][peer][record->credit.lane][currency] = record->credit.value;
        return false;
    case WEIR_KIND_POST:
        currency = weir_currency_with_balance(record->wire.spends);
        if (currency < WEIR_CURRENCIES && record->wire.lane < WEIR_LANES)
            scene->balance = teller->balance[own][peer][record->wire.lane][currency];
        return true;
    case WEIR_KIND_PARK:
    case WEIR_KIND_WAKE:
        return is_new_stall(teller->stalled[own][peer], record);
    case WEIR_KIND_WITHHOLD: /* The other excuses come and go with every message. */
        return record->withhold.why == WEIR_EXCUSE_BALANCE ||
               record->withhold.why == WEIR_EXCUSE_RETRY;
    case WEIR_KIND_ARRIVE:
    case WEIR_KIND_OOB_SEND:
    case WEIR_KIND_OOB_RECEIVE:
    case WEIR_KIND_STATE:
    case WEIR_KIND_FAILURE:
    case WEIR_KIND_IMBALANCE:
    case WEIR_KIND_FAULT:
        return true;
    default:
        return false;
    }
}

static bool is_qp_step(const struct weir_record *record)
{
    return record->kind == WEIR_KIND_STATE && record->state.machine == WEIR_MACHINE_QP &&
           record->state.lane < WEIR_LANES;
}

static bool extend_chain(struct weir_scene *scene, const struct weir_record *step)
{
    if (!is_qp_step(step) || !is_qp_step(&scene->record) || scene->record.peer != step->peer)
        return false;
    uint8_t *chain = scene->chain[step->state.lane],
            *length = &scene->chain_length[step->state.lane];
    if (*length == WEIR_LONGEST_QP_CHAIN)
        return false;
    if (!*length)
        chain[(*length)++] = step->state.from;
    chain[(*length)++] = step->state.to;
    return true;
}

static bool joins_last_scene(GArray *scenes, const struct weir_record *record)
{
    for (guint i = scenes->len; is_qp_step(record) && i > 0; i--) {
        struct weir_scene *scene = &g_array_index(scenes, struct weir_scene, i - 1);
        if (scene->record.rank == record->rank)
            return extend_chain(scene, record);
    }
    return false;
}

static bool is_first_of_its_sort(struct teller *teller, const struct weir_record *record)
{
    enum weir_arrow arrow = weir_arrow_of(record);
    bool *seen = &teller->seen[arrow ? (int)arrow : WEIR_ARROWS + record->kind], first = !*seen;
    *seen = true;
    return first && record->kind != WEIR_KIND_WITHHOLD && record->kind != WEIR_KIND_PARK;
}

static void add_scene(struct teller *teller, struct weir_scene *scene)
{
    GArray *scenes = teller->story->scenes;
    extend_chain(scene, &scene->record);
    g_array_append_val(scenes, *scene);
    bool glimpse = is_first_of_its_sort(teller, &scene->record);
    size_t room = glimpse ? GLIMPSE_SCENES / 2 : CLOSING_SCENES;
    if (!g_array_index(scenes, struct weir_scene, teller->kept).skipped &&
        scenes->len - teller->kept < room + FEWEST_LEFT_OUT)
        room += FEWEST_LEFT_OUT;
    while (scenes->len - teller->kept > room) {
        struct weir_scene *oldest = &g_array_index(scenes, struct weir_scene, teller->kept);
        oldest[1].skipped = oldest->skipped + 1;
        g_array_remove_index(scenes, teller->kept);
    }
    if (glimpse)
        teller->to_keep = MAX(teller->to_keep, GLIMPSE_SCENES);
    if (teller->to_keep) {
        teller->to_keep--;
        teller->kept = scenes->len;
    }
}

static void consider(struct teller *teller, const struct weir_moment *moment, bool in_time)
{
    const struct weir_record *record = &moment->record;
    int own = weir_story_lifeline(teller->story, record->rank);
    int peer =
        record->peer == WEIR_NO_PEER ? own : weir_story_lifeline(teller->story, record->peer);
    if (own < 0 || peer < 0)
        return;
    struct weir_scene scene = {*record, .balance = -1};
    if (!follow(teller, &scene, own, peer) || !in_time ||
        joins_last_scene(teller->story->scenes, record))
        return;
    g_strlcpy(scene.text, (const char *)moment->extra, sizeof scene.text);
    add_scene(teller, &scene);
}

enum weir_status weir_story_choose(struct weir_story *story, const struct weir_trace *trace,
                                   const struct weir_filter *filter, struct weir_error *error)
{
    *story = (struct weir_story){trace, .scenes = g_array_new(0, 0, sizeof(struct weir_scene))};
    weir_overview_take(&story->overview, trace, filter);
    if (choose_ranks(story, filter, error) != WEIR_OK)
        return WEIR_ERR_INVALID;
    struct teller teller = {story};
    teller.to_keep = filter->to_ns == UINT64_MAX ? OPENING_SCENES : CHOSEN_OPENING_SCENES;
    memset(teller.balance, -1, sizeof teller.balance);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment;
         (moment = weir_cursor_next(cursor)) && moment->record.t <= filter->to_ns;)
        consider(&teller, moment, moment->record.t >= filter->from_ns);
    weir_cursor_free(cursor);
    return WEIR_OK;
}

void weir_story_clear(struct weir_story *story)
{
    weir_overview_clear(&story->overview);
    g_array_unref(story->scenes);
}
