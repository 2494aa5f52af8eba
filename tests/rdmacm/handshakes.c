/* handshakes [GLIB TEST OPTION...] [HOST]
 *
 * What is in this file holds for the real librdmacm too, at the HOST of a real device. */
#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "talk.h"

/* The kernel takes a number that it has seen lately for a stale connection. */
static uint32_t unused_qp_number(void)
{
    static uint32_t last = 0x800000;
    return ++last;
}

static struct ibv_qp_attr query(struct ibv_qp *qp)
{
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr plan;
    g_assert_cmpint(ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_RETRY_CNT, &plan), ==, 0);
    return attr;
}

static void expect_data(struct heard heard, const char *text, int padded)
{
    char expected[sizeof heard.data] = "";
    g_strlcpy(expected, text, sizeof expected);
    g_assert_cmpint(heard.event.param.conn.private_data_len, ==, padded);
    g_assert_cmpmem(heard.data, padded, expected, padded);
}

static void carry_a_message(struct rdma_cm_id *from, struct rdma_cm_id *to)
{
    char bytes[16] = "hello";
    struct ibv_wc wc;
    struct ibv_mr *mr = rdma_reg_msgs(from, bytes, sizeof bytes);
    WORKS(rdma_post_recv(to, NULL, bytes + 8, 8, mr));
    WORKS(rdma_post_send(from, NULL, bytes, 8, mr, 0));
    g_assert_true(rdma_get_recv_comp(to, &wc) == 1 && wc.status == IBV_WC_SUCCESS);
    g_assert_true(rdma_get_send_comp(from, &wc) == 1 && wc.status == IBV_WC_SUCCESS);
    g_assert_cmpstr(bytes + 8, ==, "hello");
    WORKS(rdma_dereg_mr(mr));
}

