/* Opening a real world, and the public way to it. */
#include <glib/gstdio.h>

#include <weir/weir.h>

#include "backends/open.h"
#include "support/nic_suite.h"

static struct weir_error error;

static enum weir_status open_world(const char *assignments, struct weir_job job,
                                   struct weir_world *world)
{
    struct weir_settings settings;
    weir_settings_init(&settings);
    g_auto(GStrv) words = g_strsplit(assignments, " ", 0);
    for (char **word = words; *word; word++)
        WEIR_ASSERT_OK(weir_settings_assign(&settings, *word, NULL));
    WEIR_ASSERT_OK(weir_settings_resolve(&settings, job.ranks, NULL));
    return weir_world_open(&settings, &job, world, &error);
}

static void test_what_cannot_open_says_why(void)
{
    struct weir_world world;
    WEIR_ASSERT_STATUS(open_world("nic=sim", (struct weir_job){0, 1}, &world), WEIR_ERR_INVALID);
    g_assert_nonnull(strstr(error.message, "launcher"));
    g_assert_cmpint(open_world("device=absent", (struct weir_job){0, 1}, &world), !=, WEIR_OK);
    WEIR_ASSERT_STATUS(open_world("interface=absent", (struct weir_job){0, 1}, &world),
                       WEIR_ERR_INVALID);
    WEIR_ASSERT_STATUS(open_world("", (struct weir_job){0, 2}, &world), WEIR_ERR_INVALID);
}

#ifdef WEIR_HAVE_OFI
static void test_ranks_share_a_job_id(void)
{
    char *folder = NULL;
    WEIR_ASSERT_OK(weir_job_folder_make(&folder, NULL));
    struct weir_world worlds[2];
    for (uint32_t rank = 0; rank < 2; rank++)
        WEIR_ASSERT_OK(open_world("", (struct weir_job){rank, 2, folder}, &worlds[rank]));
    const struct weir_writer *writer = worlds[0].recorder->writer;
    g_assert_cmphex(writer->header->job, ==, worlds[1].recorder->writer->header->job);
    struct weir_extent about = writer->header->sections[WEIR_SECTION_ABOUT];
    g_assert_nonnull(g_strstr_len((char *)writer->header + about.offset, about.count, "\nnic="));
    g_autofree char *traces = g_path_get_dirname(writer->path);
    g_autofree char *first_file = g_strdup(writer->path);
    worlds[0].release(worlds[0].owner);
    g_assert_true(g_file_test(first_file, G_FILE_TEST_EXISTS)); /* Rank 1 may yet hang for it. */
    worlds[1].release(worlds[1].owner);
    g_assert_false(g_file_test(traces, G_FILE_TEST_EXISTS));
    weir_job_folder_remove(folder);
}

static void test_a_context_opens_alone(void)
{
    struct weir_context *context;
    WEIR_ASSERT_STATUS(weir_context_open(NULL, NULL, NULL), WEIR_ERR_INVALID);
    g_setenv("WEIR_CREDITS", "many", true);
    WEIR_ASSERT_STATUS(weir_context_open(NULL, &context, NULL), WEIR_ERR_INVALID);
    g_unsetenv("WEIR_CREDITS");
    WEIR_ASSERT_OK(weir_context_open(NULL, &context, NULL));
    g_assert_cmpint(weir_context_ranks(context), ==, 1);
    WEIR_ASSERT_OK(weir_context_close(context));
}
#endif

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/world/refusals", test_what_cannot_open_says_why);
#ifdef WEIR_HAVE_OFI
    g_test_add_func("/world/job-id", test_ranks_share_a_job_id);
    g_test_add_func("/world/context", test_a_context_opens_alone);
#endif
    return g_test_run();
}
