/* A short put goes eagerly, data and all, and its buffer is free once it is posted. A long one is
 * only announced, and its buffer is in use until the target has an entry for it and has fetched it.
 * That is why two ranks that both send before they receive work, until their messages grow. */
#include "match/request.h"

#include "base/units.h"
#include "match/flow.h"
#include "match/queue.h"
#include "match/transfer.h"

#define FIRST_GET_RETRY_NS (10 * WEIR_US)
#define LONGEST_GET_RETRY_NS (100 * WEIR_MS)

static bool is_get(const struct weir_exchange *exchange)
{
    return exchange->envelope.type == WEIR_MESSAGE_GET;
}

static bool wants_ack(const struct weir_exchange *exchange)
{
    return exchange->reporting.flags & WEIR_MATCH_ACK;
}

static void report(struct weir_exchange *exchange, enum weir_event_type type,
                   enum weir_status status, bool last)
{
    struct weir_event event = {
        .type = type,
        .status = status,
        .peer = exchange->peer->endpoint->owner.peer,
        .start = exchange->buffer,
        .length = status != WEIR_OK         ? 0
                  : type == WEIR_EVENT_SEND ? exchange->envelope.length
                                            : exchange->length,
        .requested = exchange->envelope.length,
        .match_bits = exchange->envelope.match_bits,
        .header_data = exchange->envelope.header_data,
    };
    weir_report(exchange->peer->context, &exchange->reporting, &event,
                last ? WEIR_HOLDS_TICKET : WEIR_HOLDS_NOTHING);
}

static void ended(struct weir_exchange *exchange, enum weir_status status)
{
    if (is_get(exchange)) {
        report(exchange, WEIR_EVENT_REPLY, status, true);
        return;
    }
    bool send_reported = exchange->copy && exchange->posted && wants_ack(exchange);
    if (!send_reported)
        report(exchange, WEIR_EVENT_SEND, status, !wants_ack(exchange));
    if (wants_ack(exchange))
        report(exchange, WEIR_EVENT_ACK, status, true);
}

static void park(struct weir_exchange *exchange, enum weir_lack lacks)
{
    struct weir_park_record reason = {is_get(exchange) ? WEIR_WAITER_GET : WEIR_WAITER_PUT,
                                      lacks,
                                      WEIR_NO_LEDGER,
                                      WEIR_NO_LANE,
                                      1,
                                      exchange->reporting.id,
                                      exchange->envelope.length,
                                      exchange->envelope.match_bits};
    weir_park(exchange->peer->context->recorder, &exchange->parking,
              exchange->peer->endpoint->owner.peer, &reason);
}

static void first_posted(struct weir_exchange *exchange)
{
    bool eager = exchange->envelope.type == WEIR_MESSAGE_EAGER;
    exchange->posted = true;
    if (eager && !wants_ack(exchange)) {
        weir_exchange_end(exchange, WEIR_OK);
        return;
    }
    if (eager)
        report(exchange, WEIR_EVENT_SEND, WEIR_OK, false);
    exchange->stage = is_get(exchange) ? WEIR_STAGE_ASKED : WEIR_STAGE_OFFERED;
    park(exchange, eager || is_get(exchange) ? WEIR_LACKS_ANSWER : WEIR_LACKS_ENTRY);
}

static void sent(WEIR_UNUSED struct weir_context *context, struct weir_task *task)
{
    struct weir_exchange *exchange = WEIR_OWNER(task, struct weir_exchange, send.task);
    struct weir_match_peer *peer = exchange->peer;
    exchange->sending = false;
    if (exchange->send.status == WEIR_OK && !exchange->posted)
        first_posted(exchange);
    weir_outbox_posted(peer);
}

void weir_request_send(struct weir_exchange *exchange)
{
    /* Pinned only now, so that a long backlog does not pin all its buffers. */
    if (exchange->envelope.type == WEIR_MESSAGE_RENDEZVOUS && exchange->region == WEIR_NO_REGION)
        weir_transfer_offer(exchange, &exchange->envelope);
    weir_exchange_send(exchange, &exchange->envelope, exchange->copy, sent);
}

