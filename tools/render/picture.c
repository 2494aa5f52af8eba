#include "render/picture.h"

#include <stdint.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "console/program.h"
#include "render/svg.h"

#define PNG_MARK "tEXtSoftware\0Weir"
#define PDF_MARK "% Drawn by Weir\n"

enum {
    PNG_END_BYTES = 12
};

const struct weir_output_kind weir_picture_kind = {
    "a picture", "font-family=\"" WEIR_FONT "\">\n<title>"                      /* A chart. */
                 "|<!-- dot-sha256: [0-9a-f]+ -->\n\\z"                         /* A graph. */
                 "|\\Adigraph (states|waits) \\{\n +graph \\[fontname=\"DejaVu" /* Its DOT. */
                 "|In order, not to scale\\. # numbers" /* A sequence, as text. */
                 "|tEXtSoftware\\x00Weir|" PDF_MARK};

bool weir_picture_is_named(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot + 1, extension) == 0;
}

enum weir_status weir_picture_check_name(const char *path, const char *other,
                                         struct weir_error *error)
{
    if (weir_picture_is_named(path, "svg") || weir_picture_is_named(path, "png") ||
        weir_picture_is_named(path, "pdf") || (other && weir_picture_is_named(path, other)))
        return WEIR_OK;
    g_autofree char *first = other ? g_strdup_printf(".%s, ", other) : g_strdup("");
    return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s must end in %s.svg, .png or .pdf", path, first);
}

/* What the program prints for this input; or NULL. */
static GBytes *convert(const char *program, const char *package, const char *format,
                       const char *option, const char *input, struct weir_error *error)
{
    g_autofree char *found = g_find_program_in_path(program);
    if (!found) {
        weir_error_set(error, WEIR_ERR_SYSTEM, "cannot find %s; install the package %s", program,
                       package);
        return NULL;
    }
    int fd = weir_memory_file_new(input, strlen(input), error);
    if (fd < 0)
        return NULL;
    g_autofree char *file = g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
    GBytes *output = weir_program_read(WEIR_ARGV(program, format, option, file), NULL, error);
    close(fd);
    return output;
}

/* Each format has a place near its end where an addition moves nothing that is pointed to. */
static void sign(GString *file, bool png)
{
    if (!png) {
        const char *last = "startxref";
        size_t at = file->len - MIN(file->len, strlen(last));
        while (at > 0 && memcmp(file->str + at, last, strlen(last)) != 0)
            at--;
        g_string_insert(file, (gssize)at, PDF_MARK);
        return;
    }
    struct {
        uint32_t length;
        char text[sizeof PNG_MARK - 1];
        uint32_t crc;
    } __attribute__((packed)) chunk = {GUINT32_TO_BE(sizeof chunk.text - strlen("tEXt"))};
    memcpy(chunk.text, PNG_MARK, sizeof chunk.text);
    chunk.crc = GUINT32_TO_BE(crc32(0, (const Bytef *)chunk.text, sizeof chunk.text));
    g_string_insert_len(file, (gssize)(file->len - MIN(file->len, PNG_END_BYTES)),
                        (const char *)&chunk, sizeof chunk);
}

enum weir_status weir_picture_save_svg(const char *path, const char *svg, struct weir_error *error)
{
    if (weir_picture_is_named(path, "svg"))
        return weir_output_save(&weir_picture_kind, path, svg, strlen(svg), error);
    bool png = weir_picture_is_named(path, "png");
    g_autoptr(GBytes) bytes =
        convert("rsvg-convert", "librsvg2-bin", png ? "--format=png" : "--format=pdf",
                png ? "--zoom=2" : "--zoom=1", svg, error);
    if (!bytes)
        return WEIR_ERR_SYSTEM;
    g_autoptr(GString) file =
        g_string_new_len(g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    sign(file, png);
    return weir_output_save(&weir_picture_kind, path, file->str, file->len, error);
}

char *weir_graph_svg(const char *dot, struct weir_error *error)
{
    g_autoptr(GBytes) drawn = convert("dot", "graphviz", "-Tsvg", "-q", dot, error);
    return drawn ? g_strndup(g_bytes_get_data(drawn, NULL), g_bytes_get_size(drawn)) : NULL;
}

enum weir_status weir_picture_save_graph(const char *path, const char *dot,
                                         struct weir_error *error)
{
    if (weir_picture_is_named(path, "dot"))
        return weir_output_save(&weir_picture_kind, path, dot, strlen(dot), error);
    g_autofree char *drawn = weir_graph_svg(dot, error);
    if (!drawn)
        return WEIR_ERR_SYSTEM;
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, dot, -1);
    g_autofree char *svg = g_strdup_printf("%s<!-- dot-sha256: %s -->\n", drawn, hash);
    return weir_picture_save_svg(path, svg, error);
}
