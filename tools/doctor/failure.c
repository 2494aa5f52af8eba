/* One failure brings others in its train: the peer's connection breaks too, and then its
 * operations. The one to report is the first that is not merely news of another. */
#include "doctor/causes.h"
#include "transport/endpoint_machine.h"

static enum weir_cause cause_of(enum weir_status status)
{
    switch (status) {
    case WEIR_ERR_CORRUPTION:
    case WEIR_ERR_PROTOCOL:
        return WEIR_CAUSE_CORRUPTION;
    case WEIR_ERR_RNR:
        return WEIR_CAUSE_RECEIVER_NOT_READY;
    case WEIR_ERR_CQ_OVERRUN:
        return WEIR_CAUSE_CQ_OVERRUN;
    case WEIR_ERR_TIMEOUT:
    case WEIR_ERR_MISMATCH:
    case WEIR_ERR_UNREACHABLE:
        return WEIR_CAUSE_NOT_CONNECTED;
    case WEIR_ERR_PEER_GONE:
    case WEIR_ERR_CANCELLED:
        return WEIR_CAUSE_PEER_GONE;
    default:
        return WEIR_CAUSE_NONE;
    }
}

/* It ended without freeing its context, and others outlived it. */
static bool died(const struct weir_facts *facts, int32_t rank)
{
    const struct weir_rank_facts *about = rank >= 0 ? &facts->ranks[rank] : NULL;
    return about && about->file.present && !about->freed && !about->file.alive &&
           (about->killed || !about->file.closed);
}

/* The lower, the nearer to the root. */
static int remoteness(const struct weir_failure *failure)
{
    switch (failure->record.failure.status) {
    case WEIR_ERR_CORRUPTION:
        return 0;
    case WEIR_ERR_UNREACHABLE:
    case WEIR_ERR_TIMEOUT:
        return 2;
    case WEIR_ERR_FLUSHED:
        return 3;
    case WEIR_ERR_PEER_GONE:
        return 4;
    default:
        return 1;
    }
}

static const struct weir_failure *root_failure(const struct weir_facts *facts)
{
    const struct weir_failure *root = NULL;
    for (guint i = 0; i < facts->failures->len; i++) {
        const struct weir_failure *failure =
            &g_array_index(facts->failures, struct weir_failure, i);
        if (!root || remoteness(failure) < remoteness(root))
            root = failure;
    }
    return root;
}

static void cite_failure(struct weir_verdict *verdict, const struct weir_failure *failure)
{
    const struct weir_record *record = &failure->record;
    const char *text = *failure->text ? failure->text : weir_status_message(record->failure.status);
    if (record->failure.program || record->peer < 0)
        weir_cite(verdict, record->rank, weir_mark_of(record), "Rank %u's program: %s.",
                  record->rank, text);
    else
        weir_cite(verdict, record->rank, weir_mark_of(record), "Rank %u, about rank %d: %s.",
                  record->rank, record->peer, text);
}

static void explain_death(const struct weir_facts *facts, struct weir_verdict *verdict,
                          uint32_t rank)
{
    verdict->cause = WEIR_CAUSE_PEER_GONE;
    weir_blame(verdict, rank);
    weir_say(verdict, "Rank %u died without closing its context.", rank);
    weir_cite(verdict, rank, weir_mark_of(&facts->ranks[rank].last),
              "This is rank %u's last record.", rank);
}

static void explain_failure(struct weir_verdict *verdict, const struct weir_record *record)
{
    enum weir_status status = record->failure.status;
    verdict->cause = cause_of(status);
    if (verdict->cause == WEIR_CAUSE_CORRUPTION)
        verdict->kind = WEIR_VERDICT_VIOLATION;
    bool peers_doing = status == WEIR_ERR_PEER_GONE || status == WEIR_ERR_RNR ||
                       status == WEIR_ERR_PROTOCOL || status == WEIR_ERR_TIMEOUT;
    weir_blame(verdict, peers_doing ? record->peer : (int64_t)record->rank);
    if (record->failure.program || record->peer < 0)
        weir_say(verdict, "Rank %u's program reported an error: %s.", record->rank,
                 weir_status_message(status));
    else if (status == WEIR_ERR_CANCELLED)
        weir_say(verdict, "Rank %u left without closing its connection to rank %d.", record->rank,
                 record->peer);
    else
        weir_say(verdict, "Rank %u's connection to rank %d failed: %s.", record->rank, record->peer,
                 weir_status_message(status));
}

/* The rank that times out is often the one that did nothing wrong. */
static bool explain_unready_qp(const struct weir_facts *facts, struct weir_verdict *verdict,
                               uint32_t rank, int32_t peer)
{
    for (unsigned lane = 0; lane < WEIR_LANES; lane++) {
        const struct weir_record *call =
            weir_facts_device_call(facts, rank, peer, WEIR_NIC_QP_CONNECT, lane);
        if (!call || call->nic.status == WEIR_OK)
            continue;
        weir_blame(verdict, rank);
        weir_cite(verdict, rank, weir_mark_of(call),
                  "Rank %u's QP for rank %d on the %s lane failed to connect here, and so could "
                  "never receive.",
                  rank, peer, weir_lane_name(lane));
        return true;
    }
    return false;
}

