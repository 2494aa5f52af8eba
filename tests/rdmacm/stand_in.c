/* What holds only for the stand-in: its one host, its refusals, and processes that fork and die. */
#include <netdb.h>
#include <poll.h>
#include <rdma/rsocket.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "talk.h"

static void expect_answer(const char *listens, const char *dials, bool af_only, bool answered)
{
    struct talk talk = {talk_id(RDMA_PS_TCP)};
    struct rdma_addr at = talk_address(listens, 0);
    int on = 1;
    if (af_only)
        WORKS(
            rdma_set_option(talk.listener, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &on, sizeof on));
    WORKS(rdma_bind_addr(talk.listener, &at.src_addr));
    WORKS(rdma_listen(talk.listener, 1));
    talk.client = talk_dial(RDMA_PS_TCP, dials, talk_port(talk.listener));
    if (answered) {
        talk_connect(&talk);
    } else {
        WORKS(rdma_connect(talk.client, &(struct rdma_conn_param){0}));
        talk_expect(talk.client->channel, RDMA_CM_EVENT_REJECTED, 8);
    }
    talk_end(&talk);
}

static void test_who_answers_which_address(void)
{
    expect_answer("::1", "::", false, true);
    expect_answer("::", "127.0.0.1", false, true);
    expect_answer("::", "127.0.0.1", true, false);
    expect_answer("0.0.0.0", "::1", false, false);
    expect_answer("127.0.0.1", "0.0.0.0", false, true);
    expect_answer("127.0.0.1", "127.0.0.2", false, false);
}

/* The address is one kept for documentation, and it is only compared with this host's. */
static void test_other_hosts_are_off_the_fabric(void)
{
    struct rdma_cm_id *id = talk_id(RDMA_PS_TCP);
    struct rdma_addr far = talk_address("203.0.113.77", 7), six = talk_address("::1", 7);
    FAILS(rdma_bind_addr(id, &far.src_addr), EADDRNOTAVAIL);
    WORKS(rdma_resolve_addr(id, NULL, &far.src_addr, 1));
    talk_expect(id->channel, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT);
    FAILS(rdma_resolve_addr(id, NULL, &six.src_addr, 1), EINVAL);
    talk_free(id, true);

    struct rdma_addrinfo *info;
    g_assert_cmpint(rdma_getaddrinfo("elsewhere.invalid", "7", NULL, &info), ==, EAI_NONAME);
    FAILS(rdma_getaddrinfo(NULL, NULL, NULL, &info), EINVAL);
    WORKS(rdma_getaddrinfo("localhost", "7", NULL, &info));
    g_assert_true(info->ai_family == AF_INET && info->ai_qp_type == IBV_QPT_RC &&
                  !info->ai_src_addr);
    WORKS(rdma_create_ep(&id, info, NULL, NULL));
    rdma_destroy_ep(id);
    FAILS(rdma_create_ep(&id, info, NULL, &(struct ibv_qp_init_attr){.cap = {1, 1, 999}}), EINVAL);
    rdma_freeaddrinfo(info);
}

static void test_calls_out_of_turn(void)
{
    struct rdma_cm_id *id = talk_id(RDMA_PS_TCP), *other;
    struct rdma_addr at = talk_address(talk_host, 7);
    struct ibv_qp_attr attr = {IBV_QPS_RTR};
    int number = 1;
    FAILS(rdma_bind_addr(id, NULL), EINVAL);
    FAILS(rdma_bind_addr(id, &(struct sockaddr){AF_UNIX}), EINVAL);
    FAILS(rdma_accept(id, NULL), EINVAL);
    FAILS(rdma_reject(id, NULL, 0), EINVAL);
    FAILS(rdma_establish(id), EINVAL);
    FAILS(rdma_notify(id, IBV_EVENT_COMM_EST), EINVAL);
    FAILS(rdma_get_request(id, &other), EINVAL);
    FAILS(rdma_init_qp_attr(id, &attr, &number), EINVAL);
    FAILS(rdma_create_srq_ex(id, &(struct ibv_srq_init_attr_ex){0}), EINVAL);
    FAILS(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &number, sizeof number), EINVAL);
    FAILS(rdma_set_option(id, RDMA_OPTION_ID, 99, &number, sizeof number), ENOSYS);
    FAILS(rdma_set_local_ece(id, NULL), EINVAL);
    FAILS(rdma_get_remote_ece(id, NULL), EINVAL);
    FAILS(rdma_ack_cm_event(NULL), EINVAL);
    FAILS(rdma_get_cm_event(id->channel, NULL), EINVAL);
    WORKS(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &(uint8_t){96}, 1));
    WORKS(rdma_resolve_addr(id, NULL, &at.src_addr, 1));
    FAILS(rdma_resolve_route(id, 1), EINVAL);
    FAILS(rdma_create_qp_ex(id, &(struct ibv_qp_init_attr_ex){0}), EINVAL);
    talk_expect(id->channel, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
    FAILS(rdma_listen(id, 1), EINVAL);
    FAILS(rdma_init_qp_attr(id, &attr, &number), EINVAL);
    FAILS(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &number, sizeof number),
          EINVAL);
    talk_make_qp(id);
    FAILS(rdma_create_qp(id, NULL, &(struct ibv_qp_init_attr){0}), EINVAL);
    talk_free(id, true);
}

