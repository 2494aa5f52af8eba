/* Every way in which a program can put new pages under an old address. */
#ifndef WEIR_TESTS_REMAPS_H
#define WEIR_TESTS_REMAPS_H

#include <stddef.h>

struct weir_remap {
    const char *name;
    void (*apply)(void *start, size_t length); /* Whole pages, which then read as zeroes. */
};

extern const struct weir_remap weir_remaps[];
extern const size_t weir_remap_count;

/* Private anonymous pages, filled with this byte. */
char *weir_pages_map(size_t length, int fill);

#endif
