/* Protection domains and memory regions. */
#include <stdlib.h>

#include "ibverbs/ibverbs.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

WEIR_API struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct weir_ibv_pd *pd = calloc(1, sizeof *pd);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, context, WEIR_VERB_ALLOC_PD);
    if (!code && !pd)
        code = WEIR_IBV_NO_MEMORY(&call);
    if (!code) {
        pd->verbs = (struct ibv_pd){context, ++call.context->host->handles};
        weir_ibv_adopt(&call, &pd->object, NULL);
    }
    return weir_ibv_end_making(&call, code, pd);
}

WEIR_API int ibv_dealloc_pd(struct ibv_pd *pd)
{
    struct weir_ibv_pd *own = WEIR_IBV(pd, pd);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, pd->context, WEIR_VERB_DEALLOC_PD);
    if (!code && own->users)
        code =
            WEIR_IBV_REFUSE(&call, EBUSY, "the PD still has %u MRs, QPs, SRQs or AHs", own->users);
    if (!code) {
        weir_ibv_disown(&call, &own->object);
        free(own);
    }
    return weir_ibv_end(&call, code);
}

static struct weir_model_device *device_of(struct ibv_context *context)
{
    return weir_node_device(weir_ibv_context_of(context)->host->node);
}

static void release_mr(struct weir_ibv_object *object)
{
    struct weir_ibv_mr *mr = WEIR_OWNER(object, struct weir_ibv_mr, object);
    weir_model_region_deregister(device_of(mr->verbs.context), mr->verbs.handle, NULL);
    weir_watch_mr_deregistered(mr->verbs.handle);
}

/* Pinning can take long, so it comes before the lock. Its verdict waits for the call to begin. */
static int begin_pinning(struct weir_ibv_call *call, struct ibv_context *context,
                         enum weir_verb verb, void *address, const struct weir_model_region *region)
{
    bool writable = region->access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
    /* On-demand memory need not be mapped, and the model has the right words for refusing it. */
    int unfit = region->access & IBV_ACCESS_ON_DEMAND
                    ? 0
                    : weir_ibv_dma_admit(address, region->length, writable, &call->why);
    int code = weir_ibv_begin(call, context, verb);
    return code ? code : unfit;
}

static void settle(struct weir_ibv_mr *mr, struct ibv_pd *pd, void *address,
                   const struct weir_model_region *region, uint32_t key)
{
    mr->verbs = (struct ibv_mr){pd->context, pd, address, region->length, key, key, key};
    mr->region = *region;
    mr->bytes = address;
    WEIR_IBV(pd, pd)->users++;
    weir_watch_mr_registered(&mr->verbs, region->iova, region->access);
}

WEIR_API struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length,
                                         uint64_t iova, unsigned int access)
{
    struct weir_ibv_mr *mr = calloc(1, sizeof *mr);
    struct weir_model_region region = {.pd = pd->handle,
                                       .access = access & ~IBV_ACCESS_ZERO_BASED,
                                       .iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova,
                                       .length = length,
                                       .cookie = mr};
    struct weir_ibv_call call;
    uint32_t key;
    int code = begin_pinning(&call, pd->context, WEIR_VERB_REG_MR, addr, &region);
    if (!code && !mr)
        code = WEIR_IBV_NO_MEMORY(&call);
    if (!code)
        code = weir_model_region_register(device_of(pd->context), &region, &key, &call.why);
    if (!code) {
        settle(mr, pd, addr, &region, key);
        weir_ibv_adopt(&call, &mr->object, release_mr);
    }
    return weir_ibv_end_making(&call, code, mr);
}

WEIR_API struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                        int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

WEIR_API struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

/* The keys stay, and a refusal leaves the region as it was. */
WEIR_API int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr,
                          size_t length, int access)
{
    struct weir_ibv_mr *own = WEIR_IBV(mr, mr);
    struct weir_model_region region = own->region;
    if (!(flags & IBV_REREG_MR_CHANGE_PD))
        pd = mr->pd;
    if (flags & IBV_REREG_MR_CHANGE_ACCESS)
        region.access = access;
    if (flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
        region.iova = (uintptr_t)addr;
        region.length = length;
    } else {
        addr = own->bytes;
    }
    struct weir_ibv_call call;
    int code = begin_pinning(&call, mr->context, WEIR_VERB_REREG_MR, addr, &region);
    if (!code && (!flags || flags & ~IBV_REREG_MR_FLAGS_SUPPORTED))
        code =
            WEIR_IBV_REFUSE(&call, EINVAL, "flags %#x are no set of IBV_REREG_MR_CHANGE_*", flags);
    if (!code && (!pd || pd->context != mr->context))
        code = WEIR_IBV_REFUSE(&call, EINVAL, "the new PD is not one of the MR's context");
    if (!code) {
        region.pd = pd->handle;
        code = weir_model_region_change(device_of(mr->context), mr->handle, &region, &call.why);
    }
    if (!code) {
        WEIR_IBV(pd, mr->pd)->users--;
        weir_watch_mr_deregistered(mr->handle);
        settle(own, pd, addr, &region, mr->handle);
    }
    return weir_ibv_end(&call, code) ? IBV_REREG_MR_ERR_INPUT : 0;
}

WEIR_API int ibv_dereg_mr(struct ibv_mr *mr)
{
    struct weir_ibv_mr *own = WEIR_IBV(mr, mr);
    struct weir_ibv_call call;
    int code = weir_ibv_begin(&call, mr->context, WEIR_VERB_DEREG_MR);
    if (!code) {
        release_mr(&own->object);
        weir_ibv_disown(&call, &own->object);
        WEIR_IBV(pd, mr->pd)->users--;
        free(own);
    }
    return weir_ibv_end(&call, code);
}
