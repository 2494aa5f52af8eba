/* The host's clocks and threads. Not for the core, which is told the time and starts nothing. */
#ifndef WEIR_BASE_POSIX_H
#define WEIR_BASE_POSIX_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>

#include "base/units.h"

static inline uint64_t weir_clock_read_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * WEIR_SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec weir_timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / WEIR_SECOND), (long)(ns % WEIR_SECOND)};
}

/* The moment `ns` from now, as a timed wait on a mutex or a condition takes it. */
static inline struct timespec weir_timespec_in(uint64_t ns)
{
    return weir_timespec_of(weir_clock_read_ns(CLOCK_REALTIME) + ns);
}

/* Starts a thread inside somebody else's program, whose signals are for its own threads. One that
 * `may_fault` still gets those that a bad address raises. Gives 0 or an errno. */
static inline int weir_thread_start(pthread_t *thread, void *(*body)(void *), void *user,
                                    bool may_fault)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    if (may_fault) {
        sigdelset(&blocked, SIGSEGV);
        sigdelset(&blocked, SIGBUS);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int failure = pthread_create(thread, NULL, body, user);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

#endif
