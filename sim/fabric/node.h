/* The inside of the fabric. A node is one rank's machine, and each file looks after a part of it:
 *
 *     turn.c        its processor: when it runs, and when it sleeps
 *     nic.c, qp.c   its NIC seam, on top of the device model
 *     pages.c       which pages a registration reaches
 *     hooks.c       what the device asks of its host, and tells it
 *     report.c      completions and events, on their way to being polled
 *     link.c        its link to the switch
 *     oob.c         its out-of-band seam
 *     strike.c      the faults that strike it
 */
#ifndef WEIR_FABRIC_NODE_H
#define WEIR_FABRIC_NODE_H

#include "audit/auditor.h"
#include "base/list.h"
#include "fabric/agenda.h"
#include "fabric/coroutine.h"
#include "fabric/fabric.h"
#include "fabric/tenant.h"
#include "fault/inject.h"
#include "nic/device.h"
#include "nic/fifo.h"
#include "seam/qp_machine.h"

enum {
    WEIR_SENDS,
    WEIR_RECEIVES,
    WEIR_SIDES
};
enum {
    WEIR_SWITCH_PATHS = 7
};

struct weir_sim_region {
    uint8_t *base;
    uint64_t length, iova;
    uint32_t id, key; /* The key is 0 while the id is free. */
    unsigned use;
    uint8_t *pages; /* What the device reaches: `base`, unless that has been mapped anew. */
    struct weir_link link;
};

/* Kept when it is closed, for the next QP with its number. */
struct weir_sim_qp {
    struct weir_model_qp *model; /* NULL while it is closed. */
    struct weir_qp_plan plan;
    struct weir_qp_life life;
    uint32_t psn;
    struct weir_node *node;
    struct weir_alarm ready;
    struct weir_sim_side {
        struct weir_sim_qp *qp;
        struct weir_model_cq *cq;
    } sides[WEIR_SIDES];
};

/* A lane's CQ is a queue of send completions and one of receive completions. See report.c. */
struct weir_sim_lane {
    uint32_t depth;
    bool overrun;
    struct weir_model_srq *srq;
    struct weir_sim_queue {
        struct weir_node *node;
        struct weir_model_fifo entries;
        uint32_t visible;
        struct weir_alarm reveal;
    } queues[WEIR_SIDES];
};

enum weir_node_state {
    WEIR_NODE_DUE,    /* Its turn is on the agenda, and nothing brings it forward. */
    WEIR_NODE_ASLEEP, /* News brings its turn forward. */
    WEIR_NODE_RUNNING,
    WEIR_NODE_GONE,
};

struct weir_node {
    struct weir_fabric *fabric;
    uint32_t rank;
    struct weir_recorder recorder;
    struct weir_polled polled; /* For a recorder that has no file. */
    struct weir_wrapper wrapper;
    struct weir_context *context; /* NULL once it is freed. */

    enum weir_node_state state;
    struct weir_alarm turn;
    struct weir_coroutine *coroutine;
    struct weir_clock clock;
    struct weir_turn wish; /* A coroutine's, as it gave way. */
    bool has_read_clock;   /* In this turn. */
    bool news;             /* Something has reached it since its last progress. */
    bool acted;            /* In this turn a seam has taken or given something. */
    bool on_time;          /* This turn comes of a deadline. */
    uint64_t spent_ns;     /* In this turn. */
    uint64_t free_at;      /* When the last turn is paid for. */
    uint64_t idle_since, idle_turns;

    struct weir_nic nic;
    struct weir_model_device *device;
    GPtrArray *regions, *qps; /* By id and by number. */
    struct weir_list free_regions;
    GHashTable *pins; /* See pages.c. NULL until there is one. */
    struct weir_owner owner;
    struct weir_account pinned;
    struct weir_sim_lane lanes[WEIR_LANES];
    struct weir_model_fifo events;
    uint64_t registrations, preparations, completions;
    bool overrun_unhandled, warned;

    bool unplugged; /* Its device and its out-of-band channel have stopped for good. */
    struct weir_alarm transmit, timer, link_up;
    uint64_t egress_free_at, ingress_free_at, path_free_at[WEIR_SWITCH_PATHS];

    struct weir_oob oob;
    struct weir_model_fifo mailbox;
    GTree *acquaintances;
    uint64_t last_letter_at;

    struct weir_alarm strike;
    uint32_t struck;            /* A bit for each fault whose moment has come. */
    struct weir_fault *qp_doom; /* A `qp-error` whose moment found no QP. */
};

/* Parcels of one size, which are used again and freed only with the fabric. */
struct weir_parcel {
    struct weir_alarm arrival;
    struct weir_node *to;
    struct weir_parcel *next_free;
    unsigned size_class;
    union {
        struct weir_model_packet packet;
        struct {
            enum weir_oob_news news;
            uint32_t from, length;
        } letter;
    };
    uint8_t bytes[];
};

struct weir_fabric {
    struct weir_fabric_plan plan; /* With its defaults filled in. */
    const struct weir_tenant *tenant;
    struct weir_agenda agenda;
    struct weir_auditor auditor;
    struct weir_node *nodes;
    uint32_t living;
    struct weir_model_fifo ready; /* The nodes whose turn is now. */
    struct weir_parcel *free_parcels[2];
    GPtrArray *parcels;

