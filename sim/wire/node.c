#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wire/inside.h"

#define LID 1
/* Locally administered, and spells "weir". */
static const uint8_t guid[8] = {0x02, 0x00, 'w', 'e', 'i', 'r', 0x00, 0x01};

struct weir_node *weir_this_node;
static struct weir_hall *hall;
static struct weir_port_facts facts;
static uint32_t party;

static void find_fabric(void)
{
    static char folder[PATH_MAX / 2];
    const char *named = getenv(WEIR_FABRIC_VARIABLE);
    if (!named)
        return;
    char path[PATH_MAX];
    size_t size = 0;
    snprintf(folder, sizeof folder, "%s", named);
    snprintf(path, sizeof path, "%s/" WEIR_HALL_FILE, folder);
    struct weir_hall *found = weir_shared_map(path, &size);
    if (!found || size != sizeof *found || found->layout != WEIR_HALL_LAYOUT) {
        fprintf(stderr, "weir: no device, since the fabric in %s cannot be used: %s\n", folder,
                found ? "another version of Weir laid it" : strerror(errno));
        return;
    }
    hall = found;
    const char *number = getenv(WEIR_PARTY_VARIABLE);
    party = number ? (uint32_t)strtoul(number, NULL, 10) : 0;
    facts = (struct weir_port_facts){.roce = hall->roce,
                                     .virtual_time = hall->turns,
                                     .lid = hall->roce ? 0 : LID,
                                     .gid.raw = {0xfe, 0x80},
                                     .folder = folder};
    memcpy(&facts.guid, guid, sizeof guid);
    facts.gid.global.interface_id = facts.guid;
    if (facts.roce)
        facts.second_gid = (union ibv_gid){.raw = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
}

const struct weir_port_facts *weir_port_facts(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_fabric);
    return hall ? &facts : NULL;
}

static int make_device(struct weir_node *node, void *host, struct weir_error *error)
{
    node->hooks.choose = hall->turns || node->faults ? weir_turn_choose : NULL;
    node->hooks.has_room = weir_departures_have_room;
    node->hooks.underway = weir_departures_underway;
    struct weir_model_config config = {
        .hooks = &node->hooks,
        .host = host,
        .lid = LID,
        .roce = facts.roce,
        .gids = {facts.gid, facts.second_gid},
        .qp_numbers = {node->number << WEIR_SEAT_SHIFT, 1U << WEIR_SEAT_SHIFT,
                       (hall->qp_skip + node->tenant * 0x101) % (1U << WEIR_SEAT_SHIFT)},
        .relaxed = weir_mishaps_include(node, WEIR_FAULT_RELAXED_ORDERING)};
    return weir_model_device_create(&config, &node->device, error);
}

static void mark_opened(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" WEIR_OPENED_FILE, facts.folder, party);
    mknod(path, S_IFREG | S_IRUSR, 0);
}

int weir_node_join(const struct weir_model_hooks *hooks, void *host, struct weir_node **joined,
                   struct weir_error *error)
{
    if (!weir_port_facts()) {
        weir_error_set(error, WEIR_ERR_INVALID, "weir exec did not start this process");
        return ENODEV;
    }
    struct weir_node *node = malloc(sizeof *node);
    if (!node) {
        weir_error_set(error, WEIR_ERR_NO_MEMORY, "no memory for a device");
        return ENOMEM;
    }
    *node = (struct weir_node){.lock = PTHREAD_MUTEX_INITIALIZER,
                               .stepped = PTHREAD_COND_INITIALIZER,
                               .hall = hall,
                               .folder = facts.folder,
                               .party = party,
                               .hooks = *hooks};
    if (hall->turns)
        weir_turn_await_admission(hall);
    /* The thread begins by waiting for this lock, and leaves if it then finds no device. */
    pthread_mutex_lock(&node->lock);
    int failure = weir_mishaps_open(node, error);
    if (!failure && (failure = weir_fallback_start(node)))
        weir_error_set(error, WEIR_ERR_SYSTEM, "%s",
                       failure == EUSERS ? "a fabric holds at most 254 processes"
                                         : "cannot start the device's thread");
    if (!failure && !(failure = make_device(node, host, error))) {
        *joined = weir_this_node = node;
        mark_opened();
    }
    pthread_mutex_unlock(&node->lock);
    return failure; /* NOLINT(clang-analyzer-unix.Malloc): the thread may still look at it. */
}

struct weir_model_device *weir_node_device(struct weir_node *node)
{
    return node->device;
}

void weir_node_await_lull(void)
{
    bool seated = weir_this_node && weir_this_node->seat->pid == getpid();
    if (!seated && weir_port_facts() && hall->turns)
        weir_turn_await_lull(hall);
}

uint32_t weir_node_arrival(const struct weir_node *node)
{
    return node->tenant;
}

uint64_t weir_node_now_ns(const struct weir_node *node)
{
    return node->hall->turns ? node->hall->now_ns : weir_host_now_ns();
}

