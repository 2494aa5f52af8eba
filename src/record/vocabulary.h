/* The words that records use. Their numbers are stored in traces: add to the end of a list, and
 * never reorder one. */
#ifndef WEIR_RECORD_VOCABULARY_H
#define WEIR_RECORD_VOCABULARY_H

#include <weir/queue.h>

#include "base/words.h"

enum {
    WEIR_LANES = 2,
    WEIR_NO_LANE = 0xff,
    WEIR_NO_LEDGER = 0xff,
    WEIR_NO_PEER = -1
};

/* clang-format off */
#define WEIR_LEDGERS(X) \
    X(WEIR_LEDGER_PEER_CREDITS, "peer-credits", "receive buffers at the peer that we may fill with data") \
    X(WEIR_LEDGER_RING_SLOTS, "ring-slots", "slots of the peer's ring that we may write") \
    X(WEIR_LEDGER_ALLOWANCE, "allowance", "credit messages that we may send") \
    X(WEIR_LEDGER_CREDITS_HELD, "credits-held", "the peer's data messages whose buffers are not yet reposted") \
    X(WEIR_LEDGER_RING_SLOTS_HELD, "ring-slots-held", "the peer's ring writes whose slots are not yet cleared") \
    X(WEIR_LEDGER_ALLOWANCE_HELD, "allowance-held", "the peer's credit messages whose buffers are not yet reposted") \
    X(WEIR_LEDGER_CREDITS_OWED, "credits-owed", "credits that our next header will return") \
    X(WEIR_LEDGER_RING_SLOTS_OWED, "ring-slots-owed", "ring slots that our next header will return") \
    X(WEIR_LEDGER_ALLOWANCE_OWED, "allowance-owed", "allowances that our next header will return") \
    X(WEIR_LEDGER_SEND_SLOTS, "send-slots", "free places in the QP's send queue") \
    X(WEIR_LEDGER_RECEIVE_BUFFERS, "receive-buffers", "receives posted, as far as polling has shown") \
    X(WEIR_LEDGER_SHARED_BUDGET, "shared-budget", "sends that may be unacknowledged, among all peers") \
    X(WEIR_LEDGER_PEER_SHARE, "peer-share", "how much more of the shared budget this peer may take") \
    X(WEIR_LEDGER_READ_DEPTH, "read-depth", "reads and atomics that may be outstanding") \
    X(WEIR_LEDGER_FRAGMENTS, "fragments", "free send buffers in a pool; the id is the size class") \
    X(WEIR_LEDGER_OPERATIONS, "operations", "operations that may yet be started") \
    X(WEIR_LEDGER_EVENT_SLOTS, "event-slots", "free slots in an event queue; the id is the queue") \
    X(WEIR_LEDGER_OVERFLOW_BYTES, "overflow-bytes", "free memory for unexpected messages") \
    X(WEIR_LEDGER_MATCH_WINDOW, "match-window", "puts and gets that may yet await the peer's acceptance") \
    X(WEIR_LEDGER_PINNED_BYTES, "pinned-bytes", "memory registered with the device") \
    X(WEIR_LEDGER_CQ_SLOTS, "cq-slots", "free entries in a verbs program's CQ")

#define WEIR_WHYS(X) \
    X(WEIR_WHY_ISSUE, "issue", "brought into being") \
    X(WEIR_WHY_WITHDRAW, "withdraw", "taken out of use: the account is emptied") \
    X(WEIR_WHY_SEND, "send", "spent on a post") \
    X(WEIR_WHY_GRANT, "grant", "put in an outgoing header") \
    X(WEIR_WHY_REFUND, "refund", "put back because the post failed") \
    X(WEIR_WHY_ARRIVE, "arrive", "a message arrived") \
    X(WEIR_WHY_RETURN, "return", "came back in an incoming header") \
    X(WEIR_WHY_RELEASE, "release", "its user is done with it") \
    X(WEIR_WHY_COMPLETE, "complete", "a completion retired its post") \
    X(WEIR_WHY_TAKE, "take", "taken into use") \
    X(WEIR_WHY_POST, "post", "a receive was posted") \
    X(WEIR_WHY_POLL, "poll", "the program took a completion") \
    X(WEIR_WHY_UNEXPLAINED, "unexplained", "the program's own count changed, with no move to match")

#define WEIR_CHECKS(X) \
    X(WEIR_CHECK_NONE, "none", "Weir's own comparison with the wire") \
    X(WEIR_CHECK_COUNT, "count", "the program's own count is not the sum of its moves") \
    X(WEIR_CHECK_FAILED_POST, "failed-post", "they were taken for a post that failed, and not put back") \
    X(WEIR_CHECK_NO_POST, "no-post", "they were taken for a post, and none followed") \
    X(WEIR_CHECK_RANGE, "range", "the balance is below zero, or above what was issued")

