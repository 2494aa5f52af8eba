/* What lives on a node. The fabric needs only three things of a context, so anything that gives
 * them can stand in for the core: that is how the simulated seams are tested by themselves. */
#ifndef WEIR_FABRIC_TENANT_H
#define WEIR_FABRIC_TENANT_H

#include "fabric/fabric.h"
#include "seam/world.h"

/* As weir_context_create(), weir_context_next_deadline() and weir_context_free(). */
struct weir_tenant {
    enum weir_status (*create)(const struct weir_settings *settings, const struct weir_world *world,
                               struct weir_context **context, struct weir_error *error);
    uint64_t (*next_deadline)(const struct weir_context *context);
    void (*free)(struct weir_context *context);
};

enum weir_status weir_fabric_new_for(const struct weir_tenant *tenant,
                                     const struct weir_fabric_plan *plan,
                                     struct weir_fabric **fabric, struct weir_error *error);

#endif
