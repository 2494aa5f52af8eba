/* The transport's calls on the NIC seam that set things up. Each is recorded with its result, which
 * is how replay can answer them with no device. On failure the reason is in the context's error. */
#ifndef WEIR_TRANSPORT_DEVICE_H
#define WEIR_TRANSPORT_DEVICE_H

#include "seam/nic.h"

struct weir_context;

enum weir_status weir_device_register(struct weir_context *context, void *base, size_t length,
                                      unsigned use, struct weir_region *region);
/* Does nothing for WEIR_NO_REGION, which it leaves in `*region`. */
void weir_device_deregister(struct weir_context *context, uint32_t *region);

/* `call` is CQ_SIZE, SRQ_OPEN or SRQ_ARM. */
enum weir_status weir_device_size(struct weir_context *context, enum weir_nic_call call,
                                  enum weir_lane lane, uint32_t size);

enum weir_status weir_device_prepare(struct weir_context *context, const struct weir_qp_plan *plan,
                                     struct weir_qp_address *address);
enum weir_status weir_device_connect(struct weir_context *context, int32_t peer, uint32_t qp,
                                     const struct weir_qp_address *remote);
void weir_device_close(struct weir_context *context, int32_t peer, uint32_t qp);

enum weir_status weir_device_post_receive(struct weir_context *context, uint32_t qp,
                                          enum weir_lane lane, uint64_t id,
                                          struct weir_span buffer);

/* Each endpoint has one QP per lane, numbered by these. */
static inline uint32_t weir_qp_of(uint32_t endpoint_index, enum weir_lane lane)
{
    return endpoint_index * WEIR_LANES + lane;
}

static inline enum weir_lane weir_qp_lane(uint32_t qp)
{
    return qp % WEIR_LANES;
}

/* A work id is a post's or a buffer's index, and this bit for a receive: a failed completion does
 * not say which queue it is from. */
#define WEIR_WORK_RECEIVE (UINT64_C(1) << 32)

#endif
