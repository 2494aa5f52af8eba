/* Telling a job that has stopped from one that is slow. The trace is the measure, so this works on
 * any device: polls that find nothing, retries and refused posts may go on for ever, and are not
 * progress. The doctor has the last word. */
#include "base/units.h"
#include "doctor/doctor.h"
#include "exec/family.h"
#include "exec/job.h"
#include "trace/verbs.h"

/* Of a conductor, before the job can be said to have had its chance. */
#define FEWEST_ROUNDS 100

static bool is_progress(const struct weir_record *record)
{
    switch (record->kind) {
    case WEIR_KIND_MISHAP:
    case WEIR_KIND_NOTIFY:
    case WEIR_KIND_REFUSAL:
    case WEIR_KIND_FAULT:
    case WEIR_KIND_NOTE:
    case WEIR_KIND_PARK:
    case WEIR_KIND_WAKE:
    case WEIR_KIND_WITHHOLD:
        return false;
    default:
        return true;
    }
}

/* Grows whenever the job does something. */
static uint64_t measure(const struct weir_trace *trace)
{
    uint32_t ranks = weir_trace_info(trace)->ranks;
    uint64_t *latest = g_new0(uint64_t, ranks);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));)
        if (is_progress(&moment->record))
            latest[moment->record.rank] = moment->record.seq;
    weir_cursor_free(cursor);
    uint64_t sum = 0;
    for (uint32_t rank = 0; rank < ranks; rank++)
        sum += latest[rank];
    g_free(latest);
    return sum;
}

static struct weir_trace *open_trace(const struct weir_exec_job *job)
{
    struct weir_trace *trace = NULL;
    const char *path = job->outcome->trace_path;
    return path && weir_trace_open(path, &trace, NULL) == WEIR_OK ? trace : NULL;
}

/* Other invocations' processes count too: the peer may be in a debugger in another terminal. */
static void list_processes(struct weir_exec_job *job, const struct weir_trace *trace)
{
    g_clear_pointer(&job->processes, g_array_unref);
    job->processes = weir_family_list(job->premises.janitor);
    for (uint32_t rank = 0; trace && rank < weir_trace_info(trace)->ranks; rank++) {
        const struct weir_traced_process *process = weir_trace_process(trace, rank);
        pid_t pid = process ? (pid_t)process->pid : 0;
        if (pid && weir_trace_info(trace)->rank[rank].alive &&
            g_str_equal(process->host, g_get_host_name()) && !weir_family_has(job->processes, pid))
            g_array_append_val(job->processes, pid);
    }
}

static gsize cpu_ms(pid_t pid)
{
    return weir_process_cpu_ns(pid) / WEIR_MS;
}

static void note_motion(struct weir_exec_job *job, uint64_t now)
{
    job->moved_ns = now;
    job->rounds_when_moved = job->conductor ? weir_conductor_rounds(job->conductor) : 0;
    g_hash_table_remove_all(job->cpu_when_moved);
    for (guint i = 0; i < job->processes->len; i++) {
        pid_t pid = g_array_index(job->processes, pid_t, i);
        g_hash_table_insert(job->cpu_when_moved, GINT_TO_POINTER(pid),
                            GSIZE_TO_POINTER(cpu_ms(pid)));
    }
}

static bool anyone_is(const struct weir_exec_job *job, enum weir_doing doing, gsize cpu_below_ms)
{
    for (guint i = 0; i < job->processes->len; i++) {
        pid_t pid = g_array_index(job->processes, pid_t, i);
        gsize before =
            GPOINTER_TO_SIZE(g_hash_table_lookup(job->cpu_when_moved, GINT_TO_POINTER(pid)));
        if (weir_process_doing(pid) == doing && cpu_ms(pid) - before < cpu_below_ms)
            return true;
    }
    return false;
}

uint64_t weir_stall_look(struct weir_exec_job *job, uint64_t patience_ns)
{
    uint64_t now = weir_host_now_ns(), interval = CLAMP(patience_ns / 4, WEIR_MS, WEIR_SECOND);
    if (now < job->next_look_ns)
        return 0;
    /* A look that comes very late means that we were suspended, and the job with us. */
    bool overslept = now - job->next_look_ns > MAX(patience_ns, WEIR_SECOND);
    struct weir_trace *trace = open_trace(job);
    uint64_t progress = trace ? measure(trace) : 0;
    list_processes(job, trace);
    if (trace)
        weir_trace_close(trace);
    if (progress != job->progress || overslept || anyone_is(job, WEIR_DOING_STOP, G_MAXSIZE))
        note_motion(job, weir_host_now_ns());
    job->progress = progress;
    /* A long trace is slow to read, and gets at most a tenth of a processor. */
    uint64_t after = weir_host_now_ns();
    job->next_look_ns = after + MAX(interval, MIN(9 * (after - now), 4 * patience_ns));
    bool starved = anyone_is(job, WEIR_DOING_WORK, MIN(patience_ns / 10, WEIR_SECOND) / WEIR_MS);
    starved |= job->conductor &&
               weir_conductor_rounds(job->conductor) - job->rounds_when_moved < FEWEST_ROUNDS;
    return starved ? 0 : now - MIN(job->moved_ns, now);
}

void weir_job_mark_alive(const struct weir_exec_job *job)
{
    if (job->outcome->trace_path)
        weir_trace_folder_mark_alive(job->outcome->trace_path);
}

struct weir_verdict *weir_job_examine(struct weir_exec_job *job)
{
    struct weir_trace *trace = open_trace(job);
    if (!trace)
        return NULL;
    const struct weir_trace_info *info = weir_trace_info(trace);
    job->anyone_alive = false;
    job->speaks = true;
    for (uint32_t rank = 0; rank < info->ranks; rank++) {
        const struct weir_traced_process *process = weir_trace_process(trace, rank);
        job->outcome->opened |= !info->verbs || (process && *process->device);
        job->anyone_alive |= info->rank[rank].alive;
        job->speaks &= !job->launched || rank >= job->launcher.rank || !info->rank[rank].alive;
    }
    struct weir_verdict *verdict = weir_doctor_examine(trace);
    weir_trace_close(trace);
    return verdict;
}

/* To the doctor, a server without a client is running. But nobody can come to a private fabric from
 * outside, so there the wait is only given longer. */
static bool waits_in_vain(const struct weir_exec_job *job, uint64_t still_ns)
{
    const struct weir_exec_plan *plan = job->plan;
    return plan->device == WEIR_EXEC_SIMULATED && !job->fabric && !plan->records_itself &&
           still_ns >= plan->stall_ns + MAX(plan->stall_ns, 5 * WEIR_SECOND);
}

struct weir_verdict *weir_stall_diagnose(struct weir_exec_job *job, uint64_t still_ns)
{
    struct weir_verdict *verdict = weir_shared_verdict(job);
    if (verdict)
        return verdict;
    /* Virtual time stops with the job, so the trace alone does not show that it has stood still. */
    if (job->conductor)
        weir_job_mark_alive(job);
    verdict = weir_job_examine(job);
    if (!verdict)
        return NULL;
    if (verdict->kind == WEIR_VERDICT_RUNNING && waits_in_vain(job, still_ns))
        verdict->kind = WEIR_VERDICT_STALLED;
    /* A script that is between two verbs programs has not stalled. */
    if (!job->anyone_alive || verdict->kind == WEIR_VERDICT_RUNNING ||
        verdict->kind == WEIR_VERDICT_OK || (job->plan->is_stall && !job->plan->is_stall(verdict)))
        g_clear_pointer(&verdict, weir_verdict_free);
    return verdict;
}