static void ask_again(struct weir_context *context, struct weir_timer *timer)
{
    struct weir_exchange *exchange = WEIR_OWNER(timer, struct weir_exchange, retry);
    exchange->posted = false;
    weir_wake(context->recorder, &exchange->parking);
    weir_outbox_add(exchange);
}

void weir_request_missed(struct weir_exchange *exchange)
{
    struct weir_context *context = exchange->peer->context;
    if (exchange->misses == context->settings.get_retries) {
        weir_exchange_end(exchange, WEIR_ERR_NO_MATCH);
        return;
    }
    exchange->stage = WEIR_STAGE_IDLE;
    exchange->retry = (struct weir_timer){.fire = ask_again,
                                          .kind = WEIR_TIMER_GET,
                                          .peer = exchange->peer->endpoint->owner.peer,
                                          .id = exchange->reporting.id};
    weir_timer_set(context, &exchange->retry,
                   context->now +
                       weir_back_off(FIRST_GET_RETRY_NS, exchange->misses++, LONGEST_GET_RETRY_NS));
    park(exchange, WEIR_LACKS_RETRY);
}

static enum weir_status launch(struct weir_context *context, enum weir_call name,
                               const struct weir_match *arguments, uint64_t *id)
{
    struct weir_envelope envelope = {
        .type = name == WEIR_CALL_GET                                ? WEIR_MESSAGE_GET
                : arguments->length <= context->settings.eager_limit ? WEIR_MESSAGE_EAGER
                                                                     : WEIR_MESSAGE_RENDEZVOUS,
        .flags = arguments->flags & WEIR_MATCH_ACK ? WEIR_ENVELOPE_WANTS_DONE : 0,
        .match_bits = arguments->match_bits,
        .header_data = arguments->header_data,
        .offset = arguments->offset,
        .length = arguments->length,
    };
    struct weir_endpoint *endpoint = NULL;
    void *copy = NULL;
    if (weir_endpoint_get(context, arguments->peer, &endpoint) != WEIR_OK ||
        !weir_match_peer_of(endpoint) ||
        (envelope.type == WEIR_MESSAGE_EAGER &&
         !(copy =
               weir_store_copy(&context->matcher->copies, arguments->buffer, arguments->length))))
        return WEIR_OUT_OF_MEMORY(context);

    struct weir_exchange *exchange = weir_exchange_new(endpoint->upper, &envelope, ended);
    exchange->reporting = weir_match_record(context, name, arguments);
    exchange->buffer = arguments->buffer;
    exchange->length = arguments->length;
    exchange->copy = copy;
    if (id)
        *id = exchange->reporting.id;
    weir_account_move(&context->tickets, -1, WEIR_WHY_TAKE);
    weir_outbox_add(exchange);
    return WEIR_OK;
}

static enum weir_status start(struct weir_context *context, enum weir_call name,
                              const struct weir_match *theirs, uint64_t *id)
{
    weir_call_begin(context);
    struct weir_match arguments;
    enum weir_status status = weir_match_arguments(context, &arguments, theirs,
                                                   name == WEIR_CALL_PUT ? WEIR_MATCH_ACK : 0);
    if (status == WEIR_OK)
        status = weir_endpoint_check(context, arguments.peer);
    if (status == WEIR_OK)
        status = context->tickets.value ? launch(context, name, &arguments, id) : WEIR_AGAIN;
    return weir_call_end(context, status);
}

enum weir_status weir_match_put(struct weir_context *context, const struct weir_match *put,
                                uint64_t *operation)
{
    return start(context, WEIR_CALL_PUT, put, operation);
}

enum weir_status weir_match_get(struct weir_context *context, const struct weir_match *get,
                                uint64_t *operation)
{
    return start(context, WEIR_CALL_GET, get, operation);
}
