/* Out-of-band messages: handshakes with a peer that lies (see peers.h) or, if the input begins with
 * a hello's first letter, what a caller sends to the TCP channel that carries them. */
#include <unistd.h>

#include "backends/tcp/channel.h"
#include "fuzz/peers.h"

enum {
    TYPES = 1 << 4,
    GONE = 1 << 4,
    RAW = 1 << 5,
    RESTART = 1 << 6,
    R1 = PEERS_RANK_1,
};

/* Unless the kind says otherwise: rank 1's last greeting of a type, again, with one byte changed.
 */
static void forge(uint8_t kind, struct fuzz_input *input)
{
    struct weir_oob_input message = cast[1].greeted[kind % TYPES % WEIR_GREETING_COUNT];
    if (kind & RESTART) {
        script_kill(1);
        g_assert_cmpint(script_start(1, ""), ==, WEIR_OK);
    } else if (kind & GONE) {
        script_news(0, 1, kind % 2 ? WEIR_OOB_LEFT : WEIR_OOB_DIED);
    } else if (kind & RAW) {
        message = (struct weir_oob_input){WEIR_OOB_MESSAGE, 1, fuzz_byte(input) % WEIR_OOB_BYTES};
        fuzz_bytes(input, message.bytes, message.length);
        script_deliver(0, &message);
    } else if (message.length) {
        uint8_t offset = fuzz_byte(input) % message.length;
        message.bytes[offset] += fuzz_byte(input);
        if (kind & R1 && fuzz_byte(input))
            message.bytes[1] = kind % TYPES + 1;
        script_deliver(0, &message);
    }
}

static void take_news(struct weir_oob *oob, uint64_t *now)
{
    struct weir_oob_input news;
    for (*now += WEIR_MS; oob->ops->poll(oob, *now, &news);) {
        g_assert_cmpuint(news.length, <=, WEIR_OOB_BYTES);
        if (news.news == WEIR_OOB_REFUSED)
            g_assert_cmpint(news.peer, ==, WEIR_NO_PEER);
        else
            g_assert_cmpuint((uint32_t)news.peer, <, oob->ranks);
    }
}

/* The job's key is all zeroes. The bytes come in pieces, of the size that the last one gives. */
static void call(const uint8_t *data, size_t size)
{
    union weir_socket_address host = {.v4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}}};
    struct weir_oob *oob = NULL;
    g_assert_cmpint(
        weir_tcp_listen(&(struct weir_job){0, 3}, &host, &oob, &(struct weir_notice){0}, NULL), ==,
        WEIR_OK);
    int ends[2];
    g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), ==, 0);
    struct weir_tcp *tcp = (struct weir_tcp *)oob;
    weir_tcp_call_serve(tcp, weir_tcp_call_new(tcp, WEIR_NO_PEER, ends[0]));
    uint64_t now = 0;
    for (size_t done = 0, piece = (size_t)data[size - 1] * 16 + 1; done < size; done += piece) {
        if (send(ends[1], data + done, MIN(piece, size - done), MSG_NOSIGNAL) < 0)
            break;
        take_news(oob, &now);
    }
    close(ends[1]);
    take_news(oob, &now);
    oob->ops->close(oob);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size && data[0] == 'W')
        call(data, size);
    else
        peers_play(&(struct peers_liar){true, forge}, (struct fuzz_input){data, size});
    return 0;
}

/* A lie that changes nothing yet. */
#define BLANK(type, offset) PEERS_TAMPER, WEIR_GREETING_##type, offset, 0
#define REPEAT(type, offset) PEERS_FORGE, WEIR_GREETING_##type, offset, 0
#define LOSE(rank, type) PEERS_HOLD, (rank) | WEIR_GREETING_##type << 3 | 4
#define SETTLE PEERS_SETTLE, 0

void fuzz_sow(GPtrArray *seeds)
{
    PEERS_SOW(seeds, BLANK(REPLY, 16), BLANK(ACK, 16), BLANK(DRAINED, 24), BLANK(CLOSED, 16),
              PEERS_SEND, 8, PEERS_PUT, 3, SETTLE, REPEAT(REPLY, 28), PEERS_CLOSE, 0, SETTLE,
              REPEAT(DRAINED, 4), PEERS_SEND, 8, SETTLE, PEERS_FORGE, GONE, SETTLE);
    PEERS_SOW(seeds, BLANK(REQUEST, 56), BLANK(CONFIRM, 20), LOSE(0, ACK), PEERS_SEND, R1 | 8,
              SETTLE, REPEAT(REQUEST, 16), PEERS_PASS, 7, REPEAT(CONFIRM, 1), LOSE(R1, DRAINED),
              PEERS_CLOSE, R1, PEERS_PASS, 11, PEERS_PASS, 11, REPEAT(ABORT, 2), SETTLE);
    PEERS_SOW(seeds, BLANK(REQUEST, 36), PEERS_CONNECT, 0, PEERS_CONNECT, R1, SETTLE, PEERS_FORGE,
              RESTART, PEERS_SEND, R1 | 8, SETTLE, REPEAT(REQUEST, 28), PEERS_FORGE, RAW, 2,
              WEIR_WIRE_VERSION, WEIR_GREETING_ABORT, SETTLE);
    static const uint8_t stream[] = {'W',
                                     'E',
                                     'I',
                                     'R',
                                     'O',
                                     'O',
                                     'B',
                                     '1',
                                     [8 + WEIR_KEY_BYTES] = 1,
                                     [16 + WEIR_KEY_BYTES] = 1,
                                     [24 + WEIR_KEY_BYTES] = WEIR_FRAME_MESSAGE,
                                     2,
                                     'h',
                                     'i',
                                     WEIR_FRAME_GOODBYE,
                                     0};
    for (int copies = 0; copies < PEERS_SETTINGS; copies++)
        g_ptr_array_add(seeds, g_bytes_new_static(stream, sizeof stream));
}

size_t fuzz_mutate(uint8_t *data, size_t size, size_t room, GRand *dice)
{
    return fuzz_mutate_bytes(data, size, room, dice);
}
