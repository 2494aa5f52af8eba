/* The pictures, and the commands that read a trace, on traces forged to tell a known story. */
#include <sys/wait.h>

#include "base/units.h"
#include "core/core.h"
#include "export/export.h"
#include "record/state.h"
#include "render/charts.h"
#include "seam/qp_machine.h"
#include "support/forge.h"

typedef char *chart(const struct weir_chart_plan *, struct weir_error *);

/* Rank 0's high lane to rank 1. */
struct lane {
    struct weir_forge *forge;
    struct weir_owner sender, receiver;
    struct weir_account balance, held, owed;
    uint32_t sent, granted;
    uint64_t t;
};

static void put(struct lane *lane, uint32_t rank, struct weir_record record)
{
    weir_forge_put(lane->forge, rank, lane->t, record);
}

static void tick(struct lane *lane)
{
    lane->t += 100;
    lane->forge->rank[0].now = lane->forge->rank[1].now = lane->t;
}

static void connect_lane(struct lane *lane, struct weir_forge *forge)
{
    *lane =
        (struct lane){forge, {&forge->rank[0], 1, .epoch = 1}, {&forge->rank[1], 0, .epoch = 1}};
    lane->balance = weir_account_of(&lane->sender, WEIR_LEDGER_PEER_CREDITS);
    lane->held = weir_account_of(&lane->receiver, WEIR_LEDGER_CREDITS_HELD);
    lane->owed = weir_account_of(&lane->receiver, WEIR_LEDGER_CREDITS_OWED);
    weir_state_step(&(struct weir_state){0}, weir_machines[WEIR_MACHINE_ENDPOINT], &lane->sender,
                    0);
    for (size_t i = 0; i < WEIR_LANES; i++) {
        struct weir_owner owner = {&forge->rank[0], 1, .lane = i};
        struct weir_state qp = {0};
        weir_state_step(&qp, &weir_qp_machine, &owner, WEIR_QP_ON_PREPARE);
        weir_state_step(&qp, &weir_qp_machine, &owner, WEIR_QP_ON_PEER_ADDRESS);
    }
    struct weir_record sent = weir_record_of(WEIR_KIND_OOB_SEND, 1);
    struct weir_record received = weir_record_of(WEIR_KIND_OOB_RECEIVE, 0);
    sent.oob.type = received.oob.type = WEIR_GREETING_REQUEST;
    put(lane, 0, sent);
    put(lane, 1, received);
    weir_account_issue(&lane->balance, 4);
    lane->t = WEIR_SECOND;
}

static void send_data(struct lane *lane)
{
    tick(lane);
    weir_account_move(&lane->balance, -1, WEIR_WHY_SEND);
    put(lane, 0, weir_forge_message(WEIR_KIND_POST, 1, lane->sent));
    tick(lane);
    put(lane, 1, weir_forge_message(WEIR_KIND_ARRIVE, 0, lane->sent++));
    weir_account_move(&lane->held, 1, WEIR_WHY_ARRIVE);
    tick(lane);
    weir_account_move(&lane->held, -1, WEIR_WHY_RELEASE);
    weir_account_move(&lane->owed, 1, WEIR_WHY_RELEASE);
}

static void grant(struct lane *lane, enum weir_status status)
{
    struct weir_record message = weir_forge_message(WEIR_KIND_POST, 0, lane->granted++);
    message.wire.type = WEIR_MESSAGE_CREDIT;
    message.wire.spends = WEIR_LEDGER_ALLOWANCE;
    message.wire.status = status;
    message.wire.returns[WEIR_CREDITS] = lane->owed.value;
    tick(lane);
    weir_account_move(&lane->owed, -lane->owed.value, WEIR_WHY_GRANT);
    put(lane, 1, message);
    if (status != WEIR_OK)
        return;
    tick(lane);
    message.kind = WEIR_KIND_ARRIVE;
    message.peer = 1;
    put(lane, 0, message);
    weir_account_move(&lane->balance, message.wire.returns[WEIR_CREDITS], WEIR_WHY_RETURN);
}

static void park(struct lane *lane, uint32_t rank, int32_t peer, struct weir_park_record reason)
{
    weir_park(&lane->forge->rank[rank], &(struct weir_parking){0}, peer, &reason);
}

