/* Whatever a program or a damaged trace calls something, it stays text in every format. */
#include <json.h>

#include "record/state.h"
#include "render/charts.h"
#include "render/picture.h"
#include "render/text.h"
#include "render/waits.h"
#include "support/forge.h"

/* A label has room for 23 bytes. */
static const struct name {
    const char *given, *shown, *in_ascii;
} names[] = {
    {"</text><script>", "</text><script>", "</text><script>"},
    {"\">];x[label=\"", "\">];x[label=\"", "\">];x[label=\""},
    {"a\\N\\G\\l\\", "a\\N\\G\\l\\", "a\\N\\G\\l\\"},
    {"&lt;&#1;]]><!--", "&lt;&#1;]]><!--", "&lt;&#1;]]><!--"},
    {"%s%n", "%s%n", "%s%n"},
    {"a\033[2Jb\rc\nd\x7f"
     "e",
     "a [2Jb c d e", "a [2Jb c d e"},
    {"a\xc2\x9b"
     "b\xe2\x80\xae"
     "c\xef\xbf\xbf"
     "d",
     "a b c d", "a b c d"},
    {"caf\xc3\xa9\xff", "caf\u00e9\ufffd", "caf??"},
};

/* Rank 0 waits under this label for a message that rank 1, which remarks on it, never sends. */
static void forge_hang(struct weir_forge *forge, const char *name)
{
    struct weir_record program = weir_record_of(WEIR_KIND_PROGRAM, WEIR_NO_PEER);
    program.program.activity = WEIR_WAITING;
    g_strlcpy(program.program.label, name, sizeof program.program.label);
    weir_park(&forge->rank[0], &(struct weir_parking){0}, 1,
              &(struct weir_park_record){WEIR_WAITER_ENTRY, WEIR_LACKS_MESSAGE, .id = 1});
    weir_warn(&forge->rank[1], "%s", name);
    for (uint32_t rank = 0; rank < 2; rank++) {
        weir_forge_put(forge, rank, 10, program);
        weir_record_empty_poll(&forge->rank[rank]);
    }
    weir_forge_finish(forge);
}

static void add_text(WEIR_UNUSED GMarkupParseContext *context, const char *text, gsize length,
                     gpointer all, WEIR_UNUSED GError **error)
{
    g_string_append_len(all, text, (gssize)length);
}

static void assert_svg_shows(const char *svg, const char *name)
{
    g_autoptr(GString) text = g_string_new("");
    g_autoptr(GMarkupParseContext) xml =
        g_markup_parse_context_new(&(GMarkupParser){.text = add_text}, 0, text, NULL);
    g_assert_true(g_markup_parse_context_parse(xml, svg, -1, NULL));
    g_assert_true(g_markup_parse_context_end_parse(xml, NULL));
    WEIR_ASSERT_HAS(text->str, name);
}

static void assert_lines_are_json(const char *lines)
{
    g_auto(GStrv) each = g_strsplit(lines, "\n", -1);
    g_assert_true(g_utf8_validate(lines, -1, NULL));
    for (char **line = each; **line; line++) {
        json_object *object = json_tokener_parse(*line);
        g_assert_nonnull(object);
        json_object_put(object);
        for (const char *at = *line; *at; at++)
            g_assert_cmpuint((unsigned char)*at, >=, ' ');
    }
}

static void check(const struct name *name)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2, true);
    forge_hang(forge, name->given);
    struct weir_trace *trace = weir_forge_open(forge->folder);
    struct weir_filter all = {.to_ns = UINT64_MAX};
    g_autofree char *svg = weir_sequence_svg(&(struct weir_chart_plan){trace, &all}, NULL);
    g_autofree char *text = weir_sequence_text(&(struct weir_chart_plan){trace, &all}, NULL);
    g_autofree char *ascii =
        weir_sequence_text(&(struct weir_chart_plan){trace, &all, .ascii = true}, NULL);
    assert_svg_shows(svg, name->shown);
    WEIR_ASSERT_HAS(text, name->shown);
    WEIR_ASSERT_HAS(ascii, name->in_ascii);
    g_assert_true(g_str_is_ascii(ascii));

    /* The doctor has its own way with unprintable letters. */
    struct weir_wait_graph *graph = weir_waits_at(trace, UINT64_MAX);
    g_autofree char *dot = weir_wait_graph_dot(graph, &all), *laid_out = weir_graph_svg(dot, NULL);
    g_autofree char *activity = weir_text_printable(graph->ranks[0].activity);
    g_assert_nonnull(laid_out);
    assert_svg_shows(laid_out, activity);
    if (g_str_equal(name->given, name->shown))
        WEIR_ASSERT_HAS(activity, name->given);

    json_object *verdict = weir_verdict_json(graph->verdict);
    g_autofree char *dump = weir_forge_dump(forge->folder, true);
    g_autofree char *lines = g_strconcat(dump, json_object_to_json_string(verdict), "\n", NULL);
    g_assert_cmpuint(graph->verdict->evidence->len, >, 0);
    assert_lines_are_json(lines);
    json_object_put(verdict);
    weir_wait_graph_free(graph);
    weir_trace_close(trace);
}

static void test_names(void)
{
    for (size_t i = 0; i < WEIR_LEN(names); i++)
        check(&names[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/names/stay-text", test_names);
    return g_test_run();
}
