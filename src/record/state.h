/* State has one door: a state changes only by taking an edge of its machine's table, and every edge
 * taken is recorded. Waiting has one too: whatever cannot go on is parked with what it lacks. */
#ifndef WEIR_RECORD_STATE_H
#define WEIR_RECORD_STATE_H

#include "base/machine.h"
#include "record/ledger.h"

/* All zeroes is the machine's first state. */
struct weir_state {
    uint8_t is; /* Read freely. */
    struct weir_keep keep;
};

/* The edge must exist: callers look at the state before they act on a peer's word. */
void weir_state_step(struct weir_state *state, const struct weir_machine *machine,
                     const struct weir_owner *owner, unsigned on);

/* Something that can wait. All zeroes is awake. */
struct weir_parking {
    bool parked;
    int32_t peer;
    struct weir_park_record reason;
    struct weir_keep keep;
};

/* Both record only a change. */
void weir_park(struct weir_recorder *recorder, struct weir_parking *parking, int32_t peer,
               const struct weir_park_record *reason);
void weir_wake(struct weir_recorder *recorder, struct weir_parking *parking);

#endif
