/* Knowing that every process of a job has come to rest. */
#ifndef WEIR_EXEC_HUSH_H
#define WEIR_EXEC_HUSH_H

#include <glib.h>

#include "wire/hall.h"

struct weir_hush {
    struct weir_hall *hall;
    pid_t janitor;
    GArray *family;      /* Of pid_t, in the order of the process tree. */
    GHashTable *members; /* By process id. */
    int last_pid_fd;
    char last_pid[16]; /* The newest on the machine when `family` was known to be whole. */
};

void weir_hush_open(struct weir_hush *hush, struct weir_hall *hall, pid_t janitor);
void weir_hush_close(struct weir_hush *hush);
/* One look. If it gives true, nothing changes until the conductor acts or a real clock strikes. */
bool weir_hush_has_fallen(struct weir_hush *hush);
bool weir_hush_is_overdue(const struct weir_hush *hush, pid_t pid);
/* In a lull: lets the overdue make their calls, once any who may be about to join them have had a
 * full allowance. False if none waits. */
bool weir_hush_readmit(struct weir_hush *hush);
/* Whether a process may be waiting for a real clock. Only after the hush has fallen. */
bool weir_hush_is_timed(const struct weir_hush *hush);

/* One past the highest seat that has ever been taken. */
uint32_t weir_seats_in_use(const struct weir_hall *hall);

#endif
