/* Finding a scenario: in a file, or among those compiled into the program. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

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

/* Gives an errno value. Stops just past the limit, since the file may be a device with no end. */
static int read_file(const char *path, GString *bytes)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return errno;
    char chunk[BUFSIZ];
    while (bytes->len <= WEIR_SCENARIO_MOST_TEXT && !feof(file) && !ferror(file))
        g_string_append_len(bytes, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
    int problem = ferror(file) ? errno : 0;
    fclose(file);
    return problem;
}

struct weir_scenario *weir_scenario_load(const char *source, struct weir_error *error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    int problem = read_file(source, bytes);
    if (problem == ENOENT || problem == EISDIR)
        return load_bundled(source, problem, error);
    if (problem)
        weir_error_set(error, WEIR_ERR_INVALID, "cannot read %s: %s", source, strerror(problem));
    else if (bytes->len > WEIR_SCENARIO_MOST_TEXT)
        weir_error_set(error, WEIR_ERR_INVALID, "%s: a scenario may be at most %s long", source,
                       weir_size_text(WEIR_SCENARIO_MOST_TEXT).text);
    else
        return weir_scenario_parse(source, bytes->str, bytes->len, error);
    return NULL;
}
