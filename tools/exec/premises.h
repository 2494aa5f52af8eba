/* Where a fabric lives: a private folder in shared memory, with the hall in it. */
#ifndef WEIR_EXEC_PREMISES_H
#define WEIR_EXEC_PREMISES_H

#include <glib.h>
#include <sys/types.h>

#include "base/error.h"
#include "wire/hall.h"

#define WEIR_PREMISES_PREFIX "weir-fabric-"
/* In the folder: a link to the trace, and a link to that one while nobody has asked to keep it. */
#define WEIR_TRACE_LINK "trace"
#define WEIR_TEMPORARY_MARK "trace-is-temporary"

struct weir_premises {
    char *folder; /* NULL if there are none. */
    struct weir_hall *hall;
    bool first; /* This invocation laid the fabric. */
    uint32_t party;
    int gate, membership, lifeline;
    pid_t janitor;
};

/* `name` may be NULL. On success nobody else can enter or leave until weir_premises_open_gate(), so
 * the first can furnish the folder in peace. Leave either way. */
enum weir_status weir_premises_enter(struct weir_premises *premises, const char *name,
                                     struct weir_error *error);
void weir_premises_open_gate(struct weir_premises *premises);
char *weir_premises_path(const struct weir_premises *premises, const char *file);
/* Gives whether it was the last, and has removed the folder. Accepts all zeroes. */
bool weir_premises_leave(struct weir_premises *premises);

#endif
