#include "render/arrows.h"

#include <string.h>

#include "trace/causes.h"

enum {
    /* A sender whose peer's file is missing has no arrival to clear its messages away. */
    MOST_ON_THEIR_WAY = 1 << 20,
};

/* Copies of a handshake message cannot be told apart, so they are paired in order. */
struct message {
    struct {
        struct weir_channel_key channel;
        uint32_t number;
    } key;
    uint64_t tail;
    enum weir_arrow arrow;
    struct message *next_copy;
};

struct weir_arrows {
    const struct weir_trace *trace;
    GHashTable *on_their_way;
};

const char *weir_arrow_name(enum weir_arrow arrow)
{
    static const char *const names[WEIR_ARROWS] = {
        [WEIR_ARROW_NONE] = "none",
        [WEIR_ARROW_HANDSHAKE] = "handshake",
        [WEIR_ARROW_SEND] = "SEND",
        [WEIR_ARROW_RING] = "ring write",
        [WEIR_ARROW_CREDIT] = "credit message",
        [WEIR_ARROW_WRITE] = "RDMA write",
        [WEIR_ARROW_READ] = "RDMA read",
        [WEIR_ARROW_ATOMIC] = "atomic",
    };
    return names[arrow];
}

enum weir_arrow weir_arrow_of(const struct weir_record *record)
{
    static const enum weir_arrow by_path[] = {
        [WEIR_PATH_SEND] = WEIR_ARROW_SEND,        [WEIR_PATH_RING] = WEIR_ARROW_RING,
        [WEIR_PATH_WRITE] = WEIR_ARROW_WRITE,      [WEIR_PATH_READ] = WEIR_ARROW_READ,
        [WEIR_PATH_FETCH_ADD] = WEIR_ARROW_ATOMIC, [WEIR_PATH_COMPARE_SWAP] = WEIR_ARROW_ATOMIC,
    };
    struct weir_message_end end;
    if (record->kind == WEIR_KIND_OOB_SEND || record->kind == WEIR_KIND_OOB_RECEIVE)
        return weir_message_end_of(record, &end) ? WEIR_ARROW_HANDSHAKE : WEIR_ARROW_NONE;
    if ((record->kind != WEIR_KIND_POST && record->kind != WEIR_KIND_ARRIVE) ||
        record->peer == WEIR_NO_PEER || record->wire.status != WEIR_OK ||
        record->wire.path >= WEIR_LEN(by_path))
        return WEIR_ARROW_NONE;
    return record->wire.type == WEIR_MESSAGE_CREDIT ? WEIR_ARROW_CREDIT
                                                    : by_path[record->wire.path];
}

static guint hash_message(gconstpointer pointer)
{
    const struct message *message = pointer;
    const struct weir_channel_key *key = &message->key.channel;
    return (((key->from * 1000003U + key->to) * 8191U + key->epoch) * 521U + key->way) * 65599U +
           message->key.number;
}

static gboolean same_message(gconstpointer left, gconstpointer right)
{
    const struct message *a = left, *b = right;
    return memcmp(&a->key, &b->key, sizeof a->key) == 0;
}

static void free_copies(gpointer first)
{
    for (struct message *message = first, *next; message; message = next) {
        next = message->next_copy;
        g_free(message);
    }
}

struct weir_arrows *weir_arrows_new(const struct weir_trace *trace)
{
    struct weir_arrows *arrows = g_new(struct weir_arrows, 1);
    *arrows = (struct weir_arrows){
        trace, g_hash_table_new_full(hash_message, same_message, free_copies, NULL)};
    return arrows;
}

void weir_arrows_free(struct weir_arrows *arrows)
{
    g_hash_table_unref(arrows->on_their_way);
    g_free(arrows);
}

static void depart(struct weir_arrows *arrows, const struct message *message)
{
    if (g_hash_table_size(arrows->on_their_way) == MOST_ON_THEIR_WAY)
        g_hash_table_remove_all(arrows->on_their_way);
    struct message *last = g_hash_table_lookup(arrows->on_their_way, message);
    struct message *copy = g_new(struct message, 1);
    *copy = *message;
    while (last && last->next_copy)
        last = last->next_copy;
    if (last)
        last->next_copy = copy;
    else
        g_hash_table_add(arrows->on_their_way, copy);
}

static void arrive(struct weir_arrows *arrows, const struct message *message,
                   struct weir_arrow_end *end)
{
    struct message *first = g_hash_table_lookup(arrows->on_their_way, message);
    if (!first)
        return;
    g_hash_table_steal(arrows->on_their_way, first);
    if (first->next_copy)
        g_hash_table_add(arrows->on_their_way, first->next_copy);
    end->tail = first->tail;
    end->arrow = first->arrow;
    g_free(first);
}

bool weir_arrows_follow(struct weir_arrows *arrows, const struct weir_record *record,
                        uint64_t number, struct weir_arrow_end *end)
{
    struct weir_message_end side;
    *end = (struct weir_arrow_end){weir_arrow_of(record), record->rank, (uint32_t)record->peer};
    if (!end->arrow)
        return false;
    end->one_sided = !weir_message_end_of(record, &side);
    if (end->one_sided) {
        end->tail = number;
        return true;
    }
    struct message message = {{side.key, side.number}, number, end->arrow};
    if (side.sent) {
        end->tail = number;
        depart(arrows, &message);
    } else {
        *end = (struct weir_arrow_end){end->arrow, end->to, end->from, .arrives = true};
        arrive(arrows, &message, end);
    }
    return true;
}
