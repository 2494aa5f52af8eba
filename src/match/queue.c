/* A Portals event queue that overflows drops its oldest events. Here none is ever dropped. Only a
 * peer can cause events without limit, so each message that it sends must find a free slot before
 * it is accepted, and polling the event frees the slot. */
#include "match/queue.h"

#include <string.h>

#include "match/fingerprint.h"
#include "match/flow.h"
#include "transport/progress.h"

struct queue {
    struct weir_owner owner;
    struct weir_account slots;
    struct weir_list events, private_events;
};

struct queued_event {
    struct weir_link link;
    enum weir_event_holds holds;
    struct weir_event event;
};

struct counter {
    uint64_t successes, failures;
    enum weir_status first_failure;
};

static struct queue *queue_at(struct weir_context *context, unsigned id)
{
    return weir_pool_at(&context->matcher->queues, id);
}

static struct counter *counter_at(struct weir_context *context, unsigned id)
{
    return id && id <= context->matcher->counters.used
               ? weir_pool_at(&context->matcher->counters, id - 1)
               : NULL;
}

static unsigned add_queue(struct weir_context *context, size_t slots)
{
    struct queue *queue = weir_pool_take(&context->matcher->queues);
    queue->owner = context->owner;
    queue->owner.id = context->matcher->queues.used - 1;
    queue->slots = weir_account_of(&queue->owner, WEIR_LEDGER_EVENT_SLOTS);
    weir_account_issue(&queue->slots, (int64_t)slots);
    return queue->owner.id;
}

enum weir_status weir_queues_start(struct weir_context *context)
{
    struct weir_matcher *matcher = context->matcher;
    matcher->queues.object_bytes = sizeof(struct queue);
    matcher->counters.object_bytes = sizeof(struct counter);
    matcher->events.object_bytes = sizeof(struct queued_event);
    if (!weir_pool_reserve(&matcher->queues, 1))
        return WEIR_OUT_OF_MEMORY(context);
    add_queue(context, context->settings.event_slots);
    return WEIR_OK;
}

enum weir_status weir_queue_open(struct weir_context *context, size_t slots, unsigned *queue)
{
    weir_call_begin(context);
    struct weir_pool *queues = &context->matcher->queues;
    if (slots == 0 || slots > INT32_MAX || !queue)
        return weir_call_end(
            context,
            WEIR_REFUSE(context, "a queue needs 1 to 2^31 - 1 slots, and a place for its id"));
    if (!weir_pool_reserve(queues, queues->used + 1))
        return weir_call_end(context, WEIR_OUT_OF_MEMORY(context));
    weir_call_record(
        context, WEIR_NO_PEER,
        &(struct weir_call_record){WEIR_CALL_QUEUE_OPEN, WEIR_NO_LANE, .length = slots}, NULL);
    *queue = add_queue(context, slots);
    return weir_call_end(context, WEIR_OK);
}

bool weir_queue_has_slot(struct weir_context *context, const struct weir_reporting *reporting)
{
    return reporting->flags & WEIR_MATCH_QUIET ||
           queue_at(context, reporting->queue)->slots.value > 0;
}

void weir_queue_take_slot(struct weir_context *context, const struct weir_reporting *reporting)
{
    if (!(reporting->flags & WEIR_MATCH_QUIET))
        weir_account_move(&queue_at(context, reporting->queue)->slots, -1, WEIR_WHY_TAKE);
}

static bool is_life_event(enum weir_event_type type)
{
    return type == WEIR_EVENT_LINK || type == WEIR_EVENT_AUTO_UNLINK ||
           type == WEIR_EVENT_AUTO_FREE;
}

static void count(struct weir_context *context, const struct weir_reporting *reporting,
                  const struct weir_event *event)
{
    struct counter *counter = counter_at(context, reporting->counter);
    if (!counter || is_life_event(event->type) ||
        (event->type == WEIR_EVENT_SEND && reporting->flags & WEIR_MATCH_ACK))
        return;
    if (event->status == WEIR_OK)
        counter->successes += reporting->flags & WEIR_MATCH_COUNT_BYTES ? event->length : 1;
    else if (counter->failures++ == 0)
        counter->first_failure = event->status;
}

