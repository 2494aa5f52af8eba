#include "export/export.h"

#include "render/picture.h"

enum {
    FLUSH_BYTES = 1 << 16
};

const struct weir_format *weir_format_of(const char *path, struct weir_error *error)
{
    static const struct weir_format *const formats[] = {&weir_perfetto_format, &weir_pcap_format};
    for (size_t i = 0; i < WEIR_LEN(formats); i++)
        if (weir_picture_is_named(path, formats[i]->extension))
            return formats[i];
    weir_error_set(error, WEIR_ERR_INVALID,
                   "%s must end in .pftrace, for Perfetto, or .pcap, for Wireshark", path);
    return NULL;
}

/* A capture from a real network may have the very name that one would give an export. */
static char *pattern_of(const GString *beginning)
{
    GString *pattern = g_string_new("\\A");
    for (size_t i = 0; i < beginning->len; i++)
        g_string_append_printf(pattern, "\\x%02x", (uint8_t)beginning->str[i]);
    return g_string_free(pattern, FALSE);
}

static void flush(struct weir_export *task)
{
    weir_output_write(&task->output, task->bytes->str, task->bytes->len);
    g_string_truncate(task->bytes, 0);
}

const struct weir_moment *weir_export_next(struct weir_export *task, struct weir_cursor *cursor)
{
    if (task->bytes->len >= FLUSH_BYTES)
        flush(task);
    const struct weir_moment *moment = task->output.trouble ? NULL : weir_cursor_next(cursor);
    return moment && moment->record.t <= task->filter->to_ns ? moment : NULL;
}

enum weir_status weir_export_save(const struct weir_format *format, const char *path,
                                  const struct weir_trace *trace, const struct weir_filter *filter,
                                  GString *warning, struct weir_error *error)
{
    g_autoptr(GString) bytes = g_string_new("");
    struct weir_export task = {trace, filter, bytes, warning};
    format->begin(bytes);
    g_autofree char *pattern = pattern_of(bytes);
    const struct weir_output_kind kind = {"an export", pattern};
    enum weir_status status = weir_output_begin(&task.output, &kind, path, error);
    if (status != WEIR_OK)
        return status;
    status = format->write(&task, error);
    if (status != WEIR_OK) {
        weir_output_abandon(&task.output);
        return status;
    }
    flush(&task);
    return weir_output_commit(&task.output, error);
}
