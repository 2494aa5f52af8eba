/* Checks a plan, picks the way to run it, and sums up. Nothing on disk changes until the plan has
 * passed every check. */
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "backends/open.h"
#include "base/units.h"
#include "doctor/doctor.h"
#include "launch/crew.h"

void weir_launch_plan_init(struct weir_launch_plan *plan)
{
    *plan = (struct weir_launch_plan){.seed = 1, .stall_ns = 2 * WEIR_SECOND, .notes = stderr};
    weir_settings_init(&plan->settings);
    plan->settings.trace = WEIR_TRACE_FULL;
}

void weir_launch_plan_clear(struct weir_launch_plan *plan)
{
    g_clear_pointer(&plan->faults, weir_faults_free);
    g_clear_pointer(&plan->schedule, weir_schedule_free);
}

enum weir_status weir_launch_plan_add_fault(struct weir_launch_plan *plan, const char *text,
                                            size_t *offset, struct weir_error *error)
{
    if (!plan->faults && !(plan->faults = weir_faults_new()))
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    return weir_faults_add(plan->faults, text, offset, error);
}

void weir_crew_say(void *user, bool warning, const char *text)
{
    struct weir_crew *crew = user;
    bool worth_saying = warning || crew->settings.nic != WEIR_NIC_SIM;
    if (crew->plan->notes && worth_saying && g_hash_table_add(crew->said, g_strdup(text)))
        fprintf(crew->plan->notes, "%s: %s%s\n", g_get_prgname(), warning ? "warning: " : "", text);
}

uint64_t weir_crew_now_ns(void)
{
    return (uint64_t)g_get_monotonic_time() * WEIR_US;
}

static struct weir_verdict *unknown(const char *summary)
{
    struct weir_verdict *verdict = weir_verdict_new(WEIR_VERDICT_UNKNOWN, WEIR_CAUSE_NONE);
    g_string_assign(verdict->summary, summary);
    return verdict;
}

struct weir_verdict *weir_crew_ask_doctor(const struct weir_crew *crew)
{
    struct weir_trace *trace = NULL;
    struct weir_error error;
    if (!crew->outcome->trace_path)
        return NULL;
    if (weir_trace_open(crew->outcome->trace_path, &trace, &error) != WEIR_OK)
        return unknown(error.message);
    struct weir_verdict *verdict = weir_doctor_examine(trace);
    weir_trace_close(trace);
    return verdict;
}

/* With no trace, the reports can show that all went well, but never why it did not. */
static struct weir_verdict *judge_from_reports(const struct weir_crew *crew)
{
    struct weir_verdict *verdict = unknown("");
    const struct weir_error *failure = NULL;
    for (uint32_t rank = 0; rank < crew->plan->ranks; rank++) {
        const struct weir_report *report = &crew->reports[rank];
        if (!failure && report->failure.status != WEIR_OK)
            failure = &report->failure;
        if (report->stage != WEIR_STAGE_LEFT || report->failure.status != WEIR_OK)
            g_array_append_val(verdict->ranks, rank);
    }
    if (verdict->ranks->len == 0) {
        verdict->kind = WEIR_VERDICT_OK;
        g_string_assign(verdict->summary, "Every rank finished, and none reported a failure.");
    } else {
        g_string_printf(verdict->summary, "%s%s. With trace=off there is no more to say.",
                        failure ? "A failure was reported by " : "Not every rank finished",
                        failure ? failure->message : "");
    }
    return verdict;
}

/* Then the machine is not to blame. */
static bool pinning_was_sabotaged(const struct weir_faults *faults)
{
    for (size_t i = 0; faults && i < weir_faults_count(faults); i++)
        if (weir_faults_kind(faults, i) == WEIR_FAULT_REGISTRATION_ERROR &&
            weir_faults_fired(faults, i))
            return true;
    return false;
}

static void add_up(const struct weir_crew *crew, bool sees_all)
{
    struct weir_outcome *outcome = crew->outcome;
    uint64_t first = WEIR_NEVER, last = 0;
    for (uint32_t rank = 0; rank < crew->plan->ranks; rank++) {
        const struct weir_report *report = &crew->reports[rank];
        outcome->totals.messages += sees_all ? report->totals.messages : 0;
        outcome->totals.bytes += sees_all ? report->totals.bytes : 0;
        first = report->worked_until ? MIN(first, report->started_at) : first;
        last = MAX(last, report->worked_until);
        if (outcome->limit.status == WEIR_OK && !pinning_was_sabotaged(crew->plan->faults))
            outcome->limit = report->limit;
    }
    outcome->time_ns = last - MIN(first, last);
}

static void conclude(const struct weir_crew *crew)
{
    struct weir_outcome *outcome = crew->outcome;
    const struct weir_faults *faults = crew->plan->faults;
    outcome->counted = crew->plan->turn != NULL;
    for (size_t i = 0; i < weir_faults_count(faults); i++)
        if (weir_faults_fired(faults, i) == 0)
            g_ptr_array_add(outcome->unfired, g_strdup(weir_faults_text(faults, i)));
    if (!outcome->verdict && !outcome->signal)
        outcome->verdict =
            outcome->trace_path ? weir_crew_ask_doctor(crew) : judge_from_reports(crew);
}

