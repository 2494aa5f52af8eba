/* The manual's pages on state machines. A test compares them with docs/state-machines/. */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "render/picture.h"
#include "render/states.h"
#include "trace/output.h"

#define WRITTEN_BY "<!-- Written by `weir draw states --pages`"
#define BANNER WRITTEN_BY ". Edit the machine's table instead. -->\n"

static const struct weir_output_kind page_kind = {"a machine's page", "\\A" WRITTEN_BY};
static const char *const extensions[] = {"svg", "dot"};

static bool may_write(const struct weir_output_kind *kind, const char *folder, const char *name,
                      const char *extension, struct weir_error *error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.%s", folder, name, extension);
    return weir_output_check(kind, path, error) == WEIR_OK;
}

static bool may_write_all(const struct weir_machine *const *machines, size_t count,
                          const char *folder, struct weir_error *error)
{
    bool may = may_write(&page_kind, folder, "README", "md", error);
    for (size_t i = 0; i < count; i++) {
        may = may && may_write(&page_kind, folder, machines[i]->name, "md", error);
        for (size_t j = 0; j < WEIR_LEN(extensions); j++)
            may = may &&
                  may_write(&weir_picture_kind, folder, machines[i]->name, extensions[j], error);
    }
    return may;
}

static enum weir_status save_page(const char *folder, const char *name, const GString *page,
                                  struct weir_error *error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.md", folder, name);
    return weir_output_save(&page_kind, path, page->str, page->len, error);
}

static void describe(GString *page, const struct weir_machine *machine)
{
    const struct weir_words *states = machine->states, *triggers = machine->triggers;
    g_string_append_printf(page, "# The %s machine\n\n%s\n\n![Its states and edges](%s.svg)\n\n",
                           machine->name, machine->summary, machine->name);
    g_string_append(page, "## States\n\n| State | Meaning |\n|---|---|\n");
    for (size_t i = 0; i < states->count; i++)
        g_string_append_printf(page, "| `%s`%s | %s |\n", states->word[i].name, i ? "" : " (first)",
                               states->word[i].meaning);
    g_string_append(page, "\n## Edges\n\n| From | On | To | Which means |\n|---|---|---|---|\n");
    for (const struct weir_edge *edge = machine->edges; edge < machine->edges + machine->edge_count;
         edge++)
        g_string_append_printf(page, "| `%s` | `%s`: %s | `%s` | %s |\n",
                               states->word[edge->from].name, triggers->word[edge->on].name,
                               triggers->word[edge->on].meaning, states->word[edge->to].name,
                               edge->meaning);
}

static enum weir_status write_machine(const struct weir_machine *machine, const char *folder,
                                      struct weir_error *error)
{
    g_autofree char *dot = weir_states_dot(&machine, 1, NULL, NULL);
    for (size_t i = 0; i < WEIR_LEN(extensions); i++) {
        g_autofree char *path = g_strdup_printf("%s/%s.%s", folder, machine->name, extensions[i]);
        enum weir_status status = weir_picture_save_graph(path, dot, error);
        if (status != WEIR_OK)
            return status;
    }
    g_autoptr(GString) page = g_string_new(BANNER);
    describe(page, machine);
    return save_page(folder, machine->name, page, error);
}

enum weir_status weir_states_write_pages(const struct weir_machine *const *machines, size_t count,
                                         const char *folder, struct weir_error *error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "cannot make %s: %s", folder, strerror(errno));
    if (!may_write_all(machines, count, folder, error))
        return WEIR_ERR_INVALID;
    g_autoptr(GString) index = g_string_new(
        BANNER "# State machines\n\nOne table runs each machine, names its states in traces and "
               "draws its page.\n\n| Machine | What it follows |\n|---|---|\n");
    for (size_t i = 0; i < count; i++) {
        const struct weir_machine *machine = machines[i];
        g_string_append_printf(index, "| [%s](%s.md) | %.*s. |\n", machine->name, machine->name,
                               (int)strcspn(machine->summary, "."), machine->summary);
        enum weir_status status = write_machine(machine, folder, error);
        if (status != WEIR_OK)
            return status;
    }
    return save_page(folder, "README", index, error);
}
