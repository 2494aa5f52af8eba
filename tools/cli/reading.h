/* What the subcommands that read a trace share. */
#ifndef WEIR_CLI_READING_H
#define WEIR_CLI_READING_H

#include "console/cli.h"
#include "trace/filter.h"

/* The options that fill in a struct weir_filter_words. */
/* clang-format off */
#define WEIR_FILTER_OPTIONS(words) \
    {"rank", 0, 0, G_OPTION_ARG_STRING, &(words).ranks, "Only these ranks, such as 0,2-5", "RANKS"}, \
    {"from", 0, 0, G_OPTION_ARG_STRING, &(words).from, "Start at this time, such as 40us", "TIME"}, \
    {"to", 0, 0, G_OPTION_ARG_STRING, &(words).to, "Stop after this time", "TIME"}
/* clang-format on */

/* Opens a trace, and warns on standard error of whatever could not be read. */
enum weir_status weir_cli_open_trace(const char *path, struct weir_trace **trace,
                                     struct weir_error *error);

#endif
