/* A capture file, as if taken where each packet leaves its sender. */
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "export/export.h"
#include "export/roce.h"
#include "trace/verbs.h"

#define NANOSECOND_MAGIC 0xa1b23c4d
#define LIMIT_SETTING "\ntrace_packets="

enum {
    ETHERNET = 1
};

/* Its odd snapshot length is how we know a file of ours. */
static void begin(GString *bytes)
{
    const struct {
        uint32_t magic;
        uint16_t major, minor;
        uint32_t reserved[2], snapshot_length, link_type;
    } header = {NANOSECOND_MAGIC, 2, 4, {0}, WEIR_LONGEST_FRAME, ETHERNET};
    g_string_append_len(bytes, (const char *)&header, sizeof header);
}

static void put_packet(GString *bytes, const struct weir_moment *moment)
{
    struct {
        uint32_t seconds, nanoseconds, captured, length;
        uint8_t frame[WEIR_LONGEST_FRAME];
    } entry;
    entry.seconds = (uint32_t)(moment->record.t / WEIR_SECOND);
    entry.nanoseconds = moment->record.t % WEIR_SECOND;
    entry.captured = entry.length = (uint32_t)weir_roce_frame(entry.frame, moment);
    g_string_append_len(bytes, (const char *)&entry, 4 * sizeof(uint32_t) + entry.length);
}

/* A capture of a rank has what it was sent, too. */
static bool is_chosen(const struct weir_filter *filter, const struct weir_record *record)
{
    return record->t >= filter->from_ns &&
           (!filter->ranks || filter->ranks[record->rank] ||
            (record->peer != WEIR_NO_PEER && filter->ranks[record->peer]));
}

static uint64_t packet_limit(const struct weir_trace *trace)
{
    const char *line =
        strstr(weir_trace_info(trace)->sections[WEIR_SECTION_SETTINGS], LIMIT_SETTING);
    return line && !weir_trace_info(trace)->verbs
               ? g_ascii_strtoull(line + strlen(LIMIT_SETTING), NULL, 10)
               : UINT64_MAX;
}

static bool is_complete(const struct weir_trace_info *info)
{
    for (uint32_t rank = 0; rank < info->ranks; rank++)
        if (!info->rank[rank].complete)
            return false;
    return true;
}

static const char *why_none(const struct weir_trace *trace)
{
    const struct weir_trace_info *info = weir_trace_info(trace);
    bool simulated = info->virtual_time;
    for (uint32_t rank = 0; info->verbs && rank < info->ranks; rank++)
        simulated |= weir_trace_process(trace, rank) && weir_trace_process(trace, rank)->simulated;
    if (!simulated)
        return "only the simulated NIC records them; capture a real device's with tcpdump";
    if (!is_complete(info))
        return "only a full trace keeps them; run again with --set trace=full";
    return packet_limit(trace) ? "none was sent, or the run was not simulated packet by packet"
                               : "it was recorded with trace_packets=0";
}

static enum weir_status write_packets(struct weir_export *task, struct weir_error *error)
{
    const struct weir_filter *filter = task->filter;
    uint64_t seen = 0, written = 0;
    struct weir_cursor *cursor = weir_cursor_new_with_packets(task->trace);
    for (const struct weir_moment *moment; (moment = weir_export_next(task, cursor));) {
        seen += moment->record.kind == WEIR_KIND_PACKET;
        if (moment->record.kind == WEIR_KIND_PACKET && is_chosen(filter, &moment->record)) {
            put_packet(task->bytes, moment);
            written++;
        }
    }
    for (const struct weir_moment *moment; !seen && (moment = weir_cursor_next(cursor));)
        seen = moment->record.kind == WEIR_KIND_PACKET;
    weir_cursor_free(cursor);
    if (!seen)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "the trace has no packets: %s",
                         why_none(task->trace));
    if (!written)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "the trace has no packets for these ranks and times");
    if (seen >= packet_limit(task->trace))
        g_string_printf(task->warning,
                        "only the first %" PRIu64 " packets were recorded; see trace_packets",
                        seen);
    else if (!is_complete(weir_trace_info(task->trace)))
        g_string_assign(task->warning, "the trace lacks some records, so packets may be missing");
    return WEIR_OK;
}

const struct weir_format weir_pcap_format = {"pcap", begin, write_packets};
