/* What is set up before the command starts and taken down after it: the fabric, the trace folder,
 * the faults, and the environment that tells the command's processes of them. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/job/job.h"
#include "console/tree.h"
#include "exec/job.h"
#include "fault/rule.h"
#include "trace/trace.h"

static enum weir_status make_trace_folder(struct weir_exec_job *job, struct weir_error *error)
{
    const char *wanted = job->plan->settings.trace_dir;
    char **path = &job->outcome->trace_path;
    if (*wanted) {
        *path = g_strdup(wanted);
        if (job->launched)
            return weir_trace_folder_join(*path, job->launcher.job, error);
        if (job->fabric) /* Others may record there after we have gone. */
            return weir_trace_folder_prepare(*path, error);
        enum weir_status status = weir_trace_folder_set_aside(*path, error);
        job->set_trace_aside = status == WEIR_OK;
        return status;
    }
    *path = g_build_filename(weir_temporary_root(), "weir-trace-XXXXXX", NULL);
    job->temporary_trace = g_mkdtemp(*path) != NULL;
    if (!job->temporary_trace)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot make a folder for the trace in %s: %s",
                         weir_temporary_root(), g_strerror(errno));
    return WEIR_OK;
}

static enum weir_status furnish(struct weir_exec_job *job, struct weir_error *error)
{
    job->premises.hall->roce = job->plan->roce;
    if (job->plan->deterministic)
        weir_conductor_prepare(job->premises.hall, job->plan);
    else
        job->premises.hall->qp_skip = (uint32_t)g_random_int_range(0, INT16_MAX);
    if (!job->outcome->trace_path)
        return WEIR_OK;
    g_autofree char *absolute = realpath(job->outcome->trace_path, NULL);
    g_autofree char *link = weir_premises_path(&job->premises, WEIR_TRACE_LINK);
    g_autofree char *mark = weir_premises_path(&job->premises, WEIR_TEMPORARY_MARK);
    if (!absolute || symlink(absolute, link) != 0 ||
        (job->temporary_trace && symlink(WEIR_TRACE_LINK, mark) != 0))
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot make %s: %s", link, g_strerror(errno));
    return WEIR_OK;
}

/* A fabric has one link layer and one trace, which the first invocation has chosen. */
static enum weir_status fit_in(struct weir_exec_job *job, struct weir_error *error)
{
    const struct weir_exec_plan *plan = job->plan;
    if (plan->roce && !job->premises.hall->roce)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "fabric '%s' is already InfiniBand; give --roce to the first to join it",
                         job->fabric);
    g_autofree char *link = weir_premises_path(&job->premises, WEIR_TRACE_LINK);
    g_autofree char *mark = weir_premises_path(&job->premises, WEIR_TEMPORARY_MARK);
    g_autofree char *theirs = g_file_read_link(link, NULL);
    g_autofree char *ours = realpath(plan->settings.trace_dir, NULL);
    bool named = *plan->settings.trace_dir;
    if (named && (!theirs || g_strcmp0(ours, theirs) != 0))
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "fabric '%s' has one trace, and %s%s; give the same -o to all who join "
                         "it, or only to the first",
                         job->fabric, theirs ? "that is " : "it is off", theirs ? theirs : "");
    job->outcome->trace_path = g_strdup(named ? plan->settings.trace_dir : theirs);
    job->temporary_trace = g_file_test(mark, G_FILE_TEST_IS_SYMLINK);
    return WEIR_OK;
}

static enum weir_status share_faults(struct weir_exec_job *job, struct weir_error *error)
{
    if (!weir_faults_count(job->plan->faults))
        return WEIR_OK;
    job->faults_path =
        g_strdup_printf("%s/faults-%d-%08x", job->premises.folder, getpid(), g_random_int());
    job->faults = weir_shared_map(job->faults_path, &(size_t){sizeof *job->faults});
    if (!job->faults)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot make %s: %s", job->faults_path,
                         g_strerror(errno));
    *job->faults = *job->plan->faults;
    job->faults->seed = job->plan->seed;
    return WEIR_OK;
}

static void set_number(struct weir_exec_job *job, const char *name, uint64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRIu64, number);
    weir_job_set_variable(job, name, text);
}

static void describe(struct weir_exec_job *job)
{
    const struct weir_exec_plan *plan = job->plan;
    g_autoptr(GString) about = g_string_new(NULL);
    if (plan->deterministic || plan->faults)
        g_string_append_printf(about, "seed=%" PRIu64 "\n", plan->seed);
    for (size_t i = 0; i < weir_faults_count(plan->faults); i++)
        g_string_append_printf(about, "fault=%s\n", weir_faults_text(plan->faults, i));
    weir_job_set_variable(job, WEIR_WATCH_ABOUT, about->len ? about->str : NULL);
}

