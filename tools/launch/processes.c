/* A job on a real back end: a child process for each rank, and a parent that watches.
 *
 * A hung job does not end by itself. When no rank has recorded anything for a while, the parent
 * asks the doctor about the live trace, and ends the job unless it hears `running`. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "console/cli.h"
#include "launch/crew.h"

enum {
    LOOK_MS = 50,
    PATIENCE = 15 /* After this many stall times, and LEAST_PATIENCE_NS, silence ends any job. */
};
#define LEAST_PATIENCE_NS (30 * WEIR_SECOND)

/* A child's words for the parent. Smaller than PIPE_BUF, so two never mix. */
struct letter {
    enum {
        NOTE,
        WARNING,
        CANNOT_START
    } kind;
    struct weir_error says;
};

struct family {
    struct weir_crew *crew;
    struct weir_job job;
    pid_t *children; /* By rank; 0 once reaped. */
    uint32_t alive;
    int letters[2], signals;
    sigset_t old_mask;
    struct weir_error trouble; /* Why a rank could not start. */
    uint64_t records, moved_at, asked_at;
};

static void post(const struct family *family, const struct letter *letter)
{
    if (write(family->letters[1], letter, sizeof *letter) < 0)
        fprintf(stderr, "%s\n", letter->says.message);
}

static void post_note(void *user, bool warning, const char *text)
{
    const struct family *family = user;
    struct letter letter = {warning ? WARNING : NOTE};
    g_strlcpy(letter.says.message, text, sizeof letter.says.message);
    if (warning || family->job.rank == 0)
        post(family, &letter);
}

_Noreturn static void be_child(struct family *family, uint32_t rank, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) /* It died before that took effect. */
        _exit(WEIR_EXIT_MACHINE);
    signal(SIGINT, SIG_IGN); /* The parent ends all ranks at once, so none sees another die. */
    sigprocmask(SIG_SETMASK, &family->old_mask, NULL);
    close(family->signals);
    close(family->letters[0]);
    setvbuf(stdout, NULL, _IOLBF, 0); /* A hung rank is killed, and its last words matter most. */
    family->job.rank = rank;
    weir_settings_on_note(&family->crew->settings, post_note, family);
    struct letter letter = {CANNOT_START};
    if (weir_rank_live(family->crew, &family->job, &letter.says) != WEIR_OK)
        post(family, &letter);
    exit(EXIT_SUCCESS);
}

static void read_letters(struct family *family)
{
    for (struct letter letter; read(family->letters[0], &letter, sizeof letter) == sizeof letter;) {
        if (letter.kind != CANNOT_START)
            weir_crew_say(family->crew, letter.kind == WARNING, letter.says.message);
        else if (family->trouble.status == WEIR_OK)
            family->trouble = letter.says;
    }
}

static void note_death(struct family *family, uint32_t rank, int status)
{
    struct weir_report *report = &family->crew->reports[rank];
    if (status == 0 && report->stage == WEIR_STAGE_LEFT)
        return;
    enum weir_stage reached = report->stage;
    report->stage = WEIR_STAGE_DEAD;
    if (status == 0 && reached == WEIR_STAGE_STARTING)
        return; /* Its letter says why. */
    g_autofree char *text =
        WIFSIGNALED(status)
            ? g_strdup_printf("rank %u died: %s", rank, strsignal(WTERMSIG(status)))
            : g_strdup_printf("rank %u exited with status %d", rank, WEXITSTATUS(status));
    weir_crew_say(family->crew, true, text);
    /* Its trace ends well, so the doctor would miss this. A sanitizer's last report is the usual
     * cause. */
    struct weir_verdict **verdict = &family->crew->outcome->verdict;
    if (reached == WEIR_STAGE_LEFT && WIFEXITED(status) && !*verdict) {
        *verdict = weir_verdict_new(WEIR_VERDICT_FAILED, WEIR_CAUSE_NONE);
        g_string_printf((*verdict)->summary, "After its work was done, %s.", text);
        g_array_append_val((*verdict)->ranks, rank);
    }
}

static void reap(struct family *family)
{
    for (uint32_t rank = 0; rank < family->job.ranks; rank++) {
        int status = 0;
        if (family->children[rank] && waitpid(family->children[rank], &status, WNOHANG) != 0) {
            family->children[rank] = 0;
            family->alive--;
            note_death(family, rank, status);
        }
    }
}

/* Stops them all first, so that the trace ends as the doctor saw it and not in dead peers. */
static void end_children(struct family *family)
{
    static const int signals[] = {SIGSTOP, SIGKILL};
    for (size_t i = 0; i < WEIR_LEN(signals); i++)
        for (uint32_t rank = 0; rank < family->job.ranks; rank++)
            if (family->children[rank])
                kill(family->children[rank], signals[i]);
    for (uint32_t rank = 0; rank < family->job.ranks; rank++)
        if (family->children[rank])
            waitpid(family->children[rank], NULL, 0);
}

