/* A vocabulary: the names of one enum's values, shared by code, traces, diagrams and the manual. */
#ifndef WEIR_BASE_WORDS_H
#define WEIR_BASE_WORDS_H

#include <stddef.h>

#include "base/macros.h"

struct weir_word {
    const char *name;
    const char *meaning;
};

struct weir_words {
    const char *name;
    const struct weir_word *word; /* Indexed by the enum. */
    size_t count;
};

/* One list of X(CONSTANT, "name", "meaning") rows gives both an enum and its words. */
#define WEIR_AS_ENUM(constant, name, meaning) constant,
#define WEIR_AS_WORD(constant, name, meaning) {name, meaning},
#define WEIR_DEFINE_WORDS(variable, title, LIST)                            \
    static const struct weir_word variable##_rows[] = {LIST(WEIR_AS_WORD)}; \
    const struct weir_words variable = {title, variable##_rows, WEIR_LEN(variable##_rows)}

/* Both give "unknown" for a value outside the vocabulary, as a damaged trace may hold. */
const char *weir_words_name(const struct weir_words *words, size_t value);
const char *weir_words_meaning(const struct weir_words *words, size_t value);
/* The value with this name, in any letter case, or -1. */
int weir_words_find(const struct weir_words *words, const char *name);
/* The name that a mistyped one was most likely meant to be. */
const char *weir_words_nearest(const struct weir_words *words, const char *typed);

/* For candidates that are not a vocabulary: start from {typed}, offer each, then read `best`. */
struct weir_nearest {
    const char *typed;
    const char *best;
    size_t distance;
};
void weir_nearest_offer(struct weir_nearest *nearest, const char *candidate);

#endif
