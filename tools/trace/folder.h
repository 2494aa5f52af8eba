/* Trace folders. */
#ifndef WEIR_TRACE_FOLDER_H
#define WEIR_TRACE_FOLDER_H

#include <glib.h>

#include "base/error.h"

/* The paths of everything in a folder, sorted; or NULL. */
GPtrArray *weir_folder_list(const char *path, struct weir_error *error);

#endif
