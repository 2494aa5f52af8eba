/* Explanations on stderr.
 *
 * A mistake in a loop is made a million times, and some programs fail calls on purpose to learn a
 * limit. So each kind of line appears a few times and then stops; the trace keeps them all. */
#include "ibverbs/explain.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "watch/watch.h"

enum {
    LINES_OF_A_KIND = 3,
    KINDS = 256,
};

/* Counts a line of this kind. It takes no lock, so a fork cannot leave one held. */
static uint64_t count_line(const char *topic, int code)
{
    static struct {
        _Atomic uint64_t key, lines;
    } kinds[KINDS];
    uint64_t key = (uint64_t)(uintptr_t)topic << 8 ^ (uint8_t)code;
    for (size_t i = 0; i < KINDS; i++) {
        uint64_t found = atomic_load(&kinds[i].key);
        if (found == key ||
            (!found &&
             (atomic_compare_exchange_strong(&kinds[i].key, &found, key) || found == key)))
            return ++kinds[i].lines;
    }
    return UINT64_MAX;
}

/* One write, so that lines of several processes do not mix; and not a cancellation point. */
static void say(const char *text, const char *ending)
{
    const char *quiet = getenv("WEIR_EXEC_QUIET");
    if (quiet && *quiet && strcmp(quiet, "0") != 0)
        return;
    int saved = errno;
    char line[1024];
    int length = snprintf(line, sizeof line, "%s: %.64s[%d]: %s%s\n", WEIR_IBV_DEVICE_NAME,
                          program_invocation_short_name, getpid(), text, ending);
    syscall(SYS_write, STDERR_FILENO, line, WEIR_MIN((size_t)length, sizeof line - 1));
    errno = saved;
}

void weir_ibv_explain(const char *topic, int code, const char *format, ...)
{
    uint64_t count = count_line(topic, code);
    if (count > LINES_OF_A_KIND)
        return;
    char text[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    say(text, count == LINES_OF_A_KIND ? " (no more of these will be shown)" : "");
}

int weir_ibv_unsupported(const char *name)
{
    if (count_line(name, EOPNOTSUPP) == 1) {
        char text[160];
        snprintf(text, sizeof text, "%s: EOPNOTSUPP: the simulated device does not have this call",
                 name);
        weir_watch_note(true, text);
        say(text, "");
    }
    return errno = EOPNOTSUPP;
}
