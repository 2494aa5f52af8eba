/* The sequence diagram as text, for terminals and logs. Each event has a line, so an arrow cannot
 * slope: it leaves on its sender's line and lands on its receiver's, unless nothing came between.
 * It uses no colour and no escape sequences. */
#include "render/story.h"
#include "render/text.h"

enum {
    SCREEN_SCENES = 60,
    TIME_COLUMNS = 13,
    PAIR_SPACING = 14,
    CROWD_SPACING = 9,
    STUB = 4,
};

/* In UTF-8, and in ASCII. */
typedef const char *glyph[2];

static const glyph lifeline = {"\u2502", "|"}, rightward = {"\u25ba", ">"},
                   leftward = {"\u25c4", "<"}, sender = {"\u25cf", "*"}, state = {"\u25a1", "o"},
                   trouble = {"\u25c6", "!"}, blank = {" ", " "};
static const glyph shafts[WEIR_ARROWS] = {
    [WEIR_ARROW_HANDSHAKE] = {"\u00b7", "."}, [WEIR_ARROW_SEND] = {"\u2500", "-"},
    [WEIR_ARROW_RING] = {"\u2550", "="},      [WEIR_ARROW_CREDIT] = {"~", "~"},
    [WEIR_ARROW_WRITE] = {"w", "w"},          [WEIR_ARROW_READ] = {"r", "r"},
    [WEIR_ARROW_ATOMIC] = {"a", "a"},
};

struct chart {
    const struct weir_story *story;
    const struct weir_scene *scenes;
    GString *text;
    bool ascii;
    int spacing, columns;
    const char *cells[WEIR_MOST_LIFELINES * CROWD_SPACING + STUB + 1];
};

/* Every line ends here, so no name reaches the output by another way. */
static void put_line(const struct chart *chart, const char *words)
{
    g_autofree char *safe = chart->ascii ? weir_text_ascii(words) : weir_text_printable(words);
    g_string_append(chart->text, safe);
    while (chart->text->len && chart->text->str[chart->text->len - 1] == ' ')
        g_string_truncate(chart->text, chart->text->len - 1);
    g_string_append_c(chart->text, '\n');
}

static int column_of(const struct chart *chart, uint32_t rank)
{
    return chart->spacing * weir_story_lifeline(chart->story, rank);
}

static void put_legend(const struct chart *chart)
{
    bool used[WEIR_ARROWS] = {false};
    for (guint i = 0; i < chart->story->scenes->len; i++)
        used[chart->scenes[i].end.arrow] = true;
    for (enum weir_arrow arrow = WEIR_ARROW_HANDSHAKE; arrow < WEIR_ARROWS; arrow++) {
        const char *shaft = shafts[arrow][chart->ascii];
        if (used[arrow])
            g_string_append_printf(chart->text, "%s%s%s %s   ", shaft, shaft,
                                   rightward[chart->ascii], weir_arrow_name(arrow));
    }
    g_string_append_printf(chart->text, "%s state or call   %s stall or error\n\n",
                           state[chart->ascii], trouble[chart->ascii]);
}

static void put_heading(const struct chart *chart)
{
    g_autofree char *note = weir_story_note(chart->story);
    put_line(chart, note);
    put_legend(chart);
    g_string_append_printf(chart->text, "%*s", TIME_COLUMNS - 1, "");
    for (size_t i = 0; i < chart->story->rank_count; i++)
        g_string_append_printf(chart->text, "rank %-*u", chart->spacing - 5,
                               chart->story->ranks[i]);
    put_line(chart, "");
}

/* Covers the columns after `from` and before `to`, the last with its head. */
static void draw_shaft(struct chart *chart, enum weir_arrow arrow, int from, int to)
{
    int step = to > from ? 1 : -1;
    for (int at = from + step; at != to; at += step)
        chart->cells[at] = shafts[arrow][chart->ascii];
    chart->cells[to - step] = (step > 0 ? rightward : leftward)[chart->ascii];
}

