/* Where a rank listens. */
#ifndef WEIR_BACKENDS_TCP_HOST_H
#define WEIR_BACKENDS_TCP_HOST_H

#include <ifaddrs.h>
#include <netinet/in.h>

#include "backends/job/job.h"

union weir_socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static inline socklen_t weir_socket_address_length(const struct sockaddr *address)
{
    return address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

/* The address of the interface with that name. If the name is empty: loopback, or for a job that
 * spans hosts the first other interface that is up. IPv4 is preferred. */
enum weir_status weir_host_find(const char *name, bool spans_hosts, union weir_socket_address *host,
                                struct weir_error *error);
/* The same, from a given list. */
enum weir_status weir_host_choose(const struct ifaddrs *interfaces, const char *name,
                                  bool spans_hosts, union weir_socket_address *host,
                                  struct weir_error *error);

/* A notice is "HOST PORT". */
bool weir_socket_address_parse(const struct weir_notice *notice,
                               union weir_socket_address *address);
struct weir_notice weir_socket_address_text(const union weir_socket_address *address);

#endif
