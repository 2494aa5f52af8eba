/* The scenario language: what it accepts, and what it says about the rest. */
#include <string.h>

#include "scenario/scenario.h"

static const char every_statement[] = "ranks 4\n"
                                      "seed 7\n"
                                      "set credits=4\n"
                                      "set eager_limit=8KiB\n"
                                      "flaw no-refund\n"
                                      "fault delay rate=0.5 by=5us\n"
                                      "\n"
                                      "rank all:\n"
                                      "  repeat 3\n"
                                      "    irecv any 64KiB tag=any\n"
                                      "    isend others 0 tag=9\n"
                                      "  end\n"
                                      "  wait\n"
                                      "  barrier\n"
                                      "\n"
                                      "rank 1-3:\n"
                                      "  send 0 100\n"
                                      "  recv prev 1MiB\n"
                                      "  compute 10us\n"
                                      "  poll 5ms\n"
                                      "\n"
                                      "rank 0:\n"
                                      "  put next 8\n"
                                      "  get 2 8\n"
                                      "  atomic 3\n"
                                      "  remap\n"
                                      "  close 1\n"
                                      "\n"
                                      "expect deadlock credit-leaked\n";

static void assert_reads_as(const char *bytes, size_t length, const char *wanted)
{
    struct weir_error error = {0};
    struct weir_scenario *scenario = weir_scenario_parse("s", bytes, length, &error);
    g_assert_cmpstr(error.message, ==, "");
    g_autofree char *printed = weir_scenario_print(scenario);
    g_assert_cmpstr(printed, ==, wanted);
    weir_scenario_free(scenario);
}

static void assert_refused(const char *bytes, size_t length, const char *wanted)
{
    struct weir_error error = {0};
    g_assert_null(weir_scenario_parse("s", bytes, length, &error));
    g_assert_cmpint(error.status, ==, WEIR_ERR_INVALID);
    g_autofree char *start = g_strndup(error.message, strlen(wanted));
    g_assert_cmpstr(start, ==, wanted);
}

static void test_printing_gives_the_text_back(void)
{
    assert_reads_as(every_statement, strlen(every_statement), every_statement);
}

static void test_spelling_does_not_matter(void)
{
    static const char *const changes[][2] = {
        {"\n", "\r\n"},
        {"\n", "\r"},
        {"\n", " # caf\u00e9: send 1 1\n"},
        {"\n", " # caf\xe9\n"},
        {" ", "\t"},
        {" ", "\u00a0"},
        {" ", "\xa0"},
        {"=", " = "},
        {"KiB", " k"},
        {"us", " \u00b5s"},
        {"1-3", "1 \u2013 3"},
        {":\n", "\n"},
        {":\n", ": "},
        {"repeat 3", "repeat 3:"},
        {"ranks", "\ufeffranks"},
        {"wait", "wa\u200bit"},
        {"\nset eager", " eager"},
        {"leaked\n", "leaked"},
        {"leaked\n", "leaked\n\x1a"},
        {"deadlock", "deadlock:"},
    };
    for (size_t i = 0; i < WEIR_LEN(changes); i++) {
        g_auto(GStrv) pieces = g_strsplit(every_statement, changes[i][0], -1);
        g_autofree char *changed = g_strjoinv(changes[i][1], pieces);
        /* A setting's value is kept as it was typed. */
        g_auto(GStrv) around = g_strsplit(every_statement, "8KiB", -1);
        g_autofree char *wanted = g_strjoinv(strstr(changed, "8 k") ? "8k" : "8KiB", around);
        g_auto(GStrv) around_time = g_strsplit(wanted, "5us", -1);
        g_autofree char *whole =
            g_strjoinv(strstr(changed, "\u00b5s") ? "5\u00b5s" : "5us", around_time);
        assert_reads_as(changed, strlen(changed), whole);
    }
    static const char shouted[] = "RANKS 2\nRank ALL:\nSend NEXT 4K TAG=1\nExpect OK";
    assert_reads_as(shouted, strlen(shouted),
                    "ranks 2\n\nrank all:\n  send next 4KiB tag=1\n\nexpect ok\n");
}

