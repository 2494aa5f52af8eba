/* All that the matching layer's next actions depend on. As in the transport, operation ids and
 * parkings are left out, but for what an inbox lacks, which a flaw reads. So are the generations of
 * free exchanges: whichever handle the next one gets, it differs from every handle that is still
 * about. */
#include "match/fingerprint.h"

#include "transport/fingerprint.h"

static void add_envelope(const struct weir_envelope *envelope, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, envelope->type, envelope->number, envelope->accepted, envelope->handle,
                     envelope->flags, envelope->match_bits, envelope->header_data, envelope->offset,
                     envelope->length, envelope->remote.address, envelope->remote.key);
}

static void add_reporting(const struct weir_reporting *reporting, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, reporting->flags, reporting->queue, reporting->counter);
    print->name(print, reporting->user);
}

static void add_entry(const struct weir_entry *entry, struct weir_fingerprint *print)
{
    print->name(print, entry);
    if (!entry)
        return;
    add_reporting(&entry->reporting, print);
    print->name(print, entry->buffer);
    WEIR_FINGERPRINT(print, entry->peer, entry->length, entry->used, entry->min_free,
                     entry->match_bits, entry->ignore_bits, entry->linked, entry->users);
}

static void add_entries(const struct weir_list *entries, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, entries->count);
    WEIR_LIST_EACH (entry, entries, struct weir_entry, link)
        add_entry(entry, print);
}

static void add_exchange(const struct weir_exchange *exchange, struct weir_fingerprint *print)
{
    print->name(print, exchange);
    print->name(print, &exchange->outbox_link);
    print->name(print, &exchange->retry);
    WEIR_FINGERPRINT(print, weir_pool_handle(exchange), exchange->stage, exchange->open,
                     exchange->sending, exchange->in_outbox, (uintptr_t)exchange->end,
                     exchange->length, exchange->moved, exchange->region, exchange->peer_handle,
                     exchange->posted, exchange->misses, exchange->event);
    add_envelope(&exchange->envelope, print);
    weir_fingerprint_bytes(print, exchange->copy, exchange->envelope.length);
    if (exchange->sending)
        weir_send_fingerprint(&exchange->send, print);
    if (exchange->open) { /* Afterwards these may have been given to somebody else. */
        print->name(print, exchange->buffer);
        add_reporting(&exchange->reporting, print);
        add_entry(exchange->entry, print);
    } else {
        WEIR_FINGERPRINT(print, exchange->reporting.flags);
    }
}

static void add_peer(const struct weir_match_peer *peer, struct weir_fingerprint *print)
{
    const struct weir_outbox *outbox = &peer->outbox;
    const struct weir_inbox *inbox = &peer->inbox;
    WEIR_FINGERPRINT(print, peer->exchanges.count, peer->open_exchanges, outbox->state.is,
                     outbox->window.value, outbox->next_number, outbox->accepted, outbox->asked,
                     outbox->in_lane, inbox->state.is, inbox->expected, inbox->speaking,
                     inbox->owes_accept, inbox->owes_refuse, inbox->owes_resume,
                     inbox->parking.parked ? inbox->parking.reason.ledger : WEIR_NO_LEDGER);
    WEIR_LIST_EACH (exchange, &peer->exchanges, struct weir_exchange, link)
        add_exchange(exchange, print);
    weir_fingerprint_list(print, &outbox->backlog);
    weir_fingerprint_list(print, &outbox->unaccepted);
    print->name(print, &inbox->link);
    add_envelope(&inbox->refused, print);
    if (inbox->speaking)
        weir_send_fingerprint(&inbox->word, print);
}

void weir_matcher_fingerprint(const struct weir_context *context, struct weir_fingerprint *print)
{
    const struct weir_matcher *matcher = context->matcher;
    for (uint32_t index = 0; index < context->endpoints.used; index++) {
        const struct weir_match_peer *peer = weir_endpoint_at(context, index)->upper;
        print->name(print, peer);
        if (peer)
            add_peer(peer, print);
    }
    add_entries(&matcher->priority, print);
    add_entries(&matcher->overflow, print);
    WEIR_FINGERPRINT(print, matcher->overflow_bytes.value, matcher->disabled_event_queued,
                     matcher->unexpected.count);
    WEIR_LIST_EACH (unexpected, &matcher->unexpected, struct weir_unexpected, link) {
        print->name(print, unexpected->peer);
        print->name(print, unexpected->exchange);
        add_envelope(&unexpected->envelope, print);
        add_entry(unexpected->block, print);
        weir_fingerprint_bytes(print, unexpected->block ? NULL : unexpected->data,
                               unexpected->envelope.length);
    }
    weir_fingerprint_list(print, &matcher->refused);
    weir_queues_fingerprint(matcher, print);
}