static void explain_stale_request(struct weir_verdict *verdict,
                                  const struct weir_stale_request *stale)
{
    const struct weir_record *taken = &stale->taken, *theirs = &stale->peer_state;
    verdict->cause = WEIR_CAUSE_NOT_CONNECTED;
    weir_blame(verdict, taken->rank);
    weir_blame(verdict, taken->peer);
    weir_say(verdict,
             "Rank %u took up a connect request that rank %d had abandoned, so their QPs are no "
             "longer a pair.",
             taken->rank, taken->peer);
    weir_cite(verdict, taken->rank, weir_mark_of(taken), "Rank %u made new QPs for epoch %u here.",
              taken->rank, taken->state.epoch);
    weir_cite(verdict, theirs->rank, weir_mark_of(theirs), "Rank %u was by then %s, in epoch %u.",
              theirs->rank, weir_words_name(weir_endpoint_machine.states, stale->peer_was),
              theirs->state.epoch);
}

static void cite_overrun(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_overrun *overrun = &facts->overrun;
    const struct weir_record *size = weir_facts_device_call(
        facts, overrun->event.rank, WEIR_NO_PEER, WEIR_NIC_CQ_SIZE, overrun->event.nic_event.lane);
    if (overrun->qps && size)
        weir_cite(verdict, size->rank, weir_mark_of(size),
                  "Rank %u's CQ on the %s lane was sized for %" PRIu64
                  " completions here, but its %u %s can make %" PRId64 ".",
                  size->rank, weir_lane_name(size->nic.lane), size->nic.size, overrun->qps,
                  weir_plural(overrun->qps, "QP", "QPs"), overrun->feed);
}

static void cite_undelivered(const struct weir_facts *facts, struct weir_verdict *verdict,
                             uint32_t rank, uint32_t peer)
{
    for (unsigned lane = 0; lane < WEIR_LANES; lane++) {
        const struct weir_side *side = weir_books_side(facts->books, rank, peer, lane);
        const struct weir_side *other = side ? weir_side_facing(side) : NULL;
        int16_t lost = (int16_t)(other ? side->messages_sent - other->messages_arrived : 0);
        if (lost > 0 && facts->ranks[rank].file.complete && facts->ranks[peer].file.complete)
            weir_cite(verdict, rank, side->last_post,
                      "%d %s that rank %u had posted on the %s lane never reached rank %u.", lost,
                      weir_plural(lost, "message", "messages"), rank, weir_lane_name(lane), peer);
    }
}

/* An error says what broke. The records before it may say why. */
static void explain_root(const struct weir_facts *facts, struct weir_verdict *verdict,
                         const struct weir_failure *failure)
{
    const struct weir_record *root = &failure->record;
    enum weir_cause cause = cause_of(root->failure.status);
    if (facts->stale.peer_state.seq && cause != WEIR_CAUSE_CORRUPTION) {
        explain_stale_request(verdict, &facts->stale);
        return;
    }
    bool with_peer = root->peer >= 0 && !root->failure.program;
    bool breach = with_peer && root->failure.status == WEIR_ERR_PROTOCOL;
    if (breach && (weir_explain_repeat(facts, verdict, root) ||
                   weir_explain_false_gap(facts, verdict, failure)))
        return;
    bool unready = (cause == WEIR_CAUSE_NOT_CONNECTED || cause == WEIR_CAUSE_NONE) && with_peer &&
                   (explain_unready_qp(facts, verdict, root->rank, root->peer) ||
                    explain_unready_qp(facts, verdict, (uint32_t)root->peer, (int32_t)root->rank));
    explain_failure(verdict, root);
    if (breach)
        weir_say(verdict, " That is rank %u's word, and the fault may be at either end.",
                 root->rank);
    if (root->failure.status == WEIR_ERR_TIMEOUT && root->peer >= 0)
        weir_explain_timeout(facts, verdict, root);
    if (unready)
        verdict->cause = WEIR_CAUSE_NOT_CONNECTED;
    if (with_peer && cause == WEIR_CAUSE_RECEIVER_NOT_READY)
        weir_cite_receives(facts, verdict, root);
    if (cause == WEIR_CAUSE_CQ_OVERRUN)
        cite_overrun(facts, verdict);
    if (root->failure.status == WEIR_ERR_CANCELLED && root->peer >= 0)
        cite_undelivered(facts, verdict, root->rank, (uint32_t)root->peer);
}

/* A death that nobody noticed counts only if some rank outlived it: otherwise the job was stopped.
 */
static int64_t unnoticed_death(const struct weir_facts *facts)
{
    int64_t dead = -1;
    bool survivor = false;
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        if (facts->ranks[rank].killed)
            return rank;
        dead = dead < 0 && died(facts, (int32_t)rank) ? rank : dead;
        survivor |= facts->ranks[rank].file.alive && !facts->info->virtual_time;
    }
    return survivor ? dead : -1;
}

bool weir_find_failure(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_failure *root = root_failure(facts);
    int64_t dead =
        !root ? unnoticed_death(facts)
        : remoteness(root) > 1 && !facts->stale.peer_state.seq && died(facts, root->record.peer)
            ? root->record.peer
            : -1;
    if (!root && dead < 0)
        return false;
    verdict->kind = WEIR_VERDICT_FAILED;
    if (dead >= 0)
        explain_death(facts, verdict, (uint32_t)dead);
    else
        explain_root(facts, verdict, root);
    if (!root)
        return true;
    weir_blame(verdict, root->record.rank);
    weir_blame(verdict, root->record.peer);
    cite_failure(verdict, root);
    for (guint i = 0, others = 0; i < facts->failures->len && others < 3; i++) {
        const struct weir_failure *failure =
            &g_array_index(facts->failures, struct weir_failure, i);
        if (failure != root && ++others)
            cite_failure(verdict, failure);
    }
    return true;
}
