/* The table of ports, which a fabric's processes share as one sparse file.
 *
 * Each port has a few places for bindings. A process holds a lock on one byte of the file for as
 * long as it lives, and a binding counts only while its owner's byte is locked. So the ports of a
 * process that crashes are free at once, and nobody has to tidy up. Byte 0 guards the table. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "rdmacm/cm.h"

enum {
    PLACES = 8,
    FIRST_FREE_PORT = 32768,
    FREE_PORTS = 28232,
    PORTS = 65536
};

struct header {
    uint32_t agents, ports_given;
};

struct binding {
    uint32_t agent, id; /* Agent 0 is an empty place. */
    struct in6_addr host;
    uint16_t family;
    bool af_only, shared, listening;
};

struct port {
    uint64_t offset;
    struct binding places[PLACES];
};

static int table = -1;
static uint32_t self;

static int lock_byte(uint32_t byte, short type)
{
    struct flock range = {.l_type = type, .l_start = byte, .l_len = 1};
    int result;
    while ((result = fcntl(table, F_OFD_SETLKW, &range)) && errno == EINTR)
        continue;
    return result;
}

static int unlock_table(int result)
{
    int code = errno;
    lock_byte(0, F_UNLCK);
    errno = code;
    return result;
}

static bool lives(uint32_t agent)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = agent, .l_len = 1};
    return agent == self || (!fcntl(table, F_OFD_GETLK, &range) && range.l_type != F_UNLCK);
}

/* What has never been written reads as zeroes. */
static void load(void *bytes, size_t size, uint64_t offset)
{
    if (pread(table, memset(bytes, 0, size), size, offset) < 0)
        memset(bytes, 0, size);
}

static int store(const void *bytes, size_t size, uint64_t offset)
{
    if (pwrite(table, bytes, size, offset) == (ssize_t)size)
        return 0;
    return WEIR_CM_REFUSE(ENOMEM, "there is no room in %s", weir_port_facts()->folder);
}

static int enrol(void)
{
    struct header header;
    load(&header, sizeof header, 0);
    self = ++header.agents;
    return store(&header, sizeof header, 0) || lock_byte(self, F_WRLCK) ? -1 : 0;
}

int weir_cm_ports_open(uint32_t *agent)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/cm-ports", weir_port_facts()->folder);
    table = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (table < 0 || lock_byte(0, F_WRLCK) || unlock_table(enrol()))
        return -1;
    *agent = self;
    return 0;
}

void weir_cm_ports_forget(void)
{
    if (table >= 0)
        close(table);
    table = -1;
}

/* Port 0 is never bound, which leaves room for the header. */
static struct port port_load(const struct weir_cm_id *id, uint16_t number)
{
    struct port port;
    port.offset = ((weir_cm_is_datagram(id) ? PORTS : 0) + number) * sizeof port.places;
    load(port.places, sizeof port.places, port.offset);
    for (struct binding *place = port.places; place < port.places + PLACES; place++)
        if (!number || (place->agent && !lives(place->agent)))
            place->agent = 0;
    return port;
}

static struct binding binding_of(const struct weir_cm_id *id, bool listening)
{
    const struct sockaddr *address = &id->id.route.addr.src_addr;
    return (struct binding){.agent = self,
                            .id = id->number,
                            .host = weir_cm_address_host(address),
                            .family = address->sa_family,
                            .af_only =
                                id->af_only_set ? id->af_only : address->sa_family == AF_INET,
                            .shared = id->reuse_address && !listening,
                            .listening = listening};
}

/* 0, or the kernel's errno: unlike TCP, it has a different one when a wildcard is involved. */
static int clash(const struct binding *a, const struct binding *b)
{
    if (!b->agent || (a->agent == b->agent && a->id == b->id) || (a->shared && b->shared))
        return 0;
    if (a->af_only && b->af_only && a->family != b->family)
        return 0;
    if (IN6_IS_ADDR_UNSPECIFIED(&a->host) || IN6_IS_ADDR_UNSPECIFIED(&b->host))
        return EADDRNOTAVAIL;
    return a->family == b->family && IN6_ARE_ADDR_EQUAL(&a->host, &b->host) ? EADDRINUSE : 0;
}

static int claim(struct weir_cm_id *id, bool listening)
{
    const struct sockaddr *address = &id->id.route.addr.src_addr;
    struct port port = port_load(id, weir_cm_address_port(address));
    struct binding binding = binding_of(id, listening);
    uint64_t offset = id->binding;
    for (size_t i = 0; i < PLACES; i++) {
        int code = clash(&binding, &port.places[i]);
        if (code)
            return WEIR_CM_REFUSE(code, "another id has %s", weir_cm_address_text(address).text);
        if (!offset && !port.places[i].agent)
            offset = port.offset + i * sizeof binding;
    }
    if (!offset)
        return WEIR_CM_REFUSE(EADDRINUSE, "at most %d ids can share a port", PLACES);
    if (store(&binding, sizeof binding, offset))
        return -1;
    id->binding = offset;
    return 0;
}

static bool is_unused(struct port port)
{
    for (size_t i = 0; i < PLACES; i++)
        if (port.places[i].agent)
            return false;
    return true;
}

static int pick_port(struct weir_cm_id *id)
{
    struct header header;
    load(&header, sizeof header, 0);
    for (int tries = 0; tries < FREE_PORTS; tries++) {
        uint16_t number = FIRST_FREE_PORT + header.ports_given++ % FREE_PORTS;
        if (is_unused(port_load(id, number))) {
            weir_cm_address_set_port(&id->id.route.addr.src_addr, number);
            return store(&header, sizeof header, 0);
        }
    }
    return WEIR_CM_REFUSE(EADDRNOTAVAIL, "every port is taken");
}

int weir_cm_port_take(struct weir_cm_id *id)
{
    if (lock_byte(0, F_WRLCK))
        return -1;
    bool has_port = weir_cm_address_port(&id->id.route.addr.src_addr) || !pick_port(id);
    return unlock_table(has_port ? claim(id, false) : -1);
}

int weir_cm_port_listen(struct weir_cm_id *id)
{
    return lock_byte(0, F_WRLCK) ? -1 : unlock_table(claim(id, true));
}

void weir_cm_port_release(struct weir_cm_id *id)
{
    if (id->binding && !lock_byte(0, F_WRLCK))
        unlock_table(store(&(struct binding){0}, sizeof(struct binding), id->binding));
    id->binding = 0;
}

static bool serves(const struct binding *binding, const struct sockaddr *address)
{
    struct in6_addr host = weir_cm_address_host(address);
    if (!binding->agent || !binding->listening)
        return false;
    if (IN6_IS_ADDR_UNSPECIFIED(&binding->host))
        return !binding->af_only || binding->family == address->sa_family;
    return binding->family == address->sa_family && IN6_ARE_ADDR_EQUAL(&binding->host, &host);
}

bool weir_cm_port_find(const struct weir_cm_id *id, uint32_t *agent, uint32_t *listener)
{
    const struct sockaddr *address = &id->id.route.addr.dst_addr;
    if (lock_byte(0, F_WRLCK))
        return false;
    struct port port = port_load(id, weir_cm_address_port(address));
    unlock_table(0);
    for (const struct binding *place = port.places; place < port.places + PLACES; place++)
        if (serves(place, address)) {
            *agent = place->agent;
            *listener = place->id;
            return true;
        }
    return false;
}
