/* The books: every lane's ledgers and wire counts, kept from records alone.
 *
 * Ledger records say what a transport believes it has; posts and arrivals say what it did. If the
 * two agree at both ends of a lane, the tokens in flight are a subtraction and nothing has leaked.
 * The simulator keeps the books as it runs, and the doctor keeps them again from the trace. */
#ifndef WEIR_AUDIT_BOOKS_H
#define WEIR_AUDIT_BOOKS_H

#include <glib.h>
#include <stdbool.h>

#include "base/list.h"
#include "record/record.h"

/* The ledgers that belong to one lane of one connection come first. */
enum {
    WEIR_LANE_LEDGERS = WEIR_LEDGER_READ_DEPTH + 1
};

/* The sums that must hold: a currency's at its sender, the same at its receiver, and send slots. */
enum {
    WEIR_SUM_SENDER = 0,
    WEIR_SUM_RECEIVER = WEIR_CURRENCIES,
    WEIR_SUM_SEND_SLOTS = 2 * WEIR_CURRENCIES,
    WEIR_SUMS,
};

/* Which record. A `seq` of 0 means none. */
struct weir_mark {
    uint64_t seq, t;
};

struct weir_balance {
    int64_t value, issued;
    struct weir_mark changed;
};

struct weir_gap {
    int32_t missing;         /* Negative if there are too many. */
    struct weir_mark opened; /* The record since which it has not been 0... */
    uint8_t kind, why;       /* ...what that was... */
    struct weir_next_post {  /* ...and the first post after it, if any. */
        bool made;
        uint8_t path, type, status;
    } post;
};

/* One rank's end of one lane, in its current epoch. */
struct weir_side {
    uint32_t rank, peer, epoch;
    uint8_t lane;
    struct weir_balance ledgers[WEIR_LANE_LEDGERS];
    struct weir_tally outbound, inbound;
    uint16_t messages_sent, messages_arrived; /* Modulo 2^16. */
    struct weir_mark last_post;
    struct weir_gap gaps[WEIR_SUMS];

    bool tallied; /* The counts come from tally records, since the trace is in flight. */
    uint32_t next_number;
    GArray *early;            /* Arrivals ahead of their turn, whose returns are not yet taken. */
    struct weir_link touched; /* This and `reported` are the auditor's. */
    bool reported;
    struct weir_side *other_end; /* In any epoch; or NULL. */
};

struct weir_books;

struct weir_books *weir_books_new(uint32_t ranks);
void weir_books_free(struct weir_books *books);
/* Gives the side that the record concerns, if any. Each rank's records must come in order. */
struct weir_side *weir_books_enter(struct weir_books *books, const struct weir_record *record);

/* NULL if nothing was recorded about it. */
struct weir_side *weir_books_side(const struct weir_books *books, uint32_t rank, uint32_t peer,
                                  unsigned lane);
/* Every side, in order of first mention. */
const GPtrArray *weir_books_sides(const struct weir_books *books);

/* False for the records, more than half of all, that cannot change the books. */
static inline bool weir_books_want(const struct weir_record *record)
{
    if (record->kind == WEIR_KIND_CREDIT)
        return record->credit.ledger < WEIR_LANE_LEDGERS;
    return record->kind == WEIR_KIND_POST || record->kind == WEIR_KIND_ARRIVE ||
           record->kind == WEIR_KIND_COMPLETION || record->kind == WEIR_KIND_TALLY;
}

/* The other end, if it is in the same epoch. */
static inline struct weir_side *weir_side_facing(const struct weir_side *side)
{
    return side->other_end && side->other_end->epoch == side->epoch ? side->other_end : NULL;
}

static inline bool weir_side_is_open(const struct weir_side *side)
{
    return side->ledgers[WEIR_LEDGER_SEND_SLOTS].issued > 0;
}

/* The ledger that a sum is about. */
enum weir_ledger weir_sum_ledger(unsigned sum);

#endif
