/* Completion channels and asynchronous events.
 *
 * Programs poll these descriptors and make them non-blocking, so each is a real one: an eventfd
 * that is readable while a mailbox has letters. An event that was taken names its CQ, SRQ or QP by
 * address, which is why destroying one waits until its events have been acknowledged. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/posix.h"
#include "ibverbs/ibverbs.h"

struct letter {
    struct weir_link link;
    struct weir_ibv_source *source;
    enum ibv_event_type type;
};

int weir_ibv_mailbox_open(struct weir_ibv_mailbox *mailbox, struct weir_error *why)
{
    mailbox->fd = eventfd(0, EFD_CLOEXEC);
    if (mailbox->fd >= 0)
        return 0;
    int code = errno;
    weir_error_set(why, WEIR_ERR_SYSTEM, "no descriptor for its events: %s", strerror(code));
    return code;
}

static void empty(struct weir_ibv_mailbox *mailbox)
{
    while (mailbox->letters.count)
        free(WEIR_LIST_POP(&mailbox->letters, struct letter, link));
}

int weir_ibv_mailbox_renew(struct weir_ibv_mailbox *mailbox, struct weir_error *why)
{
    struct weir_ibv_mailbox fresh;
    int code = weir_ibv_mailbox_open(&fresh, why);
    if (code)
        return code;
    fcntl(fresh.fd, F_SETFL, fcntl(mailbox->fd, F_GETFL));
    dup3(fresh.fd, mailbox->fd, O_CLOEXEC);
    close(fresh.fd);
    empty(mailbox);
    return 0;
}

void weir_ibv_mailbox_close(struct weir_ibv_mailbox *mailbox)
{
    empty(mailbox);
    close(mailbox->fd);
}

void weir_ibv_mailbox_post(struct weir_ibv_mailbox *mailbox, struct weir_ibv_source *source,
                           enum ibv_event_type type)
{
    struct letter *letter = malloc(sizeof *letter);
    if (!letter) {
        weir_ibv_explain(__func__, ENOMEM, "an event was lost: the process is out of memory");
        return;
    }
    *letter = (struct letter){.source = source, .type = type};
    weir_list_append(&mailbox->letters, &letter->link);
    eventfd_write(mailbox->fd, 1); /* For every letter, or edge-triggered epoll would miss some. */
}

static void discard(struct weir_ibv_mailbox *mailbox, struct letter *letter)
{
    weir_list_remove(&mailbox->letters, &letter->link);
    free(letter);
    eventfd_t count;
    if (!mailbox->letters.count)
        eventfd_read(mailbox->fd, &count);
}

void weir_ibv_mailbox_purge(struct weir_ibv_mailbox *mailbox, const struct weir_ibv_source *source)
{
    WEIR_LIST_EACH (letter, &mailbox->letters, struct letter, link)
        if (letter->source == source)
            discard(mailbox, letter);
}

static void count_unacknowledged(struct weir_ibv_source *source, int64_t change)
{
    pthread_mutex_lock(source->mutex);
    int64_t count = source->unacknowledged + change;
    source->unacknowledged = WEIR_MAX(count, 0);
    pthread_cond_broadcast(source->cond);
    pthread_mutex_unlock(source->mutex);
    if (count < 0)
        weir_ibv_explain(__func__, 0, "%lld more events were acknowledged than were taken",
                         (long long)-count);
}

static bool take_first(struct weir_ibv_mailbox *mailbox, enum weir_verb verb, struct letter *taken)
{
    struct letter *first = WEIR_ITEM(mailbox->letters.first, struct letter, link);
    if (!first)
        return false;
    *taken = *first;
    discard(mailbox, first);
    struct weir_watch_subject subject = {0};
    if (taken->source) {
        count_unacknowledged(taken->source, 1);
        subject = taken->source->watched;
    }
    if (verb == WEIR_VERB_GET_CQ_EVENT)
        weir_watch_cq_event_taken(subject.cq);
    else
        weir_watch_event_taken(taken->type, subject);
    return true;
}

static int sleep_on(struct weir_node *node, int fd, enum weir_verb verb)
{
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || flags & O_NONBLOCK)
        return flags < 0 ? EBADF : EAGAIN;
    weir_watch_sleeping(verb);
    int code = weir_node_await(node, fd);
    weir_watch_woken(verb);
    /* Another thread may have closed the mailbox meanwhile, and then it is gone. */
    return fcntl(fd, F_GETFL) < 0 ? EBADF : code;
}

