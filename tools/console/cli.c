#include "console/cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"

/* GLib leaves the separator in place when something after it looks like an option. */
static void drop_separator(int *argc, char **argv)
{
    for (int i = 1; i < *argc; i++) {
        if (strcmp(argv[i], "--") == 0) {
            memmove(&argv[i], &argv[i + 1], (size_t)(*argc - i - 1) * sizeof *argv);
            argv[--*argc] = NULL;
            return;
        }
    }
}

static GOptionEntry *gather_options(const struct weir_usage *usage, const GOptionEntry *more)
{
    GArray *entries = g_array_new(TRUE, FALSE, sizeof(GOptionEntry));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    const GOptionEntry *lists[] = {usage->options, more};
    for (size_t i = 0; i < WEIR_LEN(lists); i++) {
        for (const GOptionEntry *entry = lists[i]; entry && entry->long_name; entry++) {
            GOptionEntry copy = *entry;
            if (usage->unlisted && g_strv_contains(usage->unlisted, entry->long_name))
                copy.flags |= G_OPTION_FLAG_HIDDEN;
            if (g_hash_table_add(names, (char *)entry->long_name))
                g_array_append_val(entries, copy);
        }
    }
    return (GOptionEntry *)g_array_free(entries, entries->len == 0);
}

static bool parse(const struct weir_usage *usage, const GOptionEntry *more, bool options_first,
                  int *argc, char ***argv)
{
    g_autoptr(GOptionContext) parser = g_option_context_new(usage->operands);
    g_autoptr(GError) error = NULL;
    g_autofree GOptionEntry *options = gather_options(usage, more);
    g_option_context_set_summary(parser, usage->summary);
    g_option_context_set_strict_posix(parser, options_first);
    if (options)
        g_option_context_add_main_entries(parser, options, NULL);
    if (!g_option_context_parse(parser, argc, argv, &error)) {
        weir_cli_misuse("%s", error->message);
        return false;
    }
    /* Past a command's name, a separator is the command's own. */
    if (!options_first || (*argc > 1 && strcmp((*argv)[1], "--") == 0))
        drop_separator(argc, *argv);
    int operands = *argc - 1;
    if (operands < usage->fewest)
        weir_cli_misuse("expected %s", usage->operands);
    else if (usage->most >= 0 && operands > usage->most)
        weir_cli_misuse("did not expect '%s'", (*argv)[usage->most + 1]);
    else
        return true;
    return false;
}

bool weir_cli_parse(const struct weir_usage *usage, int *argc, char ***argv)
{
    return parse(usage, NULL, false, argc, argv);
}

bool weir_cli_parse_with(const struct weir_usage *usage, const GOptionEntry *more, int *argc,
                         char ***argv)
{
    return parse(usage, more, false, argc, argv);
}

bool weir_cli_parse_command(const struct weir_usage *usage, const GOptionEntry *more, int *argc,
                            char ***argv)
{
    return parse(usage, more, true, argc, argv);
}

enum weir_status weir_cli_parse_count(const char *option, const char *text, uint64_t least,
                                      uint64_t most, uint64_t *count, struct weir_error *error)
{
    if (text && (weir_count_parse(text, count, NULL) != WEIR_OK || *count < least || *count > most))
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "%s: '%s' is not a count from %" PRIu64 " to %" PRIu64, option, text,
                         least, most);
    return WEIR_OK;
}

void weir_cli_print_indented(const char *indent, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line)
            printf("%s%s\n", indent, *line);
}

int weir_cli_fail(const struct weir_error *error)
{
    fprintf(stderr, "%s: %s\n", g_get_prgname(), error->message);
    return error->status == WEIR_ERR_INVALID ? WEIR_EXIT_USAGE : WEIR_EXIT_MACHINE;
}

int weir_cli_misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\nTry '%s --help'.\n", g_get_prgname(), message, g_get_prgname());
    return WEIR_EXIT_USAGE;
}
