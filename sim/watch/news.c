/* All that is neither a queue's life nor its work: refusals, events, sleeps, and what only the
 * simulated device can tell. */
#include <arpa/inet.h>
#include <string.h>

#include "watch/inside.h"

enum {
    MOST_SLEEPERS = 256
};

static struct {
    struct weir_keep refusal, port_event, cm, fault, warning;
    uint32_t refusals;
    struct weir_parking sleepers[MOST_SLEEPERS];
} own;

static _Thread_local struct weir_parking *asleep;

void weir_watch_news_forked(void)
{
    memset(&own, 0, sizeof own);
    asleep = NULL;
}

static struct weir_keep *with_text(struct weir_keep *keep)
{
    keep->extra_slots = WEIR_GROUP_SLOTS - 1;
    return keep;
}

void weir_watch_refused(void *watched, enum weir_verb verb, int error, const char *why,
                        uint64_t wr_id, bool signalled)
{
    struct weir_watched *queue = watched;
    struct weir_record record = weir_record_of(WEIR_KIND_REFUSAL, WEIR_NO_PEER);
    record.refusal.verb = verb;
    record.refusal.signalled = signalled;
    record.refusal.id = queue ? queue->is.id : 0;
    record.refusal.error = error;
    record.refusal.count = queue ? ++queue->refusals : ++own.refusals;
    record.refusal.wr_id = wr_id;
    struct weir_keep *keep = queue ? weir_fact(queue, WEIR_FACT_REFUSAL) : with_text(&own.refusal);
    /* A program that retries for ever would wipe out its own history, and look busy. So of the same
     * refusal again and again, only the 1st, 2nd, 4th, 8th... are recorded. */
    bool again = queue && queue->refused_at == weir_watch.acted_seq &&
                 queue->refused == (verb << 16 | (uint16_t)error);
    uint32_t run = again ? queue->refusal_run + 1 : 1;
    if ((run & (run - 1)) == 0)
        (again ? weir_watch_tell : weir_watch_put)(&record, why, keep);
    if (!queue)
        return;
    queue->refusal_run = run;
    queue->refused = verb << 16 | (uint16_t)error;
    queue->refused_at = weir_watch.acted_seq;
}

void weir_watch_refusal(enum weir_verb verb, int error, const char *why)
{
    if (!weir_watch_enter_first())
        return;
    weir_watch_refused(NULL, verb, error, why, 0, false);
    weir_watch_leave();
}

void weir_watch_note(bool warning, const char *text)
{
    if (!weir_watch_enter())
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_NOTE, WEIR_NO_PEER);
    record.note.warning = warning;
    weir_watch_tell(&record, text, warning ? with_text(&own.warning) : NULL);
    weir_watch_leave();
}

void weir_watch_fault(const char *fault, uint64_t count, bool kills)
{
    if (!weir_watch_enter())
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_FAULT, WEIR_NO_PEER);
    record.fault.lane = WEIR_NO_LANE;
    record.fault.kills = kills;
    record.fault.count = count;
    weir_watch_tell(&record, fault, with_text(&own.fault));
    weir_watch_leave();
}

static void record_region(const struct weir_region_record *region)
{
    if (!weir_watch_enter())
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_REGION, WEIR_NO_PEER);
    record.region.registered = region->registered;
    record.region.access = region->access;
    record.region.lkey = region->lkey;
    record.region.rkey = region->rkey;
    /* Addresses change from run to run, and a repeatable run's records must not. */
    bool repeatable = weir_watch.recorder.writer->header->flags & WEIR_FILE_VIRTUAL_TIME;
    record.region.address = repeatable ? 0 : region->address;
    record.region.length = region->length;
    weir_watch_put(&record, NULL, NULL);
    weir_watch_leave();
}

void weir_watch_mr_registered(const struct ibv_mr *mr, uint64_t iova, unsigned access)
{
    if (access & IBV_ACCESS_ZERO_BASED) /* Another way to say the same. */
        iova = 0;
    access &= ~(unsigned)IBV_ACCESS_ZERO_BASED;
    record_region(&(struct weir_region_record){true, access, mr->lkey, mr->rkey, iova, mr->length});
}

void weir_watch_mr_deregistered(uint32_t lkey)
{
    record_region(&(struct weir_region_record){.lkey = lkey});
}

static void record_notify(struct weir_watched_cq *cq, enum weir_notify_step step)
{
    if (!weir_watch_enter_for(cq))
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_NOTIFY, WEIR_NO_PEER);
    record.notify.step = step;
    record.notify.id = cq->queue.is.id;
    weir_watch_put(&record, NULL, weir_fact(cq, WEIR_FACT_NOTIFY));
    weir_watch_leave();
}

