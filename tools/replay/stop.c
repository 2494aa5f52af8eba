/* Replay does not compare notes, and some were never the core's, so its records are numbered
 * differently from the trace's. A note is therefore found from the input or effect before it. If
 * the core does not write that note again, the stop is at its next input or effect, or when it
 * returns.
 *
 * A context cannot be read while it is being made or freed; the stop is just after or before. */
#include "replay/stop.h"

#include <string.h>

#include "record/schema.h"
#include "replay/inspect.h"

__attribute__((noinline)) void weir_replay_breakpoint(struct weir_context *context)
{
    /* Keeps the call, and the argument, in an optimised build. */
    __asm__ volatile("" : : "r"(context) : "memory");
}

static bool same_note(const struct weir_record *a, const struct weir_record *b)
{
    return a->kind == b->kind && a->peer == b->peer &&
           memcmp(a->body, b->body, sizeof a->body) == 0;
}

static bool frees(const struct weir_record *record)
{
    return record->kind == WEIR_KIND_CALL && record->call.call == WEIR_CALL_FREE;
}

void weir_stop_read(struct weir_stop *stop, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    if (record->seq > stop->until->seq)
        return;
    stop->last_seq = record->seq;
    if (weir_kinds[record->kind].role == WEIR_ROLE_NOTE) {
        g_array_append_val(stop->notes, *record);
    } else {
        stop->anchor = record->seq;
        g_array_set_size(stop->notes, 0);
    }
    if (record->seq < stop->until->seq)
        return;
    stop->wanted = *record;
    stop->until->t = record->t;
    stop->until->kind = weir_kinds[record->kind].name;
    for (guint i = 0; i < stop->notes->len; i++)
        stop->twins += same_note(&g_array_index(stop->notes, struct weir_record, i), record);
}

static void halt(struct weir_stop *stop, struct weir_context *context, bool exact)
{
    if (!context || stop->until->state)
        return;
    stop->until->exact = exact;
    stop->until->state = weir_inspect(context);
    weir_replay_breakpoint(context);
}

void weir_stop_see(struct weir_stop *stop, struct weir_context *context,
                   const struct weir_record *record, uint64_t seq)
{
    if (!stop || !stop->wanted.seq)
        return;
    if (seq >= stop->wanted.seq || frees(record))
        halt(stop, context, seq == stop->wanted.seq);
    else if (stop->passed && !seq && same_note(record, &stop->wanted) && --stop->twins == 0)
        halt(stop, context, true);
    stop->passed |= seq && seq >= stop->anchor;
}

void weir_stop_end_scene(struct weir_stop *stop, struct weir_context *context)
{
    if (stop && stop->passed)
        halt(stop, context, false);
}
