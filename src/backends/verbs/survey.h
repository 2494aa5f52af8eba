/* What devices this machine has, as plain data. Choosing among them (choice.h) and listing them
 * (`weir info`) then need no device at all. */
#ifndef WEIR_BACKENDS_VERBS_SURVEY_H
#define WEIR_BACKENDS_VERBS_SURVEY_H

#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stdbool.h>

#include "base/error.h"

enum {
    WEIR_SURVEY_PORTS = 8,
    WEIR_SURVEY_GIDS = 256, /* An address names its GID with one byte. */
    WEIR_SURVEY_PKEYS = 128
};

struct weir_gid {
    uint8_t index;
    enum ibv_gid_type type;
    struct in6_addr address; /* A GID has the form of an IPv6 address. */
};

struct weir_port_survey {
    uint8_t number;
    struct ibv_port_attr attributes;
    size_t gid_count, pkey_count;
    struct weir_gid gids[WEIR_SURVEY_GIDS]; /* Only those in use. */
    uint16_t pkeys[WEIR_SURVEY_PKEYS];
};

struct weir_device_survey {
    char name[IBV_SYSFS_NAME_MAX];
    int trouble; /* The errno with which it would not open; then the rest is zero. */
    bool iwarp;
    struct ibv_device_attr attributes;
    size_t port_count;
    struct weir_port_survey ports[WEIR_SURVEY_PORTS];
};

struct weir_survey {
    size_t count;
    struct weir_device_survey *devices;
};

/* A machine with no RDMA support has no devices; that is not an error. */
enum weir_status weir_survey_take(struct weir_survey *survey, struct weir_error *error);
void weir_survey_free(struct weir_survey *survey);
/* NULL, with errno set, if it is not there or will not open. */
struct ibv_context *weir_survey_open(const struct weir_device_survey *device);

/* Such as "RoCE v2 10.0.0.1". */
struct weir_gid_text {
    char text[16 + INET6_ADDRSTRLEN];
};
struct weir_gid_text weir_gid_text(const struct weir_gid *gid);

static inline uint32_t weir_mtu_bytes(enum ibv_mtu mtu)
{
    return 128U << mtu;
}

static inline bool weir_port_is_ethernet(const struct weir_port_survey *port)
{
    return port->attributes.link_layer == IBV_LINK_LAYER_ETHERNET;
}

#endif
