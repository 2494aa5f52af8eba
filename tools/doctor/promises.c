#include "doctor/promises.h"

#include <weir/active.h>
#include <weir/match.h>

/* All are sets of records, told apart by rank and one number. */
struct weir_promises {
    GHashTable *unposted, *unended, *fired;
};

static uint64_t number_of(const struct weir_record *record)
{
    return record->kind == WEIR_KIND_CALL
               ? record->call.id
               : (uint64_t)(uint32_t)record->peer << 8 | (uint8_t)record->timer.id;
}

static guint hash_record(const void *key)
{
    return (guint)(number_of(key) * 0x9e3779b1U) + ((const struct weir_record *)key)->rank;
}

static gboolean same_record(const void *a, const void *b)
{
    return number_of(a) == number_of(b) &&
           ((const struct weir_record *)a)->rank == ((const struct weir_record *)b)->rank;
}

struct weir_promises *weir_promises_new(void)
{
    struct weir_promises *promises = g_new(struct weir_promises, 1);
    promises->unposted = g_hash_table_new_full(hash_record, same_record, g_free, NULL);
    promises->unended = g_hash_table_new_full(hash_record, same_record, g_free, NULL);
    promises->fired = g_hash_table_new_full(hash_record, same_record, g_free, NULL);
    return promises;
}

void weir_promises_free(struct weir_promises *promises)
{
    g_hash_table_unref(promises->unposted);
    g_hash_table_unref(promises->unended);
    g_hash_table_unref(promises->fired);
    g_free(promises);
}

static bool must_be_posted(const struct weir_call_record *call)
{
    if (call->call == WEIR_CALL_AM_SEND)
        return !(call->flags & WEIR_AM_NOW); /* That one may be handed back. */
    return call->call >= WEIR_CALL_RMA_PUT && call->call <= WEIR_CALL_GET;
}

static bool must_end(const struct weir_call_record *call)
{
    if (call->call == WEIR_CALL_APPEND)
        return !(call->flags &
                 (WEIR_MATCH_PERSISTENT | WEIR_MATCH_MANAGE_LOCAL | WEIR_MATCH_OVERFLOW));
    return call->call == WEIR_CALL_CLOSE || call->call == WEIR_CALL_PUT ||
           call->call == WEIR_CALL_GET ||
           (call->call >= WEIR_CALL_RMA_PUT && call->call <= WEIR_CALL_FLUSH);
}

static void keep(GHashTable *set, const struct weir_record *record)
{
    struct weir_record *copy = g_new(struct weir_record, 1);
    *copy = *record;
    g_hash_table_add(set, copy);
}

static void fulfil(GHashTable *calls, uint32_t rank, uint64_t id)
{
    g_hash_table_remove(calls,
                        &(struct weir_record){.rank = rank, .call.id = id, .kind = WEIR_KIND_CALL});
}

static struct weir_record timer_of(const struct weir_record *record, uint8_t lane)
{
    return (struct weir_record){
        .rank = record->rank, .peer = record->peer, .timer.id = lane, .kind = WEIR_KIND_TIMER};
}

static gboolean is_of_rank(void *key, G_GNUC_UNUSED void *value, void *rank)
{
    return ((const struct weir_record *)key)->rank == GPOINTER_TO_UINT(rank);
}

/* A put that asked for an ACK reports its SEND on the way. */
static bool ends_its_call(GHashTable *unended, const struct weir_record *event)
{
    if (event->event.type != WEIR_EVENT_SEND)
        return event->event.type != WEIR_EVENT_LINK;
    const struct weir_record *call = g_hash_table_lookup(
        unended, &(struct weir_record){
                     .rank = event->rank, .call.id = event->event.id, .kind = WEIR_KIND_CALL});
    return !call || !(call->call.flags & WEIR_MATCH_ACK);
}

static void note_ending(GHashTable *unended, const struct weir_record *record)
{
    if (record->kind == WEIR_KIND_CALL && must_end(&record->call))
        keep(unended, record);
    else if (record->kind == WEIR_KIND_CALL && record->call.call == WEIR_CALL_UNLINK)
        fulfil(unended, record->rank, record->call.id);
    else if (record->kind == WEIR_KIND_EVENT && ends_its_call(unended, record))
        fulfil(unended, record->rank, record->event.id);
    else if (record->kind == WEIR_KIND_ENTER && record->handler.handler == WEIR_HANDLER_DONE)
        fulfil(unended, record->rank, record->handler.id);
}

void weir_promises_note(struct weir_promises *promises, const struct weir_record *record)
{
    note_ending(promises->unended, record);
    if (record->kind == WEIR_KIND_CALL && record->peer >= 0 && must_be_posted(&record->call)) {
        keep(promises->unposted, record);
    } else if (record->kind == WEIR_KIND_POST) {
        struct weir_record timer = timer_of(record, record->wire.lane);
        g_hash_table_remove(promises->fired, &timer);
        if (record->wire.status == WEIR_OK)
            fulfil(promises->unposted, record->rank, record->wire.id);
    } else if (record->kind == WEIR_KIND_EVENT || record->kind == WEIR_KIND_ENTER) {
        fulfil(promises->unposted, record->rank,
               record->kind == WEIR_KIND_EVENT ? record->event.id : record->handler.id);
    } else if (record->kind == WEIR_KIND_TIMER && record->timer.timer == WEIR_TIMER_RETRY) {
        keep(promises->fired, record);
    } else if (record->kind == WEIR_KIND_NIC && record->nic.status != WEIR_OK) {
        /* A try can also fail for want of a buffer, and that record names no lane. */
        g_hash_table_foreach_remove(promises->fired, is_of_rank, GUINT_TO_POINTER(record->rank));
    }
}

static GPtrArray *list_of(GHashTable *set)
{
    GPtrArray *calls = g_ptr_array_new();
    GHashTableIter each;
    void *call = NULL;
    for (g_hash_table_iter_init(&each, set); g_hash_table_iter_next(&each, &call, NULL);)
        g_ptr_array_add(calls, call);
    return calls;
}

GPtrArray *weir_promises_unposted(const struct weir_promises *promises)
{
    return list_of(promises->unposted);
}

GPtrArray *weir_promises_unended(const struct weir_promises *promises)
{
    return list_of(promises->unended);
}

const struct weir_record *weir_promises_spent_timer(const struct weir_promises *promises,
                                                    const struct weir_record *park)
{
    struct weir_record timer = timer_of(park, park->park.lane);
    return park->park.waiter == WEIR_WAITER_LANE ? g_hash_table_lookup(promises->fired, &timer)
                                                 : NULL;
}
