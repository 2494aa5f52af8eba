/* A source is one trace file, reduced to a list of runs: stretches of slots that will not change,
 * in the order they were written. Nothing after this needs to know of stages, tails or packing. */
#ifndef WEIR_TRACE_SOURCE_H
#define WEIR_TRACE_SOURCE_H

#include <glib.h>

#include "record/file.h"
#include "trace/spool.h"

enum {
    WEIR_SLOT_BYTES = sizeof(struct weir_record)
};

/* Log, stage, table, and a tail that may wrap. */
enum weir_run_place {
    WEIR_RUN_LOG,
    WEIR_RUN_STAGE,
    WEIR_RUN_TABLE,
    WEIR_RUN_TAIL,
    WEIR_RUN_TAIL_WRAPPED,
    WEIR_RUNS,
};

struct weir_run {
    int fd;
    uint64_t offset, slots;
};

struct weir_source {
    char *name;
    int fd;        /* -1 if it came out of a .wtz. */
    uint64_t size; /* Of the file that its extents point into. */
    uint64_t made_ns;
    struct weir_file_header header;
    const char *sections[WEIR_SECTIONS];
    struct weir_polled *polled; /* One for each of its ranks. */
    struct weir_run runs[WEIR_RUNS];
    bool alive;
    bool lapped;  /* The tail has overwritten records. */
    bool cut;     /* The file is shorter than its header says. */
    bool blurred; /* The writer was too quick for a snapshot of its table. */

    /* Found by reading it through. */
    bool has_records, has_first_record;
    uint64_t first_t, last_t;
    struct weir_census *census; /* Of a verbs program. */
    uint64_t shift;             /* Added, modulo 2^64, to put its times on the trace's clock. */
};

/* Reads the header and sections. Gives WEIR_ERR_UNSUPPORTED for a newer format. Sections are kept
 * in `texts`, which stores each different one once. */
enum weir_status weir_source_open(const char *path, GStringChunk *texts,
                                  struct weir_source **source, struct weir_error *error);
/* The same for a header that is somewhere within a file; extents count from the file's start. */
enum weir_status weir_source_read_front(struct weir_source *source, int fd, uint64_t offset,
                                        GStringChunk *texts, struct weir_error *error);
void weir_source_free(struct weir_source *source);
/* As much of the extent as the file holds. */
uint64_t weir_source_clip(struct weir_source *source, struct weir_extent extent, size_t item_bytes);

/* Finds the runs and the polled words, as they are at this instant. */
enum weir_status weir_source_snapshot(struct weir_source *source, struct weir_spool *spool,
                                      struct weir_error *error);

static inline bool weir_source_has_rank(const struct weir_source *source, uint32_t rank)
{
    return rank - source->header.first_rank < source->header.rank_count;
}

enum weir_status weir_format_check(const char *name, uint32_t version, struct weir_error *error);
/* Whether a writer holds this open file. */
bool weir_file_is_held(int fd);

#endif
