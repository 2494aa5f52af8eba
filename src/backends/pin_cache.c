/* The registration cache. Pinning a buffer costs about as much as sending it, and programs send
 * the same buffers again and again, so a transient registration is kept after its release.
 *
 * The danger is that a device remembers pages and the program remembers addresses. Free a buffer,
 * allocate another at the same address, and a kept registration sends the old bytes with no error.
 * So the invariant: a pin is in the index only while its range is watched and no change to it has
 * been reported, and the index is consulted only after catching up with those reports. */
#include "backends/pin_cache.h"

#include <search.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "backends/map_watch.h"
#include "backends/nic_wrapper.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/list.h"
#include "base/pool.h"
#include "base/units.h"
#include "record/ledger.h"

/* A pin is in use, or indexed, or both; when it is neither it is gone. */
struct pin {
    struct weir_range range; /* First, so that a pin can be compared as a range. */
    struct weir_region region;
    unsigned rights, users;
    bool indexed;
    struct weir_link idle_link;
};

struct cache {
    struct weir_nic_wrapper wrapper;
    struct weir_owner owner;
    struct weir_account pinned;
    uint64_t limit;
    struct weir_settings settings;

    /* A balanced tree of disjoint ranges for each set of rights, so that a peer is never handed a
     * key that can do more than was asked for. */
    void *index[WEIR_REGION_TRANSIENT];
    struct weir_list idle; /* Least recently used first. */
    uint64_t idle_bytes;
    struct weir_pool pool;
    struct pin **pins; /* By region id. */
    size_t pin_count;

    struct weir_map_watch *watch; /* Opened for the first transient region. */
    bool caching, told;
};

static struct cache *cache_of(struct weir_nic *nic)
{
    return WEIR_OWNER(nic, struct cache, wrapper.nic);
}

/* As the kernel does: whole pages, and again for each registration that overlaps them. */
static uint64_t charge_for(struct weir_range range)
{
    uint64_t page = getpagesize();
    return weir_round_up(range.end, page) - range.start / page * page;
}

/* Ranges that overlap are equal, so a search finds any pin that touches the range. */
static int compare(const void *left, const void *right)
{
    const struct weir_range *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static struct pin *find_overlap(struct cache *cache, unsigned rights, struct weir_range range)
{
    struct pin **found = tfind(&range, &cache->index[rights], compare);
    return found ? *found : NULL;
}

static void unpin(struct cache *cache, struct pin *pin)
{
    struct weir_nic *inner = cache->wrapper.inner;
    inner->ops->region_deregister(inner, pin->region.id);
    weir_account_move(&cache->pinned, -(int64_t)charge_for(pin->range), WEIR_WHY_RELEASE);
    cache->pins[pin->region.id] = NULL;
    weir_pool_give(&cache->pool, pin);
}

static void end_idleness(struct cache *cache, struct pin *pin)
{
    weir_list_remove(&cache->idle, &pin->idle_link);
    cache->idle_bytes -= charge_for(pin->range);
}

/* A pin in use stays until it is released, but is never served again. */
static void forget(struct cache *cache, struct pin *pin)
{
    tdelete(pin, &cache->index[pin->rights], compare);
    pin->indexed = false;
    if (!pin->users) {
        end_idleness(cache, pin);
        unpin(cache, pin);
    }
}

static void forget_overlaps(struct cache *cache, unsigned rights, struct weir_range range)
{
    for (struct pin *pin; (pin = find_overlap(cache, rights, range));)
        forget(cache, pin);
}

static void forget_changed(void *user, struct weir_range range)
{
    for (unsigned rights = 0; rights < WEIR_REGION_TRANSIENT; rights++)
        forget_overlaps(user, rights, range);
}

static bool evict(struct cache *cache)
{
    if (!cache->idle.first)
        return false;
    forget(cache, WEIR_OWNER(cache->idle.first, struct pin, idle_link));
    return true;
}

/* A transfer can be copied instead, and a connection's buffers cannot. Were transfers to pin all
 * there is, the very connection that they wait for could not be made. */
static uint64_t kept_from_transfers(const struct cache *cache)
{
    return cache->limit / 4 / getpagesize() * getpagesize();
}

static enum weir_status make_room(struct cache *cache, uint64_t bytes, unsigned use,
                                  struct weir_error *error)
{
    uint64_t in_use = cache->pinned.value - cache->idle_bytes;
    uint64_t kept = use & WEIR_REGION_TRANSIENT ? kept_from_transfers(cache) : 0;
    bool given = WEIR_GIVEN(&cache->settings, pin_limit);
    if (bytes + kept > cache->limit - in_use)
        return WEIR_FAIL(
            error, WEIR_ERR_LOCKED_MEMORY, "cannot pin %s more: %s is in use, and %s is %s; %s",
            weir_size_text(bytes).text, weir_size_text(in_use).text,
            given ? "pin_limit" : "the locked-memory limit", weir_size_text(cache->limit).text,
            given ? "raise pin_limit, or lower credits or pool_bytes"
                  : "raise it with `ulimit -l`, or lower credits or "
                    "pool_bytes");
    while (bytes > cache->limit - cache->pinned.value)
        evict(cache);
    return WEIR_OK;
}

/* The device may run out before we do: its queues, and other contexts, count against it too. */
static enum weir_status register_evicting(struct cache *cache, void *base, size_t length,
                                          unsigned use, struct weir_region *region,
                                          struct weir_error *error)
{
    struct weir_nic *inner = cache->wrapper.inner;
    enum weir_status status;
    do
        status = inner->ops->region_register(inner, base, length, use, region, error);
    while ((status == WEIR_ERR_LOCKED_MEMORY || status == WEIR_ERR_NO_MEMORY) && evict(cache));
    return status;
}

static struct pin *new_pin(struct cache *cache, uint32_t id)
{
    struct pin **pins = weir_array_grow(cache->pins, &cache->pin_count, id, sizeof(void *));
    if (!pins)
        return NULL;
    cache->pins = pins;
    return pins[id] = weir_pool_take(&cache->pool);
}

static void explain(struct cache *cache, const struct weir_error *reason)
{
    if (!cache->told)
        weir_note(cache->owner.recorder, "buffers are registered anew for each transfer where %s",
                  reason->message);
    cache->told = true;
}

/* Brings the index up to date, or says that there can be none. */
static bool catch_up(struct cache *cache)
{
    struct weir_error reason;
    if (cache->caching && !cache->watch && !(cache->watch = weir_map_watch_open(&reason))) {
        cache->caching = false;
        explain(cache, &reason);
    }
    if (cache->caching && !weir_flawed(&cache->settings, WEIR_FLAW_STALE_REGISTRATION))
        weir_map_watch_catch_up(cache->watch, forget_changed, cache);
    return cache->caching;
}

static bool start_watching(struct cache *cache, struct weir_range range)
{
    struct weir_error reason;
    bool watched = weir_map_watch_add(cache->watch, range, &reason) == WEIR_OK;
    if (!watched)
        explain(cache, &reason);
    return watched;
}

static bool serve(struct cache *cache, unsigned rights, struct weir_range range,
                  struct weir_region *region)
{
    struct pin *pin = find_overlap(cache, rights, range);
    if (!pin || pin->range.start > range.start || pin->range.end < range.end)
        return false;
    if (!pin->users++)
        end_idleness(cache, pin);
    *region = pin->region;
    region->remote.address += range.start - pin->range.start;
    return true;
}

static enum weir_status acquire(struct weir_nic *nic, void *base, size_t length, unsigned use,
                                struct weir_region *region, struct weir_error *error)
{
    struct cache *cache = cache_of(nic);
    struct weir_range range = {(uintptr_t)base, (uintptr_t)base + length};
    unsigned rights = use % WEIR_REGION_TRANSIENT;
    bool keep = (use & WEIR_REGION_TRANSIENT) && range.start < range.end && catch_up(cache);
    if (keep && serve(cache, rights, range, region))
        return WEIR_OK;
    /* Watch first and pin second, so that no change can fall between the two. */
    if ((keep = keep && start_watching(cache, range)))
        forget_overlaps(cache, rights, range);

    enum weir_status status = make_room(cache, charge_for(range), use, error);
    if (status || (status = register_evicting(cache, base, length, use, region, error)))
        return status;
    struct pin *pin = new_pin(cache, region->id);
    if (!pin) {
        cache->wrapper.inner->ops->region_deregister(cache->wrapper.inner, region->id);
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "no memory to keep track of a region");
    }
    *pin = (struct pin){range, *region, rights, .users = 1};
    pin->indexed = keep && tsearch(pin, &cache->index[rights], compare);
    weir_account_move(&cache->pinned, (int64_t)charge_for(range), WEIR_WHY_TAKE);
    return WEIR_OK;
}

