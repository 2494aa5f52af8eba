/* A context is one rank of a job: its device, its connections and its trace.
 *
 * Nothing moves unless the program calls weir_context_progress() or a function that waits. Handlers
 * run inside those calls. A handler may start operations, but may not make progress or wait.
 * One thread at a time may use a context, unless it was opened with threads=on. */
#ifndef WEIR_CONTEXT_H
#define WEIR_CONTEXT_H

#include <stddef.h>
#include <stdint.h>

#include <weir/settings.h>
#include <weir/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Structs that cross the API begin with their own size, so that they can grow. Fields left out are
 * zero, which is always the default: weir_am_send(context, WEIR_ARGS(weir_am, .peer = 1), NULL). */
#ifndef __cplusplus
#define WEIR_ARGS(type, ...) (&(struct type){.size = sizeof(struct type), __VA_ARGS__})
#else /* Name the fields in order. The pointer lasts to the end of the statement. */
#define WEIR_ARGS(type, ...) (&static_cast<const type &>(type{.size = sizeof(type), __VA_ARGS__}))
#endif

#define WEIR_FOREVER UINT64_MAX

struct weir_context;

/* Each connection has two lanes. Order is kept within a lane, and not between them. */
enum weir_lane {
    WEIR_LANE_HIGH, /* Small messages and control. */
    WEIR_LANE_LOW,  /* Bulk data. */
};

/* Joins the job that this process was started in. NULL settings mean the defaults and then the
 * environment. Connections are made later, on first use. */
WEIR_API enum weir_status weir_context_open(const struct weir_settings *settings,
                                            struct weir_context **context,
                                            struct weir_error *error);
/* Delivers what is queued, closes every connection and frees the context. The result is the first
 * failure met on the way. */
WEIR_API enum weir_status weir_context_close(struct weir_context *context);
/* The two halves of closing. Draining gives WEIR_AGAIN until nothing is left to deliver or close.
 * Freeing cancels whatever is still outstanding; inside a handler it does nothing. */
WEIR_API enum weir_status weir_context_drain(struct weir_context *context);
WEIR_API void weir_context_free(struct weir_context *context);

WEIR_API int weir_context_rank(const struct weir_context *context);
WEIR_API int weir_context_ranks(const struct weir_context *context);
/* Monotonic; virtual on the simulator. */
WEIR_API uint64_t weir_context_time_ns(struct weir_context *context);
/* The details of the last failure. The next call on the context may overwrite them. */
WEIR_API const char *weir_context_error(const struct weir_context *context);

/* Takes in what has arrived and runs its handlers. Gives WEIR_AGAIN if there was nothing to do. */
WEIR_API enum weir_status weir_context_progress(struct weir_context *context);
/* Sleeps until progress has something to do and does it, or gives WEIR_AGAIN after the timeout. */
WEIR_API enum weir_status weir_context_wait(struct weir_context *context, uint64_t timeout_ns);

/* Called once when a connection fails, after its operations have. Sending to that peer then fails
 * at once, until weir_endpoint_connect() is called or the peer connects anew. */
typedef void weir_failure_handler(struct weir_context *context, void *user, int peer,
                                  enum weir_status status);
WEIR_API void weir_context_on_failure(struct weir_context *context, weir_failure_handler *handler,
                                      void *user);

/* Starts connecting now rather than on first use. */
WEIR_API enum weir_status weir_endpoint_connect(struct weir_context *context, int peer);
/* Starts a graceful close; what was already sent or queued is delivered first. `done`, which may be
 * NULL, is told when it is over. The next use connects again. */
typedef void weir_done_handler(struct weir_context *context, void *user, enum weir_status status);
WEIR_API enum weir_status weir_endpoint_close(struct weir_context *context, int peer,
                                              weir_done_handler *done, void *user);
/* The longest active message that a lane carries. */
WEIR_API size_t weir_lane_limit(const struct weir_context *context, enum weir_lane lane);

/* What the program is doing, for the doctor: only a program that is waiting or finished can be in a
 * deadlock. Functions that wait for ever say so themselves. */
enum weir_activity {
    WEIR_RUNNING,
    WEIR_WAITING,   /* It will do nothing more until an operation completes or a message comes. */
    WEIR_POLLING,   /* It is making progress for a while, and will then go on. */
    WEIR_COMPUTING, /* It is not making progress, and will then go on. */
    WEIR_FINISHED,
    /* It does nothing but make progress, inside a call of a library above Weir, such as MPI_Recv.
     * Only that library knows what would end the call. */
    WEIR_SPINNING,
};
/* `operation` is the id waited for, or 0 for any. 23 bytes of `label`, which may be NULL, are kept.
 */
WEIR_API void weir_context_announce(struct weir_context *context, enum weir_activity activity,
                                    uint64_t operation, const char *label);
/* Puts a failure that the program found, such as WEIR_ERR_CORRUPTION, in the trace. `peer` may be
 * -1. */
WEIR_API void weir_context_report(struct weir_context *context, int peer, enum weir_status status,
                                  const char *text);

#ifdef __cplusplus
}
#endif
#endif
