/* Reporting: event queues and counters. */
#ifndef WEIR_MATCH_QUEUE_H
#define WEIR_MATCH_QUEUE_H

#include "match/matcher.h"

/* Beside the public flags: only the blocking call that started the operation may take its event. */
enum {
    WEIR_MATCH_PRIVATE = 1 << 14
};

/* What an event keeps in use until it is polled. */
enum weir_event_holds {
    WEIR_HOLDS_NOTHING,
    WEIR_HOLDS_SLOT,   /* A slot of its queue: a peer caused it. */
    WEIR_HOLDS_TICKET, /* One of max_operations: it ends a put or get of ours. */
};

enum weir_status weir_queues_start(struct weir_context *context);

/* Quiet entries need no slot. A slot is taken when a message is accepted, however much later its
 * event comes. */
bool weir_queue_has_slot(struct weir_context *context, const struct weir_reporting *reporting);
void weir_queue_take_slot(struct weir_context *context, const struct weir_reporting *reporting);

/* Records the event, counts it if it completes something, and queues it unless it is quiet. Its
 * queue, operation and user are filled in here. */
void weir_report(struct weir_context *context, const struct weir_reporting *reporting,
                 struct weir_event *event, enum weir_event_holds holds);

/* As weir_queue_poll() on one queue, inside a call; an `operation` other than 0 takes its private
 * event. */
bool weir_queue_take(struct weir_context *context, unsigned queue, uint64_t operation,
                     struct weir_event *event);
/* Into a caller's struct, which may be of another version. */
void weir_event_copy(struct weir_event *theirs, const struct weir_event *ours);

#endif
