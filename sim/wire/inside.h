/* The inside of a node, shared by its chapters.
 *
 * A step hands the model what has arrived (arrive.c), fires its timers and sends what it wants sent
 * (depart.c). The program's calls take steps (node.c), and so does a thread (fallback.c). */
#ifndef WEIR_WIRE_INSIDE_H
#define WEIR_WIRE_INSIDE_H

#include "base/list.h"
#include "base/units.h"
#include "fault/rule.h"
#include "wire/node.h"
#include "wire/ring.h"

/* A packet that waits in this process's own memory. Its payload follows it. */
struct weir_held {
    struct weir_link link;
    uint64_t due_ns;
    struct weir_model_packet packet;
};

static inline struct weir_held *weir_held_first(const struct weir_list *list)
{
    return WEIR_OWNER(list->first, struct weir_held, link);
}

/* Dealings with one seat, which may be the node's own. */
struct weir_peer {
    struct weir_seat *seat;
    bool known;      /* It is among the node's `acquaintances`. */
    uint32_t reader; /* The tenant that `out` leads to. */
    uint32_t writer; /* The tenant that `in` comes from. */
    struct weir_wire_ring out, in;
    struct weir_list backlog; /* Of weir_held: made, and waiting for room. */
    bool starved;             /* A QP was told that there is no room. */
    bool unrung;              /* It has not been told of the latest packets. */
    uint64_t answered;        /* As last published in `in`. */
    /* What was sent before `cleared_ns` has been answered. `mark` was the head at `mark_ns`. */
    uint64_t cleared_ns, mark_ns, mark;
};

enum {
    WEIR_PATHS = 61
};

struct weir_node {
    pthread_mutex_t lock;
    struct weir_hall *hall;
    struct weir_seat *seat;
    const char *folder;
    uint32_t number, tenant, party; /* Of the seat. */
    struct weir_model_hooks hooks;
    struct weir_model_device *device;
    uint64_t now_ns; /* Of this step. */

    struct weir_peer peers[WEIR_SEATS];
    struct weir_peer *acquaintances[WEIR_SEATS];
    uint32_t acquaintance_count, knocks;
    struct weir_list late; /* Of weir_held: arrived and not yet due, soonest first. */
    bool stuck;            /* Some peer has a backlog or has starved a QP. */
    bool unsettled;        /* Some peer has not been told how far it has been answered. */
    bool served;           /* A one-sided request has arrived since the thread last looked. */
    uint64_t packets;      /* In and out. */

    /* fallback.c */
    _Atomic uint32_t started;
    uint64_t calls, thread_wakes_ns;
    uint32_t spare_looks; /* In a row, at which the thread found that it was not needed. */
    pthread_cond_t stepped;

    /* idle.c */
    bool idle;
    uint64_t idle_since_ns, last_poll_ns, spin_ns;
    const struct weir_seat *partner; /* Where the last packet went. */
    bool crowded;

    /* mishap.c */
    struct weir_faults *faults; /* Or NULL. */
    uint64_t start_ns, link_up_ns, pause_ns;
    uint64_t offers[WEIR_MAX_FAULTS];
    uint32_t struck; /* A bit for each fault whose moment has passed. */
    struct weir_fault *qp_doom;

    /* turn.c */
    _Atomic uint32_t next_ticket, serving;
    uint64_t messages, device_choices[8];
    uint64_t path_free_ns[WEIR_PATHS];
};

/* This process's node. The model's hooks find it here, since their `host` is not the node's. */
extern struct weir_node *weir_this_node;

/* node.c. All of these need the lock, unless they say otherwise. */
void weir_node_step(struct weir_node *node);
/* When a step is next needed even if nothing arrives, or WEIR_NEVER. */
uint64_t weir_node_deadline_ns(const struct weir_node *node);
struct weir_peer *weir_node_meet(struct weir_node *node, uint32_t seat);
/* Tells a seat that it has something to do, at that time if turns are taken. */
void weir_node_alert(struct weir_node *node, struct weir_seat *seat, uint64_t due_ns);
/* NULL if out of memory, and then the packet is lost. */
struct weir_held *weir_held_new(const struct weir_model_packet *packet, uint64_t due_ns);

/* arrive.c */
void weir_arrivals_take(struct weir_node *node);
bool weir_arrivals_wait_from(struct weir_node *node, struct weir_peer *peer);

/* depart.c */
void weir_departures_send(struct weir_node *node);
void weir_departures_forget_dead(struct weir_node *node, struct weir_peer *peer);
bool weir_departures_have_room(void *host, uint32_t dest_qp);
bool weir_departures_underway(void *host, uint32_t dest_qp, uint64_t since_ns);

/* fallback.c. Starting takes the seat, and needs no lock; it gives 0 or an errno. */
int weir_fallback_start(struct weir_node *node);
/* The program is about to sleep, or may be. */
void weir_fallback_summon(struct weir_node *node);
/* At the end of a call: makes sure that the thread wakes in time. */
void weir_fallback_remind(struct weir_node *node);

/* idle.c. At the end of a call: may sleep without the lock, and then takes a step. */
void weir_idle_note(struct weir_node *node, bool idle);

/* mishap.c */
int weir_mishaps_open(struct weir_node *node, struct weir_error *error);
bool weir_mishaps_include(const struct weir_node *node, enum weir_fault_kind kind);
/* The fault that takes this opportunity, recorded; or NULL. */
const struct weir_fault *weir_mishaps_offer(struct weir_node *node, enum weir_fault_kind kind);
/* Gives 0 or the errno of a call that is to fail. */
int weir_mishaps_at_call(struct weir_node *node, enum weir_verb verb);
/* False if the packet is lost. It may become due later. */
bool weir_mishaps_at_packet(struct weir_node *node, const struct weir_model_packet *packet,
                            uint64_t *due_ns);
void weir_mishaps_strike(struct weir_node *node);
uint64_t weir_mishaps_deadline_ns(const struct weir_node *node);

/* turn.c. The first four are called without the lock. */
void weir_turn_await_admission(struct weir_hall *hall);
void weir_turn_await_lull(struct weir_hall *hall);
void weir_turn_begin(struct weir_node *node, enum weir_verb verb);
void weir_turn_end(struct weir_node *node);
/* At the end of a call. */
void weir_turn_report(struct weir_node *node, bool idle);
/* The thread's whole life. */
void weir_turn_obey(struct weir_node *node);
uint64_t weir_turn_arrival_ns(struct weir_node *node, const struct weir_model_packet *packet);
uint32_t weir_turn_choose(void *host, enum weir_model_choice choice, uint32_t count);

#endif
