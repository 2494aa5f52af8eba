/* Making a command in a guest look like a child process.
 *
 * Three ports carry its streams, and on the fourth the two sides exchange lines:
 *
 *   guest: started                  the timeout counts from here
 *   host:  SIGNAL                   a number: pass it on, and soon kill what is left
 *   guest: ended STATUS OUT ERR     files are synced; the streams had this many bytes
 *
 * Ports are not ordered with one another, so only the counts tell us that no output is still on its
 * way. A guest is asked to stop rather than killed, because the trace of a hang is in its page
 * cache. We never block on a stream, so a stuck reader cannot hold off a timeout or a signal. */
#include "softroce/relay.h"

#include <errno.h>
#include <glib.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/units.h"

#define BOOT_LIMIT_NS (300 * WEIR_SECOND)
#define STOP_LIMIT_NS ((WEIR_JOB_GRACE_SECONDS + 17) * WEIR_SECOND)

struct stream {
    int from, to;         /* -1 once closed. */
    char bytes[PIPE_BUF]; /* As much as a writable pipe takes without blocking. */
    size_t start, end;
    uint64_t taken, expected;
};

struct relay {
    struct weir_watch *watch;
    struct stream streams[WEIR_PORT_CONTROL];
    int control;
    GString *heard;
    uint64_t timeout_ns;
    bool started, stopping, ended, abandoned;
    int write_errno;
    struct weir_softroce_outcome *outcome;
};

/* The first request goes to the command; a second, or one during boot, ends the guest at once. */
static void stop(struct relay *relay, int signal_number)
{
    if (!relay->stopping)
        relay->outcome->exit_status = WEIR_EXIT_SIGNALLED + signal_number;
    relay->abandoned = relay->stopping || relay->ended || !relay->started;
    relay->stopping = true;
    g_autofree char *line = g_strdup_printf("%d\n", signal_number);
    send(relay->control, line, strlen(line), MSG_NOSIGNAL);
    weir_watch_allow(relay->watch, STOP_LIMIT_NS);
}

static void hear_line(struct relay *relay, const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    if (strcmp(line, "started") == 0) {
        relay->started = true;
        weir_watch_allow(relay->watch, relay->timeout_ns);
    } else if (g_strv_length(words) == 4 && strcmp(words[0], "ended") == 0) {
        relay->ended = true;
        relay->outcome->exit_status = (int)g_ascii_strtoull(words[1], NULL, 10);
        relay->streams[WEIR_PORT_STDOUT].expected = g_ascii_strtoull(words[2], NULL, 10);
        relay->streams[WEIR_PORT_STDERR].expected = g_ascii_strtoull(words[3], NULL, 10);
        if (!relay->stopping) /* A slow reader is not the command's fault. */
            weir_watch_allow(relay->watch, WEIR_NEVER);
    }
}

static void hear(struct relay *relay)
{
    char bytes[128];
    ssize_t size = read(relay->control, bytes, sizeof bytes);
    if (size <= 0) {
        relay->control = -1;
        return;
    }
    g_string_append_len(relay->heard, bytes, size);
    for (char *end; (end = strchr(relay->heard->str, '\n'));) {
        *end = '\0';
        hear_line(relay, relay->heard->str);
        g_string_erase(relay->heard, 0, end + 1 - relay->heard->str);
    }
}

static void take(struct stream *stream)
{
    ssize_t size = read(stream->from, stream->bytes, sizeof stream->bytes);
    if (size > 0) {
        stream->taken += (size_t)size;
        stream->start = 0;
        stream->end = stream->to < 0 ? 0 : (size_t)size;
    } else if (size == 0 || errno != EAGAIN) {
        if (stream->from == STDIN_FILENO)
            shutdown(stream->to, SHUT_WR);
        stream->from = -1;
    }
}

static void give(struct relay *relay, struct stream *stream)
{
    ssize_t size = write(stream->to, stream->bytes + stream->start, stream->end - stream->start);
    if (size >= 0 || errno == EAGAIN) {
        stream->start += (size_t)MAX(size, 0);
        return;
    }
    stream->start = stream->end;
    stream->to = -1;
    if (stream == &relay->streams[WEIR_PORT_STDIN]) {
        stream->from = -1;
        return;
    }
    if (errno != EPIPE)
        relay->write_errno = errno;
    if (!relay->stopping && !relay->ended)
        stop(relay, SIGPIPE);
}

