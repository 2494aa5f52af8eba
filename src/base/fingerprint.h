/* A fingerprint tells a search whether it has been in a state before.
 *
 * Each module feeds in all of its state that can affect what it does next. Feeding in too much only
 * makes the search slower; leaving something out makes it skip schedules without saying so. Times
 * go in as distances from now, and addresses as the order in which they were first mentioned. */
#ifndef WEIR_BASE_FINGERPRINT_H
#define WEIR_BASE_FINGERPRINT_H

#include <stdint.h>

#include "base/list.h"

/* The first member of each collector's own struct. */
struct weir_fingerprint {
    void (*add)(struct weir_fingerprint *print, const void *bytes, size_t length);
    /* Adds which object this is, without where it is. NULL is allowed. */
    void (*name)(struct weir_fingerprint *print, const void *object);
};

/* Adds any number of integers. */
#define WEIR_FINGERPRINT(print, ...) \
    (print)->add(print, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

static inline void weir_fingerprint_bytes(struct weir_fingerprint *print, const void *bytes,
                                          size_t length)
{
    WEIR_FINGERPRINT(print, bytes ? length : 0);
    if (bytes)
        print->add(print, bytes, length);
}

/* Who is in the list, in order. Each item's owner names the same link, and adds its contents. */
static inline void weir_fingerprint_list(struct weir_fingerprint *print,
                                         const struct weir_list *list)
{
    WEIR_FINGERPRINT(print, list->count);
    for (const struct weir_link *link = list->first; link; link = link->next)
        print->name(print, link);
}

static inline uint64_t weir_time_left(uint64_t deadline, uint64_t now)
{
    return deadline == UINT64_MAX ? deadline : deadline > now ? deadline - now : 0;
}

#endif