static void test_encoding_does_not_matter(void)
{
    static const char *const encodings[] = {"UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    for (size_t i = 0; i < WEIR_LEN(encodings); i++) {
        g_autofree char *marked = g_strconcat("\ufeff", every_statement, NULL);
        gsize length = 0;
        g_autofree char *bytes = g_convert(marked, -1, encodings[i], "UTF-8", NULL, &length, NULL);
        assert_reads_as(bytes, length, every_statement);
        assert_refused(bytes, length - 1, "s: this is not a text file: its Unicode is damaged");
        if (strstr(encodings[i], "16"))
            assert_reads_as(bytes + 2, length - 2, every_statement);
    }
    assert_refused("\177ELF\0\0", 6, "s: this is not a text file: it holds zero bytes");
}

#define IN_BLOCK "ranks 2\nrank 0:\n"

static void test_errors_name_the_place(void)
{
    static const char *const cases[][2] = {
        {"", "s:1:1: a scenario needs a line such as 'ranks 2'"},
        {"ranks 2\033[0m", "s:1:8: found the control character 0x1b"},
        {"ranks 0", "s:1:7: a scenario needs at least one rank"},
        {"ranks 4097", "s:1:7: the number of ranks may be at most 4096"},
        {"ranks", "s:1:6: expected the number of ranks after 'ranks'"},
        {"ranks 2\n\nranks 3", "s:3:1: 'ranks' was already given on line 1"},
        {"ranks 2\nsend 1 8", "s:2:1: 'send' belongs to no rank"},
        {"ranks 2\nrank 2:", "s:2:6: there is no rank 2; the last is 1"},
        {"ranks 2\nrank 1-0:", "s:2:6: '1-0' is not 'all', a rank or a range"},
        {"ranks 2\nrank 4294967296:", "s:2:6: a rank may be at most 4095"},
        {"ranks 2\nrank", "s:2:5: expected 'all'"},
        {"ranks 2\nrank 0 1", "s:2:8: did not expect '1'"},
        {"set credits=4 credit_windw=2",
         "s:1:15: no setting 'credit_windw'; did you mean 'credit_w"},
        {"set credits", "s:1:5: 'credits' is not KEY=VALUE"},
        {"flaw no-refnd", "s:1:6: no flaw 'no-refnd'; did you mean 'no-refund'?"},
        {"fault", "s:1:6: expected a fault"},
        {"expect dedlock", "s:1:8: no verdict 'dedlock'; did you mean 'deadlock'?"},
        {"expect failed pear-gone", "s:1:15: no cause 'pear-gone'; did you mean 'peer-gone'?"},
        {"expect ok\nexpect ok", "s:2:1: 'expect' was already given"},
        {IN_BLOCK "\u00a0\tsned 1 8", "s:3:3: unknown word 'sned'; did you mean 'send'?"},
        {IN_BLOCK "send nxet 8", "s:3:6: no peer 'nxet'; did you mean 'next'?"},
        {IN_BLOCK "send 0 8", "s:3:6: rank 0 runs this step, and cannot be its own peer"},
        {"ranks 1\nrank 0:\nrecv any 8", "s:3:6: rank 0 runs this step, and cannot be its own"},
        {IN_BLOCK "send 2 8", "s:3:6: there is no rank 2"},
        {IN_BLOCK "send -1 8", "s:3:6: '-1' is not a whole number"},
        {IN_BLOCK "send any 8", "s:3:6: only a receive may say 'any'"},
        {IN_BLOCK "send 1 8 tag=any", "s:3:10: only a receive may say 'tag=any'"},
        {IN_BLOCK "send 1 8 tag=0x8000000000000000", "s:3:10: a tag may be at most"},
        {IN_BLOCK "send 1 1 024", "s:3:10: did not expect '024'"},
        {IN_BLOCK "send 1 1,024", "s:3:8: '1,024' is not a size"},
        {IN_BLOCK "send 1", "s:3:7: expected a size after '1'"},
        {IN_BLOCK "send 1 2GiB", "s:3:8: a size may be at most 1 GiB"},
        {IN_BLOCK "compute 10", "s:3:9: '10' is not a time"},
        {IN_BLOCK "poll 86401s", "s:3:6: a time may be at most"},
        {IN_BLOCK "wait 1", "s:3:6: did not expect '1'"},
        {IN_BLOCK "end", "s:3:1: this 'end' has no 'repeat'"},
        {IN_BLOCK "repeat 2\nrank 1:\nend", "s:3:1: this 'repeat' has no 'end'"},
        {IN_BLOCK "repeat 1000000001", "s:3:8: a number of repeats may be at most"},
        {IN_BLOCK "repeat 1000000\nrepeat 1000000\nwait\nend\nend",
         "s:3:1: this makes 1000000000000"},
        {IN_BLOCK "repeat 5000\nirecv 1 1MiB\nend", "s:3:1: the ranks would need 4.9 GiB"},
        {"ranks 4096\nrank all:\nisend others 1k", "s:3:1: the ranks would need"},
        {IN_BLOCK "isend 1 1g\nisend 1 1g\nrank 1:\nirecv 0 1g\nirecv 0 1g", "s:5:6: the ranks wo"},
    };
    for (size_t i = 0; i < WEIR_LEN(cases); i++)
        assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
}

