/* librdmacm makes and moves its QPs through libibverbs, so we see those anyway. Here we add what
 * was asked of the connection manager, and what it answered. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>

#include "tap/tap.h"

#define REAL(name) WEIR_TAP_REAL_IN("librdmacm.so.1", name, -1)

/* The port is at the same place in IPv4 and IPv6 addresses. */
static struct weir_watch_cm step_of(const char *what, const struct rdma_cm_id *id)
{
    return (struct weir_watch_cm){
        .what = what,
        .id = (uint32_t)((uintptr_t)id / sizeof *id),
        .qp_num = id->qp ? id->qp->qp_num : 0,
        .port = ntohs(id->route.addr.src_sin.sin_port),
        .peer_port = ntohs(id->route.addr.dst_sin.sin_port),
    };
}

/* The step is described before the call: after it, another thread may have freed the id. */
static int called(struct weir_watch_cm *step, int result)
{
    step->status = result ? -errno : 0;
    weir_watch_cm(step);
    return result;
}

WEIR_TAP_EXPORT int rdma_listen(struct rdma_cm_id *id, int backlog)
{
    REAL(rdma_listen);
    struct weir_watch_cm step = step_of(__func__, id);
    return called(&step, real(id, backlog));
}

WEIR_TAP_EXPORT int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    REAL(rdma_connect);
    struct weir_watch_cm step = step_of(__func__, id);
    return called(&step, real(id, conn_param));
}

WEIR_TAP_EXPORT int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    REAL(rdma_accept);
    struct weir_watch_cm step = step_of(__func__, id);
    return called(&step, real(id, conn_param));
}

WEIR_TAP_EXPORT int rdma_reject(struct rdma_cm_id *id, const void *private_data,
                                uint8_t private_data_len)
{
    REAL(rdma_reject);
    struct weir_watch_cm step = step_of(__func__, id);
    return called(&step, real(id, private_data, private_data_len));
}

WEIR_TAP_EXPORT int rdma_disconnect(struct rdma_cm_id *id)
{
    REAL(rdma_disconnect);
    struct weir_watch_cm step = step_of(__func__, id);
    return called(&step, real(id));
}

static const char *name_of(enum rdma_cm_event_type event)
{
    WEIR_TAP_REAL_IN("librdmacm.so.1", rdma_event_str, "");
    return real(event);
}

WEIR_TAP_EXPORT int rdma_get_cm_event(struct rdma_event_channel *channel,
                                      struct rdma_cm_event **event)
{
    REAL(rdma_get_cm_event);
    int fd = channel->fd;
    weir_tap_before_wait(WEIR_VERB_GET_CM_EVENT, fd);
    int result = real(channel, event);
    weir_tap_after_wait(WEIR_VERB_GET_CM_EVENT, fd, result);
    if (result)
        return result;
    struct weir_watch_cm step = step_of(name_of((*event)->event), (*event)->id);
    step.status = (*event)->status;
    step.peer_qp_num = (*event)->id->qp_type == IBV_QPT_RC ? (*event)->param.conn.qp_num : 0;
    weir_watch_cm(&step);
    return 0;
}
