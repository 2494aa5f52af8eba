/* How a device reaches its host: memory, decisions and news all leave through these calls.
 *
 * A hook runs in the middle of a device call. It may use the calls that take a const object,
 * and no other call on that device. What it is handed lasts only until it returns. */
#ifndef WEIR_NIC_HOOKS_H
#define WEIR_NIC_HOOKS_H

#include <infiniband/verbs.h>

#include "base/words.h"
#include "nic/packet.h"

/* What verbs leaves open. Answer 0 is always what a well-behaved device does. */
#define WEIR_MODEL_CHOICES(X)                                                                    \
    X(WEIR_MODEL_CHOOSE_PLACEMENT, "placement",                                                  \
      "how a WRITE lands in a relaxed region: in order, last byte first, both ends first, late") \
    X(WEIR_MODEL_CHOOSE_TURN, "turn",                                                            \
      "what a QP sends when it has both: its acknowledgement, or its own request")               \
    X(WEIR_MODEL_CHOOSE_FLUSH, "flush-order", "which queue is flushed first: send, or receive")
enum weir_model_choice {
    WEIR_MODEL_CHOICES(WEIR_AS_ENUM)
};
extern const struct weir_words weir_model_choice_words;

/* A QP's transitions, and whatever happens on the wire that a quiet run would not see. */
#define WEIR_MODEL_NOTES(X)                                                                \
    X(WEIR_MODEL_NOTE_STATE, "state", "a QP changed state")                                \
    X(WEIR_MODEL_NOTE_RNR_SENT, "rnr-nak-sent", "a message found no receive")              \
    X(WEIR_MODEL_NOTE_RNR_RECEIVED, "rnr-nak-received", "the peer had no receive")         \
    X(WEIR_MODEL_NOTE_SEQUENCE_SENT, "sequence-nak-sent", "a packet came before its turn") \
    X(WEIR_MODEL_NOTE_SEQUENCE_RECEIVED, "sequence-nak-received",                          \
      "the peer missed a request, or its answers skipped one")                             \
    X(WEIR_MODEL_NOTE_TIMEOUT, "timeout", "no acknowledgement came in time")               \
    X(WEIR_MODEL_NOTE_RETRANSMIT, "retransmit", "a request packet was sent again")         \
    X(WEIR_MODEL_NOTE_DUPLICATE, "duplicate", "a request packet arrived again")            \
    X(WEIR_MODEL_NOTE_DROPPED, "dropped", "the device discarded a packet")
enum weir_model_note_kind {
    WEIR_MODEL_NOTES(WEIR_AS_ENUM)
};
extern const struct weir_words weir_model_note_words;

struct weir_model_note {
    enum weir_model_note_kind kind;
    uint32_t qp_num;
    void *qp_cookie;            /* NULL if a dropped packet names no QP that exists. */
    uint32_t psn;               /* All but STATE. */
    enum ibv_qp_state from, to; /* STATE. Otherwise both are the QP's state. */
    uint64_t wait_ns;           /* RNR_SENT, RNR_RECEIVED and TIMEOUT. */
    const char *why; /* DROPPED, and STATE unless weir_model_qp_modify() asked for it; or NULL. */
    const struct weir_model_packet *packet; /* The packet concerned, or NULL. */
};

/* IBV_EVENT_QP_FATAL, QP_REQ_ERR, QP_ACCESS_ERR, COMM_EST, SQ_DRAINED, QP_LAST_WQE_REACHED, CQ_ERR,
 * SRQ_LIMIT_REACHED, PORT_ACTIVE or PORT_ERR. The device keeps no queue of them. */
struct weir_model_event {
    enum ibv_event_type type;
    void *cookie; /* Of the QP, CQ or SRQ; NULL for the port. */
    const char *why;
};

/* `host` is the pointer in the device's configuration. Only `read` and `write` are required. */
struct weir_model_hooks {
    /* `region` is a region's cookie and `offset` counts from its start. Keys, rights and bounds
     * have been checked, and `length` is never 0. */
    void (*read)(void *host, void *region, uint64_t offset, void *bytes, uint32_t length);
    void (*write)(void *host, void *region, uint64_t offset, const void *bytes, uint32_t length);
    /* Gives an answer below `count`, which is at least 2. */
    uint32_t (*choose)(void *host, enum weir_model_choice choice, uint32_t count);
    void (*observe)(void *host, const struct weir_model_note *note);
    void (*event)(void *host, const struct weir_model_event *event);
    /* A completion can now be polled. `why` explains an error, and is NULL for a success. */
    void (*completed)(void *host, void *cq_cookie, const struct ibv_wc *wc, const char *why);
    /* The notification that weir_model_cq_arm() asked for. */
    void (*notify)(void *host, void *cq_cookie);
    /* For memory that other devices reach too: atomically stores `value` in 8 aligned bytes if they
     * hold `expected`, and gives what they held. Without it, an atomic is a read and a write. */
    uint64_t (*compare_swap)(void *host, void *region, uint64_t offset, uint64_t expected,
                             uint64_t value);
    /* Could the wire take a full packet for that QP? If not, the sender gets out only an ACK or a
     * NAK, and is set aside until weir_model_resume(). Other QPs carry on. */
    bool (*has_room)(void *host, uint32_t dest_qp);
    /* An acknowledgement timer that was set at `since_ns` has run out. True says that the wire is
     * to blame, so that the timer is set again and no retry is spent. */
    bool (*underway)(void *host, uint32_t dest_qp, uint64_t since_ns);
};

#endif
