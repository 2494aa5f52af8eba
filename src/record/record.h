/* A record: 64 bytes that say one thing happened. Nothing is formatted while a job runs; the schema
 * (schema.c) names every field so that tools can do that later.
 *
 * Records have three roles. Inputs are all that the core ever learns, so replay feeds them back.
 * Effects are what it did about them, so replay compares them. Notes explain, and replay skips
 * them.
 *
 * This layout is the trace format. Add kinds at the end and fields in the padding; move nothing. */
#ifndef WEIR_RECORD_RECORD_H
#define WEIR_RECORD_RECORD_H

#include <stdint.h>

#include "record/verbs_records.h"
#include "record/vocabulary.h"

enum weir_kind {
    WEIR_KIND_NONE, /* An empty or half-written slot. */
    WEIR_KIND_MORE, /* The next 56 of the previous record's extra bytes. */
    WEIR_KIND_OPEN,
    WEIR_KIND_CALL,
    WEIR_KIND_PROGRESS,
    WEIR_KIND_ARRIVE,
    WEIR_KIND_COMPLETION,
    WEIR_KIND_NIC_EVENT,
    WEIR_KIND_OOB_RECEIVE,
    WEIR_KIND_TIMER,
    WEIR_KIND_NIC,
    WEIR_KIND_POST,
    WEIR_KIND_OOB_SEND,
    WEIR_KIND_ENTER,
    WEIR_KIND_LEAVE,
    WEIR_KIND_EVENT,
    WEIR_KIND_STATE,
    WEIR_KIND_CREDIT,
    WEIR_KIND_PARK,
    WEIR_KIND_WAKE,
    WEIR_KIND_WITHHOLD,
    WEIR_KIND_TALLY,
    WEIR_KIND_IMBALANCE,
    WEIR_KIND_PROGRAM,
    WEIR_KIND_FAILURE,
    WEIR_KIND_NOTE,
    WEIR_KIND_QP,
    WEIR_KIND_MISHAP,
    WEIR_KIND_FAULT,
    /* These are in verbs_records.h. */
    WEIR_KIND_PACKET,
    WEIR_KIND_PROCESS,
    WEIR_KIND_QUEUE,
    WEIR_KIND_ATTRIBUTES,
    WEIR_KIND_ADDRESS,
    WEIR_KIND_POST_SEND,
    WEIR_KIND_POST_RECEIVE,
    WEIR_KIND_WC,
    WEIR_KIND_WC_MADE,
    WEIR_KIND_REFUSAL,
    WEIR_KIND_ASYNC_EVENT,
    WEIR_KIND_CM,
    WEIR_KIND_NOTIFY,
    WEIR_KIND_REGION,
    WEIR_KIND_DECLARE,
    WEIR_KIND_FLOW,
    WEIR_KIND_DOUBT,
    WEIR_KIND_COUNT,
};

/* A context's first input: what its seams said of themselves. Extra: each port's subnet. */
struct weir_open_record {
    uint32_t ranks, max_inline, max_cq, max_queue;
    uint16_t max_read_depth;
    uint8_t srq, atomics, ports;
    uint64_t max_transfer, incarnation;
};

/* An API call. Extra, unless all zero: struct weir_call_extra. */
struct weir_call_record {
    uint8_t call, lane;
    uint16_t flags;
    uint32_t index; /* An active message's tag, or an event queue. */
    uint64_t id, length, match_bits, ignore_bits;
};

struct weir_call_extra {
    uint64_t offset, header_data, min_free, counter;
    uint8_t key[32];
};

/* A post or an arrival. Extra: the message's headers, as they were on the wire. */
struct weir_wire_record {
    uint8_t path, type, lane, tag;
    uint8_t spends; /* The ledger that paid for it, or WEIR_NO_LEDGER. */
    uint8_t status, signalled, inlined;
    uint32_t epoch;
    uint32_t number; /* The lane's sequence number. One-sided posts have none. */
    uint32_t length; /* Headers included. */
    uint32_t index;  /* A post's place among the QP's posts, from 1; an arrival's buffer or slot. */
    uint16_t returns[WEIR_CURRENCIES];
    uint64_t id; /* A post's operation, or 0; an arrival's work id. */
};

/* A send completion, which retires every post up to `index`; or a failed receive. */
struct weir_completion_record {
    uint8_t lane, status, receive;
    uint32_t epoch, index, detail;
    uint64_t work;
};

struct weir_nic_event_record {
    uint8_t event, lane, status;
    uint32_t detail;
};

/* Extra: the message, or the reason for a refusal. */
struct weir_oob_record {
    uint8_t news, type, status;
    uint32_t epoch;
};

struct weir_timer_record {
    uint8_t timer;
    uint64_t id;
};

/* A call on the NIC seam, and its result. Extra: the error's text. */
struct weir_nic_record {
    uint8_t call, lane, status;
    uint32_t region;
    uint64_t size; /* Bytes, a depth, or which receive posted since opening this was. */
    uint64_t address, key;
};

/* Entering or leaving a handler. An operation that has none still records its completion. */
struct weir_handler_record {
    uint8_t handler, status, tag;
    uint64_t id, length;
};

struct weir_event_record {
    uint8_t type, status, quiet;
    uint32_t queue;
    uint64_t id, length, requested, match_bits;
};

struct weir_state_record {
    uint8_t machine, from, to, on, lane;
    uint32_t id, epoch;
};

struct weir_credit_record {
    uint8_t ledger, lane, why;
    uint32_t id, epoch;
    int64_t delta, value;
    int64_t issued; /* What the balance would be with nothing in use. */
};

/* Parking and waking. The latest of the two, for one waiter, is its state. Lanes, outboxes and
 * inboxes are told apart by peer and lane; other waiters by id. */
