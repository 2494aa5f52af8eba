/* A model of an RDMA device with one port, packet by packet, and as strict as hardware.
 *
 * It has two faces. The host's is verbs, in the vocabulary of <infiniband/verbs.h>. The wire's is
 * six calls at the end of this file. The device has no clock, thread or randomness: the same
 * calls and the same answers from its hooks always give the same results. It takes no locks.
 *
 * A call that can be refused returns 0 or a positive errno, as verbs does: ENOMEM for a full
 * queue, EBUSY for an object in use, EOPNOTSUPP for what is not modelled, otherwise EINVAL. It
 * then explains itself in `error`, which may be NULL, and has changed nothing.
 *
 * A protection domain is any number that the host picks. A cookie is the host's own pointer, handed
 * back in hooks and never looked at. Queues hold exactly what was asked for, and take memory only
 * as they fill. */
#ifndef WEIR_NIC_DEVICE_H
#define WEIR_NIC_DEVICE_H

#include <weir/status.h>

#include "nic/hooks.h"

#define WEIR_MODEL_PORT 1
#define WEIR_MODEL_MAX_GID 2
#define WEIR_MODEL_MAX_QP 65535
#define WEIR_MODEL_MAX_MR 0xffffff
#define WEIR_MODEL_MAX_WR 32768
#define WEIR_MODEL_MAX_CQE 4194303
#define WEIR_MODEL_MAX_SGE 32
#define WEIR_MODEL_MAX_INLINE 1024
#define WEIR_MODEL_MAX_RD_ATOMIC 16
#define WEIR_MODEL_MAX_MESSAGE (UINT32_C(1) << 30)

struct weir_model_device;
struct weir_model_cq;
struct weir_model_srq;
struct weir_model_qp;

struct weir_model_config {
    const struct weir_model_hooks *hooks; /* Must outlive the device. */
    void *host;
    uint16_t lid; /* Its address, which peers put in ah_attr.dlid. Not 0, but ignored on RoCE. */
    /* Treat every region as if it had IBV_ACCESS_RELAXED_ORDERING. */
    bool relaxed;
    /* How long the late bytes of a WRITE stay invisible; 0 means 1 us. They land sooner if the
     * device makes a completion or serves a READ or an atomic, and always before their ACK. */
    uint64_t placement_ns;
    /* On RoCE every address needs a GRH, and only the port's own GIDs have a route. */
    bool roce;
    union ibv_gid gids[WEIR_MODEL_MAX_GID]; /* By index; all zeroes is an empty entry. */
    /* Devices that share an address are told apart by QP number. With a `count`, numbers go up from
     * `first + skip` and wrap around to `first`, and none is used twice until all have been. The
     * range must lie within 2 to 0xfffffe. With none, the device numbers its QPs as it likes. */
    struct {
        uint32_t first, count, skip;
    } qp_numbers;
};

int weir_model_device_create(const struct weir_model_config *config,
                             struct weir_model_device **device, struct weir_error *error);
/* Also frees whatever still lives on it, and calls no hook. NULL is fine. */
void weir_model_device_destroy(struct weir_model_device *device);
/* The port starts up. While it is down, packets are dropped both ways and timers run. */
void weir_model_port_set(struct weir_model_device *device, bool up);

/* Memory. Work requests and peers name a region's bytes as `iova` to `iova + length`. */

struct weir_model_region {
    uint32_t pd;
    unsigned access; /* enum ibv_access_flags. */
    uint64_t iova, length;
    void *cookie;
};

/* One key serves as lkey and rkey, and is never 0. */
int weir_model_region_register(struct weir_model_device *device,
                               const struct weir_model_region *region, uint32_t *key,
                               struct weir_error *error);
/* Replaces the region, and keeps its key. */
int weir_model_region_change(struct weir_model_device *device, uint32_t key,
                             const struct weir_model_region *region, struct weir_error *error);
/* Afterwards no hook sees its cookie, and work that still uses the key fails. */
int weir_model_region_deregister(struct weir_model_device *device, uint32_t key,
                                 struct weir_error *error);

/* Completion queues. */

int weir_model_cq_create(struct weir_model_device *device, uint32_t size, void *cookie,
                         struct weir_model_cq **cq, struct weir_error *error);
int weir_model_cq_destroy(struct weir_model_cq *cq, struct weir_error *error);
int weir_model_cq_resize(struct weir_model_cq *cq, uint32_t size, struct weir_error *error);
/* Takes up to `count` completions and returns how many. Only this frees send slots: those of the
 * request polled and of all before it. In a failed completion only wr_id, status and qp_num are
 * set. One completion too many raises CQ_ERR, and from then on this returns -EOVERFLOW and every
 * QP that completes into the CQ fails with QP_FATAL. */
int weir_model_cq_poll(struct weir_model_cq *cq, int count, struct ibv_wc *wc);
/* How many completions wait to be polled. */
uint32_t weir_model_cq_count(const struct weir_model_cq *cq);
/* Asks for one `notify`, at the next completion or at the next solicited or failed one. */
void weir_model_cq_arm(struct weir_model_cq *cq, bool solicited_only);

/* Shared receive queues. */

