/* A trace may have millions of events, and a slide has room for a few dozen. So the trace is told
 * twice: once to count its scenes, and once to keep the first messages, the first thing that went
 * wrong, and the end. */
#include "render/story.h"

#include <string.h>

#include "base/error.h"
#include "base/machine.h"

enum {
    USUAL_LIFELINES = 4,
    WINDOW_ROOM = 400, /* Someone who gives times wants to see what is between them. */
    FEWEST_LEFT_OUT = 5,
    QUEUES = WEIR_WAITER_INBOX + 1, /* The waiters that are queues come first. */
};

/* Scenes, by number. */
struct span {
    uint64_t first, count;
};

enum {
    OPENING,
    FAULT,
    CLOSING,
    SPANS
};

struct teller {
    struct weir_story *story;
    int64_t balance[WEIR_MOST_LIFELINES][WEIR_MOST_LIFELINES][WEIR_LANES][WEIR_CURRENCIES];
    uint16_t stalled[WEIR_MOST_LIFELINES][WEIR_MOST_LIFELINES][QUEUES]
                    [WEIR_LANES];         /* Why, plus one. */
    bool in_trouble[WEIR_MOST_LIFELINES]; /* Its device has met some since its last message. */
    struct weir_arrows *arrows;
    struct weir_scene last[WEIR_MOST_LIFELINES]; /* Each rank's latest. */

