/* Saving a picture in the format that its name asks for. Graphviz and librsvg are run as programs,
 * so that Weir builds without them, and needs them only for the formats that use them. */
#ifndef WEIR_RENDER_PICTURE_H
#define WEIR_RENDER_PICTURE_H

#include <glib.h>
#include <stdbool.h>

#include "trace/output.h"

/* A picture in any format, text included. */
extern const struct weir_output_kind weir_picture_kind;

/* Whether it ends in this extension, in any letter case. */
bool weir_picture_is_named(const char *path, const char *extension);
/* Refuses a name with no known extension. `other`, which may be NULL, is one more that will do. */
enum weir_status weir_picture_check_name(const char *path, const char *other,
                                         struct weir_error *error);
enum weir_status weir_picture_save_svg(const char *path, const char *svg, struct weir_error *error);
/* Lays a graph out. The SVG is to be freed; or NULL, with an error. */
char *weir_graph_svg(const char *dot, struct weir_error *error);
/* An SVG ends with a comment that gives the SHA-256 of the DOT it was laid out from. */
enum weir_status weir_picture_save_graph(const char *path, const char *dot,
                                         struct weir_error *error);

#endif
