#include "audit/books.h"

#include <string.h>

#include "base/macros.h"

_Static_assert(
    WEIR_LEDGER_CREDITS_HELD == 1 * WEIR_CURRENCIES &&
        WEIR_LEDGER_CREDITS_OWED == 2 * WEIR_CURRENCIES &&
        WEIR_LEDGER_SEND_SLOTS == 3 * WEIR_CURRENCIES,
    "the ledgers begin with each currency's balance, then what is held, then what is owed");

struct rank {
    GHashTable *sides;                    /* By peer and lane. Made when first needed. */
    struct weir_side *last, *before_last; /* A rank mostly hears one peer and tells another. */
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
    return owner->sides ? g_hash_table_lookup(owner->sides, key_of(peer, lane)) : NULL;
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

static struct weir_side *add_side(struct weir_books *books, uint32_t rank, uint32_t peer,
                                  unsigned lane, uint32_t epoch)
{
    struct rank *owner = &books->ranks[rank];
    struct weir_side *side = g_new(struct weir_side, 1);
    if (!owner->sides)
        owner->sides = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(owner->sides, key_of(peer, lane), side);
    g_ptr_array_add(books->sides, side);
    *side = (struct weir_side){rank, peer, epoch, lane};
    side->other_end = weir_books_side(books, peer, rank, lane);
    if (side->other_end)
        side->other_end->other_end = side;
    return side;
}

WEIR_SELDOM static struct weir_side *
look_up(struct weir_books *books, const struct weir_record *record, unsigned lane, uint32_t epoch)
{
    if (record->peer < 0 || lane >= WEIR_LANES)
        return NULL;
    struct rank *owner = &books->ranks[record->rank];
    struct weir_side *side = weir_books_side(books, record->rank, (uint32_t)record->peer, lane);
    if (!side)
        side = add_side(books, record->rank, (uint32_t)record->peer, lane, epoch);
    if (side->epoch != epoch) {
        g_clear_pointer(&side->early, g_array_unref);
        *side = (struct weir_side){
            record->rank, (uint32_t)record->peer,   epoch,
            lane,         .touched = side->touched, .other_end = side->other_end};
    }
    owner->before_last = owner->last;
    return owner->last = side;
}

static inline bool is_side(const struct weir_side *side, int32_t peer, unsigned lane,
                           uint32_t epoch)
{
    return side && side->peer == (uint32_t)peer && side->lane == lane && side->epoch == epoch;
}

static inline struct weir_side *side_for(struct weir_books *books, const struct weir_record *record,
                                         unsigned lane, uint32_t epoch)
{
    const struct rank *owner = &books->ranks[record->rank];
    if (is_side(owner->last, record->peer, lane, epoch))
        return owner->last;
    if (is_side(owner->before_last, record->peer, lane, epoch))
        return owner->before_last;
    return look_up(books, record, lane, epoch);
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

static inline void note_gap(struct weir_side *side, unsigned sum, uint32_t missing,
                            const struct weir_record *record)
{
    struct weir_gap *gap = &side->gaps[sum];
    if (missing && !gap->missing)
        *gap = (struct weir_gap){
            .opened = {record->seq, record->t}, .kind = record->kind, .why = record->credit.why};
    gap->missing = (int32_t)missing;
}

static inline uint32_t in_use(const struct weir_balance *balance)
{
    return (uint32_t)balance->issued - (uint32_t)balance->value;
}

static inline void sum_as_sender(struct weir_side *side, unsigned currency,
                                 const struct weir_record *record)
{
    uint32_t by_wire = side->outbound.used[currency] - side->inbound.returned[currency];
    note_gap(side, WEIR_SUM_SENDER + currency,
             in_use(&side->ledgers[weir_currencies[currency].balance]) - by_wire, record);
}

static inline void sum_as_receiver(struct weir_side *side, unsigned currency,
                                   const struct weir_record *record)
{
    const struct weir_currency_row *row = &weir_currencies[currency];
    uint32_t by_wire = side->inbound.used[currency] - side->outbound.returned[currency];
    note_gap(side, WEIR_SUM_RECEIVER + currency,
             by_wire - (uint32_t)side->ledgers[row->owed].value -
                 (uint32_t)side->ledgers[row->held].value,
             record);
}

static inline void sum_send_slots(struct weir_side *side, const struct weir_record *record)
{
    uint32_t by_wire = side->outbound.posts - side->inbound.posts;
    note_gap(side, WEIR_SUM_SEND_SLOTS, in_use(&side->ledgers[WEIR_LEDGER_SEND_SLOTS]) - by_wire,
             record);
}

/* A ledger is part of one sum at most, so only that one is done again. */
static struct weir_side *enter_credit(struct weir_books *books, const struct weir_record *record)
{
    unsigned ledger = record->credit.ledger;
    struct weir_side *side = side_for(books, record, record->credit.lane, record->credit.epoch);
    if (!side)
        return NULL;
    side->ledgers[ledger] = (struct weir_balance){
        record->credit.value, record->credit.issued, {record->seq, record->t}};
    if (ledger < WEIR_LEDGER_CREDITS_HELD)
        sum_as_sender(side, ledger, record);
    else if (ledger < WEIR_LEDGER_SEND_SLOTS)
        sum_as_receiver(side, ledger % WEIR_CURRENCIES, record);
    else if (ledger == WEIR_LEDGER_SEND_SLOTS)
        sum_send_slots(side, record);
    return side;
}

WEIR_SELDOM static struct weir_side *enter_traffic(struct weir_books *books,
                                                   const struct weir_record *record)
{
    struct weir_side *side = NULL;
    switch (record->kind) {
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
    default:
        if ((side = side_for(books, record, record->tally.lane, record->tally.epoch))) {
            side->tallied = true;
            *(record->tally.inbound ? &side->messages_arrived : &side->messages_sent) =
                record->tally.messages;
            *(record->tally.inbound ? &side->inbound : &side->outbound) = record->tally.tally;
        }
    }
    if (!side)
        return NULL;
    for (unsigned currency = 0; currency < WEIR_CURRENCIES; currency++) {
        sum_as_sender(side, currency, record);
        sum_as_receiver(side, currency, record);
    }
    sum_send_slots(side, record);
    return side;
}

struct weir_side *weir_books_enter(struct weir_books *books, const struct weir_record *record)
{
    if (!weir_books_want(record))
        return NULL;
    return (record->kind == WEIR_KIND_CREDIT ? enter_credit : enter_traffic)(books, record);
}
