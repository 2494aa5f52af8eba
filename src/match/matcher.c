/* Where the matching layer meets the transport beneath it. */
#include "match/matcher.h"

#include <stdlib.h>

#include "match/delivery.h"
#include "match/entry.h"
#include "match/flow.h"
#include "match/queue.h"
#include "match/transfer.h"

enum {
    EVENTS_EACH = 3,
    EVENTS_SPARE = 8
};

struct weir_match_peer *weir_match_peer_of(struct weir_endpoint *endpoint)
{
    struct weir_context *context = endpoint->context;
    if (endpoint->upper || !(endpoint->upper = weir_pool_take(&context->matcher->peers)))
        return endpoint->upper;
    struct weir_match_peer *peer = endpoint->upper;
    peer->context = context;
    peer->endpoint = endpoint;
    peer->outbox.window = weir_account_of(&endpoint->owner, WEIR_LEDGER_MATCH_WINDOW);
    weir_account_issue(&peer->outbox.window, (int64_t)context->settings.match_window);
    return peer;
}

/* Makes sure that one more put, get, entry or arrival cannot run out of memory half-way. */
static bool reserve(struct weir_matcher *matcher)
{
    size_t sources =
        matcher->entries.used + matcher->exchanges.used + matcher->unexpected_pool.used;
    return weir_pool_reserve(&matcher->events,
                             matcher->events.used + EVENTS_EACH * sources + EVENTS_SPARE) &&
           weir_pool_reserve(&matcher->entries, matcher->entries.used + 1) &&
           weir_pool_reserve(&matcher->exchanges, matcher->exchanges.used + 1) &&
           weir_pool_reserve(&matcher->unexpected_pool, matcher->unexpected_pool.used + 1);
}

enum weir_status weir_match_arguments(struct weir_context *context, struct weir_match *ours,
                                      const struct weir_match *theirs, unsigned allowed_flags)
{
    struct weir_matcher *matcher = context->matcher;
    enum weir_status status = weir_call_arguments(context, ours, sizeof *ours, theirs);
    if (status != WEIR_OK)
        return status;
    if (context->freeing)
        return WEIR_FAIL(&context->error, WEIR_ERR_CANCELLED, "the context is being freed");
    if (ours->flags &
        ~(allowed_flags | WEIR_MATCH_QUIET | WEIR_MATCH_COUNT_BYTES | WEIR_MATCH_PRIVATE))
        return WEIR_REFUSE(context, "the flags %#x do not all apply to this call", ours->flags);
    if (ours->length && !ours->buffer)
        return WEIR_REFUSE(context, "there is a length but no buffer");
    if (ours->queue >= matcher->queues.used || ours->counter > matcher->counters.used)
        return WEIR_REFUSE(context, "there is no such queue or counter");
    return reserve(matcher) ? WEIR_OK : WEIR_OUT_OF_MEMORY(context);
}

struct weir_reporting weir_match_record(struct weir_context *context, enum weir_call name,
                                        const struct weir_match *arguments)
{
    struct weir_call_record call = {name,
                                    WEIR_NO_LANE,
                                    arguments->flags,
                                    arguments->queue,
                                    ++context->last_id,
                                    arguments->length,
                                    arguments->match_bits,
                                    arguments->ignore_bits};
    struct weir_call_extra extra = {arguments->offset, arguments->header_data, arguments->min_free,
                                    arguments->counter};
    weir_call_record(context, arguments->peer, &call, &extra);
    return (struct weir_reporting){call.id, arguments->user, arguments->flags, arguments->queue,
                                   arguments->counter};
}

