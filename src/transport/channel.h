/* A channel is one lane of one connection: a QP, the accounts that pace it, and the queue of
 * operations that wait for them.
 *
 *     credit.c    the rules: who may send, and when credits go home
 *     pending.c   the queue, and waking it
 *     post.c      putting one thing on the QP, and retiring it
 *     receive.c   taking messages off it, in order */
#ifndef WEIR_TRANSPORT_CHANNEL_H
#define WEIR_TRANSPORT_CHANNEL_H

#include "transport/context.h"

/* One thing for a channel to do: a message, or a one-sided operation. Its owner fills in the first
 * part, and hears of the end when `task` runs. */
struct weir_send {
    struct weir_task task; /* `run` may be NULL. The link also waits in the channel's queue. */
    uint64_t id;           /* The program's operation, or 0. */
    enum weir_path path;   /* WEIR_PATH_SEND for a message, which may yet go by the ring. */
    uint8_t type, tag, head_length;
    bool until_delivered; /* A message otherwise ends once it is posted. */
    bool urgent;          /* Go to the front of the queue. */
    void *data;
    size_t length;
    const void *prefix; /* A message's first `prefix_length` bytes, of `length`; `data` follows. */
    size_t prefix_length;
    union {
        uint8_t head[WEIR_LONGEST_HEAD];
        struct {
            struct weir_remote remote;
            uint64_t operand, compare;
        };
    };

    enum weir_status status;
    size_t posted; /* A one-sided operation may go in several pieces. */
    uint32_t region;
    bool copying; /* `data` could not be pinned, so it goes through fragments. */
};

/* What one post takes, besides a send slot. */
struct weir_fare {
    enum weir_path path;
    uint8_t ledger; /* A currency's balance, the shared budget, read depth or WEIR_NO_LEDGER. */
};

/* A send slot in use: what to give back and whom to tell when its post is retired. */
struct weir_slot {
    struct weir_fare fare;
    struct weir_fragment *fragment;
    struct weir_send *ends;
    void *copy_to; /* Where a read through the fragment was meant to land. */
    uint32_t copy_length;
};

/* A channel's place among the waiters for a contended resource. */
struct weir_queuing {
    struct weir_link link;
    struct weir_contended *resource;
    struct weir_channel *channel;
};

/* Why something cannot be posted now. */
struct weir_obstacle {
    enum weir_lack lacks;
    uint8_t ledger;
    struct weir_contended *resource; /* If other channels can remove the obstacle. */
};

struct weir_channel {
    struct weir_context *context;
    struct weir_endpoint *endpoint;
    struct weir_owner owner;
    enum weir_lane lane;
    uint32_t qp;
    bool prepared, ready;
    uint64_t opened_in; /* The context's round. */
    struct weir_qp_address address;

    /* As a sender. */
    struct weir_account balance[WEIR_CURRENCIES], send_slots, share, read_depth;
    struct weir_slot *slots;
    uint64_t posts, retired, last_signalled;
    uint32_t next_number;
    struct weir_list queue; /* Of weir_send. */
    struct weir_parking parking;
    struct weir_link stirred;
    struct weir_queuing queuing, credit_queuing;
    struct weir_timer retry;
    unsigned failed_tries;
    enum weir_status last_refusal;

    /* As a receiver. */
    struct weir_account held[WEIR_CURRENCIES], owed[WEIR_CURRENCIES], receives;
    struct weir_buffers *buffers;
    uint32_t expected_number;
    struct weir_list sent_early, written_early; /* Of weir_arrival: ahead of the other path. */
    struct weir_withhold_record excuse;
    struct weir_keep excuse_keep;

    /* The wire's own account of both directions, which the ledgers must agree with. */
    struct weir_tally outbound, inbound;
    struct weir_keep outbound_keep, inbound_keep;
    bool unbalanced;

    struct weir_send fin;
    bool fin_posted, fin_arrived;
};

/* Whether this round's inputs are about the channel's present QP. One made since they were gathered
 * has its predecessor's number and, if the peer has restarted, may even have its epoch. */
static inline bool weir_channel_is_current(const struct weir_channel *channel)
{
    return channel && channel->prepared && channel->opened_in != channel->context->round;
}

/* channel.c */
void weir_channel_init(struct weir_channel *channel, struct weir_endpoint *endpoint,
                       enum weir_lane lane);
/* Makes the QP and posts its receives. One that fails half-way can still be closed. */
enum weir_status weir_channel_open(struct weir_channel *channel);
/* Destroys the QP. What was posted ends with `status`; what is queued stays. */
void weir_channel_close(struct weir_channel *channel, enum weir_status status);

/* pending.c */
/* Always accepted. Connects if need be; on a failed endpoint, the send ends with that failure. */
void weir_channel_submit(struct weir_channel *channel, struct weir_send *send);
/* Whether a message submitted now would have nothing ahead of it, and the means to pay. */
bool weir_channel_clear_for(struct weir_channel *channel, struct weir_send *send);
/* Takes back a send that is still queued. */
void weir_channel_recall(struct weir_channel *channel, struct weir_send *send);
/* Asks for another look at the channel before this progress call ends. */
void weir_channel_stir(struct weir_channel *channel);
void weir_channels_pump(struct weir_context *context);
/* Ends everything queued, with `status`. */
void weir_channel_flush(struct weir_channel *channel, enum weir_status status);
void weir_channel_stop_waiting(struct weir_channel *channel);
/* The device or the pool would not give what was needed. Tries again later, but not for ever. */
void weir_channel_retry_later(struct weir_channel *channel, enum weir_status refusal);

/* post.c */
/* How the next piece of a send would go. */
struct weir_post {
    struct weir_fare fare;
    uint32_t length;                 /* On the wire. */
    struct weir_fragment_pool *pool; /* NULL if it needs no fragment. */
};
/* Gives false, and the obstacle, if that piece cannot be posted now. */
bool weir_post_plan(struct weir_channel *channel, struct weir_send *send, struct weir_post *post,
                    struct weir_obstacle *obstacle);
/* Gives false if the device would not take it; nothing is then lost, and a retry is arranged. */
bool weir_post_make(struct weir_channel *channel, struct weir_send *send,
                    const struct weir_post *post);
void weir_post_completed(struct weir_channel *channel, const struct weir_completion *completion);
/* Frees the send slots of all posts up to this index. */
void weir_posts_retire(struct weir_channel *channel, uint64_t index, enum weir_status status);
void weir_send_finish(struct weir_context *context, struct weir_send *send,
                      enum weir_status status);

/* receive.c */
enum weir_status weir_receive_post(struct weir_channel *channel, uint32_t index);
/* `channel` is NULL for a shared buffer whose QP has gone. Gives whether there was a message for an
 * open channel, which has then been recorded. */
bool weir_receive_completed(struct weir_context *context, enum weir_lane lane,
                            struct weir_channel *channel, const struct weir_completion *completion);
void weir_receive_written(struct weir_channel *channel, struct weir_arrival *slot, uint32_t length);
/* The ring has been read to its end, and was polled after the CQ. */
void weir_receive_ring_emptied(struct weir_channel *channel);
/* Gives back the shared buffers of messages that will now never be handled. */
void weir_receive_abandon(struct weir_channel *channel);

#endif
