/* Starting the command, and staying with it until it ends.
 *
 * It remains in our process group, so the terminal, Ctrl-C and a debugger treat it as if we were
 * not there. Its orphans come to us rather than to init, so that the whole family can be found. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "console/program.h"
#include "exec/family.h"
#include "exec/job.h"
#include "trace/trace.h"

/* How long processes that outlive the command may stand still before they are given up. */
#define GRACE_NS WEIR_SECOND

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static void become_command(const struct weir_exec_job *job, const sigset_t *mask, pid_t parent)
{
    char **argv = job->plan->argv;
    /* A job on a real device may be the only specimen, and must survive us. */
    if (job->plan->device == WEIR_EXEC_SIMULATED && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
        getppid() != parent)
        _exit(WEIR_EXIT_SIGNALLED + SIGKILL);
    if (job->plan->json)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvpe(argv[0], argv, job->environment);
    int failure = errno;
    fprintf(stderr, "%s: cannot run %s: %s\n", g_get_prgname(), argv[0], strerror(failure));
    _exit(failure == ENOENT ? WEIR_EXIT_NOT_FOUND : WEIR_EXIT_CANNOT_RUN);
}

static void reap(struct weir_exec_job *job)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == job->premises.janitor)
            job->premises.janitor = 0;
        if (pid != job->child)
            continue;
        job->child = 0;
        job->next_look_ns = 0;
        job->outcome->status = weir_program_exit_status(status);
        job->outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    }
}

/* Gives how many there are. */
static guint signal_family(const struct weir_exec_job *job, int number)
{
    g_autoptr(GArray) family = weir_family_list(job->premises.janitor);
    for (guint i = 0; i < family->len; i++)
        kill(g_array_index(family, pid_t, i), number);
    return family->len;
}

/* All are stopped first, so that none records the death of another and hides the stall. */
static void kill_family(struct weir_exec_job *job)
{
    weir_job_mark_alive(job);
    if (job->child && job->plan->term_grace_ns)
        kill(job->child, SIGTERM);
    for (uint64_t until = weir_host_now_ns() + job->plan->term_grace_ns;
         job->child && weir_host_now_ns() < until; reap(job))
        g_usleep(10000);
    signal_family(job, SIGSTOP);
    for (int round = 0; round < 5000 && signal_family(job, SIGKILL); round++) {
        g_usleep(1000);
        reap(job);
    }
}

static void hold_family(const struct weir_exec_job *job)
{
    g_autoptr(GArray) family = weir_family_list(job->premises.janitor);
    signal_family(job, SIGSTOP);
    g_autoptr(GString) pids = g_string_new(NULL);
    for (guint i = 0; i < family->len; i++)
        g_string_append_printf(pids, " %d", g_array_index(family, pid_t, i));
    fprintf(stderr,
            "%s: the job is held. Look with 'gdb -p PID'; let it go on with 'kill -CONT%s'\n",
            g_get_prgname(), pids->str);
}

/* Whoever repeats a hang under a debugger wants to look at it. */
static bool is_being_studied(const struct weir_exec_job *job)
{
    for (guint i = 0; job->plan->schedule && i < job->processes->len; i++)
        if (weir_process_is_debugged(g_array_index(job->processes, pid_t, i)))
            return true;
    return false;
}

static void act_on_stall(struct weir_exec_job *job, struct weir_verdict *verdict)
{
    struct weir_exec_outcome *outcome = job->outcome;
    outcome->verdict = verdict;
    outcome->stalled = true;
    if (job->plan->on_stall == WEIR_STALL_KILL && !is_being_studied(job)) {
        weir_share_verdict(job, verdict);
        kill_family(job);
        return;
    }
    outcome->told = true;
    weir_stage_keep_trace(job);
    weir_job_mark_alive(job); /* A copy of the trace has no lock to show it. */
    job->stalled_at = job->progress;
    if (job->speaks) {
        fprintf(stderr, "%s: nothing has moved for %s\n", g_get_prgname(),
                weir_time_text(job->plan->stall_ns).text);
        weir_verdict_print(verdict, outcome->trace_path, stderr);
    }
    if (job->plan->on_stall == WEIR_STALL_HOLD)
        hold_family(job);
}

static void forget_stall(struct weir_exec_job *job)
{
    struct weir_exec_outcome *outcome = job->outcome;
    if (outcome->trace_path)
        weir_trace_folder_unmark(outcome->trace_path);
    outcome->stalled = outcome->told = false;
    g_clear_pointer(&outcome->verdict, weir_verdict_free);
}

static void watch_for_stall(struct weir_exec_job *job)
{
    struct weir_exec_outcome *outcome = job->outcome;
    uint64_t still_ns = weir_stall_look(job, job->plan->stall_ns);
    if (outcome->stalled && job->progress != job->stalled_at && !outcome->interrupted) {
        if (job->speaks)
            fprintf(stderr, "%s: the job is moving again\n", g_get_prgname());
        forget_stall(job);
    }
    struct weir_verdict *verdict = !outcome->stalled && still_ns >= job->plan->stall_ns
                                       ? weir_stall_diagnose(job, still_ns)
                                       : NULL;
    if (verdict)
        act_on_stall(job, verdict);
    if (job->child && job->plan->patience_ns &&
        weir_host_now_ns() - job->start_ns > job->plan->patience_ns) {
        outcome->endless = true;
        kill_family(job);
    }
}

static void abandon_family(struct weir_exec_job *job)
{
    if (!job->outcome->verdict)
        job->outcome->verdict = weir_job_examine(job);
    kill_family(job);
}

