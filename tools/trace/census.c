#include "trace/census.h"

#include <string.h>

#include "trace/stream.h"

char *weir_about_value(const struct weir_source *source, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = source->sections[WEIR_SECTION_ABOUT]; *line;) {
        const char *end = strchrnul(line, '\n');
        if (strncmp(line, key, length) == 0 && line[length] == '=')
            return g_strndup(line + length + 1, (size_t)(end - line) - length - 1);
        line = end + (*end != '\0');
    }
    return NULL;
}

static const char *printable(struct weir_trace *trace, const char *bytes, size_t most)
{
    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)strnlen(bytes, most));
    g_autoptr(GString) text = g_string_new("");
    for (const char *at = valid; *at; at = g_utf8_next_char(at))
        g_string_append_unichar(text,
                                g_unichar_isprint(g_utf8_get_char(at)) ? g_utf8_get_char(at) : '?');
    return g_string_chunk_insert_const(trace->texts, text->str);
}

static const char *about_text(struct weir_trace *trace, const struct weir_source *source,
                              const char *key)
{
    g_autofree char *value = weir_about_value(source, key);
    return printable(trace, value ? value : "", SIZE_MAX);
}

static void note_process(struct weir_trace *trace, struct weir_census *census,
                         const struct weir_record *record)
{
    const struct weir_process_record *news = &record->process;
    struct weir_traced_process *process = &census->process;
    if (news->news == WEIR_PROCESS_OPEN && !*process->device) {
        process->device = printable(trace, *news->name ? news->name : "?", sizeof news->name);
        census->opened_t = record->t;
        census->seat = news->seat;
    } else if (news->news == WEIR_PROCESS_UNSEEN) {
        process->unseen = printable(trace, news->name, sizeof news->name);
    } else if (news->news == WEIR_PROCESS_EXIT) {
        process->exited = true;
        process->exit_status = news->status;
    }
}

static struct weir_queue_life *life_of(struct weir_census *census, uint32_t id)
{
    return g_hash_table_lookup(census->queues, GUINT_TO_POINTER(id));
}

static void note_queue(struct weir_census *census, const struct weir_record *record)
{
    struct weir_queue_life *life = life_of(census, record->queue.id);
    if (!life) {
        life = g_new(struct weir_queue_life, 1);
        *life =
            (struct weir_queue_life){.census = census, .created = record->t, .ended = UINT64_MAX};
        g_hash_table_insert(census->queues, GUINT_TO_POINTER(record->queue.id), life);
    }
    life->is.queue = record->queue;
    if (record->queue.change >= WEIR_QUEUE_DESTROYED)
        life->ended = record->t;
}

static void note_connection(struct weir_census *census, const struct weir_record *record)
{
    struct weir_queue_life *life = life_of(census, weir_record_subject(record));
    if (life && record->kind == WEIR_KIND_ATTRIBUTES) {
        life->is.attributes = record->attributes;
    } else if (life) {
        life->is.address = record->address;
        life->connected = record->t;
    }
}

static void note(struct weir_trace *trace, struct weir_census *census,
                 const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    census->last_seq = record->seq;
    switch (record->kind) {
    case WEIR_KIND_PROCESS:
        note_process(trace, census, record);
        break;
    case WEIR_KIND_QUEUE:
        note_queue(census, record);
        break;
    case WEIR_KIND_ATTRIBUTES:
    case WEIR_KIND_ADDRESS:
        note_connection(census, record);
        break;
    case WEIR_KIND_DECLARE: {
        struct weir_declaration declaration = {
            record->declare,
            g_string_chunk_insert_const(trace->texts, (const char *)moment->extra)};
        g_array_append_val(census->declarations, declaration);
        census->process.annotated = true;
        break;
    }
    case WEIR_KIND_DOUBT:
        g_hash_table_insert(census->doubts, GSIZE_TO_POINTER(record->imbalance.since),
                            GSIZE_TO_POINTER(record->seq));
        break;
    default:
        break;
    }
}

void weir_census_take(struct weir_trace *trace, struct weir_source *source)
{
    struct weir_census *census = source->census = g_new0(struct weir_census, 1);
    census->queues = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    census->declarations = g_array_new(false, false, sizeof(struct weir_declaration));
    census->doubts = g_hash_table_new(NULL, NULL);
    census->process = (struct weir_traced_process){
        .pid = (uint32_t)g_ascii_strtoull(about_text(trace, source, "pid"), NULL, 10),
        .host = about_text(trace, source, "host"),
        .command = about_text(trace, source, "command"),
        .program = about_text(trace, source, "program"),
        .device = "",
        .unseen = "",
        .simulated = source->header.flags & WEIR_FILE_SIMULATED,
    };
    struct weir_stream stream;
    weir_stream_open(&stream, source, WEIR_RUN_LOG);
    while (weir_stream_next(&stream))
        note(trace, census, &stream.moment);
    weir_stream_close(&stream);
}

void weir_census_free(struct weir_census *census)
{
    if (!census)
        return;
    g_hash_table_unref(census->queues);
    g_array_unref(census->declarations);
    g_hash_table_unref(census->doubts);
    if (census->renumbering)
        g_free(census->renumbering->of_machine);
    g_free(census->renumbering);
    g_free(census);
}

static const struct weir_census *census_of(const struct weir_trace *trace, uint32_t rank)
{
    if (rank >= trace->info.ranks || !trace->rank[rank].present)
        return NULL;
    return weir_trace_source(trace, trace->source_of[rank])->census;
}

const struct weir_traced_process *weir_trace_process(const struct weir_trace *trace, uint32_t rank)
{
    const struct weir_census *census = census_of(trace, rank);
    return census ? &census->process : NULL;
}

bool weir_trace_declares(const struct weir_trace *trace, uint32_t rank, uint8_t ledger)
{
    const struct weir_census *census = census_of(trace, rank);
    return census && census->renumbering &&
           memchr(census->renumbering->ledger, ledger, sizeof census->renumbering->ledger);
}

const struct weir_traced_queue *weir_trace_queue(const struct weir_trace *trace, uint32_t rank,
                                                 uint32_t id)
{
    const struct weir_census *census = census_of(trace, rank);
    return census ? g_hash_table_lookup(census->queues, GUINT_TO_POINTER(id)) : NULL;
}

const struct weir_traced_queue *weir_trace_queue_at(const struct weir_trace *trace, size_t index)
{
    return trace->queues && index < trace->queues->len ? trace->queues->pdata[index] : NULL;
}