/* After some healthy rounds, one credit leaks and three are withheld. */
static void forge_hang(struct weir_forge *forge, int rounds)
{
    struct lane lane;
    connect_lane(&lane, forge);
    for (int round = 0; round <= rounds; round++) {
        send_data(&lane);
        grant(&lane, round < rounds ? WEIR_OK : WEIR_ERR_DEVICE);
    }
    for (int i = 0; i < 3; i++)
        send_data(&lane);
    struct weir_record withhold = weir_record_of(WEIR_KIND_WITHHOLD, 0);
    withhold.withhold.why = WEIR_EXCUSE_BELOW_WINDOW;
    withhold.withhold.credit_window = 4;
    put(&lane, 1, withhold);
    for (uint32_t count = 1; count <= 12; count++)
        park(&lane, 0, 1,
             (struct weir_park_record){WEIR_WAITER_LANE, WEIR_LACKS_BALANCE,
                                       WEIR_LEDGER_PEER_CREDITS, .count = count});
    park(&lane, 1, WEIR_NO_PEER,
         (struct weir_park_record){WEIR_WAITER_ENTRY, WEIR_LACKS_MESSAGE, .id = 1, .length = 64});
    weir_forge_finish(forge);
}

static char *draw(chart *picture, const struct weir_forge *forge, struct weir_filter_words words)
{
    struct weir_trace *trace = weir_forge_open(forge->folder);
    struct weir_filter filter;
    g_assert_cmpint(weir_filter_parse(&filter, &words, trace, NULL), ==, WEIR_OK);
    char *svg = picture(&(struct weir_chart_plan){trace, &filter}, NULL);
    weir_filter_clear(&filter);
    weir_trace_close(trace);
    g_autoptr(GMarkupParseContext) xml =
        g_markup_parse_context_new(&(GMarkupParser){0}, 0, NULL, NULL);
    g_assert_true(g_markup_parse_context_parse(xml, svg, -1, NULL));
    g_assert_true(g_markup_parse_context_end_parse(xml, NULL));
    return svg;
}
#define DRAW(picture, forge, ...) draw(picture, forge, (struct weir_filter_words){__VA_ARGS__})

static unsigned count_of(const char *text, const char *part)
{
    unsigned count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void test_sequence_of_a_hang(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2, true);
    forge_hang(forge, 1);
    g_autofree char *svg = DRAW(weir_sequence_svg, forge, NULL);
    WEIR_ASSERT_HAS(svg, "both QPs: RESET \u2192 INIT \u2192 RTR<");
    WEIR_ASSERT_HAS(svg, "#4 eager \u00b7 0 credits left");
    WEIR_ASSERT_HAS(svg, "#0 credit \u00b7 returns 1 credit");
    WEIR_ASSERT_HAS(svg, "#1 credit fails to post");
    WEIR_ASSERT_HAS(svg, "Rank 0, high lane to rank 1: no credits (12 waiting)");
    WEIR_ASSERT_HAS(svg, "Rank 1, receive of 64 B from any rank");
    WEIR_ASSERT_HAS(svg, "not due until 4 credits are owed");
    g_assert_cmpuint(count_of(svg, ">high lane to rank 1: no credits<"), ==, 1);
    g_assert_null(strstr(svg, "left out"));
}

static void test_credits_of_a_hang(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2, true);
    forge_hang(forge, 5);
    g_autofree char *svg = DRAW(weir_credits_svg, forge, NULL);
    WEIR_ASSERT_HAS(svg, "Stalled at the end");
    WEIR_ASSERT_HAS(svg, ">1 missing<");
    WEIR_ASSERT_HAS(svg, ">3 owed<");
    WEIR_ASSERT_HAS(svg, ">1 s cut<");
    g_autofree char *early = DRAW(weir_credits_svg, forge, "1", .to = "1000000400ns");
    WEIR_ASSERT_HAS(early, ">3 at the sender<");
    WEIR_ASSERT_HAS(early, ">1 on the way back<");
    g_assert_null(strstr(early, "<path fill=\"url(#pocket6)"));
}

static void test_flight_claims_no_leak(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(2, true, "trace=flight trace_tail=16KiB");
    forge_hang(forge, 100);
    g_autofree char *credits = DRAW(weir_credits_svg, forge, NULL);
    g_autofree char *sequence = DRAW(weir_sequence_svg, forge, NULL);
    WEIR_ASSERT_HAS(credits, ">1 not recorded<");
    WEIR_ASSERT_HAS(sequence, "lacks some records");
}

