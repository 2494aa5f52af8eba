/* What C lacks, and nearly every file wants. */
#ifndef WEIR_BASE_MACROS_H
#define WEIR_BASE_MACROS_H

#define WEIR_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define WEIR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WEIR_MAX(a, b) ((a) > (b) ? (a) : (b))

#define WEIR_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define WEIR_UNUSED __attribute__((unused))
/* For the rare branch of a function that runs for every record. Kept out of line, it does not make
 * the common branch save registers. */
#define WEIR_SELDOM __attribute__((noinline))

#endif
