/* A leak is a sum that stopped holding. The books know the record since which it has not. */
#include "base/settings.h"
#include "doctor/causes.h"

static unsigned sum_about(unsigned ledger)
{
    unsigned sum = 0;
    while (sum < WEIR_SUM_SEND_SLOTS && weir_sum_ledger(sum) != ledger)
        sum++;
    return sum;
}

bool weir_circuit_of(const struct weir_side *sender, enum weir_currency currency,
                     struct weir_circuit *circuit)
{
    const struct weir_currency_row *row = &weir_currencies[currency];
    const struct weir_side *receiver = sender ? weir_side_facing(sender) : NULL;
    if (!receiver || !weir_side_is_open(sender) || !weir_side_is_open(receiver))
        return false;
    *circuit = (struct weir_circuit){
        row->one,
        sender->rank,
        receiver->rank,
        sender->ledgers[row->balance],
        receiver->ledgers[row->held],
        receiver->ledgers[row->owed],
        (int32_t)(sender->outbound.used[currency] - receiver->inbound.used[currency] +
                  receiver->outbound.returned[currency] - sender->inbound.returned[currency]),
    };
    return true;
}

static void cite_origin(struct weir_verdict *verdict, const struct weir_side *side, unsigned sum)
{
    const struct weir_gap *gap = &side->gaps[sum];
    struct weir_phrase amount = weir_amount(ABS((int64_t)gap->missing), weir_sum_ledger(sum));
    const char *post = gap->post.type == WEIR_MESSAGE_CREDIT ? "a credit message"
                       : gap->post.path == WEIR_PATH_RING    ? "a ring write"
                                                             : "a send";
    bool spent =
        gap->kind == WEIR_KIND_CREDIT && (gap->why == WEIR_WHY_SEND || gap->why == WEIR_WHY_GRANT);
    const char *was = weir_plural(ABS((int64_t)gap->missing), "was", "were");
    if (gap->missing > 0 && spent && gap->post.made && gap->post.status != WEIR_OK)
        weir_cite_failed_post(verdict, side->rank, gap->opened, post, gap->missing,
                              weir_unit_of(weir_sum_ledger(sum)));
    else if (gap->missing > 0 && spent && gap->post.made)
        weir_cite(verdict, side->rank, gap->opened,
                  "The loss is here: %s %s taken for %s, which did not carry as many.", amount.text,
                  was, post);
    else if (gap->kind == WEIR_KIND_CREDIT)
        weir_cite(verdict, side->rank, gap->opened,
                  "The sum broke here, at a ledger move (%s) with nothing to match it.",
                  weir_words_name(&weir_why_words, gap->why));
    else
        weir_cite(verdict, side->rank, gap->opened,
                  "The sum broke here: the ledger did not follow what went over the wire.");
}

static void say_who_waits(struct weir_verdict *verdict, const struct weir_facts *facts,
                          uint32_t sender, uint32_t receiver)
{
    WEIR_EACH (struct weir_record, park, facts->parked) {
        if (park->park.waiter == WEIR_WAITER_LANE && park->park.lacks == WEIR_LACKS_BALANCE &&
            park->rank == sender && (uint32_t)park->peer == receiver) {
            weir_say(verdict, " %s.", weir_queue_phrase(park).text);
            return;
        }
    }
}

static void say_loss(struct weir_verdict *verdict, const struct weir_side *side, unsigned ledger,
                     int64_t missing)
{
    weir_say_loss(
        verdict, side->rank, missing, weir_unit_of(ledger),
        weir_phrase("on its %s lane to rank %u", weir_lane_name(side->lane), side->peer).text);
    weir_blame(verdict, side->peer);
}

static void explain(const struct weir_facts *facts, struct weir_verdict *verdict,
                    const struct weir_side *side, unsigned sum, int64_t missing)
{
    say_loss(verdict, side, weir_sum_ledger(sum), missing);
    bool at_receiver = sum >= WEIR_SUM_RECEIVER && sum < WEIR_SUM_SEND_SLOTS;
    uint32_t sender = at_receiver ? side->peer : side->rank,
             receiver = at_receiver ? side->rank : side->peer;
    say_who_waits(verdict, facts, sender, receiver);
    struct weir_circuit circuit;
    if (sum < WEIR_SUM_SEND_SLOTS &&
        weir_circuit_of(weir_books_side(facts->books, sender, receiver, side->lane),
                        sum % WEIR_CURRENCIES, &circuit))
        weir_cite_circuit(verdict, &circuit);
}

