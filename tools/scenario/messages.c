/* Sends and receives, and the proof that each message was the right one.
 *
 * A message's header data is a stamp: its number among all that its sender sent this peer, its
 * number among those with its tag, and its length. The stamp and the tag seed the payload.
 *
 * Matching promises that receives, in the order posted, take a sender's messages in the order sent.
 * They may still finish in any order, since a small message overtakes a rendezvous. So a receive's
 * order is checked only once no earlier receive that could have taken its message is left. */
#include <inttypes.h>
#include <search.h>

#include "scenario/actor.h"

#define BARRIER_BIT (WEIR_SCENARIO_MOST_TAG + 1)

/* The messages between us and one peer that share a tag. */
struct stream {
    int peer;
    uint64_t tag;
    uint16_t sent, received;
};

static uint64_t stamp_of(uint32_t number, uint16_t number_in_stream, size_t length)
{
    return (uint64_t)number << 32 | (uint64_t)number_in_stream << 16 | (uint16_t)length;
}

static int compare_streams(const void *left, const void *right)
{
    const struct stream *a = left, *b = right;
    return a->peer != b->peer ? a->peer - b->peer : (a->tag > b->tag) - (a->tag < b->tag);
}

static struct stream *stream_of(struct weir_actor *actor, int peer, uint64_t tag)
{
    struct stream key = {peer, tag};
    struct stream **found = tfind(&key, &actor->streams, compare_streams);
    if (found)
        return *found;
    struct stream *stream = g_new(struct stream, 1);
    *stream = key;
    if (!tsearch(stream, &actor->streams, compare_streams))
        g_error("out of memory");
    return stream;
}

static uint64_t tag_of(const struct weir_step *step)
{
    return step->kind == WEIR_STEP_BARRIER ? BARRIER_BIT : step->tag;
}

static struct weir_task *new_task(struct weir_actor *actor, const struct weir_step *step, int peer)
{
    struct weir_task *task = weir_task_new(actor, step, peer, step->amount);
    if (step->kind != WEIR_STEP_ISEND && step->kind != WEIR_STEP_IRECV)
        actor->awaited = task;
    /* A request that crossed the failure may bring the connection back, but not the messages that
     * were lost with it. A script has no way to agree on those, so it gives the peer up. */
    if (task && peer >= 0 && weir_partner_of(actor, peer)->lost != WEIR_OK) {
        weir_task_done(actor->context, task, weir_partner_of(actor, peer)->lost);
        return NULL;
    }
    return task;
}

bool weir_actor_send(struct weir_actor *actor, const struct weir_step *step, int peer)
{
    struct weir_task *task = new_task(actor, step, peer);
    if (!task)
        return true;
    uint64_t tag = tag_of(step);
    struct stream *stream = stream_of(actor, peer, tag);
    uint64_t stamp = stamp_of(weir_partner_of(actor, peer)->sent + 1, stream->sent, task->length);
    weir_pattern_fill(task->buffer, task->length, weir_pattern_seed(actor->rank, peer, stamp + tag),
                      0);
    enum weir_status status = weir_match_put(
        actor->context,
        WEIR_ARGS(weir_match, .peer = peer, .buffer = task->buffer, .length = task->length,
                  .match_bits = tag, .header_data = stamp, .user = task),
        &task->id);
    if (status == WEIR_OK) {
        weir_partner_of(actor, peer)->sent++;
        stream->sent++;
    }
    return weir_task_started(task, status);
}

bool weir_actor_receive(struct weir_actor *actor, const struct weir_step *step, int peer)
{
    struct weir_task *task = new_task(actor, step, peer);
    if (!task)
        return true;
    task->posted_at = actor->steps_run;
    bool any_tag = step->tag == WEIR_TAG_ANY;
    enum weir_status status = weir_match_append(
        actor->context,
        WEIR_ARGS(weir_match, .peer = peer, .buffer = task->buffer, .length = task->length,
                  .match_bits = any_tag ? 0 : tag_of(step),
                  .ignore_bits = any_tag ? ~BARRIER_BIT : 0, .user = task),
        &task->id);
    if (status == WEIR_OK)
        weir_list_append(&actor->posted, &task->posted);
    return weir_task_started(task, status);
}

static bool accepts(const struct weir_task *task, int peer, uint64_t tag)
{
    uint64_t asked = tag_of(task->step);
    return (task->peer == WEIR_ANY_PEER || task->peer == peer) &&
           (asked == WEIR_TAG_ANY ? !(tag & BARRIER_BIT) : asked == tag);
}

static bool is_held_back(const struct weir_task *task)
{
    WEIR_LIST_EACH (earlier, &task->actor->posted, struct weir_task, posted) {
        if (earlier == task)
            break;
        if (accepts(earlier, task->peer, task->tag))
            return true;
    }
    return false;
}

