/* Left alone, Weir takes the first device with a usable port, and all of that device's usable
 * ports. A setting narrows the search. When nothing is left, the error says what there was. */
#include "backends/verbs/choice.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/bytes.h"

WEIR_PRINTF(2) static void append(struct weir_error *error, const char *format, ...)
{
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
}

static enum weir_network network_of(const struct weir_gid *gid)
{
    if (gid->type != IBV_GID_TYPE_ROCE_V2)
        return gid->type == IBV_GID_TYPE_IB ? WEIR_NETWORK_INFINIBAND : WEIR_NETWORK_ROCE_V1;
    return IN6_IS_ADDR_V4MAPPED(&gid->address) ? WEIR_NETWORK_ROCE_IPV4 : WEIR_NETWORK_ROCE_IPV6;
}

/* Index 0 is usually RoCE v1 or link-local, and neither crosses a router. */
static int merit(const struct weir_gid *gid)
{
    if (gid->type != IBV_GID_TYPE_ROCE_V2)
        return 0;
    if (!IN6_IS_ADDR_V4MAPPED(&gid->address))
        return IN6_IS_ADDR_LINKLOCAL(&gid->address) ? 1 : 2;
    bool link_local = gid->address.s6_addr[12] == 169 && gid->address.s6_addr[13] == 254;
    return link_local ? 1 : 3;
}

static enum weir_status choose_gid(const struct weir_port_survey *port,
                                   const struct weir_settings *settings, struct weir_port *chosen,
                                   struct weir_error *error)
{
    bool named = WEIR_GIVEN(settings, gid_index);
    const struct weir_gid *best = NULL, *end = port->gids + port->gid_count;
    for (const struct weir_gid *gid = port->gids; gid < end; gid++)
        if (named ? gid->index == settings->gid_index : !best || merit(gid) > merit(best))
            best = gid;
    if (best) {
        chosen->gid = *best;
        chosen->network = network_of(best);
        return WEIR_OK;
    }
    if (!port->gid_count)
        return WEIR_FAIL(error, WEIR_ERR_NO_DEVICE, "has no GID; give its interface an address");
    weir_error_set(error, WEIR_ERR_INVALID, "has no gid_index %" PRIu64 "; it has",
                   settings->gid_index);
    for (const struct weir_gid *gid = port->gids; gid < end; gid++)
        append(error, " %u (%s)", gid->index, weir_gid_text(gid).text);
    return WEIR_ERR_INVALID;
}

/* A key names a partition by its low 15 bits. Full membership is taken if the port has it. */
static enum weir_status choose_pkey(const struct weir_port_survey *port,
                                    const struct weir_settings *settings, struct weir_port *chosen,
                                    struct weir_error *error)
{
    uint64_t wanted = settings->pkey & WEIR_PKEY_PARTITION;
    bool named = WEIR_GIVEN(settings, pkey);
    for (size_t i = 0; i < port->pkey_count; i++) {
        uint16_t partition = port->pkeys[i] & WEIR_PKEY_PARTITION;
        if (partition &&
            (named ? partition == wanted && port->pkeys[i] > chosen->pkey : chosen->pkey == 0)) {
            chosen->pkey = port->pkeys[i];
            chosen->pkey_index = (uint16_t)i;
        }
    }
    if (chosen->pkey)
        return WEIR_OK;
    if (!named)
        return WEIR_FAIL(error, WEIR_ERR_NO_DEVICE, "is in no partition");
    weir_error_set(error, WEIR_ERR_INVALID, "has no pkey 0x%04" PRIx64 "; it has", settings->pkey);
    for (size_t i = 0; i < port->pkey_count; i++)
        if (port->pkeys[i] & WEIR_PKEY_PARTITION)
            append(error, " 0x%04x", port->pkeys[i]);
    return WEIR_ERR_INVALID;
}

