/* The order in which the bytes of a WRITE become visible.
 *
 * A program that polls a buffer's last byte trusts an order that relaxed ordering does not give.
 * To expose that, the host may choose a stretch of a WRITE to be late: it waits here while the rest
 * lands. One stretch a device, of at most LATE_BYTES, is enough to tear any message.
 *
 * Nothing that verbs offers as proof of arrival may pass it: no completion, READ or atomic on this
 * device, and no acknowledgement from its QP. Only another WRITE may, to other bytes of the region.
 */
#include <stdlib.h>
#include <string.h>

#include "nic/model.h"

enum {
    LATE_BYTES = 4096
};
enum placement {
    IN_ORDER,
    LAST_BYTE_FIRST,
    ENDS_FIRST,
    ALL_LATE,
    PLACEMENT_COUNT
};

static void store(struct weir_model_device *device, void *region, uint64_t offset,
                  const uint8_t *bytes, uint32_t length)
{
    if (length)
        device->config.hooks->write(device->config.host, region, offset, bytes, length);
}

void weir_model_settle(struct weir_model_device *device)
{
    struct weir_model_late *late = &device->late;
    struct weir_model_qp *qp = late->qp;
    if (!qp)
        return;
    store(device, late->region, late->offset, late->bytes, late->filled);
    *late = (struct weir_model_late){.bytes = late->bytes};
    weir_model_qp_schedule(qp); /* Its acknowledgement may go now. */
}

/* Picks the late stretch, if any, of the WRITE that is starting at `offset` in the region. */
static void plan(struct weir_model_qp *qp, const struct weir_model_region *region, uint64_t offset)
{
    struct weir_model_device *device = qp->device;
    uint32_t length = qp->responder.length;
    enum placement placement =
        weir_model_choose(device, WEIR_MODEL_CHOOSE_PLACEMENT, PLACEMENT_COUNT);
    uint32_t head = placement == ENDS_FIRST ? (length + 3) / 4 : 0;
    uint32_t tail = placement == LAST_BYTE_FIRST ? 1 : head;
    if (placement == IN_ORDER || head + tail >= length)
        return;
    weir_model_settle(device);
    uint8_t *bytes = device->late.bytes ? device->late.bytes : malloc(LATE_BYTES);
    if (!bytes)
        return; /* In order is always allowed. */
    device->late = (struct weir_model_late){.qp = qp,
                                            .arriving = true,
                                            .key = qp->responder.rkey,
                                            .region = region->cookie,
                                            .offset = offset + head,
                                            .length = WEIR_MIN(length - head - tail, LATE_BYTES),
                                            .bytes = bytes};
}

/* Keeps the part of the packet that is in the late stretch, and stores the rest. */
static void divide(struct weir_model_device *device, uint64_t offset,
                   const struct weir_model_packet *packet)
{
    struct weir_model_late *late = &device->late;
    uint32_t before = late->offset > offset ? WEIR_MIN(late->offset - offset, packet->length) : 0;
    uint32_t kept = WEIR_MIN(late->length - late->filled, packet->length - before);
    uint32_t after = before + kept;
    store(device, late->region, offset, packet->payload, before);
    memcpy(late->bytes + late->filled, packet->payload + before, kept);
    store(device, late->region, offset + after, packet->payload + after, packet->length - after);
    late->filled += kept;
    late->arriving = !(weir_model_opcode_traits(packet->opcode) & WEIR_MODEL_IS_LAST);
    late->deadline_ns = device->now_ns + device->config.placement_ns;
}

/* Two keys may name the same memory, so only within one region is "other bytes" certain. */
static bool may_pass(const struct weir_model_late *late, uint32_t key, uint64_t offset,
                     uint32_t length)
{
    return key == late->key &&
           (offset + length <= late->offset || offset >= late->offset + late->length);
}

void weir_model_place(struct weir_model_qp *qp, const struct weir_model_region *region,
                      const struct weir_model_packet *packet)
{
    struct weir_model_device *device = qp->device;
    const struct weir_model_responder *responder = &qp->responder;
    uint64_t offset = responder->address - region->iova + responder->offset;
    bool relaxed = device->config.relaxed || region->access & IBV_ACCESS_RELAXED_ORDERING;
    if (relaxed && responder->offset == 0)
        plan(qp, region, offset);
    if (device->late.qp == qp && device->late.arriving) {
        divide(device, offset, packet);
        return;
    }
    if (!may_pass(&device->late, responder->rkey, offset, packet->length))
        weir_model_settle(device);
    store(device, region->cookie, offset, packet->payload, packet->length);
}
