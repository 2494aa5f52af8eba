#include "support/match_model.h"

#include <glib.h>

static bool has(const struct model_entry *entry, unsigned flags)
{
    return entry->given.flags & flags;
}

static bool packs(const struct model_entry *entry)
{
    return has(entry, WEIR_MATCH_MANAGE_LOCAL | WEIR_MATCH_OVERFLOW);
}

static struct model_landing place(struct model_entry *entry, const struct model_put *put)
{
    size_t offset = packs(entry) ? entry->used : MIN(put->given.offset, entry->given.length);
    return (struct model_landing){entry, offset,
                                  MIN(put->given.length, entry->given.length - offset)};
}

static bool matches(struct model_entry *entry, const struct model_put *put)
{
    uint64_t ignored = entry->given.ignore_bits;
    if (!entry->linked_at ||
        (entry->given.peer != WEIR_ANY_PEER && entry->given.peer != put->source))
        return false;
    if ((entry->given.match_bits | ignored) != (put->given.match_bits | ignored))
        return false;
    if (has(entry, WEIR_MATCH_SERVE_GETS) && !has(entry, WEIR_MATCH_SERVE_PUTS))
        return false;
    return place(entry, put).length == put->given.length ||
           !has(entry, WEIR_MATCH_NO_TRUNCATE | WEIR_MATCH_OVERFLOW);
}

static struct model_entry *first_match(struct model *model, const struct model_put *put, bool block)
{
    struct model_entry *first = NULL;
    for (struct model_entry *e = model->entries; e < model->entries + model->entry_count; e++)
        if (has(e, WEIR_MATCH_OVERFLOW) == block && matches(e, put) &&
            (!first || e->linked_at < first->linked_at))
            first = e;
    return first;
}

static struct model_landing land(struct model_entry *entry, const struct model_put *put)
{
    struct model_landing landing = place(entry, put);
    entry->used += landing.length;
    if (packs(entry) ? entry->given.length - entry->used < entry->given.min_free
                     : !has(entry, WEIR_MATCH_PERSISTENT)) {
        entry->linked_at = 0;
        entry->unlinks++;
    }
    return landing;
}

static size_t cost(const struct model_put *put, const struct model_entry *block)
{
    return 64 + (put->eager && !block ? put->given.length : 0);
}

bool model_arrive(struct model *model, struct model_put *put)
{
    struct model_entry *entry = first_match(model, put, false);
    struct model_entry *block = !entry && put->eager ? first_match(model, put, true) : NULL;
    struct model_entry *taker = entry ? entry : block;
    size_t bytes = entry ? 0 : cost(put, block);
    if (bytes > model->overflow_bytes || (taker && model->slots[taker->given.queue] == 0))
        return false;
    model->overflow_bytes -= bytes;
    if (taker)
        model->slots[taker->given.queue]--;
    if (entry)
        put->landing = land(entry, put);
    if (block) {
        put->block = land(block, put);
        block->holds++;
    }
    put->kept = put->was_kept = !entry;
    model->accepted[model->accepted_count++] = put;
    return true;
}

static void release(struct model *model, struct model_put *put)
{
    struct model_entry *block = put->block.entry;
    put->kept = false;
    model->overflow_bytes += cost(put, block);
    if (!block || --block->holds > 0 || block->linked_at)
        return;
    block->frees++;
    if (has(block, WEIR_MATCH_REARM)) {
        block->used = 0;
        block->linked_at = ++model->clock;
        block->links++;
    }
}

struct model_entry *model_append(struct model *model, const struct weir_match *given)
{
    g_assert_cmpuint(model->entry_count, <, MODEL_ENTRIES);
    struct model_entry *entry = &model->entries[model->entry_count++];
    *entry = (struct model_entry){*given, ++model->clock};
    for (unsigned i = 0; i < model->accepted_count && !has(entry, WEIR_MATCH_OVERFLOW); i++) {
        struct model_put *put = model->accepted[i];
        if (put->kept && matches(entry, put)) {
            put->landing = land(entry, put);
            release(model, put);
        }
    }
    entry->links = entry->linked_at != 0;
    return entry;
}
