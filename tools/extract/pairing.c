/* A hang cuts a program off in the middle, so its trace has receives whose sends were never
 * reached, and sends without receives. Such a scenario would hang even once the bug was mended. So
 * each rank that was cut off gets the missing halves, after the step in which it stopped. */
#include "extract/draft.h"

/* The messages from one rank to another that share a tag. */
struct stream {
    uint64_t tag;
    uint32_t from, to;
    GArray *sizes;
    guint received;
};

struct mail {
    struct weir_draft *draft;
    bool complete;
    GHashTable *streams;
    GPtrArray **inbound; /* By rank: its streams, in a fixed order. */
};

static guint hash_stream(const void *key)
{
    const struct stream *stream = key;
    return (guint)(stream->tag * 0x9e3779b1U) + stream->from * 4099 + stream->to;
}

static gboolean same_stream(const void *left, const void *right)
{
    const struct stream *a = left, *b = right;
    return a->tag == b->tag && a->from == b->from && a->to == b->to;
}

static void free_stream(void *stream)
{
    g_array_unref(((struct stream *)stream)->sizes);
    g_free(stream);
}

static struct stream *stream_of(struct mail *mail, struct stream key)
{
    struct stream *stream = g_hash_table_lookup(mail->streams, &key);
    if (stream)
        return stream;
    key.sizes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    stream = g_memdup2(&key, sizeof key);
    g_hash_table_add(mail->streams, stream);
    g_ptr_array_add(mail->inbound[key.to], stream);
    return stream;
}

static bool supply(struct mail *mail, uint32_t rank, struct weir_step step)
{
    struct weir_script *script = &mail->draft->scripts[rank];
    if (!mail->complete || script->finished)
        return false;
    weir_draft_remark(mail->draft, "a step that a peer waits for is added at the end of a rank "
                                   "that was cut off, so that a sound transport can finish");
    g_array_append_val(script->steps, step);
    return true;
}

static bool is_wild(const struct weir_step *step)
{
    return step->peer == WEIR_PEER_ANY || step->tag == WEIR_TAG_ANY;
}

/* A stream with a message left that this receive could take, or NULL. */
static struct stream *find_message(struct mail *mail, uint32_t rank, const struct weir_step *step)
{
    if (!is_wild(step)) {
        struct stream *stream = stream_of(mail, (struct stream){step->tag, step->peer, rank});
        return stream->received < stream->sizes->len ? stream : NULL;
    }
    for (guint i = 0; i < mail->inbound[rank]->len; i++) {
        struct stream *stream = mail->inbound[rank]->pdata[i];
        if (stream->received < stream->sizes->len &&
            (step->peer == WEIR_PEER_ANY || step->peer == (int32_t)stream->from) &&
            (step->tag == WEIR_TAG_ANY || step->tag == stream->tag))
            return stream;
    }
    return NULL;
}

static void receive(struct mail *mail, uint32_t rank, struct weir_step *step)
{
    struct stream *stream = find_message(mail, rank, step);
    if (stream) {
        uint64_t size = g_array_index(stream->sizes, uint64_t, stream->received++);
        if (step->tag - WEIR_ACTIVE_TAG <= UINT8_MAX) /* Two lanes may have reordered them. */
            step->amount = MAX(step->amount, size);
        return;
    }
    struct weir_step send = {WEIR_STEP_ISEND, (int32_t)rank, step->amount,
                             step->tag == WEIR_TAG_ANY ? 0 : step->tag};
    if (step->peer != WEIR_PEER_ANY)
        supply(mail, (uint32_t)step->peer, send);
    else
        for (uint32_t from = 0; from < mail->draft->scenario->ranks; from++)
            if (from != rank && supply(mail, from, send))
                break;
}

#define EACH_STEP(step, script)                                                                    \
    for (guint step##_at = 0; step##_at < (script).steps->len; step##_at++)                        \
        for (struct weir_step *step = &g_array_index((script).steps, struct weir_step, step##_at); \
             step; step = NULL)

/* Receives that name their message go first, so that a wildcard does not take it from them. */
static void receive_all(struct mail *mail, uint32_t rank)
{
    for (int wild = 0; wild < 2; wild++)
        EACH_STEP(step, mail->draft->scripts[rank])
    if (weir_step_forms[step->kind].receives && is_wild(step) == wild)
        receive(mail, rank, step);
    for (guint i = 0; i < mail->inbound[rank]->len; i++) {
        const struct stream *stream = mail->inbound[rank]->pdata[i];
        for (guint left = stream->received; left < stream->sizes->len; left++)
            supply(mail, rank,
                   (struct weir_step){WEIR_STEP_IRECV, (int32_t)stream->from,
                                      g_array_index(stream->sizes, uint64_t, left), stream->tag});
    }
}

static uint64_t barriers_of(const struct weir_script *script)
{
    uint64_t count = 0;
    EACH_STEP(step, *script)
    count += step->kind == WEIR_STEP_BARRIER;
    return count;
}

static void pair_barriers(struct mail *mail)
{
    const struct weir_draft *draft = mail->draft;
    uint64_t most = 0;
    for (uint32_t rank = 0; rank < draft->scenario->ranks; rank++)
        most = MAX(most, barriers_of(&draft->scripts[rank]));
    for (uint32_t rank = 0; rank < draft->scenario->ranks; rank++)
        for (uint64_t count = barriers_of(&draft->scripts[rank]); count < most; count++)
            supply(mail, rank, (struct weir_step){WEIR_STEP_BARRIER});
}

void weir_pair_messages(struct weir_draft *draft, bool complete)
{
    uint32_t ranks = draft->scenario->ranks;
    struct mail mail = {draft, complete,
                        g_hash_table_new_full(hash_stream, same_stream, free_stream, NULL),
                        g_new(GPtrArray *, ranks)};
    for (uint32_t rank = 0; rank < ranks; rank++)
        mail.inbound[rank] = g_ptr_array_new();
    for (uint32_t rank = 0; rank < ranks; rank++)
        EACH_STEP(step, draft->scripts[rank])
    if (step->kind == WEIR_STEP_SEND || step->kind == WEIR_STEP_ISEND)
        g_array_append_val(stream_of(&mail, (struct stream){step->tag, rank, step->peer})->sizes,
                           step->amount);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        receive_all(&mail, rank);
        g_ptr_array_unref(mail.inbound[rank]);
    }
    pair_barriers(&mail);
    g_free(mail.inbound);
    g_hash_table_unref(mail.streams);
}
