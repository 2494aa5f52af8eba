/* A trace may have millions of events, and a slide has room for a few dozen. So the trace is told
 * twice: once to count its scenes, and once to keep the first messages, the first thing that went
 * wrong, and the end. */
#include "render/story.h"

#include <string.h>

#include "base/error.h"
#include "base/machine.h"
#include "render/subject.h"
#include "trace/verbs.h"

enum {
    USUAL_LIFELINES = 4,
    WINDOW_ROOM = 400, /* Someone who gives times wants to see what is between them. */
    FEWEST_LEFT_OUT = 7,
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
    GHashTable *stalls;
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

struct stall {
    struct weir_subject waiter;
    unsigned why;
};

/* A queue parks again whenever its length changes, but only a new reason is news. */
static bool is_new_stall(struct teller *teller, const struct weir_record *record)
{
    const struct weir_park_record *park = &record->park;
    if (weir_waiter_is_operation(park->waiter) || park->waiter == WEIR_WAITER_THREAD)
        return false;
    struct weir_subject waiter = weir_subject_of(record);
    struct stall *stall = weir_subjects_find(teller->stalls, &waiter, sizeof *stall);
    unsigned before = stall->why;
    stall->why = record->kind == WEIR_KIND_PARK ? 1 + (park->lacks << 8 | park->ledger) : 0;
    return stall->why && stall->why != before;
}

static bool is_worth_a_scene(struct teller *teller, const struct weir_record *record, int own)
{
    switch (record->kind) {
    case WEIR_KIND_PARK:
    case WEIR_KIND_WAKE:
        return is_new_stall(teller, record);
    case WEIR_KIND_WITHHOLD: /* The other excuses come and go with every message. */
        return record->withhold.why == WEIR_EXCUSE_BALANCE ||
               record->withhold.why == WEIR_EXCUSE_RETRY ||
               record->withhold.why >= WEIR_FIRST_DECLARED;
    case WEIR_KIND_MISHAP: /* These may repeat for ever, and the first time tells it all. */
    case WEIR_KIND_REFUSAL:
        return !teller->in_trouble[own];
    case WEIR_KIND_WC:
        return record->wc.receive || record->wc.status != WEIR_WC_OK;
    case WEIR_KIND_POST_RECEIVE: /* Topping a queue up is routine, and arrivals say what is left. */
        return record->post_receive.balance == 1 || teller->last[own].record.kind == record->kind;
    case WEIR_KIND_WC_MADE: /* The program will be told of these again. */
    case WEIR_KIND_COMPLETION:
        return false;
    case WEIR_KIND_ASYNC_EVENT:
        return weir_record_is_trouble(record);
    case WEIR_KIND_PROCESS:
        return record->process.news == WEIR_PROCESS_EXIT;
    case WEIR_KIND_POST:
    case WEIR_KIND_ARRIVE:
    case WEIR_KIND_OOB_SEND:
    case WEIR_KIND_OOB_RECEIVE:
    case WEIR_KIND_STATE:
    case WEIR_KIND_POST_SEND:
    case WEIR_KIND_CM:
        return true;
    default:
        return weir_record_is_trouble(record);
    }
}

static bool is_qp_step(const struct weir_record *record)
{
    const struct weir_state_record *step = &record->state;
    return record->kind == WEIR_KIND_STATE &&
           (step->machine == WEIR_MACHINE_VERBS_QP ||
            (step->machine == WEIR_MACHINE_QP && step->lane < WEIR_LANES));
}

static bool extend_chain(struct weir_scene *scene, const struct weir_record *step)
{
    const struct weir_record *first = &scene->record;
    if (!is_qp_step(step) || !is_qp_step(first) || first->peer != step->peer ||
        (step->state.machine == WEIR_MACHINE_VERBS_QP && first->state.id != step->state.id))
        return false;
    size_t lane = step->state.lane == WEIR_LANE_LOW;
    uint8_t *chain = scene->chain[lane], *length = &scene->chain_length[lane];
    if (*length == WEIR_LONGEST_QP_CHAIN)
        return false;
    if (!*length)
        chain[(*length)++] = step->state.from;
    chain[(*length)++] = step->state.to;
    return true;
}

/* Receives are posted by the hundred, and flushed likewise. */
static bool extend(struct weir_scene *scene, const struct weir_record *next)
{
    const struct weir_record *first = &scene->record;
    bool repeats = first->kind == next->kind &&
                   weir_record_subject(first) == weir_record_subject(next) &&
                   (next->kind == WEIR_KIND_POST_RECEIVE ||
                    (next->kind == WEIR_KIND_WC && next->wc.status != WEIR_WC_OK &&
                     next->wc.status == first->wc.status));
    scene->repeats += repeats;
    return repeats || extend_chain(scene, next);
}

/* A burst is told as one scene, whether or not that was kept. */
static bool joins_last_scene(struct teller *teller, struct weir_scene *last,
                             const struct weir_record *record)
{
    GArray *scenes = teller->story->scenes;
    if (!extend(last, record))
        return false;
    for (guint i = scenes->len; i-- > 0;) {
        struct weir_scene *kept = &g_array_index(scenes, struct weir_scene, i);
        if (kept->number == last->number)
            extend(kept, record);
        if (kept->number <= last->number)
            break;
    }
    return true;
}

bool weir_scene_is_trouble(const struct weir_scene *scene)
{
    return weir_record_is_trouble(&scene->record) || scene->record.kind == WEIR_KIND_PARK ||
           scene->record.kind == WEIR_KIND_WITHHOLD;
}

static void add_scene(struct teller *teller, struct weir_scene *scene)
{
    if (!teller->first_message && scene->end.arrow > WEIR_ARROW_HANDSHAKE)
        teller->first_message = scene->number;
    if (!teller->first_fault && weir_record_is_trouble(&scene->record))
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
    struct weir_arrow_end end;
    weir_arrows_follow(teller->arrows, record, in_time ? teller->count + 1 : UINT64_MAX, &end);
    if (own < 0 || peer < 0 || (end.arrives && weir_story_lifeline(teller->story, end.from) < 0) ||
        !is_worth_a_scene(teller, record, own) || !in_time ||
        joins_last_scene(teller, &teller->last[own], record))
        return;
    struct weir_scene scene = {*record, .number = teller->count + 1, .end = end};
    if (end.arrow || record->kind == WEIR_KIND_MISHAP || record->kind == WEIR_KIND_REFUSAL)
        teller->in_trouble[own] = !end.arrow;
    teller->count++;
    memcpy(scene.extra, moment->extra, record->extra);
    extend_chain(&scene, record);
    teller->last[own] = scene;
    add_scene(teller, &scene);
}

static void tell(struct teller *teller, struct weir_story *story, const struct weir_filter *filter,
                 const struct span *spans)
{
    *teller = (struct teller){story, weir_subjects_new(g_free),
                              .arrows = weir_arrows_new(story->trace), .spans = spans};
    struct weir_cursor *cursor = weir_cursor_new(story->trace);
    for (const struct weir_moment *moment;
         (moment = weir_cursor_next(cursor)) && moment->record.t <= filter->to_ns;)
        consider(teller, moment, moment->record.t >= filter->from_ns);
    weir_cursor_free(cursor);
    weir_arrows_free(teller->arrows);
    g_hash_table_unref(teller->stalls);
}

/* A hang is understood from its end, and a good run from its first messages. A gap so short that
 * its band would be no smaller is closed. */
static void choose_spans(struct span spans[SPANS], const struct teller *told, uint64_t room,
                         bool from_start)
{
    uint64_t count = told->count, fault = told->first_fault;
    bool hung = told->story->ending->len > 1 && !from_start;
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
    story->ending = weir_story_ending(story, filter->to_ns);
    bool windowed = filter->from_ns || filter->to_ns != UINT64_MAX;
    struct teller *teller = g_new(struct teller, 1);
    struct span spans[SPANS] = {{0}};
    tell(teller, story, filter, NULL);
    choose_spans(spans, teller,
                 plan->events ? plan->events
                 : windowed   ? WINDOW_ROOM
                              : room,
                 windowed || plan->events);
    tell(teller, story, filter, spans);
    g_free(teller);
    return WEIR_OK;
}

void weir_story_clear(struct weir_story *story)
{
    weir_overview_clear(&story->overview);
    g_array_unref(story->scenes);
    g_clear_pointer(&story->ending, g_ptr_array_unref);
}