    uint64_t quiet_since; /* When anything last moved, or a rank's deadline last came. */
    uint64_t vain_wakes;  /* Deadlines that have come since anything moved. */
    uint64_t mended_by;   /* When the last lost packet will have been resent or given up. */
    uint64_t packets;     /* Sent so far, if there is a trace. */
    uint8_t payload[WEIR_MODEL_MAX_MTU];
};

static inline uint64_t weir_node_now(const struct weir_node *node)
{
    return node->fabric->agenda.now;
}

/* Anything may record at any time, so whoever is about to act for a node first calls this. */
static inline struct weir_node *weir_node_enter(struct weir_node *node)
{
    node->recorder.now = weir_node_now(node);
    return node;
}

static inline const struct weir_physics *weir_node_physics(const struct weir_node *node)
{
    return node->fabric->plan.physics;
}

static inline void weir_fabric_moved(struct weir_fabric *fabric)
{
    fabric->quiet_since = fabric->agenda.now;
    fabric->vain_wakes = 0;
}

/* A seam has taken or given something, at this cost. */
static inline void weir_node_act(struct weir_node *node, uint64_t cost_ns)
{
    node->acted = true;
    node->spent_ns += cost_ns;
}

/* Like GLib, the fabric gives up when memory runs out. */
static inline void *weir_fifo_push(struct weir_model_fifo *fifo)
{
    void *item = weir_model_fifo_push(fifo);
    g_assert(item);
    return item;
}

/* fabric.c */
struct weir_parcel *weir_parcel_new(struct weir_node *to, const void *bytes, size_t length);
void weir_parcel_free(struct weir_parcel *parcel);
/* Stops the node's device and tells its peers. */
void weir_node_unplug(struct weir_node *node, enum weir_oob_news farewell);
void weir_node_exit(struct weir_node *node);
void weir_node_kill(struct weir_node *node);

/* turn.c */
enum weir_status weir_turns_open(struct weir_node *node, struct weir_error *error);
void weir_turns_start(struct weir_node *node);
void weir_turn_take(struct weir_node *node);
/* Progress now has something to find. */
void weir_node_notify(struct weir_node *node);
/* Asks the chooser how late something is. */
uint64_t weir_node_delay_ns(struct weir_node *node, enum weir_choice_kind kind);

/* nic.c */
enum weir_status weir_sim_nic_open(struct weir_node *node, struct weir_error *error);
void weir_sim_nic_free(struct weir_node *node);
/* NULL if it is not a simulated NIC. */
struct weir_node *weir_sim_nic_node(struct weir_nic *nic);
/* Of a call on the model that has failed, and has explained itself in `error`. */
enum weir_status weir_sim_refusal(int code, struct weir_error *error);

/* pages.c */
/* The pages that the device will reach through a registration of this memory. */
uint8_t *weir_pages_pin(struct weir_node *node, uint8_t *base, size_t length, unsigned use);

/* qp.c */
/* NULL unless it is open. */
struct weir_sim_qp *weir_sim_qp_find(const struct weir_node *node, uint32_t number);
enum weir_status weir_sim_qp_prepare(struct weir_nic *nic, const struct weir_qp_plan *plan,
                                     struct weir_qp_address *address, struct weir_error *error);
enum weir_status weir_sim_qp_connect(struct weir_nic *nic, uint32_t number,
                                     const struct weir_qp_address *remote,
                                     struct weir_error *error);
void weir_sim_qp_close(struct weir_nic *nic, uint32_t number);

/* report.c */
void weir_reports_open(struct weir_node *node);
void weir_reports_free(struct weir_node *node);
void weir_report_completion(struct weir_node *node, const struct weir_sim_side *side,
                            struct weir_completion completion);
void weir_report_event(struct weir_node *node, struct weir_nic_event event);
/* Takes back what has not been polled of a QP that is closing. */
void weir_reports_withdraw(struct weir_node *node, const struct weir_sim_qp *qp);
size_t weir_reports_poll(struct weir_nic *nic, enum weir_lane lane,
                         struct weir_completion *completions, size_t most);
bool weir_reports_poll_event(struct weir_nic *nic, uint64_t now, struct weir_nic_event *event);
/* Follows any call on the model, and does what its hooks were not allowed to. */
void weir_reports_settle(struct weir_node *node);

/* hooks.c */
extern const struct weir_model_hooks weir_sim_hooks;

/* link.c */
void weir_link_open(struct weir_node *node);
/* Follows any call on the model: it may want to transmit, `delay_ns` from now, or to be woken. */
void weir_link_update(struct weir_node *node, uint64_t delay_ns);
void weir_link_lost_packet(struct weir_fabric *fabric);
/* Comes before stopping a QP or the device, which loses whatever it was about to send. */
void weir_link_cut_short(const struct weir_node *node);

/* oob.c */
void weir_sim_oob_open(struct weir_node *node);
void weir_sim_oob_farewell(struct weir_node *node, enum weir_oob_news news);
void weir_sim_oob_free(struct weir_node *node);

/* strike.c */
void weir_strikes_start(struct weir_node *node);
void weir_strike_at_post(struct weir_node *node, struct weir_sim_qp *qp);
void weir_strike_link(struct weir_node *node, const struct weir_fault *fault);

#endif
