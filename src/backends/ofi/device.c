/* Opening a provider: its fabric and domain, a CQ for each lane, an event queue and a listener.
 * Progress is manual, so data moves only inside our calls and no thread competes for the core. */
#include "backends/ofi/device.h"

#include <arpa/inet.h>
#include <rdma/fi_cm.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/ofi/ofi.h"
#include "base/units.h"
#include "seam/ring_frame.h"

static const struct weir_ofi_provider providers[] = {
    {"tcp", .waits = true, .window = UINT32_MAX},
    /* The window is small so that a peer that is not polling cannot hold every send. */
    {"sockets", .atomics = true, .lazy = true, .window = 8, .shared_sends = 128},
};

enum weir_status weir_ofi_fail(struct weir_ofi *device, int code, const char *doing,
                               struct weir_error *error)
{
    enum weir_status status = code == -FI_ENOMEM    ? WEIR_ERR_NO_MEMORY
                              : code == -FI_ENODATA ? WEIR_ERR_NO_DEVICE
                                                    : WEIR_ERR_DEVICE;
    return WEIR_FAIL(error, status, "libfabric's %s provider cannot %s: %s", device->provider->name,
                     doing, device->library.strerror(-code));
}

static int find_info(struct weir_ofi *device)
{
    struct fi_info *hints = device->library.dupinfo(NULL);
    if (!hints)
        return -FI_ENOMEM;
    bool v4 = device->listening_at.any.sa_family == AF_INET;
    hints->caps = FI_MSG | FI_RMA | (device->provider->atomics ? FI_ATOMIC : 0);
    hints->addr_format = v4 ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
    hints->src_addr = &device->listening_at;
    hints->src_addrlen = weir_socket_address_length(&device->listening_at.any);
    hints->ep_attr->type = FI_EP_MSG;
    /* Sends follow sends and writes, and reads and writes follow writes. */
    hints->tx_attr->msg_order = hints->rx_attr->msg_order =
        FI_ORDER_SAS | FI_ORDER_SAW | FI_ORDER_WAS | FI_ORDER_WAW | FI_ORDER_RAW;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->fabric_attr->prov_name = (char *)device->provider->name;
    int code = device->library.getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &device->info);
    hints->src_addr = hints->fabric_attr->prov_name = NULL; /* They were only lent. */
    device->library.freeinfo(hints);
    return code;
}

static int open_queues(struct weir_ofi *device)
{
    enum fi_wait_obj wait = device->provider->waits ? FI_WAIT_FD : FI_WAIT_NONE;
    int code =
        fi_eq_open(device->fabric, &(struct fi_eq_attr){.wait_obj = wait}, &device->eq, NULL);
    for (int lane = 0; lane < WEIR_LANES && !code; lane++) {
        /* Both providers spill a full CQ into a list, so its size is no limit. */
        struct fi_cq_attr attributes = {.size = 1024, .format = FI_CQ_FORMAT_MSG, .wait_obj = wait};
        code = fi_cq_open(device->domain, &attributes, &device->lanes[lane].cq, NULL);
    }
    return code || !device->provider->waits ? code : weir_ofi_waiting_open(device);
}

static int start_listening(struct weir_ofi *device)
{
    size_t length = sizeof device->listening_at;
    int code;
    if ((code = fi_passive_ep(device->fabric, device->info, &device->listener, NULL)) ||
        (code = fi_pep_bind(device->listener, &device->eq->fid, 0)) ||
        (code = fi_listen(device->listener)))
        return code;
    return fi_getname(&device->listener->fid, &device->listening_at, &length);
}

static enum weir_status start(struct weir_ofi *device, struct weir_error *error)
{
    const union weir_socket_address *at = &device->listening_at;
    char host[INET6_ADDRSTRLEN], doing[sizeof host + 16];
    inet_ntop(at->any.sa_family,
              at->any.sa_family == AF_INET ? (const void *)&at->v4.sin_addr : &at->v6.sin6_addr,
              host, sizeof host);
    snprintf(doing, sizeof doing, "listen at %s", host);

    int code;
    if ((code = find_info(device)) ||
        (code = device->library.fabric(device->info->fabric_attr, &device->fabric, NULL)) ||
        (code = fi_domain(device->fabric, device->info, &device->domain, NULL)) ||
        (code = fi_mr_reg(device->domain, &device->empty_byte, 1, FI_REMOTE_READ | FI_REMOTE_WRITE,
                          0, WEIR_OFI_EMPTY_KEY, 0, &device->empty_region, NULL)) ||
        (code = open_queues(device)) || (code = start_listening(device)))
        return weir_ofi_fail(device, code, doing, error);
    weir_note(device->recorder, "using libfabric's %s provider at %s", device->provider->name,
              host);
    return WEIR_OK;
}

