/* A dictionary is the schema that a trace carries, parsed and checked. Decoding through it, rather
 * than through this program's tables, shows kinds, fields and words that a later Weir has added. */
#ifndef WEIR_TRACE_DICTIONARY_H
#define WEIR_TRACE_DICTIONARY_H

#include <glib.h>

#include "record/schema.h"

/* Every name is made of letters, digits, '-' and '_', and every field lies within a record.
 * A name that a program declared may also have spaces, any of ".:/+", letters beyond ASCII, and
 * %XX for each other byte. So none needs escaping in JSON, XML or a quoted DOT string. */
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
    struct weir_words states, triggers; /* The first state is the initial one. */
    struct weir_edge *edges;            /* Their meanings are empty. */
    size_t edge_count;
};

enum weir_ledger_role {
    WEIR_LEDGER_IS_LOCAL,
    WEIR_LEDGER_IS_BALANCE, /* Credits at the sender. */
    WEIR_LEDGER_IS_HELD,
    WEIR_LEDGER_IS_OWED,
};

struct weir_dictionary_ledger {
    const char *name; /* NULL if there is no such ledger. */
    enum weir_ledger_role role;
    uint8_t balance, held, owed; /* Unless it is local: the three of its currency. */
};

enum {
    WEIR_LONGEST_NAME = 48,
    WEIR_MOST_DICTIONARY_FIELDS = 64,
};

struct weir_dictionary {
    struct weir_dictionary_kind kinds[UINT8_MAX + 1];
    struct weir_dictionary_machine machines[UINT8_MAX + 1];
    /* Weir's own and, from WEIR_FIRST_DECLARED, those that the programs declared. */
    struct weir_dictionary_ledger ledgers[UINT8_MAX + 1];
    struct weir_words waiters, lacks, excuses; /* A number that is not in use has no name. */
    GPtrArray *memory;
};

/* NULL if the text is not a sound schema. */
struct weir_dictionary *weir_dictionary_parse(const char *json);
/* This program's own, for a trace that has lost its schema. */
struct weir_dictionary *weir_dictionary_built_in(void);
void weir_dictionary_link_currency(struct weir_dictionary *dictionary, uint8_t balance,
                                   uint8_t held, uint8_t owed);
/* Names from the dictionary, or "unknown". */
const char *weir_dictionary_ledger_name(const struct weir_dictionary *dictionary, uint8_t ledger);
const char *weir_dictionary_word(const struct weir_words *words, size_t number);
void weir_dictionary_free(struct weir_dictionary *dictionary);

#endif
