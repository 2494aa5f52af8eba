/* The viewer: a trace as one HTML file that needs nothing else. */
#ifndef WEIR_VIEW_PAGE_H
#define WEIR_VIEW_PAGE_H

#include "trace/filter.h"

struct weir_page_plan {
    const char *path;
    const char *name; /* The trace's. */
    const struct weir_filter *filter;
    uint64_t most_records;
};

/* Refuses a name that is not a page's, and a file that is not one of our pages. */
enum weir_status weir_page_check_path(const char *path, struct weir_error *error);
/* Adds to `notices` whatever the page had to leave out, as strings to be freed. */
enum weir_status weir_page_write(const struct weir_trace *trace, const struct weir_page_plan *plan,
                                 GPtrArray *notices, struct weir_error *error);

#endif
