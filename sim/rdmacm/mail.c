/* Carrying the handshake between processes, and the thread that stands in for the kernel.
 *
 * Each process listens on one Unix socket in the fabric's folder, and two processes share a line
 * however many ids they have, so an id costs no descriptor. When a process dies its lines close,
 * which tells its peers what the kernel would have told them. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/posix.h"
#include "rdmacm/cm.h"

struct letter {
    struct weir_link link;
    struct weir_cm_message message;
};

struct weir_cm_line {
    struct weir_link link;
    int fd;
    uint32_t agent;          /* 0 if the other end called. */
    struct weir_list unsent; /* The peer may be stopped in a debugger, with its socket full. */
};

static int poller = -1, door = -1, timer = -1;
static struct weir_list lines;
static uint32_t self;

static int watch(int operation, int fd, uint32_t events, void *owner)
{
    return epoll_ctl(poller, operation, fd, &(struct epoll_event){events, {.ptr = owner}});
}

static struct weir_cm_line *line_add(int fd, uint32_t agent)
{
    struct weir_cm_line *line = calloc(1, sizeof *line);
    if (!line || watch(EPOLL_CTL_ADD, fd, EPOLLIN, line)) {
        free(line);
        close(fd);
        return NULL;
    }
    line->fd = fd;
    line->agent = agent;
    weir_list_append(&lines, &line->link);
    return line;
}

static void line_free(struct weir_cm_line *line)
{
    WEIR_LIST_EACH (letter, &line->unsent, struct letter, link)
        free(letter);
    weir_list_remove(&lines, &line->link);
    close(line->fd);
    free(line);
}

/* Gives a socket that is bound or connected to the agent's name, or -1. */
static int agent_socket(uint32_t agent, bool binds)
{
    struct sockaddr_un name = {AF_UNIX};
    const char *folder = weir_port_facts()->folder;
    if ((size_t)snprintf(name.sun_path, sizeof name.sun_path, "%s/cm-%u", folder, agent) >=
        sizeof name.sun_path)
        return WEIR_CM_REFUSE(ENAMETOOLONG, "%s is too long a path for a socket", folder);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const struct sockaddr *address = (const struct sockaddr *)&name;
    if (fd < 0 || !(binds ? bind(fd, address, sizeof name) : connect(fd, address, sizeof name)))
        return fd;
    close(fd);
    return -1;
}

struct weir_cm_line *weir_cm_line_to(uint32_t agent)
{
    WEIR_LIST_EACH (line, &lines, struct weir_cm_line, link)
        if (line->agent == agent)
            return line;
    int fd = agent_socket(agent, false);
    return fd < 0 ? NULL : line_add(fd, agent);
}

bool weir_cm_has_called_others(void)
{
    WEIR_LIST_EACH (line, &lines, struct weir_cm_line, link)
        if (line->agent && line->agent != self)
            return true;
    return false;
}

/* False if it must be tried again. A line that has broken will say so when it is read. */
static bool post(const struct weir_cm_line *line, const struct weir_cm_message *message)
{
    return send(line->fd, message, sizeof *message, MSG_NOSIGNAL) >= 0 || errno != EAGAIN;
}

void weir_cm_line_send(struct weir_cm_line *line, const struct weir_cm_message *message)
{
    if (!line->unsent.count && post(line, message))
        return;
    struct letter *letter = calloc(1, sizeof *letter);
    if (!letter) {
        shutdown(line->fd, SHUT_RDWR); /* Both ends then hear that their connections are lost. */
        return;
    }
    letter->message = *message;
    weir_list_append(&line->unsent, &letter->link);
    watch(EPOLL_CTL_MOD, line->fd, EPOLLIN | EPOLLOUT, line);
}

static void line_flush(struct weir_cm_line *line)
{
    WEIR_LIST_EACH (letter, &line->unsent, struct letter, link) {
        if (!post(line, &letter->message))
            return;
        weir_list_remove(&line->unsent, &letter->link);
        free(letter);
    }
    watch(EPOLL_CTL_MOD, line->fd, EPOLLIN, line);
}

/* ECONNRESET comes ahead of the peer's last words, so only the end of the file ends the line. */
static void line_read(struct weir_cm_line *line)
{
    struct weir_cm_message message;
    ssize_t got;
    while ((got = recv(line->fd, &message, sizeof message, 0)) == sizeof message)
        weir_cm_arrive(line, &message);
    if (got < 0 && (errno == EAGAIN || errno == ECONNRESET))
        return;
    weir_cm_line_lost(line);
    watch(EPOLL_CTL_DEL, line->fd, 0, NULL);
    line_free(line);
}

/* The door is edge-triggered: out of descriptors, callers wait there and nothing spins. */
static void answer_door(void)
{
    int fd;
    while ((fd = accept4(door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0)
        line_add(fd, 0);
}

void weir_cm_mail_collect(void)
{
    struct epoll_event ready;
    while (epoll_wait(poller, &ready, 1, 0) == 1) {
        if (ready.data.ptr == &door)
            answer_door();
        else if (ready.data.ptr == &timer)
            weir_cm_alarms_ring();
        else if (ready.events == EPOLLOUT)
            line_flush(ready.data.ptr);
        else
            line_read(ready.data.ptr);
    }
}

static void *serve(WEIR_UNUSED void *nothing)
{
    pthread_setname_np(pthread_self(), "weir-cm");
    struct pollfd news = {poller, POLLIN};
    while (poll(&news, 1, -1) < 0 || news.revents == POLLIN) {
        weir_cm_enter("librdmacm");
        weir_cm_mail_collect();
        weir_cm_leave(0);
    }
    return NULL;
}

static int start_thread(void)
{
    pthread_t thread;
    int code = weir_thread_start(&thread, serve, NULL, false);
    return rdma_seterrno(code ? code : pthread_detach(thread));
}

int weir_cm_mail_open(void)
{
    if (poller >= 0)
        return 0;
    bool ready = !weir_cm_open() && !weir_cm_ports_open(&self) &&
                 (poller = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
                 (timer = weir_cm_alarms_open()) >= 0 && (door = agent_socket(self, true)) >= 0 &&
                 !listen(door, INT_MAX) && !watch(EPOLL_CTL_ADD, door, EPOLLIN | EPOLLET, &door) &&
                 !watch(EPOLL_CTL_ADD, timer, EPOLLIN, &timer) && !start_thread();
    if (ready)
        return 0;
    int code = errno;
    weir_cm_mail_forget();
    weir_cm_ports_forget();
    return WEIR_CM_REFUSE(code, "cannot join the fabric's connection manager: %s", strerror(code));
}

/* Only closes: after a fork, the parent is still using the same epoll set. */
void weir_cm_mail_forget(void)
{
    WEIR_LIST_EACH (line, &lines, struct weir_cm_line, link)
        line_free(line);
    int *const fds[] = {&poller, &door, &timer};
    for (size_t i = 0; i < WEIR_LEN(fds); i++) {
        if (*fds[i] >= 0)
            close(*fds[i]);
        *fds[i] = -1;
    }
}
