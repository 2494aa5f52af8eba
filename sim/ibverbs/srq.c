/* Shared receive queues. */
#include <stdlib.h>

#include "ibverbs/ibverbs.h"

static void release_srq(struct weir_ibv_object *object)
{
    struct weir_ibv_srq *srq = WEIR_OWNER(object, struct weir_ibv_srq, object);
    if (srq->model)
        weir_model_srq_destroy(srq->model, NULL);
    weir_watch_srq_destroyed(srq->source.watched.srq);
    weir_ibv_mailbox_purge(&srq->source.context->async, &srq->source);
    WEIR_IBV(pd, srq->verbs.pd)->users--;
}

static void furnish(struct weir_ibv_call *call, struct weir_ibv_srq *srq, struct ibv_pd *pd,
                    const struct ibv_srq_init_attr *plan)
{
    struct ibv_srq_attr granted;
    weir_model_srq_query(srq->model, &granted);
    srq->verbs = (struct ibv_srq){.context = pd->context,
                                  .srq_context = plan->srq_context,
                                  .pd = pd,
                                  .handle = ++call->context->host->handles,
                                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .cond = PTHREAD_COND_INITIALIZER};
    srq->source = (struct weir_ibv_source){.context = call->context,
                                           .event.element.srq = &srq->verbs,
                                           .watched.srq = weir_watch_srq_created(&granted),
                                           .mutex = &srq->verbs.mutex,
                                           .cond = &srq->verbs.cond};
    WEIR_IBV(pd, pd)->users++;
    weir_ibv_adopt(call, &srq->object, release_srq);
}

WEIR_API struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
    struct weir_ibv_srq *srq = calloc(1, sizeof *srq);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, pd->context, WEIR_VERB_CREATE_SRQ);
    if (!code && !srq)
        code = WEIR_IBV_NO_MEMORY(&call);
    if (!code)
        code = weir_model_srq_create(weir_node_device(call.node), pd->handle, &srq_init_attr->attr,
                                     &srq->source, &srq->model, &call.why);
    if (!code)
        furnish(&call, srq, pd, srq_init_attr);
    return weir_ibv_end_making(&call, code, srq);
}

WEIR_API int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask)
{
    struct weir_ibv_srq *own = WEIR_IBV(srq, srq);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, srq->context, WEIR_VERB_MODIFY_SRQ);
    if (!code)
        code = weir_model_srq_modify(own->model, srq_attr, srq_attr_mask, &call.why);
    if (!code)
        weir_watch_srq_modified(own->source.watched.srq, srq_attr, srq_attr_mask);
    return weir_ibv_end(&call, code);
}

WEIR_API int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr)
{
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, srq->context, WEIR_VERB_QUERY_SRQ);
    if (!code)
        weir_model_srq_query(WEIR_IBV(srq, srq)->model, srq_attr);
    return weir_ibv_end(&call, code);
}

WEIR_API int ibv_destroy_srq(struct ibv_srq *srq)
{
    struct weir_ibv_srq *own = WEIR_IBV(srq, srq);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, srq->context, WEIR_VERB_DESTROY_SRQ);
    if (!code)
        code = weir_model_srq_destroy(own->model, &call.why);
    if (code)
        return weir_ibv_end(&call, code);
    own->model = NULL;
    return weir_ibv_end_destroying(&call, &own->object, &own->source, own);
}
