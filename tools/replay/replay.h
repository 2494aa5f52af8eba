/* Replay: drives the real core from a trace's inputs, with no device, peer or program, and compares
 * every effect with the recorded one. */
#ifndef WEIR_REPLAY_REPLAY_H
#define WEIR_REPLAY_REPLAY_H

#include <json.h>

#include <weir/context.h>

#include "trace/trace.h"

struct weir_replay {
    uint32_t ranks;   /* Those that were replayed. */
    uint32_t partial; /* Those among them whose records stop short of their end. */
    uint64_t inputs, effects;

    bool diverged; /* If so, the rest says where it first did. */
    uint32_t rank;
    uint64_t seq, t;
    const char *field; /* The first that differs, or NULL if the records are of two kinds. */
    char *recorded, *replayed; /* In words. */
};

/* An error means that the trace cannot be replayed at all. */
enum weir_status weir_replay_run(const struct weir_trace *trace, struct weir_replay *result,
                                 struct weir_error *error);
void weir_replay_clear(struct weir_replay *result);

/* A record to stop at. The caller fills in the first two. */
struct weir_until {
    uint32_t rank;
    uint64_t seq, t;
    const char *kind;
    bool exact;         /* The core was stopped as it wrote that very record. */
    json_object *state; /* See inspect.h; the caller frees it. NULL if replay diverged first. */
};

/* Replays that one rank, as far as the call in which the record falls. */
enum weir_status weir_replay_until(const struct weir_trace *trace, struct weir_until *until,
                                   struct weir_replay *result, struct weir_error *error);
/* Called once, at that record. It does nothing, and is there for a debugger to stop in. */
void weir_replay_breakpoint(struct weir_context *context);

#endif
