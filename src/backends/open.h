/* Opening the real world by name: the job, the trace, the out-of-band channel and the device. */
#ifndef WEIR_BACKENDS_OPEN_H
#define WEIR_BACKENDS_OPEN_H

#include "backends/job/job.h"
#include "seam/world.h"

/* Whether the resolved settings name a back end and an interface that are here. Changes nothing. */
enum weir_status weir_world_check(const struct weir_settings *settings, const struct weir_job *job,
                                  struct weir_error *error);

/* The settings are resolved. `world->release` closes everything again, but does not leave the job,
 * which must last until then. Under PMIx every rank must make this call, and waits for the rest. */
enum weir_status weir_world_open(const struct weir_settings *settings, const struct weir_job *job,
                                 struct weir_world *world, struct weir_error *error);
/* Opening in two steps. The first goes as far as listening, and gives the address; the second meets
 * the job. A world can be released in between, and one that fails to finish has been. */
enum weir_status weir_world_begin(const struct weir_settings *settings, const struct weir_job *job,
                                  struct weir_world *world, struct weir_notice *address,
                                  struct weir_error *error);
enum weir_status weir_world_finish(struct weir_world *world, const struct weir_job *job,
                                   struct weir_error *error);

#endif
