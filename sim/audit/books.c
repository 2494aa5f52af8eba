#include "audit/books.h"

#include <string.h>

struct rank {
    GHashTable *sides; /* By peer and lane. Made when first needed. */
    struct weir_side *last;
};

struct weir_books {
    uint32_t rank_count;
    struct rank *ranks;
    GPtrArray *sides;
};

static void free_side(void *data)
{
    struct weir_side *side = data;
    if (side->early)
        g_array_unref(side->early);
    g_free(side);
}

struct weir_books *weir_books_new(uint32_t ranks)
{
    struct weir_books *books = g_new(struct weir_books, 1);
    *books = (struct weir_books){ranks, g_new0(struct rank, ranks),
                                 g_ptr_array_new_with_free_func(free_side)};
    return books;
}

void weir_books_free(struct weir_books *books)
{
    if (!books)
        return;
    for (uint32_t rank = 0; rank < books->rank_count; rank++)
        g_clear_pointer(&books->ranks[rank].sides, g_hash_table_unref);
    g_ptr_array_unref(books->sides);
    g_free(books->ranks);
    g_free(books);
}

static void *key_of(uint32_t peer, unsigned lane)
{
    return GUINT_TO_POINTER(peer * WEIR_LANES + lane);
}

struct weir_side *weir_books_side(const struct weir_books *books, uint32_t rank, uint32_t peer,
                                  unsigned lane)
{
    if (rank >= books->rank_count || peer >= books->rank_count || lane >= WEIR_LANES)
        return NULL;
    const struct rank *owner = &books->ranks[rank];
    if (owner->last && owner->last->peer == peer && owner->last->lane == lane)
        return owner->last;
    return owner->sides ? g_hash_table_lookup(owner->sides, key_of(peer, lane)) : NULL;
}

struct weir_side *weir_books_facing(const struct weir_books *books, const struct weir_side *side)
{
    struct weir_side *other = weir_books_side(books, side->peer, side->rank, side->lane);
    return other && other->epoch == side->epoch ? other : NULL;
}

const GPtrArray *weir_books_sides(const struct weir_books *books)
{
    return books->sides;
}

enum weir_ledger weir_sum_ledger(unsigned sum)
{
    if (sum == WEIR_SUM_SEND_SLOTS)
        return WEIR_LEDGER_SEND_SLOTS;
    return sum < WEIR_SUM_RECEIVER ? weir_currencies[sum].balance
                                   : weir_currencies[sum - WEIR_SUM_RECEIVER].owed;
}

static struct weir_side *side_for(struct weir_books *books, const struct weir_record *record,
                                  unsigned lane, uint32_t epoch)
{
    if (record->peer < 0 || lane >= WEIR_LANES)
        return NULL;
    struct rank *owner = &books->ranks[record->rank];
    struct weir_side *side = weir_books_side(books, record->rank, (uint32_t)record->peer, lane);
    bool fresh = !side;
    if (fresh) {
        side = g_new0(struct weir_side, 1);
        if (!owner->sides)
            owner->sides = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(owner->sides, key_of((uint32_t)record->peer, lane), side);
        g_ptr_array_add(books->sides, side);
    }
    if (fresh || side->epoch != epoch) {
        g_clear_pointer(&side->early, g_array_unref);
        *side = (struct weir_side){record->rank, (uint32_t)record->peer, epoch, lane,
                                   .touched = side->touched};
    }
    return owner->last = side;
}

static void count_message(struct weir_tally *tally, const struct weir_wire_record *wire)
{
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++)
        tally->used[currency] += weir_currencies[currency].balance == wire->spends;
}

static void count_returns(struct weir_tally *tally, const struct weir_wire_record *wire)
{
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++)
        tally->returned[currency] += wire->returns[currency];
}

static void enter_post(struct weir_side *side, const struct weir_record *record)
{
    const struct weir_wire_record *wire = &record->wire;
    for (int sum = 0; sum < WEIR_SUMS; sum++)
        if (side->gaps[sum].missing && !side->gaps[sum].post.made)
            side->gaps[sum].post =
                (struct weir_next_post){true, wire->path, wire->type, wire->status};
    if (wire->status != WEIR_OK)
        return;
    side->last_post = (struct weir_mark){record->seq, record->t};
    if (side->tallied)
        return;
    side->outbound.posts = wire->index;
    side->outbound.signalled = wire->signalled ? wire->index : side->outbound.signalled;
    side->messages_sent += wire->type != WEIR_MESSAGE_NONE;
    count_message(&side->outbound, wire);
    count_returns(&side->outbound, wire);
}

