/* RoCE v2 is InfiniBand's transport inside UDP:
 *
 *     Ethernet | IPv4 | UDP to port 4791 | BTH | what the opcode calls for | payload | pad | ICRC
 *
 * A trace has no payloads, so each is so many zeroes. It has no addresses either, so a rank's are
 * made from its number. */
#include "export/roce.h"

#include <string.h>

#include "base/words.h"

enum {
    IP_AT = 14,
    UDP_AT = IP_AT + 20,
    BTH_AT = UDP_AT + 8,
    BTH_END = BTH_AT + 12,
    ICRC_BYTES = 4,
    ROCE_PORT = 4791,
    DEFAULT_PKEY = 0xffff,
    USUAL_TTL = 64,
    LOST_TTL = 1, /* A capture cannot say that a packet was dropped, but this one would be. */
};

static void put(uint8_t **at, uint64_t value, unsigned bytes)
{
    while (bytes--)
        *(*at)++ = (uint8_t)(value >> 8 * bytes);
}

/* Rank 0 is 10.0.0.1, and nobody that we know is 10.255.255.254. */
static uint32_t host_of(int64_t rank)
{
    return rank < 0 ? 0xfffffe : (uint32_t)rank + 1;
}

static void put_transport(uint8_t **at, const struct weir_packet_record *packet, unsigned pad)
{
    put(at, packet->opcode, 1);
    put(at, (packet->solicited != 0) << 7 | 1 << 6 /* Not migrating. */ | pad << 4, 1);
    put(at, DEFAULT_PKEY, 2);
    put(at, packet->dest_qp & 0xffffff, 4);
    put(at, packet->ack_request ? 0x80 : 0, 1);
    put(at, packet->psn, 3);
}

static void put_extended_headers(uint8_t **at, const struct weir_packet_record *packet,
                                 const struct weir_packet_extra *extra)
{
    unsigned is = weir_model_opcode_traits(packet->opcode);
    bool response = is & WEIR_MODEL_IS_RESPONSE, atomic = is & WEIR_MODEL_IS_ATOMIC;
    bool names_memory = !response && is & WEIR_MODEL_IS_FIRST && !(is & WEIR_MODEL_IS_SEND);
    if ((packet->opcode & WEIR_MODEL_SERVICE_MASK) == WEIR_MODEL_UD) { /* DETH */
        put(at, packet->qkey, 4);
        put(at, packet->src_qp & 0xffffff, 4);
    }
    if (names_memory) { /* A RETH and an AtomicETH begin alike. */
        put(at, extra->address, 8);
        put(at, extra->rkey, 4);
    }
    if (names_memory && !atomic)
        put(at, extra->dma_length, 4);
    if (response && is & (WEIR_MODEL_IS_FIRST | WEIR_MODEL_IS_LAST)) { /* AETH */
        put(at, packet->syndrome, 1);
        put(at, 0, 3); /* The message sequence number, which the model does without. */
    }
    if (atomic) /* In an answer, this is the AtomicAckETH. */
        put(at, extra->swap_add, 8);
    if (atomic && !response)
        put(at, extra->compare, 8);
    if (is & WEIR_MODEL_HAS_IMMEDIATE)
        put(at, packet->immediate, 4);
}

static uint16_t ip_checksum(const uint8_t *header)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < UDP_AT - IP_AT; i += 2)
        sum += header[i] << 8 | header[i + 1];
    sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t) ~(sum + (sum >> 16));
}

static void put_network(uint8_t *frame, const struct weir_record *record, size_t length)
{
    uint32_t from = host_of(record->rank), to = host_of(record->peer);
    uint8_t *at = frame, *checksum = frame + IP_AT + 10;
    put(&at, UINT64_C(0x020000000000) | to, 6); /* Locally administered. */
    put(&at, UINT64_C(0x020000000000) | from, 6);
    put(&at, 0x0800, 2);

    put(&at, 0x4500, 2);
    put(&at, length - IP_AT, 2);
    put(&at, 0x4000, 4); /* Do not fragment. */
    put(&at, record->packet.lost ? LOST_TTL : USUAL_TTL, 1);
    put(&at, 17, 1);
    put(&at, 0, 2);
    put(&at, 10U << 24 | from, 4);
    put(&at, 10U << 24 | to, 4);
    put(&checksum, ip_checksum(frame + IP_AT), 2);

    put(&at, 0xc000 | record->packet.src_qp, 2); /* Keeps a QP's packets on one path. */
    put(&at, ROCE_PORT, 2);
    put(&at, length - UDP_AT, 2);
    put(&at, 0, 2); /* The ICRC does a checksum's job. */
}

static uint32_t crc32(uint32_t crc, const uint8_t *bytes, size_t length)
{
    static uint32_t table[256];
    for (uint32_t i = table[255] ? 256 : 0; i < 256; i++) {
        uint32_t row = i;
        for (int bit = 0; bit < 8; bit++)
            row = row >> 1 ^ (row & 1 ? 0xedb88320 : 0);
        table[i] = row;
    }
    for (size_t i = 0; i < length; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
    return crc;
}

/* `length` leaves out the CRC's own four bytes. What a switch may change counts as all ones, and so
 * does InfiniBand's absent link header. */
static uint32_t invariant_crc(const uint8_t *frame, size_t length)
{
    enum {
        LINK_HEADER_AT = IP_AT - 8
    };
    static const uint8_t variant[] = {IP_AT + 1,  IP_AT + 8,  IP_AT + 10, IP_AT + 11,
                                      UDP_AT + 6, UDP_AT + 7, BTH_AT + 4};
    uint8_t masked[BTH_END];
    memcpy(masked, frame, BTH_END);
    memset(masked, 0xff, IP_AT);
    for (size_t i = 0; i < WEIR_LEN(variant); i++)
        masked[variant[i]] = 0xff;
    uint32_t crc = crc32(UINT32_MAX, masked + LINK_HEADER_AT, BTH_END - LINK_HEADER_AT);
    return ~crc32(crc, frame + BTH_END, length - BTH_END);
}

size_t weir_roce_frame(uint8_t frame[WEIR_LONGEST_FRAME], const struct weir_moment *packet)
{
    const struct weir_record *record = &packet->record;
    struct weir_packet_extra extra = {0};
    memcpy(&extra, packet->extra, WEIR_MIN((size_t)record->extra, sizeof extra));
    unsigned payload = WEIR_MIN(record->packet.length, WEIR_MODEL_MAX_MTU), pad = -payload % 4;
    uint8_t *at = frame + BTH_AT;
    put_transport(&at, &record->packet, pad);
    put_extended_headers(&at, &record->packet, &extra);
    memset(at, 0, payload + pad);
    size_t covered = at - frame + payload + pad;
    put_network(frame, record, covered + ICRC_BYTES);
    uint32_t icrc = invariant_crc(frame, covered);
    memcpy(frame + covered, &icrc, ICRC_BYTES); /* Unlike the rest, it goes low byte first. */
    return covered + ICRC_BYTES;
}
