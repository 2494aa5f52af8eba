/* The inside of the verbs back end. Each chapter implements a few of the seam's operations:
 *
 *     device.c  opening and closing        queues.c  CQs and shared receive queues
 *     memory.c  regions                    work.c    posting and polling
 *     qp.c      a QP's life                events.c  the device's news, and sleeping */
#ifndef WEIR_BACKENDS_VERBS_DEVICE_H
#define WEIR_BACKENDS_VERBS_DEVICE_H

#include "backends/ration.h"
#include "backends/verbs/address.h"
#include "backends/verbs/verbs.h"
#include "base/list.h"
#include "seam/qp_machine.h"
#include "seam/verbs_terms.h"

enum {
    WEIR_QP_BUCKETS = 1024
};

/* Made when the transport first uses its number, and kept after it is closed. */
struct weir_verbs_qp {
    struct ibv_qp *qp; /* NULL while it is closed. */
    struct weir_qp_plan plan;
    struct weir_qp_end end;
    struct weir_qp_life life;
    struct weir_link link; /* In its bucket. */

    /* Only with a shared receive queue; closing the QP explains both. */
    bool took_last_receive;
    uint64_t *sent_ids, sent_count; /* A ring of the last send_slots work ids. */
};

struct weir_verbs_lane {
    struct ibv_cq *cq;
    struct ibv_srq *srq;
    bool armed;
    /* Completions that were taken out of the CQ while closing a QP. They come before the CQ's. */
    struct ibv_wc *held;
    size_t held_first, held_end, held_capacity;
};

struct weir_verbs_region {
    struct ibv_mr *mr; /* NULL if it is free or empty. */
    uint32_t lkey, next_free;
};

struct weir_verbs {
    struct weir_nic nic;
    const struct weir_settings *settings;
    struct weir_recorder *recorder;
    struct weir_port ports[WEIR_MAX_PORTS];
    bool soft_roce;

    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_comp_channel *channel;
    int epoll;
    struct weir_verbs_lane lanes[WEIR_LANES];

    struct weir_verbs_qp **qps; /* By the transport's number. */
    size_t qp_capacity;
    struct weir_list buckets[WEIR_QP_BUCKETS]; /* By the device's, which completions carry. */

    struct weir_verbs_region *regions;
    size_t region_capacity;
    uint32_t region_count, free_region;
    uint64_t pinned_bytes;

    struct weir_list events;
    struct weir_ration ration;
};

static inline struct weir_verbs *weir_verbs_of(struct weir_nic *nic)
{
    return (struct weir_verbs *)nic;
}

static inline struct weir_list *weir_verbs_bucket(struct weir_verbs *verbs, uint32_t number)
{
    return &verbs->buckets[number % WEIR_QP_BUCKETS];
}

/* memory.c. Explains the errno with which a call failed that would have pinned about `bytes`. */
enum weir_status weir_verbs_failure(const struct weir_verbs *verbs, int trouble, const char *what,
                                    uint64_t bytes, struct weir_error *error);
enum weir_status weir_verbs_register(struct weir_nic *nic, void *base, size_t length, unsigned use,
                                     struct weir_region *region, struct weir_error *error);
void weir_verbs_deregister(struct weir_nic *nic, uint32_t region);

/* queues.c */
enum {
    WEIR_QUEUE_ENTRY_BYTES = 64 /* Roughly what hardware pins for each entry of any queue. */
};
enum weir_status weir_verbs_cq_size(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                    struct weir_error *error);
enum weir_status weir_verbs_srq_open(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                     struct weir_error *error);
enum weir_status weir_verbs_srq_arm(struct weir_nic *nic, enum weir_lane lane, uint32_t limit,
                                    struct weir_error *error);
void weir_verbs_hold_completions(struct weir_verbs_lane *lane);

/* qp.c */
enum weir_status weir_verbs_probe_inline(struct weir_verbs *verbs, struct weir_error *error);
enum weir_status weir_verbs_qp_prepare(struct weir_nic *nic, const struct weir_qp_plan *plan,
                                       struct weir_qp_address *address, struct weir_error *error);
enum weir_status weir_verbs_qp_connect(struct weir_nic *nic, uint32_t id,
                                       const struct weir_qp_address *address,
                                       struct weir_error *error);
void weir_verbs_qp_close(struct weir_nic *nic, uint32_t id);

/* work.c */
enum weir_status weir_verbs_post_send(struct weir_nic *nic, const struct weir_work *work);
enum weir_status weir_verbs_post_receive(struct weir_nic *nic, uint32_t qp, enum weir_lane lane,
                                         uint64_t id, struct weir_span buffer);
size_t weir_verbs_poll(struct weir_nic *nic, enum weir_lane lane,
                       struct weir_completion *completions, size_t most);

/* events.c. Announcing is false if out of memory. */
bool weir_verbs_announce(struct weir_verbs *verbs, struct weir_nic_event event);
/* Turns one of the device's events into news, if it is any. */
void weir_verbs_hear(struct weir_verbs *verbs, const struct ibv_async_event *event);
/* Waits for the device to say that a QP in ERR will take no more shared receives. */
void weir_verbs_await_last_receive(struct weir_verbs *verbs, const struct weir_verbs_qp *qp);
void weir_verbs_forget_events(struct weir_verbs *verbs, uint32_t qp);
bool weir_verbs_poll_event(struct weir_nic *nic, uint64_t now, struct weir_nic_event *event);
int weir_verbs_arm(struct weir_nic *nic);

#endif