/* Gives 0, or -1 with errno, as both of its callers do. */
static int take(struct ibv_context *context, struct weir_ibv_mailbox *mailbox, enum weir_verb verb,
                struct letter *taken)
{
    for (;;) {
        struct weir_ibv_call call;
        int code = weir_ibv_begin(&call, context, verb);
        call.idle = !code && !take_first(mailbox, verb, taken);
        bool found = !code && !call.idle;
        if (weir_ibv_end(&call, code))
            return -1;
        if (found)
            return 0;
        if ((code = sleep_on(call.node, mailbox->fd, verb))) {
            errno = code;
            return -1;
        }
    }
}

WEIR_API int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    struct letter letter;
    if (take(context, &weir_ibv_context_of(context)->async, WEIR_VERB_GET_ASYNC_EVENT, &letter))
        return -1;
    *event = letter.source ? letter.source->event
                           : (struct ibv_async_event){.element.port_num = WEIR_MODEL_PORT};
    event->event_type = letter.type;
    return 0;
}

WEIR_API void ibv_ack_async_event(struct ibv_async_event *event)
{
    enum ibv_event_type type = event->event_type;
    if (type == IBV_EVENT_CQ_ERR)
        count_unacknowledged(&WEIR_IBV(cq, event->element.cq)->source, -1);
    else if (type == IBV_EVENT_SRQ_LIMIT_REACHED)
        count_unacknowledged(&WEIR_IBV(srq, event->element.srq)->source, -1);
    else if (type <= IBV_EVENT_SQ_DRAINED || type == IBV_EVENT_QP_LAST_WQE_REACHED)
        count_unacknowledged(&WEIR_IBV(qp, event->element.qp)->source, -1);
}

WEIR_API int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq,
                              void **cq_context)
{
    struct letter letter;
    if (take(channel->context, &WEIR_IBV(channel, channel)->mailbox, WEIR_VERB_GET_CQ_EVENT,
             &letter))
        return -1;
    *cq = letter.source->event.element.cq;
    *cq_context = (*cq)->cq_context;
    return 0;
}

WEIR_API void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
    count_unacknowledged(&WEIR_IBV(cq, cq)->source, -(int64_t)nevents);
}

void weir_ibv_source_drain(struct weir_ibv_source *source, enum weir_verb verb)
{
    /* Another thread may be about to acknowledge, so it has a second before this is a mistake. */
    struct timespec patience = weir_timespec_in(WEIR_SECOND);
    pthread_mutex_lock(source->mutex);
    while (source->unacknowledged &&
           !pthread_cond_timedwait(source->cond, source->mutex, &patience))
        continue;
    if (source->unacknowledged) {
        struct weir_error why;
        weir_error_set(
            &why, WEIR_ERR_INVALID,
            "%s waits for ibv_ack_cq_events() or ibv_ack_async_event(): events taken and "
            "not acknowledged: %u",
            weir_words_name(&weir_verb_words, verb), source->unacknowledged);
        weir_watch_note(true, why.message);
        weir_ibv_explain(__func__, 0, "%s", why.message);
        weir_watch_sleeping(verb);
        while (source->unacknowledged)
            pthread_cond_wait(source->cond, source->mutex);
        weir_watch_woken(verb);
    }
    pthread_mutex_unlock(source->mutex);
}

WEIR_API struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    struct weir_ibv_channel *channel = calloc(1, sizeof *channel);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, context, WEIR_VERB_CREATE_COMP_CHANNEL);
    if (!code)
        code = channel ? weir_ibv_mailbox_open(&channel->mailbox, &call.why)
                       : WEIR_IBV_NO_MEMORY(&call);
    if (!code) {
        channel->verbs = (struct ibv_comp_channel){context, channel->mailbox.fd};
        weir_ibv_adopt(&call, &channel->object, NULL);
    }
    return weir_ibv_end_making(&call, code, channel);
}

WEIR_API int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    struct weir_ibv_channel *own = WEIR_IBV(channel, channel);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, channel->context, WEIR_VERB_DESTROY_COMP_CHANNEL);
    if (!code && channel->refcnt)
        code = WEIR_IBV_REFUSE(&call, EBUSY, "%d CQs still use the channel", channel->refcnt);
    if (!code) {
        weir_ibv_disown(&call, &own->object);
        weir_ibv_mailbox_close(&own->mailbox);
        free(own);
    }
    return weir_ibv_end(&call, code);
}
