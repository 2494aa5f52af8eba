/* Small verbs programs that each do one awkward thing: `acts NAME`. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plain.h"

enum {
    BIG = 4 << 20, /* Many times what a ring holds. */
    CROWD = 48,
    IMPATIENT = 4, /* A timeout of 65 us. */
};

static struct host host;
static struct channel channel;
static int line;

/* Gives the child's id, or 0 in the child. */
static pid_t pair_up(size_t bytes, uint8_t timeout)
{
    pid_t child = fork_peer(&line);
    host = host_open(bytes);
    host.timeout = timeout;
    channel = channel_connect(&host, line);
    return child;
}

static void fill(size_t offset, size_t length, unsigned salt)
{
    for (size_t i = 0; i < length; i++)
        host.memory[offset + i] = (uint8_t)(i + i / 4093 + salt);
}

static void check(size_t offset, size_t length, unsigned salt)
{
    for (size_t i = 0; i < length; i++)
        MUST(host.memory[offset + i] == (uint8_t)(i + i / 4093 + salt));
}

static int finish(pid_t child)
{
    return child ? await_peer(child) : 0;
}

/* Both fill both rings at once, with a send and then a read. */
static int flood(void)
{
    pid_t child = pair_up(3 * BIG, 12);
    fill(0, BIG, !child);
    post_receive(&channel, BIG, BIG);
    meet(line);
    post(&channel, IBV_WR_SEND, 0, BIG, 0);
    post(&channel, IBV_WR_RDMA_READ, 2 * BIG, BIG, 0);
    for (int i = 0; i < 3; i++)
        complete(&host);
    check(BIG, BIG, !!child);
    check(2 * BIG, BIG, !!child);
    meet(line);
    return finish(child);
}

static int ping(void)
{
    pid_t child = pair_up(2, 12);
    for (int i = 0; i < 50; i++) {
        post_receive(&channel, 1, 1);
        meet(line);
        host.memory[0] = (uint8_t)i;
        post(&channel, IBV_WR_SEND, 0, 1, 0);
        complete(&host);
        complete(&host);
        MUST(host.memory[1] == i);
    }
    meet(line);
    return finish(child);
}

static void stop(pid_t child)
{
    MUST(kill(child, SIGSTOP) == 0 && waitpid(child, NULL, WUNTRACED) == child);
}

/* A stopped peer is outwaited, and holds up nobody else even when its ring is full. The pauses only
 * give a wrong timeout its chance. */
static int stopped(void)
{
    int other_line;
    pid_t other = fork_peer(&other_line);
    if (!other) {
        host = host_open(BIG);
        channel_connect(&host, other_line);
        meet(other_line);
        return 0;
    }
    pid_t child = pair_up(BIG, IMPATIENT);
    if (!child) {
        meet(line);
        check(0, BIG, 7);
        return 0;
    }
    struct channel elsewhere = channel_connect(&host, other_line);
    fill(0, BIG, 7);
    stop(child);
    post(&channel, IBV_WR_RDMA_WRITE, 0, 1, 0);
    usleep(50000); /* With room in the ring, since a QP that cannot resend spends no retries. */
    post(&channel, IBV_WR_RDMA_WRITE, 0, BIG, 0);
    post(&elsewhere, IBV_WR_RDMA_WRITE, 0, BIG, 0);
    MUST(complete(&host).qp_num == elsewhere.qp->qp_num);
    usleep(getenv("LONG_PAUSE") ? 2000000 : 50000);
    MUST(ibv_poll_cq(host.cq, 1, &(struct ibv_wc){0}) == 0);
    kill(child, SIGCONT);
    complete(&host);
    complete(&host);
    meet(line);
    meet(other_line);
    return await_peer(child) | await_peer(other);
}

/* The peer is killed wherever it happens to be, with both rings full. */
static int killed(void)
{
    pid_t child = pair_up(BIG, 8);
    for (int done = 0;; done++) {
        post(&channel, IBV_WR_RDMA_WRITE, 0, BIG, 0);
        if (child && done == 2)
            kill(child, SIGKILL);
        struct ibv_wc wc = next_completion(&host);
        if (wc.status != IBV_WC_SUCCESS) {
            MUST(wc.status == IBV_WC_RETRY_EXC_ERR && done >= 2);
            return await_peer(child) != 128 + SIGKILL;
        }
    }
}

