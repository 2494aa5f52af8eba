/* Why credits do not come home. The reasoning is the same whoever issued them, so it is done on a
 * description that both Weir's lanes and a program's declared credits can fill in. */
#ifndef WEIR_DOCTOR_CREDITS_H
#define WEIR_DOCTOR_CREDITS_H

#include "doctor/prose.h"

/* One currency's round trip, from the rank that spends it to the rank that returns it. */
struct weir_circuit {
    const char *unit;
    uint32_t sender, receiver;
    struct weir_balance balance, held, owed;
    int64_t in_flight;     /* Either way. */
    bool receiver_is_away; /* It has stopped polling. */
};

/* What the receiver last said about sending no credit message. */
struct weir_excuse_given {
    const struct weir_record *record; /* NULL if it has said nothing. */
    const char *unit;                 /* Of the ledger that it lacks, if it lacks one. */
    struct weir_balance lacked;
};

/* Cites where they all are. */
void weir_cite_circuit(struct weir_verdict *verdict, const struct weir_circuit *circuit);
/* For a sender that has none left, with none in flight. Cites the reason and gives the cause, which
 * is the receiver's doing. For `unsignalled`, the caller is to cite the posts. */
enum weir_cause weir_explain_circuit(struct weir_verdict *verdict,
                                     const struct weir_circuit *circuit,
                                     const struct weir_excuse_given *excuse);

/* Opens a verdict about a parked queue. If it now has what it lacks, says that and gives true. */
bool weir_explain_park(struct weir_verdict *verdict, const struct weir_record *park,
                       const char *phrase, const struct weir_balance *lacked, const char *unit);
/* `where` is "on the high lane", or the like. */
void weir_cite_unsignalled(struct weir_verdict *verdict, uint32_t rank, struct weir_mark last_post,
                           uint32_t count, const char *where);
void weir_say_loss(struct weir_verdict *verdict, uint32_t rank, int64_t missing, const char *unit,
                   const char *where);
void weir_cite_failed_post(struct weir_verdict *verdict, uint32_t rank, struct weir_mark taken,
                           const char *post, int64_t missing, const char *unit);

#endif
