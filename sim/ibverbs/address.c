/* Address handles, and the way back to the sender of a datagram. */
#include <endian.h>
#include <netinet/ip.h>
#include <stdlib.h>
#include <string.h>

#include "ibverbs/ibverbs.h"

struct weir_ibv_ah {
    struct weir_model_ah model;
    struct weir_ibv_object object;
};

WEIR_API struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    struct weir_ibv_ah *ah = calloc(1, sizeof *ah);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, pd->context, WEIR_VERB_CREATE_AH);
    if (!code && !ah)
        code = WEIR_IBV_NO_MEMORY(&call);
    if (!code)
        code = weir_model_ah_init(weir_node_device(call.node), pd->handle, attr, &ah->model,
                                  &call.why);
    if (!code) {
        ah->model.verbs = (struct ibv_ah){pd->context, pd, ++call.context->host->handles};
        WEIR_IBV(pd, pd)->users++;
        weir_ibv_adopt(&call, &ah->object, NULL);
    }
    return weir_ibv_end_making(&call, code, ah);
}

WEIR_API int ibv_destroy_ah(struct ibv_ah *ah)
{
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, ah->context, WEIR_VERB_DESTROY_AH);
    if (!code) {
        WEIR_IBV(pd, ah->pd)->users--;
        weir_ibv_disown(&call, &WEIR_IBV(ah, ah)->object);
        free(ah);
    }
    return weir_ibv_end(&call, code);
}

static union ibv_gid map_ipv4(uint32_t address)
{
    union ibv_gid gid = {.raw = {[10] = 0xff, [11] = 0xff}};
    memcpy(&gid.raw[12], &address, sizeof address);
    return gid;
}

/* The 40 bytes before a datagram are a GRH; or, on RoCE over IPv4, end with an IPv4 header. */
static struct ibv_global_route read_route(const void *prefix, union ibv_gid *own)
{
    struct ibv_grh grh;
    struct iphdr ip;
    memcpy(&grh, prefix, sizeof grh);
    memcpy(&ip, (const char *)prefix + sizeof grh - sizeof ip, sizeof ip);
    uint32_t word = be32toh(grh.version_tclass_flow);
    if (word >> 28 != 6 && ip.version == 4) {
        *own = map_ipv4(ip.daddr);
        return (struct ibv_global_route){
            .dgid = map_ipv4(ip.saddr), .hop_limit = ip.ttl, .traffic_class = ip.tos};
    }
    *own = grh.dgid;
    return (struct ibv_global_route){.dgid = grh.sgid,
                                     .flow_label = word & 0xfffff,
                                     .hop_limit = 0xff,
                                     .traffic_class = (uint8_t)(word >> 20)};
}

WEIR_API int ibv_init_ah_from_wc(WEIR_UNUSED struct ibv_context *context, uint8_t port_num,
                                 struct ibv_wc *wc, struct ibv_grh *grh,
                                 struct ibv_ah_attr *ah_attr)
{
    *ah_attr = (struct ibv_ah_attr){
        .dlid = wc->slid, .sl = wc->sl, .src_path_bits = wc->dlid_path_bits, .port_num = port_num};
    if (!(wc->wc_flags & IBV_WC_GRH))
        return 0;
    union ibv_gid own;
    ah_attr->is_global = 1;
    ah_attr->grh = read_route(grh, &own);
    for (uint8_t index = 0; index < WEIR_MODEL_MAX_GID; index++) {
        union ibv_gid gid = weir_ibv_gid(index);
        ah_attr->grh.sgid_index = index;
        if (gid.global.interface_id && memcmp(gid.raw, own.raw, sizeof gid.raw) == 0)
            return 0;
    }
    weir_ibv_explain(__func__, ENOENT, "%s: ENOENT: the GRH is not addressed to a GID of this port",
                     __func__);
    errno = ENOENT;
    return -1;
}

WEIR_API struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc,
                                              struct ibv_grh *grh, uint8_t port_num)
{
    struct ibv_ah_attr attr;
    return ibv_init_ah_from_wc(pd->context, port_num, wc, grh, &attr) ? NULL
                                                                      : ibv_create_ah(pd, &attr);
}
