#include "render/svg.h"

#include <string.h>

#include "render/text.h"

double weir_svg_text_width(const char *text, double size)
{
    double ems = 0;
    for (const char *at = text; *at; at++)
        ems += strchr(" ,.:;'ijlftr()-", *at) ? 0.36 : g_ascii_isupper(*at) ? 0.7 : 0.63;
    return ems * size;
}

double weir_svg_text(GString *svg, double x, double y, struct weir_pen pen, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *escaped = weir_text_xml(text);
    g_string_append_printf(svg,
                           "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%g\" fill=\"%s\" "
                           "text-anchor=\"%s\"%s>%s</text>\n",
                           x, y + 0.35 * pen.size, pen.size, pen.colour,
                           pen.anchor ? pen.anchor : "start",
                           pen.bold ? " font-weight=\"bold\"" : "", escaped);
    return weir_svg_text_width(text, pen.size) * (pen.bold ? 1.13 : 1);
}

void weir_svg_line(GString *svg, double x1, double y1, double x2, double y2, const char *colour,
                   const char *style)
{
    g_string_append_printf(
        svg, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" stroke=\"%s\" %s/>\n", x1, y1,
        x2, y2, colour, style);
}

void weir_svg_box(GString *svg, double x, double y, double width, double height, const char *fill,
                  const char *style)
{
    g_string_append_printf(
        svg, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\" %s/>\n", x, y,
        width, height, fill, style);
}

void weir_svg_finish(GString *svg, double width, double height, const char *title,
                     const char *subtitle)
{
    g_autoptr(GString) titles = g_string_new("");
    double first = weir_svg_text(titles, WEIR_SVG_MARGIN, 30,
                                 (struct weir_pen){20, WEIR_INK, .bold = TRUE}, "%s", title);
    double second = weir_svg_text(titles, WEIR_SVG_MARGIN, 55, (struct weir_pen){13, WEIR_GREY},
                                  "%s", subtitle);
    width = MAX(width, MAX(first, second) + 2 * WEIR_SVG_MARGIN);
    g_autofree char *escaped = weir_text_xml(title);
    g_autofree char *head = g_strdup_printf(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
        "viewBox=\"0 0 %.0f %.0f\" font-family=\"" WEIR_FONT "\">\n<title>%s</title>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s",
        width, height, width, height, escaped, titles->str);
    g_string_append(g_string_prepend(svg, head), "</svg>\n");
}
