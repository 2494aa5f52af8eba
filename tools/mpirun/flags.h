/* Telling Open MPI to use Weir, and nothing else. */
#ifndef WEIR_MPIRUN_FLAGS_H
#define WEIR_MPIRUN_FLAGS_H

#include <glib.h>

#include "base/error.h"
#include "base/settings.h"

/* Refuses arguments for mpirun that would undo the flags. */
enum weir_status weir_mpirun_check_arguments(char *const *arguments, struct weir_error *error);
/* Whether the ranks may run on other hosts, so that what this one has proves nothing. */
bool weir_mpirun_names_hosts(char *const *arguments);

/* Adds the flags, and the settings that were given, as NAME=VALUE texts for the array to free. */
enum weir_status weir_mpirun_set_flags(const struct weir_settings *settings, GPtrArray *variables,
                                       struct weir_error *error);

#endif
