/* An operation is something that the program started and that ends in exactly one call to its
 * `done`: an active message, a one-sided operation or a close. */
#ifndef WEIR_TRANSPORT_OPERATION_H
#define WEIR_TRANSPORT_OPERATION_H

#include "transport/channel.h"

struct weir_operation {
    struct weir_send send;
    int32_t peer;
    weir_done_handler *done;
    void *user;
    uint32_t close_number; /* Which of the endpoint's closes it waits for. */
    /* For an atomic, in case it is carried by messages. */
    uint32_t memory_handle;
    uint64_t offset, operands[2];
    void *result;
};

/* In a call record's flags: the operation has a `done` handler. */
enum {
    WEIR_CALL_HAS_DONE = 1 << 15
};

/* Whether an operation can be started. If so, starting it cannot fail. */
enum weir_status weir_operation_check(struct weir_context *context);
/* Gives it an id, records the call and takes a ticket. Finish it with weir_send_finish(). */
struct weir_operation *weir_operation_start(struct weir_context *context, int32_t peer,
                                            struct weir_call_record *call,
                                            const struct weir_call_extra *extra,
                                            weir_done_handler *done, void *user);
void weir_operation_end(struct weir_context *context, struct weir_task *task);
/* Forgets one that was started but, after all, is not accepted. */
void weir_operation_drop(struct weir_context *context, struct weir_operation *operation);

/* Handlers for messages. Each gives NULL, or what is wrong with the message. */
const char *weir_am_deliver(struct weir_context *context, const struct weir_incoming *message);
const char *weir_atomic_serve(struct weir_context *context, const struct weir_incoming *message);
const char *weir_atomic_answered(struct weir_context *context, const struct weir_incoming *message);

/* Sends a one-sided operation on its way, in order behind any atomic that is carried by messages.
 */
void weir_one_sided_submit(struct weir_endpoint *endpoint, struct weir_operation *operation);
void weir_atomics_fail(struct weir_endpoint *endpoint);

#endif
