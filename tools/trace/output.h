/* An output file appears whole or not at all: it is written under another name, then renamed. */
#ifndef WEIR_TRACE_OUTPUT_H
#define WEIR_TRACE_OUTPUT_H

#include "base/error.h"

struct weir_output {
    const char *path;
    char *draft;
    int fd;
    int trouble; /* The errno of the first write that failed. */
};

enum weir_status weir_output_begin(struct weir_output *output, const char *path,
                                   struct weir_error *error);
void weir_output_write(struct weir_output *output, const void *bytes, size_t length);
/* Either of these ends it. */
enum weir_status weir_output_commit(struct weir_output *output, struct weir_error *error);
void weir_output_abandon(struct weir_output *output);

/* All three steps at once. */
enum weir_status weir_output_save(const char *path, const void *bytes, size_t length,
                                  struct weir_error *error);

#endif
