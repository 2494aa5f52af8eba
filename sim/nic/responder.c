/* The responder: executing the peer's requests, exactly once and in order.
 *
 * It takes only the PSN that it expects. An earlier one has been done already, and a later one
 * means that something was lost. It buffers nothing, so a message that finds no receive is sent
 * away with an RNR NAK, and the expected PSN stays where it is.
 *
 * UC cannot ask for anything again. It gives up on a message that has a gap or that it cannot
 * execute, tells nobody, and starts afresh at the next first packet. */
#include <inttypes.h>

#include "nic/model.h"

/* Each step gives a verdict: ACCEPT, or the syndrome of a NAK, explained in `why` if it is fatal.
 */
enum {
    ACCEPT = WEIR_MODEL_ACK,
    KINDS = WEIR_MODEL_IS_SEND | WEIR_MODEL_IS_WRITE | WEIR_MODEL_FETCHES
};
#define INVALID(why, ...) \
    (weir_error_set(why, WEIR_ERR_PROTOCOL, __VA_ARGS__), WEIR_MODEL_NAK_INVALID)

static unsigned right_for(unsigned traits)
{
    if (traits & WEIR_MODEL_IS_ATOMIC)
        return IBV_ACCESS_REMOTE_ATOMIC;
    if (traits & WEIR_MODEL_IS_READ)
        return IBV_ACCESS_REMOTE_READ;
    return traits & WEIR_MODEL_IS_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0;
}

static uint8_t check_packet(const struct weir_model_qp *qp, const struct weir_model_packet *packet,
                            unsigned traits, struct weir_error *why)
{
    uint32_t mtu = weir_model_mtu(qp);
    if (qp->responder.kind != (traits & WEIR_MODEL_IS_FIRST ? 0 : traits & KINDS))
        return INVALID(why, "it does not follow from the packet before");
    if (traits & WEIR_MODEL_IS_LAST ? packet->length > mtu : packet->length != mtu)
        return INVALID(why, "it carries %u bytes, and the path MTU here is %u", packet->length,
                       mtu);
    if (right_for(traits) & ~qp->attr.qp_access_flags)
        return INVALID(why, "qp_access_flags is %#x, and lacks %s", qp->attr.qp_access_flags,
                       weir_model_right_name(right_for(traits)));
    if (packet->dma_length > WEIR_MODEL_MAX_MESSAGE)
        return INVALID(why, "%u bytes are too many for a message", packet->dma_length);
    return ACCEPT;
}

static uint8_t on_send(struct weir_model_qp *qp, const struct weir_model_packet *packet,
                       struct weir_error *why)
{
    uint32_t offset = qp->responder.offset;
    if (packet->length > qp->receive->length - offset)
        return INVALID(why, "the receive holds %u bytes, and the message has reached %u",
                       qp->receive->length, offset + packet->length);
    uint32_t pd = weir_model_receive_queue_of(qp)->pd;
    if (!weir_model_scatter(qp->device, pd, qp->receive->sge, offset, packet, why))
        return WEIR_MODEL_NAK_OPERATION;
    return ACCEPT;
}

static uint8_t on_write(struct weir_model_qp *qp, const struct weir_model_packet *packet,
                        unsigned traits, struct weir_error *why)
{
    struct weir_model_responder *responder = &qp->responder;
    if (traits & WEIR_MODEL_IS_FIRST) {
        responder->rkey = packet->rkey;
        responder->address = packet->address;
        responder->length = packet->dma_length;
    }
    uint32_t left = responder->length - responder->offset;
    if (traits & WEIR_MODEL_IS_LAST ? packet->length != left : packet->length >= left)
        return INVALID(why, "it carries %u bytes, with %u to go", packet->length, left);
    if (responder->length == 0)
        return ACCEPT; /* No memory is touched, so no key is looked at. */
    struct weir_model_span span = {qp->config.pd, responder->rkey, responder->address,
                                   responder->length, IBV_ACCESS_REMOTE_WRITE};
    const struct weir_model_region *region = weir_model_region_check(qp->device, span, why);
    if (!region)
        return WEIR_MODEL_NAK_ACCESS;
    weir_model_place(qp, region, packet);
    return ACCEPT;
}

