/* Counts, sizes and times, as people type them and as they like to read them. */
#ifndef WEIR_BASE_UNITS_H
#define WEIR_BASE_UNITS_H

#include <stdint.h>

#include <weir/status.h>

#define WEIR_KIB UINT64_C(1024)
#define WEIR_MIB (1024 * WEIR_KIB)
#define WEIR_GIB (1024 * WEIR_MIB)
#define WEIR_US UINT64_C(1000)
#define WEIR_MS (1000 * WEIR_US)
#define WEIR_SECOND (1000 * WEIR_MS)
#define WEIR_NEVER UINT64_MAX

/* A sum of times that stops at WEIR_NEVER. */
static inline uint64_t weir_later(uint64_t time, uint64_t by)
{
    return by > WEIR_NEVER - time ? WEIR_NEVER : time + by;
}

/* "12" or "0x7fff". */
enum weir_status weir_count_parse(const char *text, uint64_t *count, struct weir_error *error);
/* "64", "4k", "1.5 MiB". Every multiple is a power of 1024. */
enum weir_status weir_size_parse(const char *text, uint64_t *bytes, struct weir_error *error);
/* "10us", "2.5 ms". Only zero may go without a unit. */
enum weir_status weir_time_parse(const char *text, uint64_t *ns, struct weir_error *error);

/* Returned by value, so that `weir_size_text(n).text` can be a printf argument. */
struct weir_text {
    char text[32];
};

/* Rounded, for prose: "1 MiB", "41.2 us". */
struct weir_text weir_size_text(uint64_t bytes);
struct weir_text weir_time_text(uint64_t ns);
/* Exact and without a space, so that they parse back: "4KiB", "1500us". */
struct weir_text weir_size_exact(uint64_t bytes);
struct weir_text weir_time_exact(uint64_t ns);

#endif
