/* Finding an endpoint, and failing one.
 *
 * A failure ends everything for that peer, in a fixed order: the QPs go, so that the device lets go
 * of the buffers; shared resources come back; each operation ends by name; and last the layer above
 * and the program are told. Until they have been, nothing new is accepted for the peer. */
#include "transport/endpoint.h"

#include <stdarg.h>
#include <stdlib.h>

#include "transport/closing.h"
#include "transport/greet.h"
#include "transport/handshake.h"
#include "transport/operation.h"

enum {
    PAGE = 64
};

static size_t page_count(const struct weir_context *context)
{
    return (context->ranks + PAGE - 1) / PAGE;
}

bool weir_endpoints_init(struct weir_context *context)
{
    context->endpoints.object_bytes = sizeof(struct weir_endpoint);
    context->by_peer = calloc(page_count(context), sizeof *context->by_peer);
    return context->by_peer != NULL;
}

void weir_endpoints_free(struct weir_context *context)
{
    for (uint32_t index = 0; index < context->endpoints.used; index++)
        for (int lane = 0; lane < WEIR_LANES; lane++)
            free(weir_endpoint_at(context, index)->channels[lane].slots);
    weir_pool_free(&context->endpoints);
    for (size_t page = 0; context->by_peer && page < page_count(context); page++)
        free(context->by_peer[page]);
    free(context->by_peer);
}

struct weir_endpoint *weir_endpoint_find(const struct weir_context *context, int peer)
{
    struct weir_endpoint **page = context->by_peer[peer / PAGE];
    return page ? page[peer % PAGE] : NULL;
}

static enum weir_status check_rank(struct weir_context *context, int peer)
{
    if (peer < 0 || (uint32_t)peer >= context->ranks)
        return WEIR_REFUSE(context, "there is no rank %d in a job of %u", peer, context->ranks);
    if ((uint32_t)peer == context->rank)
        return WEIR_REFUSE(context, "rank %d cannot be its own peer", peer);
    return WEIR_OK;
}

static void tell_of_failure(struct weir_context *context, struct weir_task *task)
{
    struct weir_endpoint *endpoint = WEIR_OWNER(task, struct weir_endpoint, notice);
    int32_t peer = endpoint->owner.peer;
    if (endpoint->atomic) { /* Its answer did not come after all. It ends before anyone is told. */
        weir_atomics_fail(endpoint);
        weir_task_queue(context, task);
        return;
    }
    endpoint->distrusted = endpoint->farewell_waiting = false;
    context->layer->failed(context, endpoint);
    if (!context->on_failure || context->freeing)
        return;
    struct weir_handler_record handler = {WEIR_HANDLER_FAILURE, endpoint->failure};
    weir_handler_record(context, WEIR_KIND_ENTER, peer, &handler);
    context->on_failure(context, context->failure_user, peer, endpoint->failure);
    weir_handler_record(context, WEIR_KIND_LEAVE, peer, &handler);
}

enum weir_status weir_endpoint_get(struct weir_context *context, int peer,
                                   struct weir_endpoint **endpoint)
{
    if (check_rank(context, peer) != WEIR_OK)
        return WEIR_ERR_INVALID;
    if ((*endpoint = weir_endpoint_find(context, peer)))
        return WEIR_OK;
    struct weir_endpoint ***page = &context->by_peer[peer / PAGE];
    if (!*page)
        *page = calloc(PAGE, sizeof(void *));
    struct weir_endpoint *made = *page ? weir_pool_take(&context->endpoints) : NULL;
    if (!made)
        return WEIR_OUT_OF_MEMORY(context);
    made->context = context;
    made->owner =
        (struct weir_owner){context->recorder, peer, (uint32_t)peer, .lane = WEIR_NO_LANE};
    made->index = context->endpoints.used - 1;
    made->notice.run = tell_of_failure;
    made->timer = (struct weir_timer){.kind = WEIR_TIMER_HANDSHAKE, .peer = peer};
    for (int lane = 0; lane < WEIR_LANES; lane++)
        weir_channel_init(&made->channels[lane], made, lane);
    *endpoint = (*page)[peer % PAGE] = made;
    return WEIR_OK;
}

enum weir_status weir_endpoint_trouble(const struct weir_endpoint *endpoint)
{
    if (endpoint->state.is == WEIR_FAILED || weir_task_queued(endpoint->context, &endpoint->notice))
        return endpoint->failure;
    return endpoint->left ? WEIR_ERR_PEER_GONE : WEIR_OK;
}

