/* An eager put that finds its entry is copied in and is over. One that does not is kept: in one of
 * the program's overflow blocks if it fits one, otherwise in our own memory. A rendezvous has no
 * data to keep, which is why it is used for long messages; its sender waits instead. */
#include "match/delivery.h"

#include "base/bytes.h"
#include "match/entry.h"
#include "match/transfer.h"

static int rank_of(const struct weir_match_peer *peer)
{
    return peer->endpoint->owner.peer;
}

static bool is_block(const struct weir_entry *entry)
{
    return entry && entry->reporting.flags & WEIR_MATCH_OVERFLOW;
}

static int64_t cost_of_keeping(const struct weir_envelope *envelope, const struct weir_entry *block)
{
    return WEIR_UNEXPECTED_HEADER_BYTES +
           (envelope->type == WEIR_MESSAGE_EAGER && !block ? (int64_t)envelope->length : 0);
}

struct weir_placement weir_delivery_plan(struct weir_match_peer *peer,
                                         const struct weir_envelope *envelope)
{
    struct weir_matcher *matcher = peer->context->matcher;
    struct weir_placement placement = {weir_entry_find(&matcher->priority, rank_of(peer), envelope),
                                       WEIR_NO_LEDGER};
    bool must_keep = !placement.entry && envelope->type != WEIR_MESSAGE_GET;
    if (must_keep && envelope->type == WEIR_MESSAGE_EAGER)
        placement.entry = weir_entry_find(&matcher->overflow, rank_of(peer), envelope);
    if (must_keep && matcher->overflow_bytes.value < cost_of_keeping(envelope, placement.entry))
        placement.lacking = WEIR_LEDGER_OVERFLOW_BYTES;
    else if (placement.entry && !weir_queue_has_slot(peer->context, &placement.entry->reporting))
        placement.lacking = WEIR_LEDGER_EVENT_SLOTS;
    return placement;
}

static void delivered(struct weir_exchange *exchange, enum weir_status status)
{
    struct weir_context *context = exchange->peer->context;
    if (!exchange->entry)
        return;
    weir_entry_report(context, exchange->entry, rank_of(exchange->peer), &exchange->envelope,
                      (struct weir_share){exchange->buffer, exchange->length}, exchange->event,
                      status);
    weir_entry_let_go(context, exchange->entry);
}

static struct weir_exchange *exchange_for(struct weir_match_peer *peer,
                                          const struct weir_envelope *envelope)
{
    struct weir_exchange *exchange = weir_exchange_new(peer, envelope, delivered);
    exchange->peer_handle = envelope->handle;
    return exchange;
}

static void answer_at_once(struct weir_match_peer *peer, const struct weir_envelope *envelope,
                           enum weir_message type, size_t length)
{
    struct weir_exchange *exchange = exchange_for(peer, envelope);
    weir_exchange_answer(exchange, &(struct weir_envelope){type, .length = length}, NULL);
    weir_exchange_end(exchange, WEIR_OK);
}

/* A rendezvous or a get has met its entry. */
static void begin_transfer(struct weir_exchange *exchange, struct weir_entry *entry,
                           enum weir_event_type event)
{
    struct weir_share share = weir_entry_claim(exchange->peer->context, entry, &exchange->envelope);
    exchange->entry = entry;
    exchange->event = event;
    exchange->buffer = share.start;
    exchange->length = share.length;
    if (event == WEIR_EVENT_GET)
        weir_transfer_reply(exchange);
    else
        weir_transfer_fetch(exchange, &exchange->envelope);
}

/* The caller lets go of the entry. */
static struct weir_share copy_in(struct weir_match_peer *peer, const struct weir_envelope *envelope,
                                 const void *data, struct weir_entry *entry,
                                 enum weir_event_type event)
{
    struct weir_share share = weir_entry_claim(peer->context, entry, envelope);
    weir_copy(share.start, data, share.length);
    weir_entry_report(peer->context, entry, rank_of(peer), envelope, share, event, WEIR_OK);
    return share;
}