static void record_event(struct weir_context *context, const struct weir_event *event, bool quiet)
{
    struct weir_record record = weir_record_of(WEIR_KIND_EVENT, event->peer);
    record.event.type = event->type;
    record.event.status = event->status;
    record.event.quiet = quiet;
    record.event.queue = event->queue;
    record.event.id = event->operation;
    record.event.length = event->length;
    record.event.requested = event->requested;
    record.event.match_bits = event->match_bits;
    weir_record(context->recorder, &record);
}

void weir_report(struct weir_context *context, const struct weir_reporting *reporting,
                 struct weir_event *event, enum weir_event_holds holds)
{
    if (is_life_event(event->type) && !(reporting->flags & WEIR_MATCH_LIFE_EVENTS))
        return;
    bool quiet_source = reporting->flags & WEIR_MATCH_QUIET && !is_life_event(event->type);
    bool quiet = quiet_source && event->status == WEIR_OK;
    event->queue = reporting->queue;
    event->operation = reporting->id;
    event->user = reporting->user;
    record_event(context, event, quiet);
    count(context, reporting, event);
    if (quiet) {
        weir_account_move(&context->tickets, holds == WEIR_HOLDS_TICKET, WEIR_WHY_RELEASE);
        return;
    }
    struct queued_event *queued = weir_pool_take(&context->matcher->events);
    queued->holds = quiet_source && holds == WEIR_HOLDS_SLOT ? WEIR_HOLDS_NOTHING : holds;
    queued->event = *event;
    struct queue *queue = queue_at(context, reporting->queue);
    weir_list_append(reporting->flags & WEIR_MATCH_PRIVATE ? &queue->private_events
                                                           : &queue->events,
                     &queued->link);
}

void weir_event_copy(struct weir_event *theirs, const struct weir_event *ours)
{
    size_t size = theirs->size;
    if (size == sizeof *ours) {
        *theirs = *ours;
    } else {
        memset(theirs, 0, size);
        memcpy(theirs, ours, WEIR_MIN(size, sizeof *ours));
    }
    theirs->size = size;
}

static void hand_out(struct weir_context *context, struct queue *queue, struct queued_event *queued,
                     struct weir_event *event)
{
    weir_event_copy(event, &queued->event);
    enum weir_event_holds holds = queued->holds;
    if (queued->event.type == WEIR_EVENT_PT_DISABLED)
        context->matcher->disabled_event_queued = false;
    weir_pool_give(&context->matcher->events, queued);
    if (holds == WEIR_HOLDS_TICKET)
        weir_account_move(&context->tickets, 1, WEIR_WHY_RELEASE);
    if (holds == WEIR_HOLDS_SLOT) {
        weir_account_move(&queue->slots, 1, WEIR_WHY_RELEASE);
        weir_inboxes_review(context);
    }
}

bool weir_queue_take(struct weir_context *context, unsigned queue, uint64_t operation,
                     struct weir_event *event)
{
    struct queue *from = queue_at(context, queue);
    struct weir_list *events = operation ? &from->private_events : &from->events;
    WEIR_LIST_EACH (queued, events, struct queued_event, link) {
        if (operation && queued->event.operation != operation)
            continue;
        weir_call_record(context, WEIR_NO_PEER,
                         &(struct weir_call_record){WEIR_CALL_QUEUE_POLL, WEIR_NO_LANE,
                                                    .index = queue, .id = operation},
                         NULL);
        weir_list_remove(events, &queued->link);
        hand_out(context, from, queued, event);
        return true;
    }
    return false;
}

struct polling {
    const unsigned *queues;
    size_t count;
    struct weir_event *event;
};

/* Gives WEIR_OK, and the queue, if one of them has an event. */
static inline enum weir_status find_event(struct weir_context *context,
                                          const struct polling *polling, unsigned *found)
{
    if (!polling->event || polling->event->size < sizeof(size_t))
        return WEIR_REFUSE(context, "polling needs an event whose size is set");
    if (polling->queues && polling->count == 0)
        return WEIR_REFUSE(context, "the list of queues is empty");
    enum weir_status status = WEIR_AGAIN;
    for (size_t i = 0; i < (polling->queues ? polling->count : 1); i++) {
        unsigned queue = polling->queues ? polling->queues[i] : WEIR_DEFAULT_QUEUE;
        if (queue >= context->matcher->queues.used)
            return WEIR_REFUSE(context, "there is no queue %u", queue);
        if (status == WEIR_AGAIN && context->matcher->events.used &&
            queue_at(context, queue)->events.count) {
            *found = queue;
            status = WEIR_OK;
        }
    }
    return status;
}

