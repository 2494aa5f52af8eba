/* Each of these looks for one family of causes. If it finds one, it fills in the verdict's cause,
 * ranks, summary and evidence, and gives true; otherwise it leaves the verdict alone. */
#ifndef WEIR_DOCTOR_CAUSES_H
#define WEIR_DOCTOR_CAUSES_H

#include "doctor/credits.h"
#include "doctor/graph.h"

/* leak.c: a ledger that does not sum. */
bool weir_find_leak(const struct weir_facts *facts, struct weir_verdict *verdict);
/* leak.c: for the lane on which `sender` spends the currency. False unless both ends are open. */
bool weir_circuit_of(const struct weir_side *sender, enum weir_currency currency,
                     struct weir_circuit *circuit);
/* failure.c: an error that was reported. This one also sets the verdict's kind. */
bool weir_find_failure(const struct weir_facts *facts, struct weir_verdict *verdict);
/* receives.c: the receiver's side of a failure by RNR. */
void weir_cite_receives(const struct weir_facts *facts, struct weir_verdict *verdict,
                        const struct weir_record *failure);
/* repeats.c: a breach of the protocol that is the receiver's own. This one too sets the kind. */
bool weir_explain_repeat(const struct weir_facts *facts, struct weir_verdict *verdict,
                         const struct weir_record *failure);
/* repeats.c: likewise, a message that is called out of sequence though none is missing. */
bool weir_explain_false_gap(const struct weir_facts *facts, struct weir_verdict *verdict,
                            const struct weir_failure *failure);
/* timeouts.c: whether the peer was away, or heard and did not answer. */
void weir_explain_timeout(const struct weir_facts *facts, struct weir_verdict *verdict,
                          const struct weir_record *timeout);
/* timeouts.c: a close that timed out, since one end never took its next step. */
bool weir_find_missed_close(const struct weir_facts *before, struct weir_verdict *verdict,
                            const struct weir_record *timeout);

/* These four are for a job in which nothing is moving. */
/* blocked.c: something inside the transport waits for what will not come. */
bool weir_find_blockage(const struct weir_facts *facts, struct weir_verdict *verdict);
/* matching.c: the lanes are clear, and the layer above them has left something undone. */
bool weir_find_matching_fault(const struct weir_facts *facts, struct weir_verdict *verdict);
/* waits.c: the transport has nothing left to do, and the ranks wait for one another. */
bool weir_find_application_wait(const struct weir_facts *facts, struct weir_verdict *verdict);
/* blocked.c: they would not, if a refused message could be stored. */
bool weir_find_refusal(const struct weir_facts *facts, struct weir_verdict *verdict);

/* blocked.c: why a queue is parked, as far as ledgers and states tell. */
void weir_explain_queue(const struct weir_facts *facts, struct weir_verdict *verdict,
                        const struct weir_record *park);
/* inboxes.c: the ledger's record, if there is now room for the refused message. */
const struct weir_record *weir_room_for(const struct weir_facts *facts,
                                        const struct weir_record *park);
void weir_explain_lasting_refusal(struct weir_verdict *verdict, const struct weir_record *park,
                                  const struct weir_record *room);
void weir_explain_refusal(const struct weir_facts *facts, struct weir_verdict *verdict,
                          const struct weir_record *park);
/* events.c: an inbox refuses for want of event slots that no event holds. */
bool weir_find_lost_event_slots(const struct weir_facts *facts, struct weir_verdict *verdict);
/* tickets.c: a rank may start no operation, though fewer than max_operations are open. */
bool weir_find_lost_tickets(const struct weir_facts *facts, struct weir_verdict *verdict);
/* arrivals.c: a message that came, and still has its buffer. */
bool weir_find_unhandled(const struct weir_facts *facts, struct weir_verdict *verdict);
/* arrivals.c: an eager message that came, and is nowhere. */
bool weir_find_lost_arrival(const struct weir_facts *facts, struct weir_verdict *verdict);
/* dropped.c: an operation that only a completion can end, and that asked for none. */
bool weir_find_unsignalled_transfer(const struct weir_facts *facts, struct weir_verdict *verdict);
/* dropped.c: an operation that was accepted, and is nowhere. */
bool weir_find_dropped(const struct weir_facts *facts, struct weir_verdict *verdict);
/* matching.c: `rank` is dropping the puts and gets of `sender`, or of anyone if that is -1. */
bool weir_is_refusing(const struct weir_facts *facts, uint32_t rank, int32_t sender);
/* waits.c: a put, get or receive that its rank is waiting for. */
bool weir_is_awaited(const struct weir_facts *facts, const struct weir_record *park);
/* arrows.c: fills in the graph's waits and activities. */
void weir_list_waits(const struct weir_facts *facts, struct weir_wait_graph *graph);

/* motion.c: what is under way, and so could still change things. */
struct weir_motion {
    enum {
        WEIR_STILL,
        WEIR_MOTION_RANK,       /* `rank` is busy, computing, or polling for a while. */
        WEIR_MOTION_MESSAGE,    /* Something from `peer` has not reached `rank`. */
        WEIR_MOTION_COMPLETION, /* `rank` has a completion due for a post to `peer`. */
        WEIR_MOTION_HANDSHAKE,  /* `rank` is connecting to `peer`, or closing. */
        WEIR_MOTION_TIMER,      /* `rank` will try something again. */
    } what;
    uint32_t rank, peer;
    uint8_t lane;
    uint32_t witness; /* The rank whose record `since` is. */
    struct weir_mark since;
};

/* Of all that is under way, the most recent: if even that is old, the job is not getting anywhere.
 */
struct weir_motion weir_find_motion(const struct weir_facts *facts);
void weir_cite_motion(struct weir_verdict *verdict, const struct weir_facts *facts,
                      const struct weir_motion *motion);
typedef bool weir_motion_visitor(const struct weir_facts *facts, const struct weir_motion *motion,
                                 void *user);
/* Calls `visit` for each thing under way, until it gives true. */
bool weir_visit_motions(const struct weir_facts *facts, weir_motion_visitor *visit, void *user);

/* standstill.c: a message that cannot land, since no receive is posted for it. Sets the kind too.
 */
bool weir_find_dry_queue(const struct weir_facts *facts, struct weir_verdict *verdict);
/* That, a rank with work waiting that does not poll, a handshake or a retry with no timer, or a
 * lost message. */
bool weir_find_standstill(const struct weir_facts *facts, struct weir_verdict *verdict);

#endif
