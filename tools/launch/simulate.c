/* A job on the simulator: every rank in this process, and one trace file. */
#include "core/core.h"
#include "launch/crew.h"

struct simulation {
    struct weir_fabric *fabric;
    uint32_t finished; /* The ranks below this are known to have finished or died. */
    bool released;     /* The lingering ranks have been told that they may go. */
};

static bool all_finished(struct weir_crew *crew)
{
    struct simulation *simulation = crew->owner;
    for (; simulation->finished < crew->plan->ranks; simulation->finished++) {
        struct weir_report *report = &crew->reports[simulation->finished];
        if (!weir_fabric_context(simulation->fabric, simulation->finished))
            report->stage = WEIR_STAGE_DEAD;
        else if (report->stage < WEIR_STAGE_LINGERING)
            return false;
    }
    for (uint32_t rank = 0; !simulation->released && rank < crew->plan->ranks; rank++)
        weir_fabric_wake(simulation->fabric, rank);
    return simulation->released = true;
}

static void rank_main(struct weir_context *context, void *crew)
{
    weir_rank_work(crew, context);
    while (weir_rank_turn(context, crew).wants != WEIR_TURN_EXIT)
        continue;
}

static enum weir_status open_writer(const struct weir_crew *crew, struct weir_writer **writer,
                                    struct weir_error *error)
{
    if (crew->settings.trace == WEIR_TRACE_OFF)
        return WEIR_OK;
    struct weir_writer_plan plan = {
        .settings = &crew->settings,
        .machines = weir_machines,
        .directory = crew->settings.trace_dir,
        .job = crew->plan->seed,
        .ranks = crew->plan->ranks,
        .rank_count = crew->plan->ranks,
        .virtual_time = true,
        .scenario = crew->plan->scenario,
        .about = crew->about,
    };
    return weir_writer_open(&plan, writer, error);
}

enum weir_status weir_crew_simulate(struct weir_crew *crew, struct weir_error *error)
{
    const struct weir_launch_plan *job = crew->plan;
    struct simulation simulation = {0};
    struct weir_random_chooser random;
    struct weir_fabric_plan plan = {
        .ranks = job->ranks,
        .settings = &crew->settings,
        .chooser = job->chooser ? job->chooser : weir_random_chooser_init(&random, job->seed),
        .faults = job->faults,
        .tap = weir_crew_observe,
        .tap_user = crew,
        .stall_ns = job->stall_ns,
        .turn = job->turn ? weir_rank_turn : NULL,
        .rank_main = job->turn ? NULL : rank_main,
        .user = crew,
    };
    crew->all_finished = all_finished;
    crew->owner = &simulation;
    enum weir_status status = open_writer(crew, &plan.writer, error);
    if (status == WEIR_OK)
        status = job->schedule ? weir_crew_play(crew, plan.writer, error)
                               : weir_fabric_new(&plan, &simulation.fabric, error);
    if (simulation.fabric) {
        /* If the last rank at work was killed, nobody was awake to notice. */
        if (weir_fabric_run(simulation.fabric) != WEIR_FABRIC_FINISHED && !simulation.released &&
            all_finished(crew))
            weir_fabric_run(simulation.fabric);
        weir_fabric_free(simulation.fabric);
    }
    weir_writer_close(plan.writer);
    crew->owner = NULL;
    return status;
}
