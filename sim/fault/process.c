/* Faults for a rank that is a real process. Its seams are wrapped as in a simulation; `kill` and
 * `slow` ride on its clock, which the transport reads once in every call. */
#include <signal.h>

#include "fault/inject.h"

struct process {
    struct weir_clock clock;
    struct weir_world inner;
    struct weir_wrapper wrapper;
    struct weir_fault *doom; /* The first `kill at=` for this rank, or NULL. */
    uint64_t doom_at;
    uint64_t
        seq; /* The recorder's, at the last reading. If it has moved, the rank did something. */
};

static void suffer(struct process *process)
{
    struct weir_injector *injector = &process->wrapper.injector;
    if (weir_injector_offer(injector, WEIR_FAULT_KILL, WEIR_NO_PEER))
        raise(SIGKILL);
    const struct weir_fault *slow = weir_injector_offer(injector, WEIR_FAULT_SLOW, WEIR_NO_PEER);
    if (slow)
        g_usleep((slow->time_ns + WEIR_US - 1) / WEIR_US);
}

static uint64_t clock_now(struct weir_clock *clock)
{
    struct process *process = (struct process *)clock;
    struct weir_recorder *recorder = process->inner.recorder;
    if (recorder->seq != process->seq)
        suffer(process);
    process->seq = recorder->seq;
    uint64_t now = process->inner.clock->now(process->inner.clock);
    if (now >= process->doom_at) {
        recorder->now = now;
        weir_injector_fire(&process->wrapper.injector, process->doom, WEIR_NO_PEER);
        raise(SIGKILL);
    }
    return now;
}

static void clock_sleep(struct weir_clock *clock, const struct weir_sleep *sleep)
{
    struct process *process = (struct process *)clock;
    struct weir_sleep shorter = *sleep;
    uint64_t due = WEIR_MIN(process->doom_at, weir_wrapper_deadline(&process->wrapper));
    shorter.until = WEIR_MIN(sleep->until, due);
    process->inner.clock->sleep(process->inner.clock, &shorter);
}

static void release(void *owner)
{
    struct process *process = owner;
    weir_wrapper_detach(&process->wrapper, &process->inner);
    if (process->inner.release)
        process->inner.release(process->inner.owner);
    g_free(process);
}

static void find_doom(struct process *process)
{
    const struct weir_injector *injector = &process->wrapper.injector;
    for (size_t i = 0; i < injector->faults->count; i++) {
        struct weir_fault *fault = &injector->faults->fault[i];
        uint64_t at =
            weir_later(injector->start_ns, weir_fault_moment_ns(fault, injector->recorder->rank));
        if (fault->kind == WEIR_FAULT_KILL && at < process->doom_at) {
            process->doom = fault;
            process->doom_at = at;
        }
    }
}

void weir_faults_wrap(struct weir_faults *faults, struct weir_chooser *chooser,
                      struct weir_world *world)
{
    if (!weir_faults_count(faults))
        return;
    world->recorder->now = world->clock->now(world->clock);
    struct process *process = g_new(struct process, 1);
    *process = (struct process){
        .clock = {clock_now, clock_sleep, world->clock->spin_ns},
        .inner = *world,
        .wrapper.injector = {faults, chooser, world->recorder, world->recorder->now},
        .doom_at = WEIR_NEVER,
        .seq = world->recorder->seq,
    };
    find_doom(process);
    weir_wrapper_attach(&process->wrapper, world);
    world->clock = &process->clock;
    world->release = release;
    world->owner = process;
}
