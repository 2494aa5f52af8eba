/* A real world, put together in the order that each part needs the last: the channel meets the job
 * and learns its id, the trace is named by that id, and the device records into the trace. */
#include "backends/open.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "backends/clock.h"
#include "backends/ofi/ofi.h"
#include "backends/pin_cache.h"
#include "backends/tcp/tcp.h"
#include "backends/trace_place.h"
#include "backends/verbs/verbs.h"
#include "core/core.h"

struct real_world {
    struct weir_settings settings;
    struct weir_error why_not_verbs; /* Set if nic=auto fell back to libfabric. */
    union weir_socket_address host;
    struct weir_clock clock;
    struct weir_oob *oob;
    struct weir_trace_place trace;
    struct weir_nic *nic;
};

/* The goodbye comes last, so that whoever hears it finds this rank's trace complete. */
static void release(void *owner)
{
    struct real_world *real = owner;
    if (real->nic)
        real->nic->ops->close(real->nic);
    weir_trace_place_close(&real->trace);
    if (real->oob)
        real->oob->ops->close(real->oob);
    free(real);
}

static enum weir_status choose_back_end(struct real_world *real, struct weir_error *error)
{
    struct weir_settings *settings = &real->settings;
    if (settings->nic == WEIR_NIC_SIM)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "nic=sim keeps every rank in one process, so it needs a launcher: `weir "
                         "run` for a scenario, or the launch library for a C program");
    if (settings->nic == WEIR_NIC_OFI)
        return weir_ofi_check(settings, error);
    struct weir_error reason;
    enum weir_status status = weir_verbs_check(settings, &reason);
    bool falls_back = status == WEIR_ERR_NO_DEVICE && settings->nic == WEIR_NIC_AUTO &&
                      !*settings->device && !settings->port;
    settings->nic = falls_back ? WEIR_NIC_OFI : WEIR_NIC_VERBS;
    if (!falls_back)
        return status == WEIR_OK ? WEIR_OK : WEIR_FAIL(error, status, "%s", reason.message);
    real->why_not_verbs = reason;
    /* If libfabric is absent too, open_ofi() reports the missing device instead. */
    return weir_ofi_check(settings, error) == WEIR_ERR_INVALID ? WEIR_ERR_INVALID : WEIR_OK;
}

/* This comes before the trace is opened, so that a run which cannot start replaces no trace. */
static enum weir_status choose(struct real_world *real, const struct weir_job *job,
                               struct weir_error *error)
{
    enum weir_status status = choose_back_end(real, error);
    if (status != WEIR_OK)
        return status;
    return weir_host_find(real->settings.interface, job->ranks_elsewhere > 0, &real->host, error);
}

enum weir_status weir_world_check(const struct weir_settings *settings, const struct weir_job *job,
                                  struct weir_error *error)
{
    return choose(&(struct real_world){.settings = *settings}, job, error);
}

static enum weir_status open_ofi(struct real_world *real, struct weir_error *error)
{
    struct weir_recorder *recorder = &real->trace.recorder;
    const struct weir_error *why = &real->why_not_verbs;
    enum weir_status status =
        weir_ofi_open(&real->settings, recorder, &real->host.any, &real->nic, error);
    if (why->status == WEIR_OK)
        return status;
    if (status != WEIR_OK && status != WEIR_ERR_INVALID)
        return WEIR_FAIL(error, why->status, "%s", why->message);
    weir_note(recorder, "falling back to libfabric: %s", why->message);
    return status;
}

static enum weir_status open_nic(struct real_world *real, struct weir_error *error)
{
    struct weir_recorder *recorder = &real->trace.recorder;
    bool verbs = real->settings.nic == WEIR_NIC_VERBS;
    enum weir_status status = verbs ? weir_verbs_open(&real->settings, recorder, &real->nic, error)
                                    : open_ofi(real, error);
    if (status != WEIR_OK)
        return status;
    return weir_pin_cache_wrap(&real->settings, recorder,
                               verbs ? WEIR_PINS_PAGES : WEIR_PINS_NOTHING, &real->nic, error);
}

/* Launchers that use PMIx often bind each rank to a processor of its own, which is no crowd. */
static bool is_crowded(const struct weir_job *job)
{
    cpu_set_t allowed;
    long processors = !job->board && sched_getaffinity(0, sizeof allowed, &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : sysconf(_SC_NPROCESSORS_ONLN);
    return job->ranks - job->ranks_elsewhere > processors;
}

static enum weir_status open_trace(struct real_world *real, const struct weir_job *job,
                                   uint64_t job_id, struct weir_error *error)
{
    const char *nic = weir_words_name(weir_setting_find("nic", NULL)->choices, real->settings.nic);
    char *about = NULL;
    if (asprintf(&about, "nic=%s\n" WEIR_ABOUT_CLOCK "%" PRIu64 "\n%s", nic,
                 real->clock.now(&real->clock), job->about ? job->about : "") < 0)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    struct weir_writer_plan plan = {
        .settings = &real->settings,
        .machines = weir_machines,
        .job = job_id,
        .ranks = job->ranks,
        .first_rank = job->rank,
        .rank_count = 1,
        .scenario = job->scenario,
        .about = about,
    };
    real->trace.ranks_here = job->ranks - job->ranks_elsewhere;
    enum weir_status status = weir_trace_place_open(&real->trace, &plan, error);
    real->trace.recorder.now = real->clock.now(&real->clock);
    free(about);
    return status;
}

enum weir_status weir_world_begin(const struct weir_settings *settings, const struct weir_job *job,
                                  struct weir_world *world, struct weir_notice *address,
                                  struct weir_error *error)
{
    struct real_world *real = calloc(1, sizeof *real);
    if (!real)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    real->settings = *settings;
    real->clock = weir_real_clock(is_crowded(job));
    enum weir_status status = choose(real, job, error);
    if (status == WEIR_OK)
        status = weir_tcp_listen(job, &real->host, &real->oob, address, error);
    if (status != WEIR_OK) {
        release(real);
        return status;
    }
    *world =
        (struct weir_world){NULL, real->oob, &real->clock, &real->trace.recorder, release, real};
    return WEIR_OK;
}

enum weir_status weir_world_finish(struct weir_world *world, const struct weir_job *job,
                                   struct weir_error *error)
{
    struct real_world *real = world->owner;
    uint64_t job_id = 0;
    enum weir_status status = weir_tcp_meet(real->oob, &job_id, error);
    if (status == WEIR_OK)
        status = open_trace(real, job, job_id, error);
    if (status == WEIR_OK)
        status = open_nic(real, error);
    world->nic = real->nic;
    if (status != WEIR_OK) {
        release(real);
        *world = (struct weir_world){0};
    }
    return status;
}

enum weir_status weir_world_open(const struct weir_settings *settings, const struct weir_job *job,
                                 struct weir_world *world, struct weir_error *error)
{
    enum weir_status status =
        weir_world_begin(settings, job, world, &(struct weir_notice){0}, error);
    return status == WEIR_OK ? weir_world_finish(world, job, error) : status;
}
