/* Everything is worked out from records, so a device is measured as the simulator is.
 *
 * A message is timed from its send call to its receive's event. Messages that share a sender, a
 * receiver, a tag and a length are received in the order sent, which is what pairs the two. */
#include "sweep/meter.h"

#include <glib.h>
#include <string.h>

#include "scenario/scenario.h"
#include "transport/buffers.h"

struct stream {
    struct stream_key {
        uint64_t from, to, tag, length;
    } key;
    GQueue sent_at; /* Times, as pointers. */
};

struct level {
    int64_t now, peak;
};

struct rank {
    struct level receive, unexpected, pinned;
    bool leaving; /* Closing its connections is not part of the workload. */
    unsigned stalled_queues;
    uint64_t stalled_since, stalled_ns;
};

struct weir_meter {
    uint64_t warm_up, received;
    uint64_t began, ended, timed_bytes; /* Of the timed part. */
    GArray *latencies;                  /* Of uint64_t. */
    GHashTable *streams, *stalled;
    uint64_t counts[WEIR_MEASURES];
    int64_t queue_bytes[WEIR_LANES], ring_bytes;
    bool simulated;
    uint32_t rank_count;
    struct rank ranks[];
};

static guint hash_stream(const void *stream)
{
    const struct stream_key *key = stream;
    return (guint)(((key->from * 4099 + key->to) * 31 + key->tag) * 31 + key->length);
}

static gboolean same_stream(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct stream_key)) == 0;
}

static void free_stream(void *stream)
{
    g_queue_clear(&((struct stream *)stream)->sent_at);
    g_free(stream);
}

struct weir_meter *weir_meter_new(const struct weir_settings *settings, uint32_t ranks,
                                  uint64_t warm_up)
{
    struct weir_meter *meter = g_malloc0(sizeof *meter + ranks * sizeof(struct rank));
    meter->warm_up = warm_up;
    meter->began = WEIR_NEVER;
    meter->latencies = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    meter->streams = g_hash_table_new_full(hash_stream, same_stream, free_stream, NULL);
    meter->stalled = g_hash_table_new(NULL, NULL);
    for (enum weir_buffer_kind kind = 0; kind < WEIR_BUFFERS_RING; kind++)
        meter->queue_bytes[kind] =
            (int64_t)weir_buffers_count(settings, kind) * weir_buffer_bytes(settings, kind);
    meter->ring_bytes = (int64_t)weir_buffers_count(settings, WEIR_BUFFERS_RING) *
                        weir_buffer_bytes(settings, WEIR_BUFFERS_RING);
    meter->simulated = settings->nic == WEIR_NIC_SIM;
    meter->rank_count = ranks;
    return meter;
}

void weir_meter_free(struct weir_meter *meter)
{
    g_array_unref(meter->latencies);
    g_hash_table_unref(meter->streams);
    g_hash_table_unref(meter->stalled);
    g_free(meter);
}

static void note_send(struct weir_meter *meter, const struct weir_record *record)
{
    const struct weir_call_record *call = &record->call;
    if (call->call != WEIR_CALL_PUT || call->match_bits > WEIR_SCENARIO_MOST_TAG)
        return;
    struct stream fresh = {{record->rank, (uint64_t)record->peer, call->match_bits, call->length}};
    struct stream *stream = g_hash_table_lookup(meter->streams, &fresh);
    if (!stream)
        g_hash_table_add(meter->streams, stream = g_memdup2(&fresh, sizeof fresh));
    g_queue_push_tail(&stream->sent_at, GSIZE_TO_POINTER(record->t));
}

