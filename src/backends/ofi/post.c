/* Posting. Work goes into the QP's own queue, and from there to the provider as soon and as far as
 * it will take it, so -FI_EAGAIN never reaches the transport and never changes the order. */
#include "backends/ofi/device.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>

#include "base/bytes.h"

/* Left alone, tcp completes a send or write once it is buffered. An acknowledgement costs a
 * message, so only signalled work asks for one; on a stream it vouches for everything before it
 * too. */
static uint64_t completion_level(const struct weir_work *work)
{
    if (!work->signalled)
        return FI_INJECT_COMPLETE;
    return work->path == WEIR_PATH_SEND ? FI_TRANSMIT_COMPLETE : FI_DELIVERY_COMPLETE;
}

static ssize_t issue_transfer(struct fid_ep *endpoint, struct weir_ofi_op *op)
{
    const struct weir_work *work = &op->work;
    struct iovec local = {work->local.start, work->local.length};
    uint64_t flags = FI_COMPLETION | completion_level(work);
    if (work->path == WEIR_PATH_SEND)
        return fi_sendmsg(endpoint, &(struct fi_msg){&local, .iov_count = 1, .context = op}, flags);

    /* Verbs ignores the key of an empty transfer, but a provider checks it. */
    struct fi_rma_iov remote = {.key = WEIR_OFI_EMPTY_KEY};
    if (local.iov_len)
        remote = (struct fi_rma_iov){weir_ofi_region_offset(work->remote), local.iov_len,
                                     work->remote.key};
    struct fi_msg_rma message = {&local, .iov_count = 1, .rma_iov = &remote, .rma_iov_count = 1,
                                 .context = op};
    return work->path == WEIR_PATH_READ ? fi_readmsg(endpoint, &message, FI_COMPLETION)
                                        : fi_writemsg(endpoint, &message, flags);
}

static ssize_t issue_send(struct fid_ep *endpoint, struct weir_ofi_op *op)
{
    const struct weir_work *work = &op->work;
    uint64_t offset = weir_ofi_region_offset(work->remote);
    switch (work->path) {
    case WEIR_PATH_FETCH_ADD:
        return fi_fetch_atomic(endpoint, &work->operand, 1, NULL, work->local.start, NULL, 0,
                               offset, work->remote.key, FI_UINT64, FI_SUM, op);
    case WEIR_PATH_COMPARE_SWAP:
        return fi_compare_atomic(endpoint, &work->operand, 1, NULL, &work->compare, NULL,
                                 work->local.start, NULL, 0, offset, work->remote.key, FI_UINT64,
                                 FI_CSWAP, op);
    default:
        return issue_transfer(endpoint, op);
    }
}

static ssize_t issue_receive(struct fid_ep *endpoint, struct weir_ofi_op *op)
{
    return fi_recv(endpoint, op->work.local.start, op->work.local.length, NULL, 0, op);
}

static void issue_queue(struct weir_ofi_qp *qp, struct weir_ofi_queue *queue, uint32_t window,
                        ssize_t (*issue)(struct fid_ep *, struct weir_ofi_op *))
{
    while (qp->endpoint && !qp->hung_up && !qp->trouble && queue->issued < queue->posted &&
           queue->issued - queue->retired < window) {
        ssize_t code = issue(qp->endpoint, weir_ofi_queue_at(queue, queue->issued));
        if (code == -FI_EAGAIN) {
            weir_ofi_qp_stir(qp);
            return;
        }
        if (code)
            weir_ofi_qp_hang_up(qp, -code);
        else
            queue->issued++;
    }
}

void weir_ofi_issue(struct weir_ofi_qp *qp)
{
    issue_queue(qp, &qp->receives, UINT32_MAX, issue_receive);
    issue_queue(qp, &qp->sends, qp->device->provider->window, issue_send);
    if (qp->trouble)
        weir_ofi_qp_stir(qp); /* So that the work is flushed. */
}

static bool is_full(const struct weir_ofi_queue *queue)
{
    return queue->posted - queue->retired == queue->size;
}

enum weir_status weir_ofi_post_send(struct weir_nic *nic, const struct weir_work *work)
{
    struct weir_ofi *device = weir_ofi_of(nic);
    struct weir_ofi_qp *qp = weir_ofi_qp_find(device, work->qp);
    if (!qp || !qp->ready || (work->inlined && work->local.length > nic->caps.max_inline))
        return WEIR_ERR_INVALID;
    if (weir_path_is_atomic(work->path) && !nic->caps.atomics)
        return WEIR_ERR_UNSUPPORTED;
    if (is_full(&qp->sends))
        return WEIR_AGAIN;

    struct weir_ofi_op *op = weir_ofi_queue_at(&qp->sends, qp->sends.posted++);
    *op = (struct weir_ofi_op){qp, *work};
    if (work->inlined) {
        op->work.local.start = qp->inline_bytes + (op - qp->sends.ops) * nic->caps.max_inline;
        weir_copy(op->work.local.start, work->local.start, work->local.length);
    }
    weir_ofi_issue(qp);
    if (device->provider->lazy) /* The program may not call again for a long time. */
        weir_ofi_collect(device, qp->plan.lane);
    return WEIR_OK;
}

void weir_ofi_receive_add(struct weir_ofi_qp *qp, uint64_t id, struct weir_span buffer)
{
    *weir_ofi_queue_at(&qp->receives, qp->receives.posted++) =
        (struct weir_ofi_op){qp, {.id = id, .signalled = true, .local = buffer}};
}

enum weir_status weir_ofi_post_receive(struct weir_nic *nic, uint32_t number, enum weir_lane lane,
                                       uint64_t id, struct weir_span buffer)
{
    struct weir_ofi *device = weir_ofi_of(nic);
    if (number == WEIR_NO_QP)
        return weir_ofi_shared_post(&device->lanes[lane].shared, id, buffer);
    struct weir_ofi_qp *qp = weir_ofi_qp_find(device, number);
    if (!qp || !qp->plan.receives)
        return WEIR_ERR_INVALID;
    if (is_full(&qp->receives))
        return WEIR_AGAIN;
    weir_ofi_receive_add(qp, id, buffer);
    weir_ofi_issue(qp);
    return WEIR_OK;
}
