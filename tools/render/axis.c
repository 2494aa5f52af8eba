#include "render/axis.h"

#include "base/units.h"
#include "render/svg.h"

enum {
    TICK_SPACING = 90,
    FEW_SILENCES = 5, /* So few events are readable however they are squeezed. */
};

static int compare_times(gconstpointer left, gconstpointer right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t length_of(const struct weir_cut *cut)
{
    return cut->to - cut->from;
}

static int compare_longest_first(gconstpointer left, gconstpointer right)
{
    return compare_times(&(uint64_t){length_of(right)}, &(uint64_t){length_of(left)});
}

/* A silence is cut if it is far longer than most, and would take a good part of what is left. */
static void choose_cuts(struct weir_axis *axis, GArray *silences)
{
    g_array_sort(silences, compare_longest_first);
    const struct weir_cut *silence = (const struct weir_cut *)silences->data;
    uint64_t rest = axis->last - axis->first;
    for (size_t i = 0; i < WEIR_MOST_CUTS && i + 1 < silences->len; i++) {
        uint64_t length = length_of(&silence[i]);
        rest -= length;
        axis->cuts[i] = silence[i];
        uint64_t times_usual = length / length_of(&silence[silences->len / 2]);
        if (length > rest / 3 && times_usual > (silences->len > FEW_SILENCES ? 10 : 200))
            axis->cut_count = i + 1;
    }
    qsort(axis->cuts, axis->cut_count, sizeof *axis->cuts, compare_times);
}

void weir_axis_fit(struct weir_axis *axis, GArray *times, double left, double width)
{
    g_array_sort(times, compare_times);
    const uint64_t *t = (const uint64_t *)times->data;
    *axis = (struct weir_axis){left, width, 0, t[0], t[times->len - 1]};
    g_autoptr(GArray) silences = g_array_new(FALSE, FALSE, sizeof(struct weir_cut));
    for (guint i = 1; i < times->len; i++)
        if (t[i] > t[i - 1])
            g_array_append_vals(silences, &(struct weir_cut){t[i - 1], t[i]}, 1);
    choose_cuts(axis, silences);
    uint64_t shown = axis->last - axis->first;
    for (size_t i = 0; i < axis->cut_count; i++)
        shown -= length_of(&axis->cuts[i]);
    axis->scale = (width - (double)axis->cut_count * WEIR_CUT_WIDTH) / (double)MAX(shown, 1);
}

double weir_axis_x(const struct weir_axis *axis, uint64_t t)
{
    uint64_t shown = t - axis->first;
    size_t cuts = 0;
    for (; cuts < axis->cut_count && axis->cuts[cuts].to <= t; cuts++)
        shown -= length_of(&axis->cuts[cuts]);
    return axis->left + (double)shown * axis->scale + (double)cuts * WEIR_CUT_WIDTH;
}

/* 1, 2 or 5 times a power of ten. */
static uint64_t round_step(double least)
{
    static const uint64_t digits[] = {1, 2, 5};
    uint64_t step = 1;
    for (uint64_t i = 0, power = 1; (double)step < least && power < UINT64_MAX / 100; i++) {
        step = digits[i % 3] * power;
        power *= i % 3 == 2 ? 10 : 1;
    }
    return step;
}

static void draw_tick(GString *svg, double x, double y, uint64_t t, uint64_t step, uint64_t last)
{
    uint64_t unit = last >= 10 * WEIR_MS ? WEIR_MS : WEIR_US;
    int decimals = 0;
    for (; step < unit; step *= 10)
        decimals++;
    weir_svg_line(svg, x, y, x, y + 5, WEIR_INK, "");
    weir_svg_text(svg, x, y + 15, (struct weir_pen){11, WEIR_INK, "middle"}, "%.*f %s", decimals,
                  (double)t / (double)unit, unit == WEIR_MS ? "ms" : "us");
}

void weir_axis_draw(const struct weir_axis *axis, GString *svg, double y)
{
    uint64_t step = round_step(TICK_SPACING / axis->scale);
    double tick_x = -TICK_SPACING, note_x = -TICK_SPACING;
    weir_svg_line(svg, axis->left, y, axis->left + axis->width, y, WEIR_INK, "");
    for (size_t i = 0; i <= axis->cut_count; i++) {
        uint64_t from = i ? axis->cuts[i - 1].to : axis->first;
        uint64_t to = i < axis->cut_count ? axis->cuts[i].from : axis->last;
        for (uint64_t tick = from / step + (from % step != 0); tick <= to / step; tick++) {
            double x = weir_axis_x(axis, tick * step);
            if (x - tick_x > 0.8 * TICK_SPACING)
                draw_tick(svg, tick_x = x, y, tick * step, step, axis->last);
        }
        double x = weir_axis_x(axis, to) + WEIR_CUT_WIDTH / 2.0;
        if (i < axis->cut_count && x - note_x > 0.8 * TICK_SPACING)
            weir_svg_text(svg, note_x = x, y + 31, (struct weir_pen){10, WEIR_GREY, "middle"},
                          "%s cut", weir_time_text(length_of(&axis->cuts[i])).text);
    }
}

void weir_axis_draw_cuts(const struct weir_axis *axis, GString *svg, double top, double height)
{
    for (size_t i = 0; i < axis->cut_count; i++) {
        double x = weir_axis_x(axis, axis->cuts[i].from) + WEIR_CUT_WIDTH / 2.0;
        weir_svg_line(svg, x + 3, top - 2, x - 3, top + height + 2, WEIR_GREY,
                      "stroke-width=\"7\"");
        weir_svg_line(svg, x + 3, top - 3, x - 3, top + height + 3, "white", "stroke-width=\"5\"");
    }
}
