/* A rank's life: work, linger, drain, leave.
 *
 * A rank that has finished may not simply go. A peer may yet connect to it, read its memory or need
 * its credits back, so it keeps making progress until every rank has finished. It has said that it
 * is finished, though, so the doctor knows that it will never send or receive again. */
#include <string.h>

#include "backends/open.h"
#include "base/units.h"
#include "core/core.h"
#include "launch/crew.h"

/* The others' finishing wakes no sleeper, so a process that lingers looks this often. */
#define LOOK_NS (5 * WEIR_MS)
#define LONGEST_SLEEP_NS (100 * WEIR_MS)

static bool blames_machine(enum weir_status status)
{
    return status == WEIR_ERR_LOCKED_MEMORY || status == WEIR_ERR_NO_MEMORY ||
           status == WEIR_ERR_NO_DEVICE || status == WEIR_ERR_UNSUPPORTED;
}

static void keep_first(struct weir_error *kept, const struct weir_record *record, const char *text)
{
    enum weir_status status = record->failure.status;
    if (kept->status == WEIR_OK)
        weir_error_set(kept, status, "rank %u: %.*s", record->rank,
                       record->extra ? (int)record->extra : INT_MAX,
                       record->extra ? text : weir_status_message(status));
}

static inline void pass_on(const struct weir_crew *crew, const struct weir_record *record,
                           const void *extra)
{
    if (crew->plan->tap)
        crew->plan->tap(crew->plan->tap_user, record, extra);
}

WEIR_SELDOM static void observe_trouble(struct weir_crew *crew, const struct weir_record *record,
                                        const void *extra)
{
    struct weir_report *report = &crew->reports[record->rank];
    if (record->kind == WEIR_KIND_FAILURE)
        keep_first(&report->failure, record, extra);
    if (record->kind == WEIR_KIND_FAILURE && blames_machine(record->failure.status))
        keep_first(&report->limit, record, extra);
    if (record->kind == WEIR_KIND_IMBALANCE && report->failure.status == WEIR_OK)
        weir_error_set(&report->failure, WEIR_ERR_PROTOCOL, "rank %u: a ledger does not sum",
                       record->rank);
    pass_on(crew, record, extra);
}

void weir_crew_observe(void *user, const struct weir_record *record, const void *extra)
{
    struct weir_crew *crew = user;
    struct weir_report *report = &crew->reports[record->rank];
    atomic_store_explicit(&report->records, record->seq, memory_order_relaxed);
    if (report->stage == WEIR_STAGE_WORKING)
        report->worked_until = record->t;
    if (record->kind == WEIR_KIND_PROGRAM)
        atomic_store_explicit(&report->activity, record->program.activity, memory_order_relaxed);
    if (record->kind == WEIR_KIND_FAILURE || record->kind == WEIR_KIND_IMBALANCE)
        observe_trouble(crew, record, extra);
    else
        pass_on(crew, record, extra);
}

bool weir_crew_reports_finished(struct weir_crew *crew)
{
    for (uint32_t rank = 0; rank < crew->plan->ranks; rank++)
        if (crew->reports[rank].stage < WEIR_STAGE_LINGERING)
            return false;
    return true;
}

static void begin(struct weir_report *report, struct weir_context *context)
{
    report->started_at = report->worked_until = weir_context_time_ns(context);
    report->stage = WEIR_STAGE_WORKING;
}

static void finish(struct weir_report *report, struct weir_context *context)
{
    weir_context_announce(context, WEIR_FINISHED, 0, NULL);
    report->worked_until = weir_context_time_ns(context);
    report->stage = WEIR_STAGE_LINGERING;
}

void weir_rank_work(struct weir_crew *crew, struct weir_context *context)
{
    struct weir_report *report = &crew->reports[weir_context_rank(context)];
    begin(report, context);
    crew->plan->rank_main(context, crew->plan->user);
    finish(report, context);
}

struct weir_turn weir_rank_turn(struct weir_context *context, void *user)
{
    struct weir_crew *crew = user;
    struct weir_report *report = &crew->reports[weir_context_rank(context)];
    if (report->stage == WEIR_STAGE_STARTING)
        begin(report, context);
    if (crew->plan->turn && report->stage < WEIR_STAGE_DRAINING) {
        struct weir_turn turn = crew->plan->turn(context, &report->totals, crew->plan->user);
        if (turn.until && turn.until != WEIR_NEVER)
            atomic_store_explicit(&report->due_at, turn.until, memory_order_relaxed);
        if (turn.wants != WEIR_TURN_EXIT)
            return turn;
        if (report->stage == WEIR_STAGE_WORKING)
            finish(report, context);
    }
    if (report->stage == WEIR_STAGE_LINGERING &&
        (crew->all_finished(crew) || weir_flawed(&crew->settings, WEIR_FLAW_CLOSE_WITHOUT_DRAIN)))
        report->stage = WEIR_STAGE_DRAINING;
    if (report->stage == WEIR_STAGE_DRAINING && weir_context_drain(context) != WEIR_AGAIN) {
        report->stage = WEIR_STAGE_LEFT;
        return (struct weir_turn){WEIR_TURN_EXIT};
    }
    bool moved = weir_context_progress(context) == WEIR_OK;
    return (struct weir_turn){moved ? WEIR_TURN_AGAIN : WEIR_TURN_WAIT, WEIR_NEVER};
}

/* The context of a hung rank. Closing it would add to the trace, which should end as the doctor saw
 * it, so it is kept until the process exits. */
static struct weir_context *volatile abandoned;

/* Does in real time what the fabric does in virtual time. False if the job was given up. */
static bool take_turns(struct weir_crew *crew, struct weir_context *context)
{
    const struct weir_report *report = &crew->reports[weir_context_rank(context)];
    for (struct weir_turn turn; (turn = weir_rank_turn(context, crew)).wants != WEIR_TURN_EXIT;) {
        if (turn.wants == WEIR_TURN_AGAIN || turn.until == 0)
            continue;
        if (crew->is_given_up && crew->is_given_up(crew))
            return false;
        uint64_t now = weir_context_time_ns(context);
        uint64_t most = report->stage == WEIR_STAGE_LINGERING ? LOOK_NS : LONGEST_SLEEP_NS;
        uint64_t sleep_ns = MIN(turn.until - MIN(now, turn.until), most);
        if (turn.wants == WEIR_TURN_WAIT)
            weir_context_wait(context, sleep_ns);
        else
            g_usleep(sleep_ns / WEIR_US);
    }
    return true;
}

enum weir_status weir_rank_live(struct weir_crew *crew, struct weir_job *job,
                                struct weir_error *error)
{
    struct weir_world world;
    struct weir_context *context = NULL;
    struct weir_random_chooser chooser;
    job->scenario = crew->plan->scenario;
    job->about = crew->about;
    enum weir_status status = weir_world_open(&crew->settings, job, &world, error);
    if (status != WEIR_OK)
        return status;
    world.recorder->tap = weir_crew_observe;
    world.recorder->tap_user = crew;
    weir_faults_wrap(crew->plan->faults,
                     weir_calm_chooser_init(&chooser, crew->plan->seed * job->ranks + job->rank),
                     &world);
    status = weir_context_create(&crew->settings, &world, &context, error);
    if (status != WEIR_OK)
        return status;
    if (crew->plan->rank_main)
        weir_rank_work(crew, context);
    if (take_turns(crew, context))
        weir_context_free(context);
    else
        abandoned = context;
    return WEIR_OK;
}
