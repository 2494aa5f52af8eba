#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"

struct unit {
    uint64_t scale;
    const char *spelling[4]; /* The first is the one we print. */
};

static const struct unit size_units[] = {
    {WEIR_GIB, {"GiB", "g", "gb"}},
    {WEIR_MIB, {"MiB", "m", "mb"}},
    {WEIR_KIB, {"KiB", "k", "kb"}},
    {1, {"B", "", "bytes"}},
};
static const struct unit time_units[] = {
    {WEIR_SECOND, {"s", "sec"}},
    {WEIR_MS, {"ms"}},
    {WEIR_US, {"us", "\u00b5s", "\u03bcs"}},
    {1, {"ns"}},
};

enum weir_status weir_count_parse(const char *text, uint64_t *count, struct weir_error *error)
{
    char *end = NULL;
    errno = 0;
    *count = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)text[0]) || *end)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "'%s' is not a whole number", text);
    if (errno)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "'%s' is too large", text);
    return WEIR_OK;
}

static uint64_t scale_of(const struct unit *unit, const char *spelling)
{
    for (;; unit++) {
        for (const char *const *known = unit->spelling; *known; known++)
            if (strcasecmp(*known, spelling) == 0)
                return unit->scale;
        if (unit->scale == 1)
            return 0;
    }
}

/* Integer arithmetic throughout: strtod would round, and would follow the locale. */
static enum weir_status parse(const char *text, const struct unit *units, const char *expected,
                              uint64_t *value, struct weir_error *error)
{
    uint64_t digits = 0, divisor = 1;
    bool fraction = false, overflow = false;
    const char *at = text;
    for (; isdigit((unsigned char)*at) || (*at == '.' && !fraction); at++) {
        if (*at == '.') {
            fraction = true;
            continue;
        }
        overflow |= __builtin_mul_overflow(digits, 10, &digits);
        overflow |= __builtin_add_overflow(digits, *at - '0', &digits);
        overflow |= __builtin_mul_overflow(divisor, fraction ? 10 : 1, &divisor);
    }
    while (*at == ' ')
        at++;
    uint64_t scale = digits == 0 && !*at ? 1 : scale_of(units, at);
    if (!isdigit((unsigned char)text[0]) || scale == 0 || (fraction && scale == 1))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "'%s' is not %s", text, expected);
    if (overflow || __builtin_mul_overflow(digits, scale, &digits))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "'%s' is too large", text);
    *value = digits / divisor;
    return WEIR_OK;
}

enum weir_status weir_size_parse(const char *text, uint64_t *bytes, struct weir_error *error)
{
    return parse(text, size_units, "a size such as 64, 4k or 1MiB", bytes, error);
}

enum weir_status weir_time_parse(const char *text, uint64_t *ns, struct weir_error *error)
{
    return parse(text, time_units, "a time such as 10us, 5ms or 2s", ns, error);
}

static struct weir_text rounded(uint64_t value, const struct unit *unit)
{
    while (unit->scale > 1 && value < unit->scale)
        unit++;
    uint64_t whole = value / unit->scale;
    uint64_t tenths = (value % unit->scale * 10 + unit->scale / 2) / unit->scale;
    struct weir_text out;
    if (tenths % 10 == 0)
        snprintf(out.text, sizeof out.text, "%" PRIu64 " %s", whole + tenths / 10,
                 unit->spelling[0]);
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64 ".%c %s", whole, (char)('0' + tenths),
                 unit->spelling[0]);
    return out;
}

static struct weir_text exact(uint64_t value, const struct unit *unit)
{
    while (unit->scale > 1 && (value == 0 || value % unit->scale))
        unit++;
    struct weir_text out;
    snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", value / unit->scale, unit->spelling[0]);
    return out;
}

struct weir_text weir_size_text(uint64_t bytes)
{
    return rounded(bytes, size_units);
}

struct weir_text weir_time_text(uint64_t ns)
{
    return rounded(ns, time_units);
}

struct weir_text weir_size_exact(uint64_t bytes)
{
    return exact(bytes, size_units);
}

struct weir_text weir_time_exact(uint64_t ns)
{
    return exact(ns, time_units);
}
