#include "render/arrows.h"

#include <string.h>

#include "render/names.h"
#include "trace/causes.h"
#include "trace/verbs.h"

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

/* What a rank has spent and granted since its last post, which is for its next. */
struct marks {
    struct weir_payment left, returns;
};

#define NO_MARKS ((struct marks){{WEIR_NO_LEDGER}, {WEIR_NO_LEDGER}})

struct weir_arrows {
    struct weir_post_matcher *matcher; /* For verbs programs. */
    struct marks *marks;               /* By rank. */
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

static enum weir_arrow arrow_of(const struct weir_record *record)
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

static enum weir_arrow arrow_of_work(unsigned opcode)
{
    static const enum weir_arrow by_opcode[] = {
        [WEIR_WORK_WRITE] = WEIR_ARROW_WRITE,      [WEIR_WORK_WRITE_IMM] = WEIR_ARROW_WRITE,
        [WEIR_WORK_SEND] = WEIR_ARROW_SEND,        [WEIR_WORK_SEND_IMM] = WEIR_ARROW_SEND,
        [WEIR_WORK_READ] = WEIR_ARROW_READ,        [WEIR_WORK_COMPARE_SWAP] = WEIR_ARROW_ATOMIC,
        [WEIR_WORK_FETCH_ADD] = WEIR_ARROW_ATOMIC, [WEIR_WORK_SEND_INVALIDATE] = WEIR_ARROW_SEND,
    };
    return opcode < WEIR_LEN(by_opcode) ? by_opcode[opcode] : WEIR_ARROW_NONE;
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
    const struct weir_trace_info *info = weir_trace_info(trace);
    *arrows = (struct weir_arrows){
        info->verbs ? weir_post_matcher_new(trace) : NULL, g_new(struct marks, info->ranks), trace,
        g_hash_table_new_full(hash_message, same_message, free_copies, NULL)};
    for (uint32_t rank = 0; rank < info->ranks; rank++)
        arrows->marks[rank] = NO_MARKS;
    return arrows;
}

void weir_arrows_free(struct weir_arrows *arrows)
{
    g_hash_table_unref(arrows->on_their_way);
    g_clear_pointer(&arrows->matcher, weir_post_matcher_free);
    g_free(arrows->marks);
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
    end->arrives = true;
    end->tail = 0;
    if (!first)
        return;
    g_hash_table_steal(arrows->on_their_way, first);
    if (first->next_copy)
        g_hash_table_add(arrows->on_their_way, first->next_copy);
    end->tail = first->tail;
    end->arrow = first->arrow;
    g_free(first);
}

static void note_mark(struct weir_arrows *arrows, const struct weir_record *record)
{
    const struct weir_credit_record *credit = &record->credit;
    const struct weir_dictionary_ledger *ledger = weir_ledger_row(arrows->trace, credit->ledger);
    struct marks *marks = &arrows->marks[record->rank];
    bool undone = credit->why == WEIR_WHY_REFUND;
    if (ledger->role == WEIR_LEDGER_IS_BALANCE && (credit->why == WEIR_WHY_SEND || undone))
        marks->left =
            (struct weir_payment){undone ? WEIR_NO_LEDGER : credit->ledger, credit->value};
    if (ledger->role == WEIR_LEDGER_IS_OWED && (credit->why == WEIR_WHY_GRANT || undone) &&
        arrows->matcher)
        marks->returns = (struct weir_payment){undone ? WEIR_NO_LEDGER : ledger->balance,
                                               -MAX(credit->delta, -INT64_MAX)};
}

static void take_marks(struct weir_arrows *arrows, uint32_t rank, struct weir_arrow_end *end)
{
    end->left = arrows->marks[rank].left;
    end->returns = arrows->marks[rank].returns;
    arrows->marks[rank] = NO_MARKS;
}

static void follow_weir(struct weir_arrows *arrows, const struct weir_record *record,
                        struct weir_arrow_end *end)
{
    struct weir_message_end side;
    if (record->kind == WEIR_KIND_POST)
        take_marks(arrows, record->rank, end);
    if (!(end->arrow = arrow_of(record)))
        return;
    if ((end->one_sided = !weir_message_end_of(record, &side)))
        return;
    struct message message = {{side.key, side.number}, end->tail, end->arrow};
    if (side.sent) {
        depart(arrows, &message);
        return;
    }
    end->from = side.key.from;
    arrive(arrows, &message, end);
}

static struct message message_of(const struct weir_record *post, const struct weir_arrow_end *end)
{
    return (struct message){
        {{post->rank, .epoch = post->post_send.id}, post->post_send.index}, end->tail, end->arrow};
}

/* A message arrives when the program polls it, as Weir's own do. */
static void follow_verbs(struct weir_arrows *arrows, const struct weir_record *record,
                         struct weir_arrow_end *end)
{
    const struct weir_record *post = weir_post_matcher_feed(arrows->matcher, record);
    if (record->kind == WEIR_KIND_POST_SEND) {
        take_marks(arrows, record->rank, end);
        end->arrow = record->peer == WEIR_NO_PEER ? WEIR_ARROW_NONE
                                                  : arrow_of_work(record->post_send.opcode);
        end->one_sided = !weir_work_takes_receive(record->post_send.opcode);
        if (end->arrow && end->returns.ledger != WEIR_NO_LEDGER &&
            end->left.ledger != end->returns.ledger)
            end->arrow = WEIR_ARROW_CREDIT;
        struct message message = message_of(record, end);
        if (end->arrow && !end->one_sided)
            depart(arrows, &message);
    } else if (record->kind == WEIR_KIND_WC && record->wc.receive &&
               record->wc.status == WEIR_WC_OK && (post || record->peer != WEIR_NO_PEER)) {
        end->arrow = record->wc.opcode == WEIR_WORK_WRITE_IMM ? WEIR_ARROW_WRITE : WEIR_ARROW_SEND;
        end->from = post ? post->rank : (uint32_t)record->peer;
        struct message message = post ? message_of(post, end) : (struct message){0};
        arrive(arrows, &message, end);
    }
}

bool weir_arrows_follow(struct weir_arrows *arrows, const struct weir_record *record,
                        uint64_t number, struct weir_arrow_end *end)
{
    *end = (struct weir_arrow_end){WEIR_ARROW_NONE,          record->rank,
                                   (uint32_t)record->peer,   .tail = number,
                                   .left = {WEIR_NO_LEDGER}, .returns = {WEIR_NO_LEDGER}};
    if (record->kind == WEIR_KIND_CREDIT)
        note_mark(arrows, record);
    if (arrows->matcher)
        follow_verbs(arrows, record, end);
    else
        follow_weir(arrows, record, end);
    if (end->arrives)
        end->to = record->rank;
    return end->arrow != WEIR_ARROW_NONE;
}
