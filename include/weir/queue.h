/* Event queues and counters: how matched operations report back. The events are those of Portals 4.
 */
#ifndef WEIR_QUEUE_H
#define WEIR_QUEUE_H

#include <weir/context.h>

#ifdef __cplusplus
extern "C" {
#endif

enum weir_event_type {
    WEIR_EVENT_SEND,         /* Initiator: a put's buffer may be reused. */
    WEIR_EVENT_ACK,          /* Initiator: the target has the put's data. */
    WEIR_EVENT_PUT,          /* Target: a put has landed in the entry. */
    WEIR_EVENT_PUT_OVERFLOW, /* Target: a put that came before the entry has now landed in it. */
    WEIR_EVENT_GET,          /* Target: a get has finished reading the entry. */
    WEIR_EVENT_REPLY,        /* Initiator: a get's data has landed. */
    WEIR_EVENT_LINK,         /* The entry has joined its list. */
    WEIR_EVENT_AUTO_UNLINK,  /* The entry was used up and has left its list. */
    WEIR_EVENT_AUTO_FREE,    /* An unlinked overflow entry holds no more messages. */
    WEIR_EVENT_PT_DISABLED, /* A sender is being refused for want of room. Recovery is automatic. */
};

struct weir_event {
    size_t size; /* Set by the caller. */
    enum weir_event_type type;
    enum weir_status status;
    int peer;
    unsigned queue;
    uint64_t operation; /* The id of the put, get or entry. */
    void *user;
    void *start;      /* Where the data is. */
    size_t length;    /* The bytes moved. Less than `requested` means truncation. */
    size_t requested; /* The bytes that the initiator asked to move. */
    uint64_t match_bits;
    uint64_t header_data;
};

/* Every context has this queue, with event_slots slots. */
enum {
    WEIR_DEFAULT_QUEUE = 0
};

/* `slots` bounds the messages from peers whose events are not yet polled; beyond it, senders are
 * refused until there is room. The events of your own calls always fit. */
WEIR_API enum weir_status weir_queue_open(struct weir_context *context, size_t slots,
                                          unsigned *queue);
/* Takes the oldest event of the first of these queues that has one, or gives WEIR_AGAIN. NULL means
 * the default queue. Polling makes no progress; waiting does. */
WEIR_API enum weir_status weir_queue_poll(struct weir_context *context, const unsigned *queues,
                                          size_t count, struct weir_event *event);
WEIR_API enum weir_status weir_queue_wait(struct weir_context *context, const unsigned *queues,
                                          size_t count, uint64_t timeout_ns,
                                          struct weir_event *event);

/* A counter adds up completions, or their bytes, without anyone polling events. Ids start at 1. */
WEIR_API enum weir_status weir_counter_open(struct weir_context *context, unsigned *counter);
WEIR_API enum weir_status weir_counter_read(struct weir_context *context, unsigned counter,
                                            uint64_t *successes, uint64_t *failures);
/* Waits until successes reach `threshold`. Any counted failure ends the wait with its status. */
WEIR_API enum weir_status weir_counter_wait(struct weir_context *context, unsigned counter,
                                            uint64_t threshold, uint64_t timeout_ns);

#ifdef __cplusplus
}
#endif
#endif
