/* All that an actor's next turns depend on. Left out: operation ids and what it last announced,
 * which only go into records, and idle tasks, whose buffers are wiped before reuse. */
#include "scenario/actor.h"

static void add_task(const struct weir_task *task, struct weir_fingerprint *print)
{
    print->name(print, task);
    print->name(print, &task->posted);
    print->name(print, task->buffer);
    WEIR_FINGERPRINT(print, task->step->place.line, task->step->kind, task->peer, task->expected,
                     task->landed, task->posted_at, task->tag, task->stamp);
    weir_fingerprint_bytes(print, task->buffer, task->length);
}

void weir_actor_fingerprint(const struct weir_actor *actor, uint64_t now,
                            struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, actor->block, actor->index, actor->depth, actor->steps_run, actor->part,
                     actor->started, weir_time_left(actor->until, now), actor->landed,
                     actor->unanswered, actor->busy.count);
    for (const struct weir_loop *loop = actor->loops; loop < actor->loops + actor->depth; loop++)
        WEIR_FINGERPRINT(print, loop->start, loop->left, loop->steps_before);
    WEIR_LIST_EACH (task, &actor->busy, struct weir_task, link)
        add_task(task, print);
    print->name(print, actor->awaited);
    weir_fingerprint_list(print, &actor->posted);
    for (int rank = 0; rank < actor->ranks; rank++) {
        static const struct weir_partner stranger;
        const struct weir_partner *page = actor->partners[rank / WEIR_PARTNER_PAGE];
        const struct weir_partner *partner = page ? &page[rank % WEIR_PARTNER_PAGE] : &stranger;
        WEIR_FINGERPRINT(print, partner->failed, partner->lost, partner->sent, partner->floor,
                         partner->floor_posted_at);
        weir_window_fingerprint(partner->mine, print);
        weir_window_fingerprint(partner->theirs, print);
    }
    weir_messages_fingerprint(actor, print);
}
