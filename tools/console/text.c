#include "console/text.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"

enum {
    DOS_END_OF_FILE = 0x1a,
    MINUS_SIGN = 0x2212
};

static const struct mark {
    const char *bytes;
    size_t length;
    const char *encoding;
} marks[] = {
    {"\xff\xfe\0\0", 4, "UTF-32LE"},
    {"\0\0\xfe\xff", 4, "UTF-32BE"},
    {"\xff\xfe", 2, "UTF-16LE"},
    {"\xfe\xff", 2, "UTF-16BE"},
};

int weir_text_read(const char *path, size_t most, GString *bytes)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return errno;
    char chunk[BUFSIZ];
    while (bytes->len <= most && !feof(file) && !ferror(file))
        g_string_append_len(bytes, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
    int problem = ferror(file) ? errno : bytes->len > most ? EFBIG : 0;
    fclose(file);
    return problem;
}

static const char *encoding_of(const char *bytes, size_t length)
{
    for (size_t i = 0; i < WEIR_LEN(marks); i++)
        if (length >= marks[i].length && memcmp(bytes, marks[i].bytes, marks[i].length) == 0)
            return marks[i].encoding;
    /* Our files start with an ASCII character, half of which is zero in UTF-16. */
    if (length >= 2 && !bytes[0] != !bytes[1])
        return bytes[0] ? "UTF-16LE" : "UTF-16BE";
    return g_utf8_validate_len(bytes, length, NULL) ? "UTF-8" : "ISO-8859-1";
}

char *weir_text_decode(const void *bytes, size_t length, struct weir_error *error)
{
    const char *encoding = encoding_of(bytes, length);
    gsize size = 0;
    g_autofree char *utf8 = g_convert(bytes, (gssize)length, "UTF-8", encoding, NULL, &size, NULL);
    if (!utf8 || memchr(utf8, 0, size)) {
        weir_error_set(error, WEIR_ERR_INVALID, "this is not a text file: %s",
                       utf8 ? "it holds zero bytes" : "its Unicode is damaged or cut short");
        return NULL;
    }
    GString *text = g_string_sized_new(size);
    for (const char *at = utf8 + (g_str_has_prefix(utf8, "\ufeff") ? 3 : 0); *at; at++)
        if (*at != DOS_END_OF_FILE && !(at[0] == '\r' && at[1] == '\n'))
            g_string_append_c(text, *at == '\r' ? '\n' : *at);
    return g_string_free(text, FALSE);
}

/* Word processors turn the hyphens of "1-3" and "credit-leaked" into these. */
static bool is_dash(gunichar character)
{
    return g_unichar_type(character) == G_UNICODE_DASH_PUNCTUATION || character == MINUS_SIGN;
}

static void clear_token(void *token)
{
    g_free(((struct weir_token *)token)->text);
}

static void end_word(GArray *tokens, GString *word, uint32_t column)
{
    if (word->len == 0)
        return;
    struct weir_token token = {g_strdup(word->str), column};
    g_array_append_val(tokens, token);
    g_string_truncate(word, 0);
}

GArray *weir_text_split_line(const char **line)
{
    GArray *tokens = g_array_new(FALSE, FALSE, sizeof(struct weir_token));
    g_array_set_clear_func(tokens, clear_token);
    g_autoptr(GString) word = g_string_new(NULL);
    uint32_t column = 0, start = 0;
    bool gap = false, in_value = false;
    for (const char *at = *line; *at && *at != '\n' && *at != '#'; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_type(character) == G_UNICODE_FORMAT)
            continue; /* Invisible, such as a zero-width space. */
        column++;
        if (g_unichar_isspace(character) || (character == ':' && (gap || !in_value))) {
            gap = true;
            continue;
        }
        if (gap && character != '=' && word->len && word->str[word->len - 1] != '=') {
            end_word(tokens, word, start);
            in_value = false;
        }
        gap = false;
        in_value |= character == '=';
        start = word->len ? start : column;
        g_string_append_unichar(word, is_dash(character) ? '-' : character);
    }
    end_word(tokens, word, start);
    const char *end = strchr(*line, '\n');
    *line = end ? end + 1 : NULL;
    return tokens;
}

bool weir_text_is_unit(const char *word)
{
    uint64_t value = 0;
    g_autofree char *one = g_strconcat("1", word, NULL);
    return !g_ascii_isdigit(word[0]) && (weir_size_parse(one, &value, NULL) == WEIR_OK ||
                                         weir_time_parse(one, &value, NULL) == WEIR_OK);
}
