/* Finding a scenario: in a file, or among those compiled into the program. */
#include <errno.h>
#include <string.h>

#include "console/text.h"
#include "scenario/scenario.h"

const struct weir_bundled weir_bundled_scenarios[] = {
#include "scenario/bundled.inc"
    {NULL},
};

static struct weir_scenario *load_bundled(const char *name, int why_no_file,
                                          struct weir_error *error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct weir_bundled *row = weir_bundled_scenarios; row->name; row++) {
        if (g_ascii_strcasecmp(row->name, name) == 0)
            return weir_scenario_parse(row->name, row->text, strlen(row->text), error);
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", row->name);
    }
    weir_error_set(error, WEIR_ERR_INVALID, "cannot read %.200s: %s. The bundled scenarios are %s",
                   name, strerror(why_no_file), names->str);
    return NULL;
}

struct weir_scenario *weir_scenario_load(const char *source, struct weir_error *error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    int problem = weir_text_read(source, WEIR_SCENARIO_MOST_TEXT, bytes);
    if (problem == ENOENT || problem == EISDIR)
        return load_bundled(source, problem, error);
    if (problem == EFBIG)
        weir_error_set(error, WEIR_ERR_INVALID, "%s: a scenario may be at most %s long", source,
                       weir_size_text(WEIR_SCENARIO_MOST_TEXT).text);
    else if (problem)
        weir_error_set(error, WEIR_ERR_INVALID, "cannot read %s: %s", source, strerror(problem));
    else
        return weir_scenario_parse(source, bytes->str, bytes->len, error);
    return NULL;
}
