/* The program's moves in the handshake. What the peer makes of each is in arrive.c.
 *
 * A datagram id has only the first two steps: it asks a listener for a QP number, and is told. */
#include <string.h>

#include "base/units.h"
#include "rdmacm/cm.h"

/* How long a closed connection's packets might linger: there and back. */
#define TIMEWAIT_NS (UINT64_C(4096) << (WEIR_CM_PACKET_LIFE + 1))
#define KNOCK_NS (10 * WEIR_MS)

enum {
    MAX_KNOCKS = 200,
    MAX_RETRIES = 7
};

void weir_cm_send(struct weir_cm_id *id, struct weir_cm_message message)
{
    message.from = id->number;
    message.to = message.to ? message.to : id->peer_number;
    if (id->line)
        weir_cm_line_send(id->line, &message);
}

static int pack_data(struct weir_cm_message *message, const void *data, uint8_t bytes, uint8_t room)
{
    if (data && bytes > room)
        return WEIR_CM_REFUSE(EINVAL, "%u bytes of private data do not fit in this message's %u",
                              bytes, room);
    if (data)
        memcpy(message->data, data, bytes);
    message->data_bytes = room;
    return 0;
}

static int choose_depth(uint8_t *depth, const char *name, uint8_t asked, uint8_t usual,
                        uint8_t most)
{
    if (asked != RDMA_MAX_RESP_RES && asked > most)
        return WEIR_CM_REFUSE(EINVAL, "%s is %u, and the device allows %u", name, asked, most);
    *depth = asked == RDMA_MAX_RESP_RES ? WEIR_MIN(usual, most) : asked;
    return 0;
}

/* Without a figure, the active side asks for all that it can, and the passive side agrees. */
static int pack_terms(const struct weir_cm_id *id, const struct rdma_conn_param *param,
                      uint8_t room, struct weir_cm_message *message)
{
    static const struct rdma_conn_param usual = {.responder_resources = RDMA_MAX_RESP_RES,
                                                 .initiator_depth = RDMA_MAX_INIT_DEPTH,
                                                 .retry_count = MAX_RETRIES,
                                                 .rnr_retry_count = MAX_RETRIES};
    const struct ibv_qp *qp = id->id.qp;
    if (!param && !qp && (id->passive || !weir_cm_is_datagram(id)))
        return WEIR_CM_REFUSE(EINVAL, "the id has no QP, so conn_param must name one");
    param = param ? param : &usual;
    struct weir_cm_terms *terms = &message->terms;
    *terms = id->own;
    terms->qp_num = qp ? qp->qp_num : param->qp_num;
    terms->srq = qp ? qp->srq != NULL : param->srq != 0;
    terms->flow_control = param->flow_control != 0;
    terms->retry_count = id->passive ? 0 : WEIR_MIN(param->retry_count, MAX_RETRIES);
    terms->rnr_retry_count = WEIR_MIN(param->rnr_retry_count, MAX_RETRIES);
    if (pack_data(message, param->private_data, param->private_data_len, room))
        return -1;
    if (weir_cm_is_datagram(id))
        return 0;
    if (choose_depth(&terms->responder_resources, "responder_resources", param->responder_resources,
                     id->passive ? id->peer.initiator_depth : UINT8_MAX,
                     weir_cm.max_responder_resources))
        return -1;
    return choose_depth(&terms->initiator_depth, "initiator_depth", param->initiator_depth,
                        id->passive ? id->peer.responder_resources : UINT8_MAX,
                        weir_cm.max_initiator_depth);
}

/* Programs such as perftest agree over one connection to make another, and rely on the server being
 * quicker to listen than the client is to connect. Real resolution is slow enough for that, and
 * ours is not. So between processes that have already met, a request waits a little for its
 * listener. */
static void knock(struct weir_cm_id *id)
{
    uint32_t agent;
    bool found = weir_cm_port_find(id, &agent, &id->request.to);
    if (found && (id->line = weir_cm_line_to(agent))) {
        weir_cm_send(id, id->request);
    } else if (found && errno != ECONNREFUSED) {
        id->state = WEIR_ID_CLOSED;
        weir_cm_event_queue(id, RDMA_CM_EVENT_CONNECT_ERROR, -errno, NULL,
                            "no socket could be had");
    } else if (++id->knocks < MAX_KNOCKS && weir_cm_has_called_others()) {
        weir_cm_alarm_set(id, KNOCK_NS);
    } else {
        weir_cm_nobody_listens(id);
    }
}

void weir_cm_timewait_begin(struct weir_cm_id *id)
{
    id->state = WEIR_ID_CLOSED;
    weir_cm_alarm_set(id, TIMEWAIT_NS);
}

void weir_cm_time_is_up(struct weir_cm_id *id)
{
    if (id->state == WEIR_ID_CONNECTING)
        knock(id);
    else
        weir_cm_event_queue(id, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0, NULL, NULL);
}

static int request(struct weir_cm_id *id, const struct rdma_conn_param *param)
{
    struct weir_cm_message message = {WEIR_MAIL_REQUEST, .tos = id->tos};
    uint8_t room = weir_cm_is_datagram(id) ? WEIR_CM_UD_REQUEST_BYTES : WEIR_CM_REQUEST_BYTES;
    if (id->state != WEIR_ID_ROUTED)
        return weir_cm_refuse_state(id, "an id connects once, after RDMA_CM_EVENT_ROUTE_RESOLVED");
    if (pack_terms(id, param, room, &message))
        return -1;
    memcpy(&message.source, &id->id.route.addr.src_storage, sizeof message.source);
    memcpy(&message.destination, &id->id.route.addr.dst_storage, sizeof message.destination);
    id->own = message.terms;
    id->state = WEIR_ID_CONNECTING;
    weir_cm_record_call(id, "rdma_connect");
    id->request = message;
    knock(id);
    return 0;
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    weir_cm_enter(__func__);
    return weir_cm_complete(weir_cm_id_of(id), request(weir_cm_id_of(id), conn_param));
}

