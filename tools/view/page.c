/* The template has three blanks: the script's hash, the description, and the tables. Only the
 * description holds text from the trace, and it is written with no '<' in it, so that nothing can
 * end its element. The page's policy lets no other script run, and nothing be fetched. */
#include "view/page.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "console/json.h"
#include "doctor/delays.h"
#include "trace/output.h"
#include "view/about.h"

#define SCRIPT_TAG "<script type=\"module\">"

enum {
    CHUNK_BYTES = 1 << 16,
    DEFLATE_LEVEL = 4,
};

static const unsigned char template[] = {
#include "view/page.inc"
    0};

static const struct weir_output_kind page_kind = {
    "a page", "<meta name=\"generator\" content=\"weir view\">"};

struct table {
    const char *name;
    GArray *rows;
};

enum weir_status weir_page_check_path(const char *path, struct weir_error *error)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (!g_str_has_suffix(lower, ".html") && !g_str_has_suffix(lower, ".htm"))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s must end in .html", path);
    return weir_output_check(&page_kind, path, error);
}

static void put(struct weir_output *output, const char *text)
{
    weir_output_write(output, text, strlen(text));
}

/* Writes the template up to a blank, and gives what follows it. */
static const char *put_until(struct weir_output *output, const char *rest, const char *blank)
{
    const char *found = strstr(rest, blank);
    weir_output_write(output, rest, found - rest);
    return found + strlen(blank);
}

static void put_script_hash(struct weir_output *output)
{
    const char *script = strstr((const char *)template, SCRIPT_TAG) + strlen(SCRIPT_TAG);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t digest[256 / 8];
    gsize length = sizeof digest;
    g_checksum_update(checksum, (const guchar *)script, strstr(script, "</script>") - script);
    g_checksum_get_digest(checksum, digest, &length);
    g_autofree char *hash = g_base64_encode(digest, length);
    put(output, hash);
}

static void put_about(struct weir_output *output, json_object *about)
{
    g_autofree char *json = g_utf8_make_valid(
        json_object_to_json_string_ext(about, JSON_C_TO_STRING_NOSLASHESCAPE), -1);
    g_auto(GStrv) pieces = g_strsplit(json, "<", -1);
    g_autofree char *safe = g_strjoinv("\\u003c", pieces);
    put(output, safe);
}

static void deflate_into(GByteArray *packed, z_stream *stream, uint8_t *bytes, size_t length,
                         int flush)
{
    uint8_t chunk[CHUNK_BYTES];
    stream->next_in = bytes;
    stream->avail_in = (uInt)length;
    do {
        stream->next_out = chunk;
        stream->avail_out = sizeof chunk;
        deflate(stream, flush);
        g_byte_array_append(packed, chunk, sizeof chunk - stream->avail_out);
    } while (!stream->avail_out);
}

/* Every row's first byte, then every row's second. Most such planes are nearly constant. */
static void deflate_planes(GByteArray *packed, z_stream *stream, GArray *rows)
{
    size_t width = g_array_get_element_size(rows), count = rows->len;
    g_autofree uint8_t *planes = g_malloc(count * sizeof(uint32_t) + 1);
    for (size_t word = 0; word < width; word += sizeof(uint32_t)) {
        for (size_t row = 0; row < count; row++)
            for (size_t byte = 0; byte < sizeof(uint32_t); byte++)
                planes[byte * count + row] = rows->data[row * width + word + byte];
        deflate_into(packed, stream, planes, count * sizeof(uint32_t), Z_NO_FLUSH);
    }
}

static void put_tables(struct weir_output *output, const struct table *tables, size_t count)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    z_stream stream = {0};
    if (deflateInit(&stream, DEFLATE_LEVEL) != Z_OK)
        g_error("out of memory");
    for (size_t i = 0; i < count; i++)
        deflate_planes(packed, &stream, tables[i].rows);
    deflate_into(packed, &stream, NULL, 0, Z_FINISH);
    deflateEnd(&stream);
    g_autofree char *letters = g_base64_encode(packed->data, packed->len);
    put(output, letters);
}

static json_object *describe_tables(const struct table *tables, size_t count)
{
    json_object *shapes = json_object_new_object();
    for (size_t i = 0; i < count; i++) {
        json_object *shape = json_object_new_object();
        weir_json_add_number(shape, "rows", tables[i].rows->len);
        weir_json_add_number(shape, "width", g_array_get_element_size(tables[i].rows));
        weir_json_add(shapes, tables[i].name, shape);
    }
    return shapes;
}

static void put_page(struct weir_output *output, struct weir_view *view)
{
    const struct table tables[] = {{"records", view->reel.records},
                                   {"notes", view->reel.notes},
                                   {"arrows", view->reel.arrows},
                                   {"samples", view->samples}};
    json_object *about = weir_view_describe(view);
    weir_json_add(about, "tables", describe_tables(tables, WEIR_LEN(tables)));
    const char *rest = put_until(output, (const char *)template, "@HASH@");
    put_script_hash(output);
    rest = put_until(output, rest, "@ABOUT@");
    put_about(output, about);
    rest = put_until(output, rest, "@TABLES@");
    put_tables(output, tables, WEIR_LEN(tables));
    put(output, rest);
    json_object_put(about);
}

static enum weir_status write_window(struct weir_view *view, const struct weir_trace *trace,
                                     const char *path, struct weir_error *error)
{
    if (!view->window.passed && view->window.total)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "--from, --to and --rank leave no record to show");
    struct weir_output output;
    enum weir_status status = weir_output_begin(&output, &page_kind, path, error);
    if (status != WEIR_OK)
        return status;
    char *notice = weir_window_notice(&view->window);
    if (notice)
        g_ptr_array_add(view->notices, notice);
    weir_reel_take(&view->reel, trace, &view->window);
    put_page(&output, view);
    weir_reel_clear(&view->reel);
    return weir_output_commit(&output, error);
}

enum weir_status weir_page_write(const struct weir_trace *trace, const struct weir_page_plan *plan,
                                 GPtrArray *notices, struct weir_error *error)
{
    struct weir_wait_graph *graph = weir_wait_graph_new(trace, UINT64_MAX);
    weir_delays_cite(graph->verdict->delays, graph->verdict);
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(struct weir_track_sample));
    struct weir_view view = {plan->name, graph, .samples = samples, .notices = notices};
    weir_window_choose(&view.window, trace, plan->filter, graph->verdict, plan->most_records);
    enum weir_status status = write_window(&view, trace, plan->path, error);
    weir_window_clear(&view.window);
    weir_wait_graph_free(graph);
    return status;
}
