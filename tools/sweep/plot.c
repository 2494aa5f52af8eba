/* A chart for each measure, with a line for each series; or bars, if the first variable's values
 * are words. A point that did not end well is a cross on the axis, and its line breaks there. */
#include <math.h>

#include "render/svg.h"
#include "sweep/report.h"
#include "sweep/scale.h"

enum {
    CHART_HEIGHT = 230,
    LABELS_LEFT = 74,
    LABELS_BELOW = 64,
    TITLE_ABOVE = 30,
    INSET = 16, /* From a chart's sides to its first and last point. */
    LEGEND_LINE = 22,
    WIDEST_BAR = 62,
    WIDE_SPREAD = 30, /* Figures that differ by this factor may need a logarithmic axis. */
};

/* Series differ in marker and dashes too, for a page printed in grey. */
static const struct look {
    const char *colour, *dashes, *marker;
} looks[WEIR_SWEEP_MOST_SERIES] = {
    {WEIR_BLUE, "none", "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0"},
    {WEIR_ORANGE, "6 3", "m-3.2-3.2h6.4v6.4h-6.4z"},
    {WEIR_GREEN, "none", "m0-4.5l4.2 7.5h-8.4z"},
    {WEIR_PURPLE, "6 3", "m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z"},
    {WEIR_INK, "2 3", "m0 4.5l4.2-7.5h-8.4z"},
    {WEIR_SKY, "none", "m-3.2-3.2h6.4v6.4h-6.4z"},
    {WEIR_RED, "2 3", "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0"},
    {WEIR_GREY, "none", "m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z"},
};

struct plot {
    const struct weir_sweep *sweep;
    const struct weir_variable *variable; /* Along the x axis. */
    size_t across, series;
    size_t *order; /* Of that variable's values, from left to right. */
    bool bars;
    struct weir_scale x;
    GString *svg;
    double width; /* Of a chart. */
    /* The chart being drawn. */
    enum weir_measure measure;
    struct weir_scale y;
    double left, top;
};

static double number_at(const struct plot *plot, size_t place)
{
    return (double)weir_variable_at(plot->variable, plot->order[place])->number;
}

static int compare_values(const void *left, const void *right, void *variable)
{
    uint64_t a = weir_variable_at(variable, *(const size_t *)left)->number,
             b = weir_variable_at(variable, *(const size_t *)right)->number;
    return (a > b) - (a < b);
}

static double widest_gap(const struct plot *plot, const struct weir_scale *scale)
{
    double widest = 0;
    for (size_t i = 1; i < plot->across; i++)
        widest = fmax(widest, weir_scale_place(scale, number_at(plot, i)) -
                                  weir_scale_place(scale, number_at(plot, i - 1)));
    return widest;
}

/* The axis is logarithmic if that spreads the values more evenly. */
static void fit_x(struct plot *plot)
{
    for (size_t i = 0; i < plot->across; i++) {
        plot->order[i] = i;
        plot->bars |= !weir_variable_at(plot->variable, i)->numeric;
    }
    if (plot->bars)
        return;
    qsort_r(plot->order, plot->across, sizeof *plot->order, compare_values, (void *)plot->variable);
    plot->x = (struct weir_scale){number_at(plot, 0), number_at(plot, plot->across - 1)};
    struct weir_scale other = {plot->x.least, plot->x.most, true};
    if (other.least > 0 && widest_gap(plot, &other) < widest_gap(plot, &plot->x))
        plot->x = other;
}

static bool is_drawn(const struct plot *plot, const struct weir_point *point)
{
    return point->ok && point->figures.known[plot->measure];
}

static void fit_y(struct plot *plot)
{
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < plot->sweep->count; i++) {
        const struct weir_point *point = &plot->sweep->points[i];
        if (is_drawn(plot, point)) {
            least = fmin(least, (double)point->figures.value[plot->measure]);
            most = fmax(most, (double)point->figures.value[plot->measure]);
        }
    }
    enum weir_unit unit = weir_measures[plot->measure].unit;
    /* A rate is read for where it levels off, which a logarithmic axis hides. */
    bool grows = unit == WEIR_UNIT_NS || unit == WEIR_UNIT_BYTES;
    plot->y = weir_scale_fit(
        unit, least, most, plot->x.logarithmic && grows && least > 0 && most > WIDE_SPREAD * least);
}

static double x_of(const struct plot *plot, size_t place)
{
    if (plot->bars)
        return plot->left + plot->width * ((double)place + 0.5) / (double)plot->across;
    return plot->left + INSET +
           (plot->width - 2 * INSET) * weir_scale_place(&plot->x, number_at(plot, place));
}

static double y_of(const struct plot *plot, double value)
{
    return plot->top + CHART_HEIGHT * (1 - weir_scale_place(&plot->y, value));
}

