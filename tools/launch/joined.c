/* A job that mpirun or srun started: this process is one rank, and has no parent of ours. Fences
 * stand in for the shared reports, and the trace for the other ranks' totals. */
#include "base/units.h"
#include "launch/lookout.h"
#include "trace/trace.h"

enum {
    LOOK_US = 2000,
    FENCES_AT_FINISH = 2 /* One before the ranks start, and one when they have finished. */
};

struct member {
    struct weir_job *job;
    struct weir_lookout lookout;
};

static enum weir_status pass_fence(struct weir_job *job, struct weir_error *error)
{
    enum weir_status status;
    while ((status = weir_job_fence_test(job, error)) == WEIR_AGAIN)
        g_usleep(LOOK_US);
    return status;
}

static enum weir_status meet(struct weir_job *job, struct weir_error *error)
{
    enum weir_status status = weir_job_fence_enter(job, error);
    return status == WEIR_OK ? pass_fence(job, error) : status;
}

static bool enter_finish(struct weir_job *job)
{
    return job->fences >= FENCES_AT_FINISH || weir_job_fence_enter(job, NULL) == WEIR_OK;
}

/* A fence fails when a rank has died, and then there is nothing more to wait for. Ranks that have
 * given up enter it too, so passing it is not enough. */
static bool all_finished(struct weir_crew *crew)
{
    struct member *member = crew->owner;
    if (!enter_finish(member->job))
        return true;
    return weir_job_fence_test(member->job, NULL) != WEIR_AGAIN &&
           !weir_lookout_has_called(&member->lookout);
}

static bool is_given_up(struct weir_crew *crew)
{
    return weir_lookout_look(&((struct member *)crew->owner)->lookout);
}

static void say_once(void *user, bool warning, const char *text)
{
    struct weir_crew *crew = user;
    if (warning || ((struct member *)crew->owner)->job->rank == 0)
        weir_crew_say(crew, warning, text);
}

static bool is_counted(const struct weir_record *record)
{
    const struct weir_event_record *event = &record->event;
    return record->kind == WEIR_KIND_EVENT && event->status == WEIR_OK &&
           (event->type == WEIR_EVENT_PUT || event->type == WEIR_EVENT_PUT_OVERFLOW) &&
           event->match_bits >> 63 == 0;
}

static void add_up(const struct weir_trace *trace, struct weir_outcome *outcome)
{
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        if (is_counted(&moment->record)) {
            outcome->totals.messages++;
            outcome->totals.bytes += moment->record.event.length;
        }
    }
    weir_cursor_free(cursor);
}

/* Whether every rank's file is here. If they are also complete, counts what the receives got. */
static bool survey(struct weir_crew *crew)
{
    struct weir_trace *trace = NULL;
    if (!crew->outcome->trace_path ||
        weir_trace_open(crew->outcome->trace_path, &trace, NULL) != WEIR_OK)
        return false;
    const struct weir_trace_info *info = weir_trace_info(trace);
    bool present = true, complete = true;
    for (uint32_t rank = 0; rank < info->ranks; rank++) {
        present &= info->rank[rank].present;
        complete &= info->rank[rank].complete;
    }
    if ((crew->outcome->counted = complete && crew->plan->turn))
        add_up(trace, crew->outcome);
    weir_trace_close(trace);
    return present;
}

static void conclude(struct weir_crew *crew)
{
    if (!survey(crew))
        weir_crew_say(crew, false,
                      "no verdict, since rank 0 cannot see every rank's trace file; with them all "
                      "in one folder, 'weir doctor' gives one");
    else if (!crew->outcome->verdict)
        crew->outcome->verdict = weir_crew_ask_doctor(crew);
}

enum weir_status weir_crew_join(struct weir_crew *crew, struct weir_job *job,
                                struct weir_error *error)
{
    struct member member = {job, {crew, job->rank}};
    crew->all_finished = all_finished;
    crew->is_given_up = crew->plan->turn && crew->outcome->trace_path ? is_given_up : NULL;
    crew->owner = &member;
    weir_settings_on_note(&crew->settings, say_once, crew);
    enum weir_status status = meet(job, error); /* Rank 0 has emptied the trace folder by now. */
    if (status == WEIR_OK)
        status = weir_rank_live(crew, job, error);
    crew->owner = NULL;
    if (status != WEIR_OK)
        return status;
    if (enter_finish(job))
        pass_fence(job, NULL);
    meet(job, NULL); /* And now nobody will record any more. */
    if (job->rank == 0) {
        weir_lookout_stand_down(&member.lookout);
        conclude(crew);
    }
    return WEIR_OK;
}
