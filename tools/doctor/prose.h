/* Writing a verdict: its ranks, its summary, and evidence that points at records. */
#ifndef WEIR_DOCTOR_PROSE_H
#define WEIR_DOCTOR_PROSE_H

#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "doctor/facts.h"
#include "doctor/verdict.h"

/* Names and messages come from the trace, and may hold anything. To be freed. */
char *weir_printable(const char *text);
/* Each rank is listed once; name the culprit first. */
void weir_blame(struct weir_verdict *verdict, int64_t rank);
/* Sets the cause, and blames the culprit and then the two ranks that the record is about. */
void weir_conclude(struct weir_verdict *verdict, enum weir_cause cause, int64_t culprit,
                   const struct weir_record *record);
/* Adds to the summary. */
WEIR_PRINTF(2) void weir_say(struct weir_verdict *verdict, const char *format, ...);
/* A report stays short: evidence beyond the first dozen pieces is left out. */
WEIR_PRINTF(4)
void weir_cite(struct weir_verdict *verdict, uint32_t rank, struct weir_mark mark,
               const char *format, ...);

static inline struct weir_mark weir_mark_of(const struct weir_record *record)
{
    return (struct weir_mark){record->seq, record->t};
}

static inline const char *weir_lane_name(unsigned lane)
{
    return weir_words_name(&weir_lane_words, lane);
}

static inline const char *weir_plural(int64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

/* Returned by value, to be a printf argument. */
struct weir_phrase {
    char text[256];
};

WEIR_PRINTF(1) struct weir_phrase weir_phrase(const char *format, ...);
/* "credit", "send slot": what a ledger counts. */
const char *weir_unit_of(unsigned ledger);
/* "3 sends", and "a send". */
struct weir_phrase weir_count_of(int64_t count, const char *unit);
struct weir_phrase weir_one_of(const char *unit);
/* "1 credit", "3 send slots": so many of what a ledger counts. */
struct weir_phrase weir_amount(int64_t count, unsigned ledger);
/* "send of 1 MiB to rank 1 (tag 0)", for a parked put, get, entry or unexpected message. */
struct weir_phrase weir_operation_phrase(const struct weir_record *park);
/* "Rank 0 has 12 sends to rank 1 waiting for a credit on the high lane". */
struct weir_phrase weir_queue_phrase(const struct weir_record *park);

/* For a verdict that blames the program. If the blamed ranks' records are not all there, says that
 * the transport may have `lost` something. */
void weir_say_unchecked(struct weir_verdict *verdict, const struct weir_facts *facts,
                        const char *lost);

/* Cites what `rank` still has to do with `peer`, if anything. */
void weir_cite_pending(struct weir_verdict *verdict, const struct weir_facts *facts, uint32_t rank,
                       uint32_t peer);

#endif