/* How long the job has been silent. A rank that has said it will go on by itself is not silence. */
static uint64_t silence_ns(struct family *family, bool *starting)
{
    uint64_t records = 0, now = weir_crew_now_ns();
    bool will_go_on = false;
    for (uint32_t rank = 0; rank < family->job.ranks; rank++) {
        const struct weir_report *report = &family->crew->reports[rank];
        enum weir_activity activity = family->children[rank] ? report->activity : WEIR_FINISHED;
        records += report->records + report->stage;
        will_go_on |= (activity == WEIR_COMPUTING || activity == WEIR_POLLING) &&
                      (!report->due_at || now < report->due_at);
        *starting |= report->stage == WEIR_STAGE_STARTING;
    }
    if (will_go_on || records != family->records)
        family->moved_at = family->asked_at = now;
    family->records = records;
    return now - family->moved_at;
}

static bool is_hung(struct family *family)
{
    uint64_t stall_ns = family->crew->plan->stall_ns;
    bool starting = false;
    uint64_t silence = silence_ns(family, &starting);
    bool given_up = silence >= LEAST_PATIENCE_NS && silence / PATIENCE >= stall_ns;
    if (!given_up && (starting || weir_crew_now_ns() - family->asked_at < stall_ns))
        return false;
    struct weir_verdict *verdict = weir_crew_ask_doctor(family->crew);
    family->asked_at = weir_crew_now_ns();
    bool moved = silence_ns(family, &starting) == 0; /* While the doctor was reading. */
    /* Ranks that have ended well may be slow to exit, and have output still to write. */
    bool over = verdict && verdict->kind != WEIR_VERDICT_RUNNING &&
                (verdict->kind != WEIR_VERDICT_OK || given_up);
    if (!moved && over) {
        weir_verdict_free(family->crew->outcome->verdict);
        family->crew->outcome->verdict = verdict;
        return true;
    }
    weir_verdict_free(verdict);
    if (moved || !given_up)
        return false;
    g_autofree char *text = g_strdup_printf("nothing has happened for %s, so the run was ended",
                                            weir_time_text(silence).text);
    weir_crew_say(family->crew, true, text);
    return true;
}

static void watch(struct family *family)
{
    struct weir_outcome *outcome = family->crew->outcome;
    family->moved_at = family->asked_at = weir_crew_now_ns();
    while (family->alive && family->trouble.status == WEIR_OK && !outcome->signal &&
           !is_hung(family)) {
        struct pollfd news[] = {{family->letters[0], POLLIN}, {family->signals, POLLIN}};
        poll(news, WEIR_LEN(news), LOOK_MS);
        for (struct signalfd_siginfo got; read(family->signals, &got, sizeof got) > 0;)
            if (got.ssi_signo != SIGCHLD)
                outcome->signal = (int)got.ssi_signo;
        if (!outcome->signal)
            reap(family);
        read_letters(family);
    }
}

static bool open_channels(struct family *family)
{
    sigset_t wanted;
    struct sigaction hangup;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* Not nohup. */
        sigaddset(&wanted, SIGHUP);
    signal(SIGCHLD, SIG_DFL); /* Inherited as ignored, it would discard our children's statuses. */
    sigprocmask(SIG_BLOCK, &wanted, &family->old_mask);
    family->signals = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    return family->signals >= 0 && pipe2(family->letters, O_CLOEXEC) == 0 &&
           fcntl(family->letters[0], F_SETFL, O_NONBLOCK) == 0;
}

static bool start_children(struct family *family)
{
    pid_t parent = getpid();
    fflush(NULL); /* Or each child would print what is buffered again. */
    for (uint32_t rank = 0; rank < family->job.ranks; rank++, family->alive++) {
        pid_t child = fork();
        if (child < 0)
            return false;
        if (child == 0)
            be_child(family, rank, parent);
        family->children[rank] = child;
    }
    return true;
}

enum weir_status weir_crew_fork(struct weir_crew *crew, struct weir_error *error)
{
    char *folder = NULL;
    enum weir_status status = weir_job_folder_make(&folder, error);
    if (status != WEIR_OK)
        return status;
    g_autofree pid_t *children = g_new0(pid_t, crew->plan->ranks);
    struct family family = {crew, {0, crew->plan->ranks, folder}, children, .letters = {-1, -1}};
    crew->all_finished = weir_crew_reports_finished;
    if (open_channels(&family) && start_children(&family))
        watch(&family);
    else
        weir_error_set(&family.trouble, WEIR_ERR_SYSTEM, "cannot start the ranks: %s",
                       strerror(errno));
    end_children(&family);
    weir_job_folder_remove(folder);
    const int descriptors[] = {family.signals, family.letters[0], family.letters[1]};
    for (size_t i = 0; i < WEIR_LEN(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    sigprocmask(SIG_SETMASK, &family.old_mask, NULL);
    if (family.trouble.status != WEIR_OK && error)
        *error = family.trouble;
    return family.trouble.status;
}
