/* The registration cache: a NIC in front of a NIC, which counts, limits and reuses pinned memory.
 */
#ifndef WEIR_BACKENDS_PIN_CACHE_H
#define WEIR_BACKENDS_PIN_CACHE_H

#include "record/recorder.h"
#include "seam/nic.h"

enum weir_pinning {
    WEIR_PINS_PAGES,
    /* The device copies. Registering is cheap, so nothing is kept, and the locked-memory limit does
     * not apply; a pin_limit that the user set still does. */
    WEIR_PINS_NOTHING,
};

/* Replaces `*nic` with a wrapper that owns it. On failure `*nic` is as it was. The recorder must
 * outlive the wrapper. Transient regions that are served by one registration have the same id. */
enum weir_status weir_pin_cache_wrap(const struct weir_settings *settings,
                                     struct weir_recorder *recorder, enum weir_pinning pinning,
                                     struct weir_nic **nic, struct weir_error *error);

#endif
