/* The credit chart: for each of a few lanes, a stack of its pockets over time. The stack's height
 * never changes, so a hang shows as one band taking over, and a leak as a band that never leaves.
 */
#include "render/axis.h"
#include "render/charts.h"
#include "render/pockets.h"
#include "render/svg.h"

enum {
    MOST_PANELS = 6,
    LEFT = WEIR_SVG_MARGIN + 30,
    PLOT_WIDTH = 800,
    END_WIDTH = 90, /* The last state has no length of its own, so it is given this. */
    SUMMARY_WIDTH = 190,
    PLOT_HEIGHT = 96,
    PANEL_HEIGHT = PLOT_HEIGHT + 50,
    FIRST_PANEL = WEIR_SVG_TOP + 32,
};

/* Each has a texture as well as a colour. */
static const struct {
    const char *name, *colour, *texture;
} pockets[WEIR_POCKETS] = {
    [WEIR_POCKET_SENDER] = {"at the sender", WEIR_BLUE, ""},
    [WEIR_POCKET_FLIGHT] = {"in flight", WEIR_SKY, "M0 8L8 0"},
    [WEIR_POCKET_HELD] = {"held", "#d9a3c5", "M4 0v8"},
    [WEIR_POCKET_OWED] = {"owed", "#f5c04e", "M3 4h2"},
    [WEIR_POCKET_RETURNING] = {"on the way back", "#8fd9bf", "M0 0L8 8"},
    [WEIR_POCKET_UNKNOWN] = {"on the wire or lost", WEIR_FAINT, "M0 4h8"},
    [WEIR_POCKET_MISSING] = {"missing", "#f0663a", "M0 0L8 8M0 8L8 0"},
};

struct chart {
    GString *svg;
    struct weir_series series[MOST_PANELS];
    size_t count, left_out;
    struct weir_axis axis;
};

static const struct weir_sample *samples_of(const struct weir_series *series)
{
    return (const struct weir_sample *)series->samples->data;
}

static int32_t sum_below(const struct weir_sample *sample, enum weir_pocket end)
{
    int32_t sum = 0;
    for (enum weir_pocket pocket = 0; pocket < end; pocket++)
        sum += sample->in[pocket];
    return sum;
}

/* One rank chooses every lane that it is an end of; several choose the lanes among them. */
static bool is_chosen(const struct weir_flow *flow, const bool *ranks, size_t chosen)
{
    return !ranks || ranks[flow->from] + ranks[flow->to] >= (chosen > 1 ? 2 : 1);
}

static void choose_series(struct chart *chart, const GPtrArray *flows, const bool *ranks,
                          uint32_t rank_count)
{
    size_t chosen = 0;
    for (uint32_t rank = 0; ranks && rank < rank_count; rank++)
        chosen += ranks[rank];
    for (guint i = 0; i < flows->len; i++) {
        const struct weir_flow *flow = flows->pdata[i];
        bool idle = !flow->messages && !flow->stuck && !flow->leaked;
        if (!is_chosen(flow, ranks, chosen) || (idle && chart->count))
            continue;
        for (enum weir_currency currency = 0; currency <= WEIR_RING_SLOTS; currency++) {
            if (flow->issued[currency] && chart->count < MOST_PANELS)
                chart->series[chart->count++] = (struct weir_series){flow, currency};
            else
                chart->left_out += flow->issued[currency];
        }
    }
}

static double x_of(const struct chart *chart, const struct weir_series *series, size_t index)
{
    return index < series->samples->len ? weir_axis_x(&chart->axis, samples_of(series)[index].t)
                                        : LEFT + PLOT_WIDTH + END_WIDTH;
}