static bool find_reported(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_record *record = &facts->imbalance.record;
    const struct weir_side *side = &facts->imbalance.side;
    if (!record->seq)
        return false;
    unsigned sum = sum_about(record->imbalance.ledger);
    bool summed = weir_sum_ledger(sum) == record->imbalance.ledger;
    if (summed)
        explain(facts, verdict, side, sum, record->imbalance.missing);
    else
        say_loss(verdict, side, record->imbalance.ledger, record->imbalance.missing);
    if (summed && facts->ranks[side->rank].file.complete && side->gaps[sum].missing)
        cite_origin(verdict, side, sum);
    else
        weir_cite(verdict, side->rank, weir_mark_of(record),
                  "The ledger first disagreed with the wire here, just after #%" PRIu64 ".",
                  record->imbalance.since);
    return true;
}

/* A trace may end in the middle of a send, when a sum is briefly out. */
static bool has_lasted(const struct weir_rank_facts *rank, const struct weir_gap *gap)
{
    return !rank->file.facts_lost &&
           (weir_rank_is_idle(rank) ||
            (rank->file.complete && gap->opened.seq < rank->last_progress));
}

static bool find_in_lanes(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    WEIR_EACH (struct weir_side, side, weir_books_sides(facts->books)) {
        for (unsigned sum = 0; sum < WEIR_SUMS && weir_side_is_open(side); sum++) {
            if (side->gaps[sum].missing &&
                has_lasted(&facts->ranks[side->rank], &side->gaps[sum])) {
                explain(facts, verdict, side, sum, side->gaps[sum].missing);
                cite_origin(verdict, side, sum);
                return true;
            }
        }
    }
    return false;
}

/* What is out of a shared budget must be in some open connection's share. */
static bool find_in_budgets(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    uint32_t *shares = g_new0(uint32_t, (size_t)facts->info->ranks * WEIR_LANES);
    WEIR_EACH (struct weir_side, side, weir_books_sides(facts->books)) {
        const struct weir_balance *share = &side->ledgers[WEIR_LEDGER_PEER_SHARE];
        shares[side->rank * WEIR_LANES + side->lane] +=
            (uint32_t)share->issued - (uint32_t)share->value;
    }
    bool found = false;
    for (uint32_t i = 0; i < facts->info->ranks * WEIR_LANES && !found; i++) {
        uint32_t rank = i / WEIR_LANES, lane = i % WEIR_LANES;
        const struct weir_record *budget =
            weir_facts_ledger(facts, rank, WEIR_NO_PEER, WEIR_LEDGER_SHARED_BUDGET, lane, 0);
        if (!budget || !weir_rank_is_idle(&facts->ranks[rank]) ||
            facts->ranks[rank].file.facts_lost)
            continue;
        int32_t missing =
            (int32_t)((uint32_t)budget->credit.issued - (uint32_t)budget->credit.value - shares[i]);
        if (!missing)
            continue;
        verdict->cause = WEIR_CAUSE_CREDIT_LEAKED;
        weir_blame(verdict, rank);
        weir_say(verdict, "Rank %u's shared send budget on the %s lane is out by %d.", rank,
                 weir_lane_name(lane), missing);
        weir_cite(verdict, rank, weir_mark_of(budget),
                  "Of %" PRId64 " issued, %" PRId64
                  " are free and %u are held by open connections.",
                  budget->credit.issued, budget->credit.value, shares[i]);
        const struct weir_record *stranded = &facts->stranded;
        if (stranded->seq && stranded->rank == rank && stranded->credit.lane == lane)
            weir_cite(verdict, rank, weir_mark_of(stranded),
                      "The loss is here: its connection to rank %d ended, and kept what it held.",
                      stranded->peer);
        WEIR_EACH (struct weir_record, park, facts->parked)
            if (park->rank == rank && park->park.ledger == WEIR_LEDGER_SHARED_BUDGET)
                weir_blame(verdict, park->peer);
        found = true;
    }
    g_free(shares);
    return found;
}

