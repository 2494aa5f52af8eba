/* The records of a verbs program, which `weir exec` watches from outside. A process is a rank.
 *
 * Each QP, CQ and SRQ has an `id`, from 1, that its process never uses again. A QP that is reset
 * goes on under a new id, so an id is one end of one connection, and every count starts at 0 with
 * it. Counts are modulo 2^32. The records of other kinds about a queue have the same id, and no
 * lane: `state` (WEIR_MACHINE_VERBS_QP), `credit`, `mishap`, and what the program annotates.
 *
 * Three ledgers follow the queues:
 *
 *     send-slots        a QP's free places, as hardware counts them: a place is freed when the
 *                       program polls a completion at or after it. Soft-RoCE lets this go below 0
 *     receive-buffers   receives posted to a QP or SRQ whose completions have not been polled
 *     cq-slots          a CQ's free entries; only the simulated device can tell
 *
 * A post or a completion carries the balance that it left. It takes two numbers in the sequence,
 * and the reader gives the second to an ordinary `credit` record.
 *
 * A flight trace keeps, for every queue that exists and the last few that have gone: its `queue`,
 * `attributes`, `address`, `state`, `cm` and `notify`; its last signalled and unsignalled
 * `post-send`, and last `post-receive`; the last `wc` and `wc-made` each way; its last
 * `mishap` of each sort; and, with their text, its first error (`wc`, `wc-made` and `async-event`)
 * and its last `refusal`. It also keeps the process's last `process` of each sort, last `cm`, last
 * `refusal` that names no queue, and each thread's last sleep (`park` or `wake`). */
#ifndef WEIR_RECORD_VERBS_RECORDS_H
#define WEIR_RECORD_VERBS_RECORDS_H

#include <stdint.h>

#include "record/verbs_words.h"

/* Who the process is, is in its file's about section. One that is gone and has no `exit` was
 * killed, or left by _exit() or exec(). */
struct weir_process_record {
    uint8_t news;
    uint8_t status; /* Of an exit. */
    uint32_t seat;  /* Of an open: its place on the simulated fabric, from 1; or 0. */
    char name[32];  /* The device, or the call that cannot be seen. */
};

struct weir_queue_record {
    uint8_t type, change, signal_all;
    uint32_t id;
    uint32_t number;                   /* A QP's. */
    uint32_t size;                     /* A CQ's entries, or a send queue's. */
    uint32_t receive_size, limit;      /* The limit is an SRQ's. */
    uint32_t send_cq, receive_cq, srq; /* Ids, or 0. */
    uint32_t max_inline;
};

/* After a successful ibv_modify_qp: all that has been set so far. Timers are verbs' codes. */
struct weir_attributes_record {
    uint32_t id;
    uint32_t given; /* Every IBV_QP_* bit so far. */
    uint32_t psn, remote_number, remote_psn, qkey;
    uint16_t mtu; /* In bytes. */
    uint16_t pkey_index;
    uint8_t port, access, timeout, retry_count, rnr_retry, rnr_timer;
    uint8_t read_depth, remote_read_depth; /* max_rd_atomic and max_dest_rd_atomic. */
    uint8_t service_level, traffic_class;
};

/* Where a QP is and where it sends. Zero is unknown, or unused. */
struct weir_address_record {
    uint32_t id;
    uint16_t lid, remote_lid;
    uint8_t gid[16], remote_gid[16];
};

/* A request that the send queue took. One that it did not is a `refusal`. */
struct weir_post_send_record {
    uint8_t opcode, signalled, inlined, solicited;
    uint32_t id;
    uint32_t index;    /* Among the QP's posts, from 1. */
    uint32_t messages; /* How many of them take a receive, this one included if it does. */
    uint32_t length;
    int32_t balance;
    uint32_t immediate; /* In host byte order. */
    uint32_t remote;    /* The remote key, or a datagram's destination QP number. */
    uint64_t wr_id;
};

struct weir_post_receive_record {
    uint32_t id;    /* A QP or an SRQ. */
    uint32_t index; /* Among its receives, from 1. */
    uint32_t length;
    int32_t balance;
    uint64_t wr_id;
};

/* A completion that the program polled (`wc`), or that the simulated device made (`wc-made`, which
 * moves no balance). Extra: why it failed. */
struct weir_wc_record {
    uint8_t opcode; /* Of the post, at whichever end that was made. */
    uint8_t status, receive, has_immediate;
    uint32_t id; /* The QP, or 0 if it is gone. */
    uint32_t cq;
    /* A send's: the post that it completes, with all before it. A receive's: how many have
     * completed on this QP, which on a reliable connection is the `messages` of the peer's post. */
    uint32_t index;
    uint32_t length;
    int32_t balance;
    uint32_t immediate;
    union {
        uint32_t retired; /* A send's: how many posts that is. */
        uint32_t source;  /* A datagram's QP number. */
    };
    uint64_t wr_id;
};

/* A call failed. Extra: why, if the device said. */
struct weir_refusal_record {
    uint8_t verb;
    uint8_t signalled; /* A send's. */
    uint32_t id;       /* Or 0. */
    int32_t error;     /* An errno. */
    uint32_t
        count; /* Of refusals with this id, so far. Of a run, the 1st, 2nd, 4th... are recorded. */
    uint64_t wr_id;
};

/* Extra: why, if the device said. */
struct weir_async_record {
    uint8_t event;
    uint8_t taken; /* By the program. Otherwise the simulated device has just raised it. */
    uint32_t id;   /* Or 0 for the port. */
};

/* The program called librdmacm, or took an event from it. Extra: why it failed. */
struct weir_cm_record {
    uint8_t step;
    uint16_t port, remote_port;
    uint32_t id; /* The connection's QP, or 0 if it has none yet. */
    int32_t status;
    uint32_t connection; /* Tells the process's rdma_cm_ids apart. */
    uint32_t remote_number;
};

struct weir_notify_record {
    uint8_t step;
    uint32_t id;
};

struct weir_region_record {
    uint8_t registered; /* Otherwise it was deregistered, and only `lkey` is given. */
    uint32_t access, lkey, rkey;
    uint64_t address, length;
};

/* The program gave a name to a number. Extra: the name. Users of the reader have no need of these:
 * they find every process's names in the trace's dictionary, and records numbered to suit. */
struct weir_declare_record {
    uint8_t what, number;
    uint8_t machine;      /* Of a state, trigger or edge. */
    uint8_t from, on, to; /* Of an edge. */
};

/* The running totals of declared credits, at one end of a QP, net of refunds. What is in flight is
 * `spent` here less `arrived` there, and `granted` there less `returned` here. */
struct weir_flow_record {
    uint8_t ledger; /* The one at the sender. */
    uint32_t id;
    int64_t spent, returned, arrived, granted;
};

/* A simulated device sent a packet; sim/nic/packet.h explains the fields. Weir's own simulations
 * have these too. It has no number of its own in the sequence, but repeats its rank's last. Extra,
 * unless all zero: struct weir_packet_extra. */
struct weir_packet_record {
    uint8_t opcode, syndrome, ack_request, solicited;
    uint32_t id; /* The sending QP, or 0. */
    uint16_t slid, dlid;
    uint32_t src_qp, dest_qp, psn;
    uint32_t length;    /* Of the payload, which is not kept. */
    uint32_t immediate; /* In host byte order. */
    uint32_t qkey;
    uint8_t lane, global; /* `global`: a datagram with a routing header. */
    uint8_t lost, service_level;
};

struct weir_packet_extra {
    uint64_t address, swap_add, compare;
    uint32_t rkey, dma_length;
};

#endif
