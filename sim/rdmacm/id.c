/* Ids: making, moving and destroying them, and their options. */
#include <stdlib.h>
#include <string.h>

#include "rdmacm/cm.h"

enum {
    MAX_ACK_TIMEOUT = 31
};

struct weir_cm_id *weir_cm_id_create(struct rdma_event_channel *channel, enum rdma_port_space ps)
{
    struct weir_cm_id *id = calloc(1, sizeof *id);
    if (!id)
        return NULL;
    id->id.channel = channel;
    id->id.ps = ps;
    id->id.qp_type = weir_cm_is_datagram(id) ? IBV_QPT_UD : IBV_QPT_RC;
    id->number = ++weir_cm.last_number;
    id->ack_timeout = WEIR_CM_PACKET_LIFE + 1;
    /* Any PSN will do, so long as a program cannot get away with assuming 0. */
    id->own.psn = id->number * UINT32_C(0x9e3779) & WEIR_MODEL_PSN_MASK;
    weir_list_append(&weir_cm.ids, &id->link);
    return id;
}

void weir_cm_id_hang_up(struct weir_cm_id *id)
{
    if (id->state != WEIR_ID_CLOSED)
        weir_cm_send(id, (struct weir_cm_message){WEIR_MAIL_GONE});
    weir_cm_port_release(id);
    weir_cm_alarm_cancel(id);
    id->state = WEIR_ID_CLOSED;
    id->line = NULL;
}

static void id_free(struct weir_cm_id *id)
{
    weir_list_remove(&weir_cm.ids, &id->link);
    free(id);
}

/* A listener takes with it the requests that the program has not been handed. */
void weir_cm_id_destroy(struct weir_cm_id *id)
{
    struct rdma_event_channel *channel = id->id.channel;
    weir_cm_id_hang_up(id);
    weir_cm_events_move(id, NULL);
    WEIR_LIST_EACH (request, &weir_cm.ids, struct weir_cm_id, link)
        if (request->listener == id) {
            weir_cm_id_hang_up(request);
            id_free(request);
        }
    weir_cm_event_release(id);
    if (!id->inherited)
        weir_cm_await_acknowledgements(id);
    if (id->synchronous && channel)
        weir_cm_channel_destroy(channel);
    id_free(id);
}

static int create(struct rdma_event_channel *channel, struct rdma_cm_id **made, void *context,
                  enum rdma_port_space ps)
{
    if (ps == RDMA_PS_IB || ps == RDMA_PS_IPOIB)
        return WEIR_CM_REFUSE(EOPNOTSUPP, "only RDMA_PS_TCP and RDMA_PS_UDP are supported");
    if (ps != RDMA_PS_TCP && ps != RDMA_PS_UDP)
        return WEIR_CM_REFUSE(EINVAL, "%#x is no port space", ps);
    struct weir_cm_id *id = weir_cm_mail_open() ? NULL : weir_cm_id_create(channel, ps);
    if (!id)
        return -1;
    if (!channel && !(id->id.channel = weir_cm_channel_create())) {
        id_free(id);
        return -1;
    }
    id->synchronous = !channel;
    id->id.context = context;
    *made = &id->id;
    return 0;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
                   enum rdma_port_space ps)
{
    weir_cm_enter(__func__);
    return weir_cm_leave(create(channel, id, context, ps));
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
    weir_cm_enter(__func__);
    weir_cm_id_destroy(weir_cm_id_of(id));
    return weir_cm_leave(0);
}

int weir_cm_id_migrate(struct weir_cm_id *id, struct rdma_event_channel *channel)
{
    struct rdma_event_channel *from = id->id.channel;
    if (id->synchronous && !channel)
        return WEIR_CM_REFUSE(EINVAL, "the id is synchronous already");
    if (channel && channel == from)
        return 0;
    struct rdma_event_channel *to = channel ? channel : weir_cm_channel_create();
    if (!to)
        return -1;
    weir_cm_events_move(id, to);
    id->id.channel = to;
    if (id->synchronous) {
        weir_cm_event_release(id);
        weir_cm_channel_destroy(from);
    }
    id->synchronous = !channel;
    weir_cm_await_acknowledgements(id);
    return 0;
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
    weir_cm_enter(__func__);
    return weir_cm_leave(weir_cm_id_migrate(weir_cm_id_of(id), channel));
}

static int set_option(struct weir_cm_id *id, int name, const void *value, size_t bytes)
{
    bool is_flag = name == RDMA_OPTION_ID_REUSEADDR || name == RDMA_OPTION_ID_AFONLY;
    size_t wanted = is_flag ? sizeof(int) : sizeof(uint8_t);
    if (!is_flag && name != RDMA_OPTION_ID_TOS && name != RDMA_OPTION_ID_ACK_TIMEOUT)
        return WEIR_CM_REFUSE(ENOSYS, "an id has no option %d", name);
    if (!value || bytes != wanted)
        return WEIR_CM_REFUSE(EINVAL, "option %d takes %s", name, is_flag ? "an int" : "a uint8_t");
    int number = is_flag ? *(const int *)value : *(const uint8_t *)value;
    if (name == RDMA_OPTION_ID_TOS) {
        id->tos = number;
    } else if (name == RDMA_OPTION_ID_ACK_TIMEOUT) {
        if (weir_cm_is_datagram(id) || number > MAX_ACK_TIMEOUT)
            return WEIR_CM_REFUSE(EINVAL, "the timeout is a code from 0 to 31, for RC only");
        id->ack_timeout = number;
    } else if (id->state > WEIR_ID_BOUND) {
        return weir_cm_refuse_state(id, "set this option before it listens or resolves");
    } else if (name == RDMA_OPTION_ID_REUSEADDR) {
        id->reuse_address = number;
    } else {
        id->af_only = number;
        id->af_only_set = true;
    }
    return 0;
}

int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
    weir_cm_enter(__func__);
    if (level != RDMA_OPTION_ID)
        return weir_cm_leave(WEIR_CM_REFUSE(EOPNOTSUPP, "only RDMA_OPTION_ID is supported"));
    return weir_cm_leave(set_option(weir_cm_id_of(id), optname, optval, optlen));
}

/* Vendors' options mean nothing to the device, but the handshake carries them. */
int rdma_set_local_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
    weir_cm_enter(__func__);
    if (!id || id->qp || !ece || !ece->vendor_id || ece->comp_mask)
        return weir_cm_leave(WEIR_CM_REFUSE(EINVAL, "it takes an id without a QP, and a vendor"));
    weir_cm_id_of(id)->own.ece = *ece;
    return weir_cm_leave(0);
}

int rdma_get_remote_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
    weir_cm_enter(__func__);
    if (!id || id->qp || !ece)
        return weir_cm_leave(WEIR_CM_REFUSE(EINVAL, "it takes an id without a QP"));
    *ece = weir_cm_id_of(id)->peer.ece;
    return weir_cm_leave(0);
}
