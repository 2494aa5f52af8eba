#include "seam/qp_machine.h"

WEIR_DEFINE_WORDS(weir_qp_state_words, "state", WEIR_QP_STATES);
WEIR_DEFINE_WORDS(weir_qp_trigger_words, "trigger", WEIR_QP_TRIGGERS);

static const struct weir_edge edges[] = {
    {WEIR_QP_RESET, WEIR_QP_ON_PREPARE, WEIR_QP_INIT, "receives may be posted"},
    {WEIR_QP_INIT, WEIR_QP_ON_PEER_ADDRESS, WEIR_QP_RTR, "packets may arrive"},
    {WEIR_QP_RTR, WEIR_QP_ON_ENABLE, WEIR_QP_RTS, "sends may be posted"},
    {WEIR_QP_RTS, WEIR_QP_ON_ERROR, WEIR_QP_ERR, "posted work is flushed"},
    {WEIR_QP_INIT, WEIR_QP_ON_CLOSE, WEIR_QP_RESET, "the attempt was abandoned"},
    {WEIR_QP_RTR, WEIR_QP_ON_CLOSE, WEIR_QP_RESET, "set-up failed half-way"},
    {WEIR_QP_RTS, WEIR_QP_ON_CLOSE, WEIR_QP_RESET, "the connection is over"},
    {WEIR_QP_ERR, WEIR_QP_ON_CLOSE, WEIR_QP_RESET, "the only way out of ERR"},
};

const struct weir_machine weir_qp_machine = {
    WEIR_MACHINE_QP,
    "qp",
    "A queue pair, as the back end drives it. Each lane of a connection has one. Receives are "
    "posted "
    "in INIT, before the peer learns where to send, so its first message always finds a buffer.",
    &weir_qp_state_words,
    &weir_qp_trigger_words,
    edges,
    WEIR_LEN(edges),
};

void weir_qp_life_begin(struct weir_qp_life *life, struct weir_recorder *recorder,
                        const struct weir_qp_plan *plan)
{
    life->owner = (struct weir_owner){recorder, plan->peer, plan->qp, plan->epoch, plan->lane};
    weir_qp_life_step(life, WEIR_QP_ON_PREPARE);
}

void weir_qp_life_step(struct weir_qp_life *life, enum weir_qp_trigger on)
{
    if (weir_machine_find(&weir_qp_machine, life->state.is, on))
        weir_state_step(&life->state, &weir_qp_machine, &life->owner, on);
}

void weir_qp_life_paired(struct weir_qp_life *life, const struct weir_qp_record *pair)
{
    struct weir_record record = weir_record_of(WEIR_KIND_QP, life->owner.peer);
    record.qp.id = life->owner.id;
    record.qp.lane = life->owner.lane;
    record.qp.port = pair->port;
    record.qp.number = pair->number;
    record.qp.psn = pair->psn;
    record.qp.remote_number = pair->remote_number;
    record.qp.remote_psn = pair->remote_psn;
    record.qp.mtu = pair->mtu;
    weir_record(life->owner.recorder, &record);
}
