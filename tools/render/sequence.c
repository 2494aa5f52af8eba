/* The sequence diagram. Events are spaced by order, since a handshake takes a thousand times as
 * long as a send. Words never go between the lifelines, where arrows would cross them: two ranks
 * have theirs on the outer sides, and more share a column on the right. */
#include <math.h>

#include "base/units.h"
#include "render/charts.h"
#include "render/story.h"
#include "render/svg.h"
#include "trace/verbs.h"

enum {
    SLIDE_SCENES = 32,
    LONGEST_CAPTION = 72,
    TEXT_SIZE = 12,
    ROW = 17,
    LEAST_DROP = 12, /* From an arrow's tail to its head. */
    GAP_HEIGHT = 26,
    TIME_WIDTH = 84,
    PAIR_SPACING = 280,
    CROWD_SPACING = 120,
    LEAST_WIDTH = 1000,
    FIRST_ROW = WEIR_SVG_TOP + 84,
};

static const struct arrow_style {
    const char *colour, *stroke;
    bool hollow;
} arrows[WEIR_ARROWS] = {
    [WEIR_ARROW_HANDSHAKE] = {WEIR_GREY, "stroke-width=\"1.5\" stroke-dasharray=\"2 3\"", true},
    [WEIR_ARROW_SEND] = {WEIR_BLUE, "stroke-width=\"1.5\""},
    [WEIR_ARROW_RING] = {WEIR_GREEN, "stroke-width=\"1.8\" stroke-dasharray=\"11 3 2 3\""},
    [WEIR_ARROW_CREDIT] = {WEIR_ORANGE, "stroke-width=\"1.8\" stroke-dasharray=\"7 4\"", true},
    [WEIR_ARROW_WRITE] = {WEIR_PURPLE, "stroke-width=\"4\""},
    [WEIR_ARROW_READ] = {WEIR_PURPLE, "stroke-width=\"4\" stroke-dasharray=\"8 3\"", true},
    [WEIR_ARROW_ATOMIC] = {WEIR_PURPLE, "stroke-width=\"1.5\"", true},
};

struct row {
    const struct weir_scene *scene;
    char *caption;
    double y, gap_y;
    size_t part;             /* How many gaps are above it. */
    const struct row *other; /* The other end of its message, if that is in the same part. */
};

struct diagram {
    const struct weir_story *story;
    GString *svg;
    struct row *rows, *end;
    bool paired;
    double first_x, spacing, width, bottom;
    const struct weir_record *timed[2]; /* The last on each side whose time was written. */
};

static double x_of(const struct diagram *diagram, int64_t rank)
{
    return diagram->first_x + diagram->spacing * weir_story_lifeline(diagram->story, rank);
}

static size_t side_of(const struct diagram *diagram, const struct row *row)
{
    return !diagram->paired || row->scene->record.rank != diagram->story->ranks[0];
}

static void find_sender(const struct diagram *diagram, struct row *arrival)
{
    for (struct row *row = diagram->rows; arrival->scene->end.arrives && row < arrival; row++) {
        if (row->part == arrival->part && row->scene->number == arrival->scene->end.tail) {
            row->other = arrival;
            arrival->other = row;
            return;
        }
    }
}

static void lay_out(struct diagram *diagram)
{
    double y = FIRST_ROW, free_y[2] = {0}, widest[2] = {120, 120};
    size_t part = 0;
    for (struct row *row = diagram->rows; row < diagram->end; row++) {
        size_t side = side_of(diagram, row);
        if (row->scene->gap.count) {
            part++;
            row->gap_y = y + (row == diagram->rows ? -ROW / 2.0 : ROW);
            y = row->gap_y + GAP_HEIGHT + ROW;
        }
        row->part = part;
        row->caption = weir_scene_caption(diagram->story, row->scene, LONGEST_CAPTION);
        find_sender(diagram, row);
        y = MAX(y + 2, row->other ? row->other->y + LEAST_DROP : 0);
        y = row->y = MAX(y, free_y[side] - (*row->caption ? 0 : ROW / 4.0));
        free_y[side] = MAX(free_y[side], y + (*row->caption ? ROW : ROW * 0.8));
        widest[side] = MAX(widest[side], weir_svg_text_width(row->caption, TEXT_SIZE));
    }
    diagram->bottom = y + ROW;
    diagram->spacing = diagram->paired ? PAIR_SPACING : CROWD_SPACING;
    diagram->first_x = WEIR_SVG_MARGIN + TIME_WIDTH + (diagram->paired ? widest[0] + 20 : 40);
    diagram->width = diagram->first_x +
                     diagram->spacing * (double)(diagram->story->rank_count - 1) + widest[1] +
                     (diagram->paired ? TIME_WIDTH + 20 : 50) + WEIR_SVG_MARGIN;
    diagram->width = MAX(diagram->width, LEAST_WIDTH);
}

