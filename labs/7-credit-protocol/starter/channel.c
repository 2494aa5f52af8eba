/* Lab 7: your credit protocol. channel.h says what each function must do. */
#include "channel.h"

#include <weir/annotate.h>

/* What crosses the wire. Add what your protocol needs. */
struct packet {
    struct message message;
};

static struct link *connection;
static struct ibv_mr *region;
static struct {
    struct packet in[RECEIVES];
    struct packet out[SEND_SLOTS]; /* The device may read one until its send has completed. */
} buffers;

/* The completion will have the buffer's index as its wr_id. */
static void post_receive(uint64_t index)
{
    struct ibv_sge place = {(uintptr_t)&buffers.in[index], sizeof(struct packet), region->lkey};
    struct ibv_recv_wr request = {.wr_id = index, .sg_list = &place, .num_sge = 1}, *refused;
    must(ibv_post_recv(connection->qp, &request, &refused), "ibv_post_recv");
}

void channel_open(struct link *link)
{
    connection = link;
    region = ibv_reg_mr(link->pd, &buffers, sizeof buffers, IBV_ACCESS_LOCAL_WRITE);
    if (!region)
        fail("cannot register the buffers");
    for (uint64_t index = 0; index < RECEIVES; index++)
        post_receive(index);
}

bool channel_send(const struct message *message)
{
    (void)message;
    fail("channel_send() is not written yet");
}

bool channel_receive(struct message *message)
{
    (void)message;
    return false;
}

void channel_progress(void)
{
    struct ibv_wc wc;
    while (ibv_poll_cq(connection->cq, 1, &wc) == 1) {
        if (wc.status != IBV_WC_SUCCESS)
            fail("a completion says: %s", ibv_wc_status_str(wc.status));
        /* wc.opcode is IBV_WC_SEND or IBV_WC_RECV. */
    }
}