static void test_terms_cross_over(void)
{
    static const char plenty[255];
    struct talk talk = talk_begin(RDMA_PS_TCP);
    uint8_t timeout = 21;
    WORKS(rdma_set_option(talk.client, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
    talk_make_qp(talk.client);
    FAILS(rdma_connect(talk.client, &(struct rdma_conn_param){"", 0, 254}), EINVAL);
    struct heard heard = talk_request(&talk, &(struct rdma_conn_param){"knock", 5, 2, 4, 1, 5, 3});
    expect_data(heard, "knock", 56);
    struct rdma_conn_param *told = &heard.event.param.conn;
    g_assert_true(told->responder_resources == 4 && told->initiator_depth == 2);
    g_assert_true(told->retry_count == 5 && told->rnr_retry_count == 3);
    g_assert_cmpuint(told->qp_num, ==, talk.client->qp->qp_num);
    g_assert_cmpuint(rdma_get_dst_port(talk.server), ==, rdma_get_src_port(talk.client));

    talk_make_qp(talk.server);
    WORKS(rdma_accept(talk.server, &(struct rdma_conn_param){plenty, 196, 2, 1, 0, 0, 6}));
    g_assert_cmpint(query(talk.client->qp).qp_state, ==, IBV_QPS_INIT);
    expect_data(talk_expect(talk.client->channel, RDMA_CM_EVENT_ESTABLISHED, 0), "", 196);
    talk_expect(talk.server->channel, RDMA_CM_EVENT_ESTABLISHED, 0);
    struct ibv_qp_attr client = query(talk.client->qp), server = query(talk.server->qp);
    g_assert_true(client.max_rd_atomic == 2 && client.max_dest_rd_atomic == 1);
    g_assert_true(server.max_rd_atomic == 1 && server.max_dest_rd_atomic == 2);
    g_assert_true(client.rnr_retry == 6 && server.rnr_retry == 3);
    g_assert_true(client.retry_cnt == 5 && server.retry_cnt == 5);
    g_assert_true(client.timeout == 21 && client.min_rnr_timer == 0);
    carry_a_message(talk.client, talk.server);
    carry_a_message(talk.server, talk.client);
    talk_end(&talk);
}

static void test_too_much_private_data(void)
{
    static const char plenty[255];
    struct talk talk = talk_begin(RDMA_PS_TCP);
    struct rdma_cm_id *other = talk_dial(RDMA_PS_TCP, talk_host, talk_port(talk.listener));
    FAILS(rdma_connect(other, &(struct rdma_conn_param){plenty, 57, .qp_num = unused_qp_number()}),
          EINVAL);
    talk_request(&talk, &(struct rdma_conn_param){plenty, 56, .qp_num = unused_qp_number()});
    FAILS(rdma_reject(talk.server, plenty, 149), EINVAL);
    FAILS(rdma_accept(talk.server,
                      &(struct rdma_conn_param){plenty, 197, .qp_num = unused_qp_number()}),
          EINVAL);
    talk_free(other, true);
    talk_end(&talk);
}

static void test_rejection(void)
{
    struct talk talk = talk_begin(RDMA_PS_TCP);
    talk_make_qp(talk.client);
    talk_request(&talk, NULL);
    WORKS(rdma_reject(talk.server, "busy", 4));
    expect_data(talk_expect(talk.client->channel, RDMA_CM_EVENT_REJECTED, 28), "busy", 148);
    g_assert_cmpint(query(talk.client->qp).qp_state, ==, IBV_QPS_ERR);
    FAILS(rdma_connect(talk.client, NULL), EINVAL);
    talk_end(&talk);
}

static void test_nobody_listens(void)
{
    for (int udp = 0; udp < 2; udp++) {
        struct rdma_cm_id *id = talk_dial(udp ? RDMA_PS_UDP : RDMA_PS_TCP, talk_host, 9);
        talk_make_qp(id);
        WORKS(rdma_connect(id, NULL));
        talk_expect(id->channel, udp ? RDMA_CM_EVENT_UNREACHABLE : RDMA_CM_EVENT_REJECTED,
                    udp ? 1 : 8);
        talk_free(id, true);
    }
}

static void test_disconnection(void)
{
    struct talk talk = talk_begin(RDMA_PS_TCP);
    FAILS(rdma_disconnect(talk.client), EINVAL);
    talk_connect(&talk);
    WORKS(rdma_disconnect(talk.client));
    talk_expect(talk.server->channel, RDMA_CM_EVENT_DISCONNECTED, 0);
    g_assert_cmpint(query(talk.client->qp).qp_state, ==, IBV_QPS_ERR);
    g_assert_cmpint(query(talk.server->qp).qp_state, ==, IBV_QPS_RTS);
    g_assert_cmpint(poll(&(struct pollfd){talk.client->channel->fd, POLLIN}, 1, 0), ==, 0);
    WORKS(rdma_disconnect(talk.server));
    talk_expect(talk.client->channel, RDMA_CM_EVENT_DISCONNECTED, 0);
    talk_expect(talk.client->channel, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
    talk_expect(talk.server->channel, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
    talk_end(&talk);
}

static void test_an_id_goes_at_each_stage(void)
{
    struct talk talk = talk_begin(RDMA_PS_TCP);
    talk_request(&talk, &(struct rdma_conn_param){.qp_num = unused_qp_number()});
    talk_free(g_steal_pointer(&talk.server), false);
    talk_expect(talk.client->channel, RDMA_CM_EVENT_REJECTED, 28);
    talk_end(&talk);

    talk = talk_begin(RDMA_PS_TCP);
    WORKS(rdma_connect(talk.client, &(struct rdma_conn_param){.qp_num = unused_qp_number()}));
    g_assert_cmpint(poll(&(struct pollfd){talk.listener->channel->fd, POLLIN}, 1, -1), ==, 1);
    talk_free(g_steal_pointer(&talk.listener), true);
    talk_expect(talk.client->channel, RDMA_CM_EVENT_REJECTED, 28);
    talk_end(&talk);

    talk = talk_begin(RDMA_PS_TCP);
    talk_connect(&talk);
    talk_free(g_steal_pointer(&talk.client), true);
    talk_expect(talk.server->channel, RDMA_CM_EVENT_DISCONNECTED, 0);
    talk_end(&talk);
}

static void move_own_qp(struct rdma_cm_id *id, struct ibv_qp *qp)
{
    for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
        struct ibv_qp_attr attr = {.qp_state = state};
        int mask;
        WORKS(rdma_init_qp_attr(id, &attr, &mask));
        g_assert_cmpint(ibv_modify_qp(qp, &attr, mask), ==, 0);
    }
}

static void test_a_qp_of_the_programs_own(void)
{
    struct talk talk = talk_begin(RDMA_PS_TCP);
    struct ibv_cq *cq = ibv_create_cq(talk.client->verbs, 4, NULL, NULL, 0);
    struct ibv_qp_init_attr plan = {NULL, cq, cq, NULL, {1, 1, 1, 1}, IBV_QPT_RC};
    struct ibv_qp *qp = ibv_create_qp(talk.client->pd, &plan);
    struct ibv_ece ece = {.vendor_id = 0x15b3, .options = 5};
    FAILS(rdma_connect(talk.client, NULL), EINVAL);
    WORKS(rdma_set_local_ece(talk.client, &ece));
    talk_request(&talk, &(struct rdma_conn_param){.qp_num = qp->qp_num});
    WORKS(rdma_get_remote_ece(talk.server, memset(&ece, 0, sizeof ece)));
    g_assert_true(ece.vendor_id == 0x15b3 && ece.options == 5);
    talk_make_qp(talk.server);
    WORKS(rdma_accept(talk.server, NULL));
    talk_expect(talk.client->channel, RDMA_CM_EVENT_CONNECT_RESPONSE, 0);
    move_own_qp(talk.client, qp);
    g_assert_cmpuint(query(qp).dest_qp_num, ==, talk.server->qp->qp_num);
    WORKS(rdma_establish(talk.client));
    talk_expect(talk.server->channel, RDMA_CM_EVENT_ESTABLISHED, 0);
    FAILS(rdma_notify(talk.server, IBV_EVENT_COMM_EST), EISCONN);
    g_assert_true(!ibv_destroy_qp(qp) && !ibv_destroy_cq(cq));
    talk_end(&talk);
}

static void test_notify_and_a_rejected_response(void)
{
    for (int rejects = 0; rejects < 2; rejects++) {
        struct talk talk = talk_begin(RDMA_PS_TCP);
        talk_request(&talk, &(struct rdma_conn_param){.qp_num = unused_qp_number()});
        WORKS(rdma_accept(talk.server, &(struct rdma_conn_param){.qp_num = unused_qp_number()}));
        talk_expect(talk.client->channel, RDMA_CM_EVENT_CONNECT_RESPONSE, 0);
        WORKS(rejects ? rdma_reject_ece(talk.client, NULL, 0)
                      : rdma_notify(talk.server, IBV_EVENT_COMM_EST));
        talk_expect(talk.server->channel,
                    rejects ? RDMA_CM_EVENT_REJECTED : RDMA_CM_EVENT_ESTABLISHED, rejects ? 35 : 0);
        talk_end(&talk);
    }
}

static void test_datagrams(void)
{
    struct talk talk = talk_begin(RDMA_PS_UDP);
    talk_make_qp(talk.client);
    g_assert_cmpint(query(talk.client->qp).qp_state, ==, IBV_QPS_RTS);
    expect_data(talk_request(&talk, &(struct rdma_conn_param){"who", 3}), "who", 180);
    talk_make_qp(talk.server);
    WORKS(rdma_accept(talk.server, &(struct rdma_conn_param){"me", 2}));
    struct heard heard = talk_expect(talk.client->channel, RDMA_CM_EVENT_ESTABLISHED, 0);
    expect_data(heard, "me", 136);
    g_assert_cmpuint(heard.event.param.ud.qp_num, ==, talk.server->qp->qp_num);
    g_assert_cmphex(heard.event.param.ud.qkey, ==, RDMA_UDP_QKEY);
    talk_end(&talk);

    talk = talk_begin(RDMA_PS_UDP);
    talk_request(&talk, NULL);
    WORKS(rdma_reject(talk.server, "no", 2));
    expect_data(talk_expect(talk.client->channel, RDMA_CM_EVENT_UNREACHABLE, 2), "no", 136);
    talk_end(&talk);
}

static void test_migration_takes_waiting_events(void)
{
    struct rdma_cm_id *id = talk_id(RDMA_PS_TCP);
    struct rdma_event_channel *from = id->channel, *to = rdma_create_event_channel();
    struct rdma_addr at = talk_address(talk_host, 9);
    struct rdma_cm_event *event;
    WORKS(fcntl(from->fd, F_SETFL, O_NONBLOCK));
    FAILS(rdma_get_cm_event(from, &event), EAGAIN);
    WORKS(rdma_resolve_addr(id, NULL, &at.src_addr, 60000));
    g_assert_cmpint(poll(&(struct pollfd){from->fd, POLLIN}, 1, -1), ==, 1);
    WORKS(rdma_migrate_id(id, to));
    g_assert_cmpint(poll(&(struct pollfd){from->fd, POLLIN}, 1, 0), ==, 0);
    talk_expect(to, RDMA_CM_EVENT_ADDR_RESOLVED, 0);

    WORKS(rdma_migrate_id(id, NULL));
    FAILS(rdma_migrate_id(id, NULL), EINVAL);
    WORKS(rdma_resolve_route(id, 60000));
    g_assert_cmpint(id->event->event, ==, RDMA_CM_EVENT_ROUTE_RESOLVED);
    g_assert_cmpint(id->route.num_paths, ==, 1);
    FAILS(rdma_connect(id, &(struct rdma_conn_param){.qp_num = unused_qp_number()}), ECONNREFUSED);
    WORKS(rdma_migrate_id(id, from));
    rdma_destroy_event_channel(to);
    talk_free(id, true);
}

static int try_bind(struct rdma_cm_id *id, const char *host, uint16_t port, int reuse)
{
    struct rdma_addr at = talk_address(host, port);
    if (reuse)
        WORKS(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &reuse, sizeof reuse));
    return rdma_bind_addr(id, &at.src_addr);
}

static void test_ports_are_exclusive(void)
{
    struct rdma_cm_id *first = talk_id(RDMA_PS_TCP), *second = talk_id(RDMA_PS_TCP);
    struct rdma_cm_id *wild = talk_id(RDMA_PS_TCP), *udp = talk_id(RDMA_PS_UDP);
    WORKS(try_bind(first, talk_host, 0, 1));
    uint16_t port = talk_port(first);
    FAILS(try_bind(first, talk_host, 0, 0), EINVAL);
    FAILS(try_bind(second, talk_host, port, 0), EADDRINUSE);
    FAILS(try_bind(wild, "0.0.0.0", port, 0), EADDRNOTAVAIL);
    WORKS(try_bind(udp, talk_host, port, 0));
    talk_free(second, true);
    WORKS(try_bind(second = talk_id(RDMA_PS_TCP), talk_host, port, 1));
    FAILS(rdma_listen(first, 1), EADDRINUSE);
    talk_free(first, true);
    WORKS(rdma_listen(second, 1));
    WORKS(rdma_listen(wild, 1));
    g_assert_true(talk_port(wild) && !wild->verbs && second->verbs);
    talk_free(second, true);
    talk_free(wild, true);
    talk_free(udp, true);
}

static void test_a_shared_receive_queue(void)
{
    struct talk talk = talk_begin(RDMA_PS_TCP);
    struct ibv_context **devices = rdma_get_devices(NULL);
    g_assert_true(devices[0] == talk.client->verbs && !devices[1]);
    rdma_free_devices(devices);
    WORKS(rdma_create_srq(talk.client, NULL, &(struct ibv_srq_init_attr){.attr = {4, 1}}));
    talk_connect(&talk);
    g_assert_true(talk.client->qp->srq == talk.client->srq);
    carry_a_message(talk.server, talk.client);
    talk_end(&talk);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    if (argc > 1)
        talk_host = argv[1];
    g_test_add_func("/any/terms-cross-over", test_terms_cross_over);
    g_test_add_func("/any/too-much-private-data", test_too_much_private_data);
    g_test_add_func("/any/rejection", test_rejection);
    g_test_add_func("/any/nobody-listens", test_nobody_listens);
    g_test_add_func("/any/disconnection", test_disconnection);
    g_test_add_func("/any/an-id-goes-at-each-stage", test_an_id_goes_at_each_stage);
    g_test_add_func("/any/a-qp-of-the-programs-own", test_a_qp_of_the_programs_own);
    g_test_add_func("/any/notify-and-a-rejected-response", test_notify_and_a_rejected_response);
    g_test_add_func("/any/datagrams", test_datagrams);
    g_test_add_func("/any/migration-takes-waiting-events", test_migration_takes_waiting_events);
    g_test_add_func("/any/ports-are-exclusive", test_ports_are_exclusive);
    g_test_add_func("/any/a-shared-receive-queue", test_a_shared_receive_queue);
    talk_add_weir_tests();
    return g_test_run();
}
