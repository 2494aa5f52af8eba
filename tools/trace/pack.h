/* A packed trace (.wtz) is one zstd frame, with a checksum, that holds:
 *
 *     struct weir_pack_header | problems, a line each | a flag byte for each rank | files...
 *
 * Each file is laid out as in file.h, with every record that could be read in its log, and with
 * offsets that count from the start of the frame. What the reader concluded about the originals
 * is kept beside them, so a packed trace reads exactly as its source did. */
#ifndef WEIR_TRACE_PACK_H
#define WEIR_TRACE_PACK_H

#include "base/units.h"
#include "trace/trace.h"

#define WEIR_PACK_MAGIC "WEIRPAK\n"
#define WEIR_PACK_SUFFIX ".wtz"

struct weir_pack_header {
    char magic[8];
    uint32_t format_version, ranks, files, problem_bytes;
};

enum weir_packed_flags {
    WEIR_PACKED_ALIVE = 1 << 0,
    WEIR_PACKED_CLOSED = 1 << 1,
    WEIR_PACKED_COMPLETE = 1 << 2,
    WEIR_PACKED_FACTS_LOST = 1 << 3,
};

/* Every record has its own number, so no real trace shrinks anywhere near this much. It holds at
 * every point of the file, so that one which breaks it is refused early. */
static inline uint64_t weir_pack_most_unpacked(uint64_t packed_bytes)
{
    return 256 * WEIR_MIB + 1000 * packed_bytes;
}

/* `blind` leaves out the flaws, the scenario and whatever names them. */
enum weir_status weir_pack_write(const struct weir_trace *trace, const char *path, bool blind,
                                 struct weir_error *error);

/* For the reader. */
bool weir_pack_is_one(const char *path);
enum weir_status weir_pack_load(struct weir_trace *trace, const char *path,
                                struct weir_error *error);
void weir_pack_restore_ranks(struct weir_trace *trace);

#endif
