/* The guest's first file system: busybox, the modules, init.sh and the job. */
#ifndef WEIR_SOFTROCE_INITRD_H
#define WEIR_SOFTROCE_INITRD_H

#include "softroce/job.h"
#include "softroce/kernel.h"

/* Gives a descriptor, or -1. A shared folder's mount tag is "share" and its index in `folders`. */
int weir_initrd_make(const struct weir_softroce_job *job, const struct weir_kernel *kernel,
                     const GArray *folders, struct weir_error *error);

#endif
