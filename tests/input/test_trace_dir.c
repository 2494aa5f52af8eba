/* A program that links the library has no launcher to check its trace_dir for it. */
#include <glib/gstdio.h>

#include "core/core.h"
#include "support/trace_check.h"

static enum weir_status open_in(const char *folder, struct weir_writer **writer,
                                struct weir_error *error)
{
    struct weir_settings settings = trace_settings("trace_tail=4k", 2);
    struct weir_writer_plan plan = {&settings, weir_machines, folder, .ranks = 2, .rank_count = 1};
    return weir_writer_open(&plan, writer, error);
}

static void test_only_a_finished_trace_is_replaced(void)
{
    g_autofree char *folder = trace_folder_new(), *text = NULL;
    g_autofree char *path = g_build_filename(folder, "rank-0" WEIR_FILE_SUFFIX, NULL);
    struct weir_writer *writer = NULL, *second = NULL;
    struct weir_error error;
    g_assert_true(g_file_set_contents(path, "mine", -1, NULL));
    g_assert_cmpint(open_in(folder, &writer, &error), ==, WEIR_ERR_INVALID);
    g_assert_nonnull(strstr(error.message, "is not a Weir trace"));
    g_assert_cmpint(open_in(path, &writer, &error), !=, WEIR_OK);
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_assert_cmpstr(text, ==, "mine");

    g_unlink(path);
    g_assert_cmpint(open_in(folder, &writer, &error), ==, WEIR_OK);
    g_assert_cmpint(open_in(folder, &second, &error), ==, WEIR_ERR_INVALID);
    g_assert_nonnull(strstr(error.message, "running job"));
    weir_writer_close(writer);
    g_assert_cmpint(open_in(folder, &second, &error), ==, WEIR_OK);
    weir_writer_close(second);
    g_assert_cmpint(weir_trace_folder_prepare(folder, NULL), ==, WEIR_OK);
    g_rmdir(folder);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/trace-dir/replaces", test_only_a_finished_trace_is_replaced);
    return g_test_run();
}
