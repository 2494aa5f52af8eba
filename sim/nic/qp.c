/* A queue pair's life: creation, failure, flush and reset.
 *
 * Every way into ERR goes through one function. The request at fault gets the real status, and
 * everything else that was posted, then or later, is flushed in order. Only RESET and destruction
 * discard work without a completion. */
#include <stdlib.h>
#include <string.h>

#include "nic/model.h"

static int check_caps(const struct weir_model_qp_config *config, struct weir_error *error)
{
    const struct {
        const char *name;
        uint32_t asked, limit;
    } caps[] = {
        {"max_send_wr", config->cap.max_send_wr, WEIR_MODEL_MAX_WR},
        {"max_send_sge", config->cap.max_send_sge, WEIR_MODEL_MAX_SGE},
        {"max_inline_data", config->cap.max_inline_data, WEIR_MODEL_MAX_INLINE},
        {"max_recv_wr", config->srq ? 0 : config->cap.max_recv_wr, WEIR_MODEL_MAX_WR},
        {"max_recv_sge", config->srq ? 0 : config->cap.max_recv_sge, WEIR_MODEL_MAX_SGE},
    };
    for (size_t i = 0; i < WEIR_LEN(caps); i++)
        if (caps[i].asked > caps[i].limit)
            return WEIR_MODEL_REFUSE(error, EINVAL, "%s is %u, and the device allows %u",
                                     caps[i].name, caps[i].asked, caps[i].limit);
    return 0;
}

static int check_config(const struct weir_model_device *device,
                        const struct weir_model_qp_config *config, struct weir_error *error)
{
    if (config->type != IBV_QPT_RC && config->type != IBV_QPT_UC && config->type != IBV_QPT_UD)
        return WEIR_MODEL_REFUSE(error, EOPNOTSUPP,
                                 "QP type %d is not modelled, only RC, UC and UD", config->type);
    if (!config->send_cq || !config->recv_cq)
        return WEIR_MODEL_REFUSE(error, EINVAL, "a QP needs a send CQ and a receive CQ");
    if (config->send_cq->device != device || config->recv_cq->device != device ||
        (config->srq && config->srq->device != device))
        return WEIR_MODEL_REFUSE(error, EINVAL, "the QP's CQ or SRQ belongs to another device");
    return check_caps(config, error);
}

static struct weir_model_qp *allocate(struct weir_model_device *device,
                                      const struct weir_model_qp_config *config)
{
    struct weir_model_qp *qp = calloc(1, sizeof *qp);
    if (!qp)
        return NULL;
    const struct ibv_qp_cap *cap = &config->cap;
    size_t list_bytes =
        WEIR_MAX(cap->max_send_sge * sizeof(struct ibv_sge), (cap->max_inline_data + 7) / 8 * 8);
    qp->device = device;
    qp->config = *config;
    qp->requester.sends.item_bytes = sizeof(struct weir_model_send) + list_bytes;
    if (config->type == IBV_QPT_UD)
        qp->requester.sends.item_bytes += (sizeof(struct weir_model_destination) + 7) / 8 * 8;
    qp->responder.fetches.item_bytes = sizeof(struct weir_model_fetch);
    if (config->srq)
        qp->config.cap.max_recv_wr = qp->config.cap.max_recv_sge = 0;
    else
        qp->receives =
            weir_model_receive_queue_make(config->pd, cap->max_recv_wr, cap->max_recv_sge);
    qp->receive = malloc(weir_model_receive_queue_of(qp)->posted.item_bytes);
    if (qp->receive && weir_model_timers_reserve(device, device->qps.count + 1))
        qp->number = weir_model_handle_add(&device->qps, qp, WEIR_MODEL_MAX_QP);
    if (qp->number)
        return qp;
    weir_model_qp_free(qp);
    return NULL;
}

static void count_users(const struct weir_model_qp_config *config, int change)
{
    config->send_cq->users += change;
    config->recv_cq->users += change;
    if (config->srq)
        config->srq->users += change;
}

int weir_model_qp_create(struct weir_model_device *device,
                         const struct weir_model_qp_config *config, struct weir_model_qp **qp,
                         struct weir_error *error)
{
    int code = check_config(device, config, error);
    if (code)
        return code;
    struct weir_model_qp *made = allocate(device, config);
    if (!made)
        return WEIR_MODEL_REFUSE(error, ENOMEM, "no room for another QP");
    count_users(config, +1);
    *qp = made;
    return 0;
}

static void free_work(struct weir_model_qp *qp)
{
    weir_model_fifo_free(&qp->requester.sends);
    weir_model_fifo_free(&qp->responder.fetches);
    weir_model_fifo_free(&qp->receives.posted);
    free(qp->why);
    qp->why = NULL;
}

void weir_model_qp_free(void *object)
{
    struct weir_model_qp *qp = object;
    free_work(qp);
    free(qp->receive);
    free(qp);
}

void weir_model_qp_reset(struct weir_model_qp *qp)
{
    weir_model_settle(qp->device);
    weir_model_timer_set(qp, WEIR_NEVER);
    weir_model_cq_purge(qp->config.send_cq, qp);
    weir_model_cq_purge(qp->config.recv_cq, qp);
    free_work(qp);
    qp->requester = (struct weir_model_requester){.sends = qp->requester.sends};
    qp->responder = (struct weir_model_responder){.fetches = qp->responder.fetches};
    qp->attr = (struct ibv_qp_attr){.qp_state = qp->attr.qp_state};
    qp->completion_lost = false;
    weir_list_exclude(&qp->device->aside, &qp->aside_link);
    weir_model_qp_schedule(qp);
}

