/* The usual tenant is the core. */
#include "fabric/tenant.h"

#include "core/core.h"

enum weir_status weir_fabric_new(const struct weir_fabric_plan *plan, struct weir_fabric **fabric,
                                 struct weir_error *error)
{
    static const struct weir_tenant core = {weir_context_create, weir_context_next_deadline,
                                            weir_context_free};
    return weir_fabric_new_for(&core, plan, fabric, error);
}
