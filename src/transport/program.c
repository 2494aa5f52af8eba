/* What the program may ask of its context, and tell it, without any message moving. */
#include <string.h>

#include "transport/context.h"

int weir_context_rank(const struct weir_context *context)
{
    return (int)context->rank;
}

int weir_context_ranks(const struct weir_context *context)
{
    return (int)context->ranks;
}

uint64_t weir_context_time_ns(struct weir_context *context)
{
    weir_call_begin(context);
    uint64_t now = context->now;
    weir_call_end(context, WEIR_OK);
    return now;
}

const char *weir_context_error(const struct weir_context *context)
{
    return context->error.message;
}

size_t weir_lane_limit(const struct weir_context *context, enum weir_lane lane)
{
    return lane == WEIR_LANE_HIGH ? context->settings.eager_limit
                                  : context->settings.fragment_bytes;
}

void weir_context_on_failure(struct weir_context *context, weir_failure_handler *handler,
                             void *user)
{
    weir_call_begin(context);
    weir_call_record(
        context, WEIR_NO_PEER,
        &(struct weir_call_record){WEIR_CALL_ON_FAILURE, WEIR_NO_LANE, .flags = handler != NULL},
        NULL);
    context->on_failure = handler;
    context->failure_user = user;
    weir_call_end(context, WEIR_OK);
}

void weir_activity_record(struct weir_context *context, enum weir_activity activity,
                          uint64_t operation, const char *label)
{
    struct weir_record record = weir_record_of(WEIR_KIND_PROGRAM, WEIR_NO_PEER);
    record.program.activity = context->activity = activity;
    record.program.id = operation;
    if (label)
        memcpy(record.program.label, label, strnlen(label, sizeof record.program.label - 1));
    weir_record_kept(context->recorder, &record, &context->activity_keep);
}

void weir_context_announce(struct weir_context *context, enum weir_activity activity,
                           uint64_t operation, const char *label)
{
    weir_call_begin(context);
    weir_activity_record(context, activity, operation, label);
    weir_call_end(context, WEIR_OK);
}

void weir_context_report(struct weir_context *context, int peer, enum weir_status status,
                         const char *text)
{
    weir_call_begin(context);
    weir_failure_record(context, peer >= 0 && (uint32_t)peer < context->ranks ? peer : WEIR_NO_PEER,
                        &(struct weir_failure_record){status, WEIR_NO_LANE, .program = true},
                        text ? text : weir_status_message(status));
    weir_call_end(context, WEIR_OK);
}
