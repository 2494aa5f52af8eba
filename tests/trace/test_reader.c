/* Reading one job's files in every mode and condition. */
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/ledger.h"
#include "support/forge.h"

enum {
    ACCOUNTS = 40
};

struct reading {
    struct weir_trace_rank rank; /* The first. */
    uint64_t records, last_seq;
    int64_t balance[ACCOUNTS];
    char problems[1024];
};

static struct reading read_all(const char *path)
{
    struct weir_trace *trace = weir_forge_open(path);
    struct reading reading = {weir_trace_info(trace)->rank[0]};
    g_autofree char *problems = weir_forge_problems(trace);
    g_strlcpy(reading.problems, problems, sizeof reading.problems);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    uint64_t t = 0;
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor)); reading.records++) {
        const struct weir_record *record = &moment->record;
        g_assert_cmpuint(record->t, >=, t);
        g_assert_cmpuint(record->rank, <, weir_trace_info(trace)->ranks);
        g_assert_cmpint(moment->extra[record->extra], ==, 0);
        t = record->t;
        reading.last_seq = record->seq;
        if (record->kind == WEIR_KIND_CREDIT && record->credit.id < ACCOUNTS)
            reading.balance[record->credit.id] = record->credit.value;
    }
    g_assert_null(weir_cursor_next(cursor));
    weir_cursor_free(cursor);
    weir_trace_close(trace);
    return reading;
}

static void assert_refused(const char *path, const char *why)
{
    struct weir_trace *trace = NULL;
    struct weir_error error;
    g_assert_cmpint(weir_trace_open(path, &trace, &error), ==, WEIR_ERR_INVALID);
    g_assert_null(trace);
    WEIR_ASSERT_HAS(error.message, why);
}

/* The nth move goes to the account numbered by n's trailing zeroes, so some change very seldom. */
static void move_accounts(struct weir_forge *forge, uint64_t moves)
{
    struct weir_owner owners[ACCOUNTS];
    struct weir_account accounts[ACCOUNTS];
    for (uint32_t id = 0; id < ACCOUNTS; id++) {
        owners[id] = (struct weir_owner){&forge->rank[0], WEIR_NO_PEER, id};
        accounts[id] = weir_account_of(&owners[id], WEIR_LEDGER_FRAGMENTS);
    }
    for (uint64_t n = 1; n <= moves; n++) {
        weir_forge_at(forge, 0, n);
        weir_account_issue(&accounts[__builtin_ctzll(n)], 1);
    }
}

static void assert_balances(const struct reading *reading, uint64_t moves)
{
    for (int id = 0; id < ACCOUNTS; id++)
        g_assert_cmpint(reading->balance[id], ==, (moves >> id) - (moves >> (id + 1)));
}

static void test_full(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(1);
    move_accounts(forge, 10000);
    weir_record_empty_poll(weir_forge_at(forge, 0, 20001));
    struct reading live = read_all(forge->folder);
    weir_forge_finish(forge);
    g_autofree char *file = weir_forge_path(forge, "rank-0.wtr");
    struct reading done = read_all(file);
    g_assert_true(live.rank.alive && !live.rank.closed && live.rank.complete);
    g_assert_true(!done.rank.alive && done.rank.closed && done.rank.complete);
    g_assert_cmpuint(live.records, ==, 10000);
    g_assert_cmpuint(done.records, ==, 10000);
    g_assert_cmpuint(done.rank.polled.t, ==, 20000);
    g_assert_cmpuint(done.rank.polled.seq, ==, 10000);
    g_assert_cmpstr(done.problems, ==, "");
}

static void test_flight_keeps_old_facts(gconstpointer settings)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(1, .settings = settings);
    move_accounts(forge, 20000);
    for (int i = 0; i < 30; i++) /* The tail will begin in the middle of one of these. */
        weir_note(&forge->rank[0], "%0200d", i);
    for (int closed = 0; closed < 2; closed++) {
        struct reading reading = read_all(forge->folder);
        assert_balances(&reading, 20000);
        g_assert_cmpuint(reading.records, <, 10000);
        g_assert_false(reading.rank.complete || reading.rank.facts_lost);
        g_assert_cmpstr(reading.problems, ==, "");
        weir_forge_finish(forge);
    }
}

static void test_short_table(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(1, .settings = "trace=flight");
    forge->rank[0].writer->size_limit = 0;
    for (int i = 0; i < 5000; i++) {
        struct weir_record record = weir_record_of(WEIR_KIND_PARK, WEIR_NO_PEER);
        weir_record_kept(&forge->rank[0], &record, &(struct weir_keep){0});
    }
    struct reading reading = read_all(forge->folder);
    g_assert_true(reading.rank.facts_lost);
    WEIR_ASSERT_HAS(reading.problems, "no room");
}

