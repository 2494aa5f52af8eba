/* Every queue completes in order. So each post joins a line for each completion that may answer it,
 * and a completion takes from the front of its line, dropping the posts that it has passed. */
#include "trace/census.h"

enum {
    GRH_BYTES = 40 /* A datagram's receive counts these too. */
};

struct line_key {
    const struct weir_traced_queue *sender;
    const struct weir_traced_queue *receiver; /* NULL for the sender's own completions. */
    uintptr_t made;
};

struct line {
    struct line_key key;
    GQueue posts;
};

struct weir_post_matcher {
    const struct weir_trace *trace;
    GHashTable *lines;
    struct weir_record found;
};

static guint hash_key(gconstpointer pointer)
{
    const struct line_key *key = pointer;
    return g_direct_hash(key->sender) * 31 + g_direct_hash(key->receiver) + (guint)key->made;
}

static gboolean same_key(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct line_key)) == 0;
}

static void free_line(gpointer line)
{
    g_queue_clear_full(&((struct line *)line)->posts, g_free);
    g_free(line);
}

struct weir_post_matcher *weir_post_matcher_new(const struct weir_trace *trace)
{
    struct weir_post_matcher *matcher = g_new0(struct weir_post_matcher, 1);
    matcher->trace = trace;
    matcher->lines = g_hash_table_new_full(hash_key, same_key, free_line, NULL);
    return matcher;
}

void weir_post_matcher_free(struct weir_post_matcher *matcher)
{
    if (matcher)
        g_hash_table_unref(matcher->lines);
    g_free(matcher);
}

static void join(struct weir_post_matcher *matcher, struct line_key key,
                 const struct weir_record *post)
{
    uint32_t completer = (key.receiver ? key.receiver : key.sender)->rank;
    for (; key.made <= weir_trace_process(matcher->trace, completer)->simulated; key.made++) {
        struct line *line = g_hash_table_lookup(matcher->lines, &key);
        if (!line) {
            line = g_new0(struct line, 1);
            line->key = key;
            g_hash_table_add(matcher->lines, line);
        }
        g_queue_push_tail(&line->posts, g_memdup2(post, sizeof *post));
    }
}

/* The QP at the other end of this record's message. */
static const struct weir_traced_queue *other_end(const struct weir_post_matcher *matcher,
                                                 const struct weir_traced_queue *qp,
                                                 const struct weir_record *record, uint32_t number)
{
    if (qp->queue.type != WEIR_QUEUE_UD || record->peer == WEIR_NO_PEER)
        return qp->remote;
    GPtrArray *same = g_hash_table_lookup(matcher->trace->qps_by_number, GUINT_TO_POINTER(number));
    for (guint i = 0; same && i < same->len; i++) {
        const struct weir_traced_queue *other = same->pdata[i];
        if (other->rank == (uint32_t)record->peer && other->queue.type == WEIR_QUEUE_UD)
            return other;
    }
    return NULL;
}

/* Below zero if the completion has passed this post, and above if it has yet to reach it. */
static int32_t compare(const struct weir_post_send_record *post, const struct weir_wc_record *wc,
                       unsigned type)
{
    if (!wc->receive)
        return (int32_t)(post->index - wc->index);
    if (type == WEIR_QUEUE_RC)
        return (int32_t)(post->messages - wc->index);
    return post->length + (type == WEIR_QUEUE_UD ? GRH_BYTES : 0) == wc->length ? 0 : -1;
}

static const struct weir_record *take(struct weir_post_matcher *matcher, struct line_key key,
                                      const struct weir_wc_record *wc)
{
    struct line *line = g_hash_table_lookup(matcher->lines, &key);
    while (line && line->posts.length) {
        const struct weir_record *post = g_queue_peek_head(&line->posts);
        int32_t order = compare(&post->post_send, wc, key.sender->queue.type);
        if (order > 0)
            break;
        matcher->found = *post;
        g_free(g_queue_pop_head(&line->posts));
        if (order == 0)
            return &matcher->found;
    }
    return NULL;
}

const struct weir_record *weir_post_matcher_feed(struct weir_post_matcher *matcher,
                                                 const struct weir_record *record)
{
    bool made = record->kind == WEIR_KIND_WC_MADE;
    const struct weir_traced_queue *qp =
        made || record->kind == WEIR_KIND_WC || record->kind == WEIR_KIND_POST_SEND
            ? weir_trace_queue(matcher->trace, record->rank, weir_record_subject(record))
            : NULL;
    if (!qp)
        return NULL;
    if (record->kind == WEIR_KIND_POST_SEND) {
        const struct weir_traced_queue *receiver =
            other_end(matcher, qp, record, record->post_send.remote);
        join(matcher, (struct line_key){qp}, record);
        if (receiver && weir_work_takes_receive(record->post_send.opcode))
            join(matcher, (struct line_key){qp, receiver}, record);
        return NULL;
    }
    if (!record->wc.receive)
        return record->wc.retired ? take(matcher, (struct line_key){qp, NULL, made}, &record->wc)
                                  : NULL;
    if (record->wc.status != WEIR_WC_OK)
        return NULL;
    const struct weir_traced_queue *sender = other_end(matcher, qp, record, record->wc.source);
    return sender ? take(matcher, (struct line_key){sender, qp, made}, &record->wc) : NULL;
}
