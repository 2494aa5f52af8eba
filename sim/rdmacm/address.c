/* IP addresses. They only name things: every address of this host means the device `weir0`, no
 * other address is reachable, and no packet goes to any of them. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>

#include "rdmacm/cm.h"

socklen_t weir_cm_address_bytes(const struct sockaddr *address)
{
    if (address && address->sa_family == AF_INET)
        return sizeof(struct sockaddr_in);
    return address && address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : 0;
}

/* Both families keep the port in the same place. */
uint16_t weir_cm_address_port(const struct sockaddr *address)
{
    return ntohs(((const struct sockaddr_in *)address)->sin_port);
}

void weir_cm_address_set_port(struct sockaddr *address, uint16_t port)
{
    ((struct sockaddr_in *)address)->sin_port = htons(port);
}

struct in6_addr weir_cm_address_host(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)address)->sin6_addr;
    struct in6_addr host = {0};
    host.s6_addr32[0] = ((const struct sockaddr_in *)address)->sin_addr.s_addr;
    return host;
}

bool weir_cm_address_is_any(const struct sockaddr *address)
{
    struct in6_addr host = weir_cm_address_host(address);
    return IN6_IS_ADDR_UNSPECIFIED(&host);
}

bool weir_cm_address_is_local(const struct sockaddr *address)
{
    struct in6_addr host = weir_cm_address_host(address);
    bool local = address->sa_family == AF_INET ? host.s6_addr[0] == IN_LOOPBACKNET
                                               : IN6_IS_ADDR_LOOPBACK(&host);
    struct ifaddrs *interfaces;
    if (local || getifaddrs(&interfaces))
        return local;
    for (const struct ifaddrs *each = interfaces; each && !local; each = each->ifa_next)
        if (each->ifa_addr && each->ifa_addr->sa_family == address->sa_family) {
            struct in6_addr own = weir_cm_address_host(each->ifa_addr);
            local = IN6_ARE_ADDR_EQUAL(&own, &host);
        }
    freeifaddrs(interfaces);
    return local;
}

struct weir_cm_text weir_cm_address_text(const struct sockaddr *address)
{
    struct in6_addr host = weir_cm_address_host(address);
    char digits[INET6_ADDRSTRLEN] = "";
    inet_ntop(address->sa_family, &host, digits, sizeof digits);
    struct weir_cm_text text;
    snprintf(text.text, sizeof text.text, address->sa_family == AF_INET6 ? "[%s]:%u" : "%s:%u",
             digits, weir_cm_address_port(address));
    return text;
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
    return id->route.addr.src_sin.sin_port;
}

__be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
    return id->route.addr.dst_sin.sin_port;
}
