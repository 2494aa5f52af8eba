/* A full event queue is the program's doing only if it is full of events that the program has not
 * polled. With no transfer under way, nothing else holds a slot. */
#include "doctor/causes.h"

/* One event queue, played again from the events put in it and the polls that took them out. */
struct event_queue {
    const struct weir_record *slots;
    GHashTable *private_ids; /* Their events are taken by id, and not in turn. */
    GQueue events;           /* Of struct weir_record. */
    struct weir_mark unpaid; /* A poll that should be about to free a slot. */
    struct weir_mark first_unpaid;
};

static bool holds_slot(const struct weir_record *event)
{
    return event->event.type == WEIR_EVENT_PUT || event->event.type == WEIR_EVENT_GET;
}

static bool is_poll_of(const struct event_queue *queue, const struct weir_record *record)
{
    return record->rank == queue->slots->rank && record->kind == WEIR_KIND_CALL &&
           record->call.call == WEIR_CALL_QUEUE_POLL &&
           record->call.index == queue->slots->credit.id;
}

static void note_private(const struct weir_moment *moment, void *user)
{
    struct event_queue *queue = user;
    const uint64_t *id = &moment->record.call.id;
    if (is_poll_of(queue, &moment->record) && *id)
        g_hash_table_add(queue->private_ids, g_memdup2(id, sizeof *id));
}

static void take_event(struct event_queue *queue, const struct weir_record *poll)
{
    for (GList *link = queue->events.head; link; link = link->next) {
        const struct weir_record *event = link->data;
        if (poll->call.id ? event->event.id != poll->call.id
                          : g_hash_table_contains(queue->private_ids, &event->event.id))
            continue;
        if (holds_slot(event) && event->event.status == WEIR_OK)
            queue->unpaid = weir_mark_of(poll);
        g_free(link->data);
        g_queue_delete_link(&queue->events, link);
        return;
    }
}

static void note_queue(const struct weir_moment *moment, void *user)
{
    struct event_queue *queue = user;
    const struct weir_record *record = &moment->record;
    uint32_t id = queue->slots->credit.id;
    if (record->rank != queue->slots->rank)
        return;
    bool frees = record->kind == WEIR_KIND_CREDIT &&
                 record->credit.ledger == WEIR_LEDGER_EVENT_SLOTS && record->credit.delta > 0;
    if (!frees && !queue->first_unpaid.seq)
        queue->first_unpaid = queue->unpaid;
    queue->unpaid.seq = 0;
    if (record->kind == WEIR_KIND_EVENT && !record->event.quiet && record->event.queue == id)
        g_queue_push_tail(&queue->events, g_memdup2(record, sizeof *record));
    else if (is_poll_of(queue, record))
        take_event(queue, record);
}

static bool explain_lost_slots(const struct weir_facts *facts, struct weir_verdict *verdict,
                               const struct weir_record *park, const struct weir_record *slots)
{
    struct event_queue queue = {slots,
                                g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    weir_facts_recall(facts, note_private, &queue);
    weir_facts_recall(facts, note_queue, &queue);
    int64_t held = 0;
    for (const GList *link = queue.events.head; link; link = link->next)
        held += holds_slot(link->data);
    g_queue_clear_full(&queue.events, g_free);
    g_hash_table_unref(queue.private_ids);
    int64_t missing = (int64_t)(int32_t)slots->credit.issued - held;
    if (missing <= 0)
        return false;
    weir_say_loss(verdict, park->rank, missing, weir_unit_of(WEIR_LEDGER_EVENT_SLOTS), "");
    weir_blame(verdict, park->peer);
    weir_say(verdict, " It refuses a %s for want of one.", weir_operation_phrase(park).text);
    weir_cite(verdict, park->rank, weir_mark_of(slots),
              "Of %" PRId64
              " issued, none is free, and events that are not yet polled hold %" PRId64
              ". The last move was here.",
              slots->credit.issued, held);
    if (queue.first_unpaid.seq)
        weir_cite(verdict, park->rank, queue.first_unpaid,
                  "The loss is here: an event was polled, and its slot was not freed.");
    return true;
}

bool weir_find_lost_event_slots(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    if (!weir_all_have_polled(facts))
        return false;
    int64_t examined = -1; /* The refusals come by rank. */
    WEIR_EACH (struct weir_record, park, facts->refusals) {
        if (park->park.ledger != WEIR_LEDGER_EVENT_SLOTS || park->rank == examined ||
            !weir_rank_is_accountable(facts, park->rank, 1))
            continue;
        examined = park->rank;
        const struct weir_record *slots =
            weir_facts_scarcest(facts, park->rank, WEIR_LEDGER_EVENT_SLOTS);
        if (slots && slots->credit.value == 0 && explain_lost_slots(facts, verdict, park, slots))
            return true;
    }
    return false;
}