static void release(struct weir_nic *nic, uint32_t region)
{
    struct cache *cache = cache_of(nic);
    struct pin *pin = cache->pins[region];
    if (--pin->users)
        return;
    if (!pin->indexed) {
        unpin(cache, pin);
        return;
    }
    weir_list_append(&cache->idle, &pin->idle_link);
    cache->idle_bytes += charge_for(pin->range);
}

static void close_cache(struct weir_nic *nic)
{
    struct cache *cache = cache_of(nic);
    forget_changed(cache, (struct weir_range){0, UINTPTR_MAX});
    for (size_t id = 0; id < cache->pin_count; id++)
        if (cache->pins[id])
            unpin(cache, cache->pins[id]);
    weir_map_watch_close(cache->watch);
    cache->wrapper.inner->ops->close(cache->wrapper.inner);
    weir_pool_free(&cache->pool);
    free(cache->pins);
    free(cache);
}

static uint64_t locked_memory_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_MEMLOCK, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

enum weir_status weir_pin_cache_wrap(const struct weir_settings *settings,
                                     struct weir_recorder *recorder, enum weir_pinning pinning,
                                     struct weir_nic **nic, struct weir_error *error)
{
    struct cache *cache = calloc(1, sizeof *cache);
    if (!cache)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "no memory for the registration cache");
    weir_nic_wrapper_init(&cache->wrapper, *nic);
    cache->wrapper.ops.region_register = acquire;
    cache->wrapper.ops.region_deregister = release;
    cache->wrapper.ops.close = close_cache;
    cache->owner = (struct weir_owner){recorder, WEIR_NO_PEER, .lane = WEIR_NO_LANE};
    cache->pinned = weir_account_of(&cache->owner, WEIR_LEDGER_PINNED_BYTES);
    cache->pool.object_bytes = sizeof(struct pin);
    cache->caching = pinning == WEIR_PINS_PAGES;
    cache->settings = *settings;
    cache->limit = WEIR_GIVEN(settings, pin_limit) ? settings->pin_limit
                   : cache->caching                ? locked_memory_limit()
                                                   : UINT64_MAX;
    *nic = &cache->wrapper.nic;
    return WEIR_OK;
}