struct weir_park_record {
    uint8_t waiter, lacks, ledger, lane;
    uint32_t count;
    uint64_t id;
    uint64_t length; /* In a verbs program, the account: the id under which `ledger` is kept. */
    uint64_t match_bits, ignore_bits;
};

/* Why a lane sends no credit message. Written when the reason changes. */
struct weir_withhold_record {
    uint8_t lane, why, ledger;
    uint32_t epoch, credits, credit_window, ring_slots, ring_window;
    /* In a verbs program: the QP, the id under which `ledger` is kept, and whose grant this is. */
    uint32_t id, account;
    uint8_t currency; /* The ledger at the sender. */
};

/* What a lane's posts (outbound) or its arrivals and completions (inbound) add up to in this epoch,
 * modulo 2^32. Only flight traces have these, since they drop the records that were counted. */
struct weir_tally {
    uint32_t used[WEIR_CURRENCIES];     /* Messages, by the currency that paid for them. */
    uint32_t returned[WEIR_CURRENCIES]; /* The sum of their headers' returns. */
    uint32_t posts;                     /* Posts made, or retired. */
    uint32_t signalled;                 /* Outbound: the index of the last signalled post. */
};

struct weir_tally_record {
    uint8_t lane, inbound;
    uint16_t messages; /* Of any kind, modulo 2^16. */
    uint32_t epoch;
    struct weir_tally tally;
};

/* A ledger disagrees with the wire. `since` is the record at which they parted.
 *
 * For a declared ledger only the first is written, and a flight trace keeps record `since` too. A
 * `doubt` has this body: a post has failed, and credits marked for it are `missing` unless a later
 * doubt with the same `since` says 0. The reader gives one that was never lifted as an imbalance.
 */
struct weir_imbalance_record {
    uint8_t ledger, lane, simulator, check;
    uint32_t epoch;
    int64_t missing;
    uint64_t since;
    uint32_t id; /* In a verbs program. */
};

struct weir_program_record {
    uint8_t activity;
    uint64_t id;
    char label[24];
};

/* Extra: the text. */
struct weir_failure_record {
    uint8_t status, lane;
    uint8_t program; /* The program reported it, rather than the transport. */
};

/* Extra: the text. */
struct weir_note_record {
    uint8_t warning;
};

/* A back end has connected a QP. `id` is that of its state records. */
struct weir_qp_record {
    uint8_t lane, port;
    uint32_t id, number, psn, remote_number, remote_psn, mtu;
};

/* Something on the simulated wire that the device deals with by itself. */
struct weir_mishap_record {
    uint8_t what, lane, opcode;
    uint32_t qp_number, psn;
    uint32_t id; /* In a verbs program. Extra, there: why a packet was discarded. */
    uint64_t wait_ns;
    uint32_t count; /* In a verbs program: of this sort, since the QP last completed anything. */
};

/* An injected fault has fired. Extra: which. */
struct weir_fault_record {
    uint8_t lane;
    uint8_t kills; /* This is the rank's last record, and a flight trace keeps it. */
    uint64_t count;
};

enum {
    WEIR_MORE_BYTES = 56,
    WEIR_EXTRA_BYTES = 255
};

struct weir_record {
    uint64_t t;
    uint32_t rank;
    int32_t peer;
    union {
        uint8_t body[40];
        struct weir_open_record open;
        struct weir_call_record call;
        struct weir_wire_record wire;
        struct weir_completion_record completion;
        struct weir_nic_event_record nic_event;
        struct weir_oob_record oob;
        struct weir_timer_record timer;
        struct weir_nic_record nic;
        struct weir_handler_record handler;
        struct weir_event_record event;
        struct weir_state_record state;
        struct weir_credit_record credit;
        struct weir_park_record park;
        struct weir_withhold_record withhold;
        struct weir_tally_record tally;
        struct weir_imbalance_record imbalance;
        struct weir_program_record program;
        struct weir_failure_record failure;
        struct weir_note_record note;
        struct weir_qp_record qp;
        struct weir_mishap_record mishap;
        struct weir_fault_record fault;
        struct weir_packet_record packet;
        struct weir_process_record process;
        struct weir_queue_record queue;
        struct weir_attributes_record attributes;
        struct weir_address_record address;
        struct weir_post_send_record post_send;
        struct weir_post_receive_record post_receive;
        struct weir_wc_record wc;
        struct weir_refusal_record refusal;
        struct weir_async_record async;
        struct weir_cm_record cm;
        struct weir_notify_record notify;
        struct weir_region_record region;
        struct weir_declare_record declare;
        struct weir_flow_record flow;
    };
    /* The commit word, written last. */
    union {
        struct {
            uint64_t kind : 8;
            uint64_t extra : 8; /* Bytes carried by the `more` records that follow. */
            uint64_t seq : 48;  /* Counts a rank's records, from 1. */
        };
        uint64_t commit;
    };
};

_Static_assert(sizeof(struct weir_record) == 64, "a record is one cache line");

/* Zeroes the whole body first, so that padding never leaks into a trace:
 *     struct weir_record record = weir_record_of(WEIR_KIND_TIMER, peer);
 *     record.timer.id = 7; */
static inline struct weir_record weir_record_of(enum weir_kind kind, int32_t peer)
{
    return (struct weir_record){.peer = peer, .body = {0}, .commit = kind};
}

/* Whether it stands for a `credit` record too, and so takes two numbers in the sequence. */
static inline bool weir_record_moves_balance(const struct weir_record *record)
{
    return record->kind == WEIR_KIND_POST_SEND || record->kind == WEIR_KIND_POST_RECEIVE ||
           (record->kind == WEIR_KIND_WC && record->wc.id);
}

#endif
