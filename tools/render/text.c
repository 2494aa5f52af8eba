#include "render/text.h"

#include <stdbool.h>
#include <string.h>

#include "base/words.h"

static bool is_printable(gunichar letter)
{
    GUnicodeType type = g_unichar_type(letter);
    return g_unichar_isprint(letter) && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *weir_text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *printable = g_string_new("");
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        g_string_append_unichar(printable, is_printable(letter) ? letter : ' ');
    }
    return g_string_free(printable, FALSE);
}

static const char *spelling_of(gunichar letter)
{
    static const struct {
        gunichar letter;
        const char *spelling;
    } ours[] = {{0x2192, "->"}, {0x00b7, "-"}, {0x2026, "..."}, {0x00d7, "x"}};
    for (size_t i = 0; i < WEIR_LEN(ours); i++)
        if (ours[i].letter == letter)
            return ours[i].spelling;
    return "?";
}

char *weir_text_ascii(const char *text)
{
    g_autofree char *printable = weir_text_printable(text);
    GString *ascii = g_string_new("");
    for (const char *at = printable; *at; at = g_utf8_next_char(at)) {
        if (g_ascii_isprint(*at))
            g_string_append_c(ascii, *at);
        else
            g_string_append(ascii, spelling_of(g_utf8_get_char(at)));
    }
    return g_string_free(ascii, FALSE);
}

char *weir_text_xml(const char *text)
{
    g_autofree char *printable = weir_text_printable(text);
    return g_markup_escape_text(printable, -1);
}

/* Graphviz expands \N, \G and their like even in such a label, unless the backslash is doubled. */
static void put_word(GString *dot, const char *word)
{
    g_autofree char *escaped = g_markup_escape_text(word, -1);
    for (const char *at = escaped; *at; at++)
        g_string_append_len(dot, *at == '\\' ? "\\\\" : at, *at == '\\' ? 2 : 1);
}

void weir_dot_put_text(GString *dot, const char *text, size_t columns)
{
    g_autofree char *printable = weir_text_printable(text);
    g_auto(GStrv) words = g_strsplit(*printable ? printable : " ", " ", -1);
    size_t column = 0;
    for (char **word = words; *word; word++) {
        bool wraps = column && column + strlen(*word) >= columns;
        put_word(g_string_append(dot, wraps ? "<br/>" : column ? " " : ""), *word);
        column = (wraps ? 0 : column) + strlen(*word) + 1;
    }
}