struct weir_peer *weir_node_meet(struct weir_node *node, uint32_t seat)
{
    struct weir_peer *peer = &node->peers[seat];
    if (!peer->known) {
        peer->known = true;
        peer->seat = &node->hall->seats[seat];
        node->acquaintances[node->acquaintance_count++] = peer;
    }
    return peer;
}

void weir_node_alert(struct weir_node *node, struct weir_seat *seat, uint64_t due_ns)
{
    if (node->hall->turns) {
        seat->stance.due_ns = WEIR_MIN(seat->stance.due_ns, due_ns);
        return;
    }
    /* Orders the ring's head before the look at the bells. */
    atomic_thread_fence(memory_order_seq_cst);
    if (!weir_bell_ring(&seat->poller_bell))
        weir_bell_ring(&seat->thread_bell);
}

struct weir_held *weir_held_new(const struct weir_model_packet *packet, uint64_t due_ns)
{
    struct weir_held *held = malloc(sizeof *held + packet->length);
    if (!held)
        return NULL;
    *held = (struct weir_held){.due_ns = due_ns, .packet = *packet};
    held->packet.payload = memcpy(held + 1, packet->payload, packet->length);
    return held;
}

/* Arrivals come before timers, so that a process that was stopped finds its answers first. */
void weir_node_step(struct weir_node *node)
{
    node->now_ns = weir_node_now_ns(node);
    if (node->faults)
        weir_mishaps_strike(node);
    weir_arrivals_take(node);
    if (weir_model_deadline_ns(node->device) <= node->now_ns)
        weir_model_advance(node->device, node->now_ns);
    weir_departures_send(node);
}

uint64_t weir_node_deadline_ns(const struct weir_node *node)
{
    if (weir_model_wants_to_transmit(node->device))
        return node->now_ns;
    uint64_t deadline = weir_model_deadline_ns(node->device);
    if (node->late.count)
        deadline = WEIR_MIN(deadline, weir_held_first(&node->late)->due_ns);
    return node->faults ? WEIR_MIN(deadline, weir_mishaps_deadline_ns(node)) : deadline;
}

/* Acknowledgements leave in this step and not at the end of the call, which may destroy their QP.
 */
int weir_node_enter(struct weir_node *node, enum weir_verb verb)
{
    int saved = errno;
    if (node->hall->turns)
        weir_turn_begin(node, verb);
    pthread_mutex_lock(&node->lock);
    node->calls++;
    if (verb == WEIR_VERB_REQ_NOTIFY_CQ)
        weir_fallback_summon(node);
    weir_node_step(node);
    int refusal = node->faults ? weir_mishaps_at_call(node, verb) : 0;
    errno = saved;
    return refusal;
}

void weir_node_leave(struct weir_node *node, bool idle)
{
    int saved = errno;
    bool turns = node->hall->turns;
    if (weir_model_wants_to_transmit(node->device))
        weir_departures_send(node);
    if (node->faults && !idle) {
        const struct weir_fault *slow = weir_mishaps_offer(node, WEIR_FAULT_SLOW);
        node->pause_ns = slow ? slow->time_ns : 0;
    }
    if (turns) {
        weir_turn_report(node, idle);
    } else {
        weir_idle_note(node, idle);
        weir_fallback_remind(node);
    }
    pthread_mutex_unlock(&node->lock);
    if (turns)
        weir_turn_end(node);
    errno = saved;
}

/* A real device's read() goes on after a handler with SA_RESTART, but poll() never does, and does
 * not say which signal it was. So the wait goes on if every handler would have it so. */
static bool signals_restart(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        bool fatal = number == SIGSEGV || number == SIGBUS || number == SIGFPE ||
                     number == SIGILL || number == SIGABRT;
        if (!fatal && sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
            action.sa_handler != SIG_IGN && !(action.sa_flags & SA_RESTART))
            return false;
    }
    return true;
}

static void stop_awaiting(void *node)
{
    ((struct weir_node *)node)->seat->stance.awaiting--;
}

int weir_node_await(struct weir_node *node, int fd)
{
    pthread_mutex_lock(&node->lock);
    weir_fallback_summon(node);
    if (!node->hall->turns) {
        weir_node_step(node);
        weir_fallback_remind(node);
    }
    pthread_mutex_unlock(&node->lock);
    node->seat->stance.awaiting++;
    int ready;
    pthread_cleanup_push(stop_awaiting, node);
    while ((ready = poll(&(struct pollfd){fd, POLLIN}, 1, -1)) < 0 && errno == EINTR &&
           signals_restart())
        continue;
    pthread_cleanup_pop(true);
    /* The step that woke us may not be over, and its records must come before the caller's. */
    if (node->hall->turns && pthread_mutex_lock(&node->lock) == 0)
        pthread_mutex_unlock(&node->lock);
    return ready < 0 ? EINTR : 0;
}
