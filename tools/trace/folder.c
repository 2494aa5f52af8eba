/* A new run may replace an old trace, and nothing else. Every file is checked before any goes. */
#include "trace/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/source.h"
#include "trace/trace.h"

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
    bool is_trace =
        memcmp(magic, WEIR_FILE_MAGIC, sizeof magic) == 0 ||
        (memcmp(magic, unwritten, sizeof magic) == 0 && g_str_has_suffix(path, WEIR_FILE_SUFFIX));
    if (!is_file || !is_trace)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "%s is not part of a Weir trace; choose another folder", path);
    if (held)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "%s is being written by a running job; choose another folder", path);
    return WEIR_OK;
}

enum weir_status weir_trace_folder_prepare(const char *path, struct weir_error *error)
{
    if (g_mkdir_with_parents(path, 0777) != 0)
        return WEIR_FAIL(error, errno == ENOSPC ? WEIR_ERR_SYSTEM : WEIR_ERR_INVALID,
                         "cannot make the trace folder %s: %s", path,
                         errno == ENOTDIR ? "a file is in the way" : strerror(errno));
    g_autoptr(GPtrArray) paths = weir_folder_list(path, error);
    if (!paths)
        return WEIR_ERR_INVALID;
    for (guint i = 0; i < paths->len; i++)
        if (check_replaceable(paths->pdata[i], error) != WEIR_OK)
            return WEIR_ERR_INVALID;
    for (guint i = 0; i < paths->len; i++)
        if (unlink(paths->pdata[i]) != 0)
            return WEIR_FAIL(error, WEIR_ERR_INVALID, "cannot remove the old trace %s: %s",
                             (char *)paths->pdata[i], strerror(errno));
    return WEIR_OK;
}