static enum weir_status check(struct weir_crew *crew, const struct weir_job *job,
                              struct weir_error *error)
{
    struct weir_settings *settings = &crew->settings;
    uint32_t ranks = crew->plan->ranks;
    bool joined = job->ranks > 1;
    if (crew->plan->schedule && weir_crew_check_board(crew->plan, error) != WEIR_OK)
        return WEIR_ERR_INVALID;
    if (settings->nic == WEIR_NIC_AUTO && (!joined || crew->plan->schedule))
        settings->nic = WEIR_NIC_SIM;
    if (joined && job->ranks != ranks)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "this needs %u ranks, but %u were started", ranks,
                         job->ranks);
    if (joined && settings->nic == WEIR_NIC_SIM)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "the simulator runs every rank in one process; under mpirun or srun, "
                         "use --nic verbs or --nic ofi");
    if (!joined && settings->nic != WEIR_NIC_SIM && ranks > WEIR_MOST_LOCAL_RANKS)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "%u ranks would each be a process here, and the limit is %d; use the "
                         "simulator, mpirun or srun",
                         ranks, WEIR_MOST_LOCAL_RANKS);
    if (!settings->trace_dir[0])
        weir_settings_set(settings, "trace_dir", "run.trace", NULL);
    enum weir_status status = weir_settings_resolve(settings, ranks, error);
    if (status == WEIR_OK)
        status = weir_faults_check(crew->plan->faults, joined ? WEIR_NIC_VERBS : settings->nic,
                                   ranks, error);
    if (status == WEIR_OK && settings->nic != WEIR_NIC_SIM)
        status = weir_world_check(settings, job, error);
    return status;
}

/* What the trace cannot show by itself, but a rerun needs. A real back end names itself. */
static char *describe(const struct weir_crew *crew)
{
    GString *about = g_string_new(crew->settings.nic == WEIR_NIC_SIM ? "nic=sim\n" : "");
    g_string_append_printf(about, "seed=%" PRIu64 "\n", crew->plan->seed);
    for (size_t i = 0; i < weir_faults_count(crew->plan->faults); i++)
        g_string_append_printf(about, "fault=%s\n", weir_faults_text(crew->plan->faults, i));
    return g_string_free(about, FALSE);
}

/* Ranks that are processes need their reports and the faults' counts in shared memory. Mapping that
 * would be a tenth of a short simulation, so it is done only here. */
static enum weir_status fork_sharing(struct weir_crew *crew, struct weir_error *error)
{
    const struct weir_launch_plan *own_plan = crew->plan;
    struct weir_report *own_reports = crew->reports;
    struct weir_launch_plan plan = *own_plan;
    size_t bytes = plan.ranks * sizeof *own_reports;
    void *reports = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (reports == MAP_FAILED)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    if (plan.faults && !(plan.faults = weir_faults_share(plan.faults))) {
        munmap(reports, bytes);
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    }
    crew->plan = &plan;
    crew->reports = reports;
    enum weir_status status = weir_crew_fork(crew, error);
    crew->plan = own_plan;
    crew->reports = memcpy(own_reports, reports, bytes);
    munmap(reports, bytes);
    if (plan.faults)
        weir_faults_take_back(own_plan->faults, plan.faults);
    return status;
}

static enum weir_status run(struct weir_crew *crew, struct weir_job *job, struct weir_error *error)
{
    enum weir_status status = check(crew, job, error);
    if (status == WEIR_OK && crew->settings.trace != WEIR_TRACE_OFF) {
        crew->outcome->trace_path = g_strdup(crew->settings.trace_dir);
        if (job->rank == 0)
            status = weir_trace_folder_prepare(crew->settings.trace_dir, error);
    }
    if (status != WEIR_OK)
        return status;
    crew->about = describe(crew);
    weir_settings_on_note(&crew->settings, weir_crew_say, crew);
    if (crew->plan->faults)
        weir_faults_reset(crew->plan->faults);
    bool joined = job->ranks > 1;
    status = joined                               ? weir_crew_join(crew, job, error)
             : crew->settings.nic == WEIR_NIC_SIM ? weir_crew_simulate(crew, error)
                                                  : fork_sharing(crew, error);
    add_up(crew, !joined);
    if (status == WEIR_OK && !joined)
        conclude(crew);
    return status;
}

enum weir_status weir_launch_run(const struct weir_launch_plan *plan, struct weir_outcome *outcome,
                                 struct weir_error *error)
{
    struct weir_report *reports =
        g_aligned_alloc0(plan->ranks, sizeof *reports, _Alignof(struct weir_report));
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    *outcome = (struct weir_outcome){.expected = plan->expect,
                                     .seed = plan->seed,
                                     .unfired = g_ptr_array_new_with_free_func(g_free)};
    struct weir_crew crew = {plan, plan->settings, NULL, outcome, reports, said};
    struct weir_job job;
    enum weir_status status = weir_job_join(&job, error);
    if (status == WEIR_OK) {
        status = run(&crew, &job, error);
        weir_job_leave(&job);
    }
    if (status != WEIR_OK)
        weir_outcome_clear(outcome);
    g_free(crew.about);
    g_aligned_free(reports);
    return status;
}