/* The QP is ready before the reply leaves, because the peer may send as soon as it has it. */
static int reply(struct weir_cm_id *id, const struct rdma_conn_param *param)
{
    struct weir_cm_message message = {WEIR_MAIL_REPLY};
    bool datagram = weir_cm_is_datagram(id);
    if (id->state != WEIR_ID_REQUESTED)
        return weir_cm_refuse_state(id, "only a request that is still open can be accepted");
    if (pack_terms(id, param, datagram ? WEIR_CM_UD_REPLY_BYTES : WEIR_CM_REPLY_BYTES, &message))
        return -1;
    id->own = message.terms;
    if (!datagram && weir_cm_qp_connect(id))
        return -1;
    id->state = datagram ? WEIR_ID_CLOSED : WEIR_ID_ACCEPTED;
    weir_cm_record_call(id, "rdma_accept");
    weir_cm_send(id, message);
    return 0;
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    weir_cm_enter(__func__);
    struct weir_cm_id *own = weir_cm_id_of(id);
    int result = reply(own, conn_param);
    if (!weir_cm_is_datagram(own))
        return weir_cm_complete(own, result);
    if (!result && own->synchronous)
        weir_cm_event_release(own);
    return weir_cm_leave(result);
}

int weir_cm_reject(struct weir_cm_id *id, const void *data, uint8_t bytes, int status)
{
    bool datagram = weir_cm_is_datagram(id);
    struct weir_cm_message message = {WEIR_MAIL_REJECT,
                                      .status = datagram ? WEIR_CM_UD_REJECTED : status};
    if (id->state != WEIR_ID_REQUESTED && id->state != WEIR_ID_RESPONDED)
        return weir_cm_refuse_state(
            id, "only a request or a response that is still open can be rejected");
    if (pack_data(&message, data, bytes, datagram ? WEIR_CM_UD_REPLY_BYTES : WEIR_CM_REJECT_BYTES))
        return -1;
    id->state = WEIR_ID_CLOSED;
    weir_cm_record_call(id, "rdma_reject");
    weir_cm_send(id, message);
    return 0;
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
    weir_cm_enter(__func__);
    return weir_cm_leave(
        weir_cm_reject(weir_cm_id_of(id), private_data, private_data_len, WEIR_CM_REJECT_CONSUMER));
}

int rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
    weir_cm_enter(__func__);
    return weir_cm_leave(weir_cm_reject(weir_cm_id_of(id), private_data, private_data_len,
                                        WEIR_CM_REJECT_VENDOR_OPTION));
}

int weir_cm_establish(struct weir_cm_id *id)
{
    if (id->state != WEIR_ID_RESPONDED)
        return weir_cm_refuse_state(id, "there is no response to confirm");
    if (weir_cm_qp_connect(id))
        return -1;
    id->state = WEIR_ID_ESTABLISHED;
    weir_cm_record_call(id, "rdma_establish");
    weir_cm_send(id, (struct weir_cm_message){WEIR_MAIL_READY});
    return 0;
}

int rdma_establish(struct rdma_cm_id *id)
{
    weir_cm_enter(__func__);
    if (id->qp)
        return weir_cm_leave(WEIR_CM_REFUSE(EINVAL, "an id with a QP is established for you"));
    return weir_cm_leave(weir_cm_establish(weir_cm_id_of(id)));
}

/* Data has overtaken the handshake's last message, and proves as much. */
int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
    weir_cm_enter(__func__);
    struct weir_cm_id *own = weir_cm_id_of(id);
    if (event == IBV_EVENT_COMM_EST && own->state == WEIR_ID_ESTABLISHED)
        return weir_cm_leave(rdma_seterrno(EISCONN));
    if (event != IBV_EVENT_COMM_EST || own->state != WEIR_ID_ACCEPTED)
        return weir_cm_leave(weir_cm_refuse_state(
            own, "this call passes on IBV_EVENT_COMM_EST, after rdma_accept()"));
    own->state = WEIR_ID_ESTABLISHED;
    weir_cm_event_queue(own, RDMA_CM_EVENT_ESTABLISHED, 0, NULL, NULL);
    return weir_cm_leave(0);
}

/* Both sides must call it: only then is the second QP flushed, and the first side answered. */
static int disconnect(struct weir_cm_id *id)
{
    /* A program that has seen the peer's data must also have seen its handshake end. */
    weir_cm_mail_collect();
    if (id->state < WEIR_ID_CONNECTING || id->inherited)
        return weir_cm_refuse_state(id, "it has no connection in this process");
    if (weir_cm_qp_stop(id))
        return -1;
    weir_cm_record_call(id, "rdma_disconnect");
    if (id->state == WEIR_ID_ESTABLISHED) {
        id->state = WEIR_ID_LEAVING;
        weir_cm_send(id, (struct weir_cm_message){WEIR_MAIL_DISCONNECT});
    } else if (id->state == WEIR_ID_LEFT) {
        weir_cm_send(id, (struct weir_cm_message){WEIR_MAIL_DISCONNECTED});
        weir_cm_timewait_begin(id);
    }
    return 0;
}

int rdma_disconnect(struct rdma_cm_id *id)
{
    weir_cm_enter(__func__);
    struct weir_cm_id *own = weir_cm_id_of(id);
    int result = disconnect(own);
    return weir_cm_is_datagram(own) ? weir_cm_leave(result) : weir_cm_complete(own, result);
}
