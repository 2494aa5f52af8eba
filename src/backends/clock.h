/* The real clock. */
#ifndef WEIR_BACKENDS_CLOCK_H
#define WEIR_BACKENDS_CLOCK_H

#include "seam/clock.h"

/* `crowded` says that this host has more ranks than processors. */
struct weir_clock weir_real_clock(bool crowded);
/* How long that sleep may last, if it starts at `now`; WEIR_NEVER for no limit. */
uint64_t weir_sleep_length_ns(const struct weir_sleep *sleep, uint64_t now);

#endif
