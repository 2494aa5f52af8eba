/* What the responder sends back.
 *
 * Answers leave in PSN order: the data of READs and atomics first, then at most one ACK or NAK,
 * which covers everything before it. A duplicate means that an answer may have been lost, so it is
 * answered again without being executed again. */
#include "nic/model.h"

void weir_model_acknowledge(struct weir_model_qp *qp, uint8_t syndrome, uint32_t psn)
{
    qp->responder.ack_due = true;
    qp->responder.syndrome = syndrome;
    qp->responder.ack_psn = psn & WEIR_MODEL_PSN_MASK;
}

/* The program here hears of it through the receive that the message took, or else by an event. */
void weir_model_reject(struct weir_model_qp *qp, uint8_t syndrome, uint32_t psn, const char *why)
{
    struct weir_model_failure failure = {.why = why, .answers = true};
    bool access = syndrome == WEIR_MODEL_NAK_ACCESS;
    if (!qp->responder.has_receive) {
        failure.raises = true;
        failure.event = access ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR;
    } else if (syndrome == WEIR_MODEL_NAK_INVALID) {
        failure.receive_status = IBV_WC_LOC_LEN_ERR;
    } else {
        failure.receive_status = access ? IBV_WC_LOC_ACCESS_ERR : IBV_WC_LOC_PROT_ERR;
    }
    if (weir_model_is_reliable(qp))
        weir_model_acknowledge(qp, syndrome, psn);
    if (qp->attr.qp_state != IBV_QPS_ERR)
        weir_model_qp_enter_error(qp, failure);
}

static void repeat_fetch(struct weir_model_qp *qp, const struct weir_model_packet *packet)
{
    for (uint32_t i = 0; i < qp->responder.fetches.count; i++) {
        struct weir_model_fetch *fetch = weir_model_fifo_at(&qp->responder.fetches, i);
        uint32_t index = (packet->psn - fetch->psn) & WEIR_MODEL_PSN_MASK;
        if (index < fetch->packets) {
            fetch->first = fetch->next = index;
            return;
        }
    }
    weir_model_note_drop(qp->device, qp, packet,
                         "it repeats a READ or atomic older than the last max_dest_rd_atomic");
}

void weir_model_duplicate_receive(struct weir_model_qp *qp, const struct weir_model_packet *packet)
{
    weir_model_note_packet(qp, WEIR_MODEL_NOTE_DUPLICATE, packet);
    if (weir_model_opcode_traits(packet->opcode) & WEIR_MODEL_FETCHES)
        repeat_fetch(qp, packet);
    else if (!qp->responder.ack_due)
        weir_model_acknowledge(qp, WEIR_MODEL_ACK, qp->responder.expected_psn - 1);
}

static struct weir_model_fetch *fetch_due(const struct weir_model_qp *qp)
{
    for (uint32_t i = 0; i < qp->responder.fetches.count; i++) {
        struct weir_model_fetch *fetch = weir_model_fifo_at(&qp->responder.fetches, i);
        if (fetch->next < fetch->packets)
            return fetch;
    }
    return NULL;
}

bool weir_model_reply_ready(const struct weir_model_qp *qp)
{
    return (qp->responder.ack_due && qp->device->late.qp != qp) || fetch_due(qp);
}

bool weir_model_reply_is_bare(const struct weir_model_qp *qp)
{
    return weir_model_reply_ready(qp) && !fetch_due(qp);
}

/* False if the region has gone since the request came, in which case an ACK or NAK is due instead.
 */
static bool build_read_response(struct weir_model_qp *qp, struct weir_model_fetch *fetch,
                                struct weir_model_packet *packet)
{
    static const uint8_t opcodes[2][2] = {
        {WEIR_MODEL_READ_RESPONSE_MIDDLE, WEIR_MODEL_READ_RESPONSE_LAST},
        {WEIR_MODEL_READ_RESPONSE_FIRST, WEIR_MODEL_READ_RESPONSE_ONLY},
    };
    uint32_t offset = fetch->next * weir_model_mtu(qp);
    struct ibv_sge source = {fetch->address, fetch->length, fetch->rkey};
    struct weir_error why;
    packet->opcode = opcodes[fetch->next == fetch->first][fetch->next + 1 == fetch->packets];
    packet->length = WEIR_MIN(fetch->length - offset, weir_model_mtu(qp));
    if (weir_model_gather(qp->device, qp->config.pd, &source, offset, packet, &why))
        return true;
    packet->length = 0;
    if (fetch->answered) {
        /* A late duplicate can outlive its region through no fault of either program. */
        fetch->next = fetch->packets;
        if (!qp->responder.ack_due)
            weir_model_acknowledge(qp, WEIR_MODEL_ACK, fetch->psn - 1);
        return false;
    }
    qp->responder.fetches.count = 0;
    weir_error_prefix(&why, "answering a READ: ");
    weir_model_reject(qp, WEIR_MODEL_NAK_ACCESS, packet->psn, why.message);
    return false;
}

static bool build_data(struct weir_model_qp *qp, struct weir_model_fetch *fetch,
                       struct weir_model_packet *packet)
{
    packet->psn = (fetch->psn + fetch->next) & WEIR_MODEL_PSN_MASK;
    packet->syndrome = WEIR_MODEL_ACK;
    if (fetch->atomic) {
        packet->opcode = WEIR_MODEL_ATOMIC_ACKNOWLEDGE;
        packet->swap_add = fetch->address;
    } else if (!build_read_response(qp, fetch, packet)) {
        return false;
    }
    if (++fetch->next == fetch->packets)
        fetch->answered = true;
    return true;
}

void weir_model_reply_build(struct weir_model_qp *qp, struct weir_model_packet *packet)
{
    struct weir_model_fetch *fetch = fetch_due(qp);
    if (fetch && build_data(qp, fetch, packet))
        return;
    packet->opcode = WEIR_MODEL_ACKNOWLEDGE;
    packet->syndrome = qp->responder.syndrome;
    packet->psn = qp->responder.ack_psn;
    qp->responder.ack_due = false;
}