#define WEIR_PATHS(X) \
    X(WEIR_PATH_SEND, "send", "SEND into a posted receive") \
    X(WEIR_PATH_RING, "ring", "RDMA write into a ring slot") \
    X(WEIR_PATH_WRITE, "write", "RDMA write") \
    X(WEIR_PATH_READ, "read", "RDMA read") \
    X(WEIR_PATH_FETCH_ADD, "fetch-add", "atomic fetch-and-add") \
    X(WEIR_PATH_COMPARE_SWAP, "compare-swap", "atomic compare-and-swap")

/* These are also the wire's message types. */
#define WEIR_MESSAGES(X) \
    X(WEIR_MESSAGE_NONE, "none", "a one-sided operation, which has no header") \
    X(WEIR_MESSAGE_CREDIT, "credit", "returns what is owed, and carries nothing else") \
    X(WEIR_MESSAGE_FIN, "fin", "the sender's last data on this lane") \
    X(WEIR_MESSAGE_RING_OFFER, "ring-offer", "where the sender's ring for us is") \
    X(WEIR_MESSAGE_ACTIVE, "active", "an active message") \
    X(WEIR_MESSAGE_ATOMIC, "atomic", "an atomic operation, for devices that have none") \
    X(WEIR_MESSAGE_ATOMIC_REPLY, "atomic-reply", "its old value") \
    X(WEIR_MESSAGE_EAGER, "eager", "a put with its data") \
    X(WEIR_MESSAGE_RENDEZVOUS, "rendezvous", "a put whose data the target is to fetch") \
    X(WEIR_MESSAGE_GET, "get", "a matched get") \
    X(WEIR_MESSAGE_ACCEPT, "accept", "how many puts and gets were accepted") \
    X(WEIR_MESSAGE_REFUSE, "refuse", "the next put or get found no room") \
    X(WEIR_MESSAGE_RESUME, "resume", "send again from the refused one") \
    X(WEIR_MESSAGE_REPLY, "reply", "a get's data") \
    X(WEIR_MESSAGE_OFFER, "offer", "where a get's data can be fetched") \
    X(WEIR_MESSAGE_MISS, "miss", "a get matched nothing") \
    X(WEIR_MESSAGE_PULL, "pull", "send the data as fragments: it cannot be read") \
    X(WEIR_MESSAGE_FRAGMENT, "fragment", "a piece of that data") \
    X(WEIR_MESSAGE_DONE, "done", "the data has landed")

/* And these are the handshake's. */
#define WEIR_GREETINGS(X) \
    X(WEIR_GREETING_NONE, "none", "not a readable message") \
    X(WEIR_GREETING_REQUEST, "request", "here are my QPs; connect to them") \
    X(WEIR_GREETING_REPLY, "reply", "here are mine") \
    X(WEIR_GREETING_CONFIRM, "confirm", "my QPs are ready") \
    X(WEIR_GREETING_ACK, "ack", "so are mine") \
    X(WEIR_GREETING_REDIRECT, "redirect", "try again from your port on this subnet") \
    X(WEIR_GREETING_ABORT, "abort", "I have given up this connection") \
    X(WEIR_GREETING_DRAINED, "drained", "both FINs came, and mine were delivered") \
    X(WEIR_GREETING_CLOSED, "closed", "I have heard either of those, and am done")

#define WEIR_OOB_NEWS(X) \
    X(WEIR_OOB_MESSAGE, "message", "a message from a peer") \
    X(WEIR_OOB_LEFT, "left", "the peer said goodbye") \
    X(WEIR_OOB_DIED, "died", "the peer vanished") \
    X(WEIR_OOB_REFUSED, "refused", "a stranger was turned away")

#define WEIR_NIC_NEWS(X) \
    X(WEIR_NIC_QP_READY, "qp-ready", "the QP can send and receive") \
    X(WEIR_NIC_QP_ERROR, "qp-error", "the QP has failed") \
    X(WEIR_NIC_CQ_ERROR, "cq-error", "the lane's CQ has overflowed or failed") \
    X(WEIR_NIC_SRQ_LOW, "srq-low", "the lane's shared queue fell below its limit") \
    X(WEIR_NIC_SRQ_ERROR, "srq-error", "the lane's shared queue has failed") \
    X(WEIR_NIC_PORT_DOWN, "port-down", "a port has lost its link") \
    X(WEIR_NIC_PORT_UP, "port-up", "a port has its link again") \
    X(WEIR_NIC_FATAL, "device-fatal", "the device has failed") \
    X(WEIR_NIC_OTHER, "other", "an event that calls for no action")

