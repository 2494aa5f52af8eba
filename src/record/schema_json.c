/* Prints the schema as JSON. Every string comes from our own tables, and none needs escaping. */
#include "record/schema.h"

static const char *const roles[] = {"note", "input", "effect"};
static const char *const types[] = {"uint", "int",     "bool",  "hex",     "word",
                                    "text", "machine", "state", "trigger", "gid"};

static const char *comma(size_t index)
{
    return index ? "," : "";
}

static void print_names(const struct weir_words *words, FILE *out)
{
    fputc('[', out);
    for (size_t i = 0; i < words->count; i++)
        fprintf(out, "%s\"%s\"", comma(i), words->word[i].name);
    fputc(']', out);
}

static void print_kind(size_t number, const struct weir_kind_row *kind, FILE *out)
{
    fprintf(out, "{\"number\":%zu,\"name\":\"%s\",\"role\":\"%s\",", number, kind->name,
            roles[kind->role]);
    if (kind->extra)
        fprintf(out, "\"extra\":\"%s\",", kind->extra);
    fputs("\"fields\":[", out);
    for (size_t i = 0; i < WEIR_MOST_FIELDS && kind->fields[i].name; i++) {
        const struct weir_field *field = &kind->fields[i];
        fprintf(out, "%s{\"name\":\"%s\",\"offset\":%u,\"size\":%u,\"type\":\"%s\"", comma(i),
                field->name, field->offset, field->size, types[field->type]);
        if (field->words) {
            fputs(",\"words\":", out);
            print_names(field->words, out);
        }
        fputc('}', out);
    }
    fputs("]}", out);
}

static void print_machine(const struct weir_machine *machine, FILE *out)
{
    fprintf(out, "{\"number\":%u,\"name\":\"%s\",\"states\":", machine->id, machine->name);
    print_names(machine->states, out);
    fputs(",\"triggers\":", out);
    print_names(machine->triggers, out);
    fputs(",\"edges\":[", out);
    for (size_t i = 0; i < machine->edge_count; i++)
        fprintf(out, "%s[%u,%u,%u]", comma(i), machine->edges[i].from, machine->edges[i].on,
                machine->edges[i].to);
    fputs("]}", out);
}

void weir_schema_print(const struct weir_machine *const machines[WEIR_MACHINE_COUNT], FILE *out)
{
    fputs("{\"kinds\":[", out);
    for (size_t number = 0, printed = 0; number < WEIR_KIND_COUNT; number++) {
        if (weir_kinds[number].name) {
            fprintf(out, "%s\n", comma(printed++));
            print_kind(number, &weir_kinds[number], out);
        }
    }
    fputs("],\n\"machines\":[", out);
    for (size_t i = 0; machines && i < WEIR_MACHINE_COUNT; i++) {
        print_machine(machines[i], out);
        fputs(",\n", out);
    }
    print_machine(&weir_verbs_qp_machine, out);
    fputs("]}\n", out);
}
