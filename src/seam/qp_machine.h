/* The states of a reliable-connection QP. They belong to the back end, which steps this machine as
 * it drives the device; the transport sees only "prepare", "connect" and "ready". */
#ifndef WEIR_SEAM_QP_MACHINE_H
#define WEIR_SEAM_QP_MACHINE_H

#include "record/state.h"
#include "seam/nic.h"

/* clang-format off */
#define WEIR_QP_STATES(X) \
    X(WEIR_QP_RESET, "RESET", "just created or destroyed; nothing may be posted") \
    X(WEIR_QP_INIT, "INIT", "receives may be posted, but packets are dropped") \
    X(WEIR_QP_RTR, "RTR", "ready to receive") \
    X(WEIR_QP_RTS, "RTS", "ready to send") \
    X(WEIR_QP_ERR, "ERR", "all posted work is flushed")

#define WEIR_QP_TRIGGERS(X) \
    X(WEIR_QP_ON_PREPARE, "prepare", "the transport wants a connection") \
    X(WEIR_QP_ON_PEER_ADDRESS, "peer-address", "the handshake has brought the peer's QP number and PSN") \
    X(WEIR_QP_ON_ENABLE, "enable-sends", "the first PSN, timeout and retry counts are set") \
    X(WEIR_QP_ON_ERROR, "error", "a completion or event has reported a failure") \
    X(WEIR_QP_ON_CLOSE, "close", "the transport is done with it")

enum weir_qp_state { WEIR_QP_STATES(WEIR_AS_ENUM) };
enum weir_qp_trigger { WEIR_QP_TRIGGERS(WEIR_AS_ENUM) };
/* clang-format on */

extern const struct weir_machine weir_qp_machine;

/* The trace's view of the QP with one number. Keep it when the number is used again. */
struct weir_qp_life {
    struct weir_owner owner;
    struct weir_state state;
};

/* Takes RESET to INIT. */
void weir_qp_life_begin(struct weir_qp_life *life, struct weir_recorder *recorder,
                        const struct weir_qp_plan *plan);
/* A trigger that has no edge from the present state, such as a second error, is ignored. */
void weir_qp_life_step(struct weir_qp_life *life, enum weir_qp_trigger on);
/* Records the two ends' numbers; the id and lane are filled in here. */
void weir_qp_life_paired(struct weir_qp_life *life, const struct weir_qp_record *pair);

#endif
