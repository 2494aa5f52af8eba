/* The few libfabric functions that are real symbols. The rest are inline calls through its objects.
 */
#ifndef WEIR_BACKENDS_OFI_LIBRARY_H
#define WEIR_BACKENDS_OFI_LIBRARY_H

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include "base/error.h"

struct weir_ofi_library {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
};

/* Once loaded, it stays. */
enum weir_status weir_ofi_library_load(struct weir_ofi_library *library, const char *file,
                                       struct weir_error *error);

#endif
