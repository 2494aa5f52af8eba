/* What follows from the facts. A real device shows only posts and polled completions, so most of
 * this is a subtraction between the counts at the two ends of a connection. */
#ifndef WEIR_DOCTOR_VERBS_COUNTS_H
#define WEIR_DOCTOR_VERBS_COUNTS_H

#include "doctor/verbs/facts.h"

/* A verbs program does not say that it is waiting, so only time can tell. */
#define WEIR_QUIET_NS (WEIR_SECOND / 2)
/* Less will do for trouble that began before one of the two ends went. */
#define WEIR_WHILE_NS (WEIR_SECOND / 10)

/* Links the queues, and works out fates and sums. Before the end, every process is alive. */
void weir_verbs_facts_add_up(struct weir_verbs_facts *facts, bool at_end);

/* Posts that hold a send slot: no completion has been polled at or after them. */
int32_t weir_qp_unretired(const struct weir_queue_facts *qp);
/* It has a signalled post whose completion has not been polled. */
bool weir_qp_awaits_completion(const struct weir_queue_facts *qp);
/* It has one that the device, as far as can be told, has not finished. */
bool weir_qp_is_unanswered(const struct weir_queue_facts *qp);
/* Its last post was refused for want of a slot, and it has polled none free since. */
bool weir_qp_was_refused_a_slot(const struct weir_queue_facts *qp);
/* Messages sent to it that it has not polled. */
int32_t weir_qp_unreceived(const struct weir_queue_facts *qp);
/* Of those, the ones that their sender knows were delivered. */
int32_t weir_qp_delivered_unpolled(const struct weir_queue_facts *qp);
/* How many of its messages have no receive to land in. */
int64_t weir_qp_starved(const struct weir_queue_facts *qp);
/* Both ends point at one another, can receive, and agree on PSNs. */
bool weir_qp_is_sound(const struct weir_queue_facts *qp);
/* It gave up because nothing answered. */
bool weir_qp_met_silence(const struct weir_queue_facts *qp);
bool weir_qp_can_receive(const struct weir_queue_facts *qp);
bool weir_psns_agree(const struct weir_queue_facts *from, const struct weir_queue_facts *to);
/* The program has found it empty since it last got anything from it, and since time `t`. */
bool weir_cq_is_drained(const struct weir_queue_facts *cq, uint64_t t);

/* Its troubles are not history: it exists, or was there until its process came to grief. */
bool weir_queue_matters(const struct weir_verbs_facts *facts, const struct weir_queue_facts *queue);
/* Whatever has been wrong with it since `t` is no passing state, nor the result of its peer's
 * going.
 */
bool weir_queue_has_suffered(const struct weir_verbs_facts *facts,
                             const struct weir_queue_facts *queue, uint64_t t);
/* The far end went first. */
bool weir_qp_is_bereft(const struct weir_verbs_facts *facts, const struct weir_queue_facts *qp);

#endif
