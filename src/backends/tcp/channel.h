/* The inside of the TCP channel.
 *
 * A rank dials a peer when it first has something to say. Each end of a call opens with a hello,
 * and frames follow:
 *
 *     hello:  "WEIROOB1" | the job's key | from, 4 bytes | to, 4 | incarnation, 8
 *     frame:  type, 1 byte | length, 1 | message
 *
 * Whoever answers says nothing until it has checked the caller's hello. Two ranks that dial each
 * other at once just keep both calls, since the seam promises no order; a peer has gone when its
 * last call has ended. */
#ifndef WEIR_BACKENDS_TCP_CHANNEL_H
#define WEIR_BACKENDS_TCP_CHANNEL_H

#include "backends/ration.h"
#include "backends/tcp/tcp.h"
#include "base/error.h"
#include "base/list.h"

enum {
    WEIR_TCP_BUFFER_BYTES = 2048
};

enum weir_frame_type {
    WEIR_FRAME_MESSAGE = 1,
    WEIR_FRAME_GOODBYE
};

/* Each stage has a list of calls, oldest first. */
enum weir_tcp_call_stage {
    WEIR_TCP_WAITING,  /* The peer has not posted its address yet, so there is no socket. */
    WEIR_TCP_DIALLED,  /* We await the peer's hello. */
    WEIR_TCP_STRANGER, /* Somebody called us, and we await their hello. */
    WEIR_TCP_OPEN,
    WEIR_TCP_ENDED, /* It was open. Whether the peer has gone is not settled yet. */
    WEIR_TCP_OVER,  /* To be freed, once no epoll event can point to it. */
    WEIR_TCP_STAGES,
};

struct weir_tcp_call_buffer {
    size_t used;
    uint8_t bytes[WEIR_TCP_BUFFER_BYTES];
};

struct weir_tcp_call {
    struct weir_link link;
    enum weir_tcp_call_stage stage;
    int fd;
    uint32_t watched; /* Its epoll events. */
    int32_t peer;     /* WEIR_NO_PEER for a stranger. */
    uint64_t incarnation, since;
    bool heard_goodbye;
    struct weir_tcp_call_buffer in, out;
};

struct weir_tcp {
    struct weir_oob oob;
    struct weir_job job;
    struct weir_job_secret secret;
    struct weir_notice address;
    int listener, timer, epoll;

    struct weir_list calls[WEIR_TCP_STAGES];
    struct weir_tcp_call **call_to; /* By rank: the call on which we speak. */
    struct weir_list news;

    struct weir_ration ration;
    uint64_t now, timer_due;
    uint64_t redial_due, redial_wait_ns;
    uint64_t listen_due; /* When a listener that could not accept tries again. */
};

/* channel.c */
extern const struct weir_oob_ops weir_tcp_ops;
void weir_tcp_report(struct weir_tcp *tcp, enum weir_oob_news what, int32_t peer, const void *bytes,
                     size_t length);

/* call.c. Give a peer and no socket, or a socket and WEIR_NO_PEER. NULL if out of memory. */
struct weir_tcp_call *weir_tcp_call_new(struct weir_tcp *tcp, int32_t peer, int fd);
void weir_tcp_call_move(struct weir_tcp *tcp, struct weir_tcp_call *call,
                        enum weir_tcp_call_stage stage);
/* Leaves the call waiting if the peer has no address yet. */
void weir_tcp_call_dial(struct weir_tcp *tcp, struct weir_tcp_call *call);
/* False if there is no room. */
bool weir_tcp_call_say(struct weir_tcp *tcp, struct weir_tcp_call *call, enum weir_frame_type type,
                       const void *bytes, size_t length);
/* Writes what it can and reads one bufferful. True if there may be more to read. */
bool weir_tcp_call_serve(struct weir_tcp *tcp, struct weir_tcp_call *call);
void weir_tcp_call_end(struct weir_tcp *tcp, struct weir_tcp_call *call);
void weir_tcp_call_refuse(struct weir_tcp *tcp, struct weir_tcp_call *call, const char *reason);
/* For an ended call: reports that the peer has gone, unless it has another call. */
void weir_tcp_call_settle(struct weir_tcp *tcp, struct weir_tcp_call *call);

/* hello.c */
void weir_hello_write(const struct weir_tcp *tcp, struct weir_tcp_call *call);
/* Opens the call or refuses it, once enough has come. Gives the bytes used. */
size_t weir_hello_read(struct weir_tcp *tcp, struct weir_tcp_call *call);

#endif
