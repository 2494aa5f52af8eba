/* A queue's park record starts a stretch, and its wake, or a park for another reason, ends it.
 * Stretches of one rank, peer and reason that overlap, as two lanes' may, count once. A stretch
 * with records missing inside it is not counted, since it may have ended among them. */
#include "doctor/delays.h"

#include <inttypes.h>
#include <stdbool.h>

#include "base/units.h"
#include "doctor/prose.h"

enum {
    MOST_KEPT = 8,
    MOST_PRINTED = 3,
    QUEUES = WEIR_LANES + 1, /* To one peer: its lanes, and the outbox. */
};

enum reason {
    NONE,
    CREDITS,
    SEND_SLOTS,
    SHARED_BUDGET,
    CONNECTION,
    REFUSAL,
    RNR,
    REASONS
};

static const struct {
    const char *name, *phrase;
} reasons[REASONS] = {
    [CREDITS] = {"credits", "for credits"},
    [SEND_SLOTS] = {"send-slots", "for send slots"},
    [SHARED_BUDGET] = {"shared-budget", "for the shared budget"},
    [CONNECTION] = {"connection", "for a connection"},
    [REFUSAL] = {"refusal", "for room, after a refusal"},
    [RNR] = {"rnr", "for a receive to be posted (RNR)"},
};

struct stretch {
    uint64_t seq, t, ns;
};

struct delay {
    uint32_t rank, peer;
    enum reason reason;
    unsigned queues; /* How many are parked for it now. */
    uint64_t total_ns, stretches;
    struct stretch current, longest;
};

struct pair {
    gint64 key;
    enum reason parked_for[QUEUES];
    struct delay delays[REASONS];
};

struct weir_delays {
    GHashTable *pairs;
    struct {
        uint64_t last_seq, whole_from;
    } * ranks;
    GArray *largest; /* Of struct delay. */
    uint64_t run_ns;
};

struct weir_delays *weir_delays_new(uint32_t ranks)
{
    struct weir_delays *delays = g_new0(struct weir_delays, 1);
    delays->pairs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    delays->ranks = g_malloc0_n(ranks, sizeof *delays->ranks);
    delays->largest = g_array_new(FALSE, FALSE, sizeof(struct delay));
    return delays;
}

void weir_delays_free(struct weir_delays *delays)
{
    if (!delays)
        return;
    g_hash_table_unref(delays->pairs);
    g_array_unref(delays->largest);
    g_free(delays->ranks);
    g_free(delays);
}

static struct pair *pair_of(struct weir_delays *delays, const struct weir_record *record)
{
    gint64 key = (gint64)record->rank * 1048583 + record->peer; /* A prime above any rank. */
    struct pair *pair = g_hash_table_lookup(delays->pairs, &key);
    if (pair)
        return pair;
    pair = g_new0(struct pair, 1);
    pair->key = key;
    for (enum reason reason = 0; reason < REASONS; reason++)
        pair->delays[reason] = (struct delay){record->rank, (uint32_t)record->peer, reason};
    g_hash_table_add(delays->pairs, pair);
    return pair;
}

static enum reason reason_of(const struct weir_park_record *park)
{
    if (park->lacks != WEIR_LACKS_BALANCE)
        return park->lacks == WEIR_LACKS_CONNECTION ? CONNECTION
               : park->lacks == WEIR_LACKS_RESUME   ? REFUSAL
                                                    : NONE;
    if (park->ledger == WEIR_LEDGER_SHARED_BUDGET || park->ledger == WEIR_LEDGER_PEER_SHARE)
        return SHARED_BUDGET;
    return park->ledger == WEIR_LEDGER_PEER_CREDITS ? CREDITS
           : park->ledger == WEIR_LEDGER_SEND_SLOTS ? SEND_SLOTS
                                                    : NONE;
}

static void count(struct delay *delay, struct stretch stretch, uint64_t ns)
{
    stretch.ns = ns;
    delay->total_ns += ns;
    delay->stretches++;
    if (ns > delay->longest.ns)
        delay->longest = stretch;
}

