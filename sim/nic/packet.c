/* The opcodes of the three services, and the two timer codes. */
#include "nic/packet.h"

#include "base/macros.h"
#include "base/units.h"

enum {
    SEND = WEIR_MODEL_IS_SEND,
    WRITE = WEIR_MODEL_IS_WRITE,
    READ = WEIR_MODEL_IS_READ,
    ATOMIC = WEIR_MODEL_IS_ATOMIC,
    RESPONSE = WEIR_MODEL_IS_RESPONSE,
    FIRST = WEIR_MODEL_IS_FIRST,
    LAST = WEIR_MODEL_IS_LAST,
    ONLY = FIRST | LAST,
    IMMEDIATE = WEIR_MODEL_HAS_IMMEDIATE,
};

/* Sizes in bytes. Every packet has a local route header, a base transport header and two CRCs. */
enum {
    COMMON = 8 + 12 + 4 + 2,
    DETH = 8,
    RETH = 16,
    AETH = 4,
    IMM = 4,
    ATOMIC_ETH = 28,
    ATOMIC_ACK_ETH = 8
};

#define ROW(opcode, traits, header_bytes) [WEIR_MODEL_##opcode] = {#opcode, traits, header_bytes}
#define ROW_IN(service, opcode, traits, header_bytes) \
    [WEIR_MODEL_##service | WEIR_MODEL_##opcode] = {#service "_" #opcode, traits, header_bytes}
#define RC_AND_UC(opcode, traits, header_bytes) \
    ROW(opcode, traits, header_bytes), ROW_IN(UC, opcode, traits, header_bytes)
static const struct {
    const char *name;
    unsigned traits;
    uint32_t header_bytes;
} opcodes[] = {
    RC_AND_UC(SEND_FIRST, SEND | FIRST, 0),
    RC_AND_UC(SEND_MIDDLE, SEND, 0),
    RC_AND_UC(SEND_LAST, SEND | LAST, 0),
    RC_AND_UC(SEND_LAST_IMM, SEND | LAST | IMMEDIATE, IMM),
    RC_AND_UC(SEND_ONLY, SEND | ONLY, 0),
    RC_AND_UC(SEND_ONLY_IMM, SEND | ONLY | IMMEDIATE, IMM),
    RC_AND_UC(WRITE_FIRST, WRITE | FIRST, RETH),
    RC_AND_UC(WRITE_MIDDLE, WRITE, 0),
    RC_AND_UC(WRITE_LAST, WRITE | LAST, 0),
    RC_AND_UC(WRITE_LAST_IMM, WRITE | LAST | IMMEDIATE, IMM),
    RC_AND_UC(WRITE_ONLY, WRITE | ONLY, RETH),
    RC_AND_UC(WRITE_ONLY_IMM, WRITE | ONLY | IMMEDIATE, RETH + IMM),
    ROW(READ_REQUEST, READ | ONLY, RETH),
    ROW(READ_RESPONSE_FIRST, RESPONSE | READ | FIRST, AETH),
    ROW(READ_RESPONSE_MIDDLE, RESPONSE | READ, 0),
    ROW(READ_RESPONSE_LAST, RESPONSE | READ | LAST, AETH),
    ROW(READ_RESPONSE_ONLY, RESPONSE | READ | ONLY, AETH),
    ROW(ACKNOWLEDGE, RESPONSE | ONLY, AETH),
    ROW(ATOMIC_ACKNOWLEDGE, RESPONSE | ATOMIC | ONLY, AETH + ATOMIC_ACK_ETH),
    ROW(COMPARE_SWAP, ATOMIC | ONLY, ATOMIC_ETH),
    ROW(FETCH_ADD, ATOMIC | ONLY, ATOMIC_ETH),
    ROW_IN(UD, SEND_ONLY, SEND | ONLY, DETH),
    ROW_IN(UD, SEND_ONLY_IMM, SEND | ONLY | IMMEDIATE, DETH + IMM),
};

unsigned weir_model_opcode_traits(uint8_t opcode)
{
    return opcode < WEIR_LEN(opcodes) ? opcodes[opcode].traits : 0;
}

const char *weir_model_opcode_name(uint8_t opcode)
{
    return weir_model_opcode_traits(opcode) ? opcodes[opcode].name : "unknown";
}

uint32_t weir_model_packet_bytes(const struct weir_model_packet *packet)
{
    uint32_t extra = packet->opcode < WEIR_LEN(opcodes) ? opcodes[packet->opcode].header_bytes : 0;
    return COMMON + (packet->global ? WEIR_MODEL_GRH_BYTES : 0) + extra +
           (packet->length + 3) / 4 * 4;
}

/* The wait doubles every two codes. Code 0 is the longest, as if it were 32. */
uint64_t weir_model_rnr_timer_ns(uint8_t code)
{
    unsigned step = code % 32 ? code % 32 : 32;
    if (step == 1)
        return 10 * WEIR_US;
    return (step % 2 ? 15 : 10) * WEIR_US << step / 2;
}

uint64_t weir_model_ack_timeout_ns(uint8_t code)
{
    return code % 32 ? UINT64_C(4096) << code % 32 : WEIR_NEVER;
}