static enum weir_status take_event(struct weir_context *context, void *polling)
{
    unsigned queue = 0;
    enum weir_status status = find_event(context, polling, &queue);
    if (status == WEIR_OK)
        weir_queue_take(context, queue, 0, ((struct polling *)polling)->event);
    return status;
}

enum weir_status weir_queue_poll(struct weir_context *context, const unsigned *queues, size_t count,
                                 struct weir_event *event)
{
    struct polling polling = {queues, count, event};
    unsigned queue = 0;
    weir_lock(context); /* Finding nothing need not even read the clock. */
    enum weir_status status = find_event(context, &polling, &queue);
    if (status == WEIR_OK) {
        weir_call_begin(context);
        status = weir_call_end(context, take_event(context, &polling));
    }
    weir_unlock(context);
    return status;
}

enum weir_status weir_queue_wait(struct weir_context *context, const unsigned *queues, size_t count,
                                 uint64_t timeout_ns, struct weir_event *event)
{
    struct polling polling = {queues, count, event};
    return weir_wait(context, &(struct weir_vigil){take_event, &polling, timeout_ns,
                                                   .label = "weir_queue_wait"});
}

enum weir_status weir_counter_open(struct weir_context *context, unsigned *counter)
{
    weir_call_begin(context);
    if (!counter)
        return weir_call_end(context, WEIR_REFUSE(context, "a counter needs a place for its id"));
    if (!weir_pool_take(&context->matcher->counters))
        return weir_call_end(context, WEIR_OUT_OF_MEMORY(context));
    weir_call_record(context, WEIR_NO_PEER,
                     &(struct weir_call_record){WEIR_CALL_COUNTER_OPEN, WEIR_NO_LANE}, NULL);
    *counter = context->matcher->counters.used;
    return weir_call_end(context, WEIR_OK);
}

enum weir_status weir_counter_read(struct weir_context *context, unsigned counter,
                                   uint64_t *successes, uint64_t *failures)
{
    weir_lock(context);
    const struct counter *found = counter_at(context, counter);
    if (found && successes)
        *successes = found->successes;
    if (found && failures)
        *failures = found->failures;
    return weir_call_end(context,
                         found ? WEIR_OK : WEIR_REFUSE(context, "there is no counter %u", counter));
}

struct goal {
    unsigned counter;
    uint64_t threshold;
};

static enum weir_status goal_reached(struct weir_context *context, void *user)
{
    const struct goal *goal = user;
    const struct counter *counter = counter_at(context, goal->counter);
    if (!counter)
        return WEIR_REFUSE(context, "there is no counter %u", goal->counter);
    return counter->failures                       ? counter->first_failure
           : counter->successes >= goal->threshold ? WEIR_OK
                                                   : WEIR_AGAIN;
}

enum weir_status weir_counter_wait(struct weir_context *context, unsigned counter,
                                   uint64_t threshold, uint64_t timeout_ns)
{
    struct goal goal = {counter, threshold};
    return weir_wait(context, &(struct weir_vigil){goal_reached, &goal, timeout_ns,
                                                   .label = "weir_counter_wait"});
}

static void add_events(const struct weir_list *events, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, events->count);
    WEIR_LIST_EACH (queued, events, struct queued_event, link) {
        const struct weir_event *event = &queued->event;
        WEIR_FINGERPRINT(print, queued->holds, event->type, event->status, event->peer,
                         event->length, event->requested, event->match_bits, event->header_data);
        print->name(print, event->user);
        print->name(print, event->start);
    }
}

void weir_queues_fingerprint(const struct weir_matcher *matcher, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, matcher->queues.used, matcher->counters.used);
    for (uint32_t index = 0; index < matcher->queues.used; index++) {
        const struct queue *queue = weir_pool_at(&matcher->queues, index);
        WEIR_FINGERPRINT(print, queue->slots.value);
        add_events(&queue->events, print);
        add_events(&queue->private_events, print);
    }
    for (uint32_t index = 0; index < matcher->counters.used; index++) {
        const struct counter *counter = weir_pool_at(&matcher->counters, index);
        WEIR_FINGERPRINT(print, counter->successes, counter->failures, counter->first_failure);
    }
}