enum weir_status weir_endpoint_check(struct weir_context *context, int peer)
{
    if (check_rank(context, peer) != WEIR_OK)
        return WEIR_ERR_INVALID;
    struct weir_endpoint *endpoint = weir_endpoint_find(context, peer);
    enum weir_status status = context->broken ? context->broken
                              : endpoint      ? weir_endpoint_trouble(endpoint)
                                              : WEIR_OK;
    if (status != WEIR_OK)
        weir_error_set(&context->error, status, "rank %d cannot be reached: %s", peer,
                       weir_status_message(status));
    return status;
}

bool weir_endpoint_use(struct weir_endpoint *endpoint)
{
    if (endpoint->state.is == WEIR_CLOSED &&
        !weir_task_queued(endpoint->context, &endpoint->notice))
        weir_handshake_start(endpoint, WEIR_ON_FIRST_USE);
    return weir_endpoint_trouble(endpoint) == WEIR_OK;
}

void weir_endpoint_turn_away(struct weir_endpoint *endpoint, struct weir_send *send)
{
    weir_send_finish(endpoint->context, send, weir_endpoint_trouble(endpoint));
    if (weir_task_queued(endpoint->context, &endpoint->notice))
        weir_task_queue(endpoint->context,
                        &endpoint->notice); /* It comes after every send's end. */
}

void weir_endpoint_disconnect(struct weir_endpoint *endpoint, enum weir_status status)
{
    for (int lane = 0; lane < WEIR_LANES; lane++)
        weir_channel_close(&endpoint->channels[lane], status);
    weir_ring_close(endpoint);
    weir_timer_stop(endpoint->context, &endpoint->timer);
    endpoint->closing = (struct weir_closing){0};
    endpoint->confirmed = false;
}

static void give_up(struct weir_endpoint *endpoint, enum weir_status status)
{
    struct weir_context *context = endpoint->context;
    endpoint->failure = status;
    endpoint->lost = true;
    for (int lane = 0; lane < WEIR_LANES; lane++)
        weir_channel_flush(&endpoint->channels[lane], status);
    weir_closing_abandon(endpoint, status);
    weir_task_queue(context, &endpoint->notice);
    if (context->draining && context->first_failure == WEIR_OK)
        context->first_failure = status;
}

static void record_failure(struct weir_endpoint *endpoint, enum weir_status status,
                           const char *text)
{
    weir_error_set(&endpoint->context->error, status, "rank %d: %s", endpoint->owner.peer, text);
    weir_failure_record(endpoint->context, endpoint->owner.peer,
                        &(struct weir_failure_record){status, WEIR_NO_LANE}, text);
}

void weir_endpoint_forget(struct weir_endpoint *endpoint, enum weir_status status, const char *text)
{
    record_failure(endpoint, status, text);
    give_up(endpoint, status);
}

void weir_endpoint_fail(struct weir_endpoint *endpoint, enum weir_status status, const char *format,
                        ...)
{
    if (endpoint->state.is == WEIR_FAILED || weir_closing_finish_if_safe(endpoint))
        return;
    char text[sizeof endpoint->context->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    record_failure(endpoint, status, text);
    weir_endpoint_step(endpoint, WEIR_ON_FAILURE);
    weir_endpoint_disconnect(endpoint, status);
    give_up(endpoint, status);
    if (status != WEIR_ERR_PEER_GONE)
        weir_greet_abort_until_heard(endpoint);
}

void weir_endpoint_fail_with_error(struct weir_endpoint *endpoint)
{
    const struct weir_error *error = &endpoint->context->error;
    weir_endpoint_fail(endpoint, error->status, "%s", error->message);
}

void weir_endpoints_fail(struct weir_context *context, enum weir_status status, const char *text)
{
    context->broken = status;
    for (uint32_t index = 0; index < context->endpoints.used; index++) {
        struct weir_endpoint *endpoint = weir_endpoint_at(context, index);
        /* A close that can finish does, but what it leaves for the next connection must end too. */
        bool closes = weir_closing_finish_if_safe(endpoint);
        enum weir_business business = weir_closing_business(endpoint);
        if (!weir_endpoint_is_down(endpoint) || business == WEIR_BUSINESS_OPEN ||
            (business == WEIR_BUSINESS_FAREWELL && !closes))
            weir_endpoint_fail(endpoint, status, "%s", text);
    }
}
