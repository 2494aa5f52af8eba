/* A protobuf field is a number and a wire type, and then a varint, eight bytes, or a length and so
 * many bytes. That is all we need, so there is no library. The field numbers are those of
 * Perfetto's perfetto_trace.proto, which never reuses one. */
#include "export/tracks.h"

#include <string.h>

#include "render/text.h"

/* clang-format off */
enum wire_type { VARINT = 0, FIXED64 = 1, DELIMITED = 2 };

enum { TRACE_PACKET = 1 };
enum { PACKET_TIMESTAMP = 8, PACKET_SEQUENCE_ID = 10, PACKET_TRACK_EVENT = 11,
       PACKET_SEQUENCE_FLAGS = 13, PACKET_TRACK_DESCRIPTOR = 60, PACKET_FIRST_ON_SEQUENCE = 87 };
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_PARENT = 5, TRACK_COUNTER = 8,
       TRACK_CHILD_ORDERING = 11, TRACK_SIBLING_ORDER = 12 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { COUNTER_UNIT = 3 };
enum { EVENT_ANNOTATIONS = 4, EVENT_TYPE = 9, EVENT_TRACK = 11, EVENT_CATEGORIES = 22,
       EVENT_NAME = 23, EVENT_COUNTER_VALUE = 30, EVENT_FLOWS = 47, EVENT_TERMINATING_FLOWS = 48 };
enum { ANNOTATION_UINT = 3, ANNOTATION_STRING = 6, ANNOTATION_NAME = 10 };

enum { STATE_CLEARED = 1, ORDER_EXPLICIT = 3, UNIT_COUNT = 2, UNIT_BYTES = 3 };
/* clang-format on */

enum {
    OUR_SEQUENCE = 0x57656972, /* "Weir" */
    LONGEST_VARINT = 10,
};

static gssize encode(char *out, uint64_t value)
{
    gssize length = 0;
    for (; value >= 0x80; value >>= 7)
        out[length++] = (char)(value | 0x80);
    out[length++] = (char)value;
    return length;
}

static void put_varint(GString *bytes, uint64_t value)
{
    char varint[LONGEST_VARINT];
    g_string_append_len(bytes, varint, encode(varint, value));
}

static void put_number(GString *bytes, unsigned field, uint64_t value)
{
    put_varint(bytes, field << 3 | VARINT);
    put_varint(bytes, value);
}

/* Gives where the field's contents start, for close_field(). */
static size_t open_field(GString *bytes, unsigned field)
{
    put_varint(bytes, field << 3 | DELIMITED);
    return bytes->len;
}

static void close_field(GString *bytes, size_t start)
{
    char varint[LONGEST_VARINT];
    g_string_insert_len(bytes, (gssize)start, varint, encode(varint, bytes->len - start));
}

static bool is_plain(const char *text)
{
    while (g_ascii_isprint(*text))
        text++;
    return !*text;
}

static void put_text(GString *bytes, unsigned field, const char *text)
{
    if (!text)
        return;
    g_autofree char *printable = is_plain(text) ? NULL : weir_text_printable(text);
    size_t start = open_field(bytes, field);
    g_string_append(bytes, printable ? printable : text);
    close_field(bytes, start);
}

static size_t open_packet(GString *bytes)
{
    size_t start = open_field(bytes, TRACE_PACKET);
    put_number(bytes, PACKET_SEQUENCE_ID, OUR_SEQUENCE);
    return start;
}

void weir_tracks_begin(GString *bytes)
{
    size_t packet = open_packet(bytes);
    put_number(bytes, PACKET_SEQUENCE_FLAGS, STATE_CLEARED);
    put_number(bytes, PACKET_FIRST_ON_SEQUENCE, true);
    close_field(bytes, packet);
}

void weir_track_describe(GString *bytes, const struct weir_track *track)
{
    size_t packet = open_packet(bytes), descriptor = open_field(bytes, PACKET_TRACK_DESCRIPTOR);
    put_number(bytes, TRACK_UUID, track->uuid);
    if (track->parent) {
        put_number(bytes, TRACK_PARENT, track->parent);
        put_number(bytes, TRACK_SIBLING_ORDER, (uint64_t)track->order);
    }
    if (track->pid) {
        size_t process = open_field(bytes, TRACK_PROCESS);
        put_number(bytes, PROCESS_PID, track->pid);
        put_text(bytes, PROCESS_NAME, track->name);
        close_field(bytes, process);
    } else {
        put_text(bytes, TRACK_NAME, track->name);
    }
    if (track->counter) {
        size_t counter = open_field(bytes, TRACK_COUNTER);
        put_number(bytes, COUNTER_UNIT, track->in_bytes ? UNIT_BYTES : UNIT_COUNT);
        close_field(bytes, counter);
    } else {
        put_number(bytes, TRACK_CHILD_ORDERING, ORDER_EXPLICIT);
    }
    close_field(bytes, descriptor);
    close_field(bytes, packet);
}

static void put_annotations(GString *bytes, const struct weir_track_event *event)
{
    if (event->seq) {
        size_t annotation = open_field(bytes, EVENT_ANNOTATIONS);
        put_text(bytes, ANNOTATION_NAME, "seq");
        put_number(bytes, ANNOTATION_UINT, event->seq);
        close_field(bytes, annotation);
    }
    if (event->detail) {
        size_t annotation = open_field(bytes, EVENT_ANNOTATIONS);
        put_text(bytes, ANNOTATION_NAME, "detail");
        put_text(bytes, ANNOTATION_STRING, event->detail);
        close_field(bytes, annotation);
    }
}

void weir_track_put(GString *bytes, const struct weir_track_event *event)
{
    size_t packet = open_packet(bytes);
    put_number(bytes, PACKET_TIMESTAMP, event->t);
    size_t body = open_field(bytes, PACKET_TRACK_EVENT);
    put_number(bytes, EVENT_TYPE, event->type);
    put_number(bytes, EVENT_TRACK, event->track);
    put_text(bytes, EVENT_CATEGORIES, event->category);
    put_text(bytes, EVENT_NAME, event->name);
    if (event->type == WEIR_COUNTER)
        put_number(bytes, EVENT_COUNTER_VALUE, (uint64_t)event->value);
    if (event->flow) {
        put_varint(bytes,
                   (event->ends_flow ? EVENT_TERMINATING_FLOWS : EVENT_FLOWS) << 3 | FIXED64);
        g_string_append_len(bytes, (const char *)&event->flow, sizeof event->flow);
    }
    put_annotations(bytes, event);
    close_field(bytes, body);
    close_field(bytes, packet);
}
