/* The inside of the device, shared by its chapters.
 *
 * A work request is posted (post.c), cut into packets (requester.c), executed at the peer
 * (responder.c), answered (reply.c), retired or retried (completer.c) and polled (cq.c). UC
 * is the same without answers, and UD is one packet with an address of its own (datagram.c).
 *
 * Every public call that touches a QP ends with weir_model_qp_update(), which keeps the invariant
 * that the wire relies on: a QP is in the device's `ready` list exactly while it can send, unless
 * the wire has had it set aside. */
#ifndef WEIR_NIC_MODEL_H
#define WEIR_NIC_MODEL_H

#include <errno.h>

#include "base/error.h"
#include "base/list.h"
#include "base/units.h"
#include "nic/device.h"
#include "nic/fifo.h"
#include "nic/handles.h"

/* Explains a refusal and gives its errno. */
#define WEIR_MODEL_REFUSE(error, code, ...) \
    (weir_error_set(error, weir_model_status_of(code), __VA_ARGS__), (code))

static inline enum weir_status weir_model_status_of(int code)
{
    if (code == ENOMEM)
        return WEIR_ERR_NO_MEMORY;
    return code == EOPNOTSUPP ? WEIR_ERR_UNSUPPORTED : WEIR_ERR_INVALID;
}

/* The bytes of one WRITE that have arrived and are not yet visible. */
struct weir_model_late {
    struct weir_model_qp *qp; /* NULL if there are none. */
    bool arriving;            /* More packets of that WRITE are to come. */
    uint32_t key;
    void *region;
    uint64_t offset;
    uint32_t length, filled;
    uint64_t deadline_ns;
    uint8_t *bytes;
};

struct weir_model_device {
    struct weir_model_config config;
    bool port_down;
    uint64_t now_ns;
    struct weir_model_handles qps, regions;
    struct weir_list cqs, srqs;
    struct weir_list ready, aside;
    struct weir_model_qp **timers; /* A heap, soonest first, with room for every QP. */
    uint32_t timer_count, timer_room;
    struct weir_model_late late;
};

enum weir_model_arming {
    WEIR_MODEL_UNARMED,
    WEIR_MODEL_ARMED_SOLICITED,
    WEIR_MODEL_ARMED
};

struct weir_model_cq {
    struct weir_model_device *device;
    struct weir_link link;
    void *cookie;
    struct weir_model_fifo entries;
    uint32_t size, users;
    enum weir_model_arming arming;
    bool overrun;
};

struct weir_model_receive {
    uint64_t wr_id;
    uint32_t length, sge_count;
    struct ibv_sge sge[];
};

struct weir_model_receive_queue {
    struct weir_model_fifo posted;
    uint32_t pd, max_wr, max_sge;
};

struct weir_model_srq {
    struct weir_model_device *device;
    struct weir_link link;
    void *cookie;
    struct weir_model_receive_queue queue;
    uint32_t limit, users;
};

/* What a work request's opcode means. */
struct weir_model_operation {
    const char *name;
    unsigned traits;
    enum ibv_wc_opcode completion;
    uint8_t first, middle, last, only; /* Its packets' opcodes. */
};

#define WEIR_MODEL_FETCHES (WEIR_MODEL_IS_READ | WEIR_MODEL_IS_ATOMIC)

struct weir_model_send {
    uint64_t wr_id;
    const struct weir_model_operation *operation;
    uint64_t psn;     /* Of its first packet. */
    uint32_t packets; /* How many PSNs it takes; a READ takes one for each response. */
    uint32_t length;
    uint64_t address, swap_add, compare;
    uint32_t rkey, immediate;
    uint32_t flags, sge_count;
    struct ibv_sge sge[]; /* Or the inline bytes. */
};

/* Where a UD request goes. It follows the request's list, so that other QPs do not pay for it. */
struct weir_model_destination {
    struct ibv_ah_attr address;
    uint32_t pd, qp_num, qkey;
};

