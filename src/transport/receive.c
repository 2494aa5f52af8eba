/* Taking messages off a channel.
 *
 * Messages come by two paths, SEND and ring, and we may notice a later one on one path before an
 * earlier one on the other. Each waits until its number is next. Its header's returns are then
 * taken at once, its handler is queued, and its buffer goes back only after that handler has run.
 *
 * Nothing that a peer sends is trusted. A message that breaks a rule fails that endpoint alone. */
#include <string.h>

#include "seam/ring_frame.h"
#include "transport/audit.h"
#include "transport/closing.h"
#include "transport/credit.h"
#include "transport/device.h"
#include "transport/endpoint.h"
#include "transport/handshake.h"
#include "transport/operation.h"

const char weir_fault_no_handler[] = "has a tag for which no handler is registered";
const char weir_fault_no_memory[] = "could not be handled: out of memory";

static bool in_ring(const struct weir_arrival *arrival)
{
    return arrival->home->kind == WEIR_BUFFERS_RING;
}

static bool is_shared(const struct weir_context *context, const struct weir_arrival *arrival)
{
    return context->settings.srq && !in_ring(arrival);
}

/* What the sender paid that we must return, or WEIR_CURRENCIES for nothing. */
static enum weir_currency currency_of(const struct weir_context *context,
                                      const struct weir_arrival *arrival)
{
    if (in_ring(arrival))
        return WEIR_RING_SLOTS;
    if (arrival->header.type == WEIR_MESSAGE_CREDIT)
        return WEIR_ALLOWANCES;
    return context->settings.srq ? WEIR_CURRENCIES : WEIR_CREDITS;
}

static bool still_connected(const struct weir_arrival *arrival)
{
    return weir_channel_is_current(arrival->channel);
}

static void reject(const struct weir_arrival *arrival, const char *fault)
{
    enum weir_status status = fault == weir_fault_no_handler  ? WEIR_ERR_NO_MATCH
                              : fault == weir_fault_no_memory ? WEIR_ERR_NO_MEMORY
                                                              : WEIR_ERR_PROTOCOL;
    if (still_connected(arrival))
        weir_endpoint_fail(arrival->channel->endpoint, status, "message %u (%s) on the %s lane %s",
                           arrival->header.number,
                           weir_words_name(&weir_message_words, arrival->header.type),
                           weir_words_name(&weir_lane_words, arrival->channel->lane), fault);
}

enum weir_status weir_receive_post(struct weir_channel *channel, uint32_t index)
{
    return weir_device_post_receive(channel->context, channel->qp, channel->lane,
                                    WEIR_WORK_RECEIVE | index,
                                    weir_buffers_span(channel->buffers, index));
}

static void leave_idle(struct weir_context *context, struct weir_arrival *arrival)
{
    if (is_shared(context, arrival))
        weir_list_append(&context->commons[arrival->home->kind].idle, &arrival->task.link);
}

/* Rule 4. */
static void release(struct weir_context *context, struct weir_arrival *arrival)
{
    struct weir_channel *channel = arrival->channel;
    leave_idle(context, arrival);
    if (!still_connected(arrival))
        return;
    if (!in_ring(arrival) && !is_shared(context, arrival)) {
        enum weir_status status = weir_receive_post(channel, weir_arrival_index(arrival));
        if (status != WEIR_OK) {
            weir_endpoint_fail_with_error(channel->endpoint);
            return;
        }
        weir_account_move(&channel->receives, 1, WEIR_WHY_RELEASE);
    }
    if (currency_of(context, arrival) != WEIR_CURRENCIES)
        weir_credit_owe(channel, currency_of(context, arrival));
    weir_channel_stir(channel);
}

