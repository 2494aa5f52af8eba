#include "link.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int own_rank;

void fail(const char *format, ...)
{
    char text[300];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "rank %d: %s\n", own_rank, text);
    exit(1);
}

void must(int error, const char *call)
{
    if (error)
        fail("%s: %s", call, strerror(error));
}

static void *made(void *object, const char *call)
{
    if (!object)
        fail("%s: %s", call, strerror(errno));
    return object;
}

void link_tell(const struct link *link, const void *bytes, size_t length)
{
    if (send(link->socket, bytes, length, MSG_NOSIGNAL) != (ssize_t)length)
        exit(1); /* The other process has failed, and has said why. */
}

void link_hear(const struct link *link, void *bytes, size_t length)
{
    if (recv(link->socket, bytes, length, MSG_WAITALL) != (ssize_t)length)
        exit(1);
    if (link->late_ms)
        usleep(link->late_ms * 1000);
}

void *link_share(size_t length)
{
    void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return made(memory == MAP_FAILED ? NULL : memory, "mmap");
}

static struct ibv_context *open_device(const struct link *link)
{
    /* Ranks in a trace are numbered as they open the device, so the child goes second. */
    char turn = 0;
    if (link->rank == 1)
        link_hear(link, &turn, 1);
    struct ibv_device **devices = ibv_get_device_list(NULL);
    if (!devices || !devices[0])
        fail("there is no RDMA device; run this under `weir exec`");
    struct ibv_context *device = made(ibv_open_device(devices[0]), "ibv_open_device");
    ibv_free_device_list(devices);
    if (link->rank == 0)
        link_tell(link, &turn, 1);
    return device;
}

static void find_own_address(struct link *link)
{
    struct ibv_port_attr port;
    must(ibv_query_port(link->qp->context, PORT, &port), "ibv_query_port");
    link->mtu = port.active_mtu;
    link->gid_index = port.link_layer == IBV_LINK_LAYER_ETHERNET; /* GID 1 is its IP address. */
    link->own = (struct address){
        .lid = port.lid, .qp_number = link->qp->qp_num, .psn = link->rank ? 7000 : 3000};
    if (ibv_query_gid(link->qp->context, PORT, link->gid_index, &link->own.gid))
        fail("the port has no GID %d", link->gid_index);
}

void link_open(struct link *link, unsigned send_slots, unsigned receives, unsigned inline_bytes)
{
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ? errno : 0, "socketpair");
    pid_t child = fork();
    must(child < 0 ? errno : 0, "fork");
    own_rank = child == 0;
    *link = (struct link){.rank = own_rank, .socket = ends[own_rank]};
    close(ends[!own_rank]);

    struct ibv_context *device = open_device(link);
    link->pd = made(ibv_alloc_pd(device), "ibv_alloc_pd");
    link->events = made(ibv_create_comp_channel(device), "ibv_create_comp_channel");
    link->cq = made(ibv_create_cq(device, (int)(send_slots + receives), NULL, link->events, 0),
                    "ibv_create_cq");
    struct ibv_qp_init_attr shape = {.qp_type = IBV_QPT_RC,
                                     .send_cq = link->cq,
                                     .recv_cq = link->cq,
                                     .cap = {.max_send_wr = send_slots,
                                             .max_recv_wr = receives,
                                             .max_send_sge = 1,
                                             .max_recv_sge = 1,
                                             .max_inline_data = inline_bytes}};
    link->qp = made(ibv_create_qp(link->pd, &shape), "ibv_create_qp");
    find_own_address(link);
}

int link_close(struct link *link)
{
    char done = 0;
    link_tell(link, &done, 1);
    link_hear(link, &done, 1);
    must(ibv_destroy_qp(link->qp), "ibv_destroy_qp");
    /* Closing the device frees all else that was made on it. */
    must(ibv_close_device(link->pd->context) ? errno : 0, "ibv_close_device");
    int status = 0;
    return link->rank == 0 && (wait(&status) < 0 || status != 0);
}
