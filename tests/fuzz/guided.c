/* Joins a target to libFuzzer. The last argument is the corpus folder, which gets the seeds. */
#include "fuzz/fuzz.h"

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's.
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
int LLVMFuzzerInitialize(int *argc, char ***argv);

const bool fuzz_thorough = false;

size_t fuzz_mutate_bytes(uint8_t *data, size_t size, size_t room, G_GNUC_UNUSED GRand *dice)
{
    return LLVMFuzzerMutate(data, size, room);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    return fuzz_mutate(data, size, room, dice);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *corpus = (*argv)[*argc - 1];
    if (!g_file_test(corpus, G_FILE_TEST_IS_DIR))
        return 0;
    g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    fuzz_sow(seeds);
    for (guint i = 0; i < seeds->len; i++) {
        g_autofree char *path = g_strdup_printf("%s/seed-%u", corpus, i);
        gsize length = 0;
        const char *bytes = g_bytes_get_data(seeds->pdata[i], &length);
        g_assert_true(g_file_set_contents_full(path, bytes, (gssize)length,
                                               G_FILE_SET_CONTENTS_NONE, 0666, NULL));
    }
    return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