static const char *dispatch(struct weir_context *context, const struct weir_arrival *arrival)
{
    const struct weir_header *header = &arrival->header;
    struct weir_incoming message = {
        .endpoint = arrival->channel->endpoint,
        .lane = arrival->channel->lane,
        .type = header->type,
        .tag = header->tag,
        .head = arrival->message + WEIR_HEADER_BYTES,
        .head_length = header->head_length,
        .payload = arrival->message + WEIR_HEADER_BYTES + header->head_length,
        .length = arrival->length - WEIR_HEADER_BYTES - header->head_length,
    };
    if (message.length > weir_lane_limit(context, message.lane))
        return "is above the lane's limit";
    switch (header->type) {
    case WEIR_MESSAGE_FIN:
        if (still_connected(arrival))
            weir_closing_fin_handled(message.endpoint);
        return NULL;
    case WEIR_MESSAGE_RING_OFFER:
        return still_connected(arrival) ? weir_ring_accept(&message) : NULL;
    case WEIR_MESSAGE_ACTIVE:
        return weir_am_deliver(context, &message);
    case WEIR_MESSAGE_ATOMIC:
        return weir_atomic_serve(context, &message);
    case WEIR_MESSAGE_ATOMIC_REPLY:
        return weir_atomic_answered(context, &message);
    default:
        return context->layer->receive(context, &message);
    }
}

static void handle(struct weir_context *context, struct weir_task *task)
{
    struct weir_arrival *arrival = WEIR_OWNER(task, struct weir_arrival, task);
    /* What came whole before a failure is still delivered, but nothing after a message we rejected.
     */
    const char *fault = arrival->channel->endpoint->distrusted ? NULL : dispatch(context, arrival);
    if (fault) {
        reject(arrival, fault);
        arrival->channel->endpoint->distrusted = true;
    }
    release(context, arrival);
}

static void take_in_turn(struct weir_channel *channel, struct weir_arrival *arrival)
{
    bool credit_message = arrival->header.type == WEIR_MESSAGE_CREDIT;
    channel->expected_number++;
    if (channel->fin_arrived && !credit_message) {
        reject(arrival, "follows a FIN");
        leave_idle(channel->context, arrival);
    } else if (credit_message) {
        release(channel->context,
                arrival); /* Rule 8: the data that it frees takes the allowance home. */
    } else {
        channel->fin_arrived = arrival->header.type == WEIR_MESSAGE_FIN;
        arrival->task.run = handle;
        weir_task_queue(channel->context, &arrival->task);
        if (!in_ring(arrival) && channel->lane == WEIR_LANE_HIGH)
            weir_ring_count(channel->endpoint, arrival->length);
    }
}

static struct weir_arrival *first_of(const struct weir_list *list)
{
    return WEIR_ITEM(list->first, struct weir_arrival, task.link);
}

/* Rule 2. */
static void take_those_in_turn(struct weir_channel *channel)
{
    while (weir_channel_is_current(channel)) {
        struct weir_arrival *sent = first_of(&channel->sent_early),
                            *written = first_of(&channel->written_early);
        struct weir_arrival *next =
            sent && (!written || sent->header.number == channel->expected_number) ? sent : written;
        if (!next)
            return;
        int32_t ahead = (int32_t)(next->header.number - channel->expected_number);
        /* Each path keeps its own order, so what is missing can only be on the other one. */
        bool may_come =
            !(sent && written) && channel->lane == WEIR_LANE_HIGH && channel->endpoint->ring.slots;
        if (ahead > 0 && may_come)
            return;
        const char *fault =
            ahead ? "is out of sequence" : weir_credit_take_returns(channel, &next->header);
        if (fault) {
            reject(next, fault);
            return;
        }
        weir_list_remove(next == sent ? &channel->sent_early : &channel->written_early,
                         &next->task.link);
        take_in_turn(channel, next);
    }
}

/* A write is in memory before any later SEND completes, so no write will now fill the gap. Were the
 * SENDs left to wait, one peer could hold every shared buffer. */
void weir_receive_ring_emptied(struct weir_channel *channel)
{
    if (channel->sent_early.count)
        reject(first_of(&channel->sent_early), "is out of sequence");
}

