/* Completion queues, and the two ways in which they stop a careless program.
 *
 * Nothing slows the device when a CQ is full: one completion too many ruins it. And a send slot
 * comes back only when the program polls a completion at or after it, because on hardware that is
 * how the library learns that the device has finished with the slot. */
#include <stdlib.h>

#include "nic/model.h"

static int check_size(uint32_t size, struct weir_error *error)
{
    if (size < 1 || size > WEIR_MODEL_MAX_CQE)
        return WEIR_MODEL_REFUSE(error, EINVAL, "a CQ holds 1 to %d completions, not %u",
                                 WEIR_MODEL_MAX_CQE, size);
    return 0;
}

int weir_model_cq_create(struct weir_model_device *device, uint32_t size, void *cookie,
                         struct weir_model_cq **cq, struct weir_error *error)
{
    if (check_size(size, error))
        return EINVAL;
    struct weir_model_cq *made = malloc(sizeof *made);
    if (!made)
        return WEIR_MODEL_REFUSE(error, ENOMEM, "no memory for a CQ");
    *made = (struct weir_model_cq){.device = device,
                                   .cookie = cookie,
                                   .entries.item_bytes = sizeof(struct weir_model_completion),
                                   .size = size};
    weir_list_append(&device->cqs, &made->link);
    *cq = made;
    return 0;
}

void weir_model_cq_free(struct weir_model_cq *cq)
{
    weir_model_fifo_free(&cq->entries);
    free(cq);
}

int weir_model_cq_destroy(struct weir_model_cq *cq, struct weir_error *error)
{
    if (cq->users)
        return WEIR_MODEL_REFUSE(error, EBUSY, "%u work queues still complete into the CQ",
                                 cq->users);
    weir_list_remove(&cq->device->cqs, &cq->link);
    weir_model_cq_free(cq);
    return 0;
}

int weir_model_cq_resize(struct weir_model_cq *cq, uint32_t size, struct weir_error *error)
{
    if (check_size(size, error))
        return EINVAL;
    if (cq->overrun)
        return WEIR_MODEL_REFUSE(error, EINVAL, "the CQ has overrun, and can only be destroyed");
    if (size < cq->entries.count)
        return WEIR_MODEL_REFUSE(error, EINVAL,
                                 "the CQ holds %u completions, so it cannot shrink to %u",
                                 cq->entries.count, size);
    cq->size = size;
    return 0;
}

int weir_model_cq_poll(struct weir_model_cq *cq, int count, struct ibv_wc *wc)
{
    if (cq->overrun)
        return -EOVERFLOW;
    int taken = 0;
    for (; taken < count && cq->entries.count; taken++) {
        const struct weir_model_completion *entry = weir_model_fifo_at(&cq->entries, 0);
        wc[taken] = entry->wc;
        entry->qp->requester.slots_held -= entry->slots;
        weir_model_fifo_pop(&cq->entries);
    }
    return taken;
}

uint32_t weir_model_cq_count(const struct weir_model_cq *cq)
{
    return cq->entries.count;
}

void weir_model_cq_arm(struct weir_model_cq *cq, bool solicited_only)
{
    if (cq->arming != WEIR_MODEL_ARMED)
        cq->arming = solicited_only ? WEIR_MODEL_ARMED_SOLICITED : WEIR_MODEL_ARMED;
}

static struct weir_model_completion *claim(struct weir_model_cq *cq)
{
    if (cq->overrun)
        return NULL;
    void *entry = cq->entries.count < cq->size ? weir_model_fifo_push(&cq->entries) : NULL;
    if (!entry) {
        struct weir_error why;
        weir_error_set(&why, WEIR_ERR_CQ_OVERRUN,
                       "a CQ of size %u had no room for a completion, with %u unpolled", cq->size,
                       cq->entries.count);
        cq->overrun = true;
        weir_model_raise(cq->device, IBV_EVENT_CQ_ERR, cq->cookie, why.message);
    }
    return entry;
}

static void announce(struct weir_model_cq *cq, const struct weir_model_completion *entry,
                     const char *why)
{
    const struct weir_model_config *config = &cq->device->config;
    if (config->hooks->completed)
        config->hooks->completed(config->host, cq->cookie, &entry->wc, why);
    bool urgent = entry->solicited || entry->wc.status != IBV_WC_SUCCESS;
    if (cq->arming == WEIR_MODEL_ARMED || (cq->arming == WEIR_MODEL_ARMED_SOLICITED && urgent)) {
        cq->arming = WEIR_MODEL_UNARMED;
        if (config->hooks->notify)
            config->hooks->notify(config->host, cq->cookie);
    }
}

void weir_model_complete(struct weir_model_cq *cq, const struct weir_model_completion *completion,
                         const char *why)
{
    weir_model_settle(cq->device);
    struct weir_model_completion *entry = claim(cq);
    if (!entry) {
        /* The caller is in the middle of the QP's queues, so the QP fails when it has finished. */
        completion->qp->completion_lost = true;
        return;
    }
    *entry = *completion;
    entry->wc.qp_num = completion->qp->number;
    announce(cq, entry, why);
}

void weir_model_cq_purge(struct weir_model_cq *cq, const struct weir_model_qp *qp)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < cq->entries.count; i++) {
        const struct weir_model_completion *entry = weir_model_fifo_at(&cq->entries, i);
        if (entry->qp != qp)
            *(struct weir_model_completion *)weir_model_fifo_at(&cq->entries, kept++) = *entry;
    }
    cq->entries.count = kept;
}