#define WEIR_NIC_CALLS(X) \
    X(WEIR_NIC_REGISTER, "register", "pin memory") \
    X(WEIR_NIC_DEREGISTER, "deregister", "unpin it") \
    X(WEIR_NIC_CQ_SIZE, "cq-size", "create or grow a CQ") \
    X(WEIR_NIC_SRQ_OPEN, "srq-open", "create a shared receive queue") \
    X(WEIR_NIC_SRQ_ARM, "srq-arm", "ask to hear when it runs low") \
    X(WEIR_NIC_QP_PREPARE, "qp-prepare", "create a QP") \
    X(WEIR_NIC_QP_CONNECT, "qp-connect", "connect it") \
    X(WEIR_NIC_QP_CLOSE, "qp-close", "destroy it") \
    X(WEIR_NIC_POST_RECEIVE, "post-receive", "post a receive; recorded only when it fails")

#define WEIR_CALLS(X) \
    X(WEIR_CALL_CONNECT, "connect", "weir_endpoint_connect") \
    X(WEIR_CALL_CLOSE, "close", "weir_endpoint_close") \
    X(WEIR_CALL_DRAIN, "drain", "weir_context_drain") \
    X(WEIR_CALL_FREE, "free", "weir_context_free") \
    X(WEIR_CALL_ON_FAILURE, "on-failure", "weir_context_on_failure") \
    X(WEIR_CALL_AM_REGISTER, "am-register", "weir_am_register") \
    X(WEIR_CALL_AM_SEND, "am-send", "weir_am_send") \
    X(WEIR_CALL_MEMORY_REGISTER, "memory-register", "weir_memory_register") \
    X(WEIR_CALL_MEMORY_DEREGISTER, "memory-deregister", "weir_memory_deregister") \
    X(WEIR_CALL_RMA_PUT, "rma-put", "weir_rma_put") \
    X(WEIR_CALL_RMA_GET, "rma-get", "weir_rma_get") \
    X(WEIR_CALL_FETCH_ADD, "fetch-add", "weir_rma_fetch_add") \
    X(WEIR_CALL_COMPARE_SWAP, "compare-swap", "weir_rma_compare_swap") \
    X(WEIR_CALL_FLUSH, "flush", "weir_rma_flush") \
    X(WEIR_CALL_PUT, "put", "weir_match_put") \
    X(WEIR_CALL_GET, "get", "weir_match_get") \
    X(WEIR_CALL_APPEND, "append", "weir_match_append") \
    X(WEIR_CALL_UNLINK, "unlink", "weir_match_unlink") \
    X(WEIR_CALL_QUEUE_OPEN, "queue-open", "weir_queue_open") \
    X(WEIR_CALL_QUEUE_POLL, "queue-poll", "weir_queue_poll, when it takes an event") \
    X(WEIR_CALL_COUNTER_OPEN, "counter-open", "weir_counter_open")

#define WEIR_HANDLERS(X) \
    X(WEIR_HANDLER_ACTIVE, "active", "an active message's handler") \
    X(WEIR_HANDLER_DONE, "done", "an operation's completion") \
    X(WEIR_HANDLER_FAILURE, "failure", "a connection's failure")

#define WEIR_TIMERS(X) \
    X(WEIR_TIMER_HANDSHAKE, "handshake", "resend an out-of-band message, or give up") \
    X(WEIR_TIMER_RETRY, "retry", "try again what the device would not take") \
    X(WEIR_TIMER_GET, "get", "try again a get that matched nothing")

#define WEIR_WAITERS(X) \
    X(WEIR_WAITER_LANE, "lane", "a lane's queue of operations; the id is its head") \
    X(WEIR_WAITER_OUTBOX, "outbox", "puts and gets not yet handed to the lane; the id is the first") \
    X(WEIR_WAITER_INBOX, "inbox", "a peer's put or get that was refused") \
    X(WEIR_WAITER_PUT, "put", "a put") \
    X(WEIR_WAITER_GET, "get", "a matched get") \
    X(WEIR_WAITER_ENTRY, "entry", "a use-once entry: a receive") \
    X(WEIR_WAITER_UNEXPECTED, "unexpected", "a peer's put that was kept for an entry to come") \
    X(WEIR_WAITER_ATOMIC, "atomic", "an atomic carried by messages, and the one-sided operations behind it") \
    X(WEIR_WAITER_THREAD, "thread", "a verbs program's thread, asleep in a call; ids count threads")