/* `attr->srq_limit` is ignored, as in verbs: arm it with weir_model_srq_modify(). */
int weir_model_srq_create(struct weir_model_device *device, uint32_t pd,
                          const struct ibv_srq_attr *attr, void *cookie,
                          struct weir_model_srq **srq, struct weir_error *error);
int weir_model_srq_destroy(struct weir_model_srq *srq, struct weir_error *error);
/* The limit fires once, when taking a receive leaves fewer than that, and then reads as 0. */
int weir_model_srq_modify(struct weir_model_srq *srq, const struct ibv_srq_attr *attr, int mask,
                          struct weir_error *error);
void weir_model_srq_query(const struct weir_model_srq *srq, struct ibv_srq_attr *attr);

/* Address handles. The host owns the memory, and a UD request's `wr.ud.ah` points to `verbs`, which
 * the device never reads. The address is copied at the post, so there is nothing to destroy. */

struct weir_model_ah {
    struct ibv_ah verbs;
    uint32_t pd;
    struct ibv_ah_attr attr;
};

/* Leaves `ah->verbs` alone. As in a move to RTR, a RoCE GID with no route gives ETIMEDOUT. */
int weir_model_ah_init(const struct weir_model_device *device, uint32_t pd,
                       const struct ibv_ah_attr *attr, struct weir_model_ah *ah,
                       struct weir_error *error);

/* Queue pairs. */

struct weir_model_qp_config {
    enum ibv_qp_type type; /* IBV_QPT_RC, UC or UD. */
    uint32_t pd;
    struct weir_model_cq *send_cq, *recv_cq;
    struct weir_model_srq *srq; /* Or NULL. */
    struct ibv_qp_cap cap;
    bool signal_all;
    void *cookie;
};

int weir_model_qp_create(struct weir_model_device *device,
                         const struct weir_model_qp_config *config, struct weir_model_qp **qp,
                         struct weir_error *error);
/* Like a move to RESET, it discards the QP's work and its unpolled completions. */
void weir_model_qp_destroy(struct weir_model_qp *qp);
/* `mask` needs every bit that the transition requires and none that it does not allow. The port
 * is WEIR_MODEL_PORT, the P_Key index 0, and the peer is ah_attr.dlid or, on RoCE, its GID. */
int weir_model_qp_modify(struct weir_model_qp *qp, const struct ibv_qp_attr *attr, int mask,
                         struct weir_error *error);
void weir_model_qp_query(const struct weir_model_qp *qp, struct ibv_qp_attr *attr);
/* NULL if no QP has that number. */
struct weir_model_qp *weir_model_qp_find(const struct weir_model_device *device, uint32_t number);
uint32_t weir_model_qp_number(const struct weir_model_qp *qp);
enum ibv_qp_state weir_model_qp_state(const struct weir_model_qp *qp);
/* Why the QP is in ERR or SQE, which explains its failed completions; NULL in any other state. */
const char *weir_model_qp_why(const struct weir_model_qp *qp);
/* A fault in the device: raises QP_FATAL, moves to ERR and flushes. Nothing in RESET or ERR. */
void weir_model_qp_fail(struct weir_model_qp *qp, const char *why);
/* "RESET", "INIT", "RTR" and so on. */
const char *weir_model_state_name(enum ibv_qp_state state);

/* Posting. A list stops at the first request refused: `*bad` names it, unless `bad` is NULL, and
 * those before it stay posted. Bad keys are reported by completion, not here. The addresses of an
 * IBV_SEND_INLINE request are the caller's own pointers, read during the call and not by hook. */

int weir_model_post_send(struct weir_model_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad,
                         struct weir_error *error);
/* Would the whole list be taken? Changes nothing. */
int weir_model_check_sends(const struct weir_model_qp *qp, const struct ibv_send_wr *wr,
                           const struct ibv_send_wr **bad, struct weir_error *error);
int weir_model_post_recv(struct weir_model_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad,
                         struct weir_error *error);
int weir_model_post_srq_recv(struct weir_model_srq *srq, struct ibv_recv_wr *wr,
                             struct ibv_recv_wr **bad, struct weir_error *error);

/* The wire. Time never goes back. Any call that is not const may change the two answers below,
 * so ask again afterwards; both take constant time. */

/* False means that weir_model_transmit() has nothing to do. */
bool weir_model_wants_to_transmit(const struct weir_model_device *device);
/* When weir_model_advance() next has something to do, or WEIR_NEVER. */
uint64_t weir_model_deadline_ns(const struct weir_model_device *device);

/* The wire calls this whenever it has room, so it alone sets the speed; QPs take turns, a packet
 * each. `payload` must have room for the path MTU, and becomes `packet->payload`. Memory is read
 * now, not at the post. Returns false if no packet came of it, and then none is wanted. */
bool weir_model_transmit(struct weir_model_device *device, uint64_t now_ns,
                         struct weir_model_packet *packet, uint8_t *payload);
/* The QPs that the `has_room` hook has set aside may try again. */
void weir_model_resume(struct weir_model_device *device);
/* Acts on a packet at once and keeps no pointer to it. Answers wait for weir_model_transmit(). */
void weir_model_receive(struct weir_model_device *device, uint64_t now_ns,
                        const struct weir_model_packet *packet);
/* Fires every timer that is due. No other call does. */
void weir_model_advance(struct weir_model_device *device, uint64_t now_ns);

#endif
