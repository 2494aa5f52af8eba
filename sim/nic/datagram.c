/* UD: a message is one packet, from any QP that knows this one's number and Q_Key.
 *
 * The first 40 bytes of every receive are kept for the packet's route header, whether or not it has
 * one, and count towards `byte_len`. A packet with the wrong Q_Key, or with no receive waiting,
 * vanishes: its sender has long since seen a success. */
#include <arpa/inet.h>
#include <netinet/ip.h>
#include <string.h>

#include "nic/model.h"

/* A request whose Q_Key has this bit means "the QP's own". */
#define OWN_QKEY UINT32_C(0x80000000)

enum {
    NEXT_HEADER_IS_BTH = 0x1b,
    LOCAL_HEADER_BYTES = 8 + 2, /* What the route header's length leaves out, besides itself. */
    UDP_BYTES = 8,
    IPV4_IN_GID = 12
};

void weir_model_datagram_address(const struct weir_model_qp *qp, const struct weir_model_send *send,
                                 struct weir_model_packet *packet)
{
    const struct weir_model_destination *to = weir_model_destination_of(qp, send);
    weir_model_address_write(qp->device, &to->address, packet);
    packet->dest_qp = to->qp_num;
    packet->qkey = to->qkey & OWN_QKEY ? qp->attr.qkey : to->qkey;
}

static uint16_t checksum(const struct iphdr *header)
{
    uint16_t words[sizeof *header / sizeof(uint16_t)];
    memcpy(words, header, sizeof words);
    uint32_t sum = 0;
    for (size_t i = 0; i < WEIR_LEN(words); i++)
        sum += words[i];
    sum = (sum & 0xffff) + (sum >> 16);
    return ~(sum + (sum >> 16));
}

/* RoCE v2 over IPv4 has no GRH, so the IP header stands in its second half. */
static void write_ipv4(const struct weir_model_route *route, uint16_t length, uint8_t *prefix)
{
    struct iphdr header = {.version = 4,
                           .ihl = sizeof header / 4,
                           .tos = route->traffic_class,
                           .tot_len = htons(sizeof header + length),
                           .frag_off = htons(IP_DF),
                           .ttl = route->hop_limit,
                           .protocol = IPPROTO_UDP};
    memcpy(&header.saddr, route->sgid + IPV4_IN_GID, sizeof header.saddr);
    memcpy(&header.daddr, route->dgid + IPV4_IN_GID, sizeof header.daddr);
    header.check = checksum(&header);
    memcpy(prefix + WEIR_MODEL_GRH_BYTES - sizeof header, &header, sizeof header);
}

static void write_prefix(bool roce, const struct weir_model_packet *packet, uint8_t *prefix)
{
    static const uint8_t mapped[IPV4_IN_GID] = {[10] = 0xff, [11] = 0xff};
    const struct weir_model_route *route = &packet->route;
    uint16_t length = weir_model_packet_bytes(packet) - WEIR_MODEL_GRH_BYTES - LOCAL_HEADER_BYTES +
                      (roce ? UDP_BYTES : 0);
    if (roce && !memcmp(route->dgid, mapped, sizeof mapped)) {
        write_ipv4(route, length, prefix);
        return;
    }
    struct ibv_grh grh = {.version_tclass_flow =
                              htonl(6U << 28 | route->traffic_class << 20 | route->flow_label),
                          .paylen = htons(length),
                          .next_hdr = roce ? IPPROTO_UDP : NEXT_HEADER_IS_BTH,
                          .hop_limit = route->hop_limit};
    memcpy(grh.sgid.raw, route->sgid, sizeof grh.sgid);
    memcpy(grh.dgid.raw, route->dgid, sizeof grh.dgid);
    memcpy(prefix, &grh, sizeof grh);
}

static enum ibv_wc_status store(struct weir_model_qp *qp, const struct weir_model_packet *packet,
                                struct weir_error *why)
{
    const struct weir_model_receive *receive = qp->receive;
    if (receive->length < WEIR_MODEL_GRH_BYTES + packet->length) {
        weir_error_set(
            why, WEIR_ERR_LENGTH,
            "the receive holds %u bytes, and needs %d for the GRH and %u for the message",
            receive->length, WEIR_MODEL_GRH_BYTES, packet->length);
        return IBV_WC_LOC_LEN_ERR;
    }
    uint32_t pd = weir_model_receive_queue_of(qp)->pd;
    uint8_t bytes[WEIR_MODEL_GRH_BYTES] = {0};
    struct weir_model_packet prefix = {.payload = bytes,
                                       .length = packet->global ? sizeof bytes : 0};
    if (packet->global)
        write_prefix(qp->device->config.roce, packet, bytes);
    bool stored = weir_model_scatter(qp->device, pd, receive->sge, 0, &prefix, why) &&
                  weir_model_scatter(qp->device, pd, receive->sge, sizeof bytes, packet, why);
    return stored ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
}

void weir_model_datagram_receive(struct weir_model_qp *qp, const struct weir_model_packet *packet)
{
    struct weir_error why;
    if (packet->qkey != qp->attr.qkey) {
        weir_error_set(&why, WEIR_ERR_ACCESS, "its Q_Key is %#x, and the QP's is %#x", packet->qkey,
                       qp->attr.qkey);
        weir_model_note_drop(qp->device, qp, packet, why.message);
        return;
    }
    if (!weir_model_receive_take(qp)) {
        weir_model_note_drop(qp->device, qp, packet,
                             "no receive is posted, and UD does not try again");
        return;
    }
    enum ibv_wc_status status = store(qp, packet, &why);
    if (status == IBV_WC_SUCCESS) {
        weir_model_receive_deliver(qp, packet, WEIR_MODEL_GRH_BYTES + packet->length);
        return;
    }
    weir_error_prefix(&why, "a datagram from QP %#x: ", packet->src_qp);
    weir_model_qp_enter_error(
        qp, (struct weir_model_failure){.why = why.message, .receive_status = status});
}
