/* Two processes, each with one reliable QP, and a socket between them for what verbs cannot carry
 * yet. This file is given: the check uses its own copy. */
#ifndef LINK_H
#define LINK_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define PORT 1

/* All that the other end must know to reach a QP. */
struct address {
    union ibv_gid gid; /* The port's address on RoCE. */
    uint32_t lid;      /* The port's address on InfiniBand. On RoCE it is 0. */
    uint32_t qp_number;
    uint32_t psn; /* The sequence number of the first packet that this QP will send. */
};

struct link {
    int rank; /* 0 in the parent and 1 in the child, as in a trace. */
    int socket;
    unsigned late_ms; /* It sleeps this long whenever it has heard something, like a busy host. */
    struct address own;
    uint8_t gid_index; /* Where own.gid is in the port's table. */
    enum ibv_mtu mtu;
    struct ibv_pd *pd;
    struct ibv_comp_channel *events;
    struct ibv_cq *cq; /* For sends and receives, with room for all of both. */
    struct ibv_qp *qp;
};

/* Says which rank failed and why, and exits. */
__attribute__((format(printf, 1, 2), noreturn)) void fail(const char *format, ...);
/* Fails unless `error`, an errno that `call` gave, is 0. */
void must(int error, const char *call);

/* Forks. Each process gets a QP in RESET, whose queues have exactly these sizes. */
void link_open(struct link *link, unsigned send_slots, unsigned receives, unsigned inline_bytes);
/* Waits for the other process to call it too. Gives the exit status. */
int link_close(struct link *link);

/* Over the socket. Telling does not wait; hearing waits for all the bytes. */
void link_tell(const struct link *link, const void *bytes, size_t length);
void link_hear(const struct link *link, void *bytes, size_t length);

/* Memory that both processes will see, for a workload to check promises by. Call it first. */
void *link_share(size_t length);

#endif
