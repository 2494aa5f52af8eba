/* The inside of the stand-in librdmacm, shared by its chapters.
 *
 * The real library is a thin skin over the kernel's connection manager, so this one plays both. An
 * id takes a port (ports.c), finds its peer (resolve.c) and sends InfiniBand's handshake
 * (connect.c) over a Unix socket (mail.c). A thread turns what arrives into events (arrive.c),
 * which wait in a channel (channel.c). QPs are made and moved with public verbs (qp.c).
 *
 *   active                                   passive
 *   CONNECTING  --------- request --------->  REQUESTED
 *   RESPONDED   <-------- reply ------------  ACCEPTED
 *   ESTABLISHED --------- ready ----------->  ESTABLISHED
 *   LEAVING     --------- disconnect ------>  LEFT        (either side may begin)
 *   CLOSED      <-------- disconnected -----  CLOSED
 *
 * One lock guards everything. Functions here need it held, and fail as the library does, with -1
 * and errno. */
#ifndef WEIR_RDMACM_CM_H
#define WEIR_RDMACM_CM_H

#include <errno.h>
#include <pthread.h>

#pragma GCC visibility push(default)
#include <rdma/rdma_verbs.h>
#include <rdma/rsocket.h>
#pragma GCC visibility pop

#include "base/error.h"
#include "base/list.h"
#include "wire/node.h"

/* Room for private data in each message. The receiver is always handed all of it. */
enum {
    WEIR_CM_REQUEST_BYTES = 56,
    WEIR_CM_REPLY_BYTES = 196,
    WEIR_CM_REJECT_BYTES = 148,
    WEIR_CM_UD_REQUEST_BYTES = 180,
    WEIR_CM_UD_REPLY_BYTES = 136,
};

/* An event's status, as InfiniBand numbers them. */
enum {
    WEIR_CM_REJECT_TIMEOUT = 4,
    WEIR_CM_REJECT_NO_SERVICE = 8,
    WEIR_CM_REJECT_CONSUMER = 28,
    WEIR_CM_REJECT_VENDOR_OPTION = 35,
    WEIR_CM_UD_NO_SERVICE = 1,
    WEIR_CM_UD_REJECTED = 2,
};

/* The kernel's figure for a packet's life, 4.096 us * 2^18. Twice that is a round trip. */
#define WEIR_CM_PACKET_LIFE 18

enum weir_cm_state {
    WEIR_ID_IDLE,
    WEIR_ID_BOUND,
    WEIR_ID_LISTENING,
    WEIR_ID_RESOLVING,
    WEIR_ID_ADDRESSED,
    WEIR_ID_ROUTED,
    WEIR_ID_CONNECTING,
    WEIR_ID_REQUESTED,
    WEIR_ID_ACCEPTED,
    WEIR_ID_RESPONDED,
    WEIR_ID_ESTABLISHED,
    WEIR_ID_LEAVING,
    WEIR_ID_LEFT,
    WEIR_ID_CLOSED,
};

union weir_cm_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* What one end tells the other about itself. */
struct weir_cm_terms {
    uint32_t qp_num, psn;
    uint8_t responder_resources, initiator_depth;
    uint8_t flow_control, retry_count, rnr_retry_count, srq;
    struct ibv_ece ece;
};

enum weir_cm_kind {
    WEIR_MAIL_REQUEST,
    WEIR_MAIL_REPLY,
    WEIR_MAIL_REJECT,
    WEIR_MAIL_NO_LISTENER, /* It went while the request was on its way. */
    WEIR_MAIL_READY,
    WEIR_MAIL_DISCONNECT,
    WEIR_MAIL_DISCONNECTED,
    WEIR_MAIL_GONE, /* The id was destroyed. */
};

struct weir_cm_message {
    enum weir_cm_kind kind;
    uint32_t from, to; /* Ids' numbers. A request is to the listener, and `to` may be unknown: 0. */
    int status;
    union weir_cm_address source, destination; /* In a request. */
    uint8_t tos;
    struct weir_cm_terms terms;
    uint8_t data_bytes;
    uint8_t data[WEIR_CM_REPLY_BYTES];
};

/* A socket to another process, or to this one. Every id between the two shares it. */
struct weir_cm_line;

struct weir_cm_id {
    struct rdma_cm_id id;
    struct weir_link link, alarm_link;
    uint32_t number; /* In this process, from 1. */
    enum weir_cm_state state;
    bool synchronous; /* Its channel is its own, and each call waits for its event. */
    bool passive;
    bool inherited; /* Across a fork. */
    uint32_t unacknowledged;
    struct weir_cm_id *listener; /* Until the program has been handed the request. */
    uint64_t binding;            /* Its place in the table of ports, or 0. */
    bool reuse_address, af_only, af_only_set;
    uint8_t tos, ack_timeout;
    struct weir_cm_line *line;
    uint32_t peer_number;
    struct weir_cm_terms own, peer;
    struct weir_cm_message request; /* Until there is a listener to send it to. */
    uint32_t knocks;
    uint64_t alarm_ns;
    struct ibv_sa_path_rec path;
    bool has_qp_plan; /* A listening endpoint makes a QP for each request. */
    struct ibv_qp_init_attr qp_plan;
};

static inline struct weir_cm_id *weir_cm_id_of(struct rdma_cm_id *id)
{
    return WEIR_OWNER(id, struct weir_cm_id, id);
}

static inline bool weir_cm_is_datagram(const struct weir_cm_id *id)
{
    return id->id.ps == RDMA_PS_UDP;
}

/* process.c */
struct weir_cm_process {
    struct ibv_context *verbs;
    struct ibv_pd *pd;
    uint8_t max_responder_resources, max_initiator_depth;
    struct weir_list ids;
    uint32_t last_number;
};
extern struct weir_cm_process weir_cm;

