/* The credit chart: for each of a few accounts, a stack of its pockets over time. The stack's
 * height never changes, so a hang shows as one band taking over, and a leak as a band that never
 * leaves. */
#include "render/axis.h"
#include "render/charts.h"
#include "render/history.h"
#include "render/interest.h"
#include "render/svg.h"
#include "render/text.h"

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
    const char *colour, *texture;
} pockets[WEIR_POCKETS] = {
    [WEIR_POCKET_SENDER] = {WEIR_BLUE, ""},
    [WEIR_POCKET_FLIGHT] = {WEIR_SKY, "M0 8L8 0"},
    [WEIR_POCKET_HELD] = {"#d9a3c5", "M4 0v8"},
    [WEIR_POCKET_OWED] = {"#f5c04e", "M3 4h2"},
    [WEIR_POCKET_RETURNING] = {"#8fd9bf", "M0 0L8 8"},
    [WEIR_POCKET_UNKNOWN] = {WEIR_FAINT, "M0 4h8"},
    [WEIR_POCKET_MISSING] = {"#f0663a", "M0 0L8 8M0 8L8 0"},
};

struct chart {
    GString *svg;
    const struct weir_chart_plan *plan;
    const struct weir_series *series[MOST_PANELS]; /* As they are at the end. */
    struct weir_history histories[MOST_PANELS];
    size_t count, left_out;
    struct weir_axis axis;
};

static const struct weir_sample *samples_of(const struct weir_history *history)
{
    return (const struct weir_sample *)history->samples->data;
}

static int32_t sum_below(const struct weir_sample *sample, enum weir_pocket end)
{
    int32_t sum = 0;
    for (enum weir_pocket pocket = 0; pocket < end; pocket++)
        sum += sample->in[pocket];
    return sum;
}

static double x_of(const struct chart *chart, const struct weir_history *history, size_t index)
{
    return index < history->samples->len ? weir_axis_x(&chart->axis, samples_of(history)[index].t)
                                         : LEFT + PLOT_WIDTH + END_WIDTH;
}

/* Along the band's top edge, and back along its bottom. */
static void draw_band(const struct chart *chart, const struct weir_history *history,
                      enum weir_pocket pocket, double base, double unit)
{
    const struct weir_sample *samples = samples_of(history);
    size_t count = history->samples->len;
    bool used = false;
    for (size_t i = 0; i < count; i++)
        used |= samples[i].in[pocket] > 0;
    if (!used)
        return;
    g_string_append_printf(chart->svg, "<path fill=\"url(#pocket%u)\" d=\"M%.1f %.1f", pocket,
                           x_of(chart, history, 0), base);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(chart->svg, "V%.1fH%.1f",
                               base - unit * sum_below(&samples[i], pocket + 1),
                               x_of(chart, history, i + 1));
    for (size_t i = count; i-- > 0;)
        g_string_append_printf(chart->svg, "V%.1fH%.1f",
                               base - unit * sum_below(&samples[i], pocket),
                               x_of(chart, history, i));
    g_string_append(chart->svg, "z\"/>\n");
}

static void draw_stall(GString *svg, double x, double top, double width, double height)
{
    weir_svg_box(svg, x, top, width, height, WEIR_INK, "opacity=\"0.08\"");
    weir_svg_box(svg, x, top - 7, width, 5, WEIR_RED, "");
}

static void draw_stalls(const struct chart *chart, const struct weir_history *history, double top)
{
    for (size_t i = 0; i < history->samples->len; i++) {
        size_t first = i;
        while (i < history->samples->len && samples_of(history)[i].stalled)
            i++;
        double x = x_of(chart, history, first);
        if (i > first)
            draw_stall(chart->svg, x, top, MAX(x_of(chart, history, i) - x, 0.5), PLOT_HEIGHT);
    }
}

