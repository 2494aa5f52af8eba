/* A program's own ledgers. Weir does each sum beside the program, and so sees the move at which the
 * two part. The first such finding is kept, with that move, however long the program runs on. */
#include "watch/annotation.h"

/* A damaged count must not be our undefined behaviour. */
static int64_t plus(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t minus(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static bool is_at_rest(const struct weir_annotated *self, enum weir_pocket pocket)
{
    return self->what == WEIR_DECLARED_LEDGER ? self->value[pocket] == self->issued
                                              : pocket == WEIR_POCKET_HELD && !self->value[pocket];
}

static struct weir_record move(struct weir_annotated *self, enum weir_pocket pocket, int64_t delta,
                               enum weir_why why)
{
    bool leaves_rest = is_at_rest(self, pocket);
    struct weir_record record = weir_record_of(WEIR_KIND_CREDIT, WEIR_NO_PEER);
    if (!delta)
        return record;
    record.credit.ledger = self->number + pocket;
    record.credit.lane = WEIR_NO_LANE;
    record.credit.why = why;
    record.credit.id = self->id;
    record.credit.delta = delta;
    record.credit.value = self->value[pocket] = plus(self->value[pocket], delta);
    record.credit.issued = pocket == WEIR_POCKET_BALANCE ? self->issued : 0;
    weir_watch_put(&record, NULL, &self->pocket_keep[pocket]);
    if (leaves_rest) /* If it never comes back, this is since when. */
        weir_record_keep(&weir_watch.recorder, &record, NULL, &self->rest_keep);
    return record;
}

static void report(struct weir_annotated *self, const struct weir_record *origin, int64_t missing,
                   enum weir_check check)
{
    if (self->unbalanced || !origin->seq)
        return;
    self->unbalanced = true;
    struct weir_record record = weir_record_of(WEIR_KIND_IMBALANCE, WEIR_NO_PEER);
    record.imbalance.ledger = origin->credit.ledger;
    record.imbalance.lane = WEIR_NO_LANE;
    record.imbalance.check = check;
    record.imbalance.missing = missing;
    record.imbalance.since = origin->seq;
    record.imbalance.id = self->id;
    weir_record_keep(&weir_watch.recorder, origin, NULL, &self->origin_keep);
    weir_watch_tell(&record, NULL, &self->finding_keep);
}

/* The ledger then follows the program's count, since that is what the program will act on. */
static struct weir_record checked_move(struct weir_annotated *self, enum weir_pocket pocket,
                                       int64_t delta, enum weir_why why, int64_t now)
{
    struct weir_record marked = move(self, pocket, delta, why);
    if (now != WEIR_UNSTATED && now != self->value[pocket]) {
        int64_t missing = minus(self->value[pocket], now);
        struct weir_record stray = move(self, pocket, minus(0, missing), WEIR_WHY_UNEXPLAINED);
        report(self, &stray, missing, WEIR_CHECK_COUNT);
    }
    int64_t value = self->value[pocket];
    if (value < 0)
        report(self, &marked, value, WEIR_CHECK_RANGE);
    else if (pocket == WEIR_POCKET_BALANCE && value > self->issued && why != WEIR_WHY_ISSUE)
        report(self, &marked, minus(self->issued, value), WEIR_CHECK_RANGE);
    return marked;
}

static void add_to_flow(struct weir_annotated *self, int64_t *total, int64_t count)
{
    if (!count)
        return;
    *total = plus(*total, count);
    struct weir_record record = weir_record_of(WEIR_KIND_FLOW, WEIR_NO_PEER);
    record.flow = self->flow;
    weir_watch_put(&record, NULL, &self->flow_keep);
}

static void take_for_post(struct weir_annotated *self, enum weir_pocket pocket, int64_t count,
                          int64_t now)
{
    bool spend = pocket == WEIR_POCKET_BALANCE;
    struct weir_record mark =
        checked_move(self, pocket, minus(0, count), spend ? WEIR_WHY_SEND : WEIR_WHY_GRANT, now);
    add_to_flow(self, spend ? &self->flow.spent : &self->flow.granted, count);
    weir_claim_make(self, pocket, count, &mark);
}

static void put_back(struct weir_annotated *self, enum weir_pocket pocket, int64_t count,
                     int64_t now)
{
    checked_move(self, pocket, count, WEIR_WHY_REFUND, now);
    add_to_flow(self, pocket == WEIR_POCKET_BALANCE ? &self->flow.spent : &self->flow.granted,
                minus(0, count));
    weir_claim_undo(self, pocket, count);
}

static void arrive(struct weir_annotated *self, int64_t count)
{
    checked_move(self, WEIR_POCKET_HELD, count, WEIR_WHY_ARRIVE, WEIR_UNSTATED);
    add_to_flow(self, &self->flow.arrived, count);
}

static void mark_credits(struct weir_annotated *self, int call, int64_t count, int64_t now)
{
    switch (call) {
    case WEIR_ANNOTATE_SPEND:
        take_for_post(self, WEIR_POCKET_BALANCE, count, now);
        break;
    case WEIR_ANNOTATE_GRANT:
        take_for_post(self, WEIR_POCKET_OWED, count, now);
        break;
    case WEIR_ANNOTATE_REFUND:
        put_back(self, WEIR_POCKET_BALANCE, count, now);
        break;
    case WEIR_ANNOTATE_UNGRANT:
        put_back(self, WEIR_POCKET_OWED, count, now);
        break;
    case WEIR_ANNOTATE_ARRIVE:
        self->marks_arrivals = true;
        arrive(self, count);
        break;
    case WEIR_ANNOTATE_RELEASE:
        if (!self->marks_arrivals) /* A program that reposts at once need mark only that. */
            arrive(self, count);
        checked_move(self, WEIR_POCKET_HELD, minus(0, count), WEIR_WHY_RELEASE, WEIR_UNSTATED);
        checked_move(self, WEIR_POCKET_OWED, count, WEIR_WHY_RELEASE, now);
        break;
    default:
        checked_move(self, WEIR_POCKET_BALANCE, count, WEIR_WHY_RETURN, now);
        add_to_flow(self, &self->flow.returned, count);
    }
}

void weir_ledger_mark(struct weir_annotated *self, int call, int64_t count, int64_t now)
{
    if (call == WEIR_ANNOTATE_ISSUE) {
        self->issued = plus(self->issued, count);
        checked_move(self, WEIR_POCKET_BALANCE, count, WEIR_WHY_ISSUE, now);
    } else if (self->what == WEIR_DECLARED_CREDITS) {
        mark_credits(self, call, count, now);
    } else if (call == WEIR_ANNOTATE_TAKE) {
        checked_move(self, WEIR_POCKET_BALANCE, minus(0, count), WEIR_WHY_TAKE, now);
    } else {
        checked_move(self, WEIR_POCKET_BALANCE, count, WEIR_WHY_RELEASE, now);
    }
}

void weir_ledger_withdraw(struct weir_annotated *self)
{
    for (enum weir_pocket pocket = 0; pocket < WEIR_POCKETS; pocket++) {
        if (!self->value[pocket] && !self->issued)
            continue;
        struct weir_record record = weir_record_of(WEIR_KIND_CREDIT, WEIR_NO_PEER);
        record.credit.ledger = self->number + pocket;
        record.credit.lane = WEIR_NO_LANE;
        record.credit.why = WEIR_WHY_WITHDRAW;
        record.credit.id = self->id;
        record.credit.delta = minus(0, self->value[pocket]);
        self->issued = self->value[pocket] = 0;
        weir_watch_put(&record, NULL, &self->pocket_keep[pocket]);
    }
}
