/* Each process sends the other a greeting. This file is given: the check uses its own copy.
 *
 *     hello
 *     hello read           Each then fetches the other's motto by RDMA READ.
 *     hello late RANK MS   That rank is slow to act on whatever it hears while connecting. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "connect.h"

struct greeting {
    char text[32];
    uint64_t motto_address;
    uint32_t motto_key;
};

static struct {
    struct greeting sent, heard;
    char motto[32], fetched[32];
} memory;
static struct ibv_mr *region;

void post_greeting_receive(struct link *link)
{
    struct ibv_sge place = {(uintptr_t)&memory.heard, sizeof memory.heard, region->lkey};
    struct ibv_recv_wr request = {.sg_list = &place, .num_sge = 1}, *refused;
    must(ibv_post_recv(link->qp, &request, &refused), "ibv_post_recv");
}

static void post(struct link *link, enum ibv_wr_opcode opcode, void *bytes, uint32_t length)
{
    struct ibv_sge place = {(uintptr_t)bytes, length, region->lkey};
    struct ibv_send_wr *refused,
        request = {
            .sg_list = &place, .num_sge = 1, .opcode = opcode, .send_flags = IBV_SEND_SIGNALED};
    if (opcode == IBV_WR_RDMA_READ) {
        request.wr.rdma.remote_addr = memory.heard.motto_address;
        request.wr.rdma.rkey = memory.heard.motto_key;
    }
    must(ibv_post_send(link->qp, &request, &refused), "ibv_post_send");
}

static void await_completion(struct link *link)
{
    struct ibv_wc wc;
    int count = 0;
    while (count == 0)
        count = ibv_poll_cq(link->cq, 1, &wc);
    if (count < 0 || wc.status != IBV_WC_SUCCESS)
        fail("a completion says: %s", count < 0 ? "no CQ" : ibv_wc_status_str(wc.status));
}

int main(int argc, char **argv)
{
    bool reads = argc == 2 && strcmp(argv[1], "read") == 0;
    bool late = argc == 4 && strcmp(argv[1], "late") == 0;
    if (argc > 1 && !reads && !late)
        fail("usage: hello [read | late RANK MS]");
    struct link link;
    link_open(&link, 2, 2, 0);
    region = ibv_reg_mr(link.pd, &memory, sizeof memory,
                        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
    if (!region)
        fail("cannot register memory");
    memory.sent = (struct greeting){"", (uintptr_t)memory.motto, region->rkey};
    snprintf(memory.sent.text, sizeof memory.sent.text, "hello from rank %d", link.rank);
    snprintf(memory.motto, sizeof memory.motto, "rank %d did not lift a finger", link.rank);

    if (late && strtol(argv[2], NULL, 10) == link.rank)
        link.late_ms = (unsigned)strtoul(argv[3], NULL, 10);
    connect_link(&link);
    link.late_ms = 0;

    post(&link, IBV_WR_SEND, &memory.sent, sizeof memory.sent);
    await_completion(&link); /* The send's and the receive's, in either order. */
    await_completion(&link);
    if (reads) {
        post(&link, IBV_WR_RDMA_READ, memory.fetched, sizeof memory.fetched);
        await_completion(&link);
    }
    int status = link_close(&link);
    if (link.rank == 0 && status == 0)
        printf("%s%s%s\n", memory.heard.text, reads ? "\n" : "", memory.fetched);
    return status;
}
