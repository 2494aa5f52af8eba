/* Making progress, and waiting for it. */
#ifndef WEIR_TRANSPORT_PROGRESS_H
#define WEIR_TRANSPORT_PROGRESS_H

#include "transport/context.h"

/* Inside an API call, and outside any handler. Gives whether there was anything to do. */
bool weir_progress(struct weir_context *context);
/* 0 if there is work now, the next timer's deadline, or WEIR_NEVER. */
uint64_t weir_progress_due(const struct weir_context *context);
enum weir_status weir_progress_allowed(struct weir_context *context);

struct weir_vigil {
    /* Gives WEIR_AGAIN to go on waiting. If NULL, the wait ends when progress has done something.
     */
    enum weir_status (*check)(struct weir_context *context, void *user);
    void *user;
    uint64_t timeout_ns;
    uint64_t operation; /* These two are announced, if the wait has no timeout. */
    const char *label;
};

/* Makes progress, and sleeps when there is none to make. Gives WEIR_AGAIN on timeout. */
enum weir_status weir_wait(struct weir_context *context, const struct weir_vigil *vigil);

#endif