static void test_waiting_frees_buffers(void)
{
    static const char text[] = "ranks 2\n\nrank 0:\n  repeat 5000\n    irecv 1 1MiB\n    wait\n"
                               "  end\n\nexpect ok\n";
    assert_reads_as(text, strlen(text), text);
}

static void test_nesting_and_blocks_are_bounded(void)
{
    g_autoptr(GString) deep = g_string_new(IN_BLOCK);
    for (int i = 0; i <= WEIR_SCENARIO_MOST_NESTING; i++)
        g_string_append(deep, "repeat 1\n");
    assert_refused(deep->str, deep->len, "s:19:1: loops may be nested at most 16 deep");
    g_autoptr(GString) wide = g_string_new(IN_BLOCK);
    for (int i = 0; i < WEIR_SCENARIO_MOST_BLOCKS; i++)
        g_string_append(wide, "rank 0:\n");
    assert_refused(wide->str, wide->len, "s:16386:1: a scenario may have at most 16384 blocks");
}

static void test_an_edited_scenario_can_be_checked(void)
{
    struct weir_error error;
    struct weir_scenario *scenario = weir_scenario_load("ring", &error);
    scenario->ranks = 3;
    g_assert_false(weir_scenario_check(scenario, &error));
    g_array_remove_index(scenario->blocks, 1);
    g_assert_true(weir_scenario_check(scenario, &error));
    g_autofree char *printed = weir_scenario_print(scenario);
    g_assert_null(strstr(printed, "rank 1-3"));
    weir_scenario_free(scenario);
}

static void test_loading_says_why_not(void)
{
    static const char *const cases[][2] = {
        {"flod", "The bundled scenarios are all-to-all, credit-withheld, flood,"},
        {"/", "Is a directory"},
        {"/dev/null/x", "Not a directory"},
        {"/dev/zero", "may be at most 64 MiB long"},
    };
    for (size_t i = 0; i < WEIR_LEN(cases); i++) {
        struct weir_error error;
        g_assert_null(weir_scenario_load(cases[i][0], &error));
        g_assert_nonnull(strstr(error.message, cases[i][1]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/parse/print", test_printing_gives_the_text_back);
    g_test_add_func("/parse/spelling", test_spelling_does_not_matter);
    g_test_add_func("/parse/encoding", test_encoding_does_not_matter);
    g_test_add_func("/parse/errors", test_errors_name_the_place);
    g_test_add_func("/parse/waiting", test_waiting_frees_buffers);
    g_test_add_func("/parse/bounds", test_nesting_and_blocks_are_bounded);
    g_test_add_func("/parse/edit", test_an_edited_scenario_can_be_checked);
    g_test_add_func("/parse/load", test_loading_says_why_not);
    return g_test_run();
}