/* Takes the lock. `call` is the name under which this thread's refusals are explained. */
void weir_cm_enter(const char *call);
/* Drops the lock and gives `result` back, with errno as it was. */
int weir_cm_leave(int result);
int weir_cm_open(void);
/* Gives the id its device, and the default protection domain. */
int weir_cm_attach(struct weir_cm_id *id);
void weir_cm_await_acknowledgements(struct weir_cm_id *id);
void weir_cm_acknowledged(struct weir_cm_id *id);

/* report.c */
WEIR_PRINTF(1) void weir_cm_explain(const char *format, ...);
#define WEIR_CM_REFUSE(code, ...) (weir_cm_explain(__VA_ARGS__), errno = (code), -1)
/* For a call that the id's state does not allow. `needs` says what must come first. */
int weir_cm_refuse_state(const struct weir_cm_id *id, const char *needs);
void weir_cm_record_call(const struct weir_cm_id *id, const char *call);
void weir_cm_record_event(const struct rdma_cm_event *event, const char *why);
const char *weir_cm_current_call(void);

/* address.c */
/* 0 for NULL, or a family other than IPv4 and IPv6. */
socklen_t weir_cm_address_bytes(const struct sockaddr *address);
/* In host byte order. */
uint16_t weir_cm_address_port(const struct sockaddr *address);
void weir_cm_address_set_port(struct sockaddr *address, uint16_t port);
/* IPv4 fills the first four bytes, so that all zeroes is the wildcard in either family. */
struct in6_addr weir_cm_address_host(const struct sockaddr *address);
bool weir_cm_address_is_any(const struct sockaddr *address);
bool weir_cm_address_is_local(const struct sockaddr *address);
struct weir_cm_text {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
};
struct weir_cm_text weir_cm_address_text(const struct sockaddr *address);

/* ports.c. An agent is a process, by a number that its fabric never uses again. */
int weir_cm_ports_open(uint32_t *agent);
void weir_cm_ports_forget(void);
/* Takes the port in the id's source address, or puts a free one there. */
int weir_cm_port_take(struct weir_cm_id *id);
int weir_cm_port_listen(struct weir_cm_id *id);
void weir_cm_port_release(struct weir_cm_id *id);
/* Who listens at the id's destination. False if nobody does. */
bool weir_cm_port_find(const struct weir_cm_id *id, uint32_t *agent, uint32_t *listener);

/* mail.c */
int weir_cm_mail_open(void);
void weir_cm_mail_forget(void);
/* NULL, with errno, if the agent cannot be reached. */
struct weir_cm_line *weir_cm_line_to(uint32_t agent);
bool weir_cm_has_called_others(void);
/* Never blocks. */
void weir_cm_line_send(struct weir_cm_line *line, const struct weir_cm_message *message);
/* Handles all that has arrived, without waiting for the thread to. */
void weir_cm_mail_collect(void);

/* alarm.c. Opening gives a descriptor, which is readable when it is time to ring. */
int weir_cm_alarms_open(void);
void weir_cm_alarms_ring(void);
void weir_cm_alarm_set(struct weir_cm_id *id, uint64_t wait_ns);
void weir_cm_alarm_cancel(struct weir_cm_id *id);

/* channel.c */
struct rdma_event_channel *weir_cm_channel_create(void);
void weir_cm_channel_destroy(struct rdma_event_channel *channel);
/* `message` has the peer's terms and private data. It may be NULL, as may `why`, a literal. */
void weir_cm_event_queue(struct weir_cm_id *id, enum rdma_cm_event_type type, int status,
                         const struct weir_cm_message *message, const char *why);
/* The id's waiting events, and a listener's requests, go to `to`; or are discarded, for NULL. */
void weir_cm_events_move(struct weir_cm_id *id, struct rdma_event_channel *to);
/* Acknowledges the event that a synchronous call left in the id, if any. */
void weir_cm_event_release(struct weir_cm_id *id);
/* Drops the lock. Unless `result` is a failure, a synchronous id then waits for its event. */
int weir_cm_complete(struct weir_cm_id *id, int result);

/* id.c */
struct weir_cm_id *weir_cm_id_create(struct rdma_event_channel *channel, enum rdma_port_space ps);
/* Gives up its port and its peer. */
void weir_cm_id_hang_up(struct weir_cm_id *id);
void weir_cm_id_destroy(struct weir_cm_id *id);
int weir_cm_id_migrate(struct weir_cm_id *id, struct rdma_event_channel *channel);

/* resolve.c */
void weir_cm_route_fill(struct weir_cm_id *id);
struct ibv_ah_attr weir_cm_route_address(const struct weir_cm_id *id);

/* connect.c. Addresses the message to the id's peer, if it still has one. */
void weir_cm_send(struct weir_cm_id *id, struct weir_cm_message message);
int weir_cm_reject(struct weir_cm_id *id, const void *data, uint8_t bytes, int status);
/* The active side's last step. */
int weir_cm_establish(struct weir_cm_id *id);
void weir_cm_timewait_begin(struct weir_cm_id *id);
void weir_cm_time_is_up(struct weir_cm_id *id);

/* arrive.c */
void weir_cm_arrive(struct weir_cm_line *line, const struct weir_cm_message *message);
void weir_cm_line_lost(const struct weir_cm_line *line);
void weir_cm_nobody_listens(struct weir_cm_id *id);
/* What the program's own thread does as it is handed an event. False if the event is void. */
bool weir_cm_event_prepare(struct rdma_cm_event *event);

/* qp.c. Each does nothing to an id without a QP. */
int weir_cm_qp_connect(struct weir_cm_id *id);
int weir_cm_qp_stop(struct weir_cm_id *id);

#endif
