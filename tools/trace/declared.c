/* Each process numbered its own names as it met them. Here they are merged by name into the trace's
 * dictionary, in order of rank, and each process is given the way from its numbers to those.
 *
 * A name is whatever bytes a program passed. It is made harmless here, once, for every tool. */
#include <string.h>

#include "trace/census.h"

enum {
    NUMBERS = UINT8_MAX + 1,
    NAMELESS = WEIR_FIRST_DECLARED - 1, /* For what did not fit, or was never declared. */
    POCKETS = 3,
};

struct merger {
    struct weir_trace *trace;
    struct weir_dictionary *dictionary;
    GHashTable *numbers; /* By what, machine and name. */
    struct weir_words ledgers;
    bool overflowed;
};

static void *own(const struct merger *merger, void *memory)
{
    g_ptr_array_add(merger->dictionary->memory, memory);
    return memory;
}

static char *harmless(const char *bytes)
{
    GString *name = g_string_new("");
    for (const char *at = bytes; *at;) {
        gunichar letter = g_utf8_get_char_validated(at, -1);
        bool plain =
            g_unichar_validate(letter) && (g_unichar_isalnum(letter) || strchr("-_ .:/+", *at));
        if (plain)
            g_string_append_unichar(name, letter);
        else
            g_string_append_printf(name, "%%%02X", (unsigned char)*at);
        at = plain ? g_utf8_next_char(at) : at + 1;
    }
    return g_string_free(name, false);
}

/* A copy with room for every number. */
static struct weir_words widen(const struct merger *merger, struct weir_words words)
{
    struct weir_word *rows = own(merger, g_new0(struct weir_word, NUMBERS));
    for (size_t i = 0; i < MIN(words.count, NAMELESS); i++)
        rows[i] = words.word[i];
    return (struct weir_words){words.name, rows, MIN(words.count, NAMELESS)};
}

/* Two things with one name would be one in a dump, so the later is marked as the program's. */
static const char *unique(const struct merger *merger, const struct weir_words *words,
                          const char *name)
{
    for (size_t i = 0; i < words->count; i++) {
        if (g_strcmp0(words->word[i].name, name) == 0) {
            name = own(merger, g_strconcat("own-", name, NULL));
            i = SIZE_MAX;
        }
    }
    return name;
}

static uint8_t add_word(struct merger *merger, struct weir_words *words, size_t first,
                        const char *name, const char *suffix)
{
    size_t number = MAX(words->count, first);
    name = unique(merger, words, own(merger, g_strconcat(name, suffix, NULL)));
    ((struct weir_word *)words->word)[number] = (struct weir_word){name, ""};
    words->count = number + 1;
    return (uint8_t)number;
}

static uint8_t number_in(struct merger *merger, struct weir_words *words,
                         const struct weir_declaration *declaration, uint8_t machine)
{
    bool credits = declaration->is.what == WEIR_DECLARED_CREDITS;
    g_autofree char *name = harmless(*declaration->name ? declaration->name : "unnamed");
    g_autofree char *key = g_strdup_printf("%u %u %s", declaration->is.what, machine, name);
    gpointer known;
    if (g_hash_table_lookup_extended(merger->numbers, key, NULL, &known))
        return (uint8_t)GPOINTER_TO_UINT(known);
    if (words->count + (credits ? POCKETS : 1) > WEIR_LAST_DECLARED + 1) {
        merger->overflowed = true;
        return machine ? UINT8_MAX : NAMELESS;
    }
    uint8_t number = add_word(merger, words, machine ? 0 : WEIR_FIRST_DECLARED, name, "");
    if (credits) {
        add_word(merger, words, 0, words->word[number].name, "-held");
        add_word(merger, words, 0, words->word[number].name, "-owed");
        weir_dictionary_link_currency(merger->dictionary, number, number + 1, number + 2);
    }
    g_hash_table_insert(merger->numbers, g_steal_pointer(&key), GUINT_TO_POINTER(number));
    return number;
}

static uint8_t merge_machine(struct merger *merger, struct weir_words *names,
                             const struct weir_declaration *declaration)
{
    uint8_t number = number_in(merger, names, declaration, 0);
    struct weir_dictionary_machine *machine = &merger->dictionary->machines[number];
    if (number != NAMELESS && machine->name != names->word[number].name)
        *machine = (struct weir_dictionary_machine){names->word[number].name,
                                                    widen(merger, (struct weir_words){"state"}),
                                                    widen(merger, (struct weir_words){"trigger"})};
    return number;
}

static void add_edge(const struct merger *merger, struct weir_dictionary_machine *machine,
                     struct weir_edge edge)
{
    if (MAX(edge.from, edge.to) >= machine->states.count || edge.on >= machine->triggers.count)
        return;
    for (size_t i = 0; i < machine->edge_count; i++)
        if (machine->edges[i].from == edge.from && machine->edges[i].on == edge.on &&
            machine->edges[i].to == edge.to)
            return;
    size_t count = machine->edge_count++;
    if ((count & (count - 1)) == 0) { /* There is room up to the next power of two. */
        struct weir_edge *edges = own(merger, g_new(struct weir_edge, 2 * count + 1));
        for (size_t i = 0; i < count; i++)
            edges[i] = machine->edges[i];
        machine->edges = edges;
    }
    machine->edges[count] = edge;
}

