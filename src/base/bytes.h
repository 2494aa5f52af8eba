/* Reading and writing little-endian fields, one after another, at any alignment. */
#ifndef WEIR_BASE_BYTES_H
#define WEIR_BASE_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Weir needs a little-endian machine");

static inline void weir_put(uint8_t **at, uint64_t value, size_t bytes)
{
    memcpy(*at, &value, bytes);
    *at += bytes;
}

static inline uint64_t weir_take(const uint8_t **at, size_t bytes)
{
    uint64_t value = 0;
    memcpy(&value, *at, bytes);
    *at += bytes;
    return value;
}

/* memcpy, for callers whose pointers may be NULL when the length is 0. */
static inline void weir_copy(void *to, const void *from, size_t length)
{
    if (length)
        memcpy(to, from, length);
}

/* Looks at every byte, so that the time taken does not tell how many were right. */
static inline bool weir_secrets_equal(const void *a, const void *b, size_t length)
{
    unsigned difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= ((const uint8_t *)a)[i] ^ ((const uint8_t *)b)[i];
    return difference == 0;
}

static inline uint64_t weir_round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) / step * step;
}

#endif
