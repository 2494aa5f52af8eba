/* One run of the program, in a process of its own, since a supervisor takes over its process's
 * children and signals. What the program prints is kept for its last words. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "console/program.h"
#include "explore/program.h"

WEIR_DEFINE_WORDS(weir_upset_words, "symptom", WEIR_UPSETS);

struct commission {
    const struct weir_studio *studio;
    struct weir_take *take;
};

struct weir_exec_schedule *weir_take_schedule(const struct weir_take *take)
{
    struct weir_exec_schedule *schedule = weir_exec_schedule_new();
    schedule->seeded = !take->listed;
    schedule->finished = take->finished;
    g_array_append_vals(schedule->decisions, take->decisions, take->decision_count);
    g_array_append_vals(schedule->digests, take->digests, take->digest_count);
    return schedule;
}

/* Under faults, errors are to be expected, and only the program can say that it mishandled one. */
static enum weir_upset judge(const struct weir_exec_plan *plan,
                             const struct weir_exec_outcome *outcome)
{
    enum weir_verdict_kind verdict = outcome->verdict ? outcome->verdict->kind : WEIR_VERDICT_OK;
    if (outcome->interrupted)
        return WEIR_UPSET_NONE;
    if (outcome->endless || outcome->stalled)
        return outcome->stalled ? WEIR_UPSET_HANG : WEIR_UPSET_ENDLESS;
    if (outcome->status)
        return outcome->signal ? WEIR_UPSET_CRASH : WEIR_UPSET_ERROR;
    bool excused = verdict == WEIR_VERDICT_OK || verdict == WEIR_VERDICT_RUNNING ||
                   verdict == WEIR_VERDICT_UNKNOWN ||
                   (verdict == WEIR_VERDICT_FAILED && plan->faults);
    return excused ? WEIR_UPSET_NONE : WEIR_UPSET_ALARM;
}

/* The last few whole lines. */
static void keep_last_words(struct weir_take *take)
{
    int fd = open("/proc/self/fd/2", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    char tail[sizeof take->last_words] = "";
    off_t from = MAX(lseek(fd, 0, SEEK_END) - (off_t)sizeof tail + 1, 0);
    const char *start =
        pread(fd, tail, sizeof tail - 1, from) > 0 && from ? strchr(tail, '\n') : tail;
    g_strlcpy(take->last_words, start ? start : tail, sizeof take->last_words);
    g_strstrip(take->last_words);
    close(fd);
}

static void keep_verdict(struct weir_take *take, const struct weir_verdict *verdict)
{
    take->verdict = (struct weir_expectation){verdict->kind, verdict->cause};
    g_strlcpy(take->summary, verdict->summary->str, sizeof take->summary);
    FILE *out = fmemopen(take->report, sizeof take->report - 1, "w");
    if (out) {
        weir_verdict_print(verdict, NULL, out);
        fclose(out);
    }
}

static void keep(struct weir_take *take, const struct weir_exec_plan *plan,
                 const struct weir_exec_outcome *outcome)
{
    const struct weir_exec_schedule *schedule = outcome->schedule;
    take->upset = judge(plan, outcome);
    take->status = outcome->stalled || outcome->endless ? 0 : outcome->status;
    take->opened = outcome->opened || outcome->interrupted;
    take->error = outcome->limit;
    take->verdict = (struct weir_expectation){WEIR_VERDICT_UNKNOWN};
    if (outcome->verdict)
        keep_verdict(take, outcome->verdict);
    keep_last_words(take);
    take->listed = !schedule->seeded;
    take->finished = schedule->finished;
    take->decision_count = schedule->decisions->len;
    take->digest_count = schedule->digests->len;
    for (guint i = 0; i < take->decision_count; i++)
        take->decisions[i] = g_array_index(schedule->decisions, struct weir_decision, i);
    for (guint i = 0; i < take->digest_count; i++)
        take->digests[i] = g_array_index(schedule->digests, struct weir_digest, i);
}

static void make(struct weir_bench *bench, void *user)
{
    const struct commission *commission = user;
    struct weir_take *take = commission->take;
    setpgid(0, 0); /* A script's `kill 0` must not reach the search. */
    if (!freopen("/dev/null", "r", stdin) || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        abort();
    g_autofree char *job = g_strdup_printf("WEIR_EXPLORE_JOB=%u", take->job);
    struct weir_exec_plan plan = *commission->studio->plan;
    plan.variables = (char *[]){job, NULL};
    plan.seed = take->seed;
    take->digest_count = 0;
    plan.schedule = weir_take_schedule(take);
    snprintf(plan.settings.trace_dir, sizeof plan.settings.trace_dir, "%s/%u.trace", bench->folder,
             take->job);
    struct weir_exec_outcome outcome;
    if (weir_exec_run(&plan, &outcome, &take->error) == WEIR_OK)
        keep(take, &plan, &outcome);
    weir_exec_outcome_clear(&outcome);
    weir_exec_schedule_free(plan.schedule);
}

pid_t weir_take_start(const struct weir_studio *studio, struct weir_take *take)
{
    pid_t worker = weir_child_start(&studio->bench, make, &(struct commission){studio, take});
    if (worker < 0)
        weir_error_set(&take->error, WEIR_ERR_SYSTEM, "cannot start a worker: %s", strerror(errno));
    return MAX(worker, 0);
}

bool weir_take_is_over(const struct weir_studio *studio, struct weir_take *take, pid_t worker)
{
    int status = 0;
    if (*studio->stop)
        kill(worker, SIGKILL);
    if (waitpid(worker, &status, *studio->stop ? 0 : WNOHANG) == 0)
        return false;
    struct weir_result death = {0};
    if (weir_child_died(&studio->bench, worker, status, &death) && !*studio->stop)
        weir_error_set(&take->error, WEIR_ERR_SYSTEM, "a worker died: %s", death.summary);
    if (status)
        take->upset = WEIR_UPSET_NONE;
    return true;
}

bool weir_takes_alike(const struct weir_take *a, const struct weir_take *b)
{
    return a->upset == b->upset && a->status == b->status &&
           a->verdict.verdict == b->verdict.verdict && a->verdict.cause == b->verdict.cause;
}

bool weir_take_again(const struct weir_studio *studio, struct weir_take *take,
                     const GArray *decisions)
{
    struct weir_take *again = weir_shared_new(sizeof *again);
    again->run = take->run;
    again->seed = take->seed;
    again->listed = decisions || take->listed;
    again->decision_count = decisions ? decisions->len : take->decision_count;
    for (uint32_t i = 0; i < again->decision_count; i++)
        again->decisions[i] =
            decisions ? g_array_index(decisions, struct weir_decision, i) : take->decisions[i];
    pid_t worker = weir_take_start(studio, again);
    while (worker && !weir_take_is_over(studio, again, worker))
        g_usleep(1000);
    bool alike = weir_takes_alike(take, again);
    if (alike)
        *take = *again;
    weir_shared_free(again, sizeof *again);
    return alike;
}