static void draw_arrow(GString *svg, enum weir_arrow arrow, double x1, double y1, double x2,
                       double y2)
{
    const struct arrow_style *style = &arrows[arrow];
    double length = MAX(hypot(x2 - x1, y2 - y1), 1), dx = (x2 - x1) / length,
           dy = (y2 - y1) / length;
    double x = x2 - 10 * dx, y = y2 - 10 * dy, half = arrow >= WEIR_ARROW_WRITE ? 5.5 : 3.6;
    weir_svg_line(svg, x1, y1, x, y, style->colour, style->stroke);
    g_string_append_printf(
        svg, "<path d=\"M%.1f %.1fL%.1f %.1fL%.1f %.1fz\" stroke=\"%s\" fill=\"%s\"/>\n", x2, y2,
        x - half * dy, y + half * dx, x + half * dy, y - half * dx, style->colour,
        style->hollow ? "white" : style->colour);
}

/* The edge of the nearest gap above or below a row; 0 if there is none. */
static double gap_edge(const struct diagram *diagram, const struct row *row, bool above)
{
    for (ptrdiff_t at = row - diagram->rows + !above; at >= 0 && at < diagram->end - diagram->rows;
         at += above ? -1 : 1)
        if (diagram->rows[at].scene->gap.count)
            return diagram->rows[at].gap_y + (above ? GAP_HEIGHT : 0);
    return 0;
}

/* A message whose other end is not shown runs into a gap, or else stops short. A one-sided
 * operation has no other end, and points the way that its data goes. */
static void draw_message(const struct diagram *diagram, const struct row *row)
{
    const struct weir_record *record = &row->scene->record;
    enum weir_arrow arrow = row->scene->end.arrow;
    if (!arrow || (row->other && row->scene->end.arrives))
        return;
    double x = x_of(diagram, record->rank),
           far = x_of(diagram, row->scene->end.arrives ? row->scene->end.from : row->scene->end.to);
    double edge = row->other ? 0 : gap_edge(diagram, row, row->scene->end.arrives);
    if (edge == 0)
        edge = row->y + (row->scene->end.arrives ? -ROW : ROW) / 2.0;
    /* The nearer the gap, the less of the way it has gone, so that a burst stays parallel. */
    double part = CLAMP(fabs(edge - row->y) / (8 * ROW), 0.15, 0.9);
    double stub = x + part * (far == x ? diagram->spacing : far - x);
    if (far == x)
        far = stub;
    if (row->other)
        draw_arrow(diagram->svg, arrow, x, row->y, x_of(diagram, record->peer), row->other->y);
    else if (arrow == WEIR_ARROW_READ)
        draw_arrow(diagram->svg, arrow, far, row->y, x, row->y);
    else if (row->scene->end.one_sided)
        draw_arrow(diagram->svg, arrow, x, row->y, far, row->y);
    else if (row->scene->end.arrives)
        draw_arrow(diagram->svg, arrow, stub, edge, x, row->y);
    else
        draw_arrow(diagram->svg, arrow, x, row->y, stub, edge);
}

static void draw_mark(GString *svg, bool trouble, double x, double y)
{
    if (trouble)
        g_string_append_printf(
            svg, "<path d=\"M%.1f %.1fl6 6l-6 6l-6 -6z\" fill=\"" WEIR_RED "\"/>\n", x, y - 6);
    else
        weir_svg_box(svg, x - 4, y - 4, 8, 8, "white", "stroke=\"" WEIR_INK "\"");
}

static void draw_time(GString *svg, double x, double y, uint64_t t, const struct weir_story *story)
{
    weir_svg_text(svg, x, y, (struct weir_pen){10, WEIR_GREY, "end"}, "%s",
                  weir_story_time(story, t).text);
}

static void draw_caption(struct diagram *diagram, const struct row *row)
{
    const struct weir_record *record = &row->scene->record;
    enum weir_arrow arrow = row->scene->end.arrow;
    bool left = side_of(diagram, row) == 0;
    bool trouble = weir_scene_is_trouble(row->scene);
    double x = x_of(diagram, record->rank), text_x = x + (left ? -14 : 14);
    if (!diagram->paired) {
        text_x = x_of(diagram, diagram->story->ranks[diagram->story->rank_count - 1]) + 44;
        weir_svg_line(diagram->svg, x, row->y, text_x - 6, row->y, WEIR_FAINT,
                      "stroke-width=\"0.6\"");
    }
    const char *colour = trouble ? WEIR_RED : arrow ? arrows[arrow].colour : WEIR_INK;
    weir_svg_text(diagram->svg, text_x, row->y,
                  (struct weir_pen){TEXT_SIZE, colour, left ? "end" : "start"}, "%s", row->caption);
    if (!diagram->timed[left] || diagram->timed[left]->t != record->t)
        draw_time(diagram->svg,
                  left || !diagram->paired ? WEIR_SVG_MARGIN + TIME_WIDTH - 14
                                           : diagram->width - WEIR_SVG_MARGIN,
                  row->y, record->t, diagram->story);
    diagram->timed[left] = record;
    if (!arrow)
        draw_mark(diagram->svg, trouble, x, row->y);
}

