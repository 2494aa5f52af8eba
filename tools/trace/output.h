/* Every file that a command writes for its user goes through here. It replaces only an empty file,
 * or one that Weir wrote and that is of the same kind. And it appears whole or not at all: it is
 * written under another name, then renamed. */
#ifndef WEIR_TRACE_OUTPUT_H
#define WEIR_TRACE_OUTPUT_H

#include <stdbool.h>

#include "base/error.h"

/* How an earlier output is known. It has one of the last two. */
struct weir_output_kind {
    const char *name;    /* Such as "a picture". */
    const char *pattern; /* A regular expression, for the file's first and last 512 bytes. */
    bool (*is_one)(const char *path);
};

struct weir_output {
    char *path, *draft;
    int fd;
    int trouble; /* The errno of the first write that failed. */
};

enum weir_status weir_output_begin(struct weir_output *output, const struct weir_output_kind *kind,
                                   const char *path, struct weir_error *error);
void weir_output_write(struct weir_output *output, const void *bytes, size_t length);
/* Either of these ends it. */
enum weir_status weir_output_commit(struct weir_output *output, struct weir_error *error);
void weir_output_abandon(struct weir_output *output);

/* Whether it could begin. For a command to ask before its slow work. */
enum weir_status weir_output_check(const struct weir_output_kind *kind, const char *path,
                                   struct weir_error *error);
/* All three steps at once. */
enum weir_status weir_output_save(const struct weir_output_kind *kind, const char *path,
                                  const void *bytes, size_t length, struct weir_error *error);

#endif
