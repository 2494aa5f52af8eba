/* What a sweep varies: one --vary, parsed and checked. */
#ifndef WEIR_SWEEP_VARIABLE_H
#define WEIR_SWEEP_VARIABLE_H

#include <glib.h>
#include <stdbool.h>

#include "base/settings.h"

enum {
    WEIR_SWEEP_MOST_POINTS = 10000
};

struct weir_value {
    char *text;   /* As it would be typed. */
    bool numeric; /* Not a word such as "on" or "auto". */
    uint64_t number;
};

struct weir_variable {
    char *key;
    enum weir_variable_kind {
        WEIR_VARY_RANKS,
        WEIR_VARY_SIZE,
        WEIR_VARY_SEED,
        WEIR_VARY_FLAW,
        WEIR_VARY_FAULT,
        WEIR_VARY_SETTING,
    } kind;
    enum weir_setting_type type;
    GArray *values; /* Of struct weir_value. There is at least one, and no two are alike. */
};

/* Takes "KEY=V1,V2,A..B,A..B:x2". NULL, with an error, unless each value is valid by itself. */
struct weir_variable *weir_variable_parse(const char *text, struct weir_error *error);
void weir_variable_free(struct weir_variable *variable);

static inline const struct weir_value *weir_variable_at(const struct weir_variable *variable,
                                                        size_t index)
{
    return &g_array_index(variable->values, struct weir_value, index);
}

/* For a flaw or a fault: whether this value is the lack of one. */
bool weir_value_is_none(const struct weir_value *value);

#endif
