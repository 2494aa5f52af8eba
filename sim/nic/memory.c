/* Registered memory: the only way in which the device reaches the host's bytes.
 *
 * A key is checked for its domain, its rights and its bounds at every use, and nothing remembers
 * the answer. So a region that is deregistered in the middle of a message is never touched again.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "nic/model.h"

enum {
    NEEDS_LOCAL_WRITE = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
    /* Verbs lets a device ignore the optional flags, which start at relaxed ordering. */
    KNOWN_ACCESS = NEEDS_LOCAL_WRITE | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
                   IBV_ACCESS_MW_BIND | IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE,
};

static int check_region(const struct weir_model_region *region, struct weir_error *error)
{
    if (region->access & ~KNOWN_ACCESS)
        return WEIR_MODEL_REFUSE(error, EOPNOTSUPP, "access flags %#x are not modelled",
                                 region->access & ~KNOWN_ACCESS);
    if (region->access & NEEDS_LOCAL_WRITE && !(region->access & IBV_ACCESS_LOCAL_WRITE))
        return WEIR_MODEL_REFUSE(error, EINVAL,
                                 "REMOTE_WRITE and REMOTE_ATOMIC need LOCAL_WRITE as well");
    if (!region->length || region->length > UINT64_MAX - region->iova)
        return WEIR_MODEL_REFUSE(
            error, EINVAL, "a region of %" PRIu64 " bytes at %#" PRIx64 " is empty or wraps around",
            region->length, region->iova);
    return 0;
}

int weir_model_region_register(struct weir_model_device *device,
                               const struct weir_model_region *region, uint32_t *key,
                               struct weir_error *error)
{
    int code = check_region(region, error);
    if (code)
        return code;
    struct weir_model_region *copy = malloc(sizeof *copy);
    uint32_t handle = copy ? weir_model_handle_add(&device->regions, copy, WEIR_MODEL_MAX_MR) : 0;
    if (!handle) {
        free(copy);
        return WEIR_MODEL_REFUSE(error, ENOMEM, "no room for another region");
    }
    *copy = *region;
    *key = handle;
    return 0;
}

int weir_model_region_change(struct weir_model_device *device, uint32_t key,
                             const struct weir_model_region *region, struct weir_error *error)
{
    struct weir_model_region *old = weir_model_handle_find(&device->regions, key);
    if (!old)
        return WEIR_MODEL_REFUSE(error, EINVAL, "key %#x names no region", key);
    int code = check_region(region, error);
    if (code)
        return code;
    weir_model_settle(device);
    *old = *region;
    return 0;
}

int weir_model_region_deregister(struct weir_model_device *device, uint32_t key,
                                 struct weir_error *error)
{
    struct weir_model_region *region = weir_model_handle_find(&device->regions, key);
    if (!region)
        return WEIR_MODEL_REFUSE(error, EINVAL, "key %#x names no region", key);
    if (device->late.key == key)
        weir_model_settle(device);
    weir_model_handle_remove(&device->regions, key);
    free(region);
    return 0;
}

const char *weir_model_right_name(unsigned access)
{
    switch (access) {
    case IBV_ACCESS_REMOTE_WRITE:
        return "REMOTE_WRITE";
    case IBV_ACCESS_REMOTE_READ:
        return "REMOTE_READ";
    case IBV_ACCESS_REMOTE_ATOMIC:
        return "REMOTE_ATOMIC";
    default:
        return "LOCAL_WRITE";
    }
}

static bool covers(const struct weir_model_region *region, struct weir_model_span span)
{
    return span.address >= region->iova && span.length <= region->length &&
           span.address - region->iova <= region->length - span.length;
}

const struct weir_model_region *weir_model_region_check(const struct weir_model_device *device,
                                                        struct weir_model_span span,
                                                        struct weir_error *why)
{
    const struct weir_model_region *region = weir_model_handle_find(&device->regions, span.key);
    if (!region)
        weir_error_set(why, WEIR_ERR_ACCESS, "key %#x names no region", span.key);
    else if (region->pd != span.pd)
        weir_error_set(why, WEIR_ERR_ACCESS,
                       "key %#x belongs to protection domain %u, and the queue to %u", span.key,
                       region->pd, span.pd);
    else if (span.access & ~region->access)
        weir_error_set(why, WEIR_ERR_ACCESS, "key %#x was registered without %s", span.key,
                       weir_model_right_name(span.access));
    else if (!covers(region, span))
        weir_error_set(why, WEIR_ERR_ACCESS,
                       "key %#x covers %" PRIu64 " bytes at %#" PRIx64 ", but not %" PRIu64
                       " bytes at %#" PRIx64,
                       span.key, region->length, region->iova, span.length, span.address);
    else
        return region;
    return NULL;
}

/* `access` is LOCAL_WRITE to scatter the payload, and 0 to gather it. */
static bool walk(struct weir_model_device *device, uint32_t pd, unsigned access,
                 const struct ibv_sge *sge, uint32_t offset, const struct weir_model_packet *packet,
                 struct weir_error *why)
{
    const struct weir_model_config *config = &device->config;
    for (uint32_t done = 0; done < packet->length; sge++) {
        if (offset >= sge->length) {
            offset -= sge->length;
            continue;
        }
        uint32_t length = WEIR_MIN(sge->length - offset, packet->length - done);
        struct weir_model_span span = {pd, sge->lkey, sge->addr + offset, length, access};
        const struct weir_model_region *region = weir_model_region_check(device, span, why);
        if (!region)
            return false;
        uint64_t at = span.address - region->iova;
        if (access)
            config->hooks->write(config->host, region->cookie, at, packet->payload + done, length);
        else
            config->hooks->read(config->host, region->cookie, at, packet->payload + done, length);
        done += length;
        offset = 0;
    }
    return true;
}

bool weir_model_gather(struct weir_model_device *device, uint32_t pd, const struct ibv_sge *sge,
                       uint32_t offset, struct weir_model_packet *packet, struct weir_error *why)
{
    return walk(device, pd, 0, sge, offset, packet, why);
}

bool weir_model_scatter(struct weir_model_device *device, uint32_t pd, const struct ibv_sge *sge,
                        uint32_t offset, const struct weir_model_packet *packet,
                        struct weir_error *why)
{
    weir_model_settle(device); /* Late bytes must not land on top of newer ones. */
    return walk(device, pd, IBV_ACCESS_LOCAL_WRITE, sge, offset, packet, why);
}
