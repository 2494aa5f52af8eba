/* A suite's results as JUnit XML, which every CI service can show. */
#include "suite/suite.h"
#include "trace/output.h"

#define ROOT "<testsuites name=\"weir\""

static const struct weir_output_kind report_kind = {"a JUnit report", "\\A.*\n" ROOT};

enum weir_status weir_junit_check(const char *path, struct weir_error *error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0777);
    return weir_output_check(&report_kind, path, error); /* It may be a scenario: --junit *.weir */
}

/* XML has no way at all to write these, and a name or a quoted line of a scenario may hold them. */
static bool is_forbidden(gunichar letter)
{
    return (letter < ' ' && letter != '\n' && letter != '\t') || letter == 0xfffe ||
           letter == 0xffff;
}

static void add(GString *xml, const char *before, const char *text, const char *after)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) allowed = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        g_string_append_unichar(allowed, is_forbidden(letter) ? 0xfffd : letter);
    }
    g_autofree char *escaped = g_markup_escape_text(allowed->str, -1);
    g_string_append_printf(xml, "%s%s%s", before, escaped, after);
}

static void add_case(GString *xml, const struct weir_case *test)
{
    add(xml, "    <testcase classname=\"weir\" name=\"", test->source, "\"");
    g_string_append_printf(xml, " time=\"%.3f\">\n", test->seconds);
    if (test->trace_path)
        add(xml, "      <properties><property name=\"trace\" value=\"", test->trace_path,
            "\"/></properties>\n");
    switch (test->result) {
    case WEIR_CASE_FAILED:
        add(xml, "      <failure message=\"", test->message, "\">");
        add(xml, "", test->output, "</failure>\n");
        break;
    case WEIR_CASE_ERROR:
        add(xml, "      <error message=\"", test->message, "\">");
        add(xml, "", test->output, "</error>\n");
        break;
    case WEIR_CASE_PASSED:
        add(xml, "      <system-out>", test->output, "</system-out>\n");
        break;
    default:
        g_string_append(xml, "      <skipped message=\"the run was interrupted\"/>\n");
    }
    if (test->complaints && *test->complaints)
        add(xml, "      <system-err>", test->complaints, "</system-err>\n");
    g_string_append(xml, "    </testcase>\n");
}

enum weir_status weir_junit_save(const char *path, const struct weir_suite *suite,
                                 struct weir_error *error)
{
    double seconds = 0;
    for (size_t i = 0; i < suite->count; i++)
        seconds += suite->cases[i].seconds;
    g_autofree char *totals =
        g_strdup_printf("tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\"", suite->count,
                        suite->totals[WEIR_CASE_FAILED], suite->totals[WEIR_CASE_ERROR], seconds);
    g_autoptr(GString) xml = g_string_new(NULL);
    g_string_printf(xml,
                    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" ROOT
                    " %s>\n  <testsuite name=\"weir run\" %s skipped=\"%zu\">\n",
                    totals, totals, suite->totals[WEIR_CASE_SKIPPED]);
    for (size_t i = 0; i < suite->count; i++)
        add_case(xml, &suite->cases[i]);
    g_string_append(xml, "  </testsuite>\n</testsuites>\n");
    return weir_output_save(&report_kind, path, xml->str, xml->len, error);
}
