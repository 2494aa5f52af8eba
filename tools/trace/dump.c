/* Nothing here knows any kind of record: it all comes from the trace's dictionary. A dump can be
 * millions of lines, so numbers are formatted by hand rather than by printf. */
#include "trace/dump.h"

#include <arpa/inet.h>
#include <string.h>

#include "trace/spool.h"

enum {
    NO_WORD = 0xff,
    FLUSH_BYTES = 1 << 16,
    KIND_WIDTH = 11,
    PEER_WIDTH = 4,
};

static const char hex_digits[] = "0123456789abcdef";

/* One field of one record. */
struct value {
    const struct weir_dictionary_field *field;
    const char *bytes;
    uint64_t number;
    const char *word; /* NULL if the number has no name. */
};

/* GLib's own appends cost more than everything else here together. */
static inline GString *put_bytes(GString *out, const char *bytes, size_t length)
{
    if (out->len + length >= out->allocated_len)
        return g_string_append_len(out, bytes, (gssize)length);
    memcpy(out->str + out->len, bytes, length);
    out->len += length;
    out->str[out->len] = '\0';
    return out;
}

static inline GString *put(GString *out, const char *text)
{
    return put_bytes(out, text, strlen(text));
}

static inline GString *put_char(GString *out, char letter)
{
    return put_bytes(out, &letter, 1);
}

/* Right-aligned in `width` columns, with a point before the last `decimals` digits. */
static void put_digits(GString *out, uint64_t number, unsigned base, int width, int decimals)
{
    char text[32], *end = text + sizeof text, *at = end;
    for (int digits = 0; number || digits <= decimals; digits++) {
        if (decimals && digits == decimals)
            *--at = '.';
        *--at = hex_digits[base == 16 ? number % 16 : number % 10];
        number = base == 16 ? number / 16 : number / 10;
    }
    while (end - at < width)
        *--at = ' ';
    put_bytes(out, at, end - at);
}

static void put_count(GString *out, uint64_t number)
{
    put_digits(out, number, 10, 0, 0);
}

/* A JSON string, which is also safe on a terminal. Bytes that are not UTF-8 become U+FFFD. */
static void put_quoted(GString *out, const char *bytes, size_t most)
{
    g_autofree char *text = g_utf8_make_valid(bytes, (gssize)strnlen(bytes, most));
    put_char(out, '"');
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (g_unichar_iscntrl(letter))
            g_string_append_printf(out, "\\u%04x", letter);
        else if (letter == '"' || letter == '\\')
            g_string_append_printf(out, "\\%c", *at);
        else
            g_string_append_unichar(out, letter);
    }
    put_char(out, '"');
}

static const char *word_in(const struct weir_words *words, uint64_t number)
{
    return number < words->count ? words->word[number].name : NULL;
}

/* States and triggers are the words of the machine that an earlier field named. */
static struct value decode(const struct weir_dictionary *dictionary,
                           const struct weir_dictionary_field *field,
                           const struct weir_record *record, uint8_t *machine)
{
    struct value value = {field, (const char *)record + field->offset};
    memcpy(&value.number, value.bytes, MIN(field->size, sizeof value.number));
    if (field->type == WEIR_FIELD_GID) { /* The number says only whether there is one. */
        for (size_t i = sizeof value.number; i < field->size; i++)
            value.number |= (uint8_t)value.bytes[i];
    } else if (field->type == WEIR_FIELD_MACHINE) {
        *machine = (uint8_t)value.number;
        value.word = dictionary->machines[*machine].name;
    } else if (field->type == WEIR_FIELD_STATE) {
        value.word = word_in(&dictionary->machines[*machine].states, value.number);
    } else if (field->type == WEIR_FIELD_TRIGGER) {
        value.word = word_in(&dictionary->machines[*machine].triggers, value.number);
    } else {
        value.word = word_in(&field->words, value.number);
    }
    return value;
}

static bool is_none(const struct value *value)
{
    return value->field->type == WEIR_FIELD_WORD && value->number == NO_WORD;
}

static void put_bare(GString *out, const struct value *value)
{
    uint64_t sign = UINT64_C(1) << (8 * MIN(value->field->size, sizeof sign) - 1);
    if (value->word) {
        put(out, value->word);
    } else if (value->field->type == WEIR_FIELD_TEXT) {
        put_quoted(out, value->bytes, value->field->size);
    } else if (value->field->type == WEIR_FIELD_GID) {
        char text[INET6_ADDRSTRLEN];
        put(out, inet_ntop(AF_INET6, value->bytes, text, sizeof text));
    } else if (value->field->type == WEIR_FIELD_HEX) {
        put(out, "0x");
        put_digits(out, value->number, 16, 0, 0);
    } else if (value->field->type == WEIR_FIELD_INT && value->number & sign) {
        put_char(out, '-');
        put_count(out, 2 * sign - value->number);
    } else {
        put_count(out, value->number);
    }
}

static void put_key(GString *out, const char *name)
{
    put(out, ",\"");
    put(out, name);
    put(out, "\":");
}

static void put_json_value(GString *out, const struct value *value)
{
    if (is_none(value)) {
        put(out, "null");
    } else if (value->field->type == WEIR_FIELD_BOOL) {
        put(out, value->number ? "true" : "false");
    } else if (value->word || value->field->type == WEIR_FIELD_HEX ||
               value->field->type == WEIR_FIELD_GID) {
        put_char(out, '"');
        put_bare(out, value);
        put_char(out, '"');
    } else {
        put_bare(out, value);
    }
}