static void check_order(struct weir_actor *actor, const struct weir_task *task)
{
    struct weir_partner *partner = weir_partner_of(actor, task->peer);
    struct stream *stream = stream_of(actor, task->peer, task->tag);
    uint32_t number = (uint32_t)(task->stamp >> 32);
    uint16_t in_stream = (uint16_t)(task->stamp >> 16);
    int16_t skipped = (int16_t)(in_stream - stream->received);
    bool overtaken = partner->floor && task->posted_at > partner->floor_posted_at &&
                     (int32_t)(number - partner->floor) <= 0;
    if (skipped < 0 || (skipped > 0 && !partner->failed))
        weir_actor_report(actor, task, WEIR_ERR_CORRUPTION,
                          "rank %d's message %u came %s, by %d among those with its tag",
                          task->peer, number, skipped > 0 ? "early" : "late or twice",
                          abs(skipped));
    else if (overtaken && !(task->tag & BARRIER_BIT))
        weir_actor_report(actor, task, WEIR_ERR_CORRUPTION,
                          "rank %d's message %u was overtaken by its message %u", task->peer,
                          number, partner->floor);
    stream->received = in_stream + 1;
    if (task->step->tag == WEIR_TAG_ANY) {
        partner->floor = number;
        partner->floor_posted_at = task->posted_at;
    }
}

static void check_landed(struct weir_actor *actor)
{
    size_t left = actor->landed;
    WEIR_LIST_EACH (task, &actor->posted, struct weir_task, posted) {
        if (left == 0)
            break;
        left -= task->landed;
        if (!task->landed || is_held_back(task))
            continue;
        check_order(actor, task);
        weir_list_remove(&actor->posted, &task->posted);
        weir_task_release(task);
        actor->landed--;
    }
}

static void check_contents(struct weir_actor *actor, const struct weir_task *task,
                           const struct weir_event *event)
{
    if ((uint16_t)event->requested != (uint16_t)task->stamp ||
        event->length != MIN(event->requested, task->length)) {
        weir_actor_report(actor, task, WEIR_ERR_CORRUPTION,
                          "%zu of %zu bytes came from rank %d, which is not what it sent",
                          event->length, event->requested, task->peer);
        return;
    }
    if (event->requested > task->length)
        weir_actor_report(actor, task, WEIR_ERR_LENGTH,
                          "rank %d sent %zu bytes, and the receive has room for %zu", task->peer,
                          event->requested, task->length);
    weir_pattern_check(task, event->length,
                       weir_pattern_seed(task->peer, actor->rank, task->stamp + task->tag));
}

/* False if no message landed that this receive could have asked for. */
static bool land(struct weir_actor *actor, struct weir_task *task, const struct weir_event *event)
{
    if (event->status != WEIR_OK)
        return false;
    if (event->peer < 0 || event->peer >= actor->ranks ||
        !accepts(task, event->peer, event->match_bits)) {
        weir_actor_report(actor, task, WEIR_ERR_CORRUPTION,
                          "rank %d's message with tag %" PRIu64 " should not have matched",
                          event->peer, event->match_bits);
        return false;
    }
    task->peer = event->peer;
    task->tag = event->match_bits;
    task->stamp = event->header_data;
    task->landed = true;
    actor->landed++;
    check_contents(actor, task, event);
    if (task->tag != BARRIER_BIT) {
        actor->totals->messages++;
        actor->totals->bytes += event->length;
    }
    return true;
}

static void take(struct weir_actor *actor, const struct weir_event *event)
{
    struct weir_task *task = event->user;
    bool receives = weir_list_holds(&actor->posted, &task->posted);
    if (receives && event->status != WEIR_OK && event->peer >= 0 && event->peer < actor->ranks)
        task->peer = event->peer;
    weir_task_settle(task, event->status);
    if (!receives || !land(actor, task, event)) {
        if (receives)
            weir_list_remove(&actor->posted, &task->posted);
        weir_task_release(task);
    }
    if (receives)
        check_landed(actor);
}

void weir_messages_collect(struct weir_actor *actor)
{
    struct weir_event event = {sizeof event};
    while (weir_queue_poll(actor->context, NULL, 0, &event) == WEIR_OK)
        if (event.type != WEIR_EVENT_PT_DISABLED) /* The transport recovers by itself. */
            take(actor, &event);
}

static void add_stream(const void *node, VISIT visit, void *user)
{
    const struct stream *stream = *(struct stream *const *)node;
    struct weir_fingerprint *print = user;
    if (visit == postorder || visit == leaf) /* In order, whatever the tree's shape. */
        WEIR_FINGERPRINT(print, stream->peer, stream->tag, stream->sent, stream->received);
}

void weir_messages_fingerprint(const struct weir_actor *actor, struct weir_fingerprint *print)
{
    twalk_r(actor->streams, add_stream, print);
    WEIR_FINGERPRINT(print, UINT64_MAX); /* No stream has this peer. */
}