void weir_model_qp_destroy(struct weir_model_qp *qp)
{
    weir_model_qp_reset(qp);
    count_users(&qp->config, -1);
    weir_model_handle_remove(&qp->device->qps, qp->number);
    weir_model_qp_free(qp);
}

struct weir_model_qp *weir_model_qp_find(const struct weir_model_device *device, uint32_t number)
{
    return weir_model_handle_find(&device->qps, number);
}

uint32_t weir_model_qp_number(const struct weir_model_qp *qp)
{
    return qp->number;
}

enum ibv_qp_state weir_model_qp_state(const struct weir_model_qp *qp)
{
    return qp->attr.qp_state;
}

const char *weir_model_qp_why(const struct weir_model_qp *qp)
{
    if (qp->attr.qp_state != IBV_QPS_ERR && qp->attr.qp_state != IBV_QPS_SQE)
        return NULL;
    return qp->why ? qp->why : "there was no memory to keep the reason";
}

void weir_model_qp_move(struct weir_model_qp *qp, enum ibv_qp_state to, const char *why)
{
    enum ibv_qp_state from = qp->attr.qp_state;
    qp->attr.qp_state = to;
    if (from != to)
        weir_model_observe(
            qp, (struct weir_model_note){.kind = WEIR_MODEL_NOTE_STATE, .from = from, .why = why});
}

/* An SRQ's receives stay for the other QPs. */
static bool has_receives(const struct weir_model_qp *qp)
{
    return qp->responder.has_receive || qp->receives.posted.count;
}

static void flush_receives(struct weir_model_qp *qp)
{
    while (has_receives(qp)) {
        if (!qp->responder.has_receive)
            weir_model_receive_take(qp);
        weir_model_receive_fail(qp, IBV_WC_WR_FLUSH_ERR);
    }
}

static void flush_sends(struct weir_model_qp *qp)
{
    while (qp->requester.sends.count)
        weir_model_send_retire(qp, IBV_WC_WR_FLUSH_ERR);
}

void weir_model_qp_flush(struct weir_model_qp *qp)
{
    if (qp->attr.qp_state == IBV_QPS_SQE) {
        flush_sends(qp);
        /* The program may go back to RTS, and then carries on from the last PSN sent. */
        qp->requester.post_psn = qp->requester.unacked_psn = qp->requester.next_psn;
        return;
    }
    if (qp->requester.sends.count && has_receives(qp) &&
        weir_model_choose(qp->device, WEIR_MODEL_CHOOSE_FLUSH, 2))
        flush_receives(qp);
    flush_sends(qp);
    flush_receives(qp);
}

static void keep_reason(struct weir_model_qp *qp, const char *why)
{
    free(qp->why);
    qp->why = strdup(why);
}

void weir_model_qp_enter_send_error(struct weir_model_qp *qp, enum ibv_wc_status status,
                                    const char *why)
{
    qp->attr.sq_draining = 0;
    keep_reason(qp, why);
    weir_model_qp_move(qp, IBV_QPS_SQE, why);
    weir_model_send_retire(qp, status);
    weir_model_qp_flush(qp);
}

void weir_model_qp_enter_error(struct weir_model_qp *qp, struct weir_model_failure failure)
{
    weir_model_settle(qp->device);
    weir_model_timer_set(qp, WEIR_NEVER);
    if (!failure.answers) {
        qp->responder.fetches.count = 0;
        qp->responder.ack_due = false;
    }
    qp->attr.sq_draining = 0;
    keep_reason(qp, failure.why);
    weir_model_qp_move(qp, IBV_QPS_ERR, failure.requested ? NULL : failure.why);
    if (failure.raises)
        weir_model_raise(qp->device, failure.event, qp->config.cookie, failure.why);
    if (failure.send_status)
        weir_model_send_retire(qp, failure.send_status);
    if (failure.receive_status)
        weir_model_receive_fail(qp, failure.receive_status);
    weir_model_qp_flush(qp);
    if (qp->config.srq)
        weir_model_raise(qp->device, IBV_EVENT_QP_LAST_WQE_REACHED, qp->config.cookie,
                         "the QP will take no more receives from its SRQ");
}

void weir_model_qp_fail(struct weir_model_qp *qp, const char *why)
{
    if (qp->attr.qp_state == IBV_QPS_RESET || qp->attr.qp_state == IBV_QPS_ERR)
        return;
    weir_model_qp_enter_error(
        qp, (struct weir_model_failure){.why = why, .raises = true, .event = IBV_EVENT_QP_FATAL});
    weir_model_qp_schedule(qp);
}

void weir_model_qp_schedule(struct weir_model_qp *qp)
{
    struct weir_list *ready = &qp->device->ready;
    bool can_send = weir_model_reply_ready(qp) || weir_model_request_ready(qp);
    if (can_send == weir_list_holds(ready, &qp->ready_link))
        return;
    if (can_send)
        weir_list_append(ready, &qp->ready_link);
    else
        weir_list_remove(ready, &qp->ready_link);
}

void weir_model_qp_update(struct weir_model_qp *qp)
{
    if (qp->completion_lost && qp->attr.qp_state != IBV_QPS_ERR) {
        weir_model_qp_fail(qp, "a completion was lost because its CQ has overrun");
        return;
    }
    if (qp->attr.sq_draining && qp->requester.unacked_psn == qp->requester.fresh_psn &&
        !weir_model_request_ready(qp)) {
        qp->attr.sq_draining = 0;
        if (qp->attr.en_sqd_async_notify)
            weir_model_raise(qp->device, IBV_EVENT_SQ_DRAINED, qp->config.cookie,
                             "every request that had started is complete");
    }
    weir_model_qp_schedule(qp);
}
