/* One reliable connection between a process and its child, in plain verbs. This is the part that
 * every verbs program has, and nothing in it is annotated: `weir exec` sees it all from outside. */
#ifndef LINK_H
#define LINK_H

#include <infiniband/verbs.h>
#include <stdbool.h>

enum {
    MOST_RECEIVES = 16
};

struct message {
    uint32_t type, number;
};

struct link {
    int socket; /* To the other process. */
    struct ibv_context *context;
    struct ibv_comp_channel *channel;
    struct ibv_pd *pd;
    struct ibv_mr *mr;
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    struct message buffers[MOST_RECEIVES];
};

/* Prints `what` and errno, and exits. */
_Noreturn void die(const char *what);

/* Forks. Each process gets a QP with its `receives` posted, connected to the other's. Gives true in
 * the parent. */
bool link_open(struct link *link, unsigned send_slots, unsigned parent_receives,
               unsigned child_receives);
/* Waits for the other process to call it too. */
void link_close(struct link *link);

/* `id` comes back in the completion, if there is one. Gives an errno. */
int link_send(struct link *link, struct message message, uint64_t id, bool signalled);
/* The buffer's index comes back as the completion's wr_id. */
void link_receive(struct link *link, uint64_t buffer);
/* Sleeps until there is a completion. Exits if that is an error. */
struct ibv_wc link_wait(struct link *link);

#endif
