/* A primary copies blocks to a backup. So that small messages need not queue behind large ones, it
 * has two QPs: it writes a block on `bulk`, and says on `control` that the block is there.
 *
 * The bug: verbs orders nothing between two QPs, so the word can overtake the block. On a quiet
 * network it never does. With the argument `mended`, the primary first waits for the write. */
#include <string.h>

#include "plain.h"

enum {
    BLOCKS = 8,
    BLOCK_BYTES = 2048,
    WORD_AT = BLOCK_BYTES,
    ANSWER_AT = WORD_AT + 1,
};

static void primary(struct host *host, struct channel *control, struct channel *bulk, bool mended)
{
    for (int block = 1; block <= BLOCKS; block++) {
        memset(host->memory, block, BLOCK_BYTES);
        host->memory[WORD_AT] = block;
        post_receive(control, ANSWER_AT, 1);
        post(bulk, IBV_WR_RDMA_WRITE, 0, BLOCK_BYTES, 0);
        if (mended)
            complete(host);
        post(control, IBV_WR_SEND, WORD_AT, 1, 0);
        for (int left = mended ? 2 : 3; left > 0; left--)
            complete(host);
    }
}

static void backup(struct host *host, struct channel *control)
{
    for (int block = 0; block < BLOCKS; block++)
        post_receive(control, WORD_AT, 1);
    for (int left = 2 * BLOCKS; left > 0; left--) {
        if (complete(host).opcode != IBV_WC_RECV)
            continue;
        uint8_t block = host->memory[WORD_AT];
        if (host->memory[0] != block || host->memory[BLOCK_BYTES - 1] != block)
            errx(1, "block %d was announced, but the buffer holds block %d", block,
                 host->memory[0]);
        post(control, IBV_WR_SEND, ANSWER_AT, 1, 0);
    }
}

int main(int argc, char **argv)
{
    int socket;
    pid_t child = fork_peer(&socket);
    struct host host = host_open(ANSWER_AT + 1);
    struct channel control = channel_connect(&host, socket), bulk = channel_connect(&host, socket);
    if (child)
        backup(&host, &control);
    else
        primary(&host, &control, &bulk, argc > 1 && strcmp(argv[1], "mended") == 0);
    meet(socket);
    return child ? await_peer(child) : 0;
}
