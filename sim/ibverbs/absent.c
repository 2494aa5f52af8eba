/* Everything that the device does not do.
 *
 * This library displaces the real one, so it must define every symbol that the real one has, or
 * programs linked to a vendor's library would not even load. The list is read from the installed
 * library when Weir is configured. Each name gets a weak definition that fails with EOPNOTSUPP,
 * and the linker prefers the true one wherever another file has it. */
#include "ibverbs/ibverbs.h"

/* A stub takes no arguments, whatever its callers pass; the C calling conventions allow that. */
static intptr_t give_code(const char *name)
{
    return weir_ibv_unsupported(name);
}

static intptr_t give_null(const char *name)
{
    weir_ibv_unsupported(name);
    return 0;
}

WEIR_UNUSED static intptr_t give_no_descriptor(const char *name)
{
    return give_null(name) - 1;
}

/* A vendor's library announces itself as it is loaded, and logs; neither is a mistake. */
static intptr_t give_nothing(WEIR_UNUSED const char *name)
{
    return 0;
}

#define STUB(name, give)                                                      \
    WEIR_API __attribute__((weak)) intptr_t stub_##name(void) __asm__(#name); \
    intptr_t stub_##name(void)                                                \
    {                                                                         \
        return give(#name);                                                   \
    }
/* A form of the call that a later one replaced, with other structs. */
#define OLD_STUB(number, name, version, give) \
    WEIR_API intptr_t old_##number(void);     \
    intptr_t old_##number(void)               \
    {                                         \
        return give(#name "@" version);       \
    }                                         \
    __asm__(".symver old_" #number ", " #name "@" version);
#define DATUM(name, bytes) WEIR_API __attribute__((weak, aligned(16))) char name[bytes];

#include "ibverbs/exports.inc"

/* The inline calls. They fail by themselves if their entry is NULL, but without saying so. */
#define ENTRIES(X)                                               \
    X(context.ops.alloc_mw, alloc_mw, give_null)                 \
    X(advise_mr, advise_mr, give_code)                           \
    X(alloc_null_mr, alloc_null_mr, give_null)                   \
    X(create_counters, create_counters, give_null)               \
    X(alloc_dm, alloc_dm, give_null)                             \
    X(create_flow_action_esp, create_flow_action_esp, give_null) \
    X(modify_qp_rate_limit, modify_qp_rate_limit, give_code)     \
    X(alloc_parent_domain, alloc_parent_domain, give_null)       \
    X(alloc_td, alloc_td, give_null)                             \
    X(modify_cq, modify_cq, give_code)                           \
    X(post_srq_ops, post_srq_ops, give_code)                     \
    X(create_rwq_ind_table, create_rwq_ind_table, give_null)     \
    X(create_wq, create_wq, give_null)                           \
    X(query_rt_values, query_rt_values_ex, give_code)            \
    X(ibv_create_flow, create_flow, give_null)                   \
    X(open_qp, open_qp, give_null)                               \
    X(get_srq_num, get_srq_num, give_code)                       \
    X(create_srq_ex, create_srq_ex, give_null)                   \
    X(open_xrcd, open_xrcd, give_null)

#define DEFINE_ENTRY(member, name, give) \
    static intptr_t entry_##name(void)   \
    {                                    \
        return give("ibv_" #name);       \
    }
ENTRIES(DEFINE_ENTRY)

void weir_ibv_offer_refusals(struct verbs_context *verbs)
{
#define SET_ENTRY(member, name, give) \
    verbs->member = (__typeof__(verbs->member))(void (*)(void))entry_##name;
    ENTRIES(SET_ENTRY)
}
