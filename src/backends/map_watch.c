/* Watching the address space with userfaultfd, which reports munmap, mremap, mmap over a mapping,
 * a shrinking brk, and madvise that drops pages, whoever calls them and however.
 *
 * The program must not suffer for it:
 *   - Ranges are registered for write-protection, and nothing is ever protected, so nothing faults.
 *   - Whole mappings are registered, because a split one can no longer be moved by mremap.
 *   - The kernel holds the caller until its event is read, so a thread does nothing but read them.
 *     It takes no lock and frees no memory, and so cannot be waiting for the caller in turn.
 *
 * And no news may come late. There are two gaps, and catching up closes both:
 *   - The address is free before the event is read, so another thread may already have it again.
 *     The kernel refuses our ioctls for exactly that long, which makes one of them a probe.
 *   - munmap returns as soon as the event is read, before it is written down. The reader raises a
 *     flag first. */
#include "backends/map_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/posix.h"

enum {
    LOG_ENTRIES = 1024,
    PATIENCE = 1000 /* Yields, before catching up assumes the worst. */
};

static const struct weir_range everything = {0, UINTPTR_MAX};

struct weir_map_watch {
    int fd, stop_fd;
    pid_t process;
    void *probe_page;
    pthread_t reader;
    bool started;
    sem_t running;

    atomic_bool reading, overflowed;
    atomic_size_t written, taken;
    struct weir_range log[LOG_ENTRIES];
};

static void write_down(struct weir_map_watch *watch, const struct uffd_msg *event)
{
    struct weir_range range = {event->arg.remove.start, event->arg.remove.end};
    if (event->event == UFFD_EVENT_REMAP)
        range = (struct weir_range){event->arg.remap.from,
                                    event->arg.remap.from + event->arg.remap.len};
    if (watch->written - watch->taken == LOG_ENTRIES) {
        watch->overflowed = true;
        return;
    }
    watch->log[watch->written % LOG_ENTRIES] = range;
    watch->written++;
}

static void *read_events(void *argument)
{
    struct weir_map_watch *watch = argument;
    struct pollfd fds[] = {{watch->fd, POLLIN}, {watch->stop_fd, POLLIN}};
    sem_post(&watch->running);
    while (poll(fds, WEIR_LEN(fds), -1) < 0 || !fds[1].revents) {
        struct uffd_msg event;
        watch->reading = true;
        if (read(watch->fd, &event, sizeof event) == sizeof event)
            write_down(watch, &event);
        watch->reading = false;
    }
    return NULL;
}

static bool is_changing(const struct weir_map_watch *watch)
{
    struct uffdio_writeprotect probe = {{(uintptr_t)watch->probe_page, getpagesize()},
                                        UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
    return ioctl(watch->fd, UFFDIO_WRITEPROTECT, &probe) < 0;
}

/* The order matters: an event passes from the kernel's hands to the reader's, and then to the log.
 */
static bool settle(struct weir_map_watch *watch)
{
    if (getpid() != watch->process) /* A child of fork has new pages, and no reader. */
        return false;
    for (int tries = 0; tries < PATIENCE; tries++, sched_yield())
        if (!is_changing(watch) && !watch->reading)
            return true;
    return false;
}

void weir_map_watch_catch_up(struct weir_map_watch *watch, weir_map_changed *changed, void *user)
{
    bool settled = settle(watch);
    if (atomic_exchange(&watch->overflowed, false) || !settled)
        changed(user, everything);
    for (size_t written = watch->written; watch->taken < written; watch->taken++)
        changed(user, watch->log[watch->taken % LOG_ENTRIES]);
}

static bool enrol(const struct weir_map_watch *watch, struct weir_range range)
{
    struct uffdio_register request = {{range.start, range.end - range.start},
                                      UFFDIO_REGISTER_MODE_WP};
    return ioctl(watch->fd, UFFDIO_REGISTER, &request) == 0;
}

struct mapping {
    struct weir_range range;
    bool anonymous; /* And private: only calls in this process can change its pages. */
};

/* A line is "start-end rights offset device inode name". */
static bool read_mapping(FILE *maps, struct mapping *mapping)
{
    char range[40], rights[8], inode[24], *dash;
    if (fscanf(maps, "%39s %7s %*s %*s %23s%*[^\n]", range, rights, inode) != 3)
        return false;
    mapping->range.start = strtoull(range, &dash, 16);
    mapping->range.end = strtoull(dash + 1, NULL, 16);
    mapping->anonymous = strchr(rights, 'p') && strcmp(inode, "0") == 0;
    return true;
}

/* Gives the obstacle, or NULL. */
static const char *enrol_mappings(struct weir_map_watch *watch, FILE *maps, struct weir_range range)
{
    for (struct mapping mapping; read_mapping(maps, &mapping);) {
        if (mapping.range.end <= range.start)
            continue;
        if (mapping.range.start > range.start)
            break;
        if (!mapping.anonymous)
            return "the pages of a file or of shared memory can change without notice";
        if (!enrol(watch, mapping.range))
            return errno == EBUSY ? "another userfaultfd is watching the memory"
                                  : "userfaultfd will not watch the memory";
        if ((range.start = mapping.range.end) >= range.end)
            return NULL;
    }
    return "the memory is not all mapped";
}

enum weir_status weir_map_watch_add(struct weir_map_watch *watch, struct weir_range range,
                                    struct weir_error *error)
{
    if (getpid() != watch->process)
        return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED, "this process is a child of fork");
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "/proc/self/maps: %s", strerror(errno));
    const char *obstacle = enrol_mappings(watch, maps, range);
    fclose(maps);
    return obstacle ? WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED, "%s", obstacle) : WEIR_OK;
}

