#include "render/subject.h"

bool weir_waiter_is_operation(unsigned waiter)
{
    return waiter > WEIR_WAITER_INBOX && waiter < WEIR_WAITER_THREAD;
}

/* A queue's id is that of its head, which changes while it waits. */
static struct weir_subject waiter_of(const struct weir_record *record)
{
    const struct weir_park_record *park = &record->park;
    if (park->waiter <= WEIR_WAITER_INBOX || park->id == 0)
        return (struct weir_subject){
            0, record->rank, record->peer, WEIR_KIND_PARK, park->waiter, park->lane};
    return (struct weir_subject){park->id,       record->rank, record->peer,
                                 WEIR_KIND_PARK, park->waiter, WEIR_NO_LANE};
}

struct weir_subject weir_subject_of(const struct weir_record *record)
{
    struct weir_subject subject = {0, record->rank, record->peer, record->kind, 0, WEIR_NO_LANE};
    switch (record->kind) {
    case WEIR_KIND_CREDIT:
        subject.id = record->credit.lane == WEIR_NO_LANE ? record->credit.id : 0;
        subject.which = record->credit.ledger;
        subject.lane = record->credit.lane;
        return subject;
    case WEIR_KIND_STATE:
        subject.id = record->state.id;
        subject.which = record->state.machine;
        subject.lane = record->state.lane;
        return subject;
    case WEIR_KIND_PARK:
    case WEIR_KIND_WAKE:
        return waiter_of(record);
    case WEIR_KIND_WITHHOLD:
        subject.id = record->withhold.id;
        subject.which = record->withhold.currency;
        subject.lane = record->withhold.lane;
        return subject;
    default:
        subject.kind = record->kind == WEIR_KIND_LEAVE ? WEIR_KIND_ENTER : record->kind;
        subject.peer = WEIR_NO_PEER;
        return subject;
    }
}

static guint hash_subject(gconstpointer pointer)
{
    const struct weir_subject *subject = pointer;
    guint hash =
        subject->rank * 1000003U + (subject->id ? (guint)subject->id : (guint)subject->peer);
    return ((hash * 131U + subject->kind) * 257U + subject->which) * 257U + subject->lane;
}

static gboolean same_subject(gconstpointer left, gconstpointer right)
{
    const struct weir_subject *a = left, *b = right;
    return a->id == b->id && a->rank == b->rank && (a->id || a->peer == b->peer) &&
           a->kind == b->kind && a->which == b->which && a->lane == b->lane;
}

GHashTable *weir_subjects_new(GDestroyNotify free_entry)
{
    return g_hash_table_new_full(hash_subject, same_subject, free_entry, NULL);
}

void *weir_subjects_find(GHashTable *subjects, const struct weir_subject *subject, size_t bytes)
{
    struct weir_subject *entry = g_hash_table_lookup(subjects, subject);
    if (!entry) {
        entry = g_malloc0(bytes);
        *entry = *subject;
        g_hash_table_add(subjects, entry);
    }
    return entry;
}
