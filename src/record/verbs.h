/* The calls of a verbs program, by name: for its trace, and for a fault that fails one of them.
 * Their numbers are stored in traces: add to the end, and never reorder. */
#ifndef WEIR_RECORD_VERBS_H
#define WEIR_RECORD_VERBS_H

#include "base/words.h"

/* clang-format off */
#define WEIR_VERBS(X) \
    X(WEIR_VERB_OPEN_DEVICE, "ibv_open_device", "open the device") \
    X(WEIR_VERB_CLOSE_DEVICE, "ibv_close_device", "close it") \
    X(WEIR_VERB_QUERY_DEVICE, "ibv_query_device", "ask for its limits") \
    X(WEIR_VERB_QUERY_PORT, "ibv_query_port", "ask for its port's state and address") \
    X(WEIR_VERB_QUERY_GID, "ibv_query_gid", "ask for a GID") \
    X(WEIR_VERB_ALLOC_PD, "ibv_alloc_pd", "make a protection domain") \
    X(WEIR_VERB_DEALLOC_PD, "ibv_dealloc_pd", "free one") \
    X(WEIR_VERB_REG_MR, "ibv_reg_mr", "register memory") \
    X(WEIR_VERB_REREG_MR, "ibv_rereg_mr", "change a registration") \
    X(WEIR_VERB_DEREG_MR, "ibv_dereg_mr", "end one") \
    X(WEIR_VERB_CREATE_COMP_CHANNEL, "ibv_create_comp_channel", "make a completion channel") \
    X(WEIR_VERB_DESTROY_COMP_CHANNEL, "ibv_destroy_comp_channel", "free one") \
    X(WEIR_VERB_CREATE_CQ, "ibv_create_cq", "make a CQ") \
    X(WEIR_VERB_RESIZE_CQ, "ibv_resize_cq", "resize one") \
    X(WEIR_VERB_DESTROY_CQ, "ibv_destroy_cq", "free one") \
    X(WEIR_VERB_CREATE_SRQ, "ibv_create_srq", "make a shared receive queue") \
    X(WEIR_VERB_MODIFY_SRQ, "ibv_modify_srq", "resize or arm one") \
    X(WEIR_VERB_QUERY_SRQ, "ibv_query_srq", "ask about one") \
    X(WEIR_VERB_DESTROY_SRQ, "ibv_destroy_srq", "free one") \
    X(WEIR_VERB_CREATE_QP, "ibv_create_qp", "make a QP") \
    X(WEIR_VERB_MODIFY_QP, "ibv_modify_qp", "change its state or attributes") \
    X(WEIR_VERB_QUERY_QP, "ibv_query_qp", "ask about one") \
    X(WEIR_VERB_DESTROY_QP, "ibv_destroy_qp", "free one") \
    X(WEIR_VERB_CREATE_AH, "ibv_create_ah", "make an address handle") \
    X(WEIR_VERB_DESTROY_AH, "ibv_destroy_ah", "free one") \
    X(WEIR_VERB_POST_SEND, "ibv_post_send", "post to a send queue") \
    X(WEIR_VERB_POST_RECV, "ibv_post_recv", "post to a receive queue") \
    X(WEIR_VERB_POST_SRQ_RECV, "ibv_post_srq_recv", "post to a shared receive queue") \
    X(WEIR_VERB_POLL_CQ, "ibv_poll_cq", "take completions") \
    X(WEIR_VERB_REQ_NOTIFY_CQ, "ibv_req_notify_cq", "arm a CQ") \
    X(WEIR_VERB_GET_CQ_EVENT, "ibv_get_cq_event", "wait for an armed CQ") \
    X(WEIR_VERB_GET_ASYNC_EVENT, "ibv_get_async_event", "wait for the device's news") \
    X(WEIR_VERB_GET_CM_EVENT, "rdma_get_cm_event", "wait for the connection manager's") \
    X(WEIR_VERB_QUERY_PKEY, "ibv_query_pkey", "ask for a partition key")

enum weir_verb { WEIR_VERBS(WEIR_AS_ENUM) WEIR_VERB_COUNT };
/* clang-format on */

extern const struct weir_words weir_verb_words;

#endif
