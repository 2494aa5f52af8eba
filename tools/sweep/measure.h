/* What is measured at each point of a sweep. One row gives a measure's column, field and chart. */
#ifndef WEIR_SWEEP_MEASURE_H
#define WEIR_SWEEP_MEASURE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/units.h"

/* The order is that of the CSV's columns: add to the end. */
enum weir_measure {
    WEIR_MEASURE_TIME,
    WEIR_MEASURE_MESSAGES,
    WEIR_MEASURE_BYTES,
    WEIR_MEASURE_LATENCY,
    WEIR_MEASURE_LATENCY_P99,
    WEIR_MEASURE_BANDWIDTH,
    WEIR_MEASURE_RATE,
    WEIR_MEASURE_STALLS,
    WEIR_MEASURE_STALLED,
    WEIR_MEASURE_RNR,
    WEIR_MEASURE_CREDIT_MESSAGES,
    WEIR_MEASURE_RING_WRITES,
    WEIR_MEASURE_UNEXPECTED,
    WEIR_MEASURE_UNEXPECTED_MEMORY,
    WEIR_MEASURE_RECEIVE_MEMORY,
    WEIR_MEASURE_PINNED_MEMORY,
    WEIR_MEASURES
};

enum weir_unit {
    WEIR_UNIT_COUNT,
    WEIR_UNIT_NS,
    WEIR_UNIT_BYTES,
    WEIR_UNIT_BYTES_PER_S,
    WEIR_UNIT_PER_S,
};

struct weir_measure_row {
    const char *name;  /* For --measure, and the table. */
    const char *field; /* In JSON and CSV, with its unit. */
    enum weir_unit unit;
    const char *title;
    bool usual; /* Shown unless --measure is given. */
};
extern const struct weir_measure_row weir_measures[WEIR_MEASURES];

/* What a run cannot show, such as the bandwidth of one that hung, is not known. */
struct weir_figures {
    bool known[WEIR_MEASURES];
    uint64_t value[WEIR_MEASURES];
};

static inline void weir_figure_set(struct weir_figures *figures, enum weir_measure measure,
                                   uint64_t value)
{
    figures->known[measure] = true;
    figures->value[measure] = value;
}

struct weir_shown {
    enum weir_measure measures[WEIR_MEASURES];
    size_t count;
};

/* Each of `lists` is names with commas between. NULL chooses the usual ones. */
enum weir_status weir_measures_choose(char **lists, struct weir_shown *shown,
                                      struct weir_error *error);

/* "6.80 us", "24.1 GB/s". An axis's tick drops the zeroes that a column keeps. */
struct weir_text weir_figure_text(enum weir_unit unit, double value, bool keep_zeroes);

#endif
