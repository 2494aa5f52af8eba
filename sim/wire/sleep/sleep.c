/* Preloaded for a repeatable run, so that a program's sleeps pass in virtual time. Otherwise the
 * host's clock would decide where in the order of calls a sleeper comes back. */
#include <dlfcn.h>
#include <errno.h>

#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "wire/node.h"

#pragma weak weir_node_sleep
#pragma weak weir_node_await_lull

/* A longer sleep is likely to be a wait for a signal, which only a real one can serve. */
#define LONGEST_SECONDS 5

WEIR_API int clock_nanosleep(clockid_t clock_id, int flags, const struct timespec *req,
                             struct timespec *rem)
{
    bool plain = !flags && (clock_id == CLOCK_REALTIME || clock_id == CLOCK_MONOTONIC) && req &&
                 (uint64_t)req->tv_sec <= LONGEST_SECONDS && (uint64_t)req->tv_nsec < WEIR_SECOND;
    int saved = errno, failure = 0;
    if (!plain || !weir_node_sleep || !weir_node_sleep(req->tv_sec * WEIR_SECOND + req->tv_nsec)) {
        int (*real)(clockid_t, int, const struct timespec *, struct timespec *) =
            dlsym(RTLD_NEXT, "clock_nanosleep");
        failure = real(clock_id, flags, req, rem);
        if (!failure && weir_node_await_lull)
            weir_node_await_lull();
    }
    errno = saved;
    return failure;
}

WEIR_API int nanosleep(const struct timespec *requested_time, struct timespec *remaining)
{
    int failure = clock_nanosleep(CLOCK_REALTIME, 0, requested_time, remaining);
    if (failure)
        errno = failure;
    return failure ? -1 : 0;
}

WEIR_API int usleep(useconds_t useconds)
{
    return nanosleep(&(struct timespec){useconds / 1000000, useconds % 1000000 * 1000L}, NULL);
}

WEIR_API unsigned sleep(unsigned seconds)
{
    struct timespec left = {seconds, 0};
    return nanosleep(&left, &left) == 0 ? 0 : (unsigned)left.tv_sec;
}
