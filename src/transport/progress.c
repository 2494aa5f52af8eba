/* Progress, in three phases: gather what the world has for us, update state, run handlers.
 *
 * Gathering changes nothing, so a call that finds nothing leaves no mark and need not be replayed.
 * Handlers run only when state is whole, so they may start new operations. Sending comes last of
 * all, so that one header can return the credits of a whole batch. */
#include "transport/progress.h"

#include "transport/commons.h"
#include "transport/device.h"
#include "transport/endpoint.h"
#include "transport/greet.h"
#include "transport/handshake.h"

enum {
    COMPLETIONS = 32,
    RING_MESSAGES = 64,
    EVENTS = 16,
    GREETINGS = 8
};

struct inputs {
    size_t completion_count[WEIR_LANES], write_count, event_count, greeting_count;
    struct weir_completion completions[WEIR_LANES][COMPLETIONS];
    struct {
        struct weir_endpoint *endpoint;
        uint32_t length;
    } writes[RING_MESSAGES];
    struct weir_nic_event events[EVENTS];
    struct weir_oob_input greetings[GREETINGS];
};

static void gather_rings(struct weir_context *context, struct inputs *in)
{
    in->write_count = 0;
    WEIR_LIST_EACH (endpoint, &context->rings, struct weir_endpoint, ring.link) {
        uint32_t length;
        for (uint32_t ahead = 0;
             in->write_count < RING_MESSAGES && (length = weir_ring_peek(endpoint, ahead));
             ahead++) {
            in->writes[in->write_count].endpoint = endpoint;
            in->writes[in->write_count++].length = length;
        }
    }
}

/* News of a peer's death is gathered before its messages, so that none of them is left behind it.
 */
static bool gather(struct weir_context *context, struct inputs *in)
{
    struct weir_nic *nic = context->world.nic;
    struct weir_oob *oob = context->world.oob;
    in->event_count = in->greeting_count = 0;
    while (in->greeting_count < GREETINGS &&
           oob->ops->poll(oob, context->now, &in->greetings[in->greeting_count]))
        in->greeting_count++;
    while (in->event_count < EVENTS &&
           nic->ops->poll_event(nic, context->now, &in->events[in->event_count]))
        in->event_count++;
    size_t found = in->greeting_count + in->event_count;
    for (int lane = 0; lane < WEIR_LANES; lane++)
        found += in->completion_count[lane] =
            nic->ops->poll(nic, lane, in->completions[lane], COMPLETIONS);
    gather_rings(context, in);
    return found + in->write_count > 0;
}

static struct weir_channel *channel_of(const struct weir_context *context, uint32_t qp)
{
    uint32_t index = qp / WEIR_LANES;
    return index < context->endpoints.used
               ? &weir_endpoint_at(context, index)->channels[weir_qp_lane(qp)]
               : NULL;
}

static void take_completion(struct weir_context *context, enum weir_lane lane,
                            const struct weir_completion *completion)
{
    struct weir_channel *channel = channel_of(context, completion->qp);
    bool receive = completion->id & WEIR_WORK_RECEIVE;
    if (receive && weir_receive_completed(context, lane, channel, completion))
        return;

    struct weir_record record =
        weir_record_of(WEIR_KIND_COMPLETION, channel ? channel->owner.peer : WEIR_NO_PEER);
    record.completion.lane = lane;
    record.completion.status = completion->status;
    record.completion.receive = receive;
    record.completion.epoch = channel ? channel->owner.epoch : 0;
    record.completion.index = (uint32_t)completion->id;
    record.completion.detail = completion->detail;
    record.completion.work = completion->id;
    weir_record(context->recorder, &record);

    if (!weir_channel_is_current(channel))
        return; /* An earlier completion in this batch ended the connection. */
    if (receive)
        weir_endpoint_fail(
            channel->endpoint, completion->status ? completion->status : WEIR_ERR_DEVICE,
            "a receive on the %s lane failed: %s", weir_words_name(&weir_lane_words, lane),
            weir_status_message(completion->status));
    else
        weir_post_completed(channel, completion);
}