/* Along the band's top edge, and back along its bottom. */
static void draw_band(const struct chart *chart, const struct weir_series *series,
                      enum weir_pocket pocket, double base, double unit)
{
    const struct weir_sample *samples = samples_of(series);
    size_t count = series->samples->len;
    bool used = false;
    for (size_t i = 0; i < count; i++)
        used |= samples[i].in[pocket] > 0;
    if (!used)
        return;
    g_string_append_printf(chart->svg, "<path fill=\"url(#pocket%u)\" d=\"M%.1f %.1f", pocket,
                           x_of(chart, series, 0), base);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(chart->svg, "V%.1fH%.1f",
                               base - unit * sum_below(&samples[i], pocket + 1),
                               x_of(chart, series, i + 1));
    for (size_t i = count; i-- > 0;)
        g_string_append_printf(chart->svg, "V%.1fH%.1f",
                               base - unit * sum_below(&samples[i], pocket),
                               x_of(chart, series, i));
    g_string_append(chart->svg, "z\"/>\n");
}

static void draw_stall(GString *svg, double x, double top, double width, double height)
{
    weir_svg_box(svg, x, top, width, height, WEIR_INK, "opacity=\"0.08\"");
    weir_svg_box(svg, x, top - 7, width, 5, WEIR_RED, "");
}

static void draw_stalls(const struct chart *chart, const struct weir_series *series, double top)
{
    for (size_t i = 0; i < series->samples->len; i++) {
        size_t first = i;
        while (i < series->samples->len && samples_of(series)[i].stalled)
            i++;
        double x = x_of(chart, series, first);
        if (i > first)
            draw_stall(chart->svg, x, top, MAX(x_of(chart, series, i) - x, 0.5), PLOT_HEIGHT);
    }
}

static double draw_key(GString *svg, enum weir_pocket pocket, double x, double y, const char *text)
{
    g_autofree char *fill = g_strdup_printf("url(#pocket%u)", pocket);
    weir_svg_box(svg, x, y - 7, 20, 14, fill, "");
    return 26 + weir_svg_text(svg, x + 26, y, (struct weir_pen){12, WEIR_INK}, "%s", text);
}

static void draw_summary(GString *svg, const struct weir_sample *last, double y)
{
    double x = LEFT + PLOT_WIDTH + END_WIDTH + 14;
    weir_svg_text(
        svg, x, y - 16,
        (struct weir_pen){12, last->stalled ? WEIR_RED : WEIR_GREY, .bold = last->stalled}, "%s",
        last->stalled                   ? "Stalled at the end"
        : sum_below(last, WEIR_POCKETS) ? "At the end"
                                        : "Closed at the end");
    for (enum weir_pocket pocket = WEIR_POCKETS; pocket-- > 0;) {
        if (last->in[pocket]) {
            g_autofree char *text =
                g_strdup_printf("%d %s", last->in[pocket], pockets[pocket].name);
            draw_key(svg, pocket, x, y + 7, text);
            y += 17;
        }
    }
}

static void draw_panel(const struct chart *chart, const struct weir_series *series, double y)
{
    const struct weir_flow *flow = series->flow;
    const struct weir_pen label = {11, WEIR_INK, "end"};
    double top = y + 32, base = top + PLOT_HEIGHT;
    int32_t most = 1;
    for (guint i = 0; i < series->samples->len; i++)
        most = MAX(most, sum_below(&samples_of(series)[i], WEIR_POCKETS));
    weir_svg_text(chart->svg, LEFT, y + 12, (struct weir_pen){13, WEIR_INK, .bold = TRUE},
                  "Rank %u \u2192 rank %u, %s lane: %s", flow->from, flow->to,
                  weir_words_name(&weir_lane_words, flow->lane),
                  weir_currencies[series->currency].many);
    weir_svg_text(chart->svg, LEFT - 8, top + 2, label, "%d", most);
    weir_svg_text(chart->svg, LEFT - 8, base - 2, label, "0");
    for (enum weir_pocket pocket = 0; pocket < WEIR_POCKETS; pocket++)
        draw_band(chart, series, pocket, base, (double)PLOT_HEIGHT / most);
    draw_stalls(chart, series, top);
    weir_svg_box(chart->svg, LEFT, top, PLOT_WIDTH + END_WIDTH, PLOT_HEIGHT, "none",
                 "stroke=\"" WEIR_GREY "\"");
    weir_svg_line(chart->svg, LEFT + PLOT_WIDTH, top, LEFT + PLOT_WIDTH, base, WEIR_INK,
                  "stroke-dasharray=\"3 3\"");
    weir_axis_draw_cuts(&chart->axis, chart->svg, top, PLOT_HEIGHT);
    if (series->samples->len)
        draw_summary(chart->svg, &samples_of(series)[series->samples->len - 1], top);
}

