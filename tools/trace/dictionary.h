/* A dictionary is the schema that a trace carries, parsed and checked. Decoding through it, rather
 * than through this program's tables, shows kinds, fields and words that a later Weir has added. */
#ifndef WEIR_TRACE_DICTIONARY_H
#define WEIR_TRACE_DICTIONARY_H

#include <glib.h>

#include "record/schema.h"

/* Every name is made of letters, digits, '-' and '_', and every field lies within a record. */
struct weir_dictionary_field {
    const char *name;
    uint8_t offset, size;
    enum weir_field_type type;
    struct weir_words words;
};

struct weir_dictionary_kind {
    const char *name;  /* NULL if there is no such kind. */
    const char *extra; /* As in struct weir_kind_row. */
    struct weir_dictionary_field *fields;
    size_t field_count;
};

struct weir_dictionary_machine {
    const char *name;
    struct weir_words states, triggers;
};

enum {
    WEIR_LONGEST_NAME = 48,
    WEIR_MOST_DICTIONARY_FIELDS = 64,
};

struct weir_dictionary {
    struct weir_dictionary_kind kinds[UINT8_MAX + 1];
    struct weir_dictionary_machine machines[UINT8_MAX + 1];
    GPtrArray *memory;
};

/* NULL if the text is not a sound schema. */
struct weir_dictionary *weir_dictionary_parse(const char *json);
/* This program's own, for a trace that has lost its schema. */
struct weir_dictionary *weir_dictionary_built_in(void);
void weir_dictionary_free(struct weir_dictionary *dictionary);

#endif
