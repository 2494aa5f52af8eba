/* Wire headers, and the heads behind them, from a connected peer that lies. See peers.h. */
#include "fuzz/peers.h"

enum {
    ON_LOW_LANE = 1 << 5,
    RAW = 1 << 6,   /* Not even the header is made for it. */
    AGAIN = 1 << 7, /* The last message of that type, with a new number. */
    R1 = PEERS_RANK_1,
};

static void forge(uint8_t kind, struct fuzz_input *input)
{
    enum weir_lane lane = kind & ON_LOW_LANE ? LOW : HIGH;
    struct weir_header header = {kind % ON_LOW_LANE % WEIR_MESSAGE_COUNT};
    uint8_t bytes[UINT8_MAX];
    size_t length = kind & AGAIN ? 0 : fuzz_byte(input);
    header.head_length = kind & AGAIN ? 0 : fuzz_byte(input);
    fuzz_bytes(input, bytes, length);
    const struct script_qp *target = script_qp(0, 1, lane);
    if (!target || !script_qp(1, 0, lane) || (target->plan.receives && !target->receives.length))
        return;
    const uint8_t *body = bytes;
    if (kind & AGAIN && cast[1].posted[header.type]) {
        body = g_bytes_get_data(cast[1].posted[header.type], &length);
        weir_header_decode(&header, body, length);
        header.number = 0;
        body += WEIR_HEADER_BYTES;
        length -= WEIR_HEADER_BYTES;
    }
    if (kind & RAW)
        script_forge_bytes(1, 0, lane, body, length);
    else
        script_forge(1, 0, lane, header, body, length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    peers_play(&(struct peers_liar){.forge = forge}, (struct fuzz_input){data, size});
    return 0;
}

/* A lie that changes nothing yet. */
#define BLANK(type, offset) PEERS_TAMPER, WEIR_MESSAGE_##type, offset, 0
#define SETTLE PEERS_SETTLE, 0

void fuzz_sow(GPtrArray *seeds)
{
    PEERS_SOW(seeds, BLANK(ACTIVE, 4), BLANK(CREDIT, 8), BLANK(RING_OFFER, 32), BLANK(FIN, 4),
              PEERS_SEND, 8, PEERS_SEND, R1 | 8, SETTLE, PEERS_SEND, 8, PEERS_SEND, 8, PEERS_SEND,
              8, PEERS_SEND, R1 | 8, PEERS_SEND, R1 | 9, SETTLE, PEERS_CLOSE, R1, SETTLE);
    PEERS_SOW(seeds, BLANK(EAGER, 48), BLANK(RENDEZVOUS, 56), BLANK(FRAGMENT, 48), PEERS_PUT,
              R1 | 3, PEERS_PUT, R1 | 120, PEERS_PUT, R1 | 6, SETTLE, PEERS_RECEIVE, 3,
              PEERS_RECEIVE, 4, PEERS_RECEIVE, 126, SETTLE, PEERS_PUT, R1 | 41, SETTLE);
    PEERS_SOW(seeds, BLANK(DONE, 16), BLANK(ACCEPT, 20), BLANK(REFUSE, 20), BLANK(RESUME, 20),
              BLANK(PULL, 56), PEERS_PUT, 5, PEERS_PUT, 121, PEERS_PUT, 7, PEERS_PUT, 7, SETTLE,
              PEERS_RECEIVE, R1 | 124, PEERS_RECEIVE, R1 | 126, SETTLE, PEERS_SETTLE, R1, SETTLE);
    PEERS_SOW(seeds, BLANK(GET, 48), BLANK(REPLY, 16), BLANK(OFFER, 56), BLANK(MISS, 16), PEERS_GET,
              4, SETTLE, PEERS_SERVE, 127, PEERS_SERVE, R1 | 127, PEERS_GET, 100, PEERS_GET, R1 | 4,
              PEERS_GET, R1 | 100, PEERS_PASS, 8, SETTLE);
    PEERS_SOW(seeds, BLANK(ATOMIC, 24), BLANK(ATOMIC_REPLY, 3), PEERS_ATOMIC, 0, PEERS_ATOMIC, R1,
              PEERS_PUT, R1 | 2, SETTLE, PEERS_FORGE, AGAIN | WEIR_MESSAGE_EAGER, PEERS_FORGE,
              WEIR_MESSAGE_ACTIVE, 2, 0, 1, 2, SETTLE, PEERS_FORGE, RAW, 16, 0, WEIR_WIRE_VERSION,
              WEIR_MESSAGE_CREDIT, 0, 0, 9, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, SETTLE);
}

size_t fuzz_mutate(uint8_t *data, size_t size, size_t room, GRand *dice)
{
    return fuzz_mutate_bytes(data, size, room, dice);
}
