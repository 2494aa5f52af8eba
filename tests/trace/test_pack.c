/* Dumping and packing. */
#include <glib/gstdio.h>
#include <unistd.h>
#include <zstd.h>

#include "record/ledger.h"
#include "support/forge.h"
#include "trace/dictionary.h"
#include "trace/pack.h"

static void test_dump_fields(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2, true);
    struct weir_owner owner = {weir_forge_at(forge, 0, 1500), 1, 7, 1, WEIR_NO_LANE};
    struct weir_account account = weir_account_of(&owner, WEIR_LEDGER_PEER_CREDITS);
    weir_account_issue(&account, 1);
    weir_account_move(&account, -1, WEIR_WHY_SEND);
    weir_warn(&forge->rank[0], "a \"b\"\n\xff \xc3\xa9");
    struct weir_record call = weir_record_of(WEIR_KIND_CALL, 1);
    call.call.call = 200;
    call.call.match_bits = UINT64_MAX;
    weir_record_write(&forge->rank[0], &call, "\x01\xfe", 2, NULL);

    g_autofree char *json = weir_forge_dump(forge->folder, true);
    WEIR_ASSERT_HAS(json, "{\"t\":1500,\"rank\":0,\"seq\":2,\"kind\":\"credit\",\"peer\":1,"
                          "\"ledger\":\"peer-credits\",\"id\":7,\"lane\":null,\"delta\":-1,"
                          "\"value\":0,\"why\":\"send\",\"issued\":1,\"epoch\":1}\n");
    WEIR_ASSERT_HAS(json, "\"peer\":null,\"warning\":true,"
                          "\"text\":\"a \\\"b\\\"\\u000a\xef\xbf\xbd \xc3\xa9\"}");
    WEIR_ASSERT_HAS(json, "\"call\":200,");
    WEIR_ASSERT_HAS(json, "\"0xffffffffffffffff\",\"ignore_bits\":\"0x0\",\"arguments\":\"01fe\"");
    g_autofree char *text = weir_forge_dump(forge->folder, false);
    WEIR_ASSERT_HAS(text, "\n         1.500    0        2  credit         1  peer-credits id=7 "
                          "delta=-1 value=0 why=send");
}

static void test_dump_of_a_later_weir(void)
{
    const char schema[] = "{\"machines\":[],\"kinds\":[{\"number\":200,\"name\":\"novelty\","
                          "\"fields\":[{\"name\":\"depth\",\"offset\":16,\"size\":1,\"type\":"
                          "\"int\"}]}]}";
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(1, true);
    struct weir_record record = weir_record_of(200, WEIR_NO_PEER);
    record.body[0] = 0xfe;
    weir_forge_put(forge, 0, 0, record);
    weir_forge_patch(forge, "sim.wtr", sizeof(struct weir_file_header), schema, sizeof schema);
    g_autofree char *json = weir_forge_dump(forge->folder, true);
    WEIR_ASSERT_HAS(json, "\"kind\":\"novelty\",\"peer\":null,\"depth\":-2}");

    struct weir_trace *trace = weir_forge_open(forge->folder);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    g_assert_null(weir_cursor_next(cursor));
    g_assert_true(weir_trace_info(trace)->rank[0].complete);
    weir_cursor_free(cursor);
    weir_trace_close(trace);
    g_assert_null(weir_dictionary_parse(
        "{\"machines\":[],\"kinds\":[{\"number\":9,\"name\":\"x\",\"fields\":[{\"name\":\"y\","
        "\"offset\":60,\"size\":8,\"type\":\"int\"}]}]}"));
}

static char *pack(const struct weir_forge *forge, const char *from, const char *name, bool blind)
{
    char *path = weir_forge_path(forge, name);
    struct weir_trace *trace = weir_forge_open(from);
    g_assert_cmpint(weir_pack_write(trace, path, blind, NULL), ==, WEIR_OK);
    weir_trace_close(trace);
    return path;
}

static char *describe(const char *path)
{
    struct weir_trace *trace = weir_forge_open(path);
    const struct weir_trace_info *info = weir_trace_info(trace);
    g_autofree char *problems = weir_forge_problems(trace), *dump = weir_forge_dump(path, true);
    GString *text = g_string_append(g_string_new(problems), dump);
    for (const struct weir_trace_rank *rank = info->rank; rank < info->rank + info->ranks; rank++)
        g_string_append_printf(text, "%d%d%d%d%d %" G_GUINT64_FORMAT "\n", rank->present,
                               rank->alive, rank->closed, rank->complete, rank->facts_lost,
                               rank->polled.t);
    for (size_t i = 0; i < WEIR_SECTIONS; i++)
        g_string_append(text, info->sections[i]);
    weir_trace_close(trace);
    return g_string_free(text, FALSE);
}

