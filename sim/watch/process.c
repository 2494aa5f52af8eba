/* The process's file, and the lock and the clock that go with it.
 *
 * We are a guest in the program: a trace that cannot be written earns one line on stderr, and the
 * program runs on. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/posix.h"
#include "record/watching.h"
#include "watch/inside.h"

enum {
    LONGEST_COMMAND = 1024,
};

struct weir_watch weir_watch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool tried;
static struct weir_keep process_keeps[WEIR_PROCESS_UNSEEN + 1], first_open;
static _Thread_local struct {
    bool inside;
    int saved_errno;
    uint64_t post_began; /* Or 0. */
} thread;

static uint64_t host_now_ns(void)
{
    return weir_clock_read_ns(CLOCK_MONOTONIC);
}

/* Until a device is open we do not know which clock to read, so records are stamped 0. */
static inline void tell_time(void)
{
    uint64_t now = thread.post_began   ? thread.post_began
                   : weir_watch.now_ns ? weir_watch.now_ns()
                                       : 0;
    weir_watch.recorder.now = WEIR_MAX(weir_watch.recorder.now, now);
}

static inline bool take_lock(void)
{
    if (thread.inside)
        return false;
    thread.inside = true;
    thread.saved_errno = errno;
    pthread_mutex_lock(&lock);
    return true;
}

bool weir_watch_enter(void)
{
    if (!__atomic_load_n(&weir_watch.recorder.writer, __ATOMIC_RELAXED) || !take_lock())
        return false;
    tell_time();
    return true;
}

void weir_watch_leave(void)
{
    pthread_mutex_unlock(&lock);
    errno = thread.saved_errno;
    thread.inside = false;
}

void weir_watch_post_begin(struct weir_watched_qp *qp)
{
    if (!qp || qp->queue.generation != weir_watch.generation)
        return;
    __atomic_add_fetch(&qp->posting, 1, __ATOMIC_ACQUIRE);
    thread.post_began = weir_watch.now_ns();
}

void weir_watch_post_end(struct weir_watched_qp *qp)
{
    if (!qp || qp->queue.generation != weir_watch.generation)
        return;
    __atomic_sub_fetch(&qp->posting, 1, __ATOMIC_RELEASE);
    thread.post_began = 0;
}

void weir_watch_tell(struct weir_record *record, const char *text, struct weir_keep *keep)
{
    weir_record_write(&weir_watch.recorder, record, text, text ? strlen(text) : 0, keep);
}

static void record_news(enum weir_process_news news, const char *name, uint8_t status,
                        uint32_t seat)
{
    struct weir_record record = weir_record_of(WEIR_KIND_PROCESS, WEIR_NO_PEER);
    record.process.news = news;
    record.process.status = status;
    record.process.seat = seat;
    memcpy(record.process.name, name, strnlen(name, sizeof record.process.name));
    weir_watch_put(&record, NULL, weir_watch.opened || news ? &process_keeps[news] : &first_open);
}

/* The file stays mapped, since other threads and later exit handlers may still make calls. */
static void on_leaving(int status, void *unused)
{
    (void)unused;
    if (!weir_watch_enter())
        return;
    record_news(WEIR_PROCESS_EXIT, "", (uint8_t)status, 0);
    weir_watch.recorder.writer->header->flags |= WEIR_FILE_CLOSED;
    weir_watch_leave();
}

/* What the parent's lists hold cannot safely be freed. A copy of their heads keeps it reachable, so
 * that the program's own leak checker has nothing to report. */
void weir_watch_disown(void *state, size_t bytes)
{
    static void *volatile copies;
    void **copy = malloc(sizeof *copy + bytes);
    if (copy) {
        *copy = copies;
        memcpy((void *)(copy + 1), state, bytes);
        copies = (void *)copy;
    }
    memset(state, 0, bytes);
}

/* The lock is not taken before a fork, which would order it against the device's own. So the child
 * trusts nothing that it inherits. It lets go of the file, or its parent would look alive for ever.
 */
static void on_forked(void)
{
    weir_writer_let_go(weir_watch.recorder.writer);
    weir_watch = (struct weir_watch){.generation = weir_watch.generation + 1};
    pthread_mutex_init(&lock, NULL);
    tried = false;
    first_open = (struct weir_keep){0};
    memset(process_keeps, 0, sizeof process_keeps);
    weir_watch_queues_forked();
    weir_watch_news_forked();
    weir_watch_names_forked();
    weir_watch_claims_forked();
}

