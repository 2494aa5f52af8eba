/* A node is one process's part of the device `weir0`: a device model, a lock, and a seat on the
 * shared-memory wire that `weir exec` has laid. Every node of a fabric has the same LID and GID, as
 * the processes of one host do, and QP numbers of its own, by which packets find it.
 *
 * The model steps inside the program's calls. A fallback thread steps it when there are none, so
 * that writes land and requests are answered as they are by hardware. */
#ifndef WEIR_WIRE_NODE_H
#define WEIR_WIRE_NODE_H

#include "nic/device.h"
#include "record/verbs.h"

struct weir_node;

/* What can be known of the device without opening it. */
struct weir_port_facts {
    bool roce;
    bool virtual_time; /* Turns are taken, and weir_node_now_ns() starts at 0. */
    uint16_t lid;
    uint64_t guid;            /* In network byte order. */
    union ibv_gid gid;        /* Index 0. */
    union ibv_gid second_gid; /* Index 1: on RoCE ::ffff:127.0.0.1, and otherwise all zeroes. */
    const char *folder; /* The fabric's own: private to the user, and removed with the fabric. */
};

/* NULL in a process that `weir exec` did not start, which then has no device. */
WEIR_API const struct weir_port_facts *weir_port_facts(void);

/* Takes a seat; once in a process, and once more in a forked child, which must leave its parent's
 * node alone. The node supplies the hooks that concern the wire. The others are called with its
 * lock held, from the program's threads or the fallback thread. Gives 0 or an errno. */
int weir_node_join(const struct weir_model_hooks *hooks, void *host, struct weir_node **joined,
                   struct weir_error *error);
/* Only between weir_node_enter() and weir_node_leave(), or in a hook. */
struct weir_model_device *weir_node_device(struct weir_node *node);
/* Counts the fabric's processes from 1, in the order in which they joined. */
uint32_t weir_node_arrival(const struct weir_node *node);
/* Monotonic, and shared by the fabric's nodes. */
uint64_t weir_node_now_ns(const struct weir_node *node);

/* Begins a verbs call: waits for this process's turn if turns are taken, takes the lock, and hands
 * the model what has arrived. Gives 0, or the errno with which a fault fails this call. Either way
 * weir_node_leave() must follow. */
int weir_node_enter(struct weir_node *node, enum weir_verb verb);
/* Sends what the model wants sent and drops the lock. `idle` says that the call was a poll which
 * found nothing, so that a spinning program can give way to the one that it waits for. */
void weir_node_leave(struct weir_node *node, bool idle);
/* Sleeps, without the lock, until `fd` is readable. Gives 0, or EINTR. */
int weir_node_await(struct weir_node *node, int fd);
/* In a repeatable run, sleeps in virtual time. False if the caller must sleep by itself. */
WEIR_API bool weir_node_sleep(uint64_t length_ns);
/* After such a sleep of its own. A script that sleeps is usually waiting for a server to start, so
 * a process that has no seat waits on until those that have one have done all that they can. */
WEIR_API void weir_node_await_lull(void);

#endif
