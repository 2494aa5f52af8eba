#include "base/words.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    LONGEST_COMPARED = 40
};

const char *weir_words_name(const struct weir_words *words, size_t value)
{
    return value < words->count ? words->word[value].name : "unknown";
}

const char *weir_words_meaning(const struct weir_words *words, size_t value)
{
    return value < words->count ? words->word[value].meaning : "unknown";
}

int weir_words_find(const struct weir_words *words, const char *name)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcasecmp(words->word[i].name, name) == 0)
            return (int)i;
    return -1;
}

const char *weir_words_nearest(const struct weir_words *words, const char *typed)
{
    struct weir_nearest nearest = {typed};
    for (size_t i = 0; i < words->count; i++)
        weir_nearest_offer(&nearest, words->word[i].name);
    return nearest.best;
}

static int same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edit distance, counting two swapped letters as one slip. */
static size_t slips_between(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_COMPARED), columns = strnlen(b, LONGEST_COMPARED);
    size_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = WEIR_MIN(best, WEIR_MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = WEIR_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

void weir_nearest_offer(struct weir_nearest *nearest, const char *candidate)
{
    size_t distance = slips_between(nearest->typed, candidate);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
