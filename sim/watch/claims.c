/* The leak that a program cannot see: it takes credits for a message, and the message never leaves.
 * Its own counts still add up. But the watch sees the post fail, or not happen.
 *
 * That is only a doubt, since the program may yet put the credits back or try the post again. It
 * may also hang at once and never call us again, so the doubt is recorded now and lifted later. One
 * that the program moves on from, with another mark or another post, stands for good; unless the
 * send queue was full, when it stands only until every mark has had a post. */
#include "watch/annotation.h"

static struct weir_list claiming; /* Those with a mark or a bare post since the last poll. */
static _Thread_local uint64_t unmarked_posts; /* On any QP. One may have carried a grant. */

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
    record.imbalance.missing = claim->missing = missing;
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
    claim->deferred = false;
}

/* The latest mark is the one answered: a mark that was followed by another is the suspect. */
static void reduce(const struct weir_annotated *self, struct weir_claim *claim, int64_t count)
{
    claim->amount -= count;
    claim->marks -= claim->marks > 1;
    claim->latest_amount = 0;
    if (claim->doubted && claim->amount < claim->missing)
        record_doubt(self, claim, claim->amount);
}

static bool is_overdue(const struct weir_claim *claim)
{
    return claim->doubted && !claim->deferred;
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
        claim->marked_nothing = is_overdue(claim);
        return;
    }
    if (is_overdue(claim)) {
        confirm(self, claim);
        return;
    }
    if (!claim->marks++) {
        claim->origin = *mark;
        claim->unmarked_then = unmarked_posts;
    }
    claim->amount += claim->latest_amount = count;
    claim->marked_nothing = false;
    claim->latest = *mark;
    claim->thread = pthread_self();
    set_claiming(self, true);
}

void weir_claim_undo(struct weir_annotated *self, enum weir_pocket pocket, int64_t count)
{
    struct weir_claim *claim = &self->claims[pocket == WEIR_POCKET_OWED];
    if (!is_checked(self) || count <= 0)
        return;
    if (count >= claim->amount)
        settle(self, claim);
    else
        reduce(self, claim, count);
}

static void on_taken(struct weir_annotated *self, struct weir_claim *claim,
                     const struct weir_watched_post *post)
{
    if (!claim->amount) {
        claim->bare_post = true;
        set_claiming(self, true);
    } else if (is_overdue(claim) &&
               (claim->marked_nothing || (claim->doubted == WEIR_CHECK_FAILED_POST &&
                                          claim->refused_wr_id != post->wr_id))) {
        confirm(self, claim);
    } else if (claim->marks > 1 && !is_overdue(claim)) { /* Perhaps a list, marked one by one. */
        reduce(self, claim,
               claim->latest_amount ? claim->latest_amount : claim->amount / claim->marks);
    } else {
        claim->honoured = true;
        settle(self, claim);
    }
}

static void on_refused(struct weir_annotated *self, struct weir_claim *claim,
                       const struct weir_watched_post *post)
{
    if (claim->doubted && claim->deferred && claim->marks > 1)
        return; /* The older doubt comes first. */
    if (claim->amount && claim->doubted != WEIR_CHECK_FAILED_POST) {
        if (!claim->doubted)
            claim->origin = claim->latest;
        claim->deferred = false;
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
    bool marked = false;
    WEIR_LIST_EACH (self, &qp->annotations, struct weir_annotated, in_qp) {
        bool checked = is_checked(self);
        for (struct weir_claim *claim = self->claims; checked && claim < self->claims + 2;
             claim++) {
            marked |= claim->amount != 0;
            (taken ? on_taken : on_refused)(self, claim, post);
        }
    }
    unmarked_posts += taken && !marked;
}

/* A program that marks after its posts, or sends its grants some other way, is let be. */
static bool is_excused(const struct weir_annotated *self, const struct weir_claim *claim)
{
    bool grant = claim == &self->claims[1];
    return !claim->honoured || claim->bare_post ||
           (grant && claim->unmarked_then != unmarked_posts);
}

/* Gives whether the claim must wait for another poll: by the thread that made it, or with a send
 * slot free. */
static bool on_poll(const struct weir_annotated *self, struct weir_claim *claim)
{
    const struct weir_watched_qp *qp = self->qp;
    bool open = claim->amount && !claim->doubted && is_checked(self);
    if (open && !pthread_equal(claim->thread, pthread_self()))
        return true;
    if (open && is_excused(self, claim))
        settle(self, claim);
    else if (open && qp->posts - qp->progress[0].retired >= qp->queue.is.size)
        claim->deferred = true;
    else if (open)
        doubt(self, claim, WEIR_CHECK_NO_POST);
    claim->bare_post = false;
    return claim->deferred && !claim->doubted;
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
