/* A time axis that cuts out long silences, so that a slow handshake or a hang does not squeeze the
 * rest into a corner. Between the cuts, it is to one scale. */
#ifndef WEIR_RENDER_AXIS_H
#define WEIR_RENDER_AXIS_H

#include <glib.h>
#include <stdint.h>

enum {
    WEIR_MOST_CUTS = 6,
    WEIR_CUT_WIDTH = 22,
};

struct weir_cut {
    uint64_t from, to;
};

struct weir_axis {
    double left, width, scale;
    uint64_t first, last;
    struct weir_cut cuts[WEIR_MOST_CUTS]; /* In order. */
    size_t cut_count;
};

/* `times`, of uint64_t, are when something happens. There is at least one. They get sorted. */
void weir_axis_fit(struct weir_axis *axis, GArray *times, double left, double width);
double weir_axis_x(const struct weir_axis *axis, uint64_t t);
void weir_axis_draw(const struct weir_axis *axis, GString *svg, double y);
/* Marks the cuts across a chart. */
void weir_axis_draw_cuts(const struct weir_axis *axis, GString *svg, double top, double height);

#endif
