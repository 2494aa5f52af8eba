/* A page can hold only so many records. The window is the stretches of a trace that it holds: all
 * that the filter passes, if they fit, and otherwise those around the verdict's evidence. */
#ifndef WEIR_VIEW_WINDOW_H
#define WEIR_VIEW_WINDOW_H

#include "doctor/verdict.h"
#include "trace/filter.h"

/* Records are counted from 0 among those that the filter passes. `end` is not included. */
struct weir_window_stretch {
    uint64_t first, end;
};

struct weir_window {
    const struct weir_filter *filter;
    uint64_t total, passed, kept;
    GArray *stretches;  /* In order, and apart. */
    const char *around; /* Where they are, in words; NULL if every record that passed is kept. */
    bool overwritten;   /* The trace itself lacks records. */
};

void weir_window_choose(struct weir_window *window, const struct weir_trace *trace,
                        const struct weir_filter *filter, const struct weir_verdict *verdict,
                        uint64_t most);
void weir_window_clear(struct weir_window *window);
bool weir_window_keeps(const struct weir_window *window, uint64_t number);
/* Says what was left out and how to see it; to be freed. NULL if nothing was. */
char *weir_window_notice(const struct weir_window *window);

#endif
