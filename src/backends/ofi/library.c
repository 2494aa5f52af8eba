/* Loading libfabric on first use. A distribution's build pulls in vendor libraries whose
 * constructors take a fifth of a second and install handlers for SIGINT, SIGSEGV and others.
 * Linking it would inflict both on every program, so it is opened late and the handlers are put
 * back. */
#include "backends/ofi/library.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>

static void *open_keeping_handlers(const char *file)
{
    struct sigaction before[SIGSYS + 1], after;
    for (int number = 1; number <= SIGSYS; number++)
        sigaction(number, NULL, &before[number]);
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    for (int number = 1; number <= SIGSYS; number++)
        if (sigaction(number, NULL, &after) == 0 && after.sa_handler != before[number].sa_handler)
            sigaction(number, &before[number], NULL);
    return handle;
}

enum weir_status weir_ofi_library_load(struct weir_ofi_library *library, const char *file,
                                       struct weir_error *error)
{
    void *handle = open_keeping_handlers(file);
    bool whole = handle && (library->getinfo = dlsym(handle, "fi_getinfo")) &&
                 (library->dupinfo = dlsym(handle, "fi_dupinfo")) &&
                 (library->freeinfo = dlsym(handle, "fi_freeinfo")) &&
                 (library->fabric = dlsym(handle, "fi_fabric")) &&
                 (library->strerror = dlsym(handle, "fi_strerror"));
    if (!whole)
        return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED,
                         "cannot load libfabric (%s); install libfabric1", dlerror());
    return WEIR_OK;
}
