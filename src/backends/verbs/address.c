#include "backends/verbs/address.h"

#include "base/bytes.h"
#include "seam/qp_timers.h"

enum {
    SIGNATURE = 'V' | 1 << 8, /* The back end, and the version of this layout. */
    FIRST_MULTICAST_LID = 0xc000,
    FIRST_ORDINARY_QP = 2, /* QPs 0 and 1 belong to the fabric's management. */
    HOP_LIMIT = 64,
};

static const char *const network_names[WEIR_NETWORKS] = {
    "InfiniBand",
    "RoCE v1",
    "RoCE v2 over IPv4",
    "RoCE v2 over IPv6",
};

/* By the words of the static_rate setting. */
static const struct {
    const char *gigabits;
    enum ibv_rate rate;
} rates[] = {
    {"2.5", IBV_RATE_2_5_GBPS}, {"5", IBV_RATE_5_GBPS},     {"10", IBV_RATE_10_GBPS},
    {"14", IBV_RATE_14_GBPS},   {"20", IBV_RATE_20_GBPS},   {"25", IBV_RATE_25_GBPS},
    {"30", IBV_RATE_30_GBPS},   {"40", IBV_RATE_40_GBPS},   {"50", IBV_RATE_50_GBPS},
    {"56", IBV_RATE_56_GBPS},   {"60", IBV_RATE_60_GBPS},   {"80", IBV_RATE_80_GBPS},
    {"100", IBV_RATE_100_GBPS}, {"120", IBV_RATE_120_GBPS}, {"200", IBV_RATE_200_GBPS},
    {"300", IBV_RATE_300_GBPS}, {"400", IBV_RATE_400_GBPS},
};

struct weir_qp_address weir_qp_end_write(const struct weir_qp_end *end)
{
    struct weir_qp_address address = {0};
    uint8_t *at = address.bytes;
    weir_put(&at, SIGNATURE, 2);
    weir_put(&at, end->port.network, 1);
    weir_put(&at, end->port.global, 1);
    weir_put(&at, end->port.mtu, 1);
    weir_put(&at, end->read_depth, 1);
    weir_put(&at, end->port.lid, 2);
    weir_put(&at, end->port.pkey, 2);
    weir_put(&at, end->number, 4);
    weir_put(&at, end->psn, 4);
    memcpy(at, &end->port.gid.address, sizeof end->port.gid.address);
    return address;
}

static bool parse(const struct weir_qp_address *address, struct weir_qp_end *end)
{
    const uint8_t *at = address->bytes;
    *end = (struct weir_qp_end){0};
    uint64_t signature = weir_take(&at, 2);
    end->port.network = weir_take(&at, 1);
    end->port.global = weir_take(&at, 1);
    end->port.mtu = weir_take(&at, 1);
    end->read_depth = weir_take(&at, 1);
    end->port.lid = weir_take(&at, 2);
    end->port.pkey = weir_take(&at, 2);
    end->number = weir_take(&at, 4);
    end->psn = weir_take(&at, 4);
    memcpy(&end->port.gid.address, at, sizeof end->port.gid.address);
    return signature == SIGNATURE;
}

/* The field that no device could have given, or NULL. */
static const char *impossible_field(const struct weir_qp_end *end)
{
    const struct weir_port *port = &end->port;
    if (port->network >= WEIR_NETWORKS)
        return "kind of network";
    if (port->mtu < IBV_MTU_256 || port->mtu > IBV_MTU_4096)
        return "MTU";
    if (end->number < FIRST_ORDINARY_QP || end->number > WEIR_24_BITS)
        return "QP number";
    if (end->psn > WEIR_24_BITS)
        return "PSN";
    if (!end->read_depth)
        return "read depth";
    if (port->network == WEIR_NETWORK_INFINIBAND &&
        (!port->lid || port->lid >= FIRST_MULTICAST_LID))
        return "LID";
    if (IN6_IS_ADDR_UNSPECIFIED(&port->gid.address) || IN6_IS_ADDR_MULTICAST(&port->gid.address))
        return "GID";
    return NULL;
}

enum weir_status weir_qp_end_read(const struct weir_qp_address *address,
                                  const struct weir_qp_end *local, struct weir_qp_end *remote,
                                  struct weir_error *error)
{
    if (!parse(address, remote))
        return WEIR_FAIL(error, WEIR_ERR_MISMATCH,
                         "the peer's address is not from this version of the verbs back end");
    const char *field = impossible_field(remote);
    if (field)
        return WEIR_FAIL(error, WEIR_ERR_PROTOCOL, "the peer's address has an impossible %s",
                         field);
    const struct weir_port *ours = &local->port, *theirs = &remote->port;
    if (ours->network != theirs->network)
        return WEIR_FAIL(error, WEIR_ERR_MISMATCH,
                         "we use %s and the peer %s; set port or gid_index",
                         network_names[ours->network], network_names[theirs->network]);
    /* The fabric would drop every packet, and all that we would see is a timeout. */
    if ((ours->pkey ^ theirs->pkey) & WEIR_PKEY_PARTITION ||
        !((ours->pkey | theirs->pkey) & WEIR_PKEY_FULL_MEMBER))
        return WEIR_FAIL(error, WEIR_ERR_MISMATCH,
                         "pkey 0x%04x cannot talk to the peer's 0x%04x: they must name one "
                         "partition, and one must be a full member",
                         ours->pkey, theirs->pkey);
    return WEIR_OK;
}

static enum ibv_rate rate_of(const struct weir_settings *settings)
{
    const struct weir_words *words = weir_setting_find("static_rate", NULL)->choices;
    for (size_t i = 0; i < WEIR_LEN(rates); i++)
        if (strcmp(rates[i].gigabits, weir_words_name(words, settings->static_rate)) == 0)
            return rates[i].rate;
    return IBV_RATE_MAX;
}

/* Within an InfiniBand subnet the LID is enough. RoCE has no LIDs, and goes by GID. */
static struct ibv_ah_attr route(const struct weir_settings *settings, const struct weir_port *from,
                                const struct weir_port *to)
{
    struct ibv_ah_attr route = {
        .dlid = to->lid,
        .sl = settings->service_level,
        .static_rate = rate_of(settings),
        .is_global = from->global || to->global,
        .port_num = from->number,
    };
    if (route.is_global) {
        memcpy(route.grh.dgid.raw, &to->gid.address, sizeof route.grh.dgid.raw);
        route.grh.sgid_index = from->gid.index;
        route.grh.hop_limit = HOP_LIMIT;
        route.grh.traffic_class = settings->traffic_class;
    }
    return route;
}

struct ibv_qp_attr weir_qp_attributes(const struct weir_settings *settings,
                                      const struct weir_qp_end *local,
                                      const struct weir_qp_end *remote)
{
    return (struct ibv_qp_attr){
        .ah_attr = route(settings, &local->port, &remote->port),
        .path_mtu = WEIR_MIN(local->port.mtu, remote->port.mtu), /* Both ends must agree. */
        .dest_qp_num = remote->number,
        .rq_psn = remote->psn,
        .max_dest_rd_atomic = local->read_depth,
        .min_rnr_timer = weir_rnr_timer_code(settings->rnr_timer),

        .sq_psn = local->psn,
        .max_rd_atomic = WEIR_MIN(local->read_depth, remote->read_depth),
        .timeout = weir_ack_timeout_code(settings->ack_timeout),
        .retry_cnt = settings->retry_count,
        .rnr_retry = settings->rnr_retry,
    };
}
