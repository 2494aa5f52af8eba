/* ship short|long|mixed: sends records down the stream, and checks what comes out.
 * This file is given: the check uses its own copy. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "bring_up.h"
#include "stream.h"

/* A record is a digit, which is how many fragments it has, or L for the most. */
static const struct workload {
    const char *name, *records;
    bool extras;
} workloads[] = {
    {"short", "111111111111111111111111", true},
    {"long", "11L2L3L21L12L", false},
    {"mixed", "1121L11311211L11", true},
    {NULL},
};

static const struct workload *workload = workloads;
static atomic_uint *delivered; /* Whole records. A real producer could not see this. */

static struct fragment make_fragment(uint32_t record, unsigned index)
{
    char size = workload->records[record - 1];
    return (struct fragment){.record = record,
                             .index = (uint8_t)index,
                             .count = size == 'L' ? MOST_FRAGMENTS : (uint8_t)(size - '0'),
                             .payload = (record * 100 + index) * 0x9e3779b97f4a7c15};
}

void deliver(const struct fragment *const *fragments, unsigned count)
{
    static unsigned index;
#ifdef GATHER
    if (count != fragments[0]->count)
        fail("record %u was delivered in pieces", fragments[0]->record);
#endif
    for (unsigned i = 0; i < count; i++) {
        struct fragment wanted = make_fragment(*delivered + 1, index);
        if (fragments[i]->payload != wanted.payload)
            fail("fragment %u of record %u was due, but fragment %u of record %u was delivered",
                 index, wanted.record, fragments[i]->index, fragments[i]->record);
        index = (index + 1) % wanted.count;
        *delivered += index == 0;
    }
}

static void produce(uint32_t record)
{
    struct fragment fragments[MOST_FRAGMENTS];
    for (unsigned index = 0; index < MOST_FRAGMENTS; index++) {
        fragments[index] = make_fragment(record, index);
#ifdef SYNC
        fragments[index].sync = workload->extras && record % 7 == 0;
#endif
    }
    stream_send(fragments);
#ifdef SYNC
    if (fragments->sync && *delivered < record)
        fail("stream_send() returned before record %u, a sync, was delivered", record);
#endif
#ifdef DUPLICATES
    if (workload->extras && record % 3 == 1 && workload->records[record])
        stream_send(fragments);
#endif
}

int main(int argc, char **argv)
{
    while (argc == 2 && workload->name && strcmp(workload->name, argv[1]) != 0)
        workload++;
    if (argc != 2 || !workload->name)
        fail("usage: ship short|long|mixed");
    uint32_t records = (uint32_t)strlen(workload->records);
    delivered = link_share(sizeof *delivered);
    struct link link;
    link_open(&link, SEND_SLOTS, CREDITS, 2 * sizeof(struct fragment));
    bring_up(&link, stream_open);
#ifdef SLEEP
    if (strcmp(workload->name, "mixed") == 0)
        stream_allow_sleep();
#endif

    for (uint32_t record = 1; link.rank == PRODUCER && record <= records; record++)
        produce(record);
    while (link.rank == CONSUMER && *delivered < records)
        stream_serve();

    int status = link_close(&link);
    if (link.rank == PRODUCER && status == 0)
        printf("%u records were delivered.\n", *delivered);
    return status;
}
