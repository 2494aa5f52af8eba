/* Threads and forks. */
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

enum {
    THREADS = 4,
    ADDITIONS = 300,
};

struct adder {
    struct end *owner; /* Of the counter. */
    struct end own;
    struct ibv_qp *peer;
};

static void *add_up(void *data)
{
    struct adder *adder = data;
    struct ibv_qp_init_attr_ex plan = end_plan(adder->owner, IBV_QPT_RC);
    end_open(&adder->own, bench_context(), IBV_QPT_RC);
    adder->peer = ibv_create_qp_ex(adder->owner->context, &plan);
    end_connect(&adder->own, adder->own.qp, adder->peer->qp_num);
    end_connect(adder->owner, adder->peer, adder->own.qp->qp_num);
    for (uint64_t i = 0; i < ADDITIONS; i++) {
        ASSERT_OK(end_post(&adder->own, i, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, adder->owner->mr));
        end_expect(&adder->own, i, IBV_WC_SUCCESS);
    }
    ASSERT_OK(ibv_destroy_qp(adder->peer));
    end_close(&adder->own);
    return NULL;
}

STORY(threads_share_the_device)
{
    struct adder adders[THREADS];
    GThread *threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        adders[i].owner = b;
        threads[i] = g_thread_new(NULL, add_up, &adders[i]);
    }
    for (int i = 0; i < THREADS; i++)
        g_thread_join(threads[i]);
    g_assert_cmpuint(*(uint64_t *)b->memory, ==, THREADS * ADDITIONS);
}

static void *wait_for_ever(void *end)
{
    struct ibv_async_event event;
    ibv_get_async_event(((struct end *)end)->context, &event);
    return NULL;
}

STORY(a_waiting_thread_can_be_cancelled)
{
    pthread_t thread;
    void *result;
    ASSERT_OK(pthread_create(&thread, NULL, wait_for_ever, b));
    pthread_cancel(thread);
    pthread_join(thread, &result);
    g_assert_true(result == PTHREAD_CANCELED);
    ASSERT_OK(end_post(a, 1, IBV_WR_RDMA_WRITE, 8, b->mr));
    end_expect(a, 1, IBV_WC_SUCCESS);
}

static void write_to_parent(struct end *inherited, struct ibv_context *unused, int pipe_in,
                            int pipe_out)
{
    ASSERT_REFUSED(end_post(inherited, 1, IBV_WR_SEND, 8, NULL), EPERM, "*before fork()*");
    ASSERT_OK(ibv_close_device(inherited->context));
    struct end own;
    end_open(&own, unused, IBV_QPT_RC);
    end_connect(&own, own.qp, inherited->qp->qp_num);
    g_assert_cmpint(write(pipe_out, &own.qp->qp_num, 4), ==, 4);
    g_assert_true(readable(pipe_in, -1));
    g_strlcpy(own.memory, "child", 6);
    ASSERT_OK(end_post(&own, 1, IBV_WR_RDMA_WRITE, 6, inherited->mr));
    end_expect(&own, 1, IBV_WC_SUCCESS);
    end_close(&own);
}

STORY(a_forked_child_takes_over_an_unused_context)
{
    int up[2], down[2], status;
    uint32_t number;
    ASSERT_OK(ibv_fork_init() || pipe(up) || pipe(down));
    ASSERT_OK(ibv_modify_qp(b->qp, &(struct ibv_qp_attr){IBV_QPS_RESET}, IBV_QP_STATE));
    struct ibv_context *unused = bench_context();
    pid_t child = fork();
    if (!child) {
        write_to_parent(b, unused, down[0], up[1]);
        exit(0);
    }
    close(up[1]);
    g_assert_cmpint(read(up[0], &number, 4), ==, 4);
    end_connect(b, b->qp, number);
    g_assert_cmpint(write(down[1], "", 1), ==, 1);
    waitpid(child, &status, 0); /* The write lands although this process makes no call. */
    ASSERT_OK(status);
    g_assert_cmpstr(b->memory, ==, "child");
    ASSERT_OK(ibv_close_device(unused));
}

STORY(a_forked_child_opens_the_device_anew)
{
    int status;
    pid_t child = fork();
    if (!child) {
        struct end own;
        end_open(&own, bench_context(), IBV_QPT_RC);
        end_connect(&own, own.qp, own.qp->qp_num);
        ASSERT_OK(end_post(&own, 1, IBV_WR_RDMA_READ, 8, own.mr));
        end_expect(&own, 1, IBV_WC_SUCCESS);
        g_assert_cmpuint(own.qp->qp_num, !=, a->qp->qp_num);
        end_close(&own);
        exit(0);
    }
    waitpid(child, &status, 0);
    ASSERT_OK(status);
}

void add_process_stories(void)
{
    ADD(RC, threads_share_the_device);
    ADD(RC, a_waiting_thread_can_be_cancelled);
    ADD(RC, a_forked_child_takes_over_an_unused_context);
    ADD(RC, a_forked_child_opens_the_device_anew);
}
