#include "exec/family.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"

struct page {
    char text[4096];
};

/* Empty if the thread has gone. */
static bool read_page(struct page *page, pid_t pid, const char *thread, const char *file)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/task/%s/%s", pid, thread, file);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, page->text, sizeof page->text - 1);
    page->text[MAX(got, 0)] = '\0';
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

/* The state and the parent follow the command's name, which may hold anything. */
static const char *after_name(const struct page *stat)
{
    const char *end = strrchr(stat->text, ')');
    return end ? end + 2 : "X 0";
}

static GDir *threads_of(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return g_dir_open(path, 0, NULL);
}

static void add_listed_children(GArray *children, pid_t parent)
{
    g_autoptr(GDir) threads = threads_of(parent);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        struct page page;
        read_page(&page, parent, thread, "children");
        char *rest = page.text;
        for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10));)
            g_array_append_val(children, child);
    }
}

struct birth {
    pid_t pid, parent;
};

/* For a kernel that does not list children. */
static GArray *take_census(void)
{
    GArray *census = g_array_new(FALSE, FALSE, sizeof(struct birth));
    g_autoptr(GDir) all = g_dir_open("/proc", 0, NULL);
    for (const char *name; all && (name = g_dir_read_name(all));) {
        struct birth birth = {(pid_t)strtol(name, NULL, 10)};
        struct page stat;
        if (!birth.pid || !read_page(&stat, birth.pid, name, "stat"))
            continue;
        birth.parent = (pid_t)strtol(after_name(&stat) + 1, NULL, 10);
        g_array_append_val(census, birth);
    }
    return census;
}

static void add_descendants(GArray *family, pid_t parent, pid_t except, const GArray *census)
{
    g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(pid_t));
    if (!census)
        add_listed_children(children, parent);
    for (guint i = 0; census && i < census->len; i++)
        if (g_array_index(census, struct birth, i).parent == parent)
            g_array_append_val(children, g_array_index(census, struct birth, i).pid);
    for (guint i = 0; i < children->len; i++) {
        pid_t child = g_array_index(children, pid_t, i);
        if (child == except || weir_family_has(family, child))
            continue;
        g_array_append_val(family, child);
        add_descendants(family, child, except, census);
    }
}

GArray *weir_family_list(pid_t except)
{
    GArray *family = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GArray) census = access("/proc/thread-self/children", R_OK) ? take_census() : NULL;
    add_descendants(family, getpid(), except, census);
    return family;
}

bool weir_family_has(const GArray *family, pid_t pid)
{
    for (guint i = 0; i < family->len; i++)
        if (g_array_index(family, pid_t, i) == pid)
            return true;
    return false;
}

static enum weir_doing thread_doing(pid_t pid, const char *thread)
{
    struct page page;
    read_page(&page, pid, thread, "stat");
    switch (*after_name(&page)) {
    case 'Z':
    case 'X':
        return WEIR_DOING_NOTHING;
    case 'T':
    case 't':
        return WEIR_DOING_STOP;
    case 'S':
        return WEIR_DOING_WAIT;
    default:
        return WEIR_DOING_WORK;
    }
}

enum weir_doing weir_process_doing(pid_t pid)
{
    enum weir_doing most = WEIR_DOING_NOTHING;
    g_autoptr(GDir) threads = threads_of(pid);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        enum weir_doing doing = thread_doing(pid, thread);
        most = MAX(most, doing);
    }
    return most;
}

static bool page_says(pid_t pid, const char *file, const char *words)
{
    char thread[16];
    struct page page;
    snprintf(thread, sizeof thread, "%d", pid);
    return read_page(&page, pid, thread, file) && strstr(page.text, words);
}

bool weir_process_naps(pid_t pid)
{
    return page_says(pid, "wchan", "nanosleep");
}

bool weir_process_is_debugged(pid_t pid)
{
    return page_says(pid, "status", "TracerPid:") && !page_says(pid, "status", "TracerPid:\t0\n");
}

uint64_t weir_process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return 0;
    return (uint64_t)time.tv_sec * WEIR_SECOND + (uint64_t)time.tv_nsec;
}
