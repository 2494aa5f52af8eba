/* The pictures of a trace. Each gives an SVG document, to be freed; or NULL, with an error. */
#ifndef WEIR_RENDER_CHARTS_H
#define WEIR_RENDER_CHARTS_H

#include "trace/filter.h"

char *weir_sequence_svg(const struct weir_trace *trace, const struct weir_filter *filter,
                        struct weir_error *error);
char *weir_credits_svg(const struct weir_trace *trace, const struct weir_filter *filter,
                       struct weir_error *error);

#endif
