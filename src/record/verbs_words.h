/* The words in the records of a verbs program. Where verbs has an enum that counts from 0, these
 * have the same numbers. They are stored in traces: add to the end, and never reorder. */
#ifndef WEIR_RECORD_VERBS_WORDS_H
#define WEIR_RECORD_VERBS_WORDS_H

#include <stdbool.h>

#include "base/machine.h"

/* clang-format off */
#define WEIR_PROCESS_NEWS(X) \
    X(WEIR_PROCESS_OPEN, "open", "it opened a device") \
    X(WEIR_PROCESS_CLOSE, "close", "it closed one") \
    X(WEIR_PROCESS_EXIT, "exit", "it called exit() or returned from main()") \
    X(WEIR_PROCESS_UNSEEN, "unseen", "it uses an interface whose traffic is not recorded")

#define WEIR_QUEUE_TYPES(X) \
    X(WEIR_QUEUE_CQ, "cq", "a completion queue") \
    X(WEIR_QUEUE_SRQ, "srq", "a shared receive queue") \
    X(WEIR_QUEUE_RC, "rc", "a reliable-connection QP") \
    X(WEIR_QUEUE_UC, "uc", "an unreliable-connection QP") \
    X(WEIR_QUEUE_UD, "ud", "a datagram QP") \
    X(WEIR_QUEUE_OTHER_QP, "other-qp", "an XRC, raw or vendor's QP")

#define WEIR_QUEUE_CHANGES(X) \
    X(WEIR_QUEUE_CREATED, "created", "it was made; or reset, and begins again under this new id") \
    X(WEIR_QUEUE_MODIFIED, "modified", "its size or limit was changed") \
    X(WEIR_QUEUE_DESTROYED, "destroyed", "it is gone") \
    X(WEIR_QUEUE_RESET, "reset", "the QP was reset, which ends this id")

#define WEIR_WORKS(X) \
    X(WEIR_WORK_WRITE, "write", "RDMA write") \
    X(WEIR_WORK_WRITE_IMM, "write-imm", "RDMA write with immediate data, which takes a receive") \
    X(WEIR_WORK_SEND, "send", "SEND") \
    X(WEIR_WORK_SEND_IMM, "send-imm", "SEND with immediate data") \
    X(WEIR_WORK_READ, "read", "RDMA read") \
    X(WEIR_WORK_COMPARE_SWAP, "compare-swap", "atomic compare-and-swap") \
    X(WEIR_WORK_FETCH_ADD, "fetch-add", "atomic fetch-and-add") \
    X(WEIR_WORK_INVALIDATE, "invalidate", "invalidate a local key") \
    X(WEIR_WORK_BIND, "bind", "bind a memory window") \
    X(WEIR_WORK_SEND_INVALIDATE, "send-invalidate", "SEND that invalidates a remote key") \
    X(WEIR_WORK_OTHER, "other", "any other; or not known, as for a receive that failed")

#define WEIR_WC_STATUSES(X) \
    X(WEIR_WC_OK, "ok", "success") \
    X(WEIR_WC_LOC_LEN_ERR, "LOC_LEN_ERR", "the message is too long for its buffer or the port") \
    X(WEIR_WC_LOC_QP_OP_ERR, "LOC_QP_OP_ERR", "the request does not suit the QP") \
    X(WEIR_WC_LOC_EEC_OP_ERR, "LOC_EEC_OP_ERR", "an error of reliable datagrams") \
    X(WEIR_WC_LOC_PROT_ERR, "LOC_PROT_ERR", "a local buffer is outside its key's region or rights") \
    X(WEIR_WC_WR_FLUSH_ERR, "WR_FLUSH_ERR", "the QP had already failed") \
    X(WEIR_WC_MW_BIND_ERR, "MW_BIND_ERR", "a memory window could not be bound") \
    X(WEIR_WC_BAD_RESP_ERR, "BAD_RESP_ERR", "the peer's response made no sense") \
    X(WEIR_WC_LOC_ACCESS_ERR, "LOC_ACCESS_ERR", "an incoming write broke a region's rights") \
    X(WEIR_WC_REM_INV_REQ_ERR, "REM_INV_REQ_ERR", "the peer found the request invalid") \
    X(WEIR_WC_REM_ACCESS_ERR, "REM_ACCESS_ERR", "the remote key, range or rights are wrong") \
    X(WEIR_WC_REM_OP_ERR, "REM_OP_ERR", "the peer could not carry it out") \
    X(WEIR_WC_RETRY_EXC_ERR, "RETRY_EXC_ERR", "the peer never answered") \
    X(WEIR_WC_RNR_RETRY_EXC_ERR, "RNR_RETRY_EXC_ERR", "the peer never had a receive posted") \
    X(WEIR_WC_LOC_RDD_VIOL_ERR, "LOC_RDD_VIOL_ERR", "an error of reliable datagrams") \
    X(WEIR_WC_REM_INV_RD_REQ_ERR, "REM_INV_RD_REQ_ERR", "an error of reliable datagrams") \
    X(WEIR_WC_REM_ABORT_ERR, "REM_ABORT_ERR", "the peer abandoned it") \
    X(WEIR_WC_INV_EECN_ERR, "INV_EECN_ERR", "an error of reliable datagrams") \
    X(WEIR_WC_INV_EEC_STATE_ERR, "INV_EEC_STATE_ERR", "an error of reliable datagrams") \
    X(WEIR_WC_FATAL_ERR, "FATAL_ERR", "the device has failed") \
    X(WEIR_WC_RESP_TIMEOUT_ERR, "RESP_TIMEOUT_ERR", "a response came too late") \
    X(WEIR_WC_GENERAL_ERR, "GENERAL_ERR", "some other error")

