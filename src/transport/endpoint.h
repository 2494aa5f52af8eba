/* An endpoint is our end of everything to do with one peer. It is made on first use and lasts as
 * long as the context, through any number of connections.
 *
 *     endpoint_machine.c   its states
 *     handshake.c          from closed to connected
 *     closing.c            and back
 *     endpoint.c           finding one, and failing it */
#ifndef WEIR_TRANSPORT_ENDPOINT_H
#define WEIR_TRANSPORT_ENDPOINT_H

#include "transport/channel.h"
#include "transport/endpoint_machine.h"
#include "transport/ring.h"

struct weir_endpoint {
    struct weir_context *context;
    struct weir_owner owner; /* Holds the peer's rank, and the epoch of the current attempt. */
    uint32_t index;
    struct weir_state state;
    struct weir_channel channels[WEIR_LANES];
    struct weir_ring ring;

    /* The handshake. */
    uint64_t peer_incarnation;
    uint32_t own_newest,
        peer_newest; /* The latest attempt that each side is known to have started. */
    uint8_t port, read_depth;
    bool confirmed;
    struct weir_timer timer;
    uint64_t deadline;
    unsigned resends;

    /* Closing. */
    struct weir_closing {
        bool fins_queued, drained, heard;
        unsigned fins_handled, fins_delivered;
    } closing;
    uint32_t peer_farewell, closes;
    bool close_wanted, farewell_waiting;
    struct weir_list close_waiters; /* Of weir_operation. */
    struct weir_task epilogue;

    /* Failure. */
    enum weir_status failure;
    bool lost;       /* Messages may have been lost, and the peer may not know it. */
    bool left;       /* The peer has left the job. */
    bool distrusted; /* A message was rejected; those already queued behind it are dropped. */
    struct weir_task notice;

    /* Atomics carried by messages. */
    struct weir_list behind_atomic; /* Of weir_operation. */
    struct weir_operation *atomic;
    struct weir_parking atomic_parking;
    struct weir_send atomic_reply;
    uint64_t atomic_result;

    struct weir_match_peer *upper; /* The layer above's own state. */
};

static inline bool weir_endpoint_is_open(const struct weir_endpoint *endpoint)
{
    return endpoint->state.is == WEIR_CONNECTED || endpoint->state.is == WEIR_CLOSING;
}

static inline bool weir_endpoint_is_down(const struct weir_endpoint *endpoint)
{
    return endpoint->state.is == WEIR_CLOSED || endpoint->state.is == WEIR_FAILED;
}

static inline void weir_endpoint_step(struct weir_endpoint *endpoint, enum weir_endpoint_trigger on)
{
    weir_state_step(&endpoint->state, &weir_endpoint_machine, &endpoint->owner, on);
}

/* A close times out only after a silence. */
static inline void weir_endpoint_heard_from(struct weir_endpoint *endpoint)
{
    if (endpoint->state.is == WEIR_CLOSING)
        endpoint->deadline = endpoint->context->now + endpoint->context->settings.close_timeout;
}

bool weir_endpoints_init(struct weir_context *context);
void weir_endpoints_free(struct weir_context *context);
/* In the order made; `index` is below context->endpoints.used. */
static inline struct weir_endpoint *weir_endpoint_at(const struct weir_context *context,
                                                     uint32_t index)
{
    return weir_pool_at(&context->endpoints, index);
}
/* NULL if there has been no call for one yet. */
struct weir_endpoint *weir_endpoint_find(const struct weir_context *context, int peer);
/* Checks the rank, and makes the endpoint if need be. */
enum weir_status weir_endpoint_get(struct weir_context *context, int peer,
                                   struct weir_endpoint **endpoint);
/* For an API call that is to send: the same, and an error if the peer has failed. Makes none if so.
 */
enum weir_status weir_endpoint_check(struct weir_context *context, int peer);

/* Whether work for the peer can be accepted. A closed endpoint starts to connect. */
bool weir_endpoint_use(struct weir_endpoint *endpoint);
/* Ends a send that could not be accepted. */
void weir_endpoint_turn_away(struct weir_endpoint *endpoint, struct weir_send *send);
/* WEIR_OK, or why nothing more can be expected of the peer. */
enum weir_status weir_endpoint_trouble(const struct weir_endpoint *endpoint);

/* Destroys the QPs and gives back what the connection held. What is queued stays. */
void weir_endpoint_disconnect(struct weir_endpoint *endpoint, enum weir_status status);
/* Ends every operation with `status`, and then tells the layer above and the program. */
WEIR_PRINTF(3)
void weir_endpoint_fail(struct weir_endpoint *endpoint, enum weir_status status, const char *format,
                        ...);
void weir_endpoint_fail_with_error(struct weir_endpoint *endpoint);
/* The same, but for the connection itself, which carries on. */
void weir_endpoint_forget(struct weir_endpoint *endpoint, enum weir_status status,
                          const char *text);
/* The device or the context is finished: fails all that is in use, and allows no more. */
void weir_endpoints_fail(struct weir_context *context, enum weir_status status, const char *text);

#endif
