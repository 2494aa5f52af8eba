/* What travels between devices: the fields of InfiniBand's transport headers, unpacked.
 *
 * A wire routes a packet by `dlid`, or by `dest_qp` among devices that share an address, and times
 * it by weir_model_packet_bytes(). It may lose, repeat, delay and reorder packets, though only RC
 * recovers from that. Apart from `payload` a packet is plain data. */
#ifndef WEIR_NIC_PACKET_H
#define WEIR_NIC_PACKET_H

#include <stdbool.h>
#include <stdint.h>

#define WEIR_MODEL_MAX_MTU 4096
#define WEIR_MODEL_GRH_BYTES 40
#define WEIR_MODEL_PSN_MASK UINT32_C(0xffffff)

/* An opcode's top three bits. UC has the SENDs and WRITEs below, and UD the two SEND_ONLYs. */
enum weir_model_service {
    WEIR_MODEL_RC = 0x00,
    WEIR_MODEL_UC = 0x20,
    WEIR_MODEL_UD = 0x60,
    WEIR_MODEL_SERVICE_MASK = 0xe0,
};

/* Its other five, as on the wire. */
enum weir_model_opcode {
    WEIR_MODEL_SEND_FIRST = 0x00,
    WEIR_MODEL_SEND_MIDDLE = 0x01,
    WEIR_MODEL_SEND_LAST = 0x02,
    WEIR_MODEL_SEND_LAST_IMM = 0x03,
    WEIR_MODEL_SEND_ONLY = 0x04,
    WEIR_MODEL_SEND_ONLY_IMM = 0x05,
    WEIR_MODEL_WRITE_FIRST = 0x06,
    WEIR_MODEL_WRITE_MIDDLE = 0x07,
    WEIR_MODEL_WRITE_LAST = 0x08,
    WEIR_MODEL_WRITE_LAST_IMM = 0x09,
    WEIR_MODEL_WRITE_ONLY = 0x0a,
    WEIR_MODEL_WRITE_ONLY_IMM = 0x0b,
    WEIR_MODEL_READ_REQUEST = 0x0c,
    WEIR_MODEL_READ_RESPONSE_FIRST = 0x0d,
    WEIR_MODEL_READ_RESPONSE_MIDDLE = 0x0e,
    WEIR_MODEL_READ_RESPONSE_LAST = 0x0f,
    WEIR_MODEL_READ_RESPONSE_ONLY = 0x10,
    WEIR_MODEL_ACKNOWLEDGE = 0x11,
    WEIR_MODEL_ATOMIC_ACKNOWLEDGE = 0x12,
    WEIR_MODEL_COMPARE_SWAP = 0x13,
    WEIR_MODEL_FETCH_ADD = 0x14,
};

/* What an acknowledgement says. An RNR NAK adds its timer code in the low five bits. */
enum weir_model_syndrome {
    WEIR_MODEL_ACK = 0x1f,
    WEIR_MODEL_NAK_RNR = 0x20,
    WEIR_MODEL_NAK_SEQUENCE = 0x60,
    WEIR_MODEL_NAK_INVALID = 0x61,
    WEIR_MODEL_NAK_ACCESS = 0x62,
    WEIR_MODEL_NAK_OPERATION = 0x63,
};

/* The global route header. */
struct weir_model_route {
    uint8_t sgid[16], dgid[16];
    uint32_t flow_label;
    uint8_t traffic_class, hop_limit;
};

struct weir_model_packet {
    uint16_t slid, dlid; /* Both 0 on RoCE. */
    uint8_t sl;
    bool global; /* It has a `route`, as every RoCE packet does. */
    uint8_t opcode;
    uint8_t syndrome; /* Responses. */
    bool ack_request;
    bool solicited;
    uint32_t dest_qp;
    uint32_t
        src_qp;    /* Only UD sends it. Otherwise it is for traces, and the receiver ignores it. */
    uint32_t qkey; /* UD. */
    uint32_t psn;
    uint32_t immediate; /* In network byte order. */
    uint32_t rkey;      /* With `address`: a WRITE's first packet, a READ or an atomic. */
    uint32_t dma_length;
    uint64_t address;
    uint64_t swap_add; /* In an atomic's acknowledgement, the value found. */
    uint64_t compare;
    uint32_t length; /* Of the payload; at most WEIR_MODEL_MAX_MTU. */
    struct weir_model_route route;
    uint8_t *payload;
};

/* What an opcode implies. */
enum weir_model_trait {
    WEIR_MODEL_IS_SEND = 1 << 0,
    WEIR_MODEL_IS_WRITE = 1 << 1,
    WEIR_MODEL_IS_READ = 1 << 2,
    WEIR_MODEL_IS_ATOMIC = 1 << 3,
    WEIR_MODEL_IS_RESPONSE = 1 << 4,
    WEIR_MODEL_IS_FIRST = 1 << 5,
    WEIR_MODEL_IS_LAST = 1 << 6,
    WEIR_MODEL_HAS_IMMEDIATE = 1 << 7,
};

/* 0 and "unknown" for an opcode that the model does not speak. */
unsigned weir_model_opcode_traits(uint8_t opcode);
const char *weir_model_opcode_name(uint8_t opcode);
/* Its size on an InfiniBand link: headers, padded payload and checksums. */
uint32_t weir_model_packet_bytes(const struct weir_model_packet *packet);

/* What the two timer codes mean. An acknowledgement timeout of 0 is WEIR_NEVER. */
uint64_t weir_model_rnr_timer_ns(uint8_t code);
uint64_t weir_model_ack_timeout_ns(uint8_t code);

#endif
