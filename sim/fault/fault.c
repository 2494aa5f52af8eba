/* The table of faults, the list of those that a run asks for, and the rule by which they fire. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/units.h"
#include "fault/inject.h"

#define ON_THE_WIRE "only the simulator can reach the packets on the wire"
#define IN_THE_DEVICE "only the simulator can reach inside the device"

const struct weir_fault_row weir_fault_rows[WEIR_FAULT_KINDS + 1] = {
    [WEIR_FAULT_DROP] = {"drop", "a packet that the rank sends is lost", ON_THE_WIRE},
    [WEIR_FAULT_DELAY] = {"delay", "a packet that the rank sends is late, and others pass it",
                          ON_THE_WIRE, .time_key = "by", .time_ns = 20 * WEIR_US},
    [WEIR_FAULT_OOB_LOSS] = {"oob-loss", "an out-of-band message that the rank sends is lost"},
    [WEIR_FAULT_OOB_REPEAT] = {"oob-repeat",
                               "an out-of-band message reaches the rank again, at once or later",
                               .time_key = "by", .time_ns = 100 * WEIR_MS},
    [WEIR_FAULT_POST_ERROR] = {"post-error", "a post fails with a device error"},
    [WEIR_FAULT_NO_BUFFER] = {"no-buffer", "a post fails for want of a buffer"},
    [WEIR_FAULT_REGISTRATION_ERROR] = {"registration-error", "memory cannot be pinned",
                                       .fatal = true},
    [WEIR_FAULT_RELAXED_ORDERING] = {"relaxed-ordering",
                                     "the bytes of a write to the rank land out of order",
                                     IN_THE_DEVICE},
    [WEIR_FAULT_QP_ERROR] = {"qp-error", "a QP goes into its error state", IN_THE_DEVICE,
                             .once = true, .fatal = true},
    [WEIR_FAULT_LINK_DOWN] = {"link-down", "the rank's link goes down for a while", ON_THE_WIRE,
                              .once = true, .fatal = true, .time_key = "for", .time_ns = WEIR_MS},
    [WEIR_FAULT_KILL] = {"kill", "the rank dies without a goodbye", .once = true, .fatal = true},
    [WEIR_FAULT_SLOW] = {"slow", "the rank pauses after doing something", .time_key = "by",
                         .time_ns = 100 * WEIR_US},
    [WEIR_FAULT_CONNECT_ERROR] = {"connect-error", "a QP's step to RTR times out"},
    [WEIR_FAULT_RTS_ERROR] = {"rts-error", "a QP reaches RTR, and then fails to reach RTS",
                              IN_THE_DEVICE, .fatal = true},
    [WEIR_FAULT_STRAY_PORT] = {"stray-port", "the rank's first port is on a subnet of its own",
                               IN_THE_DEVICE},
    [WEIR_FAULT_CALL] = {"ibv_VERB", "under weir exec, a call of that verb fails, with errno=NAME",
                         IN_THE_DEVICE, .fatal = true},
};

struct weir_faults *weir_faults_new(void)
{
    return calloc(1, sizeof(struct weir_faults));
}

void weir_faults_free(struct weir_faults *faults)
{
    free(faults);
}

struct weir_faults *weir_faults_share(const struct weir_faults *faults)
{
    struct weir_faults *shared =
        mmap(NULL, sizeof *faults, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return shared == MAP_FAILED ? NULL : memcpy(shared, faults, sizeof *faults);
}

void weir_faults_take_back(struct weir_faults *faults, struct weir_faults *shared)
{
    *faults = *shared;
    munmap(shared, sizeof *shared);
}

enum weir_status weir_faults_check(const struct weir_faults *faults, enum weir_nic_kind nic,
                                   uint32_t ranks, struct weir_error *error)
{
    for (size_t i = 0; i < weir_faults_count(faults); i++) {
        const struct weir_fault *fault = &faults->fault[i];
        const char *sim_only = weir_fault_rows[fault->kind].sim_only;
        if (fault->kind == WEIR_FAULT_CALL)
            return WEIR_FAIL(error, WEIR_ERR_INVALID,
                             "fault '%s' is for a verbs program under weir exec", fault->text);
        if (sim_only && nic != WEIR_NIC_SIM && nic != WEIR_NIC_AUTO)
            return WEIR_FAIL(error, WEIR_ERR_INVALID, "fault '%s' needs the simulated NIC: %s",
                             fault->text, sim_only);
        if (fault->rank != WEIR_EVERY_RANK && fault->rank >= ranks)
            return WEIR_FAIL(error, WEIR_ERR_INVALID,
                             "fault '%s' names rank %" PRIu64 ", but the last rank is %u",
                             fault->text, fault->rank, ranks - 1);
    }
    return WEIR_OK;
}

void weir_faults_reset(struct weir_faults *faults)
{
    for (size_t i = 0; i < weir_faults_count(faults); i++)
        faults->fault[i].seen = faults->fault[i].fired = 0;
}

size_t weir_faults_count(const struct weir_faults *faults)
{
    return faults ? faults->count : 0;
}

enum weir_fault_kind weir_faults_kind(const struct weir_faults *faults, size_t index)
{
    return faults->fault[index].kind;
}

const char *weir_faults_text(const struct weir_faults *faults, size_t index)
{
    return faults->fault[index].text;
}

uint64_t weir_faults_fired(const struct weir_faults *faults, size_t index)
{
    return __atomic_load_n(&faults->fault[index].fired, __ATOMIC_RELAXED);
}

static bool takes(struct weir_injector *injector, struct weir_fault *fault)
{
    uint32_t rank = injector->recorder->rank;
    enum weir_fault_ruling ruling =
        weir_fault_rule(fault, rank, injector->recorder->now - injector->start_ns);
    if (ruling != WEIR_FAULT_BY_CHANCE)
        return ruling == WEIR_FAULT_FIRES;
    struct weir_choice choice = {WEIR_CHOOSE_FAULT, rank, 2, fault->rate};
    return injector->chooser->choose(injector->chooser, &choice) != 0;
}

void weir_injector_fire(struct weir_injector *injector, struct weir_fault *fault, int32_t peer)
{
    struct weir_record record = weir_record_of(WEIR_KIND_FAULT, peer);
    record.fault.lane = WEIR_NO_LANE;
    record.fault.count = __atomic_add_fetch(&fault->fired, 1, __ATOMIC_RELAXED);
    record.fault.kills = fault->kind == WEIR_FAULT_KILL;
    weir_record_write(injector->recorder, &record, fault->text, strlen(fault->text),
                      record.fault.kills ? &(struct weir_keep){0} : NULL);
}

const struct weir_fault *weir_injector_try(struct weir_injector *injector,
                                           enum weir_fault_kind kind, int32_t peer)
{
    /* Every fault of the kind sees it, so that `nth=2` and `nth=3` count the same things. */
    const struct weir_fault *taker = NULL;
    for (size_t i = 0; i < injector->faults->count; i++) {
        struct weir_fault *fault = &injector->faults->fault[i];
        if (fault->kind == kind && takes(injector, fault)) {
            weir_injector_fire(injector, fault, peer);
            taker = fault;
        }
    }
    return taker;
}