/* The requester counts PSNs in 64 bits, so that they compare simply, and sends the low 24.
 * Always unacked_psn <= next_psn <= fresh_psn <= post_psn. */
struct weir_model_requester {
    struct weir_model_fifo sends; /* Posted and not yet complete. */
    uint64_t unacked_psn;         /* The oldest without an answer. */
    uint64_t next_psn;            /* The next to send. It goes back for a retry. */
    uint64_t fresh_psn;           /* The first never sent. */
    uint64_t post_psn;            /* The first not given to a request. */
    uint32_t cursor;              /* Index in `sends` of the request that holds next_psn. */
    uint32_t fetches;             /* READs and atomics before the cursor. */
    uint32_t slots_held;          /* Requests posted and not yet covered by a polled completion. */
    uint32_t unreported;          /* Unsignalled successes since the last completion. */
    uint8_t retries, rnr_retries; /* Spent since the last progress. */
    bool rnr_waiting;
    bool recovering; /* It has gone back, and has seen no progress since. */
    bool faulty;     /* The request at the cursor will fail once those before it are done. */
};

/* A READ or an atomic, remembered so that a duplicate can be answered again. */
struct weir_model_fetch {
    uint64_t address; /* For an atomic, the value found. */
    uint32_t rkey, length;
    uint32_t psn, packets;
    uint32_t first, next; /* Packets `first` on were asked for; `next` on are still to send. */
    bool atomic, answered;
};

struct weir_model_responder {
    uint32_t expected_psn;
    bool nak_sent; /* One NAK for a gap is enough. */
    /* The message that is arriving. */
    unsigned kind; /* IS_SEND, IS_WRITE, or 0 between messages. */
    uint32_t offset;
    uint32_t rkey, length;
    uint64_t address;
    bool has_receive;
    bool established; /* COMM_EST has been raised. */
    /* What it owes the wire. Acknowledgements are cumulative, so only the newest is kept. */
    struct weir_model_fifo fetches;
    bool ack_due;
    uint8_t syndrome;
    uint32_t ack_psn;
};

struct weir_model_qp {
    struct weir_model_device *device;
    struct weir_model_qp_config config;
    struct ibv_qp_attr attr;
    uint32_t number;
    struct weir_link ready_link, aside_link;
    bool passed_over;     /* A request waited while its last packet, a reply, went. */
    uint32_t timer_place; /* In the heap, counting from 1; 0 while the timer is off. */
    uint64_t deadline_ns;
    bool completion_lost;
    char *why;
    struct weir_model_requester requester;
    struct weir_model_responder responder;
    struct weir_model_receive_queue receives; /* Unused with an SRQ. */
    struct weir_model_receive *receive;       /* The one taken, while responder.has_receive. */
};

static inline uint32_t weir_model_mtu(const struct weir_model_qp *qp)
{
    return UINT32_C(128) << qp->attr.path_mtu;
}

static inline bool weir_model_is_reliable(const struct weir_model_qp *qp)
{
    return qp->config.type == IBV_QPT_RC;
}

static inline enum weir_model_service weir_model_service_of(const struct weir_model_qp *qp)
{
    if (weir_model_is_reliable(qp))
        return WEIR_MODEL_RC;
    return qp->config.type == IBV_QPT_UC ? WEIR_MODEL_UC : WEIR_MODEL_UD;
}

static inline struct weir_model_destination *
weir_model_destination_of(const struct weir_model_qp *qp, const struct weir_model_send *send)
{
    return (struct weir_model_destination *)((const char *)send + qp->requester.sends.item_bytes) -
           1;
}

/* An empty message still takes a packet. */
static inline uint32_t weir_model_packets_for(const struct weir_model_qp *qp, uint32_t length)
{
    return length ? (length - 1) / weir_model_mtu(qp) + 1 : 1;
}

