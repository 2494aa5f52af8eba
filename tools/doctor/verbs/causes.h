/* The causes of a verbs program's trouble. Each weir_find_ function that finds its own fills in the
 * verdict and gives true; otherwise it leaves the verdict alone. The kind is left for the caller to
 * set, unless it is `failed`. */
#ifndef WEIR_DOCTOR_VERBS_CAUSES_H
#define WEIR_DOCTOR_VERBS_CAUSES_H

#include "doctor/credits.h"
#include "doctor/graph.h"
#include "doctor/verbs/counts.h"
#include "record/verbs.h"

typedef bool weir_queue_finder(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                               const struct weir_queue_facts *queue);

/* connection.c */
weir_queue_finder weir_find_misconnection, weir_find_silence, weir_find_departure;
/* Why a QP's requests got no answer before it gave up. */
void weir_explain_silence(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                          const struct weir_queue_facts *qp);
bool weir_explain_mtus(struct weir_verdict *verdict, const struct weir_queue_facts *qp);
void weir_explain_exit(struct weir_verdict *verdict, const struct weir_process_facts *process);

/* queues.c: the first three take a QP, and the others a CQ. */
weir_queue_finder weir_find_starvation, weir_find_loss, weir_find_unsignalled;
weir_queue_finder weir_find_overrun, weir_find_unread_messages, weir_find_unread_sends;
void weir_explain_starvation(struct weir_verdict *verdict, const struct weir_queue_facts *qp);
void weir_explain_overrun(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                          const struct weir_queue_facts *cq);
void weir_cite_unsignalled_posts(struct weir_verdict *verdict, const struct weir_queue_facts *qp);

/* errors.c. An error that only says that the peer has gone is left to weir_find_departure(). */
bool weir_find_error(const struct weir_verbs_facts *facts, struct weir_verdict *verdict);
void weir_cite_error(struct weir_verdict *verdict, const struct weir_queue_facts *queue);

/* refusals.c */
bool weir_find_refused_call(const struct weir_verbs_facts *facts, struct weir_verdict *verdict);
void weir_cite_refusal(struct weir_verdict *verdict, const struct weir_queue_facts *queue);

/* leaks.c, waiters.c and declared.c: what the program has annotated. */
bool weir_find_declared_leak(const struct weir_verbs_facts *facts, struct weir_verdict *verdict);
bool weir_find_declared_blockage(const struct weir_verbs_facts *facts,
                                 struct weir_verdict *verdict);
bool weir_find_declared_wait(const struct weir_verbs_facts *facts, struct weir_verdict *verdict);
/* "credit", from a ledger named "credits". */
struct weir_phrase weir_declared_unit(const struct weir_verbs_facts *facts, unsigned ledger);
/* "a credit", "a message". */
struct weir_phrase weir_declared_lack(const struct weir_verbs_facts *facts,
                                      const struct weir_record *park);
void weir_cite_declared_states(const struct weir_verbs_facts *facts, struct weir_verdict *verdict);

/* undeclared.c: what it has left out. */
/* If the waiter is parked for credits whose far end is not declared, says so and gives true. */
bool weir_say_undeclared(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                         const struct weir_record *park);
void weir_cite_empty_ledgers(const struct weir_verbs_facts *facts, struct weir_verdict *verdict);

/* phrases.c */
/* "QP 0x11", "CQ 2", "SRQ 3". */
struct weir_phrase weir_queue_name(const struct weir_queue_facts *queue);
/* "QP 0x11 to rank 1", or as above if its far end is not known. */
struct weir_phrase weir_way_name(const struct weir_queue_facts *qp);
const char *weir_qp_state_name(const struct weir_queue_facts *qp);
/* Blames the queue's process, and lists the queue if it is a QP. NULL is allowed. */
void weir_blame_queue(struct weir_verdict *verdict, const struct weir_queue_facts *queue);
/* ": why", or nothing. */
struct weir_reason {
    char text[WEIR_EXTRA_BYTES + 3];
};
struct weir_reason weir_reason_of(const struct weir_failure *failure);
/* "is asleep in ibv_get_cq_event", "is polling", "has made no verbs call for 2 s", "has exited". */
struct weir_phrase weir_doing_phrase(const struct weir_verbs_facts *facts,
                                     const struct weir_process_facts *process);
bool weir_process_is_absent(const struct weir_verbs_facts *facts,
                            const struct weir_process_facts *process);

/* examine.c and arrows.c */
struct weir_verdict *weir_verbs_examine(const struct weir_trace *trace);
void weir_verbs_list_waits(const struct weir_verbs_facts *facts, struct weir_wait_graph *graph);

#endif
