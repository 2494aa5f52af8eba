/* The options of `weir exec`, of which `weir explore -- PROGRAM` takes those that fit. */
#ifndef WEIR_EXEC_OPTIONS_H
#define WEIR_EXEC_OPTIONS_H

#include "console/cli.h"
#include "exec/exec.h"

struct weir_exec_options {
    char *nic, *output, *fabric, *seed, *stall, *on_stall, *expect, *schedule;
    char **settings, **faults;
    gboolean roce, deterministic, require_device, json, quiet;
};

/* As weir_cli_parse(), with these options as well as the usage's own, which replace any of the same
 * name. Options end at the first operand. Clear them either way. */
bool weir_exec_options_parse(struct weir_exec_options *options, const struct weir_usage *usage,
                             int *argc, char ***argv);
/* The plan borrows from the options. */
enum weir_status weir_exec_options_apply(const struct weir_exec_options *options,
                                         struct weir_exec_plan *plan, struct weir_error *error);
void weir_exec_options_clear(struct weir_exec_options *options);

/* Each takes an option's text. */
enum weir_status weir_exec_add_fault(struct weir_exec_plan *plan, const char *text,
                                     struct weir_error *error);
enum weir_status weir_exec_set_stall(struct weir_exec_plan *plan, const char *text,
                                     struct weir_error *error);

#endif
