/* Before the handshake: binding, listening, and finding the peer's address and the route to it.
 *
 * There is nothing to look up, but each answer still comes as an event, and the id learns it only
 * when the program takes that event. A program that does not wait fails here as it might anywhere.
 */
#include <string.h>

#include "rdmacm/cm.h"

static int check_family(const struct sockaddr *address)
{
    if (!address)
        return WEIR_CM_REFUSE(EINVAL, "the address is NULL");
    if (address->sa_family == AF_IB)
        return WEIR_CM_REFUSE(EOPNOTSUPP, "AF_IB addresses are not supported");
    if (!weir_cm_address_bytes(address))
        return WEIR_CM_REFUSE(EINVAL, "address family %u is neither IPv4 nor IPv6",
                              address->sa_family);
    return 0;
}

/* A wildcard belongs to no device. */
static int bind_to(struct weir_cm_id *id, const struct sockaddr *address)
{
    if (check_family(address))
        return -1;
    if (id->state != WEIR_ID_IDLE)
        return weir_cm_refuse_state(id, "it can be bound only once");
    bool any = weir_cm_address_is_any(address);
    if (!any && !weir_cm_address_is_local(address))
        return WEIR_CM_REFUSE(EADDRNOTAVAIL, "%s is not an address of this host",
                              weir_cm_address_text(address).text);
    memmove(&id->id.route.addr.src_storage, address, weir_cm_address_bytes(address));
    if (weir_cm_port_take(id) || (!any && weir_cm_attach(id))) {
        weir_cm_port_release(id);
        id->id.route.addr.src_storage = (struct sockaddr_storage){0};
        return -1;
    }
    id->state = WEIR_ID_BOUND;
    return 0;
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
    weir_cm_enter(__func__);
    return weir_cm_leave(bind_to(weir_cm_id_of(id), addr));
}

static int start_listening(struct weir_cm_id *id)
{
    if (id->state == WEIR_ID_IDLE && bind_to(id, &(union weir_cm_address){.v4 = {AF_INET}}.any))
        return -1;
    if (id->state != WEIR_ID_BOUND)
        return weir_cm_refuse_state(id, "only an id that is new or just bound can listen");
    if (weir_cm_port_listen(id))
        return -1;
    id->state = WEIR_ID_LISTENING;
    weir_cm_record_call(id, "rdma_listen");
    return 0;
}

/* A request beyond the backlog would be sent again until it fitted, so here it just waits. */
int rdma_listen(struct rdma_cm_id *id, WEIR_UNUSED int backlog)
{
    weir_cm_enter(__func__);
    return weir_cm_leave(start_listening(weir_cm_id_of(id)));
}

/* A wildcard destination means this host, and a wildcard source becomes the destination's host. */
static void choose_addresses(struct rdma_addr *ends, const struct sockaddr *destination)
{
    socklen_t bytes = weir_cm_address_bytes(destination);
    memmove(&ends->dst_storage, destination, bytes);
    if (weir_cm_address_is_any(destination) && destination->sa_family == AF_INET)
        ends->dst_sin.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    else if (weir_cm_address_is_any(destination))
        ends->dst_sin6.sin6_addr = in6addr_loopback;
    if (weir_cm_address_is_any(&ends->src_addr) && weir_cm_address_is_local(&ends->dst_addr)) {
        uint16_t port = weir_cm_address_port(&ends->src_addr);
        memcpy(&ends->src_storage, &ends->dst_storage, bytes);
        weir_cm_address_set_port(&ends->src_addr, port);
    }
}

static bool is_multicast(const struct sockaddr *address)
{
    struct in6_addr host = weir_cm_address_host(address);
    return address->sa_family == AF_INET ? IN_MULTICAST(ntohl(host.s6_addr32[0]))
                                         : IN6_IS_ADDR_MULTICAST(&host);
}

static int resolve_address(struct weir_cm_id *id, const struct sockaddr *source,
                           const struct sockaddr *destination)
{
    struct rdma_addr *ends = &id->id.route.addr;
    if (check_family(destination))
        return -1;
    if (is_multicast(destination))
        return WEIR_CM_REFUSE(EOPNOTSUPP, "multicast is not supported");
    union weir_cm_address any = {.v6 = {destination->sa_family}};
    if (id->state == WEIR_ID_IDLE && bind_to(id, source && source->sa_family ? source : &any.any))
        return -1;
    if (id->state != WEIR_ID_BOUND)
        return weir_cm_refuse_state(id, "only an id that is new or just bound can resolve");
    if (ends->src_addr.sa_family != destination->sa_family)
        return WEIR_CM_REFUSE(EINVAL, "the source and the destination are of different families");
    choose_addresses(ends, destination);
    if (weir_cm_port_take(id)) /* Again, now that its source is no wildcard. */
        return -1;
    if (weir_cm_address_is_local(&ends->dst_addr)) {
        id->state = WEIR_ID_RESOLVING;
        weir_cm_event_queue(id, RDMA_CM_EVENT_ADDR_RESOLVED, 0, NULL, NULL);
    } else {
        weir_cm_event_queue(id, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT, NULL,
                            "only this host's addresses are on the fabric");
    }
    return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
                      WEIR_UNUSED int timeout_ms)
{
    weir_cm_enter(__func__);
    struct weir_cm_id *own = weir_cm_id_of(id);
    return weir_cm_complete(own, resolve_address(own, src_addr, dst_addr));
}

int rdma_resolve_route(struct rdma_cm_id *id, WEIR_UNUSED int timeout_ms)
{
    weir_cm_enter(__func__);
    struct weir_cm_id *own = weir_cm_id_of(id);
    if (own->state != WEIR_ID_ADDRESSED)
        return weir_cm_leave(
            weir_cm_refuse_state(own, "this call follows RDMA_CM_EVENT_ADDR_RESOLVED"));
    own->state = WEIR_ID_RESOLVING;
    weir_cm_event_queue(own, RDMA_CM_EVENT_ROUTE_RESOLVED, 0, NULL, NULL);
    return weir_cm_complete(own, 0);
}

void weir_cm_route_fill(struct weir_cm_id *id)
{
    enum {
        EXACTLY = 2,
        HOP_LIMIT = 64
    };
    const struct weir_port_facts *port = weir_port_facts();
    uint16_t lid = port->roce ? 0 : htons(port->lid);
    id->path = (struct ibv_sa_path_rec){.dgid = port->gid,
                                        .sgid = port->gid,
                                        .dlid = lid,
                                        .slid = lid,
                                        .hop_limit = port->roce ? HOP_LIMIT : 0,
                                        .traffic_class = id->tos,
                                        .reversible = 1,
                                        .pkey = 0xffff,
                                        .mtu_selector = EXACTLY,
                                        .mtu = IBV_MTU_4096,
                                        .rate_selector = EXACTLY,
                                        .rate = IBV_RATE_100_GBPS,
                                        .packet_life_time_selector = EXACTLY,
                                        .packet_life_time = WEIR_CM_PACKET_LIFE};
    id->id.route.path_rec = &id->path;
    id->id.route.num_paths = 1;
}

struct ibv_ah_attr weir_cm_route_address(const struct weir_cm_id *id)
{
    const struct ibv_sa_path_rec *path = &id->path;
    return (struct ibv_ah_attr){.grh = {.dgid = path->dgid,
                                        .hop_limit = path->hop_limit,
                                        .traffic_class = path->traffic_class},
                                .dlid = ntohs(path->dlid),
                                .is_global = weir_port_facts()->roce,
                                .port_num = WEIR_MODEL_PORT};
}
