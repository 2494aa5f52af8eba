/* The two descriptors on which a device speaks: asynchronous events, for what belongs to no work
 * request, and the completion channel, which only wakes a sleeper.
 *
 * Destroying a QP, CQ or SRQ blocks until its events have been acknowledged. So every event is
 * acknowledged as soon as it is read, and what it meant is kept in our own words. */
#include <poll.h>
#include <stdlib.h>

#include "backends/verbs/device.h"
#include "base/units.h"

#define EVENT_INTERVAL_NS WEIR_MS

enum {
    LAST_RECEIVE_PATIENCE_MS = 20
};

struct pending {
    struct weir_link link;
    struct weir_nic_event event;
};

bool weir_verbs_announce(struct weir_verbs *verbs, struct weir_nic_event event)
{
    struct pending *pending = malloc(sizeof *pending);
    if (!pending)
        return false;
    pending->event = event;
    weir_list_append(&verbs->events, &pending->link);
    return true;
}

void weir_verbs_forget_events(struct weir_verbs *verbs, uint32_t qp)
{
    WEIR_LIST_EACH (pending, &verbs->events, struct pending, link) {
        if (pending->event.qp == qp) {
            weir_list_remove(&verbs->events, &pending->link);
            free(pending);
        }
    }
}

static bool uses_port(const struct weir_verbs *verbs, int number)
{
    for (size_t i = 0; i < verbs->nic.caps.ports; i++)
        if (verbs->ports[i].number == number)
            return true;
    return false;
}

void weir_verbs_hear(struct weir_verbs *verbs, const struct ibv_async_event *event)
{
    if (event->event_type == IBV_EVENT_QP_LAST_WQE_REACHED) {
        ((struct weir_verbs_qp *)event->element.qp->qp_context)->took_last_receive = true;
        return;
    }
    struct weir_nic_event news = weir_verbs_event(event->event_type);
    const struct weir_verbs_lane *high = &verbs->lanes[WEIR_LANE_HIGH];
    if (news.news == WEIR_NIC_QP_ERROR) {
        struct weir_verbs_qp *qp = event->element.qp->qp_context;
        weir_qp_life_step(&qp->life, WEIR_QP_ON_ERROR);
        news.qp = qp->plan.qp;
    } else if (news.news == WEIR_NIC_CQ_ERROR) {
        news.lane = event->element.cq == high->cq ? WEIR_LANE_HIGH : WEIR_LANE_LOW;
    } else if (news.news == WEIR_NIC_SRQ_LOW || news.news == WEIR_NIC_SRQ_ERROR) {
        news.lane = event->element.srq == high->srq ? WEIR_LANE_HIGH : WEIR_LANE_LOW;
    } else if ((news.news == WEIR_NIC_PORT_DOWN || news.news == WEIR_NIC_PORT_UP) &&
               !uses_port(verbs, event->element.port_num)) {
        news.news = WEIR_NIC_OTHER;
    }
    weir_verbs_announce(verbs, news);
}

static void read_events(struct weir_verbs *verbs)
{
    for (struct ibv_async_event event; ibv_get_async_event(verbs->context, &event) == 0;) {
        weir_verbs_hear(verbs, &event);
        ibv_ack_async_event(&event);
    }
}

void weir_verbs_await_last_receive(struct weir_verbs *verbs, const struct weir_verbs_qp *qp)
{
    struct pollfd watched = {verbs->context->async_fd, POLLIN};
    for (int waited_ms = 0; !qp->took_last_receive && waited_ms < LAST_RECEIVE_PATIENCE_MS;
         waited_ms++) {
        poll(&watched, 1, 1);
        read_events(verbs);
    }
}

bool weir_verbs_poll_event(struct weir_nic *nic, uint64_t now, struct weir_nic_event *event)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    if (!verbs->events.first && weir_ration_allows(&verbs->ration, now)) {
        read_events(verbs);
        weir_ration_spend(&verbs->ration, now, EVENT_INTERVAL_NS);
    }
    struct pending *pending = WEIR_LIST_POP(&verbs->events, struct pending, link);
    if (!pending)
        return false;
    *event = pending->event;
    free(pending);
    return true;
}

/* A CQ that is armed speaks once, at its next completion, and must then be armed again. */
int weir_verbs_arm(struct weir_nic *nic)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    weir_ration_lift(&verbs->ration);
    struct ibv_cq *cq;
    for (void *user; ibv_get_cq_event(verbs->channel, &cq, &user) == 0;) {
        ((struct weir_verbs_lane *)user)->armed = false;
        ibv_ack_cq_events(cq, 1);
    }
    for (struct weir_verbs_lane *lane = verbs->lanes; lane < verbs->lanes + WEIR_LANES; lane++)
        if (lane->cq && !lane->armed && !(lane->armed = ibv_req_notify_cq(lane->cq, 0) == 0))
            return -1;
    return verbs->epoll;
}
