#include "audit/auditor.h"

void weir_auditor_init(struct weir_auditor *auditor, uint32_t ranks)
{
    *auditor = (struct weir_auditor){weir_books_new(ranks)};
}

void weir_auditor_clear(struct weir_auditor *auditor)
{
    g_clear_pointer(&auditor->books, weir_books_free);
}

void weir_auditor_hear(struct weir_auditor *auditor, const struct weir_record *record)
{
    /* It hears every post and arrival, so it need not take the transport's word for their totals.
     */
    struct weir_side *side =
        record->kind == WEIR_KIND_TALLY ? NULL : weir_books_enter(auditor->books, record);
    if (side)
        weir_list_include(&auditor->touched, &side->touched);
}

WEIR_SELDOM static void report(struct weir_recorder *recorder, struct weir_side *side, unsigned sum,
                               int32_t missing, uint64_t since)
{
    if (side->reported)
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_IMBALANCE, (int32_t)side->peer);
    record.imbalance.ledger = weir_sum_ledger(sum);
    record.imbalance.lane = side->lane;
    record.imbalance.simulator = true;
    record.imbalance.epoch = side->epoch;
    record.imbalance.missing = missing;
    record.imbalance.since = since;
    side->reported = true;
    weir_record_kept(recorder, &record, &(struct weir_keep){0});
}

static void check_side(struct weir_recorder *recorder, struct weir_side *side)
{
    for (unsigned sum = 0; sum < WEIR_SUMS; sum++)
        if (side->gaps[sum].missing)
            report(recorder, side, sum, side->gaps[sum].missing, side->gaps[sum].opened.seq);
    const struct weir_side *other = weir_side_facing(side);
    for (unsigned currency = 0; other && currency < WEIR_CURRENCIES; currency++) {
        int32_t coming = (int32_t)(other->outbound.used[currency] - side->inbound.used[currency]);
        int32_t returning =
            (int32_t)(other->outbound.returned[currency] - side->inbound.returned[currency]);
        if (coming < 0)
            report(recorder, side, WEIR_SUM_RECEIVER + currency, coming, recorder->seq);
        if (returning < 0)
            report(recorder, side, WEIR_SUM_SENDER + currency, returning, recorder->seq);
    }
}

void weir_auditor_check(struct weir_auditor *auditor, struct weir_recorder *recorder)
{
    struct weir_side *side;
    while ((side = WEIR_LIST_POP(&auditor->touched, struct weir_side, touched)))
        if (side->rank == recorder->rank && weir_side_is_open(side))
            check_side(recorder, side);
}
