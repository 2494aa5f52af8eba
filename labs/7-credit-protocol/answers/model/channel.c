/* A model answer to lab 7.
 *
 * Of the receives, CREDITS are for data and the rest for credit messages. A credit message returns
 * at least WINDOW credits, which cannot be spent again until it has been polled and its buffer
 * reposted. So at most CREDITS / WINDOW of them are ever unhandled, and they need no credits of
 * their own. Fewer than WINDOW are left owing, so a sender can get CREDITS - WINDOW + 1 ahead. */
#include "channel.h"

#include <errno.h>

#include <weir/annotate.h>

enum {
    CREDITS = 4,
    WINDOW = 2,
};

struct packet {
    uint32_t returns;
    bool has_message;
    struct message message;
};

static struct link *connection;
static struct ibv_mr *region;
static struct {
    struct packet in[RECEIVES], out[SEND_SLOTS];
} buffers;

static int credits = CREDITS, owed;
static uint64_t posted, completed;
static uint64_t unread[RECEIVES], arrived, taken; /* A queue of indices into buffers.in. */
static struct weir_annotation *shown;

static void post_receive(uint64_t index)
{
    struct ibv_sge place = {(uintptr_t)(buffers.in + index), sizeof *buffers.in, region->lkey};
    struct ibv_recv_wr *refused, request = {index, .sg_list = &place, .num_sge = 1};
    must(ibv_post_recv(connection->qp, &request, &refused), "ibv_post_recv");
}

void channel_open(struct link *link)
{
    connection = link;
    shown = weir_declare_credits("credits", link->qp, credits);
    if (!(region = ibv_reg_mr(link->pd, &buffers, sizeof buffers, IBV_ACCESS_LOCAL_WRITE)))
        fail("ibv_reg_mr");
    for (int index = 0; index < RECEIVES; index++)
        post_receive(index);
}

/* Sends all that is owed, and the message if there is one. If it cannot, nothing has changed. */
static bool post(const struct message *message)
{
    if (posted - completed == SEND_SLOTS)
        return false;
    struct packet *packet = &buffers.out[posted % SEND_SLOTS];
    *packet = (struct packet){.returns = owed, .has_message = message != NULL};
    if (message) {
        packet->message = *message;
        weir_mark_spend(shown, 1, --credits);
    }
    owed = 0;
    if (packet->returns)
        weir_mark_grant(shown, packet->returns, owed);

    struct ibv_sge place = {(uintptr_t)packet, sizeof *packet, region->lkey};
    struct ibv_send_wr *refused, request = {posted, .sg_list = &place, .num_sge = 1,
                                            .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED};
    int error = ibv_post_send(connection->qp, &request, &refused);
    if (error != ENOMEM) {
        must(error, "ibv_post_send");
        posted++;
        return true;
    }
    if (message)
        weir_mark_refund(shown, 1, ++credits);
    if (packet->returns)
        weir_mark_ungrant(shown, packet->returns, owed = (int)packet->returns);
    return false;
}

bool channel_send(const struct message *message)
{
    return credits > 0 && post(message);
}

bool channel_receive(struct message *message)
{
    if (taken == arrived)
        return false;
    uint64_t index = unread[taken++ % RECEIVES];
    *message = buffers.in[index].message;
    post_receive(index);
    weir_mark_release(shown, 1, ++owed);
    return true;
}

static void handle_packet(uint64_t index)
{
    const struct packet *packet = &buffers.in[index];
    if (packet->returns)
        weir_mark_return(shown, packet->returns, credits += (int)packet->returns);
    if (packet->has_message) {
        weir_mark_arrive(shown, 1);
        unread[arrived++ % RECEIVES] = index;
    } else {
        post_receive(index);
    }
}

void channel_progress(void)
{
    for (struct ibv_wc wc; ibv_poll_cq(connection->cq, 1, &wc) == 1;) {
        if (wc.status != IBV_WC_SUCCESS)
            fail("%s", ibv_wc_status_str(wc.status));
        if (wc.opcode == IBV_WC_SEND)
            completed++;
        else
            handle_packet(wc.wr_id);
    }
    if (owed >= WINDOW)
        post(NULL);
}
