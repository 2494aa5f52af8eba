/* Filling in a struct weir_error. */
#ifndef WEIR_BASE_ERROR_H
#define WEIR_BASE_ERROR_H

#include <weir/status.h>

#include "base/words.h"

extern const struct weir_words weir_status_words;

WEIR_PRINTF(3)
void weir_error_set(struct weir_error *error, enum weir_status status, const char *format, ...);

/* Sets the error and gives its status, for `return WEIR_FAIL(...)`. A macro, so that static
 * analysis can see that the result is the status passed in. */
#define WEIR_FAIL(error, status, ...) (weir_error_set(error, status, __VA_ARGS__), (status))

/* Puts the place where it happened, such as "file:3:1: ", in front of the message. */
WEIR_PRINTF(2) void weir_error_prefix(struct weir_error *error, const char *format, ...);

#endif