static bool extra_is_text(const struct weir_dictionary_kind *kind)
{
    return kind->extra && strcmp(kind->extra, "text") == 0;
}

static void put_json_extra(GString *out, const struct weir_dictionary_kind *kind,
                           const struct weir_moment *moment)
{
    put_key(out, kind->extra);
    if (extra_is_text(kind)) {
        put_quoted(out, (const char *)moment->extra, moment->record.extra);
        return;
    }
    put_char(out, '"');
    for (size_t i = 0; i < moment->record.extra; i++) {
        put_char(out, hex_digits[moment->extra[i] >> 4]);
        put_char(out, hex_digits[moment->extra[i] & 0xf]);
    }
    put_char(out, '"');
}

static const char *name_of(const struct weir_dictionary_kind *kind)
{
    return kind->name ? kind->name : "unknown";
}

void weir_dump_json(GString *out, const struct weir_dictionary *dictionary,
                    const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    const struct weir_dictionary_kind *kind = &dictionary->kinds[record->kind];
    put_count(put(out, "{\"t\":"), record->t);
    put_count(put(out, ",\"rank\":"), record->rank);
    put_count(put(out, ",\"seq\":"), record->seq);
    put(out, ",\"kind\":\"");
    put(out, name_of(kind));
    put(out, "\",\"peer\":");
    if (record->peer == WEIR_NO_PEER)
        put(out, "null");
    else
        put_count(out, (uint64_t)record->peer);
    uint8_t machine = 0;
    for (size_t i = 0; i < kind->field_count; i++) {
        struct value value = decode(dictionary, &kind->fields[i], record, &machine);
        put_key(out, value.field->name);
        put_json_value(out, &value);
    }
    if (kind->extra)
        put_json_extra(out, kind, moment);
    put_char(out, '}');
}

/* Fields that only a program has a use for. */
static bool is_raw(const char *name)
{
    static const char *const raw[] = {"work", "address", "key", "incarnation", "given", NULL};
    return g_strv_contains(raw, name);
}

static bool is_worth_showing(const struct value *value)
{
    const char *name = value->field->name;
    if (!value->number && strcmp(name, "currency") == 0) /* Weir's own lanes have only the one. */
        return false;
    if (value->word)
        return strcmp(value->word, "ok") != 0 && strcmp(value->word, "none") != 0;
    /* A balance that has reached zero is the news, not the lack of it. */
    return !is_none(value) && !is_raw(name) && (value->number || strcmp(name, "value") == 0);
}

static void pad(GString *out, size_t length)
{
    while (out->len < length)
        put_char(out, ' ');
}

void weir_dump_text(GString *out, const struct weir_dictionary *dictionary,
                    const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    const struct weir_dictionary_kind *kind = &dictionary->kinds[record->kind];
    size_t start = out->len;
    pad(put(out, name_of(kind)), start + KIND_WIDTH);
    if (record->peer != WEIR_NO_PEER)
        put_digits(put_char(out, ' '), (uint64_t)record->peer, 10, PEER_WIDTH, 0);
    pad(out, start + KIND_WIDTH + PEER_WIDTH + 2);
    uint8_t machine = 0;
    for (size_t i = 0; i < kind->field_count; i++) {
        struct value value = decode(dictionary, &kind->fields[i], record, &machine);
        if (!is_worth_showing(&value))
            continue;
        put_char(out, ' ');
        if (i == 0 && value.word) { /* The first word is the record's subject. */
            put_bare(out, &value);
            continue;
        }
        put(out, value.field->name);
        if (value.field->type != WEIR_FIELD_BOOL)
            put_bare(put_char(out, '='), &value);
    }
    if (record->extra && extra_is_text(kind))
        put_quoted(put_char(out, ' '), (const char *)moment->extra, record->extra);
    while (out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
}

static void put_line(GString *out, const struct weir_dictionary *dictionary,
                     const struct weir_moment *moment)
{
    put_digits(out, moment->record.t, 10, 14, 3);
    put_digits(put_char(out, ' '), moment->record.rank, 10, 4, 0);
    put_digits(put_char(out, ' '), moment->record.seq, 10, 8, 0);
    weir_dump_text(put(out, "  "), dictionary, moment);
}

bool weir_dump(const struct weir_trace *trace, const struct weir_filter *filter, bool json, int fd)
{
    g_autoptr(GString) out =
        g_string_new(json ? "" : "     time (us) rank      seq  kind        peer  what\n");
    struct weir_cursor *cursor = weir_cursor_new_with_later_kinds(trace);
    bool written = true;
    for (const struct weir_moment *moment;
         written && (moment = weir_cursor_next(cursor)) && moment->record.t <= filter->to_ns;) {
        if (!weir_filter_passes(filter, &moment->record))
            continue;
        (json ? weir_dump_json : put_line)(out, weir_trace_dictionary(trace), moment);
        put_char(out, '\n');
        if (out->len >= FLUSH_BYTES) {
            written = weir_write_all(fd, out->str, out->len);
            g_string_truncate(out, 0);
        }
    }
    weir_cursor_free(cursor);
    return written && weir_write_all(fd, out->str, out->len);
}