#define WEIR_LACKS(X) \
    X(WEIR_LACKS_BALANCE, "balance", "the named ledger is empty") \
    X(WEIR_LACKS_CONNECTION, "connection", "the endpoint is not connected") \
    X(WEIR_LACKS_RETRY, "retry", "a timer will try it again") \
    X(WEIR_LACKS_MESSAGE, "message", "no matching put has come") \
    X(WEIR_LACKS_ENTRY, "entry", "no matching entry has taken it") \
    X(WEIR_LACKS_ANSWER, "answer", "the peer's transport has yet to answer") \
    X(WEIR_LACKS_RESUME, "resume", "the peer is refusing our messages") \
    X(WEIR_LACKS_CQ_EVENT, "cq-event", "no armed CQ has had a completion") \
    X(WEIR_LACKS_ASYNC_EVENT, "async-event", "the device has no news") \
    X(WEIR_LACKS_CM_EVENT, "cm-event", "the connection manager has none")

#define WEIR_EXCUSES(X) \
    X(WEIR_EXCUSE_NOTHING_OWED, "nothing-owed", "no credit or ring slot is owed") \
    X(WEIR_EXCUSE_BELOW_WINDOW, "below-window", "too few are owed to make a message due") \
    X(WEIR_EXCUSE_LAST_ALLOWANCE, "last-allowance", "the last allowance is kept for credits") \
    X(WEIR_EXCUSE_BALANCE, "balance", "it is due, but the named ledger is empty") \
    X(WEIR_EXCUSE_RETRY, "retry", "it failed to post, and a timer will try it again") \
    X(WEIR_EXCUSE_PEER_FINISHED, "peer-finished", "the peer has sent its FIN and needs no more")

#define WEIR_MISHAPS(X) \
    X(WEIR_MISHAP_DROP, "drop", "a packet was lost") \
    X(WEIR_MISHAP_RNR, "rnr", "the peer had no receive posted") \
    X(WEIR_MISHAP_SEQUENCE, "sequence-nak", "the peer missed a packet") \
    X(WEIR_MISHAP_TIMEOUT, "timeout", "no acknowledgement came in time") \
    X(WEIR_MISHAP_RESEND, "resend", "packets were sent again") \
    X(WEIR_MISHAP_DUPLICATE, "duplicate", "a packet came twice") \
    X(WEIR_MISHAP_RNR_SENT, "rnr-sent", "a message found no receive here") \
    X(WEIR_MISHAP_SEQUENCE_SENT, "sequence-nak-sent", "a packet came here before its turn") \
    X(WEIR_MISHAP_DISCARD, "discard", "the device here discarded a packet")

enum weir_ledger { WEIR_LEDGERS(WEIR_AS_ENUM) WEIR_LEDGER_COUNT };
enum weir_why { WEIR_WHYS(WEIR_AS_ENUM) };
enum weir_check { WEIR_CHECKS(WEIR_AS_ENUM) };
enum weir_path { WEIR_PATHS(WEIR_AS_ENUM) };
enum weir_message { WEIR_MESSAGES(WEIR_AS_ENUM) WEIR_MESSAGE_COUNT };
enum weir_greeting_type { WEIR_GREETINGS(WEIR_AS_ENUM) WEIR_GREETING_COUNT };
enum weir_oob_news { WEIR_OOB_NEWS(WEIR_AS_ENUM) };
enum weir_nic_news { WEIR_NIC_NEWS(WEIR_AS_ENUM) };
enum weir_nic_call { WEIR_NIC_CALLS(WEIR_AS_ENUM) };
enum weir_call { WEIR_CALLS(WEIR_AS_ENUM) WEIR_CALL_COUNT };
enum weir_handler { WEIR_HANDLERS(WEIR_AS_ENUM) };
enum weir_timer_kind { WEIR_TIMERS(WEIR_AS_ENUM) };
enum weir_waiter { WEIR_WAITERS(WEIR_AS_ENUM) };
enum weir_lack { WEIR_LACKS(WEIR_AS_ENUM) };
enum weir_excuse { WEIR_EXCUSES(WEIR_AS_ENUM) };
enum weir_mishap { WEIR_MISHAPS(WEIR_AS_ENUM) };
/* clang-format on */

extern const struct weir_words weir_ledger_words, weir_why_words, weir_path_words,
    weir_message_words, weir_greeting_words, weir_oob_news_words, weir_nic_news_words,
    weir_nic_call_words, weir_call_words, weir_handler_words, weir_timer_words, weir_waiter_words,
    weir_lack_words, weir_excuse_words, weir_mishap_words, weir_lane_words, weir_event_words,
    weir_activity_words, weir_check_words;

/* Three currencies circulate between the two ends of a lane. Each is spent from the sender's
 * balance, is held by the receiver while the message occupies its buffer, is then owed, and goes
 * home in a header. */
enum weir_currency {
    WEIR_CREDITS,
    WEIR_RING_SLOTS,
    WEIR_ALLOWANCES,
    WEIR_CURRENCIES
};

struct weir_currency_row {
    const char *one, *many;
    enum weir_ledger balance, held, owed;
};
extern const struct weir_currency_row weir_currencies[WEIR_CURRENCIES];

#endif
