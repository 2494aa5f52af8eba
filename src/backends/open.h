/* Opening the real world by name: the job, the trace, the out-of-band channel and the device. */
#ifndef WEIR_BACKENDS_OPEN_H
#define WEIR_BACKENDS_OPEN_H

#include "seam/world.h"

/* Who this process is. Ranks on one host find one another through a private folder. */
struct weir_job {
    uint32_t rank, ranks;
    const char *folder;
    const char *scenario, *about; /* For the trace. May be NULL. */
};

/* Makes the folder for a new local job, with its random key. Removing it also frees the string. */
enum weir_status weir_job_folder_make(char **folder, struct weir_error *error);
void weir_job_folder_remove(char *folder);

/* The settings are resolved. `world->release` closes everything again. */
enum weir_status weir_world_open(const struct weir_settings *settings, const struct weir_job *job,
                                 struct weir_world *world, struct weir_error *error);

#endif
