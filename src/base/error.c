#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void weir_error_set(struct weir_error *error, enum weir_status status, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void weir_error_prefix(struct weir_error *error, const char *format, ...)
{
    if (!error)
        return;
    struct weir_error before = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    size_t used = strlen(error->message);
    size_t kept = strnlen(before.message, sizeof error->message - used - 1);
    memcpy(error->message + used, before.message, kept);
    error->message[used + kept] = '\0';
}
