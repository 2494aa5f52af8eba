/* Reading a trace: a folder of files, one such file, or a packed .wtz. The job may have finished,
 * been killed or still be running; opening takes a snapshot. Records are streamed, so memory does
 * not grow with the trace. */
#ifndef WEIR_TRACE_TRACE_H
#define WEIR_TRACE_TRACE_H

#include <stdbool.h>

#include <weir/status.h>

#include "record/file.h"

struct weir_trace;
struct weir_dictionary;

struct weir_trace_rank {
    bool present;    /* Its file was found. The other fields are zero if not. */
    bool alive;      /* Its process still holds the file. */
    bool closed;     /* Its writer finished the file. */
    bool complete;   /* Every record from its first is here. False in flight, or after damage. */
    bool facts_lost; /* Not even the latest facts can be trusted: damage, or a short table. */
    struct weir_polled polled; /* Zero if it never polled. Otherwise `t` is on the trace's clock. */
    uint64_t stopped_t; /* When weir_trace_folder_mark_alive() found it alive, to 1 ms; or 0. */
};

struct weir_trace_info {
    uint32_t ranks;
    uint32_t protocol_revision;
    bool virtual_time, blind;
    bool verbs;   /* Of verbs programs under `weir exec`; see verbs.h. */
    uint64_t now; /* When a running job was read, on the trace's clock; otherwise 0. */
    const char *sections[WEIR_SECTIONS]; /* Of the first file; never NULL. */
    const struct weir_trace_rank *rank;  /* One for each rank of the job. */
    const char *const *problems;         /* What could not be read, in words; ends with NULL. */
};

/* Valid until the cursor moves. */
struct weir_moment {
    /* `record.t` is on the trace's clock: from the start of the job, corrected for skew between
     * hosts, and never earlier than that of the record before. */
    struct weir_record record;
    uint64_t own_t;       /* As the rank's own clock gave it. */
    const uint8_t *extra; /* `record.extra` bytes, then a zero. Never NULL. */
};

enum weir_status weir_trace_open(const char *path, struct weir_trace **opened,
                                 struct weir_error *error);
void weir_trace_close(struct weir_trace *trace);
const struct weir_trace_info *weir_trace_info(const struct weir_trace *trace);
/* The schema that the trace carries; see dictionary.h. */
const struct weir_dictionary *weir_trace_dictionary(const struct weir_trace *trace);
/* The settings section that a rank ran with; empty if the rank is missing. */
const char *weir_trace_settings(const struct weir_trace *trace, uint32_t rank);

/* Every rank's records, merged by cause: each rank's are in its own order, and a send comes before
 * its arrival. A flight trace's table records that are older than its tail come first. Only records
 * whose kind this program knows and whose rank and peer are within the job are given; any other
 * field of a damaged trace may hold anything. Packets are left out. */
struct weir_cursor;
struct weir_cursor *weir_cursor_new(const struct weir_trace *trace);
struct weir_cursor *weir_cursor_new_with_packets(const struct weir_trace *trace);
/* Gives packets, and also kinds that a later Weir has added, which only the trace's dictionary can
 * decode. */
struct weir_cursor *weir_cursor_new_with_later_kinds(const struct weir_trace *trace);
/* NULL at the end. */
const struct weir_moment *weir_cursor_next(struct weir_cursor *cursor);
void weir_cursor_free(struct weir_cursor *cursor);

/* Makes `path` an empty folder for a new run. It replaces an old trace, but refuses anything else
 * that is there, and a trace whose job is still running. */
enum weir_status weir_trace_folder_prepare(const char *path, struct weir_error *error);
/* The same, for a run that may fail before it records anything: the old files are only renamed.
 * Settling then removes them or, if the run failed and left none of its own, brings them back and
 * gives true. */
enum weir_status weir_trace_folder_set_aside(const char *path, struct weir_error *error);
bool weir_trace_folder_settle(const char *path, bool failed);
/* As preparing, for a folder that several commands share, as under a launcher. It leaves the files
 * whose header has this `job`, and those of other hosts. */
enum weir_status weir_trace_folder_join(const char *path, uint64_t job, struct weir_error *error);
/* Call before ending a job, or on finding it stalled. It notes which processes were alive until
 * then, so that a reader, even of a copy, can tell them from those that had died by themselves. */
void weir_trace_folder_mark_alive(const char *path);
/* For a job that has moved again. */
void weir_trace_folder_unmark(const char *path);

#endif