static void test_what_is_not_supported(void)
{
    struct rdma_cm_id *id = talk_id(RDMA_PS_UDP), *other;
    struct rdma_addr group = talk_address("239.1.1.1", 0);
    FAILS(rdma_resolve_addr(id, NULL, &group.src_addr, 1), EOPNOTSUPP);
    FAILS(rdma_join_multicast(id, NULL, NULL), EOPNOTSUPP);
    FAILS(rdma_bind_addr(id, &(struct sockaddr){AF_IB}), EOPNOTSUPP);
    FAILS(rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, NULL, 0), EOPNOTSUPP);
    FAILS(rdma_create_id(NULL, &other, NULL, RDMA_PS_IB), EOPNOTSUPP);
    FAILS(rsocket(AF_INET, SOCK_STREAM, 0), EOPNOTSUPP);
    talk_free(id, true);
}

static void test_a_qp_that_cannot_connect(void)
{
    struct talk talk = talk_begin(RDMA_PS_TCP);
    talk_make_qp(talk.client);
    talk_request(&talk, NULL);
    WORKS(ibv_modify_qp(talk.client->qp, &(struct ibv_qp_attr){IBV_QPS_ERR}, IBV_QP_STATE));
    WORKS(rdma_accept(talk.server, &(struct rdma_conn_param){.qp_num = 8}));
    talk_expect(talk.client->channel, RDMA_CM_EVENT_CONNECT_ERROR, -EINVAL);
    talk_expect(talk.server->channel, RDMA_CM_EVENT_REJECTED, 28);
    talk_end(&talk);
}

/* The child has a port of its own, which must come free. */
static void test_a_peer_is_killed(void)
{
    for (int accepts = 0; accepts < 2; accepts++) {
        struct talk talk = {talk_listen(RDMA_PS_TCP, talk_host)};
        pid_t child = fork();
        if (!child) {
            talk.client = talk_dial(RDMA_PS_TCP, talk_host, talk_port(talk.listener));
            talk_free(talk.listener, true);
            talk_make_qp(talk.client);
            WORKS(rdma_connect(talk.client, NULL));
            talk_expect(talk.client->channel, RDMA_CM_EVENT_ESTABLISHED, 0);
            pause();
        }
        talk.server =
            talk_expect(talk.listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0).event.id;
        if (accepts) {
            WORKS(rdma_accept(talk.server, &(struct rdma_conn_param){.qp_num = 8}));
            talk_expect(talk.server->channel, RDMA_CM_EVENT_ESTABLISHED, 0);
        }
        talk.client = talk_id(RDMA_PS_TCP);
        FAILS(rdma_bind_addr(talk.client, rdma_get_peer_addr(talk.server)), EADDRINUSE);
        g_assert_true(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
        talk_expect(talk.server->channel,
                    accepts ? RDMA_CM_EVENT_DISCONNECTED : RDMA_CM_EVENT_REJECTED, accepts ? 0 : 4);
        WORKS(rdma_bind_addr(talk.client, rdma_get_peer_addr(talk.server)));
        talk_end(&talk);
    }
}

/* More requests than a socket holds, and than the usual limit on descriptors. */
static void test_a_stopped_listener_blocks_nobody(void)
{
    enum {
        IDS = 1200
    };
    struct rdma_addr at = talk_address(talk_host, 7);
    pid_t child = fork();
    if (!child) {
        struct rdma_cm_id *listener = talk_id(RDMA_PS_TCP);
        WORKS(rdma_bind_addr(listener, &at.src_addr) || rdma_listen(listener, 1) || raise(SIGSTOP));
        for (int i = 0; i < IDS; i++) {
            struct rdma_cm_id *id =
                talk_expect(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0).event.id;
            WORKS(rdma_reject_ece(id, NULL, 0) || rdma_destroy_id(id));
        }
        pause();
    }
    g_assert_true(waitpid(child, NULL, WUNTRACED) == child);
    struct rdma_event_channel *channel = rdma_create_event_channel();
    for (int i = 0; i < IDS; i++) {
        struct rdma_cm_id *id;
        WORKS(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) ||
              rdma_resolve_addr(id, NULL, &at.src_addr, 1));
        WORKS(rdma_resolve_route(id, 1) || rdma_migrate_id(id, channel));
        WORKS(rdma_connect(id, &(struct rdma_conn_param){0}));
    }
    WORKS(kill(child, SIGCONT));
    for (int i = 0; i < IDS; i++)
        WORKS(rdma_destroy_id(talk_expect(channel, RDMA_CM_EVENT_REJECTED, 35).event.id));
    rdma_destroy_event_channel(channel);

    /* Now that it has met another process, a request outlasts a listener that is late. */
    struct talk talk = {talk_id(RDMA_PS_TCP), talk_dial(RDMA_PS_TCP, talk_host, 8)};
    at = talk_address(talk_host, 8);
    WORKS(rdma_connect(talk.client, &(struct rdma_conn_param){0}));
    WORKS(rdma_bind_addr(talk.listener, &at.src_addr) || rdma_listen(talk.listener, 1));
    talk.server = talk_expect(talk.listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0).event.id;
    talk_end(&talk);
    g_assert_true(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
}

void talk_add_weir_tests(void)
{
    g_test_add_func("/weir/who-answers-which-address", test_who_answers_which_address);
    g_test_add_func("/weir/other-hosts-are-off-the-fabric", test_other_hosts_are_off_the_fabric);
    g_test_add_func("/weir/calls-out-of-turn", test_calls_out_of_turn);
    g_test_add_func("/weir/what-is-not-supported", test_what_is_not_supported);
    g_test_add_func("/weir/a-qp-that-cannot-connect", test_a_qp_that_cannot_connect);
    g_test_add_func("/weir/a-peer-is-killed", test_a_peer_is_killed);
    g_test_add_func("/weir/a-stopped-listener-blocks-nobody",
                    test_a_stopped_listener_blocks_nobody);
}
