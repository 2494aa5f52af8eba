/* A message takes the first entry that matches it, in the order appended. An entry, when appended,
 * first takes the oldest unexpected puts that match it. Between them these keep one sender's
 * messages in order: no put waits as unexpected while an entry that matches it is linked. */
#include "match/entry.h"

#include "match/delivery.h"
#include "match/flow.h"

enum {
    LOCALLY_MANAGED = WEIR_MATCH_MANAGE_LOCAL | WEIR_MATCH_OVERFLOW,
    PERSISTENT = WEIR_MATCH_PERSISTENT | LOCALLY_MANAGED,
    ENTRY_FLAGS = PERSISTENT | WEIR_MATCH_REARM | WEIR_MATCH_NO_TRUNCATE | WEIR_MATCH_SERVE_GETS |
                  WEIR_MATCH_SERVE_PUTS | WEIR_MATCH_LIFE_EVENTS,
};

static bool has(const struct weir_entry *entry, unsigned flags)
{
    return entry->reporting.flags & flags;
}

static size_t offset_for(const struct weir_entry *entry, const struct weir_envelope *envelope)
{
    return has(entry, LOCALLY_MANAGED) ? entry->used : WEIR_MIN(envelope->offset, entry->length);
}

bool weir_entry_matches(const struct weir_entry *entry, int peer,
                        const struct weir_envelope *envelope)
{
    bool serves = envelope->type == WEIR_MESSAGE_GET
                      ? has(entry, WEIR_MATCH_SERVE_GETS)
                      : has(entry, WEIR_MATCH_SERVE_PUTS) || !has(entry, WEIR_MATCH_SERVE_GETS);
    if (!serves || (entry->peer != WEIR_ANY_PEER && entry->peer != peer) ||
        (entry->match_bits ^ envelope->match_bits) & ~entry->ignore_bits)
        return false;
    /* An overflow block must not truncate: the entry that comes later may have room for it all. */
    return !has(entry, WEIR_MATCH_NO_TRUNCATE | WEIR_MATCH_OVERFLOW) ||
           envelope->length <= entry->length - offset_for(entry, envelope);
}

struct weir_entry *weir_entry_find(const struct weir_list *list, int peer,
                                   const struct weir_envelope *envelope)
{
    WEIR_LIST_EACH (entry, list, struct weir_entry, link)
        if (weir_entry_matches(entry, peer, envelope))
            return entry;
    return NULL;
}

static struct weir_list *list_of(struct weir_context *context, const struct weir_entry *entry)
{
    return has(entry, WEIR_MATCH_OVERFLOW) ? &context->matcher->overflow
                                           : &context->matcher->priority;
}

void weir_entry_report_life(struct weir_context *context, const struct weir_entry *entry,
                            enum weir_event_type type)
{
    struct weir_event event = {
        .type = type, .peer = entry->peer, .start = entry->buffer, .match_bits = entry->match_bits};
    weir_report(context, &entry->reporting, &event, WEIR_HOLDS_NOTHING);
}

static bool is_receive(const struct weir_entry *entry)
{
    return !has(entry, PERSISTENT);
}

static void link_entry(struct weir_context *context, struct weir_entry *entry)
{
    entry->linked = true;
    weir_list_append(list_of(context, entry), &entry->link);
    weir_entry_report_life(context, entry, WEIR_EVENT_LINK);
    if (is_receive(entry))
        weir_park(context->recorder, &entry->parking, entry->peer,
                  &(struct weir_park_record){WEIR_WAITER_ENTRY, WEIR_LACKS_MESSAGE, WEIR_NO_LEDGER,
                                             WEIR_NO_LANE, 1, entry->reporting.id, entry->length,
                                             entry->match_bits, entry->ignore_bits});
}

static void unlink_entry(struct weir_context *context, struct weir_entry *entry)
{
    weir_list_exclude(list_of(context, entry), &entry->link);
    entry->linked = false;
    weir_wake(context->recorder, &entry->parking);
}

struct weir_share weir_entry_claim(struct weir_context *context, struct weir_entry *entry,
                                   const struct weir_envelope *envelope)
{
    size_t offset = offset_for(entry, envelope);
    struct weir_share share = {entry->buffer ? entry->buffer + offset : NULL,
                               WEIR_MIN(envelope->length, entry->length - offset)};
    entry->users++;
    if (has(entry, LOCALLY_MANAGED))
        entry->used += share.length;
    if (is_receive(entry) ||
        (has(entry, LOCALLY_MANAGED) && entry->length - entry->used < entry->min_free))
        unlink_entry(context, entry);
    return share;
}

void weir_entry_let_go(struct weir_context *context, struct weir_entry *entry)
{
    if (--entry->users > 0 || entry->linked)
        return;
    weir_entry_report_life(context, entry,
                           has(entry, WEIR_MATCH_OVERFLOW) ? WEIR_EVENT_AUTO_FREE
                                                           : WEIR_EVENT_AUTO_UNLINK);
    if (has(entry, WEIR_MATCH_REARM)) {
        entry->used = 0;
        link_entry(context, entry);
    } else {
        weir_pool_give(&context->matcher->entries, entry);
    }
}

