/* A chart's axis: where a value lies along it, and which values deserve a tick. */
#ifndef WEIR_SWEEP_SCALE_H
#define WEIR_SWEEP_SCALE_H

#include "sweep/measure.h"

enum {
    WEIR_MOST_TICKS = 12
};

struct weir_scale {
    double least, most;
    bool logarithmic;
    double ticks[WEIR_MOST_TICKS];
    size_t tick_count;
};

/* A scale between round values that holds `least` to `most`. A linear one starts from zero, so that
 * a small change looks small. A logarithmic one needs `least` above zero. */
struct weir_scale weir_scale_fit(enum weir_unit unit, double least, double most, bool logarithmic);
/* From 0 to 1. */
double weir_scale_place(const struct weir_scale *scale, double value);

#endif