/* One leaves as soon as it has posted, and the other as soon as it has received. */
static int farewell(void)
{
    pid_t child = pair_up(BIG + 1, 8);
    post_receive(&channel, child ? 0 : BIG, child ? BIG : 1);
    meet(line);
    if (!child) {
        complete(&host);
        fill(0, BIG, 3);
        post(&channel, IBV_WR_SEND, 0, BIG, 0);
        return 0;
    }
    post(&channel, IBV_WR_SEND, BIG, 1, 0);
    MUST(await_peer(child) == 0);
    complete(&host);
    complete(&host);
    check(0, BIG, 3);
    return 0;
}

/* Each waits for the other's write without making a call. */
static int spin(void)
{
    pid_t child = pair_up(2, 14);
    for (uint8_t round = 1; round <= 5; round++) {
        while (((volatile uint8_t *)host.memory)[1] != round - !!child)
            continue;
        host.memory[0] = round;
        post(&channel, IBV_WR_RDMA_WRITE, 0, 1, 1);
        complete(&host);
    }
    meet(line);
    return finish(child);
}

static int doze(void)
{
    pid_t child = pair_up(1, 14);
    if (child) {
        sleep(3);
        post(&channel, IBV_WR_SEND, 0, 1, 0);
    } else {
        post_receive(&channel, 0, 1);
        while (ibv_poll_cq(host.cq, 1, &(struct ibv_wc){0}) == 0)
            usleep(100000);
        return 0;
    }
    complete(&host);
    return await_peer(child);
}

/* Everybody writes to everybody. */
static int crowd(void)
{
    static int lines[CROWD][CROWD];
    for (int a = 0; a < CROWD; a++) {
        for (int b = 0; b < a; b++) {
            int ends[2];
            MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
            lines[a][b] = ends[0];
            lines[b][a] = ends[1];
        }
    }
    int me = CROWD - 1;
    pid_t child = 0;
    while (me > 0 && !(child = fork()))
        me--;
    const size_t share = 5000;
    host = host_open(CROWD * share);
    fill(me * share, share, me);
    for (int peer = 0; peer < CROWD; peer++) {
        if (peer == me)
            continue;
        channel = channel_connect(&host, lines[me][peer]);
        post(&channel, IBV_WR_RDMA_WRITE, me * share, share, me * share);
    }
    for (int i = 1; i < CROWD; i++)
        complete(&host);
    for (int peer = 0; peer < CROWD; peer++) {
        if (peer != me)
            meet(lines[me][peer]);
        check(peer * share, share, peer);
    }
    return finish(child);
}

/* A send that nobody will ever receive, while both go on polling. */
static int hang(void)
{
    if (pair_up(1, 14))
        post(&channel, IBV_WR_SEND, 0, 1, 0);
    puts("hanging");
    fflush(stdout);
    return complete(&host).status;
}

/* Takes the next completion for its own send's, so it hangs if the answer gets there first. */
static int presume(void)
{
    pid_t child = pair_up(2, 14);
    struct channel back = channel_connect(&host, line);
    post_receive(child ? &back : &channel, 1, 1);
    meet(line);
    if (child) {
        post(&channel, IBV_WR_SEND, 0, 1, 0);
        complete(&host);
        while (complete(&host).opcode != IBV_WC_RECV)
            continue;
    } else {
        complete(&host);
        post(&back, IBV_WR_SEND, 0, 1, 0);
        complete(&host);
    }
    meet(line);
    return finish(child);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } acts[] = {{"flood", flood},       {"ping", ping}, {"stopped", stopped}, {"killed", killed},
                {"farewell", farewell}, {"spin", spin}, {"doze", doze},       {"crowd", crowd},
                {"presume", presume},   {"hang", hang}};
    for (size_t i = 0; argc == 2 && i < sizeof acts / sizeof *acts; i++)
        if (strcmp(argv[1], acts[i].name) == 0)
            return acts[i].run();
    errx(2, "name an act");
}
