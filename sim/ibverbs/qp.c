/* Queue pairs: making, changing and destroying them. The rules are the model's. */
#include <stdlib.h>

#include "ibverbs/ibverbs.h"

static void release_qp(struct weir_ibv_object *object)
{
    struct weir_ibv_qp *qp = WEIR_OWNER(object, struct weir_ibv_qp, object);
    weir_model_qp_destroy(qp->model);
    weir_watch_qp_destroyed(qp->source.watched.qp);
    weir_ibv_mailbox_purge(&qp->source.context->async, &qp->source);
    WEIR_IBV(pd, qp->verbs.pd)->users--;
}

static int check_plan(struct weir_ibv_call *call, const struct ibv_qp_init_attr_ex *plan)
{
    const uint32_t known =
        IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    const struct ibv_context *context = &call->context->verbs.context;
    if (plan->qp_type != IBV_QPT_RC && plan->qp_type != IBV_QPT_UC && plan->qp_type != IBV_QPT_UD)
        return WEIR_IBV_REFUSE(call, EOPNOTSUPP, "a QP is RC, UC or UD, not type %d",
                               plan->qp_type);
    if (plan->comp_mask & ~known)
        return WEIR_IBV_REFUSE(call, EOPNOTSUPP, "comp_mask %#x asks for XRC, TSO or RSS",
                               plan->comp_mask & ~known);
    if (plan->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && plan->create_flags)
        return WEIR_IBV_REFUSE(call, EOPNOTSUPP, "create_flags %#x are not modelled",
                               plan->create_flags);
    if (!(plan->comp_mask & IBV_QP_INIT_ATTR_PD) || !plan->pd || !plan->send_cq || !plan->recv_cq)
        return WEIR_IBV_REFUSE(call, EINVAL, "a QP needs a PD, a send CQ and a receive CQ");
    if (plan->pd->context != context || plan->send_cq->context != context ||
        plan->recv_cq->context != context || (plan->srq && plan->srq->context != context))
        return WEIR_IBV_REFUSE(call, EINVAL, "its PD, CQs and SRQ are not all of one context");
    return 0;
}

static int make_model(struct weir_ibv_call *call, struct weir_ibv_qp *qp,
                      const struct ibv_qp_init_attr_ex *plan)
{
    qp->cap = plan->cap;
    qp->signal_all = plan->sq_sig_all;
    if (plan->srq)
        qp->cap.max_recv_wr = qp->cap.max_recv_sge = 0;
    struct weir_model_qp_config config = {
        .type = plan->qp_type,
        .pd = plan->pd->handle,
        .send_cq = WEIR_IBV(cq, plan->send_cq)->model,
        .recv_cq = WEIR_IBV(cq, plan->recv_cq)->model,
        .srq = plan->srq ? WEIR_IBV(srq, plan->srq)->model : NULL,
        .cap = qp->cap,
        .signal_all = qp->signal_all,
        .cookie = &qp->source,
    };
    int code = weir_model_qp_create(weir_node_device(call->node), &config, &qp->model, &call->why);
    if (!code && plan->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS &&
        (code = weir_ibv_batch_open(call, qp, plan->qp_type, plan->send_ops_flags)))
        weir_model_qp_destroy(qp->model);
    return code;
}

static void furnish(struct weir_ibv_call *call, struct weir_ibv_qp *qp,
                    const struct ibv_qp_init_attr_ex *plan)
{
    uint32_t number = weir_model_qp_number(qp->model);
    qp->verbs = (struct ibv_qp){.context = plan->pd->context,
                                .qp_context = plan->qp_context,
                                .pd = plan->pd,
                                .send_cq = plan->send_cq,
                                .recv_cq = plan->recv_cq,
                                .srq = plan->srq,
                                .handle = number,
                                .qp_num = number,
                                .state = IBV_QPS_RESET,
                                .qp_type = plan->qp_type,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .cond = PTHREAD_COND_INITIALIZER};
    struct weir_watch_qp_plan watched = {
        .qp = &qp->verbs,
        .send_cq = WEIR_IBV(cq, plan->send_cq)->source.watched.cq,
        .recv_cq = WEIR_IBV(cq, plan->recv_cq)->source.watched.cq,
        .srq = plan->srq ? WEIR_IBV(srq, plan->srq)->source.watched.srq : NULL,
        .cap = qp->cap,
        .signal_all = qp->signal_all,
    };
    qp->source = (struct weir_ibv_source){.context = call->context,
                                          .event.element.qp = &qp->verbs,
                                          .watched.qp = weir_watch_qp_created(&watched),
                                          .mutex = &qp->verbs.mutex,
                                          .cond = &qp->verbs.cond};
    WEIR_IBV(pd, plan->pd)->users++;
    weir_ibv_adopt(call, &qp->object, release_qp);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *plan)
{
    struct weir_ibv_qp *qp = calloc(1, sizeof *qp);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, context, WEIR_VERB_CREATE_QP);
    if (!code)
        code = qp ? check_plan(&call, plan) : WEIR_IBV_NO_MEMORY(&call);
    if (!code)
        code = make_model(&call, qp, plan);
    if (!code) {
        furnish(&call, qp, plan);
        plan->cap = qp->cap;
    }
    return weir_ibv_end_making(&call, code, qp);
}

