/* How `weir exec` tells the processes below it where and what to record: by their environment.
 * These are not the settings' own variables, since the program may itself be using Weir. */
#ifndef WEIR_RECORD_WATCHING_H
#define WEIR_RECORD_WATCHING_H

#include <stdbool.h>
#include <stdint.h>

/* The absolute path of a folder that exists. Without it nothing is recorded. Each process that
 * opens a device or annotates writes HOST-N.wtr there, with the first N that is free. */
#define WEIR_WATCH_DIR "WEIR_WATCH_DIR"
/* Each is optional, and is the text of the setting `trace`, `trace_tail` or `trace_limit`. Packets
 * are recorded only in a full trace. */
#define WEIR_WATCH_TRACE "WEIR_WATCH_TRACE"
#define WEIR_WATCH_TAIL "WEIR_WATCH_TAIL"
#define WEIR_WATCH_LIMIT "WEIR_WATCH_LIMIT"
/* A decimal number for the files' headers, by which a later run knows them from its own. */
#define WEIR_WATCH_JOB "WEIR_WATCH_JOB"
/* Lines of key=value for the about section, such as the seed and the faults. */
#define WEIR_WATCH_ABOUT "WEIR_WATCH_ABOUT"

enum {
    WEIR_LONGEST_HOST = 64
};

/* This host's name, made fit for a file's. */
void weir_host_name(char host[WEIR_LONGEST_HOST + 1]);

/* What Open MPI, PMIx, PMI or Slurm has told this process. */
struct weir_launched {
    uint32_t rank;
    uint32_t size; /* 0 if unknown. */
    uint64_t job;  /* The same for all its ranks; 0 if unknown. */
};

/* False if no launcher started it. */
bool weir_launched_find(struct weir_launched *launched);

#endif