static void test_long_trace_of_a_big_job(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(64, true);
    forge_hang(forge, 3000);
    g_autofree char *sequence = DRAW(weir_sequence_svg, forge, NULL);
    g_autofree char *credits = DRAW(weir_credits_svg, forge, NULL);
    WEIR_ASSERT_HAS(sequence, "Only 2 of 64 ranks");
    WEIR_ASSERT_HAS(sequence, "#3003 eager");
    g_assert_cmpuint(count_of(sequence, "events left out"), >=, 1);
    g_assert_cmpuint(count_of(sequence, "<text"), <, 200);
    WEIR_ASSERT_HAS(credits, "Sampled");
    WEIR_ASSERT_HAS(credits, ">1 missing<");
}

static void test_every_sort_of_event(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(3, true);
    struct lane lane = {forge};
    for (unsigned path = WEIR_PATH_RING; path <= WEIR_PATH_FETCH_ADD; path++) {
        struct weir_record post = weir_forge_message(WEIR_KIND_POST, 2, 0);
        post.wire.path = path;
        post.wire.lane = WEIR_LANE_LOW;
        post.wire.type = path == WEIR_PATH_RING ? WEIR_MESSAGE_EAGER : WEIR_MESSAGE_NONE;
        put(&lane, 0, post);
    }
    struct weir_record imbalance = weir_record_of(WEIR_KIND_IMBALANCE, 2);
    struct weir_record withhold = weir_record_of(WEIR_KIND_WITHHOLD, 2);
    struct weir_record died = weir_record_of(WEIR_KIND_OOB_RECEIVE, 2);
    struct weir_record failure = weir_record_of(WEIR_KIND_FAILURE, 2);
    imbalance.imbalance.missing = 2;
    withhold.withhold.why = WEIR_EXCUSE_BALANCE;
    withhold.withhold.ledger = WEIR_LEDGER_SEND_SLOTS;
    died.oob.news = WEIR_OOB_DIED;
    put(&lane, 1, imbalance);
    put(&lane, 1, withhold);
    put(&lane, 1, died);
    weir_record_write(&forge->rank[1], &failure, "<b>&\x01\xff", 6, NULL);
    for (unsigned waiter = WEIR_WAITER_OUTBOX; waiter <= WEIR_WAITER_UNEXPECTED; waiter++)
        park(&lane, 2, 0, (struct weir_park_record){waiter, WEIR_LACKS_CONNECTION, .id = waiter});
    g_autofree char *svg = DRAW(weir_sequence_svg, forge, NULL);
    const char *const parts[] = {
        ">ring write<",      "RDMA write of 64 B to 2 (low)", "RDMA read of 64 B from 2",
        ">atomic<",          "peer-credits: 2 missing",       "to rank 2: no send-slots",
        "the peer vanished", "failure: &lt;b&gt;&amp;",       "Rank 2 has more waiting"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        WEIR_ASSERT_HAS(svg, parts[i]);
}

static void write_the_rest(const struct weir_forge *forge)
{
    struct weir_trace *trace = weir_forge_open(forge->folder);
    struct weir_filter all = {.to_ns = UINT64_MAX};
    g_autofree char *text = weir_sequence_text(
        &(struct weir_chart_plan){trace, &all, .events = 1000, .ascii = true}, NULL);
    g_assert_true(g_str_is_ascii(text));
    g_autoptr(GString) warning = g_string_new("");
    g_autofree char *pcap = weir_forge_path(forge, "a.pcap"),
                    *tracks = weir_forge_path(forge, "a.pftrace");
    g_assert_cmpint(weir_export_save(&weir_pcap_format, pcap, trace, &all, warning, NULL), ==,
                    WEIR_OK);
    g_assert_cmpint(weir_export_save(&weir_perfetto_format, tracks, trace, &all, warning, NULL), ==,
                    WEIR_OK);
    weir_trace_close(trace);
}

/* The sanitizers and the XML parser do the checking. */
static void test_fields_may_hold_anything(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 40; round++) {
        g_autoptr(weir_forge_t) forge = WEIR_FORGE(2 + round % 5, true);
        struct lane lane;
        connect_lane(&lane, forge);
        for (int i = 0; i < 600; i++) {
            struct weir_record record =
                weir_record_of(g_rand_int_range(random, WEIR_KIND_OPEN, WEIR_KIND_COUNT),
                               g_rand_int_range(random, -1, 2));
            for (size_t byte = 0; byte < sizeof record.body; byte++)
                record.body[byte] = g_rand_int(random) % (g_rand_int(random) % 4 ? 2 : 256);
            lane.t += (uint64_t)g_rand_int(random) << (round % 24) >> (i % 32);
            put(&lane, i % 2, record);
        }
        g_free(DRAW(weir_sequence_svg, forge, NULL));
        g_free(DRAW(weir_credits_svg, forge, NULL));
        write_the_rest(forge);
    }
}