/* How far `psn` is ahead of `base` on the 24-bit circle; negative in the half behind it. */
static inline int32_t weir_model_psn_distance(uint64_t base, uint32_t psn)
{
    const uint32_t half = (WEIR_MODEL_PSN_MASK + 1) / 2;
    return (int32_t)((psn - base + half) & WEIR_MODEL_PSN_MASK) - (int32_t)half;
}

/* hooks.c */
uint32_t weir_model_choose(struct weir_model_device *device, enum weir_model_choice choice,
                           uint32_t count);
/* Fills in the QP's number and cookie, and its state unless the note is about that. */
void weir_model_observe(struct weir_model_qp *qp, struct weir_model_note note);
void weir_model_note_packet(struct weir_model_qp *qp, enum weir_model_note_kind kind,
                            const struct weir_model_packet *packet);
/* `qp` may be NULL. */
void weir_model_note_drop(struct weir_model_device *device, struct weir_model_qp *qp,
                          const struct weir_model_packet *packet, const char *why);
void weir_model_raise(struct weir_model_device *device, enum ibv_event_type type, void *cookie,
                      const char *why);

/* address.c */
int weir_model_address_check(const struct weir_model_device *device,
                             const struct ibv_ah_attr *address, struct weir_error *error);
void weir_model_address_write(const struct weir_model_device *device,
                              const struct ibv_ah_attr *address, struct weir_model_packet *packet);
/* Each gives the reason why the packet is not for this port, or not from the QP's peer; or NULL. */
const char *weir_model_address_misses(const struct weir_model_device *device,
                                      const struct weir_model_packet *packet);
const char *weir_model_address_strange(const struct weir_model_qp *qp,
                                       const struct weir_model_packet *packet);
/* "LID 2", or on RoCE "GID fe80::1". */
struct weir_model_place {
    char text[56];
};
struct weir_model_place weir_model_peer_text(const struct weir_model_qp *qp);

/* timer.c: one timer a QP, for the RNR wait or else the acknowledgement timeout. */
bool weir_model_timers_reserve(struct weir_model_device *device, uint32_t count);
/* A wait of WEIR_NEVER turns it off. */
void weir_model_timer_set(struct weir_model_qp *qp, uint64_t wait_ns);

/* memory.c */
const char *weir_model_right_name(unsigned access);
/* Each gives NULL or false, with the reason in `why`, if a key refuses. */
struct weir_model_span {
    uint32_t pd, key;
    uint64_t address, length;
    unsigned access;
};
const struct weir_model_region *weir_model_region_check(const struct weir_model_device *device,
                                                        struct weir_model_span span,
                                                        struct weir_error *why);
/* Both move the packet's payload, which is at `offset` in a message that the list must cover. */
bool weir_model_gather(struct weir_model_device *device, uint32_t pd, const struct ibv_sge *sge,
                       uint32_t offset, struct weir_model_packet *packet, struct weir_error *why);
bool weir_model_scatter(struct weir_model_device *device, uint32_t pd, const struct ibv_sge *sge,
                        uint32_t offset, const struct weir_model_packet *packet,
                        struct weir_error *why);

/* placement.c */
void weir_model_place(struct weir_model_qp *qp, const struct weir_model_region *region,
                      const struct weir_model_packet *packet);
/* Makes every byte that has arrived visible. */
void weir_model_settle(struct weir_model_device *device);

/* cq.c. `slots` is how many send slots polling it frees; `why` is NULL for a success. */
struct weir_model_completion {
    struct ibv_wc wc;
    struct weir_model_qp *qp;
    uint32_t slots;
    bool solicited;
};
void weir_model_complete(struct weir_model_cq *cq, const struct weir_model_completion *completion,
                         const char *why);
void weir_model_cq_purge(struct weir_model_cq *cq, const struct weir_model_qp *qp);
void weir_model_cq_free(struct weir_model_cq *cq);

/* receive.c */
struct weir_model_receive_queue weir_model_receive_queue_make(uint32_t pd, uint32_t max_wr,
                                                              uint32_t max_sge);
