#include "doctor/facts.h"

#include "base/machine.h"
#include "transport/endpoint_machine.h"

enum {
    MOST_FAILURES = 4096
};

const struct weir_record *weir_facts_endpoint(const struct weir_facts *facts, uint32_t rank,
                                              int32_t peer)
{
    return weir_latest_find(facts->latest, (struct weir_subject){0, rank, peer, WEIR_KIND_STATE});
}

const struct weir_record *weir_facts_excuse(const struct weir_facts *facts,
                                            const struct weir_side *side)
{
    return weir_latest_find(facts->latest,
                            (struct weir_subject){0, side->rank, (int32_t)side->peer,
                                                  WEIR_KIND_WITHHOLD, 0, side->lane});
}

const struct weir_record *weir_facts_ledger(const struct weir_facts *facts, uint32_t rank,
                                            int32_t peer, unsigned ledger, unsigned lane,
                                            uint32_t id)
{
    return weir_latest_find(facts->latest,
                            (struct weir_subject){id, rank, peer, WEIR_KIND_CREDIT, ledger, lane});
}

const struct weir_record *weir_facts_scarcest(const struct weir_facts *facts, uint32_t rank,
                                              unsigned ledger)
{
    const struct weir_record *scarcest = NULL;
    WEIR_EACH (struct weir_record, record, facts->ledgers) {
        if (record->rank != rank || record->credit.ledger != ledger)
            continue;
        if (!scarcest || record->credit.value < scarcest->credit.value ||
            (record->credit.value == scarcest->credit.value && record->seq > scarcest->seq))
            scarcest = record;
    }
    return scarcest;
}

const struct weir_record *weir_facts_device_call(const struct weir_facts *facts, uint32_t rank,
                                                 int32_t peer, enum weir_nic_call call,
                                                 unsigned lane)
{
    return weir_latest_find(facts->latest,
                            (struct weir_subject){0, rank, peer, WEIR_KIND_NIC, call, lane});
}

const struct weir_record *weir_facts_buffered_post(const struct weir_facts *facts,
                                                   const struct weir_side *side)
{
    return weir_latest_find(facts->latest, (struct weir_subject){0, side->rank, (int32_t)side->peer,
                                                                 WEIR_KIND_POST, 0, side->lane});
}

bool weir_facts_is_unretired(const struct weir_facts *facts, const struct weir_record *post)
{
    const struct weir_side *side =
        weir_books_side(facts->books, post->rank, (uint32_t)post->peer, post->wire.lane);
    return side && weir_side_is_open(side) && side->epoch == post->wire.epoch &&
           (int32_t)(post->wire.index - side->inbound.posts) > 0;
}

static struct weir_subject waiter_of(const struct weir_record *record)
{
    const struct weir_park_record *park = &record->park;
    bool by_place = park->waiter == WEIR_WAITER_LANE || park->waiter == WEIR_WAITER_OUTBOX ||
                    park->waiter == WEIR_WAITER_INBOX;
    return (struct weir_subject){by_place ? 0 : park->id, record->rank, record->peer,
                                 WEIR_KIND_PARK,          park->waiter, park->lane};
}

bool weir_facts_call_waits(const struct weir_facts *facts, const struct weir_record *call)
{
    struct weir_record park = {.rank = call->rank, .peer = call->peer};
    enum weir_waiter waiter = call->call.call == WEIR_CALL_PUT   ? WEIR_WAITER_PUT
                              : call->call.call == WEIR_CALL_GET ? WEIR_WAITER_GET
                                                                 : WEIR_WAITER_ENTRY;
    park.park = (struct weir_park_record){waiter, .lane = WEIR_NO_LANE, .id = call->call.id};
    return weir_latest_find(facts->latest, waiter_of(&park)) != NULL;
}

