/* The matching layer: puts and gets of any size, matched against lists of entries.
 *
 *     request.c    a put or get, at the rank that makes it
 *     outbox.c     keeping it until the target accepts it, and resending it if refused
 *     inbox.c      accepting it in order, or refusing it for want of room
 *     delivery.c   what the target does with it
 *     entry.c      the lists, and the rules of matching
 *     transfer.c   moving data that is too long for one message
 *     queue.c      events and counters
 *
 * All of it runs in API calls and in tasks, so it sees a peer's messages, the ends of its own sends
 * and a failure in the order in which they happened. */
#ifndef WEIR_MATCH_MATCHER_H
#define WEIR_MATCH_MATCHER_H

#include <weir/match.h>

#include "base/store.h"
#include "match/envelope.h"
#include "transport/endpoint.h"

struct weir_matcher {
    struct weir_list priority, overflow; /* Of weir_entry. */
    struct weir_list unexpected;         /* Of weir_unexpected, oldest first. */
    struct weir_list refused;            /* Of weir_match_peer. */
    struct weir_account overflow_bytes;
    uint64_t unexpected_so_far;
    bool disabled_event_queued;

    /* Queues and counters are never given back, so their ids are indices. */
    struct weir_pool queues, counters, events;
    struct weir_pool peers, entries, exchanges, unexpected_pool;
    struct weir_store copies;
};

struct weir_outbox {
    struct weir_state state;
    struct weir_list backlog, unaccepted; /* Of weir_exchange: before the lane, and after it. */
    struct weir_account window;
    uint32_t next_number, accepted, asked;
    uint32_t in_lane; /* Handed to the lane, and not yet posted. */
    struct weir_parking parking;
};

struct weir_inbox {
    struct weir_state state;
    uint32_t expected;
    struct weir_envelope refused;
    struct weir_link link; /* In the matcher's list of refused peers. */
    struct weir_parking parking;
    struct weir_send word; /* One ACCEPT, REFUSE or RESUME at a time. */
    bool speaking, owes_accept, owes_refuse, owes_resume;
};

struct weir_match_peer {
    struct weir_context *context;
    struct weir_endpoint *endpoint;
    struct weir_outbox outbox;
    struct weir_inbox inbox;
    struct weir_list exchanges;
    size_t open_exchanges; /* Those that have not had their last event. */
};

/* Where an entry's, a put's or a get's results go. */
struct weir_reporting {
    uint64_t id;
    void *user;
    unsigned flags, queue, counter;
};

struct weir_entry {
    struct weir_link link;
    struct weir_reporting reporting;
    int peer;
    uint8_t *buffer;
    size_t length, used, min_free;
    uint64_t match_bits, ignore_bits;
    bool linked;
    unsigned users; /* Transfers under way and, in an overflow block, messages kept. */
    struct weir_parking parking;
};

/* A put that came before its entry. */
struct weir_unexpected {
    struct weir_link link;
    struct weir_match_peer *peer;
    struct weir_envelope envelope;
    void *data; /* An eager put's: in `block`, or else a copy. */
    struct weir_entry *block;
    struct weir_exchange *exchange; /* A rendezvous's. */
    struct weir_parking parking;
};

/* What an exchange does or waits for next. */
enum weir_stage {
    WEIR_STAGE_IDLE,      /* Nothing that an answer could be about. */
    WEIR_STAGE_ASKED,     /* A get is out. */
    WEIR_STAGE_OFFERED,   /* The peer has our data, or knows where it is; DONE will come. */
    WEIR_STAGE_STREAMING, /* We are sending fragments. */
    WEIR_STAGE_REPLYING,  /* We are sending a short get's data. */
    WEIR_STAGE_READING,   /* We are reading the peer's data. */
    WEIR_STAGE_PULLING,   /* We are receiving it as fragments. */
};

/* One put or get at either end, for as long as it needs more than one message. */
struct weir_exchange {
    struct weir_link link; /* In the peer's list. */
    struct weir_match_peer *peer;
    struct weir_envelope envelope; /* Of the put or get itself. */
    enum weir_stage stage;
    bool open;    /* Its last event is still to come... */
    bool sending; /* ...and it is kept while any of these three holds. */
    bool in_outbox;
    struct weir_send send;
    void (*end)(struct weir_exchange *exchange, enum weir_status status);

    uint8_t *buffer;
    size_t length, moved; /* What is to be moved, after truncation, and what has been. */
    uint32_t region, peer_handle;

    /* At the initiator. */
    struct weir_link outbox_link;
    struct weir_reporting reporting;
    void *copy; /* An eager put's data, kept for resending. */
    bool posted;
    unsigned misses;
    struct weir_timer retry;

    /* At the target. */
    struct weir_entry *entry;
    enum weir_event_type event;

    struct weir_parking
        parking; /* Last: it outlives the exchange, to reuse its place in the trace. */
};

extern const struct weir_machine weir_outbox_machine, weir_inbox_machine;

/* matcher.c */
enum weir_status weir_matcher_start(struct weir_context *context);
void weir_matcher_stop(struct weir_context *context);
/* NULL if out of memory. */
struct weir_match_peer *weir_match_peer_of(struct weir_endpoint *endpoint);
/* Copies and checks the arguments of a put, a get or an entry, and reserves its memory. */
enum weir_status weir_match_arguments(struct weir_context *context, struct weir_match *ours,
                                      const struct weir_match *theirs, unsigned allowed_flags);
/* Gives the call its id and records it. */
struct weir_reporting weir_match_record(struct weir_context *context, enum weir_call name,
                                        const struct weir_match *arguments);

#endif
