/* Completing, in two steps. Collecting reads the provider's CQ, which is also what moves the data,
 * and marks each operation where it lies. Retiring then takes marked operations from the head of
 * their queue, so the transport sees them in posting order whatever order they finished in. */
#include "backends/ofi/device.h"

static void mark(struct weir_ofi_op *op, enum weir_status status, size_t length, uint32_t detail)
{
    op->returned = op->done = true;
    op->status = status;
    op->length = length;
    op->detail = detail;
    weir_ofi_qp_stir(op->qp);
}

/* Any error but these two says only that the stream has ended. */
static void mark_error(const struct fi_cq_err_entry *entry)
{
    struct weir_ofi_op *op = entry->op_context;
    if (!op) /* The provider was serving the peer's read or write. */
        return;
    if (entry->err != FI_ETRUNC && entry->err != FI_EACCES) {
        op->returned = true;
        weir_ofi_qp_hang_up(op->qp, entry->err);
        return;
    }
    mark(op, entry->err == FI_ETRUNC ? WEIR_ERR_LENGTH : WEIR_ERR_ACCESS, 0, entry->err);
    weir_ofi_qp_fail(op->qp, op->status, entry->err);
}

void weir_ofi_collect(struct weir_ofi *device, enum weir_lane lane)
{
    struct fid_cq *cq = device->lanes[lane].cq;
    for (;;) {
        struct fi_cq_msg_entry entries[32];
        struct fi_cq_err_entry failure = {0};
        ssize_t count = fi_cq_read(cq, entries, WEIR_LEN(entries));
        if (count == -FI_EAVAIL && fi_cq_readerr(cq, &failure, 0) > 0)
            mark_error(&failure);
        else if (count <= 0)
            return;
        for (ssize_t i = 0; i < count; i++)
            mark(entries[i].op_context, WEIR_OK, entries[i].flags & FI_RECV ? entries[i].len : 0,
                 0);
        weir_ofi_ring_bell(device);
    }
}

/* The operation at the head, if it is over: finished, or left behind by a failure. */
static struct weir_ofi_op *next_over(const struct weir_ofi_qp *qp,
                                     const struct weir_ofi_queue *queue)
{
    struct weir_ofi_op *op = weir_ofi_queue_at(queue, queue->retired);
    return queue->retired < queue->posted && (op->done || qp->trouble) ? op : NULL;
}

static struct weir_completion retire(struct weir_ofi_qp *qp, struct weir_ofi_queue *queue)
{
    const struct weir_ofi_op *op = weir_ofi_queue_at(queue, queue->retired++);
    struct weir_completion completion = {op->work.id, qp->plan.qp, WEIR_ERR_FLUSHED};
    if (op->done && !queue->broken) {
        completion.status = op->status;
        completion.length = op->length;
        completion.detail = op->detail;
    } else if (!queue->broken && queue == &qp->sends && qp->trouble == WEIR_ERR_UNREACHABLE) {
        completion.status = qp->trouble; /* The oldest unanswered send takes the blame. */
        completion.detail = qp->detail;
    }
    queue->broken = completion.status != WEIR_OK;
    return completion;
}

static size_t retire_sends(struct weir_ofi_qp *qp, struct weir_completion *completions, size_t most)
{
    size_t count = 0;
    for (const struct weir_ofi_op *op; count < most && (op = next_over(qp, &qp->sends));) {
        completions[count] = retire(qp, &qp->sends);
        count += op->work.signalled || completions[count].status;
    }
    return count;
}

static size_t retire_receives(struct weir_ofi_qp *qp, struct weir_completion *completions,
                              size_t most)
{
    const struct weir_ofi_shared *shared = &qp->device->lanes[qp->plan.lane].shared;
    size_t count = 0;
    for (const struct weir_ofi_op *op; count < most && (op = next_over(qp, &qp->receives));) {
        if (!qp->plan.receives && shared->taken == shared->posted)
            break;
        completions[count] = retire(qp, &qp->receives);
        if (qp->plan.receives)
            count++;
        else if (completions[count].status != WEIR_ERR_FLUSHED) /* Shared ones are not flushed. */
            weir_ofi_shared_take(qp, op->work.local, &completions[count++]);
    }
    return count;
}

static size_t serve(struct weir_ofi_qp *qp, struct weir_completion *completions, size_t most)
{
    if (qp->trouble)
        weir_ofi_qp_stop(qp); /* No buffer goes back while the provider might touch it. */
    size_t count = retire_sends(qp, completions, most);
    count += retire_receives(qp, completions + count, most - count);
    bool equipped = qp->plan.receives || weir_ofi_landings_open(qp);
    if (!qp->trouble)
        weir_ofi_issue(qp);
    if (!equipped || next_over(qp, &qp->sends) || next_over(qp, &qp->receives))
        weir_ofi_qp_stir(qp);
    return count;
}

size_t weir_ofi_poll(struct weir_nic *nic, enum weir_lane lane, struct weir_completion *completions,
                     size_t most)
{
    struct weir_ofi *device = weir_ofi_of(nic);
    struct weir_list *busy = &device->lanes[lane].busy;
    weir_ofi_collect(device, lane);
    /* A QP with more to give goes to the back, so that none starves. */
    size_t count = 0;
    for (size_t turns = busy->count; turns && count < most; turns--)
        count += serve(WEIR_LIST_POP(busy, struct weir_ofi_qp, busy_link), completions + count,
                       most - count);
    return count;
}
