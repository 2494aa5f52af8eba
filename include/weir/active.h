/* Active messages: a tag selects a handler at the receiver, which runs inside progress. */
#ifndef WEIR_ACTIVE_H
#define WEIR_ACTIVE_H

#include <weir/context.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WEIR_AM_TAGS = 256
};

/* `data` is lent until the handler returns; its buffer then goes back to the sender as a credit. */
typedef void weir_am_handler(struct weir_context *context, void *user, int peer, const void *data,
                             size_t length);

/* Register before the first progress call: a message with no handler fails its connection. */
WEIR_API enum weir_status weir_am_register(struct weir_context *context, unsigned tag,
                                           weir_am_handler *handler, void *user);

enum weir_am_flags {
    /* Complete when the peer's device has the message, rather than when `data` may be reused. */
    WEIR_AM_DELIVERED = 1 << 0,
    /* Send now or give WEIR_AGAIN; never queue. On WEIR_OK, `data` may be reused at once. */
    WEIR_AM_NOW = 1 << 1,
};

struct weir_am {
    size_t size;
    int peer;
    unsigned tag;
    enum weir_lane lane;
    unsigned flags;
    const void *data;        /* Must stay unchanged until `done`. */
    size_t length;           /* At most weir_lane_limit(). */
    weir_done_handler *done; /* Called exactly once if the message was accepted. May be NULL. */
    void *user;
    /* Goes in front of `data`, so that a layer above need not copy the two together. It is lent on
     * the same terms, and counts towards the limit. The handler sees one message. */
    const void *prefix;
    size_t prefix_length;
};

/* Gives WEIR_AGAIN when max_operations are outstanding. Here and elsewhere `operation`, which may
 * be NULL, receives the id by which the trace knows the operation. */
WEIR_API enum weir_status weir_am_send(struct weir_context *context, const struct weir_am *message,
                                       uint64_t *operation);

#ifdef __cplusplus
}
#endif
#endif
