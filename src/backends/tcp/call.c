/* One TCP connection, from dialling or answering to its end. Nothing here blocks, and a call never
 * holds more than its two buffers. */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "backends/tcp/channel.h"
#include "base/bytes.h"

enum {
    FRAME_HEADER_BYTES = 2
};

static const struct {
    int level, name, value;
} socket_options[] = {
    {IPPROTO_TCP, TCP_NODELAY, 1},
    /* A host that loses power sends no FIN. These notice within about two minutes. */
    {SOL_SOCKET, SO_KEEPALIVE, 1},
    {IPPROTO_TCP, TCP_KEEPIDLE, 60},
    {IPPROTO_TCP, TCP_KEEPINTVL, 10},
    {IPPROTO_TCP, TCP_KEEPCNT, 6},
};

static void tune(int fd)
{
    for (size_t i = 0; i < WEIR_LEN(socket_options); i++)
        setsockopt(fd, socket_options[i].level, socket_options[i].name, &socket_options[i].value,
                   sizeof(int));
}

struct weir_tcp_call *weir_tcp_call_new(struct weir_tcp *tcp, int32_t peer, int fd)
{
    struct weir_tcp_call *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    *call = (struct weir_tcp_call){.fd = fd, .peer = peer, .since = tcp->now};
    if (peer == WEIR_NO_PEER) {
        call->stage = WEIR_TCP_STRANGER;
        tune(fd);
    } else {
        weir_hello_write(tcp, call);
        tcp->call_to[peer] = call;
    }
    weir_list_append(&tcp->calls[call->stage], &call->link);
    return call;
}

void weir_tcp_call_move(struct weir_tcp *tcp, struct weir_tcp_call *call,
                        enum weir_tcp_call_stage stage)
{
    weir_list_remove(&tcp->calls[call->stage], &call->link);
    weir_list_append(&tcp->calls[stage], &call->link);
    call->stage = stage;
}

static struct weir_tcp_call *another_call(struct weir_tcp *tcp, const struct weir_tcp_call *call,
                                          enum weir_tcp_call_stage stage)
{
    WEIR_LIST_EACH (other, &tcp->calls[stage], struct weir_tcp_call, link)
        if (other != call && other->peer == call->peer)
            return other;
    return NULL;
}

void weir_tcp_call_end(struct weir_tcp *tcp, struct weir_tcp_call *call)
{
    if (call->stage >= WEIR_TCP_ENDED)
        return;
    if (call->fd >= 0) {
        /* Closing would not be enough while a forked child shares the socket. */
        epoll_ctl(tcp->epoll, EPOLL_CTL_DEL, call->fd, NULL);
        close(call->fd);
    }
    call->fd = -1;
    call->since = tcp->now;
    weir_tcp_call_move(tcp, call, call->stage == WEIR_TCP_OPEN ? WEIR_TCP_ENDED : WEIR_TCP_OVER);
    if (call->peer != WEIR_NO_PEER && tcp->call_to[call->peer] == call)
        tcp->call_to[call->peer] = another_call(tcp, call, WEIR_TCP_OPEN);
}

void weir_tcp_call_settle(struct weir_tcp *tcp, struct weir_tcp_call *call)
{
    struct weir_tcp_call *heir = another_call(tcp, call, WEIR_TCP_OPEN);
    if (heir || (heir = another_call(tcp, call, WEIR_TCP_ENDED)))
        heir->heard_goodbye |= call->heard_goodbye;
    else
        weir_tcp_report(tcp, call->heard_goodbye ? WEIR_OOB_LEFT : WEIR_OOB_DIED, call->peer, NULL,
                        0);
    weir_tcp_call_move(tcp, call, WEIR_TCP_OVER);
}

void weir_tcp_call_refuse(struct weir_tcp *tcp, struct weir_tcp_call *call, const char *reason)
{
    weir_tcp_report(tcp, WEIR_OOB_REFUSED, WEIR_NO_PEER, reason, strlen(reason));
    weir_tcp_call_end(tcp, call);
}

static void consume(struct weir_tcp_call_buffer *buffer, size_t length)
{
    buffer->used -= length;
    memmove(buffer->bytes, buffer->bytes + length, buffer->used);
}