#define WEIR_ASYNC_EVENTS(X) \
    X(WEIR_ASYNC_CQ_ERR, "CQ_ERR", "a CQ has overflowed or failed") \
    X(WEIR_ASYNC_QP_FATAL, "QP_FATAL", "a QP has failed") \
    X(WEIR_ASYNC_QP_REQ_ERR, "QP_REQ_ERR", "a QP was sent an invalid request") \
    X(WEIR_ASYNC_QP_ACCESS_ERR, "QP_ACCESS_ERR", "a QP was sent a request with a bad key or range") \
    X(WEIR_ASYNC_COMM_EST, "COMM_EST", "a first packet reached a QP in RTR") \
    X(WEIR_ASYNC_SQ_DRAINED, "SQ_DRAINED", "a send queue has drained") \
    X(WEIR_ASYNC_PATH_MIG, "PATH_MIG", "a QP has moved to its other path") \
    X(WEIR_ASYNC_PATH_MIG_ERR, "PATH_MIG_ERR", "it could not") \
    X(WEIR_ASYNC_DEVICE_FATAL, "DEVICE_FATAL", "the device has failed") \
    X(WEIR_ASYNC_PORT_ACTIVE, "PORT_ACTIVE", "a port has its link") \
    X(WEIR_ASYNC_PORT_ERR, "PORT_ERR", "a port has lost its link") \
    X(WEIR_ASYNC_LID_CHANGE, "LID_CHANGE", "a port has a new LID") \
    X(WEIR_ASYNC_PKEY_CHANGE, "PKEY_CHANGE", "a port's P_Keys have changed") \
    X(WEIR_ASYNC_SM_CHANGE, "SM_CHANGE", "there is a new subnet manager") \
    X(WEIR_ASYNC_SRQ_ERR, "SRQ_ERR", "a shared receive queue has failed") \
    X(WEIR_ASYNC_SRQ_LIMIT_REACHED, "SRQ_LIMIT_REACHED", "one fell below its limit") \
    X(WEIR_ASYNC_QP_LAST_WQE_REACHED, "QP_LAST_WQE_REACHED", "a failed QP takes no more shared receives") \
    X(WEIR_ASYNC_CLIENT_REREGISTER, "CLIENT_REREGISTER", "the subnet manager has forgotten us") \
    X(WEIR_ASYNC_GID_CHANGE, "GID_CHANGE", "a port's GIDs have changed") \
    X(WEIR_ASYNC_WQ_FATAL, "WQ_FATAL", "a work queue has failed")

#define WEIR_CM_STEPS(X) \
    X(WEIR_CM_ADDR_RESOLVED, "ADDR_RESOLVED", "the address leads to a device") \
    X(WEIR_CM_ADDR_ERROR, "ADDR_ERROR", "it does not") \
    X(WEIR_CM_ROUTE_RESOLVED, "ROUTE_RESOLVED", "there is a path") \
    X(WEIR_CM_ROUTE_ERROR, "ROUTE_ERROR", "there is none") \
    X(WEIR_CM_CONNECT_REQUEST, "CONNECT_REQUEST", "a peer asks to connect") \
    X(WEIR_CM_CONNECT_RESPONSE, "CONNECT_RESPONSE", "the peer has accepted") \
    X(WEIR_CM_CONNECT_ERROR, "CONNECT_ERROR", "connecting failed") \
    X(WEIR_CM_UNREACHABLE, "UNREACHABLE", "the peer does not answer") \
    X(WEIR_CM_REJECTED, "REJECTED", "the peer refused, or nobody listens") \
    X(WEIR_CM_ESTABLISHED, "ESTABLISHED", "both ends are connected") \
    X(WEIR_CM_DISCONNECTED, "DISCONNECTED", "the connection is over") \
    X(WEIR_CM_DEVICE_REMOVAL, "DEVICE_REMOVAL", "the device has gone") \
    X(WEIR_CM_MULTICAST_JOIN, "MULTICAST_JOIN", "a group was joined") \
    X(WEIR_CM_MULTICAST_ERROR, "MULTICAST_ERROR", "a group has failed") \
    X(WEIR_CM_ADDR_CHANGE, "ADDR_CHANGE", "the address has moved to another device") \
    X(WEIR_CM_TIMEWAIT_EXIT, "TIMEWAIT_EXIT", "the QP may be used again") \
    X(WEIR_CM_LISTEN, "listen", "rdma_listen") \
    X(WEIR_CM_CONNECT, "connect", "rdma_connect") \
    X(WEIR_CM_ACCEPT, "accept", "rdma_accept") \
    X(WEIR_CM_REJECT, "reject", "rdma_reject") \
    X(WEIR_CM_ESTABLISH, "establish", "rdma_establish") \
    X(WEIR_CM_DISCONNECT, "disconnect", "rdma_disconnect")

