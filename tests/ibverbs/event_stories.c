/* Completion channels and asynchronous events. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "bench.h"

static void send_one(struct end *a, struct end *b)
{
    end_receive(b, 1, 0, 8);
    ASSERT_OK(end_post(a, 2, IBV_WR_SEND, 8, NULL));
    end_expect(a, 2, IBV_WC_SUCCESS);
}

static int take_cq_event(struct end *end)
{
    struct ibv_cq *cq;
    void *context;
    if (ibv_get_cq_event(end->channel, &cq, &context))
        return errno;
    g_assert_true(cq == end->cq && context == end);
    return 0;
}

static struct ibv_async_event take_event(struct end *end, enum ibv_event_type type)
{
    struct ibv_async_event event;
    ASSERT_OK(ibv_get_async_event(end->context, &event));
    g_assert_cmpstr(ibv_event_type_str(event.event_type), ==, ibv_event_type_str(type));
    ibv_ack_async_event(&event);
    return event;
}

STORY(a_channel_is_readable_while_it_has_events)
{
    fcntl(b->channel->fd, F_SETFL, O_NONBLOCK);
    send_one(a, b);
    ASSERT_OK(ibv_req_notify_cq(b->cq, 1));
    send_one(a, b); /* Not solicited. */
    g_assert_false(readable(b->channel->fd, 0));
    ASSERT_REFUSED(take_cq_event(b), EAGAIN, "");
    for (int i = 0; i < 2; i++) {
        ASSERT_OK(ibv_req_notify_cq(b->cq, 0));
        send_one(a, b);
    }
    for (int i = 0; i < 2; i++) {
        g_assert_true(readable(b->channel->fd, 0));
        ASSERT_OK(take_cq_event(b));
    }
    g_assert_false(readable(b->channel->fd, 0));
    listen_to_stderr();
    ibv_ack_cq_events(b->cq, 3);
    assert_heard("*1 more events were acknowledged than were taken*");
}

STORY(a_destroyed_cq_takes_its_events_with_it)
{
    ASSERT_OK(ibv_req_notify_cq(b->cq, 0));
    send_one(a, b);
    g_assert_true(readable(b->channel->fd, 0));
    ASSERT_OK(ibv_destroy_qp(g_steal_pointer(&b->qp)));
    ASSERT_OK(ibv_destroy_cq(g_steal_pointer(&b->cq)));
    g_assert_false(readable(b->channel->fd, 0));
}

static void *acknowledge_when_told(void *cq)
{
    for (struct stat said; fstat(STDERR_FILENO, &said) == 0 && !said.st_size;)
        g_usleep(10000);
    ibv_ack_cq_events(cq, 1);
    return NULL;
}

STORY(destroying_waits_for_acknowledgements_and_says_so)
{
    ASSERT_OK(ibv_req_notify_cq(b->cq, 0));
    send_one(a, b);
    ASSERT_OK(take_cq_event(b));
    ASSERT_OK(ibv_destroy_qp(g_steal_pointer(&b->qp)));
    listen_to_stderr();
    GThread *other = g_thread_new(NULL, acknowledge_when_told, b->cq);
    ASSERT_OK(ibv_destroy_cq(g_steal_pointer(&b->cq)));
    assert_heard("*ibv_destroy_cq waits for ibv_ack_cq_events()*not acknowledged: 1\n");
    g_thread_join(other);
}

static void do_nothing(G_GNUC_UNUSED int number)
{
}

STORY(a_signal_interrupts_a_wait)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    g_assert_cmpint(take_cq_event(b), ==, EINTR);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

STORY(an_event_goes_to_the_context_that_owns_the_qp)
{
    struct ibv_mr wrong = {.addr = b->memory, .rkey = b->mr->rkey + 1};
    listen_to_stderr();
    ASSERT_OK(end_post(a, 1, IBV_WR_RDMA_READ, 8, &wrong));
    g_assert_true(readable(b->context->async_fd, -1));
    end_expect(a, 1, IBV_WC_REM_ACCESS_ERR);
    assert_heard("*local access violation*names no region*");
    g_assert_false(readable(a->context->async_fd, 0));
    g_assert_true(take_event(b, IBV_EVENT_QP_ACCESS_ERR).element.qp == b->qp);

    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr made;
    g_assert_cmpint(b->qp->state, ==, IBV_QPS_RTS);
    ASSERT_OK(ibv_query_qp(b->qp, &attr, IBV_QP_STATE, &made));
    g_assert_cmpint(b->qp->state, ==, IBV_QPS_ERR);
    g_assert_cmpuint(made.cap.max_inline_data, ==, BENCH_INLINE);
}

