/* One-sided operations, for MPI's own and for ob1's long messages.
 *
 * Open MPI names remote memory by an address and a handle, and Weir by a key and an offset; so a
 * handle is a key and the address at which its region starts. Local memory needs no handle. */
#include "ompi/btl.h"

/* Open MPI copies these bytes into its headers, at any alignment. */
struct __attribute__((packed)) mca_btl_base_registration_handle_t {
    struct weir_key key;
    uint64_t base;
};
typedef mca_btl_base_registration_handle_t handle_t;

static handle_t local_only; /* Its key opens nothing. */

/* NULL is no failure to ob1, which then sends the data in messages. */
static handle_t *register_memory(WEIR_BTL_UNUSED mca_btl_base_module_t *module,
                                 struct mca_btl_base_endpoint_t *endpoint, void *base, size_t size,
                                 uint32_t flags)
{
    /* ob1 also registers the buffer that it gets into. Whatever peers do reach, they may read. */
    if (!(flags & MCA_BTL_REG_FLAG_REMOTE_READ) || !size)
        return &local_only;
    bool window = endpoint == MCA_BTL_ENDPOINT_ANY;
    unsigned as = (flags == MCA_BTL_REG_FLAG_REMOTE_READ ? WEIR_MEMORY_READ_ONLY : 0) |
                  (window ? 0 : WEIR_MEMORY_CACHED);
    handle_t *handle = weir_btl_take(sizeof *handle);
    if (handle && weir_memory_register(weir_btl.context, base, size, as, &handle->key) == WEIR_OK) {
        handle->base = (uintptr_t)base;
        return handle;
    }
    if (window)
        weir_btl_complain("cannot register a window: %s", weir_context_error(weir_btl.context));
    weir_btl_give(handle);
    return NULL;
}

static int deregister_memory(WEIR_BTL_UNUSED mca_btl_base_module_t *module, handle_t *handle)
{
    if (handle == &local_only)
        return OPAL_SUCCESS;
    enum weir_status status = weir_memory_deregister(weir_btl.context, &handle->key);
    weir_btl_give(handle);
    return weir_btl_result(status);
}

enum verb {
    PUT,
    GET,
    FETCH_ADD,
    COMPARE_SWAP
};

struct transfer {
    enum verb verb;
    struct mca_btl_base_endpoint_t *endpoint;
    void *local;
    uint64_t remote;
    handle_t *local_handle, *remote_handle;
    mca_btl_base_rdma_completion_fn_t callback;
    void *callback_context, *callback_data;
    size_t length;
    uint64_t operand, compare;
};

static void call_back(const struct transfer *transfer, int code)
{
    if (transfer->callback && !weir_btl.closing)
        transfer->callback(&weir_btl.module, transfer->endpoint, transfer->local,
                           transfer->local_handle, transfer->callback_context,
                           transfer->callback_data, code);
}

static void on_done(WEIR_BTL_UNUSED struct weir_context *context, void *user,
                    enum weir_status status)
{
    struct transfer *transfer = user;
    call_back(transfer, weir_btl_result(status));
    weir_btl_give(transfer);
}

/* In Weir a rank is not its own peer, and needs no network to reach its own memory. */
static void do_at_home(const struct transfer *transfer)
{
    uint64_t *target = (uint64_t *)(uintptr_t)transfer->remote, old = transfer->compare;
    if (transfer->verb == FETCH_ADD)
        old = __atomic_fetch_add(target, transfer->operand, __ATOMIC_SEQ_CST);
    if (transfer->verb == COMPARE_SWAP)
        __atomic_compare_exchange_n(target, &old, transfer->operand, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);
    if (transfer->verb == PUT)
        memmove((void *)target, transfer->local, transfer->length);
    else
        memmove(transfer->local, transfer->verb == GET ? (void *)target : &old, transfer->length);
    call_back(transfer, OPAL_SUCCESS);
}

