/* Standing in for the program: each recorded call is made again, and each handler makes the calls
 * that were recorded inside it. Results need no checking here, since they show in the records. */
#include <string.h>
#include <sys/mman.h>

#include "base/units.h"
#include "match/queue.h"
#include "replay/player.h"
#include "transport/operation.h"

struct mapping {
    void *start;
    size_t length;
};

/* Only the pages that the core copies into are ever backed. NULL if there can be no such buffer. */
static uint8_t *scratch_for(struct weir_scratch *scratch, uint64_t length)
{
    if (!scratch->mappings)
        scratch->mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    GArray *mappings = scratch->mappings;
    struct mapping last = mappings->len ? g_array_index(mappings, struct mapping, mappings->len - 1)
                                        : (struct mapping){0};
    if (length >= last.length / 2) {
        last.length = MAX(4 * MIN(length, UINT64_MAX / 4), WEIR_MIB);
        last.start = mmap(NULL, last.length, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (last.start == MAP_FAILED)
            return NULL;
        g_array_append_val(mappings, last);
    }
    return last.start;
}

void weir_scratch_clear(struct weir_scratch *scratch)
{
    for (guint i = 0; scratch->mappings && i < scratch->mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(scratch->mappings, struct mapping, i);
        munmap(mapping->start, mapping->length);
    }
    g_clear_pointer(&scratch->mappings, g_array_unref);
}

static void make_nested_calls(struct weir_player *player)
{
    const struct weir_cue *cue, *last = NULL;
    /* A call that the core now refuses records nothing, and would be next for ever. */
    while ((cue = weir_player_expects(player, WEIR_KIND_CALL)) && cue != last &&
           cue->record.call.call != WEIR_CALL_FREE)
        weir_player_call(player, last = cue);
}

static void on_message(WEIR_UNUSED struct weir_context *context, void *player, WEIR_UNUSED int peer,
                       WEIR_UNUSED const void *data, WEIR_UNUSED size_t length)
{
    make_nested_calls(player);
}

static void on_done(WEIR_UNUSED struct weir_context *context, void *player,
                    WEIR_UNUSED enum weir_status status)
{
    make_nested_calls(player);
}

static void on_failure(WEIR_UNUSED struct weir_context *context, void *player, WEIR_UNUSED int peer,
                       WEIR_UNUSED enum weir_status status)
{
    make_nested_calls(player);
}

/* All that any call could want from a record. */
struct arguments {
    struct weir_am am;
    struct weir_rma rma;
    struct weir_match match;
    struct weir_key key;
};

static void unpack(struct weir_player *player, const struct weir_cue *cue, struct arguments *all)
{
    const struct weir_call_record *call = &cue->record.call;
    struct weir_call_extra extra = {0};
    memcpy(&extra, cue->extra, MIN(cue->record.extra, sizeof extra));
    memcpy(all->key.bytes, extra.key, sizeof extra.key);
    bool block = call->call == WEIR_CALL_APPEND && call->flags & WEIR_MATCH_OVERFLOW;
    void *memory = call->call == WEIR_CALL_QUEUE_OPEN
                       ? NULL
                       : scratch_for(&player->scratch[block], call->length);
    weir_done_handler *done = call->flags & WEIR_CALL_HAS_DONE ? on_done : NULL;
    int peer = cue->record.peer;

    all->am = *WEIR_ARGS(weir_am, peer, call->index, call->lane, call->flags & ~WEIR_CALL_HAS_DONE,
                         memory, call->length, done, player);
    all->rma = *WEIR_ARGS(weir_rma, peer, &all->key, extra.offset, memory, call->length,
                          .done = done, .user = player);
    all->match = *WEIR_ARGS(weir_match, peer, call->flags, memory, call->length, call->match_bits,
                            call->ignore_bits, extra.min_free, extra.offset, extra.header_data,
                            call->index, extra.counter);
}

static void take_event(struct weir_context *context, const struct weir_call_record *call)
{
    weir_call_begin(context);
    if (call->index < context->matcher->queues.used)
        weir_queue_take(context, call->index, call->id,
                        &(struct weir_event){sizeof(struct weir_event)});
    weir_call_end(context, WEIR_OK);
}

void weir_player_call(struct weir_player *player, const struct weir_cue *cue)
{
    struct weir_context *context = player->context;
    const struct weir_call_record *call = &cue->record.call;
    struct arguments all;
    unsigned id = 0;
    unpack(player, cue, &all);
    switch ((enum weir_call)call->call) {
    case WEIR_CALL_CONNECT:
        weir_endpoint_connect(context, cue->record.peer);
        break;
    case WEIR_CALL_CLOSE:
        weir_endpoint_close(context, cue->record.peer, all.am.done, player);
        break;
    case WEIR_CALL_DRAIN:
        weir_context_drain(context);
        break;
    case WEIR_CALL_FREE:
        weir_context_free(context);
        player->context = NULL;
        break;
    case WEIR_CALL_ON_FAILURE:
        weir_context_on_failure(context, call->flags ? on_failure : NULL, player);
        break;
    case WEIR_CALL_AM_REGISTER:
        weir_am_register(context, call->index, call->flags ? on_message : NULL, player);
        break;
    case WEIR_CALL_AM_SEND:
        weir_am_send(context, &all.am, NULL);
        break;
    case WEIR_CALL_MEMORY_REGISTER:
        weir_memory_register(context,
                             all.rma.local ? (char *)all.rma.local + call->index % 8 : NULL,
                             call->length, call->flags, &all.key);
        break;
    case WEIR_CALL_MEMORY_DEREGISTER:
        weir_memory_deregister(context, &all.key);
        break;
    case WEIR_CALL_RMA_PUT:
        weir_rma_put(context, &all.rma, NULL);
        break;
    case WEIR_CALL_RMA_GET:
        weir_rma_get(context, &all.rma, NULL);
        break;
    case WEIR_CALL_FETCH_ADD:
        weir_rma_fetch_add(context, &all.rma, NULL);
        break;
    case WEIR_CALL_COMPARE_SWAP:
        weir_rma_compare_swap(context, &all.rma, NULL);
        break;
    case WEIR_CALL_FLUSH:
        weir_rma_flush(context, &all.rma, NULL);
        break;
    case WEIR_CALL_PUT:
        weir_match_put(context, &all.match, NULL);
        break;
    case WEIR_CALL_GET:
        weir_match_get(context, &all.match, NULL);
        break;
    case WEIR_CALL_APPEND:
        weir_match_append(context, &all.match, NULL);
        break;
    case WEIR_CALL_UNLINK:
        weir_match_unlink(context, call->id);
        break;
    case WEIR_CALL_QUEUE_OPEN:
        weir_queue_open(context, call->length, &id);
        break;
    case WEIR_CALL_QUEUE_POLL:
        take_event(context, call);
        break;
    case WEIR_CALL_COUNTER_OPEN:
        weir_counter_open(context, &id);
        break;
    case WEIR_CALL_COUNT:
        break;
    }
}
