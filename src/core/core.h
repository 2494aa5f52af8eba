/* The core is the transport with the matching layer on top. It is deterministic: given the same
 * world, it does the same things, whether that world is a device, a simulation or a recording. */
#ifndef WEIR_CORE_CORE_H
#define WEIR_CORE_CORE_H

#include <weir/weir.h>

#include "base/machine.h"
#include "base/settings.h"
#include "seam/world.h"

/* Indexed by enum weir_machine_id. */
extern const struct weir_machine *const weir_machines[WEIR_MACHINE_COUNT];

/* The settings are resolved. Both structs are copied. */
enum weir_status weir_context_create(const struct weir_settings *settings,
                                     const struct weir_world *world, struct weir_context **context,
                                     struct weir_error *error);

/* When progress will next have something to do even if nothing arrives: 0 for now, or WEIR_NEVER.
 * This is how the simulator lets idle ranks sleep. */
uint64_t weir_context_next_deadline(const struct weir_context *context);

#endif
