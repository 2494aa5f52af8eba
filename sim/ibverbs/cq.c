/* Completion queues, and the two ways to read one: ibv_poll_cq(), and ibv_start_poll()'s cursor. */
#include <stdlib.h>

#include "ibverbs/ibverbs.h"

static int poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
    struct weir_ibv_cq *own = WEIR_IBV(cq, cq);
    struct weir_ibv_call call;
    int taken = 0;
    int code = weir_ibv_begin(&call, cq->context, WEIR_VERB_POLL_CQ);
    if (!code) {
        taken = weir_model_cq_poll(own->model, count, wc);
        weir_watch_polled(own->source.watched.cq, wc, taken);
        call.recorded = true;
        call.idle = taken <= 0;
    }
    if (taken < 0)
        code = WEIR_IBV_REFUSE(&call, -taken, "the CQ has overrun, and can only be destroyed");
    return weir_ibv_end(&call, code) ? -code : taken;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
    struct weir_ibv_cq *own = WEIR_IBV(cq, cq);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, cq->context, WEIR_VERB_REQ_NOTIFY_CQ);
    if (!code) {
        weir_model_cq_arm(own->model, solicited_only);
        weir_watch_cq_armed(own->source.watched.cq, solicited_only);
    }
    return weir_ibv_end(&call, code);
}

static int next_poll(struct ibv_cq_ex *cq)
{
    struct weir_ibv_cq *own = WEIR_IBV(cq, cq);
    int taken = poll_cq(&own->verbs, 1, &own->current);
    if (taken <= 0)
        return taken ? -taken : ENOENT;
    cq->wr_id = own->current.wr_id;
    cq->status = own->current.status;
    return 0;
}

static void end_poll(struct ibv_cq_ex *cq)
{
    pthread_mutex_unlock(&WEIR_IBV(cq, cq)->reader);
}

/* After a failure, an empty CQ included, the program does not call ibv_end_poll(). */
static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
    if (attr && attr->comp_mask)
        return EINVAL;
    if (pthread_mutex_lock(&WEIR_IBV(cq, cq)->reader)) {
        weir_ibv_explain(__func__, EDEADLK,
                         "ibv_start_poll: EDEADLK: this thread has not ended its last poll");
        return EDEADLK;
    }
    int code = next_poll(cq);
    if (code)
        end_poll(cq);
    return code;
}

#define FIELDS(X)                 \
    X(enum ibv_wc_opcode, opcode) \
    X(uint32_t, vendor_err)       \
    X(uint32_t, byte_len)         \
    X(__be32, imm_data)           \
    X(uint32_t, qp_num)           \
    X(uint32_t, src_qp)           \
    X(unsigned, wc_flags)         \
    X(uint32_t, slid)             \
    X(uint8_t, sl)                \
    X(uint8_t, dlid_path_bits)
#define DEFINE_READER(type, field)                 \
    static type read_##field(struct ibv_cq_ex *cq) \
    {                                              \
        return WEIR_IBV(cq, cq)->current.field;    \
    }
FIELDS(DEFINE_READER)

/* No CQ can be made with these fields, so only a mistaken program reads them. */
#define ABSENT_FIELDS(X)       \
    X(uint64_t, completion_ts) \
    X(uint16_t, cvlan)         \
    X(uint32_t, flow_tag)      \
    X(uint64_t, completion_wallclock_ns)
