#include "trace/blind.h"

#include <string.h>

#include "record/schema.h"

/* A launcher may add any line, so only those known to be harmless are kept. */
static const char *const harmless_keys[] = {"version", "nic",  "device", "provider", "profile",
                                            "seed",    "host", "pid",    "rank",     NULL};

static void add_secret(struct weir_blindfold *blindfold, const char *secret)
{
    if (*secret)
        g_ptr_array_add(blindfold->secrets, g_strdup(secret));
}

static void sort_about_line(struct weir_blindfold *blindfold, const char *line)
{
    g_auto(GStrv) pair = g_strsplit(line, "=", 2);
    if (!pair[0] || !pair[1])
        return;
    if (g_strv_contains(harmless_keys, pair[0])) {
        g_string_append_printf(blindfold->about, "%s\n", line);
    } else if (strcmp(pair[0], "scenario") == 0) {
        g_autofree char *name = g_path_get_basename(pair[1]);
        char *suffix = strrchr(name, '.');
        if (suffix)
            *suffix = '\0';
        add_secret(blindfold, name);
    }
}

void weir_blindfold_init(struct weir_blindfold *blindfold, const struct weir_source *source)
{
    *blindfold = (struct weir_blindfold){g_ptr_array_new_with_free_func(g_free), g_string_new("")};
    g_auto(GStrv) flaws = g_strsplit(source->sections[WEIR_SECTION_FLAWS], "\n", -1);
    g_auto(GStrv) about = g_strsplit(source->sections[WEIR_SECTION_ABOUT], "\n", -1);
    for (char **flaw = flaws; *flaw; flaw++)
        add_secret(blindfold, *flaw);
    for (char **line = about; *line; line++)
        sort_about_line(blindfold, *line);
}

void weir_blindfold_clear(struct weir_blindfold *blindfold)
{
    g_ptr_array_unref(blindfold->secrets);
    g_string_free(blindfold->about, TRUE);
}

const char *weir_blindfold_section(const struct weir_blindfold *blindfold,
                                   const struct weir_source *source, enum weir_section section)
{
    if (section == WEIR_SECTION_FLAWS || section == WEIR_SECTION_SCENARIO)
        return "";
    return section == WEIR_SECTION_ABOUT ? blindfold->about->str : source->sections[section];
}

/* Whole words only, or a scenario called "a" would blank every text. */
static bool names(const char *text, size_t length, const char *secret)
{
    const char *end = text + length;
    size_t size = strlen(secret);
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), secret, size)); at++)
        if ((at == text || !g_ascii_isalnum(at[-1])) &&
            (at + size == end || !g_ascii_isalnum(at[size])))
            return true;
    return false;
}

static bool tells(const struct weir_blindfold *blindfold, const void *text, size_t length)
{
    for (guint i = 0; i < blindfold->secrets->len; i++)
        if (names(text, length, blindfold->secrets->pdata[i]))
            return true;
    return false;
}

void weir_blindfold_record(const struct weir_blindfold *blindfold, struct weir_record *record,
                           const uint8_t *extra)
{
    /* What the bytes of a later Weir's kind mean is unknown, so they may be text. */
    bool is_text =
        record->kind >= WEIR_KIND_COUNT || g_strcmp0(weir_kinds[record->kind].extra, "text") == 0;
    if (is_text && tells(blindfold, extra, record->extra))
        record->extra = 0;
    if (record->kind == WEIR_KIND_PROGRAM &&
        tells(blindfold, record->program.label, sizeof record->program.label))
        memset(record->program.label, 0, sizeof record->program.label);
}
