/* What a program has declared, in the terms that the doctor reasons in. */
#ifndef WEIR_DOCTOR_VERBS_DECLARED_H
#define WEIR_DOCTOR_VERBS_DECLARED_H

#include "doctor/verbs/causes.h"

/* Declared credits on one connection, with each end's totals. */
struct weir_trip {
    const struct weir_queue_facts *sender, *receiver;
    struct weir_phrase unit;
    struct weir_circuit circuit;
    struct weir_record sending, receiving; /* Flows. */
};

/* NULL unless that queue is a QP. */
const struct weir_queue_facts *weir_declared_qp(const struct weir_verbs_facts *facts, uint32_t rank,
                                                uint64_t id);
struct weir_balance weir_declared_balance(const struct weir_verbs_facts *facts, uint32_t rank,
                                          unsigned ledger, uint64_t id);
/* False if the far end is not in the trace, or has not declared them. */
bool weir_trace_trip(const struct weir_verbs_facts *facts, const struct weir_queue_facts *sender,
                     unsigned ledger, struct weir_trip *trip);
struct weir_phrase weir_declared_park_phrase(const struct weir_verbs_facts *facts,
                                             const struct weir_record *park);

/* leaks.c: leaks that only a parked waiter brings to light. */
bool weir_explain_lost_in_transit(struct weir_verdict *verdict, const struct weir_trip *trip);
bool weir_explain_forgotten_release(struct weir_verdict *verdict, const struct weir_trip *trip);

static inline uint32_t weir_qp_id(const struct weir_queue_facts *qp)
{
    return qp->about->queue.id;
}

static inline int64_t weir_totals_gap(int64_t sent, int64_t came)
{
    return (int32_t)((uint32_t)sent - (uint32_t)came);
}

#endif