static double draw_key(GString *svg, enum weir_pocket pocket, double x, double y, const char *text)
{
    g_autofree char *fill = g_strdup_printf("url(#pocket%u)", pocket);
    weir_svg_box(svg, x, y - 7, 20, 14, fill, "");
    return 26 + weir_svg_text(svg, x + 26, y, (struct weir_pen){12, WEIR_INK}, "%s", text);
}

static void draw_summary(GString *svg, const struct weir_series *series,
                         const struct weir_sample *last, double y)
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
                g_strdup_printf("%d %s", last->in[pocket], weir_series_pocket_name(series, pocket));
            draw_key(svg, pocket, x, y + 7, text);
            y += 17;
        }
    }
}

static void draw_panel(const struct chart *chart, size_t index, double y)
{
    const struct weir_history *history = &chart->histories[index];
    g_autofree char *title = weir_series_title(chart->series[index]);
    const struct weir_pen label = {11, WEIR_INK, "end"};
    double top = y + 32, base = top + PLOT_HEIGHT;
    int32_t most = 1;
    for (guint i = 0; i < history->samples->len; i++)
        most = MAX(most, sum_below(&samples_of(history)[i], WEIR_POCKETS));
    weir_svg_text(chart->svg, LEFT, y + 12, (struct weir_pen){13, WEIR_INK, .bold = TRUE}, "%s",
                  title);
    weir_svg_text(chart->svg, LEFT - 8, top + 2, label, "%d", most);
    weir_svg_text(chart->svg, LEFT - 8, base - 2, label, "0");
    for (enum weir_pocket pocket = 0; pocket < WEIR_POCKETS; pocket++)
        draw_band(chart, history, pocket, base, (double)PLOT_HEIGHT / most);
    draw_stalls(chart, history, top);
    weir_svg_box(chart->svg, LEFT, top, PLOT_WIDTH + END_WIDTH, PLOT_HEIGHT, "none",
                 "stroke=\"" WEIR_GREY "\"");
    weir_svg_line(chart->svg, LEFT + PLOT_WIDTH, top, LEFT + PLOT_WIDTH, base, WEIR_INK,
                  "stroke-dasharray=\"3 3\"");
    weir_axis_draw_cuts(&chart->axis, chart->svg, top, PLOT_HEIGHT);
    if (history->samples->len)
        draw_summary(chart->svg, chart->series[index],
                     &samples_of(history)[history->samples->len - 1], top);
}

static void draw_legend(const struct chart *chart, bool circuits, bool pools, bool exact)
{
    double x = WEIR_SVG_MARGIN, y = WEIR_SVG_TOP + 10;
    for (enum weir_pocket pocket = 0; pocket < WEIR_POCKETS; pocket++) {
        g_string_append_printf(chart->svg,
                               "<pattern id=\"pocket%u\" width=\"8\" height=\"8\" "
                               "patternUnits=\"userSpaceOnUse\"><rect width=\"8\" height=\"8\" "
                               "fill=\"%s\"/><path d=\"M0 0%s\" stroke=\"" WEIR_INK
                               "\" opacity=\"0.4\"/></pattern>\n",
                               pocket, pockets[pocket].colour, pockets[pocket].texture);
        bool of_pools = pools && (pocket == WEIR_POCKET_SENDER || pocket == WEIR_POCKET_HELD ||
                                  (pocket == WEIR_POCKET_MISSING && !circuits));
        bool of_circuits = circuits && (pocket != WEIR_POCKET_UNKNOWN || !exact);
        g_autofree char *name = g_strconcat(of_circuits ? weir_pocket_name(pocket, true) : "",
                                            of_circuits && of_pools ? " / " : "",
                                            of_pools ? weir_pocket_name(pocket, false) : "", NULL);
        if (*name)
            x += 18 + draw_key(chart->svg, pocket, x, y, name);
    }
    draw_stall(chart->svg, x, y - 1, 20, 9);
    weir_svg_text(chart->svg, x + 26, y, (struct weir_pen){12, WEIR_INK}, "stalled for one");
}

