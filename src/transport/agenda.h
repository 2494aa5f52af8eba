/* Work for later. A task runs in the last phase of progress, in the order queued: that is how
 * handlers are kept out of the code that updates state. A timer fires in the middle phase. */
#ifndef WEIR_TRANSPORT_AGENDA_H
#define WEIR_TRANSPORT_AGENDA_H

#include <weir/context.h>

#include "base/list.h"
#include "record/vocabulary.h"

struct weir_task {
    struct weir_link link;
    void (*run)(struct weir_context *context, struct weir_task *task);
};

struct weir_timer {
    struct weir_link link;
    uint64_t deadline;
    void (*fire)(struct weir_context *context, struct weir_timer *timer);
    enum weir_timer_kind kind; /* These three are for the trace. */
    int32_t peer;
    uint64_t id;
};

/* A task that is already queued moves to the back. */
void weir_task_queue(struct weir_context *context, struct weir_task *task);
bool weir_task_queued(const struct weir_context *context, const struct weir_task *task);
void weir_tasks_run(struct weir_context *context);

/* Setting a running timer moves it; stopping a stopped one does nothing. */
void weir_timer_set(struct weir_context *context, struct weir_timer *timer, uint64_t deadline);
void weir_timer_stop(struct weir_context *context, struct weir_timer *timer);
bool weir_timer_running(const struct weir_context *context, const struct weir_timer *timer);
uint64_t weir_timers_next(const struct weir_context *context);
void weir_timers_fire(struct weir_context *context);

/* `first`, doubled for each earlier try, up to `longest`. */
static inline uint64_t weir_back_off(uint64_t first, unsigned tries, uint64_t longest)
{
    while (tries-- > 0 && first < longest)
        first *= 2;
    return WEIR_MIN(first, longest);
}

#endif
