/* The shared receive queue, which is ours rather than the provider's. A provider's completion does
 * not say which endpoint a shared receive served, and `sockets` goes on using an endpoint that was
 * closed half-way through one.
 *
 * So each QP receives into a few landing buffers of its own, and a message is copied from there to
 * the next shared receive. While the shared queue is dry, messages stay where they landed and the
 * stream backs up behind them, as it would behind an RNR. */
#include "backends/ofi/device.h"

#include <stdlib.h>

#include "base/bytes.h"

enum weir_status weir_ofi_srq_open(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                   struct weir_error *error)
{
    struct weir_ofi_shared *shared = &weir_ofi_of(nic)->lanes[lane].shared;
    if (shared->size || !depth || depth > nic->caps.max_queue)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "a lane has one shared queue, of 1 to %u receives", nic->caps.max_queue);
    if (!(shared->receives = calloc(depth, sizeof *shared->receives)))
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "no memory for a shared receive queue");
    shared->size = depth;
    return WEIR_OK;
}

enum weir_status weir_ofi_srq_arm(struct weir_nic *nic, enum weir_lane lane, uint32_t limit,
                                  WEIR_UNUSED struct weir_error *error)
{
    weir_ofi_of(nic)->lanes[lane].shared.low_limit = limit;
    return WEIR_OK;
}

enum weir_status weir_ofi_shared_post(struct weir_ofi_shared *shared, uint64_t id,
                                      struct weir_span buffer)
{
    if (shared->posted - shared->taken == shared->size)
        return shared->size ? WEIR_AGAIN : WEIR_ERR_INVALID;
    shared->receives[shared->posted++ % shared->size] =
        (struct weir_ofi_shared_receive){id, buffer};
    shared->longest = WEIR_MAX(shared->longest, buffer.length);
    return WEIR_OK;
}

/* A lane's shared receives are all of one size, which is known once the first is posted. */
bool weir_ofi_landings_open(struct weir_ofi_qp *qp)
{
    size_t bytes = qp->device->lanes[qp->plan.lane].shared.longest;
    if (qp->landing_bytes || qp->trouble)
        return true;
    if (!bytes)
        return false;
    if (!(qp->landing_bytes = malloc(WEIR_OFI_LANDINGS * bytes))) {
        weir_ofi_qp_fail(qp, WEIR_ERR_NO_MEMORY, FI_ENOMEM);
        return true;
    }
    for (size_t i = 0; i < WEIR_OFI_LANDINGS; i++)
        weir_ofi_receive_add(qp, 0, (struct weir_span){qp->landing_bytes + i * bytes, bytes});
    /* The provider may already hold a message for them, which no descriptor would announce. */
    weir_ofi_ring_bell(qp->device);
    return true;
}

void weir_ofi_shared_take(struct weir_ofi_qp *qp, struct weir_span landing,
                          struct weir_completion *completion)
{
    struct weir_ofi_shared *shared = &qp->device->lanes[qp->plan.lane].shared;
    const struct weir_ofi_shared_receive *receive =
        &shared->receives[shared->taken++ % shared->size];
    completion->id = receive->id;
    if (shared->posted - shared->taken < shared->low_limit) {
        shared->low = true;
        shared->low_limit = 0;
    }
    if (completion->length > receive->buffer.length) {
        *completion = (struct weir_completion){receive->id, qp->plan.qp, WEIR_ERR_LENGTH};
        qp->receives.broken = true;
        weir_ofi_qp_fail(qp, WEIR_ERR_LENGTH, FI_ETRUNC);
        weir_ofi_qp_stop(qp);
    }
    weir_copy(receive->buffer.start, landing.start, completion->length);
    if (!qp->trouble)
        weir_ofi_receive_add(qp, 0, landing);
}