WEIR_API struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    struct ibv_qp_init_attr_ex plan = {.qp_context = qp_init_attr->qp_context,
                                       .send_cq = qp_init_attr->send_cq,
                                       .recv_cq = qp_init_attr->recv_cq,
                                       .srq = qp_init_attr->srq,
                                       .cap = qp_init_attr->cap,
                                       .qp_type = qp_init_attr->qp_type,
                                       .sq_sig_all = qp_init_attr->sq_sig_all,
                                       .comp_mask = IBV_QP_INIT_ATTR_PD,
                                       .pd = pd};
    struct ibv_qp *qp = create_qp_ex(pd->context, &plan);
    qp_init_attr->cap = plan.cap;
    return qp;
}

static struct weir_watch_address own_address(const struct ibv_qp_attr *attr, int mask)
{
    const struct weir_port_facts *facts = weir_port_facts();
    bool routed = mask & IBV_QP_AV && attr->ah_attr.is_global;
    return (struct weir_watch_address){facts->roce ? 0 : facts->lid,
                                       weir_ibv_gid(routed ? attr->ah_attr.grh.sgid_index : 0)};
}

WEIR_API int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    struct weir_ibv_qp *own = WEIR_IBV(qp, qp);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, qp->context, WEIR_VERB_MODIFY_QP);
    if (!code)
        code = weir_model_qp_modify(own->model, attr, attr_mask, &call.why);
    if (!code && attr_mask & IBV_QP_STATE)
        qp->state = attr->qp_state;
    if ((call.recorded = weir_ibv_is_watched(&call))) {
        struct weir_watch_address address = own_address(attr, attr_mask);
        weir_watch_qp_modified(own->source.watched.qp, attr, attr_mask, &address, code,
                               code ? call.why.message : NULL);
    }
    return weir_ibv_end(&call, code);
}

/* As on hardware, `qp->state` learns of an error only from this call. */
WEIR_API int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
                          struct ibv_qp_init_attr *init_attr)
{
    struct weir_ibv_qp *own = WEIR_IBV(qp, qp);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, qp->context, WEIR_VERB_QUERY_QP);
    if (code)
        return weir_ibv_end(&call, code);
    weir_model_qp_query(own->model, attr);
    if (attr_mask & IBV_QP_STATE)
        qp->state = attr->qp_state;
    if (init_attr)
        *init_attr = (struct ibv_qp_init_attr){qp->qp_context, qp->send_cq, qp->recv_cq,    qp->srq,
                                               own->cap,       qp->qp_type, own->signal_all};
    return weir_ibv_end(&call, 0);
}

/* Only a message's last word is sure to land after the rest. */
WEIR_API int ibv_query_qp_data_in_order(WEIR_UNUSED struct ibv_qp *qp,
                                        WEIR_UNUSED enum ibv_wr_opcode op,
                                        WEIR_UNUSED uint32_t flags)
{
    return 0;
}

WEIR_API int ibv_destroy_qp(struct ibv_qp *qp)
{
    struct weir_ibv_qp *own = WEIR_IBV(qp, qp);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, qp->context, WEIR_VERB_DESTROY_QP);
    if (code)
        return weir_ibv_end(&call, code);
    weir_ibv_batch_free(own->batch);
    return weir_ibv_end_destroying(&call, &own->object, &own->source, own);
}

WEIR_API struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
    return WEIR_IBV(qp, qp)->batch ? &WEIR_IBV(qp, qp)->extended : NULL;
}

void weir_ibv_offer_qp(struct verbs_context *verbs)
{
    verbs->create_qp_ex = create_qp_ex;
}
