/* The set-up that every plain verbs program has, for those that the tests run under `weir exec`.
 * Whatever fails ends the process with a message. */
#ifndef WEIRTEST_EXEC_PLAIN_H
#define WEIRTEST_EXEC_PLAIN_H

#include <err.h>
#include <infiniband/verbs.h>
#include <stdbool.h>

#define MUST(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

enum {
    DEPTH = 128
};

struct host {
    struct ibv_pd *pd;
    struct ibv_cq *cq;
    struct ibv_mr *mr;
    uint8_t *memory;
    uint8_t timeout; /* The code for its QPs. */
};

/* A connected QP, and where the peer's memory is. */
struct channel {
    struct host *host;
    struct ibv_qp *qp;
    uint64_t address;
    uint32_t rkey;
};

struct host host_open(size_t bytes);
/* Forks, and gives the child's id or 0. Each has one end of a socket. */
pid_t fork_peer(int *socket);
/* Neither goes on until both have come. */
void meet(int socket);
struct channel channel_connect(struct host *host, int socket);

/* Offsets are into the two hosts' memory. Every request is signalled. */
void post_receive(const struct channel *channel, size_t offset, uint32_t length);
void post(const struct channel *channel, enum ibv_wr_opcode opcode, size_t offset, uint32_t length,
          size_t remote_offset);
/* Spins for the next completion. Its wr_id is the offset. */
struct ibv_wc next_completion(const struct host *host);
/* The same, and it must be a success. */
struct ibv_wc complete(const struct host *host);
/* Gives its exit status. */
int await_peer(pid_t peer);

#endif
