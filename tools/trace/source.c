/* Opening a trace file. Every number in its header is checked against the file before use. */
#include "trace/source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/settings.h"
#include "base/units.h"
#include "trace/census.h"

#define LONGEST_SECTION (64 * WEIR_MIB)

bool weir_file_is_held(int fd)
{
    if (flock(fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

uint64_t weir_source_clip(struct weir_source *source, struct weir_extent extent, size_t item_bytes)
{
    uint64_t room = extent.offset < source->size ? (source->size - extent.offset) / item_bytes : 0;
    source->cut |= room < extent.count;
    return WEIR_MIN(room, extent.count);
}

static const char *read_section(struct weir_source *source, int fd, struct weir_extent extent,
                                GStringChunk *texts)
{
    size_t length = weir_source_clip(source, extent, 1);
    length = WEIR_MIN(length, LONGEST_SECTION);
    g_autofree char *text = g_malloc0(length + 1);
    weir_read_at(fd, text, length, extent.offset);
    return g_string_chunk_insert_const(texts, text);
}

enum weir_status weir_format_check(const char *name, uint32_t version, struct weir_error *error)
{
    if (version <= WEIR_FORMAT_VERSION)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED,
                     "%s has trace format %u, and this Weir reads up to %d; use a newer Weir", name,
                     version, WEIR_FORMAT_VERSION);
}

static enum weir_status check_header(const struct weir_source *source, size_t length,
                                     struct weir_error *error)
{
    const struct weir_file_header *header = &source->header;
    if (memcmp(header->magic, WEIR_FILE_MAGIC, sizeof header->magic) != 0)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s is not a Weir trace", source->name);
    if (weir_format_check(source->name, header->format_version, error) != WEIR_OK)
        return WEIR_ERR_UNSUPPORTED;
    if (length < sizeof *header)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s ends within its header", source->name);
    if (header->ranks > WEIR_MAX_RANKS || header->first_rank >= header->ranks ||
        (header->flags & WEIR_FILE_VERBS && header->rank_count > 1) || header->rank_count == 0 ||
        header->rank_count > header->ranks - header->first_rank)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s has a damaged header", source->name);
    return WEIR_OK;
}

enum weir_status weir_source_read_front(struct weir_source *source, int fd, uint64_t offset,
                                        GStringChunk *texts, struct weir_error *error)
{
    size_t length = weir_read_at(fd, &source->header, sizeof source->header, offset);
    enum weir_status status = check_header(source, length, error);
    if (status != WEIR_OK)
        return status;
    for (size_t i = 0; i < WEIR_SECTIONS; i++)
        source->sections[i] = read_section(source, fd, source->header.sections[i], texts);
    source->polled = g_new0(struct weir_polled, source->header.rank_count);
    return WEIR_OK;
}

/* Files stay open, so that a new run in the same folder cannot change the snapshot. A big job has
 * more of them than the usual soft limit allows. */
static int open_one_more(const char *path)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
    int fd = open(path, flags);
    struct rlimit files;
    if (fd >= 0 || errno != EMFILE || getrlimit(RLIMIT_NOFILE, &files) != 0)
        return fd;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    return open(path, flags);
}

static enum weir_status open_file(struct weir_source *source, const char *path, GStringChunk *texts,
                                  struct weir_error *error)
{
    struct stat about;
    source->fd = open_one_more(path);
    if (source->fd < 0 || fstat(source->fd, &about) != 0)
        return WEIR_FAIL(error, errno == EMFILE ? WEIR_ERR_SYSTEM : WEIR_ERR_INVALID,
                         "cannot read %s: %s", source->name, strerror(errno));
    source->size = (uint64_t)about.st_size;
    enum weir_status status = weir_source_read_front(source, source->fd, 0, texts, error);
    /* A simulation's header has no date, so that equal runs give equal files. */
    source->made_ns = source->header.wall_ns ? source->header.wall_ns
                                             : (uint64_t)about.st_mtim.tv_sec * WEIR_SECOND +
                                                   (uint64_t)about.st_mtim.tv_nsec;
    return status;
}

enum weir_status weir_source_open(const char *path, GStringChunk *texts,
                                  struct weir_source **source, struct weir_error *error)
{
    *source = g_new0(struct weir_source, 1);
    (*source)->name = g_filename_display_basename(path);
    enum weir_status status = open_file(*source, path, texts, error);
    if (status != WEIR_OK)
        g_clear_pointer(source, weir_source_free);
    return status;
}

void weir_source_free(struct weir_source *source)
{
    if (source->fd >= 0)
        close(source->fd);
    weir_census_free(source->census);
    g_free(source->polled);
    g_free(source->name);
    g_free(source);
}
