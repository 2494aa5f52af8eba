/* What the files of the libfabric back end share.
 *
 * A provider over TCP promises less than a reliable connection: its completions come in any order,
 * it may refuse a post for now, and an accepting endpoint does not exist until its peer calls. So
 * each QP has two queues of its own in front of the provider. Work is posted to them, issued when
 * the provider will take it, marked as the provider finishes it, and retired strictly in order. */
#ifndef WEIR_BACKENDS_OFI_DEVICE_H
#define WEIR_BACKENDS_OFI_DEVICE_H

#include <rdma/fi_endpoint.h>

#include "backends/ofi/library.h"
#include "backends/ration.h"
#include "backends/tcp/host.h"
#include "base/list.h"
#include "seam/qp_machine.h"

enum {
    WEIR_OFI_TOKEN_BYTES = 16,
    WEIR_OFI_LANDINGS = 4, /* Private receives of a QP that uses the shared queue. */
    WEIR_OFI_EMPTY_KEY = 0 /* Every device has this region, for transfers of no bytes. */
};

/* Where the providers differ. */
struct weir_ofi_provider {
    const char *name;
    bool atomics;
    bool waits;      /* Its descriptors wake a sleeper even under manual progress. */
    bool lazy;       /* A post moves nothing until a CQ is read. */
    uint32_t window; /* Sends of one QP that it is given at once. */
    /* If not 0, all endpoints share this many sends, and closing one loses those it had begun. */
    uint32_t shared_sends;
};

struct weir_ofi_op {
    struct weir_ofi_qp *qp;
    struct weir_work work; /* A receive uses `id` and `local`. */
    bool returned;         /* The provider no longer has it... */
    bool done;             /* ...and did not merely drop it when the stream ended. */
    enum weir_status status;
    uint32_t length, detail;
};

/* retired <= issued <= posted <= retired + size, until a failure flushes what was never issued. */
struct weir_ofi_queue {
    struct weir_ofi_op *ops;
    uint32_t size;
    uint64_t posted, issued, retired;
    bool broken; /* A failure has been retired, so everything after it is flushed. */
};

/* Names a QP to its peer. Only someone who was told the token can connect to it. */
struct weir_ofi_ticket {
    uint32_t qp;
    uint8_t token[WEIR_OFI_TOKEN_BYTES];
};

struct weir_ofi_qp {
    struct weir_ofi *device;
    struct weir_qp_life *life;
    struct weir_qp_plan plan;
    struct weir_ofi_ticket ticket, peer_ticket;
    struct fid_ep *endpoint; /* NULL before it connects and after it fails. */
    struct weir_ofi_queue sends, receives;
    uint8_t *inline_bytes, *landing_bytes;

    bool ready, ready_told;
    bool hung_up;             /* The stream has ended, which is not yet a failure. */
    uint64_t give_up_at;      /* When sends to a peer that hung up fail; 0 until there is one. */
    enum weir_status trouble; /* Why it has failed, or WEIR_OK. */
    uint32_t detail;
    struct weir_link busy_link, news_link, hung_link;
};

struct weir_ofi_shared_receive {
    uint64_t id;
    struct weir_span buffer;
};

struct weir_ofi_shared {
    struct weir_ofi_shared_receive *receives;
    uint32_t size, longest, low_limit;
    uint64_t posted, taken;
    bool low; /* An SRQ_LOW is due. */
};

struct weir_ofi_lane {
    struct fid_cq *cq;
    struct weir_list busy; /* QPs that may have something to issue or retire. */
    struct weir_ofi_shared shared;
};

struct weir_ofi_place {
    struct weir_ofi_qp *qp; /* NULL while the number is not in use. */
    struct weir_qp_life life;
};

struct weir_ofi_region {
    struct fid_mr *mr; /* NULL for memory that no peer may reach. */
    uint32_t next_free;
};

struct weir_ofi {
    struct weir_nic nic;
    struct weir_recorder *recorder;
    const struct weir_ofi_provider *provider;
    struct weir_ofi_library library;
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_eq *eq;
    struct fid_pep *listener;
    union weir_socket_address listening_at;
    struct weir_ofi_lane lanes[WEIR_LANES];

    struct weir_ofi_place **places; /* By QP number. */
    size_t place_count;
    struct weir_ofi_region *regions;
    uint32_t region_count, free_region;
    uint64_t keys[32]; /* As many as getrandom() promises to give in one call. */
    size_t keys_left;
    struct fid_mr *empty_region;
    uint8_t empty_byte;

