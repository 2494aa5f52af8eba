/* The socket-like calls: names become addresses, and an address becomes a synchronous id that is
 * ready to listen or to connect. They are written over the library's other calls. */
#include <limits.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "rdmacm/cm.h"

struct answer {
    struct rdma_addrinfo info;
    union weir_cm_address source, destination;
};

static bool names_this_host(const char *node)
{
    char own[HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof own - 1);
    return !strcasecmp(node, "localhost") || !strcasecmp(node, own);
}

/* No other host is on the fabric, so no name server is asked. Gives 0 or an EAI_ code. */
static int look_up(const char *node, const char *service, const struct rdma_addrinfo *hints,
                   union weir_cm_address *address)
{
    struct addrinfo *found,
        wanted = {.ai_flags = AI_NUMERICHOST | (hints->ai_flags & RAI_PASSIVE ? AI_PASSIVE : 0),
                  .ai_family = hints->ai_family,
                  .ai_socktype = hints->ai_qp_type == IBV_QPT_UD ? SOCK_DGRAM : SOCK_STREAM};
    bool named = node && !(hints->ai_flags & RAI_NUMERICHOST) && names_this_host(node);
    const char *loopback = hints->ai_family == AF_INET6 ? "::1" : "127.0.0.1";
    int code = getaddrinfo(named ? loopback : node, service, &wanted, &found);
    if (code == EAI_NONAME && node)
        weir_cm_explain("\"%s\" is not an address, \"localhost\" or this host's name", node);
    if (code)
        return code;
    memcpy(address, found->ai_addr, weir_cm_address_bytes(found->ai_addr));
    freeaddrinfo(found);
    return 0;
}

static void offer(union weir_cm_address *address, const struct sockaddr *hint, socklen_t hint_bytes,
                  struct sockaddr **pointer, socklen_t *bytes)
{
    if (!address->any.sa_family && hint && hint_bytes)
        memcpy(address, hint, WEIR_MIN(hint_bytes, sizeof *address));
    *bytes = weir_cm_address_bytes(&address->any);
    *pointer = *bytes ? &address->any : NULL;
}

static int answer_for(const char *node, const char *service, struct rdma_addrinfo hints,
                      struct rdma_addrinfo **result)
{
    if (hints.ai_family == AF_IB)
        return WEIR_CM_REFUSE(EOPNOTSUPP, "AF_IB addresses are not supported");
    struct answer *answer = weir_cm_open() ? NULL : calloc(1, sizeof *answer);
    if (!answer)
        return -1;
    if (!hints.ai_qp_type)
        hints.ai_qp_type = hints.ai_port_space == RDMA_PS_UDP ? IBV_QPT_UD : IBV_QPT_RC;
    if (!hints.ai_port_space)
        hints.ai_port_space = hints.ai_qp_type == IBV_QPT_UD ? RDMA_PS_UDP : RDMA_PS_TCP;
    union weir_cm_address *own =
        hints.ai_flags & RAI_PASSIVE ? &answer->source : &answer->destination;
    int code = node || service ? look_up(node, service, &hints, own) : 0;
    if (code) {
        free(answer);
        return code;
    }
    struct rdma_addrinfo *info = *result = &answer->info;
    offer(&answer->source, hints.ai_src_addr, hints.ai_src_len, &info->ai_src_addr,
          &info->ai_src_len);
    offer(&answer->destination, hints.ai_dst_addr, hints.ai_dst_len, &info->ai_dst_addr,
          &info->ai_dst_len);
    info->ai_flags = hints.ai_flags & RAI_PASSIVE;
    info->ai_family = own->any.sa_family ? own->any.sa_family : hints.ai_family;
    info->ai_qp_type = hints.ai_qp_type;
    info->ai_port_space = hints.ai_port_space;
    return 0;
}

int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
                     struct rdma_addrinfo **res)
{
    weir_cm_enter(__func__);
    if (!node && !service && !hints)
        return weir_cm_leave(WEIR_CM_REFUSE(EINVAL, "it needs a node, a service or hints"));
    return weir_cm_leave(
        answer_for(node, service, hints ? *hints : (struct rdma_addrinfo){0}, res));
}

/* There is only ever one answer, in one piece. */
void rdma_freeaddrinfo(struct rdma_addrinfo *res)
{
    free(res);
}

static int prepare_passive(struct rdma_cm_id *id, const struct rdma_addrinfo *info,
                           struct ibv_pd *pd, const struct ibv_qp_init_attr *plan)
{
    if (rdma_bind_addr(id, info->ai_src_addr))
        return -1;
    if (pd)
        id->pd = pd;
    if (plan) {
        weir_cm_id_of(id)->has_qp_plan = true;
        weir_cm_id_of(id)->qp_plan = *plan;
    }
    return 0;
}

static int prepare_active(struct rdma_cm_id *id, const struct rdma_addrinfo *info,
                          struct ibv_pd *pd, struct ibv_qp_init_attr *plan)
{
    if (rdma_resolve_addr(id, info->ai_src_addr, info->ai_dst_addr, 0) || rdma_resolve_route(id, 0))
        return -1;
    return plan ? rdma_create_qp(id, pd, plan) : 0;
}

int rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *res, struct ibv_pd *pd,
                   struct ibv_qp_init_attr *qp_init_attr)
{
    struct rdma_cm_id *made;
    if (rdma_create_id(NULL, &made, NULL, res->ai_port_space))
        return -1;
    if (qp_init_attr)
        qp_init_attr->qp_type = res->ai_qp_type;
    if (res->ai_flags & RAI_PASSIVE ? prepare_passive(made, res, pd, qp_init_attr)
                                    : prepare_active(made, res, pd, qp_init_attr)) {
        int code = errno;
        rdma_destroy_ep(made);
        return rdma_seterrno(code);
    }
    *id = made;
    return 0;
}

void rdma_destroy_ep(struct rdma_cm_id *id)
{
    rdma_destroy_qp(id);
    rdma_destroy_srq(id);
    rdma_destroy_id(id);
}

int rdma_get_request(struct rdma_cm_id *listen, struct rdma_cm_id **id)
{
    struct weir_cm_id *listener = weir_cm_id_of(listen);
    weir_cm_enter(__func__);
    if (!listener->synchronous || listener->state != WEIR_ID_LISTENING)
        return weir_cm_leave(WEIR_CM_REFUSE(EINVAL, "it takes a synchronous id that listens"));
    if (weir_cm_complete(listener, 0))
        return -1;
    struct rdma_cm_id *request = listen->event->id;
    request->event = listen->event;
    listen->event = NULL;
    struct ibv_qp_init_attr plan = listener->qp_plan;
    if (listener->has_qp_plan && rdma_create_qp(request, listen->pd, &plan)) {
        int code = errno;
        rdma_destroy_id(request);
        return rdma_seterrno(code);
    }
    *id = request;
    return 0;
}
