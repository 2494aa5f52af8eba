/* Writing a trace in another tool's format. Both formats are written as the records go by, so
 * memory does not grow with the trace. */
#ifndef WEIR_EXPORT_EXPORT_H
#define WEIR_EXPORT_EXPORT_H

#include "trace/filter.h"
#include "trace/output.h"

struct weir_export {
    const struct weir_trace *trace;
    const struct weir_filter *filter;
    GString *bytes;   /* Not yet written. */
    GString *warning; /* What the user should know that the file lacks; or empty. */
    struct weir_output output;
};

struct weir_format {
    const char *extension;
    /* Appends what every such file of ours begins with, and nobody else's does. */
    void (*begin)(GString *bytes);
    enum weir_status (*write)(struct weir_export *task, struct weir_error *error);
};

extern const struct weir_format weir_perfetto_format, weir_pcap_format;

/* NULL, with an error, unless the name's extension is a format's. */
const struct weir_format *weir_format_of(const char *path, struct weir_error *error);
/* The file appears whole or not at all, and replaces only an earlier export. */
enum weir_status weir_export_save(const struct weir_format *format, const char *path,
                                  const struct weir_trace *trace, const struct weir_filter *filter,
                                  GString *warning, struct weir_error *error);

/* For the formats: the next record up to the filter's end, or NULL. It first writes what has piled
 * up, and stops early if that fails. */
const struct weir_moment *weir_export_next(struct weir_export *task, struct weir_cursor *cursor);

#endif
