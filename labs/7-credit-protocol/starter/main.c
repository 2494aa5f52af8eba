/* chat WORKLOAD...: uses the channel, and holds it to its promises.
 * This file is given: the check uses its own copy. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "bring_up.h"
#include "channel.h"

enum {
    MESSAGES = 16,
    NAP_US = 100,
    LINGER_NAPS = 8,
    LINGER_NAP_US = 5000,
};

static struct link pair;
/* What each rank has done. Only the workloads may look, and a real peer could not. */
static struct {
    atomic_uint sent, read, workloads;
} * done;

static struct message make_message(int rank, uint32_t number)
{
    struct message message = {.number = number};
    for (uint32_t i = 0; i < sizeof message.bytes; i++)
        message.bytes[i] = (uint8_t)(number * 31 + i + (uint32_t)rank * 101);
    return message;
}

static bool try_send(void)
{
    static struct message message;
    message = make_message(pair.rank, done[pair.rank].sent);
    bool taken = channel_send(&message);
    memset(&message, 0xee, sizeof message); /* It is ours again. */
    done[pair.rank].sent += taken;
    /* One more, for a message that the reader is being handed this moment. */
    uint32_t unread = done[pair.rank].sent - done[!pair.rank].read;
    if (unread > RECEIVES + 1)
        fail("the channel has taken %u messages that are still unread", unread);
    return taken;
}

static bool try_read(void)
{
    struct message got, wanted = make_message(!pair.rank, done[pair.rank].read);
    if (!channel_receive(&got))
        return false;
    if (got.number != wanted.number)
        fail("message %u came in the place of message %u", got.number, wanted.number);
    if (memcmp(&got, &wanted, sizeof got) != 0)
        fail("message %u came with the wrong bytes", got.number);
    done[pair.rank].read++;
    return true;
}

static void repeat(unsigned count, bool (*attempt)(void))
{
    while (count > 0)
        if (attempt())
            count--;
        else
            channel_progress();
}

/* Keeps the channel going, but neither sends nor reads. */
static void idle(unsigned naps, unsigned nap_us)
{
    while (naps-- > 0) {
        channel_progress();
        usleep(nap_us);
    }
}

/* Each message is answered, so there is never more than one on its way. */
static void ping_pong(void)
{
    for (unsigned round = 0; round < MESSAGES; round++) {
        repeat(1, pair.rank == 0 ? try_send : try_read);
        repeat(1, pair.rank == 0 ? try_read : try_send);
    }
}

/* Rank 0 sends as fast as it may. Rank 1 says nothing, and twice stops reading for a while. */
static void one_way(void)
{
    for (unsigned half = 0; half < 2; half++) {
        if (pair.rank == 1)
            idle(6, NAP_US);
        repeat(MESSAGES / 2, pair.rank == 0 ? try_send : try_read);
    }
}

/* Rank 1 reads only while rank 0 is DEPTH ahead, so each number of credits gets left owing. */
static void lagging(void)
{
    if (pair.rank == 0) {
        repeat(MESSAGES, try_send);
        return;
    }
    for (unsigned left = MESSAGES; left > 0; left--) {
        while (done[0].sent - done[1].read < (left < DEPTH ? left : DEPTH))
            idle(1, NAP_US);
        repeat(1, try_read);
    }
}

/* Both send as fast as they may, and read only when they may not. */
static void both_ways(void)
{
    for (unsigned to_send = MESSAGES, to_read = MESSAGES; to_send || to_read;) {
        while (to_send && try_send())
            to_send--;
        channel_progress();
        while (to_read && try_read())
            to_read--;
    }
}

/* Both send a burst before either reads, as in a halo exchange. */
static void swap(void)
{
    for (unsigned round = 0; round < 4; round++) {
        repeat(DEPTH, try_send);
        repeat(DEPTH, try_read);
    }
}

static const struct workload {
    const char *name;
    void (*run)(void);
} workloads[] = {
    {"ping-pong", ping_pong}, {"one-way", one_way}, {"lagging", lagging},
    {"both-ways", both_ways}, {"swap", swap},       {NULL},
};

static const struct workload *find(const char *name)
{
    for (const struct workload *workload = workloads; workload->name; workload++)
        if (strcmp(workload->name, name) == 0)
            return workload;
    fail("usage: chat WORKLOAD..., of ping-pong, one-way, lagging, both-ways and swap");
}

int main(int argc, char **argv)
{
    find(argc > 1 ? argv[1] : "");
    done = link_share(2 * sizeof *done);
    link_open(&pair, SEND_SLOTS, RECEIVES, 0);
    bring_up(&pair, channel_open);
    for (int i = 1; i < argc; i++) {
        find(argv[i])->run();
        done[pair.rank].workloads++;
    }
    /* The other end may still need credits from this one. Then the channel should fall silent. */
    while (done[!pair.rank].workloads < done[pair.rank].workloads)
        idle(1, NAP_US);
    idle(LINGER_NAPS, LINGER_NAP_US);
    int status = link_close(&pair);
    if (pair.rank == 0 && status == 0)
        printf("%u messages crossed, whole and in order.\n", done[0].read + done[1].read);
    return status;
}
