/* The channel: a listener, the calls and a timer, all behind one epoll descriptor.
 *
 * Sockets are read only when the news of the last round has been taken, and a round does a bounded
 * amount. So however strangers behave, they hold a few descriptors and a little memory, and take
 * their turn with the peers. */
#include "backends/tcp/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/posix.h"

enum {
    MOST_STRANGERS = 32,
    ROUND_EVENTS = 64
};

#define ROUND_INTERVAL_NS (200 * WEIR_US)
#define STRANGER_PATIENCE_NS (10 * WEIR_SECOND)
#define LISTEN_PAUSE_NS (100 * WEIR_MS)
#define FIRST_REDIAL_NS (250 * WEIR_US)
#define LONGEST_REDIAL_NS (25 * WEIR_MS)

struct news {
    struct weir_link link;
    struct weir_oob_input input;
};

static struct weir_tcp *tcp_of(struct weir_oob *oob)
{
    return (struct weir_tcp *)oob;
}

void weir_tcp_report(struct weir_tcp *tcp, enum weir_oob_news what, int32_t peer, const void *bytes,
                     size_t length)
{
    struct news *news = malloc(sizeof *news);
    if (!news)
        return; /* A loss, which the seam allows. */
    news->input = (struct weir_oob_input){what, peer, (uint32_t)length};
    weir_copy(news->input.bytes, bytes, length);
    weir_list_append(&tcp->news, &news->link);
}

static struct weir_tcp_call *oldest(struct weir_tcp *tcp, enum weir_tcp_call_stage stage)
{
    return WEIR_ITEM(tcp->calls[stage].first, struct weir_tcp_call, link);
}

/* A call that cannot be accepted stays queued, and would keep every sleeper awake. */
static void pause_listening(struct weir_tcp *tcp, uint64_t until)
{
    struct epoll_event event = {until == WEIR_NEVER ? EPOLLIN : 0, {&tcp->listener}};
    epoll_ctl(tcp->epoll, EPOLL_CTL_MOD, tcp->listener, &event);
    tcp->listen_due = until;
}

static bool answer_one(struct weir_tcp *tcp)
{
    int fd = accept4(tcp->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
        const char *reason = strerror(errno);
        weir_tcp_report(tcp, WEIR_OOB_REFUSED, WEIR_NO_PEER, reason, strlen(reason));
        pause_listening(tcp, tcp->now + LISTEN_PAUSE_NS);
    }
    if (fd < 0)
        return false;
    struct weir_tcp_call *call = weir_tcp_call_new(tcp, WEIR_NO_PEER, fd);
    if (call)
        weir_tcp_call_serve(tcp, call); /* A peer's hello is usually here already. */
    else
        close(fd);
    if (tcp->calls[WEIR_TCP_STRANGER].count > MOST_STRANGERS)
        weir_tcp_call_refuse(tcp, oldest(tcp, WEIR_TCP_STRANGER),
                             "it was silent, and newer callers needed its place");
    return true;
}

static void answer(struct weir_tcp *tcp)
{
    for (unsigned i = 0; i < ROUND_EVENTS && tcp->listen_due == WEIR_NEVER && answer_one(tcp); i++)
        ;
}

/* Ranks never start together. Looking for a late one again soon, and then ever less often, saves
 * its first message from having to be resent. */
static void redial(struct weir_tcp *tcp)
{
    WEIR_LIST_EACH (call, &tcp->calls[WEIR_TCP_WAITING], struct weir_tcp_call, link)
        weir_tcp_call_dial(tcp, call);
    tcp->redial_due = tcp->now + tcp->redial_wait_ns;
    tcp->redial_wait_ns = WEIR_MIN(tcp->redial_wait_ns * 5 / 4, LONGEST_REDIAL_NS);
}

static uint64_t stranger_due(struct weir_tcp *tcp)
{
    const struct weir_tcp_call *stranger = oldest(tcp, WEIR_TCP_STRANGER);
    return stranger ? stranger->since + STRANGER_PATIENCE_NS : WEIR_NEVER;
}

static uint64_t redial_due(struct weir_tcp *tcp)
{
    return oldest(tcp, WEIR_TCP_WAITING) ? tcp->redial_due : WEIR_NEVER;
}

static void keep_time(struct weir_tcp *tcp)
{
    while (stranger_due(tcp) <= tcp->now)
        weir_tcp_call_refuse(tcp, oldest(tcp, WEIR_TCP_STRANGER), "it did not say hello in time");
    if (redial_due(tcp) <= tcp->now)
        redial(tcp);
    if (tcp->listen_due <= tcp->now)
        pause_listening(tcp, WEIR_NEVER);
}

/* Also quiets a timer that has fired. */
static void set_timer(struct weir_tcp *tcp, uint64_t due)
{
    uint64_t ns = due == WEIR_NEVER ? 0 : WEIR_MAX(due, tcp->now + 1) - tcp->now;
    struct itimerspec time = {.it_value = weir_timespec_of(ns)};
    timerfd_settime(tcp->timer, 0, &time, NULL);
    tcp->timer_due = due;
}

