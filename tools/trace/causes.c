#include "trace/causes.h"

#include <string.h>

enum {
    MOST_STAMPS = 128,
    MOST_STRETCHES = 64, /* Only damage makes more than two. */
    FIRST_GREETING_WAY = 256,
};

bool weir_message_end_of(const struct weir_record *record, struct weir_message_end *end)
{
    bool sent = record->kind == WEIR_KIND_POST || record->kind == WEIR_KIND_OOB_SEND;
    uint32_t from = sent ? record->rank : (uint32_t)record->peer;
    uint32_t to = sent ? (uint32_t)record->peer : record->rank;
    const struct weir_wire_record *wire = &record->wire;
    const struct weir_oob_record *oob = &record->oob;
    if (record->peer == WEIR_NO_PEER)
        return false;
    switch (record->kind) {
    case WEIR_KIND_POST:
    case WEIR_KIND_ARRIVE:
        *end = (struct weir_message_end){{from, to, wire->epoch, wire->lane}, wire->number, sent};
        return wire->type != WEIR_MESSAGE_NONE && (!sent || wire->status == WEIR_OK);
    case WEIR_KIND_OOB_SEND:
    case WEIR_KIND_OOB_RECEIVE:
        /* These are lost and repeated, so all we know is that the first one sent came first. */
        *end = (struct weir_message_end){
            {from, to, oob->epoch, FIRST_GREETING_WAY + oob->type}, 0, sent};
        return sent ? oob->status == WEIR_OK : oob->news == WEIR_OOB_MESSAGE;
    default:
        return false;
    }
}

static guint hash_key(gconstpointer pointer)
{
    const struct weir_channel_key *key = pointer;
    return ((key->from * 1000003U + key->to) * 8191U + key->epoch) * 521U + key->way;
}

static gboolean same_key(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct weir_channel_key)) == 0;
}

static void free_channel(gpointer pointer)
{
    struct weir_channel *channel = pointer;
    g_free(channel->stretches);
    g_free(channel->sent.stamp);
    g_free(channel->arrived.stamp);
    g_free(channel);
}

GHashTable *weir_channels_new(void)
{
    return g_hash_table_new_full(hash_key, same_key, free_channel, NULL);
}

uint64_t weir_channel_place(const struct weir_channel *channel, uint32_t number)
{
    uint64_t before = 0;
    for (uint32_t i = 0; i < channel->stretch_count; i++) {
        const struct weir_stretch *stretch = &channel->stretches[i];
        if (number - stretch->first < stretch->count)
            return before + (number - stretch->first) + 1;
        before += stretch->count;
    }
    return 0;
}

static bool add_number(struct weir_channel *channel, uint32_t number)
{
    uint32_t count = channel->stretch_count;
    if (weir_channel_place(channel, number) || count == MOST_STRETCHES)
        return false;
    if (count &&
        number - channel->stretches[count - 1].first == channel->stretches[count - 1].count) {
        channel->stretches[count - 1].count++;
    } else {
        channel->stretches = g_renew(struct weir_stretch, channel->stretches, count + 1);
        channel->stretches[channel->stretch_count++] = (struct weir_stretch){number, 1};
    }
    return true;
}

static bool is_sampled(const struct weir_stamps *stamps, uint32_t number)
{
    return (number & ((UINT64_C(1) << stamps->thinning) - 1)) == 0;
}

/* Both ends thin out by number, so they keep the same messages without consulting each other. */
static bool add_stamp(struct weir_stamps *stamps, uint32_t number, uint64_t t)
{
    if (stamps->count == MOST_STAMPS && stamps->thinning < 32) {
        stamps->thinning++;
        stamps->count = 0;
        for (size_t i = 0; i < MOST_STAMPS; i++)
            if (is_sampled(stamps, stamps->stamp[i].number))
                stamps->stamp[stamps->count++] = stamps->stamp[i];
    }
    if (stamps->count == MOST_STAMPS || !is_sampled(stamps, number))
        return false;
    stamps->stamp = g_renew(struct weir_stamp, stamps->stamp, stamps->count + 1U);
    stamps->stamp[stamps->count++] = (struct weir_stamp){number, t};
    return true;
}

struct weir_channel *weir_channels_note(GHashTable *channels, const struct weir_message_end *end,
                                        uint64_t t)
{
    struct weir_channel *channel = g_hash_table_lookup(channels, &end->key);
    if (!channel) {
        channel = g_new0(struct weir_channel, 1);
        channel->key = end->key;
        channel->index = g_hash_table_size(channels);
        g_hash_table_add(channels, channel);
    }
    if (end->sent && !add_number(channel, end->number))
        return NULL;
    return add_stamp(end->sent ? &channel->sent : &channel->arrived, end->number, t) ? channel
                                                                                     : NULL;
}

void weir_channel_bound_arrivals(struct weir_channel *channel, uint64_t by)
{
    for (size_t i = channel->arrived.count; i > 0 && !channel->arrived.stamp[i - 1].by; i--)
        channel->arrived.stamp[i - 1].by = by;
}
