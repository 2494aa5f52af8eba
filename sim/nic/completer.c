/* The completer: what the requester does with answers, and with silence.
 *
 * An answer to one PSN also acknowledges every SEND and WRITE before it. It cannot stand for a READ
 * or an atomic, whose data would be missing, so an answer that skips one shows a loss. Every loss
 * has the same cure, go-back-N: send everything again from the oldest PSN without an answer. */
#include <inttypes.h>

#include "nic/model.h"

enum {
    RNR_RETRY_FOR_EVER = 7,
    RNR_TIMER_MASK = 0x1f
};

static struct weir_model_send *oldest(const struct weir_model_qp *qp)
{
    return weir_model_fifo_at(&qp->requester.sends, 0);
}

static void report(struct weir_model_qp *qp, const struct weir_model_send *send,
                   enum ibv_wc_status status)
{
    struct weir_model_completion completion = {.wc = {.wr_id = send->wr_id, .status = status},
                                               .qp = qp,
                                               .slots = qp->requester.unreported + 1};
    if (status == IBV_WC_SUCCESS) {
        completion.wc.opcode = send->operation->completion;
        completion.wc.byte_len = send->length;
    }
    qp->requester.unreported = 0;
    weir_model_complete(qp->config.send_cq, &completion, weir_model_qp_why(qp));
}

void weir_model_send_retire(struct weir_model_qp *qp, enum ibv_wc_status status)
{
    struct weir_model_requester *requester = &qp->requester;
    const struct weir_model_send *send = oldest(qp);
    if (status != IBV_WC_SUCCESS || send->flags & IBV_SEND_SIGNALED)
        report(qp, send, status);
    else
        requester->unreported++;
    if (requester->cursor > 0) {
        requester->cursor--;
        if (send->operation->traits & WEIR_MODEL_FETCHES)
            requester->fetches--;
    }
    weir_model_fifo_pop(&requester->sends);
}

void weir_model_send_fail(struct weir_model_qp *qp, enum ibv_wc_status status,
                          struct weir_error *why)
{
    const struct weir_model_send *send = oldest(qp);
    if (send->operation->traits & WEIR_MODEL_IS_SEND)
        weir_error_prefix(why, ": ");
    else
        weir_error_prefix(why, " at %#" PRIx64 " with rkey %#x: ", send->address, send->rkey);
    weir_error_prefix(why, "%s of %u bytes", send->operation->name, send->length);
    if (weir_model_is_reliable(qp))
        weir_model_qp_enter_error(
            qp, (struct weir_model_failure){.why = why->message, .send_status = status});
    else
        weir_model_qp_enter_send_error(qp, status, why->message);
}

/* Everything before `psn`, which is within the oldest request or just past it, has been answered.
 */
static void progress(struct weir_model_qp *qp, uint64_t psn)
{
    struct weir_model_requester *requester = &qp->requester;
    requester->unacked_psn = psn;
    requester->next_psn = WEIR_MAX(requester->next_psn, psn);
    requester->retries = requester->rnr_retries = 0;
    requester->recovering = requester->rnr_waiting = false;
    if (psn == oldest(qp)->psn + oldest(qp)->packets)
        weir_model_send_retire(qp, IBV_WC_SUCCESS);
    weir_model_timer_set(qp, requester->cursor ? weir_model_ack_timeout_ns(qp->attr.timeout)
                                               : WEIR_NEVER);
}

/* False if it stopped at a READ or an atomic. */
static bool acknowledge_before(struct weir_model_qp *qp, uint64_t psn)
{
    while (qp->requester.unacked_psn < psn) {
        const struct weir_model_send *send = oldest(qp);
        if (send->operation->traits & WEIR_MODEL_FETCHES)
            return false;
        progress(qp, WEIR_MIN(psn, send->psn + send->packets));
    }
    return true;
}

static void go_back(struct weir_model_qp *qp)
{
    struct weir_model_requester *requester = &qp->requester;
    requester->next_psn = requester->unacked_psn;
    requester->cursor = requester->fetches = 0;
    requester->recovering = true;
    weir_model_timer_set(qp, WEIR_NEVER);
}

static void retry(struct weir_model_qp *qp, const char *cause)
{
    if (qp->requester.retries++ < qp->attr.retry_cnt) {
        go_back(qp);
        return;
    }
    struct weir_error why;
    weir_error_set(
        &why, WEIR_ERR_TIMEOUT, "QP %#x at %s %s, and retry_cnt %u is spent (timeout code %u, %s)",
        qp->attr.dest_qp_num, weir_model_peer_text(qp).text, cause, qp->attr.retry_cnt,
        qp->attr.timeout,
        qp->attr.timeout ? weir_time_text(weir_model_ack_timeout_ns(qp->attr.timeout)).text
                         : "off");
    weir_model_send_fail(qp, IBV_WC_RETRY_EXC_ERR, &why);
}

void weir_model_timer_fire(struct weir_model_qp *qp)
{
    if (qp->requester.rnr_waiting) {
        qp->requester.rnr_waiting = false;
        return;
    }
    const struct weir_model_config *config = &qp->device->config;
    uint64_t wait_ns = weir_model_ack_timeout_ns(qp->attr.timeout);
    if (config->hooks->underway &&
        config->hooks->underway(config->host, qp->attr.dest_qp_num, qp->deadline_ns - wait_ns)) {
        weir_model_timer_set(qp, wait_ns);
        return;
    }
    weir_model_observe(
        qp, (struct weir_model_note){.kind = WEIR_MODEL_NOTE_TIMEOUT,
                                     .psn = qp->requester.unacked_psn & WEIR_MODEL_PSN_MASK,
                                     .wait_ns = wait_ns});
    retry(qp, "does not answer");
}

