/* Blocking send and receive: an operation, and a wait for its own event. */
#include "match/queue.h"
#include "transport/progress.h"

struct blocked {
    uint64_t operation;
    struct weir_event *event;
};

static enum weir_status take_own_event(struct weir_context *context, void *user)
{
    struct blocked *blocked = user;
    struct weir_event event = {sizeof event};
    if (!weir_queue_take(context, WEIR_DEFAULT_QUEUE, blocked->operation, &event))
        return WEIR_AGAIN;
    if (blocked->event)
        weir_event_copy(blocked->event, &event);
    return event.status;
}

static enum weir_status block(struct weir_context *context, struct blocked *blocked,
                              const char *label)
{
    return weir_wait(context, &(struct weir_vigil){take_own_event, blocked, WEIR_FOREVER,
                                                   blocked->operation, label});
}

/* Asked before the operation starts: afterwards, its buffer could not be given back. */
static enum weir_status may_block(struct weir_context *context, const struct weir_event *event)
{
    weir_lock(context);
    if (event && event->size < sizeof(size_t))
        return weir_call_end(context, WEIR_REFUSE(context, "the event's size is not set"));
    return weir_call_end(context, weir_progress_allowed(context));
}

static enum weir_status ticket_is_free(struct weir_context *context, WEIR_UNUSED void *user)
{
    return context->tickets.value ? WEIR_OK : WEIR_AGAIN;
}

enum weir_status weir_tag_send(struct weir_context *context, int peer, uint64_t tag,
                               const void *data, size_t length)
{
    struct blocked blocked = {0};
    struct weir_match *put = WEIR_ARGS(weir_match, .peer = peer, .flags = WEIR_MATCH_PRIVATE,
                                       .buffer = (void *)data, .length = length, .match_bits = tag);
    enum weir_status status = may_block(context, NULL);
    while (status == WEIR_OK &&
           (status = weir_match_put(context, put, &blocked.operation)) == WEIR_AGAIN)
        status = weir_wait(context, &(struct weir_vigil){ticket_is_free, NULL, WEIR_FOREVER,
                                                         .label = "weir_tag_send"});
    return status == WEIR_OK ? block(context, &blocked, "weir_tag_send") : status;
}

enum weir_status weir_tag_receive(struct weir_context *context, int peer, uint64_t tag,
                                  void *buffer, size_t length, struct weir_event *event)
{
    struct blocked blocked = {.event = event};
    struct weir_match *entry = WEIR_ARGS(weir_match, .peer = peer, .flags = WEIR_MATCH_PRIVATE,
                                         .buffer = buffer, .length = length, .match_bits = tag,
                                         .ignore_bits = tag == WEIR_ANY_TAG ? UINT64_MAX : 0);
    enum weir_status status = may_block(context, event);
    if (status == WEIR_OK)
        status = weir_match_append(context, entry, &blocked.operation);
    return status == WEIR_OK ? block(context, &blocked, "weir_tag_receive") : status;
}
