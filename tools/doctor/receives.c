/* Why a SEND found no receive. The failure sweeps the receiver's ledgers away, so they are read as
 * they were when the sender's device gave up. */
#include "doctor/causes.h"

struct lane_history {
    struct weir_record posted;    /* The receive ledger's latest move. */
    struct weir_record emptied;   /* The latest that left none. */
    struct weir_record forgotten; /* The first credit owed for a buffer that was not reposted. */
    int64_t held[WEIR_CURRENCIES];
};

struct history {
    const struct weir_record *failure;
    struct lane_history lanes[WEIR_LANES];
    unsigned lane; /* Of the SEND that failed. */
};

static void note_move(struct lane_history *lane, const struct weir_record *record)
{
    const struct weir_credit_record *move = &record->credit;
    if (move->ledger == WEIR_LEDGER_RECEIVE_BUFFERS) {
        if (move->why == WEIR_WHY_ISSUE)
            lane->emptied.seq = lane->forgotten.seq = 0;
        lane->posted = *record;
        if (move->value == 0)
            lane->emptied = *record;
    } else if (move->ledger == WEIR_LEDGER_CREDITS_HELD ||
               move->ledger == WEIR_LEDGER_ALLOWANCE_HELD) {
        lane->held[move->ledger == WEIR_LEDGER_CREDITS_HELD ? WEIR_CREDITS : WEIR_ALLOWANCES] =
            move->value;
        uint32_t accounted = (uint32_t)lane->posted.credit.value +
                             (uint32_t)lane->held[WEIR_CREDITS] +
                             (uint32_t)lane->held[WEIR_ALLOWANCES];
        bool own_queue = lane->posted.seq && lane->posted.peer >= 0;
        if (own_queue && move->why == WEIR_WHY_RELEASE && !lane->forgotten.seq &&
            accounted < lane->posted.credit.issued)
            lane->forgotten = *record;
    }
}

static void note(const struct weir_moment *moment, void *user)
{
    struct history *history = user;
    const struct weir_record *record = &moment->record, *failure = history->failure;
    if (record->t > failure->t)
        return;
    if (record->kind == WEIR_KIND_COMPLETION && record->completion.status == WEIR_ERR_RNR &&
        weir_is_about(record, failure->rank, failure->peer))
        history->lane = record->completion.lane;
    else if (record->kind == WEIR_KIND_CREDIT && record->credit.lane < WEIR_LANES &&
             record->credit.why != WEIR_WHY_WITHDRAW &&
             (weir_is_about(record, failure->peer, failure->rank) ||
              weir_is_about(record, failure->peer, WEIR_NO_PEER)))
        note_move(&history->lanes[record->credit.lane], record);
}

void weir_cite_receives(const struct weir_facts *facts, struct weir_verdict *verdict,
                        const struct weir_record *failure)
{
    struct history history = {failure, .lane = WEIR_NO_LANE};
    weir_facts_recall(facts, note, &history);
    if (history.lane >= WEIR_LANES || !history.lanes[history.lane].posted.seq)
        return;
    const struct lane_history *lane = &history.lanes[history.lane];
    const struct weir_record *posted = &lane->posted;
    uint32_t rank = posted->rank;
    struct weir_phrase queue = weir_phrase(
        "Rank %u's %s on the %s lane", rank,
        posted->peer < 0 ? "shared receive queue" : "receive queue", weir_lane_name(history.lane));
    if (lane->forgotten.seq && facts->ranks[rank].file.complete)
        weir_cite(verdict, rank, weir_mark_of(&lane->forgotten),
                  "Rank %u counted a buffer as free here, and had not reposted it.", rank);
    if (lane->emptied.seq)
        weir_cite(verdict, rank, weir_mark_of(&lane->emptied), "%s, of %s, emptied here%s.",
                  queue.text, weir_count_of(posted->credit.issued, "buffer").text,
                  posted->credit.value ? "" : ", and was not refilled in time");
    if (posted->credit.value)
        weir_cite(verdict, rank, weir_mark_of(posted),
                  "%s had %" PRId64 " of %s posted here, its last move before the failure. "
                  "Messages that rank %u had not yet polled are not counted.",
                  queue.text, posted->credit.value,
                  weir_count_of(posted->credit.issued, "buffer").text, rank);
}