/* The oldest fetch is forgotten to make room: a requester within the limit has its answer. */
static struct weir_model_fetch *remember(struct weir_model_qp *qp)
{
    struct weir_model_fifo *fetches = &qp->responder.fetches;
    while (fetches->count >= qp->attr.max_dest_rd_atomic) {
        if (!fetches->count ||
            !((struct weir_model_fetch *)weir_model_fifo_at(fetches, 0))->answered)
            return NULL;
        weir_model_fifo_pop(fetches);
    }
    return weir_model_fifo_push(fetches);
}

/* Other devices may reach these bytes, so an addition goes round until none has come between. */
static uint64_t run_shared_atomic(const struct weir_model_config *config, void *region,
                                  uint64_t offset, const struct weir_model_packet *packet)
{
    bool adds = packet->opcode == WEIR_MODEL_FETCH_ADD;
    for (uint64_t expected = packet->compare;;) {
        uint64_t value = adds ? expected + packet->swap_add : packet->swap_add;
        uint64_t found = config->hooks->compare_swap(config->host, region, offset, expected, value);
        if (!adds || found == expected)
            return found;
        expected = found;
    }
}

static uint64_t run_atomic(const struct weir_model_config *config,
                           const struct weir_model_region *region,
                           const struct weir_model_packet *packet)
{
    uint64_t offset = packet->address - region->iova, found = 0;
    if (config->hooks->compare_swap)
        return run_shared_atomic(config, region->cookie, offset, packet);
    config->hooks->read(config->host, region->cookie, offset, &found, sizeof found);
    bool adds = packet->opcode == WEIR_MODEL_FETCH_ADD;
    uint64_t value = adds ? found + packet->swap_add : packet->swap_add;
    if (adds || found == packet->compare)
        config->hooks->write(config->host, region->cookie, offset, &value, sizeof value);
    return found;
}

/* An atomic runs now. A READ's memory is read as its answers leave, so later requests can show. */
static uint8_t on_fetch(struct weir_model_qp *qp, const struct weir_model_packet *packet,
                        unsigned traits, struct weir_error *why)
{
    bool atomic = traits & WEIR_MODEL_IS_ATOMIC;
    uint32_t length = atomic ? sizeof(uint64_t) : packet->dma_length;
    if (atomic && packet->address % sizeof(uint64_t))
        return INVALID(why, "%#" PRIx64 " is not a multiple of 8", packet->address);
    struct weir_model_span span = {qp->config.pd, packet->rkey, packet->address, length,
                                   right_for(traits)};
    const struct weir_model_region *region = NULL;
    if (length && !(region = weir_model_region_check(qp->device, span, why)))
        return WEIR_MODEL_NAK_ACCESS;
    struct weir_model_fetch *fetch = remember(qp);
    if (!fetch)
        return INVALID(why, "max_dest_rd_atomic is %u, and that many are being answered",
                       qp->attr.max_dest_rd_atomic);
    weir_model_settle(qp->device);
    *fetch = (struct weir_model_fetch){
        .address = atomic ? run_atomic(&qp->device->config, region, packet) : packet->address,
        .rkey = packet->rkey,
        .length = length,
        .psn = packet->psn,
        .packets = weir_model_packets_for(qp, length),
        .atomic = atomic};
    return ACCEPT;
}

static bool needs_receive(unsigned traits)
{
    return traits & (WEIR_MODEL_IS_SEND | WEIR_MODEL_HAS_IMMEDIATE);
}

static uint8_t execute(struct weir_model_qp *qp, const struct weir_model_packet *packet,
                       unsigned traits, struct weir_error *why)
{
    if (needs_receive(traits) && !qp->responder.has_receive && !weir_model_receive_take(qp))
        return WEIR_MODEL_NAK_RNR;
    if (traits & WEIR_MODEL_IS_SEND)
        return on_send(qp, packet, why);
    return traits & WEIR_MODEL_IS_WRITE ? on_write(qp, packet, traits, why)
                                        : on_fetch(qp, packet, traits, why);
}

static void accept_packet(struct weir_model_qp *qp, const struct weir_model_packet *packet,
                          unsigned traits)
{
    struct weir_model_responder *responder = &qp->responder;
    uint32_t packets =
        traits & WEIR_MODEL_IS_READ ? weir_model_packets_for(qp, packet->dma_length) : 1;
    responder->expected_psn = (packet->psn + packets) & WEIR_MODEL_PSN_MASK;
    responder->nak_sent = false;
    responder->kind = traits & KINDS;
    responder->offset += packet->length;
    if (traits & WEIR_MODEL_FETCHES)
        responder->ack_due = false; /* Its answer will acknowledge all before it. */
    else if (packet->ack_request || responder->ack_due)
        weir_model_acknowledge(qp, WEIR_MODEL_ACK, packet->psn);
    if (!(traits & WEIR_MODEL_IS_LAST))
        return;
    if (needs_receive(traits))
        weir_model_receive_deliver(qp, packet, responder->offset);
    responder->kind = responder->offset = 0;
}

