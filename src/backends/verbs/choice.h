/* Which device, ports, GIDs and partition to use. A pure function of a survey and the settings. */
#ifndef WEIR_BACKENDS_VERBS_CHOICE_H
#define WEIR_BACKENDS_VERBS_CHOICE_H

#include "backends/verbs/survey.h"
#include "base/settings.h"
#include "seam/nic.h"

/* Two ports can talk only if these agree. The numbers travel in addresses. */
enum weir_network {
    WEIR_NETWORK_INFINIBAND,
    WEIR_NETWORK_ROCE_V1,
    WEIR_NETWORK_ROCE_IPV4,
    WEIR_NETWORK_ROCE_IPV6,
    WEIR_NETWORKS,
};

enum {
    WEIR_PKEY_PARTITION = 0x7fff,
    WEIR_PKEY_FULL_MEMBER = 0x8000
};

struct weir_port {
    uint8_t number;
    enum weir_network network;
    struct weir_gid gid;
    bool global; /* Its packets need a global route header. */
    uint16_t lid, pkey, pkey_index;
    enum ibv_mtu mtu;
    uint32_t max_message_bytes;
};

struct weir_device_choice {
    const struct weir_device_survey *device;
    uint8_t port_count;
    struct weir_port ports[WEIR_MAX_PORTS];
};

/* WEIR_ERR_INVALID if a setting names what is not there; the message lists what is. */
enum weir_status weir_device_choose(const struct weir_survey *survey,
                                    const struct weir_settings *settings,
                                    struct weir_device_choice *choice, struct weir_error *error);

/* On InfiniBand, the GID's prefix. RoCE is routed by IP, which verbs cannot see into, so there all
 * ports of one kind of network count as one subnet. */
uint64_t weir_port_subnet(const struct weir_port *port);

#endif