static void test_thousands_of_ranks_in_flight(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(4096, true, "trace=flight");
    for (uint32_t i = 0; i < 2 * 4096; i++) {
        struct weir_record record = weir_record_of(WEIR_KIND_PARK, WEIR_NO_PEER);
        weir_record_kept(weir_forge_at(forge, i % 4096, i), &record, &(struct weir_keep){0});
    }
    weir_forge_finish(forge);
    struct reading reading = read_all(forge->folder);
    g_assert_cmpuint(reading.records, ==, 2 * 4096);
    g_assert_cmpstr(reading.problems, ==, "");
}

static void write_until_killed(const char *folder, const char *settings, int ready)
{
    struct weir_forge *forge = WEIR_FORGE(1, .settings = settings, .folder = folder);
    alarm(60);
    close(ready);
    move_accounts(forge, strstr(settings, "flight") ? UINT64_C(1) << 38 : 1000000);
    pause();
}

/* Whatever instant a snapshot catches, the balances must be those of its last record. */
static void test_running_then_killed(gconstpointer settings)
{
    g_autoptr(weir_forge_t) home = WEIR_FORGE(1);
    weir_forge_finish(home);
    int ready[2];
    g_assert_cmpint(pipe(ready), ==, 0);
    pid_t child = fork();
    if (child == 0)
        write_until_killed(home->folder, settings, ready[1]);
    close(ready[1]);
    g_assert_cmpint(read(ready[0], &(char){0}, 1), ==, 0);
    close(ready[0]);
    for (int i = 0; i < 6; i++) {
        struct reading reading = read_all(home->folder);
        g_assert_true(reading.rank.alive);
        g_assert_cmpstr(reading.problems, ==, "");
        assert_balances(&reading, reading.last_seq);
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    struct reading reading = read_all(home->folder);
    g_assert_false(reading.rank.alive || reading.rank.closed || reading.rank.facts_lost);
    assert_balances(&reading, reading.last_seq);
}

static void test_truncated(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(1);
    weir_forge_filler(forge, 0, 10000);
    weir_forge_finish(forge);
    struct weir_file_header header = weir_forge_header(forge, "rank-0.wtr");
    g_autofree char *file = weir_forge_path(forge, "rank-0.wtr");
    g_assert_cmpint(truncate(file, (off_t)header.log.offset + 100 * 64 + 5), ==, 0);
    struct reading reading = read_all(file);
    g_assert_cmpuint(reading.records, ==, 100 + header.written - header.log.count);
    g_assert_true(reading.rank.facts_lost && !reading.rank.complete);
    WEIR_ASSERT_HAS(reading.problems, "cut short");
    WEIR_ASSERT_HAS(reading.problems, "after rank 0 #100");

    g_assert_cmpint(truncate(file, 1000), ==, 0);
    reading = read_all(file);
    g_assert_cmpuint(reading.records, ==, 0);
    WEIR_ASSERT_HAS(reading.problems, "schema is damaged");
    g_assert_cmpint(truncate(file, 50), ==, 0);
    assert_refused(forge->folder, "ends within its header");
}

static void test_damaged_record(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(1);
    weir_forge_filler(forge, 0, 10);
    weir_forge_finish(forge);
    uint64_t fourth = weir_forge_header(forge, "rank-0.wtr").stage.offset + 3 * 64;
    weir_forge_patch(forge, "rank-0.wtr", fourth + offsetof(struct weir_record, peer),
                     &(int32_t){77}, 4);
    struct reading reading = read_all(forge->folder);
    g_assert_cmpuint(reading.records, ==, 9);
    g_assert_true(reading.rank.facts_lost);
    WEIR_ASSERT_HAS(reading.problems, "1 of its slots");
}

/* The sanitizers and read_all() do the checking. */
static void test_random_damage(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned noticed = 0;
    for (int round = 0; round < 150; round++) {
        g_autoptr(weir_forge_t) forge =
            WEIR_FORGE(2, .settings = round % 2 ? "trace=flight" : NULL);
        move_accounts(forge, 100);
        for (uint32_t i = 0; i < 20; i++) {
            weir_forge_put(forge, i % 2, 200 + i,
                           weir_forge_message(WEIR_KIND_POST, !(i % 2), i / 2));
            weir_forge_put(forge, !(i % 2), 201 + i,
                           weir_forge_message(WEIR_KIND_ARRIVE, i % 2, i / 2));
        }
        weir_forge_finish(forge);
        struct weir_file_header header = weir_forge_header(forge, "rank-0.wtr");
        const struct weir_extent places[] = {
            {16, sizeof header - 16}, {header.stage.offset, 120 * 64}, header.sections[0]};
        struct weir_extent place = places[round % 3];
        for (int i = 0; i < (round % 3 == 1 ? 200 : 3); i++)
            weir_forge_patch(forge, "rank-0.wtr",
                             place.offset + g_rand_int_range(random, 0, (int)place.count),
                             &(uint32_t){g_rand_int(random)}, 1);
        noticed += read_all(forge->folder).problems[0] != '\0';
        g_free(weir_forge_dump(forge->folder, round % 4 < 2));
    }
    g_assert_cmpuint(noticed, >, 50);
}

static void test_refusals(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2);
    weir_forge_finish(forge);
    g_autofree char *other = weir_forge_path(forge, "other");
    assert_refused(other, "No such file");
    g_assert_true(g_file_set_contents(other, "hello", -1, NULL));
    assert_refused(other, "not a Weir trace");
    g_assert_cmpint(g_remove(other) | g_mkdir(other, 0700), ==, 0);
    assert_refused(other, "no .wtr files");
    weir_forge_patch(forge, "rank-1.wtr", offsetof(struct weir_file_header, format_version),
                     &(uint32_t){WEIR_FORMAT_VERSION + 1}, 4);
    assert_refused(forge->folder, "use a newer Weir");
}

