/* The hall is the one file of a fabric that every process maps. `weir exec` lays it out, and each
 * process that opens the device takes a seat in it. A QP number's top byte is its seat.
 *
 * Nothing here is ever locked, so a process may be stopped or killed at any instruction. The one
 * mutex of a seat is never waited for: the tenant holds it all its life, and since it is robust,
 * the kernel itself marks the seat when the tenant dies. */
#ifndef WEIR_WIRE_HALL_H
#define WEIR_WIRE_HALL_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire/choice.h"

/* In the environment: the fabric's folder, the file of this invocation's faults, and its party. A
 * party is the processes of one invocation, and has a number. */
#define WEIR_FABRIC_VARIABLE "WEIR_EXEC_FABRIC"
#define WEIR_FAULTS_VARIABLE "WEIR_EXEC_FAULTS"
#define WEIR_PARTY_VARIABLE "WEIR_EXEC_PARTY"
/* In the folder. The second is there once a process of that party has opened the device. */
#define WEIR_HALL_FILE "hall"
#define WEIR_OPENED_FILE "opened-%u"

enum {
    WEIR_SEATS = 255, /* Seat 0 stays empty, so that a small wrong number reaches nobody. */
    WEIR_SEAT_SHIFT = 16,
    WEIR_CACHE_LINE = 64,
};

/* To sleep: listen, look once more for work, wait. Ringing costs nothing while nobody listens. */
struct weir_bell {
    _Atomic uint32_t listening, rings;
};

/* A seat's dealings with the conductor, when turns are taken. */
struct weir_stance {
    _Atomic uint32_t parked;     /* The program waits to make a call; the conductor clears this. */
    _Atomic uint32_t ordered;    /* The device is to take a step; the tenant clears this. */
    _Atomic uint32_t awaiting;   /* How many threads sleep in a verbs call. */
    _Atomic uint64_t turns;      /* How many it has asked for. */
    _Atomic uint32_t free_polls; /* It may poll in vain so many more times without asking. */
    uint32_t verb;               /* The call, or WEIR_VERB_COUNT for a sleep. */
    uint32_t idle_polls;         /* In a row, with nothing new in the device. */
    uint32_t cqs;
    bool written_to;   /* A peer has changed its memory. */
    uint64_t pause_ns; /* A sleep or the fault `slow` makes the next call this much later. */
    uint64_t due_ns;   /* When the device next has something to do. */
};

struct weir_seat {
    _Alignas(WEIR_CACHE_LINE) pthread_mutex_t life;
    _Atomic uint32_t tenant; /* Counts the fabric's processes from 1. */
    _Atomic uint32_t knocks; /* Changes with `callers`. */
    _Atomic int cpu;         /* Where the program last polled in vain. */
    int32_t pid;
    uint32_t party;
    uint64_t pid_space; /* The namespace in which `pid` means this process. */
    _Alignas(WEIR_CACHE_LINE) struct weir_bell thread_bell;
    struct weir_bell poller_bell;
    _Alignas(WEIR_CACHE_LINE) struct weir_stance stance;
    _Atomic uint32_t callers[WEIR_SEATS]; /* By seat, the tenant that has laid a ring to here. */
};

struct weir_hall {
    uint64_t layout; /* WEIR_HALL_LAYOUT. */
    bool roce, turns;
    uint32_t qp_skip; /* Where its QP numbers start, so that another fabric's reach nobody here. */
    _Atomic uint32_t tenants, parties;
    _Atomic uint32_t trouble; /* The errno with which a ring could not be laid. */
    struct weir_seat seats[WEIR_SEATS];

    /* Only if turns are taken. */
    _Atomic uint64_t now_ns;
    struct weir_bell conductor_bell;
    _Atomic uint32_t lulls;             /* Counts the times when no process had a call to make. */
    _Atomic uint32_t lobby[WEIR_SEATS]; /* The processes that wait for a seat, by id. */
    struct weir_choices choices;
};

/* Two builds of Weir must not meet in one fabric. Count the top half up when a meaning changes. */
#define WEIR_HALL_LAYOUT (UINT64_C(1) << 32 | sizeof(struct weir_hall))

/* Maps a file whole, and gives its size; or NULL, with errno. If `*size` is not 0, it first makes
 * the file and reserves every page, so that a full /dev/shm is an error now and no SIGBUS later. */
void *weir_shared_map(const char *path, size_t *size);

void weir_hall_init(struct weir_hall *hall);
/* For the calling thread, which must live as long as its process. Gives 0 if all are taken. */
uint32_t weir_seat_take(struct weir_hall *hall, uint32_t party);
/* 0 if the seat is empty or its tenant has died. */
uint32_t weir_seat_tenant(const struct weir_seat *seat);
uint32_t weir_hall_population(const struct weir_hall *hall);
uint64_t weir_own_pid_space(void);

uint64_t weir_host_now_ns(void);
/* Sleeps while `*word` is `seen`, until woken, or until that time of the host's, or WEIR_NEVER. */
void weir_futex_wait(_Atomic uint32_t *word, uint32_t seen, uint64_t until_ns);
void weir_futex_wake(_Atomic uint32_t *word);

/* Gives what to pass to weir_futex_wait() on `rings`. */
uint32_t weir_bell_listen(struct weir_bell *bell);
/* After publishing the work. False if nobody listened. */
bool weir_bell_ring(struct weir_bell *bell);

#endif
