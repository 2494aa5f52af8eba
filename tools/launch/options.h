/* The options of `weir run`, which programs that call weir_launch() take too. */
#ifndef WEIR_LAUNCH_OPTIONS_H
#define WEIR_LAUNCH_OPTIONS_H

#include "console/cli.h"
#include "launch/launcher.h"

struct weir_launch_options {
    char *nic, *seed, *stall, *output;
    char **settings, **flaws, **faults;
    gboolean json;
};

/* As weir_cli_parse(), with these options as well as the usage's own, which replace any of the same
 * name. Clear them either way. */
bool weir_launch_options_parse(struct weir_launch_options *options, const struct weir_usage *usage,
                               int *argc, char ***argv);
/* Options have the last word, so apply them last. */
enum weir_status weir_launch_options_apply(const struct weir_launch_options *options,
                                           struct weir_launch_plan *plan, struct weir_error *error);
void weir_launch_options_clear(struct weir_launch_options *options);

/* The values of --stall and -o, which `weir exec` takes too. */
enum weir_status weir_stall_parse(const char *text, uint64_t *stall_ns, struct weir_error *error);
enum weir_status weir_output_folder_set(struct weir_settings *settings, const char *folder,
                                        struct weir_error *error);

/* A setting's value as --set would take it, to be freed. */
char *weir_setting_text(const struct weir_settings *settings, const struct weir_setting *row);

#endif