    uint64_t count, first_message, first_fault;
    const struct span *spans; /* What to keep; NULL while counting. */
    struct weir_omission gap;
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
        if (currency < WEIR_CURRENCIES && record->wire.lane < WEIR_LANES &&
            record->wire.status == WEIR_OK)
            scene->balance = teller->balance[own][peer][record->wire.lane][currency];
        scene->currency = currency;
        return true;
    case WEIR_KIND_MISHAP: /* A device may retry for ever, and the first time tells it all. */
        return !teller->in_trouble[own];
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

/* A rank's QP step joins its last scene if that is one too, whether or not it was kept. */
static bool joins_last_scene(struct teller *teller, struct weir_scene *last,
                             const struct weir_record *record)
{
    GArray *scenes = teller->story->scenes;
    if (!extend_chain(last, record))
        return false;
    for (guint i = scenes->len; i-- > 0;) {
        struct weir_scene *kept = &g_array_index(scenes, struct weir_scene, i);
        if (kept->number == last->number)
            extend_chain(kept, record);
        if (kept->number <= last->number)
            break;
    }
    return true;
}

bool weir_scene_is_trouble(const struct weir_scene *scene)
{
    return !scene->end.arrow && scene->record.kind != WEIR_KIND_STATE;
}

/* Stalls come and go in a healthy run. */
static bool is_fault(const struct weir_scene *scene)
{
    unsigned kind = scene->record.kind;
    return weir_scene_is_trouble(scene) && kind != WEIR_KIND_PARK && kind != WEIR_KIND_WITHHOLD &&
           kind != WEIR_KIND_OOB_RECEIVE && kind != WEIR_KIND_OOB_SEND;
}

static void add_scene(struct teller *teller, struct weir_scene *scene)
{
    if (!teller->first_message && scene->end.arrow > WEIR_ARROW_HANDSHAKE)
        teller->first_message = scene->number;
    if (!teller->first_fault && is_fault(scene))
        teller->first_fault = scene->number;
    for (size_t i = 0; teller->spans && i < SPANS; i++) {
        if (scene->number - teller->spans[i].first < teller->spans[i].count) {
            scene->gap = teller->gap;
            g_array_append_val(teller->story->scenes, *scene);
            teller->gap.count = 0;
            return;
        }
    }
    if (!teller->gap.count++)
        teller->gap.from_ns = scene->record.t;
    teller->gap.to_ns = scene->record.t;
}

static void consider(struct teller *teller, const struct weir_moment *moment, bool in_time)
{
    const struct weir_record *record = &moment->record;
    int own = weir_story_lifeline(teller->story, record->rank);
    int peer =
        record->peer == WEIR_NO_PEER ? own : weir_story_lifeline(teller->story, record->peer);
    if (own < 0 || peer < 0)
        return;
    struct weir_scene scene = {*record, .number = teller->count + 1, .balance = -1};
    weir_arrows_follow(teller->arrows, record, in_time ? scene.number : UINT64_MAX, &scene.end);
    if (!follow(teller, &scene, own, peer) || !in_time ||
        joins_last_scene(teller, &teller->last[own], record))
        return;
    if (scene.end.arrow || record->kind == WEIR_KIND_MISHAP)
        teller->in_trouble[own] = !scene.end.arrow;
    teller->count++;
    memcpy(scene.extra, moment->extra, record->extra);
    extend_chain(&scene, record);
    teller->last[own] = scene;
    add_scene(teller, &scene);
}

static void tell(struct teller *teller, struct weir_story *story, const struct weir_filter *filter,
                 const struct span *spans)
{
    *teller = (struct teller){story, .arrows = weir_arrows_new(story->trace), .spans = spans};
    memset(teller->balance, -1, sizeof teller->balance);
    struct weir_cursor *cursor = weir_cursor_new(story->trace);
    for (const struct weir_moment *moment;
         (moment = weir_cursor_next(cursor)) && moment->record.t <= filter->to_ns;)
        consider(teller, moment, moment->record.t >= filter->from_ns);
    weir_cursor_free(cursor);
    weir_arrows_free(teller->arrows);
}

/* A hang is understood from its end, and a good run from its first messages. A gap so short that
 * its band would be no smaller is closed. */
static void choose_spans(struct span spans[SPANS], const struct teller *told, uint64_t room,
                         bool from_start)
{
    uint64_t count = told->count, fault = told->first_fault;
    bool hung = told->story->overview.waits->len && !from_start;
    uint64_t closing = MIN(hung ? room * 3 / 4 : (room + 3) / 4, count);
    spans[CLOSING] = (struct span){count - closing + 1, closing};
    spans[OPENING] =
        (struct span){from_start || !told->first_message ? 1 : told->first_message, room - closing};
    if (fault >= spans[OPENING].first + spans[OPENING].count && fault < spans[CLOSING].first) {
        spans[FAULT] = (struct span){fault - MIN(fault - 1, room / 10), room / 4};
        spans[OPENING].count -= MIN(spans[OPENING].count, spans[FAULT].count);
    }
    if (count <= room + FEWEST_LEFT_OUT)
        spans[OPENING] = (struct span){1, count};
    for (uint64_t i = 0, next = 1; i < SPANS; i++) {
        if (!spans[i].count)
            continue;
        if (spans[i].first > next && spans[i].first - next < FEWEST_LEFT_OUT)
            spans[i] = (struct span){next, spans[i].first + spans[i].count - next};
        next = MAX(next, spans[i].first + spans[i].count);
    }
}

enum weir_status weir_story_choose(struct weir_story *story, const struct weir_chart_plan *plan,
                                   size_t room, struct weir_error *error)
{
    const struct weir_filter *filter = plan->filter;
    *story =
        (struct weir_story){plan->trace, .scenes = g_array_new(0, 0, sizeof(struct weir_scene))};
    weir_overview_take(&story->overview, plan->trace, filter);
    if (choose_ranks(story, filter, error) != WEIR_OK)
        return WEIR_ERR_INVALID;
    bool windowed = filter->from_ns || filter->to_ns != UINT64_MAX;
    g_autofree struct teller *teller = g_new(struct teller, 1);
    struct span spans[SPANS] = {{0}};
    tell(teller, story, filter, NULL);
    choose_spans(spans, teller,
                 plan->events ? plan->events
                 : windowed   ? WINDOW_ROOM
                              : room,
                 windowed || plan->events);
    tell(teller, story, filter, spans);
    return WEIR_OK;
}

void weir_story_clear(struct weir_story *story)
{
    weir_overview_clear(&story->overview);
    g_array_unref(story->scenes);
}
