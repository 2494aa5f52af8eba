#include "transport/operation.h"

enum weir_status weir_operation_check(struct weir_context *context)
{
    if (context->freeing)
        return WEIR_FAIL(&context->error, WEIR_ERR_CANCELLED, "the context is being freed");
    if (context->tickets.value == 0)
        return WEIR_AGAIN;
    return weir_pool_reserve(&context->operations, context->operations.used + 1)
               ? WEIR_OK
               : WEIR_OUT_OF_MEMORY(context);
}

void weir_operation_drop(struct weir_context *context, struct weir_operation *operation)
{
    weir_pool_give(&context->operations, operation);
    weir_account_move(&context->tickets, 1, WEIR_WHY_RELEASE);
}

void weir_operation_end(struct weir_context *context, struct weir_task *task)
{
    struct weir_operation *operation = WEIR_OWNER(task, struct weir_operation, send.task);
    struct weir_handler_record handler = {WEIR_HANDLER_DONE, operation->send.status,
                                          .id = operation->send.id};
    weir_done_handler *done = operation->done;
    void *user = operation->user;
    int32_t peer = operation->peer;
    weir_operation_drop(context, operation); /* First, so that the handler can start another. */

    weir_handler_record(context, WEIR_KIND_ENTER, peer, &handler);
    if (done)
        done(context, user, handler.status);
    weir_handler_record(context, WEIR_KIND_LEAVE, peer, &handler);
}

struct weir_operation *weir_operation_start(struct weir_context *context, int32_t peer,
                                            struct weir_call_record *call,
                                            const struct weir_call_extra *extra,
                                            weir_done_handler *done, void *user)
{
    call->id = ++context->last_id;
    call->flags |= done ? WEIR_CALL_HAS_DONE : 0;
    weir_call_record(context, peer, call, extra);
    weir_account_move(&context->tickets, -1, WEIR_WHY_TAKE);

    struct weir_operation *operation = weir_pool_take(&context->operations);
    *operation = (struct weir_operation){
        .send = {.task.run = weir_operation_end, .id = call->id, .region = WEIR_NO_REGION},
        .peer = peer,
        .done = done,
        .user = user,
    };
    return operation;
}
