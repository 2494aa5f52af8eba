/* A kernel image in the form that boots soonest. */
#ifndef WEIR_SOFTROCE_IMAGE_H
#define WEIR_SOFTROCE_IMAGE_H

#include <glib.h>

#include "base/error.h"

/* The image decompressed, if QEMU can boot it so, and otherwise as it is. NULL if unreadable. */
GBytes *weir_image_read(const char *path, struct weir_error *error);

#endif
