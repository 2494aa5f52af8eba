/* The seam's work and statuses in the terms of verbs, which both real and simulated devices speak.
 */
#ifndef WEIR_SEAM_VERBS_TERMS_H
#define WEIR_SEAM_VERBS_TERMS_H

#include <infiniband/verbs.h>

#include "seam/nic.h"

/* `piece` is the work's local memory, with the device's key for it. */
struct ibv_send_wr weir_verbs_request(const struct weir_work *work, struct ibv_sge *piece);
enum weir_status weir_verbs_status(enum ibv_wc_status status);

#endif
