/* What one end of a connection tells the other, and the QP attributes that follow from the pair.
 * These are pure functions, so the InfiniBand cases are tested without InfiniBand. */
#ifndef WEIR_BACKENDS_VERBS_ADDRESS_H
#define WEIR_BACKENDS_VERBS_ADDRESS_H

#include "backends/verbs/choice.h"

enum {
    WEIR_24_BITS = 0xffffff /* The width of a QP number and of a PSN. */
};

struct weir_qp_end {
    struct weir_port port;
    uint32_t number, psn;
    uint8_t read_depth; /* Reads and atomics that it will serve at once. */
};

struct weir_qp_address weir_qp_end_write(const struct weir_qp_end *end);
/* Fails unless the address is well formed, and `local` could talk to it. */
enum weir_status weir_qp_end_read(const struct weir_qp_address *address,
                                  const struct weir_qp_end *local, struct weir_qp_end *remote,
                                  struct weir_error *error);
/* Everything that the moves to RTR and to RTS need, but the state. */
struct ibv_qp_attr weir_qp_attributes(const struct weir_settings *settings,
                                      const struct weir_qp_end *local,
                                      const struct weir_qp_end *remote);

#endif
