/* Closing. A QP that is destroyed too soon takes with it the last acknowledgement or credit that
 * the peer needed, so nothing is destroyed until both sides are known to be done.
 *
 * A FIN goes down each lane, in order behind the data. A side is drained when it has handled both
 * of the peer's FINs and both of its own were delivered. The lanes cannot carry that news, since
 * the message that did would need draining in its turn; it goes out of band.
 *
 *     -- drained ---------->
 *     <-- drained, heard ---
 *     -- closed ----------->
 *
 * Whatever is queued behind a FIN waits for the next connection, which then starts by itself. */
#include "transport/closing.h"

#include "base/units.h"
#include "transport/greet.h"
#include "transport/handshake.h"
#include "transport/operation.h"

enum weir_business weir_closing_business(const struct weir_endpoint *endpoint)
{
    return endpoint->atomic ? WEIR_BUSINESS_OPEN : endpoint->context->layer->business(endpoint);
}

static void on_timer(struct weir_context *context, struct weir_timer *timer)
{
    struct weir_endpoint *endpoint = WEIR_OWNER(timer, struct weir_endpoint, timer);
    if (context->now >= endpoint->deadline)
        weir_endpoint_fail(endpoint, WEIR_ERR_TIMEOUT,
                           "the peer was silent for close_timeout (%s) while closing",
                           weir_time_text(context->settings.close_timeout).text);
    else if (endpoint->closing.drained)
        weir_greet_until_answered(endpoint, WEIR_GREETING_DRAINED);
    else
        weir_timer_set(context, timer, endpoint->deadline);
}

static void enter_closing(struct weir_endpoint *endpoint, enum weir_endpoint_trigger on)
{
    weir_endpoint_step(endpoint, on);
    weir_endpoint_heard_from(endpoint);
    endpoint->resends = 0;
    endpoint->timer.fire = on_timer;
    weir_timer_set(endpoint->context, &endpoint->timer, endpoint->deadline);
}

static void check_drained(struct weir_endpoint *endpoint)
{
    struct weir_closing *closing = &endpoint->closing;
    closing->drained = closing->fins_handled == WEIR_LANES && closing->fins_delivered == WEIR_LANES;
    if (closing->drained)
        weir_greet_until_answered(endpoint, WEIR_GREETING_DRAINED);
}

static void fin_delivered(WEIR_UNUSED struct weir_context *context, struct weir_task *task)
{
    struct weir_channel *channel = WEIR_OWNER(task, struct weir_channel, fin.task);
    if (channel->fin.status != WEIR_OK || channel->endpoint->state.is != WEIR_CLOSING)
        return;
    channel->endpoint->closing.fins_delivered++;
    check_drained(channel->endpoint);
}

static void queue_fins(struct weir_endpoint *endpoint)
{
    endpoint->closing.fins_queued = true;
    for (int lane = 0; lane < WEIR_LANES; lane++) {
        struct weir_channel *channel = &endpoint->channels[lane];
        channel->fin = (struct weir_send){
            .task.run = fin_delivered, .type = WEIR_MESSAGE_FIN, .until_delivered = true};
        weir_channel_submit(channel, &channel->fin);
    }
}

void weir_closing_begin(struct weir_endpoint *endpoint)
{
    endpoint->close_wanted = endpoint->behind_atomic.count > 0;
    if (endpoint->close_wanted)
        return; /* The FINs must not overtake what is held back. */
    enter_closing(endpoint, WEIR_ON_CLOSE);
    queue_fins(endpoint);
}

void weir_closing_fin_handled(struct weir_endpoint *endpoint)
{
    if (endpoint->state.is == WEIR_CONNECTED)
        enter_closing(endpoint, WEIR_ON_FIN);
    /* Wait for both, so that our answers to the peer's last messages go ahead of our own FINs. */
    if (++endpoint->closing.fins_handled == WEIR_LANES && !endpoint->closing.fins_queued)
        queue_fins(endpoint);
    check_drained(endpoint);
}

/* Runs as a task, after the handlers of everything that the connection brought. */
static void epilogue(struct weir_context *context, struct weir_task *task)
{
    struct weir_endpoint *endpoint = WEIR_OWNER(task, struct weir_endpoint, epilogue);
    const char *fault = NULL;
    if (endpoint->farewell_waiting && !weir_task_queued(context, &endpoint->notice))
        fault = context->layer->closed(endpoint, endpoint->peer_farewell);
    endpoint->farewell_waiting = false;
    if (fault)
        weir_endpoint_fail(endpoint, WEIR_ERR_PROTOCOL, "the peer's farewell %s", fault);
    else if (endpoint->left && (!weir_endpoint_is_down(endpoint) ||
                                weir_closing_business(endpoint) != WEIR_BUSINESS_NONE))
        weir_endpoint_fail(endpoint, WEIR_ERR_PEER_GONE,
                           "the peer left the job while we still needed it");
    else if (endpoint->left)
        context->layer->left(context, endpoint);
}

static void queue_epilogue(struct weir_endpoint *endpoint)
{
    endpoint->epilogue.run = epilogue;
    weir_task_queue(endpoint->context, &endpoint->epilogue);
}

static void tell_waiters(struct weir_endpoint *endpoint, uint32_t up_to_close,
                         enum weir_status status)
{
    WEIR_LIST_EACH (waiter, &endpoint->close_waiters, struct weir_operation, send.task.link) {
        if (waiter->close_number > up_to_close)
            continue;
        weir_list_remove(&endpoint->close_waiters, &waiter->send.task.link);
        weir_send_finish(endpoint->context, &waiter->send, status);
    }
    endpoint->close_wanted = endpoint->close_waiters.count > 0;
}

