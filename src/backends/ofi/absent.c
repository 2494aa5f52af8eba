/* Built in place of the rest of this folder when libfabric's headers are not found. */
#include "backends/ofi/ofi.h"

enum weir_status weir_ofi_check(WEIR_UNUSED const struct weir_settings *settings,
                                struct weir_error *error)
{
    return WEIR_FAIL(
        error, WEIR_ERR_UNSUPPORTED,
        "this Weir was built without libfabric; install libfabric-dev and build again");
}

enum weir_status weir_ofi_open(const struct weir_settings *settings,
                               WEIR_UNUSED struct weir_recorder *recorder,
                               WEIR_UNUSED const struct sockaddr *host,
                               WEIR_UNUSED struct weir_nic **nic, struct weir_error *error)
{
    return weir_ofi_check(settings, error);
}
