/* The thread that steps the device while the program makes no call.
 *
 * To be woken for every packet costs the sender a system call, which is waste while the program
 * polls. So the thread listens to its bell only while it finds itself needed. After a run of looks
 * at which it was not, it stops listening and merely looks in every millisecond. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/posix.h"
#include "wire/inside.h"

#define SPARE_LOOKS 8
#define NAP_NS WEIR_MS
/* Shorter than the usual acknowledgement timeouts, so that arming one need not wake the thread. It
 * is also how soon a death is noticed by those whom it leaves waiting for room. */
#define DOZE_NS (10 * WEIR_MS)
#define FAREWELL_NS (5 * WEIR_SECOND)

static bool is_spare(const struct weir_node *node)
{
    return node->spare_looks >= SPARE_LOOKS;
}

/* Steps, and gives when to do so next. */
static uint64_t look(struct weir_node *node, uint64_t *calls_seen)
{
    bool called = node->calls != *calls_seen;
    *calls_seen = node->calls;
    node->served = false;
    if (!called)
        node->spare_looks = 0;
    node->seat->thread_bell.listening = !is_spare(node);
    weir_node_step(node);
    pthread_cond_broadcast(&node->stepped);

    uint64_t patience = is_spare(node) ? NAP_NS : DOZE_NS;
    if (node->served && !node->idle)
        node->spare_looks = 0;
    else if (called && !is_spare(node))
        node->spare_looks++;
    uint64_t deadline = weir_node_deadline_ns(node);
    return called || node->stuck ? WEIR_MIN(deadline, node->now_ns + patience) : deadline;
}

static void stand_in(struct weir_node *node)
{
    struct weir_bell *bell = &node->seat->thread_bell;
    for (uint64_t calls_seen = 0;;) {
        uint32_t rings = bell->rings;
        uint64_t until = node->thread_wakes_ns = look(node, &calls_seen);
        pthread_mutex_unlock(&node->lock);
        weir_futex_wait(&bell->rings, rings, until);
        bell->listening = 0; /* Awake, so there is no need to ring again. */
        pthread_mutex_lock(&node->lock);
    }
}

/* Since Linux 6.12, a thread that asks for a short slice may interrupt one that spins. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } wish;
    if (syscall(SYS_sched_getattr, 0, &wish, sizeof wish, 0) != 0 || wish.policy != SCHED_OTHER)
        return;
    wish.slice_ns = 100 * WEIR_US;
    syscall(SYS_sched_setattr, 0, &wish, 0);
}

static void *live(void *argument)
{
    struct weir_node *node = argument;
    ask_for_short_slices();
    node->number = weir_seat_take(node->hall, node->party);
    node->started = 1;
    weir_futex_wake(&node->started);
    pthread_mutex_lock(&node->lock);
    if (node->device)
        (node->hall->turns ? weir_turn_obey : stand_in)(node);
    pthread_mutex_unlock(&node->lock);
    return NULL;
}

int weir_fallback_start(struct weir_node *node)
{
    pthread_t thread;
    int failure = weir_thread_start(&thread, live, node, true); /* Its copies may fault. */
    if (failure)
        return failure;
    pthread_setname_np(thread, "weir0");
    pthread_detach(thread);
    while (!node->started)
        weir_futex_wait(&node->started, 0, WEIR_NEVER);
    if (!node->number)
        return EUSERS;
    node->seat = &node->hall->seats[node->number];
    node->tenant = node->seat->tenant;
    return 0;
}

void weir_fallback_summon(struct weir_node *node)
{
    node->spare_looks = 0;
    node->seat->thread_bell.listening = 1;
}

void weir_fallback_remind(struct weir_node *node)
{
    uint64_t needed = weir_node_deadline_ns(node);
    if (node->stuck)
        needed = WEIR_MIN(needed, node->now_ns + DOZE_NS);
    /* A program that polls takes the step itself. */
    if (needed >= node->thread_wakes_ns || is_spare(node))
        return;
    node->thread_wakes_ns = 0;
    node->seat->thread_bell.rings++;
    weir_futex_wake(&node->seat->thread_bell.rings);
}

/* Hardware would long since have sent what was posted and acknowledged what arrived, so a process
 * that exits first waits for room in its rings. The waits are limited: a peer may be stopped for
 * good, and exit() may come from a signal handler that interrupted a call. */
__attribute__((destructor)) static void say_farewell(void)
{
    struct weir_node *node = weir_this_node;
    struct timespec limit = weir_timespec_in(WEIR_SECOND);
    if (!node || node->seat->pid != getpid() || pthread_mutex_timedlock(&node->lock, &limit) != 0)
        return;
    if (!node->hall->turns) {
        weir_fallback_summon(node);
        weir_node_step(node);
        weir_fallback_remind(node);
    }
    for (uint64_t packets = UINT64_MAX;
         node->stuck || weir_model_wants_to_transmit(node->device);) {
        if (packets != node->packets)
            limit = weir_timespec_in(FAREWELL_NS);
        packets = node->packets;
        if (pthread_cond_timedwait(&node->stepped, &node->lock, &limit) == ETIMEDOUT)
            break;
    }
    pthread_mutex_unlock(&node->lock);
}
