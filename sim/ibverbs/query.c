/* What the device says of itself: its limits, its one port, and that port's GIDs and P_Key. */
#include <endian.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#include <weir/version.h>

#include "ibverbs/ibverbs.h"

#undef ibv_query_port

enum {
    VENDOR = 0x025745, /* A locally administered OUI, so that it is nobody else's. */
    MANY = 0xffffff,   /* Of things that only memory limits. */
    DEFAULT_PKEY = 0xffff,
    WIDTH_4X = 2,
    SPEED_EDR = 32,
    LINK_POLLING = 2,
    LINK_UP = 5,
    FOUR_DATA_VLS = 3,
};

static struct ibv_device_attr describe_device(void)
{
    return (struct ibv_device_attr){
        .fw_ver = WEIR_VERSION,
        .node_guid = weir_port_facts()->guid,
        .sys_image_guid = weir_port_facts()->guid,
        .max_mr_size = UINT64_MAX,
        .page_size_cap = ~(uint64_t)(getpagesize() - 1),
        .vendor_id = VENDOR,
        .vendor_part_id = 1,
        .max_qp = WEIR_MODEL_MAX_QP,
        .max_qp_wr = WEIR_MODEL_MAX_WR,
        .device_cap_flags = IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_PORT_ACTIVE_EVENT |
                            IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN,
        .max_sge = WEIR_MODEL_MAX_SGE,
        .max_sge_rd = WEIR_MODEL_MAX_SGE,
        .max_cq = MANY,
        .max_cqe = WEIR_MODEL_MAX_CQE,
        .max_mr = WEIR_MODEL_MAX_MR,
        .max_pd = MANY,
        .max_qp_rd_atom = WEIR_MODEL_MAX_RD_ATOMIC,
        .max_res_rd_atom = WEIR_MODEL_MAX_RD_ATOMIC * WEIR_MODEL_MAX_QP,
        .max_qp_init_rd_atom = WEIR_MODEL_MAX_RD_ATOMIC,
        .atomic_cap = IBV_ATOMIC_HCA,
        .max_ah = MANY,
        .max_srq = MANY,
        .max_srq_wr = WEIR_MODEL_MAX_WR,
        .max_srq_sge = WEIR_MODEL_MAX_SGE,
        .max_pkeys = 1,
        .local_ca_ack_delay = 15,
        .phys_port_cnt = 1,
    };
}

static struct ibv_port_attr describe_port(bool down)
{
    const struct weir_port_facts *facts = weir_port_facts();
    return (struct ibv_port_attr){
        .state = down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = IBV_MTU_4096,
        .gid_tbl_len = WEIR_MODEL_MAX_GID,
        .port_cap_flags = IBV_PORT_CM_SUP | (facts->roce ? IBV_PORT_IP_BASED_GIDS : 0),
        .max_msg_sz = WEIR_MODEL_MAX_MESSAGE,
        .pkey_tbl_len = 1,
        .lid = facts->roce ? 0 : facts->lid,
        .sm_lid = facts->roce ? 0 : facts->lid,
        .max_vl_num = FOUR_DATA_VLS,
        .active_width = WIDTH_4X,
        .active_speed = SPEED_EDR,
        .phys_state = down ? LINK_POLLING : LINK_UP,
        .link_layer = facts->roce ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
        .flags = facts->roce ? IBV_QPF_GRH_REQUIRED : 0,
    };
}

/* The caller's struct may be from an older or a newer header than ours. */
static void hand_over(void *theirs, size_t their_size, const void *ours, size_t our_size)
{
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, WEIR_MIN(their_size, our_size));
}

static int query_device(struct ibv_context *context,
                        WEIR_UNUSED const struct ibv_query_device_ex_input *input,
                        struct ibv_device_attr_ex *attr, size_t size)
{
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, context, WEIR_VERB_QUERY_DEVICE);
    struct ibv_device_attr_ex ours = {.orig_attr = describe_device(), .phys_port_cnt_ex = 1};
    ours.device_cap_flags_ex = ours.orig_attr.device_cap_flags;
    if (!code)
        hand_over(attr, size, &ours, sizeof ours);
    return weir_ibv_end(&call, code);
}

WEIR_API int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    return query_device(context, NULL, (void *)device_attr, sizeof *device_attr);
}