static void note_program(struct weir_rank_facts *rank, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    if (record->seq != rank->last.seq + 1)
        rank->whole_from = record->seq;
    rank->last = *record;
    if (record->kind == WEIR_KIND_PROGRESS) {
        rank->input_before = rank->last_input;
        rank->last_input = rank->last_progress = record->seq;
    }
    if (record->kind == WEIR_KIND_PROGRAM) {
        rank->program = *record;
        rank->program.program.label[sizeof record->program.label - 1] = '\0';
    }
    if (record->kind == WEIR_KIND_FAULT)
        rank->killed |= record->fault.kills;
    if (record->kind == WEIR_KIND_CALL) {
        rank->last_input = record->seq;
        rank->freed |= record->call.call == WEIR_CALL_FREE;
        rank->draining |= record->call.call == WEIR_CALL_DRAIN;
    }
}

static void note_imbalance(struct weir_facts *facts, const struct weir_record *record)
{
    const struct weir_side *side =
        weir_books_side(facts->books, record->rank, (uint32_t)record->peer, record->imbalance.lane);
    if (facts->imbalance.record.seq || record->peer < 0)
        return;
    facts->imbalance.record = *record;
    facts->imbalance.side = side ? *side
                                 : (struct weir_side){record->rank, (uint32_t)record->peer,
                                                      .lane = record->imbalance.lane};
}

/* A request is sent in `connecting`, so a peer that has moved on to another epoch has given it up.
 */
static void note_request(struct weir_facts *facts, const struct weir_record *taken)
{
    const struct weir_record *theirs =
        weir_facts_endpoint(facts, (uint32_t)taken->peer, (int32_t)taken->rank);
    const struct weir_record *failure =
        facts->failures->len ? &g_array_index(facts->failures, struct weir_failure, 0).record
                             : NULL;
    bool failed_before = failure && (failure->rank != taken->rank ||
                                     failure->seq < facts->ranks[taken->rank].last_progress);
    if (facts->stale.peer_state.seq || failed_before ||
        !weir_rank_is_seen(&facts->ranks[taken->peer]))
        return;
    if (!theirs)
        facts->stale.taken = *taken;
    else if (theirs->state.epoch != taken->state.epoch)
        facts->stale = (struct weir_stale_request){*taken, *theirs, theirs->state.to};
}

/* A flight trace may show the peer's state only when it next changes. Epochs go back only when a
 * rank gives way in a crossing. */
static void note_step(struct weir_facts *facts, const struct weir_record *step)
{
    struct weir_stale_request *stale = &facts->stale;
    if (stale->taken.seq && !stale->peer_state.seq &&
        weir_is_about(step, stale->taken.peer, stale->taken.rank) &&
        step->state.epoch < stale->taken.state.epoch)
        *stale = (struct weir_stale_request){stale->taken, *step, step->state.from};
    if (step->state.on == WEIR_ON_REQUEST)
        note_request(facts, step);
}

static void note_overrun(struct weir_facts *facts, const struct weir_record *event)
{
    const struct weir_record *shared = weir_facts_ledger(
        facts, event->rank, WEIR_NO_PEER, WEIR_LEDGER_RECEIVE_BUFFERS, event->nic_event.lane, 0);
    facts->overrun = (struct weir_overrun){*event, 0, shared ? shared->credit.issued : 0};
    WEIR_EACH (struct weir_side, side, weir_books_sides(facts->books)) {
        if (side->rank != event->rank || side->lane != event->nic_event.lane ||
            !weir_side_is_open(side))
            continue;
        facts->overrun.qps++;
        facts->overrun.feed += (int64_t)(uint32_t)side->ledgers[WEIR_LEDGER_SEND_SLOTS].issued +
                               (uint32_t)side->ledgers[WEIR_LEDGER_RECEIVE_BUFFERS].issued;
    }
}

static void note_withdrawal(struct weir_facts *facts, const struct weir_record *record)
{
    const struct weir_side *side =
        weir_books_side(facts->books, record->rank, (uint32_t)record->peer, record->credit.lane);
    if (side &&
        side->ledgers[WEIR_LEDGER_PEER_SHARE].value < side->ledgers[WEIR_LEDGER_PEER_SHARE].issued)
        facts->stranded = *record;
}

