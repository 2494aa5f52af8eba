/* Opening the channel: listen on a port of the kernel's choosing, and tell the job which. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "backends/tcp/channel.h"
#include "base/posix.h"

static bool watch(struct weir_tcp *tcp, int *fd)
{
    struct epoll_event event = {EPOLLIN, {fd}};
    return *fd >= 0 && epoll_ctl(tcp->epoll, EPOLL_CTL_ADD, *fd, &event) == 0;
}

static bool listen_on(struct weir_tcp *tcp, const union weir_socket_address *host)
{
    union weir_socket_address address = *host;
    socklen_t length = weir_socket_address_length(&address.any);
    tcp->address = weir_socket_address_text(&address);
    tcp->epoll = epoll_create1(EPOLL_CLOEXEC);
    tcp->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    tcp->listener = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (!watch(tcp, &tcp->timer) || !watch(tcp, &tcp->listener) ||
        bind(tcp->listener, &address.any, length) != 0 || listen(tcp->listener, SOMAXCONN) != 0 ||
        getsockname(tcp->listener, &address.any, &length) != 0)
        return false;
    tcp->address = weir_socket_address_text(&address);
    return true;
}

/* The time of day is the one counter that outlives a process, and even a move to another host. */
static uint64_t new_incarnation(void)
{
    return weir_clock_read_ns(CLOCK_REALTIME) / WEIR_US;
}

static enum weir_status start(struct weir_tcp *tcp, const union weir_socket_address *host,
                              struct weir_error *error)
{
    if (!listen_on(tcp, host))
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot listen on %.*s: %s",
                         (int)strcspn(tcp->address.text, " "), tcp->address.text, strerror(errno));
    if (!(tcp->call_to = calloc(tcp->job.ranks, sizeof(void *))))
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    return WEIR_OK;
}

enum weir_status weir_tcp_listen(const struct weir_job *job, const union weir_socket_address *host,
                                 struct weir_oob **oob, struct weir_notice *address,
                                 struct weir_error *error)
{
    struct weir_tcp *tcp = malloc(sizeof *tcp);
    if (!tcp)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    *tcp = (struct weir_tcp){
        .oob = {&weir_tcp_ops, job->rank, job->ranks},
        .job = *job,
        .listener = -1,
        .timer = -1,
        .epoll = -1,
        .timer_due = WEIR_NEVER,
        .listen_due = WEIR_NEVER,
    };
    enum weir_status status = start(tcp, host, error);
    if (status != WEIR_OK) {
        weir_tcp_ops.close(&tcp->oob);
        return status;
    }
    *oob = &tcp->oob;
    *address = tcp->address;
    return WEIR_OK;
}

enum weir_status weir_tcp_meet(struct weir_oob *oob, uint64_t *job_id, struct weir_error *error)
{
    struct weir_tcp *tcp = (struct weir_tcp *)oob;
    enum weir_status status = weir_job_meet(&tcp->job, &tcp->address, &tcp->secret, error);
    if (status != WEIR_OK)
        return status;
    oob->incarnation = new_incarnation();
    if (job_id)
        *job_id = tcp->secret.id;
    return WEIR_OK;
}

enum weir_status weir_tcp_open(const struct weir_job *job, const union weir_socket_address *host,
                               struct weir_oob **oob, uint64_t *job_id, struct weir_error *error)
{
    struct weir_oob *made = NULL;
    enum weir_status status = weir_tcp_listen(job, host, &made, &(struct weir_notice){0}, error);
    if (status != WEIR_OK)
        return status;
    if ((status = weir_tcp_meet(made, job_id, error)) == WEIR_OK)
        *oob = made;
    else
        made->ops->close(made);
    return status;
}