static void draw_x_axis(const struct plot *plot)
{
    const struct weir_pen pen = {11, WEIR_INK, "middle"};
    double bottom = plot->top + CHART_HEIGHT, room = 0, last = -INFINITY;
    weir_svg_line(plot->svg, plot->left, bottom, plot->left + plot->width, bottom, WEIR_INK, "");
    for (size_t i = 0; i < plot->across; i++)
        room = fmax(room, weir_svg_text_width(weir_variable_at(plot->variable, i)->text, pen.size));
    for (size_t i = 0; i < plot->across; i++) {
        double x = x_of(plot, i);
        bool labelled = plot->bars || x - last > room + 6;
        weir_svg_line(plot->svg, x, bottom, x, bottom + (labelled ? 5 : 2), WEIR_INK, "");
        if (labelled)
            weir_svg_text(plot->svg, last = x, bottom + 15, pen, "%s",
                          weir_variable_at(plot->variable, plot->order[i])->text);
    }
    weir_svg_text(plot->svg, plot->left + plot->width / 2, bottom + 35,
                  (struct weir_pen){12, WEIR_GREY, "middle"}, "%s%s", plot->variable->key,
                  plot->x.logarithmic ? " (log scale)" : "");
}

static void draw_y_axis(const struct plot *plot)
{
    const struct weir_measure_row *row = &weir_measures[plot->measure];
    double after = weir_svg_text(plot->svg, plot->left - LABELS_LEFT, plot->top - 20,
                                 (struct weir_pen){13, WEIR_INK, .bold = TRUE}, "%s", row->title);
    if (plot->y.logarithmic)
        weir_svg_text(plot->svg, plot->left - LABELS_LEFT + after + 10, plot->top - 20,
                      (struct weir_pen){12, WEIR_GREY}, "(log scale)");
    for (size_t i = 0; i < plot->y.tick_count; i++) {
        double tick = plot->y.ticks[i], y = y_of(plot, tick);
        weir_svg_line(plot->svg, plot->left, y, plot->left + plot->width, y, WEIR_FAINT, "");
        weir_svg_text(plot->svg, plot->left - 7, y, (struct weir_pen){11, WEIR_INK, "end"}, "%s",
                      tick > 0 ? weir_figure_text(row->unit, tick, false).text : "0");
    }
}

static void draw_marker(GString *svg, double x, double y, const struct look *look)
{
    g_string_append_printf(svg, "<path d=\"M%.1f %.1f%s\" fill=\"%s\"/>\n", x, y, look->marker,
                           look->colour);
}

static void draw_cross(GString *svg, double x, double y, const char *colour)
{
    weir_svg_line(svg, x - 4, y - 4, x + 4, y + 4, colour, "stroke-width=\"2\"");
    weir_svg_line(svg, x - 4, y + 4, x + 4, y - 4, colour, "stroke-width=\"2\"");
}

static void draw_path(GString *svg, const char *path, const struct look *look)
{
    g_string_append_printf(svg,
                           "<path d=\"%s\" fill=\"none\" stroke=\"%s\" stroke-width=\"1.8\" "
                           "stroke-dasharray=\"%s\"/>\n",
                           path, look->colour, look->dashes);
}

/* Its figure stands above it if there is room, since a bar may be too short to see. */
static void draw_bar(const struct plot *plot, double x, double width, double value,
                     const struct look *look)
{
    const struct weir_pen pen = {10, WEIR_INK, "middle"};
    double y = y_of(plot, value);
    weir_svg_box(plot->svg, x - width / 2, y, width - 1, plot->top + CHART_HEIGHT - y, look->colour,
                 "");
    if (width >= WIDEST_BAR)
        weir_svg_text(plot->svg, x, y - 7, pen, "%s",
                      weir_figure_text(weir_measures[plot->measure].unit, value, false).text);
}

static void draw_series(const struct plot *plot, size_t series)
{
    const struct look *look = &looks[series];
    double bottom = plot->top + CHART_HEIGHT;
    double bar = fmin(WIDEST_BAR, 0.8 * plot->width / (double)(plot->across * plot->series));
    g_autoptr(GString) path = g_string_new(NULL);
    bool joined = false;
    for (size_t i = 0; i < plot->across; i++) {
        const struct weir_point *point =
            &plot->sweep->points[series * plot->across + plot->order[i]];
        double x = x_of(plot, i);
        if (plot->bars)
            x += bar * ((double)series - (double)(plot->series - 1) / 2);
        if (!point->ok)
            draw_cross(plot->svg, x, bottom - 8 - (plot->bars ? 0 : 10 * (double)series),
                       look->colour);
        if (is_drawn(plot, point)) {
            double y = y_of(plot, (double)point->figures.value[plot->measure]);
            if (plot->bars) {
                draw_bar(plot, x, bar, (double)point->figures.value[plot->measure], look);
            } else {
                g_string_append_printf(path, "%c%.1f %.1f", joined ? 'L' : 'M', x, y);
                draw_marker(plot->svg, x, y, look);
            }
        }
        joined = is_drawn(plot, point);
    }
    if (path->len)
        draw_path(plot->svg, path->str, look);
}