static void note_refund(struct weir_facts *facts, const struct weir_record *record)
{
    struct weir_record *post = &facts->unrefunded;
    if (record->kind == WEIR_KIND_POST && record->wire.status != WEIR_OK &&
        record->wire.spends == WEIR_LEDGER_SHARED_BUDGET && !post->seq)
        *post = *record;
    else if (record->kind == WEIR_KIND_CREDIT && record->credit.why == WEIR_WHY_REFUND &&
             record->credit.ledger == WEIR_LEDGER_SHARED_BUDGET && record->rank == post->rank)
        post->seq = 0;
}

/* Some records mean something only beside the state that they are about to change. */
static void note_turning_point(struct weir_facts *facts, const struct weir_record *record)
{
    if (record->kind == WEIR_KIND_STATE && record->state.machine == WEIR_MACHINE_ENDPOINT &&
        record->peer >= 0)
        note_step(facts, record);
    else if (record->kind == WEIR_KIND_NIC_EVENT && record->nic_event.event == WEIR_NIC_CQ_ERROR &&
             !facts->overrun.event.seq)
        note_overrun(facts, record);
    else if (record->kind == WEIR_KIND_CREDIT && record->credit.ledger == WEIR_LEDGER_PEER_SHARE &&
             record->credit.why == WEIR_WHY_WITHDRAW && record->peer >= 0 && !facts->stranded.seq)
        note_withdrawal(facts, record);
}

static void note(struct weir_facts *facts, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    note_turning_point(facts, record);
    note_refund(facts, record);
    weir_promises_note(facts->promises, record);
    weir_dialogues_note(facts->dialogues, moment);
    bool booked = weir_books_enter(facts->books, record) != NULL;
    struct weir_subject subject = {0, record->rank, record->peer, record->kind};
    if (record->kind == WEIR_KIND_CREDIT && !booked) {
        weir_latest_keep(facts->latest,
                         (struct weir_subject){record->credit.id, record->rank, record->peer,
                                               WEIR_KIND_CREDIT, record->credit.ledger,
                                               record->credit.lane},
                         record);
    } else if (record->kind == WEIR_KIND_STATE && record->state.machine == WEIR_MACHINE_ENDPOINT &&
               record->peer >= 0) {
        weir_latest_keep(facts->latest, subject, record);
    } else if (record->kind == WEIR_KIND_WITHHOLD) {
        subject.lane = record->withhold.lane;
        weir_latest_keep(facts->latest, subject, record);
    } else if (record->kind == WEIR_KIND_NIC) {
        subject.which = record->nic.call;
        subject.lane = record->nic.lane;
        weir_latest_keep(facts->latest, subject, record);
    } else if (record->kind == WEIR_KIND_POST && !record->wire.inlined &&
               record->wire.status == WEIR_OK) {
        subject.lane = record->wire.lane;
        weir_latest_keep(facts->latest, subject, record);
    } else if (record->kind == WEIR_KIND_PARK) {
        weir_latest_keep(facts->latest, waiter_of(record), record);
    } else if (record->kind == WEIR_KIND_WAKE) {
        subject = waiter_of(record);
        g_hash_table_remove(facts->latest, &subject);
    } else if (record->kind == WEIR_KIND_IMBALANCE) {
        note_imbalance(facts, record);
    } else if (record->kind == WEIR_KIND_FAILURE && facts->failures->len < MOST_FAILURES) {
        struct weir_failure failure = {*record, g_utf8_make_valid((const char *)moment->extra, -1)};
        g_array_append_val(facts->failures, failure);
    } else if (record->kind == WEIR_KIND_ARRIVE) {
        facts->messages++;
        facts->credit_messages += record->wire.type == WEIR_MESSAGE_CREDIT;
        facts->ring_writes += record->wire.path == WEIR_PATH_RING;
    }
}

/* Of the ranks that have gone, or of the others. */
static GPtrArray *list_of(const struct weir_facts *facts, enum weir_kind kind, bool gone)
{
    g_autoptr(GPtrArray) all = weir_latest_list(facts->latest, kind);
    GPtrArray *list = g_ptr_array_new();
    WEIR_EACH (struct weir_record, record, all)
        if (gone == (facts->ranks[record->rank].freed || facts->ranks[record->rank].killed))
            g_ptr_array_add(list, (void *)record);
    return list;
}