static bool is_holding(const struct stream *stream)
{
    return stream->start < stream->end;
}

static bool is_delivered(const struct relay *relay, enum weir_port port)
{
    const struct stream *stream = &relay->streams[port];
    return !is_holding(stream) && relay->ended && stream->taken >= stream->expected;
}

/* QEMU closes every port as it dies, and what it wrote before that is still passed on. */
static bool is_over(const struct relay *relay)
{
    bool over = relay->ended || relay->control < 0;
    for (enum weir_port port = WEIR_PORT_STDOUT; port <= WEIR_PORT_STDERR; port++)
        over &= is_delivered(relay, port) || relay->streams[port].from < 0;
    return over || relay->abandoned;
}

static void step(struct relay *relay)
{
    struct pollfd fds[1 + WEIR_PORT_COUNT], *ports = &fds[1];
    for (int i = 0; i < WEIR_PORT_CONTROL; i++) {
        const struct stream *stream = &relay->streams[i];
        ports[i] = is_holding(stream) ? (struct pollfd){stream->to, POLLOUT}
                                      : (struct pollfd){stream->from, POLLIN};
    }
    ports[WEIR_PORT_CONTROL] = (struct pollfd){relay->control, POLLIN};
    if (!relay->started) /* A boot that fails should use up no input. */
        ports[WEIR_PORT_STDIN].fd = -1;

    int event = weir_watch_wait(relay->watch, fds, G_N_ELEMENTS(fds));
    if (event == WEIR_WATCH_READY) {
        if (ports[WEIR_PORT_CONTROL].revents)
            hear(relay);
        for (int i = 0; i < WEIR_PORT_CONTROL; i++) {
            if (ports[i].revents && is_holding(&relay->streams[i]))
                give(relay, &relay->streams[i]);
            else if (ports[i].revents)
                take(&relay->streams[i]);
        }
    } else if (event == WEIR_WATCH_DEADLINE && !relay->started) {
        relay->abandoned = true;
    } else if (event == WEIR_WATCH_DEADLINE) {
        relay->outcome->timed_out |= !relay->stopping;
        stop(relay, SIGTERM);
    } else if (event != SIGCHLD) {
        stop(relay, event);
    }
}

static enum weir_status conclude(const struct relay *relay, struct weir_error *error)
{
    if (relay->write_errno)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot write the command's output: %s",
                         g_strerror(relay->write_errno));
    if (relay->stopping ||
        (is_delivered(relay, WEIR_PORT_STDOUT) && is_delivered(relay, WEIR_PORT_STDERR)))
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_ERR_PEER_GONE, "the guest %s",
                     relay->started ? "died while the command ran" : "did not boot");
}

enum weir_status weir_relay_run(struct weir_watch *watch, const int ports[WEIR_PORT_COUNT],
                                uint64_t timeout_ns, struct weir_softroce_outcome *outcome,
                                struct weir_error *error)
{
    g_autoptr(GString) heard = g_string_new(NULL);
    struct relay relay = {
        .watch = watch,
        .streams = {{STDIN_FILENO, ports[WEIR_PORT_STDIN]},
                    {ports[WEIR_PORT_STDOUT], STDOUT_FILENO},
                    {ports[WEIR_PORT_STDERR], STDERR_FILENO}},
        .control = ports[WEIR_PORT_CONTROL],
        .heard = heard,
        .timeout_ns = timeout_ns,
        .outcome = outcome,
    };
    /* Ignored, these become errors from write() and read(). A background job may not read its
     * terminal, and so gets an empty input instead of being suspended. */
    void (*on_pipe)(int) = signal(SIGPIPE, SIG_IGN);
    void (*on_terminal)(int) = signal(SIGTTIN, SIG_IGN);
    weir_watch_allow(watch, BOOT_LIMIT_NS);
    while (!is_over(&relay))
        step(&relay);
    signal(SIGPIPE, on_pipe);
    signal(SIGTTIN, on_terminal);
    return conclude(&relay, error);
}
