/* The NIC seam on libfabric's connected endpoints, for machines that have no RDMA device. */
#ifndef WEIR_BACKENDS_OFI_OFI_H
#define WEIR_BACKENDS_OFI_OFI_H

#include <sys/socket.h>

#include "record/recorder.h"
#include "seam/nic.h"

/* Whether the settings name a provider that this back end knows. It loads and opens nothing. */
enum weir_status weir_ofi_check(const struct weir_settings *settings, struct weir_error *error);

/* Opens the provider that the resolved settings name, and listens at `host`, an IPv4 or IPv6
 * address of this machine whose port is ignored. The recorder must outlive the NIC. Gives
 * WEIR_ERR_UNSUPPORTED if libfabric was absent when Weir was built, or is absent now. */
enum weir_status weir_ofi_open(const struct weir_settings *settings, struct weir_recorder *recorder,
                               const struct sockaddr *host, struct weir_nic **nic,
                               struct weir_error *error);

#endif
