/* The host's side of the device model's hooks: its memory, its choices, and its news put into the
 * words of the seam and the trace. */
#include <string.h>

#include "fabric/node.h"
#include "seam/verbs_terms.h"

static void read_memory(WEIR_UNUSED void *host, void *cookie, uint64_t offset, void *bytes,
                        uint32_t length)
{
    const struct weir_sim_region *region = cookie;
    memcpy(bytes, region->pages + offset, length);
}

/* A write makes no completion, and yet the rank may be waiting for it. */
static void write_memory(void *host, void *cookie, uint64_t offset, const void *bytes,
                         uint32_t length)
{
    struct weir_node *node = host;
    const struct weir_sim_region *region = cookie;
    memcpy(region->pages + offset, bytes, length);
    weir_fabric_moved(node->fabric);
    if (region->use & (WEIR_REGION_REMOTE_WRITE | WEIR_REGION_REMOTE_ATOMIC))
        weir_node_notify(node);
}

static uint32_t choose(void *host, enum weir_model_choice choice, uint32_t count)
{
    struct weir_node *node = host;
    struct weir_chooser *chooser = node->fabric->plan.chooser;
    if (choice == WEIR_MODEL_CHOOSE_TURN)
        return weir_choose(chooser, WEIR_CHOOSE_QP_TURN, node->rank, count);
    if (choice == WEIR_MODEL_CHOOSE_FLUSH)
        return weir_choose(chooser, WEIR_CHOOSE_FLUSH_ORDER, node->rank, count);
    /* Whether a write is out of order is the fault's choice; how, this one. */
    if (!weir_injector_offer(&node->wrapper.injector, WEIR_FAULT_RELAXED_ORDERING, WEIR_NO_PEER))
        return 0;
    return 1 + weir_choose(chooser, WEIR_CHOOSE_PLACEMENT, node->rank, count - 1);
}

static void record_mishap(struct weir_node *node, const struct weir_model_note *note,
                          enum weir_mishap what)
{
    const struct weir_sim_qp *qp = note->qp_cookie;
    int32_t sender = note->packet ? note->packet->slid - 1 : WEIR_NO_PEER;
    struct weir_record record = weir_record_of(WEIR_KIND_MISHAP, qp ? qp->plan.peer : sender);
    record.mishap.what = what;
    record.mishap.lane = qp ? qp->plan.lane : WEIR_NO_LANE;
    record.mishap.opcode = note->packet ? note->packet->opcode : 0;
    record.mishap.qp_number = note->qp_num;
    record.mishap.psn = note->psn;
    record.mishap.wait_ns = note->wait_ns;
    weir_record(&node->recorder, &record);
}

/* A NAK is recorded once, by the rank that it holds up. */
static void observe(void *host, const struct weir_model_note *note)
{
    static const struct {
        enum weir_model_note_kind kind;
        enum weir_mishap what;
    } mishaps[] = {
        {WEIR_MODEL_NOTE_DROPPED, WEIR_MISHAP_DROP},
        {WEIR_MODEL_NOTE_RNR_RECEIVED, WEIR_MISHAP_RNR},
        {WEIR_MODEL_NOTE_SEQUENCE_RECEIVED, WEIR_MISHAP_SEQUENCE},
        {WEIR_MODEL_NOTE_TIMEOUT, WEIR_MISHAP_TIMEOUT},
        {WEIR_MODEL_NOTE_RETRANSMIT, WEIR_MISHAP_RESEND},
        {WEIR_MODEL_NOTE_DUPLICATE, WEIR_MISHAP_DUPLICATE},
    };
    struct weir_node *node = host;
    struct weir_sim_qp *qp = note->qp_cookie;
    bool failed = note->kind == WEIR_MODEL_NOTE_STATE && note->to == IBV_QPS_ERR && note->why;
    if (failed)
        weir_qp_life_step(&qp->life, WEIR_QP_ON_ERROR);
    /* A failed QP may have owed an acknowledgement. */
    if (failed || note->kind == WEIR_MODEL_NOTE_DROPPED)
        weir_link_lost_packet(node->fabric);
    for (size_t i = 0; i < WEIR_LEN(mishaps); i++)
        if (mishaps[i].kind == note->kind)
            record_mishap(node, note, mishaps[i].what);
}

static void event(void *host, const struct weir_model_event *event)
{
    struct weir_node *node = host;
    struct weir_nic_event news = weir_verbs_event(event->type);
    /* The CQs that can overrun are the lanes', in report.c, and not the model's. */
    if (news.news == WEIR_NIC_OTHER || news.news == WEIR_NIC_CQ_ERROR)
        return;
    if (news.news == WEIR_NIC_QP_ERROR)
        news.qp = ((const struct weir_sim_qp *)event->cookie)->plan.qp;
    if (news.news == WEIR_NIC_SRQ_LOW)
        news.lane = (const struct weir_sim_lane *)event->cookie - node->lanes;
    weir_report_event(node, news);
}

static void completed(void *host, void *cq_cookie, const struct ibv_wc *wc,
                      WEIR_UNUSED const char *why)
{
    const struct weir_sim_side *side = cq_cookie;
    bool received = wc->status == IBV_WC_SUCCESS && wc->opcode & IBV_WC_RECV;
    weir_report_completion(host, side,
                           (struct weir_completion){wc->wr_id, side->qp->plan.qp,
                                                    weir_verbs_status(wc->status),
                                                    received ? wc->byte_len : 0, wc->status});
}

const struct weir_model_hooks weir_sim_hooks = {
    .read = read_memory,
    .write = write_memory,
    .choose = choose,
    .observe = observe,
    .event = event,
    .completed = completed,
};
