/* null_calls COUNT: makes COUNT of each call on the null device, and prints the ns that each took.
 * Each has a function of its own, for callgrind to count. */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    BATCH = 100
};

static struct ibv_qp *qp;
static struct ibv_sge piece = {.length = 64};

#define BATCH_OF(name, call)                                  \
    __attribute__((noinline, noclone)) static void name(void) \
    {                                                         \
        for (int i = 0; i < BATCH; i++)                       \
            call;                                             \
    }

static struct ibv_send_wr send = {.sg_list = &piece,
                                  .num_sge = 1,
                                  .opcode = IBV_WR_SEND,
                                  .send_flags = IBV_SEND_SIGNALED},
                          *bad_send;
static struct ibv_recv_wr receive = {.sg_list = &piece, .num_sge = 1}, *bad_receive;
static struct ibv_wc wc;

BATCH_OF(batch_post_send, ibv_post_send(qp, &send, &bad_send))
BATCH_OF(batch_post_recv, ibv_post_recv(qp, &receive, &bad_receive))
BATCH_OF(batch_poll_send, ibv_poll_cq(qp->send_cq, 1, &wc))
BATCH_OF(batch_poll_recv, ibv_poll_cq(qp->recv_cq, 1, &wc))
BATCH_OF(batch_poll_empty, ibv_poll_cq(qp->recv_cq, 1, &wc))

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } calls[] = {{"post_send", batch_post_send},
                 {"post_recv", batch_post_recv},
                 {"poll_send", batch_poll_send},
                 {"poll_recv", batch_poll_recv},
                 {"poll_empty", batch_poll_empty}};
    const size_t kinds = sizeof calls / sizeof *calls,
                 batches = argc > 1 ? strtoul(argv[1], NULL, 10) / BATCH : 0;
    double *took = batches ? calloc(kinds * batches, sizeof *took) : NULL;
    if (!took)
        return 2;
    static struct ibv_device device = {.name = "null0"};
    struct ibv_pd pd = {ibv_open_device(&device)};
    struct ibv_qp_init_attr attr = {.cap = {BATCH, BATCH, 1, 1}, .qp_type = IBV_QPT_RC};
    attr.send_cq = ibv_create_cq(pd.context, BATCH, NULL, NULL, 0);
    attr.recv_cq = ibv_create_cq(pd.context, BATCH, NULL, NULL, 0);
    qp = ibv_create_qp(&pd, &attr);

    for (size_t batch = 0; batch < batches; batch++) {
        for (size_t i = 0; i < kinds; i++) {
            double start = now_ns();
            calls[i].run();
            took[i * batches + batch] = now_ns() - start;
        }
    }
    for (size_t i = 0; i < kinds; i++) {
        qsort(took + i * batches, batches, sizeof *took, compare);
        printf("%s %.1f\n", calls[i].name, took[i * batches + batches / 2] / BATCH);
    }
    free(took);
    return 0;
}