/* A server that is merely left running has done no wrong, and is not held against the job. */
static bool leftovers_hang(struct weir_exec_job *job)
{
    struct weir_exec_outcome *outcome = job->outcome;
    if (!job->plan->stall_ns || outcome->interrupted || outcome->verdict)
        return false;
    outcome->verdict = weir_stall_diagnose(job, GRACE_NS);
    outcome->stalled = outcome->verdict && outcome->verdict->cause != WEIR_CAUSE_NONE &&
                       outcome->verdict->cause != WEIR_CAUSE_PEER_GONE;
    return outcome->stalled;
}

/* A simulated device ends with this command, so those who still use it must end too. */
static void end_leftovers(struct weir_exec_job *job)
{
    g_autoptr(GArray) family = weir_family_list(job->premises.janitor);
    for (uint32_t i = 1; i < WEIR_SEATS; i++) {
        const struct weir_seat *seat = &job->premises.hall->seats[i];
        if (!weir_seat_tenant(seat) || !weir_family_has(family, seat->pid))
            continue;
        if (!leftovers_hang(job) && !job->outcome->interrupted)
            fprintf(stderr, "%s: process %d outlived the command and was idle, so it was ended\n",
                    g_get_prgname(), seat->pid);
        abandon_family(job);
        return;
    }
}

/* In `sh -c 'server & client'` the server finishes a little after the shell. */
static bool is_over(struct weir_exec_job *job)
{
    if (job->child)
        return false;
    /* A launcher that is signalled twice, by us and with its group, leaves its ranks behind. */
    if (job->plan->term_grace_ns && job->outcome->interrupted)
        abandon_family(job);
    if (job->plan->device != WEIR_EXEC_SIMULATED || !signal_family(job, 0))
        return true;
    if (!job->outcome->interrupted && weir_stall_look(job, GRACE_NS) < GRACE_NS)
        return false;
    end_leftovers(job);
    return true;
}

/* What the terminal sends, it has sent to the whole group already. */
static void pass_on(struct weir_exec_job *job, const siginfo_t *signal)
{
    bool ends = signal->si_signo != SIGUSR1 && signal->si_signo != SIGUSR2;
    if (ends)
        weir_job_mark_alive(job);
    if (job->child && signal->si_code != SI_KERNEL)
        kill(job->child, signal->si_signo);
    if (!ends)
        return;
    job->outcome->interrupted = true;
    if (job->outcome->stalled && job->plan->on_stall == WEIR_STALL_HOLD)
        signal_family(job, SIGCONT);
}

static void attend(struct weir_exec_job *job, const sigset_t *signals)
{
    while (!is_over(job)) {
        if (job->child && job->plan->stall_ns)
            watch_for_stall(job);
        uint64_t now = weir_host_now_ns(), wait_ns = MAX(job->next_look_ns, now) - now;
        struct timespec limit = {(time_t)(wait_ns / WEIR_SECOND), (long)(wait_ns % WEIR_SECOND)};
        siginfo_t signal;
        int number =
            sigtimedwait(signals, &signal, job->plan->stall_ns || !job->child ? &limit : NULL);
        if (number > 0 && number != SIGCHLD)
            pass_on(job, &signal);
        reap(job);
    }
}

static enum weir_status supervise(struct weir_exec_job *job, struct weir_error *error)
{
    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < WEIR_LEN(passed_on); i++)
        sigaddset(&signals, passed_on[i]);
    signal(SIGCHLD, SIG_DFL); /* If our parent ignored it, no status would be kept for us. */
    sigprocmask(SIG_BLOCK, &signals, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    fflush(NULL);
    pid_t parent = getpid();
    job->child = fork();
    if (job->child == 0)
        become_command(job, &before, parent);
    if (job->child < 0)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot start a process: %s", strerror(errno));
    if (job->plan->deterministic)
        job->conductor = weir_conductor_start(job->premises.hall, job->plan, job->premises.janitor);
    attend(job, &signals);
    if (job->conductor)
        weir_conductor_finish(g_steal_pointer(&job->conductor), job->outcome);
    job->outcome->time_ns = weir_host_now_ns() - job->start_ns;
    /* A launcher or timeout(1) signals us as well as the command, perhaps a moment later. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return WEIR_OK;
}

static void conclude(struct weir_exec_job *job)
{
    struct weir_exec_outcome *outcome = job->outcome;
    if (outcome->told && !outcome->signal && !outcome->interrupted)
        forget_stall(job);
    if (!outcome->verdict)
        outcome->stalled = (outcome->verdict = weir_shared_verdict(job)) != NULL;
    if (!outcome->verdict)
        outcome->verdict = weir_job_examine(job);
    if (job->plan->device == WEIR_EXEC_SIMULATED) {
        outcome->opened = weir_stage_was_used(job) || (outcome->opened && !job->plan->fabric);
        outcome->alone =
            !job->fabric && !job->plan->deterministic && job->premises.hall->tenants == 1;
    }
    outcome->told |= !job->speaks;
}

enum weir_status weir_exec_run(const struct weir_exec_plan *plan, struct weir_exec_outcome *outcome,
                               struct weir_error *error)
{
    *outcome = (struct weir_exec_outcome){.unfired = g_ptr_array_new_with_free_func(g_free)};
    struct weir_exec_job job = {.plan = plan,
                                .outcome = outcome,
                                .start_ns = weir_host_now_ns(),
                                .cpu_when_moved = g_hash_table_new(NULL, NULL),
                                .speaks = true};
    enum weir_status status = weir_stage_set(&job, error);
    if (status == WEIR_OK)
        status = supervise(&job, error);
    if (status == WEIR_OK)
        conclude(&job);
    weir_stage_strike(&job);
    g_hash_table_unref(job.cpu_when_moved);
    g_clear_pointer(&job.processes, g_array_unref);
    return status;
}
