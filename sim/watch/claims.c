/* The leak that a program cannot see: it takes credits for a message, and the message never leaves.
 * Its own counts still add up. But the watch sees the post fail, or not happen.
 *
 * That is only a doubt, since the program may yet put the credits back or try the post again. It
 * may also hang at once and never call us again, so the doubt is recorded now and lifted later. One
 * that the program moves on from, with another mark or another post, stands for good. */
#include "watch/annotation.h"

static struct weir_list claiming; /* Those with a mark or a bare post since the last poll. */

void weir_watch_claims_forked(void)
{
    claiming = (struct weir_list){0};
}

static void set_claiming(struct weir_annotated *self, bool listed)
{
    if (listed != self->claiming)
        (listed ? weir_list_append : weir_list_remove)(&claiming, &self->in_claiming);
    self->claiming = listed;
    __atomic_store_n(&weir_watch.claiming, claiming.count > 0, __ATOMIC_RELAXED);
}

static void record_doubt(const struct weir_annotated *self, struct weir_claim *claim,
                         int64_t missing)
{
    struct weir_record record = weir_record_of(WEIR_KIND_DOUBT, WEIR_NO_PEER);
    record.imbalance.ledger = claim->origin.credit.ledger;
    record.imbalance.lane = WEIR_NO_LANE;
    record.imbalance.check = claim->doubted;
    record.imbalance.missing = missing;
    record.imbalance.since = claim->origin.seq;
    record.imbalance.id = self->id;
    weir_watch_tell(&record, NULL, &claim->finding_keep);
}

static void doubt(const struct weir_annotated *self, struct weir_claim *claim,
                  enum weir_check check)
{
    claim->doubted = check;
    claim->retrying = false;
    weir_record_keep(&weir_watch.recorder, &claim->origin, NULL, &claim->origin_keep);
    record_doubt(self, claim, claim->amount);
}

static void settle(const struct weir_annotated *self, struct weir_claim *claim)
{
    if (claim->doubted) {
        record_doubt(self, claim, 0);
        weir_record_forget(&weir_watch.recorder, &claim->origin_keep);
    }
    claim->amount = claim->marks = claim->doubted = 0;
}

static void confirm(struct weir_annotated *self, struct weir_claim *claim)
{
    if (claim->retrying)
        record_doubt(self, claim, claim->amount);
    self->unbalanced = true;
}

static bool is_checked(const struct weir_annotated *self)
{
    return self->qp && self->what == WEIR_DECLARED_CREDITS && !self->unbalanced;
}

void weir_claim_make(struct weir_annotated *self, enum weir_pocket pocket, int64_t count,
                     const struct weir_record *mark)
{
    struct weir_claim *claim = &self->claims[pocket == WEIR_POCKET_OWED];
    if (!is_checked(self) || count <= 0 || count > INT32_MAX) {
        claim->marked_nothing = claim->doubted;
        return;
    }
    if (claim->doubted) {
        confirm(self, claim);
        return;
    }
    claim->amount += count;
    claim->marks++;
    claim->marked_nothing = false;
    claim->origin = *mark;
    claim->thread = pthread_self();
    set_claiming(self, true);
}

void weir_claim_undo(struct weir_annotated *self, enum weir_pocket pocket, int64_t count)
{
    struct weir_claim *claim = &self->claims[pocket == WEIR_POCKET_OWED];
    if (!is_checked(self) || count <= 0)
        return;
    if (count >= claim->amount) {
        settle(self, claim);
        return;
    }
    claim->amount -= count;
    claim->marks -= claim->marks > 1;
    if (claim->doubted)
        record_doubt(self, claim, claim->amount);
}

static void on_taken(struct weir_annotated *self, struct weir_claim *claim,
                     const struct weir_watched_post *post)
{
    if (!claim->amount) {
        claim->bare_post = true;
        set_claiming(self, true);
    } else if (claim->doubted &&
               (claim->marked_nothing || (claim->doubted == WEIR_CHECK_FAILED_POST &&
                                          claim->refused_wr_id != post->wr_id))) {
        confirm(self, claim);
    } else if (claim->marks > 1 && !claim->doubted) { /* A list of requests, marked one by one. */
        claim->amount -= claim->amount / claim->marks--;
    } else {
        claim->honoured = true;
        settle(self, claim);
    }
}

static void on_refused(struct weir_annotated *self, struct weir_claim *claim,
                       const struct weir_watched_post *post)
{
    if (claim->amount && claim->doubted != WEIR_CHECK_FAILED_POST) {
        claim->refused_wr_id = post->wr_id;
        doubt(self, claim, WEIR_CHECK_FAILED_POST);
    } else if (claim->amount && !claim->retrying && claim->refused_wr_id == post->wr_id) {
        claim->retrying = true; /* Its trouble is whatever refuses the post, and no leak. */
        record_doubt(self, claim, 0);
    }
}

void weir_claims_posted(struct weir_watched_qp *qp, const struct weir_watched_post *post,
                        bool taken)
{
    WEIR_LIST_EACH (self, &qp->annotations, struct weir_annotated, in_qp) {
        bool checked = is_checked(self);
        for (struct weir_claim *claim = self->claims; checked && claim < self->claims + 2;
             claim++) {
            (taken ? on_taken : on_refused)(self, claim, post);
        }
    }
}

/* Gives whether the claim must wait for a poll by the thread that made it. A program that marks
 * after its posts, or sends its grants some other way, or is polling for a send slot, is let be. */
static bool on_poll(const struct weir_annotated *self, struct weir_claim *claim)
{
    const struct weir_watched_qp *qp = self->qp;
    bool open = claim->amount && !claim->doubted && is_checked(self);
    if (open && !pthread_equal(claim->thread, pthread_self()))
        return true;
    if (open && claim->honoured && !claim->bare_post &&
        qp->posts - qp->progress[0].retired < qp->queue.is.size)
        doubt(self, claim, WEIR_CHECK_NO_POST);
    else if (open)
        settle(self, claim);
    claim->bare_post = false;
    return false;
}

void weir_claims_polled(void)
{
    if (!weir_watch_enter())
        return;
    WEIR_LIST_EACH (self, &claiming, struct weir_annotated, in_claiming) {
        bool spend_waits = on_poll(self, &self->claims[0]);
        set_claiming(self, on_poll(self, &self->claims[1]) || spend_waits);
    }
    weir_watch_leave();
}

void weir_claims_end(struct weir_annotated *self)
{
    self->unbalanced |= self->claims[0].doubted || self->claims[1].doubted;
    set_claiming(self, false);
}