    struct weir_list news;    /* QPs with an event to tell. */
    struct weir_list hung;    /* QPs whose stream has ended. */
    struct weir_ration looks; /* At the event queue. */
    uint64_t patience_ns;
    uint32_t connecting, lost_sends;
    int epoll_fd, bell_fd;
    bool armed;
    bool refusal_told;
};

static inline struct weir_ofi *weir_ofi_of(struct weir_nic *nic)
{
    return WEIR_OWNER(nic, struct weir_ofi, nic);
}

static inline struct weir_ofi_qp *weir_ofi_qp_find(struct weir_ofi *device, uint32_t number)
{
    return number < device->place_count && device->places[number] ? device->places[number]->qp
                                                                  : NULL;
}

static inline struct weir_ofi_op *weir_ofi_queue_at(const struct weir_ofi_queue *queue,
                                                    uint64_t count)
{
    return &queue->ops[count % queue->size];
}

static inline void weir_ofi_qp_stir(struct weir_ofi_qp *qp)
{
    weir_list_include(&qp->device->lanes[qp->plan.lane].busy, &qp->busy_link);
}

/* Closes any libfabric object, or NULL. */
#define WEIR_OFI_CLOSE(object) ((object) ? (void)fi_close(&(object)->fid) : (void)0)

/* device.c. `code` is negative, as libfabric returns it. */
enum weir_status weir_ofi_fail(struct weir_ofi *device, int code, const char *doing,
                               struct weir_error *error);

/* region.c */
enum weir_status weir_ofi_region_register(struct weir_nic *nic, void *base, size_t length,
                                          unsigned use, struct weir_region *region,
                                          struct weir_error *error);
void weir_ofi_region_deregister(struct weir_nic *nic, uint32_t region);
uint64_t weir_ofi_region_offset(struct weir_remote remote);

/* qp.c */
enum weir_status weir_ofi_qp_prepare(struct weir_nic *nic, const struct weir_qp_plan *plan,
                                     struct weir_qp_address *address, struct weir_error *error);
void weir_ofi_qp_close(struct weir_nic *nic, uint32_t number);
void weir_ofi_qp_connected(struct weir_ofi_qp *qp);
void weir_ofi_qp_hang_up(struct weir_ofi_qp *qp, uint32_t detail);
void weir_ofi_qp_fail(struct weir_ofi_qp *qp, enum weir_status status, uint32_t detail);
/* Ends the provider's part in the QP, and collects the last that it has to say of it. */
void weir_ofi_qp_stop(struct weir_ofi_qp *qp);

/* connect.c */
void weir_ofi_address_write(const struct weir_ofi_qp *qp, struct weir_qp_address *address);
enum weir_status weir_ofi_qp_connect(struct weir_nic *nic, uint32_t number,
                                     const struct weir_qp_address *remote,
                                     struct weir_error *error);
void weir_ofi_answer(struct weir_ofi *device, struct fi_info *caller, const void *data,
                     size_t length);

/* post.c */
enum weir_status weir_ofi_post_send(struct weir_nic *nic, const struct weir_work *work);
enum weir_status weir_ofi_post_receive(struct weir_nic *nic, uint32_t number, enum weir_lane lane,
                                       uint64_t id, struct weir_span buffer);
void weir_ofi_receive_add(struct weir_ofi_qp *qp, uint64_t id, struct weir_span buffer);
void weir_ofi_issue(struct weir_ofi_qp *qp);

/* complete.c */
void weir_ofi_collect(struct weir_ofi *device, enum weir_lane lane);
size_t weir_ofi_poll(struct weir_nic *nic, enum weir_lane lane, struct weir_completion *completions,
                     size_t most);

/* shared.c */
enum weir_status weir_ofi_srq_open(struct weir_nic *nic, enum weir_lane lane, uint32_t depth,
                                   struct weir_error *error);
enum weir_status weir_ofi_srq_arm(struct weir_nic *nic, enum weir_lane lane, uint32_t limit,
                                  struct weir_error *error);
enum weir_status weir_ofi_shared_post(struct weir_ofi_shared *shared, uint64_t id,
                                      struct weir_span buffer);
/* False while the QP still lacks its landing buffers. */
bool weir_ofi_landings_open(struct weir_ofi_qp *qp);
/* Moves a landed message into the next shared receive, whose completion it becomes. */
void weir_ofi_shared_take(struct weir_ofi_qp *qp, struct weir_span landing,
                          struct weir_completion *completion);

/* events.c */
bool weir_ofi_poll_event(struct weir_nic *nic, uint64_t now, struct weir_nic_event *event);
int weir_ofi_waiting_open(struct weir_ofi *device);
int weir_ofi_arm(struct weir_nic *nic);
void weir_ofi_ring_bell(struct weir_ofi *device);

#endif