static void record_arrival(struct weir_context *context, int32_t peer, enum weir_lane lane,
                           const struct weir_arrival *arrival, uint64_t id)
{
    enum weir_currency currency = currency_of(context, arrival);
    struct weir_record record = weir_record_of(WEIR_KIND_ARRIVE, peer);
    struct weir_wire_record *wire = &record.wire;
    wire->path = in_ring(arrival) ? WEIR_PATH_RING : WEIR_PATH_SEND;
    wire->type = arrival->header.type;
    wire->lane = lane;
    wire->tag = arrival->header.tag;
    wire->spends =
        currency == WEIR_CURRENCIES ? WEIR_LEDGER_SHARED_BUDGET : weir_currencies[currency].balance;
    wire->epoch = arrival->epoch;
    wire->number = arrival->header.number;
    wire->length = arrival->length;
    wire->index = weir_arrival_index(arrival);
    memcpy(wire->returns, arrival->header.returns, sizeof wire->returns);
    wire->id = id;
    size_t headers = WEIR_HEADER_BYTES + WEIR_MIN(arrival->header.head_length, WEIR_LONGEST_HEAD);
    weir_record_write(context->recorder, &record, arrival->message,
                      WEIR_MIN(headers, arrival->length), NULL);
}

static void arrive(struct weir_channel *channel, struct weir_arrival *arrival, uint64_t id)
{
    struct weir_context *context = channel->context;
    arrival->channel = channel;
    arrival->epoch = channel->owner.epoch;
    const char *fault = weir_header_decode(&arrival->header, arrival->message, arrival->length);
    record_arrival(context, channel->owner.peer, channel->lane, arrival, id);
    if (!in_ring(arrival))
        weir_account_move(context->settings.srq ? &context->commons[channel->lane].posted
                                                : &channel->receives,
                          -1, WEIR_WHY_ARRIVE);
    weir_list_append(in_ring(arrival) ? &channel->written_early : &channel->sent_early,
                     &arrival->task.link);

    if (!fault && !weir_handshake_data_came(channel->endpoint))
        fault = "came before the handshake allowed it";
    if (!fault && currency_of(context, arrival) != WEIR_CURRENCIES)
        fault = weir_credit_hold(channel, currency_of(context, arrival));
    if (fault) {
        reject(arrival, fault);
        return;
    }
    weir_endpoint_heard_from(channel->endpoint);
    weir_channel_stir(channel);
    take_those_in_turn(channel);
    if (channel->prepared)
        weir_audit_inbound(channel);
}

void weir_receive_written(struct weir_channel *channel, struct weir_arrival *slot, uint32_t length)
{
    slot->message =
        weir_ring_frame_start(weir_buffers_span(slot->home, weir_arrival_index(slot)), length);
    slot->length = length;
    arrive(channel, slot, slot->home->region.id);
}

bool weir_receive_completed(struct weir_context *context, enum weir_lane lane,
                            struct weir_channel *channel, const struct weir_completion *completion)
{
    struct weir_commons *commons = &context->commons[lane];
    struct weir_buffers *buffers = commons->buffers ? commons->buffers
                                   : channel        ? channel->buffers
                                                    : NULL;
    uint32_t index = (uint32_t)completion->id;
    if (!buffers || index >= buffers->count)
        return false;
    struct weir_arrival *arrival = &buffers->arrivals[index];
    if (completion->status != WEIR_OK || !weir_channel_is_current(channel)) {
        if (commons->buffers)
            weir_account_move(&commons->posted, -1, WEIR_WHY_ARRIVE);
        leave_idle(context, arrival);
        return false;
    }
    arrival->message = weir_buffers_span(buffers, index).start;
    arrival->length = WEIR_MIN(completion->length, buffers->bytes_each);
    arrive(channel, arrival, completion->id);
    return true;
}

void weir_receive_abandon(struct weir_channel *channel)
{
    struct weir_arrival *arrival;
    while ((arrival = WEIR_LIST_POP(&channel->sent_early, struct weir_arrival, task.link)))
        leave_idle(channel->context, arrival);
    channel->written_early = (struct weir_list){0};
}
