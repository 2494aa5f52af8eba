/* Reading a .wtz: it is unpacked into the spool, and each file in it becomes a source. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/settings.h"
#include "trace/pack.h"
#include "trace/reader.h"

enum {
    CHUNK_BYTES = 1 << 17,
    MOST_PROBLEM_BYTES = 1 << 20,
};

struct unpacker {
    ZSTD_DCtx *zstd;
    int fd;
    uint64_t offset;
    ZSTD_inBuffer in;
    const char *trouble; /* Why the frame stopped early. */
    bool finished;
    char packed[CHUNK_BYTES], plain[CHUNK_BYTES];
};

static struct unpacker *unpacker_new(const char *path)
{
    struct unpacker *unpacker = g_new0(struct unpacker, 1);
    unpacker->zstd = ZSTD_createDCtx();
    unpacker->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return unpacker;
}

static void unpacker_free(struct unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->zstd);
    if (unpacker->fd >= 0)
        close(unpacker->fd);
    g_free(unpacker);
}

/* Puts up to `most` more bytes in `plain` and says how many; 0 at the end. */
static size_t unpack_some(struct unpacker *unpacker, size_t most)
{
    ZSTD_outBuffer out = {unpacker->plain, most, 0};
    while (!out.pos && !unpacker->finished && !unpacker->trouble) {
        if (unpacker->in.pos == unpacker->in.size) {
            size_t got =
                weir_read_at(unpacker->fd, unpacker->packed, CHUNK_BYTES, unpacker->offset);
            unpacker->in = (ZSTD_inBuffer){unpacker->packed, got, 0};
            unpacker->offset += got;
        }
        size_t result = ZSTD_decompressStream(unpacker->zstd, &out, &unpacker->in);
        unpacker->finished = result == 0;
        if (ZSTD_isError(result))
            unpacker->trouble = ZSTD_getErrorName(result);
        else if (result && !out.pos && !unpacker->in.size)
            unpacker->trouble = "it is cut short";
    }
    return out.pos;
}

bool weir_pack_is_one(const char *path)
{
    struct unpacker *unpacker = unpacker_new(path);
    size_t length = strlen(WEIR_PACK_MAGIC);
    bool is_one = unpack_some(unpacker, length) == length &&
                  memcmp(unpacker->plain, WEIR_PACK_MAGIC, length) == 0;
    unpacker_free(unpacker);
    return is_one;
}

static enum weir_status unpack(const char *path, struct weir_spool *spool, const char **trouble,
                               struct weir_error *error)
{
    struct unpacker *unpacker = unpacker_new(path);
    enum weir_status status = WEIR_OK;
    for (size_t got; status == WEIR_OK && (got = unpack_some(unpacker, CHUNK_BYTES));) {
        uint64_t most = weir_pack_most_unpacked(unpacker->offset);
        if (spool->size + got > most)
            status =
                WEIR_FAIL(error, WEIR_ERR_INVALID,
                          "%s unpacks to over %s within its first %s, which no trace does", path,
                          weir_size_text(most).text, weir_size_text(unpacker->offset).text);
        else
            status = weir_spool_append(spool, unpacker->plain, got, error);
    }
    *trouble = unpacker->trouble;
    unpacker_free(unpacker);
    return status;
}

/* Adds the file at `offset` and moves past it. False if it is not all there. */
static bool add_source(struct weir_trace *trace, uint32_t ranks, uint64_t *offset)
{
    struct weir_source *source = g_new0(struct weir_source, 1);
    const struct weir_file_header *header = &source->header;
    int fd = trace->spool.fd;
    *source = (struct weir_source){g_strdup("a packed file"), -1, trace->spool.size};
    if (weir_source_read_front(source, fd, *offset, trace->texts, NULL) != WEIR_OK ||
        header->ranks != ranks || header->log.offset <= *offset) {
        weir_source_free(source);
        return false;
    }
    weir_read_at(fd, source->polled, header->rank_count * sizeof *source->polled,
                 header->polled.offset);
    uint64_t slots = weir_source_clip(source, header->log, WEIR_SLOT_BYTES);
    source->runs[WEIR_RUN_LOG] = (struct weir_run){fd, header->log.offset, slots};
    g_ptr_array_add(trace->sources, source);
    *offset = header->log.offset + slots * WEIR_SLOT_BYTES;
    return !source->cut;
}

/* Gives whether all of it was there. */
static bool add_contents(struct weir_trace *trace, const struct weir_pack_header *header)
{
    uint64_t offset = sizeof *header + (uint64_t)header->problem_bytes;
    if (header->ranks > WEIR_MAX_RANKS || offset + header->ranks > trace->spool.size)
        return false;
    size_t length = MIN(header->problem_bytes, MOST_PROBLEM_BYTES);
    g_autofree char *text = g_malloc0(length + 1);
    weir_read_at(trace->spool.fd, text, length, sizeof *header);
    g_auto(GStrv) problems = g_strsplit(text, "\n", -1);
    for (char **problem = problems; *problem && **problem; problem++)
        weir_trace_complain(
            trace, "%s",
            g_strcanon(*problem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " #',-.:;_", '?'));

    trace->packed_ranks = g_byte_array_set_size(g_byte_array_new(), header->ranks);
    weir_read_at(trace->spool.fd, trace->packed_ranks->data, header->ranks, offset);
    offset += header->ranks;
    for (uint32_t i = 0; i < header->files; i++)
        if (i >= header->ranks || !add_source(trace, header->ranks, &offset))
            return false;
    return true;
}

enum weir_status weir_pack_load(struct weir_trace *trace, const char *path,
                                struct weir_error *error)
{
    const char *trouble = NULL;
    enum weir_status status = unpack(path, &trace->spool, &trouble, error);
    if (status != WEIR_OK)
        return status;
    struct weir_pack_header header;
    weir_read_at(trace->spool.fd, &header, sizeof header, 0);
    if (weir_format_check(path, header.format_version, error) != WEIR_OK)
        return WEIR_ERR_INVALID;
    if ((!add_contents(trace, &header) || !trace->sources->len) && !trouble)
        trouble = "its contents make no sense";
    if (!trace->sources->len)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s is damaged: %s", path, trouble);
    if (trouble) { /* Without the checksum, nothing in it can be vouched for. */
        weir_trace_complain(trace, "the packed trace is damaged: %s", trouble);
        for (guint rank = 0; rank < trace->packed_ranks->len; rank++) {
            trace->packed_ranks->data[rank] &= ~WEIR_PACKED_COMPLETE;
            trace->packed_ranks->data[rank] |= WEIR_PACKED_FACTS_LOST;
        }
    }
    return WEIR_OK;
}

void weir_pack_restore_ranks(struct weir_trace *trace)
{
    for (uint32_t i = 0; i < trace->info.ranks; i++) {
        struct weir_trace_rank *rank = &trace->rank[i];
        uint8_t flags = rank->present ? trace->packed_ranks->data[i] : 0;
        rank->alive = flags & WEIR_PACKED_ALIVE;
        rank->closed = flags & WEIR_PACKED_CLOSED;
        rank->complete = flags & WEIR_PACKED_COMPLETE;
        rank->facts_lost = flags & WEIR_PACKED_FACTS_LOST;
    }
}
