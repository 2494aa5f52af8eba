/* The merge. Each file is already in order, so the next record is the earliest of the files' next
 * ones, except that a file whose next record is an arrival stands aside until that message has been
 * sent. It does not stand aside for a message that the sender's file lacks. */
#include "trace/census.h"
#include "trace/stream.h"

struct feed {
    struct weir_stream stream;
    uint64_t t;
    const struct weir_channel *channel; /* Of its next record, if that leaves or enters the file. */
    uint64_t place;                     /* Of that message in the channel. */
    bool sends, waiting;
};

struct weir_cursor {
    const struct weir_trace *trace;
    struct feed *feeds, *current;
    struct feed **heap; /* Those that are free to go, earliest first. */
    size_t heap_count;
    uint64_t *sent; /* By channel: the place of the last message given. */
    uint64_t t;
    bool packets, all_kinds;
};

static bool is_before(const struct feed *a, const struct feed *b)
{
    return a->t != b->t ? a->t < b->t : a < b;
}

static void push(struct weir_cursor *cursor, struct feed *feed)
{
    size_t at = cursor->heap_count++;
    for (; at > 0 && is_before(feed, cursor->heap[(at - 1) / 2]); at = (at - 1) / 2)
        cursor->heap[at] = cursor->heap[(at - 1) / 2];
    cursor->heap[at] = feed;
    feed->waiting = false;
}

static struct feed *pop(struct weir_cursor *cursor)
{
    struct feed **heap = cursor->heap, *first = heap[0], *last = heap[--cursor->heap_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < cursor->heap_count; at = child) {
        child += child + 1 < cursor->heap_count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static bool is_wanted(const struct weir_cursor *cursor, unsigned kind)
{
    if (kind == WEIR_KIND_PACKET)
        return cursor->packets;
    return kind < WEIR_KIND_COUNT ||
           (cursor->all_kinds && cursor->trace->dictionary->kinds[kind].name);
}

static void advance(struct weir_cursor *cursor, struct feed *feed)
{
    struct weir_record *record = &feed->stream.moment.record;
    do {
        if (!weir_stream_next(&feed->stream))
            return;
    } while (!is_wanted(cursor, record->kind));
    weir_translate(cursor->trace, feed->stream.source, record);
    feed->t = weir_source_time(feed->stream.source, record->t);

    struct weir_message_end end;
    bool crosses =
        cursor->trace->sources->len > 1 && weir_trace_message_end(cursor->trace, record, &end);
    feed->channel = crosses ? g_hash_table_lookup(cursor->trace->channels, &end.key) : NULL;
    if (feed->channel) {
        feed->sends = end.sent;
        feed->place = weir_channel_place(feed->channel, end.number);
        feed->waiting = !end.sent && feed->place > cursor->sent[feed->channel->index];
    }
    if (!feed->waiting)
        push(cursor, feed);
}

static void note_sent(struct weir_cursor *cursor, const struct feed *sender)
{
    const struct weir_channel *channel = sender->channel;
    struct feed *receiver = &cursor->feeds[cursor->trace->source_of[channel->key.to]];
    cursor->sent[channel->index] = MAX(cursor->sent[channel->index], sender->place);
    if (receiver->waiting && receiver->channel == channel && receiver->place <= sender->place)
        push(cursor, receiver);
}

/* Files can all be waiting for one another only if some record lies. The earliest goes anyway. */
static void break_cycle(struct weir_cursor *cursor)
{
    struct feed *earliest = NULL;
    for (struct feed *feed = cursor->feeds; feed < cursor->feeds + cursor->trace->sources->len;
         feed++)
        if (feed->waiting && (!earliest || is_before(feed, earliest)))
            earliest = feed;
    if (earliest)
        push(cursor, earliest);
}

const struct weir_moment *weir_cursor_next(struct weir_cursor *cursor)
{
    struct weir_moment *last = cursor->current ? &cursor->current->stream.moment : NULL;
    if (last && weir_record_moves_balance(&last->record)) {
        last->record = weir_balance_record(cursor->trace, &last->record);
        cursor->current->stream.extra[0] = 0;
        return last;
    }
    if (cursor->current)
        advance(cursor, cursor->current);
    if (!cursor->heap_count)
        break_cycle(cursor);
    struct feed *feed = cursor->current = cursor->heap_count ? pop(cursor) : NULL;
    if (!feed)
        return NULL;
    if (feed->channel && feed->sends)
        note_sent(cursor, feed);
    cursor->t = MAX(cursor->t, feed->t);
    feed->stream.moment.record.t = cursor->t;
    return &feed->stream.moment;
}

static struct weir_cursor *start(const struct weir_trace *trace, bool packets, bool all_kinds)
{
    struct weir_cursor *cursor = g_new0(struct weir_cursor, 1);
    cursor->trace = trace;
    cursor->packets = packets;
    cursor->all_kinds = all_kinds;
    cursor->feeds = g_new0(struct feed, trace->sources->len);
    cursor->heap = g_new0(struct feed *, trace->sources->len);
    cursor->sent = g_new0(uint64_t, g_hash_table_size(trace->channels) + 1);
    for (guint i = 0; i < trace->sources->len; i++) {
        weir_stream_open(&cursor->feeds[i].stream, weir_trace_source(trace, i), WEIR_RUN_LOG);
        advance(cursor, &cursor->feeds[i]);
    }
    return cursor;
}

struct weir_cursor *weir_cursor_new(const struct weir_trace *trace)
{
    return start(trace, false, false);
}

struct weir_cursor *weir_cursor_new_with_packets(const struct weir_trace *trace)
{
    return start(trace, true, false);
}

struct weir_cursor *weir_cursor_new_with_later_kinds(const struct weir_trace *trace)
{
    return start(trace, true, true);
}

void weir_cursor_free(struct weir_cursor *cursor)
{
    if (!cursor)
        return;
    for (guint i = 0; i < cursor->trace->sources->len; i++)
        weir_stream_close(&cursor->feeds[i].stream);
    g_free(cursor->feeds);
    g_free(cursor->heap);
    g_free(cursor->sent);
    g_free(cursor);
}
