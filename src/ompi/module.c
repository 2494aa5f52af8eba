/* The module's dealings with Open MPI that move no data: peers, progress and failure. */
#include "ompi/btl.h"

#include <opal/mca/btl/base/base.h>

static bool is_reachable(const opal_proc_t *proc)
{
    struct weir_card card;
    /* A context is one job, so it cannot reach what MPI_Comm_spawn or MPI_Comm_connect brings. */
    return proc->proc_name.jobid == OPAL_PROC_MY_NAME.jobid &&
           (proc == opal_proc_local_get() ||
            weir_btl_find_card(NULL, (int)proc->proc_name.vpid, &card));
}

/* Called during MPI_Init for this host's ranks, and for each other rank when it is first used. This
 * rank gets an endpoint too: the self BTL takes its messages, but osc/rdma uses one BTL for all. */
static int add_procs(WEIR_BTL_UNUSED mca_btl_base_module_t *module, size_t count,
                     opal_proc_t **procs, struct mca_btl_base_endpoint_t **endpoints,
                     opal_bitmap_t *reachable)
{
    int code = weir_btl_start();
    for (size_t i = 0; i < count && code == OPAL_SUCCESS; i++) {
        endpoints[i] = NULL;
        if (!is_reachable(procs[i]))
            continue;
        if (!(endpoints[i] = malloc(sizeof *endpoints[i])))
            return OPAL_ERR_OUT_OF_RESOURCE;
        endpoints[i]->rank = (int)procs[i]->proc_name.vpid;
        if (reachable)
            opal_bitmap_set_bit(reachable, (int)i);
    }
    return code;
}

static int del_procs(WEIR_BTL_UNUSED mca_btl_base_module_t *module, size_t count,
                     WEIR_BTL_UNUSED opal_proc_t **procs,
                     struct mca_btl_base_endpoint_t **endpoints)
{
    for (size_t i = 0; i < count; i++)
        free(endpoints[i]);
    return OPAL_SUCCESS;
}

/* A callback may come back here through opal_progress(). Weir refuses that, and no harm is done. */
int weir_btl_progress(void)
{
    enum weir_status status =
        weir_btl.context ? weir_context_progress(weir_btl.context) : WEIR_ERR_INVALID;
    if (status == WEIR_OK)
        weir_btl_vigil_busy();
    else if (status == WEIR_AGAIN)
        weir_btl_vigil_idle();
    return status == WEIR_OK;
}

static int register_error(WEIR_BTL_UNUSED mca_btl_base_module_t *module,
                          mca_btl_base_module_error_cb_fn_t on_error)
{
    weir_btl.on_error = on_error;
    return OPAL_SUCCESS;
}

/* Not left to each operation's own callback, since osc/rdma ignores the status given to some. */
int weir_btl_result(enum weir_status status)
{
    if (status == WEIR_OK || status == WEIR_AGAIN)
        return status == WEIR_OK ? OPAL_SUCCESS : OPAL_ERR_OUT_OF_RESOURCE;
    if (weir_btl.closing)
        return OPAL_ERR_UNREACH;
    weir_btl_complain("%s: %s", weir_status_name(status), weir_context_error(weir_btl.context));
    /* No text, because ob1 would use it as a printf format. */
    if (weir_btl.on_error)
        weir_btl.on_error(&weir_btl.module, MCA_BTL_ERROR_FLAGS_FATAL, NULL, NULL);
    return OPAL_ERR_UNREACH;
}

void weir_btl_offer_peers(mca_btl_base_module_t *module)
{
    module->btl_component = &mca_btl_weir_component;
    /* Where several BTLs are allowed: above TCP and below shared memory, like any fast network. */
    module->btl_exclusivity = MCA_BTL_EXCLUSIVITY_DEFAULT;
    module->btl_latency = 4;
    module->btl_bandwidth = 10000;
    module->btl_add_procs = add_procs;
    module->btl_del_procs = del_procs;
    module->btl_finalize = weir_btl_finalize;
    module->btl_register_error = register_error;
    module->btl_dump = mca_btl_base_dump;
}
