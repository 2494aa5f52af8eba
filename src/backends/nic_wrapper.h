/* A NIC that stands in front of another, to change a few operations and pass on the rest. */
#ifndef WEIR_BACKENDS_NIC_WRAPPER_H
#define WEIR_BACKENDS_NIC_WRAPPER_H

#include "seam/nic.h"

struct weir_nic_wrapper {
    struct weir_nic nic;
    struct weir_nic_ops ops;
    struct weir_nic *inner;
};

/* The caller then fills in `region_register`, `region_deregister` and `close`. */
void weir_nic_wrapper_init(struct weir_nic_wrapper *wrapper, struct weir_nic *inner);

#endif