/* Closing the descriptor is not enough: a child of fork may hold it open, and then our next munmap
 * would wait for a reader that has gone. Watched mappings may have moved, so try them all.
 * Registering first passes over those that belong to another userfaultfd. */
static void withdraw(const struct weir_map_watch *watch)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return;
    for (struct mapping mapping; read_mapping(maps, &mapping);) {
        struct uffdio_range range = {mapping.range.start, mapping.range.end - mapping.range.start};
        if (mapping.anonymous && enrol(watch, mapping.range))
            ioctl(watch->fd, UFFDIO_UNREGISTER, &range);
    }
    fclose(maps);
}

static bool start_reader(struct weir_map_watch *watch)
{
    sem_init(&watch->running, 0, 0);
    /* A signal handler that ran on the reader, and unmapped something, would wait for itself. */
    int failure = weir_thread_start(&watch->reader, read_events, watch, false);
    watch->started = !failure;
    while (watch->started && sem_wait(&watch->running) < 0)
        continue;
    errno = failure;
    return watch->started;
}

static bool start(struct weir_map_watch *watch)
{
    struct uffdio_api api = {UFFD_API, UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE |
                                           UFFD_FEATURE_EVENT_REMAP};
    watch->probe_page =
        mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uintptr_t probe = (uintptr_t)watch->probe_page;
    /* USER_MODE_ONLY needs no privilege. Every kernel that has it also copies pinned pages for a
     * child of fork, so the parent keeps the pages that the device knows. */
    return watch->probe_page != MAP_FAILED &&
           (watch->fd = syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY)) >=
               0 &&
           ioctl(watch->fd, UFFDIO_API, &api) == 0 &&
           (watch->stop_fd = eventfd(0, EFD_CLOEXEC)) >= 0 && start_reader(watch) &&
           enrol(watch, (struct weir_range){probe, probe + getpagesize()});
}

struct weir_map_watch *weir_map_watch_open(struct weir_error *error)
{
    struct weir_map_watch *watch = calloc(1, sizeof *watch);
    if (watch) {
        watch->fd = watch->stop_fd = -1;
        watch->process = getpid();
        if (start(watch))
            return watch;
    }
    weir_error_set(error, WEIR_ERR_UNSUPPORTED, "userfaultfd is not available (%s)",
                   strerror(errno));
    weir_map_watch_close(watch);
    return NULL;
}

void weir_map_watch_close(struct weir_map_watch *watch)
{
    if (!watch)
        return;
    if (watch->started && getpid() == watch->process) {
        withdraw(watch);
        eventfd_write(watch->stop_fd, 1);
        pthread_join(watch->reader, NULL);
    }
    if (watch->fd >= 0)
        close(watch->fd);
    if (watch->stop_fd >= 0)
        close(watch->stop_fd);
    if (watch->probe_page != MAP_FAILED)
        munmap(watch->probe_page, getpagesize());
    free(watch);
}