static int start(const struct transfer *wanted)
{
    static enum weir_status (*const calls[])(struct weir_context *, const struct weir_rma *,
                                             uint64_t *) = {[PUT] = weir_rma_put,
                                                            [GET] = weir_rma_get,
                                                            [FETCH_ADD] = weir_rma_fetch_add,
                                                            [COMPARE_SWAP] = weir_rma_compare_swap};
    int peer = wanted->endpoint->rank;
    if (peer == weir_context_rank(weir_btl.context)) {
        do_at_home(wanted);
        return OPAL_SUCCESS;
    }
    struct transfer *transfer = weir_btl_take(sizeof *transfer);
    if (!transfer)
        return OPAL_ERR_OUT_OF_RESOURCE;
    *transfer = *wanted;
    const handle_t *handle = wanted->remote_handle ? wanted->remote_handle : &local_only;
    enum weir_status status = calls[wanted->verb](
        weir_btl.context,
        WEIR_ARGS(weir_rma, .peer = peer, .key = &handle->key,
                  .offset = wanted->remote - handle->base, .local = wanted->local,
                  .length = wanted->length, .operand = wanted->operand, .compare = wanted->compare,
                  .done = on_done, .user = transfer),
        NULL);
    if (status != WEIR_OK)
        weir_btl_give(transfer);
    return weir_btl_result(status);
}

/* The four calls begin and end with the same parameters. */
#define FIRST_PARAMETERS                                                                     \
    WEIR_BTL_UNUSED mca_btl_base_module_t *module, struct mca_btl_base_endpoint_t *endpoint, \
        void *local, uint64_t remote, handle_t *local_handle, handle_t *remote_handle
#define LAST_PARAMETERS                                   \
    WEIR_BTL_UNUSED int flags, WEIR_BTL_UNUSED int order, \
        mca_btl_base_rdma_completion_fn_t callback, void *context, void *data
#define TRANSFER(verb, ...)                                                                  \
    &(struct transfer)                                                                       \
    {                                                                                        \
        verb, endpoint, local, remote, local_handle, remote_handle, callback, context, data, \
            __VA_ARGS__                                                                      \
    }

static int put(FIRST_PARAMETERS, size_t size, LAST_PARAMETERS)
{
    return start(TRANSFER(PUT, .length = size));
}

static int get(FIRST_PARAMETERS, size_t size, LAST_PARAMETERS)
{
    return start(TRANSFER(GET, .length = size));
}

/* osc/rdma asks for other operations too, and when refused does them with a lock, a get and a put.
 */
static int fetch_and_operate(FIRST_PARAMETERS, mca_btl_base_atomic_op_t operation, uint64_t operand,
                             LAST_PARAMETERS)
{
    if (operation != MCA_BTL_ATOMIC_ADD || remote % sizeof operand)
        return OPAL_ERR_NOT_SUPPORTED;
    return start(TRANSFER(FETCH_ADD, .length = sizeof operand, .operand = operand));
}

static int compare_and_swap(FIRST_PARAMETERS, uint64_t compare, uint64_t value, LAST_PARAMETERS)
{
    if (remote % sizeof value)
        return OPAL_ERR_NOT_SUPPORTED;
    return start(
        TRANSFER(COMPARE_SWAP, .length = sizeof value, .operand = value, .compare = compare));
}

void weir_btl_offer_rdma(mca_btl_base_module_t *module)
{
    module->btl_flags |= MCA_BTL_FLAGS_RDMA | MCA_BTL_FLAGS_ATOMIC_FOPS;
    module->btl_atomic_flags = MCA_BTL_ATOMIC_SUPPORTS_ADD | MCA_BTL_ATOMIC_SUPPORTS_CSWAP;
    module->btl_registration_handle_size = sizeof(handle_t);
    module->btl_put_limit = module->btl_get_limit = SIZE_MAX;
    module->btl_put_local_registration_threshold = SIZE_MAX;
    module->btl_get_local_registration_threshold = SIZE_MAX;
    /* So ob1 never has a long message put, piece by piece. That stalls if no piece can be pinned.
     */
    module->btl_min_rdma_pipeline_size = SIZE_MAX;
    module->btl_register_mem = register_memory;
    module->btl_deregister_mem = deregister_memory;
    module->btl_put = put;
    module->btl_get = get;
    module->btl_atomic_fop = fetch_and_operate;
    module->btl_atomic_cswap = compare_and_swap;
}
