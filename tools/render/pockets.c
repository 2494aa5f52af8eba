/* The ledgers give what each end has. What is on the wire is counted from posts and arrivals, and
 * not inferred from the ledgers, or a leak would pass for a credit in flight. */
#include "render/pockets.h"

#include <string.h>

enum {
    MOST_SAMPLES = 2000,
    MOST_IN_POCKET = 1 << 24, /* Keeps sums small, whatever a damaged trace says. */
};

static int64_t bounded(int64_t count)
{
    return CLAMP(count, 0, MOST_IN_POCKET);
}

static void follow_sender(struct weir_series *series, const struct weir_record *record)
{
    enum weir_ledger balance = weir_currencies[series->currency].balance;
    const struct weir_credit_record *credit = &record->credit;
    uint32_t lane = series->flow->lane;
    if (record->kind == WEIR_KIND_POST && record->wire.lane == lane) {
        series->in[WEIR_POCKET_FLIGHT] +=
            record->wire.status == WEIR_OK && record->wire.spends == balance;
    } else if (record->kind == WEIR_KIND_CREDIT && credit->lane == lane &&
               credit->ledger == balance) {
        if (!series->issued) /* A new connection: the old one's messages will never arrive. */
            series->in[WEIR_POCKET_FLIGHT] = series->in[WEIR_POCKET_RETURNING] = 0;
        series->in[WEIR_POCKET_SENDER] = bounded(credit->value);
        series->issued = bounded(credit->issued);
        /* A header that arrives out of turn is kept, returns and all, until its turn comes. */
        if (credit->why == WEIR_WHY_RETURN)
            series->in[WEIR_POCKET_RETURNING] -= bounded(credit->delta);
    } else if ((record->kind == WEIR_KIND_PARK || record->kind == WEIR_KIND_WAKE) &&
               record->park.waiter == WEIR_WAITER_LANE && record->park.lane == lane) {
        series->stalled = record->kind == WEIR_KIND_PARK &&
                          record->park.lacks == WEIR_LACKS_BALANCE &&
                          record->park.ledger == WEIR_LEDGER_PEER_CREDITS;
    }
}

static void follow_receiver(struct weir_series *series, const struct weir_record *record)
{
    const struct weir_currency_row *row = &weir_currencies[series->currency];
    const struct weir_credit_record *credit = &record->credit;
    uint32_t lane = series->flow->lane;
    if (record->kind == WEIR_KIND_ARRIVE && record->wire.lane == lane) {
        series->in[WEIR_POCKET_FLIGHT] -= record->wire.spends == row->balance;
    } else if (record->kind == WEIR_KIND_POST && record->wire.lane == lane) {
        if (record->wire.status == WEIR_OK)
            series->in[WEIR_POCKET_RETURNING] += record->wire.returns[series->currency];
    } else if (record->kind == WEIR_KIND_CREDIT && credit->lane == lane &&
               (credit->ledger == row->held || credit->ledger == row->owed)) {
        series->in[credit->ledger == row->held ? WEIR_POCKET_HELD : WEIR_POCKET_OWED] =
            bounded(credit->value);
    }
    /* The end that closes first withdraws what it owes, and that is no leak. */
    if (record->kind == WEIR_KIND_CREDIT && credit->lane == lane &&
        credit->why == WEIR_WHY_WITHDRAW)
        series->issued = 0;
}

static struct weir_sample sample_of(const struct weir_series *series, uint64_t t)
{
    struct weir_sample sample = {t, .stalled = series->stalled};
    int64_t rest = series->issued;
    for (enum weir_pocket pocket = 0; pocket < WEIR_POCKET_UNKNOWN; pocket++) {
        bool on_wire = pocket == WEIR_POCKET_FLIGHT || pocket == WEIR_POCKET_RETURNING;
        sample.in[pocket] = on_wire && !series->exact ? 0 : (int32_t)bounded(series->in[pocket]);
        rest -= sample.in[pocket];
    }
    sample.in[series->exact ? WEIR_POCKET_MISSING : WEIR_POCKET_UNKNOWN] = (int32_t)bounded(rest);
    return series->issued ? sample : (struct weir_sample){t};
}

static void thin_out(struct weir_series *series)
{
    struct weir_sample *samples = (struct weir_sample *)series->samples->data;
    for (size_t i = 0; i < MOST_SAMPLES / 2; i++)
        samples[i] = samples[2 * i];
    g_array_set_size(series->samples, MOST_SAMPLES / 2);
    series->stride *= 2;
}

/* One step is several records with one time, and the pockets sum only after the last of them. So a
 * sample replaces one of the same time, and the latest is always kept. */
static void take_sample(struct weir_series *series, uint64_t t)
{
    GArray *samples = series->samples;
    struct weir_sample sample = sample_of(series, t), none = {0};
    struct weir_sample *last =
        samples->len ? &g_array_index(samples, struct weir_sample, samples->len - 1) : &none;
    if (memcmp(last->in, sample.in, sizeof sample.in) == 0 && last->stalled == sample.stalled)
        return;
    if (samples->len && (last->t == t || series->changes++ % series->stride)) {
        *last = sample;
        return;
    }
    if (samples->len == MOST_SAMPLES)
        thin_out(series);
    g_array_append_val(samples, sample);
}

static void follow(struct weir_series *series, const struct weir_record *record, uint64_t from_ns)
{
    const struct weir_flow *flow = series->flow;
    bool sender = record->rank == flow->from && record->peer == (int32_t)flow->to;
    bool receiver = record->rank == flow->to && record->peer == (int32_t)flow->from;
    if (sender)
        follow_sender(series, record);
    if (receiver)
        follow_receiver(series, record);
    if (sender || receiver)
        take_sample(series, MAX(record->t, from_ns));
}

void weir_series_follow(struct weir_series *series, size_t count, const struct weir_trace *trace,
                        const struct weir_filter *filter)
{
    const struct weir_trace_rank *ranks = weir_trace_info(trace)->rank;
    for (struct weir_series *one = series; one < series + count; one++) {
        one->samples = g_array_new(FALSE, FALSE, sizeof(struct weir_sample));
        one->stride = 1;
        one->exact = ranks[one->flow->from].complete && ranks[one->flow->to].complete;
    }
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment;
         (moment = weir_cursor_next(cursor)) && moment->record.t <= filter->to_ns;)
        for (size_t i = 0; i < count; i++)
            follow(&series[i], &moment->record, filter->from_ns);
    weir_cursor_free(cursor);
}
