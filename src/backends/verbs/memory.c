/* Regions. Registering memory pins its pages and gives the keys with which the device reaches them.
 * The kernel charges every page of every region to the locked-memory limit, overlaps included, and
 * says only ENOMEM when that runs out; this is the commonest first failure, so it is spelled out.
 */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "backends/verbs/device.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/units.h"

enum weir_status weir_verbs_failure(const struct weir_verbs *verbs, int trouble, const char *what,
                                    uint64_t bytes, struct weir_error *error)
{
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if ((trouble == ENOMEM && limit.rlim_cur != RLIM_INFINITY) ||
        (trouble == EPERM && limit.rlim_cur == 0))
        return WEIR_FAIL(error, WEIR_ERR_LOCKED_MEMORY,
                         "cannot %s: it needs %s pinned on top of %s, and the locked-memory limit "
                         "is %s. Raise it with `ulimit -l`, memlock in limits.conf or "
                         "LimitMEMLOCK= for systemd",
                         what, weir_size_text(bytes).text, weir_size_text(verbs->pinned_bytes).text,
                         weir_size_text(limit.rlim_cur).text);
    enum weir_status status = trouble == ENOMEM       ? WEIR_ERR_NO_MEMORY
                              : trouble == EFAULT     ? WEIR_ERR_ACCESS
                              : trouble == EOPNOTSUPP ? WEIR_ERR_UNSUPPORTED
                                                      : WEIR_ERR_DEVICE;
    return WEIR_FAIL(error, status, "cannot %s: %s", what, strerror(trouble));
}

static uint64_t whole_pages(const void *base, size_t length)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    return weir_round_up((uintptr_t)base % page + length, page);
}

static bool have_free_region(struct weir_verbs *verbs)
{
    if (verbs->free_region != WEIR_NO_REGION)
        return true;
    struct weir_verbs_region *regions = weir_array_grow(verbs->regions, &verbs->region_capacity,
                                                        verbs->region_count, sizeof *regions);
    if (!regions)
        return false;
    verbs->regions = regions;
    verbs->free_region = verbs->region_count++;
    regions[verbs->free_region].next_free = WEIR_NO_REGION;
    return true;
}

enum weir_status weir_verbs_register(struct weir_nic *nic, void *base, size_t length, unsigned use,
                                     struct weir_region *region, struct weir_error *error)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    if (!have_free_region(verbs))
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    if (!nic->caps.atomics)
        use &= ~WEIR_REGION_REMOTE_ATOMIC;
    /* Devices disagree about empty regions, and an empty transfer needs no key. */
    struct ibv_mr *mr = length ? ibv_reg_mr(verbs->pd, base, length, weir_verbs_access(use)) : NULL;
    if (length && !mr)
        return weir_verbs_failure(verbs, errno, "register memory", whole_pages(base, length),
                                  error);
    *region = (struct weir_region){verbs->free_region, {(uintptr_t)base, mr ? mr->rkey : 0}};
    verbs->free_region = verbs->regions[region->id].next_free;
    verbs->regions[region->id] = (struct weir_verbs_region){mr, mr ? mr->lkey : 0};
    verbs->pinned_bytes += mr ? whole_pages(base, length) : 0;
    return WEIR_OK;
}

void weir_verbs_deregister(struct weir_nic *nic, uint32_t region)
{
    struct weir_verbs *verbs = weir_verbs_of(nic);
    struct ibv_mr *mr = verbs->regions[region].mr;
    if (mr) {
        verbs->pinned_bytes -= whole_pages(mr->addr, mr->length);
        ibv_dereg_mr(mr);
    }
    verbs->regions[region] = (struct weir_verbs_region){.next_free = verbs->free_region};
    verbs->free_region = region;
}
