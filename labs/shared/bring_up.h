/* Connects a link's QP on InfiniBand. This file is given: the check uses its own copy. */
#ifndef BRING_UP_H
#define BRING_UP_H

#include "link.h"

/* Calls `post_receives` before the other end can send. A SEND that finds no receive is an error at
 * once, since rnr_retry is 0: flow control is the protocol's job. */
static inline void bring_up(struct link *link, void (*post_receives)(struct link *))
{
    struct address peer;
    link_tell(link, &link->own, sizeof peer);
    link_hear(link, &peer, sizeof peer);
    struct ibv_qp_attr all = {.port_num = PORT,
                              .ah_attr = {.dlid = (uint16_t)peer.lid, .port_num = PORT},
                              .path_mtu = link->mtu,
                              .dest_qp_num = peer.qp_number,
                              .rq_psn = peer.psn,
                              .sq_psn = link->own.psn,
                              .timeout = 14,
                              .retry_cnt = 7};
    const int masks[] = {[IBV_QPS_INIT] = IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS,
                         [IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                                         IBV_QP_RQ_PSN | IBV_QP_MIN_RNR_TIMER |
                                         IBV_QP_MAX_DEST_RD_ATOMIC,
                         [IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                         IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC};
    for (all.qp_state = IBV_QPS_INIT; all.qp_state <= IBV_QPS_RTS; all.qp_state++)
        must(ibv_modify_qp(link->qp, &all, IBV_QP_STATE | masks[all.qp_state]), "ibv_modify_qp");
    post_receives(link);
    char ready = 0;
    link_tell(link, &ready, 1);
    link_hear(link, &ready, 1);
}

#endif
