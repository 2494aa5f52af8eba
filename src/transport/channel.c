/* A channel's life: it is made with its endpoint, and opened and closed with each connection. */
#include "transport/channel.h"

#include <stdlib.h>

#include "transport/commons.h"
#include "transport/credit.h"
#include "transport/device.h"
#include "transport/endpoint.h"

void weir_channel_init(struct weir_channel *channel, struct weir_endpoint *endpoint,
                       enum weir_lane lane)
{
    channel->context = endpoint->context;
    channel->endpoint = endpoint;
    channel->owner = endpoint->owner;
    channel->owner.lane = channel->lane = lane;
    channel->qp = weir_qp_of(endpoint->index, lane);
    channel->queuing.channel = channel->credit_queuing.channel = channel;

    const struct weir_owner *owner = &channel->owner;
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++) {
        channel->balance[currency] = weir_account_of(owner, weir_currencies[currency].balance);
        channel->held[currency] = weir_account_of(owner, weir_currencies[currency].held);
        channel->owed[currency] = weir_account_of(owner, weir_currencies[currency].owed);
    }
    channel->send_slots = weir_account_of(owner, WEIR_LEDGER_SEND_SLOTS);
    channel->share = weir_account_of(owner, WEIR_LEDGER_PEER_SHARE);
    channel->read_depth = weir_account_of(owner, WEIR_LEDGER_READ_DEPTH);
    channel->receives = weir_account_of(owner, WEIR_LEDGER_RECEIVE_BUFFERS);
}

static enum weir_status prepare_qp(struct weir_channel *channel)
{
    struct weir_context *context = channel->context;
    const struct weir_settings *settings = &context->settings;
    struct weir_qp_plan plan = {
        .qp = channel->qp,
        .peer = channel->owner.peer,
        .lane = channel->lane,
        .epoch = channel->owner.epoch,
        .port = channel->endpoint->port,
        .initiator = channel->endpoint->state.is == WEIR_CONNECTING,
        .send_slots = settings->send_slots,
        .read_depth = context->read_depth,
        .receives = settings->srq ? 0 : weir_receives_per_lane(settings),
    };
    enum weir_status status = weir_commons_join(context, channel->lane);
    if (status != WEIR_OK)
        return status;
    status = weir_device_prepare(context, &plan, &channel->address);
    channel->prepared = status == WEIR_OK;
    if (!channel->prepared)
        weir_commons_leave(context, channel->lane);
    return status;
}

static enum weir_status post_receives(struct weir_channel *channel)
{
    channel->buffers = weir_buffers_take(channel->context, (enum weir_buffer_kind)channel->lane);
    if (!channel->buffers)
        return channel->context->error.status;
    for (uint32_t index = 0; index < channel->buffers->count; index++) {
        enum weir_status status = weir_receive_post(channel, index);
        if (status != WEIR_OK)
            return status;
    }
    weir_account_issue(&channel->receives, channel->buffers->count);
    return WEIR_OK;
}

enum weir_status weir_channel_open(struct weir_channel *channel)
{
    const struct weir_settings *settings = &channel->context->settings;
    channel->owner.epoch = channel->endpoint->owner.epoch;
    channel->opened_in = channel->context->round;
    if (!channel->slots && !(channel->slots = calloc(settings->send_slots, sizeof *channel->slots)))
        return WEIR_OUT_OF_MEMORY(channel->context);
    enum weir_status status = prepare_qp(channel);
    return status != WEIR_OK || settings->srq ? status : post_receives(channel);
}

void weir_channel_close(struct weir_channel *channel, enum weir_status status)
{
    struct weir_context *context = channel->context;
    if (!channel->prepared)
        return;
    /* First, since until now the device may still be using the buffers given back below. */
    weir_device_close(context, channel->owner.peer, channel->qp);
    weir_commons_leave(context, channel->lane);

    weir_posts_retire(channel, channel->posts, status);
    weir_channel_stop_waiting(channel);
    weir_receive_abandon(channel);
    weir_buffers_give(context, &channel->buffers);
    weir_account_withdraw(&channel->receives);
    weir_credit_close(channel);

    channel->prepared = channel->ready = channel->fin_posted = channel->fin_arrived = false;
    channel->posts = channel->retired = channel->last_signalled = 0;
    channel->next_number = channel->expected_number = channel->failed_tries = 0;
    channel->outbound = channel->inbound = (struct weir_tally){0};
}