static void on_gap(struct weir_model_qp *qp, const struct weir_model_packet *packet)
{
    weir_model_note_packet(qp, WEIR_MODEL_NOTE_SEQUENCE_RECEIVED, packet);
    retry(qp, "is out of sequence");
}

static void on_rnr(struct weir_model_qp *qp, const struct weir_model_packet *packet)
{
    uint64_t wait_ns = weir_model_rnr_timer_ns(packet->syndrome & RNR_TIMER_MASK);
    weir_model_observe(qp, (struct weir_model_note){.kind = WEIR_MODEL_NOTE_RNR_RECEIVED,
                                                    .wait_ns = wait_ns,
                                                    .packet = packet});
    if (qp->attr.rnr_retry == RNR_RETRY_FOR_EVER ||
        qp->requester.rnr_retries++ < qp->attr.rnr_retry) {
        go_back(qp);
        qp->requester.rnr_waiting = true;
        weir_model_timer_set(qp, wait_ns);
        return;
    }
    struct weir_error why;
    weir_error_set(
        &why, WEIR_ERR_RNR,
        "QP %#x at %s has no receive posted, and rnr_retry %u is spent (its RNR timer is %s)",
        qp->attr.dest_qp_num, weir_model_peer_text(qp).text, qp->attr.rnr_retry,
        weir_time_text(wait_ns).text);
    weir_model_send_fail(qp, IBV_WC_RNR_RETRY_EXC_ERR, &why);
}

static void fail_because(struct weir_model_qp *qp, enum ibv_wc_status status, const char *reason)
{
    struct weir_error why;
    weir_error_set(&why, WEIR_ERR_DEVICE, "%s", reason);
    weir_model_send_fail(qp, status, &why);
}

/* A NAK is a few bits, so the details are known only to the peer's QP. */
static void on_nak(struct weir_model_qp *qp, const struct weir_model_packet *packet)
{
    if (qp->requester.rnr_waiting)
        weir_model_note_drop(qp->device, qp, packet, "the QP is already waiting to try again");
    else if ((packet->syndrome & ~RNR_TIMER_MASK) == WEIR_MODEL_NAK_RNR)
        on_rnr(qp, packet);
    else if (packet->syndrome == WEIR_MODEL_NAK_SEQUENCE)
        on_gap(qp, packet);
    else if (packet->syndrome == WEIR_MODEL_NAK_ACCESS)
        fail_because(qp, IBV_WC_REM_ACCESS_ERR,
                     "the peer refused the key, its rights or the range");
    else if (packet->syndrome == WEIR_MODEL_NAK_INVALID)
        fail_because(qp, IBV_WC_REM_INV_REQ_ERR,
                     "the peer found it invalid: too long, misaligned, or more than its QP allows");
    else
        fail_because(qp, IBV_WC_REM_OP_ERR,
                     "the peer could not carry it out, as when its receive has a bad key");
}

static void on_data(struct weir_model_qp *qp, struct weir_model_packet packet)
{
    const struct weir_model_send *send = oldest(qp);
    uint32_t offset = (qp->requester.unacked_psn - send->psn) * weir_model_mtu(qp);
    if (packet.opcode == WEIR_MODEL_ATOMIC_ACKNOWLEDGE) {
        packet.payload = (uint8_t *)&packet.swap_add;
        packet.length = sizeof packet.swap_add;
    }
    struct weir_error why;
    if (!(weir_model_opcode_traits(packet.opcode) & send->operation->traits & WEIR_MODEL_FETCHES) ||
        packet.length != WEIR_MIN(send->length - offset, weir_model_mtu(qp)))
        fail_because(qp, IBV_WC_BAD_RESP_ERR,
                     "the answer is of the wrong kind or size; the two path MTUs may differ");
    else if (!weir_model_scatter(qp->device, qp->config.pd, send->sge, offset, &packet, &why))
        weir_model_send_fail(qp, IBV_WC_LOC_PROT_ERR, &why);
    else
        progress(qp, qp->requester.unacked_psn + 1);
}

void weir_model_response_receive(struct weir_model_qp *qp, const struct weir_model_packet *packet)
{
    struct weir_model_requester *requester = &qp->requester;
    int32_t ahead = weir_model_psn_distance(requester->unacked_psn, packet->psn);
    uint64_t psn = requester->unacked_psn + ahead;
    if (ahead < 0 || psn >= requester->fresh_psn) {
        weir_model_note_drop(qp->device, qp, packet, "it answers no request that is waiting");
        return;
    }
    bool has_data = packet->opcode != WEIR_MODEL_ACKNOWLEDGE;
    bool is_ack = !has_data && packet->syndrome <= WEIR_MODEL_ACK;
    if (!acknowledge_before(qp, is_ack ? psn + 1 : psn)) {
        /* Every answer behind the lost one shows the same gap, and one retry covers them all. */
        if (requester->recovering)
            weir_model_note_drop(qp->device, qp, packet, "an earlier answer is missing");
        else
            on_gap(qp, packet);
    } else if (has_data) {
        on_data(qp, *packet);
    } else if (!is_ack) {
        on_nak(qp, packet);
    }
}