/* Accepts a device that is only half open. */
static void close_device(struct weir_nic *nic)
{
    struct weir_ofi *device = weir_ofi_of(nic);
    for (uint32_t number = 0; number < device->place_count; number++)
        weir_ofi_qp_close(nic, number);
    for (uint32_t number = 0; number < device->place_count; number++)
        free(device->places[number]);
    for (uint32_t region = 0; region < device->region_count; region++)
        WEIR_OFI_CLOSE(device->regions[region].mr);
    WEIR_OFI_CLOSE(device->empty_region);
    WEIR_OFI_CLOSE(device->listener);
    for (int lane = 0; lane < WEIR_LANES; lane++) {
        WEIR_OFI_CLOSE(device->lanes[lane].cq);
        free(device->lanes[lane].shared.receives);
    }
    WEIR_OFI_CLOSE(device->domain);
    WEIR_OFI_CLOSE(device->eq);
    WEIR_OFI_CLOSE(device->fabric);
    if (device->info)
        device->library.freeinfo(device->info);
    if (device->epoll_fd >= 0)
        close(device->epoll_fd);
    if (device->bell_fd >= 0)
        close(device->bell_fd);
    free(device->places);
    free(device->regions);
    free(device);
}

/* A completion waits in its QP's own queue, so there is nothing to size and nothing can overrun. */
static enum weir_status size_cq(WEIR_UNUSED struct weir_nic *nic, WEIR_UNUSED enum weir_lane lane,
                                WEIR_UNUSED uint32_t depth, WEIR_UNUSED struct weir_error *error)
{
    return WEIR_OK;
}

static const struct weir_nic_ops ops = {
    .region_register = weir_ofi_region_register,
    .region_deregister = weir_ofi_region_deregister,
    .cq_size = size_cq,
    .srq_open = weir_ofi_srq_open,
    .srq_arm = weir_ofi_srq_arm,
    .qp_prepare = weir_ofi_qp_prepare,
    .qp_connect = weir_ofi_qp_connect,
    .qp_close = weir_ofi_qp_close,
    .post_send = weir_ofi_post_send,
    .post_receive = weir_ofi_post_receive,
    .poll = weir_ofi_poll,
    .ring_poll = weir_ring_frame_poll,
    .poll_event = weir_ofi_poll_event,
    .arm = weir_ofi_arm,
    .close = close_device,
};

static const struct weir_ofi_provider *find_provider(const char *name)
{
    for (size_t i = 0; i < WEIR_LEN(providers); i++)
        if (strcmp(providers[i].name, name) == 0)
            return &providers[i];
    return NULL;
}

enum weir_status weir_ofi_check(const struct weir_settings *settings, struct weir_error *error)
{
    if (find_provider(settings->provider))
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_ERR_INVALID, "provider must be tcp or sockets, not '%s'",
                     settings->provider);
}

static union weir_socket_address at_any_port(const struct sockaddr *host)
{
    union weir_socket_address at = {.v6 = {0}};
    memcpy(&at, host, weir_socket_address_length(host));
    at.v4.sin_port = 0; /* Both families keep it at this offset. */
    return at;
}

enum weir_status weir_ofi_open(const struct weir_settings *settings, struct weir_recorder *recorder,
                               const struct sockaddr *host, struct weir_nic **nic,
                               struct weir_error *error)
{
    const struct weir_ofi_provider *provider = find_provider(settings->provider);
    if (!provider)
        return weir_ofi_check(settings, error);
    if (host->sa_family != AF_INET && host->sa_family != AF_INET6)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "libfabric needs an IPv4 or IPv6 address");
    struct weir_ofi *device = malloc(sizeof *device);
    if (!device)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "no memory for a device");
    *device = (struct weir_ofi){
        .nic.ops = &ops,
        .nic.caps = {.max_inline = settings->inline_limit,
                     .max_cq = 1 << 24,
                     .max_queue = 1 << 20,
                     .max_read_depth = UINT16_MAX,
                     .srq = true,
                     .atomics = provider->atomics,
                     .ports = 1,
                     .max_transfer = WEIR_GIB},
        .recorder = recorder,
        .provider = provider,
        .listening_at = at_any_port(host),
        .free_region = WEIR_NO_REGION,
        .patience_ns = settings->ack_timeout * (settings->retry_count + 1),
        .epoll_fd = -1,
        .bell_fd = -1,
    };
    enum weir_status status = weir_ofi_library_load(&device->library, "libfabric.so.1", error);
    if (status || (status = start(device, error))) {
        close_device(&device->nic);
        return status;
    }
    *nic = &device->nic;
    return WEIR_OK;
}