/* For calls and news, which both begin with their link. */
static void free_all(struct weir_list *list)
{
    for (struct weir_link *link; (link = weir_list_pop(list));)
        free(link);
}

/* A peer whose call has ended may have had its last word on a call that is not open yet. */
static void settle(struct weir_tcp *tcp)
{
    if (oldest(tcp, WEIR_TCP_ENDED)) {
        answer(tcp);
        WEIR_LIST_EACH (call, &tcp->calls[WEIR_TCP_STRANGER], struct weir_tcp_call, link)
            weir_tcp_call_serve(tcp, call);
    }
    WEIR_LIST_EACH (call, &tcp->calls[WEIR_TCP_ENDED], struct weir_tcp_call, link)
        if (call->heard_goodbye || tcp->now - call->since >= tcp->job.grace_ns)
            weir_tcp_call_settle(tcp, call);
    free_all(&tcp->calls[WEIR_TCP_OVER]);
}

static void run_round(struct weir_tcp *tcp)
{
    struct epoll_event events[ROUND_EVENTS];
    int count = epoll_wait(tcp->epoll, events, ROUND_EVENTS, 0);
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr == &tcp->listener)
            answer(tcp);
        else if (events[i].data.ptr != &tcp->timer)
            weir_tcp_call_serve(tcp, events[i].data.ptr);
    }
    keep_time(tcp);
    settle(tcp);
}

static bool poll_channel(struct weir_oob *oob, uint64_t now, struct weir_oob_input *input)
{
    struct weir_tcp *tcp = tcp_of(oob);
    tcp->now = now;
    /* A round is paid for even if it finds news, or a flood of callers could hold progress here. */
    if (!tcp->news.first && weir_ration_allows(&tcp->ration, now)) {
        run_round(tcp);
        weir_ration_spend(&tcp->ration, now, ROUND_INTERVAL_NS);
    }
    struct news *news = WEIR_LIST_POP(&tcp->news, struct news, link);
    if (!news)
        return false;
    *input = news->input;
    free(news);
    return true;
}

static int arm(struct weir_oob *oob)
{
    struct weir_tcp *tcp = tcp_of(oob);
    weir_ration_lift(&tcp->ration);
    uint64_t due = WEIR_MIN(WEIR_MIN(stranger_due(tcp), redial_due(tcp)), tcp->listen_due);
    if (due != tcp->timer_due)
        set_timer(tcp, due);
    return tcp->epoll;
}

static enum weir_status send_message(struct weir_oob *oob, int32_t peer, const void *bytes,
                                     size_t length)
{
    struct weir_tcp *tcp = tcp_of(oob);
    if (peer < 0 || (uint32_t)peer >= oob->ranks || length > WEIR_OOB_BYTES)
        return WEIR_ERR_INVALID;
    struct weir_tcp_call *call = tcp->call_to[peer];
    if (!call) {
        if (!(call = weir_tcp_call_new(tcp, peer, -1)))
            return WEIR_ERR_NO_MEMORY;
        tcp->redial_wait_ns = FIRST_REDIAL_NS;
        tcp->redial_due = tcp->now + FIRST_REDIAL_NS;
    }
    bool queued = weir_tcp_call_say(tcp, call, WEIR_FRAME_MESSAGE, bytes, length);
    if (call->stage == WEIR_TCP_WAITING)
        weir_tcp_call_dial(tcp, call);
    if (call->stage >= WEIR_TCP_ENDED)
        return WEIR_ERR_UNREACHABLE;
    return queued ? WEIR_OK : WEIR_ERR_NO_BUFFER;
}

/* Accepts a channel that is half made. */
static void close_channel(struct weir_oob *oob)
{
    struct weir_tcp *tcp = tcp_of(oob);
    if (oob->incarnation) {
        weir_job_withdraw(&tcp->job);
        /* Callers still in the queue deserve a goodbye too. And a socket closed with bytes unread
         * is reset, which could overtake that goodbye. */
        run_round(tcp);
    }
    for (enum weir_tcp_call_stage stage = 0; stage < WEIR_TCP_STAGES; stage++) {
        WEIR_LIST_EACH (call, &tcp->calls[stage], struct weir_tcp_call, link) {
            if (stage == WEIR_TCP_DIALLED || stage == WEIR_TCP_OPEN)
                weir_tcp_call_say(tcp, call, WEIR_FRAME_GOODBYE, NULL, 0);
            weir_tcp_call_end(tcp, call);
        }
        free_all(&tcp->calls[stage]);
    }
    free_all(&tcp->news);
    const int fds[] = {tcp->listener, tcp->timer, tcp->epoll};
    for (size_t i = 0; i < WEIR_LEN(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    free(tcp->call_to);
    free(tcp);
}

const struct weir_oob_ops weir_tcp_ops = {send_message, poll_channel, arm, close_channel};
