#include "transport/context.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/units.h"
#include "seam/ring_frame.h"
#include "transport/commons.h"
#include "transport/endpoint.h"
#include "transport/memory.h"
#include "transport/operation.h"

static void record_open(struct weir_context *context)
{
    const struct weir_nic_caps *caps = &context->world.nic->caps;
    struct weir_record record = weir_record_of(WEIR_KIND_OPEN, WEIR_NO_PEER);
    record.open.ranks = context->ranks;
    record.open.max_inline = caps->max_inline;
    record.open.max_cq = caps->max_cq;
    record.open.max_queue = caps->max_queue;
    record.open.max_read_depth = caps->max_read_depth;
    record.open.srq = caps->srq;
    record.open.atomics = caps->atomics;
    record.open.ports = caps->ports;
    record.open.max_transfer = caps->max_transfer;
    record.open.incarnation = context->world.oob->incarnation;
    weir_record_write(context->recorder, &record, caps->subnets, caps->ports * sizeof(uint64_t),
                      NULL);
}

static enum weir_status fit_to_device(struct weir_context *context, struct weir_error *error)
{
    const struct weir_settings *settings = &context->settings;
    const struct weir_nic_caps *caps = &context->world.nic->caps;
    context->inline_limit = WEIR_MIN(settings->inline_limit, caps->max_inline);
    context->transfer_limit = WEIR_MIN(settings->transfer_limit, caps->max_transfer);
    context->read_depth = WEIR_MIN(settings->read_depth, caps->max_read_depth);

    uint64_t receives = settings->srq ? settings->srq_buffers : weir_receives_per_lane(settings);
    uint64_t deepest = WEIR_MAX(settings->send_slots, receives);
    if (deepest > caps->max_queue)
        return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED,
                         "the settings need a queue of %" PRIu64
                         ", but the device allows %u; lower "
                         "credits, send_slots or srq_buffers",
                         deepest, caps->max_queue);
    if (settings->srq && !caps->srq)
        return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED, "the device has no shared receive queues");

    uint64_t needed = weir_connect_timeout_needed(context->ranks);
    if (settings->connect_timeout < needed)
        weir_warn(context->recorder, "connect_timeout=%s may be too short: %u ranks need %s",
                  weir_time_exact(settings->connect_timeout).text, context->ranks,
                  weir_time_exact(needed).text);
    return WEIR_OK;
}

static void make_lock(struct weir_context *context)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE); /* Handlers call the API. */
    pthread_mutex_init(&context->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

enum weir_status weir_transport_start(struct weir_context *context)
{
    context->recorder = context->world.recorder;
    context->rank = context->world.oob->rank;
    context->ranks = context->world.oob->ranks;
    context->owner = (struct weir_owner){context->recorder, WEIR_NO_PEER, .lane = WEIR_NO_LANE};
    context->operations.object_bytes = sizeof(struct weir_operation);
    context->memories.object_bytes = sizeof(struct weir_memory);
    make_lock(context);

    weir_call_begin(context);
    record_open(context);
    weir_fragments_init(context);
    context->tickets = weir_account_of(&context->owner, WEIR_LEDGER_OPERATIONS);
    weir_account_issue(&context->tickets, (int64_t)context->settings.max_operations);

    enum weir_status status = fit_to_device(context, &context->error);
    if (status != WEIR_OK)
        return weir_call_end(context, status);
    context->inline_message = malloc(context->inline_limit + 1);
    status = context->inline_message && weir_endpoints_init(context) ? weir_commons_open(context)
                                                                     : WEIR_OUT_OF_MEMORY(context);
    return weir_call_end(context, status);
}

void weir_transport_cancel(struct weir_context *context)
{
    weir_call_begin(context);
    weir_call_record(context, WEIR_NO_PEER,
                     &(struct weir_call_record){WEIR_CALL_FREE, WEIR_NO_LANE}, NULL);
    context->freeing = true;
    context->phase = WEIR_HANDLING;
    weir_endpoints_fail(context, WEIR_ERR_CANCELLED, "the context was freed without draining");
    weir_tasks_run(context);
    weir_call_end(context, WEIR_OK);
}

void weir_transport_stop(struct weir_context *context)
{
    weir_memories_free(context);
    weir_commons_close(context);
    weir_buffers_free_spares(context);
    weir_fragments_free(context);
    weir_endpoints_free(context);
    weir_pool_free(&context->operations);
    free(context->inline_message);
    pthread_mutex_destroy(&context->lock);
}

static bool all_zero(const void *bytes, size_t length)
{
    return length == 0 ||
           (*(const char *)bytes == 0 && memcmp(bytes, (const char *)bytes + 1, length - 1) == 0);
}

void weir_call_record(struct weir_context *context, int32_t peer,
                      const struct weir_call_record *call, const struct weir_call_extra *extra)
{
    struct weir_record record = weir_record_of(WEIR_KIND_CALL, peer);
    record.call = *call;
    context->busy_at = context->now;
    /* That a rank has gone must outlive a flight trace's tail, which its leaving may fill. */
    struct weir_keep last = {0};
    struct weir_keep *keep = call->call == WEIR_CALL_FREE ? &last : NULL;
    if (extra && !all_zero(extra, sizeof *extra))
        weir_record_write(context->recorder, &record, extra, sizeof *extra, keep);
    else
        weir_record_kept(context->recorder, &record, keep);
}

enum weir_status weir_call_arguments(struct weir_context *context, void *ours, size_t size,
                                     const void *theirs)
{
    size_t their_size = theirs ? *(const size_t *)theirs : 0;
    if (their_size != size)
        memset(ours, 0, size);
    if (their_size < sizeof(size_t))
        return WEIR_REFUSE(context, "the arguments are missing, or their size is not set");
    if (their_size > size && !all_zero((const char *)theirs + size, their_size - size))
        return WEIR_FAIL(&context->error, WEIR_ERR_UNSUPPORTED, "the arguments need a newer Weir");
    memcpy(ours, theirs, WEIR_MIN(size, their_size));
    return WEIR_OK;
}

void weir_handler_record(struct weir_context *context, enum weir_kind kind, int32_t peer,
                         const struct weir_handler_record *handler)
{
    struct weir_record record = weir_record_of(kind, peer);
    record.handler.handler = handler->handler;
    record.handler.status = handler->status;
    record.handler.tag = handler->tag;
    record.handler.id = handler->id;
    record.handler.length = handler->length;
    weir_record(context->recorder, &record);
}

void weir_failure_record(struct weir_context *context, int32_t peer,
                         const struct weir_failure_record *failure, const char *text)
{
    struct weir_record record = weir_record_of(WEIR_KIND_FAILURE, peer);
    record.failure = *failure;
    /* The first failure outlives a flight trace's tail; later ones usually follow from it. */
    struct weir_keep first = {0};
    weir_record_write(context->recorder, &record, text, strlen(text),
                      context->has_failed ? NULL : &first);
    context->has_failed = context->recorder->failed = true;
}
