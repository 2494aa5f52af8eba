/* Devices, memory and events. */
#include <stdlib.h>

#include "tap/tap.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

void weir_tap_context(struct ibv_context *context)
{
    int saved = errno;
    struct weir_tapped_context *tapped = weir_tap_of(context) ? NULL : calloc(1, sizeof *tapped);
    if (tapped && weir_tap_attach(context, tapped)) {
        weir_watch_open(&(struct weir_watch_device){.name = context->device->name});
        tapped->real = context->ops;
        weir_tap_work_calls(context);
        weir_tap_creating_calls(context, tapped);
    } else {
        free(tapped);
    }
    errno = saved;
}

WEIR_TAP_EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    WEIR_TAP_REAL(ibv_open_device, NULL);
    struct ibv_context *context = real(device);
    if (context)
        weir_tap_context(context);
    else
        weir_watch_refusal(WEIR_VERB_OPEN_DEVICE, errno, NULL);
    return context;
}

/* Detached first, since another thread may be given the same address as soon as it is freed. */
WEIR_TAP_EXPORT int ibv_close_device(struct ibv_context *context)
{
    WEIR_TAP_REAL(ibv_close_device, -1);
    struct weir_tapped_context *tapped = weir_tap_detach(context);
    int result = real(context);
    if (result == 0) {
        free(tapped);
        weir_watch_close();
    } else if (tapped) {
        weir_watch_refusal(WEIR_VERB_CLOSE_DEVICE, errno, NULL);
        weir_tap_attach(context, tapped);
    }
    return result;
}

/* A context may have come by another way, such as a vendor's own call, but it needs one of these.
 */
WEIR_TAP_EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    WEIR_TAP_REAL(ibv_alloc_pd, NULL);
    weir_tap_context(context);
    struct ibv_pd *pd = real(context);
    if (!pd)
        weir_watch_refusal(WEIR_VERB_ALLOC_PD, errno, NULL);
    return pd;
}

WEIR_TAP_EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    WEIR_TAP_REAL(ibv_create_ah, NULL);
    struct ibv_ah *ah = real(pd, attr);
    if (!ah)
        weir_watch_refusal(WEIR_VERB_CREATE_AH, errno, NULL);
    return ah;
}

/* The library's three ways to register may call one another, and so us. */
static _Thread_local int registering;

static struct ibv_mr *registered(struct ibv_mr *mr, uint64_t iova, unsigned access)
{
    if (--registering)
        return mr;
    if (mr)
        weir_watch_mr_registered(mr, iova, access);
    else
        weir_watch_refusal(WEIR_VERB_REG_MR, errno, NULL);
    return mr;
}

WEIR_TAP_EXPORT struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    WEIR_TAP_REAL(ibv_reg_mr, NULL);
    registering++;
    return registered(real(pd, addr, length, access), (uintptr_t)addr, (unsigned)access);
}

WEIR_TAP_EXPORT struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length,
                                               uint64_t iova, int access)
{
    WEIR_TAP_REAL(ibv_reg_mr_iova, NULL);
    registering++;
    return registered(real(pd, addr, length, iova, access), iova, (unsigned)access);
}

WEIR_TAP_EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length,
                                                uint64_t iova, unsigned access)
{
    WEIR_TAP_REAL(ibv_reg_mr_iova2, NULL);
    registering++;
    return registered(real(pd, addr, length, iova, access), iova, access);
}

WEIR_TAP_EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
    WEIR_TAP_REAL(ibv_dereg_mr, ENOSYS);
    uint32_t lkey = mr->lkey;
    int error = real(mr);
    if (error)
        weir_watch_refusal(WEIR_VERB_DEREG_MR, error, NULL);
    else
        weir_watch_mr_deregistered(lkey);
    return error;
}

/* Asking whether a file blocks would cost a system call. One that has said EAGAIN does not, and a
 * program may spin on it. */
static _Thread_local int nonblocking[3] = {-1, -1, -1};

static int *nonblocking_for(enum weir_verb verb)
{
    return &nonblocking[verb - WEIR_VERB_GET_CQ_EVENT];
}

void weir_tap_before_wait(enum weir_verb verb, int fd)
{
    if (*nonblocking_for(verb) != fd)
        weir_watch_sleeping(verb);
}

void weir_tap_after_wait(enum weir_verb verb, int fd, int result)
{
    *nonblocking_for(verb) = result && errno == EAGAIN ? fd : -1;
    weir_watch_woken(verb);
}

WEIR_TAP_EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq,
                                     void **cq_context)
{
    WEIR_TAP_REAL(ibv_get_cq_event, -1);
    int fd = channel->fd;
    weir_tap_before_wait(WEIR_VERB_GET_CQ_EVENT, fd);
    int result = real(channel, cq, cq_context);
    weir_tap_after_wait(WEIR_VERB_GET_CQ_EVENT, fd, result);
    if (result == 0)
        weir_watch_cq_event_taken(weir_tap_watched_cq(*cq));
    return result;
}

static struct weir_watch_subject subject_of(const struct ibv_async_event *event)
{
    switch (event->event_type) {
    case IBV_EVENT_CQ_ERR:
        return (struct weir_watch_subject){.cq = weir_tap_watched_cq(event->element.cq)};
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_SRQ_LIMIT_REACHED:
        return (struct weir_watch_subject){.srq = weir_tap_of(event->element.srq)};
    default:
        if (event->event_type > IBV_EVENT_PATH_MIG_ERR &&
            event->event_type != IBV_EVENT_QP_LAST_WQE_REACHED)
            return (struct weir_watch_subject){NULL};
        return (struct weir_watch_subject){.qp = weir_tap_watched_qp(event->element.qp)};
    }
}

WEIR_TAP_EXPORT int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    WEIR_TAP_REAL(ibv_get_async_event, -1);
    int fd = context->async_fd;
    weir_tap_before_wait(WEIR_VERB_GET_ASYNC_EVENT, fd);
    int result = real(context, event);
    weir_tap_after_wait(WEIR_VERB_GET_ASYNC_EVENT, fd, result);
    if (result == 0)
        weir_watch_event_taken(event->event_type, subject_of(event));
    return result;
}