static const char *blame(const struct weir_model_qp *qp, const struct weir_model_packet *packet,
                         struct weir_error *why)
{
    weir_error_prefix(why, "%s from %s: ", weir_model_opcode_name(packet->opcode),
                      weir_model_peer_text(qp).text);
    return why->message;
}

static void on_expected(struct weir_model_qp *qp, const struct weir_model_packet *packet)
{
    unsigned traits = weir_model_opcode_traits(packet->opcode);
    struct weir_error why;
    uint8_t verdict = check_packet(qp, packet, traits, &why);
    if (verdict == ACCEPT)
        verdict = execute(qp, packet, traits, &why);
    if (verdict == ACCEPT) {
        accept_packet(qp, packet, traits);
    } else if (verdict == WEIR_MODEL_NAK_RNR) {
        qp->responder.nak_sent = true;
        weir_model_acknowledge(qp, verdict | qp->attr.min_rnr_timer, packet->psn);
        weir_model_observe(
            qp, (struct weir_model_note){.kind = WEIR_MODEL_NOTE_RNR_SENT,
                                         .wait_ns = weir_model_rnr_timer_ns(qp->attr.min_rnr_timer),
                                         .packet = packet});
    } else {
        weir_model_reject(qp, verdict, packet->psn, blame(qp, packet, &why));
    }
}

/* A receive that the message had taken is kept for the next. */
static void abandon_message(struct weir_model_qp *qp)
{
    if (qp->responder.kind)
        weir_model_settle(qp->device);
    qp->responder.kind = qp->responder.offset = 0;
}

static void drop_message(struct weir_model_qp *qp, const struct weir_model_packet *packet,
                         const char *why)
{
    abandon_message(qp);
    weir_model_note_drop(qp->device, qp, packet, why);
}

static void on_unreliable(struct weir_model_qp *qp, const struct weir_model_packet *packet)
{
    unsigned traits = weir_model_opcode_traits(packet->opcode);
    struct weir_error why;
    if (traits & WEIR_MODEL_IS_FIRST) {
        abandon_message(qp);
    } else if (!qp->responder.kind || packet->psn != qp->responder.expected_psn) {
        drop_message(qp, packet, "an earlier packet of its message was lost");
        return;
    }
    if (check_packet(qp, packet, traits, &why) != ACCEPT) {
        drop_message(qp, packet, blame(qp, packet, &why));
        return;
    }
    uint8_t verdict = execute(qp, packet, traits, &why);
    if (verdict == ACCEPT)
        accept_packet(qp, packet, traits);
    else if (verdict == WEIR_MODEL_NAK_RNR)
        drop_message(qp, packet, "no receive is posted, and UC does not try again");
    else if (traits &
             WEIR_MODEL_IS_SEND) /* The receive is at fault, which is this side's affair. */
        weir_model_reject(qp, verdict, packet->psn, blame(qp, packet, &why));
    else
        drop_message(qp, packet, blame(qp, packet, &why));
}

void weir_model_request_receive(struct weir_model_qp *qp, const struct weir_model_packet *packet)
{
    struct weir_model_responder *responder = &qp->responder;
    int32_t ahead = weir_model_psn_distance(responder->expected_psn, packet->psn);
    if (qp->attr.qp_state == IBV_QPS_RTR && !responder->established) {
        responder->established = true;
        weir_model_raise(qp->device, IBV_EVENT_COMM_EST, qp->config.cookie,
                         "the first packet has arrived, and the QP is still in RTR");
    }
    if (!weir_model_is_reliable(qp)) {
        on_unreliable(qp, packet);
    } else if (ahead == 0) {
        on_expected(qp, packet);
    } else if (ahead < 0) {
        weir_model_duplicate_receive(qp, packet);
    } else if (responder->nak_sent) {
        weir_model_note_drop(qp->device, qp, packet, "an earlier packet must be sent again first");
    } else {
        responder->nak_sent = true;
        weir_model_acknowledge(qp, WEIR_MODEL_NAK_SEQUENCE, responder->expected_psn);
        weir_model_note_packet(qp, WEIR_MODEL_NOTE_SEQUENCE_SENT, packet);
    }
}