#define WEIR_NOTIFY_STEPS(X) \
    X(WEIR_NOTIFY_ARMED, "armed", "the next completion will raise an event") \
    X(WEIR_NOTIFY_ARMED_SOLICITED, "armed-solicited", "the next solicited or failed one will") \
    X(WEIR_NOTIFY_TAKEN, "taken", "the program has taken the event") \
    X(WEIR_NOTIFY_EMPTY, "empty", "it has done nothing for 10 ms, and finds this CQ empty; said once")

#define WEIR_VERBS_QP_STATES(X) \
    X(WEIR_VERBS_QP_RESET, "RESET", "nothing may be posted") \
    X(WEIR_VERBS_QP_INIT, "INIT", "receives may be posted, but packets are dropped") \
    X(WEIR_VERBS_QP_RTR, "RTR", "ready to receive") \
    X(WEIR_VERBS_QP_RTS, "RTS", "ready to send") \
    X(WEIR_VERBS_QP_SQD, "SQD", "no new sends are started") \
    X(WEIR_VERBS_QP_SQE, "SQE", "sends are flushed, and receives go on") \
    X(WEIR_VERBS_QP_ERR, "ERR", "all posted work is flushed")

#define WEIR_VERBS_QP_TRIGGERS(X) \
    X(WEIR_VERBS_QP_ON_MODIFY, "modify", "ibv_modify_qp") \
    X(WEIR_VERBS_QP_ON_ERROR, "error", "the device met a failure")

#define WEIR_DECLARABLES(X) \
    X(WEIR_DECLARED_LEDGER, "ledger", "a ledger that stays within the process") \
    X(WEIR_DECLARED_CREDITS, "credits", "three ledgers in a row: at the sender, held and owed") \
    X(WEIR_DECLARED_WAITER, "waiter", "something that can be parked") \
    X(WEIR_DECLARED_LACK, "lack", "something that it can wait for") \
    X(WEIR_DECLARED_EXCUSE, "excuse", "a reason to withhold a grant") \
    X(WEIR_DECLARED_MACHINE, "machine", "a state machine") \
    X(WEIR_DECLARED_STATE, "state", "one of its states") \
    X(WEIR_DECLARED_TRIGGER, "trigger", "one of its triggers") \
    X(WEIR_DECLARED_EDGE, "edge", "one of its edges")

enum weir_process_news { WEIR_PROCESS_NEWS(WEIR_AS_ENUM) };
enum weir_queue_type { WEIR_QUEUE_TYPES(WEIR_AS_ENUM) };
enum weir_queue_change { WEIR_QUEUE_CHANGES(WEIR_AS_ENUM) };
enum weir_work_opcode { WEIR_WORKS(WEIR_AS_ENUM) };
enum weir_wc_status { WEIR_WC_STATUSES(WEIR_AS_ENUM) };
enum weir_async_event { WEIR_ASYNC_EVENTS(WEIR_AS_ENUM) };
enum weir_cm_step { WEIR_CM_STEPS(WEIR_AS_ENUM) };
enum weir_notify_step { WEIR_NOTIFY_STEPS(WEIR_AS_ENUM) };
enum weir_verbs_qp_state { WEIR_VERBS_QP_STATES(WEIR_AS_ENUM) };
enum weir_verbs_qp_trigger { WEIR_VERBS_QP_TRIGGERS(WEIR_AS_ENUM) };
enum weir_declarable { WEIR_DECLARABLES(WEIR_AS_ENUM) };
/* clang-format on */

extern const struct weir_words weir_process_news_words, weir_queue_type_words,
    weir_queue_change_words, weir_work_words, weir_wc_status_words, weir_async_event_words,
    weir_cm_step_words, weir_notify_step_words, weir_declarable_words;

enum {
    /* The machine of a program's QP, which is not the one that Weir's back ends drive. */
    WEIR_MACHINE_VERBS_QP = 32,
    /* A program's own ledgers, machines, waiters, lacks and excuses are numbered from here. */
    WEIR_FIRST_DECLARED = 64,
    WEIR_LAST_DECLARED = 254,
};

extern const struct weir_machine weir_verbs_qp_machine;

static inline bool weir_work_takes_receive(unsigned opcode)
{
    return (opcode >= WEIR_WORK_WRITE_IMM && opcode <= WEIR_WORK_SEND_IMM) ||
           opcode == WEIR_WORK_SEND_INVALIDATE;
}

#endif
