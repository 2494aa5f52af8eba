#include <glib/gstdio.h>
#include <glob.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "trace/folder.h"

static char *scratch;

GStrv fuzz_files(const char *pattern)
{
    g_assert_nonnull(g_getenv("WEIRTEST_SOURCE"));
    g_autofree char *path = g_build_filename(g_getenv("WEIRTEST_SOURCE"), pattern, NULL);
    glob_t found;
    if (glob(path, GLOB_BRACE, NULL, &found) != 0)
        g_error("no file matches %s", path);
    GStrv paths = g_strdupv(found.gl_pathv);
    globfree(&found);
    return paths;
}

GBytes *fuzz_read(const char *path)
{
    char *bytes = NULL;
    gsize length = 0;
    if (!g_file_get_contents(path, &bytes, &length, NULL))
        g_error("cannot read %s", path);
    return g_bytes_new_take(bytes, length);
}

static void remove_scratch(void)
{
    g_rmdir(fuzz_scratch());
}

const char *fuzz_scratch(void)
{
    if (!scratch) {
        scratch = g_dir_make_tmp("weir-fuzz-XXXXXX", NULL);
        g_assert_nonnull(scratch);
        atexit(remove_scratch);
    }
    g_autoptr(GPtrArray) paths = weir_folder_list(scratch, NULL);
    for (guint i = 0; i < paths->len; i++)
        g_unlink(paths->pdata[i]);
    return scratch;
}

char *fuzz_write(const char *name, const void *bytes, size_t length)
{
    char *path = g_build_filename(scratch, name, NULL);
    g_assert_true(g_file_set_contents_full(path, length ? bytes : "", (gssize)length,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}