static void note_receive(struct weir_meter *meter, const struct weir_record *record)
{
    const struct weir_event_record *event = &record->event;
    if (event->type != WEIR_EVENT_PUT && event->type != WEIR_EVENT_PUT_OVERFLOW)
        return;
    struct stream_key key = {(uint64_t)record->peer, record->rank, event->match_bits,
                             event->requested};
    struct stream *stream = g_hash_table_lookup(meter->streams, &key);
    if (!stream || event->status != WEIR_OK)
        return;
    uint64_t sent_at = GPOINTER_TO_SIZE(g_queue_pop_head(&stream->sent_at));
    if (g_queue_is_empty(&stream->sent_at))
        g_hash_table_remove(meter->streams, stream);
    if (++meter->received <= meter->warm_up) {
        meter->began = record->t;
        return;
    }
    uint64_t latency = record->t - MIN(sent_at, record->t);
    g_array_append_val(meter->latencies, latency);
    meter->timed_bytes += event->length;
    meter->ended = MAX(meter->ended, record->t);
}

static void note_post(struct weir_meter *meter, const struct weir_record *record)
{
    const struct weir_wire_record *post = &record->wire;
    if (post->status != WEIR_OK)
        return;
    meter->counts[WEIR_MEASURE_CREDIT_MESSAGES] += post->type == WEIR_MESSAGE_CREDIT;
    meter->counts[WEIR_MEASURE_RING_WRITES] += post->path == WEIR_PATH_RING;
    if (meter->began == WEIR_NEVER &&
        (post->type == WEIR_MESSAGE_EAGER || post->type == WEIR_MESSAGE_RENDEZVOUS))
        meter->began = record->t;
}

static void set_level(struct level *level, int64_t now)
{
    level->now = now;
    level->peak = MAX(level->peak, now);
}

/* A queue's buffers, and a ring's slots, are issued all at once and withdrawn all at once. */
static void note_ledger(struct weir_meter *meter, const struct weir_record *record)
{
    const struct weir_credit_record *move = &record->credit;
    struct rank *rank = &meter->ranks[record->rank];
    int sign = (move->why == WEIR_WHY_ISSUE) - (move->why == WEIR_WHY_WITHDRAW);
    if (move->ledger == WEIR_LEDGER_RECEIVE_BUFFERS) {
        set_level(&rank->receive,
                  rank->receive.now + sign * meter->queue_bytes[move->lane % WEIR_LANES]);
    } else if (move->ledger == WEIR_LEDGER_RING_SLOTS && record->peer >= 0) {
        struct level *owner = &meter->ranks[record->peer].receive; /* The sender has the ledger. */
        set_level(owner, owner->now + sign * meter->ring_bytes);
    } else if (move->ledger == WEIR_LEDGER_OVERFLOW_BYTES) {
        set_level(&rank->unexpected, move->issued - move->value);
    } else if (move->ledger == WEIR_LEDGER_PINNED_BYTES) {
        set_level(&rank->pinned, move->value);
    }
}

/* Waiting for a connection is not flow control, and a queue that is parked again has not moved. */
static void note_queue(struct weir_meter *meter, const struct weir_record *record)
{
    const struct weir_park_record *park = &record->park;
    if (park->waiter != WEIR_WAITER_LANE && park->waiter != WEIR_WAITER_OUTBOX)
        return;
    size_t queue = park->waiter == WEIR_WAITER_LANE ? park->lane : WEIR_LANES;
    size_t pair = (size_t)record->rank * meter->rank_count + (size_t)record->peer;
    void *key = GSIZE_TO_POINTER(pair * (WEIR_LANES + 1) + queue);
    struct rank *rank = &meter->ranks[record->rank];
    bool stalls = record->kind == WEIR_KIND_PARK &&
                  (park->lacks == WEIR_LACKS_BALANCE || park->lacks == WEIR_LACKS_RESUME);
    if (stalls && g_hash_table_add(meter->stalled, key)) {
        meter->counts[WEIR_MEASURE_STALLS]++;
        if (rank->stalled_queues++ == 0)
            rank->stalled_since = record->t;
    } else if (!stalls && g_hash_table_remove(meter->stalled, key) && --rank->stalled_queues == 0) {
        rank->stalled_ns += record->t - rank->stalled_since;
    }
}

