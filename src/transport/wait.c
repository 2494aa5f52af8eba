/* Waiting without burning a core.
 *
 * A sleeper must not miss the completion that comes between its last poll and its sleep. So it
 * polls, arms the seams, polls once more, and only then sleeps. A ring write announces itself to
 * nobody: while there are rings, the clock is told to keep its naps short. */
#include "base/units.h"
#include "transport/progress.h"

struct watch {
    uint64_t deadline;
    bool armed, announced;
    struct weir_sleep sleep;
};

/* After a poll that found nothing. Gives whether it is time to sleep. */
static bool settle(struct weir_context *context, const struct weir_vigil *vigil,
                   struct watch *watch)
{
    /* With threads, one that waits does not speak for the program. */
    if (watch->deadline == WEIR_NEVER && context->activity == WEIR_RUNNING &&
        !context->settings.threads) {
        weir_activity_record(context, WEIR_WAITING, vigil->operation, vigil->label);
        watch->announced = true;
    }
    if (context->now - context->busy_at < context->world.clock->spin_ns)
        return false;
    watch->armed = !watch->armed;
    if (watch->armed) {
        watch->sleep.nic_fd = context->world.nic->ops->arm(context->world.nic);
        watch->sleep.oob_fd = context->world.oob->ops->arm(context->world.oob);
        return false;
    }
    watch->sleep.until = WEIR_MIN(watch->deadline, weir_progress_due(context));
    watch->sleep.idle_since = context->busy_at;
    watch->sleep.unannounced = context->rings.count || context->settings.threads;
    return true;
}

static enum weir_status look(struct weir_context *context, const struct weir_vigil *vigil,
                             bool *busy)
{
    enum weir_status status = vigil->check ? vigil->check(context, vigil->user) : WEIR_AGAIN;
    if (status != WEIR_AGAIN)
        return status;
    *busy = weir_progress(context);
    if (!*busy)
        return WEIR_AGAIN;
    return vigil->check ? vigil->check(context, vigil->user) : WEIR_OK;
}

enum weir_status weir_wait(struct weir_context *context, const struct weir_vigil *vigil)
{
    weir_call_begin(context);
    enum weir_status status = weir_progress_allowed(context);
    if (status != WEIR_OK)
        return weir_call_end(context, status);
    struct watch watch = {weir_later(context->now, vigil->timeout_ns)};

    bool busy = false;
    while ((status = look(context, vigil, &busy)) == WEIR_AGAIN && context->now < watch.deadline) {
        watch.armed &= !busy;
        bool sleep = !busy && settle(context, vigil, &watch);
        weir_call_end(context, WEIR_OK); /* Other threads get their turn. */
        if (sleep)
            context->world.clock->sleep(context->world.clock, &watch.sleep);
        weir_call_begin(context);
    }
    if (watch.announced)
        weir_activity_record(context, WEIR_RUNNING, 0, NULL);
    return weir_call_end(context, status);
}

enum weir_status weir_context_wait(struct weir_context *context, uint64_t timeout_ns)
{
    return weir_wait(context,
                     &(struct weir_vigil){.timeout_ns = timeout_ns, .label = "weir_context_wait"});
}