void weir_watch_cq_armed(struct weir_watched_cq *cq, bool solicited_only)
{
    record_notify(cq, solicited_only ? WEIR_NOTIFY_ARMED_SOLICITED : WEIR_NOTIFY_ARMED);
}

void weir_watch_cq_event_taken(struct weir_watched_cq *cq)
{
    record_notify(cq, WEIR_NOTIFY_TAKEN);
}

/* A sleeper takes the first free id, so threads may come and go without using up the table. */
void weir_watch_sleeping(enum weir_verb verb)
{
    if (verb == WEIR_VERB_GET_CQ_EVENT)
        weir_claims_polled();
    if (asleep || !weir_watch_enter())
        return;
    size_t place = 0;
    while (place < MOST_SLEEPERS && own.sleepers[place].parked)
        place++;
    struct weir_record reason = weir_record_of(WEIR_KIND_PARK, WEIR_NO_PEER);
    reason.park.waiter = WEIR_WAITER_THREAD;
    reason.park.lacks = verb == WEIR_VERB_GET_CQ_EVENT      ? WEIR_LACKS_CQ_EVENT
                        : verb == WEIR_VERB_GET_ASYNC_EVENT ? WEIR_LACKS_ASYNC_EVENT
                                                            : WEIR_LACKS_CM_EVENT;
    reason.park.ledger = WEIR_NO_LEDGER;
    reason.park.lane = WEIR_NO_LANE;
    reason.park.count = 1;
    reason.park.id = place + 1;
    if (place < MOST_SLEEPERS)
        weir_park(&weir_watch.recorder, asleep = &own.sleepers[place], WEIR_NO_PEER, &reason.park);
    weir_watch_leave();
}

void weir_watch_woken(enum weir_verb verb)
{
    (void)verb;
    if (!asleep || !weir_watch_enter())
        return;
    weir_wake(&weir_watch.recorder, asleep);
    asleep = NULL;
    weir_watch_leave();
}

static bool is_error(enum ibv_event_type type)
{
    return type <= IBV_EVENT_QP_ACCESS_ERR || type == IBV_EVENT_SRQ_ERR;
}

static void record_event(enum ibv_event_type type, struct weir_watch_subject subject,
                         const char *why, bool taken)
{
    struct weir_watched *queue = subject.qp   ? &subject.qp->queue
                                 : subject.cq ? &subject.cq->queue
                                              : (struct weir_watched *)subject.srq;
    if (!(queue ? weir_watch_enter_for(queue) : weir_watch_enter()))
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_ASYNC_EVENT, WEIR_NO_PEER);
    record.async.event = type;
    record.async.taken = taken;
    record.async.id = queue ? queue->is.id : 0;
    weir_watch_tell(&record, why,
                    !queue           ? with_text(&own.port_event)
                    : is_error(type) ? weir_first_error(queue, WEIR_FACT_ERROR_EVENT + !taken)
                                     : weir_fact(queue, WEIR_FACT_EVENT));
    if (queue)
        queue->facts->failed |= is_error(type);
    if (subject.qp && is_error(type) && !weir_watch.simulated)
        weir_watch_step_qp(subject.qp, WEIR_VERBS_QP_ON_ERROR, IBV_QPS_ERR);
    weir_watch_leave();
}

void weir_watch_event_taken(enum ibv_event_type type, struct weir_watch_subject subject)
{
    record_event(type, subject, NULL, true);
}

void weir_watch_device_event(enum ibv_event_type type, struct weir_watch_subject subject,
                             const char *why)
{
    record_event(type, subject, why, false);
}

static uint8_t cm_step_named(const char *what)
{
    static const char *const prefixes[] = {"RDMA_CM_EVENT_", "rdma_"};
    for (size_t i = 0; i < WEIR_LEN(prefixes); i++)
        if (strncmp(what, prefixes[i], strlen(prefixes[i])) == 0)
            return (uint8_t)weir_words_find(&weir_cm_step_words, what + strlen(prefixes[i]));
    return UINT8_MAX;
}

