/* Extraction: a trace's workload and conditions, as a scenario. Replay needs the same protocol and
 * gives the same run; a scenario needs neither, so it can be searched, shrunk and kept. */
#ifndef WEIR_EXTRACT_EXTRACT_H
#define WEIR_EXTRACT_EXTRACT_H

#include <glib.h>

#include "trace/trace.h"

/* The scenario's text, or NULL. Whatever it leaves out or changes is said in its comments, and
 * added to `warnings` as strings to be freed. */
char *weir_extract(const struct weir_trace *trace, GPtrArray *warnings, struct weir_error *error);
/* Replaces only a file that this function wrote, and that has not been edited since. */
enum weir_status weir_extract_save(const char *path, const char *text, struct weir_error *error);

#endif