static void take_event(struct weir_context *context, const struct weir_nic_event *event)
{
    struct weir_channel *channel = channel_of(context, event->qp);
    struct weir_record record =
        weir_record_of(WEIR_KIND_NIC_EVENT, channel ? channel->owner.peer : WEIR_NO_PEER);
    record.nic_event.event = event->news;
    record.nic_event.lane = channel ? channel->lane : event->lane;
    record.nic_event.status = event->status;
    record.nic_event.detail = event->detail;
    weir_record(context->recorder, &record);

    enum weir_status status = event->status ? event->status : WEIR_ERR_DEVICE;
    const char *meaning = weir_words_meaning(&weir_nic_news_words, event->news);
    if (event->news == WEIR_NIC_QP_READY && weir_channel_is_current(channel))
        weir_handshake_qp_ready(channel);
    else if (event->news == WEIR_NIC_QP_ERROR && weir_channel_is_current(channel))
        weir_endpoint_fail(channel->endpoint, status, "%s: %s", meaning,
                           weir_status_message(status));
    else if (event->news == WEIR_NIC_SRQ_LOW && event->lane < WEIR_LANES)
        weir_commons_ran_low(context, event->lane);
    else if (event->news == WEIR_NIC_CQ_ERROR)
        weir_endpoints_fail(context, WEIR_ERR_CQ_OVERRUN, meaning);
    else if (event->news == WEIR_NIC_SRQ_ERROR || event->news == WEIR_NIC_FATAL)
        weir_endpoints_fail(context, status, meaning);
    else if (event->news ==
             WEIR_NIC_PORT_DOWN) /* The QPs' own retries decide whether it is fatal. */
        weir_warn(context->recorder, "%s", meaning);
}

/* Greetings come last, so that what a connection brought is taken before news of its end. */
static void update(struct weir_context *context, const struct inputs *in)
{
    for (int lane = 0; lane < WEIR_LANES; lane++)
        for (size_t i = 0; i < in->completion_count[lane]; i++)
            take_completion(context, lane, &in->completions[lane][i]);
    for (size_t i = 0; i < in->write_count; i++)
        if (in->writes[i].endpoint->ring.slots)
            weir_ring_read(in->writes[i].endpoint, in->writes[i].length);
    if (in->write_count < RING_MESSAGES)
        WEIR_LIST_EACH (endpoint, &context->rings, struct weir_endpoint, ring.link)
            weir_receive_ring_emptied(&endpoint->channels[WEIR_LANE_HIGH]);
    for (size_t i = 0; i < in->event_count; i++)
        take_event(context, &in->events[i]);
    for (size_t i = 0; i < in->greeting_count; i++)
        weir_greeting_receive(context, &in->greetings[i]);
    weir_timers_fire(context);

    /* The first ring takes a turn at the back, so that a busy one cannot fill every batch. */
    if (in->write_count == RING_MESSAGES && context->rings.first)
        weir_list_append(&context->rings, weir_list_pop(&context->rings));
}

static void run_handlers(struct weir_context *context)
{
    do {
        weir_tasks_run(context);
        for (int lane = 0; lane < WEIR_LANES; lane++)
            weir_commons_refill(context, lane);
        weir_channels_pump(context);
    } while (context->tasks.count);
}

uint64_t weir_progress_due(const struct weir_context *context)
{
    return context->tasks.count || context->stirred.count ? 0 : weir_timers_next(context);
}

bool weir_progress(struct weir_context *context)
{
    struct inputs in;
    if (!gather(context, &in) && weir_progress_due(context) > context->now) {
        weir_record_empty_poll(context->recorder);
        return false;
    }
    struct weir_record record = weir_record_of(WEIR_KIND_PROGRESS, WEIR_NO_PEER);
    weir_record(context->recorder, &record);
    context->busy_at = context->now;
    context->round++;

    context->phase = WEIR_UPDATING;
    update(context, &in);
    context->phase = WEIR_HANDLING;
    run_handlers(context);
    context->phase = WEIR_OUTSIDE;
    return true;
}

enum weir_status weir_progress_allowed(struct weir_context *context)
{
    if (context->phase == WEIR_OUTSIDE)
        return WEIR_OK;
    return WEIR_FAIL(&context->error, WEIR_ERR_IN_HANDLER,
                     "a handler may not make progress, wait or close the context");
}

enum weir_status weir_context_progress(struct weir_context *context)
{
    weir_call_begin(context);
    enum weir_status status = weir_progress_allowed(context);
    if (status == WEIR_OK && !weir_progress(context))
        status = WEIR_AGAIN;
    return weir_call_end(context, status);
}
