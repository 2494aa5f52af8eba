/* The layout of one trace file.
 *
 *     header | sections | polled words | stage | tail | table | log... | more table...
 *
 * Everything up to the log is preallocated and mapped shared, so what has been stored survives
 * SIGKILL, and a full disk cannot fault the writer.
 *
 * Number the file's 64-byte slots in the order written, from 0 up to `written`. A full trace writes
 * them into the stage, a small buffer that stays warm, and appends it to the log when it fills. A
 * flight trace writes them round and round the tail. A full trace that cannot grow carries on as a
 * flight trace. So slot n is
 *
 *     log[n]                     if n < log.count
 *     stage[n - log.count]       else if n < flight_from
 *     tail[n % tail.count]       else if it has not been overwritten.
 *
 * The writer may be part-way through the WEIR_GROUP_SLOTS slots after `written`, so a reader trusts
 * only the last tail.count - WEIR_GROUP_SLOTS slots of the tail, and skips any `more` records at
 * their start.
 *
 * While in flight, the latest record of each ledger, state machine, waiter and tally is also copied
 * to a slot of its own in the table, in no order and mostly without its extra bytes. Those older
 * than the tail stand in for all that was overwritten. A table slot's commit word is 0 while it is
 * written.
 *
 * A writer holds flock(LOCK_EX) on its file for as long as it lives. */
#ifndef WEIR_RECORD_FILE_H
#define WEIR_RECORD_FILE_H

#include "record/record.h"

#define WEIR_FILE_MAGIC "WEIRTRC\n"
#define WEIR_FILE_SUFFIX ".wtr"

enum {
    WEIR_FORMAT_VERSION = 1,
    /* Changes when the same inputs would give other effects, and so old traces stop replaying. */
    WEIR_PROTOCOL_REVISION = 1,
    WEIR_GROUP_SLOTS = 1 + (WEIR_EXTRA_BYTES + WEIR_MORE_BYTES - 1) / WEIR_MORE_BYTES,
};

enum weir_file_flags {
    WEIR_FILE_CLOSED = 1 << 0,       /* The writer finished the file. */
    WEIR_FILE_VIRTUAL_TIME = 1 << 1, /* A simulation: times start at 0 and all ranks share them. */
    WEIR_FILE_TABLE_SHORT = 1 << 2,  /* The table could not grow, so some latest facts are lost. */
    WEIR_FILE_BLIND = 1 << 3,        /* The flaws and scenario sections were removed. */
    /* One process of a verbs program. It calls itself rank 0 of 1 and names no peers: the reader
     * works those out. Its about section has its host, pid, command and the launcher's word. */
    WEIR_FILE_VERBS = 1 << 4,
    WEIR_FILE_SIMULATED = 1 << 5, /* That process has the simulated device. */
};

enum weir_section {
    WEIR_SECTION_SCHEMA,   /* JSON; see schema_json.c. */
    WEIR_SECTION_SETTINGS, /* Lines of key=value. */
    WEIR_SECTION_FLAWS,    /* A name on each line. */
    WEIR_SECTION_SCENARIO, /* Its text. */
    WEIR_SECTION_ABOUT,    /* Lines of key=value: version, nic, and what the launcher adds. */
    WEIR_SECTIONS,
};

/* In a real rank's about section: what its own clock read at `wall_ns`. */
#define WEIR_ABOUT_CLOCK "clock_ns="

/* `offset` is in bytes. `count` is in bytes for a section, and otherwise in items. */
struct weir_extent {
    uint64_t offset, count;
};

/* A rank's last poll that found nothing: when it was, and the last record before it. */
struct weir_polled {
    uint64_t t, seq;
};

struct weir_file_header {
    char magic[8];
    uint32_t format_version, protocol_revision;
    uint32_t header_bytes, flags;
    uint32_t ranks;                  /* In the whole job. */
    uint32_t first_rank, rank_count; /* In this file. */
    uint32_t stopped_ms; /* Unless 0: this long after `wall_ns`, weir last found it alive. */
    uint64_t job;        /* The same in every file of one run. */
    uint64_t wall_ns;    /* When the file was made, since 1970. 0 in a simulation. */
    uint64_t written;
    uint64_t flight_from; /* UINT64_MAX while the trace is full. */
    struct weir_extent sections[8];
    struct weir_extent polled, stage, tail, log, table[2];
};

#endif
