/* Data that is too long for one message moves only when both buffers are known. The side that has
 * it makes an offer, and the side that wants it reads it in place.
 *
 *     -- rendezvous, or offer -->          -- rendezvous, or offer -->
 *     <== RDMA read ============           <-- pull ------------------
 *     <-- done -----------------           -- fragment, fragment... -->
 *                                          <-- done ------------------
 *
 * The right-hand way is for data that could not be pinned. No receive buffer is held in either: one
 * that waited for a transfer could shut out the very message that would end it. */
#include "match/transfer.h"

#include "base/bytes.h"
#include "match/request.h"
#include "transport/device.h"

struct weir_exchange *
weir_exchange_new(struct weir_match_peer *peer, const struct weir_envelope *envelope,
                  void (*end)(struct weir_exchange *exchange, enum weir_status status))
{
    struct weir_exchange *exchange = weir_pool_take(&peer->context->matcher->exchanges);
    memset(exchange, 0, offsetof(struct weir_exchange, parking));
    exchange->peer = peer;
    exchange->envelope = *envelope;
    exchange->end = end;
    exchange->region = WEIR_NO_REGION;
    exchange->open = true;
    peer->open_exchanges++;
    weir_list_append(&peer->exchanges, &exchange->link);
    return exchange;
}

void weir_exchange_release_if_idle(struct weir_exchange *exchange)
{
    struct weir_matcher *matcher = exchange->peer->context->matcher;
    if (exchange->open || exchange->sending || exchange->in_outbox)
        return;
    if (exchange->copy)
        weir_store_drop(&matcher->copies, exchange->copy);
    weir_list_remove(&exchange->peer->exchanges, &exchange->link);
    weir_pool_give(&matcher->exchanges, exchange);
}

void weir_exchange_end(struct weir_exchange *exchange, enum weir_status status)
{
    struct weir_context *context = exchange->peer->context;
    if (exchange->open) {
        exchange->open = false;
        exchange->peer->open_exchanges--;
        exchange->stage = WEIR_STAGE_IDLE;
        weir_device_deregister(context, &exchange->region);
        weir_timer_stop(context, &exchange->retry);
        weir_wake(context->recorder, &exchange->parking);
        exchange->end(exchange, status);
    }
    weir_exchange_release_if_idle(exchange);
}

static void submit(struct weir_exchange *exchange, enum weir_lane lane,
                   void (*sent)(struct weir_context *context, struct weir_task *task))
{
    exchange->sending = true;
    exchange->send.task.run = sent;
    exchange->send.id = exchange->entry ? exchange->entry->reporting.id : exchange->reporting.id;
    weir_channel_submit(&exchange->peer->endpoint->channels[lane], &exchange->send);
}

void weir_exchange_send(struct weir_exchange *exchange, struct weir_envelope *envelope, void *data,
                        void (*sent)(struct weir_context *context, struct weir_task *task))
{
    envelope->handle = weir_pool_handle(exchange);
    envelope->accepted = exchange->peer->inbox.expected;
    weir_envelope_seal(envelope, data, &exchange->send);
    submit(exchange, envelope->type == WEIR_MESSAGE_FRAGMENT ? WEIR_LANE_LOW : WEIR_LANE_HIGH,
           sent);
}

static void finish_fetch(struct weir_exchange *exchange)
{
    weir_exchange_answer(
        exchange, &(struct weir_envelope){WEIR_MESSAGE_DONE, .length = exchange->length}, NULL);
    weir_exchange_end(exchange, WEIR_OK);
}

static void stream(struct weir_exchange *exchange)
{
    size_t offset = exchange->moved;
    size_t piece =
        WEIR_MIN(exchange->length - offset, exchange->peer->context->settings.fragment_bytes);
    exchange->moved += piece;
    exchange->stage =
        exchange->moved < exchange->length ? WEIR_STAGE_STREAMING : WEIR_STAGE_OFFERED;
    weir_exchange_answer(
        exchange, &(struct weir_envelope){WEIR_MESSAGE_FRAGMENT, .offset = offset, .length = piece},
        exchange->buffer + offset);
}

static void carry_on(WEIR_UNUSED struct weir_context *context, struct weir_task *task)
{
    struct weir_exchange *exchange = WEIR_OWNER(task, struct weir_exchange, send.task);
    exchange->sending = false;
    if (exchange->send.status != WEIR_OK)
        return; /* The connection's failure comes next, and ends every exchange. */
    if (exchange->stage == WEIR_STAGE_READING)
        finish_fetch(exchange);
    else if (exchange->stage == WEIR_STAGE_STREAMING)
        stream(exchange);
    else if (exchange->stage == WEIR_STAGE_REPLYING)
        weir_exchange_end(exchange, WEIR_OK);
    else
        weir_exchange_release_if_idle(exchange);
}

