/* Planning the guest's writable folders.
 *
 * Folders may lie inside one another: a build tree under /tmp, or $TMPDIR under the current folder.
 * A parent is mounted before its children, so it hides none of them. Nothing is mounted inside a
 * shared folder, so every write below one reaches the host, and by one route. */
#include "softroce/folders.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

static bool is_the_kernels(const char *path)
{
    return is_within(path, "/proc") || is_within(path, "/sys") ||
           (is_within(path, "/dev") && !is_within(path, "/dev/shm"));
}

/* Gives the reason if the folder cannot be added. */
static const char *add(GArray *folders, const char *name, bool shared)
{
    g_autofree char *path = realpath(name, NULL);
    if (!path)
        return g_strerror(errno);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return "it is not a folder";
    if (is_the_kernels(path))
        return "the guest has its own";
    struct weir_folder folder = {g_steal_pointer(&path), shared};
    g_array_append_val(folders, folder);
    return NULL;
}

static int parents_first(const void *left, const void *right)
{
    const struct weir_folder *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : b->shared - a->shared;
}

static bool is_covered(const GArray *folders, guint index)
{
    const struct weir_folder *all = &g_array_index(folders, struct weir_folder, 0);
    for (guint i = 0; i < index; i++)
        if (is_within(all[index].path, all[i].path) && (all[i].shared || !all[index].shared))
            return true;
    return false;
}

static void clear_folder(void *folder)
{
    g_free(((struct weir_folder *)folder)->path);
}

static bool share(GArray *folders, const char *name, struct weir_error *error)
{
    const char *reason = add(folders, name, true);
    if (reason)
        weir_error_set(error, WEIR_ERR_INVALID, "cannot share '%s' with the guest: %s", name,
                       reason);
    return !reason;
}

GArray *weir_folders_plan(char **mounts, struct weir_error *error)
{
    g_autoptr(GArray) folders = g_array_new(FALSE, FALSE, sizeof(struct weir_folder));
    g_array_set_clear_func(folders, clear_folder);
    if (!share(folders, ".", error))
        return NULL;
    for (char **mount = mounts; mount && *mount; mount++)
        if (!share(folders, *mount, error))
            return NULL;
    /* One that the host lacks is no loss. */
    const char *const temporary[] = {"/tmp", "/var/tmp", "/run", g_get_tmp_dir()};
    for (size_t i = 0; i < G_N_ELEMENTS(temporary); i++)
        add(folders, temporary[i], false);

    g_array_sort(folders, parents_first);
    for (guint i = folders->len; i-- > 0;)
        if (is_covered(folders, i))
            g_array_remove_index(folders, i);
    return g_steal_pointer(&folders);
}