/* Runs weir in the forge's folder, and checks its status and that it says this on either stream. */
static void expect(const struct weir_forge *forge, const char *command, int status,
                   const char *says)
{
    g_autofree char *out = NULL, *line = g_strdup_printf("exec 2>&1; %s", command);
    int ended = 0;
    g_assert_true(g_spawn_sync(forge->folder,
                               (char *[]){"bash", "-o", "pipefail", "-c", line, NULL}, NULL,
                               G_SPAWN_SEARCH_PATH, NULL, NULL, &out, NULL, &ended, NULL));
    WEIR_ASSERT_HAS(out, says);
    g_assert_cmpint(WEXITSTATUS(ended), ==, status);
}

static void test_commands(void)
{
    static const struct {
        const char *command;
        int status;
        const char *says;
    } cases[] = {
        {"weir dump . --kind Post,park --rank 1-2 --peer 0 --json | wc -l", 0, "301\n"},
        {"weir dump . --from 1s --to 1000000100ns --kind post | wc -l", 0, "2\n"},
        {"{ weir dump . | head -n 1; } 2>err && test ! -s err", 0, "time (us)"},
        {"weir dump . >/dev/full", 3, "No space left"},
        {"weir dump . --kind credt", 2, "did you mean 'credit'?"},
        {"weir dump . --rank 20", 2, "last rank, 19"},
        {"weir dump . --peer 3-1", 2, "--peer: '3-1' is not a rank"},
        {"weir dump . --rank ''", 2, "is not a rank"},
        {"weir dump . --from 5", 2, "--from: '5' is not a time"},
        {"weir dump . --from 2s --to 1s", 2, "is after"},
        {"head -c 99999 sim.wtr >cut && weir dump cut", 0, "warning: cut is cut short"},
        {"weir pack . -o a.wtz && cmp <(weir dump .) <(weir dump a.wtz) && echo same", 0, "same"},
        {"echo mine >b.wtz; weir pack . -o b.wtz; s=$?; cat b.wtz; exit $s", 2, "name\nmine"},
        {"weir pack . -o no/such.wtz", 2, "cannot write no/such.wtz"},
        {"(trap '' XFSZ; ulimit -f 1; weir pack . -o c.wtz); echo $? c.wtz*", 0, "3 c.wtz*"},
        {"weir pack .", 2, "-o FILE.wtz"},
        {"weir draw sequence a.wtz -o s.png && head -c 4 s.png", 0, "PNG"},
        {"weir draw credits . -o c.PDF && head -c 4 c.PDF", 0, "%PDF"},
        {"weir draw states . -o q.dot --machine qp && cat q.dot", 0, "prepare \u00d72"},
        {"weir draw credits . -o c.dot", 2, "must end in .svg"},
        {"weir draw credits . -o c.svg --rank 5", 2, "no credits to draw"},
        {"weir draw sequence . -o s.svg --rank 0-19", 2, "room for 16"},
        {"mkdir d.svg; weir draw sequence . -o d.svg", 2, "not a plain file"},
    };
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(20, true);
    forge_hang(forge, 300);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(forge, cases[i].command, cases[i].status, cases[i].says);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pictures/sequence", test_sequence_of_a_hang);
    g_test_add_func("/pictures/credits", test_credits_of_a_hang);
    g_test_add_func("/pictures/flight", test_flight_claims_no_leak);
    g_test_add_func("/pictures/long", test_long_trace_of_a_big_job);
    g_test_add_func("/pictures/every-event", test_every_sort_of_event);
    g_test_add_func("/pictures/damage", test_fields_may_hold_anything);
    g_test_add_func("/pictures/commands", test_commands);
    return g_test_run();
}
