/* Finding what is not ours: the real functions, and our own notes on the library's objects. */
#include <dlfcn.h>
#include <stdlib.h>

#include "tap/tap.h"

enum {
    BUCKET_BITS = 12
};

/* An entry is never freed or unlinked, only emptied and used again, so a reader needs no lock. */
struct entry {
    const void *object;
    void *tapped;
    struct entry *next;
};

static struct entry *buckets[1 << BUCKET_BITS];

void *weir_tap_real_dlopen(void)
{
    static void *cache;
    if (!__atomic_load_n(&cache, __ATOMIC_RELAXED))
        __atomic_store_n(&cache, dlsym(RTLD_NEXT, "dlopen"), __ATOMIC_RELAXED);
    return __atomic_load_n(&cache, __ATOMIC_RELAXED);
}

/* RTLD_NEXT would miss a library that a plugin has loaded for itself, as Open MPI's do. The handle
 * is never closed, so the library stays. */
void *weir_tap_find(void **cache, const char *library, const char *name)
{
    void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (function)
        return function;
    int saved = errno;
    __typeof__(&dlopen) real_dlopen = weir_tap_real_dlopen();
    void *handle = real_dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    function = dlsym(handle ? handle : RTLD_NEXT, name);
    __atomic_store_n(cache, function, __ATOMIC_RELAXED);
    errno = function ? saved : ENOSYS;
    return function;
}

static struct entry **bucket_of(const void *object)
{
    return &buckets[(uint64_t)(uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >>
                    (64 - BUCKET_BITS)];
}

static struct entry *entry_of(const void *object, struct entry **bucket)
{
    struct entry *entry = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    while (entry && __atomic_load_n(&entry->object, __ATOMIC_ACQUIRE) != object)
        entry = entry->next;
    return entry;
}

void *weir_tap_of(const void *object)
{
    const struct entry *entry = object ? entry_of(object, bucket_of(object)) : NULL;
    return entry ? entry->tapped : NULL;
}

void *weir_tap_detach(const void *object)
{
    struct entry *entry = object ? entry_of(object, bucket_of(object)) : NULL;
    void *tapped = entry ? entry->tapped : NULL;
    if (entry)
        __atomic_store_n(&entry->object, NULL, __ATOMIC_RELEASE);
    return tapped;
}

/* Nobody looks for an object until the call that made it has returned. */
bool weir_tap_attach(const void *object, void *tapped)
{
    struct entry **bucket = bucket_of(object), *entry;
    weir_tap_detach(object); /* One that went with its context, and was never destroyed. */
    for (const void *none = NULL; (entry = entry_of(NULL, bucket)); none = NULL) {
        if (__atomic_compare_exchange_n(&entry->object, &none, object, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_RELAXED)) {
            entry->tapped = tapped;
            return true;
        }
    }
    entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = (struct entry){object, tapped, __atomic_load_n(bucket, __ATOMIC_RELAXED)};
    while (!__atomic_compare_exchange_n(bucket, &entry->next, entry, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return true;
}
