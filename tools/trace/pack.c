/* Writing a .wtz. The records go through the same stream that reading uses, so the empty parts of
 * the files, and whatever was overwritten or damaged, are left behind. */
#include "trace/pack.h"

#include <string.h>
#include <zstd.h>

#include "trace/blind.h"
#include "trace/output.h"
#include "trace/reader.h"
#include "trace/stream.h"

enum {
    COMPRESSION_LEVEL = 6,
    CHUNK_BYTES = 1 << 17,
};

struct packer {
    ZSTD_CCtx *zstd;
    struct weir_output output;
    uint64_t plain_bytes, packed_bytes;
    const char *trouble;
    char chunk[CHUNK_BYTES];
};

static void compress(struct packer *packer, const void *bytes, size_t length, ZSTD_EndDirective how)
{
    ZSTD_inBuffer in = {bytes, length, 0};
    packer->plain_bytes += length;
    for (bool more = true; more && !packer->trouble;) {
        ZSTD_outBuffer out = {packer->chunk, sizeof packer->chunk, 0};
        size_t left = ZSTD_compressStream2(packer->zstd, &out, &in, how);
        packer->trouble = ZSTD_isError(left) ? ZSTD_getErrorName(left) : NULL;
        weir_output_write(&packer->output, packer->chunk, out.pos);
        packer->packed_bytes += out.pos;
        more = how == ZSTD_e_continue ? in.pos < in.size : left > 0;
    }
    if (packer->plain_bytes > weir_pack_most_unpacked(packer->packed_bytes))
        packer->trouble = "it is so repetitive that readers would refuse to unpack it";
}

static void put(struct packer *packer, const void *bytes, size_t length)
{
    compress(packer, bytes, length, ZSTD_e_continue);
}

/* Gives the number of slots. With no packer, it only counts them. */
static uint64_t put_records(struct packer *packer, const struct weir_source *source,
                            const struct weir_blindfold *blindfold)
{
    uint64_t total = 0;
    struct weir_stream stream;
    weir_stream_open(&stream, source, WEIR_RUN_LOG);
    while (weir_stream_next(&stream)) {
        struct weir_record group[WEIR_GROUP_SLOTS] = {stream.moment.record};
        size_t slots = 1;
        if (blindfold)
            weir_blindfold_record(blindfold, group, stream.extra);
        for (size_t length = group->extra, done = 0; done < length; done += WEIR_MORE_BYTES) {
            group[slots] = weir_record_of(WEIR_KIND_MORE, 0);
            memcpy(&group[slots++], stream.extra + done, MIN(length - done, WEIR_MORE_BYTES));
        }
        if (packer)
            put(packer, group, slots * WEIR_SLOT_BYTES);
        total += slots;
    }
    weir_stream_close(&stream);
    return total;
}

static struct weir_extent next_extent(uint64_t *end, uint64_t count, size_t item_bytes)
{
    struct weir_extent extent = {*end, count};
    *end += count * item_bytes;
    return extent;
}

static void put_source(struct packer *packer, const struct weir_source *source,
                       const struct weir_blindfold *blindfold)
{
    struct weir_file_header header = {0};
    memcpy(&header, &source->header, offsetof(struct weir_file_header, written));
    header.header_bytes = sizeof header;
    header.flags |= blindfold ? WEIR_FILE_BLIND : 0;
    header.job = blindfold ? 0 : header.job; /* A launcher may derive it from the scenario. */
    header.written = put_records(NULL, source, blindfold);
    header.flight_from = UINT64_MAX;

    const char *sections[WEIR_SECTIONS];
    uint64_t end = packer->plain_bytes + sizeof header;
    for (size_t i = 0; i < WEIR_SECTIONS; i++) {
        sections[i] =
            blindfold ? weir_blindfold_section(blindfold, source, i) : source->sections[i];
        header.sections[i] = next_extent(&end, strlen(sections[i]), 1);
    }
    header.polled = next_extent(&end, header.rank_count, sizeof *source->polled);
    header.log = next_extent(&end, header.written, WEIR_SLOT_BYTES);

    put(packer, &header, sizeof header);
    for (size_t i = 0; i < WEIR_SECTIONS; i++)
        put(packer, sections[i], header.sections[i].count);
    put(packer, source->polled, header.rank_count * sizeof *source->polled);
    put_records(packer, source, blindfold);
}

static void put_trace(struct packer *packer, const struct weir_trace *trace, bool blind)
{
    g_autofree char *problems = g_strjoinv("\n", (char **)trace->problems->pdata);
    struct weir_pack_header header = {
        {0}, WEIR_FORMAT_VERSION, trace->info.ranks, trace->sources->len, strlen(problems)};
    memcpy(header.magic, WEIR_PACK_MAGIC, sizeof header.magic);
    /* A block of its own, so that even a badly damaged file is still known for a packed trace. */
    compress(packer, &header, sizeof header, ZSTD_e_flush);
    put(packer, problems, header.problem_bytes);
    for (const struct weir_trace_rank *rank = trace->rank; rank < trace->rank + header.ranks;
         rank++) {
        uint8_t flags = rank->alive * WEIR_PACKED_ALIVE | rank->closed * WEIR_PACKED_CLOSED |
                        rank->complete * WEIR_PACKED_COMPLETE |
                        rank->facts_lost * WEIR_PACKED_FACTS_LOST;
        put(packer, &flags, sizeof flags);
    }
    for (guint i = 0; i < trace->sources->len; i++) {
        struct weir_blindfold blindfold;
        weir_blindfold_init(&blindfold, weir_trace_source(trace, i));
        put_source(packer, weir_trace_source(trace, i), blind ? &blindfold : NULL);
        weir_blindfold_clear(&blindfold);
    }
    compress(packer, NULL, 0, ZSTD_e_end);
}

enum weir_status weir_pack_write(const struct weir_trace *trace, const char *path, bool blind,
                                 struct weir_error *error)
{
    static const struct weir_output_kind kind = {"a packed trace", .is_one = weir_pack_is_one};
    g_autofree struct packer *packer = g_new0(struct packer, 1);
    enum weir_status status = weir_output_begin(&packer->output, &kind, path, error);
    if (status != WEIR_OK)
        return status;
    packer->zstd = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
    put_trace(packer, trace, blind);
    ZSTD_freeCCtx(packer->zstd);
    if (!packer->trouble)
        return weir_output_commit(&packer->output, error);
    weir_output_abandon(&packer->output);
    return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot pack the trace: %s", packer->trouble);
}
