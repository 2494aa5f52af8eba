/* The peer's moves in the handshake, and the events that they become.
 *
 * A message changes its id's state as it arrives, on whichever thread collects it. Verbs are called
 * later, by the thread that takes the event, as in the real library: a QP does not reach RTS until
 * the program has asked for the news. */
#include <string.h>

#include "rdmacm/cm.h"

static void refused(struct weir_cm_id *id, const struct weir_cm_message *message, const char *why)
{
    id->state = WEIR_ID_CLOSED;
    weir_cm_event_queue(
        id, weir_cm_is_datagram(id) ? RDMA_CM_EVENT_UNREACHABLE : RDMA_CM_EVENT_REJECTED,
        message->status, message, why);
}

static struct weir_cm_message refusal(const struct weir_cm_id *id, int status, int datagram_status)
{
    bool datagram = weir_cm_is_datagram(id);
    return (struct weir_cm_message){WEIR_MAIL_REJECT, .status = datagram ? datagram_status : status,
                                    .data_bytes =
                                        datagram ? WEIR_CM_UD_REPLY_BYTES : WEIR_CM_REJECT_BYTES};
}

void weir_cm_nobody_listens(struct weir_cm_id *id)
{
    struct weir_cm_message message = refusal(id, WEIR_CM_REJECT_NO_SERVICE, WEIR_CM_UD_NO_SERVICE);
    refused(id, &message, "nobody listens there");
}

static void on_request(struct weir_cm_id *listener, struct weir_cm_line *line,
                       const struct weir_cm_message *message)
{
    struct weir_cm_id *id = listener && listener->state == WEIR_ID_LISTENING
                                ? weir_cm_id_create(listener->id.channel, listener->id.ps)
                                : NULL;
    if (!id) {
        weir_cm_line_send(line,
                          &(struct weir_cm_message){WEIR_MAIL_NO_LISTENER, .to = message->from});
        return;
    }
    id->state = WEIR_ID_REQUESTED;
    id->passive = true;
    id->listener = listener;
    id->line = line;
    id->peer_number = message->from;
    id->peer = message->terms;
    id->own.responder_resources = id->peer.initiator_depth;
    id->own.initiator_depth = id->peer.responder_resources;
    id->tos = message->tos;
    memcpy(&id->id.route.addr.src_storage, &message->destination, sizeof message->destination);
    memcpy(&id->id.route.addr.dst_storage, &message->source, sizeof message->source);
    weir_cm_route_fill(id);
    weir_cm_event_queue(id, RDMA_CM_EVENT_CONNECT_REQUEST, 0, message, NULL);
}

/* The passive side has the last word on READ depths. */
static void on_reply(struct weir_cm_id *id, const struct weir_cm_message *message)
{
    bool datagram = weir_cm_is_datagram(id);
    id->state = datagram ? WEIR_ID_CLOSED : WEIR_ID_RESPONDED;
    id->peer_number = message->from;
    id->peer = message->terms;
    id->own.responder_resources = id->peer.initiator_depth;
    id->own.initiator_depth = id->peer.responder_resources;
    weir_cm_event_queue(id, datagram ? RDMA_CM_EVENT_ESTABLISHED : RDMA_CM_EVENT_CONNECT_RESPONSE,
                        0, message, NULL);
}

static void on_disconnect(struct weir_cm_id *id, const char *why)
{
    if (id->state == WEIR_ID_ESTABLISHED) {
        id->state = WEIR_ID_LEFT;
    } else if (id->state == WEIR_ID_LEAVING) {
        weir_cm_timewait_begin(id);
    } else {
        return;
    }
    weir_cm_event_queue(id, RDMA_CM_EVENT_DISCONNECTED, 0, NULL, why);
}

/* The peer's kernel would have sent whatever ends a connection at this stage. */
static void on_gone(struct weir_cm_id *id, const char *why)
{
    id->line = NULL;
    if (id->state >= WEIR_ID_ESTABLISHED) {
        on_disconnect(id, why);
    } else if (!id->passive || !weir_cm_is_datagram(id)) {
        int status =
            id->state == WEIR_ID_REQUESTED ? WEIR_CM_REJECT_TIMEOUT : WEIR_CM_REJECT_CONSUMER;
        struct weir_cm_message message = refusal(id, status, WEIR_CM_UD_REJECTED);
        refused(id, &message, why);
    }
}

