/* The watch turns a verbs program's calls into records. It is told of each call after the device
 * has answered, in the terms of <infiniband/verbs.h>, and so serves the simulated device and a real
 * one alike. It changes nothing that the program can see, errno included.
 *
 * A process has one watch and one trace file, begun at its first device; a forked child gets its
 * own. Any thread may call. A watched object may be NULL, as it is when nothing is recorded. */
#ifndef WEIR_WATCH_WATCH_H
#define WEIR_WATCH_WATCH_H

#include <infiniband/verbs.h>

#include "nic/hooks.h"
#include "record/verbs.h"

struct weir_watched_cq;
struct weir_watched_srq;
struct weir_watched_qp;

struct weir_watch_device {
    const char *name;
    bool simulated;           /* The calls at the end of this file will be made. */
    bool virtual_time;        /* All processes share a clock that starts at 0. */
    uint64_t (*now_ns)(void); /* NULL for the host's monotonic clock. */
    uint32_t seat;            /* From 1, or 0. In virtual time, ranks follow the order of these. */
};

void weir_watch_open(const struct weir_watch_device *device);
void weir_watch_close(void);

/* Any call that failed, other than a post or a modify. `why` may be NULL. */
void weir_watch_refusal(enum weir_verb verb, int error, const char *why);
__attribute__((visibility("default"))) void weir_watch_note(bool warning, const char *text);
/* The program has made a call whose traffic will not be seen. */
void weir_watch_unseen(const char *call);
void weir_watch_fault(const char *fault, uint64_t count, bool kills);

void weir_watch_mr_registered(const struct ibv_mr *mr, uint64_t iova, unsigned access);
void weir_watch_mr_deregistered(uint32_t lkey);

struct weir_watched_cq *weir_watch_cq_created(int size);
void weir_watch_cq_resized(struct weir_watched_cq *cq, int size);
void weir_watch_cq_destroyed(struct weir_watched_cq *cq);
/* `count` may be 0, or negative for a poll that failed. */
void weir_watch_polled(struct weir_watched_cq *cq, const struct ibv_wc *wc, int count);
void weir_watch_cq_armed(struct weir_watched_cq *cq, bool solicited_only);
void weir_watch_cq_event_taken(struct weir_watched_cq *cq);
/* Around a call that sleeps. */
__attribute__((visibility("default"))) void weir_watch_sleeping(enum weir_verb verb);
__attribute__((visibility("default"))) void weir_watch_woken(enum weir_verb verb);

struct weir_watched_srq *weir_watch_srq_created(const struct ibv_srq_attr *attr);
void weir_watch_srq_modified(struct weir_watched_srq *srq, const struct ibv_srq_attr *attr,
                             int mask);
void weir_watch_srq_destroyed(struct weir_watched_srq *srq);

struct weir_watch_qp_plan {
    const struct ibv_qp *qp; /* With its number and type. Annotations name a QP by this. */
    struct weir_watched_cq *send_cq, *recv_cq;
    struct weir_watched_srq *srq;
    struct ibv_qp_cap cap; /* As granted. */
    bool signal_all;
};

/* The QP's own address, by which a reader pairs the two ends of a connection. */
struct weir_watch_address {
    uint16_t lid;
    union ibv_gid gid;
};

struct weir_watched_qp *weir_watch_qp_created(const struct weir_watch_qp_plan *plan);
/* `own` is needed when `mask` has IBV_QP_AV or the QP is UD. */
void weir_watch_qp_modified(struct weir_watched_qp *qp, const struct ibv_qp_attr *attr, int mask,
                            const struct weir_watch_address *own, int error, const char *why);
void weir_watch_qp_destroyed(struct weir_watched_qp *qp);

/* Around a real device's post and the telling of it. The message may arrive, and another thread
 * may poll its completion, before the call returns. */
void weir_watch_post_begin(struct weir_watched_qp *qp);
void weir_watch_post_end(struct weir_watched_qp *qp);
/* One request of a list: each that was posted, then the one refused, if any. */
void weir_watch_send_posted(struct weir_watched_qp *qp, const struct ibv_send_wr *wr, int error,
                            const char *why);
void weir_watch_recv_posted(struct weir_watched_qp *qp, const struct ibv_recv_wr *wr, int error,
                            const char *why);
void weir_watch_srq_recv_posted(struct weir_watched_srq *srq, const struct ibv_recv_wr *wr,
                                int error, const char *why);

/* What an asynchronous event is about: one of these, or none for the port. */
struct weir_watch_subject {
    struct weir_watched_qp *qp;
    struct weir_watched_cq *cq;
    struct weir_watched_srq *srq;
};

void weir_watch_event_taken(enum ibv_event_type type, struct weir_watch_subject subject);

/* A call on librdmacm, or an event that the program has taken from it. */
struct weir_watch_cm {
    const char *what; /* Such as "rdma_connect" or "RDMA_CM_EVENT_REJECTED". */
    uint32_t id;
    uint32_t qp_num, peer_qp_num; /* 0 if there is none. */
    uint16_t port, peer_port;     /* In host byte order. */
    int status;
    const char *why; /* Or NULL. */
};

__attribute__((visibility("default"))) void weir_watch_cm(const struct weir_watch_cm *step);

/* What only the simulated device can tell, whether or not the program ever asks. */
void weir_watch_device_note(struct weir_watched_qp *qp, const struct weir_model_note *note);
void weir_watch_device_event(enum ibv_event_type type, struct weir_watch_subject subject,
                             const char *why);
void weir_watch_device_completed(struct weir_watched_cq *cq, const struct ibv_wc *wc,
                                 const char *why);
void weir_watch_device_sent(const struct weir_model_packet *packet);

#endif
