/* Records as lines: JSON for programs, or text for people. */
#ifndef WEIR_TRACE_DUMP_H
#define WEIR_TRACE_DUMP_H

#include "trace/dictionary.h"
#include "trace/filter.h"

/* Both append one line, without its newline. */
void weir_dump_json(GString *out, const struct weir_dictionary *dictionary,
                    const struct weir_moment *moment);
/* Only what follows the time, rank and number: the kind, the peer and the details. */
void weir_dump_text(GString *out, const struct weir_dictionary *dictionary,
                    const struct weir_moment *moment);

/* False, with errno set, if the output could not be written. */
bool weir_dump(const struct weir_trace *trace, const struct weir_filter *filter, bool json, int fd);

#endif
