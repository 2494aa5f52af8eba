#include "support/story.h"

#include "core/core.h"

static GPtrArray *lines;
static GArray *records;
static guint lines_read;

#define WORD(vocabulary, value) weir_words_name(&weir_##vocabulary##_words, value)

void story_begin(void)
{
    lines = g_ptr_array_new_with_free_func(g_free);
    records = g_array_new(FALSE, FALSE, sizeof(struct weir_record));
    lines_read = 0;
}

void story_end(void)
{
    g_ptr_array_unref(lines);
    g_array_unref(records);
}

static char *tell_of_wire(const struct weir_record *record)
{
    const struct weir_wire_record *wire = &record->wire;
    const char *verb = record->kind == WEIR_KIND_ARRIVE ? "gets from"
                       : wire->status == WEIR_OK        ? "posts to"
                                                        : "cannot post to";
    return g_strdup_printf("%s %d: %s by %s on %s, returning %u/%u/%u%s", verb, record->peer,
                           WORD(message, wire->type), WORD(path, wire->path),
                           WORD(lane, wire->lane), wire->returns[0], wire->returns[1],
                           wire->returns[2], wire->signalled ? ", signalled" : "");
}

static char *tell_of_state(const struct weir_record *record)
{
    const struct weir_machine *machine = weir_machines[record->state.machine];
    return g_strdup_printf("%s %d: %s -> %s on %s", machine->name, record->peer,
                           weir_words_name(machine->states, record->state.from),
                           weir_words_name(machine->states, record->state.to),
                           weir_words_name(machine->triggers, record->state.on));
}

static char *tell(const struct weir_record *r, const char *text)
{
    switch (r->kind) {
    case WEIR_KIND_POST:
    case WEIR_KIND_ARRIVE:
        return tell_of_wire(r);
    case WEIR_KIND_STATE:
        return tell_of_state(r);
    case WEIR_KIND_OOB_SEND:
        return g_strdup_printf("greets %d: %s", r->peer, WORD(greeting, r->oob.type));
    case WEIR_KIND_PARK:
        return g_strdup_printf("parks for %d: %s", r->peer,
                               r->park.lacks == WEIR_LACKS_BALANCE ? WORD(ledger, r->park.ledger)
                                                                   : WORD(lack, r->park.lacks));
    case WEIR_KIND_WITHHOLD:
        return g_strdup_printf("withholds from %d: %s", r->peer,
                               r->withhold.why == WEIR_EXCUSE_BALANCE
                                   ? WORD(ledger, r->withhold.ledger)
                                   : WORD(excuse, r->withhold.why));
    case WEIR_KIND_NIC:
        return g_strdup_printf("calls %s %" G_GUINT64_FORMAT ": %s", WORD(nic_call, r->nic.call),
                               r->nic.size, weir_status_name(r->nic.status));
    case WEIR_KIND_ENTER:
        return g_strdup_printf("handles %s: %s", WORD(handler, r->handler.handler),
                               weir_status_name(r->handler.status));
    case WEIR_KIND_FAILURE:
        return g_strdup_printf("fails %d: %s: %.*s", r->peer, weir_status_name(r->failure.status),
                               (int)r->extra, text);
    case WEIR_KIND_NOTE:
        return g_strdup_printf("%s: %.*s", r->note.warning ? "warns" : "notes", (int)r->extra,
                               text);
    case WEIR_KIND_IMBALANCE:
        return g_strdup_printf("misses %" G_GINT64_FORMAT " %s", r->imbalance.missing,
                               WORD(ledger, r->imbalance.ledger));
    default:
        return NULL;
    }
}

void story_hear(WEIR_UNUSED void *user, const struct weir_record *record, const void *extra)
{
    g_autofree char *line = tell(record, extra);
    if (line)
        g_ptr_array_add(lines, g_strdup_printf("%u %s", record->rank, line));
    g_array_append_vals(records, record, 1);
}

void story_expect(const char *where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *quotation = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    guint start = lines_read;
    while (lines_read < lines->len)
        if (g_pattern_match_simple(quotation, lines->pdata[lines_read++]))
            return;
    for (guint i = 0; i < lines->len; i++)
        g_printerr("%s %s\n", i < start ? " " : ">", (char *)lines->pdata[i]);
    g_error("%s: none of the lines marked > says \"%s\"", where, quotation);
}

unsigned story_count(const char *quotation)
{
    unsigned count = 0;
    for (guint i = lines_read; i < lines->len; i++)
        count += g_pattern_match_simple(quotation, lines->pdata[i]);
    return count;
}

void story_skip(void)
{
    lines_read = lines->len;
}

#define EACH_NEWEST_FIRST(record)                                                                 \
    for (const struct weir_record *first = (void *)records->data, *record = first + records->len; \
         record != first && (record--, true);)

int64_t story_balance(int rank, int peer, unsigned lane, enum weir_ledger ledger)
{
    EACH_NEWEST_FIRST(record)
    {
        if (record->kind == WEIR_KIND_CREDIT && (int)record->rank == rank && record->peer == peer &&
            record->credit.lane == lane && record->credit.ledger == ledger)
            return record->credit.value;
    }
    return 0;
}

const char *story_state(int rank, int peer)
{
    const struct weir_words *states = weir_machines[WEIR_MACHINE_ENDPOINT]->states;
    EACH_NEWEST_FIRST(record)
    {
        if (record->kind == WEIR_KIND_STATE && (int)record->rank == rank && record->peer == peer &&
            record->state.machine == WEIR_MACHINE_ENDPOINT)
            return weir_words_name(states, record->state.to);
    }
    return weir_words_name(states, 0);
}
