/* Which of the host's folders the guest may write. Everything else it sees read-only. */
#ifndef WEIR_SOFTROCE_FOLDERS_H
#define WEIR_SOFTROCE_FOLDERS_H

#include <glib.h>
#include <stdbool.h>

#include "base/error.h"

struct weir_folder {
    char *path;  /* Absolute, and free of symbolic links. */
    bool shared; /* Writes reach the host; otherwise they stay in the guest's memory. */
};

/* An array of struct weir_folder in the order to mount them: the current folder, `mounts` and the
 * temporary folders. NULL on error. */
GArray *weir_folders_plan(char **mounts, struct weir_error *error);

#endif