static void enter_arrival(struct weir_side *side, const struct weir_wire_record *wire)
{
    enum {
        MOST_EARLY = 1 << 16
    };
    if (side->tallied)
        return;
    side->messages_arrived++;
    count_message(&side->inbound, wire);
    if (wire->number != side->next_number) {
        if (!side->early)
            side->early = g_array_new(FALSE, FALSE, sizeof *wire);
        if (side->early->len < MOST_EARLY)
            g_array_append_val(side->early, *wire);
        return;
    }
    count_returns(&side->inbound, wire);
    side->next_number++;
    /* All the early ones came by the other path, so they are in order among themselves. */
    guint taken = 0;
    for (; side->early && taken < side->early->len; taken++, side->next_number++) {
        const struct weir_wire_record *next =
            &g_array_index(side->early, struct weir_wire_record, taken);
        if (next->number != side->next_number)
            break;
        count_returns(&side->inbound, next);
    }
    if (taken)
        g_array_remove_range(side->early, 0, taken);
}

static int32_t missing_from(const struct weir_side *side, unsigned sum)
{
    const struct weir_tally *out = &side->outbound, *in = &side->inbound;
    const struct weir_balance *balance = &side->ledgers[weir_sum_ledger(sum)];
    uint32_t in_use = (uint32_t)balance->issued - (uint32_t)balance->value;
    if (sum == WEIR_SUM_SEND_SLOTS)
        return (int32_t)(in_use - (out->posts - in->posts));
    if (sum < WEIR_SUM_RECEIVER)
        return (int32_t)(in_use - (out->used[sum] - in->returned[sum]));
    unsigned currency = sum - WEIR_SUM_RECEIVER;
    return (int32_t)(in->used[currency] - out->returned[currency] - (uint32_t)balance->value -
                     (uint32_t)side->ledgers[weir_currencies[currency].held].value);
}

static void strike_balance(struct weir_side *side, const struct weir_record *record)
{
    for (unsigned sum = 0; sum < WEIR_SUMS; sum++) {
        struct weir_gap *gap = &side->gaps[sum];
        int32_t missing = missing_from(side, sum);
        if (missing && !gap->missing)
            *gap = (struct weir_gap){.opened = {record->seq, record->t},
                                     .kind = record->kind,
                                     .why = record->credit.why};
        gap->missing = missing;
    }
}

static struct weir_side *enter(struct weir_books *books, const struct weir_record *record)
{
    struct weir_side *side = NULL;
    switch (record->kind) {
    case WEIR_KIND_CREDIT:
        if (record->credit.ledger < WEIR_LANE_LEDGERS &&
            (side = side_for(books, record, record->credit.lane, record->credit.epoch)))
            side->ledgers[record->credit.ledger] = (struct weir_balance){
                record->credit.value, record->credit.issued, {record->seq, record->t}};
        break;
    case WEIR_KIND_POST:
        if ((side = side_for(books, record, record->wire.lane, record->wire.epoch)))
            enter_post(side, record);
        break;
    case WEIR_KIND_ARRIVE:
        if ((side = side_for(books, record, record->wire.lane, record->wire.epoch)))
            enter_arrival(side, &record->wire);
        break;
    case WEIR_KIND_COMPLETION:
        side = side_for(books, record, record->completion.lane, record->completion.epoch);
        if (side && !side->tallied && !record->completion.receive &&
            record->completion.status == WEIR_OK)
            side->inbound.posts = record->completion.index;
        break;
    case WEIR_KIND_TALLY:
        if ((side = side_for(books, record, record->tally.lane, record->tally.epoch))) {
            side->tallied = true;
            *(record->tally.inbound ? &side->messages_arrived : &side->messages_sent) =
                record->tally.messages;
            *(record->tally.inbound ? &side->inbound : &side->outbound) = record->tally.tally;
        }
        break;
    default:
        break;
    }
    return side;
}

struct weir_side *weir_books_enter(struct weir_books *books, const struct weir_record *record)
{
    struct weir_side *side = enter(books, record);
    if (side)
        strike_balance(side, record);
    return side;
}