static struct weir_cm_id *addressee(const struct weir_cm_line *line,
                                    const struct weir_cm_message *message)
{
    WEIR_LIST_EACH (id, &weir_cm.ids, struct weir_cm_id, link)
        if (message->to ? id->number == message->to
                        : id->line == line && id->passive && id->peer_number == message->from)
            return id;
    return NULL;
}

void weir_cm_arrive(struct weir_cm_line *line, const struct weir_cm_message *message)
{
    struct weir_cm_id *id = addressee(line, message);
    enum weir_cm_kind kind = message->kind;
    if (kind == WEIR_MAIL_REQUEST) {
        on_request(id, line, message);
    } else if (!id || id->state == WEIR_ID_CLOSED) {
        return;
    } else if (kind == WEIR_MAIL_NO_LISTENER) {
        weir_cm_nobody_listens(id);
    } else if (kind == WEIR_MAIL_REPLY) {
        on_reply(id, message);
    } else if (kind == WEIR_MAIL_REJECT) {
        refused(id, message, "the peer rejected it");
    } else if (kind == WEIR_MAIL_GONE) {
        on_gone(id, "the peer destroyed its id");
    } else if (kind != WEIR_MAIL_READY) {
        on_disconnect(id, NULL);
    } else if (id->state == WEIR_ID_ACCEPTED) {
        id->state = WEIR_ID_ESTABLISHED;
        weir_cm_event_queue(id, RDMA_CM_EVENT_ESTABLISHED, 0, NULL, NULL);
    }
}

void weir_cm_line_lost(const struct weir_cm_line *line)
{
    WEIR_LIST_EACH (id, &weir_cm.ids, struct weir_cm_id, link)
        if (id->line == line)
            on_gone(id, "the peer's process has ended");
}

/* If the new id cannot be set up, the program never hears of it, and the peer is refused. */
static bool hand_over(struct weir_cm_id *id)
{
    const struct weir_cm_id *listener = id->listener;
    id->listener = NULL;
    id->id.context = listener->id.context;
    if (!weir_cm_attach(id) && !(listener->synchronous && weir_cm_id_migrate(id, NULL)))
        return true;
    weir_cm_id_destroy(id);
    return false;
}

static void fail_event(struct rdma_cm_event *event, enum rdma_cm_event_type type)
{
    event->event = type;
    event->status = -errno;
}

/* Only an id without a QP sees the response itself. */
static void confirm(struct weir_cm_id *id, struct rdma_cm_event *event)
{
    if (!weir_cm_establish(id)) {
        event->event = RDMA_CM_EVENT_ESTABLISHED;
        return;
    }
    fail_event(event, RDMA_CM_EVENT_CONNECT_ERROR);
    weir_cm_qp_stop(id);
    weir_cm_reject(id, NULL, 0, WEIR_CM_REJECT_CONSUMER);
}

bool weir_cm_event_prepare(struct rdma_cm_event *event)
{
    struct weir_cm_id *id = weir_cm_id_of(event->id);
    switch (event->event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        id->state = weir_cm_attach(id) ? WEIR_ID_BOUND : WEIR_ID_ADDRESSED;
        if (id->state == WEIR_ID_BOUND)
            fail_event(event, RDMA_CM_EVENT_ADDR_ERROR);
        return true;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        id->state = WEIR_ID_ROUTED;
        weir_cm_route_fill(id);
        return true;
    case RDMA_CM_EVENT_CONNECT_REQUEST:
        return hand_over(id);
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
        /* If the peer has gone meanwhile, the rejection that follows is all there is to tell. */
        if (id->id.qp && id->state != WEIR_ID_RESPONDED)
            return false;
        if (id->id.qp)
            confirm(id, event);
        return true;
    case RDMA_CM_EVENT_REJECTED:
        weir_cm_qp_stop(id);
        return true;
    default:
        return true;
    }
}
