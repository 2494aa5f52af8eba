/* What the commands and weir_launch() share: exit statuses, options and error messages. */
#ifndef WEIR_CONSOLE_CLI_H
#define WEIR_CONSOLE_CLI_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum weir_exit {
    WEIR_EXIT_OK,
    WEIR_EXIT_FINDING,
    WEIR_EXIT_USAGE,
    WEIR_EXIT_MACHINE,
};

struct weir_usage {
    const char *operands; /* As --help shows them, such as "TRACE". */
    const char *summary;
    int fewest, most; /* How many operands; `most` is -1 for any number. */
    const GOptionEntry *options;
    const char *const *unlisted; /* Options that --help leaves out; may be NULL. */
};

/* Takes the options and the first "--" out of argv, leaving the operands from argv[1]. Prints the
 * reason and returns false on bad usage. */
bool weir_cli_parse(const struct weir_usage *usage, int *argc, char ***argv);
/* The same, and it also takes those of `more` that the usage does not name. */
bool weir_cli_parse_with(const struct weir_usage *usage, const GOptionEntry *more, int *argc,
                         char ***argv);
/* The same again where the operands are a command, so options end at its name. */
bool weir_cli_parse_command(const struct weir_usage *usage, const GOptionEntry *more, int *argc,
                            char ***argv);

/* An option's value, from `least` to `most`. With no `text`, it leaves `count` at its default. */
enum weir_status weir_cli_parse_count(const char *option, const char *text, uint64_t least,
                                      uint64_t most, uint64_t *count, struct weir_error *error);

#define WEIR_JSON_OPTION(flag)                                                  \
    {                                                                           \
        "json", 0, 0, G_OPTION_ARG_NONE, &(flag), "Print one JSON object", NULL \
    }

/* Leaves out empty lines. */
void weir_cli_print_indented(const char *indent, const char *text);

/* Both print to standard error and return the exit status that fits. */
int weir_cli_fail(const struct weir_error *error);
WEIR_PRINTF(1) int weir_cli_misuse(const char *format, ...);

#endif