static void draw_gap(const struct diagram *diagram, const struct row *row)
{
    g_autofree char *caption = weir_gap_caption(&row->scene->gap);
    double top = row->gap_y;
    weir_svg_box(diagram->svg, WEIR_SVG_MARGIN, top, diagram->width - 2 * WEIR_SVG_MARGIN,
                 GAP_HEIGHT, WEIR_PAPER, "rx=\"4\"");
    weir_svg_text(diagram->svg, diagram->width / 2, top + GAP_HEIGHT / 2.0,
                  (struct weir_pen){TEXT_SIZE, WEIR_GREY, "middle"}, "%s", caption);
}

static void draw_lifelines(const struct diagram *diagram)
{
    for (size_t i = 0; i < diagram->story->rank_count; i++) {
        double x = x_of(diagram, diagram->story->ranks[i]), y = FIRST_ROW - 30;
        weir_svg_line(diagram->svg, x, y, x, diagram->bottom, WEIR_INK, "stroke-width=\"1.4\"");
        weir_svg_box(diagram->svg, x - 48, y - 14, 96, 28, WEIR_INK, "rx=\"6\"");
        weir_svg_text(diagram->svg, x, y, (struct weir_pen){14, "white", "middle", TRUE}, "rank %u",
                      diagram->story->ranks[i]);
        const struct weir_traced_process *process =
            weir_trace_process(diagram->story->trace, diagram->story->ranks[i]);
        if (process)
            weir_svg_text(diagram->svg, x, y - 22, (struct weir_pen){10, WEIR_GREY, "middle"},
                          "%.20s", process->program);
    }
}

static void draw_legend(struct diagram *diagram)
{
    const struct weir_pen pen = {TEXT_SIZE, WEIR_INK};
    double x = WEIR_SVG_MARGIN, y = WEIR_SVG_TOP + 8;
    bool used[WEIR_ARROWS] = {false};
    for (const struct row *row = diagram->rows; row < diagram->end; row++)
        used[row->scene->end.arrow] = true;
    for (enum weir_arrow arrow = WEIR_ARROW_HANDSHAKE; arrow < WEIR_ARROWS; arrow++) {
        if (used[arrow]) {
            draw_arrow(diagram->svg, arrow, x, y, x + 42, y);
            x += 66 + weir_svg_text(diagram->svg, x + 48, y, pen, "%s", weir_arrow_name(arrow));
        }
    }
    for (int trouble = 0; trouble < 2; trouble++) {
        draw_mark(diagram->svg, trouble, x + 6, y);
        x += 36 + weir_svg_text(diagram->svg, x + 18, y, pen,
                                trouble ? "stall or error" : "state or call");
    }
    diagram->width = MAX(diagram->width, x);
}

static void draw_ending(struct diagram *diagram)
{
    const GPtrArray *lines = diagram->story->ending;
    double top = diagram->bottom, x = WEIR_SVG_MARGIN + 14, height = 14 + 20.0 * lines->len;
    bool hung = lines->len > 1;
    for (guint i = 0; i < lines->len; i++)
        diagram->width = MAX(diagram->width, 2 * x + weir_svg_text_width(lines->pdata[i], 13));
    weir_svg_box(diagram->svg, WEIR_SVG_MARGIN, top, diagram->width - 2 * WEIR_SVG_MARGIN, height,
                 hung ? "#fdf0e9" : WEIR_PAPER,
                 hung ? "rx=\"6\" stroke=\"" WEIR_RED "\"" : "rx=\"6\"");
    for (guint i = 0; i < lines->len; i++)
        weir_svg_text(diagram->svg, x, top + 17 + 20.0 * i,
                      (struct weir_pen){13, hung && !i ? WEIR_RED : WEIR_INK, .bold = !i}, "%s",
                      (char *)lines->pdata[i]);
    diagram->bottom += height;
}

static char *draw(const struct weir_story *story)
{
    g_autofree struct row *rows = g_new0(struct row, story->scenes->len + 1);
    struct diagram diagram = {story, g_string_new(""), rows, rows + story->scenes->len,
                              story->rank_count == 2};
    for (guint i = 0; i < story->scenes->len; i++)
        rows[i] = (struct row){&g_array_index(story->scenes, struct weir_scene, i)};
    lay_out(&diagram);
    draw_legend(&diagram);
    draw_lifelines(&diagram);
    for (struct row *row = rows; row < diagram.end; row++) {
        if (row->scene->gap.count)
            draw_gap(&diagram, row);
        if (*row->caption)
            draw_caption(&diagram, row);
        draw_message(&diagram, row);
        g_free(row->caption);
    }
    draw_ending(&diagram);
    g_autofree char *note = weir_story_note(story);
    weir_svg_finish(diagram.svg, diagram.width, diagram.bottom + WEIR_SVG_MARGIN,
                    "Who sent what, and when", note);
    return g_string_free(diagram.svg, FALSE);
}

char *weir_sequence_svg(const struct weir_chart_plan *plan, struct weir_error *error)
{
    struct weir_story story;
    char *svg =
        weir_story_choose(&story, plan, SLIDE_SCENES, error) == WEIR_OK ? draw(&story) : NULL;
    weir_story_clear(&story);
    return svg;
}
