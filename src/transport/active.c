/* Active messages. The buffer goes back when the handler returns, whatever the program does with
 * the data, so a program that keeps calling progress cannot stop the flow of credits. */
#include "transport/endpoint.h"
#include "transport/operation.h"

enum weir_status weir_am_register(struct weir_context *context, unsigned tag,
                                  weir_am_handler *handler, void *user)
{
    weir_call_begin(context);
    if (tag >= WEIR_AM_TAGS)
        return weir_call_end(context,
                             WEIR_REFUSE(context, "tag %u is not below %d", tag, WEIR_AM_TAGS));
    weir_call_record(
        context, WEIR_NO_PEER,
        &(struct weir_call_record){WEIR_CALL_AM_REGISTER, WEIR_NO_LANE, handler != NULL, tag},
        NULL);
    context->handlers[tag] = (struct weir_am_entry){handler, user};
    return weir_call_end(context, WEIR_OK);
}

const char *weir_am_deliver(struct weir_context *context, const struct weir_incoming *message)
{
    const struct weir_am_entry *entry = &context->handlers[message->tag];
    int32_t peer = message->endpoint->owner.peer;
    if (!entry->handler)
        return weir_fault_no_handler;
    struct weir_handler_record handler = {WEIR_HANDLER_ACTIVE, .tag = message->tag,
                                          .length = message->length};
    weir_handler_record(context, WEIR_KIND_ENTER, peer, &handler);
    entry->handler(context, entry->user, peer, message->payload, message->length);
    weir_handler_record(context, WEIR_KIND_LEAVE, peer, &handler);
    return NULL;
}

static enum weir_status check(struct weir_context *context, const struct weir_am *am)
{
    if (am->tag >= WEIR_AM_TAGS || (unsigned)am->lane >= WEIR_LANES ||
        am->flags & ~(WEIR_AM_DELIVERED | WEIR_AM_NOW))
        return WEIR_REFUSE(context, "an active message has no such tag, lane or flag");
    size_t limit = weir_lane_limit(context, am->lane);
    if (am->length > limit || am->prefix_length > limit - am->length)
        return WEIR_REFUSE(context, "%zu bytes is above the %s lane's limit of %zu",
                           am->prefix_length + am->length,
                           weir_words_name(&weir_lane_words, am->lane), limit);
    if ((am->length && !am->data) || (am->prefix_length && !am->prefix))
        return WEIR_REFUSE(context, "an active message has a length but no data");
    enum weir_status status = weir_endpoint_check(context, am->peer);
    return status == WEIR_OK ? weir_operation_check(context) : status;
}

static void describe(struct weir_send *send, const struct weir_am *am)
{
    send->type = WEIR_MESSAGE_ACTIVE;
    send->tag = am->tag;
    send->until_delivered = am->flags & WEIR_AM_DELIVERED;
    send->data = (void *)am->data;
    send->length = am->prefix_length + am->length;
    send->prefix = am->prefix;
    send->prefix_length = am->prefix_length;
}

/* A program may ask again and again, so a plain "not now" is answered without a record. */
static bool could_go_now(struct weir_context *context, const struct weir_am *am)
{
    struct weir_endpoint *endpoint = weir_endpoint_find(context, am->peer);
    struct weir_send send = {0};
    describe(&send, am);
    return !endpoint || endpoint->state.is == WEIR_CLOSED ||
           weir_channel_clear_for(&endpoint->channels[am->lane], &send);
}

static enum weir_status start(struct weir_context *context, const struct weir_am *am, uint64_t *id)
{
    struct weir_endpoint *endpoint = NULL;
    enum weir_status status = weir_endpoint_get(context, am->peer, &endpoint);
    if (status != WEIR_OK)
        return status;
    struct weir_call_record call = {WEIR_CALL_AM_SEND, am->lane, am->flags, am->tag,
                                    .length = am->prefix_length + am->length};
    struct weir_operation *operation =
        weir_operation_start(context, am->peer, &call, NULL, am->done, am->user);
    struct weir_channel *channel = &endpoint->channels[am->lane];
    describe(&operation->send, am);
    weir_channel_submit(channel, &operation->send);
    if (am->flags & WEIR_AM_NOW && channel->queue.last == &operation->send.task.link) {
        weir_channel_recall(channel, &operation->send);
        weir_operation_drop(context, operation);
        return WEIR_AGAIN;
    }
    if (id)
        *id = call.id;
    return WEIR_OK;
}

enum weir_status weir_am_send(struct weir_context *context, const struct weir_am *message,
                              uint64_t *operation)
{
    weir_call_begin(context);
    struct weir_am am;
    enum weir_status status = weir_call_arguments(context, &am, sizeof am, message);
    if (status == WEIR_OK)
        status = check(context, &am);
    if (status == WEIR_OK)
        status = am.flags & WEIR_AM_NOW && !could_go_now(context, &am)
                     ? WEIR_AGAIN
                     : start(context, &am, operation);
    return weir_call_end(context, status);
}