void weir_exchange_answer(struct weir_exchange *exchange, struct weir_envelope *envelope,
                          void *data)
{
    envelope->number = exchange->peer_handle;
    weir_exchange_send(exchange, envelope, data, carry_on);
}

void weir_transfer_offer(struct weir_exchange *exchange, struct weir_envelope *envelope)
{
    struct weir_region region;
    if (weir_device_register(exchange->peer->context, exchange->buffer, exchange->length,
                             WEIR_REGION_REMOTE_READ | WEIR_REGION_TRANSIENT, &region) != WEIR_OK)
        return;
    exchange->region = region.id;
    envelope->remote = region.remote;
    envelope->flags |= WEIR_ENVELOPE_READABLE;
}

void weir_transfer_fetch(struct weir_exchange *exchange, const struct weir_envelope *offer)
{
    exchange->peer_handle = offer->handle;
    if (exchange->length == 0) {
        finish_fetch(exchange);
    } else if (offer->flags & WEIR_ENVELOPE_READABLE) {
        exchange->stage = WEIR_STAGE_READING;
        exchange->send = (struct weir_send){
            .path = WEIR_PATH_READ, .data = exchange->buffer, .length = exchange->length};
        exchange->send.remote = offer->remote;
        submit(exchange, WEIR_LANE_LOW, carry_on);
    } else {
        exchange->stage = WEIR_STAGE_PULLING;
        weir_exchange_answer(
            exchange, &(struct weir_envelope){WEIR_MESSAGE_PULL, .length = exchange->length}, NULL);
    }
}

void weir_transfer_reply(struct weir_exchange *exchange)
{
    bool fits = exchange->length <= exchange->peer->context->settings.eager_limit;
    struct weir_envelope answer = {fits ? WEIR_MESSAGE_REPLY : WEIR_MESSAGE_OFFER,
                                   .length = exchange->length};
    exchange->stage = fits ? WEIR_STAGE_REPLYING : WEIR_STAGE_OFFERED;
    if (!fits)
        weir_transfer_offer(exchange, &answer);
    weir_exchange_answer(exchange, &answer, exchange->buffer);
}

static bool fits_stage(const struct weir_exchange *exchange, const struct weir_envelope *answer)
{
    switch (answer->type) {
    case WEIR_MESSAGE_DONE:
        return exchange->stage == WEIR_STAGE_OFFERED;
    case WEIR_MESSAGE_PULL:
        return exchange->stage == WEIR_STAGE_OFFERED && !exchange->copy && !exchange->moved &&
               answer->length;
    case WEIR_MESSAGE_FRAGMENT:
        return exchange->stage == WEIR_STAGE_PULLING && answer->offset == exchange->moved &&
               answer->length <= exchange->length - exchange->moved;
    default:
        return exchange->stage == WEIR_STAGE_ASKED;
    }
}

const char *weir_transfer_receive(struct weir_match_peer *peer, const struct weir_envelope *answer,
                                  const void *data)
{
    struct weir_exchange *exchange =
        weir_pool_find(&peer->context->matcher->exchanges, answer->number);
    if (!exchange || exchange->peer != peer || exchange->sending || exchange->in_outbox ||
        !fits_stage(exchange, answer) || answer->length > exchange->length)
        return "answers nothing that is waiting for it";
    if (answer->type == WEIR_MESSAGE_MISS) {
        weir_request_missed(exchange);
    } else if (answer->type == WEIR_MESSAGE_FRAGMENT) {
        weir_copy(exchange->buffer + exchange->moved, data, answer->length);
        exchange->moved += answer->length;
        if (exchange->moved == exchange->length)
            finish_fetch(exchange);
    } else {
        exchange->length = answer->length; /* The other side's buffer may be the shorter. */
        exchange->peer_handle = answer->handle;
        if (answer->type == WEIR_MESSAGE_REPLY)
            weir_copy(exchange->buffer, data, answer->length);
        if (answer->type == WEIR_MESSAGE_PULL)
            stream(exchange);
        else if (answer->type == WEIR_MESSAGE_OFFER)
            weir_transfer_fetch(exchange, answer);
        else
            weir_exchange_end(exchange, WEIR_OK);
    }
    return NULL;
}
