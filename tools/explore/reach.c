/* A search that finds nothing is worth only as much as it reached, so it names what it missed. */
#include "console/json.h"
#include "core/core.h"
#include "explore/finding.h"

struct tally {
    size_t all;
    GPtrArray *missed; /* Names. */
};

static struct tally tally_edges(const struct weir_reach *reach)
{
    struct tally tally = {0, g_ptr_array_new_with_free_func(g_free)};
    for (size_t id = 0; id < WEIR_MACHINE_COUNT; id++) {
        const struct weir_machine *machine = weir_machines[id];
        tally.all += machine->edge_count;
        for (size_t i = 0; i < machine->edge_count; i++) {
            const struct weir_edge *edge = &machine->edges[i];
            if (!(reach->edges[id] >> i & 1))
                g_ptr_array_add(tally.missed,
                                g_strdup_printf("%s: %s -> %s on %s", machine->name,
                                                weir_words_name(machine->states, edge->from),
                                                weir_words_name(machine->states, edge->to),
                                                weir_words_name(machine->triggers, edge->on)));
        }
    }
    return tally;
}

static struct tally tally_faults(const struct weir_reach *reach)
{
    struct tally tally = {WEIR_FAULT_KINDS, g_ptr_array_new_with_free_func(g_free)};
    for (size_t kind = 0; kind < WEIR_FAULT_KINDS; kind++)
        if (!(reach->faults >> kind & 1))
            g_ptr_array_add(tally.missed, g_strdup(weir_fault_rows[kind].name));
    return tally;
}

static void print_tally(struct tally tally, const char *things, const char *verb, FILE *out)
{
    fprintf(out, "%zu of %zu %s %s.", tally.all - tally.missed->len, tally.all, things, verb);
    fprintf(out, tally.missed->len ? " Never %s:\n" : "\n", verb);
    for (guint i = 0; i < tally.missed->len; i++)
        fprintf(out, "  %s\n", (char *)tally.missed->pdata[i]);
    g_ptr_array_unref(tally.missed);
}

void weir_reach_print(const struct weir_reach *reach, FILE *out)
{
    print_tally(tally_edges(reach), "state-machine edges", "taken", out);
    print_tally(tally_faults(reach), "faults", "fired", out);
}

static json_object *tally_json(struct tally tally)
{
    json_object *object = json_object_new_object();
    weir_json_add_count(object, "reached", tally.all - tally.missed->len);
    weir_json_add_count(object, "all", tally.all);
    weir_json_add(object, "missed", weir_json_texts(tally.missed));
    g_ptr_array_unref(tally.missed);
    return object;
}

void weir_reach_add_json(const struct weir_reach *reach, json_object *object)
{
    weir_json_add(object, "edges", tally_json(tally_edges(reach)));
    weir_json_add(object, "faults", tally_json(tally_faults(reach)));
}