static void note_queue(struct weir_delays *delays, const struct weir_record *record)
{
    const struct weir_park_record *park = &record->park;
    struct pair *pair = pair_of(delays, record);
    enum reason *parked_for =
        &pair->parked_for[park->waiter == WEIR_WAITER_LANE ? park->lane % WEIR_LANES : WEIR_LANES];
    enum reason reason = record->kind == WEIR_KIND_PARK ? reason_of(park) : NONE;
    struct delay *old = &pair->delays[*parked_for], *new = &pair->delays[reason];
    *parked_for = reason;
    if (reason != NONE && new->queues++ == 0)
        new->current = (struct stretch){record->seq, record->t};
    if (old->reason != NONE && --old->queues == 0 &&
        old->current.seq >= delays->ranks[record->rank].whole_from)
        count(old, old->current, record->t - old->current.t);
}

void weir_delays_note(struct weir_delays *delays, const struct weir_record *record)
{
    if (record->seq != delays->ranks[record->rank].last_seq + 1)
        delays->ranks[record->rank].whole_from = record->seq;
    delays->ranks[record->rank].last_seq = record->seq;
    if (record->peer < 0)
        return;
    if (record->kind == WEIR_KIND_MISHAP && record->mishap.what == WEIR_MISHAP_RNR)
        count(&pair_of(delays, record)->delays[RNR], (struct stretch){record->seq, record->t},
              record->mishap.wait_ns);
    else if ((record->kind == WEIR_KIND_PARK || record->kind == WEIR_KIND_WAKE) &&
             (record->park.waiter == WEIR_WAITER_LANE || record->park.waiter == WEIR_WAITER_OUTBOX))
        note_queue(delays, record);
}

static int largest_first(const void *left, const void *right)
{
    const struct delay *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return a->total_ns > b->total_ns ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->longest.seq > b->longest.seq) - (a->longest.seq < b->longest.seq);
}

void weir_delays_end(struct weir_delays *delays, uint64_t end_ns)
{
    GHashTableIter each;
    void *pair = NULL;
    delays->run_ns = end_ns;
    for (g_hash_table_iter_init(&each, delays->pairs);
         g_hash_table_iter_next(&each, &pair, NULL);) {
        for (enum reason reason = CREDITS; reason < REASONS; reason++) {
            struct delay *delay = &((struct pair *)pair)->delays[reason];
            if (delay->queues)
                count(delay, delay->current, end_ns - delay->current.t);
            if (delay->total_ns)
                g_array_append_val(delays->largest, *delay);
        }
    }
    g_array_sort(delays->largest, largest_first);
    g_array_set_size(delays->largest, MIN(delays->largest->len, MOST_KEPT));
}

void weir_delays_cite(const struct weir_delays *delays, struct weir_verdict *verdict)
{
    guint most = !delays ? 0 : delays->run_ns < WEIR_SECOND ? 1 : MOST_PRINTED;
    for (guint i = 0; i < most && i < delays->largest->len; i++) {
        const struct delay *delay = &g_array_index(delays->largest, struct delay, i);
        if (delay->total_ns < MAX(WEIR_MS, delays->run_ns / 10))
            return;
        weir_cite(verdict, delay->rank, (struct weir_mark){delay->longest.seq, delay->longest.t},
                  "Rank %u's sends to rank %u waited %s of %s %s; the longest wait was %s.",
                  delay->rank, delay->peer, weir_time_text(delay->total_ns).text,
                  weir_time_text(delays->run_ns).text, reasons[delay->reason].phrase,
                  weir_time_text(delay->longest.ns).text);
    }
}

json_object *weir_delays_json(const struct weir_delays *delays)
{
    json_object *array = json_object_new_array();
    for (guint i = 0; delays && i < delays->largest->len; i++) {
        const struct delay *delay = &g_array_index(delays->largest, struct delay, i);
        json_object *item = json_object_new_object(), *longest = json_object_new_object();
        json_object_object_add(longest, "seq", json_object_new_uint64(delay->longest.seq));
        json_object_object_add(longest, "t", json_object_new_uint64(delay->longest.t));
        json_object_object_add(longest, "time_ns", json_object_new_uint64(delay->longest.ns));
        json_object_object_add(item, "for", json_object_new_string(reasons[delay->reason].name));
        json_object_object_add(item, "rank", json_object_new_int64(delay->rank));
        json_object_object_add(item, "peer", json_object_new_int64(delay->peer));
        json_object_object_add(item, "total_ns", json_object_new_uint64(delay->total_ns));
        json_object_object_add(item, "stretches", json_object_new_uint64(delay->stretches));
        json_object_object_add(item, "longest", longest);
        json_object_array_add(array, item);
    }
    return array;
}
