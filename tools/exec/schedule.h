/* A schedule is what it takes to repeat a run: the choices that were not the harmless one, and
 * digests of the order of calls, by which a run that strays is caught. docs/schedules.md has the
 * file's format. */
#ifndef WEIR_EXEC_SCHEDULE_H
#define WEIR_EXEC_SCHEDULE_H

#include <glib.h>

#include "exec/exec.h"
#include "wire/choice.h"

/* Of the first so many calls: who made each, and which verb it was. */
struct weir_digest {
    uint64_t calls, value;
};

struct weir_exec_schedule {
    GArray *decisions; /* Of struct weir_decision. */
    bool seeded;       /* There were too many to list, so the plan's seed stands for them. */
    GArray *digests;   /* Of struct weir_digest, in order. */
    bool finished;     /* The run ended by itself, at the last digest. */
    char **command;    /* From a file; or NULL. */
};

struct weir_exec_schedule *weir_exec_schedule_new(void);
void weir_exec_schedule_free(struct weir_exec_schedule *schedule);

/* With the plan's command, faults, link layer and stall time. `remarks` may be NULL. */
char *weir_exec_schedule_text(const struct weir_exec_schedule *schedule,
                              const struct weir_exec_plan *plan, const char *remarks);
/* Puts all of that into the plan, and the schedule too. */
enum weir_status weir_exec_schedule_load(const char *path, struct weir_exec_plan *plan,
                                         struct weir_error *error);

/* "rank 1 ibv_post_recv@3=100us". */
char *weir_decision_text(const struct weir_decision *decision);
/* "rank 1's ibv_post_recv number 3 is made 100 us late". */
char *weir_decision_prose(const struct weir_decision *decision, const struct weir_faults *faults);

#endif
