/* A fuzz target is one fuzz_NAME.c. It is linked with libFuzzer for the long run (ci/fuzz), and
 * with seeded.c as an ordinary test. */
#ifndef WEIR_TESTS_FUZZ_H
#define WEIR_TESTS_FUZZ_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A target gives these three. The first aborts if the input breaks a promise. */
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Adds its seeds, as GBytes. */
void fuzz_sow(GPtrArray *seeds);
/* Changes an input in place, and gives its new size. */
size_t fuzz_mutate(uint8_t *data, size_t size, size_t room, GRand *dice);

/* Its driver gives these: a mutation that knows no format, and whether to make the slow checks. */
size_t fuzz_mutate_bytes(uint8_t *data, size_t size, size_t room, GRand *dice);
extern const bool fuzz_thorough;

/* The source tree's files that match a shell pattern, of which there must be some. */
GStrv fuzz_files(const char *pattern);
GBytes *fuzz_read(const char *path);
/* An empty folder, the same one each time. It is removed at exit. */
const char *fuzz_scratch(void);
/* Writes a file there, and gives its path. */
char *fuzz_write(const char *name, const void *bytes, size_t length);

/* Reads an input from the front. Past its end, it is all zeroes. */
struct fuzz_input {
    const uint8_t *data;
    size_t left;
};

static inline uint8_t fuzz_byte(struct fuzz_input *input)
{
    return input->left ? (input->left--, *input->data++) : 0;
}

static inline void fuzz_bytes(struct fuzz_input *input, uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        bytes[i] = fuzz_byte(input);
}

#endif