void weir_entry_report(struct weir_context *context, struct weir_entry *entry, int peer,
                       const struct weir_envelope *envelope, struct weir_share share,
                       enum weir_event_type type, enum weir_status status)
{
    struct weir_event event = {
        .type = type,
        .status = status,
        .peer = peer,
        .start = share.start,
        .length = status == WEIR_OK ? share.length : 0,
        .requested = envelope->length,
        .match_bits = envelope->match_bits,
        .header_data = envelope->header_data,
    };
    weir_report(context, &entry->reporting, &event,
                type == WEIR_EVENT_PUT_OVERFLOW ? WEIR_HOLDS_NOTHING : WEIR_HOLDS_SLOT);
}

static void fail_entry(struct weir_context *context, struct weir_entry *entry,
                       enum weir_status status)
{
    bool puts = has(entry, WEIR_MATCH_SERVE_PUTS) || !has(entry, WEIR_MATCH_SERVE_GETS);
    struct weir_event event = {.type = puts ? WEIR_EVENT_PUT : WEIR_EVENT_GET,
                               .status = status,
                               .peer = entry->peer,
                               .start = entry->buffer,
                               .match_bits = entry->match_bits};
    unlink_entry(context, entry);
    weir_report(context, &entry->reporting, &event, WEIR_HOLDS_NOTHING);
    entry->users++;
    weir_entry_let_go(context, entry);
}

void weir_entries_fail(struct weir_context *context, int peer, enum weir_status status)
{
    WEIR_LIST_EACH (entry, &context->matcher->priority, struct weir_entry, link)
        if (entry->peer == peer && is_receive(entry))
            fail_entry(context, entry, status);
}

static enum weir_status check_entry(struct weir_context *context, const struct weir_match *entry)
{
    if (entry->peer != WEIR_ANY_PEER &&
        weir_endpoint_check(context, entry->peer) == WEIR_ERR_INVALID)
        return WEIR_ERR_INVALID;
    if (entry->flags & WEIR_MATCH_REARM && !(entry->flags & WEIR_MATCH_OVERFLOW))
        return WEIR_REFUSE(context, "only an overflow block can re-arm");
    if (entry->flags & WEIR_MATCH_OVERFLOW && entry->flags & WEIR_MATCH_SERVE_GETS)
        return WEIR_REFUSE(context, "an overflow block cannot serve gets");
    return WEIR_OK;
}

/* Messages that came before the peer was lost can still be received, but no more will come. */
static void link_or_fail(struct weir_context *context, struct weir_entry *entry)
{
    struct weir_endpoint *source =
        entry->peer == WEIR_ANY_PEER ? NULL : weir_endpoint_find(context, entry->peer);
    bool news_to_come = source && (weir_task_queued(context, &source->notice) ||
                                   weir_task_queued(context, &source->epilogue));
    if (source && is_receive(entry) && !news_to_come && weir_endpoint_trouble(source) != WEIR_OK)
        fail_entry(context, entry, weir_endpoint_trouble(source));
    else
        link_entry(context, entry);
}

enum weir_status weir_match_append(struct weir_context *context, const struct weir_match *entry,
                                   uint64_t *operation)
{
    weir_call_begin(context);
    struct weir_match arguments;
    enum weir_status status = weir_match_arguments(context, &arguments, entry, ENTRY_FLAGS);
    if (status != WEIR_OK || (status = check_entry(context, &arguments)) != WEIR_OK)
        return weir_call_end(context, status);

    struct weir_entry *made = weir_pool_take(&context->matcher->entries);
    *made = (struct weir_entry){
        .reporting = weir_match_record(context, WEIR_CALL_APPEND, &arguments),
        .peer = arguments.peer,
        .buffer = arguments.buffer,
        .length = arguments.length,
        .min_free = arguments.min_free,
        .match_bits = arguments.match_bits,
        .ignore_bits = arguments.ignore_bits,
        .linked = true, /* Until a message uses it up. */
        .parking = made->parking,
    };
    if (operation)
        *operation = made->reporting.id;
    if (has(made, WEIR_MATCH_OVERFLOW) || weir_delivery_catch_up(context, made))
        link_or_fail(context, made);
    weir_inboxes_review(context);
    return weir_call_end(context, WEIR_OK);
}

enum weir_status weir_match_unlink(struct weir_context *context, uint64_t operation)
{
    weir_call_begin(context);
    struct weir_pool *entries = &context->matcher->entries;
    for (uint32_t index = 0; index < entries->capacity; index++) {
        struct weir_entry *entry = weir_pool_at(entries, index);
        if (!entry || entry->reporting.id != operation)
            continue;
        if (entry->users)
            return weir_call_end(context, WEIR_AGAIN);
        weir_call_record(
            context, WEIR_NO_PEER,
            &(struct weir_call_record){WEIR_CALL_UNLINK, WEIR_NO_LANE, .id = operation}, NULL);
        unlink_entry(context, entry);
        weir_pool_give(entries, entry);
        weir_inboxes_review(context);
        return weir_call_end(context, WEIR_OK);
    }
    return weir_call_end(context,
                         WEIR_FAIL(&context->error, WEIR_ERR_NO_MATCH, "there is no such entry"));
}