void weir_closing_abandon(struct weir_endpoint *endpoint, enum weir_status status)
{
    tell_waiters(endpoint, UINT32_MAX, status);
}

static bool has_work_behind_fins(const struct weir_endpoint *endpoint)
{
    for (int lane = 0; lane < WEIR_LANES && endpoint->closing.fins_queued; lane++) {
        const struct weir_channel *channel = &endpoint->channels[lane];
        if (channel->queue.last && channel->queue.last != &channel->fin.task.link)
            return true;
    }
    return false;
}

bool weir_closing_finish_if_safe(struct weir_endpoint *endpoint)
{
    if (!endpoint->closing.drained || !endpoint->closing.heard)
        return false;
    bool more_to_send = has_work_behind_fins(endpoint);
    weir_endpoint_step(endpoint, WEIR_ON_DRAINED);
    weir_endpoint_disconnect(endpoint, WEIR_OK);
    endpoint->farewell_waiting = true;
    queue_epilogue(endpoint);
    endpoint->closes++;
    bool all_sent = !more_to_send && !endpoint->behind_atomic.count;
    tell_waiters(endpoint, all_sent ? UINT32_MAX : endpoint->closes, WEIR_OK);
    if (more_to_send)
        weir_handshake_start(endpoint, WEIR_ON_FIRST_USE);
    return true;
}

void weir_closing_greeting(struct weir_endpoint *endpoint, const struct weir_greeting *greeting)
{
    bool drained = greeting->type == WEIR_GREETING_DRAINED;
    if (drained && endpoint->state.is == WEIR_FAILED)
        weir_greet(endpoint, WEIR_GREETING_ABORT);
    /* An error can end our half early, before any `drained` of ours has reached the peer. */
    if (drained && endpoint->state.is == WEIR_CLOSED)
        weir_greet(endpoint, greeting->heard ? WEIR_GREETING_CLOSED : WEIR_GREETING_DRAINED);
    if (endpoint->state.is != WEIR_CLOSING)
        return;
    if (drained) {
        endpoint->closing.heard = true;
        endpoint->peer_farewell = greeting->farewell;
    }
    if (!endpoint->closing.drained)
        return;
    if (drained)
        weir_greet(endpoint, greeting->heard ? WEIR_GREETING_CLOSED : WEIR_GREETING_DRAINED);
    if (!drained || greeting->heard)
        weir_closing_finish_if_safe(endpoint);
}

void weir_closing_peer_gone(struct weir_endpoint *endpoint, enum weir_oob_news news)
{
    endpoint->left = true;
    weir_closing_finish_if_safe(endpoint);
    if (news == WEIR_OOB_DIED)
        weir_endpoint_fail(endpoint, WEIR_ERR_PEER_GONE, "the peer died");
    else
        queue_epilogue(endpoint);
}

static void ask_to_close(struct weir_endpoint *endpoint, struct weir_operation *waiter)
{
    if (weir_endpoint_is_down(endpoint)) {
        weir_send_finish(endpoint->context, &waiter->send,
                         endpoint->state.is == WEIR_FAILED ? endpoint->failure : WEIR_OK);
        return;
    }
    /* What is queued behind this close's FINs needs another connection, and so another close. So
     * may what an atomic holds back, if the peer's FINs overtake the answer. */
    bool may_need_two = has_work_behind_fins(endpoint) || endpoint->behind_atomic.count;
    waiter->close_number = endpoint->closes + 1 + may_need_two;
    weir_list_append(&endpoint->close_waiters, &waiter->send.task.link);
    if (endpoint->state.is == WEIR_CONNECTED)
        weir_closing_begin(endpoint);
    else if (endpoint->state.is != WEIR_CLOSING)
        endpoint->close_wanted = true;
}

enum weir_status weir_endpoint_close(struct weir_context *context, int peer,
                                     weir_done_handler *done, void *user)
{
    weir_call_begin(context);
    struct weir_endpoint *endpoint = NULL;
    struct weir_operation *waiter = NULL;
    enum weir_status status = weir_operation_check(context);
    if (status == WEIR_OK)
        status = weir_endpoint_get(context, peer, &endpoint);
    if (status == WEIR_OK) {
        struct weir_call_record call = {WEIR_CALL_CLOSE, WEIR_NO_LANE};
        waiter = weir_operation_start(context, peer, &call, NULL, done, user);
        ask_to_close(endpoint, waiter);
    }
    return weir_call_end(context, status);
}

static bool ready_to_close(const struct weir_endpoint *endpoint)
{
    return endpoint->state.is == WEIR_CONNECTED &&
           weir_closing_business(endpoint) != WEIR_BUSINESS_OPEN;
}

enum weir_status weir_context_drain(struct weir_context *context)
{
    if (weir_flawed(&context->settings, WEIR_FLAW_CLOSE_WITHOUT_DRAIN))
        return WEIR_OK;
    weir_call_begin(context);
    bool changes = !context->draining, finished = true;
    for (uint32_t index = 0; index < context->endpoints.used; index++) {
        struct weir_endpoint *endpoint = weir_endpoint_at(context, index);
        changes |= ready_to_close(endpoint);
        finished &= weir_endpoint_is_down(endpoint) &&
                    weir_closing_business(endpoint) == WEIR_BUSINESS_NONE;
    }
    if (changes) {
        weir_call_record(context, WEIR_NO_PEER,
                         &(struct weir_call_record){WEIR_CALL_DRAIN, WEIR_NO_LANE}, NULL);
        context->draining = true;
        for (uint32_t index = 0; index < context->endpoints.used; index++)
            if (ready_to_close(weir_endpoint_at(context, index)))
                weir_closing_begin(weir_endpoint_at(context, index));
    }
    return weir_call_end(context,
                         finished && !context->tasks.count ? context->first_failure : WEIR_AGAIN);
}
