#include "sweep/scale.h"

#include <math.h>

enum {
    MOST_STEPS = 6
};

/* Bytes are round in powers of two, and all else at 1, 2 and 5 times a power of ten. */
static double round_step(enum weir_unit unit, double least)
{
    static const double factors[] = {2, 2.5, 2};
    double step = 1;
    for (size_t i = 0; step < least; i++)
        step *= unit == WEIR_UNIT_BYTES ? 2 : factors[i % 3];
    return step;
}

static void fit_linear(struct weir_scale *scale, enum weir_unit unit, double most)
{
    double step = round_step(unit, most / MOST_STEPS);
    do
        scale->ticks[scale->tick_count] = step * (double)scale->tick_count;
    while (scale->ticks[scale->tick_count++] < fmax(most, 1));
}

static void fit_logarithmic(struct weir_scale *scale, enum weir_unit unit, double least,
                            double most)
{
    double base = unit == WEIR_UNIT_BYTES ? 4 : 10, first = 1, factor = base;
    while (first * base <= least)
        first *= base;
    while (first * pow(factor, WEIR_MOST_TICKS - 3) < most)
        factor *= base;
    do
        scale->ticks[scale->tick_count] = first * pow(factor, (double)scale->tick_count);
    while (scale->ticks[scale->tick_count++] < fmax(most, 2 * first));
}

struct weir_scale weir_scale_fit(enum weir_unit unit, double least, double most, bool logarithmic)
{
    struct weir_scale scale = {.logarithmic = logarithmic};
    if (logarithmic)
        fit_logarithmic(&scale, unit, least, most);
    else
        fit_linear(&scale, unit, most);
    scale.least = scale.ticks[0];
    scale.most = scale.ticks[scale.tick_count - 1];
    return scale;
}

double weir_scale_place(const struct weir_scale *scale, double value)
{
    if (scale->most <= scale->least)
        return 0.5;
    return scale->logarithmic ? log(value / scale->least) / log(scale->most / scale->least)
                              : (value - scale->least) / (scale->most - scale->least);
}
