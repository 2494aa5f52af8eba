/* The out-of-band channel, with real sockets on loopback and a clock that the test turns. */
#include <glib.h>
#include <net/if.h>
#include <poll.h>
#include <sys/wait.h>

#include "backends/tcp/channel.h"
#include "base/units.h"

struct rig {
    char *folder;
    struct weir_oob *rank[2];
    uint64_t now;
};

static void start(struct rig *rig, uint32_t rank)
{
    union weir_socket_address host;
    g_assert_cmpint(weir_host_find("", false, &host, NULL), ==, WEIR_OK);
    struct weir_job job = {rank, 2, rig->folder};
    g_assert_cmpint(weir_tcp_open(&job, &host, &rig->rank[rank], NULL, NULL), ==, WEIR_OK);
}

static void stop(struct rig *rig, uint32_t rank)
{
    if (rig->rank[rank])
        rig->rank[rank]->ops->close(rig->rank[rank]);
    rig->rank[rank] = NULL;
}

static void set_up(struct rig *rig, WEIR_UNUSED const void *data)
{
    g_assert_cmpint(weir_job_folder_make(&rig->folder, NULL), ==, WEIR_OK);
    start(rig, 0);
}

static void tear_down(struct rig *rig, WEIR_UNUSED const void *data)
{
    stop(rig, 0);
    stop(rig, 1);
    weir_job_folder_remove(rig->folder);
}

static enum weir_status say(struct rig *rig, uint32_t from, int32_t to, const char *text)
{
    return rig->rank[from]->ops->send(rig->rank[from], to, text, strlen(text));
}

static bool hear(struct rig *rig, uint32_t rank, struct weir_oob_input *input)
{
    return rig->rank[rank]->ops->poll(rig->rank[rank], rig->now += WEIR_MS, input);
}

/* Sleeps between polls as the transport does, so a missing wake-up fails the test. */
static void expect(struct rig *rig, uint32_t rank, enum weir_oob_news news, const char *pattern)
{
    struct weir_oob_input input;
    while (!hear(rig, rank, &input)) {
        struct pollfd watched = {rig->rank[rank]->ops->arm(rig->rank[rank]), POLLIN};
        g_assert_cmpint(poll(&watched, 1, 30000), ==, 1);
    }
    g_autofree char *text = g_strndup((char *)input.bytes, input.length);
    if (input.news != news || !g_pattern_match_simple(pattern, text))
        g_error("heard %s '%s'", weir_words_name(&weir_oob_news_words, input.news), text);
    g_assert_cmpint(input.peer, ==, news == WEIR_OOB_REFUSED ? WEIR_NO_PEER : 1 - (int)rank);
}

static void expect_nothing(struct rig *rig, uint32_t rank)
{
    struct weir_oob_input input;
    g_assert_false(hear(rig, rank, &input));
}

static int call_rank_0(struct rig *rig, const void *bytes, size_t length)
{
    union weir_socket_address address;
    g_assert_true(weir_socket_address_parse(&((struct weir_tcp *)rig->rank[0])->address, &address));
    int fd = socket(address.any.sa_family, SOCK_STREAM, 0);
    g_assert_cmpint(connect(fd, &address.any, weir_socket_address_length(&address.any)), ==, 0);
    g_assert_cmpint(write(fd, bytes, length), ==, length);
    return fd;
}

#define STORY(name) static void name(struct rig *rig, WEIR_UNUSED const void *data)

STORY(crossing_calls_give_one_goodbye)
{
    start(rig, 1);
    say(rig, 0, 1, "ping");
    say(rig, 1, 0, "pong");
    expect(rig, 1, WEIR_OOB_MESSAGE, "ping");
    say(rig, 1, 0, "last");
    stop(rig, 1);
    expect(rig, 0, WEIR_OOB_MESSAGE, "pong");
    expect(rig, 0, WEIR_OOB_MESSAGE, "last");
    expect(rig, 0, WEIR_OOB_LEFT, "");
    expect_nothing(rig, 0);
}

STORY(messages_wait_for_a_late_peer)
{
    g_assert_cmpint(say(rig, 0, 2, "nobody"), ==, WEIR_ERR_INVALID);
    unsigned held = 0;
    while (say(rig, 0, 1, "early") == WEIR_OK)
        held++;
    g_assert_cmpuint(held, >, 0);
    start(rig, 1);
    struct pollfd timer = {rig->rank[0]->ops->arm(rig->rank[0]), POLLIN};
    g_assert_cmpint(poll(&timer, 1, 30000), ==, 1);
    expect_nothing(rig, 0);
    while (held--)
        expect(rig, 1, WEIR_OOB_MESSAGE, "early");
}