static void clear_failure(void *failure)
{
    g_free(((struct weir_failure *)failure)->text);
}

static struct weir_facts *gather(const struct weir_trace *trace, bool past_failures,
                                 uint64_t until_ns)
{
    struct weir_facts *facts = g_new0(struct weir_facts, 1);
    facts->trace = trace;
    facts->info = weir_trace_info(trace);
    facts->ranks = g_new0(struct weir_rank_facts, facts->info->ranks);
    facts->promises = weir_promises_new();
    facts->dialogues = weir_dialogues_new();
    facts->books = weir_books_new(facts->info->ranks);
    facts->delays = weir_delays_new(facts->info->ranks);
    facts->latest = weir_latest_new();
    facts->failures = g_array_new(FALSE, FALSE, sizeof(struct weir_failure));
    g_array_set_clear_func(facts->failures, clear_failure);

    for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
        facts->ranks[rank].file = facts->info->rank[rank];

    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        if ((moment->record.kind == WEIR_KIND_FAILURE && !past_failures) ||
            moment->record.t > until_ns)
            break;
        note_program(&facts->ranks[moment->record.rank], moment);
        note(facts, moment);
        weir_delays_note(facts->delays, &moment->record);
        facts->end = moment->record.t;
    }
    weir_cursor_free(cursor);
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
        facts->end = MAX(facts->end, facts->info->rank[rank].polled.t);
    facts->end = MAX(facts->end, facts->info->now);
    facts->ledgers = weir_latest_list(facts->latest, WEIR_KIND_CREDIT);
    facts->parked = list_of(facts, WEIR_KIND_PARK, false);
    facts->abandoned = list_of(facts, WEIR_KIND_PARK, true);
    facts->refusals = g_ptr_array_new();
    WEIR_EACH (struct weir_record, park, facts->parked)
        if (park->park.waiter == WEIR_WAITER_INBOX && park->peer >= 0)
            g_ptr_array_add(facts->refusals, (void *)park);
    facts->endpoints = list_of(facts, WEIR_KIND_STATE, false);
    return facts;
}

struct weir_facts *weir_facts_gather(const struct weir_trace *trace)
{
    return gather(trace, true, UINT64_MAX);
}

struct weir_facts *weir_facts_gather_until(const struct weir_trace *trace, uint64_t until_ns)
{
    return gather(trace, true, until_ns);
}

struct weir_facts *weir_facts_gather_before_failure(const struct weir_trace *trace)
{
    struct weir_facts *facts = gather(trace, false, UINT64_MAX);
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        struct weir_rank_facts *about = &facts->ranks[rank];
        if (about->file.present && (!about->last.seq || about->whole_from)) {
            weir_facts_free(facts);
            return NULL;
        }
        /* The timeout itself is no sign of life, though the rank may never poll again after it. */
        if (about->last.kind == WEIR_KIND_TIMER && about->last.seq == about->last_progress + 1 &&
            about->last.timer.timer != WEIR_TIMER_RETRY)
            about->last_input = about->input_before;
    }
    return facts;
}

void weir_facts_recall(const struct weir_facts *facts, weir_recollection *visit, void *user)
{
    struct weir_cursor *cursor = weir_cursor_new(facts->trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));)
        if (moment->record.seq <= facts->ranks[moment->record.rank].last.seq)
            visit(moment, user);
    weir_cursor_free(cursor);
}

void weir_facts_free(struct weir_facts *facts)
{
    g_ptr_array_unref(facts->ledgers);
    g_ptr_array_unref(facts->parked);
    g_ptr_array_unref(facts->abandoned);
    g_ptr_array_unref(facts->refusals);
    g_ptr_array_unref(facts->endpoints);
    g_array_unref(facts->failures);
    g_hash_table_unref(facts->latest);
    weir_delays_free(facts->delays);
    weir_promises_free(facts->promises);
    g_hash_table_unref(facts->dialogues);
    weir_books_free(facts->books);
    g_free(facts->ranks);
    g_free(facts);
}
