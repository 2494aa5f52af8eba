#include "render/history.h"

#include <string.h>

enum {
    MOST_SAMPLES = 2000
};

static void thin_out(struct weir_history *history)
{
    struct weir_sample *samples = (struct weir_sample *)history->samples->data;
    for (size_t i = 0; i < MOST_SAMPLES / 2; i++)
        samples[i] = samples[2 * i];
    g_array_set_size(history->samples, MOST_SAMPLES / 2);
    history->stride *= 2;
}

/* The pockets sum only after the last record of a step. So a sample replaces one of the same time,
 * and the latest is always kept. */
static void take_sample(struct weir_history *history, const struct weir_series *series, uint64_t t)
{
    GArray *samples = history->samples;
    struct weir_sample sample = weir_series_sample(series, t), none = {0};
    struct weir_sample *last =
        samples->len ? &g_array_index(samples, struct weir_sample, samples->len - 1) : &none;
    if (memcmp(last->in, sample.in, sizeof sample.in) == 0 && last->stalled == sample.stalled)
        return;
    if (samples->len && (last->t == t || history->changes++ % history->stride)) {
        *last = sample;
        return;
    }
    if (samples->len == MOST_SAMPLES)
        thin_out(history);
    g_array_append_val(samples, sample);
}

struct weir_pockets *weir_histories_follow(struct weir_history *histories, size_t count,
                                           const struct weir_trace *trace,
                                           const struct weir_filter *filter)
{
    struct weir_history *end = histories + count;
    for (struct weir_history *history = histories; history < end; history++)
        *history = (struct weir_history){
            history->index, g_array_new(FALSE, FALSE, sizeof(struct weir_sample)), .stride = 1};
    struct weir_pockets *pockets = weir_pockets_new(trace);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    const struct weir_moment *moment;
    uint64_t changed_at = filter->from_ns;
    while ((moment = weir_cursor_next(cursor)) && moment->record.t <= filter->to_ns) {
        struct weir_series *touched[WEIR_MOST_TOUCHED];
        for (size_t i = weir_pockets_follow(pockets, &moment->record, touched); i-- > 0;) {
            if (moment->record.t < filter->from_ns)
                touched[i]->spent = 0;
            for (struct weir_history *history = histories; history < end; history++)
                if (history->index == touched[i]->index)
                    take_sample(history, touched[i],
                                changed_at = MAX(moment->record.t, filter->from_ns));
        }
    }
    if (!moment)
        weir_pockets_finish(pockets);
    for (struct weir_history *history = histories; history < end; history++)
        take_sample(history, weir_pockets_series(pockets)->pdata[history->index], changed_at);
    weir_cursor_free(cursor);
    return pockets;
}
