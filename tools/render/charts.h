/* The charts of a trace. Each gives a document, to be freed; or NULL, with an error. */
#ifndef WEIR_RENDER_CHARTS_H
#define WEIR_RENDER_CHARTS_H

#include "trace/filter.h"

struct weir_chart_plan {
    const struct weir_trace *trace;
    const struct weir_filter *filter;
    const char *ledger; /* Credits: the one to draw, or NULL for the most telling. */
    size_t events;      /* Sequence: about how many to show, or 0 for what suits the format. */
    bool ascii;         /* Text: nothing else may be used. */
};

char *weir_sequence_svg(const struct weir_chart_plan *plan, struct weir_error *error);
char *weir_sequence_text(const struct weir_chart_plan *plan, struct weir_error *error);
char *weir_credits_svg(const struct weir_chart_plan *plan, struct weir_error *error);

#endif