static bool keep(struct weir_match_peer *peer, const struct weir_envelope *envelope,
                 const void *data, struct weir_entry *block)
{
    struct weir_context *context = peer->context;
    struct weir_matcher *matcher = context->matcher;
    bool eager = envelope->type == WEIR_MESSAGE_EAGER;
    void *kept = block   ? copy_in(peer, envelope, data, block, WEIR_EVENT_PUT).start
                 : eager ? weir_store_copy(&matcher->copies, data, envelope->length)
                         : NULL;
    if (eager && !block && !kept)
        return false;
    if (block && !block->linked)
        weir_entry_report_life(context, block, WEIR_EVENT_AUTO_UNLINK);

    struct weir_unexpected *unexpected = weir_pool_take(&matcher->unexpected_pool);
    *unexpected = (struct weir_unexpected){.peer = peer,
                                           .envelope = *envelope,
                                           .data = kept,
                                           .block = block,
                                           .exchange = eager ? NULL : exchange_for(peer, envelope),
                                           .parking = unexpected->parking};
    weir_list_append(&matcher->unexpected, &unexpected->link);
    weir_account_move(&matcher->overflow_bytes, -cost_of_keeping(envelope, block), WEIR_WHY_TAKE);
    weir_park(context->recorder, &unexpected->parking, rank_of(peer),
              &(struct weir_park_record){WEIR_WAITER_UNEXPECTED, WEIR_LACKS_ENTRY, WEIR_NO_LEDGER,
                                         WEIR_NO_LANE, 1, ++matcher->unexpected_so_far,
                                         envelope->length, envelope->match_bits});
    return true;
}

const char *weir_delivery_make(struct weir_match_peer *peer, const struct weir_envelope *envelope,
                               const void *data, const struct weir_placement *placement)
{
    struct weir_entry *entry = placement->entry;
    bool get = envelope->type == WEIR_MESSAGE_GET;
    size_t landed = envelope->length;
    if (entry)
        weir_queue_take_slot(peer->context, &entry->reporting);

    if (get && !entry) {
        answer_at_once(peer, envelope, WEIR_MESSAGE_MISS, 0);
    } else if (!entry || is_block(entry)) {
        if (!keep(peer, envelope, data, entry))
            return weir_fault_no_memory;
    } else if (envelope->type == WEIR_MESSAGE_EAGER) {
        landed = copy_in(peer, envelope, data, entry, WEIR_EVENT_PUT).length;
        weir_entry_let_go(peer->context, entry);
    } else {
        begin_transfer(exchange_for(peer, envelope), entry, get ? WEIR_EVENT_GET : WEIR_EVENT_PUT);
    }
    if (envelope->type == WEIR_MESSAGE_EAGER && envelope->flags & WEIR_ENVELOPE_WANTS_DONE)
        answer_at_once(peer, envelope, WEIR_MESSAGE_DONE, landed);
    return NULL;
}

static void drop(struct weir_context *context, struct weir_unexpected *unexpected)
{
    struct weir_matcher *matcher = context->matcher;
    weir_list_remove(&matcher->unexpected, &unexpected->link);
    weir_wake(context->recorder, &unexpected->parking);
    weir_account_move(&matcher->overflow_bytes,
                      cost_of_keeping(&unexpected->envelope, unexpected->block), WEIR_WHY_RELEASE);
    if (unexpected->block)
        weir_entry_let_go(context, unexpected->block);
    else if (unexpected->data)
        weir_store_drop(&matcher->copies, unexpected->data);
    weir_pool_give(&matcher->unexpected_pool, unexpected);
}

bool weir_delivery_catch_up(struct weir_context *context, struct weir_entry *entry)
{
    entry->users++; /* Or the message that uses it up could free it under us. */
    WEIR_LIST_EACH (unexpected, &context->matcher->unexpected, struct weir_unexpected, link) {
        if (!entry->linked)
            break;
        if (!weir_entry_matches(entry, rank_of(unexpected->peer), &unexpected->envelope))
            continue;
        if (unexpected->exchange) {
            begin_transfer(unexpected->exchange, entry, WEIR_EVENT_PUT_OVERFLOW);
        } else {
            copy_in(unexpected->peer, &unexpected->envelope, unexpected->data, entry,
                    WEIR_EVENT_PUT_OVERFLOW);
            weir_entry_let_go(context, entry);
        }
        drop(context, unexpected);
    }
    bool left_over = entry->linked;
    weir_entry_let_go(context, entry);
    return left_over;
}

void weir_delivery_forget(struct weir_match_peer *peer)
{
    WEIR_LIST_EACH (unexpected, &peer->context->matcher->unexpected, struct weir_unexpected, link)
        if (unexpected->peer == peer && unexpected->exchange)
            drop(peer->context, unexpected);
}
