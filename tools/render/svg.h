/* Writing SVG. Text stays text, so that it can be searched and copied. */
#ifndef WEIR_RENDER_SVG_H
#define WEIR_RENDER_SVG_H

#include <glib.h>

#include "base/error.h"

#define WEIR_FONT "DejaVu Sans, Verdana, sans-serif"

/* The hues are Okabe and Ito's, which colour-blind readers can tell apart. */
#define WEIR_INK "#1c2330"
#define WEIR_GREY "#667085"
#define WEIR_FAINT "#d5d9e0"
#define WEIR_PAPER "#f3f5f8"
#define WEIR_BLUE "#0072b2"
#define WEIR_SKY "#8ecbee"
#define WEIR_GREEN "#00805d"
#define WEIR_ORANGE "#b87400"
#define WEIR_PURPLE "#a8508a"
#define WEIR_RED "#c43d00"

struct weir_pen {
    double size;
    const char *colour;
    const char *anchor; /* "start" if NULL, "middle" or "end". */
    gboolean bold;
};

/* `y` is the middle of the line. Gives the text's width, roughly. */
WEIR_PRINTF(5)
double weir_svg_text(GString *svg, double x, double y, struct weir_pen pen, const char *format,
                     ...);
double weir_svg_text_width(const char *text, double size);
/* `style` is further attributes. */
void weir_svg_line(GString *svg, double x1, double y1, double x2, double y2, const char *colour,
                   const char *style);
void weir_svg_box(GString *svg, double x, double y, double width, double height, const char *fill,
                  const char *style);
/* Makes the drawing a whole document, on white, under a title and a subtitle. */
void weir_svg_finish(GString *svg, double width, double height, const char *title,
                     const char *subtitle);

enum {
    WEIR_SVG_MARGIN = 24,
    WEIR_SVG_TOP = 76, /* The titles are above this. */
};

#endif
