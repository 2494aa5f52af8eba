/* A sweep's results, in each form. */
#ifndef WEIR_SWEEP_REPORT_H
#define WEIR_SWEEP_REPORT_H

#include "sweep/sweep.h"

enum {
    WEIR_SWEEP_MOST_SERIES = 8 /* In a plot. */
};

/* The table is printed a row at a time, as the points are run. */
void weir_sweep_print_heading(const struct weir_sweep *sweep);
void weir_sweep_print_row(const struct weir_sweep *sweep, size_t index);
/* What went wrong at the points that did not end as expected. */
void weir_sweep_print_troubles(const struct weir_sweep *sweep, FILE *out);

/* Each result is to be freed. CSV and JSON have every measure, shown or not. */
char *weir_sweep_csv(const struct weir_sweep *sweep);
json_object *weir_sweep_json(const struct weir_sweep *sweep);
char *weir_sweep_svg(const struct weir_sweep *sweep);

#endif