void weir_watch_cm(const struct weir_watch_cm *step)
{
    if (!weir_watch_enter())
        return;
    struct weir_watched_qp *qp = step->qp_num ? weir_watch_find_qp(step->qp_num, NULL, NULL) : NULL;
    struct weir_record record = weir_record_of(WEIR_KIND_CM, WEIR_NO_PEER);
    record.cm.step = cm_step_named(step->what);
    record.cm.port = step->port;
    record.cm.remote_port = step->peer_port;
    record.cm.id = qp ? qp->queue.is.id : 0;
    record.cm.status = step->status;
    record.cm.connection = step->id;
    record.cm.remote_number = step->peer_qp_num;
    weir_watch_put(&record, step->why, with_text(&own.cm));
    if (qp)
        weir_record_keep(&weir_watch.recorder, &record, step->why, weir_fact(qp, WEIR_FACT_CM));
    weir_watch_leave();
}

static void record_mishap(struct weir_watched_qp *qp, const struct weir_model_note *note)
{
    static const uint8_t mishaps[] = {
        [WEIR_MODEL_NOTE_RNR_SENT] = WEIR_MISHAP_RNR_SENT,
        [WEIR_MODEL_NOTE_RNR_RECEIVED] = WEIR_MISHAP_RNR,
        [WEIR_MODEL_NOTE_SEQUENCE_SENT] = WEIR_MISHAP_SEQUENCE_SENT,
        [WEIR_MODEL_NOTE_SEQUENCE_RECEIVED] = WEIR_MISHAP_SEQUENCE,
        [WEIR_MODEL_NOTE_TIMEOUT] = WEIR_MISHAP_TIMEOUT,
        [WEIR_MODEL_NOTE_RETRANSMIT] = WEIR_MISHAP_RESEND,
        [WEIR_MODEL_NOTE_DUPLICATE] = WEIR_MISHAP_DUPLICATE,
        [WEIR_MODEL_NOTE_DROPPED] = WEIR_MISHAP_DISCARD,
    };
    struct weir_record record = weir_record_of(WEIR_KIND_MISHAP, WEIR_NO_PEER);
    uint8_t what = record.mishap.what = mishaps[note->kind];
    record.mishap.lane = WEIR_NO_LANE;
    record.mishap.opcode = note->packet ? note->packet->opcode : 0;
    record.mishap.qp_number = note->qp_num;
    record.mishap.psn = note->psn;
    record.mishap.wait_ns = note->wait_ns;
    record.mishap.id = qp ? qp->queue.is.id : 0;
    record.mishap.count = qp ? ++qp->mishaps[what] : 1;
    weir_watch_tell(&record, note->why, qp ? weir_fact(qp, WEIR_FACT_MISHAP + what) : NULL);
}

/* A transition that the program asked for is recorded after its attributes. But the way into ERR
 * must come before the flush that follows it. */
void weir_watch_device_note(struct weir_watched_qp *qp, const struct weir_model_note *note)
{
    if (!(qp ? weir_watch_enter_for(qp) : weir_watch_enter()))
        return;
    if (note->kind != WEIR_MODEL_NOTE_STATE)
        record_mishap(qp, note);
    else if (qp && (note->why || note->to == IBV_QPS_ERR))
        weir_watch_step_qp(qp, note->why ? WEIR_VERBS_QP_ON_ERROR : WEIR_VERBS_QP_ON_MODIFY,
                           note->to);
    weir_watch_leave();
}

void weir_watch_device_sent(const struct weir_model_packet *packet)
{
    if (weir_recorder_in_flight(&weir_watch.recorder) || !weir_watch_enter())
        return;
    const struct weir_watched_qp *qp = weir_watch_find_qp(packet->src_qp, NULL, NULL);
    struct weir_record record = weir_record_of(WEIR_KIND_PACKET, WEIR_NO_PEER);
    struct weir_packet_record *out = &record.packet;
    out->opcode = packet->opcode;
    out->syndrome = packet->syndrome;
    out->ack_request = packet->ack_request;
    out->solicited = packet->solicited;
    out->id = qp ? qp->queue.is.id : 0;
    out->slid = packet->slid;
    out->dlid = packet->dlid;
    out->src_qp = packet->src_qp;
    out->dest_qp = packet->dest_qp;
    out->psn = packet->psn;
    out->length = packet->length;
    out->immediate = ntohl(packet->immediate);
    out->qkey = packet->qkey;
    out->lane = WEIR_NO_LANE;
    out->global = packet->global;
    out->service_level = packet->sl;
    weir_record_packet(&weir_watch.recorder, WEIR_NO_PEER, out,
                       &(struct weir_packet_extra){packet->address, packet->swap_add,
                                                   packet->compare, packet->rkey,
                                                   packet->dma_length});
    weir_watch_leave();
}
