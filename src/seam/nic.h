/* The NIC seam: all that the transport knows of a device. Verbs, libfabric, the simulator and
 * replay each implement it, and the transport cannot tell which it has.
 *
 * It promises what a reliable connection does. Work on one QP starts and completes in posting
 * order; receives are consumed in posting order; and a write is in memory before the receive of any
 * later SEND on that QP completes. A back end whose device promises less must make up the
 * difference.
 *
 * The transport records every call and result. A back end records only what is its own: its QPs'
 * states, its choice of device, and pinned bytes. Calls are never concurrent. */
#ifndef WEIR_SEAM_NIC_H
#define WEIR_SEAM_NIC_H

#include <stdbool.h>

#include "record/vocabulary.h"

enum {
    WEIR_ADDRESS_BYTES = 48,
    WEIR_MAX_PORTS = 4
};

/* QPs are small numbers that the transport chooses, and uses again after closing them. */
#define WEIR_NO_QP UINT32_MAX
#define WEIR_NO_REGION UINT32_MAX

struct weir_nic_caps {
    uint32_t max_inline; /* Every QP takes this much inline. */
    uint32_t max_cq, max_queue;
    uint16_t max_read_depth;
    bool srq, atomics;
    uint8_t ports; /* At least 1. */
    uint64_t subnets[WEIR_MAX_PORTS];
    uint64_t max_transfer;
};

/* How a peer reaches memory. Adding n to `address` reaches the byte n further on. */
struct weir_remote {
    uint64_t address, key;
};

enum weir_region_use {
    WEIR_REGION_LOCAL_WRITE = 1 << 0, /* Without it the memory may be read-only. */
    WEIR_REGION_REMOTE_READ = 1 << 1,
    WEIR_REGION_REMOTE_WRITE = 1 << 2, /* Comes with LOCAL_WRITE, as does the next. */
    WEIR_REGION_REMOTE_ATOMIC = 1 << 3,
    /* The program's buffer, for one transfer. A cache may keep it pinned afterwards. */
    WEIR_REGION_TRANSIENT = 1 << 4,
};

struct weir_region {
    uint32_t id; /* A small number that the back end chooses. */
    struct weir_remote remote;
};

/* Local memory. Inline and empty work has WEIR_NO_REGION. */
struct weir_span {
    void *start;
    uint32_t length, region;
};

struct weir_qp_plan {
    uint32_t qp;
    int32_t peer;
    enum weir_lane lane; /* Its completions go to this lane's CQ. */
    uint32_t epoch;
    uint8_t port;   /* An index into caps.subnets. */
    bool initiator; /* True at the end that asked for the connection, which connects second. */
    uint32_t send_slots, read_depth;
    uint32_t receives; /* 0 to use the lane's shared queue. */
};

/* Opaque to the transport, which carries it to the peer. The peer's back end must check it. */
struct weir_qp_address {
    uint8_t bytes[WEIR_ADDRESS_BYTES];
};

struct weir_work {
    uint64_t id;
    uint32_t qp;
    enum weir_path path; /* WEIR_PATH_RING is a write that the target polls for. */
    /* An unsignalled post gives no completion unless it fails, and holds its send slot until a
     * later one's completion is polled. Writes, reads and atomics, ring writes aside, are always
     * signalled, and complete only when they have reached the peer's memory. */
    bool signalled;
    bool inlined; /* The bytes are copied during the call. */
    struct weir_span local;
    struct weir_remote remote;
    uint64_t operand, compare;
};

static inline bool weir_path_is_atomic(enum weir_path path)
{
    return path == WEIR_PATH_FETCH_ADD || path == WEIR_PATH_COMPARE_SWAP;
}

struct weir_completion {
    uint64_t id;
    uint32_t qp; /* WEIR_NO_QP for a shared receive whose QP has been closed. */
    enum weir_status status;
    uint32_t length; /* Of a message received. */
    uint32_t detail; /* The device's own error code. */
};

struct weir_nic_event {
    enum weir_nic_news news;
    uint32_t qp;  /* Or WEIR_NO_QP. */
    uint8_t lane; /* For a CQ or SRQ; otherwise WEIR_NO_LANE. */
    enum weir_status status;
    uint32_t detail; /* The device's own event code. */
};

struct weir_nic;

struct weir_nic_ops {
    enum weir_status (*region_register)(struct weir_nic *nic, void *base, size_t length,
                                        unsigned use, struct weir_region *region,
                                        struct weir_error *error);
    void (*region_deregister)(struct weir_nic *nic, uint32_t region);

    /* Creates the lane's CQ or grows it. Comes before the lane's first QP, and before any poll. */
    enum weir_status (*cq_size)(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                struct weir_error *error);
    enum weir_status (*srq_open)(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                 struct weir_error *error);
    /* Asks for one SRQ_LOW when fewer than `limit` receives remain. A back end may never raise it.
     */
    enum weir_status (*srq_arm)(struct weir_nic *nic, enum weir_lane lane, uint32_t limit,
                                struct weir_error *error);

    /* Makes a QP, with a fresh PSN, on which receives may be posted. */
    enum weir_status (*qp_prepare)(struct weir_nic *nic, const struct weir_qp_plan *plan,
                                   struct weir_qp_address *address, struct weir_error *error);
    /* QP_READY or QP_ERROR follows, from poll_event. Sends are posted only after QP_READY. */
    enum weir_status (*qp_connect)(struct weir_nic *nic, uint32_t qp,
                                   const struct weir_qp_address *remote, struct weir_error *error);
    /* Afterwards the device touches none of the QP's buffers, and nothing more is heard of it,
     * except that any shared receive which it had taken still completes. */
    void (*qp_close)(struct weir_nic *nic, uint32_t qp);

    /* Anything but WEIR_OK means that nothing was posted; the transport tries again later. */
    enum weir_status (*post_send)(struct weir_nic *nic, const struct weir_work *work);
    /* To the lane's shared queue if `qp` is WEIR_NO_QP. */
    enum weir_status (*post_receive)(struct weir_nic *nic, uint32_t qp, enum weir_lane lane,
                                     uint64_t id, struct weir_span buffer);

    size_t (*poll)(struct weir_nic *nic, enum weir_lane lane, struct weir_completion *completions,
                   size_t most);
    /* The length of the message in this ring slot, if it is whole and of this lap; otherwise 0. */
    uint32_t (*ring_poll)(struct weir_nic *nic, struct weir_span slot, uint32_t lap);
    /* Called on every progress, so a back end uses `now` to ration its system calls. */
    bool (*poll_event)(struct weir_nic *nic, uint64_t now, struct weir_nic_event *event);
    /* Comes before a last poll and then a sleep. Gives a descriptor that is readable once a
     * completion or event has come after this call, or -1 if the sleeper must keep waking to poll.
     * Ends any rationing for the polls on both sides of the sleep. */
    int (*arm)(struct weir_nic *nic);

    /* For whoever opened it, once the transport has closed its QPs and regions. */
    void (*close)(struct weir_nic *nic);
};

/* The first member of each back end's own struct. */
struct weir_nic {
    const struct weir_nic_ops *ops;
    struct weir_nic_caps caps;
};

#endif
