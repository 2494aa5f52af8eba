/* Learning, in time, that pages have been taken from under an address. */
#ifndef WEIR_BACKENDS_MAP_WATCH_H
#define WEIR_BACKENDS_MAP_WATCH_H

#include <stdint.h>

#include "base/error.h"

/* From `start` up to but not including `end`. */
struct weir_range {
    uintptr_t start, end;
};

struct weir_map_watch;

/* NULL, with the reason, if the kernel cannot report changes. */
struct weir_map_watch *weir_map_watch_open(struct weir_error *error);
void weir_map_watch_close(struct weir_map_watch *watch);

/* After WEIR_OK, every change to the range's pages is reported. */
enum weir_status weir_map_watch_add(struct weir_map_watch *watch, struct weir_range range,
                                    struct weir_error *error);

typedef void weir_map_changed(void *user, struct weir_range range);
/* Reports every change that any thread could have seen before this call, and perhaps more: when in
 * doubt, it reports that everything has changed. */
void weir_map_watch_catch_up(struct weir_map_watch *watch, weir_map_changed *changed, void *user);

#endif
