#include "transport/agenda.h"

#include "base/units.h"
#include "transport/context.h"

bool weir_task_queued(const struct weir_context *context, const struct weir_task *task)
{
    return weir_list_holds(&context->tasks, &task->link);
}

void weir_task_queue(struct weir_context *context, struct weir_task *task)
{
    weir_list_exclude(&context->tasks, &task->link);
    weir_list_append(&context->tasks, &task->link);
}

void weir_tasks_run(struct weir_context *context)
{
    struct weir_task *task;
    while ((task = WEIR_LIST_POP(&context->tasks, struct weir_task, link)))
        task->run(context, task);
}

static struct weir_timer *timer_at(struct weir_link *link)
{
    return WEIR_ITEM(link, struct weir_timer, link);
}

bool weir_timer_running(const struct weir_context *context, const struct weir_timer *timer)
{
    return weir_list_holds(&context->timers, &timer->link);
}

void weir_timer_stop(struct weir_context *context, struct weir_timer *timer)
{
    weir_list_exclude(&context->timers, &timer->link);
}

void weir_timer_set(struct weir_context *context, struct weir_timer *timer, uint64_t deadline)
{
    weir_timer_stop(context, timer);
    timer->deadline = deadline;
    struct weir_link *place = context->timers.last; /* New deadlines are usually the latest. */
    while (place && timer_at(place)->deadline > deadline)
        place = place->previous;
    weir_list_insert(&context->timers, place, &timer->link);
}

uint64_t weir_timers_next(const struct weir_context *context)
{
    return context->timers.first ? timer_at(context->timers.first)->deadline : WEIR_NEVER;
}

void weir_timers_fire(struct weir_context *context)
{
    while (context->timers.first && weir_timers_next(context) <= context->now) {
        struct weir_timer *timer = timer_at(weir_list_pop(&context->timers));
        struct weir_record record = weir_record_of(WEIR_KIND_TIMER, timer->peer);
        record.timer.timer = timer->kind;
        record.timer.id = timer->id;
        weir_record(context->recorder, &record);
        timer->fire(context, timer);
    }
}