/* A window is drawn whole, though nothing may change near its edges. */
static void fit_axis(struct chart *chart)
{
    const struct weir_filter *filter = chart->plan->filter;
    g_autoptr(GArray) times = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    for (size_t i = 0; i < chart->count; i++)
        for (guint j = 0; j < chart->histories[i].samples->len; j++)
            g_array_append_val(times, samples_of(&chart->histories[i])[j].t);
    if (filter->to_ns != UINT64_MAX)
        g_array_append_val(times, filter->to_ns);
    g_array_set_size(times, MAX(times->len, 1));
    weir_axis_fit(&chart->axis, times, LEFT, PLOT_WIDTH);
}

static bool is_exact(const struct weir_history *history)
{
    for (guint i = 0; i < history->samples->len; i++)
        if (samples_of(history)[i].in[WEIR_POCKET_UNKNOWN])
            return false;
    return true;
}

static void draw(struct chart *chart)
{
    bool circuits = false, pools = false, exact = true, thinned = false;
    double y = FIRST_PANEL;
    fit_axis(chart);
    for (size_t i = 0; i < chart->count; i++) {
        *(chart->series[i]->circulates ? &circuits : &pools) = true;
        exact &= is_exact(&chart->histories[i]);
        thinned |= chart->histories[i].stride > 1;
        draw_panel(chart, i, y);
        y += PANEL_HEIGHT;
    }
    draw_legend(chart, circuits, pools, exact);
    weir_axis_draw(&chart->axis, chart->svg, y - 10);
    weir_svg_text(chart->svg, LEFT + PLOT_WIDTH + END_WIDTH, y + 5,
                  (struct weir_pen){11, WEIR_GREY, "end"}, "afterwards");
    g_autoptr(GString) note = g_string_new(
        circuits ? "A message spends one. The receiver holds it, then owes it, then returns it in "
                   "a header."
                 : "The bands stack up to the size of the pool or queue.");
    if (chart->left_out)
        g_string_append_printf(note, " %zu more; see --rank and --ledger.", chart->left_out);
    if (thinned)
        g_string_append(note, " Sampled; see --from and --to.");
    weir_svg_finish(chart->svg, LEFT + PLOT_WIDTH + END_WIDTH + SUMMARY_WIDTH, y + 40,
                    circuits ? "Where the credits are" : "What is free, and what is in use",
                    note->str);
}

static void explain_nothing(const char *ledger, const GPtrArray *all, struct weir_error *error)
{
    struct weir_nearest nearest = {ledger};
    for (guint i = 0; ledger && i < all->len; i++)
        weir_nearest_offer(&nearest, weir_series_ledger(all->pdata[i]));
    g_autofree char *best = nearest.best ? weir_text_printable(nearest.best) : NULL;
    if (best && g_ascii_strcasecmp(best, ledger) != 0)
        weir_error_set(error, WEIR_ERR_INVALID,
                       "there is no ledger '%s' to draw; did you mean '%s'?", ledger, best);
    else
        weir_error_set(error, WEIR_ERR_INVALID,
                       "there are no credits to draw: these ranks had no ledger open by then");
}

char *weir_credits_svg(const struct weir_chart_plan *plan, struct weir_error *error)
{
    struct chart chart = {g_string_new(""), plan};
    struct weir_pockets *survey =
        weir_histories_follow(chart.histories, 0, plan->trace, plan->filter);
    chart.count = weir_series_choose(plan, weir_pockets_series(survey), chart.series, MOST_PANELS,
                                     &chart.left_out);
    for (size_t i = 0; i < chart.count; i++)
        chart.histories[i].index = chart.series[i]->index;
    if (chart.count) {
        weir_pockets_free(
            weir_histories_follow(chart.histories, chart.count, plan->trace, plan->filter));
        draw(&chart);
    } else {
        explain_nothing(plan->ledger, weir_pockets_series(survey), error);
    }
    for (size_t i = 0; i < chart.count; i++)
        g_array_unref(chart.histories[i].samples);
    weir_pockets_free(survey);
    return g_string_free(chart.svg, chart.count == 0);
}
