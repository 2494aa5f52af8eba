/* Event channels.
 *
 * A channel's descriptor is one end of a socket pair, and holds a byte exactly while an event
 * waits. A thread sleeps by peeking at it, so poll(), O_NONBLOCK, signals and cancellation all
 * behave as they do with the kernel's descriptor. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rdmacm/cm.h"
#include "watch/watch.h"

struct channel {
    struct rdma_event_channel channel;
    struct weir_link link;
    int bell; /* The other end; -1 once the channel is destroyed. */
    pthread_t destroyer;
    struct weir_list events;
};

struct event {
    struct rdma_cm_event event;
    struct weir_link link;
    struct weir_cm_id *owner; /* Whose destruction waits for it: for a request, the listener's. */
    const char *why;
    uint8_t data[WEIR_CM_REPLY_BYTES];
};

/* Programs such as rping destroy a channel while another thread is about to wait on it. So its
 * memory is kept, and used again. */
static struct weir_list retired;

static struct channel *channel_of(struct rdma_event_channel *channel)
{
    return WEIR_OWNER(channel, struct channel, channel);
}

struct rdma_event_channel *weir_cm_channel_create(void)
{
    int ends[2];
    if (weir_cm_mail_open() || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return NULL;
    struct channel *made = WEIR_LIST_POP(&retired, struct channel, link);
    if (!made && !(made = malloc(sizeof *made))) {
        close(ends[0]);
        close(ends[1]);
        return NULL;
    }
    *made = (struct channel){.channel.fd = ends[0], .bell = ends[1]};
    return &made->channel;
}

/* The kernel ends the connections of ids that are left on a channel. */
void weir_cm_channel_destroy(struct rdma_event_channel *channel)
{
    struct channel *own = channel_of(channel);
    WEIR_LIST_EACH (id, &weir_cm.ids, struct weir_cm_id, link)
        if (id->id.channel == channel) {
            weir_cm_id_hang_up(id);
            id->id.channel = NULL;
        }
    WEIR_LIST_EACH (event, &own->events, struct event, link)
        free(event);
    close(own->bell);
    close(channel->fd);
    *own = (struct channel){.channel.fd = -1, .bell = -1, .destroyer = pthread_self()};
    weir_list_append(&retired, &own->link);
}

static void hush(const struct channel *channel)
{
    char byte;
    recv(channel->channel.fd, &byte, 1, MSG_DONTWAIT);
}

/* Every event rings, for the sake of edge-triggered epoll. */
static void push(struct channel *channel, struct event *event)
{
    send(channel->bell, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (channel->events.count)
        hush(channel);
    weir_list_append(&channel->events, &event->link);
}

static void pull(struct channel *channel, struct event *event)
{
    weir_list_remove(&channel->events, &event->link);
    if (!channel->events.count)
        hush(channel);
}

/* The peer's READ depths are turned round, so that they can be handed straight to rdma_accept(). */
static void describe_peer(struct event *event, const struct weir_cm_id *id,
                          const struct weir_cm_message *message)
{
    const struct weir_cm_terms *terms = &message->terms;
    const void *data =
        message->data_bytes ? memcpy(event->data, message->data, sizeof event->data) : NULL;
    if (!weir_cm_is_datagram(id))
        event->event.param.conn = (struct rdma_conn_param){data,
                                                           message->data_bytes,
                                                           terms->initiator_depth,
                                                           terms->responder_resources,
                                                           terms->flow_control,
                                                           terms->retry_count,
                                                           terms->rnr_retry_count,
                                                           terms->srq,
                                                           terms->qp_num};
    else if (message->kind == WEIR_MAIL_REPLY)
        event->event.param.ud = (struct rdma_ud_param){
            data, message->data_bytes, weir_cm_route_address(id), terms->qp_num, RDMA_UDP_QKEY};
    else
        event->event.param.ud = (struct rdma_ud_param){data, message->data_bytes};
}

void weir_cm_event_queue(struct weir_cm_id *id, enum rdma_cm_event_type type, int status,
                         const struct weir_cm_message *message, const char *why)
{
    struct event *event = id->id.channel ? calloc(1, sizeof *event) : NULL;
    if (!event) {
        weir_cm_explain("%s is lost, for want of %s", rdma_event_str(type),
                        id->id.channel ? "memory" : "a channel");
        return;
    }
    event->owner = type == RDMA_CM_EVENT_CONNECT_REQUEST ? id->listener : id;
    event->event = (struct rdma_cm_event){&id->id, event->owner == id ? NULL : &event->owner->id,
                                          type, status};
    event->why = why;
    if (message)
        describe_peer(event, id, message);
    push(channel_of(id->id.channel), event);
}

void weir_cm_events_move(struct weir_cm_id *id, struct rdma_event_channel *to)
{
    if (!id->id.channel || id->inherited)
        return;
    struct channel *from = channel_of(id->id.channel);
    WEIR_LIST_EACH (event, &from->events, struct event, link) {
        struct weir_cm_id *subject = weir_cm_id_of(event->event.id);
        if (subject != id && subject->listener != id)
            continue;
        pull(from, event);
        subject->id.channel = to;
        if (to)
            push(channel_of(to), event);
        else
            free(event);
    }
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
    weir_cm_enter(__func__);
    struct rdma_event_channel *channel = weir_cm_channel_create();
    weir_cm_leave(0);
    return channel;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
    weir_cm_enter(__func__);
    weir_cm_channel_destroy(channel);
    weir_cm_leave(0);
}

static struct event *take(struct channel *channel)
{
    struct event *event;
    while ((event = WEIR_ITEM(channel->events.first, struct event, link))) {
        pull(channel, event);
        if (weir_cm_event_prepare(&event->event)) {
            weir_cm_record_event(&event->event, event->why);
            event->owner->unacknowledged++;
            break;
        }
        free(event);
    }
    return event;
}

/* As with the kernel, destroying a channel does not wake a thread that waits on it. */
static _Noreturn void sleep_for_ever(void)
{
    for (;;)
        pause();
}

static int await(int fd)
{
    char byte;
    int flags = fcntl(fd, F_GETFL);
    if (flags >= 0 && flags & O_NONBLOCK)
        return rdma_seterrno(EAGAIN);
    weir_watch_sleeping(WEIR_VERB_GET_CM_EVENT);
    ssize_t got = recv(fd, &byte, 1, MSG_PEEK);
    weir_watch_woken(WEIR_VERB_GET_CM_EVENT);
    if (got == 0)
        sleep_for_ever();
    return got < 0 && errno != EBADF ? -1 : 0;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    struct channel *own = channel_of(channel);
    for (int fd = -1; fd < 0 || !await(fd); weir_cm_leave(0)) {
        weir_cm_enter(__func__);
        if (!channel || !event)
            return weir_cm_leave(WEIR_CM_REFUSE(EINVAL, "an argument is NULL"));
        if (own->bell < 0 && !pthread_equal(own->destroyer, pthread_self())) {
            weir_cm_leave(0);
            sleep_for_ever();
        }
        fd = channel->fd;
        if (fcntl(fd, F_GETFD) < 0)
            return weir_cm_leave(WEIR_CM_REFUSE(EBADF, "the channel has been closed"));
        weir_cm_mail_collect();
        struct event *taken = take(own);
        if (taken) {
            *event = &taken->event;
            return weir_cm_leave(0);
        }
    }
    return -1;
}

static void acknowledge(struct rdma_cm_event *event)
{
    struct event *own = WEIR_OWNER(event, struct event, event);
    weir_cm_acknowledged(own->owner);
    free(own);
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    weir_cm_enter(__func__);
    if (!event)
        return weir_cm_leave(WEIR_CM_REFUSE(EINVAL, "the event is NULL"));
    acknowledge(event);
    return weir_cm_leave(0);
}

void weir_cm_event_release(struct weir_cm_id *id)
{
    if (id->id.event)
        acknowledge(id->id.event);
    id->id.event = NULL;
}

int weir_cm_complete(struct weir_cm_id *id, int result)
{
    if (result || !id->synchronous)
        return weir_cm_leave(result);
    weir_cm_event_release(id);
    weir_cm_leave(0);
    if (rdma_get_cm_event(id->id.channel, &id->id.event) || !id->id.event)
        return -1;
    const struct rdma_cm_event *event = id->id.event;
    return rdma_seterrno(event->event == RDMA_CM_EVENT_REJECTED ? ECONNREFUSED
                                                                : abs(event->status));
}
