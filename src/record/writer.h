/* Writes one trace file, for one context or for every rank of a simulation. See file.h. */
#ifndef WEIR_RECORD_WRITER_H
#define WEIR_RECORD_WRITER_H

#include <stdbool.h>

#include "base/machine.h"
#include "base/settings.h"
#include "record/file.h"

struct weir_writer_plan {
    const struct weir_settings *settings; /* Resolved; `trace` is not off. */
    const struct weir_machine *const *machines;
    const char *directory; /* Made if it is missing. */
    uint64_t job;
    uint32_t ranks, first_rank, rank_count;
    bool virtual_time;
    const char *scenario, *about; /* Either may be NULL. */
    const char *host; /* Only for a verbs program, whose file is the first free HOST-N.wtr. */
};

struct weir_writer {
    struct weir_file_header *header; /* The start of the mapping. */
    struct weir_record *slots;       /* The stage or the tail. */
    uint64_t mask, base;             /* Slot n goes to slots[(n - base) & mask]... */
    uint64_t room_until;             /* ...as long as n is below this. */
    bool in_flight;
    const char *trouble; /* Why a full trace went into flight, until somebody has said so. */

    int fd;
    char *path;
    size_t mapped_bytes;
    uint64_t log_limit, size_limit;
    struct weir_record *table_next, *table_end;
    struct weir_record **table_blocks;
    size_t table_block_count;
    struct weir_record *returned[WEIR_GROUP_SLOTS + 1]; /* Lists of free slots, by their length. */
};

/* Replaces this rank's file from an earlier run, but never a file that is not a trace. */
enum weir_status weir_writer_open(const struct weir_writer_plan *plan, struct weir_writer **writer,
                                  struct weir_error *error);
void weir_writer_close(struct weir_writer *writer);
/* For a forked child: frees the writer, and leaves the file as it is. */
void weir_writer_let_go(struct weir_writer *writer);

/* Empties the stage into the log or, if that cannot grow, goes into flight. */
void weir_writer_make_room(struct weir_writer *writer);
/* New slots in the table, side by side, or NULL if it cannot grow. */
struct weir_record *weir_writer_table_slots(struct weir_writer *writer, unsigned count);
void weir_writer_table_return(struct weir_writer *writer, struct weir_record *slots,
                              unsigned count);
struct weir_polled *weir_writer_polled(struct weir_writer *writer, uint32_t rank);

#endif
