/* The guest's kernel: an image, and the few modules that it needs. */
#ifndef WEIR_SOFTROCE_KERNEL_H
#define WEIR_SOFTROCE_KERNEL_H

#include <glib.h>

#include "base/error.h"

#if defined(__aarch64__)
#define WEIR_KERNEL_ARCHITECTURE "arm64"
#else
#define WEIR_KERNEL_ARCHITECTURE "amd64"
#endif

struct weir_kernel {
    char *image;
    GByteArray *modules; /* cpio entries named NN-NAME.ko, to be loaded in that order. */
};

/* `source` is an image, a folder of unpacked packages, a .deb, or NULL for the distribution's
 * kernel. Packages go through the cache. Clear the kernel whatever the result. */
enum weir_status weir_kernel_get(struct weir_kernel *kernel, const char *source,
                                 struct weir_error *error);

/* The same for an image or a folder only, which is read where it lies. */
enum weir_status weir_kernel_read(struct weir_kernel *kernel, const char *source,
                                  struct weir_error *error);
void weir_kernel_clear(struct weir_kernel *kernel);

/* The wanted modules' names in one string, to be freed. A cached kernel suits one such list. */
char *weir_kernel_wanted_modules(void);

#endif
