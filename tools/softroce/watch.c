#include "softroce/watch.h"

#include <errno.h>
#include <glib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/units.h"

static uint64_t now_ns(void)
{
    return (uint64_t)g_get_monotonic_time() * WEIR_US;
}

enum weir_status weir_watch_begin(struct weir_watch *watch, struct weir_error *error)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* Not nohup. */
        sigaddset(&set, SIGHUP);

    watch->deadline_ns = WEIR_NEVER;
    watch->signals = signalfd(-1, &set, SFD_CLOEXEC);
    if (watch->signals < 0)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot watch signals: %s", g_strerror(errno));
    sigprocmask(SIG_BLOCK, &set, &watch->blocked_before);
    return WEIR_OK;
}

void weir_watch_end(struct weir_watch *watch)
{
    close(watch->signals);
    sigprocmask(SIG_SETMASK, &watch->blocked_before, NULL);
}

void weir_watch_allow(struct weir_watch *watch, uint64_t duration_ns)
{
    uint64_t now = now_ns();
    watch->deadline_ns = now + MIN(duration_ns, WEIR_NEVER - now);
}

int weir_watch_wait(struct weir_watch *watch, struct pollfd *fds, nfds_t count)
{
    fds[0] = (struct pollfd){.fd = watch->signals, .events = POLLIN};
    for (uint64_t now = now_ns(); now < watch->deadline_ns; now = now_ns()) {
        uint64_t left_ms = (watch->deadline_ns - now) / WEIR_MS + 1;
        if (poll(fds, count, (int)MIN(left_ms, G_MAXINT)) <= 0)
            continue;
        struct signalfd_siginfo caught;
        if (fds[0].revents && read(watch->signals, &caught, sizeof caught) > 0)
            return (int)caught.ssi_signo;
        return WEIR_WATCH_READY;
    }
    return WEIR_WATCH_DEADLINE;
}
