/* Three ranks in the scripted world, played by an input. Ranks 0 and 1 use the whole API on each
 * other, but what rank 1 sends may be changed or forged. Whatever it says, every operation ends
 * once, nothing leaks, and rank 0 can still talk to rank 2. */
#ifndef WEIR_TESTS_FUZZ_PEERS_H
#define WEIR_TESTS_FUZZ_PEERS_H

#include "fuzz/fuzz.h"
#include "support/script.h"

/* An input is a byte that picks the settings, then moves. A move is this, and one byte more. Its
 * top bit picks the rank, and the rest is a size or a kind. */
enum peers_move {
    PEERS_SETTLE,
    PEERS_PASS,
    PEERS_CONNECT,
    PEERS_CLOSE,
    PEERS_SEND,
    PEERS_PUT,
    PEERS_GET,
    PEERS_RECEIVE,
    PEERS_SERVE,
    PEERS_ATOMIC,
    PEERS_HOLD,
    PEERS_TAMPER, /* With the next message of a type: then an offset, and what to add there. */
    PEERS_FORGE,  /* The target's own. */
    PEERS_MOVES,
};

enum {
    PEERS_RANK_1 = 0x80,
    PEERS_SETTINGS = 8,
};

struct peers_liar {
    bool greetings; /* What it tampers with; otherwise messages. */
    void (*forge)(uint8_t kind, struct fuzz_input *input);
};

void peers_play(const struct peers_liar *liar, struct fuzz_input input);
/* Adds a seed of these moves under each of the settings. */
void peers_sow(GPtrArray *seeds, const uint8_t *moves, size_t length);
#define PEERS_SOW(seeds, ...) \
    peers_sow(seeds, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

#endif
