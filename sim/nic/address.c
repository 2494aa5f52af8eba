/* Addresses: a LID, a GID, or both.
 *
 * InfiniBand delivers by LID, and adds a global route header (GRH) with two GIDs only on request.
 * RoCE has no LIDs: the GIDs are IP addresses, and the peer's is resolved when the address is
 * given. So a wrong LID shows only as silence, while a wrong RoCE GID fails the call. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "nic/model.h"

static bool is_empty(const uint8_t *gid)
{
    static const union ibv_gid none;
    return !memcmp(gid, none.raw, sizeof none);
}

static bool owns(const struct weir_model_device *device, const uint8_t *gid)
{
    for (size_t i = 0; i < WEIR_MODEL_MAX_GID; i++)
        if (!memcmp(gid, device->config.gids[i].raw, sizeof(union ibv_gid)))
            return !is_empty(gid);
    return false;
}

static struct weir_model_place gid_text(const union ibv_gid *gid)
{
    struct weir_model_place place = {"GID "};
    inet_ntop(AF_INET6, gid->raw, place.text + strlen(place.text), INET6_ADDRSTRLEN);
    return place;
}

struct weir_model_place weir_model_peer_text(const struct weir_model_qp *qp)
{
    if (qp->device->config.roce)
        return gid_text(&qp->attr.ah_attr.grh.dgid);
    struct weir_model_place place;
    snprintf(place.text, sizeof place.text, "LID %u", qp->attr.ah_attr.dlid);
    return place;
}

int weir_model_address_check(const struct weir_model_device *device,
                             const struct ibv_ah_attr *address, struct weir_error *error)
{
    const struct weir_model_config *config = &device->config;
    const struct ibv_global_route *grh = &address->grh;
    if (address->port_num != WEIR_MODEL_PORT)
        return WEIR_MODEL_REFUSE(error, EINVAL,
                                 "the address's port_num is %u, and the only port is %d",
                                 address->port_num, WEIR_MODEL_PORT);
    if (!address->is_global)
        return config->roce ? WEIR_MODEL_REFUSE(error, EINVAL,
                                                "RoCE has no LIDs: set is_global and grh.dgid")
                            : 0;
    if (grh->sgid_index >= WEIR_MODEL_MAX_GID || is_empty(config->gids[grh->sgid_index].raw))
        return WEIR_MODEL_REFUSE(error, EINVAL, "grh.sgid_index is %u, where the port has no GID",
                                 grh->sgid_index);
    if (config->roce && !owns(device, grh->dgid.raw))
        return WEIR_MODEL_REFUSE(error, ETIMEDOUT, "nothing answers at %s; this port is %s",
                                 gid_text(&grh->dgid).text,
                                 gid_text(&config->gids[grh->sgid_index]).text);
    return 0;
}

int weir_model_ah_init(const struct weir_model_device *device, uint32_t pd,
                       const struct ibv_ah_attr *attr, struct weir_model_ah *ah,
                       struct weir_error *error)
{
    int code = weir_model_address_check(device, attr, error);
    if (code)
        return code;
    ah->pd = pd;
    ah->attr = *attr;
    return 0;
}

void weir_model_address_write(const struct weir_model_device *device,
                              const struct ibv_ah_attr *address, struct weir_model_packet *packet)
{
    if (!device->config.roce) {
        packet->slid = device->config.lid;
        packet->dlid = address->dlid;
        packet->sl = address->sl & 0xf;
    }
    packet->global = address->is_global;
    if (!packet->global)
        return;
    struct weir_model_route *route = &packet->route;
    memcpy(route->sgid, device->config.gids[address->grh.sgid_index].raw, sizeof route->sgid);
    memcpy(route->dgid, address->grh.dgid.raw, sizeof route->dgid);
    route->flow_label = address->grh.flow_label & 0xfffff;
    route->traffic_class = address->grh.traffic_class;
    route->hop_limit = address->grh.hop_limit;
}

const char *weir_model_address_misses(const struct weir_model_device *device,
                                      const struct weir_model_packet *packet)
{
    if (!device->config.roce && packet->dlid != device->config.lid)
        return "it is addressed to another LID";
    if ((packet->global || device->config.roce) && !owns(device, packet->route.dgid))
        return "it is addressed to another GID";
    return NULL;
}

const char *weir_model_address_strange(const struct weir_model_qp *qp,
                                       const struct weir_model_packet *packet)
{
    const struct ibv_ah_attr *peer = &qp->attr.ah_attr;
    if (!qp->device->config.roce)
        return packet->slid == peer->dlid ? NULL : "the QP is connected to another LID";
    bool same = !memcmp(packet->route.sgid, peer->grh.dgid.raw, sizeof packet->route.sgid);
    return same ? NULL : "the QP is connected to another GID";
}
