/* A channel's queue of operations that cannot be posted yet.
 *
 * The commonest hang in real transports has no cycle in it: the resource came back, and nobody
 * retried. Here there are three ways to be retried, and every obstacle has one of them.
 *   - What is the channel's own comes back with its own arrivals and completions, which stir it.
 *   - What channels share has a list of waiters, served whenever there is some to be had.
 *   - A refusal by the device sets a timer.
 * The invariant: when progress returns, every channel with a queue is parked on a true obstacle. */
#include "base/units.h"
#include "transport/credit.h"
#include "transport/endpoint.h"

enum {
    MOST_TRIES = 64
};
#define FIRST_RETRY_NS WEIR_US
#define LONGEST_RETRY_NS (10 * WEIR_MS)

static struct weir_send *head_of(struct weir_channel *channel)
{
    return WEIR_ITEM(channel->queue.first, struct weir_send, task.link);
}

static void wait_for(struct weir_queuing *queuing, struct weir_contended *resource)
{
    if (queuing->resource == resource)
        return; /* It keeps its place. */
    if (queuing->resource)
        weir_list_remove(&queuing->resource->waiters, &queuing->link);
    if (resource)
        weir_list_append(&resource->waiters, &queuing->link);
    queuing->resource = resource;
}

static bool plan(struct weir_channel *channel, struct weir_send *send, struct weir_post *post,
                 struct weir_obstacle *obstacle)
{
    bool after_fin = channel->fin_posted && send->type != WEIR_MESSAGE_CREDIT;
    *obstacle = (struct weir_obstacle){WEIR_LACKS_CONNECTION, WEIR_NO_LEDGER};
    if (!weir_endpoint_is_open(channel->endpoint) || after_fin)
        return false;
    obstacle->lacks = WEIR_LACKS_RETRY;
    return !weir_timer_running(channel->context, &channel->retry) &&
           weir_post_plan(channel, send, post, obstacle);
}

static bool try_to_post(struct weir_channel *channel, struct weir_send *send,
                        struct weir_obstacle *obstacle)
{
    struct weir_post post;
    return plan(channel, send, &post, obstacle) && weir_post_make(channel, send, &post);
}

static void record_excuse(struct weir_channel *channel, enum weir_excuse why, uint8_t ledger)
{
    struct weir_withhold_record *last = &channel->excuse;
    if (why == last->why && (why != WEIR_EXCUSE_BALANCE || ledger == last->ledger))
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_WITHHOLD, channel->owner.peer);
    record.withhold.lane = channel->lane;
    record.withhold.why = why;
    record.withhold.ledger = ledger;
    record.withhold.epoch = channel->owner.epoch;
    record.withhold.credits = channel->owed[WEIR_CREDITS].value;
    record.withhold.credit_window = weir_credit_window(channel);
    record.withhold.ring_slots = channel->owed[WEIR_RING_SLOTS].value;
    record.withhold.ring_window = channel->context->settings.ring_window;
    *last = record.withhold;
    weir_record_kept(channel->context->recorder, &record, &channel->excuse_keep);
}

/* Rule 9. Were it queued, it could wait behind data that waits for the peer's credit message, which
 * waits behind data that waits for this one. */
static void send_credit_message(struct weir_channel *channel)
{
    const struct weir_settings *settings = &channel->context->settings;
    enum weir_excuse why = WEIR_EXCUSE_NOTHING_OWED;
    struct weir_obstacle obstacle = {.ledger = WEIR_NO_LEDGER};
    if (channel->excuse.why == WEIR_EXCUSE_RETRY && weir_flawed(settings, WEIR_FLAW_GATE_STUCK))
        return;
    if (weir_credit_message_due(channel, &why)) {
        struct weir_send message = {.type = WEIR_MESSAGE_CREDIT, .region = WEIR_NO_REGION};
        struct weir_post post;
        bool in_line = weir_flawed(settings, WEIR_FLAW_GRANT_BEHIND_DATA) &&
                       channel->excuse.why == WEIR_EXCUSE_BALANCE && head_of(channel) &&
                       !plan(channel, head_of(channel), &post, &obstacle);
        if (in_line || !try_to_post(channel, &message, &obstacle))
            why = obstacle.lacks == WEIR_LACKS_BALANCE ? WEIR_EXCUSE_BALANCE : WEIR_EXCUSE_RETRY;
    }
    wait_for(&channel->credit_queuing, obstacle.resource);
    record_excuse(channel, why, obstacle.ledger);
}

static void park(struct weir_channel *channel, const struct weir_obstacle *obstacle)
{
    struct weir_send *head = head_of(channel);
    wait_for(&channel->queuing, head ? obstacle->resource : NULL);
    if (!head) {
        weir_wake(channel->context->recorder, &channel->parking);
        return;
    }
    struct weir_park_record reason = {WEIR_WAITER_LANE, obstacle->lacks,      obstacle->ledger,
                                      channel->lane,    channel->queue.count, head->id,
                                      head->length};
    weir_park(channel->context->recorder, &channel->parking, channel->owner.peer, &reason);
}

