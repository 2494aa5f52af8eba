/* Atomics for devices that have none, and for atomics=host. The request is a message on the low
 * lane, behind any earlier writes, and the target's processor does the work inside progress. A
 * later write could land before it has, so the peer's other one-sided operations are held until the
 * answer comes. */
#include "base/bytes.h"
#include "transport/closing.h"
#include "transport/endpoint.h"
#include "transport/memory.h"
#include "transport/operation.h"

/* | path 4 | memory handle 4 | offset 8 | device key 8 |, and the operands as payload.
 * The answer's tag is a status, and its payload the old value. */
enum {
    REQUEST_BYTES = 24
};

static void note_wait(struct weir_endpoint *endpoint)
{
    struct weir_recorder *recorder = endpoint->context->recorder;
    if (!endpoint->atomic) {
        weir_wake(recorder, &endpoint->atomic_parking);
        return;
    }
    struct weir_park_record reason = {WEIR_WAITER_ATOMIC, WEIR_LACKS_ANSWER, WEIR_NO_LEDGER,
                                      WEIR_LANE_LOW, 1 + endpoint->behind_atomic.count};
    weir_park(recorder, &endpoint->atomic_parking, endpoint->owner.peer, &reason);
}

static void turn_into_message(struct weir_operation *operation)
{
    struct weir_send *send = &operation->send;
    uint64_t device_key = send->remote.key;
    uint8_t *at = send->head;
    weir_put(&at, send->path, 4);
    weir_put(&at, operation->memory_handle, 4);
    weir_put(&at, operation->offset, 8);
    weir_put(&at, device_key, 8);
    send->task.run = NULL; /* It ends with its answer, not with its post. */
    send->path = WEIR_PATH_SEND;
    send->type = WEIR_MESSAGE_ATOMIC;
    send->head_length = REQUEST_BYTES;
    send->data = operation->operands;
    send->length = sizeof operation->operands;
}

static void launch(struct weir_endpoint *endpoint, struct weir_operation *operation)
{
    const struct weir_context *context = endpoint->context;
    if (weir_path_is_atomic(operation->send.path) &&
        (!context->world.nic->caps.atomics || context->settings.atomics == WEIR_ATOMICS_HOST)) {
        turn_into_message(operation);
        endpoint->atomic = operation;
    }
    weir_channel_submit(&endpoint->channels[WEIR_LANE_LOW], &operation->send);
}

void weir_one_sided_submit(struct weir_endpoint *endpoint, struct weir_operation *operation)
{
    if (endpoint->atomic)
        weir_list_append(&endpoint->behind_atomic, &operation->send.task.link);
    else
        launch(endpoint, operation);
    note_wait(endpoint);
}

static void end_atomic(struct weir_endpoint *endpoint, enum weir_status status)
{
    endpoint->atomic->send.task.run = weir_operation_end;
    weir_send_finish(endpoint->context, &endpoint->atomic->send, status);
    endpoint->atomic = NULL;
}

const char *weir_atomic_answered(WEIR_UNUSED struct weir_context *context,
                                 const struct weir_incoming *message)
{
    struct weir_endpoint *endpoint = message->endpoint;
    if (!endpoint->atomic || !endpoint->atomic->send.posted || message->length != sizeof(uint64_t))
        return "answers no atomic";
    memcpy(endpoint->atomic->result, message->payload, sizeof(uint64_t));
    end_atomic(endpoint, message->tag == WEIR_OK ? WEIR_OK : WEIR_ERR_ACCESS);
    while (!endpoint->atomic && endpoint->behind_atomic.count)
        launch(endpoint,
               WEIR_LIST_POP(&endpoint->behind_atomic, struct weir_operation, send.task.link));
    note_wait(endpoint);
    if (endpoint->close_wanted && endpoint->state.is == WEIR_CONNECTED)
        weir_closing_begin(endpoint);
    return NULL;
}

void weir_atomics_fail(struct weir_endpoint *endpoint)
{
    if (endpoint->atomic)
        end_atomic(endpoint, endpoint->failure);
    struct weir_send *send;
    while ((send = WEIR_LIST_POP(&endpoint->behind_atomic, struct weir_send, task.link)))
        weir_send_finish(endpoint->context, send, endpoint->failure);
    note_wait(endpoint);
}

static enum weir_status perform(struct weir_context *context, const struct weir_incoming *message,
                                uint64_t *old)
{
    const uint8_t *at = message->head, *operands = message->payload;
    enum weir_path path = weir_take(&at, 4);
    struct weir_memory *memory = weir_pool_find(&context->memories, weir_take(&at, 4));
    uint64_t offset = weir_take(&at, 8), device_key = weir_take(&at, 8);
    uint64_t operand = weir_take(&operands, 8);
    *old = weir_take(&operands, 8);
    if (!memory || memory->read_only || memory->region.remote.key != device_key ||
        offset > memory->length || memory->length - offset < sizeof *old ||
        (uintptr_t)(memory->base + offset) % sizeof *old)
        return WEIR_ERR_ACCESS;
    uint64_t *word = (uint64_t *)(memory->base + offset);
    if (path == WEIR_PATH_FETCH_ADD)
        *old = __atomic_fetch_add(word, operand, __ATOMIC_SEQ_CST);
    else
        __atomic_compare_exchange_n(word, old, operand, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return WEIR_OK;
}

const char *weir_atomic_serve(struct weir_context *context, const struct weir_incoming *message)
{
    struct weir_endpoint *endpoint = message->endpoint;
    struct weir_channel *channel = &endpoint->channels[WEIR_LANE_HIGH];
    if (message->head_length != REQUEST_BYTES || message->length != 2 * sizeof(uint64_t))
        return "is not a whole request";
    const uint8_t *at = message->head;
    if (!weir_path_is_atomic(weir_take(&at, 4)))
        return "asks for no known atomic";
    if (weir_list_holds(&channel->queue, &endpoint->atomic_reply.task.link))
        return "came before the last atomic was answered";
    endpoint->atomic_reply = (struct weir_send){
        .type = WEIR_MESSAGE_ATOMIC_REPLY,
        .tag = perform(context, message, &endpoint->atomic_result),
        .data = &endpoint->atomic_result,
        .length = sizeof endpoint->atomic_result,
    };
    weir_channel_submit(channel, &endpoint->atomic_reply);
    return NULL;
}
