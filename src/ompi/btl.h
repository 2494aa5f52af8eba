/* Weir as a byte transfer layer (BTL) of Open MPI. Above it, the ob1 PML matches messages and picks
 * their protocol, and osc/rdma does the one-sided calls. It uses Weir's public API and no more.
 *
 *     component.c   parameters, and the context's life
 *     module.c      peers, through the modex; progress; failure
 *     send.c        active messages
 *     rdma.c        registration, put, get and atomics
 *     spares.c      memory for those, used again
 *     vigil.c       telling the trace which MPI call a rank is blocked in */
#ifndef WEIR_OMPI_BTL_H
#define WEIR_OMPI_BTL_H

#include <opal_config.h>

#include <opal/mca/btl/btl.h>
#include <opal/util/proc.h>
#include <weir/weir.h>

#define WEIR_BTL_UNUSED __attribute__((unused))

/* Open MPI leaves this struct for each BTL to define. Weir itself connects, on first use. */
struct mca_btl_base_endpoint_t {
    int rank;
};

/* Open MPI loads a component once, and its progress function takes no argument. */
struct weir_btl {
    mca_btl_base_module_t module;
    struct weir_join *join;       /* From the component's start until the modex is over... */
    struct weir_context *context; /* ...and then this. */
    bool threads;
    bool closing; /* The layers above have gone, so their callbacks must not run. */
    mca_btl_base_module_error_cb_fn_t on_error;
};

extern struct weir_btl weir_btl;
extern WEIR_API mca_btl_base_component_t mca_btl_weir_component;

/* component.c */
__attribute__((format(printf, 1, 2))) void weir_btl_complain(const char *format, ...);
bool weir_btl_find_card(void *user, int rank, struct weir_card *card);
/* Opens the context, if it is not open yet. */
int weir_btl_start(void);
int weir_btl_finalize(mca_btl_base_module_t *module);

/* module.c */
void weir_btl_offer_peers(mca_btl_base_module_t *module);
int weir_btl_progress(void);
/* Open MPI's code for a result. A failure is reported upward first, which usually ends the job. */
int weir_btl_result(enum weir_status status);

/* send.c and rdma.c fill in their parts of the module. */
int weir_btl_offer_sends(mca_btl_base_module_t *module);
void weir_btl_offer_rdma(mca_btl_base_module_t *module);

/* spares.c: as malloc and free. */
void *weir_btl_take(size_t size);
void weir_btl_give(void *bytes);
void weir_btl_free_spares(void);

/* vigil.c */
extern unsigned weir_btl_patience_ms;
void weir_btl_vigil_idle(void);
void weir_btl_vigil_busy(void);

#endif
