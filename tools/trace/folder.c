/* A new run may replace an old trace, and nothing else. Every file is checked before any goes. */
#include "trace/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/watching.h"
#include "trace/source.h"
#include "trace/trace.h"

#define ASIDE_SUFFIX ".replaced"

#define FRESH_MARK_MS 5000

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *weir_folder_list(const char *path, struct weir_error *error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder) {
        weir_error_set(error, WEIR_ERR_INVALID, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder));)
        g_ptr_array_add(paths, g_build_filename(path, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

static enum weir_status check_replaceable(const char *path, struct weir_error *error)
{
    static const char unwritten[sizeof WEIR_FILE_MAGIC - 1];
    char magic[sizeof unwritten];
    struct stat about;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    bool is_file = fd >= 0 && fstat(fd, &about) == 0 && S_ISREG(about.st_mode);
    bool held = is_file && weir_file_is_held(fd);
    weir_read_at(fd, magic, sizeof magic, 0);
    if (fd >= 0)
        close(fd);
    /* A rank that was killed as it started leaves a file with no header yet. */
    bool is_trace = memcmp(magic, WEIR_FILE_MAGIC, sizeof magic) == 0 ||
                    (memcmp(magic, unwritten, sizeof magic) == 0 &&
                     (g_str_has_suffix(path, WEIR_FILE_SUFFIX) ||
                      g_str_has_suffix(path, WEIR_FILE_SUFFIX ASIDE_SUFFIX)));
    if (!is_file || !is_trace)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "%s is not part of a Weir trace; choose another folder", path);
    if (held)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "%s is being written by a running job; choose another folder", path);
    return WEIR_OK;
}

static GPtrArray *make_and_list(const char *path, struct weir_error *error)
{
    if (g_mkdir_with_parents(path, 0777) == 0)
        return weir_folder_list(path, error);
    weir_error_set(error, errno == ENOSPC ? WEIR_ERR_SYSTEM : WEIR_ERR_INVALID,
                   "cannot make the trace folder %s: %s", path,
                   errno == ENOTDIR ? "a file is in the way" : strerror(errno));
    return NULL;
}

static int rename_aside(const char *path)
{
    g_autofree char *aside = g_strconcat(path, ASIDE_SUFFIX, NULL);
    return g_str_has_suffix(path, ASIDE_SUFFIX) ? unlink(path) : rename(path, aside);
}

/* Backwards, so that what was set aside earlier has gone before its name is used again. */
static enum weir_status replace(GPtrArray *paths, int (*clear)(const char *path),
                                struct weir_error *error)
{
    for (guint i = 0; i < paths->len; i++)
        if (check_replaceable(paths->pdata[i], error) != WEIR_OK)
            return WEIR_ERR_INVALID;
    for (guint i = paths->len; i-- > 0;)
        if (clear(paths->pdata[i]) != 0)
            return WEIR_FAIL(error, WEIR_ERR_INVALID, "cannot remove the old trace %s: %s",
                             (char *)paths->pdata[i], strerror(errno));
    return WEIR_OK;
}

static enum weir_status prepare(const char *path, int (*clear)(const char *path),
                                struct weir_error *error)
{
    struct weir_error why;
    g_autoptr(GPtrArray) paths = make_and_list(path, &why);
    return paths ? replace(paths, clear, error) : WEIR_FAIL(error, why.status, "%s", why.message);
}

enum weir_status weir_trace_folder_prepare(const char *path, struct weir_error *error)
{
    return prepare(path, unlink, error);
}

enum weir_status weir_trace_folder_set_aside(const char *path, struct weir_error *error)
{
    return prepare(path, rename_aside, error);
}

