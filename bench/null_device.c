/* A libibverbs whose calls do nothing, so that all they cost under the tap is the recording. Its
 * send CQ is empty unless a send is outstanding, and its receive CQ likewise. */
#include <infiniband/verbs.h>

static struct ibv_cq cqs[2];
static int outstanding[2], cq_count;

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
    (void)qp, (void)wr, (void)bad;
    outstanding[0]++;
    return 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    (void)qp, (void)wr, (void)bad;
    outstanding[1]++;
    return 0;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc)
{
    if (!most || !outstanding[cq - cqs])
        return 0;
    outstanding[cq - cqs]--;
    *wc = (struct ibv_wc){.opcode = cq == cqs ? IBV_WC_SEND : IBV_WC_RECV, .qp_num = 17};
    return 1;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    static struct ibv_context context = {
        .ops = {.post_send = post_send, .post_recv = post_recv, .poll_cq = poll_cq}};
    context.device = device;
    return &context;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    (void)comp_vector;
    cqs[cq_count] = (struct ibv_cq){context, channel, cq_context, .cqe = cqe};
    return &cqs[cq_count++];
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    static struct ibv_qp qp = {.qp_num = 17, .qp_type = IBV_QPT_RC};
    qp.context = pd->context;
    qp.send_cq = qp_init_attr->send_cq;
    qp.recv_cq = qp_init_attr->recv_cq;
    return &qp;
}
