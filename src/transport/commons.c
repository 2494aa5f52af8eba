/* Nothing throttles a device that is filling a CQ, and one that overflows is lost for good. So a CQ
 * is kept as deep as everything that feeds it: even an unsignalled send completes if it fails.
 *
 * A shared receive queue trades the certainty of credits for memory that does not grow with peers.
 * It can run dry; a sender then gets an RNR NAK, and its device retries until we have refilled. */
#include "transport/commons.h"

#include <inttypes.h>

#include "transport/device.h"
#include "transport/endpoint.h"

enum {
    SHALLOWEST_CQ = 64
};

static uint64_t completions_per_qp(const struct weir_settings *settings)
{
    return settings->send_slots + (settings->srq ? 0 : weir_receives_per_lane(settings));
}

static uint64_t depth_wanted(const struct weir_context *context, uint64_t need)
{
    const struct weir_settings *settings = &context->settings;
    if (weir_flawed(settings, WEIR_FLAW_CQ_TOO_SMALL))
        return completions_per_qp(settings);
    if (settings->cq_size && (settings->cq_size >= need || settings->unsafe))
        return settings->cq_size;
    return WEIR_MAX(2 * need, SHALLOWEST_CQ); /* Room to spare, so that growing is rare. */
}

static void warn_of_shortfall(struct weir_context *context, struct weir_commons *commons)
{
    const struct weir_settings *settings = &context->settings;
    uint32_t max_cq = context->world.nic->caps.max_cq;
    bool device_short = commons->cq_need > max_cq;
    if (commons->warned_of_cq ||
        !(device_short || (settings->cq_size && settings->cq_size < commons->cq_need)))
        return;
    commons->warned_of_cq = true;
    uint64_t for_all = (context->ranks - 1) * completions_per_qp(settings) +
                       (settings->srq ? settings->srq_buffers : 0);
    if (device_short)
        weir_warn(context->recorder,
                  "the device's CQs hold %u, but talking to every rank needs %" PRIu64
                  "; they may overflow. Lower credits and send_slots, or set srq=on",
                  max_cq, for_all);
    else
        weir_warn(context->recorder,
                  "cq_size=%" PRIu64 " is too low: talking to every rank needs %" PRIu64 ". %s",
                  settings->cq_size, for_all,
                  settings->unsafe ? "It may overflow" : "It is raised as needed");
}

static enum weir_status fit_cq(struct weir_context *context, enum weir_lane lane)
{
    struct weir_commons *commons = &context->commons[lane];
    if (commons->cq_depth && commons->cq_depth >= commons->cq_need)
        return WEIR_OK;
    warn_of_shortfall(context, commons);
    uint64_t depth =
        WEIR_MIN(depth_wanted(context, commons->cq_need), context->world.nic->caps.max_cq);
    if (depth <= commons->cq_depth)
        return WEIR_OK;
    enum weir_status status = weir_device_size(context, WEIR_NIC_CQ_SIZE, lane, depth);
    if (status == WEIR_OK)
        commons->cq_depth = depth;
    return status;
}

enum weir_status weir_commons_join(struct weir_context *context, enum weir_lane lane)
{
    context->commons[lane].cq_need += completions_per_qp(&context->settings);
    enum weir_status status = fit_cq(context, lane);
    if (status != WEIR_OK)
        weir_commons_leave(context, lane);
    return status;
}

void weir_commons_leave(struct weir_context *context, enum weir_lane lane)
{
    context->commons[lane].cq_need -= completions_per_qp(&context->settings);
}

static enum weir_status post_idle(struct weir_context *context, enum weir_lane lane,
                                  int64_t *posted)
{
    struct weir_commons *commons = &context->commons[lane];
    WEIR_LIST_EACH (arrival, &commons->idle, struct weir_arrival, task.link) {
        uint32_t index = weir_arrival_index(arrival);
        enum weir_status status =
            weir_device_post_receive(context, WEIR_NO_QP, lane, WEIR_WORK_RECEIVE | index,
                                     weir_buffers_span(commons->buffers, index));
        if (status != WEIR_OK)
            return status;
        weir_list_remove(&commons->idle, &arrival->task.link);
        ++*posted;
    }
    return WEIR_OK;
}

void weir_commons_refill(struct weir_context *context, enum weir_lane lane)
{
    struct weir_commons *commons = &context->commons[lane];
    if (!commons->idle.count || context->broken ||
        weir_flawed(&context->settings, WEIR_FLAW_SRQ_NOT_REFILLED) ||
        commons->posted.value >= (int64_t)context->settings.srq_low)
        return;
    int64_t posted = 0;
    enum weir_status status = post_idle(context, lane, &posted);
    weir_account_move(&commons->posted, posted, WEIR_WHY_RELEASE);
    if (status != WEIR_OK)
        weir_endpoints_fail(context, status, "the shared receive queue could not be refilled");
}

/* The device knows of arrivals before we have polled them, and its event wakes a sleeper. It is
 * raised once, and must be asked for again. */
void weir_commons_ran_low(struct weir_context *context, enum weir_lane lane)
{
    weir_commons_refill(context, lane);
    if (context->settings.srq && context->settings.srq_low)
        weir_device_size(context, WEIR_NIC_SRQ_ARM, lane, context->settings.srq_low);
}

static enum weir_status open_shared_queue(struct weir_context *context, enum weir_lane lane)
{
    struct weir_commons *commons = &context->commons[lane];
    enum weir_status status =
        weir_device_size(context, WEIR_NIC_SRQ_OPEN, lane, context->settings.srq_buffers);
    if (status != WEIR_OK)
        return status;
    commons->buffers = weir_buffers_take(context, (enum weir_buffer_kind)lane);
    if (!commons->buffers)
        return context->error.status;
    for (uint32_t i = 0; i < commons->buffers->count; i++)
        weir_list_append(&commons->idle, &commons->buffers->arrivals[i].task.link);

    int64_t posted = 0;
    status = post_idle(context, lane, &posted);
    weir_account_issue(&commons->posted, posted);
    weir_account_issue(&commons->budget.account, (int64_t)context->settings.srq_budget);
    if (status == WEIR_OK)
        weir_commons_ran_low(context, lane);
    return status;
}

enum weir_status weir_commons_open(struct weir_context *context)
{
    enum weir_status status = WEIR_OK;
    for (enum weir_lane lane = 0; lane < (int)WEIR_LANES && status == WEIR_OK; lane++) {
        struct weir_commons *commons = &context->commons[lane];
        commons->owner = context->owner;
        commons->owner.lane = lane;
        commons->posted = weir_account_of(&commons->owner, WEIR_LEDGER_RECEIVE_BUFFERS);
        commons->budget.account = weir_account_of(&commons->owner, WEIR_LEDGER_SHARED_BUDGET);
        commons->cq_need = context->settings.srq ? context->settings.srq_buffers : 0;
        status = fit_cq(context, lane);
        if (status == WEIR_OK && context->settings.srq)
            status = open_shared_queue(context, lane);
    }
    return status;
}

void weir_commons_close(struct weir_context *context)
{
    for (int lane = 0; lane < WEIR_LANES; lane++)
        if (context->commons[lane].buffers)
            weir_buffers_free(context, context->commons[lane].buffers);
}
