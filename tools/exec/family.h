/* The processes below this one, and what each is doing, as /proc tells it. */
#ifndef WEIR_EXEC_FAMILY_H
#define WEIR_EXEC_FAMILY_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Of pid_t: a parent before its children, and those in the order of their birth. */
GArray *weir_family_list(pid_t except);
bool weir_family_has(const GArray *family, pid_t pid);

/* In order of precedence: a process is doing the last of these that any of its threads is. */
enum weir_doing {
    WEIR_DOING_NOTHING, /* It has died. */
    WEIR_DOING_WAIT,    /* Asleep until something happens. */
    WEIR_DOING_WORK,    /* Running, ready to, or waiting for a disk. */
    WEIR_DOING_STOP,    /* By a signal or a debugger. */
};

enum weir_doing weir_process_doing(pid_t pid);
/* Whether its first thread is asleep for a set time. */
bool weir_process_naps(pid_t pid);
bool weir_process_is_debugged(pid_t pid);
/* The processor time of all its threads. */
uint64_t weir_process_cpu_ns(pid_t pid);

#endif