static void test_reads_as_its_source(gconstpointer settings)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(3, .settings = settings, .scenario = "ranks 3");
    for (uint32_t i = 0; i < 3000; i++) {
        weir_forge_put(forge, 0, 900000 + i, weir_forge_message(WEIR_KIND_POST, 1, i));
        weir_forge_put(forge, 1, i, weir_forge_message(WEIR_KIND_ARRIVE, 0, i));
        weir_note(&forge->rank[1], "%0*u", (int)(i % 255), i);
    }
    weir_record_empty_poll(weir_forge_at(forge, 1, 5000));
    weir_forge_patch(forge, "rank-2.wtr", 0, "junk", 4);
    g_autofree char *once = pack(forge, forge->folder, "once.wtz", false);
    g_autofree char *twice = pack(forge, once, "once.wtz", false);
    g_autofree char *source = describe(forge->folder), *packed = describe(twice);
    g_assert_true(strcmp(source, packed) == 0);
}

static void test_blind(void)
{
    g_autoptr(weir_forge_t) forge =
        WEIR_FORGE(1, true, .flaw = "no-refund", .scenario = "expect deadlock",
                   .about = "nic=sim\nscenario=labs/puzzle.weir\ncommand=--flaw no-refund\n");
    struct weir_record program = weir_record_of(WEIR_KIND_PROGRAM, WEIR_NO_PEER);
    g_strlcpy(program.program.label, "puzzle:3", sizeof program.program.label);
    weir_forge_put(forge, 0, 0, program);
    weir_warn(&forge->rank[0], "the flaw no-refund is on");
    weir_note(&forge->rank[0], "puzzled, but harmless");
    g_autofree char *path = pack(forge, forge->folder, "blind.wtz", true);

    g_autofree char *packed = NULL, *plain = g_malloc(WEIR_MIB);
    gsize length = 0;
    g_assert_true(g_file_get_contents(path, &packed, &length, NULL));
    length = ZSTD_decompress(plain, WEIR_MIB, packed, length);
    g_assert_false(ZSTD_isError(length));
    const char *secrets[] = {"no-refund", "puzzle:", "puzzle.", "expect deadlock"};
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++)
        g_assert_null(memmem(plain, length, secrets[i], strlen(secrets[i])));
    g_autofree char *text = describe(path);
    WEIR_ASSERT_HAS(text, "puzzled, but harmless");
    WEIR_ASSERT_HAS(text, "nic=sim\n");
    struct weir_trace *trace = weir_forge_open(path);
    g_assert_true(weir_trace_info(trace)->blind);
    weir_trace_close(trace);
}

static void assert_refused(const char *path, const char *why)
{
    struct weir_trace *trace = NULL;
    struct weir_error error;
    g_assert_cmpint(weir_trace_open(path, &trace, &error), ==, WEIR_ERR_INVALID);
    WEIR_ASSERT_HAS(error.message, why);
}

static void assert_damaged(const char *path, const char *why)
{
    struct weir_trace *trace = weir_forge_open(path);
    g_autofree char *problems = weir_forge_problems(trace);
    WEIR_ASSERT_HAS(problems, why);
    g_assert_true(weir_trace_info(trace)->rank[0].facts_lost);
    weir_trace_close(trace);
}

static void test_damaged_pack(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(1, true);
    weir_forge_filler(forge, 0, 20000);
    g_autofree char *path = pack(forge, forge->folder, "a.wtz", false);
    GStatBuf about;
    g_assert_cmpint(g_stat(path, &about), ==, 0);
    weir_forge_patch(forge, "a.wtz", (uint64_t)about.st_size - 4, "sum!", 4);
    assert_damaged(path, "checksum");
    g_assert_cmpint(truncate(path, about.st_size / 2), ==, 0);
    assert_damaged(path, "cut short");
    g_assert_cmpint(truncate(path, 60), ==, 0);
    assert_refused(path, "is damaged");
}

static void test_strange_packs(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(1, true);
    g_autofree char *path = weir_forge_path(forge, "strange.wtz");
    const struct {
        uint32_t version;
        size_t length;
        const char *why;
    } cases[] = {{WEIR_FORMAT_VERSION + 1, 64, "use a newer Weir"},
                 {WEIR_FORMAT_VERSION, 64, "make no sense"},
                 {WEIR_FORMAT_VERSION, 300 * WEIR_MIB, "unpacks to over"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree struct weir_pack_header *plain = g_malloc0(cases[i].length);
        *plain = (struct weir_pack_header){WEIR_PACK_MAGIC, cases[i].version, 1, 1};
        g_autofree char *packed = g_malloc(WEIR_MIB);
        size_t length = ZSTD_compress(packed, WEIR_MIB, plain, cases[i].length, 1);
        g_assert_true(g_file_set_contents(path, packed, (gssize)length, NULL));
        assert_refused(path, cases[i].why);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/dump/fields", test_dump_fields);
    g_test_add_func("/dump/later-weir", test_dump_of_a_later_weir);
    g_test_add_data_func("/pack/full", "trace=full", test_reads_as_its_source);
    g_test_add_data_func("/pack/flight", "trace=flight", test_reads_as_its_source);
    g_test_add_data_func("/pack/degraded", "trace_limit=300k", test_reads_as_its_source);
    g_test_add_func("/pack/blind", test_blind);
    g_test_add_func("/pack/damaged", test_damaged_pack);
    g_test_add_func("/pack/strange", test_strange_packs);
    return g_test_run();
}