static void pump(struct weir_channel *channel)
{
    struct weir_obstacle obstacle = {0};
    for (struct weir_send *send; (send = head_of(channel));) {
        /* Data carries what is owed for free. One-sided work does not, and could take every slot.
         */
        if (send->path != WEIR_PATH_SEND)
            send_credit_message(channel);
        if (!try_to_post(channel, send, &obstacle))
            break;
    }
    park(channel, &obstacle);
    send_credit_message(channel);
}

void weir_channel_stir(struct weir_channel *channel)
{
    weir_list_include(&channel->context->stirred, &channel->stirred);
}

static void serve_waiters(struct weir_context *context, struct weir_contended *resource)
{
    if (weir_flawed(&context->settings, WEIR_FLAW_WAITER_NOT_WOKEN))
        return;
    while (resource->account.value > 0 && resource->waiters.first) {
        struct weir_queuing *queuing =
            WEIR_ITEM(resource->waiters.first, struct weir_queuing, link);
        wait_for(queuing, NULL);
        pump(queuing->channel);
    }
}

void weir_channels_pump(struct weir_context *context)
{
    /* Waiters first, or the channel that gave a resource back would always take it again. */
    for (int lane = 0; lane < WEIR_LANES; lane++)
        serve_waiters(context, &context->commons[lane].budget);
    for (int size_class = 0; size_class < WEIR_FRAGMENT_CLASSES; size_class++)
        serve_waiters(context, &context->fragments[size_class].free);
    struct weir_channel *channel;
    while ((channel = WEIR_LIST_POP(&context->stirred, struct weir_channel, stirred)))
        pump(channel);
}

void weir_channel_submit(struct weir_channel *channel, struct weir_send *send)
{
    send->status = WEIR_OK;
    send->posted = 0;
    send->region = WEIR_NO_REGION;
    send->copying = false;
    if (!weir_endpoint_use(channel->endpoint)) {
        weir_endpoint_turn_away(channel->endpoint, send);
        return;
    }
    weir_list_insert(&channel->queue, send->urgent ? NULL : channel->queue.last, &send->task.link);
    if (channel->context->phase == WEIR_UPDATING)
        weir_channel_stir(channel);
    else
        pump(channel);
}

bool weir_channel_clear_for(struct weir_channel *channel, struct weir_send *send)
{
    struct weir_fare fare;
    struct weir_obstacle obstacle;
    return channel->endpoint->state.is == WEIR_CONNECTED && !channel->queue.count &&
           !weir_timer_running(channel->context, &channel->retry) &&
           weir_credit_choose(channel, send, WEIR_HEADER_BYTES + send->length, &fare, &obstacle);
}

void weir_channel_recall(struct weir_channel *channel, struct weir_send *send)
{
    weir_list_remove(&channel->queue, &send->task.link);
    pump(channel);
}

void weir_channel_flush(struct weir_channel *channel, enum weir_status status)
{
    struct weir_send *send;
    while ((send = WEIR_LIST_POP(&channel->queue, struct weir_send, task.link)))
        weir_send_finish(channel->context, send, status);
    park(channel, &(struct weir_obstacle){0});
}

void weir_channel_stop_waiting(struct weir_channel *channel)
{
    wait_for(&channel->queuing, NULL);
    wait_for(&channel->credit_queuing, NULL);
    weir_timer_stop(channel->context, &channel->retry);
    record_excuse(channel, WEIR_EXCUSE_NOTHING_OWED, WEIR_NO_LEDGER);
}

static void retry(struct weir_context *context, struct weir_timer *timer)
{
    struct weir_channel *channel = WEIR_OWNER(timer, struct weir_channel, retry);
    if (channel->failed_tries < MOST_TRIES)
        weir_channel_stir(channel);
    else
        weir_endpoint_fail(channel->endpoint, channel->last_refusal,
                           "%d tries in a row to post failed: %s", MOST_TRIES,
                           channel->last_refusal == context->error.status
                               ? context->error.message
                               : weir_status_message(channel->last_refusal));
}

void weir_channel_retry_later(struct weir_channel *channel, enum weir_status refusal)
{
    channel->last_refusal = refusal;
    channel->retry = (struct weir_timer){
        .fire = retry, .kind = WEIR_TIMER_RETRY, .peer = channel->owner.peer, .id = channel->lane};
    uint64_t delay = weir_back_off(FIRST_RETRY_NS, channel->failed_tries++, LONGEST_RETRY_NS);
    weir_timer_set(channel->context, &channel->retry, channel->context->now + delay);
}