STORY(a_death_comes_between_two_lives)
{
    pid_t child = fork();
    if (child == 0) {
        start(rig, 1);
        _exit(say(rig, 1, 0, "first life"));
    }
    waitpid(child, NULL, 0);
    g_assert_cmpint(say(rig, 0, 1, "too late"), !=, WEIR_ERR_INVALID);
    start(rig, 1);
    say(rig, 1, 0, "second life");
    expect(rig, 0, WEIR_OOB_MESSAGE, "first life");
    expect(rig, 0, WEIR_OOB_DIED, "");
    expect(rig, 0, WEIR_OOB_MESSAGE, "second life");
    say(rig, 0, 1, "welcome back");
    expect(rig, 1, WEIR_OOB_MESSAGE, "welcome back");
}

STORY(bad_hellos_are_refused)
{
    const struct {
        size_t spoiled, length;
        const char *reason;
    } cases[] = {
        {0, 3, "*protocol*"},          {9, 56, "*key*"},       {43, 56, "*cannot have*"},
        {44, 56, "*another rank*"},    {60, 20, "*half-way*"}, {60, 0, "*without a word*"},
        {56, 58, "*malformed frame*"},
    };
    for (size_t i = 0; i < WEIR_LEN(cases); i++) {
        struct weir_tcp_call hello = {0};
        weir_hello_write((struct weir_tcp *)rig->rank[0], &hello);
        hello.out.bytes[cases[i].spoiled] ^= 0x40;
        close(call_rank_0(rig, hello.out.bytes, cases[i].length));
        expect(rig, 0, WEIR_OOB_REFUSED, cases[i].reason);
    }
}

STORY(silent_strangers_do_not_stop_the_job)
{
    int strangers[33];
    for (size_t i = 0; i < WEIR_LEN(strangers); i++)
        strangers[i] = call_rank_0(rig, "", 0);
    expect(rig, 0, WEIR_OOB_REFUSED, "*needed its place");
    start(rig, 1);
    say(rig, 1, 0, "hello");
    expect(rig, 0, WEIR_OOB_MESSAGE, "hello");
    rig->now += 10 * WEIR_SECOND;
    for (size_t i = 1; i < WEIR_LEN(strangers); i++)
        expect(rig, 0, WEIR_OOB_REFUSED, "*in time");
    for (size_t i = 0; i < WEIR_LEN(strangers); i++)
        close(strangers[i]);
}

STORY(a_fence_waits_for_every_rank)
{
    struct weir_job jobs[] = {{0, 2, rig->folder}, {1, 2, rig->folder}};
    for (int round = 0; round < 2; round++) {
        weir_job_fence_enter(&jobs[0], NULL);
        g_assert_cmpint(weir_job_fence_test(&jobs[0], NULL), ==, WEIR_AGAIN);
        weir_job_fence_enter(&jobs[1], NULL);
        g_assert_cmpint(weir_job_fence_test(&jobs[0], NULL), ==, WEIR_OK);
    }
}

static void test_the_interface_is_chosen(void)
{
    union weir_socket_address v4, v6, host;
    g_assert_false(weir_socket_address_parse(&(struct weir_notice){"nowhere"}, &host));
    weir_socket_address_parse(&(struct weir_notice){"192.0.2.7 0"}, &v4);
    weir_socket_address_parse(&(struct weir_notice){"2001:db8::7 0"}, &v6);
    struct ifaddrs ib = {NULL, "ib0", IFF_UP | IFF_RUNNING, &v4.any};
    struct ifaddrs eth = {&ib, "eth1", IFF_UP | IFF_RUNNING, &v6.any};
    struct ifaddrs down = {&eth, "eth0", 0, &v4.any};
    struct weir_error error;
    weir_host_choose(&down, "", true, &host, NULL);
    struct weir_notice chosen = weir_socket_address_text(&host);
    g_assert_cmpstr(chosen.text, ==, "192.0.2.7 0");
    weir_host_choose(&down, "eth1", true, &host, NULL);
    chosen = weir_socket_address_text(&host);
    g_assert_cmpstr(chosen.text, ==, "2001:db8::7 0");
    g_assert_cmpint(weir_host_choose(&down, "eth0", true, &host, &error), ==, WEIR_ERR_INVALID);
    g_assert_true(g_str_has_suffix(error.message, "eth1 ib0"));
    g_assert_cmpint(weir_host_choose(&down, "", false, &host, NULL), ==, WEIR_ERR_UNSUPPORTED);
}

#define ADD(story) g_test_add("/tcp/" #story, struct rig, NULL, set_up, story, tear_down)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD(crossing_calls_give_one_goodbye);
    ADD(messages_wait_for_a_late_peer);
    ADD(a_death_comes_between_two_lives);
    ADD(bad_hellos_are_refused);
    ADD(silent_strangers_do_not_stop_the_job);
    ADD(a_fence_waits_for_every_rank);
    g_test_add_func("/tcp/interface", test_the_interface_is_chosen);
    return g_test_run();
}
