/* The page's description of its trace: all that is not in a table. page/data.js lists its parts. */
#ifndef WEIR_VIEW_ABOUT_H
#define WEIR_VIEW_ABOUT_H

#include "doctor/graph.h"
#include "view/reel.h"

struct weir_view {
    const char *name;
    const struct weir_wait_graph *graph; /* With the verdict. */
    struct weir_window window;
    struct weir_reel reel;
    GArray *samples;    /* Of all the tracks that are described, one after another. */
    GPtrArray *notices; /* Of strings: what the page lacks. */
};

/* Also fills in the samples, and may add notices. */
json_object *weir_view_describe(struct weir_view *view);

#endif
