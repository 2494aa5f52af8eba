#include "record/state.h"

#include <assert.h>
#include <string.h>

void weir_state_step(struct weir_state *state, const struct weir_machine *machine,
                     const struct weir_owner *owner, unsigned on)
{
    const struct weir_edge *edge = weir_machine_find(machine, state->is, on);
    assert(edge);
    state->is = edge->to;

    struct weir_record record = weir_record_of(WEIR_KIND_STATE, owner->peer);
    record.state.machine = machine->id;
    record.state.from = edge->from;
    record.state.to = edge->to;
    record.state.on = edge->on;
    record.state.lane = owner->lane;
    record.state.id = owner->id;
    record.state.epoch = owner->epoch;
    weir_record_kept(owner->recorder, &record, &state->keep);
}

void weir_park(struct weir_recorder *recorder, struct weir_parking *parking, int32_t peer,
               const struct weir_park_record *reason)
{
    if (parking->parked && memcmp(&parking->reason, reason, sizeof *reason) == 0)
        return;
    parking->parked = true;
    parking->peer = peer;
    parking->reason = *reason;

    struct weir_record record = weir_record_of(WEIR_KIND_PARK, peer);
    record.park = *reason;
    weir_record_kept(recorder, &record, &parking->keep);
}

void weir_wake(struct weir_recorder *recorder, struct weir_parking *parking)
{
    if (!parking->parked)
        return;
    parking->parked = false;

    struct weir_record record = weir_record_of(WEIR_KIND_WAKE, parking->peer);
    record.park.waiter = parking->reason.waiter;
    record.park.lane = parking->reason.lane;
    record.park.id = parking->reason.id;
    weir_record_kept(recorder, &record, &parking->keep);
}
