/* Your stream's sizes and features. This file is given: the check uses its own copy. */
#ifndef VARIANT_H
#define VARIANT_H

#define CREDITS 6        /* Receive buffers at the consumer. */
#define WINDOW 4         /* The consumer returns credits when it owes this many. */
#define SEND_SLOTS 4     /* The depth of each send queue. */
#define MOST_FRAGMENTS 5 /* In one record. */

/* Each feature is a promise, which the repaired stream must still keep. */

#ifdef DUPLICATES
/* The producer sometimes submits a record twice. It is delivered once. */
#define DUPLICATES 1
#endif
#ifdef NARROW_GRANTS
/* A credit message has only two bits for its count. */
#define NARROW_GRANTS 1
#endif
#ifdef SYNC
/* stream_send() of a record marked `sync` returns only once that record has been delivered. */
#define SYNC 1
#endif
#ifdef FEW_SIGNALS
/* Completions cost time, so at most three sends in four of the `long` workload are signalled. */
#define FEW_SIGNALS 1
#endif
#ifdef WHOLE_RECORDS
/* A record is begun only when there are credits for all of it, so none is ever left half sent. */
#define WHOLE_RECORDS 1
#endif
#ifdef GATHER
/* A record's fragments are delivered together, in one call. */
#define GATHER 1
#endif
#ifdef SLEEP
/* In the `mixed` workload, an end that has nothing to do sleeps, and does not spin. */
#define SLEEP 1
#endif
#ifdef PATIENT_SENDS
/* A producer whose post is refused sees to its completions before it tries again. */
#define PATIENT_SENDS 1
#endif
#ifdef PATIENT_GRANTS
/* A consumer whose post is refused goes on delivering, and tries again later. */
#define PATIENT_GRANTS 1
#endif

#endif
