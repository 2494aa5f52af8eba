/* Saving a picture in the format that its name asks for. Graphviz and librsvg are run as programs,
 * so that Weir builds without them, and needs them only for the formats that use them. */
#ifndef WEIR_RENDER_PICTURE_H
#define WEIR_RENDER_PICTURE_H

#include <glib.h>
#include <stdbool.h>

#include "base/error.h"

/* Refuses a name with no known extension. Only a graph can be saved as DOT. */
enum weir_status weir_picture_check_name(const char *path, bool graph, struct weir_error *error);
enum weir_status weir_picture_save_svg(const char *path, const char *svg, struct weir_error *error);
/* An SVG ends with a comment that gives the SHA-256 of the DOT it was laid out from. */
enum weir_status weir_picture_save_graph(const char *path, const char *dot,
                                         struct weir_error *error);

#endif