bool weir_trace_folder_settle(const char *path, bool failed)
{
    g_autoptr(GPtrArray) paths = weir_folder_list(path, NULL);
    bool recorded = false, restored = false;
    for (guint i = 0; paths && i < paths->len; i++)
        recorded |= g_str_has_suffix(paths->pdata[i], WEIR_FILE_SUFFIX);
    for (guint i = 0; paths && i < paths->len; i++) {
        const char *aside = paths->pdata[i];
        if (!g_str_has_suffix(aside, ASIDE_SUFFIX) || check_replaceable(aside, NULL) != WEIR_OK)
            continue;
        g_autofree char *name = g_strndup(aside, strlen(aside) - strlen(ASIDE_SUFFIX));
        if (failed && !recorded)
            restored |= rename(aside, name) == 0;
        else
            unlink(aside);
    }
    return restored;
}

static bool read_header(int fd, struct weir_file_header *header)
{
    return weir_read_at(fd, header, sizeof *header, 0) == sizeof *header &&
           memcmp(header->magic, WEIR_FILE_MAGIC, sizeof header->magic) == 0;
}

static bool is_own_hosts(const char *path)
{
    char host[WEIR_LONGEST_HOST + 1];
    weir_host_name(host);
    g_autofree char *name = g_path_get_basename(path);
    char *dash = strrchr(name, '-');
    return dash && (*dash = '\0', strcmp(name, host) == 0);
}

/* A file with no header yet may be one that a neighbour is making at this moment. */
static enum weir_status sort_out(const char *path, uint64_t job, GPtrArray *stale,
                                 struct weir_error *error)
{
    if (!g_str_has_suffix(path, WEIR_FILE_SUFFIX))
        return check_replaceable(path, error);
    struct weir_file_header header;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return WEIR_OK;
    bool is_old = read_header(fd, &header) && header.job != job &&
                  (is_own_hosts(path) || !(header.flags & WEIR_FILE_VERBS));
    close(fd);
    if (is_old)
        g_ptr_array_add(stale, (char *)path);
    return WEIR_OK;
}

/* Names are used again, so two commands that cleared at once could remove a third's new file. */
enum weir_status weir_trace_folder_join(const char *path, uint64_t job, struct weir_error *error)
{
    g_mkdir_with_parents(path, 0777);
    int lock = open(path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    struct weir_error why = {WEIR_OK};
    g_autoptr(GPtrArray) paths = make_and_list(path, &why), stale = g_ptr_array_new();
    for (guint i = 0; paths && i < paths->len && why.status == WEIR_OK; i++)
        sort_out(paths->pdata[i], job, stale, &why);
    if (why.status == WEIR_OK)
        replace(stale, unlink, &why);
    if (lock >= 0)
        close(lock);
    return why.status == WEIR_OK ? WEIR_OK : WEIR_FAIL(error, why.status, "%s", why.message);
}

/* A fresh mark stands, or a second signal would move it past the tidying that the first began. */
static uint32_t mark_for(const struct weir_file_header *header)
{
    int64_t ms = (g_get_real_time() - (int64_t)(header->wall_ns / 1000)) / 1000 + 1;
    bool fresh = header->stopped_ms && ms - header->stopped_ms < FRESH_MARK_MS;
    return fresh ? header->stopped_ms : (uint32_t)CLAMP(ms, 1, UINT32_MAX);
}

static void mark_files(const char *path, bool alive)
{
    g_autoptr(GPtrArray) paths = weir_folder_list(path, NULL);
    for (guint i = 0; paths && i < paths->len; i++) {
        struct weir_file_header header;
        int fd = open(paths->pdata[i], O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
        if (fd < 0)
            continue;
        if (read_header(fd, &header) && (!alive || weir_file_is_held(fd))) {
            uint32_t mark = alive ? mark_for(&header) : 0;
            if (mark != header.stopped_ms &&
                pwrite(fd, &mark, sizeof mark, offsetof(struct weir_file_header, stopped_ms)) < 0)
                g_debug("cannot mark %s", (char *)paths->pdata[i]);
        }
        close(fd);
    }
}

void weir_trace_folder_mark_alive(const char *path)
{
    mark_files(path, true);
}

void weir_trace_folder_unmark(const char *path)
{
    mark_files(path, false);
}