struct weir_model_receive_queue *weir_model_receive_queue_of(struct weir_model_qp *qp);
/* Moves the oldest posted receive to qp->receive, if there is one. */
bool weir_model_receive_take(struct weir_model_qp *qp);
/* Completes the receive taken, as the last packet of a message of `length` bytes arrives. */
void weir_model_receive_deliver(struct weir_model_qp *qp, const struct weir_model_packet *packet,
                                uint32_t length);
/* Completes the receive taken, with the QP's `why`. */
void weir_model_receive_fail(struct weir_model_qp *qp, enum ibv_wc_status status);
void weir_model_srq_free(struct weir_model_srq *srq);

/* post.c. Copies the entries that are not empty, and sums their lengths up to UINT32_MAX. */
uint32_t weir_model_sge_copy(struct ibv_sge *to, const struct ibv_sge *from, int count,
                             uint32_t *length);

/* qp.c */
/* How a QP comes to be in ERR. A status of 0 means that the queue is only flushed. */
struct weir_model_failure {
    const char *why;
    bool requested;                    /* By weir_model_qp_modify(). */
    enum ibv_wc_status send_status;    /* For the oldest request. */
    enum ibv_wc_status receive_status; /* For the receive taken. */
    bool raises;
    enum ibv_event_type event;
    bool answers; /* The responder still sends what it owes, which ends with its NAK. */
};
void weir_model_qp_enter_error(struct weir_model_qp *qp, struct weir_model_failure failure);
/* A UC or UD request's failure stops only the send queue. */
void weir_model_qp_enter_send_error(struct weir_model_qp *qp, enum ibv_wc_status status,
                                    const char *why);
void weir_model_qp_move(struct weir_model_qp *qp, enum ibv_qp_state to, const char *why);
void weir_model_qp_reset(struct weir_model_qp *qp);
void weir_model_qp_flush(struct weir_model_qp *qp);
void weir_model_qp_schedule(struct weir_model_qp *qp);
void weir_model_qp_update(struct weir_model_qp *qp);
void weir_model_qp_free(void *object);

/* requester.c */
bool weir_model_request_ready(const struct weir_model_qp *qp);
/* The QP that its next packet is for. */
uint32_t weir_model_request_target(const struct weir_model_qp *qp);
/* False if the request turned out to be faulty. */
bool weir_model_request_build(struct weir_model_qp *qp, struct weir_model_packet *packet);

/* completer.c */
void weir_model_response_receive(struct weir_model_qp *qp, const struct weir_model_packet *packet);
void weir_model_timer_fire(struct weir_model_qp *qp);
/* Takes the oldest request off the send queue. An error is explained by the QP's `why`. */
void weir_model_send_retire(struct weir_model_qp *qp, enum ibv_wc_status status);
/* Fails the oldest request, and so the QP. */
void weir_model_send_fail(struct weir_model_qp *qp, enum ibv_wc_status status,
                          struct weir_error *why);

/* responder.c */
void weir_model_request_receive(struct weir_model_qp *qp, const struct weir_model_packet *packet);

/* datagram.c */
void weir_model_datagram_address(const struct weir_model_qp *qp, const struct weir_model_send *send,
                                 struct weir_model_packet *packet);
void weir_model_datagram_receive(struct weir_model_qp *qp, const struct weir_model_packet *packet);

/* reply.c */
void weir_model_acknowledge(struct weir_model_qp *qp, uint8_t syndrome, uint32_t psn);
/* Answers `psn` with a fatal NAK, and fails the QP. */
void weir_model_reject(struct weir_model_qp *qp, uint8_t syndrome, uint32_t psn, const char *why);
void weir_model_duplicate_receive(struct weir_model_qp *qp, const struct weir_model_packet *packet);
/* The next reply is an ACK or a NAK, with no data. */
bool weir_model_reply_is_bare(const struct weir_model_qp *qp);
bool weir_model_reply_ready(const struct weir_model_qp *qp);
void weir_model_reply_build(struct weir_model_qp *qp, struct weir_model_packet *packet);

#endif
