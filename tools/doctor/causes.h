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
/* A message that cannot land, since no receive is posted for it. Sets the kind too. */
bool weir_find_dry_queue(const struct weir_facts *facts, struct weir_verdict *verdict);
/* That, a rank with work waiting that does not poll, a handshake with no timer, or a lost message.
 */
bool weir_find_standstill(const struct weir_facts *facts, struct weir_verdict *verdict);
void weir_cite_motion(struct weir_verdict *verdict, const struct weir_facts *facts,
                      const struct weir_motion *motion);

#endif