static void draw_legend(const struct chart *chart, bool exact)
{
    double x = WEIR_SVG_MARGIN, y = WEIR_SVG_TOP + 10;
    for (enum weir_pocket pocket = 0; pocket < WEIR_POCKETS; pocket++) {
        g_string_append_printf(chart->svg,
                               "<pattern id=\"pocket%u\" width=\"8\" height=\"8\" "
                               "patternUnits=\"userSpaceOnUse\"><rect width=\"8\" height=\"8\" "
                               "fill=\"%s\"/><path d=\"M0 0%s\" stroke=\"" WEIR_INK
                               "\" opacity=\"0.4\"/></pattern>\n",
                               pocket, pockets[pocket].colour, pockets[pocket].texture);
        if (pocket != WEIR_POCKET_UNKNOWN || !exact)
            x += 18 + draw_key(chart->svg, pocket, x, y, pockets[pocket].name);
    }
    draw_stall(chart->svg, x, y - 1, 20, 9);
    weir_svg_text(chart->svg, x + 26, y, (struct weir_pen){12, WEIR_INK},
                  "sender stalled for a credit");
}

static void fit_axis(struct chart *chart)
{
    g_autoptr(GArray) times = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    for (const struct weir_series *one = chart->series; one < chart->series + chart->count; one++)
        for (guint i = 0; i < one->samples->len; i++)
            g_array_append_val(times, samples_of(one)[i].t);
    g_array_set_size(times, MAX(times->len, 1));
    weir_axis_fit(&chart->axis, times, LEFT, PLOT_WIDTH);
}

static void draw(struct chart *chart)
{
    g_autoptr(GString) note = g_string_new(
        "A message spends one. The receiver holds it, then owes it, then returns it in a header.");
    bool exact = true, thinned = false;
    double y = FIRST_PANEL;
    fit_axis(chart);
    for (size_t i = 0; i < chart->count; i++) {
        exact &= chart->series[i].exact;
        thinned |= chart->series[i].stride > 1;
        draw_panel(chart, &chart->series[i], y);
        y += PANEL_HEIGHT;
    }
    draw_legend(chart, exact);
    weir_axis_draw(&chart->axis, chart->svg, y - 10);
    weir_svg_text(chart->svg, LEFT + PLOT_WIDTH + END_WIDTH, y + 5,
                  (struct weir_pen){11, WEIR_GREY, "end"}, "afterwards");
    if (chart->left_out)
        g_string_append_printf(note, " %zu more charts; see --rank.", chart->left_out);
    if (thinned)
        g_string_append(note, " Sampled; see --from and --to.");
    weir_svg_finish(chart->svg, LEFT + PLOT_WIDTH + END_WIDTH + SUMMARY_WIDTH, y + 40,
                    "Where the credits are", note->str);
}

char *weir_credits_svg(const struct weir_trace *trace, const struct weir_filter *filter,
                       struct weir_error *error)
{
    struct weir_overview overview;
    struct chart chart = {g_string_new("")};
    weir_overview_take(&overview, trace, filter);
    choose_series(&chart, overview.flows, filter->ranks, weir_trace_info(trace)->ranks);
    if (chart.count) {
        weir_series_follow(chart.series, chart.count, trace, filter);
        draw(&chart);
    } else {
        weir_error_set(
            error, WEIR_ERR_INVALID,
            "there are no credits to draw: these ranks had not connected, or use srq=on");
    }
    for (size_t i = 0; i < chart.count; i++)
        g_array_unref(chart.series[i].samples);
    weir_overview_clear(&overview);
    return g_string_free(chart.svg, chart.count == 0);
}
