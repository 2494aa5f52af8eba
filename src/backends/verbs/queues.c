/* The queues that a lane's QPs share: one CQ, for sends and receives alike, and perhaps an SRQ. */
#include <errno.h>

#include "backends/verbs/device.h"
#include "base/array.h"

enum weir_status weir_verbs_cq_size(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                    struct weir_error *error)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    struct ibv_cq **cq = &verbs->lanes[lane].cq;
    int trouble = 0;
    if (!*cq) {
        *cq = ibv_create_cq(verbs->context, (int)depth, &verbs->lanes[lane], verbs->channel, 0);
        trouble = *cq ? 0 : errno;
    } else if (depth > (uint32_t)(*cq)->cqe) { /* Devices round up, so it may be big enough. */
        trouble = ibv_resize_cq(*cq, (int)depth);
    }
    if (!trouble)
        return WEIR_OK;
    return weir_verbs_failure(verbs, trouble, *cq ? "grow a CQ (set cq_size)" : "create a CQ",
                              (uint64_t)depth * WEIR_QUEUE_ENTRY_BYTES, error);
}

enum weir_status weir_verbs_srq_open(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                     struct weir_error *error)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    struct ibv_srq_init_attr wanted = {.attr = {.max_wr = depth, .max_sge = 1}};
    if ((verbs->lanes[lane].srq = ibv_create_srq(verbs->pd, &wanted)))
        return WEIR_OK;
    return weir_verbs_failure(verbs, errno, "create a shared receive queue",
                              (uint64_t)depth * WEIR_QUEUE_ENTRY_BYTES, error);
}

enum weir_status weir_verbs_srq_arm(struct weir_nic *nic, enum weir_lane lane, uint32_t limit,
                                    struct weir_error *error)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    struct ibv_srq_attr wanted = {.srq_limit = limit};
    int trouble = ibv_modify_srq(verbs->lanes[lane].srq, &wanted, IBV_SRQ_LIMIT);
    if (!trouble || trouble == EOPNOTSUPP) /* The seam lets the event never come. */
        return WEIR_OK;
    return weir_verbs_failure(verbs, trouble, "arm a shared receive queue", 0, error);
}

void weir_verbs_hold_completions(struct weir_verbs_lane *lane)
{
    for (;; lane->held_end++) {
        struct ibv_wc *held =
            weir_array_grow(lane->held, &lane->held_capacity, lane->held_end, sizeof *held);
        if (!held)
            return;
        lane->held = held;
        if (ibv_poll_cq(lane->cq, 1, &held[lane->held_end]) != 1)
            return;
    }
}