static void test_missing_ranks_and_strangers(void)
{
    g_autoptr(weir_forge_t) old = WEIR_FORGE(8, .job = 1);
    weir_forge_filler(old, 7, 5);
    weir_forge_finish(old);
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(6, .job = 2, .folder = old->folder);
    weir_forge_filler(forge, 2, 3);
    weir_forge_finish(forge);
    g_autofree char *from = weir_forge_path(forge, "rank-5.wtr");
    g_autofree char *twin = weir_forge_path(forge, "twin.wtr");
    g_assert_cmpint(link(from, twin), ==, 0);
    for (const char *rank = "034"; *rank; rank++) {
        g_autofree char *name = g_strdup_printf("rank-%c.wtr", *rank);
        weir_forge_patch(forge, name, 0, "junk", 4);
    }
    struct reading reading = read_all(forge->folder);
    g_assert_false(reading.rank.present);
    g_assert_cmpuint(reading.records, ==, 3);
    WEIR_ASSERT_HAS(reading.problems, "and 1 more are from an older job");
    WEIR_ASSERT_HAS(reading.problems, "no file for ranks 0, 3-4");
    WEIR_ASSERT_HAS(reading.problems, "another file has rank 5");

    struct weir_trace *trace = weir_forge_open(forge->folder);
    g_assert_cmpstr(weir_trace_settings(trace, 0), ==, "");
    WEIR_ASSERT_HAS(weir_trace_settings(trace, 1), "trace=full\n");
    weir_trace_close(trace);
}

static void test_more_files_than_the_soft_limit(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(200, .settings = "trace=flight");
    for (uint32_t rank = 0; rank < 200; rank++)
        weir_forge_filler(forge, rank, 3);
    weir_forge_finish(forge);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = 64;
    g_assert_cmpint(setrlimit(RLIMIT_NOFILE, &files), ==, 0);
    g_assert_cmpuint(read_all(forge->folder).records, ==, 600);
}

static void test_folder_prepare(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2);
    g_autofree char *file = weir_forge_path(forge, "rank-0.wtr");
    g_autofree char *notes = weir_forge_path(forge, "thesis.txt");
    struct weir_error error;
    g_assert_cmpint(weir_trace_folder_prepare(forge->folder, &error), ==, WEIR_ERR_INVALID);
    WEIR_ASSERT_HAS(error.message, "running job");
    weir_forge_finish(forge);
    g_assert_true(g_file_set_contents(notes, "precious", -1, NULL));
    g_assert_cmpint(weir_trace_folder_prepare(forge->folder, &error), ==, WEIR_ERR_INVALID);
    WEIR_ASSERT_HAS(error.message, "thesis.txt is not part");
    g_assert_cmpint(weir_trace_folder_prepare(notes, &error), ==, WEIR_ERR_INVALID);
    g_assert_true(g_file_test(file, G_FILE_TEST_EXISTS));
    g_assert_cmpint(g_remove(notes), ==, 0);
    g_assert_cmpint(weir_trace_folder_prepare(forge->folder, &error), ==, WEIR_OK);
    g_assert_false(g_file_test(file, G_FILE_TEST_EXISTS));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reader/full", test_full);
    g_test_add_data_func("/reader/flight", "trace=flight", test_flight_keeps_old_facts);
    g_test_add_data_func("/reader/degraded", "trace_limit=300k", test_flight_keeps_old_facts);
    g_test_add_func("/reader/short-table", test_short_table);
    g_test_add_func("/reader/thousands-of-ranks", test_thousands_of_ranks_in_flight);
    g_test_add_data_func("/reader/killed/full", "trace=full", test_running_then_killed);
    g_test_add_data_func("/reader/killed/flight", "trace=flight trace_tail=1MiB",
                         test_running_then_killed);
    g_test_add_func("/reader/truncated", test_truncated);
    g_test_add_func("/reader/damaged-record", test_damaged_record);
    g_test_add_func("/reader/random-damage", test_random_damage);
    g_test_add_func("/reader/refusals", test_refusals);
    g_test_add_func("/reader/missing-ranks", test_missing_ranks_and_strangers);
    g_test_add_func("/reader/many-files", test_more_files_than_the_soft_limit);
    g_test_add_func("/reader/folder-prepare", test_folder_prepare);
    return g_test_run();
}
