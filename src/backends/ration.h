/* Progress asks for rare news on every call, and asking the kernel costs a system call. A ration
 * lets a busy rank ask only now and then, and one that is going to sleep or waking ask at once. */
#ifndef WEIR_BACKENDS_RATION_H
#define WEIR_BACKENDS_RATION_H

#include <stdbool.h>
#include <stdint.h>

struct weir_ration {
    uint64_t next;
    unsigned free_looks;
};

static inline bool weir_ration_allows(const struct weir_ration *ration, uint64_t now)
{
    return ration->free_looks || now >= ration->next;
}

static inline void weir_ration_spend(struct weir_ration *ration, uint64_t now, uint64_t interval_ns)
{
    ration->free_looks -= ration->free_looks > 0;
    ration->next = now + interval_ns;
}

/* One look before the sleep, and one after. */
static inline void weir_ration_lift(struct weir_ration *ration)
{
    ration->free_looks = 2;
}

#endif
