/* A context: what all of one rank's endpoints share, and the door that every API call goes through.
 */
#ifndef WEIR_TRANSPORT_CONTEXT_H
#define WEIR_TRANSPORT_CONTEXT_H

#include <pthread.h>

#include <weir/active.h>

#include "base/pool.h"
#include "record/state.h"
#include "seam/world.h"
#include "transport/agenda.h"
#include "transport/buffers.h"
#include "transport/fragments.h"

struct weir_endpoint;

/* A message, as its handler sees it. */
struct weir_incoming {
    struct weir_endpoint *endpoint;
    enum weir_lane lane;
    enum weir_message type;
    uint8_t tag;
    const uint8_t *head, *payload;
    size_t head_length, length;
};

/* A handler gives NULL, or what is wrong with the message. These two faults are not the peer's. */
extern const char weir_fault_no_handler[], weir_fault_no_memory[];

/* What the layer above still has to do with a peer, from least to most. */
enum weir_business {
    WEIR_BUSINESS_NONE,
    WEIR_BUSINESS_FAREWELL, /* Nothing that the peer's farewell will not settle. */
    WEIR_BUSINESS_OPEN,
};

/* The layer above. All but `business` and `farewell` are called as tasks. */
struct weir_layer {
    /* Gets the message types that the transport does not know. Gives NULL, or what is wrong. */
    const char *(*receive)(struct weir_context *context, const struct weir_incoming *message);
    /* Comes after every send to that peer has finished. */
    void (*failed)(struct weir_context *context, struct weir_endpoint *endpoint);
    enum weir_business (*business)(const struct weir_endpoint *endpoint);
    /* The peer has left the job, with nothing unfinished between us. */
    void (*left)(struct weir_context *context, struct weir_endpoint *endpoint);
    /* A graceful close carries one last word each way, after all messages. */
    uint32_t (*farewell)(const struct weir_endpoint *endpoint);
    const char *(*closed)(struct weir_endpoint *endpoint, uint32_t farewell);
};

/* What all peers share on one lane. */
struct weir_commons {
    struct weir_owner owner;
    uint64_t cq_depth, cq_need;
    bool warned_of_cq;
    /* With srq=on. */
    struct weir_buffers *buffers;
    struct weir_list idle; /* Of weir_arrival: handled, and not yet posted again. */
    struct weir_account posted;
    struct weir_contended budget;
};

enum weir_phase {
    WEIR_OUTSIDE,
    WEIR_UPDATING,
    WEIR_HANDLING
};

struct weir_context {
    struct weir_settings settings;
    struct weir_world world;
    struct weir_recorder *recorder;
    struct weir_owner owner;
    uint32_t rank, ranks;
    uint32_t inline_limit, transfer_limit, read_depth; /* The settings, cut to fit the device. */

    pthread_mutex_t lock;
    enum weir_phase phase;
    uint64_t now, busy_at;
    uint64_t round; /* Counts the progress calls that found something. */
    struct weir_error error;
    enum weir_status broken;        /* The device can make no more connections. */
    enum weir_status first_failure; /* Since draining began. */
    bool draining, freeing, has_failed;

    struct weir_endpoint ***by_peer; /* Pages of pointers: most peers never get an endpoint. */
    struct weir_pool endpoints;      /* Never given back, so indices count up from 0. */
    struct weir_commons commons[WEIR_LANES];
    struct weir_fragment_pool fragments[WEIR_FRAGMENT_CLASSES];
    struct weir_list spare_buffers[WEIR_BUFFER_KINDS];
    uint64_t receives_posted;
    uint8_t *inline_message;

    struct weir_list tasks, timers;
    struct weir_list stirred; /* Of weir_channel: something changed, so it may be able to send. */
    struct weir_list rings;   /* Of weir_ring: those that we poll. */

    uint64_t last_id;
    struct weir_account tickets; /* The `operations` ledger. */
    struct weir_pool operations, memories;
    struct weir_am_entry {
        weir_am_handler *handler;
        void *user;
    } handlers[WEIR_AM_TAGS];
    weir_failure_handler *on_failure;
    void *failure_user;
    enum weir_activity activity;
    struct weir_keep activity_keep;

    const struct weir_layer *layer;
    struct weir_matcher *matcher; /* The layer's own state. */
};

/* A context that fails to start can still be stopped. */
enum weir_status weir_transport_start(struct weir_context *context);
/* Cancels what is outstanding, running its handlers. */
void weir_transport_cancel(struct weir_context *context);
void weir_transport_stop(struct weir_context *context);

static inline void weir_lock(struct weir_context *context)
{
    if (context->settings.threads)
        pthread_mutex_lock(&context->lock);
}

static inline void weir_unlock(struct weir_context *context)
{
    if (context->settings.threads)
        pthread_mutex_unlock(&context->lock);
}

/* Every API call is bracketed by these. The time is read once; a handler's calls share its time. */
static inline void weir_call_begin(struct weir_context *context)
{
    weir_lock(context);
    if (context->phase == WEIR_OUTSIDE)
        context->now = context->recorder->now = context->world.clock->now(context->world.clock);
}

static inline enum weir_status weir_call_end(struct weir_context *context, enum weir_status status)
{
    weir_unlock(context);
    return status;
}

/* Record a call once it is known to change something, and before it does. `extra` may be NULL. */
void weir_call_record(struct weir_context *context, int32_t peer,
                      const struct weir_call_record *call, const struct weir_call_extra *extra);

/* Copies a caller's struct, which may be an older, shorter one or a newer one with nothing set that
 * we do not know. */
enum weir_status weir_call_arguments(struct weir_context *context, void *ours, size_t size,
                                     const void *theirs);

#define WEIR_REFUSE(context, ...) WEIR_FAIL(&(context)->error, WEIR_ERR_INVALID, __VA_ARGS__)
#define WEIR_OUT_OF_MEMORY(context) \
    WEIR_FAIL(&(context)->error, WEIR_ERR_NO_MEMORY, "out of memory")

/* Brackets a call into the program. `kind` is ENTER or LEAVE. */
void weir_handler_record(struct weir_context *context, enum weir_kind kind, int32_t peer,
                         const struct weir_handler_record *handler);
void weir_activity_record(struct weir_context *context, enum weir_activity activity,
                          uint64_t operation, const char *label);
void weir_failure_record(struct weir_context *context, int32_t peer,
                         const struct weir_failure_record *failure, const char *text);

#endif
