/* The conductor of a repeatable run: a thread of `weir exec` that says who goes next. */
#ifndef WEIR_EXEC_CONDUCTOR_H
#define WEIR_EXEC_CONDUCTOR_H

#include "exec/exec.h"
#include "wire/hall.h"

struct weir_conductor;

/* Before the command starts. */
void weir_conductor_prepare(struct weir_hall *hall, const struct weir_exec_plan *plan);
struct weir_conductor *weir_conductor_start(struct weir_hall *hall,
                                            const struct weir_exec_plan *plan, pid_t janitor);
/* How often it has found the job at rest. A job has not stalled while it is being waited for. */
uint64_t weir_conductor_rounds(const struct weir_conductor *conductor);
/* Frees it, and fills in the outcome's `schedule` and `strayed`. */
void weir_conductor_finish(struct weir_conductor *conductor, struct weir_exec_outcome *outcome);

#endif
