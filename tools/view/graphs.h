/* The page's graphs, laid out by Graphviz. Each gives SVG, to be freed; or NULL, with an error. */
#ifndef WEIR_VIEW_GRAPHS_H
#define WEIR_VIEW_GRAPHS_H

#include "doctor/graph.h"
#include "view/reel.h"

/* A machine with the edges that it declares, and any others that the reel's records took. State N
 * has the class sN, and the edge from M to N has eM_N, by which the page lights them. */
char *weir_view_machine_svg(const struct weir_reel *reel, uint8_t machine,
                            struct weir_error *error);
char *weir_view_waits_svg(const struct weir_wait_graph *graph, struct weir_error *error);
/* The same in brief, to be read at a glance: a few ranks' numbers, and each one's chief wait. */
char *weir_view_waits_sketch_svg(const struct weir_wait_graph *graph, struct weir_error *error);

#endif