/* A one-sided operation points the way that its data goes. */
static void draw_arrow(struct chart *chart, const struct weir_arrow_end *end, bool whole)
{
    int from = column_of(chart, end->from), to = column_of(chart, end->to);
    int stub = (to >= from ? 1 : -1) * (STUB + 1);
    if (!end->arrives)
        chart->cells[from] = sender[chart->ascii];
    if (from == to && end->arrives)
        draw_shaft(chart, end->arrow, to + stub, to);
    else if (end->arrives)
        draw_shaft(chart, end->arrow, to - stub, to);
    else if (from == to || !(whole || end->one_sided))
        draw_shaft(chart, end->arrow, from, from + stub);
    else if (end->arrow == WEIR_ARROW_READ)
        draw_shaft(chart, end->arrow, to, from);
    else
        draw_shaft(chart, end->arrow, from, to);
}

/* An arrival is far from its sender's line, so it says again which message it is. */
static char *caption_of(const struct chart *chart, const struct weir_scene *scene)
{
    char *caption = weir_scene_caption(chart->story, scene, G_MAXLONG);
    if (!scene->end.arrives)
        return caption;
    GString *text = g_string_new("");
    weir_phrase_message(text, &scene->record);
    if (chart->story->rank_count > 2)
        g_string_append_printf(text, " from %u", scene->end.from);
    g_string_append_printf(text, " arrives%s%s", *caption ? WEIR_AND : "", caption);
    g_free(caption);
    return g_string_free(text, FALSE);
}

static void put_scene(struct chart *chart, const struct weir_scene *scene, bool timed, bool whole)
{
    for (int at = 0; at < chart->columns; at++)
        chart->cells[at] = (at % chart->spacing ? blank : lifeline)[chart->ascii];
    if (scene->end.arrow)
        draw_arrow(chart, &scene->end, whole);
    else
        chart->cells[column_of(chart, scene->record.rank)] =
            (weir_scene_is_trouble(scene) ? trouble : state)[chart->ascii];
    g_string_append_printf(chart->text, "%*s  ", TIME_COLUMNS,
                           timed ? weir_story_time(chart->story, scene->record.t).text : "");
    for (int at = 0; at < chart->columns; at++)
        g_string_append(chart->text, chart->cells[at]);
    g_autofree char *caption = caption_of(chart, scene);
    bool brings_news =
        whole && scene[1].record.kind == WEIR_KIND_WC; /* Weir's only repeat theirs. */
    g_autofree char *news =
        brings_news ? weir_scene_caption(chart->story, scene + 1, G_MAXLONG) : NULL;
    g_autofree char *words = g_strconcat(caption, news ? WEIR_AND "arrives, " : NULL, news, NULL);
    put_line(chart, words);
}

static void put_scenes(struct chart *chart)
{
    const struct weir_scene *end = chart->scenes + chart->story->scenes->len, *timed = NULL;
    for (const struct weir_scene *scene = chart->scenes; scene < end; scene++) {
        if (scene->gap.count) {
            g_autofree char *caption = weir_gap_caption(&scene->gap);
            g_string_append_printf(chart->text, "%*s  [%s]\n", TIME_COLUMNS, "", caption);
        }
        bool whole = scene + 1 < end && !scene[1].gap.count && scene[1].end.arrives &&
                     scene[1].end.tail == scene->number;
        put_scene(chart, scene, !timed || timed->record.t != scene->record.t, whole);
        timed = scene;
        scene += whole;
    }
}

char *weir_sequence_text(const struct weir_chart_plan *plan, struct weir_error *error)
{
    struct weir_story story;
    if (weir_story_choose(&story, plan, SCREEN_SCENES, error) != WEIR_OK) {
        weir_story_clear(&story);
        return NULL;
    }
    struct chart chart = {&story, (const struct weir_scene *)story.scenes->data, g_string_new(""),
                          plan->ascii, story.rank_count > 2 ? CROWD_SPACING : PAIR_SPACING};
    chart.columns = chart.spacing * ((int)story.rank_count - 1) + STUB + 2;
    put_heading(&chart);
    if (story.scenes->len)
        put_scenes(&chart);
    const GPtrArray *ending = story.ending;
    for (guint i = 0; i < ending->len; i++) {
        g_string_append(chart.text, i ? "  " : "\n");
        put_line(&chart, ending->pdata[i]);
    }
    weir_story_clear(&story);
    return g_string_free(chart.text, FALSE);
}