static const char *receive(struct weir_context *context, const struct weir_incoming *message)
{
    struct weir_match_peer *peer = weir_match_peer_of(message->endpoint);
    if (!peer || !reserve(context->matcher))
        return weir_fault_no_memory;
    struct weir_envelope envelope;
    const char *fault = weir_envelope_open(&envelope, message);
    if (fault || (fault = weir_outbox_accepted(peer, envelope.accepted)))
        return fault;
    switch (envelope.type) {
    case WEIR_MESSAGE_EAGER:
    case WEIR_MESSAGE_RENDEZVOUS:
    case WEIR_MESSAGE_GET:
        return weir_inbox_receive(peer, &envelope, message->payload);
    case WEIR_MESSAGE_ACCEPT:
        return NULL;
    case WEIR_MESSAGE_REFUSE:
        return weir_outbox_refused(peer);
    case WEIR_MESSAGE_RESUME:
        return weir_outbox_resumed(peer);
    default:
        return weir_transfer_receive(peer, &envelope, message->payload);
    }
}

static void failed(struct weir_context *context, struct weir_endpoint *endpoint)
{
    struct weir_match_peer *peer = endpoint->upper;
    if (peer) {
        weir_outbox_reset(peer);
        weir_inbox_reset(peer);
        weir_delivery_forget(peer);
        WEIR_LIST_EACH (exchange, &peer->exchanges, struct weir_exchange, link)
            weir_exchange_end(exchange, endpoint->failure);
    }
    weir_entries_fail(context, endpoint->owner.peer, endpoint->failure);
    weir_inboxes_review(context);
}

static enum weir_business business(const struct weir_endpoint *endpoint)
{
    const struct weir_match_peer *peer = endpoint->upper;
    if (!peer)
        return WEIR_BUSINESS_NONE;
    if (peer->open_exchanges || weir_outbox_is_held_up(peer))
        return WEIR_BUSINESS_OPEN;
    return peer->outbox.unaccepted.count ? WEIR_BUSINESS_FAREWELL : WEIR_BUSINESS_NONE;
}

/* Leftover receives end by name, but the endpoint does not fail. If it did, whether a program that
 * has some ended well would depend on which rank happened to leave first. */
static void left(struct weir_context *context, struct weir_endpoint *endpoint)
{
    weir_entries_fail(context, endpoint->owner.peer, WEIR_ERR_PEER_GONE);
    weir_inboxes_review(context);
}

/* The farewell is the last count of accepted messages, so that closing needs no ACCEPT. */
static uint32_t farewell(const struct weir_endpoint *endpoint)
{
    return endpoint->upper ? endpoint->upper->inbox.expected : 0;
}

static const char *closed(struct weir_endpoint *endpoint, uint32_t accepted)
{
    return endpoint->upper ? weir_outbox_accepted(endpoint->upper, accepted) : NULL;
}

static const struct weir_layer layer = {receive, failed, business, left, farewell, closed};

enum weir_status weir_matcher_start(struct weir_context *context)
{
    struct weir_matcher *matcher = context->matcher = calloc(1, sizeof *matcher);
    if (!matcher)
        return WEIR_OUT_OF_MEMORY(context);
    context->layer = &layer;
    matcher->peers.object_bytes = sizeof(struct weir_match_peer);
    matcher->entries.object_bytes = sizeof(struct weir_entry);
    matcher->exchanges.object_bytes = sizeof(struct weir_exchange);
    matcher->unexpected_pool.object_bytes = sizeof(struct weir_unexpected);
    matcher->overflow_bytes = weir_account_of(&context->owner, WEIR_LEDGER_OVERFLOW_BYTES);
    weir_account_issue(&matcher->overflow_bytes, (int64_t)context->settings.overflow_bytes);
    return weir_queues_start(context);
}

void weir_matcher_stop(struct weir_context *context)
{
    struct weir_matcher *matcher = context->matcher;
    if (!matcher)
        return;
    struct weir_pool *pools[] = {&matcher->queues,         &matcher->counters, &matcher->events,
                                 &matcher->peers,          &matcher->entries,  &matcher->exchanges,
                                 &matcher->unexpected_pool};
    for (size_t i = 0; i < WEIR_LEN(pools); i++)
        weir_pool_free(pools[i]);
    weir_store_free(&matcher->copies);
    free(matcher);
}
