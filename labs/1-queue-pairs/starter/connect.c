/* Lab 1: take a QP from RESET to RTS. link.h says what a link and an address hold. */
#include "connect.h"

/* `mask` says which fields of `attr` are meant. Each step demands its own set, and refuses others.
 */
static void modify(struct link *link, struct ibv_qp_attr *attr, int mask)
{
    must(ibv_modify_qp(link->qp, attr, mask), "ibv_modify_qp");
}

static void to_init(struct link *link)
{
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT,
        .port_num = PORT,
        .pkey_index = 0,
        .qp_access_flags = 0,
    };
    modify(link, &attr, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS);
}

static void to_rtr(struct link *link, const struct address *peer)
{
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_RTR, .dest_qp_num = peer->qp_number,
        /* The rest is yours. */
    };
    modify(link, &attr, IBV_QP_STATE | IBV_QP_DEST_QPN);
}

static void to_rts(struct link *link)
{
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_RTS,
        /* The rest is yours. */
    };
    modify(link, &attr, IBV_QP_STATE);
}

void connect_link(struct link *link)
{
    struct address peer;
    to_init(link);
    link_tell(link, &link->own, sizeof link->own);
    link_hear(link, &peer, sizeof peer);
    to_rtr(link, &peer);
    to_rts(link);
    post_greeting_receive(link);
}