static void print_command(FILE *out)
{
    char text[LONGEST_COMMAND];
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof text);
    if (fd >= 0)
        close(fd);
    fputs("command=", out);
    for (ssize_t i = 0; i + 1 < length; i++)
        fputc((unsigned char)text[i] < ' ' ? ' ' : text[i], out);
    fputs("\nprogram=", out);
    for (const char *at = program_invocation_short_name; *at; at++)
        fputc((unsigned char)*at < ' ' ? ' ' : *at, out);
    fputc('\n', out);
}

static char *describe_process(const char *host)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    fprintf(out, "host=%s\npid=%d\n", host, (int)getpid());
    print_command(out);
    struct weir_launched launched;
    if (weir_launched_find(&launched))
        fprintf(out, "rank=%u\nsize=%u\nlaunch=%" PRIu64 "\n", launched.rank, launched.size,
                launched.job);
    if (getenv(WEIR_WATCH_ABOUT))
        fputs(getenv(WEIR_WATCH_ABOUT), out);
    fclose(out);
    return text;
}

static enum weir_status read_settings(struct weir_settings *settings, struct weir_error *error)
{
    static const char *const rows[][2] = {{WEIR_WATCH_TRACE, "trace"},
                                          {WEIR_WATCH_TAIL, "trace_tail"},
                                          {WEIR_WATCH_LIMIT, "trace_limit"}};
    weir_settings_init(settings);
    for (size_t i = 0; i < WEIR_LEN(rows); i++) {
        const char *value = getenv(rows[i][0]);
        char assignment[128];
        snprintf(assignment, sizeof assignment, "%s=%s", rows[i][1], value ? value : "");
        if (value && weir_settings_assign(settings, assignment, error) != WEIR_OK)
            return error->status;
    }
    return WEIR_OK;
}

static enum weir_status begin_file(const char *folder, struct weir_error *error)
{
    struct weir_settings settings;
    enum weir_status status = read_settings(&settings, error);
    if (status != WEIR_OK || settings.trace == WEIR_TRACE_OFF)
        return status;
    char host[WEIR_LONGEST_HOST + 1];
    weir_host_name(host);
    const char *job = getenv(WEIR_WATCH_JOB);
    char *about = describe_process(host);
    const struct weir_writer_plan plan = {.settings = &settings,
                                          .directory = folder,
                                          .job = job ? strtoull(job, NULL, 10) : 0,
                                          .ranks = 1,
                                          .rank_count = 1,
                                          .about = about,
                                          .host = host};
    struct weir_writer *writer = NULL;
    status = weir_writer_open(&plan, &writer, error);
    free(about);
    if (status == WEIR_OK)
        weir_recorder_init(&weir_watch.recorder, &settings, writer, 0);
    return status;
}

static void begin(const char *folder)
{
    static bool hooked;
    int cancelling;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    tried = true;
    struct weir_error error;
    if (begin_file(folder, &error) != WEIR_OK)
        fprintf(stderr, "weir: pid %d runs unrecorded: %s\n", (int)getpid(), error.message);
    if (!hooked) {
        pthread_atfork(NULL, NULL, on_forked);
        on_exit(on_leaving, NULL);
        hooked = true;
    }
    pthread_setcancelstate(cancelling, NULL);
}

bool weir_watch_enter_first(void)
{
    const char *folder = getenv(WEIR_WATCH_DIR);
    if (folder && *folder && take_lock()) {
        if (!tried)
            begin(folder);
        weir_watch_leave();
    }
    return weir_watch_enter();
}

/* The header's date is made that of the first `open`, which ties this clock to the calendar. */
static void adopt_clock(const struct weir_watch_device *device)
{
    struct weir_file_header *header = weir_watch.recorder.writer->header;
    weir_watch.now_ns = device->now_ns ? device->now_ns : host_now_ns;
    weir_watch.simulated = device->simulated;
    header->flags |= (device->simulated ? WEIR_FILE_SIMULATED : 0) |
                     (device->virtual_time ? WEIR_FILE_VIRTUAL_TIME : 0);
    header->wall_ns = weir_clock_read_ns(CLOCK_REALTIME);
    tell_time();
}

void weir_watch_open(const struct weir_watch_device *device)
{
    if (!weir_watch_enter_first())
        return;
    if (!weir_watch.opened)
        adopt_clock(device);
    record_news(WEIR_PROCESS_OPEN, device->name, 0, device->seat);
    weir_watch.opened = true;
    weir_watch_leave();
}

void weir_watch_close(void)
{
    if (!weir_watch_enter())
        return;
    record_news(WEIR_PROCESS_CLOSE, "", 0, 0);
    weir_watch_leave();
}

void weir_watch_unseen(const char *call)
{
    if (!weir_watch_enter_first())
        return;
    record_news(WEIR_PROCESS_UNSEEN, call, 0, 0);
    weir_watch_leave();
}