static int begin_at_port(struct weir_ibv_call *call, struct ibv_context *context,
                         enum weir_verb verb, uint32_t port)
{
    int code = weir_ibv_begin(call, context, verb);
    if (!code && port != WEIR_MODEL_PORT)
        return WEIR_IBV_REFUSE(call, EINVAL, "the only port is %d, not %u", WEIR_MODEL_PORT, port);
    return code;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
                      size_t size)
{
    struct weir_ibv_call call;
    int code = begin_at_port(&call, context, WEIR_VERB_QUERY_PORT, port);
    if (!code) {
        struct ibv_port_attr ours = describe_port(call.context->host->port_down);
        hand_over(attr, size, &ours, sizeof ours);
    }
    return weir_ibv_end(&call, code);
}

/* The oldest form of the struct ends after `flags`. */
WEIR_API int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                            struct _compat_ibv_port_attr *port_attr)
{
    return query_port(context, port_num, (void *)port_attr,
                      offsetof(struct ibv_port_attr, port_cap_flags2));
}

union ibv_gid weir_ibv_gid(uint32_t index)
{
    const struct weir_port_facts *facts = weir_port_facts();
    return index == 0 ? facts->gid : index == 1 ? facts->second_gid : (union ibv_gid){0};
}

static bool is_empty(const struct ibv_gid_entry *entry)
{
    return !entry->gid.global.subnet_prefix && !entry->gid.global.interface_id;
}

static int query_gid(struct ibv_context *context, uint32_t port, uint32_t index,
                     struct ibv_gid_entry *entry)
{
    struct weir_ibv_call call;
    int code = begin_at_port(&call, context, WEIR_VERB_QUERY_GID, port);
    if (!code && index >= WEIR_MODEL_MAX_GID)
        code = WEIR_IBV_REFUSE(&call, EINVAL, "the GID table has indexes 0 to %d, not %d",
                               WEIR_MODEL_MAX_GID - 1, (int)index);
    bool roce = weir_port_facts()->roce;
    *entry = (struct ibv_gid_entry){weir_ibv_gid(index), index, port,
                                    roce ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_IB,
                                    roce ? if_nametoindex("lo") : 0};
    return weir_ibv_end(&call, code);
}

WEIR_API int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index,
                           union ibv_gid *gid)
{
    struct ibv_gid_entry entry;
    if (query_gid(context, port_num, index, &entry))
        return -1;
    *gid = entry.gid;
    return 0;
}

WEIR_API int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                               struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    struct ibv_gid_entry ours;
    int code = flags ? EINVAL : query_gid(context, port_num, gid_index, &ours);
    if (!code && is_empty(&ours))
        code = ENODATA;
    if (code)
        return errno = code;
    hand_over(entry, entry_size, &ours, sizeof ours);
    return 0;
}

WEIR_API ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                                      size_t max_entries, uint32_t flags, size_t entry_size)
{
    size_t count = 0;
    for (uint32_t index = 0; index < WEIR_MODEL_MAX_GID; index++) {
        struct ibv_gid_entry ours;
        int code = _ibv_query_gid_ex(context, WEIR_MODEL_PORT, index, &ours, flags, sizeof ours);
        if (code == ENODATA)
            continue;
        if (code || count == max_entries)
            return code ? -code : -EINVAL;
        hand_over((char *)entries + entry_size * count++, entry_size, &ours, sizeof ours);
    }
    return (ssize_t)count;
}

/* The type is 1 for RoCE v2, and otherwise 0. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, int *type)
{
    struct ibv_gid_entry entry;
    if (query_gid(context, port, index, &entry))
        return -1;
    *type = entry.gid_type == IBV_GID_TYPE_ROCE_V2 && !is_empty(&entry);
    return 0;
}

WEIR_API int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    struct weir_ibv_call call;
    int code = begin_at_port(&call, context, WEIR_VERB_QUERY_PKEY, port_num);
    if (!code && index)
        code = WEIR_IBV_REFUSE(&call, EINVAL, "the only P_Key index is 0, not %d", index);
    if (weir_ibv_end(&call, code))
        return -1;
    *pkey = htobe16(DEFAULT_PKEY);
    return 0;
}

WEIR_API int ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
    __be16 only;
    if (ibv_query_pkey(context, port_num, 0, &only))
        return -1;
    if (pkey == only)
        return 0;
    errno = ENOENT;
    return -1;
}

void weir_ibv_offer_queries(struct verbs_context *verbs)
{
    verbs->query_port = query_port;
    verbs->query_device_ex = query_device;
    verbs->context.ops._compat_query_device = ibv_query_device;
    verbs->context.ops._compat_query_port = ibv_query_port;
}
