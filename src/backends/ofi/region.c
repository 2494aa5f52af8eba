/* Regions. These providers copy through the kernel, so they pin nothing and need to know only of
 * memory that a peer may reach. We choose the keys, at random, and a peer addresses a region by
 * offset. */
#include "backends/ofi/device.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

/* An atomic's word must be aligned, and the initiator can judge that only from the address. So a
 * region's first address is its base modulo 8, and its key ends in the same three bits. */
#define SKEW UINT64_C(7)

uint64_t weir_ofi_region_offset(struct weir_remote remote)
{
    return remote.address - (remote.key & SKEW);
}

static bool grow(struct weir_ofi *device)
{
    uint32_t count = 2 * device->region_count + 16;
    struct weir_ofi_region *regions = realloc(device->regions, count * sizeof *regions);
    if (!regions)
        return false;
    for (uint32_t id = count; id-- > device->region_count; device->free_region = id)
        regions[id] = (struct weir_ofi_region){.next_free = device->free_region};
    device->regions = regions;
    device->region_count = count;
    return true;
}

static int expose(struct weir_ofi *device, void *base, size_t length, unsigned use,
                  struct weir_region *region)
{
    uint64_t access = 0;
    if (use & (WEIR_REGION_REMOTE_READ | WEIR_REGION_REMOTE_ATOMIC))
        access |= FI_REMOTE_READ;
    if (use & (WEIR_REGION_REMOTE_WRITE | WEIR_REGION_REMOTE_ATOMIC))
        access |= FI_REMOTE_WRITE;
    if (!access)
        return 0;
    if (!device->keys_left && getrandom(device->keys, sizeof device->keys, 0) < 0)
        return -errno;
    device->keys_left = (device->keys_left ? device->keys_left : WEIR_LEN(device->keys)) - 1;
    region->remote.key |= device->keys[device->keys_left] & ~SKEW;
    return fi_mr_reg(device->domain, base, length, access, 0, region->remote.key, 0,
                     &device->regions[region->id].mr, NULL);
}

enum weir_status weir_ofi_region_register(struct weir_nic *nic, void *base, size_t length,
                                          unsigned use, struct weir_region *region,
                                          struct weir_error *error)
{
    struct weir_ofi *device = weir_ofi_of(nic);
    if (device->free_region == WEIR_NO_REGION && !grow(device))
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "no memory for the table of regions");
    uint64_t skew = (uintptr_t)base & SKEW;
    /* Until it is exposed, its key must be one that opens nothing: not the empty region's. */
    *region = (struct weir_region){device->free_region, {skew, (SKEW + 1) | skew}};
    int code = expose(device, base, length, use, region);
    if (code)
        return weir_ofi_fail(device, code, "register memory", error);
    device->free_region = device->regions[region->id].next_free;
    return WEIR_OK;
}

void weir_ofi_region_deregister(struct weir_nic *nic, uint32_t region)
{
    struct weir_ofi *device = weir_ofi_of(nic);
    WEIR_OFI_CLOSE(device->regions[region].mr);
    device->regions[region] = (struct weir_ofi_region){.next_free = device->free_region};
    device->free_region = region;
}
