/* Between the seam's terms and those of verbs, which both real and simulated devices speak. */
#ifndef WEIR_SEAM_VERBS_TERMS_H
#define WEIR_SEAM_VERBS_TERMS_H

#include <infiniband/verbs.h>

#include "seam/nic.h"

/* `piece` is the work's local memory, with the device's key for it. */
struct ibv_send_wr weir_verbs_request(const struct weir_work *work, struct ibv_sge *piece);
enum weir_status weir_verbs_status(enum ibv_wc_status status);
/* From enum weir_region_use to enum ibv_access_flags. */
unsigned weir_verbs_access(unsigned use);
/* What an event means. The caller fills in the QP or the lane, if the news is about one. */
struct weir_nic_event weir_verbs_event(enum ibv_event_type type);

#endif
