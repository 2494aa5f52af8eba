/* The front door: join the job, open the real world, and give it to the core. */
#include <stdlib.h>

#include "backends/open.h"
#include "core/core.h"

struct membership {
    struct weir_job job;
    struct weir_world world;
};

static void release(void *owner)
{
    struct membership *member = owner;
    if (member->world.release)
        member->world.release(member->world.owner);
    weir_job_leave(&member->job);
    free(member);
}

static enum weir_status join(struct membership *member, const struct weir_settings *given,
                             struct weir_settings *settings, struct weir_error *error)
{
    enum weir_status status = WEIR_OK;
    if (given) {
        *settings = *given;
    } else {
        weir_settings_init(settings);
        status = weir_settings_read_environment(settings, error);
    }
    if (status == WEIR_OK)
        status = weir_job_join(&member->job, error);
    if (status == WEIR_OK)
        status = weir_settings_resolve(settings, member->job.ranks, error);
    if (status == WEIR_OK)
        status = weir_world_open(settings, &member->job, &member->world, error);
    return status;
}

enum weir_status weir_context_open(const struct weir_settings *settings,
                                   struct weir_context **context, struct weir_error *error)
{
    if (!context)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "there is nowhere to put the context");
    *context = NULL;
    struct membership *member = calloc(1, sizeof *member);
    if (!member)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    struct weir_settings resolved;
    enum weir_status status = join(member, settings, &resolved, error);
    if (status != WEIR_OK) {
        release(member);
        return status;
    }
    struct weir_world world = member->world;
    world.release = release;
    world.owner = member;
    return weir_context_create(&resolved, &world, context, error);
}
