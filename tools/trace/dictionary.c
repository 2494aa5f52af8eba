#include "trace/dictionary.h"

#include <json.h>
#include <stdbool.h>
#include <string.h>

#include "core/core.h"

static const char *const type_names[] = {
    [WEIR_FIELD_UINT] = "uint",       [WEIR_FIELD_INT] = "int",
    [WEIR_FIELD_BOOL] = "bool",       [WEIR_FIELD_HEX] = "hex",
    [WEIR_FIELD_WORD] = "word",       [WEIR_FIELD_TEXT] = "text",
    [WEIR_FIELD_MACHINE] = "machine", [WEIR_FIELD_STATE] = "state",
    [WEIR_FIELD_TRIGGER] = "trigger", [WEIR_FIELD_GID] = "gid",
};

struct parser {
    struct weir_dictionary *dictionary;
    bool sound;
};

static void *own(struct parser *parser, void *memory)
{
    g_ptr_array_add(parser->dictionary->memory, memory);
    return memory;
}

static json_object *member(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

static size_t length_of(struct parser *parser, json_object *array, size_t most)
{
    bool fits =
        json_object_is_type(array, json_type_array) && json_object_array_length(array) <= most;
    parser->sound &= fits;
    return fits ? json_object_array_length(array) : 0;
}

static uint8_t number_of(struct parser *parser, json_object *value, int least, int most)
{
    int number = json_object_get_int(value);
    parser->sound &= json_object_is_type(value, json_type_int) && number >= least && number <= most;
    return (uint8_t)number;
}

static const char *name_of(struct parser *parser, json_object *value)
{
    const char *name =
        json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_");
    parser->sound &= length > 0 && length <= WEIR_LONGEST_NAME && !name[length];
    return own(parser, g_strdup(name));
}

static struct weir_words words_of(struct parser *parser, json_object *array)
{
    size_t count = length_of(parser, array, UINT16_MAX);
    struct weir_word *words = own(parser, g_new0(struct weir_word, count + 1));
    for (size_t i = 0; i < count; i++)
        words[i].name = name_of(parser, json_object_array_get_idx(array, i));
    return (struct weir_words){"", words, count};
}

static void parse_field(struct parser *parser, json_object *object,
                        struct weir_dictionary_field *field)
{
    const int room = sizeof(struct weir_record);
    const char *type = name_of(parser, member(object, "type"));
    field->type = WEIR_FIELD_HEX; /* A type from a later Weir can at least be shown raw. */
    for (size_t i = 0; i < WEIR_LEN(type_names); i++)
        if (strcmp(type, type_names[i]) == 0)
            field->type = i;
    field->name = name_of(parser, member(object, "name"));
    field->offset = number_of(parser, member(object, "offset"), 0, room - 1);
    field->size = number_of(parser, member(object, "size"), 1, room - field->offset);
    parser->sound &= field->type == WEIR_FIELD_GID
                         ? field->size == 16
                         : field->type == WEIR_FIELD_TEXT || field->size <= sizeof(uint64_t);
    if (field->type == WEIR_FIELD_WORD)
        field->words = words_of(parser, member(object, "words"));
}

static void parse_kind(struct parser *parser, json_object *object)
{
    uint8_t number = number_of(parser, member(object, "number"), WEIR_KIND_MORE + 1, UINT8_MAX);
    struct weir_dictionary_kind *kind = &parser->dictionary->kinds[number];
    json_object *fields = member(object, "fields"), *extra = member(object, "extra");
    parser->sound &= !kind->name;
    kind->name = name_of(parser, member(object, "name"));
    kind->extra = extra ? name_of(parser, extra) : NULL;
    kind->field_count = length_of(parser, fields, WEIR_MOST_DICTIONARY_FIELDS);
    kind->fields = own(parser, g_new0(struct weir_dictionary_field, kind->field_count + 1));
    for (size_t i = 0; i < kind->field_count; i++)
        parse_field(parser, json_object_array_get_idx(fields, i), &kind->fields[i]);
}

static uint8_t edge_part(struct parser *parser, json_object *edge, size_t index, size_t count)
{
    json_object *part = length_of(parser, edge, 3) ? json_object_array_get_idx(edge, index) : NULL;
    return number_of(parser, part, 0, (int)count - 1);
}

static void parse_machine(struct parser *parser, json_object *object, uint8_t place)
{
    json_object *number = member(object, "number"), *edges = member(object, "edges");
    struct weir_dictionary_machine *machine =
        &parser->dictionary->machines[number ? number_of(parser, number, 0, UINT8_MAX) : place];
    machine->name = name_of(parser, member(object, "name"));
    machine->states = words_of(parser, member(object, "states"));
    machine->triggers = words_of(parser, member(object, "triggers"));
    machine->edge_count = edges ? length_of(parser, edges, UINT16_MAX) : 0;
    machine->edges = own(parser, g_new0(struct weir_edge, machine->edge_count + 1));
    for (size_t i = 0; i < machine->edge_count; i++) {
        json_object *edge = json_object_array_get_idx(edges, i);
        machine->edges[i] =
            (struct weir_edge){edge_part(parser, edge, 0, machine->states.count),
                               edge_part(parser, edge, 1, machine->triggers.count),
                               edge_part(parser, edge, 2, machine->states.count), ""};
    }
}

static void list_own_words(struct weir_dictionary *dictionary)
{
    for (size_t i = 0; i < WEIR_LEDGER_COUNT; i++)
        dictionary->ledgers[i].name = weir_words_name(&weir_ledger_words, i);
    for (size_t i = 0; i < WEIR_CURRENCIES; i++) {
        const struct weir_currency_row *row = &weir_currencies[i];
        weir_dictionary_link_currency(dictionary, row->balance, row->held, row->owed);
    }
    dictionary->waiters = weir_waiter_words;
    dictionary->lacks = weir_lack_words;
    dictionary->excuses = weir_excuse_words;
}

void weir_dictionary_link_currency(struct weir_dictionary *dictionary, uint8_t balance,
                                   uint8_t held, uint8_t owed)
{
    const uint8_t numbers[] = {balance, held, owed};
    for (size_t i = 0; i < WEIR_LEN(numbers); i++) {
        struct weir_dictionary_ledger *ledger = &dictionary->ledgers[numbers[i]];
        *ledger = (struct weir_dictionary_ledger){ledger->name, WEIR_LEDGER_IS_BALANCE + i, balance,
                                                  held, owed};
    }
}

const char *weir_dictionary_ledger_name(const struct weir_dictionary *dictionary, uint8_t ledger)
{
    return dictionary->ledgers[ledger].name ? dictionary->ledgers[ledger].name : "unknown";
}

const char *weir_dictionary_word(const struct weir_words *words, size_t number)
{
    return number < words->count && words->word[number].name ? words->word[number].name : "unknown";
}

struct weir_dictionary *weir_dictionary_parse(const char *json)
{
    struct weir_dictionary *dictionary = g_new0(struct weir_dictionary, 1);
    struct parser parser = {dictionary, true};
    dictionary->memory = g_ptr_array_new_with_free_func(g_free);
    json_object *root = json_tokener_parse(json);
    json_object *kinds = member(root, "kinds"), *machines = member(root, "machines");
    for (size_t i = 0, count = length_of(&parser, kinds, UINT8_MAX); i < count; i++)
        parse_kind(&parser, json_object_array_get_idx(kinds, i));
    for (size_t i = 0, count = length_of(&parser, machines, UINT8_MAX); i < count; i++)
        parse_machine(&parser, json_object_array_get_idx(machines, i), (uint8_t)i);
    list_own_words(dictionary);
    json_object_put(root);
    if (!parser.sound)
        g_clear_pointer(&dictionary, weir_dictionary_free);
    return dictionary;
}

struct weir_dictionary *weir_dictionary_built_in(void)
{
    g_autofree char *json = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&json, &length);
    g_assert(out);
    weir_schema_print(weir_machines, out);
    fclose(out);
    return weir_dictionary_parse(json);
}

void weir_dictionary_free(struct weir_dictionary *dictionary)
{
    if (dictionary)
        g_ptr_array_unref(dictionary->memory);
    g_free(dictionary);
}