static void tell_processes(struct weir_exec_job *job)
{
    const struct weir_exec_plan *plan = job->plan;
    const char *path = job->outcome->trace_path;
    g_autofree char *folder = path ? realpath(path, NULL) : NULL;
    if (plan->device != WEIR_EXEC_UNTOUCHED) {
        bool simulated = plan->device == WEIR_EXEC_SIMULATED;
        weir_job_set_variable(job, WEIR_FABRIC_VARIABLE, simulated ? job->premises.folder : NULL);
        weir_job_set_variable(job, WEIR_FAULTS_VARIABLE, job->faults_path);
        set_number(job, WEIR_PARTY_VARIABLE, job->premises.party);
        weir_job_set_variable(job, WEIR_WATCH_DIR, plan->records_itself ? NULL : folder);
        weir_job_set_variable(job, WEIR_WATCH_TRACE,
                              plan->settings.trace == WEIR_TRACE_FULL ? "full" : "flight");
        set_number(job, WEIR_WATCH_TAIL, plan->settings.trace_tail);
        set_number(job, WEIR_WATCH_LIMIT, plan->settings.trace_limit);
        set_number(job, WEIR_WATCH_JOB, job->launched ? job->launcher.job : 0);
        describe(job);
    }
    if (plan->records_itself)
        weir_job_set_variable(job, "WEIR_TRACE_DIR", folder);
    if (plan->quiet)
        weir_job_set_variable(job, "WEIR_EXEC_QUIET", "1");
    for (char **variable = plan->variables; variable && *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        weir_job_set_variable(job, parts[0], parts[1]);
    }
}

enum weir_status weir_stage_set(struct weir_exec_job *job, struct weir_error *error)
{
    const struct weir_exec_plan *plan = job->plan;
    bool simulated = plan->device == WEIR_EXEC_SIMULATED;
    job->environment = g_get_environ();
    job->launched = !plan->records_itself && weir_launched_find(&job->launcher);
    /* In `mpirun weir exec -- PROGRAM`, the ranks of one host must find one another. */
    bool together = simulated && job->launched && job->launcher.job && !plan->deterministic;
    job->fabric = plan->fabric || !together ? g_strdup(plan->fabric)
                                            : g_strdup_printf("@job-%" PRIx64, job->launcher.job);
    enum weir_status status =
        simulated ? weir_premises_enter(&job->premises, job->fabric, error) : WEIR_OK;
    bool first = !simulated || job->premises.first;
    if (status == WEIR_OK)
        status = weir_preload_arrange(job, error);
    if (status == WEIR_OK && first && plan->settings.trace != WEIR_TRACE_OFF)
        status = make_trace_folder(job, error);
    if (status == WEIR_OK && simulated)
        status = first ? furnish(job, error) : fit_in(job, error);
    if (status == WEIR_OK && simulated)
        status = share_faults(job, error);
    if (status != WEIR_OK)
        return status;
    if (job->premises.folder)
        weir_premises_open_gate(&job->premises);
    tell_processes(job);
    return WEIR_OK;
}

/* A launcher's ranks count as one job, but a server in another terminal does not count for us. */
bool weir_stage_was_used(const struct weir_exec_job *job)
{
    if (!job->plan->fabric)
        return job->premises.hall->tenants > 0;
    g_autofree char *path =
        g_strdup_printf("%s/" WEIR_OPENED_FILE, job->premises.folder, job->premises.party);
    return access(path, F_OK) == 0;
}

void weir_stage_keep_trace(const struct weir_exec_job *job)
{
    if (!job->premises.hall)
        return;
    g_autofree char *mark = weir_premises_path(&job->premises, WEIR_TEMPORARY_MARK);
    unlink(mark);
}

/* A temporary trace goes with the last to leave, unless somebody has shown a verdict on it. */
static void leave(struct weir_exec_job *job)
{
    bool unwanted = job->temporary_trace && !weir_exec_shows_verdict(job->plan, job->outcome);
    if (job->temporary_trace && !unwanted)
        weir_stage_keep_trace(job);
    if (unwanted && job->fabric) {
        g_autofree char *mark = weir_premises_path(&job->premises, WEIR_TEMPORARY_MARK);
        unwanted = g_file_test(mark, G_FILE_TEST_IS_SYMLINK);
    }
    if (weir_premises_leave(&job->premises) && unwanted)
        weir_tree_remove(job->outcome->trace_path);
    if (unwanted)
        g_clear_pointer(&job->outcome->trace_path, g_free);
}

void weir_stage_strike(struct weir_exec_job *job)
{
    const struct weir_hall *hall = job->premises.hall;
    if (hall && hall->trouble)
        weir_error_set(&job->outcome->limit, WEIR_ERR_SYSTEM,
                       "packets were lost, because a ring could not be laid in %s: %s",
                       job->premises.folder, g_strerror((int)hall->trouble));
    for (size_t i = 0; i < weir_faults_count(job->faults); i++)
        if (!weir_faults_fired(job->faults, i))
            g_ptr_array_add(job->outcome->unfired, g_strdup(weir_faults_text(job->faults, i)));
    if (job->faults) {
        unlink(job->faults_path);
        munmap(job->faults, sizeof *job->faults);
    }
    g_free(job->faults_path);
    g_strfreev(job->environment);
    const char *trace = job->outcome->trace_path;
    bool failed = job->outcome->status || !job->outcome->time_ns;
    if (job->set_trace_aside && weir_trace_folder_settle(trace, failed))
        fprintf(stderr, "%s: nothing was recorded, so %s still holds the earlier trace\n",
                g_get_prgname(), trace);
    leave(job);
    g_free(job->fabric);
}
