#include "core/core.h"

#include <stdlib.h>

#include "match/matcher.h"
#include "seam/qp_machine.h"
#include "transport/progress.h"

const struct weir_machine *const weir_machines[WEIR_MACHINE_COUNT] = {
    [WEIR_MACHINE_ENDPOINT] = &weir_endpoint_machine, [WEIR_MACHINE_QP] = &weir_qp_machine,
    [WEIR_MACHINE_RING] = &weir_ring_machine,         [WEIR_MACHINE_OUTBOX] = &weir_outbox_machine,
    [WEIR_MACHINE_INBOX] = &weir_inbox_machine,
};

static void release(const struct weir_world *world)
{
    if (world->release)
        world->release(world->owner);
}

static void destroy(struct weir_context *context)
{
    weir_matcher_stop(context);
    weir_transport_stop(context);
    release(&context->world);
    free(context);
}

enum weir_status weir_context_create(const struct weir_settings *settings,
                                     const struct weir_world *world, struct weir_context **context,
                                     struct weir_error *error)
{
    struct weir_context *made = *context = calloc(1, sizeof *made);
    if (!made) {
        release(world);
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    }
    made->settings = *settings;
    made->world = *world;
    enum weir_status status = weir_transport_start(made);
    if (status == WEIR_OK && (status = weir_matcher_start(made)) == WEIR_OK)
        return WEIR_OK;
    if (error)
        *error = made->error;
    destroy(made);
    *context = NULL;
    return status;
}

uint64_t weir_context_next_deadline(const struct weir_context *context)
{
    return weir_progress_due(context);
}

void weir_context_free(struct weir_context *context)
{
    if (!context || context->phase != WEIR_OUTSIDE)
        return;
    weir_transport_cancel(context);
    destroy(context);
}

static enum weir_status drained(struct weir_context *context, WEIR_UNUSED void *user)
{
    return weir_context_drain(context);
}

enum weir_status weir_context_close(struct weir_context *context)
{
    if (!context)
        return WEIR_OK;
    enum weir_status status = weir_wait(
        context, &(struct weir_vigil){drained, NULL, WEIR_FOREVER, .label = "weir_context_close"});
    weir_context_free(context);
    return status;
}
