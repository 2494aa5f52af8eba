#include "backends/tcp/host.h"

#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"

/* A link-local address means nothing to a peer, which would not know which link. */
static bool is_usable(const struct ifaddrs *interface)
{
    const struct sockaddr *address = interface->ifa_addr;
    if (!address || !(interface->ifa_flags & IFF_UP) || !(interface->ifa_flags & IFF_RUNNING))
        return false;
    return address->sa_family == AF_INET ||
           (address->sa_family == AF_INET6 &&
            !IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)address)->sin6_addr));
}

static enum weir_status list_usable(const struct ifaddrs *interfaces, const char *name,
                                    struct weir_error *error)
{
    char names[256] = "";
    const char *last = "";
    for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next) {
        size_t used = strlen(names);
        if (is_usable(at) && strcmp(at->ifa_name, last) != 0)
            snprintf(names + used, sizeof names - used, " %s", last = at->ifa_name);
    }
    return WEIR_FAIL(error, WEIR_ERR_INVALID,
                     "interface: '%s' is not up with an address; these are:%s", name,
                     *names ? names : " none");
}

enum weir_status weir_host_choose(const struct ifaddrs *interfaces, const char *name,
                                  bool spans_hosts, union weir_socket_address *host,
                                  struct weir_error *error)
{
    const struct sockaddr *best = NULL;
    for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next) {
        bool loopback = at->ifa_flags & IFF_LOOPBACK;
        bool wanted = *name ? strcmp(at->ifa_name, name) == 0 : loopback != spans_hosts;
        if (wanted && is_usable(at) &&
            (!best || (best->sa_family != AF_INET && at->ifa_addr->sa_family == AF_INET)))
            best = at->ifa_addr;
    }
    if (!best && *name)
        return list_usable(interfaces, name, error);
    if (!best)
        return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED, "%s",
                         spans_hosts ? "the job spans hosts, but no network interface is up"
                                     : "the loopback interface is down");
    memcpy(host, best, weir_socket_address_length(best));
    return WEIR_OK;
}

enum weir_status weir_host_find(const char *name, bool spans_hosts, union weir_socket_address *host,
                                struct weir_error *error)
{
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) != 0)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot list the network interfaces: %s",
                         strerror(errno));
    enum weir_status status = weir_host_choose(interfaces, name, spans_hosts, host, error);
    freeifaddrs(interfaces);
    return status;
}

bool weir_socket_address_parse(const struct weir_notice *notice, union weir_socket_address *address)
{
    struct weir_notice host = *notice;
    char *space = strchr(host.text, ' ');
    uint64_t port = 0;
    if (!space || weir_count_parse(space + 1, &port, NULL) != WEIR_OK || port > UINT16_MAX)
        return false;
    *space = '\0';
    address->v4 = (struct sockaddr_in){AF_INET, htons((uint16_t)port)};
    if (inet_pton(AF_INET, host.text, &address->v4.sin_addr) == 1)
        return true;
    address->v6 = (struct sockaddr_in6){AF_INET6, htons((uint16_t)port)};
    return inet_pton(AF_INET6, host.text, &address->v6.sin6_addr) == 1;
}

struct weir_notice weir_socket_address_text(const union weir_socket_address *address)
{
    bool v4 = address->any.sa_family == AF_INET;
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(address->any.sa_family,
              v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, host, sizeof host);
    struct weir_notice notice;
    snprintf(notice.text, sizeof notice.text, "%s %u", host,
             ntohs(v4 ? address->v4.sin_port : address->v6.sin6_port));
    return notice;
}
