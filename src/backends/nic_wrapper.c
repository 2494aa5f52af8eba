#include "backends/nic_wrapper.h"

#include "base/list.h"

static struct weir_nic *inner_of(struct weir_nic *nic)
{
    return WEIR_OWNER(nic, struct weir_nic_wrapper, nic)->inner;
}

static enum weir_status pass_cq_size(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                     struct weir_error *error)
{
    return inner_of(nic)->ops->cq_size(inner_of(nic), lane, depth, error);
}

static enum weir_status pass_srq_open(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                      struct weir_error *error)
{
    return inner_of(nic)->ops->srq_open(inner_of(nic), lane, depth, error);
}

static enum weir_status pass_srq_arm(struct weir_nic *nic, enum weir_lane lane, uint32_t limit,
                                     struct weir_error *error)
{
    return inner_of(nic)->ops->srq_arm(inner_of(nic), lane, limit, error);
}

static enum weir_status pass_qp_prepare(struct weir_nic *nic, const struct weir_qp_plan *plan,
                                        struct weir_qp_address *address, struct weir_error *error)
{
    return inner_of(nic)->ops->qp_prepare(inner_of(nic), plan, address, error);
}

static enum weir_status pass_qp_connect(struct weir_nic *nic, uint32_t qp,
                                        const struct weir_qp_address *remote,
                                        struct weir_error *error)
{
    return inner_of(nic)->ops->qp_connect(inner_of(nic), qp, remote, error);
}

static void pass_qp_close(struct weir_nic *nic, uint32_t qp)
{
    inner_of(nic)->ops->qp_close(inner_of(nic), qp);
}

static enum weir_status pass_post_send(struct weir_nic *nic, const struct weir_work *work)
{
    return inner_of(nic)->ops->post_send(inner_of(nic), work);
}

static enum weir_status pass_post_receive(struct weir_nic *nic, uint32_t qp, enum weir_lane lane,
                                          uint64_t id, struct weir_span buffer)
{
    return inner_of(nic)->ops->post_receive(inner_of(nic), qp, lane, id, buffer);
}

static size_t pass_poll(struct weir_nic *nic, enum weir_lane lane,
                        struct weir_completion *completions, size_t most)
{
    return inner_of(nic)->ops->poll(inner_of(nic), lane, completions, most);
}

static uint32_t pass_ring_poll(struct weir_nic *nic, struct weir_span slot, uint32_t lap)
{
    return inner_of(nic)->ops->ring_poll(inner_of(nic), slot, lap);
}

static bool pass_poll_event(struct weir_nic *nic, uint64_t now, struct weir_nic_event *event)
{
    return inner_of(nic)->ops->poll_event(inner_of(nic), now, event);
}

static int pass_arm(struct weir_nic *nic)
{
    return inner_of(nic)->ops->arm(inner_of(nic));
}

void weir_nic_wrapper_init(struct weir_nic_wrapper *wrapper, struct weir_nic *inner)
{
    wrapper->nic = (struct weir_nic){&wrapper->ops, inner->caps};
    wrapper->inner = inner;
    wrapper->ops = (struct weir_nic_ops){
        .cq_size = pass_cq_size,
        .srq_open = pass_srq_open,
        .srq_arm = pass_srq_arm,
        .qp_prepare = pass_qp_prepare,
        .qp_connect = pass_qp_connect,
        .qp_close = pass_qp_close,
        .post_send = pass_post_send,
        .post_receive = pass_post_receive,
        .poll = pass_poll,
        .ring_poll = pass_ring_poll,
        .poll_event = pass_poll_event,
        .arm = pass_arm,
    };
}