#define DEFINE_ABSENT_READER(type, field)                      \
    static type read_##field(WEIR_UNUSED struct ibv_cq_ex *cq) \
    {                                                          \
        weir_ibv_unsupported("ibv_wc_read_" #field);           \
        return 0;                                              \
    }
ABSENT_FIELDS(DEFINE_ABSENT_READER)

static void read_tm_info(WEIR_UNUSED struct ibv_cq_ex *cq, struct ibv_wc_tm_info *info)
{
    weir_ibv_unsupported("ibv_wc_read_tm_info");
    *info = (struct ibv_wc_tm_info){0};
}

static void release_cq(struct weir_ibv_object *object)
{
    struct weir_ibv_cq *cq = WEIR_OWNER(object, struct weir_ibv_cq, object);
    if (cq->model)
        weir_model_cq_destroy(cq->model, NULL);
    weir_watch_cq_destroyed(cq->source.watched.cq);
    weir_ibv_mailbox_purge(&cq->source.context->async, &cq->source);
    if (cq->verbs.channel) {
        weir_ibv_mailbox_purge(&WEIR_IBV(channel, cq->verbs.channel)->mailbox, &cq->source);
        cq->verbs.channel->refcnt--;
    }
}

static int check_plan(struct weir_ibv_call *call, const struct ibv_cq_init_attr_ex *plan)
{
    if (plan->comp_vector >= WEIR_IBV_VECTORS)
        return WEIR_IBV_REFUSE(call, EINVAL, "comp_vector goes from 0 to %d, not %d",
                               WEIR_IBV_VECTORS - 1, (int)plan->comp_vector);
    if (plan->channel && weir_ibv_context_of(plan->channel->context) != call->context)
        return WEIR_IBV_REFUSE(call, EINVAL, "the channel belongs to another context");
    if (plan->wc_flags & ~(uint64_t)IBV_WC_STANDARD_FLAGS)
        return WEIR_IBV_REFUSE(call, EOPNOTSUPP,
                               "completions have no timestamp, VLAN, flow tag or tag matching");
    if (plan->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS)
        return WEIR_IBV_REFUSE(call, EOPNOTSUPP, "there are no parent domains");
    if (plan->comp_mask && plan->flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED)
        return WEIR_IBV_REFUSE(call, EOPNOTSUPP,
                               "SINGLE_THREADED is the only flag that a CQ takes");
    return 0;
}

static void furnish(struct weir_ibv_call *call, struct weir_ibv_cq *cq,
                    const struct ibv_cq_init_attr_ex *plan)
{
#define SET_READER(type, field) .read_##field = read_##field,
    cq->extended = (struct ibv_cq_ex){.context = &call->context->verbs.context,
                                      .channel = plan->channel,
                                      .cq_context = plan->cq_context,
                                      .handle = ++call->context->host->handles,
                                      .cqe = (int)plan->cqe,
                                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                                      .cond = PTHREAD_COND_INITIALIZER,
                                      .start_poll = start_poll,
                                      .next_poll = next_poll,
                                      .end_poll = end_poll,
                                      .read_tm_info = read_tm_info,
                                      FIELDS(SET_READER) ABSENT_FIELDS(SET_READER)};
    cq->reader = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    cq->source = (struct weir_ibv_source){.context = call->context,
                                          .event.element.cq = &cq->verbs,
                                          .watched.cq = weir_watch_cq_created(cq->verbs.cqe),
                                          .mutex = &cq->verbs.mutex,
                                          .cond = &cq->verbs.cond};
    if (plan->channel)
        plan->channel->refcnt++;
    weir_ibv_adopt(call, &cq->object, release_cq);
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *plan)
{
    struct weir_ibv_cq *cq = calloc(1, sizeof *cq);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, context, WEIR_VERB_CREATE_CQ);
    if (!code)
        code = cq ? check_plan(&call, plan) : WEIR_IBV_NO_MEMORY(&call);
    if (!code)
        code = weir_model_cq_create(weir_node_device(call.node), plan->cqe, &cq->source, &cq->model,
                                    &call.why);
    if (!code)
        furnish(&call, cq, plan);
    return weir_ibv_end_making(&call, code, cq);
}

WEIR_API struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                                      struct ibv_comp_channel *channel, int comp_vector)
{
    struct ibv_cq_init_attr_ex plan = {cqe, cq_context, channel, comp_vector};
    return ibv_cq_ex_to_cq(create_cq_ex(context, &plan));
}

WEIR_API int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
    struct weir_ibv_cq *own = WEIR_IBV(cq, cq);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, cq->context, WEIR_VERB_RESIZE_CQ);
    if (!code)
        code = weir_model_cq_resize(own->model, cqe, &call.why);
    if (!code) {
        cq->cqe = cqe;
        weir_watch_cq_resized(own->source.watched.cq, cqe);
    }
    return weir_ibv_end(&call, code);
}

WEIR_API int ibv_destroy_cq(struct ibv_cq *cq)
{
    struct weir_ibv_cq *own = WEIR_IBV(cq, cq);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, cq->context, WEIR_VERB_DESTROY_CQ);
    if (!code)
        code = weir_model_cq_destroy(own->model, &call.why);
    if (code)
        return weir_ibv_end(&call, code);
    own->model = NULL;
    return weir_ibv_end_destroying(&call, &own->object, &own->source, own);
}

void weir_ibv_offer_cq(struct verbs_context *verbs)
{
    verbs->context.ops.poll_cq = poll_cq;
    verbs->context.ops.req_notify_cq = req_notify_cq;
    verbs->create_cq_ex = create_cq_ex;
}