/* Where the next entry goes. It gets room for a sample of 28 and the text. */
static double place_entry(struct plot *plot, const char *text, double right)
{
    double width = 52 + weir_svg_text_width(text, 12);
    if (plot->left > WEIR_SVG_MARGIN && plot->left + width > right) {
        plot->left = WEIR_SVG_MARGIN;
        plot->top += LEGEND_LINE;
    }
    double x = plot->left;
    weir_svg_text(plot->svg, x + 34, plot->top, (struct weir_pen){12, WEIR_INK}, "%s", text);
    plot->left += width;
    return x;
}

/* Gives the height at which the charts may start. */
static double draw_legend(struct plot *plot, double right)
{
    plot->left = WEIR_SVG_MARGIN;
    plot->top = WEIR_SVG_TOP + 6;
    for (size_t i = 0; plot->sweep->variables->len > 1 && i < plot->series; i++) {
        g_autofree char *label = weir_sweep_label(plot->sweep, i * plot->across, 1);
        double x = place_entry(plot, label, right);
        if (plot->bars) {
            weir_svg_box(plot->svg, x + 14, plot->top - 6, 14, 12, looks[i].colour, "");
            continue;
        }
        g_autofree char *sample = g_strdup_printf("M%.1f %.1fh28", x, plot->top);
        draw_path(plot->svg, sample, &looks[i]);
        draw_marker(plot->svg, x + 14, plot->top, &looks[i]);
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) verdicts = g_string_new(NULL);
    for (size_t i = 0; i < plot->sweep->count; i++) {
        const struct weir_point *point = &plot->sweep->points[i];
        if (!point->ok && g_hash_table_add(seen, (char *)point->verdict))
            g_string_append_printf(verdicts, "%s%s", verdicts->len ? " or " : "", point->verdict);
    }
    if (verdicts->len) {
        double x = place_entry(plot, verdicts->str, right);
        draw_cross(plot->svg, x + 22, plot->top, plot->series > 1 ? WEIR_GREY : looks[0].colour);
    }
    return plot->left > WEIR_SVG_MARGIN ? plot->top + LEGEND_LINE : WEIR_SVG_TOP;
}

static void add_options(GString *text, char **options)
{
    for (; options && *options; options++)
        g_string_append_printf(text, "; %s", *options);
}

static void finish(const struct plot *plot, double width, double height)
{
    const struct weir_sweep *sweep = plot->sweep;
    bool simulated = false, real = false;
    for (size_t i = 0; i < sweep->count; i++) {
        simulated |= sweep->points[i].ran && sweep->points[i].simulated;
        real |= sweep->points[i].ran && !sweep->points[i].simulated;
    }
    g_autoptr(GString) subtitle = g_string_new(!real       ? "Simulated time"
                                               : simulated ? "Real and simulated time"
                                                           : "Real time");
    add_options(subtitle, sweep->options->settings);
    add_options(subtitle, sweep->options->flaws);
    add_options(subtitle, sweep->options->faults);
    g_autofree char *name = g_path_get_basename(sweep->scenario->name);
    g_autofree char *title = g_strdup_printf("%s, by %s", name, plot->variable->key);
    weir_svg_finish(plot->svg, width, height, title, subtitle->str);
}

char *weir_sweep_svg(const struct weir_sweep *sweep)
{
    const struct weir_variable *variable = weir_sweep_variable(sweep, 0);
    size_t across = variable->values->len, charts = sweep->shown.count;
    size_t columns = charts == 1 ? 1 : charts == 2 || charts == 4 ? 2 : 3;
    g_autofree size_t *order = g_new0(size_t, across);
    struct plot plot = {sweep, variable, across, sweep->count / across, order};
    plot.svg = g_string_new(NULL);
    plot.width = columns == 1 ? 600 : 360;
    fit_x(&plot);
    for (size_t i = 0; plot.bars && i < across; i++) /* Every bar has its word under it. */
        plot.width = fmax(plot.width,
                          (double)across *
                              (8 + weir_svg_text_width(weir_variable_at(variable, i)->text, 11)));

    double pitch = LABELS_LEFT + plot.width + WEIR_SVG_MARGIN;
    double width = WEIR_SVG_MARGIN + (double)columns * pitch, top = draw_legend(&plot, width);
    for (size_t i = 0; i < charts; i++) {
        size_t row = i / columns;
        plot.measure = sweep->shown.measures[i];
        plot.left = WEIR_SVG_MARGIN + LABELS_LEFT + (double)(i % columns) * pitch;
        plot.top = top + TITLE_ABOVE + (double)row * (TITLE_ABOVE + CHART_HEIGHT + LABELS_BELOW);
        fit_y(&plot);
        draw_y_axis(&plot);
        draw_x_axis(&plot);
        for (size_t series = 0; series < plot.series; series++)
            draw_series(&plot, series);
    }
    finish(&plot, width, plot.top + CHART_HEIGHT + LABELS_BELOW);
    return g_string_free(plot.svg, FALSE);
}
