/* The calls and completions of a verbs program. */
#include "base/units.h"
#include "view/telling.h"

void weir_tell_process(struct weir_telling *telling, const struct weir_record *record)
{
    unsigned news = record->process.news;
    weir_tell_begin(telling, WEIR_MARK_STATE, "{news}");
    weir_tell(telling, news == WEIR_PROCESS_OPEN    ? "Rank {rank} opens the device {name}"
                       : news == WEIR_PROCESS_CLOSE ? "Rank {rank} closes a device"
                       : news == WEIR_PROCESS_EXIT
                           ? "Rank {rank} exits with status {status}"
                           : "Rank {rank} uses {name}, whose traffic is not recorded");
    weir_tell_lesson(telling, "");
}

void weir_tell_queue(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_queue_record *queue = &record->queue;
    weir_tell_begin(telling, WEIR_MARK_PLAIN, "");
    weir_tell(telling, "Rank {rank} has {change} %s",
              weir_words_meaning(&weir_queue_type_words, queue->type));
    if (queue->change == WEIR_QUEUE_CREATED)
        weir_tell(telling, ", with room for %s",
                  queue->type == WEIR_QUEUE_CQ    ? "{size} completions"
                  : queue->type == WEIR_QUEUE_SRQ ? "{receive_size} receives"
                                                  : "{size} sends and {receive_size} receives");
    weir_tell_lesson(telling, "");
}

void weir_tell_post_send(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_post_send_record *post = &record->post_send;
    weir_tell_begin(telling, WEIR_MARK_MESSAGE, "#{index} {opcode}");
    weir_tell(telling, "Rank {rank} posts request #{index}%s, of %s: %s",
              record->peer == WEIR_NO_PEER ? "" : " to rank {peer}",
              weir_size_text(post->length).text,
              weir_words_meaning(&weir_work_words, post->opcode));
    weir_tell_lesson(telling, post->signalled ? "it takes a send slot, which is freed when the "
                                                "program polls its completion"
                                              : "it is unsignalled, so its send slot is freed only "
                                                "with a later request's completion");
}

void weir_tell_post_receive(struct weir_telling *telling, const struct weir_record *record)
{
    weir_tell_begin(telling, WEIR_MARK_BOOKKEEPING, "");
    weir_tell(telling, "Rank {rank} posts receive #{index}, with room for %s",
              weir_size_text(record->post_receive.length).text);
    weir_tell_lesson(telling, "each SEND that arrives takes the oldest posted receive");
}

void weir_tell_wc(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_wc_record *wc = &record->wc;
    bool polled = record->kind == WEIR_KIND_WC, good = wc->status == WEIR_WC_OK;
    bool flushed = wc->status == WEIR_WC_WR_FLUSH_ERR;
    weir_tell_begin(telling,
                    !good && !flushed    ? WEIR_MARK_TROUBLE
                    : !polled || flushed ? WEIR_MARK_BOOKKEEPING
                    : wc->receive        ? WEIR_MARK_MESSAGE
                                         : WEIR_MARK_PLAIN,
                    good ? "" : "{status}");
    weir_tell(telling, "Rank {rank}%s the completion of %s #{index}",
              polled ? " polls" : "'s device makes", wc->receive ? "receive" : "request");
    if (!good)
        weir_tell(telling, ", which failed with {status}%s", record->extra ? ": {text}" : "");
    else if (wc->receive)
        weir_tell(telling, ": %s%s", weir_size_text(wc->length).text,
                  record->peer == WEIR_NO_PEER ? "" : " from rank {peer}");
    weir_tell_lesson(telling, !good         ? weir_words_meaning(&weir_wc_status_words, wc->status)
                              : wc->receive ? "that receive is used up, and must be posted again"
                                            : "it stands for every earlier request too");
}

void weir_tell_refusal(struct weir_telling *telling, const struct weir_record *record)
{
    weir_tell_begin(telling, WEIR_MARK_TROUBLE, "{verb} fails");
    weir_tell(telling, "Rank {rank}'s {verb} fails: %s",
              record->extra ? "{text}" : g_strerror(record->refusal.error));
    weir_tell_lesson(telling, "");
}

void weir_tell_async_event(struct weir_telling *telling, const struct weir_record *record)
{
    unsigned event = record->async.event;
    bool calm = event == WEIR_ASYNC_COMM_EST || event == WEIR_ASYNC_SQ_DRAINED ||
                event == WEIR_ASYNC_PORT_ACTIVE || event == WEIR_ASYNC_SRQ_LIMIT_REACHED;
    weir_tell_begin(telling, calm ? WEIR_MARK_PLAIN : WEIR_MARK_TROUBLE, "{event}");
    weir_tell(telling, "Rank {rank}%s the event {event}%s",
              record->async.taken ? " takes" : "'s device raises", record->extra ? ": {text}" : "");
    weir_tell_lesson(telling, weir_words_meaning(&weir_async_event_words, event));
}

void weir_tell_cm(struct weir_telling *telling, const struct weir_record *record)
{
    const struct weir_cm_record *cm = &record->cm;
    const char *meaning = weir_words_meaning(&weir_cm_step_words, cm->step);
    weir_tell_begin(telling, cm->status ? WEIR_MARK_TROUBLE : WEIR_MARK_STATE, "{step}");
    weir_tell(telling,
              cm->step >= WEIR_CM_LISTEN ? "Rank {rank} calls %s%s"
                                         : "Rank {rank} takes the event {step}: %s%s",
              meaning, record->extra ? " ({text})" : "");
    weir_tell_lesson(telling, "the connection manager swaps QP addresses for the program");
}

void weir_tell_notify(struct weir_telling *telling, const struct weir_record *record)
{
    bool idle = record->notify.step == WEIR_NOTIFY_EMPTY;
    weir_tell_begin(telling, idle ? WEIR_MARK_PLAIN : WEIR_MARK_BOOKKEEPING, "");
    weir_tell(telling,
              idle ? "Rank {rank} polls CQ {id} in vain" : "Rank {rank}'s CQ {id} is {step}");
    weir_tell_lesson(telling, weir_words_meaning(&weir_notify_step_words, record->notify.step));
}