void weir_meter_note(void *user, const struct weir_record *record, WEIR_UNUSED const void *extra)
{
    struct weir_meter *meter = user;
    struct rank *rank = &meter->ranks[record->rank];
    rank->leaving |= record->kind == WEIR_KIND_CALL && record->call.call == WEIR_CALL_DRAIN;
    if (rank->leaving && record->kind != WEIR_KIND_WAKE)
        return;
    switch (record->kind) {
    case WEIR_KIND_CALL:
        note_send(meter, record);
        break;
    case WEIR_KIND_EVENT:
        note_receive(meter, record);
        break;
    case WEIR_KIND_POST:
        note_post(meter, record);
        break;
    case WEIR_KIND_CREDIT:
        note_ledger(meter, record);
        break;
    case WEIR_KIND_PARK:
        meter->counts[WEIR_MEASURE_UNEXPECTED] += record->park.waiter == WEIR_WAITER_UNEXPECTED &&
                                                  record->park.match_bits <= WEIR_SCENARIO_MOST_TAG;
        note_queue(meter, record);
        break;
    case WEIR_KIND_WAKE:
        note_queue(meter, record);
        break;
    case WEIR_KIND_MISHAP:
        meter->counts[WEIR_MEASURE_RNR] += record->mishap.what == WEIR_MISHAP_RNR;
        break;
    default:
        break;
    }
}

static int compare_latencies(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The least value that so many percent of the sorted ones do not exceed. */
static uint64_t percentile(const GArray *sorted, uint64_t percent)
{
    return g_array_index(sorted, uint64_t, (sorted->len * percent + 99) / 100 - 1);
}

static void read_speed(struct weir_meter *meter, struct weir_figures *figures)
{
    GArray *latencies = meter->latencies;
    if (!latencies->len)
        return;
    g_array_sort(latencies, compare_latencies);
    weir_figure_set(figures, WEIR_MEASURE_LATENCY, percentile(latencies, 50));
    weir_figure_set(figures, WEIR_MEASURE_LATENCY_P99, percentile(latencies, 99));
    if (meter->ended <= meter->began)
        return;
    double seconds = (double)(meter->ended - meter->began) / WEIR_SECOND;
    weir_figure_set(figures, WEIR_MEASURE_BANDWIDTH,
                    (uint64_t)((double)meter->timed_bytes / seconds));
    weir_figure_set(figures, WEIR_MEASURE_RATE, (uint64_t)(latencies->len / seconds));
}

static void keep_worst(struct weir_figures *figures, enum weir_measure measure, uint64_t value)
{
    weir_figure_set(figures, measure, MAX(figures->value[measure], value));
}

void weir_meter_read(struct weir_meter *meter, bool finished, struct weir_figures *figures)
{
    static const enum weir_measure counted[] = {WEIR_MEASURE_STALLS, WEIR_MEASURE_CREDIT_MESSAGES,
                                                WEIR_MEASURE_RING_WRITES, WEIR_MEASURE_UNEXPECTED};
    for (size_t i = 0; i < WEIR_LEN(counted); i++)
        weir_figure_set(figures, counted[i], meter->counts[counted[i]]);
    if (meter->simulated) /* A device retries without telling anybody. */
        weir_figure_set(figures, WEIR_MEASURE_RNR, meter->counts[WEIR_MEASURE_RNR]);
    for (const struct rank *rank = meter->ranks; rank < meter->ranks + meter->rank_count; rank++) {
        keep_worst(figures, WEIR_MEASURE_UNEXPECTED_MEMORY, (uint64_t)rank->unexpected.peak);
        keep_worst(figures, WEIR_MEASURE_RECEIVE_MEMORY, (uint64_t)rank->receive.peak);
        keep_worst(figures, WEIR_MEASURE_PINNED_MEMORY, (uint64_t)rank->pinned.peak);
        if (finished)
            keep_worst(figures, WEIR_MEASURE_STALLED, rank->stalled_ns);
    }
    if (finished)
        read_speed(meter, figures);
}
