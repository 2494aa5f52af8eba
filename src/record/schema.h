/* The schema names every kind of record and every field. Each trace carries it, as JSON. */
#ifndef WEIR_RECORD_SCHEMA_H
#define WEIR_RECORD_SCHEMA_H

#include <stdio.h>

#include "base/machine.h"
#include "record/record.h"

/* A seam call is an effect whose result is an input. */
enum weir_role {
    WEIR_ROLE_NOTE,
    WEIR_ROLE_INPUT,
    WEIR_ROLE_EFFECT
};

enum weir_field_type {
    WEIR_FIELD_UINT,
    WEIR_FIELD_INT,
    WEIR_FIELD_BOOL,
    WEIR_FIELD_HEX,     /* 64 bits that JSON numbers could not hold. */
    WEIR_FIELD_WORD,    /* From the field's vocabulary; 255 means none. */
    WEIR_FIELD_TEXT,    /* Padded with zeroes. */
    WEIR_FIELD_MACHINE, /* A machine; the next two types are its words. */
    WEIR_FIELD_STATE,
    WEIR_FIELD_TRIGGER,
    WEIR_FIELD_GID, /* 16 bytes, shown as an IPv6 address. */
};

struct weir_field {
    const char *name;
    uint8_t offset, size;
    enum weir_field_type type;
    const struct weir_words *words;
};

enum {
    WEIR_MOST_FIELDS = 20
};

struct weir_kind_row {
    const char *name; /* NULL for the kinds that only the file format knows. */
    enum weir_role role;
    const char *meaning;
    const char *extra; /* The extra bytes' name: "text" is text, anything else is shown in hex. */
    struct weir_field fields[WEIR_MOST_FIELDS]; /* Up to the first with no name. */
};

extern const struct weir_kind_row weir_kinds[WEIR_KIND_COUNT];

/* `machines` is NULL for a verbs program, which has only its QPs' machine. */
void weir_schema_print(const struct weir_machine *const machines[WEIR_MACHINE_COUNT], FILE *out);

#endif
