/* Injecting faults: offering them their opportunities, and the wrappers around the seams. */
#ifndef WEIR_FAULT_INJECT_H
#define WEIR_FAULT_INJECT_H

#include <glib.h>

#include "fault/rule.h"

/* One rank's view of the faults. The time is its recorder's, less `start_ns`. */
struct weir_injector {
    struct weir_faults *faults; /* May be NULL. */
    struct weir_chooser *chooser;
    struct weir_recorder *recorder;
    uint64_t start_ns;
};

static inline bool weir_injector_has(const struct weir_injector *injector,
                                     enum weir_fault_kind kind)
{
    return injector->faults && injector->faults->kinds >> kind & 1;
}

const struct weir_fault *weir_injector_try(struct weir_injector *injector,
                                           enum weir_fault_kind kind, int32_t peer);

/* Here is an opportunity for this kind. Gives the fault that takes it, recorded, or NULL. */
static inline const struct weir_fault *weir_injector_offer(struct weir_injector *injector,
                                                           enum weir_fault_kind kind, int32_t peer)
{
    return weir_injector_has(injector, kind) ? weir_injector_try(injector, kind, peer) : NULL;
}

/* Counts and records a firing. */
void weir_injector_fire(struct weir_injector *injector, struct weir_fault *fault, int32_t peer);

/* Stands between a context and its NIC and out-of-band seams. */
struct weir_wrapper {
    struct weir_injector injector;
    struct weir_nic_ops nic_ops;
    struct weir_oob_ops oob_ops;
    const struct weir_nic_ops *inner_nic_ops;
    const struct weir_oob_ops *inner_oob_ops;
    GQueue repeats; /* Soonest first. */
};

/* The injector is already filled in. The wrapper must not move while it is attached. */
void weir_wrapper_attach(struct weir_wrapper *wrapper, const struct weir_world *world);
void weir_wrapper_detach(struct weir_wrapper *wrapper, const struct weir_world *world);
/* When the next repeat is to be polled, or WEIR_NEVER. */
uint64_t weir_wrapper_deadline(const struct weir_wrapper *wrapper);

#endif