static enum weir_status choose_on_port(const struct weir_port_survey *port,
                                       const struct weir_settings *settings,
                                       struct weir_port *chosen, struct weir_error *error)
{
    const struct ibv_port_attr *attributes = &port->attributes;
    if (attributes->state != IBV_PORT_ACTIVE)
        return WEIR_FAIL(error, WEIR_ERR_NO_DEVICE, "is not active%s",
                         attributes->state == IBV_PORT_INIT ? "; is a subnet manager running?"
                                                            : "");
    if (settings->mtu > weir_mtu_bytes(attributes->active_mtu))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "cannot carry mtu=%" PRIu64 "; its MTU is %u",
                         settings->mtu, weir_mtu_bytes(attributes->active_mtu));
    *chosen = (struct weir_port){
        .number = port->number,
        /* A GID and a traffic class have effect only in that header. */
        .global = weir_port_is_ethernet(port) || attributes->flags & IBV_QPF_GRH_REQUIRED ||
                  WEIR_GIVEN(settings, gid_index) || settings->traffic_class,
        .lid = attributes->lid,
        .mtu = attributes->active_mtu,
        .max_message_bytes = attributes->max_msg_sz,
    };
    while (settings->mtu && weir_mtu_bytes(chosen->mtu) > settings->mtu)
        chosen->mtu--;
    enum weir_status status = choose_gid(port, settings, chosen, error);
    return status == WEIR_OK ? choose_pkey(port, settings, chosen, error) : status;
}

/* Of several reasons, keeps the first; but a setting that does not fit is the more useful news. */
static void keep_reason(struct weir_error *kept, const struct weir_error *another)
{
    if (kept->status == WEIR_OK ||
        (kept->status != WEIR_ERR_INVALID && another->status == WEIR_ERR_INVALID))
        *kept = *another;
}

static void choose_on_device(const struct weir_device_survey *device,
                             const struct weir_settings *settings,
                             struct weir_device_choice *choice, struct weir_error *reason)
{
    struct weir_error error = {WEIR_OK};
    *choice = (struct weir_device_choice){device};
    for (size_t i = 0; i < device->port_count && choice->port_count < WEIR_MAX_PORTS; i++) {
        const struct weir_port_survey *port = &device->ports[i];
        if (device->iwarp || (settings->port && port->number != settings->port))
            continue;
        if (choose_on_port(port, settings, &choice->ports[choice->port_count], &error) == WEIR_OK) {
            choice->port_count++;
            continue;
        }
        weir_error_prefix(&error, "%s port %u ", device->name, port->number);
        keep_reason(reason, &error);
    }
    if (device->trouble)
        weir_error_set(&error, WEIR_ERR_NO_DEVICE, "%s will not open: %s", device->name,
                       strerror(device->trouble));
    else if (device->iwarp)
        weir_error_set(&error, WEIR_ERR_NO_DEVICE, "%s is iWARP, not InfiniBand or RoCE",
                       device->name);
    else if (error.status == WEIR_OK)
        weir_error_set(&error, WEIR_ERR_INVALID,
                       "%s has no port %" PRIu64 "; its ports are 1 to %u", device->name,
                       settings->port, device->attributes.phys_port_cnt);
    keep_reason(reason, &error);
}

enum weir_status weir_device_choose(const struct weir_survey *survey,
                                    const struct weir_settings *settings,
                                    struct weir_device_choice *choice, struct weir_error *error)
{
    struct weir_error reason = {WEIR_OK};
    for (size_t i = 0; i < survey->count; i++) {
        if (*settings->device && strcmp(settings->device, survey->devices[i].name) != 0)
            continue;
        choose_on_device(&survey->devices[i], settings, choice, &reason);
        if (choice->port_count)
            return WEIR_OK;
    }
    if (!survey->count) {
        weir_error_set(&reason, WEIR_ERR_NO_DEVICE,
                       "this machine has no RDMA device; `weir softroce -- COMMAND` runs a command "
                       "where there is one");
    } else if (reason.status == WEIR_OK) {
        weir_error_set(&reason, WEIR_ERR_INVALID, "no device '%s'; this machine has",
                       settings->device);
        for (size_t i = 0; i < survey->count; i++)
            append(&reason, " %s", survey->devices[i].name);
    }
    return WEIR_FAIL(error, reason.status, "%s", reason.message);
}

uint64_t weir_port_subnet(const struct weir_port *port)
{
    if (port->network != WEIR_NETWORK_INFINIBAND)
        return port->network;
    const uint8_t *prefix = port->gid.address.s6_addr;
    return be64toh(weir_take(&prefix, 8));
}