static void watch(struct weir_tcp *tcp, struct weir_tcp_call *call)
{
    struct epoll_event event = {EPOLLIN | (call->out.used ? EPOLLOUT : 0), {call}};
    if (event.events == call->watched)
        return;
    if (epoll_ctl(tcp->epoll, call->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, call->fd, &event) != 0)
        weir_tcp_call_end(tcp, call);
    call->watched = event.events;
}

/* A failed write does not end the call: the peer's last words may still be there to read. */
static void flush(struct weir_tcp *tcp, struct weir_tcp_call *call)
{
    if (call->fd < 0)
        return;
    ssize_t sent =
        call->out.used ? send(call->fd, call->out.bytes, call->out.used, MSG_NOSIGNAL) : 0;
    if (sent >= 0 || errno != EAGAIN)
        consume(&call->out, sent >= 0 ? (size_t)sent : call->out.used);
    watch(tcp, call);
}

void weir_tcp_call_dial(struct weir_tcp *tcp, struct weir_tcp_call *call)
{
    struct weir_notice notice = tcp->address;
    if ((uint32_t)call->peer != tcp->oob.rank &&
        !weir_job_find(&tcp->job, (uint32_t)call->peer, &notice))
        return;
    union weir_socket_address address;
    if (weir_socket_address_parse(&notice, &address))
        call->fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (call->fd < 0 ||
        (connect(call->fd, &address.any, weir_socket_address_length(&address.any)) != 0 &&
         errno != EINPROGRESS)) {
        weir_tcp_call_end(tcp, call);
        return;
    }
    tune(call->fd);
    weir_tcp_call_move(tcp, call, WEIR_TCP_DIALLED);
    flush(tcp, call);
}

bool weir_tcp_call_say(struct weir_tcp *tcp, struct weir_tcp_call *call, enum weir_frame_type type,
                       const void *bytes, size_t length)
{
    if (call->out.used + FRAME_HEADER_BYTES + length > sizeof call->out.bytes)
        return false;
    uint8_t *at = call->out.bytes + call->out.used;
    weir_put(&at, type, 1);
    weir_put(&at, length, 1);
    weir_copy(at, bytes, length);
    call->out.used += FRAME_HEADER_BYTES + length;
    flush(tcp, call);
    return true;
}

/* Gives the bytes used, or 0 if there is no whole frame. */
static size_t read_frame(struct weir_tcp *tcp, struct weir_tcp_call *call)
{
    if (call->in.used < FRAME_HEADER_BYTES)
        return 0;
    size_t type = call->in.bytes[0], length = call->in.bytes[1];
    if (type == WEIR_FRAME_GOODBYE) {
        call->heard_goodbye = true;
        weir_tcp_call_end(tcp, call);
    } else if (type != WEIR_FRAME_MESSAGE || length > WEIR_OOB_BYTES) {
        weir_tcp_call_refuse(tcp, call, "it held the key, but then sent a malformed frame");
    } else if (call->in.used >= FRAME_HEADER_BYTES + length) {
        weir_tcp_report(tcp, WEIR_OOB_MESSAGE, call->peer, call->in.bytes + FRAME_HEADER_BYTES,
                        length);
        return FRAME_HEADER_BYTES + length;
    }
    return 0;
}

static void hang_up(struct weir_tcp *tcp, struct weir_tcp_call *call)
{
    if (call->stage != WEIR_TCP_STRANGER)
        weir_tcp_call_end(tcp, call);
    else if (call->in.used)
        weir_tcp_call_refuse(tcp, call, "it hung up half-way through its hello");
    else
        weir_tcp_call_refuse(tcp, call, "it hung up without a word");
}

bool weir_tcp_call_serve(struct weir_tcp *tcp, struct weir_tcp_call *call)
{
    if (call->fd < 0)
        return false;
    struct weir_tcp_call_buffer *in = &call->in;
    ssize_t got = recv(call->fd, in->bytes + in->used, sizeof in->bytes - in->used, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        hang_up(tcp, call);
    if (got > 0) {
        in->used += (size_t)got;
        size_t used;
        while ((used = (call->stage == WEIR_TCP_OPEN ? read_frame : weir_hello_read)(tcp, call)))
            consume(in, used);
    }
    flush(tcp, call);
    return got > 0 && call->fd >= 0;
}
