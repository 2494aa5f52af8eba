/* Finding and starting the other programs that the commands rely on. */
#ifndef WEIR_CONSOLE_PROGRAM_H
#define WEIR_CONSOLE_PROGRAM_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Exit statuses that follow timeout(1) and the shell. */
enum {
    WEIR_EXIT_TIMED_OUT = 124,
    WEIR_EXIT_CANNOT_RUN = 126,
    WEIR_EXIT_NOT_FOUND = 127,
    WEIR_EXIT_SIGNALLED = 128, /* Plus the signal's number. */
};

#define WEIR_ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The program's absolute path, to be freed; or NULL, with an error that names its package. */
char *weir_program_find(const char *name, struct weir_error *error);

/* The path of a file that is installed with the command, such as "lib/weir/tap", to be freed. It is
 * found from the command's own place, so an installation can be moved. */
char *weir_installed_path(const char *relative);

/* Runs a program to its end in `folder` (or here, if NULL) and gives what it printed, to be
 * unreffed; or NULL, with an error that quotes its complaint. A NUL follows the bytes. */
GBytes *weir_program_read(const char *const *argv, const char *folder, struct weir_error *error);
enum weir_status weir_program_run(const char *const *argv, const char *folder,
                                  struct weir_error *error);

/* Like fork(), but the child leads a process group, blocks no signal and dies when we do. */
pid_t weir_program_fork(void);

/* Turns a status from waitpid() into one for exit(), as a shell does. */
int weir_program_exit_status(int wait_status);

/* An error that ends with the last lines of what a program said. */
enum weir_status weir_program_blame(struct weir_error *error, const char *what, const char *said);

/* A file that has no name, so that nothing is left to clean up however we end. */
int weir_memory_file_new(const void *bytes, size_t size, struct weir_error *error);
/* Its whole content, with a NUL after it. */
GBytes *weir_memory_file_read(int fd);

#endif
