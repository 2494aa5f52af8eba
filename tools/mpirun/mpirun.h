/* Running an MPI job over Weir: mpirun, with the flags, under the supervisor of `weir exec`. */
#ifndef WEIR_MPIRUN_MPIRUN_H
#define WEIR_MPIRUN_MPIRUN_H

#include "exec/exec.h"

/* The plan has the user's choices, and its settings are the ranks' own. This fills in the rest,
 * runs the job, reports on it, and gives the exit status. */
int weir_mpirun(struct weir_exec_plan *plan, char **arguments);

#endif
