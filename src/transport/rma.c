/* One-sided operations. They need no receive buffer and so no credit; they wait in the low lane's
 * queue only for the connection, a send slot and read depth. The lane completes them in order, so a
 * flush is just a write of nothing. */
#include <inttypes.h>
#include <string.h>

#include "transport/endpoint.h"
#include "transport/memory.h"
#include "transport/operation.h"

/* The peer's device would answer a bad access by failing the whole connection. */
static enum weir_status check_access(struct weir_context *context, enum weir_path path,
                                     const struct weir_rma *rma)
{
    if (!rma->key || (rma->length && !rma->local))
        return WEIR_REFUSE(context, "a one-sided operation needs a key and local memory");
    struct weir_key_fields key = weir_key_read(rma->key);
    if (key.rank != (uint32_t)rma->peer)
        return WEIR_REFUSE(context, "the key is for rank %u's memory, not rank %d's", key.rank,
                           rma->peer);
    if (rma->offset > key.length || rma->length > key.length - rma->offset)
        return WEIR_REFUSE(context,
                           "%zu bytes at offset %" PRIu64 " do not fit in a region of %" PRIu64,
                           rma->length, rma->offset, key.length);
    if (weir_path_is_atomic(path) && (key.remote.address + rma->offset) % sizeof(uint64_t))
        return WEIR_REFUSE(context, "an atomic's word must be aligned to 8 bytes");
    return WEIR_OK;
}

static void aim(struct weir_operation *operation, const struct weir_rma *rma)
{
    struct weir_key_fields key = weir_key_read(rma->key);
    struct weir_send *send = &operation->send;
    send->data = operation->result = rma->local;
    send->length = rma->length;
    send->remote = (struct weir_remote){key.remote.address + rma->offset, key.remote.key};
    send->operand = operation->operands[0] = rma->operand;
    send->compare = operation->operands[1] = rma->compare;
    operation->memory_handle = key.handle;
    operation->offset = rma->offset;
}

static enum weir_status start(struct weir_context *context, enum weir_call name,
                              enum weir_path path, const struct weir_rma *arguments, uint64_t *id)
{
    weir_call_begin(context);
    struct weir_rma rma;
    struct weir_endpoint *endpoint = NULL;
    bool flush = name == WEIR_CALL_FLUSH;
    enum weir_status status = weir_call_arguments(context, &rma, sizeof rma, arguments);
    rma.length = flush ? 0 : weir_path_is_atomic(path) ? sizeof(uint64_t) : rma.length;
    if (status == WEIR_OK)
        status = weir_endpoint_check(context, rma.peer);
    if (status == WEIR_OK && !flush)
        status = check_access(context, path, &rma);
    if (status == WEIR_OK)
        status = weir_operation_check(context);
    if (status == WEIR_OK)
        status = weir_endpoint_get(context, rma.peer, &endpoint);
    if (status != WEIR_OK)
        return weir_call_end(context, status);

    struct weir_call_record call = {name, WEIR_LANE_LOW, .length = rma.length};
    struct weir_call_extra extra = {0};
    if (!flush) {
        extra.offset = rma.offset;
        memcpy(extra.key, rma.key->bytes, sizeof extra.key);
    }
    struct weir_operation *operation =
        weir_operation_start(context, rma.peer, &call, &extra, rma.done, rma.user);
    operation->send.path = path;
    if (!flush)
        aim(operation, &rma);
    weir_one_sided_submit(endpoint, operation);
    if (id)
        *id = call.id;
    return weir_call_end(context, WEIR_OK);
}

enum weir_status weir_rma_put(struct weir_context *context, const struct weir_rma *rma,
                              uint64_t *operation)
{
    return start(context, WEIR_CALL_RMA_PUT, WEIR_PATH_WRITE, rma, operation);
}

enum weir_status weir_rma_get(struct weir_context *context, const struct weir_rma *rma,
                              uint64_t *operation)
{
    return start(context, WEIR_CALL_RMA_GET, WEIR_PATH_READ, rma, operation);
}

enum weir_status weir_rma_fetch_add(struct weir_context *context, const struct weir_rma *rma,
                                    uint64_t *operation)
{
    return start(context, WEIR_CALL_FETCH_ADD, WEIR_PATH_FETCH_ADD, rma, operation);
}

enum weir_status weir_rma_compare_swap(struct weir_context *context, const struct weir_rma *rma,
                                       uint64_t *operation)
{
    return start(context, WEIR_CALL_COMPARE_SWAP, WEIR_PATH_COMPARE_SWAP, rma, operation);
}

enum weir_status weir_rma_flush(struct weir_context *context, const struct weir_rma *rma,
                                uint64_t *operation)
{
    return start(context, WEIR_CALL_FLUSH, WEIR_PATH_WRITE, rma, operation);
}