static void merge_part(struct merger *merger, struct weir_renumbering *map,
                       const struct weir_declaration *declaration)
{
    const struct weir_declare_record *is = &declaration->is;
    uint8_t number = map->machine[is->machine];
    if (is->machine < WEIR_FIRST_DECLARED || number < WEIR_FIRST_DECLARED || number == UINT8_MAX)
        return;
    struct weir_dictionary_machine *machine = &merger->dictionary->machines[number];
    uint8_t *state = map->of_machine[is->machine - WEIR_FIRST_DECLARED].state;
    uint8_t *trigger = map->of_machine[is->machine - WEIR_FIRST_DECLARED].trigger;
    if (is->what == WEIR_DECLARED_STATE)
        state[is->number] = number_in(merger, &machine->states, declaration, number);
    else if (is->what == WEIR_DECLARED_TRIGGER)
        trigger[is->number] = number_in(merger, &machine->triggers, declaration, number);
    else if (is->what == WEIR_DECLARED_EDGE)
        add_edge(merger, machine,
                 (struct weir_edge){state[is->from], trigger[is->on], state[is->to], ""});
}

static void merge(struct merger *merger, struct weir_words *machines, struct weir_renumbering *map,
                  const struct weir_declaration *declaration)
{
    struct weir_dictionary *dictionary = merger->dictionary;
    uint8_t theirs = declaration->is.number, what = declaration->is.what;
    if (what > WEIR_DECLARED_MACHINE) {
        merge_part(merger, map, declaration);
    } else if (theirs < WEIR_FIRST_DECLARED ||
               theirs + 2 * (what == WEIR_DECLARED_CREDITS) > WEIR_LAST_DECLARED) {
        return;
    } else if (what <= WEIR_DECLARED_CREDITS) {
        uint8_t ours = number_in(merger, &merger->ledgers, declaration, 0);
        for (int i = 0; i < (what == WEIR_DECLARED_CREDITS ? POCKETS : 1); i++)
            map->ledger[theirs + i] = ours == NAMELESS ? ours : ours + i;
    } else if (what == WEIR_DECLARED_WAITER) {
        map->waiter[theirs] = number_in(merger, &dictionary->waiters, declaration, 0);
    } else if (what == WEIR_DECLARED_LACK) {
        map->lack[theirs] = number_in(merger, &dictionary->lacks, declaration, 0);
    } else if (what == WEIR_DECLARED_EXCUSE) {
        map->excuse[theirs] = number_in(merger, &dictionary->excuses, declaration, 0);
    } else {
        map->machine[theirs] = merge_machine(merger, machines, declaration);
    }
}

static struct weir_renumbering *renumbering_new(void)
{
    struct weir_renumbering *map = g_new(struct weir_renumbering, 1);
    for (size_t i = 0; i < NUMBERS; i++)
        map->ledger[i] = map->waiter[i] = map->lack[i] = map->excuse[i] = map->machine[i] =
            i < WEIR_FIRST_DECLARED || i > WEIR_LAST_DECLARED ? (uint8_t)i : NAMELESS;
    map->of_machine = g_malloc0_n(NUMBERS - WEIR_FIRST_DECLARED, sizeof *map->of_machine);
    return map;
}

static void extend_field(const struct merger *merger, struct weir_dictionary_field *field,
                         const struct weir_words *words)
{
    const struct weir_dictionary *dictionary = merger->dictionary;
    const struct weir_words *merged = words == &weir_ledger_words   ? &merger->ledgers
                                      : words == &weir_waiter_words ? &dictionary->waiters
                                      : words == &weir_lack_words   ? &dictionary->lacks
                                      : words == &weir_excuse_words ? &dictionary->excuses
                                                                    : NULL;
    if (!merged)
        return;
    field->words = widen(merger, field->words);
    for (size_t i = WEIR_FIRST_DECLARED; i < merged->count; i++)
        ((struct weir_word *)field->words.word)[i] = merged->word[i];
    field->words.count = MAX(field->words.count, merged->count);
}

/* Each field of the dictionary has its own copy of its words. */
static void extend_fields(const struct merger *merger)
{
    for (size_t number = 0; number < WEIR_KIND_COUNT; number++) {
        const struct weir_dictionary_kind *kind = &merger->dictionary->kinds[number];
        for (size_t i = 0; i < MIN(kind->field_count, WEIR_MOST_FIELDS); i++) {
            extend_field(merger, &kind->fields[i], weir_kinds[number].fields[i].words);
            if (number == WEIR_KIND_PARK && strcmp(kind->fields[i].name, "length") == 0)
                kind->fields[i].name = "account";
        }
    }
}

void weir_merge_declared(struct weir_trace *trace)
{
    struct weir_dictionary *dictionary = trace->dictionary;
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct merger merger = {trace, dictionary, numbers};
    merger.ledgers = widen(&merger, weir_ledger_words);
    dictionary->waiters = widen(&merger, dictionary->waiters);
    dictionary->lacks = widen(&merger, dictionary->lacks);
    dictionary->excuses = widen(&merger, dictionary->excuses);
    struct weir_words machines = widen(&merger, (struct weir_words){"machine"});
    add_word(&merger, &machines, WEIR_MACHINE_VERBS_QP, weir_verbs_qp_machine.name, "");

    for (guint i = 0; i < trace->sources->len; i++) {
        struct weir_census *census = weir_trace_source(trace, i)->census;
        census->renumbering = census->declarations->len ? renumbering_new() : NULL;
        for (guint j = 0; j < census->declarations->len; j++)
            merge(&merger, &machines, census->renumbering,
                  &g_array_index(census->declarations, struct weir_declaration, j));
    }
    for (size_t i = WEIR_FIRST_DECLARED; i < merger.ledgers.count; i++)
        dictionary->ledgers[i].name = merger.ledgers.word[i].name;
    extend_fields(&merger);
    if (merger.overflowed && !trace->packed_ranks)
        weir_trace_complain(
            trace, "the programs declare too many names between them; some are shown as numbers");
}
