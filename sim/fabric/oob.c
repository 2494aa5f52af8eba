/* The simulated out-of-band channel: letters that take some microseconds and may pass one another.
 * A node remembers whom it has exchanged letters with, and they get its farewell after the last. */
#include <string.h>

#include "fabric/node.h"

static int by_rank(const void *a, const void *b)
{
    return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

static void meet(struct weir_node *node, uint32_t peer)
{
    g_tree_insert(node->acquaintances, GUINT_TO_POINTER(peer), NULL);
}

static void deliver(struct weir_alarm *alarm)
{
    struct weir_parcel *parcel = WEIR_OWNER(alarm, struct weir_parcel, arrival);
    struct weir_node *node = parcel->to;
    if (node->unplugged) {
        weir_parcel_free(parcel);
        return;
    }
    meet(node, parcel->letter.from);
    *(struct weir_parcel **)weir_fifo_push(&node->mailbox) = parcel;
    weir_node_notify(node);
}

static void mail(struct weir_node *node, uint32_t peer, enum weir_oob_news news, const void *bytes,
                 size_t length, uint64_t at)
{
    struct weir_parcel *parcel = weir_parcel_new(&node->fabric->nodes[peer], bytes, length);
    parcel->letter.news = news;
    parcel->letter.from = node->rank;
    parcel->letter.length = length;
    parcel->arrival.ring = deliver;
    weir_alarm_set(&node->fabric->agenda, &parcel->arrival, at, true);
    node->last_letter_at = WEIR_MAX(node->last_letter_at, at);
}

static uint64_t earliest_arrival(const struct weir_node *node)
{
    return weir_node_now(node) + weir_node_physics(node)->oob_ns;
}

static enum weir_status oob_send(struct weir_oob *oob, int32_t peer, const void *bytes,
                                 size_t length)
{
    struct weir_node *node = WEIR_OWNER(oob, struct weir_node, oob);
    if ((uint32_t)peer >= oob->ranks || length > WEIR_OOB_BYTES)
        return WEIR_ERR_INVALID;
    if (node->unplugged)
        return WEIR_ERR_PEER_GONE;
    weir_node_act(node, weir_node_physics(node)->post_ns);
    meet(node, peer);
    /* A kernel and a socket vary more than a switch does. */
    uint64_t delay_ns = 2 * weir_node_delay_ns(node, WEIR_CHOOSE_OOB_DELAY);
    mail(node, peer, WEIR_OOB_MESSAGE, bytes, length, earliest_arrival(node) + delay_ns);
    return WEIR_OK;
}

static bool oob_poll(struct weir_oob *oob, WEIR_UNUSED uint64_t now, struct weir_oob_input *input)
{
    struct weir_node *node = WEIR_OWNER(oob, struct weir_node, oob);
    if (!node->mailbox.count)
        return false;
    struct weir_parcel *parcel = *(struct weir_parcel **)weir_model_fifo_at(&node->mailbox, 0);
    weir_model_fifo_pop(&node->mailbox);
    *input = (struct weir_oob_input){parcel->letter.news, (int32_t)parcel->letter.from,
                                     parcel->letter.length};
    memcpy(input->bytes, parcel->bytes, input->length);
    weir_parcel_free(parcel);
    weir_node_act(node, weir_node_physics(node)->completion_ns);
    return true;
}

/* The simulated clock needs no descriptor: the fabric wakes a sleeper itself. */
static int oob_arm(WEIR_UNUSED struct weir_oob *oob)
{
    return -1;
}

static void oob_close(struct weir_oob *oob)
{
    weir_node_unplug(WEIR_OWNER(oob, struct weir_node, oob), WEIR_OOB_LEFT);
}

struct farewell {
    struct weir_node *node;
    enum weir_oob_news news;
};

static gboolean bid_farewell(void *peer, WEIR_UNUSED void *value, void *user)
{
    const struct farewell *farewell = user;
    struct weir_node *node = farewell->node;
    mail(node, GPOINTER_TO_UINT(peer), farewell->news, NULL, 0,
         WEIR_MAX(earliest_arrival(node), node->last_letter_at));
    return FALSE;
}

void weir_sim_oob_farewell(struct weir_node *node, enum weir_oob_news news)
{
    g_tree_foreach(node->acquaintances, bid_farewell, &(struct farewell){node, news});
}

void weir_sim_oob_open(struct weir_node *node)
{
    static const struct weir_oob_ops ops = {oob_send, oob_poll, oob_arm, oob_close};
    node->oob = (struct weir_oob){&ops, node->rank, node->fabric->plan.ranks, .incarnation = 1};
    node->mailbox.item_bytes = sizeof(struct weir_parcel *);
    node->acquaintances = g_tree_new(by_rank);
}

void weir_sim_oob_free(struct weir_node *node)
{
    weir_model_fifo_free(&node->mailbox);
    g_tree_destroy(node->acquaintances);
}