/* A post holds at most one of each of these, and nothing else holds any. */
static bool find_in_posts(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    static const enum weir_ledger ledgers[] = {WEIR_LEDGER_PEER_SHARE, WEIR_LEDGER_READ_DEPTH};
    WEIR_EACH (struct weir_side, side, weir_books_sides(facts->books)) {
        const struct weir_rank_facts *rank = &facts->ranks[side->rank];
        if (!weir_side_is_open(side) || !weir_rank_is_idle(rank) || !weir_rank_is_seen(rank))
            continue;
        uint32_t posts = side->outbound.posts - side->inbound.posts;
        for (size_t i = 0; i < G_N_ELEMENTS(ledgers); i++) {
            const struct weir_balance *balance = &side->ledgers[ledgers[i]];
            int64_t missing = (int64_t)(int32_t)balance->issued - (int32_t)balance->value - posts;
            if (missing <= 0)
                continue;
            say_loss(verdict, side, ledgers[i], missing);
            weir_cite(verdict, side->rank, balance->changed,
                      "Of %" PRId64 " issued, %" PRId64
                      " are free, and unfinished posts can hold only %u. The last move was here.",
                      balance->issued, balance->value, posts);
            return true;
        }
    }
    return false;
}

/* The bound above is loose while other posts are unfinished, but a missing refund is plain. */
static bool find_in_refunds(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_record *post = &facts->unrefunded;
    const struct weir_side *side =
        post->seq ? weir_books_side(facts->books, post->rank, (uint32_t)post->peer, post->wire.lane)
                  : NULL;
    if (!side || !weir_rank_is_idle(&facts->ranks[post->rank]) ||
        !weir_rank_is_seen(&facts->ranks[post->rank]))
        return false;
    say_loss(verdict, side, WEIR_LEDGER_SHARED_BUDGET, 1);
    weir_cite(verdict, post->rank, weir_mark_of(post),
              "The loss is here: a send failed to post, and what it took was not put back.");
    return true;
}

static void add_up_unexpected(uint64_t *most_held, const GPtrArray *parks)
{
    WEIR_EACH (struct weir_record, park, parks)
        if (park->park.waiter == WEIR_WAITER_UNEXPECTED)
            most_held[park->rank] += WEIR_UNEXPECTED_HEADER_BYTES + park->park.length;
}

static bool find_beyond(const uint64_t *most_held, const struct weir_facts *facts,
                        struct weir_verdict *verdict)
{
    WEIR_EACH (struct weir_record, memory, facts->ledgers) {
        const struct weir_rank_facts *rank = &facts->ranks[memory->rank];
        const struct weir_credit_record *bytes = &memory->credit;
        uint64_t held = most_held[memory->rank];
        uint64_t used = (uint64_t)bytes->issued - (uint64_t)bytes->value;
        if (bytes->ledger != WEIR_LEDGER_OVERFLOW_BYTES || bytes->value > bytes->issued ||
            used <= held || !weir_rank_is_idle(rank) || !weir_rank_is_seen(rank))
            continue;
        verdict->cause = WEIR_CAUSE_CREDIT_LEAKED;
        weir_blame(verdict, memory->rank);
        weir_say(verdict, "Rank %u lost at least %s of its memory for unexpected messages.",
                 memory->rank, weir_size_text(used - held).text);
        weir_cite(verdict, memory->rank, weir_mark_of(memory),
                  "It has %s in use, and the messages that it keeps can hold only %s. The last "
                  "move was here.",
                  weir_size_text(used).text, weir_size_text(held).text);
        return true;
    }
    return false;
}

/* An unexpected message holds its header and at most its data, and nothing else holds any. */
static bool find_in_overflow(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    uint64_t *most_held = g_new0(uint64_t, facts->info->ranks);
    add_up_unexpected(most_held, facts->parked);
    add_up_unexpected(most_held, facts->abandoned);
    bool found = find_beyond(most_held, facts, verdict);
    g_free(most_held);
    return found;
}

bool weir_find_leak(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    return find_reported(facts, verdict) || find_in_lanes(facts, verdict) ||
           find_in_budgets(facts, verdict) || find_in_posts(facts, verdict) ||
           find_in_refunds(facts, verdict) || find_in_overflow(facts, verdict);
}
