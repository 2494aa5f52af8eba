/* The two front doors. Each joins a job, opens the real world, and gives it to the core. They
 * differ in who keeps the job's notice board: Weir, or the runtime that Weir is a part of. */
#include <stdlib.h>
#include <string.h>

#include <weir/join.h>

#include "backends/job/board.h"
#include "backends/open.h"
#include "base/units.h"
#include "core/core.h"

/* A runtime ends a job by killing its ranks one after another. Were the last to record the deaths
 * of the first, the trace of a hang would end as the trace of a failure. */
#define GRACE_NS (300 * WEIR_MS)
#define GRACE_BETWEEN_HOSTS_NS \
    (5 * WEIR_SECOND) /* mpirun may be a second or two later on another. */

struct card {
    struct weir_notice address, secret; /* The job uses rank 0's secret. */
};
_Static_assert(sizeof(struct card) == sizeof(struct weir_card), "the two are copied whole");

struct weir_join {
    struct weir_settings settings;
    struct weir_job job;
    struct weir_world world;
    struct weir_roster roster;
    struct card card;
};

static void release(void *owner)
{
    struct weir_join *join = owner;
    if (join->world.release)
        join->world.release(join->world.owner);
    weir_job_leave(&join->job);
    free(join);
}

static enum weir_status begin(struct weir_join *join, const struct weir_settings *given,
                              struct weir_error *error)
{
    enum weir_status status = WEIR_OK;
    if (given) {
        join->settings = *given;
    } else {
        weir_settings_init(&join->settings);
        status = weir_settings_read_environment(&join->settings, error);
    }
    if (status == WEIR_OK)
        status = weir_settings_resolve(&join->settings, join->job.ranks, error);
    if (status == WEIR_OK)
        status =
            weir_world_begin(&join->settings, &join->job, &join->world, &join->card.address, error);
    return status;
}

enum weir_status weir_join_finish(struct weir_join *join, struct weir_context **context,
                                  struct weir_error *error)
{
    enum weir_status status =
        join && context ? weir_world_finish(&join->world, &join->job, error)
                        : WEIR_FAIL(error, WEIR_ERR_INVALID,
                                    "finishing needs a join, and a place for the context");
    if (context)
        *context = NULL;
    if (status != WEIR_OK) {
        weir_join_cancel(join);
        return status;
    }
    struct weir_world world = join->world;
    world.release = release;
    world.owner = join;
    return weir_context_create(&join->settings, &world, context, error);
}

void weir_join_cancel(struct weir_join *join)
{
    if (join)
        release(join);
}

enum weir_status weir_context_open(const struct weir_settings *settings,
                                   struct weir_context **context, struct weir_error *error)
{
    if (!context)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "there is nowhere to put the context");
    *context = NULL;
    struct weir_join *join = calloc(1, sizeof *join);
    if (!join)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    enum weir_status status = weir_job_join(&join->job, error);
    if (status == WEIR_OK && (status = begin(join, settings, error)) == WEIR_OK)
        return weir_join_finish(join, context, error);
    release(join);
    return status;
}

static bool read_card(const struct weir_job *job, uint32_t rank, struct card *card)
{
    const struct weir_join *join = job->board_state;
    struct weir_card theirs;
    *card = join->card;
    if (rank == job->rank)
        return true;
    if (!join->roster.find(join->roster.user, (int)rank, &theirs))
        return false;
    memcpy(card, &theirs, sizeof *card);
    card->address.text[WEIR_NOTICE_BYTES - 1] = card->secret.text[WEIR_NOTICE_BYTES - 1] = '\0';
    return true;
}

static enum weir_status meet(const struct weir_job *job,
                             WEIR_UNUSED const struct weir_notice *address,
                             struct weir_notice *secret, struct weir_error *error)
{
    struct card card;
    if (!read_card(job, 0, &card))
        return WEIR_FAIL(error, WEIR_ERR_UNREACHABLE, "rank 0 has not joined the job");
    *secret = card.secret;
    return WEIR_OK;
}

static bool find(const struct weir_job *job, uint32_t rank, struct weir_notice *address)
{
    struct card card;
    if (!read_card(job, rank, &card))
        return false;
    *address = card.address;
    return true;
}

/* Only a launcher enters fences, and here the runtime is the launcher. */
static const struct weir_notice_board runtime_board = {meet, find};

static bool makes_sense(const struct weir_roster *roster)
{
    return roster && roster->size >= sizeof *roster && roster->find && roster->rank >= 0 &&
           roster->rank < roster->ranks && roster->ranks <= WEIR_MAX_RANKS &&
           roster->ranks_elsewhere >= 0 && roster->ranks_elsewhere < roster->ranks;
}

enum weir_status weir_join_begin(const struct weir_settings *settings,
                                 const struct weir_roster *roster, struct weir_join **join,
                                 struct weir_card *card, struct weir_error *error)
{
    if (!join || !card)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "there is nowhere to put the join or its card");
    *join = NULL;
    if (!makes_sense(roster))
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "a roster needs a rank among its ranks, and a way to find cards");
    for (size_t at = sizeof *roster; at < roster->size; at++)
        if (((const char *)roster)[at])
            return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED, "the roster needs a newer Weir");
    struct weir_join *made = calloc(1, sizeof *made);
    if (!made)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    made->roster = *roster;
    made->job =
        (struct weir_job){roster->rank,
                          roster->ranks,
                          .board = &runtime_board,
                          .board_state = made,
                          .ranks_elsewhere = roster->ranks_elsewhere,
                          .grace_ns = roster->ranks_elsewhere ? GRACE_BETWEEN_HOSTS_NS : GRACE_NS};
    enum weir_status status = weir_secret_invent(&made->card.secret, error);
    if (status != WEIR_OK || (status = begin(made, settings, error)) != WEIR_OK) {
        release(made);
        return status;
    }
    memcpy(card, &made->card, sizeof *card);
    *join = made;
    return WEIR_OK;
}
