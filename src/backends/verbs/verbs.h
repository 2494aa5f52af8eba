/* The NIC seam on libibverbs, for InfiniBand and RoCE. */
#ifndef WEIR_BACKENDS_VERBS_VERBS_H
#define WEIR_BACKENDS_VERBS_VERBS_H

#include "record/recorder.h"
#include "seam/nic.h"

/* Whether there is a device that these settings can use, and if not, why not. */
enum weir_status weir_verbs_check(const struct weir_settings *settings, struct weir_error *error);
/* The settings are resolved. They and the recorder must outlive the NIC. */
enum weir_status weir_verbs_open(const struct weir_settings *settings,
                                 struct weir_recorder *recorder, struct weir_nic **nic,
                                 struct weir_error *error);

#endif
