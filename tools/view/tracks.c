#include "view/tracks.h"

#include <string.h>

static void free_track(gpointer pointer)
{
    struct weir_track *track = pointer;
    g_array_unref(track->samples);
    g_free(track);
}

void weir_tracks_init(struct weir_tracks *tracks, const struct weir_trace *trace, const bool *ranks)
{
    *tracks = (struct weir_tracks){weir_pockets_new(trace), ranks,
                                   g_ptr_array_new_with_free_func(free_track)};
}

void weir_tracks_clear(struct weir_tracks *tracks)
{
    g_ptr_array_unref(tracks->all);
    weir_pockets_free(tracks->pockets);
}

static void add_new_tracks(struct weir_tracks *tracks)
{
    const GPtrArray *series = weir_pockets_series(tracks->pockets);
    while (tracks->all->len < series->len) {
        struct weir_track *track = g_new0(struct weir_track, 1);
        track->series = series->pdata[tracks->all->len];
        track->samples = g_array_new(FALSE, FALSE, sizeof(struct weir_track_sample));
        g_ptr_array_add(tracks->all, track);
    }
}

static struct weir_track_sample *last_of(const struct weir_track *track)
{
    guint count = track->samples->len;
    return count ? &g_array_index(track->samples, struct weir_track_sample, count - 1) : NULL;
}

static int64_t sum_of(const struct weir_track_sample *sample)
{
    int64_t sum = 0;
    for (enum weir_pocket pocket = 0; pocket < WEIR_POCKETS; pocket++)
        sum += sample->in[pocket];
    return sum;
}

/* A credit leaves one pocket in one record and enters the next in another. Between the two it would
 * look lost, or doubled, so the second record's sample takes the place of the first's. */
static void take_sample(const struct weir_tracks *tracks, struct weir_track *track, int32_t row,
                        uint64_t t)
{
    const struct weir_subject *account = &track->series->account;
    if (tracks->ranks && !tracks->ranks[account->rank] &&
        !(track->series->circulates && tracks->ranks[account->peer]))
        return;
    struct weir_sample now = weir_series_sample(track->series, t);
    struct weir_track_sample sample = {row, now.stalled, track->head}, *last = last_of(track);
    memcpy(sample.in, now.in, sizeof sample.in);
    sample.record = last ? last->record : row;
    if (last && memcmp(last, &sample, sizeof sample) == 0)
        return;
    if (last && (last->record == row || (track->unsettled && track->t == t))) {
        *last = sample;
    } else {
        sample.record = row;
        g_array_append_val(track->samples, sample);
    }
    int32_t missing_before =
        track->samples->len > 1 ? last_of(track)[-1].in[WEIR_POCKET_MISSING] : 0;
    track->unsettled =
        sample.in[WEIR_POCKET_MISSING] != missing_before || sum_of(&sample) > track->series->issued;
    track->t = t;
}

void weir_tracks_follow(struct weir_tracks *tracks, const struct weir_record *record, int32_t row)
{
    struct weir_series *touched[WEIR_MOST_TOUCHED];
    size_t count = weir_pockets_follow(tracks->pockets, record, touched);
    add_new_tracks(tracks);
    for (size_t i = 0; i < count; i++) {
        struct weir_track *track = tracks->all->pdata[touched[i]->index];
        if (!touched[i]->issued)
            track->head = 0;
        else if (record->kind == WEIR_KIND_ARRIVE && record->wire.path == WEIR_PATH_RING &&
                 touched[i]->account.which == record->wire.spends)
            track->head = (uint16_t)record->wire.index + 1;
        if (row != WEIR_NO_ROW)
            take_sample(tracks, track, row, record->t);
    }
}

void weir_tracks_restate(struct weir_tracks *tracks, int32_t row)
{
    for (guint i = 0; i < tracks->all->len; i++)
        take_sample(tracks, tracks->all->pdata[i], row, UINT64_MAX);
}

static void measure(struct weir_track *track)
{
    for (guint i = 0; i < track->samples->len; i++) {
        const struct weir_track_sample *sample =
            &g_array_index(track->samples, struct weir_track_sample, i);
        track->most = (int32_t)MAX(track->most, sum_of(sample));
        track->has_stalled |= sample->stalled;
        for (enum weir_pocket pocket = 0; pocket < WEIR_POCKETS; pocket++)
            track->used |= (unsigned)(sample->in[pocket] != 0) << pocket;
    }
}

/* A lane that carried nothing but its FIN has spent one credit. */
static bool carries_data(const struct weir_series *series)
{
    return series->circulates && series->account.which != WEIR_LEDGER_ALLOWANCE &&
           series->spent > 1;
}

static bool has_leaked(const struct weir_track *track)
{
    return track->used >> WEIR_POCKET_MISSING & 1;
}

bool weir_track_is_usual(const struct weir_track *track)
{
    return has_leaked(track) || last_of(track)->stalled || carries_data(track->series);
}

/* Whatever ends badly comes first, and then the busiest. */
static uint64_t interest_of(const struct weir_track *track)
{
    const bool marks[] = {
        has_leaked(track),           last_of(track)->stalled,
        carries_data(track->series), track->series->account.which != WEIR_LEDGER_RING_SLOTS,
        track->has_stalled,          track->series->circulates};
    uint64_t interest = 0;
    for (size_t i = 0; i < WEIR_LEN(marks); i++)
        interest = interest << 1 | marks[i];
    return interest << 32 | track->samples->len;
}

static int most_telling_first(gconstpointer left, gconstpointer right)
{
    uint64_t a = interest_of(*(void *const *)left), b = interest_of(*(void *const *)right);
    return (a < b) - (a > b);
}

GPtrArray *weir_tracks_rank(const struct weir_tracks *tracks)
{
    GPtrArray *ranked = g_ptr_array_new();
    for (guint i = 0; i < tracks->all->len; i++) {
        struct weir_track *track = tracks->all->pdata[i];
        measure(track);
        if (track->most && (track->series->spent || track->has_stalled || track->used > 1 ||
                            track->series->account.which == WEIR_LEDGER_RING_SLOTS))
            g_ptr_array_add(ranked, track);
    }
    g_ptr_array_sort(ranked, most_telling_first);
    return ranked;
}
