/* Runs a target without libFuzzer, under any compiler:
 *
 *     test-fuzz-NAME MUTANTS [FILE...]
 *
 * It tries the files, the seeds, and so many mutants of the seeds, the same ones each time. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"

enum {
    MOST_GROWTH = 256,
    MOST_CHANGES = 6,
    LONGEST_PIECE = 16,
};

const bool fuzz_thorough = true;

size_t fuzz_mutate_bytes(uint8_t *data, size_t size, size_t room, GRand *dice)
{
    static const uint8_t edges[] = {0, 1, 2, 0x7f, 0x80, 0xff, '\n', ' ', '9'};
    if (size == 0)
        return 0;
    size_t at = g_rand_int(dice) % size, from = g_rand_int(dice) % size;
    size_t piece = 1 + g_rand_int(dice) % MIN(size - MAX(at, from), LONGEST_PIECE);
    switch (g_rand_int(dice) % 6) {
    case 0:
        data[at] ^= 1U << g_rand_int(dice) % 8;
        return size;
    case 1:
        data[at] = edges[g_rand_int(dice) % sizeof edges];
        return size;
    case 2:
        data[at] = (uint8_t)g_rand_int(dice);
        return size;
    case 3:
        memmove(data + at, data + at + piece, size - at - piece);
        return size - piece;
    case 4:
        if (size + piece <= room) {
            memmove(data + at + piece, data + at, size - at);
            size += piece;
        }
        G_GNUC_FALLTHROUGH;
    default:
        memmove(data + at, data + from, piece);
        return size;
    }
}

/* The name is printed first, since a failure does not return. The copy lets ASan see its end. */
static void try(const char *name, size_t number, const void *data, size_t size)
{
    printf("%s %zu\n", name, number);
    fflush(stdout);
    g_autofree uint8_t *copy = g_memdup2(data, size);
    LLVMFuzzerTestOneInput(size ? copy : (const uint8_t *)"", size);
}

static void try_mutant(GPtrArray *seeds, guint32 number)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(number);
    size_t size = 0;
    const void *seed = g_bytes_get_data(seeds->pdata[number % seeds->len], &size);
    size_t room = size + MOST_GROWTH;
    uint8_t *data = memcpy(g_malloc(room), seed, size);
    for (int changes = g_rand_int_range(dice, 1, MOST_CHANGES + 1); changes > 0; changes--)
        size = fuzz_mutate(data, size, room, dice);
    try("mutant", number, data, size);
    g_free(data);
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, >=, 2);
    for (int i = 2; i < argc; i++) {
        g_autoptr(GBytes) file = fuzz_read(argv[i]);
        try(argv[i], (size_t)i - 2, g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    }
    g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    fuzz_sow(seeds);
    if (seeds->len == 0)
        g_error("the target has no seeds");
    for (guint i = 0; i < seeds->len; i++)
        try("seed", i, g_bytes_get_data(seeds->pdata[i], NULL), g_bytes_get_size(seeds->pdata[i]));
    for (guint32 i = 0, mutants = (guint32)strtoul(argv[1], NULL, 10); i < mutants; i++)
        try_mutant(seeds, i);
    return 0;
}