STORY(an_overrun_ruins_the_cq)
{
    ASSERT_OK(ibv_resize_cq(a->cq, 1));
    g_assert_cmpint(a->cq->cqe, ==, 1);
    listen_to_stderr();
    ASSERT_OK(end_post(a, 1, IBV_WR_RDMA_WRITE, 8, b->mr));
    ASSERT_OK(end_post(a, 2, IBV_WR_RDMA_WRITE, 8, b->mr));
    g_assert_true(take_event(a, IBV_EVENT_CQ_ERR).element.cq == a->cq);
    assert_heard("*CQ error: a CQ of size 1 had no room*");
    ASSERT_REFUSED(ibv_poll_cq(a->cq, 1, &(struct ibv_wc){0}), -EOVERFLOW, "*has overrun*");
    ASSERT_REFUSED(ibv_start_poll(a->cq_ex, &(struct ibv_poll_cq_attr){0}), EOVERFLOW, "*overrun*");
}

STORY(a_shared_queue_reports_its_limit_and_its_last_receive)
{
    struct ibv_srq *srq = ibv_create_srq(b->pd, &(struct ibv_srq_init_attr){.attr = {2, 1}});
    struct ibv_qp_init_attr_ex plan = end_plan(b, IBV_QPT_RC);
    plan.srq = srq;
    ASSERT_OK(ibv_destroy_qp(b->qp));
    b->qp = ibv_create_qp_ex(b->context, &plan);
    ASSERT_OK(ibv_modify_qp(a->qp, &(struct ibv_qp_attr){IBV_QPS_RESET}, IBV_QP_STATE));
    end_connect(a, a->qp, b->qp->qp_num);
    end_connect(b, b->qp, a->qp->qp_num);

    struct ibv_recv_wr list[] = {{1, &list[1]}, {2, &list[2]}, {3}}, *bad;
    ASSERT_REFUSED(ibv_post_srq_recv(srq, list, &bad), ENOMEM, "*ibv_post_srq_recv: ENOMEM*");
    g_assert_true(bad == &list[2]);
    struct ibv_srq_attr attr = {.srq_limit = 2};
    ASSERT_OK(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
    ASSERT_OK(end_post(a, 9, IBV_WR_SEND, 0, NULL));
    g_assert_true(take_event(b, IBV_EVENT_SRQ_LIMIT_REACHED).element.srq == srq);
    ASSERT_OK(ibv_query_srq(srq, &attr));
    g_assert_true(attr.max_wr == 2 && attr.srq_limit == 0);

    ASSERT_OK(ibv_modify_qp(b->qp, &(struct ibv_qp_attr){IBV_QPS_ERR}, IBV_QP_STATE));
    g_assert_true(take_event(b, IBV_EVENT_QP_LAST_WQE_REACHED).element.qp == b->qp);
    ASSERT_REFUSED(ibv_destroy_srq(srq), EBUSY, "*ibv_destroy_srq: EBUSY*");
    ASSERT_OK(ibv_destroy_qp(g_steal_pointer(&b->qp)));
    ASSERT_OK(ibv_destroy_srq(srq));
}

/* Under the fault `link-down nth=1`. */
STORY(faulted_every_context_hears_of_the_port)
{
    ASSERT_OK(end_post(a, 1, IBV_WR_RDMA_WRITE, 8, b->mr));
    struct end *ends[] = {a, b};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        g_assert_cmpint(take_event(ends[i], IBV_EVENT_PORT_ERR).element.port_num, ==, 1);
        take_event(ends[i], IBV_EVENT_PORT_ACTIVE);
    }
}

void add_event_stories(void)
{
    ADD(RC, a_channel_is_readable_while_it_has_events);
    ADD(RC, a_destroyed_cq_takes_its_events_with_it);
    ADD(RC, destroying_waits_for_acknowledgements_and_says_so);
    ADD(RC, a_signal_interrupts_a_wait);
    ADD(RC, an_event_goes_to_the_context_that_owns_the_qp);
    ADD(RC, faulted_every_context_hears_of_the_port);
    ADD(RC, an_overrun_ruins_the_cq);
    ADD(RC, a_shared_queue_reports_its_limit_and_its_last_receive);
}
